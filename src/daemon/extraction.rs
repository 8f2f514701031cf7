//! Runs feature extraction, with one thread for each core taking files from the queue.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex};

use anyhow::Result;

use super::task::BackgroundTask;
use super::{Event, Mode};
use crate::config::Config;
use crate::database::{FileEntry, FileId, LOWEST_PRIORITY, RequiredDescriptors, StateKey, Store};
use crate::indexing::extraction::FeatureExtractor;
use crate::indexing::identification::queue_outdated_files;
use crate::indexing::videos::queue_waiting_videos;
use crate::platform::lock::Lock;
use crate::platform::progress::ProgressReporter;
use crate::platform::text::format_count;
use crate::plugin_host::registry::PluginRegistry;

pub struct ExtractionScheduler {
    config: Arc<Config>,
    mode: Mode,
    events: Sender<Event>,
    /// What the queue was last filled for.
    queue_inputs: Option<QueueInputs>,
    group: Option<ThreadGroup>,
    progress: Option<Progress>,
    is_promotion_checked: bool,
}

/// When these change, the threads stop and new ones start.
struct QueueInputs {
    plugins: Arc<PluginRegistry>,
    /// The descriptors, the training sample and the roots.
    requirements: (RequiredDescriptors, i64, Vec<PathBuf>),
}

struct ThreadGroup {
    queue: Arc<SharedQueue>,
    threads: Vec<BackgroundTask<()>>,
}

struct SharedQueue {
    extractor: FeatureExtractor,
    claimed_files: Mutex<HashSet<FileId>>,
    is_closed: AtomicBool,
    /// Whether a photo's last pass waits until the photo is annotated.
    awaits_annotations: AtomicBool,
    /// One process extracts at a time, so that `index` beside the daemon does not repeat its work.
    _lock: Lock,
}

struct Progress {
    reporter: ProgressReporter,
    done_count: u64,
    pending_count: u64,
    /// `StateKey::ReadCount` at the start.
    initial_reading_count: i64,
}

impl ExtractionScheduler {
    pub fn new(config: Arc<Config>, mode: Mode, events: Sender<Event>) -> Self {
        Self { config, mode, events, queue_inputs: None, group: None, progress: None, is_promotion_checked: false }
    }

    /// Returns whether files are queued or being processed, here or in another process. While `can_annotate` is false,
    /// later stages do not wait for annotations.
    pub fn run_if_due(&mut self, store: &Store, plugins: &Arc<PluginRegistry>, can_annotate: bool) -> Result<bool> {
        self.join_finished_threads()?;
        let roots = store.roots().list()?.into_iter().map(|root| root.path).collect();
        let requirements = (
            plugins.list_required(&store.descriptors().list_for_extraction()?),
            store.state().get(StateKey::TrainingSampleHash)?,
            roots,
        );
        let previous_inputs =
            self.queue_inputs.as_ref().filter(|queue_inputs| Arc::ptr_eq(&queue_inputs.plugins, plugins));
        if previous_inputs.is_none_or(|queue_inputs| queue_inputs.requirements != requirements) {
            if let Some(group) = &self.group {
                group.queue.is_closed.store(true, Ordering::Relaxed);
                return Ok(true);
            }
            if previous_inputs.is_none() && self.mode != Mode::Learn {
                queue_outdated_files(&self.config, store)?;
                store.queue().enqueue_due_retries(i64::MAX)?;
                store.exports().retry_failed()?;
            }
            store.queue().enqueue_missing_features(&requirements.0)?;
            (self.queue_inputs, self.is_promotion_checked) =
                (Some(QueueInputs { plugins: plugins.clone(), requirements }), false);
        }
        if self.mode == Mode::Run {
            store.queue().enqueue_due_retries(jiff::Timestamp::now().as_second())?;
        }
        queue_waiting_videos(store)?;
        let thread_count = store.queue().peek(self.config.threads)?.len();
        let is_busy = thread_count > 0 || self.group.is_some();
        self.report_progress(store, is_busy)?;
        if thread_count > 0 {
            self.start_threads(store, plugins, thread_count, can_annotate)?;
        }
        // The check reads a row for every photo, so it is made once each time that the queue empties.
        let is_check_due = !std::mem::replace(&mut self.is_promotion_checked, !is_busy) && !is_busy;
        Ok(is_busy || is_check_due && plugins.promote_descriptors(store)?)
    }

