//! How well scores explain which photos are labelled positive, when the other photos include unlabelled positives.

use ndarray::Array1;

use super::calibration::sigmoid;

/// The fractions of the other photos that may lie above the concept's threshold.
const PREVALENCES: [f32; 12] = [0.5, 0.35, 0.25, 0.18, 0.125, 0.09, 0.06, 0.04, 0.025, 0.015, 0.008, 0.004];
/// The slopes of the log-odds at that threshold, per standard deviation of the other photos' scores.
const SLOPES: [f32; 4] = [2.0, 6.0, 18.0, 54.0];
/// The probability that a label is on a random photo, which bounds the cost of one outlier.
const MISLABEL_RATE: f32 = 0.03;

/// Returns the log Bayes factor, in nats, of "labels are drawn in proportion to a logistic function of the score" against
/// "labels are drawn at random", averaged over the function's threshold and slope.
///
/// A perfect score gains about `-ln(prevalence)` for each example, however unlabelled positives rank among the examples.
/// `example_weights` is above 0 for a labelled positive and 0 for any other row. Rows with a NaN score are skipped.
pub fn compute_evidence(scores: &[f32], example_weights: &[f32]) -> f32 {
    let rows = scores.iter().copied().zip(example_weights.iter().copied()).filter(|(score, _)| !score.is_nan());
    let (examples, others): (Vec<_>, Vec<_>) = rows.partition(|&(_, weight)| weight > 0.0);
    let mut others: Vec<f32> = others.into_iter().map(|(score, _)| score).collect();
    if examples.is_empty() || others.is_empty() {
        return 0.0;
    }
    others.sort_by(|left, right| right.total_cmp(left));
    let deviation = Array1::from(others.clone()).std(0.0).max(1e-6);
    let row_count = (others.len() + examples.len()) as f32;
    let compute_log_likelihood = |(prevalence, slope): (f32, f32)| {
        let threshold = others[(prevalence * others.len() as f32) as usize];
        let compute_probability = |score: f32| sigmoid((slope * (score - threshold) / deviation).clamp(-30.0, 30.0));
        let all_scores = others.iter().copied().chain(examples.iter().map(|&(score, _)| score));
        let mean_probability = all_scores.map(compute_probability).sum::<f32>() / row_count;
        let compute_term = |&(score, weight): &(f32, f32)| {
            weight * (MISLABEL_RATE + (1.0 - MISLABEL_RATE) * compute_probability(score) / mean_probability).ln()
        };
        examples.iter().map(compute_term).sum::<f32>()
    };
    let grid = PREVALENCES.into_iter().flat_map(|prevalence| SLOPES.map(|slope| (prevalence, slope)));
    let log_likelihoods: Vec<f32> = grid.map(compute_log_likelihood).collect();
    let maximum = log_likelihoods.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    let sum: f32 = log_likelihoods.iter().map(|value| (value - maximum).exp()).sum();
    maximum + (sum / log_likelihoods.len() as f32).ln()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ranking::GroundTruth;

    /// 1,000 rows, of which the first 200 are positives and the first 10 are labelled.
    fn generate_scores(separation: f32, seed: u64) -> (Vec<f32>, Vec<f32>) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut generate_noise = || (0..12).map(|_| random.f32()).sum::<f32>() - 6.0;
        (0..1000).map(|row| (generate_noise() + separation * f32::from(row < 200), f32::from(row < 10))).unzip()
    }

    #[test]
    fn perfect_scores_gain_the_log_of_the_inverse_prevalence_for_each_example() {
        let scores: Vec<f32> = (0..1000).map(|row| f32::from(row < 200)).collect();
        let weights: Vec<f32> = (0..1000).map(|row| f32::from(row < 100)).collect();
        let expected = 100.0 * (MISLABEL_RATE + (1.0 - MISLABEL_RATE) / 0.2).ln();
        let actual = compute_evidence(&scores, &weights);
        assert!(actual < expected && actual > expected - 2.0, "{actual} {expected}");
    }

    /// By Markov's inequality, a Bayes factor exceeds `e^3` by chance with a probability of at most `e^-3`.
    #[test]
    fn random_scores_rarely_have_evidence() {
        let has_evidence = |&seed: &u64| {
            let (scores, weights) = generate_scores(0.0, seed);
            compute_evidence(&scores, &weights) > 3.0
        };
        assert!((0..200).filter(has_evidence).count() <= 10);
    }

    #[test]
    fn evidence_prefers_the_better_expert_more_often_than_iap() {
        let (mut evidence_count, mut iap_count) = (0, 0);
        for seed in 0..100 {
            let ((perfect, weights), (mediocre, _)) = (generate_scores(8.0, seed), generate_scores(1.5, seed + 100));
            let truth = GroundTruth::unweighted(weights.iter().map(|&weight| weight > 0.0).collect());
            evidence_count += u32::from(compute_evidence(&perfect, &weights) > compute_evidence(&mediocre, &weights));
            iap_count += u32::from(truth.compute_iap(&perfect) > truth.compute_iap(&mediocre));
        }
        assert!(evidence_count >= 95 && iap_count < 80, "{evidence_count} {iap_count}");
    }

    #[test]
    fn constant_or_missing_scores_have_no_evidence() {
        let weights = [1.0, 1.0, 0.0, 0.0, 0.0];
        assert!(compute_evidence(&[2.0; 5], &weights).abs() < 1e-5);
        assert_eq!(compute_evidence(&[3.0, 3.0, f32::NAN, f32::NAN, f32::NAN], &weights), 0.0);
    }
}
