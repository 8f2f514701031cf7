use photogloss_algorithms::calibration::logit;
use photogloss_algorithms::swlf::{Rule, Variant};

use super::{add_candidate, create_job, generate_scores};
use crate::database::{DescriptorId, ModelRecord, PictureId};
use crate::models::constants::CONSTANTS;
use crate::models::expert::Method;
use crate::models::model::Model;
use crate::training::experts::Role;
use crate::training::fusion::Fusion;
use crate::training::job::TrainingJob;

const FUSION: Fusion = Fusion {
    rule: Rule::Mean,
    threshold: 0.57,
    embedding: Some(DescriptorId(0)),
    expert_count: 2,
    min_expert_count: 1,
};

fn build_model(mut job: TrainingJob, variant: Variant, experts: &[(Role, f32)]) -> (Model, ModelRecord) {
    experts.iter().for_each(|&(role, separation)| add_candidate(&mut job, role, separation));
    FUSION.build_model(&[], variant, job).unwrap().unwrap()
}

#[test]
fn job_without_experts_has_no_model() {
    assert!(FUSION.build_model(&[], Variant::Shrunk, create_job(5, 0, 50)).unwrap().is_none());
}

#[test]
fn published_variant_keeps_the_best_experts_and_reports_all() {
    let experts = [(Role::Other, 3.0), (Role::Other, 0.0), (Role::Other, 2.0)];
    let (model, publication) = build_model(create_job(40, 0, 200), Variant::Fn, &experts);
    assert_eq!(Vec::from_iter(model.experts.iter().map(|expert| &expert.name)), ["expert 0", "expert 2"]);
    assert_eq!(model.rule, Rule::Mean);
    assert_eq!(
        Vec::from_iter(publication.experts.iter().map(|record| record.weight)),
        [model.weights[0], 0.0, model.weights[1]]
    );
    assert_eq!(publication.descriptors, [DescriptorId(0), DescriptorId(2)]);
}

#[test]
fn rejection_penalty_exists_only_for_few_rejections() {
    let build_penalty =
        |count| build_model(create_job(3, count, 50), Variant::Shrunk, &[(Role::Mean, 4.0)]).0.rejection_penalty;
    let penalty = build_penalty(2).unwrap();
    assert_eq!(penalty.accepted, [0, 1, 2].map(PictureId));
    assert_eq!(penalty.rejected, [3, 4].map(PictureId));
    assert!(build_penalty(0).is_none() && build_penalty(CONSTANTS.rejection.max_examples + 1).is_none());
}

#[test]
fn gate_passes_every_annotated_validation_row_and_excludes_some_others() {
    let mut job = create_job(100, 300, 1700);
    add_candidate(&mut job, Role::Mean, 4.0);
    add_candidate(&mut job, Role::Blocks, 2.0);
    job.candidates[1].expert.method = Method::Blocks;
    let scores = [generate_scores(&job.sample, 4.0, 0), generate_scores(&job.sample, 2.0, 1)];
    let (model, _) = build_model(job, Variant::Shrunk, &[]);
    let (gate, fused_scores) = (model.confidence.gate.unwrap(), model.rule.fuse_all(&model.weights, &scores));
    let is_annotated =
        |&row: &usize| model.confidence.compute_log_odds(None, Some(fused_scores[row])) >= logit(FUSION.threshold);
    let passes_gate = |&row: &usize| model.compute_linear_score(&scores, row) >= gate;
    let (annotated_rows, other_rows): (Vec<_>, Vec<_>) = (0..fused_scores.len()).partition(is_annotated);
    assert!(annotated_rows.len() > 50 && annotated_rows.iter().all(passes_gate));
    let excluded_count = other_rows.iter().filter(|row| !passes_gate(row)).count();
    // The gate is loose here, since the two experts have independent noise.
    assert!(excluded_count > 100, "{excluded_count}");
}

#[test]
fn small_sample_has_no_gate() {
    let job = create_job(50, 0, CONSTANTS.gate.min_validation_rows - 51);
    let (model, _) = build_model(job, Variant::Shrunk, &[(Role::Mean, 5.0)]);
    assert!(model.confidence.learned.is_some() && model.confidence.gate.is_none());
}
