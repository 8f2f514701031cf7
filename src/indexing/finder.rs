//! Resolves a path that the user typed to its picture.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use photogloss_media::video::FfmpegMissing;

use super::identification::identify_file;
use crate::config::Config;
use crate::database::{PictureId, Store};
use crate::platform::path_text::path_to_text;
use crate::platform::paths::resolve_real_path;
use crate::platform::stat_hash::compute_stat_hash;
use crate::scanner::exclusions::Exclusions;
use crate::scanner::scan::{Depth, Scanner};
use crate::worker::client::Worker;

/// Finds the pictures of photos that the user names, reading any that indexing has not reached.
pub struct PhotoFinder<'a> {
    store: &'a Store,
    config: &'a Config,
    worker: Worker,
    scanned_directories: HashSet<PathBuf>,
}

impl<'a> PhotoFinder<'a> {
    pub fn new(store: &'a Store, config: &'a Config) -> Self {
        Self { store, config, worker: Worker::new(config), scanned_directories: HashSet::new() }
    }

    pub fn find_picture(&mut self, path: &Path) -> Result<PictureId> {
        let absolute_path = std::path::absolute(path)?;
        let path = if self.store.files().find_by_path(&absolute_path)?.is_some() {
            absolute_path
        } else {
            resolve_real_path(path)?
        };
        let path_text = path.display();
        if path.is_dir() {
            bail!("{path_text} is a folder, not a photo");
        }
        if !self.is_up_to_date(&path)? {
            self.scan_parent_directory(&path)?;
        }
        let Some(file) = self.store.files().find_by_path(&path)? else { return self.find_picture_without_row(&path) };
        let picture =
            if (file.unread || file.picture.is_none() && self.store.videos().is_waiting(file.id)?) && path.exists() {
                identify_file(self.store, &mut self.worker, &file)?
            } else {
                file.picture
            };
        if let Some(picture) = picture.or(self.store.videos().find_still_picture(file.id)?) {
            return Ok(picture);
        }
        ensure!(!self.store.videos().is_waiting(file.id)?, "{path_text} is not indexed: {FfmpegMissing}");
        match self.store.problems().find_read_error(file.id)? {
            Some(reason) => bail!("{path_text} is not a photo that can be read: {reason}"),
            None => bail!("{path_text} is not a photo or a video"),
        }
    }

    fn is_up_to_date(&self, path: &Path) -> Result<bool> {
        let Some(file) = self.store.files().find_by_path(path)? else { return Ok(false) };
        Ok(!path.exists() || compute_stat_hash(&file.path, &file.sidecars) == Some(file.stat_hash))
    }

    fn scan_parent_directory(&mut self, path: &Path) -> Result<()> {
        let directory = path.parent().unwrap_or(path);
        if path.exists() && self.scanned_directories.insert(directory.to_owned()) {
            let exclusions = Exclusions::new(self.config, self.store)?;
            Scanner::new(self.store, &exclusions)?.scan(directory, Depth::Files)?;
        }
        Ok(())
    }

    /// `path` may be a copy of a photo in the library, or the last path of a deleted one.
    fn find_picture_without_row(&mut self, path: &Path) -> Result<PictureId> {
        let path_text = path.display();
        if !path.exists() {
            return self
                .store
                .pictures()
                .find_by_last_path(&path_to_text(path))?
                .with_context(|| format!("there is no photo at {path_text}"));
        }
        let opened = self.worker.open(path, &[]).with_context(|| format!("reading {path_text}"))?;
        let found = self.store.pictures().find_by_hashes(None, opened.map(|opened| opened.hash).as_slice())?;
        let picture = found.map(|(picture, _)| picture);
        picture.with_context(|| format!("{path_text} is not in the library; `photogloss index FOLDER` adds its folder"))
    }
}
