//! The export state of each file's sidecar.

use std::path::{Path, PathBuf};

use anyhow::Result;
use photogloss_media::metadata::Region;
use photogloss_sdk::Rect;

use super::faces::read_rect;
use super::files::{FILE_ENTRY_COLUMNS, read_file_entry};
use super::{DescriptorId, FILES_PER_TRANSACTION, FileEntry, FileId, PictureId, StateKey, to_json};
use crate::platform::path_text::{format_directory_prefix, path_from_text};

/// SQL for a file's annotations as a JSON list, excluding those that come from its keywords.
const EXPORTED_CONCEPTS: &str =
    "(SELECT json_group_array(name ORDER BY name) FROM annotation CROSS JOIN concept c ON c.id = concept_id
      WHERE file_id = file.id AND source != 'keyword' AND NOT removed)";

define_part! {
    /// The export state of each file's sidecar.
    exports -> Exports
}

impl Exports<'_> {
    /// The next batch of online photos with ids above `after_id`. Unless `include_unchanged` is set, only those whose
    /// annotations differ from the last export.
    pub fn list_photos(&self, after_id: FileId, include_unchanged: bool) -> Result<Vec<FileEntry>> {
        let sql = format!(
            "SELECT {FILE_ENTRY_COLUMNS} FROM file
             WHERE id > ? AND (+picture_id IS NOT NULL OR kind = 'unread' AND sidecars != '') AND online
               AND (? OR exported IS NOT {EXPORTED_CONCEPTS})
             ORDER BY id LIMIT {FILES_PER_TRANSACTION}"
        );
        self.query_rows(&sql, (after_id, include_unchanged), read_file_entry)
    }

    /// `None` while the annotations are incomplete, since writing them would delete good ones from the sidecar: the
    /// photo lacks a vector of `embedding`, or has not been scored.
    pub fn get_exportable_concepts(
        &self,
        file: FileId,
        embedding: Option<DescriptorId>,
    ) -> Result<Option<Vec<String>>> {
        let sql = format!(
            "SELECT {EXPORTED_CONCEPTS} FROM file JOIN picture p ON p.id = picture_id
             WHERE file.id = ?1 AND p.revision <= ?3
               AND (?2 IS NULL OR EXISTS (SELECT 1 FROM feature WHERE id = ?2 << 32 | p.id AND encoding != 'failed'))"
        );
        let concepts: Option<String> =
            self.query_optional(&sql, (file, embedding, self.state().get(StateKey::Watermark)?))?;
        Ok(concepts.as_deref().map(serde_json::from_str).transpose()?)
    }

    /// Records `concepts` as exported. A change to the file or a sidecar resets this.
    pub fn set_exported(&self, file: FileId, concepts: &[String]) -> Result<()> {
        self.execute("UPDATE file SET exported = ? WHERE id = ?", (to_json(&concepts), file)).map(drop)
    }

    /// Queues the export of every file of `picture`.
    pub(super) fn queue_picture(&self, picture: PictureId) -> Result<()> {
        self.execute("UPDATE file SET exported = NULL WHERE picture_id = ? AND exported IS NOT NULL", [picture])
            .map(drop)
    }

    /// The photo's upright size, and its named faces other than those of its own regions and of hidden people. A video has none.
    pub fn list_exportable_faces(&self, file: FileId) -> Result<((u32, u32), Vec<Region>)> {
        let sql = "SELECT x, y, width, height, name FROM faces JOIN person p ON p.id = person_id
                   WHERE photo_id = ? AND source != 'region' AND NOT is_hidden AND video_offset_seconds IS NULL
                     AND EXISTS (SELECT 1 FROM annotation a WHERE (file_id, a.concept_id) = (photo_id, p.concept_id))
                   ORDER BY x";
        let faces = self.query_rows(sql, [file], |row| {
            let Rect { x, y, width, height } = read_rect(row, 0)?;
            Ok(Region { name: row.get(4)?, left: x, top: y, right: x + width, bottom: y + height })
        })?;
        let mut sizes: Vec<_> =
            self.query_rows("SELECT width, height FROM photos WHERE id = ?", [file], |row| Ok(row.try_into()?))?;
        Ok((sizes.pop().unwrap_or_default(), faces))
    }

    /// Queues the failed exports again, since the failure may have been transient.
    pub fn retry_failed(&self) -> Result<()> {
        let sql = "UPDATE file SET exported = NULL WHERE id IN (SELECT file_id FROM problem WHERE stage = 'export')";
        if self.execute(sql, [])? > 0 { self.state().set(StateKey::ExportedHash, 0) } else { Ok(()) }
    }

    /// Queues every export again if `options_hash` differs from the stored one.
    pub fn set_options(&self, options_hash: i64) -> Result<()> {
        if self.state().get(StateKey::ExportOptionsHash)? == options_hash {
            return Ok(());
        }
        self.execute("UPDATE file SET exported = NULL WHERE exported IS NOT NULL", [])?;
        self.state().set(StateKey::ExportOptionsHash, options_hash)
    }

    /// The directories in which a removed file may have left a sidecar.
    pub fn list_orphan_directories(&self) -> Result<Vec<PathBuf>> {
        self.query_rows("SELECT path FROM orphan_directory", [], |row| Ok(path_from_text(row.get_ref(0)?.as_str()?)))
    }

    pub fn dequeue_orphan_directory(&self, directory: &Path) -> Result<()> {
        self.execute("DELETE FROM orphan_directory WHERE path = ?", [format_directory_prefix(directory)]).map(drop)
    }
}
