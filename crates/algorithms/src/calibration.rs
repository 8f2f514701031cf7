//! Conversion of scores to probabilities.

use serde::{Deserialize, Serialize};
use smartcore::numbers::realnum::RealNumber;
use smartcore::optimization::first_order::FirstOrderOptimizer;
use smartcore::optimization::first_order::lbfgs::LBFGS;
use smartcore::optimization::line_search::Backtracking;

/// Unlike smartcore's, it is not rounded to 0 below −40, so it preserves the order of low scores.
pub fn sigmoid(log_odds: f32) -> f32 {
    1.0 / (1.0 + (-log_odds).exp())
}

pub fn logit(probability: f32) -> f32 {
    (probability / (1.0 - probability)).ln()
}

/// An affine map from a score to log-odds (Platt, 1999).
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct PlattScaling {
    pub slope: f32,
    pub intercept: f32,
}

pub struct Observation {
    pub score: f32,
    /// The target probability: near 0 or 1 for a label, and any value between for an estimate.
    pub target_probability: f32,
    pub weight: f32,
}

impl PlattScaling {
    pub fn compute_logit(self, score: f32) -> f32 {
        self.slope * score + self.intercept
    }

    /// Minimises the weighted cross-entropy. Both parameters are 0 if the weights sum to 0 or a value is not finite.
    pub fn fit(observations: &[Observation]) -> Self {
        let total_weight: f64 = observations.iter().map(|observation| f64::from(observation.weight)).sum();
        let to_sample = |&Observation { score, target_probability, weight }: &Observation| {
            [f64::from(score), f64::from(target_probability), f64::from(weight) / total_weight]
        };
        let mut samples: Vec<_> = observations.iter().map(to_sample).collect();
        if !samples.as_flattened().iter().all(|value| value.is_finite()) {
            return Self { slope: 0.0, intercept: 0.0 };
        }
        // L-BFGS is not scale-invariant, so it is given standardised scores.
        let mean: f64 = samples.iter().map(|[score, _, weight]| weight * score).sum();
        let variance: f64 = samples.iter().map(|[score, _, weight]| weight * (score - mean).powi(2)).sum();
        let deviation = if variance > 1e-12 { variance.sqrt() } else { 1.0 };
        samples.iter_mut().for_each(|[score, ..]| *score = (*score - mean) / deviation);
        let [slope, intercept] = minimise_cross_entropy(&samples);
        Self { slope: (slope / deviation) as f32, intercept: (intercept - slope * mean / deviation) as f32 }
    }
}

/// Returns the slope and intercept for `[score, target, weight]` samples whose weights sum to 1.
///
/// smartcore's `LogisticRegression` accepts neither weights nor soft targets, so this calls its optimiser directly.
fn minimise_cross_entropy(samples: &[[f64; 3]]) -> [f64; 2] {
    /// Keeps the curvature positive where every sigmoid is saturated. Otherwise the optimiser returns NaN.
    const L2_PENALTY: f64 = 1e-14;
    let compute_loss = |parameters: &Vec<f64>| {
        let (slope, intercept) = (parameters[0], parameters[1]);
        let losses = samples.iter().map(|[score, target, weight]| {
            let log_odds = slope * score + intercept;
            weight * (softplus(log_odds) - target * log_odds)
        });
        losses.sum::<f64>() + L2_PENALTY / 2.0 * (slope * slope + intercept * intercept)
    };
    let compute_gradient = |gradient: &mut Vec<f64>, parameters: &Vec<f64>| {
        let (slope, intercept) = (parameters[0], parameters[1]);
        *gradient = vec![L2_PENALTY * slope, L2_PENALTY * intercept];
        for [score, target, weight] in samples {
            let residual = weight * ((slope * score + intercept).sigmoid() - target);
            gradient[0] += residual * score;
            gradient[1] += residual;
        }
    };
    // Gradients are tiny when every target is near 0, and the default `f_reltol` of 0 iterates on rounding errors.
    let optimiser = LBFGS { g_atol: 1e-12, f_reltol: 1e-12, successive_f_tol: 0, ..LBFGS::default() };
    let optimum = optimiser.optimize(&compute_loss, &compute_gradient, &vec![0.0; 2], &Backtracking::default()).x;
    [optimum[0], optimum[1]]
}

/// ln(1 + eˣ). smartcore's `ln_1pe` is discontinuous at 15, which a line search cannot tolerate.
fn softplus(x: f64) -> f64 {
    x.max(0.0) + (-x.abs()).exp().ln_1p()
}

#[cfg(test)]
mod tests {
    use smartcore::linalg::basic::arrays::Array;
    use smartcore::linalg::basic::matrix::DenseMatrix;
    use smartcore::linear::logistic_regression::LogisticRegression;

    use super::*;

