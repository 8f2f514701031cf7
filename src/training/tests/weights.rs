use photogloss_algorithms::swlf::ValidationScores;
use photogloss_sdk::Kernel;

use super::{add_candidate, create_job, create_name_fit};
use crate::database::StoredDescriptor;
use crate::scoring::tests::create_descriptor;
use crate::training::experts::Role;
use crate::training::job::TrainingJob;
use crate::training::selection::Selection;
use crate::training::siblings::shift_weights_against_siblings;
use crate::training::weights::compute_default_weights;

/// Returns the default weights of the text, mean, words, alike and SVM experts.
fn compute_role_weights(positive_count: usize, rejection_count: usize, name_fit: f32, separation: f32) -> [f32; 5] {
    let mut job = create_job(positive_count, rejection_count, 100);
    job.name_fit = Some(create_name_fit(name_fit, 0.0));
    for role in [Role::Text, Role::Mean, Role::Words, Role::Alike, Role::Embedding] {
        add_candidate(&mut job, role, separation);
    }
    let weights = compute_default_weights(&[], &job, &[0.0; 5]);
    assert!((weights.iter().sum::<f32>() - 1.0).abs() < 1e-5);
    weights.try_into().unwrap()
}

fn compute_weights(descriptors: &[StoredDescriptor], job: &TrainingJob) -> Vec<f32> {
    let indices = job.sample.list_validation_indices();
    let (truth, scores) = (job.sample.get_ground_truth(&indices), job.select_scores(&indices));
    let validation = ValidationScores::new(&truth, scores.iter().map(Vec::as_slice).collect());
    Selection::from_shrunk_variant(descriptors, job, &validation).weights
}

#[test]
fn name_has_weight_only_if_it_fits() {
    let [text, mean, words, _, svm] = compute_role_weights(0, 0, 1.0, 0.0);
    assert!(text > 0.5 && [mean, words, svm] == [0.0; 3]);
    assert_eq!(compute_role_weights(8, 0, 0.0, 2.0)[0], 0.0);
}

#[test]
fn mean_leads_for_a_tight_concept_and_not_for_a_loose_one() {
    let [_, mean, _, alike, _] = compute_role_weights(8, 0, 0.0, 10.0);
    assert!(mean > 0.8 && alike == 0.0);
    let [_, mean, words, alike, _] = compute_role_weights(8, 0, 0.0, -1.0);
    assert!(mean < words && mean < alike);
}

#[test]
fn svm_weight_rises_with_labels() {
    let weights = [(5, 0), (50, 0), (50, 50), (500, 500)]
        .map(|(positive_count, rejection_count)| compute_role_weights(positive_count, rejection_count, 0.0, 10.0)[4]);
    assert!(weights[0] == 0.0 && weights[3] > 0.7 && weights.is_sorted_by(|left, right| left < right), "{weights:?}");
}

#[test]
fn classic_expert_has_default_weight_only_if_cheap_and_discriminative() {
    let mut job = create_job(30, 0, 100);
    for (role, separation) in [(Role::Mean, 10.0), (Role::Other, 3.0), (Role::Other, 3.0), (Role::Other, -1.0)] {
        add_candidate(&mut job, role, separation);
    }
    let descriptors = [1, 2, 3].map(|id| create_descriptor(id, Kernel::Rbf, id == 2));
    let weights = compute_default_weights(&descriptors, &job, &[0.0; 4]);
    assert!(weights[1] > 0.0 && weights[2..] == [0.0; 2], "{weights:?}");
}

#[test]
fn best_expert_is_the_default_without_an_embedding() {
    let mut job = create_job(30, 0, 100);
    (0..3).for_each(|_| add_candidate(&mut job, Role::Other, 1.0));
    assert_eq!(compute_default_weights(&[], &job, &[0.2, 0.6, 0.4]), [0.0, 1.0, 0.0]);
}

#[test]
fn selection_adds_an_informative_expert_and_ignores_noise() {
    let mut job = create_job(60, 0, 400);
    for (role, separation) in [(Role::Mean, 1.0), (Role::Other, 4.0), (Role::Other, 0.0)] {
        add_candidate(&mut job, role, separation);
    }
    let descriptors = [1, 2].map(|id| create_descriptor(id, Kernel::Rbf, true));
    let weights = compute_weights(&descriptors, &job);
    assert!(weights[1] > 0.5 && weights[2] == 0.0, "{weights:?}");
}

#[test]
fn small_gain_selects_a_cheap_descriptor_but_not_a_costly_one() {
    let mut job = create_job(60, 0, 400);
    // With the role `Text` and no name, the second expert has no default weight.
    add_candidate(&mut job, Role::Mean, 3.2);
    add_candidate(&mut job, Role::Text, 4.0);
    assert!(compute_weights(&[create_descriptor(1, Kernel::Rbf, false)], &job)[1] > 0.0);
    assert_eq!(compute_weights(&[create_descriptor(1, Kernel::Rbf, true)], &job), [1.0, 0.0]);
}

#[test]
fn expert_that_separates_examples_from_their_siblings_gains_weight() {
    let mut job = create_job(6, 0, 300);
    [Role::Mean, Role::Other, Role::Other]
        .into_iter()
        .zip([8.0, 2.5, 0.0])
        .for_each(|(role, lead)| add_candidate(&mut job, role, lead));
    let shift_weights = |job: &TrainingJob| {
        let mut weights = [1.0, 0.0, 0.0];
        shift_weights_against_siblings(job, |_| true, &mut weights);
        weights
    };
    assert_eq!(shift_weights(&job), [1.0, 0.0, 0.0]);
    // Forty unlabelled photos are siblings: the first expert cannot tell them from the examples.
    job.candidates[0].scores[100..140].iter_mut().for_each(|score| *score += 8.0);
    let weights = shift_weights(&job);
    assert!(weights[1] > 0.3 && weights[2] < 0.1 && (weights.iter().sum::<f32>() - 1.0).abs() < 1e-5, "{weights:?}");
}
