//! The loop behind `run`, `index` and `learn`. The database is its work queue, so a start after a crash is like any
//! other. [`pipeline`] decides what each iteration starts.

mod cataloguing;
mod config_watcher;
mod exporting;
mod extraction;
pub mod locks;
mod maintenance;
mod pacing;
mod pipeline;
mod plugin_supervisor;
mod scan_thread;
mod scanning;
mod scoring;
mod signals;
pub mod status;
mod suspension;
mod systemd;
mod task;
mod training;

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use anyhow::{Error, Result, ensure};

use self::config_watcher::{ConfigState, ConfigWatcher};
use self::pacing::{Backoff, IterationOutcome};
use self::pipeline::Pipeline;
use crate::config::Config;
use crate::database::Store;
use crate::labels::backup::refresh_backup;
use crate::platform::system;

/// `index` and `learn` retry a plugin that they cannot do without this many times.
const MAX_PLUGIN_RETRY_COUNT: u32 = 2;
const FIRST_RETRY_DELAY: Duration = Duration::from_secs(1);
const MAX_RETRY_DELAY: Duration = Duration::from_secs(30);
/// How often an idle loop checks whether the database or the config has changed.
const DATABASE_POLL_INTERVAL: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Watch the roots until stopped.
    Run,
    /// Scan once, and exit when no work is left.
    Index,
    /// The same without the scan.
    Learn,
}

impl Mode {
    /// A signal is the normal end of a daemon, and interrupts the other modes.
    fn get_signal_exit_status(self) -> u8 {
        if self == Self::Run { 0 } else { 130 }
    }
}

enum Event {
    /// The next iteration should start now, as when a background task has ended.
    Wake,
    Reload,
    Stop,
}

/// Is called with the settings once they are known to be valid, and again after each reload.
pub type ConfigListener<'a> = &'a dyn Fn(Arc<Config>);

struct EventLoop<'a> {
    mode: Mode,
    pipeline: Pipeline,
    config_watcher: ConfigWatcher,
    on_config: ConfigListener<'a>,
    sender: Sender<Event>,
    receiver: Receiver<Event>,
}

/// Returns the exit status.
pub fn run_loop(config: Config, mode: Mode, on_config: ConfigListener) -> Result<u8> {
    let (sender, receiver) = channel();
    signals::forward_signals(sender.clone(), mode)?;
    if mode == Mode::Run {
        system::lower_priority();
    }
    let (config_watcher, pipeline) = (ConfigWatcher::new(&config), Pipeline::new(config, mode, &sender)?);
    let mut event_loop = EventLoop { mode, pipeline, config_watcher, on_config, sender, receiver };
    event_loop.apply_config();
    let result = event_loop.run();
    log::logger().flush();
    refresh_backup(&event_loop.pipeline.config, &event_loop.pipeline.store)
        .unwrap_or_else(|error| log::warn!("{error:#}"));
    result
}

impl EventLoop<'_> {
    fn run(&mut self) -> Result<u8> {
        let (mut backoff, mut plugin_retry_count) = (Backoff::new(FIRST_RETRY_DELAY, MAX_RETRY_DELAY), 0);
        loop {
            let data_version = self.pipeline.store.get_data_version().ok();
            let outcome = match self.run_iteration() {
                Ok(true) => IterationOutcome::Busy,
                Ok(false) if self.mode == Mode::Run => {
                    backoff.reset();
                    IterationOutcome::Idle
                }
                Ok(false) => match self.pipeline.take_plugin_error() {
                    None => return Ok(0),
                    Some(_)
                        if plugin_retry_count < MAX_PLUGIN_RETRY_COUNT && self.pipeline.retry_quarantined_plugins() =>
                    {
                        plugin_retry_count += 1;
                        IterationOutcome::Busy
                    }
                    Some(error) => return Err(error),
                },
                Err(error) if self.is_recoverable_error(&error) => {
                    log::warn!("{error:#}; trying again");
                    IterationOutcome::Failed(backoff.take_delay())
                }
                Err(error) => return Err(error),
            };
            match self.wait_for_event(outcome, data_version) {
                Event::Stop => return Ok(self.mode.get_signal_exit_status()),
                Event::Reload => self.reload_config(),
                Event::Wake => {}
            }
        }
    }

    /// Returns whether any work is in progress.
    fn run_iteration(&mut self) -> Result<bool> {
        match if self.mode == Mode::Run { self.config_watcher.poll() } else { ConfigState::Unchanged } {
            // Work with the old settings would overwrite what a command has just done with the new ones.
            ConfigState::Changing => return Ok(true),
            ConfigState::Changed => self.reload_config(),
            ConfigState::Unchanged => {}
        }
        self.pipeline.run_due_stages()
    }

    /// Applies the process-wide settings. The previous pipeline has been dropped by then.
    fn apply_config(&mut self) {
        let config = self.pipeline.config.clone();
        system::set_core_affinity(config.threads);
        if config.threads < system::count_cores() {
            // The workers that discovered the plugins started with the previous affinity.
            self.pipeline.stop_idle_workers();
        }
        (self.on_config)(config);
        if self.mode == Mode::Run {
            systemd::notify_ready();
        }
    }

    /// An invalid config leaves the daemon on its last valid settings.
    fn reload_config(&mut self) {
        let current = &self.pipeline.config;
        let result = current.reload().and_then(|config| {
            ensure!(config.database == current.database, "another database needs a restart");
            Ok((ConfigWatcher::new(&config), Pipeline::new(config, self.mode, &self.sender)?))
        });
        match result {
            Ok(reloaded) => {
                (self.config_watcher, self.pipeline) = reloaded;
                self.apply_config();
                log::info!("the settings are reloaded");
            }
            Err(error) => {
                let message = format!("{error:#}");
                log::info!("keeping the last valid settings: {message}");
                self.pipeline.store.config_file().set_error(&message).unwrap_or_else(|error| log::warn!("{error:#}"));
            }
        }
    }

    /// A daemon recovers from any error but the loss of its database.
    fn is_recoverable_error(&self, error: &Error) -> bool {
        let database = &self.pipeline.config.database;
        self.mode == Mode::Run && database.exists() && !Store::is_damaged(database, error)
    }

    /// Returns when the next iteration is due. `data_version` is the database's before the last iteration.
    fn wait_for_event(&mut self, outcome: IterationOutcome, data_version: Option<i64>) -> Event {
        let deadline = Instant::now() + outcome.get_delay();
        loop {
            systemd::ping_watchdog();
            let timeout = deadline.saturating_duration_since(Instant::now()).min(DATABASE_POLL_INTERVAL);
            let should_wake = match self.receiver.recv_timeout(timeout) {
                Ok(event @ (Event::Stop | Event::Reload)) => return event,
                Ok(Event::Wake) => !matches!(outcome, IterationOutcome::Failed(_)),
                Err(_) => {
                    outcome == IterationOutcome::Idle
                        && (self.pipeline.store.get_data_version().ok() != data_version
                            || self.config_watcher.has_changed())
                }
            };
            if should_wake || Instant::now() >= deadline {
                return Event::Wake;
            }
        }
    }
}
