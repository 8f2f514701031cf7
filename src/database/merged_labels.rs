//! Combines the labels of two concepts that are merged, and separates them again.

use anyhow::Result;
use rusqlite::Row;
use serde::{Deserialize, Serialize};

use super::{ConceptId, MergeId, Merges, PictureId};

/// A row of `label`. The default stands for no label.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct LabelState {
    pub(super) whole: Option<bool>,
    pub(super) yes_blocks: u16,
    pub(super) no_blocks: u16,
    pub(super) given_at: f64,
}

pub(super) const LABEL_STATE_COLUMNS: &str = "whole, yes_blocks, no_blocks, given_at";

impl LabelState {
    /// The row must start with [`LABEL_STATE_COLUMNS`].
    pub(super) fn read(row: &Row) -> Result<Self> {
        Ok(Self { whole: row.get(0)?, yes_blocks: row.get(1)?, no_blocks: row.get(2)?, given_at: row.get(3)? })
    }

    fn get_answer(self) -> (Option<bool>, u16, u16) {
        (self.whole, self.yes_blocks, self.no_blocks)
    }

    fn get_presence(self) -> Option<bool> {
        if self.yes_blocks != 0 { Some(true) } else { self.whole }
    }

    /// Where the two disagree about the photo, the later one wins.
    fn combine(self, other: Self) -> Self {
        let (earlier, later) = if other.given_at > self.given_at { (self, other) } else { (other, self) };
        let is_present = later.get_presence().or(earlier.get_presence());
        let yes_blocks = if is_present == Some(false) { 0 } else { earlier.yes_blocks | later.yes_blocks };
        Self {
            whole: later.whole.or(earlier.whole).filter(|&whole| Some(whole) == is_present),
            yes_blocks,
            no_blocks: (earlier.no_blocks | later.no_blocks) & !yes_blocks,
            given_at: later.given_at,
        }
    }
}

impl Merges<'_> {
    pub(super) fn combine_labels(&self, merge: MergeId, source: ConceptId, destination: ConceptId) -> Result<()> {
        let sql = format!("SELECT {LABEL_STATE_COLUMNS}, picture_id FROM label WHERE concept_id = ?");
        let labels: Vec<_> = self.query_rows(&sql, [source], |row| Ok((LabelState::read(row)?, row.get(4)?)))?;
        for (source_label, picture) in labels {
            let destination_label = self.read_label(destination, picture)?;
            self.save_merged_label(merge, picture, true, source_label)?;
            self.save_merged_label(merge, picture, false, destination_label)?;
            self.write_label(destination, picture, destination_label.combine(source_label))?;
        }
        self.execute("DELETE FROM label WHERE concept_id = ?", [source]).map(drop)
    }

    /// Gives `source` its labels back. A label of `destination` is reverted only if it is still the merge's result.
    pub(super) fn separate_labels(&self, merge: MergeId, source: ConceptId, destination: ConceptId) -> Result<()> {
        let sql =
            format!("SELECT {LABEL_STATE_COLUMNS}, picture_id FROM merged_label WHERE merge_id = ? AND is_source");
        let labels: Vec<_> = self.query_rows(&sql, [merge], |row| Ok((LabelState::read(row)?, row.get(4)?)))?;
        let sql = "SELECT id FROM concept_merge WHERE destination_id = ? AND id > ? AND NOT is_nested ORDER BY id";
        let later_merges: Vec<MergeId> = self.query_column(sql, (destination, merge))?;
        for (source_label, picture) in labels {
            self.write_label(source, picture, source_label)?;
            let Some(mut reverted) = self.find_merged_label(merge, picture, false)? else { continue };
            let mut expected = reverted.combine(source_label);
            let mut rebased_labels = Vec::new();
            for &later_merge in &later_merges {
                if let Some(later_label) = self.find_merged_label(later_merge, picture, true)? {
                    rebased_labels.push((later_merge, reverted));
                    (reverted, expected) = (reverted.combine(later_label), expected.combine(later_label));
                }
            }
            if self.read_label(destination, picture)?.get_answer() == expected.get_answer() {
                self.write_label(destination, picture, reverted)?;
                for (later_merge, label) in rebased_labels {
                    self.save_merged_label(later_merge, picture, false, label)?;
                }
            }
        }
        Ok(())
    }

    /// Keeps the user's new label for `concept` from being reverted when a merge is undone.
    pub(super) fn protect_label(&self, concept: ConceptId, picture: PictureId) -> Result<()> {
        let sql = "DELETE FROM merged_label WHERE picture_id = ? AND NOT is_source
                   AND merge_id IN (SELECT id FROM concept_merge WHERE destination_id = ? AND NOT is_nested)";
        self.execute(sql, (picture, concept)).map(drop)
    }

    /// Lets an undo also separate the labels that `edit` inherits from `original`.
    pub(super) fn copy_merged_labels(
        &self,
        original: PictureId,
        edit: PictureId,
        map_label: impl Fn(LabelState) -> LabelState,
    ) -> Result<()> {
        let sql = format!("SELECT {LABEL_STATE_COLUMNS}, merge_id, is_source FROM merged_label WHERE picture_id = ?");
        let labels: Vec<_> =
            self.query_rows(&sql, [original], |row| Ok((LabelState::read(row)?, row.get(4)?, row.get(5)?)))?;
        for (label, merge, is_source) in labels {
            if self.find_merged_label(merge, edit, is_source)?.is_none() {
                self.save_merged_label(merge, edit, is_source, map_label(label))?;
            }
        }
        Ok(())
    }

    pub(super) fn save_merged_label(
        &self,
        merge: MergeId,
        picture: PictureId,
        is_source: bool,
        label: LabelState,
    ) -> Result<()> {
        let LabelState { whole, yes_blocks, no_blocks, given_at } = label;
        let sql = "INSERT OR REPLACE INTO merged_label VALUES (?, ?, ?, ?, ?, ?, ?)";
        self.execute(sql, (merge, picture, is_source, whole, yes_blocks, no_blocks, given_at)).map(drop)
    }

    fn find_merged_label(&self, merge: MergeId, picture: PictureId, is_source: bool) -> Result<Option<LabelState>> {
        let sql = format!(
            "SELECT {LABEL_STATE_COLUMNS} FROM merged_label WHERE (merge_id, picture_id, is_source) = (?, ?, ?)"
        );
        Ok(self.query_rows::<_, Vec<_>>(&sql, (merge, picture, is_source), LabelState::read)?.pop())
    }

    fn read_label(&self, concept: ConceptId, picture: PictureId) -> Result<LabelState> {
        let sql = format!("SELECT {LABEL_STATE_COLUMNS} FROM label WHERE concept_id = ? AND picture_id = ?");
        Ok(self.query_rows::<_, Vec<_>>(&sql, (concept, picture), LabelState::read)?.pop().unwrap_or_default())
    }

    fn write_label(&self, concept: ConceptId, picture: PictureId, label: LabelState) -> Result<()> {
        self.execute("DELETE FROM label WHERE concept_id = ? AND picture_id = ?", (concept, picture))?;
        let sql = format!(
            "INSERT INTO label (concept_id, picture_id, {LABEL_STATE_COLUMNS})
             SELECT ?1, ?2, ?3, ?4, ?5, ?6 WHERE ?3 IS NOT NULL OR ?4 OR ?5"
        );
        self.execute(&sql, (concept, picture, label.whole, label.yes_blocks, label.no_blocks, label.given_at)).map(drop)
    }
}
