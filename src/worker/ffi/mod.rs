//! Calls into a plugin through the C ABI. Only workers do this.
//!
//! Every `unsafe` here relies on the plugin keeping the contract in `photogloss.h`. If it does not, the worker crashes.

mod declarations;
mod photo;
mod reply;

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr;

use anyhow::{Context as _, Result, bail};
use photogloss_sdk::{BadSetting, Descriptor, Photo, Progress, abi, c_string};

use self::declarations::{load_library, read_descriptors, read_table};
use self::photo::call_with_photo;
use self::reply::call_with_reply;
use super::bundled::{BUNDLED_PLUGINS, ONNX_PLUGIN};
use super::protocol::{DescriptorOutput, PluginSource, WorkerSetup};
use crate::platform::path_text::path_from_text;

/// An open plugin. It stays loaded until the worker exits.
pub struct LoadedPlugin {
    pub name: String,
    pub descriptors: Vec<Descriptor>,
    table: abi::Plugin,
    state: *mut c_void,
}

impl LoadedPlugin {
    pub fn open(source: &PluginSource, setup: &WorkerSetup) -> Result<Self> {
        let model_path = match source {
            PluginSource::File(path) if path.ends_with(".onnx") => Some(path),
            _ => None,
        };
        let table = match source {
            PluginSource::Bundled(name) => BUNDLED_PLUGINS
                .iter()
                .find(|(bundled_name, _)| bundled_name == name)
                .with_context(|| format!("there is no bundled plugin `{name}`"))?
                .1(),
            PluginSource::File(_) if model_path.is_some() => ONNX_PLUGIN(),
            PluginSource::File(path) => load_library(&path_from_text(path))?,
        };
        // SAFETY: it is what the plugin's entry point returned.
        let table = unsafe { read_table(table) }?;
        // SAFETY: the name is null or NUL-terminated.
        let name = unsafe { read_c_string(table.name) }.context("the plugin's `name` is null")?;
        let (name, settings) = match model_path.map(Path::new) {
            Some(path) => (
                path.file_stem().unwrap_or_default().to_string_lossy().into(),
                [("manifest".into(), path.with_extension("toml").to_string_lossy().into())].into(),
            ),
            None => (name.clone(), setup.settings.get(&name).cloned().unwrap_or_default()),
        };
        let (Some(open), Some(_)) = (table.open, table.describe) else {
            bail!("the plugin's `open` or `describe` is null")
        };

        let cache_dir = CString::new(setup.cache_dir.as_os_str().as_bytes())?;
        let mut strings = StringArena::default();
        let settings = strings.add_pairs(settings.iter());
        let host = abi::Host {
            cache_dir: cache_dir.as_ptr(),
            settings: settings.as_ptr(),
            setting_count: settings.len(),
            struct_size: size_of::<abi::Host>(),
        };
        let mut instance = abi::Instance {
            state: ptr::null_mut(),
            descriptors: ptr::null(),
            descriptor_count: 0,
            struct_size: size_of::<abi::Instance>(),
        };
        // SAFETY: everything that the arguments point to outlives the call.
        call_with_reply(&mut |_, _, _| {}, |reply| unsafe { open(&host, &mut instance, reply) }).map_err(|error| {
            error.downcast().map_or_else(
                |other| other,
                |BadSetting(reason)| BadSetting(format!("[plugins.{name}]: {reason}")).into(),
            )
        })?;

        // SAFETY: `open` has filled in `instance`.
        let descriptors = unsafe { read_descriptors(&instance, &table) }?;
        Ok(Self { name, descriptors, table, state: instance.state })
    }

    pub fn prepare(&mut self, progress: Progress) -> Result<()> {
        let Some(prepare) = self.table.prepare else { return Ok(()) };
        // SAFETY: `state` is the plugin's own.
        call_with_reply(progress, |reply| unsafe { prepare(self.state, reply) }).map(drop)
    }

    /// Returns the outputs by descriptor index.
    pub fn describe(&mut self, photo: &Photo, descriptors: &[usize]) -> Result<BTreeMap<usize, DescriptorOutput>> {
        let describe = self.table.describe.expect("`open` has checked that it is not null");
        let descriptor_mask = descriptors.iter().fold(0, |bits, descriptor| bits | 1 << descriptor);
        call_with_photo(photo, |photo| {
            // SAFETY: `state` is the plugin's own, and `photo` outlives the call.
            call_with_reply(&mut |_, _, _| {}, |reply| unsafe { describe(self.state, photo, descriptor_mask, reply) })
        })
    }

    pub fn embed_text(&mut self, descriptor: usize, text: &str) -> Result<Vec<f32>> {
        let (embed, text) = (self.table.embed_text.context("the plugin's `embed_text` is null")?, c_string(text));
        // SAFETY: `state` is the plugin's own, and the text outlives the call.
        let response = call_with_reply(&mut |_, _, _| {}, |reply| unsafe {
            embed(self.state, descriptor as u32, text.as_ptr(), reply)
        });
        Ok(response?.remove(&descriptor).context("`embed_text` returned no vector")?.values)
    }

    pub fn get_reference_vectors(&mut self, descriptor: usize) -> Result<Vec<f32>> {
        let Some(reference) = self.table.reference else { return Ok(Vec::new()) };
        // SAFETY: `state` is the plugin's own.
        let response =
            call_with_reply(&mut |_, _, _| {}, |reply| unsafe { reference(self.state, descriptor as u32, reply) });
        Ok(response?.remove(&descriptor).unwrap_or_default().values)
    }

    pub fn compute_distances(&self, descriptor: usize, anchor: &[f32], vectors: &[f32]) -> Result<Vec<f32>> {
        let distance = self.table.distance.context("the plugin's `distance` is null")?;
        // SAFETY: both vectors hold `anchor.len()` values.
        let compute_distance =
            |vector: &[f32]| unsafe { distance(descriptor as u32, anchor.as_ptr(), vector.as_ptr(), anchor.len()) };
        Ok(vectors.chunks_exact(anchor.len()).map(compute_distance).collect())
    }
}

impl Drop for LoadedPlugin {
    fn drop(&mut self) {
        if let Some(close) = self.table.close {
            // SAFETY: `state` is the plugin's own, and is not used again.
            unsafe { close(self.state) }
        }
    }
}

unsafe fn read_c_string(text: *const c_char) -> Option<String> {
    // SAFETY: the caller's text is null or NUL-terminated.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned())
}

/// Owns the strings that a call's arguments point to.
#[derive(Default)]
struct StringArena(Vec<CString>);

impl StringArena {
    fn add(&mut self, text: &str) -> *const c_char {
        self.0.push_mut(c_string(text)).as_ptr()
    }

    fn add_pairs<'a>(&mut self, pairs: impl Iterator<Item = (&'a String, &'a String)>) -> Vec<abi::Setting> {
        pairs.map(|(key, value)| abi::Setting { key: self.add(key), value: self.add(value) }).collect()
    }
}
