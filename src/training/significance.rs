//! Tests whether a model ranks its held-out examples better than chance, given how many concepts are tested.

use std::collections::BTreeMap;

use photogloss_algorithms::ranking::GroundTruth;
use photogloss_algorithms::significance::combine_p_values;

use super::calibration::ScoredRow;
use super::experts::{Candidate, Role};
use super::job::TrainingJob;
use super::sample::{SampleRow, Target};
use crate::models::constants::{CONSTANTS, ValidationConstants};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValidationFailure {
    TooFewEvents,
    TooFewNegatives,
    NotSignificant,
    /// It would be significant if it were the only concept.
    NotSignificantAmongConcepts,
}

impl ValidationFailure {
    pub fn get_reason(self) -> &'static str {
        match self {
            Self::TooFewEvents => "it needs photos from two or more different days to check itself against",
            Self::TooFewNegatives => "there are too few other photos to tell it from",
            Self::NotSignificant => "its photos are no more alike than photos picked at random; more examples may help",
            Self::NotSignificantAmongConcepts => {
                "its photos are no more alike than chance would make those of one keyword among so many; more examples \
                 may help"
            }
        }
    }
}

/// Returns the number of tests to correct for, if any. It is rounded up to a power of two, because a change retrains
/// every concept that has labels.
pub fn round_test_count(labelled_concept_count: usize) -> Option<usize> {
    (labelled_concept_count > CONSTANTS.validation.max_uncorrected_concepts)
        .then(|| labelled_concept_count.next_power_of_two())
}

/// `held_out` has the fused scores of the validation rows.
pub fn validate_scores(job: &TrainingJob, held_out: &[ScoredRow]) -> Result<(), ValidationFailure> {
    let ValidationConstants { min_background_rows, max_p_value, min_auc, max_false_concepts, .. } =
        CONSTANTS.validation;
    let count_rows = |target| held_out.iter().filter(|scored| scored.row.target == target).count();
    let has_negatives = count_rows(Target::Unlabelled) >= min_background_rows || count_rows(Target::Rejected) >= 2;
    if job.sample.count_events() < 2 {
        return Err(ValidationFailure::TooFewEvents);
    } else if count_rows(Target::Positive) == 0 || !has_negatives {
        return Err(ValidationFailure::TooFewNegatives);
    }
    let (is_positive, scores): (Vec<bool>, Vec<f32>) =
        held_out.iter().map(|scored| (scored.row.target == Target::Positive, scored.score)).unzip();
    if compute_p_value(held_out.iter().map(|scored| (scored.row, scored.score))) > max_p_value
        || GroundTruth::unweighted(is_positive).compute_auc(&scores) <= min_auc
    {
        Err(ValidationFailure::NotSignificant)
    } else if job.test_count.is_some_and(|count| compute_selection_p_value(job) * count as f64 > max_false_concepts) {
        Err(ValidationFailure::NotSignificantAmongConcepts)
    } else {
        Ok(())
    }
}

/// The fused score's p-value is too low, since its experts were selected on the same held-out scores. This one is
/// Bonferroni's over scores that no selection has seen: the sum of the primary embedding's experts, and each other
/// expert. The sum has half of the error rate.
fn compute_selection_p_value(job: &TrainingJob) -> f64 {
    let (others, primary): (Vec<&Candidate>, Vec<&Candidate>) =
        job.candidates.iter().partition(|candidate| matches!(candidate.role, Role::Other | Role::OtherEmbedding));
    let indices = job.sample.list_validation_indices();
    let test_scores = |get_score: &dyn Fn(usize) -> f32| {
        compute_p_value(indices.iter().map(|&index| (&job.sample.rows[index], get_score(index))))
    };
    let name_fit = job.name_fit.as_ref().map_or(0.0, |name_fit| name_fit.fit);
    let sum_primary_scores = |index: usize| {
        let get_weight = |candidate: &Candidate| if candidate.role == Role::Text { name_fit } else { 1.0 };
        let terms = primary.iter().map(|candidate| get_weight(candidate) * candidate.scores[index]);
        terms.filter(|term| !term.is_nan()).reduce(|sum, term| sum + term).unwrap_or(f32::NAN)
    };
    let other_p_values = others.iter().map(|candidate| test_scores(&|index| candidate.scores[index]));
    let other_p_value = other_p_values.reduce(f64::min).map(|p_value| p_value * others.len() as f64);
    let primary_p_value = (!primary.is_empty()).then(|| test_scores(&sum_primary_scores));
    match (primary_p_value, other_p_value) {
        (Some(primary), Some(other)) => 2.0 * primary.min(other),
        (primary, other) => primary.or(other).unwrap_or(1.0),
    }
}

/// Combines the positives' ranks among the other rows, with one term for each event. NaN scores are ignored.
fn compute_p_value<'a>(rows: impl Iterator<Item = (&'a SampleRow, f32)>) -> f64 {
    let (positives, negatives): (Vec<_>, Vec<_>) =
        rows.filter(|(_, score)| !score.is_nan()).partition(|(row, _)| row.target == Target::Positive);
    let mut negatives: Vec<f32> = negatives.into_iter().map(|(_, score)| score).collect();
    negatives.sort_by(f32::total_cmp);
    let mut events: BTreeMap<u64, Vec<f64>> = BTreeMap::new();
    for (row, positive_score) in positives {
        let higher_count = negatives.len() - negatives.partition_point(|&score| score < positive_score);
        let p_value = (higher_count as f64 + 0.5) / (negatives.len() as f64 + 1.0);
        events.entry(row.example.get_event_id()).or_default().push(-p_value.ln());
    }
    let statistic = events.values().map(|terms| terms.iter().sum::<f64>() / terms.len() as f64).sum();
    combine_p_values(statistic, events.len(), CONSTANTS.validation.variance_inflation)
}
