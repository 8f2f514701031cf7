//! Erases what is stored of excluded and deleted photos.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::{FILES_PER_TRANSACTION, PictureId, StateKey, Store, to_json};
use crate::platform::path_text::path_from_text;

/// A vacuum blocks other writers, so a routine one is delayed by an hour per 25 MB of database.
const BYTES_PER_HOUR_OF_DELAY: i64 = 25_000_000;

/// A picture that has lost its last file.
pub struct RemovedPicture {
    pub id: PictureId,
    /// The pixel hash, in hexadecimal.
    pub hash: String,
    /// `None` if it has a file again, or has been erased already.
    pub last_path: Option<PathBuf>,
}

define_part! {
    /// Erasure of the data of excluded and deleted photos.
    erasure -> Erasure
}

impl Erasure<'_> {
    /// Deletes every row whose path is excluded, and queues all pictures without a file to be checked likewise.
    pub fn delete_excluded_paths(&self, mut is_excluded: impl FnMut(&Path) -> bool) -> Result<()> {
        for table in ["file", "problem", "mount", "orphan_directory"] {
            let mut last_path = String::new();
            let select_sql =
                format!("SELECT path FROM {table} WHERE path > ? ORDER BY path LIMIT {FILES_PER_TRANSACTION}");
            let delete_sql = format!("DELETE FROM {table} WHERE path IN (SELECT value FROM json_each(?))");
            loop {
                let mut paths: Vec<String> = self.query_column(&select_sql, [&last_path])?;
                let Some(path) = paths.last() else { break };
                last_path = path.clone();
                paths.retain(|path| is_excluded(&path_from_text(path)));
                if !paths.is_empty() {
                    self.write(|| self.execute(&delete_sql, [to_json(&paths)]).and_then(|_| self.schedule_vacuum(0)))?;
                }
            }
        }
        self.execute("INSERT OR IGNORE INTO removed_picture SELECT id FROM picture WHERE deleted_at IS NOT NULL", [])
            .map(drop)
    }

    /// The head of the queue of pictures that have lost their last file.
    pub fn list_removed_pictures(&self) -> Result<Vec<RemovedPicture>> {
        let sql =
            "SELECT id, hex(pixel_hash), last_path FROM removed_picture CROSS JOIN picture ON id = picture_id LIMIT ?";
        self.query_rows(sql, [FILES_PER_TRANSACTION as i64], |row| {
            let (id, hash, last_path): (_, _, Option<String>) = row.try_into()?;
            Ok(RemovedPicture { id, hash, last_path: last_path.as_deref().map(path_from_text) })
        })
    }

    pub fn dequeue_removed_picture(&self, picture: PictureId) -> Result<()> {
        self.execute("DELETE FROM removed_picture WHERE picture_id = ?", [picture]).map(drop)
    }

    /// Erases a picture that has no file. If it has labels, they stay, with only the hashes that identify it.
    pub fn erase_picture(&self, picture: PictureId) -> Result<()> {
        self.write(|| {
            let sql =
                "UPDATE picture SET last_path = NULL, context = NULL, revision = 0, sharpness = NULL, stack_id = NULL
                       WHERE id = ? AND deleted_at IS NOT NULL";
            if self.execute(sql, [picture])? == 0 {
                return Ok(());
            }
            for sql in [
                "DELETE FROM feature WHERE id IN (SELECT d.id << 32 | ?1 FROM descriptor d)",
                "DELETE FROM prediction WHERE picture_id = ?1",
                "DELETE FROM suggestion WHERE picture_id = ?1",
                "DELETE FROM finding WHERE picture_id = ?1",
                "DELETE FROM signature WHERE picture_id = ?1",
                "DELETE FROM fingerprint WHERE picture_id = ?1",
                "DELETE FROM face WHERE picture_id = ?1",
                "DELETE FROM frame WHERE video_id = ?1",
                "DELETE FROM sample WHERE picture_id = ?1",
                "DELETE FROM awaited_feature WHERE picture_id = ?1",
                "DELETE FROM picture WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM label WHERE picture_id = ?1)
                                                   AND NOT EXISTS (SELECT 1 FROM face_label WHERE picture_id = ?1)",
            ] {
                self.execute(sql, [picture])?;
            }
            self.schedule_vacuum(0)
        })
    }

    /// Whether any file contains the picture with the hexadecimal `pixel_hash`.
    pub fn is_in_library(&self, pixel_hash: &str) -> Result<bool> {
        self.query_value(
            "SELECT EXISTS (SELECT 1 FROM picture WHERE pixel_hash = unhex(?) AND deleted_at IS NULL)",
            [pixel_hash],
        )
    }

    /// Schedules a vacuum after a deletion: at once for a small database, and later in proportion to a larger one's size.
    pub fn schedule_routine_vacuum(&self) -> Result<()> {
        let byte_count: i64 =
            self.query_value("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size", [])?;
        self.schedule_vacuum(byte_count / BYTES_PER_HOUR_OF_DELAY * 3600)
    }

    pub(super) fn schedule_vacuum(&self, delay_seconds: i64) -> Result<()> {
        let (due_at, scheduled_at) =
            (jiff::Timestamp::now().as_second() + delay_seconds, self.state().get(StateKey::VacuumAt)?);
        if scheduled_at == 0 || due_at < scheduled_at { self.state().set(StateKey::VacuumAt, due_at) } else { Ok(()) }
    }

    pub fn is_vacuum_due(&self) -> Result<bool> {
        Ok((1..=jiff::Timestamp::now().as_second()).contains(&self.state().get(StateKey::VacuumAt)?))
    }
}

impl Store {
    /// Rewrites the database. Deleted rows are overwritten anyway, but a page can hold a stale copy of a row that was
    /// moved to another.
    pub fn vacuum(&mut self) -> Result<()> {
        self.search_text().erase_stale_words()?;
        self.connection.execute_batch("VACUUM")?;
        self.state().set(StateKey::VacuumAt, 0)?;
        ensure!(self.truncate_wal()?, "another program keeps reading the database's write-ahead log");
        Ok(())
    }
}
