//! Looks up, creates and expires pictures.

use std::path::PathBuf;

use anyhow::Result;
use photogloss_algorithms::signature::{SIGNATURE_SIDE, Signature};
use photogloss_sdk::Capture;

use super::{FILES_PER_TRANSACTION, PictureId};
use crate::platform::hashing::ContentHash;
use crate::platform::path_text::path_from_text;

/// How long the features of a deleted, unlabelled picture are kept in case it returns.
const DELETED_RETENTION_SECONDS: i64 = 90 * 24 * 3600;

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct PixelSummary {
    pub hash: ContentHash,
    pub width: u32,
    pub height: u32,
    /// The picture's signature. It is empty if the picture has none.
    pub luma: Vec<u8>,
    /// `None` if it was last decoded for database format 6 or earlier.
    pub sharpness: Option<f32>,
    /// The frames of a video that has just been decoded, in seconds. The other fields describe the first.
    pub frame_offsets: Vec<f64>,
}

impl PixelSummary {
    pub fn get_signature(&self) -> Option<Signature<'_>> {
        let aspect_ratio = self.width as f32 / self.height as f32;
        (self.luma.len() == SIGNATURE_SIDE.pow(2)).then_some(Signature { luma: &self.luma, aspect_ratio })
    }
}

/// A picture's metadata, from its first file in path order.
pub struct PictureMetadata {
    pub path: PathBuf,
    pub keywords: Vec<Vec<String>>,
    pub title: Option<String>,
    pub caption: Option<String>,
    pub capture: Capture,
    pub taken_at: Option<String>,
    pub camera: Option<String>,
    pub rating: Option<i64>,
}

/// A file hash from a backup, with this variant, never matches, so the file is decoded and inherits the labels.
const UNKNOWN_DECODING_VARIANT: i64 = -1;
/// Bounds the length of a backup's row for a file whose metadata is edited again and again.
const MAX_FILE_HASH_COUNT: i64 = 8;

define_part! {
    /// Pictures, and their links to files.
    pictures -> Pictures
}

