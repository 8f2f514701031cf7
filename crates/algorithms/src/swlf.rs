//! Selective Weighted Late Fusion (Liu et al., 2012): selects and weights the experts of a concept.

use ndarray::Array1;
use serde::{Deserialize, Serialize};

use super::matrix::argsort_descending;
use super::ranking::GroundTruth;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Variant {
    /// Not in the paper: see [`ValidationScores::compute_shrunk_weights`].
    Shrunk,
    /// The N best experts, with one N for all concepts.
    Fn,
    /// The N best experts, with an N for each concept.
    Vn,
    /// N experts by sequential forward selection, with one N for all concepts.
    Sfs,
}

impl Variant {
    /// The name in the configuration and in reports.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Shrunk => "shrunk",
            Self::Fn => "fn",
            Self::Vn => "vn",
            Self::Sfs => "sfs",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Rule {
    Weighted,
    Mean,
    Min,
    Max,
}

impl Rule {
    /// The name in the configuration and in reports.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Weighted => "weighted",
            Self::Mean => "mean",
            Self::Min => "min",
            Self::Max => "max",
        }
    }

    pub const ALL: [Self; 4] = [Self::Weighted, Self::Mean, Self::Min, Self::Max];

    /// Fuses one photo's (weight, score) pairs. Missing scores (NaN) are skipped, so a photo is not penalised for
    /// lacking text. Returns NaN if all are missing.
    pub fn fuse(self, experts: impl Iterator<Item = (f32, f32)>) -> f32 {
        let scored = experts.filter(|&(weight, score)| weight > 0.0 && !score.is_nan());
        let accumulate = |(sum, total): (f32, f32), (weight, score): (f32, f32)| (sum + weight * score, total + weight);
        let (sum, total) = match self {
            Self::Weighted => scored.fold((0.0, 0.0), accumulate),
            Self::Mean => scored.map(|(_, score)| (1.0, score)).fold((0.0, 0.0), accumulate),
            Self::Min => (scored.map(|(_, score)| score).fold(f32::NAN, f32::min), 1.0),
            Self::Max => (scored.map(|(_, score)| score).fold(f32::NAN, f32::max), 1.0),
        };
        sum / total
    }

    /// Fuses `scores[expert][photo]` for every photo.
    pub fn fuse_all(self, weights: &[f32], scores: &[impl AsRef<[f32]>]) -> Vec<f32> {
        let used: Vec<(f32, &[f32])> = weights
            .iter()
            .zip(scores)
            .filter(|(weight, _)| **weight > 0.0)
            .map(|(weight, scores)| (*weight, scores.as_ref()))
            .collect();
        let photo_count = scores.first().map_or(0, |scores| scores.as_ref().len());
        (0..photo_count).map(|photo| self.fuse(used.iter().map(|(weight, scores)| (*weight, scores[photo])))).collect()
    }
}

/// One concept's experts, with their scores on validation photos.
pub struct ValidationScores<'a> {
    truth: &'a GroundTruth,
    scores: Vec<&'a [f32]>,
    pub iaps: Vec<f32>,
}

/// The order in which a published variant selects experts, and the validation iAP of each prefix of that order.
pub struct SelectionPath {
    pub order: Vec<usize>,
    pub curve: Vec<f32>,
}

/// The fractions of the total weight that one step of the shrunk variant may move to an expert.
const STEP_SIZES: [f32; 4] = [0.08, 0.2, 0.4, 0.7];
const MAX_STEP_COUNT: usize = 6;
/// A step must increase iAP by `MIN_GAIN_FACTOR / sqrt(independent_example_count)`.
const MIN_GAIN_FACTOR: f32 = 0.05;

impl<'a> ValidationScores<'a> {
    pub fn new(truth: &'a GroundTruth, scores: Vec<&'a [f32]>) -> Self {
        Self { iaps: scores.iter().map(|scores| truth.compute_iap(scores)).collect(), truth, scores }
    }

    pub fn fuse_scores(&self, rule: Rule, weights: &[f32]) -> Vec<f32> {
        rule.fuse_all(weights, &self.scores)
    }

    pub fn compute_fused_iap(&self, weights: &[f32]) -> f32 {
        self.truth.compute_iap(&self.fuse_scores(Rule::Weighted, weights))
    }

