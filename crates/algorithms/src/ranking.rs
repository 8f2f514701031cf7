//! Ranking metrics.

/// The labels of held-out photos.
#[derive(Clone, Debug, Default)]
pub struct GroundTruth {
    pub is_positive: Vec<bool>,
    /// The number of photos that each row represents, which is above 1 where a class was subsampled.
    pub weights: Vec<f32>,
}

/// A positive row, with the weighted counts at the threshold that just includes it.
struct RankedPositive {
    row: usize,
    true_positives: f64,
    false_positives: f64,
}

impl GroundTruth {
    pub fn unweighted(positive: Vec<bool>) -> Self {
        Self { weights: vec![1.0; positive.len()], is_positive: positive }
    }

    pub fn count_positives(&self) -> usize {
        self.is_positive.iter().filter(|&&positive| positive).count()
    }

    pub fn count_negatives(&self) -> usize {
        self.is_positive.len() - self.count_positives()
    }

    /// The 11-point interpolated average precision: the mean, over recall 0, 0.1 … 1, of the maximum precision at that
    /// recall or higher.
    pub fn compute_iap(&self, scores: &[f32]) -> f32 {
        let ranked_positives = self.rank_positives(scores);
        let Some(&RankedPositive { true_positives: total_positives, .. }) = ranked_positives.last() else { return 0.0 };
        let mut max_precisions = [0.0_f64; 11];
        for RankedPositive { true_positives, false_positives, .. } in ranked_positives {
            let recall_level = (10.0 * true_positives / total_positives + 1e-9) as usize;
            max_precisions[recall_level] =
                max_precisions[recall_level].max(true_positives / (true_positives + false_positives));
        }
        let interpolated = max_precisions.iter().rev().scan(0.0_f64, |max_precision, &precision| {
            *max_precision = max_precision.max(precision);
            Some(*max_precision)
        });
        (interpolated.sum::<f64>() / 11.0) as f32
    }

    /// For each positive in row order, `-ln(false positive rate + 0.02)`. It is less sensitive than iAP to the top
    /// ranks, where unlabelled positives add noise.
    pub fn compute_rank_scores(&self, scores: &[f32]) -> Vec<f32> {
        let total_negatives: f32 = self
            .weights
            .iter()
            .zip(&self.is_positive)
            .filter(|&(_, &positive)| !positive)
            .map(|(weight, _)| weight)
            .sum();
        let mut ranked_positives = self.rank_positives(scores);
        ranked_positives.sort_by_key(|positive| positive.row);
        ranked_positives
            .iter()
            .map(|positive| -(positive.false_positives as f32 / total_negatives.max(1.0) + 0.02).ln())
            .collect()
    }

    /// The probability that a positive is ranked above a negative, ignoring `weights`.
    pub fn compute_auc(&self, scores: &[f32]) -> f32 {
        let classes: Vec<f64> = self.is_positive.iter().map(|&positive| f64::from(positive)).collect();
        let scores: Vec<f64> = scores.iter().map(|&score| if score.is_nan() { 0.0 } else { score.into() }).collect();
        if self.count_positives() * self.count_negatives() == 0 {
            0.5
        } else {
            smartcore::metrics::roc_auc_score(&classes, &scores) as f32
        }
    }

    /// The positives in descending order of score. Negatives rank first in a tie, and a missing score (NaN) counts as
    /// zero, the average score.
    fn rank_positives(&self, scores: &[f32]) -> Vec<RankedPositive> {
        let compute_sort_key = |row: usize| {
            let bits = (if scores[row].is_nan() { 0.0 } else { scores[row] + 0.0 }).to_bits();
            let descending_bits = if bits >> 31 == 0 { !bits ^ 1 << 31 } else { bits };
            u64::from(descending_bits) << 32 | u64::from(self.is_positive[row]) << 31 | row as u64
        };
        let mut order: Vec<u64> = (0..scores.len()).map(compute_sort_key).collect();
        order.sort_unstable();
        let (mut true_positives, mut false_positives, mut ranked_positives) = (0.0, 0.0, Vec::new());
        for row in order.into_iter().map(|key| key as usize & 0x7fff_ffff) {
            if self.is_positive[row] {
                true_positives += f64::from(self.weights[row]);
                ranked_positives.push(RankedPositive { row, true_positives, false_positives });
            } else {
                false_positives += f64::from(self.weights[row]);
            }
        }
        ranked_positives
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn iap_matches_a_worked_example() {
        // Hits at ranks 1, 3 and 6: precision 1 up to recall 0.3, 2/3 up to 0.6, and 1/2 beyond.
        let truth = GroundTruth::unweighted(vec![true, false, true, false, false, true, false]);
        let iap = truth.compute_iap(&[3.0, 2.0, 0.5, 0.0, -1.0, -2.0, -3.0]);
        assert!((iap - (4.0 + 3.0 * 2.0 / 3.0 + 4.0 * 0.5) / 11.0).abs() < 1e-6);
    }

    #[test]
    fn iap_of_constant_scores_is_the_positive_rate() {
        assert_eq!(GroundTruth::unweighted(vec![true, false, false, false]).compute_iap(&[1.0; 4]), 0.25);
    }

    #[test]
    fn iap_treats_a_weight_as_a_repeat_count() {
        let weighted = GroundTruth { is_positive: vec![true, false, true], weights: vec![1.0, 3.0, 1.0] };
        let repeated = GroundTruth::unweighted(vec![true, false, false, false, true]);
        assert_eq!(weighted.compute_iap(&[3.0, 2.0, 1.0]), repeated.compute_iap(&[3.0, 2.0, 2.0, 2.0, 1.0]));
    }

    #[test]
    fn auc_counts_concordant_pairs_and_half_of_the_ties() {
        let truth = GroundTruth::unweighted(vec![true, false, true, false]);
        assert_eq!(truth.compute_auc(&[3.0, 2.0, 1.0, 1.0]), 2.5 / 4.0);
        assert_eq!(GroundTruth::unweighted((0..9000).map(|row| row % 3 == 0).collect()).compute_auc(&[1.0; 9000]), 0.5);
    }
}
