//! Decides which photos show a description, by calibrated log-odds. `constants.toml` has the formula.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use ndarray::{Array1, Axis};
use photogloss_algorithms::calibration::sigmoid;
use photogloss_algorithms::matrix::compute_mean_row;

use super::matches::Matches;
use super::terms::Evaluator;
use crate::database::PictureId;
use crate::models::chunk::map_chunks;
use crate::models::constants::{CONSTANTS, MatchWeights, SearchConstants, load_constants};
use crate::models::embedding_space::EmbeddingSpace;
use crate::models::primary_descriptor::select_text_embedding;
use crate::models::regions::compute_best_scores;
use crate::models::vocabulary::{WORDS, find_word_index};
use crate::search::frames::find_best_frame;
use crate::search::query::NamedConcept;
use crate::search::{Searcher, select_top_indices};

/// The regions of at most this many photos are read. The others are judged by the whole photo.
const MAX_SHORTLIST_LENGTH: usize = 2048;
const SHORTLIST_BATCH_SIZE: usize = 512;
/// The library's mean vector is estimated from about this many photos.
const MEAN_SAMPLE_SIZE: usize = 512;

/// The log-odds of one description, as a function of a photo's scores.
struct MatchModel {
    direction: Array1<f32>,
    photo_weight: f32,
    region_weight: f32,
    hubness_weight: f32,
    /// For each picture, the part of its log-odds that does not depend on its vectors.
    offsets: Vec<f32>,
}

impl Searcher<'_> {
    /// `None` if no photo has a vector that text can be compared with.
    fn find_embedding_space(&self) -> Result<Option<Arc<EmbeddingSpace>>> {
        load_constants()?;
        match select_text_embedding(self.config, &self.store.descriptors().list_active()?) {
            Some(descriptor) if self.store.features().has_any(descriptor.id)? => {
                self.load_embedding_space(descriptor).map(Some)
            }
            _ => Ok(None),
        }
    }

    pub(super) fn is_visible_word(&self, word: &str) -> Result<bool> {
        let Some(space) = self.find_embedding_space()? else { return Ok(false) };
        let (_, cosine) = space.find_nearest_word(&space.embed_query(self.plugins, word)?);
        Ok(cosine >= CONSTANTS.search.min_visible_cosine)
    }
}

