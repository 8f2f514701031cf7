//! Inter-process file locks. The kernel releases a lock when its process exits.

use std::fs::{File, TryLockError};
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};

use super::permissions::create_private_file;

pub struct Lock(File);

impl Lock {
    pub fn acquire(path: &Path) -> Result<Self> {
        let file = open_lock_file(path)?;
        file.lock()?;
        Ok(Self(file))
    }

    /// Returns `None` if the lock is already held.
    pub fn try_acquire(path: &Path) -> Result<Option<Self>> {
        let file = open_lock_file(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }

    /// Replaces the lock file's contents with `text`, for [`Lock::read_contents`].
    pub fn write_contents(&mut self, text: &str) -> Result<()> {
        self.0.set_len(0)?;
        Ok(self.0.write_all(text.as_bytes())?)
    }

    /// Returns the lock file's contents, or `None` if it is empty or the lock is not held.
    pub fn read_contents(path: &Path) -> Option<String> {
        let file = File::open(path).ok()?;
        file.try_lock_shared().err()?;
        std::io::read_to_string(file).ok().filter(|text| !text.is_empty())
    }
}

fn open_lock_file(path: &Path) -> Result<File> {
    create_private_file(path).with_context(|| format!("opening the lock {}", path.display()))
}
