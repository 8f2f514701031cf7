//! The files that are videos, and the photos that they relate to.

use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::civil::DateTime;
use photogloss_media::metadata::Metadata;
use rusqlite::Row;

use super::queue::format_reread_statement;
use super::{FileEntry, FileId, PictureId, StateKey, to_json};
use crate::platform::path_text::{path_from_text, path_to_text};

/// The file `f` holds a photo that is no video.
const IS_PHOTO: &str = "+f.picture_id IS NOT NULL AND f.id NOT IN (SELECT file_id FROM video)";

/// What was read from a video's file.
pub struct Video {
    pub file: FileId,
    pub path: PathBuf,
    pub duration_seconds: f64,
    pub taken_at: Option<DateTime>,
    /// The stored time, if that may be either UTC or local time.
    pub ambiguous_time: Option<DateTime>,
    pub is_probably_local: bool,
    pub content_identifier: Option<String>,
    pub longitude: Option<f64>,
    /// The file of its Live Photo.
    pub still: Option<FileId>,
}

impl Video {
    pub fn new(file: &FileEntry, duration_seconds: f64, metadata: &Metadata) -> Self {
        Self {
            file: file.id,
            path: file.path.clone(),
            duration_seconds,
            taken_at: parse_time(metadata.taken_at.clone()),
            ambiguous_time: parse_time(metadata.ambiguous_time.clone()),
            is_probably_local: metadata.is_probably_local_time,
            content_identifier: metadata.content_identifier.clone(),
            longitude: metadata.longitude,
            still: None,
        }
    }
}

/// A photo that a video may relate to.
pub struct RelatedPhoto {
    pub file: FileId,
    pub path: PathBuf,
    pub taken_at: Option<DateTime>,
    pub content_identifier: Option<String>,
}

fn parse_time(text: Option<String>) -> Option<DateTime> {
    text?.parse().ok()
}

fn read_related_photo(row: &Row) -> Result<RelatedPhoto> {
    let (file, path, taken_at, content_identifier): (_, String, _, _) = row.try_into()?;
    Ok(RelatedPhoto { file, path: path_from_text(&path), taken_at: parse_time(taken_at), content_identifier })
}

define_part! {
    /// The files that are videos.
    videos -> Videos
}

