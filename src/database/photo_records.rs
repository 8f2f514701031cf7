//! Stores the result of reading a file: its picture, metadata and keywords, or the read error.

use anyhow::Result;
use photogloss_media::metadata::{Metadata, Region};
use photogloss_sdk::Capture;

use super::concepts::fold_name;
use super::{
    FileEntry, FileKeywords, Original, PictureId, Pictures, PixelSummary, ProblemStage, StateKey, Video, to_json,
};
use crate::platform::hashing::ContentHash;

/// The result of reading a photo file.
pub struct PhotoRecord {
    pub file_hash: ContentHash,
    pub decoding_variant: u32,
    pub identity: PictureIdentity,
    /// The picture that this one is an edit of.
    pub original: Option<Original>,
    pub raw: bool,
    pub video: Option<Video>,
    pub size_bytes: i64,
    pub metadata: Metadata,
    pub capture: Capture,
    pub keywords: FileKeywords,
}

pub enum PictureIdentity {
    Known(PictureId),
    Decoded(PixelSummary),
}

/// An item of `file.regions`.
fn format_region(region: &Region) -> Option<(String, f32, f32, f32, f32)> {
    Some((
        fold_name(&region.name).ok()?,
        region.left,
        region.top,
        region.right - region.left,
        region.bottom - region.top,
    ))
}

impl Pictures<'_> {
    /// Stores `record` for `file`. Returns `None` if the file or its picture was changed or deleted since the read.
    pub fn record_photo(&self, file: &FileEntry, record: &PhotoRecord) -> Result<Option<PictureId>> {
        self.write(|| {
            if !self.is_current(file)? {
                return Ok(None);
            }
            let Some(picture) = self.get_or_create(record)? else { return Ok(None) };
            if let Some(original) = record.original.as_ref().filter(|original| original.picture != picture) {
                self.inheritance().inherit_from_original(file.id, picture, original)?;
            }
            let metadata = &record.metadata;
            self.execute(
                "UPDATE file SET kind = ?, picture_id = ?, taken_at = ?, latitude = ?, longitude = ?, camera = ?,
                                 title = ?, caption = ?, rating = ?, keywords = ?, capture = ?, needs_reread = 0,
                                 size_bytes = ?, lens = ?, iso = ?, f_number = ?, exposure_seconds = ?,
                                 focal_length_mm = ?, sublocation = ?, city = ?, admin_region = ?, country = ?,
                                 regions = nullif(?, '[]'), utc_offset_seconds = ?, content_identifier = ?
                 WHERE id = ?",
                rusqlite::params![
                    if record.raw { "raw" } else { "photo" },
                    picture,
                    metadata.taken_at,
                    metadata.latitude,
                    metadata.longitude,
                    metadata.camera,
                    metadata.title,
                    metadata.caption,
                    metadata.rating,
                    to_json(&metadata.keywords),
                    postcard::to_stdvec(&record.capture)?,
                    record.size_bytes,
                    metadata.lens,
                    metadata.iso,
                    metadata.f_number,
                    metadata.exposure_seconds,
                    metadata.focal_length_mm,
                    metadata.location.sublocation,
                    metadata.location.city,
                    metadata.location.admin_region,
                    metadata.location.country,
                    to_json(&Vec::from_iter(metadata.regions.iter().filter_map(format_region))),
                    metadata.utc_offset_seconds,
                    metadata.content_identifier,
                    file.id,
                ],
            )?;
            self.execute("DELETE FROM video WHERE file_id = ?", [file.id])?;
            record.video.iter().try_for_each(|video| self.videos().record(video))?;
            if file.picture.is_none() {
                self.relocation().delete_remounted_files(file, picture)?;
            }
            self.problems().clear_for_file(file.id, ProblemStage::Read)?;
            self.state().increment(StateKey::ReadCount)?;
            self.keywords().replace(file.id, &record.keywords)?;
            Ok(Some(picture))
        })
    }

    /// Records that `file` contains no photo: as unreadable if there is a `reason`, or else as another file type.
    pub fn record_no_photo(&self, file: &FileEntry, reason: Option<&str>) -> Result<()> {
        self.write(|| {
            if !self.is_current(file)? {
                return Ok(());
            }
            let kind = if reason.is_some() { "unreadable" } else { "other" };
            self.execute(
                "UPDATE file SET kind = ?, picture_id = NULL, pending = NULL, needs_reread = 0, taken_at = NULL,
                                 latitude = NULL, longitude = NULL, camera = NULL, title = NULL, caption = NULL,
                                 rating = NULL, keywords = NULL, capture = NULL, sublocation = NULL, city = NULL,
                                 admin_region = NULL, country = NULL, regions = NULL, utc_offset_seconds = NULL,
                                 content_identifier = NULL
                 WHERE id = ?",
                (kind, file.id),
            )?;
            self.execute("DELETE FROM video WHERE file_id = ?", [file.id])?;
            self.execute("DELETE FROM file_keyword WHERE file_id = ?", [file.id])?;
            self.execute("DELETE FROM keyword WHERE file_id = ?", [file.id])?;
            self.execute("DELETE FROM problem WHERE file_id = ?", [file.id])?;
            reason.map_or(Ok(()), |reason| self.problems().add(&file.path, ProblemStage::Read, reason, Some(file.id)))
        })
    }

    /// Records a read error, and keeps the file's previous picture and metadata.
    pub fn record_read_failure(&self, file: &FileEntry, reason: &str, is_transient: bool) -> Result<()> {
        self.write(|| {
            if !self.is_current(file)? {
                return Ok(());
            }
            self.execute("UPDATE file SET pending = NULL, needs_reread = ? WHERE id = ?", (is_transient, file.id))?;
            self.problems().add(&file.path, ProblemStage::Read, reason, Some(file.id))?;
            if is_transient { self.queue().schedule_retry(file.id) } else { Ok(()) }
        })
    }

    pub(super) fn is_current(&self, file: &FileEntry) -> Result<bool> {
        self.query_value("SELECT EXISTS (SELECT 1 FROM file WHERE id = ? AND stat_hash = ?)", (file.id, file.stat_hash))
    }

    /// `None` if a known picture has been purged.
    fn get_or_create(&self, record: &PhotoRecord) -> Result<Option<PictureId>> {
        let pixels = match &record.identity {
            PictureIdentity::Known(picture) => {
                return self.query_optional("SELECT id FROM picture WHERE id = ?", [picture]);
            }
            PictureIdentity::Decoded(pixels) => pixels,
        };
        // A picture that is known only from a backup has no size yet.
        let picture = self.query_value(
            "INSERT INTO picture (pixel_hash, width, height, sharpness) VALUES (?1, ?2, ?3, round(?4, 3))
             ON CONFLICT DO UPDATE SET width = ?2, height = ?3, sharpness = round(?4, 3) RETURNING id",
            (pixels.hash, pixels.width, pixels.height, pixels.sharpness),
        )?;
        let content = (record.file_hash, record.decoding_variant, picture);
        self.execute("INSERT OR REPLACE INTO content VALUES (?, ?, ?)", content)?;
        self.execute("INSERT OR IGNORE INTO signature VALUES (?, ?)", (picture, &pixels.luma))?;
        self.frames().insert(picture, pixels)?;
        Ok(Some(picture))
    }
}
