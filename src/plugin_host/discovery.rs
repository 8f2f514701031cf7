//! Finds the plugins: files in the plugin directories, then the bundled ones.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use photogloss_sdk::{Descriptor, Scope};

use crate::config::Config;
use crate::database::Store;
use crate::platform::hashing::compute_fingerprint;
use crate::platform::path_text::{path_from_text, path_to_text};
use crate::worker::bundled::BUNDLED_PLUGINS;
use crate::worker::client::{Worker, WorkerError};
use crate::worker::protocol::{Inspection, PluginSource, Request};

const LIBRARY_EXTENSIONS: [&str; 2] = ["so", "dylib"];
/// A model, its manifest, its external weights and its list of tags.
const MODEL_EXTENSIONS: [&str; 5] = ["onnx", "toml", "data", "onnx_data", "txt"];

pub struct DiscoveredPlugin {
    pub name: String,
    pub source: PluginSource,
    /// The declarations, or the reason that the plugin is unusable.
    pub descriptors: Result<Vec<Descriptor>, String>,
    /// It crashed or timed out while it was opened, so another attempt may succeed.
    pub is_retryable: bool,
}

/// Returns the first usable plugin of each name and every unusable file, and separately the config errors.
pub fn discover_plugins(config: &Config, worker: &mut Worker) -> Result<(Vec<DiscoveredPlugin>, Vec<String>)> {
    let mut config_errors = Vec::new();
    let files = list_plugin_files(config).into_iter().map(|file| PluginSource::File(path_to_text(&file)));
    let mut discovered: Vec<DiscoveredPlugin> = Vec::new();
    let mut names: Vec<String> = Vec::new();
    let mut has_primary_embedding = false;
    for source in files.chain(BUNDLED_PLUGINS.iter().map(|(name, _)| PluginSource::Bundled(name.to_string()))) {
        let mut plugin = inspect_source(source, worker, &mut config_errors)?;
        if names.contains(&plugin.name) && matches!(plugin.source, PluginSource::Bundled(_)) {
            continue;
        }
        if let (Ok(descriptors), PluginSource::File(file) | PluginSource::Bundled(file)) =
            (&plugin.descriptors, &plugin.source)
        {
            if names.contains(&plugin.name) {
                plugin.descriptors = Err(format!("another file is the plugin `{}`", plugin.name));
                plugin.name = file.clone();
            } else if let Some(name) = find_duplicate_name(&discovered, descriptors) {
                plugin.descriptors = Err(format!("the descriptor name `{name}` is taken"));
            }
        }
        names.push(plugin.name.clone());
        let is_primary = |declared: &Descriptor| {
            declared.name == config.learning.embedding && declared.embeds_text && declared.scope == Scope::Photo
        };
        has_primary_embedding |= plugin.descriptors.iter().flatten().any(is_primary);
        if !config.disabled_plugins.contains(&plugin.name) {
            discovered.push(plugin);
        }
    }
    let has_unloaded_plugin = discovered.iter().any(|plugin| plugin.descriptors.is_err());
    for name in config
        .plugins
        .keys()
        .chain(&config.disabled_plugins)
        .filter(|name| !names.contains(name) && !has_unloaded_plugin)
    {
        if !is_registered(config, name)? {
            config_errors.push(format!("the config names a plugin `{name}`, and there is none"));
        }
    }
    let embedding = &config.learning.embedding;
    if !has_primary_embedding && !has_unloaded_plugin && !is_stored_text_embedding(config, embedding)? {
        config_errors
            .push(format!("`learning.embedding` is `{embedding}`, and no plugin has a text embedding of that name"));
    }
    Ok((discovered, config_errors))
}

/// Distinguishes a missing plugin, which the database has registered, from a misspelt name.
fn is_registered(config: &Config, plugin: &String) -> Result<bool> {
    Ok(config.database.exists() && Store::open(&config.database)?.plugins().list_registered_names()?.contains(plugin))
}

fn is_stored_text_embedding(config: &Config, name: &str) -> Result<bool> {
    let descriptors =
        if config.database.exists() { Store::open(&config.database)?.descriptors().list_active()? } else { Vec::new() };
    Ok(descriptors.iter().any(|stored| stored.declaration.name == name && stored.declaration.embeds_text))
}

/// Inspects the file `plugin`, or the bundled plugin of that name if there is no such file.
pub fn inspect_plugin(plugin: &Path, worker: &mut Worker) -> Result<DiscoveredPlugin> {
    let source = match BUNDLED_PLUGINS.iter().find(|(name, _)| plugin == Path::new(name) && !plugin.is_file()) {
        Some((name, _)) => PluginSource::Bundled(name.to_string()),
        None if has_extension(plugin, &["toml"]) => return inspect_plugin(&plugin.with_extension("onnx"), worker),
        None => PluginSource::File(path_to_text(&std::path::absolute(plugin)?)),
    };
    inspect_source(source, worker, &mut Vec::new())
}

