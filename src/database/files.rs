//! The catalogue of files.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use rusqlite::Row;

use super::{FileId, PictureId, StateKey, to_json};
use crate::platform::path_text::{format_directory_prefix, get_subtree_range, path_from_text, path_to_text};

/// The priority of a file that lacks only costly descriptors.
pub const LOWEST_PRIORITY: i64 = 0;

/// The batch size of bulk writes, which bounds how long a label write is blocked.
pub const FILES_PER_TRANSACTION: usize = 1000;

/// A scan's result for one file.
pub struct ScannedFile {
    pub path: PathBuf,
    /// Changes when the file or one of its sidecars does.
    pub stat_hash: i64,
    pub modified: i64,
    pub sidecars: Vec<PathBuf>,
}

/// A row of the `file` table.
#[derive(Clone, Debug)]
pub struct FileEntry {
    pub id: FileId,
    pub path: PathBuf,
    pub stat_hash: i64,
    pub sidecars: Vec<PathBuf>,
    /// It is new or has changed since it was last read.
    pub unread: bool,
    /// It is unchanged, but the reader or its settings have changed, or reading it has failed.
    pub needs_reread: bool,
    pub picture: Option<PictureId>,
    /// Its queue priority, highest first, or `None` if it is not queued.
    pub priority: Option<i64>,
}

impl FileEntry {
    pub fn needs_reading(&self) -> bool {
        self.unread || self.needs_reread
    }
}

pub struct StoredFileState {
    pub id: FileId,
    pub stat_hash: i64,
    pub online: bool,
}

#[derive(Debug, serde::Serialize)]
pub struct Counts {
    pub photos: i64,
    pub pending: i64,
    pub skipped: i64,
    /// The videos that wait for ffmpeg.
    pub waiting_videos: i64,
    pub problems: i64,
}

pub(super) const FILE_ENTRY_COLUMNS: &str =
    "id, path, stat_hash, sidecars, kind = 'unread', picture_id, pending, needs_reread";

pub(super) fn read_file_entry(row: &Row) -> Result<FileEntry> {
    let path = path_from_text(row.get_ref(1)?.as_str()?);
    let sidecars = row.get_ref(3)?.as_str()?.split_terminator('/');
    Ok(FileEntry {
        id: row.get(0)?,
        stat_hash: row.get(2)?,
        sidecars: sidecars.map(|name| path.with_file_name(path_from_text(name))).collect(),
        unread: row.get(4)?,
        picture: row.get(5)?,
        priority: row.get(6)?,
        needs_reread: row.get(7)?,
        path,
    })
}

define_part! {
    /// The catalogue of files.
    files -> Files
}

impl Files<'_> {
    /// The files directly in `directory`.
    pub fn list_in_directory(&self, directory: &Path) -> Result<HashMap<PathBuf, StoredFileState>> {
        self.query_rows(
            "SELECT path, id, stat_hash, online FROM file WHERE folder = ?",
            [format_directory_prefix(directory)],
            |row| {
                let file = StoredFileState { id: row.get(1)?, stat_hash: row.get(2)?, online: row.get(3)? };
                Ok((path_from_text(row.get_ref(0)?.as_str()?), file))
            },
        )
    }

    /// The directories at or below `directory` that contain files.
    pub fn list_directories(&self, directory: &Path) -> Result<Vec<PathBuf>> {
        self.query_rows(
            "SELECT DISTINCT folder FROM file WHERE folder >= ? AND folder < ?",
            get_subtree_range(directory),
            |row| Ok(path_from_text(row.get_ref(0)?.as_str()?)),
        )
    }

    /// Queues a new or changed file, unless its root was removed during the scan.
    pub fn upsert(&self, file: &ScannedFile, priority: i64) -> Result<()> {
        let sidecars: String = file.sidecars.iter().map(|name| path_to_text(name) + "/").collect();
        self.execute(
            "INSERT INTO file (path, stat_hash, modified, sidecars, pending) SELECT ?1, ?2, ?3, ?4, ?5
             WHERE EXISTS (SELECT 1 FROM root WHERE substr(?1, 1, length(prefix)) = prefix)
             ON CONFLICT (path) DO UPDATE
             SET stat_hash = ?2, modified = ?3, sidecars = ?4, pending = ?5, kind = 'unread', online = 1, exported = NULL,
                 failure_count = 0
             WHERE stat_hash != ?2",
            (path_to_text(&file.path), file.stat_hash, file.modified, sidecars, priority),
        )
        .map(drop)
    }

    pub fn set_online(&self, file: FileId, online: bool) -> Result<()> {
        self.execute("UPDATE file SET online = ? WHERE id = ?", (online, file)).map(drop)
    }

    pub fn set_directory_offline(&self, directory: &Path) -> Result<()> {
        self.execute("UPDATE file SET online = 0 WHERE folder = ? AND online", [format_directory_prefix(directory)])
            .map(drop)
    }

    pub fn delete(&self, file: FileId) -> Result<()> {
        self.execute("DELETE FROM file WHERE id = ?", [file]).map(drop)
    }

    pub fn delete_directory(&self, directory: &Path) -> Result<()> {
        self.execute("DELETE FROM file WHERE folder = ?", [format_directory_prefix(directory)]).map(drop)
    }

    pub fn find_by_path(&self, path: &Path) -> Result<Option<FileEntry>> {
        Ok(self
            .query_rows::<_, Vec<_>>(
                &format!("SELECT {FILE_ENTRY_COLUMNS} FROM file WHERE path = ?"),
                [path_to_text(path)],
                read_file_entry,
            )?
            .pop())
    }

    /// One online file of each picture that has one.
    pub fn list_for_pictures(&self, pictures: &[PictureId]) -> Result<Vec<FileEntry>> {
        let sql = format!(
            "SELECT {FILE_ENTRY_COLUMNS} FROM file
             JOIN (SELECT key, (SELECT min(id) FROM file WHERE picture_id = value AND online) AS first
                   FROM json_each(?)) ON id = first ORDER BY key"
        );
        self.query_rows(&sql, [to_json(&pictures)], read_file_entry)
    }

    pub fn get_counts(&self) -> Result<Counts> {
        Ok(Counts {
            photos: self.state().get(StateKey::PhotoCount)?,
            pending: self.queue().count()?,
            skipped: self.query_value(
                "SELECT count(*) FROM file WHERE kind = 'other' AND id NOT IN (SELECT file_id FROM video)",
                [],
            )?,
            waiting_videos: self.videos().count_waiting()?,
            problems: self.query_value("SELECT count(*) FROM problem", [])?,
        })
    }
}
