//! The training and background samples.

use anyhow::Result;
use photogloss_algorithms::document::DocumentTokens;
use photogloss_algorithms::duplicates::compute_duplicate_hash;
use rusqlite::Row;

use super::{PictureId, StateKey, to_json};
use crate::platform::hashing::{compute_fingerprint, read_leading_bits};

/// A picture and the metadata that training needs besides its features.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Example {
    pub picture: PictureId,
    /// Derived from the pixel hash, so it gives the same order in every database.
    pub hash: u64,
    /// The day it was taken.
    pub day: Option<String>,
    /// Its event if it has no `day`: `hash`, until it is grouped with its near-duplicates.
    pub undated_event_id: u64,
    /// `None` if it has no signature.
    pub duplicate_hash: Option<u128>,
    /// Of the text that a plugin has read in it.
    pub tokens: DocumentTokens,
    pub directory: String,
    pub has_keywords: bool,
    /// The fingerprint of its text and capture data.
    pub context_hash: i64,
}

const EXAMPLES_SQL: &str = "
    SELECT value, p.pixel_hash, substr(f.taken_at, 1, 10), f.folder,
           EXISTS (SELECT 1 FROM keyword WHERE picture_id = p.id), coalesce(p.context, 0),
           (SELECT luma FROM signature WHERE picture_id = p.id),
           (SELECT group_concat(value, ' ') FROM active_finding WHERE picture_id = p.id AND scope = 'TextLines')
    FROM json_each(?) CROSS JOIN picture p ON p.id = coalesce((SELECT video_id FROM frame WHERE picture_id = value), value)
    CROSS JOIN file f ON f.id = (SELECT id FROM file WHERE picture_id = p.id ORDER BY taken_at IS NULL, path)
    WHERE p.revision > 0";

fn read_example(row: &Row) -> Result<Example> {
    let hash = read_leading_bits(row.get_ref(1)?.as_blob()?);
    Ok(Example {
        picture: row.get(0)?,
        hash,
        day: row.get(2)?,
        undated_event_id: hash,
        duplicate_hash: row.get_ref(6)?.as_blob_or_null()?.and_then(compute_duplicate_hash),
        tokens: DocumentTokens::new(row.get_ref(7)?.as_str_or_null()?.unwrap_or_default()),
        directory: row.get(3)?,
        has_keywords: row.get(4)?,
        context_hash: row.get(5)?,
    })
}

define_part! {
    /// The pictures that concepts are trained on.
    samples -> Samples
}

impl Samples<'_> {
    /// The examples for the `pictures` that have a file and features, in hash order. A frame has its video's metadata.
    pub fn read_examples(&self, pictures: &[PictureId]) -> Result<Vec<Example>> {
        let mut examples: Vec<Example> = self.query_rows(EXAMPLES_SQL, [to_json(&pictures)], read_example)?;
        examples.sort_by_key(|example| example.hash);
        Ok(examples)
    }

    pub fn list_background(&self) -> Result<Vec<PictureId>> {
        self.query_column("SELECT picture_id FROM sample WHERE purpose = 'background'", [])
    }

    /// Sets the background sample to the `size` pictures with features that have the lowest pixel hashes.
    pub fn draw_background(&self, size: usize) -> Result<()> {
        let sql = "SELECT id FROM picture
                   WHERE deleted_at IS NULL AND revision > 0 AND id NOT IN (SELECT picture_id FROM awaited_feature)
                   ORDER BY pixel_hash LIMIT ?";
        let mut sample: Vec<PictureId> = self.query_column(sql, [size as i64])?;
        sample.sort_unstable();
        let photo_count = self.state().get(StateKey::PhotoCount)?;
        if sample == self.list_background()? && photo_count == self.state().get(StateKey::PhotoCountAtSampling)? {
            return Ok(());
        }
        self.write(|| {
            if sample != self.list_background()? {
                self.replace_sample("background", &sample)?;
                self.state().increment(StateKey::InputsVersion)?;
            }
            self.state().set(StateKey::PhotoCountAtSampling, photo_count)
        })
    }

    /// Sets the sample for which unselected costly descriptors are extracted. `pictures` must be sorted.
    pub fn set_training_sample(&self, pictures: &[PictureId]) -> Result<()> {
        if self.state().get(StateKey::TrainingSampleHash)? == compute_fingerprint(&pictures) {
            return Ok(());
        }
        self.write(|| {
            self.replace_sample("training", pictures)
                .and_then(|()| self.state().set(StateKey::TrainingSampleHash, compute_fingerprint(&pictures)))
        })
    }

    fn replace_sample(&self, purpose: &str, pictures: &[PictureId]) -> Result<()> {
        self.execute("DELETE FROM sample WHERE purpose = ?", [purpose])?;
        let sql = "INSERT INTO sample SELECT ?, id FROM picture
                   WHERE id IN (SELECT coalesce(video_id, value) FROM json_each(?) LEFT JOIN frame ON picture_id = value)";
        self.execute(sql, (purpose, to_json(&pictures))).map(drop)
    }

    pub fn is_in_training_sample(&self, picture: PictureId) -> Result<bool> {
        self.query_value(
            "SELECT EXISTS (SELECT 1 FROM sample WHERE picture_id = ? AND purpose = 'training')",
            [picture],
        )
    }
}
