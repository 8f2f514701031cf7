//! Errors from reading or writing files and directories.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use rusqlite::Row;

use super::FileId;
use crate::platform::path_text::{get_subtree_range, path_from_text, path_to_text};

#[derive(Clone, Copy, Debug)]
pub enum ProblemStage {
    Scan,
    Read,
    Describe,
    Export,
}

impl ProblemStage {
    /// Stored in the database, so it must not follow a rename of the variant.
    pub(super) fn as_str(self) -> &'static str {
        match self {
            Self::Scan => "scan",
            Self::Read => "read",
            Self::Describe => "describe",
            Self::Export => "export",
        }
    }
}

fn read_problem(row: &Row) -> Result<(PathBuf, String)> {
    Ok((path_from_text(row.get_ref(0)?.as_str()?), row.get(1)?))
}

define_part! {
    /// Errors from reading or writing files and directories.
    problems -> Problems
}

impl Problems<'_> {
    pub fn add(&self, path: &Path, stage: ProblemStage, reason: &str, file: Option<FileId>) -> Result<()> {
        self.execute(
            "INSERT OR REPLACE INTO problem SELECT ?1, ?2, ?3, ?4 WHERE ?4 IS NULL OR ?4 IN (SELECT id FROM file)",
            (path_to_text(path), stage.as_str(), reason, file),
        )
        .map(drop)
    }

    pub fn clear_for_file(&self, file: FileId, stage: ProblemStage) -> Result<()> {
        self.execute("DELETE FROM problem WHERE file_id = ? AND stage = ?", (file, stage.as_str())).map(drop)
    }

    pub fn clear_for_path(&self, path: &Path, stage: ProblemStage) -> Result<()> {
        self.execute("DELETE FROM problem WHERE path = ? AND stage = ?", (path_to_text(path), stage.as_str())).map(drop)
    }

    pub fn find_read_error(&self, file: FileId) -> Result<Option<String>> {
        self.query_optional("SELECT reason FROM problem WHERE file_id = ? AND stage = 'read'", [file])
    }

    /// The first `limit` problems, as `(path, reason)`.
    pub fn list(&self, limit: usize) -> Result<Vec<(PathBuf, String)>> {
        self.query_rows("SELECT path, reason FROM problem LIMIT ?", [limit as i64], read_problem)
    }

    /// The directories at or below `directory` that could not be scanned, with the reasons.
    pub fn list_unreadable_directories(&self, directory: &Path) -> Result<HashMap<PathBuf, String>> {
        let (start, end) = get_subtree_range(directory);
        let sql = "SELECT path, reason FROM problem WHERE (path = ? OR path >= ? AND path < ?) AND stage = 'scan'";
        self.query_rows(sql, (path_to_text(directory), start, end), read_problem)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn problem_stages_have_stable_stored_names() {
        let stages = [ProblemStage::Scan, ProblemStage::Read, ProblemStage::Describe, ProblemStage::Export];
        assert_eq!(stages.map(ProblemStage::as_str), ["scan", "read", "describe", "export"]);
    }
}