impl Videos<'_> {
    /// Stores `video` after its file's row has been.
    pub(super) fn record(&self, video: &Video) -> Result<()> {
        let [taken_at, ambiguous_time] = [video.taken_at, video.ambiguous_time].map(|time| Some(time?.to_string()));
        let Video { file, duration_seconds, is_probably_local, content_identifier, still, .. } = video;
        self.execute(
            "INSERT OR REPLACE INTO video VALUES (?, 0, round(?, 3), ?, ?, ?, ?, ?)",
            (file, duration_seconds, taken_at, ambiguous_time, is_probably_local, content_identifier, still),
        )
        .map(drop)
    }

    /// Records that `file` is the video of the Live Photo `video.still`, which takes over its labels.
    pub fn record_live_part(&self, file: &FileEntry, video: &Video) -> Result<()> {
        self.write(|| {
            if !self.pictures().is_current(file)? {
                return Ok(());
            }
            let sql = "INSERT INTO label (concept_id, picture_id, whole, given_at)
                       SELECT concept_id, still.picture_id, present, given_at FROM file still, label l
                       WHERE still.id = ? AND still.picture_id IS NOT NULL AND l.picture_id = ? AND present IS NOT NULL
                       ON CONFLICT DO NOTHING";
            self.execute(sql, (video.still, file.picture))?;
            self.pictures().record_no_photo(file, None)?;
            self.record(video)
        })
    }

    /// Takes `file` out of the queue until [`Self::enqueue_waiting`]. It keeps any picture that it has.
    pub fn record_waiting(&self, file: &FileEntry) -> Result<()> {
        self.write(|| {
            if !self.pictures().is_current(file)? {
                return Ok(());
            }
            let sql = "UPDATE file SET pending = NULL, kind = iif(picture_id IS NULL, 'other', kind) WHERE id = ?";
            self.execute(sql, [file.id])?;
            self.execute("DELETE FROM problem WHERE file_id = ?", [file.id])?;
            let sql =
                "INSERT INTO video (file_id, awaits_ffmpeg) VALUES (?, 1) ON CONFLICT DO UPDATE SET awaits_ffmpeg = 1";
            self.execute(sql, [file.id]).map(drop)
        })
    }

    pub fn count_waiting(&self) -> Result<i64> {
        self.query_value("SELECT count(*) FROM video WHERE awaits_ffmpeg", [])
    }

    pub fn is_waiting(&self, file: FileId) -> Result<bool> {
        self.query_value("SELECT EXISTS (SELECT 1 FROM video WHERE file_id = ? AND awaits_ffmpeg)", [file])
    }

    pub fn enqueue_waiting(&self) -> Result<()> {
        self.write(|| {
            let sql = "UPDATE video SET awaits_ffmpeg = 0 WHERE awaits_ffmpeg RETURNING file_id";
            let files: Vec<FileId> = self.query_column(sql, [])?;
            self.execute(&format_reread_statement(), [to_json(&files)]).map(drop)
        })
    }

    /// The videos that have been read since they last changed.
    pub fn list(&self) -> Result<Vec<Video>> {
        let sql = "SELECT id, path, duration_seconds, v.taken_at, ambiguous_time, is_probably_local, v.content_identifier,
                          longitude, still_id
                   FROM video v CROSS JOIN file ON id = file_id WHERE duration_seconds IS NOT NULL AND kind != 'unread'";
        self.query_rows(sql, [], |row| {
            Ok(Video {
                file: row.get(0)?,
                path: path_from_text(row.get_ref(1)?.as_str()?),
                duration_seconds: row.get(2)?,
                taken_at: parse_time(row.get(3)?),
                ambiguous_time: parse_time(row.get(4)?),
                is_probably_local: row.get(5)?,
                content_identifier: row.get(6)?,
                longitude: row.get(7)?,
                still: row.get(8)?,
            })
        })
    }

    /// Makes the video of a Live Photo an item of its own again.
    pub fn unpair(&self, file: FileId) -> Result<()> {
        self.write(|| {
            self.execute("UPDATE video SET still_id = NULL WHERE file_id = ?", [file])?;
            self.execute(&format_reread_statement(), [to_json(&[file])]).map(drop)
        })
    }

    /// The picture of the Live Photo whose video is `file`.
    pub fn find_still_picture(&self, file: FileId) -> Result<Option<PictureId>> {
        let sql = "SELECT picture_id FROM video CROSS JOIN file ON id = still_id WHERE file_id = ?";
        Ok(self.query_optional(sql, [file])?.flatten())
    }

    /// The path of `photo` if it is a video, or else that of its Live Photo's video.
    pub fn find_playable_path(&self, photo: FileId) -> Result<Option<PathBuf>> {
        let sql = "SELECT path FROM video CROSS JOIN file ON id = file_id WHERE file_id = ?1 OR still_id = ?1";
        Ok(self.query_optional::<String>(sql, [photo])?.as_deref().map(path_from_text))
    }

    /// The photos whose path is `stem` and an extension, and then those that have `content_identifier`.
    pub fn list_still_candidates(&self, stem: &Path, content_identifier: Option<&str>) -> Result<Vec<RelatedPhoto>> {
        let select =
            format!("SELECT id, path, taken_at, content_identifier FROM file f WHERE {IS_PHOTO} AND kind != 'raw'");
        let sql = format!(
            "{select} AND path > ?1 || '.' AND path < ?1 || '/' UNION ALL {select} AND content_identifier = ?2"
        );
        self.query_rows(&sql, (path_to_text(stem), content_identifier), read_related_photo)
    }

    /// The photos just before and after `path` in its directory, in the order of names.
    pub fn list_adjacent_photos(&self, path: &Path) -> Result<Vec<RelatedPhoto>> {
        let select = |range: &str, order: &str| {
            format!(
                "SELECT * FROM (SELECT id, path, taken_at, NULL
                                FROM (SELECT * FROM file WHERE {range} ORDER BY path {order} LIMIT 8) f
                                WHERE {IS_PHOTO} ORDER BY path {order} LIMIT 1)"
            )
        };
        let sql = format!("{} UNION ALL {}", select("path < ?1", "DESC"), select("path > ?1", "ASC"));
        let mut photos: Vec<_> = self.query_rows(&sql, [path_to_text(path)], read_related_photo)?;
        photos.retain(|photo| photo.path.parent() == path.parent());
        Ok(photos)
    }

    pub fn has_photo_between(&self, start: DateTime, end: DateTime) -> Result<bool> {
        let sql = format!("SELECT EXISTS (SELECT 1 FROM file f WHERE taken_at BETWEEN ? AND ? AND {IS_PHOTO})");
        self.query_value(&sql, (start.to_string(), end.to_string()))
    }

    /// The offset from UTC of the nearest file within a day of `time` that states one.
    pub fn find_utc_offset(&self, time: DateTime) -> Result<Option<i64>> {
        let select = |range: &str, order: &str| {
            format!(
                "SELECT * FROM (SELECT utc_offset_seconds, abs(unixepoch(taken_at) - unixepoch(?1)) AS distance
                                FROM (SELECT * FROM file WHERE {range} ORDER BY taken_at {order} LIMIT 50)
                                WHERE utc_offset_seconds IS NOT NULL ORDER BY distance LIMIT 1)"
            )
        };
        let sql = format!(
            "SELECT utc_offset_seconds FROM ({} UNION ALL {}) WHERE distance <= 86400 ORDER BY distance",
            select("taken_at < ?1", "DESC"),
            select("taken_at >= ?1", "ASC")
        );
        self.query_optional(&sql, [time.to_string()])
    }

    pub fn set_local_time(&self, file: FileId, time: DateTime) -> Result<()> {
        let (condition, params) = ("id = ?1 AND taken_at != ?2", (file, time.to_string()));
        if !self
            .query_value::<bool>(&format!("SELECT EXISTS (SELECT 1 FROM file WHERE {condition})"), params.clone())?
        {
            return Ok(());
        }
        self.write(|| {
            self.execute(&format!("UPDATE file SET taken_at = ?2 WHERE {condition}"), params.clone())?;
            self.state().increment(StateKey::ReadCount)
        })
    }
}
