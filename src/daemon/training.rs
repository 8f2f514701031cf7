//! Decides when models are trained. Training runs concurrently with feature extraction.

use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::Instant;

use anyhow::Result;

use super::suspension::{State, Suspension, read_state};
use super::task::{BackgroundTask, create_thread_pool};
use super::{Event, Mode};
use crate::config::Config;
use crate::database::Store;
use crate::plugin_host::registry::PluginRegistry;
use crate::training::pass::{TrainingTrigger, has_untrained_labels, is_training_due, train_models};

/// While files are queued, the delay after a training run is this many times its duration.
const BACKLOG_DELAY_FACTOR: u32 = 15;

pub struct TrainingScheduler {
    config: Arc<Config>,
    mode: Mode,
    events: Sender<Event>,
    current_run: Option<(BackgroundTask<()>, Instant, State)>,
    pub suspension: Suspension,
    next_backlog_run_at: Instant,
    /// `None` makes the next run periodic, which draws the background sample again.
    last_periodic_run_at: Option<Instant>,
}

impl TrainingScheduler {
    pub fn new(config: Arc<Config>, mode: Mode, events: Sender<Event>) -> Self {
        Self {
            config,
            mode,
            events,
            current_run: None,
            suspension: Suspension::default(),
            next_backlog_run_at: Instant::now(),
            last_periodic_run_at: None,
        }
    }

    /// Returns whether training is running, or has just ended and may have queued new work.
    pub fn run_if_due(&mut self, store: &Store, plugins: &Arc<PluginRegistry>, has_backlog: bool) -> Result<bool> {
        if let Some((task, started_at, state)) = self.current_run.take_if(|(task, ..)| task.is_finished()) {
            self.next_backlog_run_at = Instant::now() + BACKLOG_DELAY_FACTOR * started_at.elapsed();
            self.events.send(Event::Wake).ok();
            let result = task.join().inspect_err(|_| self.last_periodic_run_at = None);
            return self.suspension.record_result(result, state).map(|()| true);
        }
        let state = read_state(store)?;
        if self.current_run.is_some() || self.suspension.applies_to(state) {
            return Ok(self.current_run.is_some());
        }
        let Some(trigger) = self.find_due_trigger(store, has_backlog)? else { return Ok(false) };
        let (config, plugins) = (self.config.clone(), plugins.clone());
        let train = move || {
            create_thread_pool(&config)?
                .install(|| train_models(&config, &Store::open(&config.database)?, &plugins, trigger))
        };
        self.current_run = Some((BackgroundTask::spawn(&self.events, train), Instant::now(), state));
        Ok(true)
    }

    fn find_due_trigger(&mut self, store: &Store, has_backlog: bool) -> Result<Option<TrainingTrigger>> {
        if has_backlog {
            // `index` ends with a sample of the whole library, whatever the order of extraction.
            self.last_periodic_run_at.take_if(|_| self.mode != Mode::Run);
            let is_allowed = Instant::now() >= self.next_backlog_run_at || has_untrained_labels(store)?;
            return Ok((is_allowed && is_training_due(&self.config, store)?).then_some(TrainingTrigger::Backlog));
        }
        if self
            .last_periodic_run_at
            .is_none_or(|last_periodic_run_at| last_periodic_run_at.elapsed() >= self.config.learning.period)
        {
            self.last_periodic_run_at = Some(Instant::now());
            return Ok(Some(TrainingTrigger::Periodic));
        }
        let change_trigger = if self.mode == Mode::Run { TrainingTrigger::Change } else { TrainingTrigger::Periodic };
        Ok(is_training_due(&self.config, store)?.then_some(change_trigger))
    }
}
