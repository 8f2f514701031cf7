//! Updates the file rows from a directory. It reads only names, sizes and times.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use photogloss_media::video::has_video_extension;

use super::exclusions::Exclusions;
use super::foreign::is_cache_directory;
use super::mounts::MountTracker;
use super::sidecar_names::{Sidecars, is_sidecar};
use crate::database::{FILES_PER_TRANSACTION, ProblemStage, ScannedFile, Store};
use crate::platform::stat_hash::hash_stats;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Depth {
    /// The files directly in the directory.
    Files,
    Tree,
}

pub struct Scanner<'a> {
    store: &'a Store,
    exclusions: &'a Exclusions,
    pub mounts: MountTracker<'a>,
    /// The queue priority of the files that it finds, which is above that of earlier scans.
    priority: i64,
}

#[derive(Default)]
struct Listing {
    files: HashMap<OsString, Metadata>,
    directories: Vec<PathBuf>,
    /// Links whose target cannot be reached, as when its disk is offline.
    broken_links: HashSet<PathBuf>,
}

impl<'a> Scanner<'a> {
    pub fn new(store: &'a Store, exclusions: &'a Exclusions) -> Result<Self> {
        let priority = jiff::Timestamp::now().as_millisecond();
        Ok(Self { store, exclusions, mounts: MountTracker::new(store, exclusions)?, priority })
    }

    pub fn scan(&mut self, top: &Path, depth: Depth) -> Result<()> {
        self.scan_with_callback(top, depth, &mut |_| Ok(()))
    }

    /// Calls `on_directory` before it lists each directory, so that a watch that is added there misses nothing.
    pub fn scan_with_callback(
        &mut self,
        top: &Path,
        depth: Depth,
        on_directory: &mut dyn FnMut(&Path) -> Result<()>,
    ) -> Result<()> {
        if !self.exclusions.admits(top) {
            let mut excluded = self.store.files().list_directories(top)?;
            excluded.retain(|directory| !self.exclusions.admits(directory));
            return excluded.iter().try_for_each(|directory| self.store.files().delete_directory(directory));
        }
        if !self.exclusions.is_root(top) && top.is_symlink() && top.is_dir() && !self.should_follow_symlink(top) {
            return Ok(());
        }
        // The walk does not reach a root that lies in an excluded directory.
        let is_nested = |root: &&PathBuf| depth == Depth::Tree && root.starts_with(top) && *root != top;
        let nested_roots = self.exclusions.roots.iter().filter(is_nested).filter(|root| self.exclusions.admits(root));
        let mut stack: Vec<PathBuf> = nested_roots.cloned().chain([top.to_owned()]).collect();
        let (mut listed, mut unreadable) = (HashSet::new(), HashMap::new());
        while let Some(directory) = stack.pop() {
            if listed.contains(&directory) {
                continue;
            }
            on_directory(&directory)?;
            match self.list_directory(&directory) {
                Ok(_) if self.mounts.is_unmounted(&directory) => {}
                // A tag that was written between the parent's listing and the watch has sent no event.
                Ok(_) if !self.exclusions.is_root(&directory) && is_cache_directory(&directory) => {}
                Ok(listing) => {
                    self.mounts
                        .record_directory(&directory, listing.files.is_empty() && listing.directories.is_empty())?;
                    self.update_files(&directory, &listing)?;
                    if depth == Depth::Tree {
                        stack.extend(listing.directories);
                    }
                    listed.insert(directory);
                }
                Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {}
                Err(error) => drop(unreadable.insert(directory, format!("the folder cannot be read: {error}"))),
            }
        }
        if depth == Depth::Tree || listed.is_empty() {
            self.update_unlisted_directories(top, &listed, &unreadable)?;
            self.update_problems(top, &unreadable)?;
        }
        Ok(())
    }

    /// A disk that has returned at another path is recognised only if its old rows are offline before it is read.
    pub fn mark_unreachable_files_offline(&mut self) -> Result<()> {
        for mount in self.mounts.list_unreachable(Path::new("/")) {
            let mut directories = self.store.files().list_directories(&mount)?;
            // A root inside an unreadable directory may still be readable.
            directories.retain(|directory| fs::read_dir(directory).is_err() || *directory == mount);
            directories.iter().try_for_each(|directory| self.store.files().set_directory_offline(directory))?;
        }
        Ok(())
    }

    fn list_directory(&self, directory: &Path) -> io::Result<Listing> {
        let mut listing = Listing::default();
        let is_behind_link = self.exclusions.has_user_patterns() && directory.canonicalize()? != directory;
        for entry in fs::read_dir(directory)? {
            let entry = entry?;
            let (path, is_link) = (entry.path(), entry.file_type()?.is_symlink());
            if self.exclusions.matches_name(&path)
                || (is_link || is_behind_link) && self.exclusions.matches_link_target(&path)
            {
                continue;
            }
            match if is_link { fs::metadata(&path) } else { entry.metadata() } {
                Ok(stat) if stat.is_file() => drop(listing.files.insert(entry.file_name(), stat)),
                Ok(stat) if stat.is_dir() && (!is_link || self.should_follow_symlink(&path)) => {
                    listing.directories.extend((!is_cache_directory(&path)).then_some(path));
                }
                Ok(_) => {}
                Err(_) if is_link => drop(listing.broken_links.insert(path)),
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => return Err(error),
            }
        }
        Ok(listing)
    }

