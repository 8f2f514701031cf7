//! Decides when each directory is scanned.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::config::Config;
use crate::database::Store;
use crate::platform::stat_hash::compute_directory_identity;
use crate::scanner::erasure::{apply_changed_exclusions, erase_removed_pictures};
use crate::scanner::exclusions::Exclusions;
use crate::scanner::roots::list_outermost_roots;
use crate::scanner::scan::{Depth, Scanner};
use crate::scanner::watcher::{WatchEvent, Watcher};

/// Mounting and unmounting send no events, so roots and mount points are checked this often.
const MOUNT_POLL_INTERVAL: Duration = Duration::from_secs(2);

const OVERFLOW_REASON: &str = "more changed at once than the queue of file events holds";

/// Is called before each directory is listed. An error ends the scan.
type ProgressCallback<'a> = &'a dyn Fn() -> Result<()>;

pub struct ScanScheduler {
    config: Arc<Config>,
    exclusions: Exclusions,
    /// Without one, each root is scanned once.
    watcher: Option<Watcher>,
    roots: BTreeMap<PathBuf, RootState>,
    /// The identity of the directory at each root and mount point, as of `mounts_checked_at`.
    mount_identities: BTreeMap<PathBuf, Option<i64>>,
    mounts_checked_at: Instant,
    /// A disk can go and return between two checks, and a scan in between has marked its files offline.
    unreachable_mounts: HashSet<PathBuf>,
    /// When the directories that could not be listed were last scanned.
    unreadable_retried_at: Instant,
}

#[derive(Default)]
struct RootState {
    scanned_at: Option<Instant>,
    polling_reason: Option<&'static str>,
}

impl ScanScheduler {
    pub fn new(config: Arc<Config>, store: &Store, watcher: Option<Watcher>) -> Result<Self> {
        Ok(Self {
            exclusions: Exclusions::new(&config, store)?,
            config,
            watcher,
            roots: BTreeMap::new(),
            mount_identities: BTreeMap::new(),
            mounts_checked_at: Instant::now(),
            unreachable_mounts: HashSet::new(),
            unreadable_retried_at: Instant::now(),
        })
    }

    /// Returns `false` if the event is for an excluded path.
    pub fn record_event(&mut self, event: WatchEvent) -> bool {
        let is_excluded = |path: &PathBuf| self.exclusions.matches_name(path) && !self.roots.contains_key(path);
        let is_ignored = matches!(&event, WatchEvent::Path(path) if is_excluded(path));
        self.watcher.as_mut().filter(|_| !is_ignored).map(|watcher| watcher.record_event(event)).is_some()
    }

    pub fn has_pending_events(&self) -> bool {
        self.watcher.as_ref().is_some_and(Watcher::has_pending_events)
    }

    pub fn run_due_scans(&mut self, store: &mut Store, on_progress: ProgressCallback) -> Result<()> {
        let stored_roots = list_outermost_roots(store)?;
        self.roots.retain(|path, _| stored_roots.contains(path));
        for path in stored_roots {
            self.roots.entry(path).or_default();
        }
        let has_overflowed = self.watcher.as_mut().is_some_and(Watcher::take_overflow);
        let due_roots = self.list_due_roots(has_overflowed);
        let trees = [self.take_changed_mounts(store)?, self.take_unreadable_directories(store)?, due_roots].concat();
        let mut scans = self.watcher.as_mut().map(Watcher::take_due_scans).unwrap_or_default();
        let has_tree_scans = !trees.is_empty();
        scans.extend(trees.into_iter().map(|path| (path, Depth::Tree)));
        if !scans.is_empty() {
            // The events are consumed, so after an error only a full scan is sure to find their changes.
            self.scan_directories(store, &scans, has_tree_scans, has_overflowed, on_progress)
                .inspect_err(|_| self.roots.clear())?;
        }
        if erase_removed_pictures(&self.config, store, &self.exclusions)? {
            store.truncate_wal()?;
        }
        Ok(())
    }

