//! The work queue, and its retries: after a transient failure, with back-off, and after the reader has changed.

use anyhow::Result;

use super::files::{FILE_ENTRY_COLUMNS, read_file_entry};
use super::{DescriptorId, FILES_PER_TRANSACTION, FileEntry, FileId, LOWEST_PRIORITY, StateKey, to_json};
use crate::platform::hashing::compute_fingerprint;

const FIRST_RETRY_SECONDS: i64 = 5;
/// The delay doubles this many times, to about a day.
const MAX_DOUBLING_COUNT: i64 = 14;

/// The descriptors to extract, grouped by the pictures that need them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RequiredDescriptors {
    /// Extracted for every picture, before the costly ones.
    pub cheap: Vec<DescriptorId>,
    /// Extracted for every picture after the cheap ones: later stages, and costly ones that a model needs.
    pub selected: Vec<DescriptorId>,
    /// Costly, and only for the training sample.
    pub sample_only: Vec<DescriptorId>,
}

define_part! {
    /// The queue of files awaiting reading or feature extraction.
    queue -> Queue
}

impl Queue<'_> {
    pub fn schedule_retry(&self, file: FileId) -> Result<()> {
        let sql =
            "UPDATE file SET retry_at = unixepoch() + (?2 << min(failure_count, ?3)), failure_count = failure_count + 1
                   WHERE id = ?1";
        self.execute(sql, (file, FIRST_RETRY_SECONDS, MAX_DOUBLING_COUNT)).map(drop)
    }

    /// Ends the back-off of a file, unless a retry is still scheduled.
    pub fn reset_failure_count(&self, file: FileId) -> Result<()> {
        let sql = "UPDATE file SET failure_count = 0 WHERE id = ? AND failure_count > 0 AND retry_at IS NULL";
        self.execute(sql, [file]).map(drop)
    }

    /// Queues the files whose retry is due at `time`, in Unix seconds.
    pub fn enqueue_due_retries(&self, time: i64) -> Result<()> {
        let files: Vec<FileId> = self.query_column("SELECT id FROM file WHERE retry_at <= ?", [time])?;
        self.update_in_batches(
            &files,
            &[
                "DELETE FROM feature WHERE encoding = 'failed' AND id IN (
                     SELECT d.id << 32 | coalesce(frame.picture_id, f.picture_id)
                     FROM json_each(?1) CROSS JOIN file f ON f.id = value LEFT JOIN frame ON video_id = f.picture_id, descriptor d)",
                "DELETE FROM problem WHERE stage = 'describe' AND file_id IN (SELECT value FROM json_each(?1))",
                "UPDATE file SET retry_at = NULL WHERE id IN (SELECT value FROM json_each(?1))",
                &format_reread_statement(),
            ],
        )
    }

    /// Queues every photo if `reader_hash` has changed, and the files with read errors if `limits_hash` has. Their
    /// features are not recomputed.
    pub fn enqueue_rereads(&self, reader_hash: i64, limits_hash: i64) -> Result<()> {
        for (key, fingerprint, sql) in [
            (StateKey::ReaderHash, reader_hash, "SELECT id FROM file WHERE kind != 'unread'"),
            (
                StateKey::LimitsHash,
                limits_hash,
                "SELECT file_id FROM problem WHERE stage = 'read' AND file_id IS NOT NULL",
            ),
        ] {
            if self.state().get(key)? != fingerprint {
                self.update_in_batches(&self.query_column::<_, Vec<_>>(sql, [])?, &[&format_reread_statement()])?;
                self.state().set(key, fingerprint)?;
            }
        }
        Ok(())
    }

    /// Runs each statement with `files` as the JSON list `?1`, in short transactions.
    fn update_in_batches(&self, files: &[FileId], statements: &[&str]) -> Result<()> {
        files.chunks(FILES_PER_TRANSACTION).try_for_each(|batch| {
            self.write(|| statements.iter().try_for_each(|sql| self.execute(sql, [to_json(&batch)]).map(drop)))
        })
    }

    /// Queues the files of each picture that lacks a descriptor which it should have.
    pub fn enqueue_missing_features(&self, required: &RequiredDescriptors) -> Result<()> {
        let descriptors_hash = compute_fingerprint(&(&required.cheap, &required.selected));
        if self.state().get(StateKey::QueuedDescriptorsHash)? != descriptors_hash {
            self.enqueue_lacking(&required.cheap, "picture_id IS NOT NULL", LOWEST_PRIORITY + 1)?;
            self.enqueue_lacking(&required.selected, "picture_id IS NOT NULL", LOWEST_PRIORITY)?;
            self.state().set(StateKey::QueuedDescriptorsHash, descriptors_hash)?;
        }
        let trials_hash =
            compute_fingerprint(&(&required.sample_only, self.state().get(StateKey::TrainingSampleHash)?));
        if self.state().get(StateKey::QueuedTrialsHash)? != trials_hash {
            let in_training_sample = "picture_id IN (SELECT picture_id FROM sample WHERE purpose = 'training')";
            self.enqueue_lacking(&required.sample_only, in_training_sample, LOWEST_PRIORITY)?;
            self.state().set(StateKey::QueuedTrialsHash, trials_hash)?;
        }
        Ok(())
    }

    /// The query takes no write lock and the writes are batched, so that a label write is not blocked for long.
    fn enqueue_lacking(&self, descriptors: &[DescriptorId], condition: &str, priority: i64) -> Result<()> {
        let sql = format!(
            "SELECT id FROM file WHERE ?2 > 0 AND {condition} AND ?2 > (
                 SELECT count(*) FROM json_each(?1) CROSS JOIN feature x ON x.id = value << 32 | file.picture_id)"
        );
        let files: Vec<FileId> = self.query_column(&sql, (to_json(&descriptors), descriptors.len() as i64))?;
        let sql = "UPDATE file SET pending = ?2
                   WHERE id IN (SELECT value FROM json_each(?1)) AND coalesce(pending, -1) < ?2";
        files
            .chunks(FILES_PER_TRANSACTION)
            .try_for_each(|files| self.execute(sql, (to_json(&files), priority)).map(drop))
    }

    /// Makes the next [`Self::enqueue_missing_features`] search the library, after a file has left the queue incomplete.
    pub fn invalidate(&self) -> Result<()> {
        self.state()
            .set(StateKey::QueuedDescriptorsHash, 0)
            .and_then(|()| self.state().set(StateKey::QueuedTrialsHash, 0))
    }

    /// The first `count` queued online files, by descending priority and then modification time.
    pub fn peek(&self, count: usize) -> Result<Vec<FileEntry>> {
        let sql = format!(
            "SELECT {FILE_ENTRY_COLUMNS} FROM file WHERE pending IS NOT NULL AND online
             ORDER BY pending DESC, modified DESC LIMIT ?"
        );
        self.query_rows(&sql, [count as i64], read_file_entry)
    }

    pub fn count(&self) -> Result<i64> {
        self.state().get(StateKey::PendingFileCount)
    }

    /// Sets the file's `priority`, or dequeues it for `None`, unless it was queued again since `file` was read.
    pub fn set_priority(&self, file: &FileEntry, priority: Option<i64>) -> Result<()> {
        self.execute(
            "UPDATE file SET pending = ? WHERE id = ? AND stat_hash = ? AND pending IS ?",
            (priority, file.id, file.stat_hash, file.priority),
        )
        .map(drop)
    }
}

pub(super) fn format_reread_statement() -> String {
    format!(
        "UPDATE file SET needs_reread = 1, pending = max(coalesce(pending, 0), {LOWEST_PRIORITY} + 1)
         WHERE id IN (SELECT value FROM json_each(?1))"
    )
}
