//! Detects database corruption, and records it in a marker file.

use std::path::{Path, PathBuf};

use anyhow::{Error, Result};
use rusqlite::{ErrorCode, ffi};

use super::{StateKey, Store};
use crate::platform::permissions::create_private_file;

const CHECK_INTERVAL_SECONDS: i64 = 24 * 3600;
/// A database of up to this size is checked in a few hundredths of a second.
const SMALL_DATABASE_BYTES: u64 = 8 << 20;

impl Store {
    /// Reads every page. On corruption, returns an error and creates the marker file for later commands.
    pub fn check_integrity(&self, database_path: &Path) -> Result<()> {
        let result = self.run_integrity_check();
        match &result {
            Ok(()) => drop(std::fs::remove_file(get_marker_path(database_path))),
            Err(error) if is_corruption(error) => drop(create_private_file(&get_marker_path(database_path))),
            Err(_) => {}
        }
        result
    }

    /// Runs [`Store::check_integrity`] only if that is quick or if an earlier check has failed.
    pub fn check_integrity_if_small_or_suspect(&self, database_path: &Path) -> Result<()> {
        let is_small = database_path.metadata()?.len() <= SMALL_DATABASE_BYTES;
        if is_small || is_marked_damaged(database_path) { self.check_integrity(database_path) } else { Ok(()) }
    }

    /// Runs [`Store::check_integrity`] and stores the time at which it passed.
    pub fn record_integrity_check(&self, database_path: &Path) -> Result<()> {
        self.check_integrity(database_path)?;
        self.state().set(StateKey::IntegrityCheckedAt, jiff::Timestamp::now().as_second())
    }

    pub fn is_integrity_check_due(&self) -> Result<bool> {
        Ok((jiff::Timestamp::now().as_second() - self.state().get(StateKey::IntegrityCheckedAt)?).abs()
            >= CHECK_INTERVAL_SECONDS)
    }

    /// Whether `error` was caused by corruption of the database at `database_path`, and not of a cache.
    pub fn is_damaged(database_path: &Path, error: &Error) -> bool {
        let check = || Self::open(database_path)?.check_integrity(database_path);
        is_corruption(error) && check().is_err_and(|error| is_corruption(&error))
    }

    fn run_integrity_check(&self) -> Result<()> {
        let report: String = self.query_value("PRAGMA integrity_check(1)", [])?;
        if report == "ok" {
            return Ok(());
        }
        let message = format!("the integrity check failed: {}", report.lines().last().unwrap_or_default());
        Err(rusqlite::Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_CORRUPT), Some(message)).into())
    }
}

/// Whether the last integrity check failed.
pub fn is_marked_damaged(database_path: &Path) -> bool {
    get_marker_path(database_path).exists()
}

fn get_marker_path(database_path: &Path) -> PathBuf {
    database_path.with_added_extension("damaged")
}

pub fn is_corruption(error: &Error) -> bool {
    let mut codes = error.chain().filter_map(|cause| cause.downcast_ref::<rusqlite::Error>()?.sqlite_error_code());
    codes.any(|code| matches!(code, ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
}
