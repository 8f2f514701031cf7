//! The library's root directories, and the mount points in them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{FILES_PER_TRANSACTION, to_json};
use crate::platform::path_text::{get_subtree_range, path_from_text, path_to_text};

/// Deleting pictures changes pages throughout the hash indexes, so each transaction rewrites most of them.
const MAX_PURGE_TRANSACTIONS: usize = 100;

#[derive(Clone, Debug)]
pub struct Root {
    pub path: PathBuf,
    pub online: bool,
    /// The reason that it is polled instead of watched.
    pub polling_reason: Option<String>,
    pub photo_count: i64,
}

define_part! {
    /// Root directories and mount points.
    roots -> Roots
}

impl Roots<'_> {
    /// In path order, so a root comes before those inside it.
    pub fn list(&self) -> Result<Vec<Root>> {
        self.query_rows("SELECT path, online, polled, photos FROM root ORDER BY path", [], |row| {
            let (path, online, polled, photos): (String, _, _, _) = row.try_into()?;
            Ok(Root { path: path_from_text(&path), online, polling_reason: polled, photo_count: photos })
        })
    }

    pub fn add(&self, directory: &Path) -> Result<()> {
        if self.list()?.iter().any(|root| root.path == directory) {
            return Ok(());
        }
        let (start, end) = get_subtree_range(directory);
        let sql = "INSERT OR IGNORE INTO root (path, photos)
                   SELECT ?, count(picture_id) FROM file WHERE folder >= ? AND folder < ?";
        self.execute(sql, (path_to_text(directory), start, end)).map(drop)
    }

    pub fn set_online(&self, directory: &Path, online: bool) -> Result<()> {
        self.execute("UPDATE root SET online = ?2 WHERE path = ?1 AND online != ?2", (path_to_text(directory), online))
            .map(drop)
    }

    pub fn set_polling_reason(&self, directory: &Path, reason: Option<&str>) -> Result<()> {
        self.execute(
            "UPDATE root SET polled = ?2 WHERE path = ?1 AND polled IS NOT ?2",
            (path_to_text(directory), reason),
        )
        .map(drop)
    }

    /// How many of the user's labels [`Self::purge`] would erase, counted as the `labels` view does.
    pub fn count_labels(&self, directory: &Path) -> Result<i64> {
        let (start, end) = get_subtree_range(directory);
        let sql = format!(
            "SELECT coalesce(sum((whole IS NOT NULL)
                                 + (SELECT count(*) FROM block_number WHERE (yes_blocks | no_blocks) >> block & 1)), 0)
             FROM label l JOIN picture p ON p.id = l.picture_id
             WHERE iif(p.deleted_at IS NULL, NOT EXISTS (SELECT 1 FROM file WHERE picture_id = p.id AND NOT ({})), {})",
            format_unclaimed_condition("file.path"),
            format_unclaimed_condition("p.last_path")
        );
        self.query_value(&sql, (start, end, path_to_text(directory)))
    }

    /// Deletes the root `directory` and the data of its photos, except those that another root contains. Returns the
    /// number of deleted pictures.
    pub fn purge(&self, directory: &Path) -> Result<usize> {
        // The deletions touch every index, so they need a large page cache.
        self.connection.execute_batch("PRAGMA cache_size = -100000")?;
        // Most rows are deleted in short transactions. The last deletes the root and any rows that a daemon has added.
        let purged_count = self.purge_below(directory)?;
        self.write_durably(|| {
            self.execute("DELETE FROM root WHERE path = ?", [path_to_text(directory)])?;
            self.set_mount(directory, None)?;
            Ok(purged_count + self.purge_below(directory)?)
        })
    }

    fn purge_below(&self, directory: &Path) -> Result<usize> {
        let ((start, end), path) = (get_subtree_range(directory), path_to_text(directory));
        let params = (start, end, path);
        let query_ids = |sql: String| self.query_column::<i64, Vec<_>>(&sql, params.clone());
        for files in
            query_ids(format!("SELECT id FROM file WHERE {} ORDER BY id", format_unclaimed_condition("file.path")))?
                .chunks(FILES_PER_TRANSACTION)
        {
            self.execute("DELETE FROM file WHERE id IN (SELECT value FROM json_each(?))", [to_json(&files)])?;
        }
        for table in ["problem", "mount", "orphan_directory"] {
            self.execute(
                &format!("DELETE FROM {table} WHERE {}", format_unclaimed_condition(&format!("{table}.path"))),
                params.clone(),
            )?;
        }
        let deleted_ids_sql =
            "SELECT id FROM picture WHERE id IN (SELECT value FROM json_each(?)) AND deleted_at IS NOT NULL";
        let purge_batch = |pictures: &[i64]| {
            self.execute(&format!("DELETE FROM label WHERE picture_id IN ({deleted_ids_sql})"), [to_json(&pictures)])?;
            self.execute(&format!("DELETE FROM picture WHERE id IN ({deleted_ids_sql})"), [to_json(&pictures)])
        };
        let pictures = query_ids(format!(
            "SELECT id FROM picture WHERE deleted_at IS NOT NULL AND {} ORDER BY id",
            format_unclaimed_condition("last_path")
        ))?;
        let batch_size = FILES_PER_TRANSACTION.max(pictures.len() / MAX_PURGE_TRANSACTIONS);
        pictures.chunks(batch_size).map(|pictures| self.write(|| purge_batch(pictures))).sum()
    }

    pub fn list_mounts(&self) -> Result<HashMap<PathBuf, i64>> {
        self.query_rows("SELECT path, identity FROM mount", [], |row| {
            Ok((path_from_text(row.get_ref(0)?.as_str()?), row.get(1)?))
        })
    }

    pub fn set_mount(&self, directory: &Path, identity: Option<i64>) -> Result<()> {
        match identity {
            Some(identity) => {
                self.execute("INSERT OR REPLACE INTO mount VALUES (?, ?)", (path_to_text(directory), identity))
            }
            None => self.execute("DELETE FROM mount WHERE path = ?", [path_to_text(directory)]),
        }
        .map(drop)
    }
}

/// The path in `column` lies in the range from `?1` to `?2`, and in no root but `?3`.
fn format_unclaimed_condition(column: &str) -> String {
    format!(
        "{column} || '/' >= ?1 AND {column} || '/' < ?2
         AND NOT EXISTS (SELECT 1 FROM root r WHERE r.path != ?3 AND substr({column} || '/', 1, length(prefix)) = prefix)"
    )
}
