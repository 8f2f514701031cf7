//! The loaded plugins: their discovery, preparation and state.

use std::fmt;

use anyhow::{Context as _, Result, anyhow};
use photogloss_sdk::{BadSetting, Descriptor, Progress};

use super::discovery::discover_plugins;
use super::health::{Health, Plugin};
use super::worker_pool::WorkerPool;
use crate::config::Config;
use crate::database::{PluginState, RequiredDescriptors, StoredDescriptor};
use crate::platform::progress::ProgressReporter;
use crate::worker::client::Worker;
use crate::worker::protocol::PluginSource;

/// A call needed a plugin that has failed, is missing, or now has another version. Previously stored results stay in
/// use.
#[derive(Debug)]
pub struct PluginUnavailable(pub String);

impl fmt::Display for PluginUnavailable {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for PluginUnavailable {}

pub struct PluginRegistry {
    pub plugins: Vec<Plugin>,
    pub disabled_names: Vec<String>,
    workers: WorkerPool,
}

impl PluginRegistry {
    /// Fails if the plugins' config is invalid.
    pub fn discover(config: &Config) -> Result<Self> {
        let (registry, config_errors) = Self::discover_with_errors(config)?;
        config_errors.into_iter().next().map_or(Ok(registry), |message| Err(BadSetting(message).into()))
    }

    /// Prepares the plugins of the first stage, and only logs a warning if one fails.
    pub fn discover_and_prepare(config: &Config) -> Result<Self> {
        let registry = Self::discover(config)?;
        for plugin in registry.plugins.iter().filter(|plugin| plugin.has_first_stage()) {
            registry
                .prepare_plugin(plugin, &mut ProgressReporter::create_callback())
                .unwrap_or_else(|error| log::warn!("{error:#}"));
        }
        Ok(registry)
    }

    /// Only logs config errors, which a running daemon can get when a plugin file is added or removed.
    pub fn rediscover(config: &Config) -> Result<Self> {
        let (registry, config_errors) = Self::discover_with_errors(config)?;
        config_errors.iter().for_each(|message| log::warn!("{message}; fix this before the next start"));
        Ok(registry)
    }

    fn discover_with_errors(config: &Config) -> Result<(Self, Vec<String>)> {
        let mut worker = Worker::new(config);
        let (discovered, config_errors) = discover_plugins(config, &mut worker)?;
        let plugins = discovered.into_iter().map(Plugin::new).collect();
        let disabled_names = config.disabled_plugins.clone();
        Ok((Self { plugins, disabled_names, workers: WorkerPool::new(worker) }, config_errors))
    }

    /// Runs `work` with a pooled worker. The pool grows to the number of concurrent callers.
    pub fn with_worker<T>(&self, work: impl FnOnce(&mut Worker) -> T) -> T {
        self.workers.with_worker(work)
    }

    /// Stops the idle workers' processes, to free their memory.
    pub fn stop_idle_workers(&self) {
        self.workers.stop_idle_workers();
    }

    /// Prepares every plugin, and then returns the first error.
    pub fn prepare(&self, progress: Progress) -> Result<()> {
        let results: Vec<_> = self.plugins.iter().map(|plugin| self.prepare_plugin(plugin, progress)).collect();
        results.into_iter().collect()
    }

    /// Retries each plugin that is waiting or quarantined.
    pub fn recover(&self, progress: Progress) {
        for plugin in &self.plugins {
            self.with_worker(|worker| plugin.recover(worker, progress));
        }
        // Each plugin's `Health` records its error.
        self.prepare(progress).ok();
    }

    pub fn has_been_prepared(&self) -> bool {
        self.plugins.iter().all(|plugin| plugin.get_health() != Health::Unprepared)
    }

    /// The number of plugins that crashed or timed out while opening. Only rediscovery can load those.
    pub fn count_unopened(&self) -> usize {
        self.plugins.iter().filter(|plugin| plugin.needs_reopening).count()
    }

