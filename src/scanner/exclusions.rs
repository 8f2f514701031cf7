//! What is left out of the library: other programs' caches, bins, hidden files, and the user's own patterns.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::foreign::{is_bundle_internal, is_cache_directory};
use crate::config::Config;
use crate::database::Store;
use crate::platform::hashing::compute_fingerprint;
use crate::platform::paths::resolve_real_path;
use crate::platform::patterns::{Patterns, escape_path, fold_path};

/// Raise this when a rule in code changes, so that the catalogue is checked against it.
const RULES_VERSION: u32 = 1;

const BUILT_IN_PATTERNS: &[&str] = &[
    ".*",
    "@eaDir",
    "@Recycle",
    "@Recently-Snapshot",
    "#recycle",
    "#snapshot",
    "$RECYCLE.BIN",
    "RECYCLER",
    "Network Trash Folder",
    "System Volume Information",
    "lost+found",
    "__MACOSX",
    "*.lrdata",
    "*.lrcat-data",
    "CaptureOne/Cache",
    "Thumbs.db",
    "desktop.ini",
    // Files that are still being written, and editors' backups.
    "*.tmp",
    "*.part",
    "*.partial",
    "*.crdownload",
    "*_exiftool_tmp",
    "*.*_original",
    "*~",
    // A video's thumbnail.
    "*.thm",
    // Our copies of the labels.
    "*.backup.csv",
];

pub struct Exclusions {
    built_in: Patterns,
    user: Patterns,
    pub roots: Vec<PathBuf>,
}

impl Exclusions {
    /// Links in the patterns are resolved now, so each scan needs its own.
    pub fn new(config: &Config, store: &Store) -> Result<Self> {
        // In a watched directory, each write to photogloss's own files would be a change to record.
        let database = escape_path(&config.database);
        let own_files = ["", "-wal", "-shm", "-journal", ".*"].map(|suffix| format!("{database}{suffix}"));
        let cache = escape_path(&resolve_real_path(&config.cache_dir)?);
        let own_patterns = own_files.iter().chain([&cache]).map(String::as_str);
        Ok(Self {
            built_in: Patterns::from_globs(BUILT_IN_PATTERNS.iter().copied().chain(own_patterns))?,
            user: Patterns::new(&config.library.exclude)?,
            roots: store.roots().list()?.into_iter().map(|root| root.path).collect(),
        })
    }

    /// Changes when the patterns do, or a link in one leads elsewhere.
    pub fn compute_fingerprint(&self) -> i64 {
        compute_fingerprint(&(RULES_VERSION, BUILT_IN_PATTERNS, &self.user.globs))
    }

    pub fn is_root(&self, path: &Path) -> bool {
        self.roots.iter().any(|root| root == path)
    }

    pub fn has_user_patterns(&self) -> bool {
        !self.user.globs.is_empty()
    }

    /// Whether the last component of `path` is excluded by its name. It does no I/O.
    pub fn matches_name(&self, path: &Path) -> bool {
        let folded_path = fold_path(path);
        self.built_in.matches(&folded_path) || self.user.matches(&folded_path) || is_bundle_internal(&folded_path)
    }

    /// Whether `path` leads through a link to something that the user has excluded. The built-in patterns do not
    /// apply there, since git-annex links its files into a hidden directory.
    pub fn matches_link_target(&self, path: &Path) -> bool {
        let resolve = || path.canonicalize().ok().filter(|target| target != path);
        let Some(target) = self.has_user_patterns().then(resolve).flatten() else { return false };
        let is_below_roots = |ancestor: &&Path| !self.roots.iter().any(|root| root.starts_with(ancestor));
        self.matches_whole_path(&target)
            || target.ancestors().take_while(is_below_roots).any(|ancestor| self.user.matches(&fold_path(ancestor)))
    }

    /// Whether one of the user's whole-path patterns matches `path` or an ancestor. These apply to roots as well.
    pub fn matches_whole_path(&self, path: &Path) -> bool {
        fold_path(path).ancestors().any(|ancestor| self.user.matches_whole_path(ancestor))
    }

    /// Whether `path` lies in a root, and neither it nor a directory between the two is excluded.
    pub fn admits(&self, path: &Path) -> bool {
        let Some(root) = self.find_innermost_root(path) else { return false };
        let mut below_root = path.ancestors().take_while(|ancestor| ancestor != root);
        !self.matches_whole_path(path)
            && !below_root.any(|ancestor| self.matches_name(ancestor) || is_cache_directory(ancestor))
            && !self.matches_link_target(path)
    }

    /// Returns a test for whether a stored path is excluded. It is quick for consecutive paths in one directory.
    pub fn create_filter(&self) -> impl FnMut(&Path) -> bool {
        let mut last_directory = (PathBuf::new(), true);
        move |path| {
            let path = path.components().as_path();
            let directory = path.parent().unwrap_or(path);
            if self.find_innermost_root(path).is_none_or(|root| root == path) {
                return self.matches_whole_path(path);
            }
            if last_directory.0 != directory {
                last_directory = (directory.to_owned(), self.admits(directory));
            }
            !last_directory.1 || self.matches_name(path) || self.matches_link_target(path)
        }
    }

    /// A whole-path pattern for something in `source` that has no counterpart in `destination`.
    pub fn find_pattern_lost_by_move(&self, source: &Path, destination: &Path) -> Option<&str> {
        let [source, destination] = [source, destination].map(|path| fold_path(Path::new(&escape_path(path))));
        let is_lost = |glob: &&String| {
            let Ok(relative) = Path::new(glob).strip_prefix(&source) else { return false };
            let moved = destination.join(relative);
            !self.user.globs.iter().any(|other| Path::new(other) == moved) && !self.user.matches(&moved)
        };
        self.user.globs.iter().find(is_lost).map(String::as_str)
    }

    fn find_innermost_root(&self, path: &Path) -> Option<&PathBuf> {
        self.roots.iter().filter(|root| path.starts_with(root)).max_by_key(|root| root.as_os_str().len())
    }
}
