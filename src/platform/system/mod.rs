//! OS-specific calls: priority, CPU affinity, heap trimming and file system types.

#[allow(unsafe_code)]
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
mod native;

use std::sync::LazyLock;

pub use native::{
    get_filesystem, get_mount_type, get_run_queue_time, limit_malloc_arenas, lower_priority, set_core_affinity,
    trim_heap,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filesystem {
    Local,
    /// Holds the protocol's name. File events and SQLite's shared memory do not work across machines.
    Network(&'static str),
    /// FUSE or 9P, whose files can change without an event.
    FuseOr9p,
}

/// The number of cores available to the process before any [`set_core_affinity`].
pub fn count_cores() -> usize {
    static CORE_COUNT: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *CORE_COUNT
}
