use photogloss_algorithms::calibration::sigmoid;

use super::{create_job, create_name_fit, generate_scores};
use crate::models::constants::CONSTANTS;
use crate::training::confidence::{Calibration, calibrate_model};
use crate::training::job::TrainingJob;
use crate::training::significance::ValidationFailure::*;

fn calibrate_job(job: &TrainingJob, separation: f32) -> Calibration {
    let (indices, scores) = (job.sample.list_validation_indices(), generate_scores(&job.sample, separation, 7));
    calibrate_model(job, &indices, &indices.iter().map(|&index| scores[index]).collect::<Vec<_>>(), false)
}

#[test]
fn each_validation_failure_has_its_reason() {
    for (job, separation, failure) in [
        (create_job(1, 0, 300), 5.0, TooFewEvents),
        (create_job(10, 1, CONSTANTS.validation.min_background_rows - 1), 5.0, TooFewNegatives),
        (create_job(20, 0, 300), 0.0, NotSignificant),
        // This passes Fisher's test, but its AUC is 0.58.
        (create_job(500, 0, 2000), 0.3, NotSignificant),
    ] {
        let Calibration { confidence, withheld_reason } = calibrate_job(&job, separation);
        assert_eq!(withheld_reason.as_deref(), Some(failure.get_reason()));
        assert!(confidence.name.is_none());
        assert_eq!(
            (confidence.learned.is_some(), confidence.is_suggestion_only),
            (failure == TooFewEvents, failure == TooFewEvents)
        );
    }
}

#[test]
fn name_annotates_without_a_calibrated_model_if_it_fits_or_was_added() {
    let min_log_odds = CONSTANTS.name.min_log_odds;
    for (offset, is_added, is_usable) in [(0.1, false, true), (-0.1, false, false), (-0.1, true, true)] {
        let mut job = create_job(20, 0, 300);
        job.concept.added = is_added;
        job.name_fit = Some(create_name_fit(1.0, min_log_odds + offset));
        let Calibration { confidence, withheld_reason } = calibrate_job(&job, 0.0);
        assert_eq!((confidence.name.is_some(), withheld_reason.is_none()), (is_usable, is_usable));
        assert_eq!(confidence.name_penalty, 0.0);
    }
}

#[test]
fn name_penalty_rises_with_rejections() {
    let penalties = [0, 10, 100].map(|count| calibrate_job(&create_job(20, count, 300), 5.0).confidence.name_penalty);
    assert_eq!(penalties[0], CONSTANTS.name.penalty_base);
    assert!(penalties[0] < penalties[1] && penalties[1] < penalties[2]);
}

#[test]
fn full_labels_recover_the_true_log_odds() {
    // For equal classes of unit variance at 0 and 2, the log-odds are 2 * score - 2.
    let scaling = calibrate_job(&create_job(2000, 2000, 0), 2.0).confidence.learned.unwrap();
    assert!((scaling.slope - 2.0).abs() < 0.25 && (scaling.intercept + 2.0).abs() < 0.25, "{scaling:?}");
}

#[test]
fn positives_alone_give_a_scaling_that_separates_them_from_the_background() {
    let scaling = calibrate_job(&create_job(20, 0, 500), 8.0).confidence.learned.unwrap();
    assert!(sigmoid(scaling.compute_logit(2.0)) < 0.05, "{scaling:?}");
    assert!(sigmoid(scaling.compute_logit(8.0)) > 0.5, "{scaling:?}");
}
