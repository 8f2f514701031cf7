//! Scores → predictions. Each stage processes only the pictures that the cheaper stages have accepted.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use photogloss_algorithms::calibration::logit;

use super::prefilter::LinearPrefilter;
use super::scorer::{Scorer, Scores};
use crate::database::{ConceptId, Frame, PictureId, Prediction, Store};
use crate::models::block_metric::BlockMetric;
use crate::models::chunk::{CHUNK_SIZE, FeatureChunk};
use crate::models::constants::CONSTANTS;
use crate::models::embedding_space::EmbeddingSpace;
use crate::models::model::Model;
use crate::models::zero_shot::find_blank_photos;
use crate::plugin_host::registry::PluginRegistry;

/// Allows for rounding between the threshold's log-odds and the confidence.
const LOG_ODDS_TOLERANCE: f32 = 0.01;

/// A confidence from this share of the threshold up is a suggestion.
const SUGGESTION_SHARE: f32 = 0.5;

/// Some concepts' models, ready to run.
pub struct Predictor {
    pub concepts: Vec<ConceptId>,
    scorer: Scorer,
    prefilter: Option<LinearPrefilter>,
    threshold: f32,
    /// The log-odds of the least confident suggestion, less `LOG_ODDS_TOLERANCE`.
    min_log_odds: f32,
}

/// The inputs of prediction.
pub struct ScoringContext<'a> {
    pub store: &'a Store,
    pub plugins: &'a PluginRegistry,
    pub space: Option<&'a EmbeddingSpace>,
}

impl Predictor {
    pub fn new(context: &ScoringContext, models: Vec<(ConceptId, Model)>, threshold: f32) -> Result<Self> {
        let (concepts, models): (_, Vec<_>) = models.into_iter().unzip();
        let min_confidence = SUGGESTION_SHARE * threshold;
        let prefilter = context.space.and_then(|space| LinearPrefilter::for_models(space, &models));
        Ok(Self {
            concepts,
            scorer: Scorer::new(context.store, context.space, models)?,
            prefilter,
            threshold,
            min_log_odds: logit(min_confidence) - LOG_ODDS_TOLERANCE,
        })
    }

    /// Returns the predictions to store: those that annotate or nearly do, and those of labelled pictures. A video gets
    /// those of its most confident frames.
    pub fn predict(&self, context: &ScoringContext, pictures: &[PictureId]) -> Result<Vec<Prediction>> {
        let answers = context.store.labels().list_effective_values(&self.concepts, pictures)?;
        let labelled: HashSet<PictureId> = answers.values().flat_map(HashMap::keys).copied().collect();
        let mut accepted = context.store.frames().list(pictures)?;
        let has_videos = accepted.len() > pictures.len();
        let mut is_accepted =
            apply_prefilter(self.prefilter.as_ref(), context.store, &list_pictures(&accepted))?.into_iter();
        accepted.retain(|frame| is_accepted.next() == Some(true) || labelled.contains(&frame.owner));
        let mut predictions = Vec::new();
        for frames in accepted.chunks(CHUNK_SIZE) {
            let pictures = list_pictures(frames);
            let scores = self.scorer.score_chunk(context.plugins, &mut FeatureChunk::new(context.store, &pictures))?;
            let is_candidate = |&(index, frame): &(usize, Frame)| {
                let reaches_threshold = |(model, scores)| compute_log_odds(model, scores, index) >= self.min_log_odds;
                labelled.contains(&frame.owner) || self.scorer.models.iter().zip(&scores).any(reaches_threshold)
            };
            let candidates: Vec<_> = frames.iter().copied().enumerate().filter(is_candidate).collect();
            self.append_predictions(context, &answers, &scores, &candidates, &mut predictions)?;
        }
        if has_videos {
            let get_key = |prediction: &Prediction| (prediction.concept, prediction.picture);
            predictions.sort_by(|left, right| {
                get_key(left).cmp(&get_key(right)).then(right.confidence.total_cmp(&left.confidence))
            });
            predictions.dedup_by_key(|prediction| get_key(prediction));
        }
        Ok(predictions)
    }