    /// A link to a directory is followed unless its target is in a root, or would make a cycle.
    fn should_follow_symlink(&self, link: &Path) -> bool {
        link.canonicalize().is_ok_and(|target| {
            let mut ancestors = link.ancestors().skip(1).filter_map(|ancestor| ancestor.canonicalize().ok());
            !self.exclusions.roots.iter().any(|root| target.starts_with(root))
                && !ancestors.any(|ancestor| ancestor.starts_with(&target))
        })
    }

    fn update_files(&self, directory: &Path, listing: &Listing) -> Result<()> {
        let files = self.store.files();
        let mut stored = files.list_in_directory(directory)?;
        let sidecars =
            Sidecars::from_names(listing.files.keys().map(OsString::as_os_str)).resolve_ambiguous_names(directory);
        let (mut changed, mut returned) = (Vec::new(), Vec::new());
        for (name, stat) in listing.files.iter().filter(|(name, _)| !is_sidecar(name)) {
            let (path, sidecars) = (directory.join(name), sidecars.find_for_photo(name));
            let stat_hash = hash_stats(stat, sidecars.iter().map(|&sidecar| &listing.files[sidecar]));
            match stored.remove(&path) {
                Some(file) if file.stat_hash == stat_hash => returned.extend((!file.online).then_some(file.id)),
                _ => {
                    let sidecars = sidecars.into_iter().map(PathBuf::from).collect();
                    changed.push(ScannedFile { path, stat_hash, modified: stat.mtime(), sidecars });
                }
            }
        }
        changed.sort_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        let (unreachable, removed): (Vec<_>, Vec<_>) =
            stored.into_iter().partition(|(path, _)| listing.broken_links.contains(path));
        unreachable
            .iter()
            .filter(|(_, file)| file.online)
            .try_for_each(|(_, file)| files.set_online(file.id, false))?;
        self.write_in_batches(&removed, |(_, file)| files.delete(file.id))?;
        self.write_in_batches(&returned, |&file| files.set_online(file, true))?;
        // Videos follow the photos, which take less time, and among which may be the still of a Live Photo.
        self.write_in_batches(&changed, |file| {
            files.upsert(file, self.priority - i64::from(has_video_extension(&file.path)))
        })
    }

    fn write_in_batches<T>(&self, items: &[T], write_item: impl Fn(&T) -> Result<()>) -> Result<()> {
        items
            .chunks(FILES_PER_TRANSACTION)
            .try_for_each(|batch| self.store.write(|| batch.iter().try_for_each(&write_item)))
    }

    /// Deletes the rows of each directory that was not listed, or marks them offline if it is only unreachable.
    fn update_unlisted_directories(
        &mut self,
        top: &Path,
        listed: &HashSet<PathBuf>,
        unreadable: &HashMap<PathBuf, String>,
    ) -> Result<()> {
        // A disk may have been unmounted during the scan, so the mounts are checked now.
        let mut unreachable = self.mounts.list_unreachable(top);
        unreachable.extend(unreadable.keys().cloned());
        for root in unreachable.iter().filter(|path| self.exclusions.is_root(path)) {
            self.store.roots().set_online(root, false)?;
        }
        for directory in
            self.store.files().list_directories(top)?.iter().filter(|directory| !listed.contains(*directory))
        {
            if unreachable.iter().any(|path| directory.starts_with(path)) || is_behind_broken_link(directory) {
                self.store.files().set_directory_offline(directory)?;
            } else {
                self.store.files().delete_directory(directory)?;
            }
        }
        Ok(())
    }

    fn update_problems(&self, top: &Path, unreadable: &HashMap<PathBuf, String>) -> Result<()> {
        let problems = self.store.problems();
        let stored = problems.list_unreadable_directories(top)?;
        for directory in stored.keys().filter(|directory| !unreadable.contains_key(*directory)) {
            problems.clear_for_path(directory, ProblemStage::Scan)?;
        }
        for (directory, reason) in
            unreadable.iter().filter(|(directory, reason)| stored.get(*directory) != Some(reason))
        {
            log::warn!(target: reason, "{}: {reason}", directory.display());
            problems.add(directory, ProblemStage::Scan, reason, None)?;
        }
        Ok(())
    }
}

fn is_behind_broken_link(directory: &Path) -> bool {
    directory
        .ancestors()
        .map(|ancestor| ancestor.components().as_path())
        .any(|ancestor| ancestor.is_symlink() && !ancestor.exists())
}
