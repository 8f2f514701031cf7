//! Keeps the plugins in step with their directory and the database in step with them, and retries those that fail.

use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::pacing::Backoff;
use super::task::BackgroundTask;
use super::{Event, Mode};
use crate::config::Config;
use crate::database::{PluginState, Store};
use crate::indexing::verification::verify_features;
use crate::platform::progress::ProgressReporter;
use crate::plugin_host::discovery::fingerprint_plugin_files;
use crate::plugin_host::registry::PluginRegistry;

const FIRST_RETRY_DELAY: Duration = Duration::from_secs(5);
const MAX_RETRY_DELAY: Duration = Duration::from_secs(15 * 60);

pub struct PluginSupervisor {
    pub plugins: Arc<PluginRegistry>,
    config: Arc<Config>,
    mode: Mode,
    events: Sender<Event>,
    files_fingerprint: i64,
    /// What the plugins last reported, or `None` if the database must be told again.
    registered_states: Option<Vec<PluginState>>,
    /// The same with the missing plugins, as it was last logged.
    logged_states: Vec<PluginState>,
    /// Returns newly discovered plugins, if they are better than the current ones.
    attempt: Option<BackgroundTask<Option<PluginRegistry>>>,
    next_attempt_at: Option<Instant>,
    /// Indexing waits for the first attempt, or it would read every photo twice.
    is_attempt_awaited: bool,
    backoff: Backoff,
}

impl PluginSupervisor {
    pub fn new(config: Arc<Config>, mode: Mode, events: Sender<Event>) -> Result<Self> {
        let files_fingerprint = fingerprint_plugin_files(&config);
        Ok(Self {
            plugins: Arc::new(PluginRegistry::discover(&config)?),
            files_fingerprint,
            registered_states: None,
            logged_states: Vec::new(),
            attempt: None,
            next_attempt_at: Some(Instant::now()),
            is_attempt_awaited: true,
            backoff: Backoff::new(FIRST_RETRY_DELAY, MAX_RETRY_DELAY),
            config,
            mode,
            events,
        })
    }

    /// Reloads, prepares and retries plugins as needed. Returns whether other work must wait for that.
    pub fn update(&mut self, store: &Store) -> Result<bool> {
        let files_fingerprint = fingerprint_plugin_files(&self.config);
        if self.mode == Mode::Run && files_fingerprint != self.files_fingerprint {
            log::info!("the plugin folder has changed; loading the plugins again");
            self.replace_plugins(PluginRegistry::rediscover(&self.config)?);
            self.files_fingerprint = files_fingerprint;
            self.backoff.reset();
        }
        if let Some(attempt) = self.attempt.take_if(|attempt| attempt.is_finished()) {
            self.is_attempt_awaited &= self.next_attempt_at.is_some();
            if let Some(plugins) = attempt.join()?.filter(|_| self.next_attempt_at.is_none()) {
                self.replace_plugins(plugins);
            }
        }
        self.register(store)?;
        if self.attempt.is_none() {
            self.schedule_retry();
            if self.next_attempt_at.take_if(|time| Instant::now() >= *time).is_some() {
                self.start_attempt();
            }
        }
        Ok(self.is_attempt_awaited)
    }

    /// Tells the database and the log of any change in the plugins' states.
    pub fn register(&mut self, store: &Store) -> Result<()> {
        let states = self.plugins.list_states();
        if self.registered_states.as_ref() == Some(&states) {
            return Ok(());
        }
        let all_states = self.plugins.register(store)?;
        for state in all_states.iter().filter(|state| !self.logged_states.contains(state)) {
            state
                .error_message
                .iter()
                .for_each(|error_message| log::warn!("the plugin {} is {error_message}", state.name));
        }
        (self.registered_states, self.logged_states) = (Some(states), all_states);
        Ok(())
    }

    /// An `index` with other settings may have registered its plugins over ours.
    pub fn invalidate_registration(&mut self) {
        self.registered_states = None;
    }

    /// Makes the next [`PluginSupervisor::update`] retry the failed plugins, and wait for the result.
    pub fn retry_now(&mut self) {
        (self.next_attempt_at, self.is_attempt_awaited) = (Some(Instant::now()), true);
    }

    fn replace_plugins(&mut self, plugins: PluginRegistry) {
        self.plugins = Arc::new(plugins);
        self.invalidate_registration();
        self.retry_now();
    }

    fn schedule_retry(&mut self) {
        if self.mode == Mode::Run && self.next_attempt_at.is_none() && self.plugins.needs_retry() {
            let delay = self.backoff.take_delay();
            self.next_attempt_at = Some(Instant::now() + delay);
            log::info!("going on with the other plugins, and trying again in {delay:?}");
        }
    }

    fn start_attempt(&mut self) {
        let (plugins, config) = (self.plugins.clone(), self.config.clone());
        self.attempt = Some(BackgroundTask::spawn(&self.events, move || {
            let is_retry = plugins.has_been_prepared();
            plugins.recover(&mut ProgressReporter::create_callback());
            verify_features(&config, &Store::open(&config.database)?, &plugins)?;
            let reopened =
                (is_retry && plugins.count_unopened() > 0).then(|| PluginRegistry::rediscover(&config)).transpose()?;
            Ok(reopened.filter(|reopened| reopened.count_unopened() < plugins.count_unopened()))
        }));
    }
}
