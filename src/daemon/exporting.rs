//! Writes sidecars in a thread, once the annotations are up to date.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;

use anyhow::Result;

use super::Event;
use super::task::BackgroundTask;
use crate::config::Config;
use crate::database::Store;
use crate::sidecars::{ExportJob, export_library, is_export_due};

pub struct ExportScheduler {
    config: Arc<Config>,
    events: Sender<Event>,
    thread: Option<BackgroundTask<()>>,
    is_cancelled: Arc<AtomicBool>,
}

impl ExportScheduler {
    pub fn new(config: Arc<Config>, events: Sender<Event>) -> Self {
        Self { config, events, thread: None, is_cancelled: Arc::default() }
    }

    /// Starts an export if one is due and `may_start`. Returns whether one is running.
    pub fn run_if_due(&mut self, store: &Store, may_start: bool) -> Result<bool> {
        self.thread.take_if(|thread| thread.is_finished()).map(BackgroundTask::join).transpose()?;
        if !self.config.sidecars.write {
            // `sidecars write` and `sidecars remove` search every directory.
            store
                .exports()
                .list_orphan_directories()?
                .iter()
                .try_for_each(|directory| store.exports().dequeue_orphan_directory(directory))?;
        } else if self.thread.is_none() && may_start && is_export_due(&self.config, store)? {
            let (config, is_cancelled) = (self.config.clone(), self.is_cancelled.clone());
            let write = move || {
                export_library(&config, &Store::open(&config.database)?, ExportJob::Keep, &is_cancelled).map(drop)
            };
            self.thread = Some(BackgroundTask::spawn(&self.events, write));
        }
        Ok(self.thread.is_some())
    }
}

impl Drop for ExportScheduler {
    /// Nothing more is written with settings that have been replaced.
    fn drop(&mut self) {
        self.is_cancelled.store(true, Ordering::Relaxed);
    }
}
