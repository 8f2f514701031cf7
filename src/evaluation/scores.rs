//! Trains every expert of each concept, and scores the validation and test rows with it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use photogloss_algorithms::ranking::GroundTruth;
use photogloss_algorithms::swlf::{Rule, ValidationScores, Variant};
use photogloss_sdk::Input;

use super::ConceptSplit;
use crate::database::PictureId;
use crate::models::chunk::{CHUNK_SIZE, FeatureChunk};
use crate::models::model::{ConfidenceModel, Model};
use crate::platform::progress::ProgressReporter;
use crate::scoring::scorer::Scorer;
use crate::training::experts::text;
use crate::training::job::{TrainingContext, TrainingJob};
use crate::training::selection::Selection;

/// One concept's experts, with their scores on both sides.
pub struct ConceptScores {
    pub names: Vec<String>,
    pub inputs: Vec<Option<Input>>,
    pub validation: (GroundTruth, Vec<Vec<f32>>),
    pub test: (GroundTruth, Vec<Vec<f32>>),
    /// The shrunk variant's weight for each expert.
    pub shrunk_weights: Vec<f32>,
}

impl ConceptScores {
    pub fn select_validation_scores(&self, experts: &[usize]) -> ValidationScores<'_> {
        ValidationScores::new(
            &self.validation.0,
            experts.iter().map(|&expert| &self.validation.1[expert][..]).collect(),
        )
    }

    /// Returns the AUC of the expert `name` on both sides together, or that of chance if the concept lacks it.
    pub fn compute_auc(&self, name: &str) -> f32 {
        self.names.iter().position(|other| other == name).map_or(0.5, |expert| {
            let is_positive = [&self.validation.0.is_positive[..], &self.test.0.is_positive].concat();
            GroundTruth::unweighted(is_positive)
                .compute_auc(&[&self.validation.1[expert][..], &self.test.1[expert]].concat())
        })
    }

    pub fn compute_iap((truth, scores): &(GroundTruth, Vec<Vec<f32>>), rule: Rule, weights: &[f32]) -> f32 {
        if weights.iter().any(|&weight| weight > 0.0) {
            truth.compute_iap(&rule.fuse_all(weights, scores))
        } else {
            truth.compute_iap(&vec![0.0; truth.is_positive.len()])
        }
    }
}

pub fn train_and_score(
    context: &mut TrainingContext,
    splits: &[ConceptSplit],
    variant: Variant,
) -> Result<Vec<ConceptScores>> {
    context.variant = variant;
    let mut progress = ProgressReporter::new("training experts");
    let mut jobs: Vec<TrainingJob> =
        splits.iter().map(|split| split.create_job(context, &split.training_labels)).collect::<Result<_>>()?;
    let mut scored = Vec::new();
    while !jobs.is_empty() {
        progress.report(scored.len() as u64, splits.len() as u64);
        let mut batch: Vec<TrainingJob> = jobs.drain(..context.compute_batch_size(&jobs)).collect();
        context.train_experts(&mut batch)?;
        let splits = &splits[scored.len()..][..batch.len()];
        for ((job, split), test) in batch.iter().zip(splits).zip(score_tests(context, &batch, splits)?) {
            let rows = job.sample.list_validation_indices();
            let validation = (job.sample.get_ground_truth(&rows), job.select_scores(&rows));
            let validation_scores =
                ValidationScores::new(&validation.0, validation.1.iter().map(Vec::as_slice).collect());
            let experts = || job.candidates.iter().map(|candidate| &candidate.expert);
            let has_shrunk_weights = variant == Variant::Shrunk && !job.candidates.is_empty();
            scored.push(ConceptScores {
                names: experts().map(|expert| expert.name.clone()).collect(),
                inputs: experts()
                    .map(|expert| Some(context.get_descriptor(expert.get_descriptor()?).declaration.input))
                    .collect(),
                shrunk_weights: if has_shrunk_weights {
                    Selection::from_shrunk_variant(&context.descriptors, job, &validation_scores).weights
                } else {
                    Vec::new()
                },
                test: (split.test.get_ground_truth(&(0..split.test.rows.len()).collect::<Vec<_>>()), test),
                validation,
            });
        }
    }
    Ok(scored)
}

/// Returns the scores by job, expert and test row.
fn score_tests(context: &TrainingContext, jobs: &[TrainingJob], splits: &[ConceptSplit]) -> Result<Vec<Vec<Vec<f32>>>> {
    let build_unweighted_model = |job: &TrainingJob| Model {
        experts: job.candidates.iter().map(|candidate| candidate.expert.clone()).collect(),
        weights: Vec::new(),
        rule: Rule::Weighted,
        metric: job.metric.clone(),
        confidence: ConfidenceModel::default(),
        rejection_penalty: None,
    };
    let scorer = Scorer::new(context.store, context.space, jobs.iter().map(build_unweighted_model).collect())?;
    let pictures: BTreeSet<PictureId> = splits.iter().flat_map(|split| split.test.list_pictures()).collect();
    let pictures: Vec<PictureId> = pictures.into_iter().collect();
    let mut test_scores: Vec<Vec<Vec<f32>>> = jobs.iter().map(|job| vec![Vec::new(); job.candidates.len()]).collect();
    for chunk in pictures.chunks(CHUNK_SIZE) {
        for (test_scores, scores) in test_scores
            .iter_mut()
            .zip(scorer.score_chunk(context.plugins, &mut FeatureChunk::new(context.store, chunk))?)
        {
            test_scores.iter_mut().zip(scores.experts).for_each(|(test_scores, scores)| test_scores.extend(scores));
        }
    }
    let picture_indices: HashMap<PictureId, usize> = pictures.into_iter().zip(0..).collect();
    for ((scores, job), split) in test_scores.iter_mut().zip(jobs).zip(splits) {
        for (scores, candidate) in scores.iter_mut().zip(&job.candidates) {
            *scores = split.test.list_pictures().iter().map(|picture| scores[picture_indices[picture]]).collect();
            let descriptor = candidate.expert.get_descriptor().map(|id| context.get_descriptor(id));
            let Some(descriptor) = descriptor.filter(|stored| stored.declaration.input == Input::Text) else {
                continue;
            };
            // A test photo's keyword is its label, so it is masked.
            let masked: BTreeMap<_, _> =
                text::compute_masked_texts(context, &split.concept, &split.test, descriptor)?.into_iter().collect();
            if !masked.is_empty() {
                let model =
                    Model { experts: vec![candidate.expert.clone()], metric: None, ..build_unweighted_model(job) };
                let pictures: Vec<PictureId> =
                    masked.keys().map(|&index| split.test.rows[index].get_picture()).collect();
                let mut chunk = FeatureChunk::new(context.store, &pictures);
                chunk.override_vectors(descriptor, masked.values().map(|masked| masked.vector.as_deref()));
                let rescored =
                    Scorer::new(context.store, context.space, vec![model])?.score_chunk(context.plugins, &mut chunk)?;
                masked.keys().zip(&rescored[0].experts[0]).for_each(|(&index, &score)| scores[index] = score);
            }
        }
    }
    Ok(test_scores)
}