    /// Whether any plugin has failed in a way that a retry may cure.
    pub fn needs_retry(&self) -> bool {
        let has_failed = |plugin: &Plugin| matches!(plugin.get_health(), Health::Waiting(_) | Health::Quarantined(_));
        self.count_unopened() > 0
            || self.plugins.iter().any(|plugin| !plugin.descriptors.is_empty() && has_failed(plugin))
    }

    pub fn prepare_for(&self, descriptor: &Descriptor, progress: Progress) -> Result<()> {
        self.prepare_plugin(self.locate_descriptor(descriptor)?.0, progress)
    }

    fn prepare_plugin(&self, plugin: &Plugin, progress: Progress) -> Result<()> {
        if !matches!(plugin.get_health(), Health::Unprepared | Health::Waiting(_)) {
            return Ok(());
        }
        match self.with_worker(|worker| plugin.prepare(worker, progress)) {
            Err(_) if matches!(plugin.get_health(), Health::Quarantined(_)) => Ok(()),
            result => result.with_context(|| PluginUnavailable(format!("the plugin `{}` is not ready", plugin.name))),
        }
    }

    /// The error of the first plugin in `Health::Waiting`. A plugin of later stages only is skipped instead.
    pub fn get_first_waiting_error(&self) -> Option<anyhow::Error> {
        self.plugins.iter().filter(|plugin| plugin.has_first_stage()).find_map(|plugin| match plugin.get_health() {
            Health::Waiting(reason) => Some(anyhow!("the plugin `{}` is not ready: {reason}", plugin.name)),
            _ => None,
        })
    }

    /// The name and error of each quarantined plugin.
    pub fn list_quarantined(&self) -> impl Iterator<Item = (&str, String)> {
        self.plugins.iter().filter_map(|plugin| match plugin.get_health() {
            Health::Quarantined(reason) => Some((&*plugin.name, reason)),
            _ => None,
        })
    }

    pub fn list_states(&self) -> Vec<PluginState> {
        let get_state = |plugin: &Plugin| PluginState {
            name: plugin.name.clone(),
            source: match &plugin.source {
                PluginSource::Bundled(_) => "built in".into(),
                PluginSource::File(path) => path.clone(),
            },
            error_message: match plugin.get_health() {
                Health::Unprepared | Health::Ready => None,
                Health::Waiting(reason) => Some(format!("waiting: {reason}")),
                Health::Quarantined(reason) => Some(format!("set aside: {reason}")),
            },
        };
        self.plugins.iter().map(get_state).collect()
    }

    /// The descriptors of the plugins that are not quarantined, each with its plugin's name.
    pub fn list_descriptors(&self) -> Vec<(&str, &Descriptor)> {
        let usable_plugins =
            self.plugins.iter().filter(|plugin| !matches!(plugin.get_health(), Health::Quarantined(_)));
        usable_plugins
            .flat_map(|plugin| plugin.descriptors.iter().map(|descriptor| (&*plugin.name, descriptor)))
            .collect()
    }

    /// Whether a loaded plugin declares this version of the descriptor.
    pub fn declares(&self, descriptor: &Descriptor) -> bool {
        self.plugins.iter().any(|plugin| plugin.descriptors.contains(descriptor))
    }

    /// Whether this version of the descriptor can be computed now.
    pub fn is_ready(&self, descriptor: &Descriptor) -> bool {
        self.plugins
            .iter()
            .any(|plugin| plugin.descriptors.contains(descriptor) && plugin.get_health() == Health::Ready)
    }

    /// Groups the `descriptors` that can be computed now by the pictures that need them.
    pub fn list_required(&self, descriptors: &[StoredDescriptor]) -> RequiredDescriptors {
        let mut required = RequiredDescriptors::default();
        for descriptor in descriptors.iter().filter(|stored| stored.dimension > 0 && self.is_ready(&stored.declaration))
        {
            match (descriptor.is_costly(), descriptor.model_count) {
                (false, _) if descriptor.declaration.stage > 0 => required.selected.push(descriptor.id),
                (false, _) => required.cheap.push(descriptor.id),
                (true, 0) => required.sample_only.push(descriptor.id),
                (true, _) => required.selected.push(descriptor.id),
            }
        }
        required
    }
}
