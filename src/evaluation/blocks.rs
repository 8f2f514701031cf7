//! The metrics paper's experiment: the combined metric beside each descriptor alone.

use std::collections::HashMap;

use anyhow::Result;
use photogloss_algorithms::matrix::argsort_descending;
use photogloss_algorithms::metric::Objective;
use photogloss_algorithms::swlf::Variant;
use photogloss_sdk::BLOCKS;
use serde::Serialize;

use super::{ConceptSplit, EvaluationOptions, compute_mean};
use crate::database::{EffectiveLabel, PictureId};
use crate::models::block_metric::{BlockMetric, compute_photo_score};
use crate::models::chunk::FeatureChunk;
use crate::training::experts::blocks;
use crate::training::job::TrainingContext;
use crate::training::sample::Target;

/// The K of precision at K.
pub const NEIGHBOUR_COUNT: usize = 20;

#[derive(Serialize)]
pub struct Results {
    pub concept: String,
    pub descriptors: Vec<String>,
    pub contrast: CombinedMetric,
    pub published: CombinedMetric,
    /// For each descriptor, with the centre that the contrast objective uses.
    pub alone: Vec<Precision>,
}

#[derive(Serialize)]
pub struct CombinedMetric {
    pub weights: Vec<f32>,
    pub precision: Precision,
}

#[derive(Clone, Copy, Serialize)]
pub struct Precision {
    /// `None` if no test block is marked with the concept.
    pub blocks: Option<f32>,
    /// Of photos ranked by their best block.
    pub photos: Option<f32>,
}

pub fn evaluate_metrics(
    context: &mut TrainingContext,
    splits: &[ConceptSplit],
    options: &EvaluationOptions,
) -> Result<Vec<Results>> {
    // A block that is marked with one concept is a negative for the others.
    let mut marked: HashMap<PictureId, u16> = HashMap::new();
    splits
        .iter()
        .flat_map(|split| &split.test.rows)
        .for_each(|row| *marked.entry(row.get_picture()).or_default() |= row.effective_label.yes_blocks);
    context.variant = Variant::Shrunk;
    let mut results = Vec::new();
    for split in splits {
        let examples = subsample_marked_blocks(context, &split.training_labels, options)?;
        let mut train_metric = |objective| -> Result<Option<BlockMetric>> {
            context.objective = objective;
            let mut job = [split.create_job(context, &examples)?];
            blocks::train_block_experts(context, &mut job).map(|()| job[0].metric.take())
        };
        let Some((contrast, published)) = train_metric(Objective::Contrast)?.zip(train_metric(Objective::Published)?)
        else {
            continue;
        };
        let measure_metric = |metric: &BlockMetric| compute_precision(context, split, &marked, metric);
        let summarise_metric = |metric: &BlockMetric| {
            anyhow::Ok(CombinedMetric {
                weights: metric.components.iter().map(|component| component.weight).collect(),
                precision: measure_metric(metric)?,
            })
        };
        results.push(Results {
            concept: split.concept.name.clone(),
            descriptors: contrast
                .components
                .iter()
                .map(|component| context.get_descriptor(component.descriptor).declaration.name.clone())
                .collect(),
            alone: (0..contrast.components.len())
                .map(|index| measure_metric(&contrast.isolate_component(index)))
                .collect::<Result<_>>()?,
            contrast: summarise_metric(&contrast)?,
            published: summarise_metric(&published)?,
        });
    }
    Ok(results)
}

/// Keeps a seeded draw of the marked blocks, as the paper has 20. Labels of whole photos stay as they are.
fn subsample_marked_blocks(
    context: &TrainingContext,
    effective_labels: &HashMap<PictureId, EffectiveLabel>,
    options: &EvaluationOptions,
) -> Result<HashMap<PictureId, EffectiveLabel>> {
    let photos = context.store.samples().read_examples(&effective_labels.keys().copied().collect::<Vec<_>>())?;
    let blocks = photos.iter().flat_map(|photo| (0..BLOCKS).map(|block| (photo.picture, 1 << block)));
    let marked = blocks.filter(|(picture, block)| effective_labels[picture].yes_blocks & block != 0);
    let mut sampled_labels = effective_labels.clone();
    sampled_labels.retain(|_, effective_label| effective_label.yes_blocks == 0);
    for (picture, block) in fastrand::Rng::with_seed(options.seed).choose_multiple(marked, options.example_blocks) {
        sampled_labels
            .entry(picture)
            .or_insert(EffectiveLabel { yes_blocks: 0, ..effective_labels[&picture] })
            .yes_blocks |= block;
    }
    Ok(sampled_labels)
}

fn compute_precision(
    context: &TrainingContext,
    split: &ConceptSplit,
    marked: &HashMap<PictureId, u16>,
    metric: &BlockMetric,
) -> Result<Precision> {
    let pictures = split.test.list_pictures();
    let distances = metric.compute_distances(
        context.plugins,
        &context.descriptors,
        &mut FeatureChunk::new(context.store, &pictures),
    )?;
    let (mut blocks, mut photos) = (Vec::new(), Vec::new());
    for (row, distances) in split.test.rows.iter().zip(distances.outer_iter()) {
        photos.push((compute_photo_score(distances.iter().copied()), row.target == Target::Positive));
        let marked_mask = marked[&row.get_picture()];
        let known_mask = if row.target != Target::Positive && marked_mask == 0 {
            u16::MAX
        } else {
            marked_mask | row.effective_label.no_blocks
        };
        let known_blocks = (0..BLOCKS).filter(|block| {
            known_mask >> block & 1 == 1 && (row.target != Target::Positive || row.effective_label.yes_blocks != 0)
        });
        blocks.extend(known_blocks.map(|block| (-distances[block], row.effective_label.yes_blocks >> block & 1 == 1)));
    }
    Ok(Precision { blocks: compute_precision_at_k(blocks), photos: compute_precision_at_k(photos) })
}

fn compute_precision_at_k(mut scored: Vec<(f32, bool)>) -> Option<f32> {
    scored.retain(|(score, _)| !score.is_nan());
    let (scores, is_positive): (Vec<f32>, Vec<bool>) = scored.into_iter().unzip();
    is_positive.contains(&true).then(|| {
        compute_mean(
            argsort_descending(&scores).into_iter().take(NEIGHBOUR_COUNT).map(|index| f32::from(is_positive[index])),
        )
    })
}
