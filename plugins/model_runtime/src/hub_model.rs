//! Converts a model's published files into one cache file, once for all processes.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use photogloss_sdk::{Progress, Result};

use crate::hub::Hub;
use crate::{CacheFile, CacheWriter, HubFile};

const LOCK_POLL_INTERVAL: Duration = Duration::from_millis(250);

/// Pinned files of one Hugging Face repository, and the cache file that they are converted into.
pub struct HubModel {
    /// Names the lock file, the download directory and, in messages, the config table.
    pub plugin_name: &'static str,
    pub repository: &'static str,
    /// A commit hash or a branch. Either way, the files' checksums pin their contents.
    pub revision: &'static str,
    pub files: &'static [HubFile],
    /// Must change whenever the conversion's output does.
    pub cache_file_name: &'static str,
    /// A cache file with fewer bytes of contents counts as corrupt.
    pub min_cache_length: usize,
}

impl HubModel {
    /// Returns `None` if the cache file is missing or corrupt.
    pub fn open(&self, cache_dir: &Path) -> Option<CacheFile> {
        let file = CacheFile::open(&cache_dir.join(self.cache_file_name))?;
        (file.as_bytes().len() >= self.min_cache_length).then_some(file)
    }

    /// Opens the cache file, and first creates it if necessary from the files in `model_dir` or else from the hub.
    /// `convert` gets the paths of the verified files, in the order of [`HubModel::files`].
    pub fn prepare(
        &self,
        cache_dir: &Path,
        model_dir: Option<&Path>,
        progress: Progress,
        convert: impl FnOnce(&[PathBuf], &mut CacheWriter, Progress) -> Result<()>,
    ) -> Result<CacheFile> {
        if let Some(file) = self.open(cache_dir) {
            return Ok(file);
        }
        let format_write_error = |error| format!("cannot write to the model cache {}: {error}", cache_dir.display());
        let _lock = self.acquire_lock(cache_dir, progress).map_err(format_write_error)?;
        if let Some(file) = self.open(cache_dir) {
            return Ok(file);
        }
        let download_directory = cache_dir.join(format!("{}-download", self.plugin_name));
        fs::create_dir_all(&download_directory).map_err(format_write_error)?;
        let fetch_file = |file: &HubFile| match model_dir.map(|directory| directory.join(file.name)) {
            Some(path) => file.verify(self.repository, &path, progress).map(|()| path),
            None => Hub::new(|name| std::env::var(name).ok()).fetch(self, file, &download_directory, progress),
        };
        let source_paths = self.files.iter().map(fetch_file).collect::<Result<Vec<_>>>()?;
        let write_cache_file = || -> Result<()> {
            let path = cache_dir.join(self.cache_file_name);
            let mut writer = CacheWriter::create(path.with_extension("draft"))?;
            convert(&source_paths, &mut writer, progress)?;
            Ok(writer.commit(&path)?)
        };
        write_cache_file()
            .map_err(|error| format!("cannot convert the model into {}: {error}", cache_dir.display()))?;
        fs::remove_dir_all(download_directory).map_err(format_write_error)?;
        Ok(self.open(cache_dir).ok_or("the converted model cannot be read back")?)
    }

    /// The lock is held until the returned file is dropped or the process ends.
    fn acquire_lock(&self, cache_dir: &Path, progress: Progress) -> io::Result<File> {
        fs::create_dir_all(cache_dir)?;
        let file = File::create(cache_dir.join(format!("{}.lock", self.plugin_name)))?;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::Error(error)) => return Err(error),
                Err(TryLockError::WouldBlock) => progress("Waiting for another process to fetch the model", 0, 1),
            }
            std::thread::sleep(LOCK_POLL_INTERVAL);
        }
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    /// Its one file contains `abc`.
    pub const MODEL: HubModel = HubModel {
        plugin_name: "toy",
        repository: "owner/toy",
        revision: "0123abcd",
        files: &[HubFile {
            name: "file",
            size: 3,
            sha256: "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad",
        }],
        cache_file_name: "toy.v1.bin",
        min_cache_length: 3,
    };

    fn convert_to_upper_case(paths: &[PathBuf], writer: &mut CacheWriter, _: Progress) -> Result<()> {
        Ok(writer.append(&fs::read(&paths[0])?.to_ascii_uppercase())?)
    }

    #[test]
    fn model_dir_is_verified_and_converted_once() {
        let (cache_dir, model_dir) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let prepare_model =
            || MODEL.prepare(cache_dir.path(), Some(model_dir.path()), &mut |_, _, _| (), convert_to_upper_case);
        let source_path = model_dir.path().join("file");
        fs::write(&source_path, "abd").unwrap();
        assert!(prepare_model().is_err_and(|error| error.to_string().contains("checksum")));
        assert!(MODEL.open(cache_dir.path()).is_none());

        fs::write(&source_path, "abc").unwrap();
        assert_eq!(prepare_model().unwrap().as_bytes(), b"ABC");
        fs::remove_file(source_path).unwrap();
        assert_eq!(prepare_model().unwrap().as_bytes(), b"ABC");
        assert!(HubModel { min_cache_length: 4, ..MODEL }.open(cache_dir.path()).is_none());

        let mut file_names: Vec<_> =
            fs::read_dir(&cache_dir).unwrap().map(|entry| entry.unwrap().file_name()).collect();
        file_names.sort();
        assert_eq!(file_names, ["toy.lock", "toy.v1.bin"]);
    }
}
