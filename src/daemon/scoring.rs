//! Scores the pictures that have new features.

use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::Duration;

use anyhow::Result;
use rayon::ThreadPool;

use super::Event;
use super::pacing::Throttle;
use super::suspension::{Suspension, read_state};
use super::task::create_thread_pool;
use crate::config::Config;
use crate::database::Store;
use crate::plugin_host::registry::PluginRegistry;
use crate::scoring::annotator::Annotator;

const MAX_BATCH_INTERVAL: Duration = Duration::from_secs(1);

pub struct ScoringScheduler {
    config: Arc<Config>,
    events: Sender<Event>,
    annotator: Annotator,
    thread_pool: ThreadPool,
    /// While features keep arriving, pictures are scored in batches.
    throttle: Throttle,
    pub suspension: Suspension,
}

impl ScoringScheduler {
    pub fn new(config: Arc<Config>, events: Sender<Event>) -> Result<Self> {
        Ok(Self {
            thread_pool: create_thread_pool(&config)?,
            annotator: Annotator::default(),
            throttle: Throttle::with_max_interval(MAX_BATCH_INTERVAL),
            suspension: Suspension::default(),
            config,
            events,
        })
    }

    /// Returns whether any picture was waiting to be scored.
    pub fn run_if_due(&mut self, store: &mut Store, plugins: &PluginRegistry, is_extracting: bool) -> Result<bool> {
        let state = read_state(store)?;
        if !store.predictions().has_unscored()? {
            return self.suspension.record_result(Ok(()), state).map(|()| false);
        }
        if self.suspension.applies_to(state) {
            return Ok(false);
        }
        let Self { config, annotator, thread_pool, throttle, .. } = self;
        let score_batch = || thread_pool.install(move || annotator.score_next_batch(config, store, plugins));
        let result = if is_extracting { throttle.run_if_due(score_batch) } else { Some(score_batch()) };
        if !is_extracting {
            // There is no larger batch to wait for.
            self.events.send(Event::Wake).ok();
        }
        result.map_or(Ok(()), |result| self.suspension.record_result(result, state)).map(|()| true)
    }

    pub fn unload_models(&mut self) {
        self.annotator = Annotator::default();
    }
}