    /// The paper's weights: the iAPs of the `selected` experts, normalised to sum to 1.
    pub fn compute_weights(&self, selected: &[usize]) -> Vec<f32> {
        let get_iap = |expert: usize| self.iaps[expert].max(f32::EPSILON);
        let total: f32 = selected.iter().map(|&expert| get_iap(expert)).sum();
        (0..self.iaps.len())
            .map(|expert| if selected.contains(&expert) { get_iap(expert) / total } else { 0.0 })
            .collect()
    }

    pub fn compute_selection_path(&self, variant: Variant, rule: Rule) -> SelectionPath {
        let mut order = argsort_descending(&self.iaps);
        let compute_iap =
            |selected: &[usize]| self.truth.compute_iap(&self.fuse_scores(rule, &self.compute_weights(selected)));
        let mut curve = Vec::new();
        for selected_count in 0..order.len() {
            let candidates = if variant == Variant::Sfs {
                &order[selected_count..]
            } else {
                &order[selected_count..=selected_count]
            };
            let iaps: Vec<f32> =
                candidates.iter().map(|&next| compute_iap(&[&order[..selected_count], &[next]].concat())).collect();
            let best = argsort_descending(&iaps)[0];
            order[selected_count..=selected_count + best].rotate_right(1);
            curve.push(iaps[best]);
        }
        SelectionPath { order, curve }
    }

    /// Forward selection with replacement, starting from `default_weights`, which gives finer weights than the paper's.
    /// Among many experts some gain by chance, so each step must pass a paired t-test. An expert whose weight is zero
    /// must also gain its value in `entry_penalties`.
    pub fn compute_shrunk_weights(
        &self,
        default_weights: &[f32],
        entry_penalties: &[f32],
        independent_example_count: usize,
    ) -> Vec<f32> {
        let example_count = independent_example_count.max(1) as f32;
        let mut weights = default_weights.to_vec();
        for _ in 0..MAX_STEP_COUNT {
            let fused = self.fuse_scores(Rule::Weighted, &weights);
            let (iap, rank_scores) = (self.truth.compute_iap(&fused), self.truth.compute_rank_scores(&fused));
            let steps = (0..weights.len()).flat_map(|expert| STEP_SIZES.map(|step_size| (expert, step_size)));
            let accepted_steps = steps.filter_map(|(expert, step_size)| {
                let candidate_weights = shift_weights(&weights, expert, step_size);
                let fused = self.fuse_scores(Rule::Weighted, &candidate_weights);
                let penalty = if weights[expert] > 0.0 { 0.0 } else { entry_penalties[expert] };
                let margin = self.truth.compute_iap(&fused) - iap - MIN_GAIN_FACTOR / example_count.sqrt() - penalty;
                (margin > 0.0
                    && passes_paired_t_test(&rank_scores, &self.truth.compute_rank_scores(&fused), example_count))
                .then_some((margin, candidate_weights))
            });
            match accepted_steps.reduce(|best, next| if next.0 > best.0 { next } else { best }) {
                Some((_, candidate_weights)) => weights = candidate_weights,
                None => break,
            }
        }
        weights
    }
}

/// Returns `weights`, which sum to 1, with the fraction `share` of each moved to `expert`.
pub fn shift_weights(weights: &[f32], expert: usize, share: f32) -> Vec<f32> {
    let mut shifted: Vec<f32> = weights.iter().map(|weight| weight * (1.0 - share)).collect();
    shifted[expert] += share;
    shifted
}

/// One-sided paired t-test of `after - before`. The critical value is `2.5 + 15 / example_count`.
fn passes_paired_t_test(before: &[f32], after: &[f32], independent_example_count: f32) -> bool {
    let gains: Array1<f32> = after.iter().zip(before).map(|(after, before)| after - before).collect();
    let example_count = independent_example_count.min(gains.len() as f32);
    let Some(mean) = gains.mean() else { return false };
    mean * example_count.sqrt() > (2.5 + 15.0 / example_count) * (gains.std(0.0) + 1.0 / example_count)
}

/// The paper's stopping rule: N increases from `min_count`, which is at least 1, while the mean iAP of `curves` increases.
pub fn select_expert_count(curves: &[impl AsRef<[f32]>], min_count: usize) -> usize {
    let mean = compute_mean_curve(curves);
    min_count + mean.windows(2).skip(min_count - 1).take_while(|pair| pair[1] > pair[0]).count()
}

