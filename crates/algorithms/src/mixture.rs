//! A mixture of two normal distributions with one variance, fitted to positive and unlabelled scores.

use super::calibration::{logit, sigmoid};

const ITERATION_COUNT: usize = 30;

pub struct Mixture {
    pub positive_mean: f32,
    /// The score at which both components are equally probable.
    pub boundary: f32,
}

impl Mixture {
    /// Expectation-maximisation, in which `positives` belong to the upper component. Returns `None` if one component
    /// takes every score. `positives` must be sorted and not empty.
    pub fn fit(positives: &[f32], unlabelled: &[f32]) -> Option<Self> {
        let mut mixture = Self { positive_mean: f32::NAN, boundary: positives[positives.len() / 2] };
        let mut memberships: Vec<f32> = unlabelled.iter().map(|&score| f32::from(score >= mixture.boundary)).collect();
        for _ in 0..ITERATION_COUNT {
            let sum_rows = |compute_term: &dyn Fn(f32, f32) -> f32| -> f32 {
                let rows = unlabelled.iter().zip(&memberships).chain(positives.iter().map(|score| (score, &1.0)));
                rows.map(|(&score, &membership)| compute_term(score, membership)).sum()
            };
            let upper_mean = sum_rows(&|score, upper| upper * score) / sum_rows(&|_, upper| upper);
            let lower_mean = sum_rows(&|score, upper| (1.0 - upper) * score) / sum_rows(&|_, upper| 1.0 - upper);
            let squared_error = sum_rows(&|score, upper| {
                upper * (score - upper_mean).powi(2) + (1.0 - upper) * (score - lower_mean).powi(2)
            });
            let variance = (squared_error / (unlabelled.len() + positives.len()) as f32).max(1e-9);
            let prevalence = (memberships.iter().sum::<f32>() + 0.5) / (unlabelled.len() as f32 + 1.0);
            let slope = (upper_mean - lower_mean) / variance;
            let boundary = (upper_mean + lower_mean) / 2.0 - logit(prevalence) / slope;
            memberships = unlabelled.iter().map(|score| sigmoid(slope * (score - boundary))).collect();
            mixture = Self { positive_mean: upper_mean, boundary };
        }
        (mixture.boundary < mixture.positive_mean).then_some(mixture)
    }

    /// Returns the density of `scores` at the boundary, relative to that at the positives' mean. It is under 1 where a
    /// minimum separates two modes.
    pub fn compute_overlap(&self, scores: &[f32]) -> f32 {
        let radius = (self.positive_mean - self.boundary) / 2.0;
        let count_near = |level: f32| 1 + scores.iter().filter(|&score| (score - level).abs() < radius).count();
        count_near(self.boundary) as f32 / count_near(self.positive_mean) as f32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fit_recovers_the_bayes_boundary_and_overlap_detects_two_modes() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut generate_score = |mean: f32| mean + (0..12).map(|_| random.f32()).sum::<f32>() - 6.0;
        for (separation, has_two_modes) in [(6.0, true), (2.5, false)] {
            let unlabelled: Vec<f32> = (0..5000).map(|row| generate_score(separation * f32::from(row < 500))).collect();
            let mut positives: Vec<f32> = (0..10).map(|_| generate_score(separation)).collect();
            positives.sort_by(f32::total_cmp);
            let mixture = Mixture::fit(&positives, &unlabelled).unwrap();
            let expected_boundary = separation / 2.0 + 9.0_f32.ln() / separation;
            assert!((mixture.boundary - expected_boundary).abs() < 0.15, "{}", mixture.boundary);
            assert_eq!(mixture.compute_overlap(&unlabelled) < 1.0, has_two_modes);
        }
    }

    #[test]
    fn identical_scores_have_no_mixture() {
        assert!(Mixture::fit(&[1.0; 3], &[1.0; 30]).is_none());
    }
}
