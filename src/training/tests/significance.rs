use super::{add_candidate, create_job, generate_scores};
use crate::models::constants::CONSTANTS;
use crate::training::calibration::ScoredRow;
use crate::training::experts::Role;
use crate::training::job::TrainingJob;
use crate::training::significance::{ValidationFailure, round_test_count, validate_scores};

/// Validates the candidate that scores the positives highest, as selection would.
fn validate_best_candidate(job: &TrainingJob) -> Result<(), ValidationFailure> {
    let sum_positives = |scores: &[f32]| scores[..job.sample.positive_count].iter().sum::<f32>();
    let all_scores = job.candidates.iter().map(|candidate| &candidate.scores);
    let scores = all_scores.max_by(|left, right| sum_positives(left).total_cmp(&sum_positives(right))).unwrap();
    let rows = job.sample.rows.iter().zip(scores).map(|(row, &score)| ScoredRow { row, score, weight: 1.0 });
    validate_scores(job, &rows.collect::<Vec<_>>())
}

#[test]
fn test_count_changes_only_at_powers_of_two() {
    let uncorrected_count = CONSTANTS.validation.max_uncorrected_concepts;
    let counts = [uncorrected_count, 65, 128, 129, 5000].map(round_test_count);
    assert_eq!(counts, [None, Some(128), Some(128), Some(256), Some(8192)]);
}

#[test]
fn correction_rejects_concepts_of_random_scores() {
    let mut job = create_job(4, 0, 200);
    (0..8).for_each(|_| add_candidate(&mut job, Role::Other, 0.0));
    let mut accepted_counts = [0, 0];
    for concept_index in 0..500 {
        for (index, candidate) in (0..).zip(&mut job.candidates) {
            candidate.scores = generate_scores(&job.sample, 0.0, 8 * concept_index + index);
        }
        for (accepted_count, test_count) in accepted_counts.iter_mut().zip([None, round_test_count(500)]) {
            job.test_count = test_count;
            *accepted_count += usize::from(validate_best_candidate(&job).is_ok());
        }
    }
    assert!(accepted_counts[0] >= 20 && accepted_counts[1] <= 1, "{accepted_counts:?}");
}

#[test]
fn only_tight_concept_is_significant_among_thousands() {
    for role in [Role::Mean, Role::Other] {
        for (separation, expected) in [(6.0, Ok(())), (1.8, Err(ValidationFailure::NotSignificantAmongConcepts))] {
            let mut job = create_job(4, 0, 2000);
            add_candidate(&mut job, role, separation);
            (0..7).for_each(|_| add_candidate(&mut job, Role::Other, 0.0));
            assert_eq!(validate_best_candidate(&job), Ok(()));
            job.test_count = round_test_count(5000);
            assert_eq!(validate_best_candidate(&job), expected, "{role:?}");
        }
    }
}
