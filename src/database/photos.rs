//! Lists the files that a search chooses from.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use rusqlite::ToSql;

use super::{FileId, PictureId, to_json};
use crate::platform::path_text::{get_subtree_range, path_from_text};

/// The file `twin` is the JPEG that a camera wrote together with the RAW file `f`.
pub(super) const RAW_TWIN_CONDITION: &str = "twin.kind = 'photo' AND +twin.folder = f.folder
    AND twin.path > rtrim(f.path, replace(f.path, '.', ''))
    AND twin.path < rtrim(f.path, replace(f.path, '.', '')) || char(127)
    AND coalesce(twin.taken_at = f.taken_at, 1) AND twin.id NOT IN (SELECT file_id FROM video)";
/// The column `date` of the view `photos`.
const DATE_EXPRESSION: &str = "coalesce(taken_at, strftime('%Y-%m-%dT%H:%M:%S', modified, 'unixepoch', 'localtime'))";

/// Restricts a search by date and directory.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PhotoFilter {
    /// ISO 8601 dates, or prefixes such as `2019` or `2019-07`. Both ends are included.
    pub from: Option<String>,
    pub to: Option<String>,
    pub directory: Option<PathBuf>,
}

#[derive(Clone, Debug)]
pub struct PhotoFile {
    pub id: FileId,
    pub picture: PictureId,
    /// The capture time, or else the modification time, in seconds of local time since 1970.
    pub time: i64,
    /// 0 if it is unrated.
    pub rating: i8,
    pub is_raw: bool,
    /// Its hemisphere, if it has a position.
    pub is_southern: Option<bool>,
    online: bool,
}

#[derive(Clone)]
pub struct PhotoSummary {
    /// In the database's text form.
    pub path: String,
    pub taken_at: Option<String>,
    pub duration_seconds: Option<f64>,
}

pub enum PhotoSelection {
    Id(FileId),
    /// In the database's text form.
    Path(String),
    /// The next batch in the order of ids.
    After(FileId),
}

/// The picture and path of a file.
pub struct PhotoLocation {
    pub picture: PictureId,
    pub path: PathBuf,
    /// The pixel hash, in hexadecimal.
    pub hash: String,
}

define_part! {
    /// The files that a search chooses from.
    photos -> Photos
}

impl Photos<'_> {
    /// One file matching `filter` per picture, sorted by picture. Prefers online files, then the lowest id. A RAW file
    /// is skipped if a non-RAW photo has the same stem.
    pub fn list_representatives(&self, filter: &PhotoFilter) -> Result<Vec<PhotoFile>> {
        let (start, end) = filter.directory.as_deref().map(get_subtree_range).unzip();
        let bounds = [
            (format!("{DATE_EXPRESSION} >= ?"), filter.from.clone()),
            // A tilde sorts after every character that can follow a date prefix.
            (format!("{DATE_EXPRESSION} < ? || '~'"), filter.to.clone()),
            ("folder >= ?".into(), start),
            ("folder < ?".into(), end),
        ];
        let (conditions, values): (String, Vec<String>) =
            bounds.into_iter().filter_map(|(condition, value)| Some((format!("{condition} AND "), value?))).unzip();
        let condition =
            format!("{conditions} (kind != 'raw' OR NOT EXISTS (SELECT 1 FROM file twin WHERE {RAW_TWIN_CONDITION}))");
        let mut files = self.select_files(&condition, values)?;
        files.sort_by_key(|file| (file.picture, !file.online, file.id));
        files.dedup_by_key(|file| file.picture);
        Ok(files)
    }

    /// Every file that contains a photo, sorted by id.
    pub fn list_all(&self) -> Result<Vec<PhotoFile>> {
        self.select_files("1", Vec::new())
    }

    fn select_files(&self, condition: &str, values: Vec<String>) -> Result<Vec<PhotoFile>> {
        let sql = format!(
            "SELECT id, picture_id, unixepoch({DATE_EXPRESSION}), coalesce(rating, 0), kind = 'raw', latitude < 0, online
             FROM file f WHERE {condition} AND +picture_id IS NOT NULL ORDER BY id"
        );
        self.query_rows(&sql, rusqlite::params_from_iter(values), |row| {
            let (id, picture, time, rating, is_raw, is_southern, online): (_, _, Option<i64>, _, _, _, _) =
                row.try_into()?;
            Ok(PhotoFile { id, picture, time: time.unwrap_or(0), rating, is_raw, is_southern, online })
        })
    }

    /// The files at or below `directory`.
    pub fn list_in_subtree(&self, directory: &Path) -> Result<Vec<FileId>> {
        self.query_column("SELECT id FROM file WHERE folder >= ? AND folder < ?", get_subtree_range(directory))
    }

    /// The files whose name ends in `extension`, which is alphanumeric, in any letter case.
    pub fn list_with_extension(&self, extension: &str) -> Result<Vec<FileId>> {
        self.query_column("SELECT id FROM file WHERE path LIKE '%.' || ?", [extension])
    }

    /// The summary of each of `photos` that still exists.
    pub fn list_summaries(&self, photos: &[FileId]) -> Result<HashMap<FileId, PhotoSummary>> {
        let sql = "SELECT id, path, f.taken_at, duration_seconds FROM file f LEFT JOIN video ON file_id = id
                   WHERE id IN (SELECT value FROM json_each(?))";
        self.query_rows(sql, [to_json(&photos)], |row| {
            let (id, path, taken_at, duration_seconds) = row.try_into()?;
            Ok((id, PhotoSummary { path, taken_at, duration_seconds }))
        })
    }

    /// Returns the id, picture and path of at most `limit` photos.
    pub fn list_selected(&self, selection: &PhotoSelection, limit: usize) -> Result<Vec<(FileId, PictureId, String)>> {
        let (condition, value): (_, &dyn ToSql) = match selection {
            PhotoSelection::Id(id) => ("id = ?", id),
            PhotoSelection::Path(path) => ("path = ?", path),
            PhotoSelection::After(id) => ("id > ?", id),
        };
        let sql = format!(
            "SELECT id, picture_id, path FROM file WHERE {condition} AND +picture_id NOT NULL ORDER BY id LIMIT {limit}"
        );
        self.query_rows(&sql, [value], |row| Ok(row.try_into()?))
    }

    pub fn locate(&self, photo: FileId) -> Result<Option<PhotoLocation>> {
        let sql =
            "SELECT p.id, f.path, hex(p.pixel_hash) FROM file f JOIN picture p ON p.id = f.picture_id WHERE f.id = ?";
        let mut locations: Vec<_> = self.query_rows(sql, [photo], |row| {
            Ok(PhotoLocation {
                picture: row.get(0)?,
                path: path_from_text(row.get_ref(1)?.as_str()?),
                hash: row.get(2)?,
            })
        })?;
        Ok(locations.pop())
    }
}
