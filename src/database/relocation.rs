//! Updates stored paths when a library moves or is mounted elsewhere.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{FileEntry, PictureId, StateKey};
use crate::platform::path_text::{get_subtree_range, path_from_text, path_to_text};

/// The number of paths that [`Relocation::sample_photo_paths`] returns.
const SAMPLE_SIZE: i64 = 200;

define_part! {
    /// Updates of stored paths.
    relocation -> Relocation
}

impl Relocation<'_> {
    pub fn sample_photo_paths(&self, directory: &Path) -> Result<Vec<PathBuf>> {
        let (start, end) = get_subtree_range(directory);
        let sql =
            "SELECT path FROM file WHERE path >= ? AND path < ? AND picture_id IS NOT NULL ORDER BY stat_hash LIMIT ?";
        self.query_rows(sql, (start, end, SAMPLE_SIZE), |row| Ok(path_from_text(row.get_ref(0)?.as_str()?)))
    }

    /// Replaces the prefix `source` of every stored path with `destination`. Neither may contain the other.
    pub fn move_directory(&self, source: &Path, destination: &Path) -> Result<()> {
        let (start, end) = get_subtree_range(source);
        let params = (path_to_text(source), path_to_text(destination), start, end);
        let format_moved_path = |column: &str| format!("?2 || substr({column}, length(?1) + 1)");
        let format_is_below = |column: &str| format!("({column} = ?1 OR {column} >= ?3 AND {column} < ?4)");
        self.write_durably(|| {
            // Where the destination has been scanned already, the row that has been read stays.
            let duplicates_sql = format!(
                "SELECT iif(new.picture_id IS NULL, new.id, old.id)
                 FROM file old JOIN file new ON new.path = {} WHERE {}",
                format_moved_path("old.path"),
                format_is_below("old.path")
            );
            self.execute(&format!("DELETE FROM file WHERE id IN ({duplicates_sql})"), params.clone())?;
            let columns = ["file", "problem", "mount", "root", "orphan_directory"].map(|table| (table, "path"));
            for (table, column) in columns.into_iter().chain([("picture", "last_path")]) {
                let sql = format!(
                    "UPDATE OR REPLACE {table} SET {column} = {} WHERE {}",
                    format_moved_path(column),
                    format_is_below(column)
                );
                self.execute(&sql, params.clone())?;
            }
            self.execute(
                "UPDATE root SET photos = (SELECT count(picture_id) FROM file
                                           WHERE folder >= prefix AND folder < rtrim(prefix, '/') || '0')",
                [],
            )?;
            self.state().increment(StateKey::ReadCount)
        })
    }

    /// Deletes offline rows with the stat hash and picture of the new `file`: they are the same file on a disk
    /// remounted at another path. If the disk was mounted inside a root, its other rows are deleted too.
    pub(super) fn delete_remounted_files(&self, file: &FileEntry, picture: PictureId) -> Result<()> {
        let sql = "DELETE FROM file WHERE picture_id = ? AND stat_hash = ? AND NOT online AND id != ? RETURNING path";
        for old_path in self.query_column::<String, Vec<_>>(sql, (picture, file.stat_hash, file.id))? {
            let (old_path, mounts) = (path_from_text(&old_path), self.roots().list_mounts()?);
            let Some(mount) = old_path.ancestors().find(|ancestor| mounts.contains_key(*ancestor)) else { continue };
            let is_root = self.roots().list()?.iter().any(|root| root.path == mount);
            if !is_root && file.path.ends_with(old_path.strip_prefix(mount)?) {
                self.execute(
                    "DELETE FROM file WHERE folder >= ? AND folder < ? AND NOT online",
                    get_subtree_range(mount),
                )?;
                if self.files().list_directories(mount)?.is_empty() {
                    self.roots().set_mount(mount, None)?;
                }
            }
        }
        Ok(())
    }
}
