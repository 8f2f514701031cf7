//! Copies the labels and predictions of a picture to an edited version of it.

use anyhow::Result;
use photogloss_algorithms::signature::Alignment;
use photogloss_sdk::{BLOCKS, GRID, Rect};
use rusqlite::Row;

use super::merged_labels::{LABEL_STATE_COLUMNS, LabelState};
use super::{ConceptId, FileEntry, FileId, PictureId, PixelSummary};
use crate::platform::hashing::ContentHash;
use crate::platform::path_text::path_to_text;

/// The maximum number of predecessors that a new picture is compared with.
const MAX_PREDECESSOR_COUNT: i64 = 4;

/// A picture that a file may be an edit of.
pub struct Predecessor {
    pub picture: PictureId,
    pub pixels: PixelSummary,
    /// It was decoded from the same bytes, by another decoder version or with another orientation.
    pub has_same_bytes: bool,
    /// Known only for the picture that the file held until now.
    pub taken_at: Option<String>,
}

/// The picture that a file is an edit of.
pub struct Original {
    pub picture: PictureId,
    /// `None` if the edit is taken to show the same frame.
    pub alignment: Option<Alignment>,
}

impl Original {
    /// The block of the original that holds the centre of the edit's `block`.
    fn find_source_block(&self, block: usize) -> Option<usize> {
        let centre = [block % GRID, block / GRID].map(|index| (index as f32 + 0.5) / GRID as f32);
        let source = self.alignment.as_ref().map_or(centre, |alignment| alignment.map_to_original(centre));
        let [column, row] =
            source.map(|fraction| (0.0..1.0).contains(&fraction).then_some((fraction * GRID as f32) as usize));
        Some(row? * GRID + column?)
    }

    fn map_blocks(&self, mask: u16) -> u16 {
        let is_set = |block: &usize| self.find_source_block(*block).is_some_and(|source| mask >> source & 1 == 1);
        (0..BLOCKS).filter(is_set).fold(0, |mapped, block| mapped | 1 << block)
    }

    /// Where a box of the original lies in the edit. `None` if it is cropped away.
    pub(super) fn map_rect(&self, rect: Rect) -> Option<Rect> {
        let map_point = |point| self.alignment.as_ref().map_or(point, |alignment| alignment.map_to_edit(point));
        let [[left, top], [right, bottom]] =
            [[rect.x, rect.y], [rect.x + rect.width, rect.y + rect.height]].map(map_point);
        Rect { x: left.min(right), y: top.min(bottom), width: (right - left).abs(), height: (bottom - top).abs() }
            .clip()
    }

    fn map_label(&self, label: LabelState) -> LabelState {
        let (yes_blocks, no_blocks) = (self.map_blocks(label.yes_blocks), self.map_blocks(label.no_blocks));
        // Positive blocks imply a positive photo label, which is kept even if the crop excludes their centres.
        let whole = label.whole.or((label.yes_blocks != 0 && yes_blocks == 0).then_some(true));
        LabelState { whole, yes_blocks, no_blocks, ..label }
    }
}

const PIXEL_SUMMARY_COLUMNS: &str =
    "p.pixel_hash, p.width, p.height, (SELECT luma FROM signature WHERE picture_id = p.id), p.sharpness";

fn read_pixel_summary(row: &Row) -> Result<PixelSummary> {
    let luma = row.get::<_, Option<_>>(3)?.unwrap_or_default();
    let (hash, width, height, sharpness) = (row.get(0)?, row.get(1)?, row.get(2)?, row.get(4)?);
    Ok(PixelSummary { hash, width, height, luma, sharpness, frame_offsets: Vec::new() })
}

define_part! {
    /// Label and prediction inheritance from an original to its edit.
    inheritance -> Inheritance
}