    /// The end of a read error sends no event, so these are polled.
    fn take_unreadable_directories(&mut self, store: &Store) -> Result<Vec<PathBuf>> {
        if self.watcher.is_none() || self.unreadable_retried_at.elapsed() < self.config.library.poll_period {
            return Ok(Vec::new());
        }
        self.unreadable_retried_at = Instant::now();
        Ok(store.problems().list_unreadable_directories(Path::new("/"))?.into_keys().collect())
    }

    fn list_due_roots(&self, has_overflowed: bool) -> Vec<PathBuf> {
        let settings = &self.config.library;
        let is_due = |root: &RootState| {
            let period = if root.polling_reason.is_some() { settings.poll_period } else { settings.rescan_period };
            has_overflowed || root.scanned_at.is_none_or(|time| self.watcher.is_some() && time.elapsed() >= period)
        };
        self.roots.iter().filter(|(_, root)| is_due(root)).map(|(path, _)| path.clone()).collect()
    }

    fn take_changed_mounts(&mut self, store: &Store) -> Result<Vec<PathBuf>> {
        let is_due = self.mount_identities.is_empty() || self.mounts_checked_at.elapsed() >= MOUNT_POLL_INTERVAL;
        if self.watcher.is_none() || !is_due {
            return Ok(Vec::new());
        }
        self.mounts_checked_at = Instant::now();
        let stored = store.roots().list_mounts()?;
        let current =
            stored.keys().chain(self.roots.keys()).map(|path| (path.clone(), compute_directory_identity(path)));
        let previous = std::mem::replace(&mut self.mount_identities, current.collect());
        let matches_stored =
            |path: &PathBuf| stored.get(path).map(|&identity| self.mount_identities.get(path) == Some(&Some(identity)));
        let changed = self.mount_identities.iter().filter(|(path, identity)| match previous.get(*path) {
            Some(previous_identity) => previous_identity != *identity,
            None => matches_stored(path) == Some(false),
        });
        let returned =
            self.unreachable_mounts.extract_if(|path| matches_stored(path) == Some(true) && path.read_dir().is_ok());
        Ok(changed.map(|(path, _)| path.clone()).chain(returned).collect())
    }

    fn scan_directories(
        &mut self,
        store: &Store,
        scans: &BTreeMap<PathBuf, Depth>,
        has_tree_scans: bool,
        has_overflowed: bool,
        on_progress: ProgressCallback,
    ) -> Result<()> {
        on_progress()?;
        self.exclusions = Exclusions::new(&self.config, store)?;
        apply_changed_exclusions(&self.config, store, &self.exclusions)?;
        let mut scanner = Scanner::new(store, &self.exclusions)?;
        if has_tree_scans {
            scanner.mark_unreachable_files_offline()?;
        }
        for (directory, &depth) in scans {
            let is_covered = directory.ancestors().skip(1).any(|ancestor| scans.get(ancestor) == Some(&Depth::Tree));
            let root = self.roots.iter_mut().find(|(root_path, _)| directory.starts_with(root_path));
            let Some((root_path, root)) = root.filter(|_| !is_covered) else { continue };
            let is_full_scan = directory == root_path && depth == Depth::Tree;
            let mut polling_reason =
                root.polling_reason.filter(|_| !is_full_scan).or(has_overflowed.then_some(OVERFLOW_REASON));
            scanner.scan_with_callback(directory, depth, &mut |directory| {
                let watcher = self.watcher.as_mut().filter(|_| depth == Depth::Tree);
                polling_reason =
                    watcher.and_then(|watcher| watcher.watch(directory, root_path).err()).or(polling_reason);
                on_progress()
            })?;
            if let Some(reason) = polling_reason.filter(|_| root.polling_reason != polling_reason) {
                log::warn!(
                    "{} is scanned every {:?}, as {reason}",
                    root_path.display(),
                    self.config.library.poll_period
                );
            }
            if self.watcher.is_some() && (is_full_scan || root.polling_reason != polling_reason) {
                store.roots().set_polling_reason(root_path, polling_reason)?;
            }
            *root = RootState { polling_reason, scanned_at: is_full_scan.then(Instant::now).or(root.scanned_at) };
        }
        self.unreachable_mounts.extend(scanner.mounts.unreachable);
        Ok(())
    }
}