impl Evaluator<'_> {
    /// Adds the files that show `text`, which is the name of any `concepts`.
    pub fn add_visual_matches(
        &self,
        matches: &mut Matches,
        text: &str,
        word_count: f32,
        concepts: &[NamedConcept],
    ) -> Result<()> {
        let Some(space) = self.searcher.find_embedding_space()? else { return Ok(()) };
        let model = self.create_model(&space, text, word_count, concepts)?;
        let log_odds = self.compute_log_odds(&space, &model)?;
        let threshold = compute_threshold(&log_odds, &CONSTANTS.search);
        let mut by_file = Vec::from_iter(self.catalogue.picture_indices.iter().map(|&index| log_odds[index]));
        let mut offsets = Vec::new();
        for (&index, frames) in &self.catalogue.videos {
            let Some((best, offset)) = find_best_frame(frames, &self.catalogue.pictures, &log_odds) else { continue };
            by_file[index] = best;
            offsets.extend((best >= threshold).then_some((index, offset)));
        }
        let matching = by_file.into_iter().enumerate().filter(|&(_, log_odds)| log_odds >= threshold);
        matches.add_evidence(format!("shows “{text}”"), matching.map(|(index, log_odds)| (index, sigmoid(log_odds))));
        matches.add_video_offsets(offsets);
        Ok(())
    }

    fn create_model(
        &self,
        space: &EmbeddingSpace,
        text: &str,
        word_count: f32,
        concepts: &[NamedConcept],
    ) -> Result<MatchModel> {
        let (constants, store, catalogue) = (&CONSTANTS.search, self.searcher.store, self.catalogue);
        let sentence_share = ((word_count - 1.0) / (constants.sentence_length - 1.0)).clamp(0.0, 1.0);
        let blend = |get_weight: fn(&MatchWeights) -> f32| {
            get_weight(&constants.word) * (1.0 - sentence_share) + get_weight(&constants.sentence) * sentence_share
        };
        let vector = space.embed_query(self.searcher.plugins, text)?;
        let direction = space.centre_text(&vector, constants.text_centring);
        let (nearest_index, nearest_cosine) = space.find_nearest_word(&vector);
        let word = &WORDS[concepts.iter().find_map(|concept| find_word_index(&concept.name)).unwrap_or(nearest_index)];
        let region_reference = space.regions.as_ref().map_or(&space.reference, |regions| &regions.reference);
        let offset = blend(|weights| weights.intercept)
            + blend(|weights| weights.photo_baseline) * compute_mean_row(space.reference.view()).dot(&direction)
            + blend(|weights| weights.region_baseline) * compute_mean_row(region_reference.view()).dot(&direction)
            + blend(|weights| weights.nearest_cosine) * nearest_cosine
            - blend(|weights| weights.nearest_rarity) * word.rarity;
        let mut offsets = vec![offset; self.catalogue.pictures.len()];
        let bonus = blend(|weights| weights.nearest_annotation) * nearest_cosine;
        if let Some(name) = word.name.or_else(|| WORDS[word.parent?].name).filter(|_| bonus > 0.0) {
            let files =
                store.annotations().list_zero_shot(name)?.into_iter().filter_map(|file| catalogue.find_index(file));
            let photos = files
                .filter(|index| !catalogue.videos.contains_key(index))
                .map(|index| catalogue.picture_indices[index]);
            let frames = if catalogue.videos.is_empty() {
                Vec::new()
            } else {
                store.annotations().list_zero_shot_frames(name)?
            };
            let frames = frames.into_iter().filter_map(|picture| catalogue.find_picture_index(picture));
            photos.chain(frames).for_each(|index| offsets[index] = offset + bonus);
        }
        // Copies of a video share its frames.
        let frames: HashMap<_, _> =
            catalogue.videos.values().flatten().map(|frame| (frame.picture, frame.frame_count)).collect();
        for (picture, frame_count) in frames {
            let penalty = CONSTANTS.video.compute_penalty(frame_count);
            catalogue.find_picture_index(picture).into_iter().for_each(|index| offsets[index] -= penalty);
        }
        Ok(MatchModel {
            direction,
            photo_weight: blend(|weights| weights.photo),
            region_weight: blend(|weights| weights.region),
            hubness_weight: blend(|weights| weights.hubness),
            offsets,
        })
    }

    /// Sets the pictures outside the scope to negative infinity, unless the shortlist has room for all.
    fn restrict_to_scope(&self, log_odds: &[f32]) -> Vec<f32> {
        if log_odds.len() <= MAX_SHORTLIST_LENGTH {
            return log_odds.into();
        }
        let mut scoped = vec![f32::NEG_INFINITY; log_odds.len()];
        let indices = self.scope.iter().map(|&file| self.catalogue.picture_indices[file]);
        let videos = self.catalogue.videos.iter().filter(|(file, _)| self.scope.binary_search(file).is_ok());
        let frames =
            videos.flat_map(|(_, frames)| frames).filter_map(|frame| self.catalogue.find_picture_index(frame.picture));
        indices.chain(frames).for_each(|index| scoped[index] = log_odds[index]);
        scoped
    }

    /// Returns the log-odds of each picture, or negative infinity if it has no vector.
    fn compute_log_odds(&self, space: &EmbeddingSpace, model: &MatchModel) -> Result<Vec<f32>> {
        let (constants, pictures, searcher) = (&CONSTANTS.search, &self.catalogue.pictures, self.searcher);
        let compute_from_scores = |index: usize, photo_score: f32, region_score: Option<f32>| {
            let region_score =
                region_score.unwrap_or(constants.region_intercept + constants.region_slope * photo_score);
            (model.offsets[index] + model.photo_weight * photo_score + model.region_weight * region_score)
                .max(f32::NEG_INFINITY)
        };
        let cosines = searcher.compute_cosine_similarities(&space.descriptor, model.direction.view(), pictures, 0)?;
        let mut log_odds =
            Vec::from_iter(cosines.iter().enumerate().map(|(index, &cosine)| compute_from_scores(index, cosine, None)));
        let scoped_log_odds = self.restrict_to_scope(&log_odds);
        let mut shortlist = select_top_indices(&scoped_log_odds, MAX_SHORTLIST_LENGTH);
        let max_gain = (model.region_weight + 2.0 * model.hubness_weight) * constants.max_region_lead;
        shortlist.retain(|&index| scoped_log_odds[index] + max_gain >= constants.min_log_odds);
        shortlist.sort_unstable();

        let sample: Vec<PictureId> = pictures.iter().step_by(pictures.len() / MEAN_SAMPLE_SIZE + 1).copied().collect();
        let sample = if model.hubness_weight > 0.0 { &sample[..] } else { &[] };
        let mean = compute_mean_row(
            searcher.store.features().read_vectors(&space.descriptor, sample)?.select_present_rows().view(),
        );
        let exact_log_odds = map_chunks(searcher.config, &shortlist, SHORTLIST_BATCH_SIZE, |store, indices| {
            let chunk: Vec<PictureId> = indices.iter().map(|&index| pictures[index]).collect();
            let vectors = store.features().read_vectors(&space.descriptor, &chunk)?.values;
            let directions = model.direction.view().insert_axis(Axis(0));
            let regions = space
                .regions
                .as_ref()
                .map(|regions| compute_best_scores(store, &regions.descriptor, &chunk, directions))
                .transpose()?;
            let compute_exact = |(row, &index): (usize, &usize)| {
                let region_score = regions.as_ref().map(|scores| scores[[row, 0]]).filter(|score| !score.is_nan());
                let hubness = vectors.row(row).dot(&mean) - mean.dot(&mean);
                compute_from_scores(index, vectors.row(row).dot(&model.direction), region_score)
                    - model.hubness_weight * hubness
            };
            Ok(indices.iter().enumerate().map(compute_exact).collect())
        })?;
        shortlist.into_iter().zip(exact_log_odds).for_each(|(index, exact)| log_odds[index] = exact);
        Ok(log_odds)
    }
}

