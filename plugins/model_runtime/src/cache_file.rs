//! An immutable, memory-mapped file that ends in a CRC-32 of its contents.
//!
//! Verifying it at every start would be slow. So a verified file gets a modification time that encodes its length,
//! and is verified again only if the two disagree.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use memmap2::Mmap;

pub struct CacheFile(Mmap);

impl CacheFile {
    /// Returns `None` if the file is missing or corrupt.
    pub(crate) fn open(path: &Path) -> Option<Self> {
        let file = File::open(path).ok()?;
        #[allow(unsafe_code)]
        // SAFETY: a cache file is replaced by renaming, and never written in place.
        let map = unsafe { Mmap::map(&file) }.ok()?;
        let (contents, checksum) = map.split_last_chunk()?;
        let verified_mtime = compute_verified_mtime(map.len() as u64);
        if file.metadata().ok()?.modified().ok()? != verified_mtime {
            if crc32fast::hash(contents) != u32::from_le_bytes(*checksum) || contents.is_empty() {
                return None;
            }
            // In a read-only cache this fails, and the next call verifies the file again.
            let _ = file.set_modified(verified_mtime);
        }
        Some(Self(map))
    }

    /// The slice is page-aligned.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0[..self.0.len() - size_of::<u32>()]
    }
}

/// Returns an even second in 2020 or 2021, which every file system can store.
fn compute_verified_mtime(file_length: u64) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(1_600_000_000 + file_length % 9_999_991 * 2)
}

/// Writes a [`CacheFile`] to a temporary path, which is deleted unless the file is committed.
pub struct CacheWriter {
    file: File,
    temporary_path: PathBuf,
    checksum: crc32fast::Hasher,
}

impl CacheWriter {
    /// The caller must have exclusive use of `temporary_path`.
    pub(crate) fn create(temporary_path: PathBuf) -> io::Result<Self> {
        Ok(Self { file: File::create(&temporary_path)?, temporary_path, checksum: crc32fast::Hasher::new() })
    }

    pub fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.checksum.update(bytes);
        self.file.write_all(bytes)
    }

    /// Appends the checksum and renames the file to `path`.
    pub(crate) fn commit(mut self, path: &Path) -> io::Result<()> {
        self.file.write_all(&self.checksum.clone().finalize().to_le_bytes())?;
        self.file.set_modified(compute_verified_mtime(self.file.metadata()?.len()))?;
        self.file.sync_all()?;
        fs::rename(&self.temporary_path, path)
    }
}

impl Drop for CacheWriter {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.temporary_path);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn copy_opens_and_modified_or_truncated_file_does_not() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("model");
        let mut writer = CacheWriter::create(directory.path().join("temporary")).unwrap();
        writer.append(b"some weights").unwrap();
        writer.commit(&path).unwrap();
        assert_eq!(CacheFile::open(&path).unwrap().as_bytes(), b"some weights");

        let valid_bytes = fs::read(&path).unwrap();
        let can_open = |bytes: &[u8]| fs::write(&path, bytes).map(|()| CacheFile::open(&path).is_some()).unwrap();
        assert!(can_open(&valid_bytes));
        assert!(!can_open(&[b"S", &valid_bytes[1..]].concat()));
        assert!((0..valid_bytes.len()).all(|length| !can_open(&valid_bytes[..length])));
    }

    #[test]
    fn uncommitted_writer_deletes_its_file() {
        let directory = tempfile::tempdir().unwrap();
        CacheWriter::create(directory.path().join("temporary")).unwrap().append(b"half").unwrap();
        assert_eq!(fs::read_dir(&directory).unwrap().count(), 0);
    }
}
