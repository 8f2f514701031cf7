//! Runs models on pictures. Experts on one descriptor share their matrix products.

use std::collections::HashMap;

use anyhow::Result;
use ndarray::{Array2, ArrayView1};
use photogloss_algorithms::matrix::compute_dot_products;
use photogloss_sdk::Rect;

use super::expert_group::{ExpertGroup, Member};
use super::region_group::RegionGroup;
use crate::database::{DescriptorId, Store, StoredDescriptor};
use crate::models::block_metric::compute_photo_score;
use crate::models::chunk::FeatureChunk;
use crate::models::constants::{CONSTANTS, RejectionConstants};
use crate::models::embedding_space::EmbeddingSpace;
use crate::models::expert::Method;
use crate::models::model::{Model, RejectionPenalty};
use crate::models::zero_shot::NameScorer;
use crate::plugin_host::registry::PluginRegistry;

pub struct Scorer {
    pub models: Vec<Model>,
    pub descriptors: Vec<StoredDescriptor>,
    groups: Vec<ExpertGroup>,
    region_groups: Vec<RegionGroup>,
    /// With the embedding's descriptor, and the index of each name's model.
    names: Option<(NameScorer, StoredDescriptor, Vec<usize>)>,
    /// For each model.
    penalty_examples: Vec<Option<PenaltyExamples>>,
}

/// One model's scores for a chunk of pictures. A score is NaN if its features are missing.
#[derive(Default)]
pub struct Scores {
    /// By expert and then picture, standardised.
    pub experts: Vec<Vec<f32>>,
    pub fused: Vec<f32>,
    /// The zero-shot log-odds, if the model uses its name.
    pub name_log_odds: Option<Vec<f32>>,
    /// Where the concept is, by the index of a picture that may show it.
    pub rects: HashMap<usize, Rect>,
}

/// A [`RejectionPenalty`] with its photos' vectors.
struct PenaltyExamples {
    descriptor: StoredDescriptor,
    accepted: Array2<f32>,
    rejected: Array2<f32>,
}

impl PenaltyExamples {
    fn load(store: &Store, descriptor: &StoredDescriptor, penalty: &RejectionPenalty) -> Result<Self> {
        let read_vectors = |pictures| store.features().read_vectors(descriptor, pictures).map(|vectors| vectors.values);
        Ok(Self {
            descriptor: descriptor.clone(),
            accepted: read_vectors(&penalty.accepted)?,
            rejected: read_vectors(&penalty.rejected)?,
        })
    }

    fn compute_penalties(&self, chunk: &mut FeatureChunk) -> Result<Vec<f32>> {
        let photos = chunk.get_vectors(&self.descriptor)?.values.view();
        let [rejected, accepted] =
            [&self.rejected, &self.accepted].map(|examples| compute_dot_products(photos, examples.view()));
        let compute_penalty = |(rejected, accepted): (ArrayView1<f32>, ArrayView1<f32>)| {
            compute_rejection_penalty(rejected.to_vec(), accepted.fold(-1.0, |max, &cosine| cosine.max(max)))
        };
        Ok(rejected.outer_iter().zip(accepted.outer_iter()).map(compute_penalty).collect())
    }
}

/// One rejection lowers only its near twins. Several that resemble a photo lower it from further away.
pub(super) fn compute_rejection_penalty(mut rejected_cosines: Vec<f32>, accepted_cosine: f32) -> f32 {
    let RejectionConstants { twin_min_cosine, twin_max_cosine, group_min_cosine, group_max_cosine, group_size, .. } =
        CONSTANTS.rejection;
    rejected_cosines.retain(|&cosine| cosine > group_min_cosine);
    rejected_cosines.sort_by(|a, b| b.total_cmp(a));
    let compute_margin = |(rank, cosine): (usize, f32)| {
        let share = rank as f32 / (group_size - 1).max(1) as f32;
        let min_cosine = twin_min_cosine + share * (group_min_cosine - twin_min_cosine);
        let max_cosine = twin_max_cosine + share * (group_max_cosine - twin_max_cosine);
        (cosine - accepted_cosine.max(min_cosine)) / (max_cosine - min_cosine)
    };
    let margins = rejected_cosines.into_iter().take(group_size).enumerate().map(compute_margin);
    CONSTANTS.rejection.score_penalty * margins.fold(0.0, f32::max)
}

