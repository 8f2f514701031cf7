//! Active learning: selects unlabelled photos that are near the decision boundary and dissimilar to each other.

use anyhow::Result;
use ndarray::Axis;
use photogloss_algorithms::matrix::{argsort_descending, normalize_rows};

use super::{EXCLUDED_SCORE, Searcher};
use crate::database::{ConceptId, PictureId};

/// The least number of uncertain photos from which a diverse subset is selected.
const MIN_CANDIDATE_COUNT: usize = 400;
const MAX_CANDIDATE_COUNT: usize = 4000;
/// The decision boundary of an uncalibrated concept, in standard deviations above the background mean.
const DEFAULT_BOUNDARY: f32 = 2.5;
/// The penalty for similarity to a selected photo, per unit of cosine above `REDUNDANCY_THRESHOLD`.
const REDUNDANCY_WEIGHT: f32 = 5.0;
const REDUNDANCY_THRESHOLD: f32 = 0.7;

impl Searcher<'_> {
    /// Selects at most `limit` pictures. The others get `EXCLUDED_SCORE`.
    pub(super) fn score_questions(&self, concept: ConceptId, pictures: &[PictureId], limit: usize) -> Result<Vec<f32>> {
        let uncertainties = self.compute_uncertainties(concept, pictures)?;
        let mut candidates = argsort_descending(&uncertainties);
        candidates.truncate(limit.clamp(MIN_CANDIDATE_COUNT, MAX_CANDIDATE_COUNT));
        let candidate_pictures: Vec<PictureId> = candidates.iter().map(|&index| pictures[index]).collect();
        let descriptor = self.select_similarity_descriptor()?;
        let vectors = normalize_rows(self.store.features().read_vectors(&descriptor, &candidate_pictures)?.values);

        let mut gains: Vec<f32> = candidates.iter().map(|&index| uncertainties[index]).collect();
        let mut scores = vec![EXCLUDED_SCORE; pictures.len()];
        for _ in 0..limit.min(candidates.len()) {
            let selected = argsort_descending(&gains)[0];
            let score = &mut scores[candidates[selected]];
            *score = score.max(std::mem::replace(&mut gains[selected], EXCLUDED_SCORE));
            for (other, cosine) in vectors.dot(&vectors.index_axis(Axis(0), selected)).into_iter().enumerate() {
                let penalty = REDUNDANCY_WEIGHT * (cosine - REDUNDANCY_THRESHOLD).max(0.0);
                gains[other] = gains[other].min(uncertainties[candidates[other]] - penalty);
            }
        }
        Ok(scores)
    }

    /// The negated distance to the decision boundary, or `EXCLUDED_SCORE` for a labelled or unscored picture.
    fn compute_uncertainties(&self, concept: ConceptId, pictures: &[PictureId]) -> Result<Vec<f32>> {
        let model = self.load_model(concept)?;
        let calibration = model.confidence.learned.filter(|scaling| scaling.slope > 0.0);
        let boundary = calibration.map_or(DEFAULT_BOUNDARY, |scaling| -scaling.intercept / scaling.slope);
        let labels = self.store.labels().list_effective(concept)?;
        let compute_uncertainty = |(picture, score): (&PictureId, f32)| {
            let is_labelled = labels.get(picture).is_some_and(|label| label.present.is_some());
            if is_labelled || score.is_nan() { EXCLUDED_SCORE } else { -(score - boundary).abs() }
        };
        Ok(pictures.iter().zip(self.score_by_model(model, pictures)?).map(compute_uncertainty).collect())
    }
}
