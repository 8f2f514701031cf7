//! Debounces file events into directories to scan. Only a scan decides what has changed.

use std::collections::{BTreeMap, HashMap};
use std::io::ErrorKind::{NotADirectory, NotFound, PermissionDenied};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
use notify::event::EventKindMask;
use notify::{ErrorKind, RecommendedWatcher, RecursiveMode, Watcher as _};

use super::scan::Depth;
use crate::platform::system::{Filesystem, get_filesystem};

/// A path is scanned this long after its last event, or `MAX_DEBOUNCE_DELAY` after its first.
const DEBOUNCE_INTERVAL: Duration = Duration::from_millis(250);
const MAX_DEBOUNCE_DELAY: Duration = Duration::from_secs(10);
/// Above this many pending paths, one full scan is quicker.
const MAX_PENDING_PATHS: usize = 10_000;

pub enum WatchEvent {
    /// An event occurred for this file or directory.
    Path(PathBuf),
    /// Events were lost.
    Everything,
}

pub struct Watcher {
    events: Option<RecommendedWatcher>,
    pending: HashMap<PathBuf, EventTimes>,
    has_overflowed: bool,
}

struct EventTimes {
    first: Instant,
    last: Instant,
}

impl Watcher {
    /// `deliver` is called from another thread, and should pass each event to [`Watcher::record_event`].
    pub fn new(deliver: impl Fn(WatchEvent) + Send + 'static) -> Self {
        let handler = move |event: notify::Result<notify::Event>| match event {
            Ok(event) if !event.need_rescan() => event.paths.into_iter().map(WatchEvent::Path).for_each(&deliver),
            _ => deliver(WatchEvent::Everything),
        };
        // A write through mmap causes no event but close-after-write. The other access events would report our own reads.
        let mask = EventKindMask::CORE | EventKindMask::ACCESS_CLOSE;
        let events = RecommendedWatcher::new(handler, notify::Config::default().with_event_kinds(mask));
        Self { events: events.ok(), pending: HashMap::new(), has_overflowed: false }
    }

    /// Subscribes to the events of `directory`. The error is the reason why it must be polled instead.
    pub fn watch(&mut self, directory: &Path, root: &Path) -> Result<(), &'static str> {
        let events =
            self.events.as_mut().ok_or("the system gives no file events (see fs.inotify.max_user_instances)")?;
        // inotify watches single directories, so excluded ones can be omitted. FSEvents takes a whole tree.
        let result = match cfg!(target_os = "macos") {
            false => events.watch(directory, RecursiveMode::NonRecursive),
            true if directory == root => events.watch(root, RecursiveMode::Recursive),
            true if directory.is_symlink() => return Err("a linked folder sends no events"),
            true => Ok(()),
        };
        match (result.map_err(|error| error.kind), get_filesystem(directory)) {
            (_, Some(Filesystem::Network(_))) => Err("a network share sends no events for what other machines change"),
            (_, Some(Filesystem::FuseOr9p)) => Err("a FUSE or 9P file system may change without sending events"),
            (Err(ErrorKind::MaxFilesWatch), _) => {
                Err("the system's limit of watched folders is reached (raise fs.inotify.max_user_watches)")
            }
            // The parent's watch reports when a missing or unreadable directory changes.
            (Ok(()) | Err(ErrorKind::PathNotFound), _) => Ok(()),
            (Err(ErrorKind::Io(error)), _) if matches!(error.kind(), NotFound | NotADirectory | PermissionDenied) => {
                Ok(())
            }
            (Err(_), _) => Err("the system refused to watch a directory for file events"),
        }
    }

    pub fn record_event(&mut self, event: WatchEvent) {
        let now = Instant::now();
        match event {
            WatchEvent::Path(path) if self.pending.len() < MAX_PENDING_PATHS => {
                self.pending.entry(path).or_insert(EventTimes { first: now, last: now }).last = now;
            }
            _ => self.has_overflowed = true,
        }
    }

    pub fn has_pending_events(&self) -> bool {
        !self.pending.is_empty()
    }

    /// Whether events were lost since the last call.
    pub fn take_overflow(&mut self) -> bool {
        std::mem::take(&mut self.has_overflowed)
    }

    /// The directories to scan for the paths whose debounce time has passed.
    pub fn take_due_scans(&mut self) -> BTreeMap<PathBuf, Depth> {
        let mut scans = BTreeMap::new();
        let due = self.pending.extract_if(|_, times| {
            times.last.elapsed() >= DEBOUNCE_INTERVAL || times.first.elapsed() >= MAX_DEBOUNCE_DELAY
        });
        for (path, _) in due {
            scans.entry(path.parent().unwrap_or(&path).to_owned()).or_insert(Depth::Files);
            // A deleted path may have been a directory, or a link to one.
            if !path.is_file() {
                scans.insert(path, Depth::Tree);
            }
        }
        self.pending.shrink_to(64);
        scans
    }
}
