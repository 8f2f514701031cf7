//! Keeps what searches read up to date: the full-text index, the stacks, the people, and the Live Photos and times of videos.

use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::Event;
use super::task::{BackgroundTask, create_thread_pool};
use crate::config::Config;
use crate::database::{LOWEST_PRIORITY, StateKey, Store};
use crate::indexing::videos::relate_videos;
use crate::people::{is_update_due, update_people};
use crate::plugin_host::registry::{PluginRegistry, PluginUnavailable};
use crate::search::refresh_text_index;
use crate::stacks::grouping::group_new_pictures;

/// While files keep arriving, their words and faces are taken up in batches.
const BATCH_INTERVAL: Duration = Duration::from_secs(10);

pub struct CatalogueScheduler {
    config: Arc<Config>,
    events: Sender<Event>,
    task: Option<BackgroundTask<()>>,
    started_at: Instant,
    /// `StateKey::ReadCount`, `StateKey::LatestRevision` and `StateKey::PhotoCount` when pictures were last grouped.
    grouped_state: Option<(i64, i64, i64)>,
}

impl CatalogueScheduler {
    pub fn new(config: Arc<Config>, events: Sender<Event>) -> Self {
        Self { config, events, task: None, started_at: Instant::now(), grouped_state: None }
    }

    /// Returns whether a task is running.
    pub fn run_if_due(&mut self, store: &Store, plugins: &Arc<PluginRegistry>, is_extracting: bool) -> Result<bool> {
        match self.task.take_if(|task| task.is_finished()).map(BackgroundTask::join) {
            // Scoring reports the same failure. The pictures stay queued for the next change.
            Some(Err(error)) if error.is::<PluginUnavailable>() => {}
            Some(Err(error)) => return Err(error).inspect_err(|_| self.grouped_state = None),
            Some(Ok(())) | None => {}
        }
        if self.task.is_some() {
            return Ok(true);
        }
        let get_state = |key| store.state().get(key);
        let state =
            (get_state(StateKey::ReadCount)?, get_state(StateKey::LatestRevision)?, get_state(StateKey::PhotoCount)?);
        let is_in_first_stage =
            store.queue().peek(1)?.first().is_some_and(|file| file.priority > Some(LOWEST_PRIORITY));
        let has_new_files = self.grouped_state.is_none_or(|(read_count, ..)| read_count != state.0);
        let should_group = self.grouped_state != Some(state) && (!is_extracting || has_new_files && !is_in_first_stage);
        let may_refresh = !is_extracting || self.started_at.elapsed() > BATCH_INTERVAL;
        if should_group || may_refresh && (store.search_text().is_refresh_due()? || is_update_due(&self.config, store)?)
        {
            self.started_at = Instant::now();
            self.grouped_state = should_group.then_some(state).or(self.grouped_state);
            let (config, plugins) = (self.config.clone(), plugins.clone());
            self.task = Some(BackgroundTask::spawn(&self.events, move || {
                create_thread_pool(&config)?.install(|| {
                    let store = Store::open(&config.database)?;
                    if should_group {
                        relate_videos(&store)?;
                    }
                    refresh_text_index(&store)?;
                    update_people(&config, &store)?;
                    if should_group { group_new_pictures(&config, &store, &plugins) } else { Ok(()) }
                })
            }));
        }
        Ok(self.task.is_some())
    }
}