    fn fit_tuples(tuples: &[(f32, f32, f32)]) -> PlattScaling {
        let observations =
            tuples.iter().map(|&(score, target_probability, weight)| Observation { score, target_probability, weight });
        PlattScaling::fit(&observations.collect::<Vec<_>>())
    }

    #[test]
    fn fit_matches_logistic_regression_with_weights_as_repeat_counts() {
        let mut random = fastrand::Rng::with_seed(5);
        let generate_sample = |index: usize| {
            let score = random.f32() * 6.0 - 2.0;
            (score, f32::from(random.f32() < sigmoid(1.5 * score - 2.0)), (1 + index % 2) as f32)
        };
        let samples: Vec<_> = (0..400).map(generate_sample).collect();
        let (scores, classes): (Vec<_>, Vec<_>) = samples
            .iter()
            .flat_map(|&(score, target, weight)| vec![(vec![f64::from(score)], target as i32); weight as usize])
            .unzip();
        let scores = DenseMatrix::from_2d_vec(&scores).unwrap();
        let expected = LogisticRegression::fit(&scores, &classes, Default::default()).unwrap();
        let actual = fit_tuples(&samples);
        assert!((f64::from(actual.slope) - expected.coefficients().get((0, 0))).abs() < 1e-2);
        assert!((f64::from(actual.intercept) - expected.intercept().get((0, 0))).abs() < 1e-2);
    }

    /// With two distinct scores, the optimum reproduces the weighted mean target of each.
    #[test]
    fn fit_matches_the_closed_form_for_two_scores_at_any_scale() {
        for (low, high) in [(-1.0, 1.0), (0.01, 0.02), (-300.0, 500.0), (20.0, 21.0)] {
            let scaling = fit_tuples(&[(low, 0.01, 900.0), (low, 0.11, 100.0), (high, 0.9, 3.0)]);
            for (score, expected) in [(low, 0.02), (high, 0.9)] {
                assert!((sigmoid(scaling.compute_logit(score)) - expected).abs() < 1e-3, "{score}: {scaling:?}");
            }
        }
    }

    /// The loss is convex, so a zero gradient proves optimality.
    #[test]
    fn gradient_is_zero_at_the_fit_for_imbalanced_classes_at_any_scale() {
        for seed in 0..500 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (scale, separation) = ([0.02, 1.0, 40.0][random.usize(..3)], 10.0 * random.f32());
            let mut samples = Vec::new();
            for (mean, target) in [(separation, 0.998), (0.0, 0.002)] {
                let (count, weight) = ([1, 5, 300][random.usize(..3)], [0.01, 1.0, 20.0][random.usize(..3)]);
                samples.extend((0..count).map(|_| (scale * (mean + 3.0 * random.f32()), target, weight)));
            }
            let scaling = fit_tuples(&samples);
            let total_weight: f32 = samples.iter().map(|(.., weight)| weight).sum();
            for power in [0, 1] {
                let terms = samples.iter().map(|&(score, target, weight)| {
                    weight * (sigmoid(scaling.compute_logit(score)) - target) * (score / scale).powi(power)
                });
                assert!((terms.sum::<f32>() / total_weight).abs() < 1e-4, "seed {seed}: {scaling:?}");
            }
        }
    }

    /// Without rejections, training fits only estimates that lie on a known line, far into its tail.
    #[test]
    fn fit_recovers_the_line_from_targets_near_zero() {
        let scores = (-100..100).map(|index| index as f32 / 40.0);
        let samples: Vec<_> = scores.map(|score| (score, sigmoid(1.86 * score - 17.0), 1.0)).collect();
        let scaling = fit_tuples(&samples);
        assert!((scaling.slope - 1.86).abs() < 1e-3 && (scaling.intercept + 17.0).abs() < 1e-2, "{scaling:?}");
    }

    #[test]
    fn constant_scores_give_the_mean_target() {
        let scaling = fit_tuples(&[(2.0, 0.9, 1.0), (2.0, 0.1, 3.0)]);
        assert!((sigmoid(scaling.compute_logit(2.0)) - 0.3).abs() < 1e-4, "{scaling:?}");
    }

    #[test]
    fn separable_classes_give_finite_parameters() {
        let scaling = fit_tuples(&[(-1.0, 0.0, 5.0), (1.0, 1.0, 1.0)]);
        assert!(scaling.slope > 5.0 && scaling.slope.is_finite() && scaling.intercept.is_finite(), "{scaling:?}");
    }

    #[test]
    fn empty_weightless_or_non_finite_input_gives_zero_parameters() {
        for samples in [&[][..], &[(1.0, 0.9, 0.0)], &[(f32::NAN, 0.9, 1.0)], &[(f32::INFINITY, 0.9, 1.0)]] {
            let scaling = fit_tuples(samples);
            assert_eq!((scaling.slope, scaling.intercept), (0.0, 0.0), "{samples:?}");
        }
    }
}
