//! Loads a plugin's library, and validates its function table and descriptors.

use std::mem::MaybeUninit;
use std::path::Path;
use std::{iter, ptr};

use anyhow::{Context as _, Result, anyhow, ensure};
use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};
use photogloss_sdk::{Descriptor, Input, Kernel, Scope, abi};

use super::read_c_string;
use crate::worker::bundled::BUNDLED_PLUGINS;
use crate::worker::context::ANNOTATIONS;

/// Tags, words and attributes are hashed into this many bins.
const HASHED_DIMENSION: usize = 1024;

pub fn load_library(path: &Path) -> Result<*const abi::Plugin> {
    // With lazy binding, an undefined symbol would end the worker at its first use. `RTLD_NOW` names it in the error.
    // SAFETY: loading runs the library's initialisers, which the user accepts by putting it in the plugin directory.
    let library = unsafe { Library::open(Some(path), RTLD_NOW | RTLD_LOCAL) }.context("the library does not load")?;
    let library = Box::leak(Box::new(library));
    let mut symbols =
        iter::once(abi::ENTRY.into()).chain(BUNDLED_PLUGINS.iter().map(|(name, _)| format!("{}_{name}", abi::ENTRY)));
    // SAFETY: the ABI gives the entry this type.
    let entry =
        symbols.find_map(|name: String| unsafe { library.get::<extern "C" fn() -> *const abi::Plugin>(&name) }.ok());
    Ok(entry.with_context(|| format!("the library does not export `{}`", abi::ENTRY))?())
}

/// Copies a struct that has `size` bytes in the plugin. The fields that it lacks are zero.
unsafe fn read_prefix<T>(source: *const T, size: usize) -> T {
    let mut value = MaybeUninit::<T>::zeroed();
    // SAFETY: the caller's `source` has `size` bytes, and zero is a valid value of every field of `T`.
    unsafe {
        ptr::copy_nonoverlapping(source.cast::<u8>(), value.as_mut_ptr().cast(), size.min(size_of::<T>()));
        value.assume_init()
    }
}

pub unsafe fn read_table(table: *const abi::Plugin) -> Result<abi::Plugin> {
    // SAFETY: the table of every ABI version starts with that version.
    let version = *unsafe { table.cast::<u32>().as_ref() }.context("the entry point returned null")?;
    let abi::PluginLayout { major_version, table_size, descriptor_size } = abi::parse_version(version);
    ensure!(
        (1..=abi::MAJOR_VERSION).contains(&major_version),
        "the plugin was built for ABI version {major_version}, and this photogloss has {}; rebuild it",
        abi::MAJOR_VERSION
    );
    ensure!(table_size > 0 && descriptor_size > 0, "`abi_version` is {version}; set it to PHOTOGLOSS_ABI_VERSION");
    // SAFETY: the version states the table's size.
    Ok(unsafe { read_prefix(table, table_size) })
}

pub unsafe fn read_descriptors(instance: &abi::Instance, table: &abi::Plugin) -> Result<Vec<Descriptor>> {
    ensure!(
        !instance.descriptors.is_null() && (1..=abi::MOST_DESCRIPTORS).contains(&instance.descriptor_count),
        "`open` must declare 1 to {} descriptors",
        abi::MOST_DESCRIPTORS
    );
    let size = abi::parse_version(table.abi_version).descriptor_size;
    // SAFETY: the caller's `instance` has `descriptor_count` declarations of `size` bytes.
    let read_declaration = |index: usize| unsafe { read_prefix(instance.descriptors.byte_add(index * size), size) };
    (0..instance.descriptor_count).map(|index| parse_descriptor(&read_declaration(index), table)).collect()
}

fn parse_descriptor(declaration: &abi::Descriptor, table: &abi::Plugin) -> Result<Descriptor> {
    // SAFETY: both are null or NUL-terminated.
    let (name, version) = unsafe { (read_c_string(declaration.name), read_c_string(declaration.version)) };
    let name = name.filter(|name| !name.is_empty()).context("a descriptor has no name")?;
    let create_error = |fault: &str| anyhow!("descriptor `{name}` has {fault}");
    if !name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-')) {
        return Err(create_error("a name with characters other than lower-case letters, digits and hyphens"));
    }
    if name == ANNOTATIONS {
        return Err(create_error("a reserved name"));
    }
    let scope = *Scope::ALL.get(declaration.scope as usize).ok_or_else(|| create_error("an unknown scope"))?;
    let (dimension, kernel) = match scope {
        Scope::Tags | Scope::TextLines => (HASHED_DIMENSION, Kernel::ChiSquared as u32),
        Scope::Attributes => (HASHED_DIMENSION, Kernel::Rbf as u32),
        _ => (declaration.dimension as usize, declaration.kernel),
    };
    let descriptor = Descriptor {
        name: name.clone(),
        version: version.ok_or_else(|| create_error("no version"))?,
        input: match (declaration.input, declaration.size) {
            (abi::INPUT_SQUARE, side @ 1..=4096) => Input::Square(side),
            (abi::INPUT_FITTED, side @ 1..=4096) => Input::Fitted(side),
            (abi::INPUT_TEXT, _) => Input::Text,
            (abi::INPUT_CAPTURE, _) => Input::Capture,
            (abi::INPUT_ON_DEMAND, _) => Input::OnDemand,
            _ => return Err(create_error("an unknown input, or a size outside 1 to 4096")),
        },
        scope,
        kernel: [Kernel::Rbf, Kernel::ChiSquared, Kernel::Embedding]
            .into_iter()
            .find(|&known| known as u32 == kernel)
            .ok_or_else(|| create_error("an unknown kernel"))?,
        dimension: Some(dimension)
            .filter(|dimension| (1..=8192).contains(dimension))
            .ok_or_else(|| create_error("a dimension outside 1 to 8192"))?,
        costly: declaration.flags & abi::COSTLY != 0,
        embeds_text: declaration.flags & abi::EMBEDS_TEXT != 0,
        own_distance: declaration.flags & abi::OWN_DISTANCE != 0,
        uses_metadata: declaration.flags & abi::USES_METADATA != 0,
        stage: declaration.stage,
    };
    if descriptor.embeds_text && table.embed_text.is_none() || descriptor.own_distance && table.distance.is_none() {
        return Err(create_error("a flag for a function that the plugin lacks"));
    }
    if matches!(scope, Scope::Blocks | Scope::Points) && matches!(descriptor.input, Input::Text | Input::Capture) {
        return Err(create_error("block or point scope, but no pixel input"));
    }
    if scope.has_findings() && (descriptor.embeds_text && scope != Scope::Regions || descriptor.own_distance) {
        return Err(create_error("a flag that only applies to the vectors of a photo or its blocks"));
    }
    Ok(descriptor)
}
