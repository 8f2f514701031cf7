//! A concept's siblings: the unlabelled photos that score much as its examples do. For black cows, these are all cows.

use ndarray::Array1;
use photogloss_algorithms::swlf::Rule;

use super::job::TrainingJob;
use super::sample::Target;
use crate::models::constants::{CONSTANTS, SiblingConstants};

/// The statistics of the fused scores from `min_score` up.
pub struct Siblings {
    pub background_median: f32,
    /// Halfway from the background's median to the examples' mean.
    min_score: f32,
    pub count: usize,
    pub mean: f32,
    pub deviation: f32,
    /// How many of their standard deviations they lie above the background's median. It is high for a cluster of its
    /// own, low for the background's tail, and 0 if they are too few.
    pub isolation: f32,
}

impl Siblings {
    /// `background` is sorted and not empty.
    pub fn find(background: &[f32], example_mean: f32) -> Self {
        let background_median = background[background.len() / 2];
        let min_score = background_median.midpoint(example_mean);
        let scores = Array1::from_iter(background.iter().copied().filter(|&score| score > min_score));
        let (count, mean) = (scores.len(), scores.mean().unwrap_or(example_mean));
        let deviation = if count > 1 { scores.std(0.0).max(1e-6) } else { 1.0 };
        let isolation =
            if count >= CONSTANTS.siblings.min_count { (mean - background_median) / deviation } else { 0.0 };
        Self { background_median, min_score, count, mean, deviation, isolation }
    }
}

/// If the siblings form a cluster, adds to the `weights` of the experts that score the examples above it. Returns each
/// such expert's lead, in the siblings' standard deviations. An expert with `is_eligible` false keeps its share.
pub fn shift_weights_against_siblings(
    job: &TrainingJob,
    is_eligible: impl Fn(usize) -> bool,
    weights: &mut [f32],
) -> Vec<Option<f32>> {
    let SiblingConstants { min_isolation, chance_lead, max_lead, min_deviation, gain, .. } = CONSTANTS.siblings;
    let (sample, mut leads) = (&job.sample, vec![None; weights.len()]);
    let scores: Vec<&[f32]> = job.candidates.iter().map(|candidate| &candidate.scores[..]).collect();
    let fused = Rule::Weighted.fuse_all(weights, &scores);
    let list_rows = |target: Target| {
        let mut rows = sample.list_validation_indices();
        rows.retain(|&row| sample.rows[row].target == target && !fused[row].is_nan());
        rows
    };
    let select = |scores: &[f32], rows: &[usize]| Array1::from_iter(rows.iter().map(|&row| scores[row]));
    let (examples, mut sibling_rows) = (list_rows(Target::Positive), list_rows(Target::Unlabelled));
    let mut background = select(&fused, &sibling_rows).to_vec();
    background.sort_by(f32::total_cmp);
    let Some(example_mean) = select(&fused, &examples).mean().filter(|_| !background.is_empty()) else { return leads };
    let siblings = Siblings::find(&background, example_mean);
    if siblings.isolation < min_isolation {
        return leads;
    }
    sibling_rows.retain(|&row| fused[row] > siblings.min_score);
    let (mut additions, mut total_excess) = (vec![0.0; weights.len()], 0.0);
    for (index, scores) in scores.iter().enumerate().filter(|&(index, _)| is_eligible(index)) {
        let (sibling_scores, example_scores) = (select(scores, &sibling_rows), select(scores, &examples));
        let deviation = sibling_scores.std(0.0).max(min_deviation);
        let lead =
            (example_scores.sum() / examples.len() as f32 - sibling_scores.sum() / siblings.count as f32) / deviation;
        let min_lead = chance_lead / (sample.count_events() as f32).sqrt();
        // An expert that lacks a score for one of these rows has a lead of NaN.
        if lead > min_lead {
            let excess = lead.min(max_lead) - min_lead;
            (leads[index], additions[index]) = (Some(lead), excess / deviation);
            total_excess += excess;
        }
    }
    let scale = gain * siblings.deviation / f32::max(total_excess, 1.0);
    let total = weights.iter().sum::<f32>() + scale * additions.iter().sum::<f32>();
    weights.iter_mut().zip(additions).for_each(|(weight, addition)| *weight = (*weight + scale * addition) / total);
    leads
}