impl Inheritance<'_> {
    pub fn get_pixels(&self, picture: PictureId) -> Result<Option<PixelSummary>> {
        let sql = format!("SELECT {PIXEL_SUMMARY_COLUMNS} FROM picture p WHERE id = ?");
        Ok(self.query_rows::<_, Vec<_>>(&sql, [picture], read_pixel_summary)?.pop())
    }

    /// The pictures with user input or predictions that were at `file.path` or had `file_hash`, most recent first.
    pub fn list_predecessors(&self, file: &FileEntry, file_hash: &ContentHash) -> Result<Vec<Predecessor>> {
        let sql = format!(
            "SELECT {PIXEL_SUMMARY_COLUMNS}, p.id, p.id IN (SELECT picture_id FROM content WHERE file_hash = ?2),
                    (SELECT taken_at FROM file WHERE path = ?1 AND picture_id = p.id)
             FROM picture p
             WHERE p.id IN (SELECT picture_id FROM file WHERE path = ?1
                            UNION ALL SELECT picture_id FROM content WHERE file_hash = ?2
                            UNION ALL SELECT id FROM picture WHERE last_path = ?1 AND deleted_at IS NOT NULL)
               AND (p.is_unstacked OR EXISTS (SELECT 1 FROM label WHERE picture_id = p.id)
                    OR EXISTS (SELECT 1 FROM face_label WHERE picture_id = p.id)
                    OR EXISTS (SELECT 1 FROM prediction WHERE picture_id = p.id))
             ORDER BY p.id IS ?3 DESC, p.deleted_at DESC NULLS FIRST, p.id DESC LIMIT ?4"
        );
        self.query_rows(&sql, (path_to_text(&file.path), file_hash, file.picture, MAX_PREDECESSOR_COUNT), |row| {
            Ok(Predecessor {
                pixels: read_pixel_summary(row)?,
                picture: row.get(5)?,
                has_same_bytes: row.get(6)?,
                taken_at: row.get(7)?,
            })
        })
    }

    pub(super) fn inherit_from_original(&self, file: FileId, edit: PictureId, original: &Original) -> Result<()> {
        self.inherit_labels(file, edit, original)?;
        self.face_labels().inherit_from_original(edit, original)?;
        let sql =
            "UPDATE picture SET is_unstacked = 1 WHERE id = ? AND (SELECT is_unstacked FROM picture WHERE id = ?)";
        self.execute(sql, (edit, original.picture))?;
        self.inherit_predictions(edit, original.picture)
    }

    /// An edit with labels of its own takes only newer ones, and only if neither picture has another file: two
    /// near-duplicates that swap names each keep theirs.
    fn inherit_labels(&self, file: FileId, edit: PictureId, original: &Original) -> Result<()> {
        let sql = format!(
            "SELECT {LABEL_STATE_COLUMNS}, concept_id FROM label WHERE picture_id = ?1
               AND NOT (EXISTS (SELECT 1 FROM label WHERE picture_id = ?2)
                        AND EXISTS (SELECT 1 FROM file WHERE picture_id IN (?1, ?2) AND id != ?3))"
        );
        let labels: Vec<(LabelState, ConceptId)> =
            self.query_rows(&sql, (original.picture, edit, file), |row| Ok((LabelState::read(row)?, row.get(4)?)))?;
        if !labels.is_empty() {
            self.merges().copy_merged_labels(original.picture, edit, |label| original.map_label(label))?;
        }
        for (label, concept) in labels {
            let LabelState { whole, yes_blocks, no_blocks, given_at } = original.map_label(label);
            if whole.is_some() || yes_blocks | no_blocks != 0 {
                self.execute(
                    "INSERT INTO label (concept_id, picture_id, whole, yes_blocks, no_blocks, given_at)
                     VALUES (?1, ?2, ?3, ?4, ?5, ?6)
                     ON CONFLICT DO UPDATE SET whole = ?3, yes_blocks = ?4, no_blocks = ?5, given_at = ?6 WHERE given_at < ?6",
                    (concept, edit, whole, yes_blocks, no_blocks, given_at),
                )?;
            }
        }
        Ok(())
    }

    /// Copies the predictions of `original` as placeholders until `edit` has the features that the models use.
    fn inherit_predictions(&self, edit: PictureId, original: PictureId) -> Result<()> {
        let mut missing_descriptors = self.descriptors().list_active()?;
        let extracted_ids = self.features().list_descriptor_ids(edit)?;
        missing_descriptors
            .retain(|stored| stored.model_count > 0 && !stored.is_costly() && !extracted_ids.contains(&stored.id));
        for descriptor in &missing_descriptors {
            self.execute("INSERT OR IGNORE INTO awaited_feature VALUES (?, ?)", (edit, descriptor.id))?;
        }
        let sql = "INSERT OR IGNORE INTO prediction (concept_id, picture_id, confidence, annotates, experts)
                   SELECT concept_id, ?, confidence, 1, '[]' FROM prediction
                   WHERE picture_id = ? AND annotates AND ?";
        self.execute(sql, (edit, original, !missing_descriptors.is_empty())).map(drop)
    }
}