fn inspect_source(
    source: PluginSource,
    worker: &mut Worker,
    config_errors: &mut Vec<String>,
) -> Result<DiscoveredPlugin> {
    let (name, permission_check) = match &source {
        PluginSource::Bundled(name) => (name.clone(), Ok(())),
        PluginSource::File(file) => {
            (file.rsplit('/').next().unwrap_or(file).into(), check_permissions(&path_from_text(file)))
        }
    };
    let create_unusable = |reason: String| DiscoveredPlugin {
        name: name.clone(),
        source: source.clone(),
        descriptors: Err(reason),
        is_retryable: false,
    };
    if let Err(error) = permission_check {
        return Ok(create_unusable(format!("{error:#}")));
    }
    match worker.call(&Request::Inspect(source.clone())) {
        Ok(Inspection::Usable { name, descriptors }) => {
            Ok(DiscoveredPlugin { name, source, descriptors: Ok(descriptors), is_retryable: false })
        }
        Ok(Inspection::BadSetting(reason)) => {
            Ok(create_unusable(config_errors.push_mut(format!("in the config, {reason}")).clone()))
        }
        Err(failure @ WorkerError::SpawnFailed(_)) => Err(failure.into()),
        Err(failure) => {
            Ok(DiscoveredPlugin { is_retryable: failure.is_transient(), ..create_unusable(failure.to_string()) })
        }
    }
}

fn find_duplicate_name<'a>(discovered: &[DiscoveredPlugin], descriptors: &'a [Descriptor]) -> Option<&'a str> {
    let mut seen_names: Vec<&str> = discovered
        .iter()
        .flat_map(|plugin| plugin.descriptors.iter().flatten())
        .map(|descriptor| &*descriptor.name)
        .collect();
    descriptors.iter().map(|descriptor| &*descriptor.name).find(|name| {
        seen_names.contains(name) || {
            seen_names.push(name);
            false
        }
    })
}

/// Changes when a plugin's file is added, replaced or removed, or its permissions change.
pub fn fingerprint_plugin_files(config: &Config) -> i64 {
    let mut files = list_directory_files(config);
    files.retain(|file| has_extension(file, &LIBRARY_EXTENSIONS) || has_extension(file, &MODEL_EXTENSIONS));
    fingerprint_files(files)
}

/// Changes when the plugin's file or its settings change.
pub fn fingerprint_build(config: &Config, plugin_name: &str, file: &Path) -> i64 {
    compute_fingerprint(&(
        fingerprint_files(vec![file.into()]),
        config.plugins.get(plugin_name).map(ToString::to_string),
    ))
}

fn fingerprint_files(files: Vec<PathBuf>) -> i64 {
    let get_file_state = |file: &PathBuf| {
        let stat = fs::metadata(file)
            .map(|metadata| (metadata.ino(), metadata.len(), metadata.ctime(), metadata.ctime_nsec()))
            .ok();
        (path_to_text(file), stat, check_permissions(file).is_ok())
    };
    compute_fingerprint(&files.iter().map(get_file_state).collect::<Vec<_>>())
}

fn list_plugin_files(config: &Config) -> Vec<PathBuf> {
    let mut files = list_directory_files(config);
    files.retain(|file| has_extension(file, &LIBRARY_EXTENSIONS) || has_extension(file, &["onnx"]));
    files
}

fn has_extension(file: &Path, extensions: &[&str]) -> bool {
    file.extension().is_some_and(|extension| extensions.iter().any(|candidate| extension == *candidate))
}

/// The user's files, and then those that a package installed beside the program.
fn list_directory_files(config: &Config) -> Vec<PathBuf> {
    let executable = std::env::current_exe().ok();
    let package_directory =
        executable.as_ref().and_then(|path| Some(path.parent()?.parent()?.join("lib/photogloss/plugins")));
    let mut files = Vec::new();
    for directory in [Some(&config.plugin_dir), package_directory.as_ref()].into_iter().flatten() {
        let start = files.len();
        let is_hidden = |file: &PathBuf| file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        let paths = fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path());
        files.extend(paths.filter(|file| !is_hidden(file)));
        files[start..].sort();
    }
    files
}

/// A plugin runs as the user, so nobody else may be able to change it or swap it for another.
fn check_permissions(file: &Path) -> Result<()> {
    let (user, group) = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
    for file in [file, &file.canonicalize()?] {
        for (depth, path) in file.ancestors().enumerate() {
            let metadata = fs::metadata(path)?;
            // Many systems give each user a group of the same number, and make new files writable by it.
            let is_user_private_group = metadata.gid() == group && group == user;
            let is_writable_by_others =
                metadata.mode() & 0o002 != 0 || metadata.mode() & 0o020 != 0 && !is_user_private_group;
            // In a sticky directory such as /tmp, others can add files but cannot replace ours.
            let is_sticky = depth > 1 && metadata.mode() & 0o1000 != 0;
            if is_writable_by_others && !is_sticky {
                bail!("refused, as other users can write to {}; `chmod go-w` stops that", path.display());
            }
            if metadata.uid() != user && metadata.uid() != 0 {
                bail!("refused, as {} belongs to another user", path.display());
            }
        }
    }
    Ok(())
}
