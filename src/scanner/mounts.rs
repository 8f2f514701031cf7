//! Tells an unmounted disk from a deleted directory.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::exclusions::Exclusions;
use crate::database::Store;
use crate::platform::stat_hash::compute_directory_identity;

pub struct MountTracker<'a> {
    store: &'a Store,
    exclusions: &'a Exclusions,
    /// The identity of each root and mount point when it last had entries.
    identities: HashMap<PathBuf, i64>,
    /// Every path that [`MountTracker::list_unreachable`] has returned.
    pub unreachable: HashSet<PathBuf>,
}

impl<'a> MountTracker<'a> {
    pub fn new(store: &'a Store, exclusions: &'a Exclusions) -> Result<Self> {
        Ok(Self { store, exclusions, identities: store.roots().list_mounts()?, unreachable: HashSet::new() })
    }

    /// Whether an empty directory has replaced a root or a mounted disk.
    pub fn is_unmounted(&self, directory: &Path) -> bool {
        let list_entries = || fs::read_dir(directory).into_iter().flatten().flatten();
        self.identities.get(directory).is_some_and(|&identity| compute_directory_identity(directory) != Some(identity))
            && list_entries().all(|entry| self.exclusions.matches_name(&entry.path()))
    }

    /// Records that `directory` was listed, and its identity if it is a root or a mount point.
    pub fn record_directory(&mut self, directory: &Path, is_empty: bool) -> Result<()> {
        let Ok(stat) = fs::metadata(directory) else { return Ok(()) };
        let is_root = self.exclusions.is_root(directory);
        if is_root {
            self.store.roots().set_online(directory, true)?;
        }
        let is_mount_point =
            || fs::metadata(directory.parent().unwrap_or(directory)).is_ok_and(|parent| parent.dev() != stat.dev());
        let identity = (is_root || is_mount_point()).then(|| compute_directory_identity(directory)).flatten();
        if !is_empty && self.identities.get(directory) != identity.as_ref() {
            self.store.roots().set_mount(directory, identity)?;
            self.identities = self.store.roots().list_mounts()?;
        }
        Ok(())
    }

    /// The roots and mount points above or below `top` that are missing, unreadable or unmounted.
    pub fn list_unreachable(&mut self, top: &Path) -> Vec<PathBuf> {
        let is_unreachable = |path: &&PathBuf| {
            (path.starts_with(top) || top.starts_with(path))
                && self.exclusions.admits(path)
                && (fs::read_dir(path).is_err() || self.is_unmounted(path))
        };
        let paths: Vec<PathBuf> =
            self.identities.keys().chain(&self.exclusions.roots).filter(is_unreachable).cloned().collect();
        self.unreachable.extend(paths.clone());
        paths
    }
}
