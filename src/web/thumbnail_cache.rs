//! A size-limited LRU cache of files in one directory. A file's modification time is the time of its last use.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::SystemTime;

use crate::platform::permissions::create_private_directory;

pub struct ThumbnailCache {
    pub directory: PathBuf,
    capacity_bytes: u64,
    /// Unknown until the first write.
    used_bytes: Mutex<Option<u64>>,
}

impl ThumbnailCache {
    pub fn new(directory: PathBuf, capacity_bytes: u64) -> Self {
        Self { directory, capacity_bytes, used_bytes: Mutex::new(None) }
    }

    pub fn get(&self, name: &str) -> Option<Vec<u8>> {
        let (mut file, mut bytes) = (File::open(self.directory.join(name)).ok()?, Vec::new());
        file.set_modified(SystemTime::now()).ok();
        // A power failure can leave a file empty.
        file.read_to_end(&mut bytes).is_ok_and(|length| length > 0).then_some(bytes)
    }

    pub fn insert(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        let Some(max_other_bytes) = self.capacity_bytes.checked_sub(bytes.len() as u64) else { return Ok(()) };
        create_private_directory(&self.directory)?;
        let mut used_bytes = self.used_bytes.lock().expect("the lock is not poisoned");
        let other_bytes = match *used_bytes {
            Some(byte_count) if byte_count <= max_other_bytes => byte_count,
            // Evicting a tenth more than necessary saves the next writes a directory scan.
            _ => self.evict_to_size(max_other_bytes / 10 * 9)?,
        };
        *used_bytes = Some(other_bytes + bytes.len() as u64);
        let mut file = tempfile::NamedTempFile::new_in(&self.directory)?;
        file.write_all(bytes)?;
        Ok(file.persist(self.directory.join(name)).map(drop)?)
    }

    pub fn remove(&self, name: &str) {
        fs::remove_file(self.directory.join(name)).ok();
    }

    /// Removes the least recently used files, and returns the total size of the remaining ones.
    fn evict_to_size(&self, max_bytes: u64) -> io::Result<u64> {
        let stat_entry = |entry: fs::DirEntry| {
            entry.metadata().and_then(|metadata| Ok((metadata.modified()?, metadata.len(), entry.path())))
        };
        let mut files: Vec<_> = fs::read_dir(&self.directory)?.flatten().flat_map(stat_entry).collect();
        files.sort_unstable();
        let mut total_bytes = files.iter().map(|(_, length, _)| length).sum();
        for (_, length, path) in files {
            if total_bytes > max_bytes {
                fs::remove_file(path)?;
                total_bytes -= length;
            }
        }
        Ok(total_bytes)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn least_recently_used_files_are_evicted_at_capacity() {
        let directory = tempfile::tempdir().unwrap();
        let cache = ThumbnailCache::new(directory.path().into(), 350);
        for (seconds, name) in (0..).zip(["a", "b", "c"]) {
            cache.insert(name, &[1; 100]).unwrap();
            let last_used = SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
            File::open(directory.path().join(name)).unwrap().set_modified(last_used).unwrap();
        }
        cache.get("a").unwrap();
        cache.insert("d", &[1; 100]).unwrap();
        cache.insert("too large", &[1; 400]).unwrap();
        let is_cached = ["a", "b", "c", "d", "too large"].map(|name| cache.get(name).is_some());
        assert_eq!(is_cached, [true, false, true, true, false]);
    }
}
