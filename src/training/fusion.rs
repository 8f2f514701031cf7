//! Assembles a concept's model from its trained experts: weights, calibration, rejection penalty and gate.

use std::collections::BTreeMap;

use anyhow::Result;
use photogloss_algorithms::swlf::{Rule, ValidationScores, Variant};

use super::confidence::{Calibration, calibrate_model};
use super::gate::fit_gate;
use super::job::TrainingJob;
use super::sample::{SampleRow, Target, TrainingSample};
use super::selection::Selection;
use crate::config::Config;
use crate::database::{DescriptorId, ModelRecord, StateKey, Store, StoredDescriptor, WeightRecord};
use crate::models::constants::CONSTANTS;
use crate::models::model::{Model, RejectionPenalty};
use crate::models::primary_descriptor::select_text_embedding;

pub struct Fusion {
    pub rule: Rule,
    pub threshold: f32,
    /// The descriptor of the rejection penalty.
    pub embedding: Option<DescriptorId>,
    /// The N that all concepts share in the FN and SFS variants.
    pub expert_count: usize,
    pub min_expert_count: usize,
}

impl Fusion {
    pub fn new(config: &Config, store: &Store) -> Result<Self> {
        let (rule, threshold) = (config.learning.rule, config.learning.threshold);
        let embedding = select_text_embedding(config, &store.descriptors().list_active()?).map(|stored| stored.id);
        Ok(Self {
            rule,
            threshold,
            embedding: embedding.filter(|_| !config.learning.as_published),
            expert_count: store.state().get(StateKey::ExpertCount)? as usize,
            min_expert_count: config.learning.get_min_expert_count(),
        })
    }

    /// Returns `None` if the job has no experts: the concept has no labels, and no descriptor embeds its name.
    pub fn build_model(
        &self,
        descriptors: &[StoredDescriptor],
        variant: Variant,
        job: TrainingJob,
    ) -> Result<Option<(Model, ModelRecord)>> {
        if job.candidates.is_empty() {
            return Ok(None);
        }
        let sample = &job.sample;
        let validation_indices = sample.list_validation_indices();
        let is_validated = !validation_indices.is_empty();
        let truth = sample.get_ground_truth(&validation_indices);
        let scores = job.select_scores(&validation_indices);
        let validation = ValidationScores::new(&truth, scores.iter().map(Vec::as_slice).collect());
        let selection = if !is_validated || variant == Variant::Shrunk {
            Selection::from_shrunk_variant(descriptors, &job, &validation)
        } else {
            Selection::from_published_variant(
                &job,
                &validation,
                variant,
                self.rule,
                self.expert_count,
                self.min_expert_count,
            )
        };
        let has_dominant_descriptor =
            variant == Variant::Shrunk && sample.is_partly_labelled() && selection.has_dominant_descriptor(&job);
        let Selection { weights, reasons, rule, curve } = selection;
        let fused_scores = validation.fuse_scores(rule, &weights);
        let Calibration { confidence, withheld_reason } =
            calibrate_model(&job, &validation_indices, &fused_scores, has_dominant_descriptor);
        let unknown_experts = list_unknown_experts(&job);

        let rejection_penalty = self.build_rejection_penalty(sample);
        let mut model =
            Model { experts: Vec::new(), weights: Vec::new(), rule, metric: job.metric, confidence, rejection_penalty };
        let (mut expert_summaries, mut selected_scores) = (Vec::new(), Vec::new());
        for (index, ((candidate, weight), reason)) in job.candidates.into_iter().zip(weights).zip(reasons).enumerate() {
            expert_summaries.push(WeightRecord {
                name: candidate.expert.name.clone(),
                weight,
                reason,
                iap: is_validated.then_some(validation.iaps[index]),
                auc: is_validated.then(|| truth.compute_auc(&scores[index])),
            });
            if weight > 0.0 {
                model.experts.push(candidate.expert);
                model.weights.push(weight);
                selected_scores.push(scores[index].clone());
            }
        }
        model.confidence.gate = match model.confidence.is_suggestion_only {
            true => Some(
                model.compute_linear_score(&vec![vec![CONSTANTS.suggestion.min_linear_score]; model.experts.len()], 0),
            ),
            false => fit_gate(&model, &selected_scores, &fused_scores, self.threshold),
        };
        let publication = ModelRecord {
            concept: job.concept.id,
            inputs_hash: job.input_fingerprint,
            positive_count: sample.positive_count,
            negative_count: sample.rejection_count,
            withheld_reason,
            iap: is_validated.then(|| truth.compute_iap(&fused_scores)),
            curve,
            body: postcard::to_stdvec(&model)?,
            descriptors: model.list_descriptors(),
            experts: append_exclusions(append_exclusions(expert_summaries, job.excluded_experts), unknown_experts),
            metric_weights: append_exclusions(job.metric_weights, job.excluded_block_descriptors),
        };
        Ok(Some((model, publication)))
    }

    fn build_rejection_penalty(&self, sample: &TrainingSample) -> Option<RejectionPenalty> {
        let max_examples = CONSTANTS.rejection.max_examples;
        let descriptor = self.embedding.filter(|_| (1..=max_examples).contains(&sample.rejection_count))?;
        let list_pictures =
            |target| sample.filter_by_target(target).take(max_examples).map(SampleRow::get_picture).collect();
        Some(RejectionPenalty {
            descriptor,
            accepted: list_pictures(Target::Positive),
            rejected: list_pictures(Target::Rejected),
        })
    }
}

fn append_exclusions(mut records: Vec<WeightRecord>, reasons: BTreeMap<String, String>) -> Vec<WeightRecord> {
    records.extend(reasons.into_iter().map(|(name, reason)| WeightRecord { name, reason, ..WeightRecord::default() }));
    records
}

/// Returns a reason for each name in `learning.expert_weights` that has no effect, such as a misspelt one.
fn list_unknown_experts(job: &TrainingJob) -> BTreeMap<String, String> {
    let is_known = |name: &String, weight: f32| {
        job.excluded_experts.contains_key(name)
            || weight == 0.0 && job.excluded_block_descriptors.contains_key(name)
            || job.candidates.iter().any(|candidate| candidate.expert.name == *name)
    };
    let unknown = job.fixed_weights.iter().filter(|&(name, &weight)| !is_known(name, weight));
    unknown
        .map(|(name, _)| {
            (name.clone(), "`learning.expert_weights` names it, but the concept has no such expert".into())
        })
        .collect()
}
