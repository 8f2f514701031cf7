//! The models' predictions for pictures.

use std::collections::BTreeMap;

use anyhow::Result;
use photogloss_sdk::Rect;

use super::models::round_to_six_decimals;
use super::{ConceptId, PictureId, StateKey, to_json};

/// Inserts are batched, because each statement journals the pages that it changes.
const PREDICTIONS_PER_STATEMENT: usize = 2000;

/// The view `suggestions` has the same limit.
const MAX_SUGGESTIONS_PER_CONCEPT: usize = 100;

pub struct Prediction {
    pub concept: ConceptId,
    pub picture: PictureId,
    pub confidence: f32,
    pub annotates: bool,
    /// It is below the threshold and the picture has no label, so only its confidence is stored.
    pub is_suggestion: bool,
    /// Each selected expert's score. NaN where it has none.
    pub experts: Box<[f32]>,
    /// The matching blocks, with their distances.
    pub blocks: Box<[(u8, f32)]>,
    /// Where the concept is.
    pub region: Option<Rect>,
    /// The frame that the other fields are of.
    pub video_offset_seconds: Option<f64>,
}

define_part! {
    /// The models' predictions for pictures.
    predictions -> Predictions
}

impl Predictions<'_> {
    /// The experts' scores are left out, since they are indexed by the model that is replaced.
    pub(super) fn list_awaiting(&self, concept: ConceptId) -> Result<Vec<Prediction>> {
        let sql =
            "SELECT picture_id, confidence, video_offset_seconds FROM prediction p WHERE concept_id = ? AND annotates
                   AND EXISTS (SELECT 1 FROM awaited_feature WHERE picture_id = p.picture_id)";
        self.query_rows(sql, [concept], |row| {
            let ((picture, confidence, video_offset_seconds), experts, blocks) =
                (row.try_into()?, Box::default(), Box::default());
            Ok(Prediction {
                concept,
                picture,
                confidence,
                annotates: true,
                is_suggestion: false,
                experts,
                blocks,
                region: None,
                video_offset_seconds,
            })
        })
    }

    /// Does not overwrite an existing prediction.
    pub(super) fn insert(&self, predictions: &[Prediction]) -> Result<()> {
        let sql = "INSERT INTO prediction (concept_id, picture_id, confidence, annotates, experts, blocks, region, video_offset_seconds)
                   SELECT value ->> 0, p.id, value ->> 2, value ->> 3, value -> 4, nullif(value -> 5, '{}'),
                          nullif(value -> 6, 'null'), value ->> 7
                   FROM json_each(?) CROSS JOIN picture p ON p.id = value ->> 1
                   WHERE NOT p.is_erased ON CONFLICT DO NOTHING";
        let round_to_three_decimals = |value: f32| (value * 1e3).round() / 1e3;
        let (suggestions, predictions): (Vec<_>, Vec<_>) = predictions.iter().partition(|row| row.is_suggestion);
        self.insert_suggestions(suggestions)?;
        let to_row = |prediction: &&Prediction| {
            let experts: Vec<f32> = prediction.experts.iter().copied().map(round_to_three_decimals).collect();
            let blocks: BTreeMap<u8, f32> =
                prediction.blocks.iter().map(|&(block, distance)| (block, round_to_three_decimals(distance))).collect();
            (
                prediction.concept,
                prediction.picture,
                round_to_six_decimals(prediction.confidence),
                prediction.annotates,
                experts,
                blocks,
                prediction.region.map(|rect| [rect.x, rect.y, rect.width, rect.height].map(round_to_three_decimals)),
                prediction.video_offset_seconds,
            )
        };
        predictions
            .chunks(PREDICTIONS_PER_STATEMENT)
            .try_for_each(|batch| self.execute(sql, [to_json(&Vec::from_iter(batch.iter().map(to_row)))]).map(drop))
    }

    fn insert_suggestions(&self, mut suggestions: Vec<&Prediction>) -> Result<()> {
        suggestions.sort_by(|a, b| a.concept.cmp(&b.concept).then(b.confidence.total_cmp(&a.confidence)));
        for group in suggestions.chunk_by(|a, b| a.concept == b.concept) {
            let best = group.iter().take(MAX_SUGGESTIONS_PER_CONCEPT);
            let rows: Vec<_> = best.map(|row| (row.picture, round_to_six_decimals(row.confidence))).collect();
            self.execute(
                "INSERT OR REPLACE INTO suggestion SELECT ?, p.id, value ->> 1
                 FROM json_each(?) CROSS JOIN picture p ON p.id = value ->> 0 WHERE p.deleted_at IS NULL",
                (group[0].concept, to_json(&rows)),
            )?;
            self.execute(
                "DELETE FROM suggestion WHERE concept_id = ?1 AND picture_id IN (
                     SELECT picture_id FROM suggestion WHERE concept_id = ?1
                     ORDER BY confidence DESC, picture_id LIMIT -1 OFFSET ?2)",
                (group[0].concept, MAX_SUGGESTIONS_PER_CONCEPT as i64),
            )?;
        }
        Ok(())
    }

    /// Whether the models have been trained, and have scored the picture's current features.
    pub fn is_scored(&self, picture: PictureId) -> Result<bool> {
        let revision: Option<i64> = self.query_optional("SELECT revision FROM picture WHERE id = ?", [picture])?;
        Ok(self.state().get(StateKey::TrainedAt)? != 0 && revision <= Some(self.state().get(StateKey::Watermark)?))
    }

    pub fn get_latest_revision(&self) -> Result<i64> {
        self.query_value("SELECT coalesce(max(revision), 0) FROM picture", [])
    }

    pub fn has_unscored(&self) -> Result<bool> {
        Ok(self.get_latest_revision()? > self.state().get(StateKey::Watermark)?)
    }

    /// Up to `limit` pictures with revisions above the watermark, and the last one's revision.
    pub fn list_unscored(&self, limit: usize) -> Result<(Vec<PictureId>, i64)> {
        let watermark = self.state().get(StateKey::Watermark)?;
        let sql = "SELECT id, revision FROM picture WHERE revision > ? ORDER BY revision LIMIT ?";
        let pictures: Vec<(PictureId, i64)> =
            self.query_rows(sql, (watermark, limit as i64), |row| Ok(row.try_into()?))?;
        Ok((
            pictures.iter().map(|&(picture, _)| picture).collect(),
            pictures.last().map_or(watermark, |&(_, revision)| revision),
        ))
    }

    /// Replaces the predictions of `concepts` for `pictures`, and moves the watermark up to `revision`. A picture that
    /// awaits a feature keeps those that it has.
    pub fn replace(
        &self,
        concepts: &[ConceptId],
        pictures: &[PictureId],
        predictions: &[Prediction],
        revision: i64,
    ) -> Result<()> {
        self.write(|| {
            for table in ["prediction", "suggestion"] {
                let sql = format!(
                    "DELETE FROM {table} WHERE picture_id IN (SELECT value FROM json_each(?))
                       AND +concept_id IN (SELECT value FROM json_each(?))
                       AND NOT EXISTS (SELECT 1 FROM awaited_feature a WHERE a.picture_id = {table}.picture_id)"
                );
                self.execute(&sql, [to_json(&pictures), to_json(&concepts)])?;
            }
            self.insert(predictions)?;
            self.state().set(StateKey::Watermark, revision)
        })
    }
}