    /// Each of `candidates` is a frame with its index in `scores`.
    fn append_predictions(
        &self,
        context: &ScoringContext,
        answers: &HashMap<ConceptId, HashMap<PictureId, bool>>,
        scores: &[Scores],
        candidates: &[(usize, Frame)],
        predictions: &mut Vec<Prediction>,
    ) -> Result<()> {
        let pictures: Vec<PictureId> = candidates.iter().map(|(_, frame)| frame.picture).collect();
        let compute_frame_penalty = |(_, frame): &(usize, Frame)| CONSTANTS.video.compute_penalty(frame.frame_count);
        let frame_penalties = Vec::from_iter(candidates.iter().map(compute_frame_penalty));
        let mut chunk = FeatureChunk::new(context.store, &pictures);
        let penalties = self.scorer.compute_rejection_penalties(&mut chunk)?;
        let blank_flags = list_blank_flags(context.space, &mut chunk)?;
        let models = self.concepts.iter().zip(&self.scorer.models);
        for (((&concept, model), scores), penalties) in models.zip(scores).zip(penalties) {
            let answers = answers.get(&concept);
            let get_answer = |picture: PictureId| answers?.get(&picture).copied();
            let (first_index, mut frame_pictures) = (predictions.len(), Vec::new());
            for (row, &(index, frame @ Frame { owner: picture, .. })) in candidates.iter().enumerate() {
                if scores.fused[index].is_nan() {
                    continue;
                }
                let log_odds = compute_log_odds(model, scores, index) - frame_penalties[row];
                if log_odds < self.min_log_odds && get_answer(picture).is_none() {
                    continue;
                }
                let confidence = model.confidence.compute_confidence(log_odds, penalties[row], blank_flags[row]);
                let confidence = model.confidence.cap_confidence(confidence, self.threshold);
                let annotates = confidence >= self.threshold && !model.confidence.is_suggestion_only;
                let is_suggestion = !annotates && get_answer(picture).is_none();
                if !is_suggestion || confidence >= SUGGESTION_SHARE * self.threshold {
                    let experts =
                        scores.experts.iter().filter(|_| !is_suggestion).map(|expert| expert[index]).collect();
                    let blocks = Box::default();
                    predictions.push(Prediction {
                        concept,
                        picture,
                        confidence,
                        annotates,
                        is_suggestion,
                        experts,
                        blocks,
                        region: scores.rects.get(&index).copied(),
                        video_offset_seconds: frame.offset_seconds,
                    });
                    frame_pictures.push(frame.picture);
                }
            }
            if let Some(metric) = &model.metric {
                let is_positive = |(prediction, _): &(&mut Prediction, PictureId)| {
                    get_answer(prediction.picture).unwrap_or(prediction.annotates)
                };
                let pairs = predictions[first_index..].iter_mut().zip(frame_pictures);
                let (positives, pictures): (_, Vec<_>) = pairs.filter(is_positive).unzip();
                self.assign_blocks(context, metric, positives, &pictures)?;
            }
        }
        Ok(())
    }

    /// Sets each prediction's blocks to those within the metric's radius, or to the nearest if there are none.
    fn assign_blocks(
        &self,
        context: &ScoringContext,
        metric: &BlockMetric,
        predictions: Vec<&mut Prediction>,
        pictures: &[PictureId],
    ) -> Result<()> {
        let mut chunk = FeatureChunk::new(context.store, pictures);
        let distances = metric.compute_distances(context.plugins, &self.scorer.descriptors, &mut chunk)?;
        for (prediction, distances) in predictions.into_iter().zip(distances.outer_iter()) {
            let max_distance = distances.fold(f32::NAN, |nearest, &distance| nearest.min(distance)).max(metric.radius);
            prediction.blocks =
                (0..).zip(distances.iter().copied()).filter(|&(_, distance)| distance <= max_distance).collect();
        }
        Ok(())
    }
}

pub(super) fn list_pictures(frames: &[Frame]) -> Vec<PictureId> {
    frames.iter().map(|frame| frame.picture).collect()
}

fn apply_prefilter(prefilter: Option<&LinearPrefilter>, store: &Store, pictures: &[PictureId]) -> Result<Vec<bool>> {
    prefilter.map_or_else(|| Ok(vec![true; pictures.len()]), |prefilter| prefilter.test_pictures(store, pictures))
}

/// Returns whether each picture of `chunk` is blank.
pub(super) fn list_blank_flags(space: Option<&EmbeddingSpace>, chunk: &mut FeatureChunk) -> Result<Vec<bool>> {
    let Some(space) = space else { return Ok(vec![false; chunk.pictures.len()]) };
    let vectors = chunk.get_vectors(&space.descriptor)?;
    let flags = find_blank_photos(space, vectors.values.view()).into_iter().zip(&vectors.present);
    Ok(flags.map(|(is_blank, &is_present)| is_blank && is_present).collect())
}

/// Returns the log-odds of the picture at `index` in `scores`.
pub(super) fn compute_log_odds(model: &Model, scores: &Scores, index: usize) -> f32 {
    let name_log_odds = scores.name_log_odds.as_ref().filter(|_| model.confidence.name.is_some());
    compute_gated_log_odds(model, scores, index, name_log_odds.map(|values| values[index]))
}

/// Below the gate, only `name_log_odds` counts.
pub(super) fn compute_gated_log_odds(model: &Model, scores: &Scores, index: usize, name_log_odds: Option<f32>) -> f32 {
    let is_below_gate =
        model.confidence.gate.is_some_and(|gate| model.compute_linear_score(&scores.experts, index) < gate);
    model.confidence.compute_log_odds(name_log_odds, (!is_below_gate).then(|| scores.fused[index]))
}