impl Scorer {
    /// An expert whose descriptor is no longer in use gives no scores.
    pub fn new(store: &Store, space: Option<&EmbeddingSpace>, models: Vec<Model>) -> Result<Self> {
        let descriptors = store.descriptors().list_for_scoring()?;
        let (mut groups, mut region_groups) = (Vec::new(), Vec::new());
        for descriptor in &descriptors {
            let experts = models.iter().enumerate().flat_map(|(model_index, model)| {
                (0..).map(move |expert_index| (model_index, expert_index)).zip(&model.experts)
            });
            let descriptor_experts = experts.filter(|(_, expert)| expert.get_descriptor() == Some(descriptor.id));
            let mut members: Vec<Member> =
                descriptor_experts.map(|(indices, expert)| (indices, &expert.method)).collect();
            groups.extend(ExpertGroup::from_linear_experts(descriptor, &members)?);
            region_groups.extend(RegionGroup::new(descriptor, &members)?);
            members.retain(|(_, method)| matches!(method, Method::Svm { .. }));
            while !members.is_empty() {
                groups.push(ExpertGroup::take_svms(store, descriptor, &mut members)?);
            }
        }
        let names = space.and_then(|space| {
            let compatible =
                models.iter().enumerate().filter(|(_, model)| model.is_compatible_with(Some(&space.descriptor)));
            let (indices, names): (Vec<_>, Vec<_>) =
                compatible.filter_map(|(index, model)| Some((index, model.get_name()?))).unzip();
            (!names.is_empty()).then(|| (NameScorer::new(space, &names), space.descriptor.clone(), indices))
        });
        let load_examples = |model: &Model| {
            let penalty = model.rejection_penalty.as_ref()?;
            Some(PenaltyExamples::load(
                store,
                descriptors.iter().find(|stored| stored.id == penalty.descriptor)?,
                penalty,
            ))
        };
        let penalty_examples = models.iter().map(|model| load_examples(model).transpose()).collect::<Result<_>>()?;
        Ok(Self { models, descriptors, groups, region_groups, names, penalty_examples })
    }

    fn find_descriptor(&self, id: DescriptorId) -> Option<&StoredDescriptor> {
        self.descriptors.iter().find(|descriptor| descriptor.id == id)
    }

    /// Returns the scores of each model.
    pub fn score_chunk(&self, plugins: &PluginRegistry, chunk: &mut FeatureChunk) -> Result<Vec<Scores>> {
        let picture_count = chunk.pictures.len();
        let create_scores = |model: &Model| Scores {
            experts: vec![vec![f32::NAN; picture_count]; model.experts.len()],
            ..Scores::default()
        };
        let mut results: Vec<Scores> = self.models.iter().map(create_scores).collect();
        for group in &self.groups {
            let vectors = chunk.get_vectors(
                self.find_descriptor(group.descriptor).expect("a group's descriptor is in `descriptors`"),
            )?;
            let scores = group.compute_scores(vectors.values.view());
            for (&(model, expert), scores) in group.members.iter().zip(scores.outer_iter()) {
                let cells = results[model].experts[expert].iter_mut().zip(scores).zip(&vectors.present);
                cells.filter(|(_, present)| **present).for_each(|((cell, &score), _)| *cell = score);
            }
        }
        let (store, pictures) = (chunk.store, chunk.pictures);
        for group in &self.region_groups {
            group.score_pictures(store, pictures, &self.models, &mut results)?;
        }
        if let Some((scorer, descriptor, model_indices)) = &self.names {
            let name_scores = scorer.score_pictures(store, pictures, chunk.get_vectors(descriptor)?)?;
            for (&index, scores) in model_indices.iter().zip(name_scores) {
                results[index].name_log_odds = Some(scores.log_odds);
                results[index].rects.extend(scores.rects);
            }
        }
        for (model, result) in self.models.iter().zip(&mut results) {
            for (expert, scores) in model.experts.iter().zip(&mut result.experts) {
                match (&expert.method, &model.metric, &result.name_log_odds) {
                    (Method::Blocks, Some(metric), _) => {
                        let distances = metric.compute_distances(plugins, &self.descriptors, chunk)?;
                        *scores =
                            distances.outer_iter().map(|blocks| compute_photo_score(blocks.iter().copied())).collect();
                    }
                    (Method::Name { .. }, _, Some(log_odds)) => scores.clone_from(log_odds),
                    _ => {}
                }
                scores.iter_mut().for_each(|score| *score = expert.standardise(*score));
            }
            result.fused = model.rule.fuse_all(&model.weights, &result.experts);
        }
        Ok(results)
    }

    /// Returns, for each model and picture, the score penalty for similarity to a rejected photo.
    pub fn compute_rejection_penalties(&self, chunk: &mut FeatureChunk) -> Result<Vec<Vec<f32>>> {
        let zeros = vec![0.0; chunk.pictures.len()];
        self.penalty_examples
            .iter()
            .map(|examples| {
                examples.as_ref().map_or_else(|| Ok(zeros.clone()), |examples| examples.compute_penalties(chunk))
            })
            .collect()
    }
}
