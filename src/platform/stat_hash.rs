//! Detects a changed file or directory from its metadata alone.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use super::hashing::compute_fingerprint;

/// Includes ctime, to detect editors that restore mtime.
pub fn hash_stats<'a>(file: &'a Metadata, sidecars: impl Iterator<Item = &'a Metadata>) -> i64 {
    let get_size_and_times =
        |stat: &Metadata| (stat.len(), stat.mtime(), stat.mtime_nsec(), stat.ctime(), stat.ctime_nsec());
    compute_fingerprint(&std::iter::once(file).chain(sidecars).map(get_size_and_times).collect::<Vec<_>>())
}

/// The current stat hash of `path` and `sidecars`, or `None` if any `stat` fails.
pub fn compute_stat_hash(path: &Path, sidecars: &[PathBuf]) -> Option<i64> {
    let sidecars: Vec<Metadata> = sidecars.iter().map(|sidecar| fs::metadata(sidecar).ok()).collect::<Option<_>>()?;
    Some(hash_stats(&fs::metadata(path).ok()?, sidecars.iter()))
}

/// Includes the birth time, because a new directory can reuse a deleted one's inode number.
pub fn compute_directory_identity(directory: &Path) -> Option<i64> {
    let metadata = fs::metadata(directory).ok()?;
    Some(compute_fingerprint(&(
        metadata.dev(),
        metadata.ino(),
        metadata.created().ok().and_then(|created_at| created_at.duration_since(UNIX_EPOCH).ok()),
    )))
}
