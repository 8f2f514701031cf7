//! The macOS implementation of [`super`].

use std::path::Path;
use std::time::Duration;

use super::Filesystem;

/// Sets background CPU and I/O priority for this process. Child processes inherit it.
pub fn lower_priority() {
    // SAFETY: the call has no pointer arguments.
    unsafe { libc::setpriority(libc::PRIO_DARWIN_PROCESS, 0, libc::PRIO_DARWIN_BG) };
}

pub fn limit_malloc_arenas() {}

/// The allocator does this by itself.
pub fn trim_heap() {}

/// macOS cannot bind a process to cores, so only the numbers of threads and workers are limited.
pub fn set_core_affinity(_core_count: usize) {}

pub fn get_run_queue_time(_process_id: u32) -> Option<Duration> {
    None
}

pub fn get_filesystem(path: &Path) -> Option<Filesystem> {
    let is_local = rustix::fs::statfs(path).ok()?.f_flags & libc::MNT_LOCAL as u32 != 0;
    Some(if is_local { Filesystem::Local } else { Filesystem::Network("NFS, SMB or the like") })
}

/// Only [`Filesystem::FuseOr9p`] needs it, which macOS never reports.
pub fn get_mount_type(_path: &Path) -> Option<String> {
    None
}
