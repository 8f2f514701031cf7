use photogloss_sdk::Kernel;

use super::create_job;
use crate::database::DescriptorId;
use crate::models::constants::CONSTANTS;
use crate::scoring::tests::create_descriptor;
use crate::training::coverage::Coverage;
use crate::training::job::TrainingJob;

/// Descriptor 1 has been computed for the rows from `first_row`. The positives are the first rows.
fn create_coverage(job: &TrainingJob, first_row: usize) -> Coverage {
    let pictures = job.sample.list_pictures().into_iter().enumerate();
    Coverage(pictures.map(|(row, picture)| (picture, vec![DescriptorId(i64::from(row >= first_row))])).collect())
}

#[test]
fn cheap_descriptor_needs_the_minimum_share_of_rows() {
    let (job, descriptor) = (create_job(20, 0, 80), create_descriptor(1, Kernel::Rbf, false));
    let max_missing = 100 - CONSTANTS.coverage.min_row_percent;
    assert!(create_coverage(&job, max_missing).covers_validation_rows(&job.sample, &descriptor));
    assert!(!create_coverage(&job, max_missing + 1).covers_validation_rows(&job.sample, &descriptor));
}

#[test]
fn costly_descriptor_also_needs_the_minimum_share_of_positives() {
    let (job, descriptor) = (create_job(100, 0, 900), create_descriptor(1, Kernel::Rbf, true));
    let max_missing = 100 - CONSTANTS.coverage.min_costly_positive_percent;
    assert!(create_coverage(&job, max_missing).covers_validation_rows(&job.sample, &descriptor));
    assert!(!create_coverage(&job, max_missing + 1).covers_validation_rows(&job.sample, &descriptor));
}

#[test]
fn replacement_must_be_retained_and_cover_the_positives() {
    let mut job = create_job(100, 0, 900);
    assert!(!create_coverage(&job, 0).covers_positives(&job, DescriptorId(1)));
    job.descriptors.push(DescriptorId(1));
    let max_missing = 100 - CONSTANTS.coverage.min_replacement_percent;
    assert!(create_coverage(&job, max_missing).covers_positives(&job, DescriptorId(1)));
    assert!(!create_coverage(&job, max_missing + 1).covers_positives(&job, DescriptorId(1)));
}

#[test]
fn only_an_embedding_trains_on_rows_that_are_not_validated() {
    let job = create_job(700, 0, 100);
    let count_rows =
        |kernel| create_coverage(&job, 10).count_training_rows(&job.sample, &create_descriptor(1, kernel, false));
    assert_eq!([Kernel::Embedding, Kernel::Rbf].map(count_rows), [790, 590]);
}