/// A step-up procedure, as Benjamini and Hochberg's: returns the lowest log-odds that pass the bound for their rank.
fn compute_threshold(log_odds: &[f32], constants: &SearchConstants) -> f32 {
    let mut candidates = Vec::from_iter(log_odds.iter().copied().filter(|&value| value >= constants.min_log_odds));
    candidates.sort_unstable_by(|left, right| right.total_cmp(left));
    let compute_bound = |rank: usize| {
        (constants.rarity_slope * (constants.neutral_share * log_odds.len() as f32 / (rank + 1) as f32).ln())
            .min(constants.max_log_odds)
    };
    (0..candidates.len())
        .rfind(|&rank| candidates[rank] >= compute_bound(rank))
        .map_or(f32::INFINITY, |rank| candidates[rank])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn weak_match_needs_a_small_library_or_many_like_it() {
        let count_matches = |photo_count: usize, log_odds: &[f32]| {
            let all = [log_odds, &vec![-9.0; photo_count - log_odds.len()]].concat();
            let threshold = compute_threshold(&all, &CONSTANTS.search);
            all.iter().filter(|&&value| value >= threshold).count()
        };
        assert_eq!(count_matches(20, &[0.5, -2.0]), 1);
        assert_eq!(count_matches(1_000_000, &[0.5]), 0);
        assert_eq!(count_matches(1_000_000, &[3.0, 0.5]), 1);
        assert_eq!(count_matches(1_000_000, &[0.5; 5000]), 5000);
    }
}