    fn join_finished_threads(&mut self) -> Result<()> {
        let Some(group) = &mut self.group else { return Ok(()) };
        let results: Vec<_> =
            group.threads.extract_if(.., |thread| thread.is_finished()).map(BackgroundTask::join).collect();
        self.group.take_if(|group| group.threads.is_empty());
        results.into_iter().collect()
    }

    fn start_threads(
        &mut self,
        store: &Store,
        plugins: &Arc<PluginRegistry>,
        count: usize,
        can_annotate: bool,
    ) -> Result<()> {
        if self.group.is_none() {
            let Some(lock) = Lock::try_acquire(&self.config.get_database_sibling("describe-lock"))? else {
                return Ok(());
            };
            let extractor = FeatureExtractor::new(store, plugins.clone())?;
            let queue = Arc::new(SharedQueue {
                extractor,
                claimed_files: Mutex::default(),
                is_closed: false.into(),
                awaits_annotations: false.into(),
                _lock: lock,
            });
            self.group = Some(ThreadGroup { queue, threads: Vec::new() });
        }
        let group = self.group.as_mut().expect("just started");
        group
            .queue
            .awaits_annotations
            .store(can_annotate && group.queue.extractor.has_later_stage(), Ordering::Relaxed);
        while group.threads.len() < count && group.queue.has_ready_file(store)? {
            let (queue, database) = (group.queue.clone(), self.config.database.clone());
            group.threads.push(BackgroundTask::spawn(&self.events, move || queue.drain(&Store::open(&database)?)));
        }
        Ok(())
    }

    fn report_progress(&mut self, store: &Store, is_busy: bool) -> Result<()> {
        if !is_busy {
            // A line for files that are no photos would make a log in a watched directory change for ever.
            if let Some(progress) = self.progress.take()
                && store.state().get(StateKey::ReadCount)? != progress.initial_reading_count
            {
                log::info!("read {}", format_count(progress.done_count + progress.pending_count, "file"));
            }
            return Ok(());
        }
        let initial_reading_count = store.state().get(StateKey::ReadCount)?;
        let progress = self.progress.get_or_insert_with(|| Progress {
            reporter: ProgressReporter::new("indexing"),
            done_count: 0,
            pending_count: 0,
            initial_reading_count,
        });
        let pending_count = store.queue().count()? as u64;
        progress.done_count +=
            std::mem::replace(&mut progress.pending_count, pending_count).saturating_sub(pending_count);
        progress.reporter.report(progress.done_count, progress.done_count + pending_count);
        Ok(())
    }
}

impl Drop for ThreadGroup {
    fn drop(&mut self) {
        self.queue.is_closed.store(true, Ordering::Relaxed);
    }
}

impl SharedQueue {
    fn drain(&self, store: &Store) -> Result<()> {
        while let Some(file) = self.claim_next_file(store)? {
            let result = self.extractor.process(store, &file);
            self.claimed_files.lock().expect("no panic holds this lock").remove(&file.id);
            result?;
        }
        Ok(())
    }

    fn claim_next_file(&self, store: &Store) -> Result<Option<FileEntry>> {
        if self.is_closed.load(Ordering::Relaxed) {
            return Ok(None);
        }
        let mut claimed_files = self.claimed_files.lock().expect("no panic holds this lock");
        let file = self.find_ready_file(store, &claimed_files)?;
        claimed_files.extend(file.iter().map(|file| file.id));
        Ok(file)
    }

    fn has_ready_file(&self, store: &Store) -> Result<bool> {
        Ok(self.find_ready_file(store, &self.claimed_files.lock().expect("no panic holds this lock"))?.is_some())
    }

    fn find_ready_file(&self, store: &Store, claimed_files: &HashSet<FileId>) -> Result<Option<FileEntry>> {
        let mut head = store.queue().peek(claimed_files.len() + 1)?.into_iter();
        let Some(file) = head.find(|file| !claimed_files.contains(&file.id)) else { return Ok(None) };
        let is_last_pass = file.priority == Some(LOWEST_PRIORITY);
        let awaited = file.picture.filter(|_| is_last_pass && self.awaits_annotations.load(Ordering::Relaxed));
        Ok(awaited.map_or(Ok(true), |picture| store.predictions().is_scored(picture))?.then_some(file))
    }
}
