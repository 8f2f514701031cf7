//! The full-text index of files, and the queue that keeps it up to date.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use anyhow::Result;
use photogloss_media::metadata::Location;

use super::{FILES_PER_TRANSACTION, FileId, PictureId};
use crate::platform::path_text::path_from_text;

/// The columns of `search_text`, in its order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TextColumn {
    Keyword,
    Title,
    Caption,
    File,
    /// The directories below the root.
    Folder,
    /// The same after the root's own name.
    Path,
    Camera,
    Location,
    /// Plugins' text lines.
    Text,
    Attribute,
}

impl TextColumn {
    pub const COUNT: usize = Self::Attribute as usize + 1;

    pub fn get_name(self) -> &'static str {
        ["keyword", "title", "caption", "file", "folder", "path", "camera", "location", "text", "attribute"]
            [self as usize]
    }
}

/// Consecutive tokens, separated by spaces. They contain no punctuation.
#[derive(Clone, Debug)]
pub struct TextPattern {
    pub tokens: String,
    /// The last token may continue.
    pub is_prefix: bool,
}

/// Everything about one file that has words.
pub struct FileText {
    pub path: PathBuf,
    pub title: Option<String>,
    pub caption: Option<String>,
    pub camera: Option<String>,
    pub lens: Option<String>,
    pub typed_location: Location,
    pub keywords: Vec<String>,
    pub text_lines: Vec<String>,
    /// The name and text of each attribute that is not a number.
    pub attributes: Vec<(String, String)>,
}

define_part! {
    /// The full-text index of files.
    search_text -> SearchText
}

impl SearchText<'_> {
    /// Whether files are queued that this connection is allowed to index.
    pub fn is_refresh_due(&self) -> Result<bool> {
        Ok(!self.connection.is_readonly("main")?
            && self.query_value("SELECT EXISTS (SELECT 1 FROM stale_search_text)", [])?)
    }

    /// Indexes the next batch of queued files.
    pub fn refresh_batch(&self, format_columns: impl Fn(FileText) -> [String; TextColumn::COUNT]) -> Result<()> {
        self.write(|| {
            let sql = format!("SELECT file_id FROM stale_search_text LIMIT {FILES_PER_TRANSACTION}");
            let files: Vec<FileId> = self.query_column(&sql, [])?;
            self.execute(&format!("DELETE FROM search_text WHERE rowid IN ({sql})"), [])?;
            self.execute(&format!("DELETE FROM stale_search_text WHERE file_id IN ({sql})"), [])?;
            for file in files {
                let Some(text) = self.read_file_text(file)? else { continue };
                let values = format_columns(text).map(rusqlite::types::Value::from);
                self.execute(
                    "INSERT INTO search_text (keyword, title, caption, file, folder, path, camera, location, text,
                                              attribute, rowid) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                    rusqlite::params_from_iter(values.into_iter().chain([file.0.into()])),
                )?;
            }
            Ok(())
        })
    }

    fn read_file_text(&self, file: FileId) -> Result<Option<FileText>> {
        let sql = "SELECT picture_id, path, title, caption, camera, lens, sublocation, city, admin_region, country
                   FROM file WHERE id = ? AND picture_id IS NOT NULL";
        let mut texts: Vec<_> = self.query_rows(sql, [file], |row| {
            let (picture, path, title, caption, camera, lens, sublocation, city, admin_region, country) =
                row.try_into()?;
            let (picture, path): (PictureId, String) = (picture, path);
            let keywords_sql =
                "SELECT word FROM file_keyword CROSS JOIN keyword_node ON id = node_id WHERE file_id = ?";
            let attributes_sql = "SELECT name, value FROM active_finding
                                  WHERE picture_id = ? AND scope = 'Attributes' AND typeof(value) = 'text'";
            Ok(FileText {
                path: path_from_text(&path),
                title,
                caption,
                camera,
                lens,
                typed_location: Location { sublocation, city, admin_region, country },
                keywords: self.query_column(keywords_sql, [file])?,
                text_lines: self.findings().list_text_lines(picture)?.into_iter().map(|line| line.text).collect(),
                attributes: self.query_rows(attributes_sql, [picture], |row| Ok(row.try_into()?))?,
            })
        })?;
        Ok(texts.pop())
    }

    /// The files among `ids` whose `column` contains any of `patterns`, in ascending order.
    pub fn list_matches(
        &self,
        column: TextColumn,
        patterns: &[TextPattern],
        ids: RangeInclusive<FileId>,
    ) -> Result<Vec<FileId>> {
        let sql = "SELECT rowid FROM search_text WHERE search_text MATCH ? AND rowid BETWEEN ? AND ? ORDER BY rowid";
        self.query_column(sql, (format_match_expression(&[column], patterns), ids.start(), ids.end()))
    }

    /// The files whose column `Text` contains any of `patterns`, and passes `is_match` as it is stored.
    pub fn filter_text_matches(
        &self,
        patterns: &[TextPattern],
        is_match: impl Fn(&str) -> bool,
    ) -> Result<Vec<FileId>> {
        let sql = "SELECT rowid, text FROM search_text WHERE search_text MATCH ? ORDER BY rowid";
        let files: Vec<Option<FileId>> =
            self.query_rows(sql, [format_match_expression(&[TextColumn::Text], patterns)], |row| {
                Ok(is_match(row.get_ref(1)?.as_str()?).then_some(row.get(0)?))
            })?;
        Ok(files.into_iter().flatten().collect())
    }

    pub fn has_match(&self, columns: &[TextColumn], pattern: TextPattern) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT 1 FROM search_text WHERE search_text MATCH ?)";
        self.query_value(sql, [format_match_expression(columns, &[pattern])])
    }

    /// FTS5 keeps the words of a deleted row until it merges their segment, so this merges all.
    pub fn erase_stale_words(&self) -> Result<()> {
        Ok(self.connection.execute_batch(
            "DELETE FROM search_text WHERE rowid IN stale_search_text;
             INSERT INTO search_text (search_text) VALUES ('optimize')",
        )?)
    }
}

fn format_match_expression(columns: &[TextColumn], patterns: &[TextPattern]) -> String {
    let format_pattern = |TextPattern { tokens, is_prefix }: &TextPattern| {
        format!("\"{}\"{}", tokens.replace('"', "\"\""), if *is_prefix { "*" } else { "" })
    };
    let names = Vec::from_iter(columns.iter().map(|column| column.get_name()));
    format!("{{{}}}: ({})", names.join(" "), Vec::from_iter(patterns.iter().map(format_pattern)).join(" OR "))
}
