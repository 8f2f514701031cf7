//! Builds a concept's confidence model from the parts that may annotate: its name and its calibrated scores.

use photogloss_algorithms::calibration::PlattScaling;

use super::calibration::{ScoredRow, compute_name_penalty, fit_scaling};
use super::job::TrainingJob;
use super::propagation::{PropagationPolicy, Restriction, decide_propagation};
use super::significance::{ValidationFailure, validate_scores};
use crate::models::constants::{CONSTANTS, SuggestionConstants};
use crate::models::model::ConfidenceModel;

pub struct Calibration {
    pub confidence: ConfidenceModel,
    /// Why the concept annotates nothing.
    pub withheld_reason: Option<String>,
}

/// `fused_scores` has the held-out score of the sample's row at each of `validation_indices`.
pub fn calibrate_model(
    job: &TrainingJob,
    validation_indices: &[usize],
    fused_scores: &[f32],
    has_dominant_descriptor: bool,
) -> Calibration {
    let sample = &job.sample;
    let weights = sample.get_ground_truth(validation_indices).weights;
    let rows = validation_indices.iter().zip(fused_scores).zip(weights);
    let rows = rows.map(|((&index, &score), weight)| ScoredRow { row: &sample.rows[index], score, weight });
    let held_out: Vec<ScoredRow> = rows.filter(|scored| !scored.score.is_nan()).collect();
    let scaling = validate_scores(job, &held_out).map(|()| fit_scaling(sample, &held_out, has_dominant_descriptor));
    let PropagationPolicy { restriction, uses_name } = decide_propagation(job);
    let learned = scaling.ok().filter(|_| restriction.is_none());
    let mut confidence = ConfidenceModel {
        name: job.name_fit.as_ref().filter(|_| uses_name).map(|name_fit| name_fit.name.clone()),
        name_penalty: if learned.is_some() { compute_name_penalty(sample.rejection_count as f32) } else { 0.0 },
        learned,
        gate: None,
        matches_blank_photos: job.name_fit.as_ref().is_some_and(|name_fit| name_fit.has_blank_examples),
        is_suggestion_only: false,
    };
    let failure = scaling.err();
    let withheld_reason = describe_withholding(job, restriction, failure).filter(|_| !uses_name);
    let allows_suggestions =
        restriction.map_or(failure == Some(ValidationFailure::TooFewEvents), Restriction::allows_suggestions);
    if withheld_reason.is_some() && allows_suggestions && sample.positive_count > 0 {
        // These scores may not be validated, so the scaling is fixed.
        let SuggestionConstants { min_score, slope, .. } = CONSTANTS.suggestion;
        confidence.learned = Some(PlattScaling { slope, intercept: -slope * min_score });
        confidence.is_suggestion_only = true;
    }
    Calibration { confidence, withheld_reason }
}

fn describe_withholding(
    job: &TrainingJob,
    restriction: Option<Restriction>,
    failure: Option<ValidationFailure>,
) -> Option<String> {
    let reason = restriction.map(Restriction::get_reason).or(failure.map(ValidationFailure::get_reason))?;
    if restriction.is_none() && failure != Some(ValidationFailure::NotSignificantAmongConcepts) {
        return Some(reason.into());
    }
    Some(format!("{reason}; `photogloss concepts propagation {} on` overrides this", quote_argument(&job.concept.name)))
}

/// Quotes `text` for a POSIX shell, if it needs that.
fn quote_argument(text: &str) -> String {
    if text.chars().all(char::is_alphanumeric) { text.into() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}
