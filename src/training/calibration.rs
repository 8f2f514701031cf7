//! Maps a model's scores to probabilities.

use ndarray::Array1;
use photogloss_algorithms::calibration::{Observation, PlattScaling, sigmoid};
use photogloss_algorithms::mixture::Mixture;

use super::sample::{SampleRow, Target, TrainingSample};
use super::siblings::Siblings;
use crate::models::constants::{CONSTANTS, NameConstants};

pub struct ScoredRow<'a> {
    pub row: &'a SampleRow,
    pub score: f32,
    pub weight: f32,
}

pub fn compute_name_penalty(rejection_count: f32) -> f32 {
    let NameConstants { penalty_base, penalty_gain, penalty_half_rejections, .. } = CONSTANTS.name;
    penalty_base + penalty_gain * rejection_count / (rejection_count + penalty_half_rejections)
}

pub fn collect_sorted_scores(held_out: &[ScoredRow], is_included: impl Fn(Target) -> bool) -> Vec<f32> {
    let rows = held_out.iter().filter(|scored| is_included(scored.row.target));
    let mut scores: Vec<f32> = rows.map(|scored| scored.score).collect();
    scores.sort_by(f32::total_cmp);
    scores
}

/// Platt scaling. Unlabelled rows take soft targets from the prior, and lose weight as rejections grow in number.
pub fn fit_scaling(sample: &TrainingSample, held_out: &[ScoredRow], has_dominant_descriptor: bool) -> PlattScaling {
    let get_threshold = |scaling: &PlattScaling| -scaling.intercept / scaling.slope;
    let prior = estimate_prior_scaling(held_out).map(|empirical| {
        let cluster = has_dominant_descriptor.then(|| estimate_cluster_scaling(held_out)).flatten();
        cluster.filter(|cluster| get_threshold(cluster) < get_threshold(&empirical)).unwrap_or(empirical)
    });
    let (positive_count, rejection_count) = (sample.positive_count as f32, sample.rejection_count as f32);
    // Platt's targets, which keep a perfect separation from giving probabilities of 0 and 1.
    let positive_target = (positive_count + 1.0) / (positive_count + 2.0);
    let rejected_target = 1.0 / (rejection_count.max(positive_count) + 2.0);
    let positive_weight = if prior.is_some() { (rejection_count / positive_count).min(1.0) } else { 1.0 };
    let half_rejections = CONSTANTS.calibration.background_half_rejections;
    let unlabelled_weight = half_rejections / (half_rejections + rejection_count);
    let create_observation = |&ScoredRow { row, score, weight }: &ScoredRow| {
        let (chance, weight) = match row.target {
            Target::Positive => (positive_target, weight * positive_weight),
            Target::Rejected => (rejected_target, weight),
            Target::Unlabelled => (sigmoid(prior?.compute_logit(score)), unlabelled_weight),
        };
        Some(Observation { score, target_probability: chance, weight })
    };
    PlattScaling::fit(&held_out.iter().filter_map(create_observation).collect::<Vec<_>>())
}

/// Positive and unlabelled rows do not determine a probability, so this scaling is empirical. `constants.toml` explains
/// its terms.
fn estimate_prior_scaling(held_out: &[ScoredRow]) -> Option<PlattScaling> {
    let constants = &CONSTANTS.calibration;
    let background = collect_sorted_scores(held_out, |target| target == Target::Unlabelled);
    if background.len() < CONSTANTS.validation.min_background_rows.max(1) {
        return None;
    }
    let positives = Array1::from(collect_sorted_scores(held_out, |target| target == Target::Positive));
    let (positive_mean, positive_count) = (positives.mean()?, positives.len() as f32);
    let siblings = Siblings::find(&background, positive_mean);
    let separation = (positive_mean - siblings.background_median).max(1e-3);
    let mut distances: Vec<f32> = background.iter().map(|score| (score - siblings.background_median).abs()).collect();
    distances.sort_by(f32::total_cmp);
    let deviation = (constants.mad_scale * distances[distances.len() / 2]).max(separation / constants.max_separation);
    let prior_variance = constants.prior_example_count * (constants.prior_deviation_share * separation).powi(2);
    let positive_deviation = ((positives.var(0.0) * positive_count + prior_variance) / (positive_count + 1.0)).sqrt();

    // Half of the unlabelled positives exceed the labelled ones' median, which estimates their number.
    let median_level = positives[positives.len() / 2] - separation / constants.median_tolerance_divisor;
    let count_above_median = background.iter().filter(|&&score| score > median_level).count();
    let compute_log_share = |count: usize| (count as f32 / background.len() as f32).ln();
    let prevalence = (compute_log_share(2 * count_above_median + 1) - constants.min_log_prevalence).max(0.0);
    let log_sibling_share = compute_log_share(siblings.count + 1).max(constants.min_log_sibling_share);
    let isolation =
        (siblings.isolation.clamp(constants.min_isolation, constants.max_isolation) / constants.min_isolation).ln();
    let lead = ((positive_mean - siblings.mean) / siblings.deviation).clamp(-1.0, constants.max_lead);
    let tightness = match siblings.count < CONSTANTS.siblings.min_count {
        true => (separation / deviation - constants.min_tight_separation).max(0.0),
        false => 0.0,
    };

    let background_slope = constants.score_weight / deviation;
    let positive_slope =
        (constants.example_weight + constants.isolated_example_weight * isolation) / positive_deviation;
    let intercept = constants.intercept
        - background_slope * siblings.background_median
        - positive_slope * positive_mean
        - constants.separation_weight * (separation / deviation).max(0.5).ln()
        + constants.prevalence_weight * prevalence.powi(2)
        - constants.sibling_weight * log_sibling_share
        + constants.tightness_weight * tightness
        + (constants.isolation_weight - constants.lead_weight * lead) * isolation;
    Some(PlattScaling { slope: background_slope + positive_slope, intercept })
}

/// Takes the background's photos at the positives' level for positives, as far down as they form a cluster of their own.
/// Returns `None` if the clusters overlap too much. `held_out` must have positive and unlabelled rows.
fn estimate_cluster_scaling(held_out: &[ScoredRow]) -> Option<PlattScaling> {
    let constants = &CONSTANTS.cluster;
    let background = collect_sorted_scores(held_out, |target| target == Target::Unlabelled);
    let positives = Array1::from(collect_sorted_scores(held_out, |target| target == Target::Positive));
    let mean = positives.mean()?;
    let separation = mean - background[background.len() / 2];
    let deviation = positives.std(0.0).max(constants.min_deviation_share * separation);
    let mixture_threshold = Mixture::fit(positives.as_slice()?, &background).map_or(f32::NEG_INFINITY, |mixture| {
        let share = constants.distance_base - constants.distance_overlap * mixture.compute_overlap(&background);
        mixture.positive_mean - share * (mixture.positive_mean - mixture.boundary)
    });
    let threshold = mixture_threshold.max(mean - (constants.max_deviations * deviation).min(separation / 2.0));
    let slope = constants.mean_log_odds / (mean - threshold);
    (threshold < mean).then_some(PlattScaling { slope, intercept: -slope * threshold })
}