impl Pictures<'_> {
    /// A picture that lacks a signature or a sharpness is not returned, so that it is decoded once more.
    pub fn find_by_content(&self, file_hash: &ContentHash, decoding_variant: u32) -> Result<Option<PictureId>> {
        let sql = "SELECT picture_id FROM content JOIN signature USING (picture_id) JOIN picture ON id = picture_id
                   WHERE file_hash = ? AND decoding_variant = ? AND sharpness IS NOT NULL";
        self.query_optional(sql, (file_hash, decoding_variant))
    }

    pub fn get_metadata(&self, picture: PictureId) -> Result<Option<PictureMetadata>> {
        let sql = "SELECT path, keywords, title, caption, capture, taken_at, camera, rating FROM file
                   WHERE picture_id = ? ORDER BY path LIMIT 1";
        let mut rows: Vec<_> = self.query_rows(sql, [self.frames().get(picture)?.owner], |row| {
            Ok(PictureMetadata {
                path: path_from_text(row.get_ref(0)?.as_str()?),
                keywords: serde_json::from_str(row.get_ref(1)?.as_str()?)?,
                title: row.get(2)?,
                caption: row.get(3)?,
                capture: postcard::from_bytes(row.get_ref(4)?.as_blob()?)?,
                taken_at: row.get(5)?,
                camera: row.get(6)?,
                rating: row.get(7)?,
            })
        })?;
        Ok(rows.pop())
    }

    pub fn get_context_hash(&self, picture: PictureId) -> Result<Option<i64>> {
        Ok(self.query_optional("SELECT context FROM picture WHERE id = ?", [picture])?.flatten())
    }

    /// Stores the fingerprint of a picture's text and capture data. Returns whether it changed.
    pub fn replace_context_hash(&self, picture: PictureId, context_hash: i64) -> Result<bool> {
        Ok(self
            .execute("UPDATE picture SET context = ?2 WHERE id = ?1 AND context IS NOT ?2", (picture, context_hash))?
            > 0)
    }

    /// Deletes the pictures without user input that have had no file for `DELETED_RETENTION_SECONDS`.
    pub fn delete_expired(&self) -> Result<()> {
        let sql = "DELETE FROM picture WHERE id IN (
                       SELECT id FROM picture p WHERE deleted_at < unixepoch() - ? AND NOT is_unstacked
                                                  AND NOT EXISTS (SELECT 1 FROM face_label WHERE picture_id = p.id)
                                                  AND NOT EXISTS (SELECT 1 FROM label WHERE picture_id = p.id) LIMIT ?)";
        while self.execute(sql, (DELETED_RETENTION_SECONDS, FILES_PER_TRANSACTION as i64))? > 0 {}
        Ok(())
    }

    /// The hashes of the files that are known to hold a picture.
    pub fn list_file_hashes(&self, picture: PictureId) -> Result<Vec<ContentHash>> {
        let sql = "SELECT DISTINCT file_hash FROM content WHERE picture_id = ? ORDER BY 1 LIMIT ?";
        self.query_column(sql, (picture, MAX_FILE_HASH_COUNT))
    }

    /// Finds a picture by `pixel_hash`, or else by one of `file_hashes`. Also returns whether it has a file.
    pub fn find_by_hashes(
        &self,
        pixel_hash: Option<&ContentHash>,
        file_hashes: &[ContentHash],
    ) -> Result<Option<(PictureId, bool)>> {
        let read_matches = |condition: &str, hash: &ContentHash| {
            let sql = format!("SELECT id, deleted_at IS NULL FROM picture WHERE {condition}");
            self.query_rows::<(PictureId, bool), Vec<_>>(&sql, [hash], |row| Ok(row.try_into()?))
        };
        let mut matches = pixel_hash.map_or(Ok(Vec::new()), |hash| read_matches("pixel_hash = ?", hash))?;
        for hash in file_hashes.iter().take(if matches.is_empty() { usize::MAX } else { 0 }) {
            matches.extend(read_matches("id IN (SELECT picture_id FROM content WHERE file_hash = ?)", hash)?);
        }
        Ok(matches.into_iter().min_by_key(|&(_, is_in_library)| !is_in_library))
    }

    pub fn has_file(&self, picture: PictureId) -> Result<bool> {
        self.query_value("SELECT EXISTS (SELECT 1 FROM file WHERE picture_id = ?)", [picture])
    }

    /// Creates a picture without a file, whose labels apply once a file with one of these hashes is indexed.
    pub fn create_absent(
        &self,
        pixel_hash: &ContentHash,
        file_hashes: &[ContentHash],
        last_path: Option<&str>,
    ) -> Result<PictureId> {
        let picture = self.query_value(
            "INSERT INTO picture (pixel_hash, width, height, deleted_at, last_path) VALUES (?, 0, 0, unixepoch(), ?)
             ON CONFLICT DO UPDATE SET width = width RETURNING id",
            (pixel_hash, last_path),
        )?;
        self.execute("INSERT OR IGNORE INTO removed_picture VALUES (?)", [picture])?;
        for hash in file_hashes {
            self.execute("INSERT OR IGNORE INTO content VALUES (?, ?, ?)", (hash, UNKNOWN_DECODING_VARIANT, picture))?;
        }
        Ok(picture)
    }

    /// The most recently deleted picture whose last file was at `path`.
    pub fn find_by_last_path(&self, path: &str) -> Result<Option<PictureId>> {
        self.query_optional(
            "SELECT id FROM picture WHERE last_path = ? AND deleted_at IS NOT NULL ORDER BY deleted_at DESC, id DESC",
            [path],
        )
    }

    /// Every picture that has features and a file.
    pub fn list_described(&self) -> Result<Vec<PictureId>> {
        self.query_column("SELECT id FROM picture WHERE deleted_at IS NULL AND revision > 0", [])
    }
}