/// The element-wise mean. A shorter curve is padded with its last value.
pub fn compute_mean_curve(curves: &[impl AsRef<[f32]>]) -> Vec<f32> {
    let curves: Vec<&[f32]> = curves.iter().map(AsRef::as_ref).filter(|curve| !curve.is_empty()).collect();
    let max_length = curves.iter().map(|curve| curve.len()).max().unwrap_or(0);
    (0..max_length)
        .map(|index| curves.iter().map(|curve| curve[index.min(curve.len() - 1)]).sum::<f32>() / curves.len() as f32)
        .collect()
}

impl SelectionPath {
    /// The experts that `variant` selects. `shared_count` is the N that all concepts share.
    pub fn select_experts(&self, variant: Variant, shared_count: usize, min_count: usize) -> &[usize] {
        let count = if variant == Variant::Vn { select_expert_count(&[&self.curve], min_count) } else { shared_count };
        &self.order[..count.max(min_count).min(self.order.len())]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two strong experts with correlated errors, a weaker independent one, and pure noise.
    fn generate_experts(photo_count: usize, seed: u64) -> (GroundTruth, [Vec<f32>; 4]) {
        let mut random = fastrand::Rng::with_seed(seed);
        let positive: Vec<bool> = (0..photo_count).map(|photo| photo % 5 == 0).collect();
        let mut generate_scores = |signal: f32| -> Vec<f32> {
            let mut noise = || (0..12).map(|_| random.f32()).sum::<f32>() - 6.0;
            positive.iter().map(|&is_positive| signal * f32::from(is_positive) + noise()).collect()
        };
        let strong = generate_scores(2.0);
        let correlated = strong.iter().zip(generate_scores(0.0)).map(|(score, noise)| score + 0.2 * noise).collect();
        let scores = [strong, correlated, generate_scores(1.5), generate_scores(0.0)];
        (GroundTruth::unweighted(positive), scores)
    }

    #[test]
    fn rules_match_their_definitions_and_skip_nan_scores() {
        let scores = [(0.75, 2.0), (0.25, -2.0), (0.5, f32::NAN), (0.0, 9.0)];
        assert_eq!(Rule::ALL.map(|rule| rule.fuse(scores.into_iter())), [1.0, 0.0, -2.0, 2.0]);
    }

    #[test]
    fn fn_orders_by_individual_iap_and_sfs_by_marginal_gain() {
        let (truth, scores) = generate_experts(3000, 1);
        let validation = ValidationScores::new(&truth, scores.iter().map(Vec::as_slice).collect());
        assert_eq!(validation.compute_selection_path(Variant::Fn, Rule::Weighted).order, [0, 1, 2, 3]);
        assert_eq!(validation.compute_selection_path(Variant::Sfs, Rule::Weighted).order[..2], [0, 2]);
        let weights = validation.compute_weights(&[0, 2]);
        assert!((weights[0] - validation.iaps[0] / (validation.iaps[0] + validation.iaps[2])).abs() < 1e-6);
    }

    #[test]
    fn expert_count_stops_at_the_first_step_without_gain() {
        assert_eq!(select_expert_count(&[vec![0.5, 0.6, 0.5, 0.9], vec![0.3, 0.3, 0.35]], 1), 2);
        assert_eq!(select_expert_count(&[vec![0.3, 0.3, 0.35]], 1), 1);
        assert_eq!(select_expert_count(&[vec![0.5, 0.3, 0.35, 0.2]], 2), 3);
    }

    #[test]
    fn shrunk_weights_require_a_significant_gain_above_the_entry_penalty() {
        let (truth, scores) = generate_experts(3000, 1);
        let validation = ValidationScores::new(&truth, scores.iter().map(Vec::as_slice).collect());
        let default_weights = [1.0, 0.0, 0.0, 0.0];
        let weights = validation.compute_shrunk_weights(&default_weights, &[0.0; 4], 600);
        assert!(weights[2] > 0.3 && weights[3] == 0.0, "{weights:?}");
        assert_eq!(validation.compute_shrunk_weights(&default_weights, &[0.0; 4], 2), default_weights);
        assert_eq!(validation.compute_shrunk_weights(&default_weights, &[0.0, 0.0, 0.3, 0.0], 600), default_weights);
    }
}
