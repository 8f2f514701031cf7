//! Learns a concept's metric over blocks. A photo's best block by it is one more expert.

use std::collections::HashMap;

use anyhow::Result;
use ndarray::{Array1, Array2, ArrayView2, Axis};
use photogloss_algorithms::matrix::select_rows;
use photogloss_algorithms::metric;
use photogloss_algorithms::metric::{MAX_OBJECTIVE_COUNT, MinMaxScaler, Objective};
use photogloss_algorithms::whitening::Whitening;
use photogloss_sdk::{BLOCKS, Kernel as KernelKind, Scope};

use super::block_centres::{BlockFeatures, CentreFinder, select_blocks_by_regions, select_representative_blocks};
use super::{Candidate, Role};
use crate::database::{Concept, DescriptorId, PictureId, StoredDescriptor, WeightRecord};
use crate::models::block_metric::{BlockMetric, MetricComponent, compute_descriptor_distances, compute_photo_score};
use crate::models::constants::CONSTANTS;
use crate::models::expert::Method;
use crate::training::job::{TrainingContext, TrainingJob};
use crate::training::sample::{SampleRow, Target, TrainingSample};

const MAX_EXAMPLE_BLOCKS: usize = 240;
/// Bounds on the photos that supply background blocks, and on the blocks that the optimisation uses.
const MAX_BACKGROUND_PHOTOS: usize = 300;
const MAX_BACKGROUND_BLOCKS: usize = 400;

/// Adds a block metric and its expert to each job that has examples.
pub fn train_block_experts(context: &TrainingContext, jobs: &mut [TrainingJob]) -> Result<()> {
    for job in jobs {
        let descriptors = job.descriptors.iter().map(|&id| context.get_descriptor(id));
        let descriptors: Vec<_> =
            descriptors.filter(|descriptor| descriptor.declaration.scope == Scope::Blocks).collect();
        let Some(blocks) = BlockSample::load(context, &descriptors, job)? else { continue };
        let (metric, scores, metric_weights) = blocks.fit_metric(&job.sample)?;
        let has_embedding = descriptors.iter().any(|descriptor| descriptor.declaration.kernel == KernelKind::Embedding);
        let role = if has_embedding { Role::Blocks } else { Role::Other };
        job.candidates.push(Candidate::new("blocks".into(), role, Method::Blocks, scores, &job.sample));
        (job.metric, job.metric_weights) = (Some(metric), metric_weights);
    }
    Ok(())
}

/// The metric that a built-in concept would have if the user added it.
pub fn train_metric_for_concept(context: &TrainingContext, concept: &Concept) -> Result<Option<BlockMetric>> {
    let mut job = [context.create_job(&Concept { added: true, ..concept.clone() }, &HashMap::new())?];
    context.train_experts(&mut job).map(|()| job[0].metric.take())
}

/// Returns the direction of the region expert that locates the concept best: the name's while there are too few examples.
fn find_region_direction(job: &TrainingJob) -> Option<(DescriptorId, &Array1<f32>)> {
    let role = if job.pseudo_examples.is_empty() { Role::RegionWords } else { Role::RegionText };
    match &job.candidates.iter().find(|candidate| candidate.role == role)?.expert.method {
        Method::Region { descriptor, direction } => Some((*descriptor, direction)),
        _ => None,
    }
}

/// The blocks of a sample's photos. Block `block` of `rows[photo_index]` has the index `photo_index * BLOCKS + block`.
struct BlockSample<'a> {
    context: &'a TrainingContext<'a>,
    /// Indices in the sample.
    rows: Vec<usize>,
    feature_sets: Vec<BlockFeatures<'a>>,
    examples: Vec<usize>,
    background: Vec<usize>,
}

impl<'a> BlockSample<'a> {
    fn load(
        context: &'a TrainingContext,
        descriptors: &[&'a StoredDescriptor],
        job: &TrainingJob,
    ) -> Result<Option<Self>> {
        let sample = &job.sample;
        let is_positive =
            |row: &SampleRow| row.target == Target::Positive || job.pseudo_examples.contains(&row.get_picture());
        let validated_rows: Vec<usize> =
            (0..sample.rows.len()).filter(|&index| sample.rows[index].is_validated).collect();
        let pictures: Vec<PictureId> = sample.list_validated_pictures().collect();
        let stored: Vec<_> = descriptors
            .iter()
            .map(|descriptor| context.store.features().read_vectors(descriptor, &pictures))
            .collect::<Result<_>>()?;
        let indices: Vec<usize> =
            (0..validated_rows.len()).filter(|&index| stored.iter().all(|vectors| vectors.present[index])).collect();
        let rows: Vec<usize> = indices.iter().map(|&index| validated_rows[index]).collect();
        let enumerate_rows = || rows.iter().map(|&index| &sample.rows[index]).enumerate();
        let list_blocks = |(photo_index, mask): (usize, u16)| {
            (0..BLOCKS).filter(move |block| mask >> block & 1 == 1).map(move |block| photo_index * BLOCKS + block)
        };

        let negatives = enumerate_rows().filter(|(_, row)| !is_positive(row)).take(MAX_BACKGROUND_PHOTOS);
        let rejected = enumerate_rows().map(|(photo_index, row)| (photo_index, row.effective_label.no_blocks));
        let mut background: Vec<usize> =
            negatives.map(|(photo_index, _)| (photo_index, u16::MAX)).chain(rejected).flat_map(list_blocks).collect();
        let positives: Vec<usize> =
            enumerate_rows().filter(|(_, row)| is_positive(row)).map(|(photo_index, _)| photo_index).collect();
        let mut examples: Vec<usize> = enumerate_rows()
            .map(|(photo_index, row)| (photo_index, row.effective_label.yes_blocks))
            .flat_map(list_blocks)
            .collect();
        if background.is_empty() && !examples.is_empty() {
            background = (0..rows.len() * BLOCKS).filter(|block| !examples.contains(block)).collect();
        }
        if descriptors.is_empty() || positives.is_empty() || background.is_empty() {
            return Ok(None);
        }
        let mut feature_sets = Vec::new();
        for (descriptor, stored) in descriptors.iter().zip(stored) {
            let vectors = select_rows(stored.values.view(), &indices)
                .into_shape_clone((rows.len() * BLOCKS, descriptor.dimension))?;
            let whitening = Whitening::fit(vectors.select(Axis(0), &background).view(), CONSTANTS.blocks.shrinkage);
            feature_sets.push(BlockFeatures { descriptor, vectors, whitening });
        }
        let positives = &positives[..positives.len().min(MAX_EXAMPLE_BLOCKS / CONSTANTS.blocks.max_blocks_per_photo)];
        if examples.is_empty()
            && let Some((descriptor, direction)) = find_region_direction(job)
        {
            let photos = Vec::from_iter(positives.iter().map(|&index| (index, sample.rows[rows[index]].get_picture())));
            examples =
                select_blocks_by_regions(context.store, context.get_descriptor(descriptor), direction.view(), &photos)?;
        }
        if examples.is_empty() {
            examples = select_representative_blocks(&feature_sets, positives);
        }
        examples.truncate(MAX_EXAMPLE_BLOCKS);
        // Subsampling starts at the end, since the rejected blocks there are the most informative.
        let step = background.len().div_ceil(MAX_BACKGROUND_BLOCKS) | 1;
        let background = background.into_iter().rev().step_by(step).collect();
        Ok(Some(Self { context, rows, feature_sets, examples, background }))
    }

    /// Returns the metric, each row's score from centres that exclude its fold, and the reasons for the weights.
    fn fit_metric(&self, sample: &TrainingSample) -> Result<(BlockMetric, Vec<f32>, Vec<WeightRecord>)> {
        let is_as_published =
            self.context.objective == Objective::Published && self.context.config.learning.as_published;
        let get_fold = |block: usize| sample.rows[self.rows[block / BLOCKS]].fold;
        let mut held_out = Array2::zeros((self.rows.len() * BLOCKS, self.feature_sets.len()));
        let mut components = Vec::new();
        let mut in_sample = Array2::zeros((self.examples.len(), self.feature_sets.len()));
        for (column, features) in self.feature_sets.iter().enumerate() {
            let centres = CentreFinder::new(self.context, features, &self.examples)?;
            let compute_distances = |centre: &Array1<f32>, blocks: &[usize]| {
                compute_descriptor_distances(
                    self.context.plugins,
                    features.descriptor,
                    centre.view(),
                    select_rows(features.vectors.view(), blocks).view(),
                )
            };
            let centre = centres.find_centre(|_| true);
            let (example_distances, background_distances) =
                (compute_distances(&centre, &self.examples)?, compute_distances(&centre, &self.background)?);
            let range = MinMaxScaler::fit(
                example_distances.iter().chain(background_distances.iter().filter(|_| !is_as_published)),
            );
            in_sample
                .column_mut(column)
                .assign(&example_distances.iter().map(|&distance| range.normalise(distance)).collect::<Array1<_>>());
            let mut folds: HashMap<usize, Vec<usize>> = HashMap::new();
            (0..held_out.nrows()).for_each(|block| folds.entry(get_fold(block)).or_default().push(block));
            for (held_out_fold, blocks) in folds {
                let distances =
                    compute_distances(&centres.find_centre(|block| get_fold(block) != held_out_fold), &blocks)?;
                blocks
                    .iter()
                    .zip(distances)
                    .for_each(|(&block, distance)| held_out[[block, column]] = range.normalise(distance));
            }
            components.push(MetricComponent { descriptor: features.descriptor.id, weight: 0.0, centre, range });
        }

        let (examples, background) =
            (held_out.select(Axis(0), &self.examples), held_out.select(Axis(0), &self.background));
        let max_objective_count = if is_as_published { self.examples.len() } else { MAX_OBJECTIVE_COUNT };
        let (weights, costly_gain) = match self.context.objective {
            Objective::Published => (
                metric::optimise_weights(
                    Objective::Published,
                    max_objective_count,
                    in_sample.view(),
                    background.view(),
                ),
                None,
            ),
            Objective::Contrast => self.fit_contrast_weights(examples.view(), background.view()),
        };
        let records = self.explain_weights(&weights, costly_gain, examples.view(), background.view());
        components.iter_mut().zip(&weights).for_each(|(component, &weight)| component.weight = weight);
        let compute_mean_distance =
            |blocks: &Array2<f32>| metric::combine_distances(&weights, blocks.view()).mean().unwrap_or(0.0);
        let radius =
            (compute_mean_distance(&examples) + compute_mean_distance(&background)) * CONSTANTS.blocks.radius_share;
        let mut scores = vec![f32::NAN; sample.rows.len()];
        for (&row, blocks) in
            self.rows.iter().zip(metric::combine_distances(&weights, held_out.view()).exact_chunks(BLOCKS))
        {
            scores[row] = compute_photo_score(blocks.iter().copied());
        }
        Ok((BlockMetric { components, radius }, scores, records))
    }

    fn explain_weights(
        &self,
        weights: &[f32],
        costly_gain: Option<f32>,
        examples: ArrayView2<f32>,
        background: ArrayView2<f32>,
    ) -> Vec<WeightRecord> {
        let compute_loss_percent =
            |weights: &[f32]| 100.0 * metric::compute_ranking_loss(weights, examples, background);
        let combined_loss = compute_loss_percent(weights);
        let explain_weight = |(column, (features, &weight)): (usize, (&BlockFeatures, &f32))| {
            let loss =
                compute_loss_percent(&Vec::from_iter((0..weights.len()).map(|other| f32::from(other == column))));
            let decision = match costly_gain.filter(|_| features.descriptor.is_costly()) {
                Some(gain) => format!(
                    "it is costly, and the costly descriptors gain {:.1} points, under the {:.1} required",
                    100.0 * gain,
                    100.0 * CONSTANTS.costly.min_block_gain
                ),
                None if weight > 0.0 => "the optimiser gave it this weight".into(),
                None => "the optimiser found no gain from it".into(),
            };
            let reason = format!(
                "{decision}; {loss:.1}% of background blocks are nearer than an example by it alone, and {combined_loss:.1}% by the metric"
            );
            WeightRecord {
                name: features.descriptor.declaration.name.clone(),
                weight,
                reason,
                ..WeightRecord::default()
            }
        };
        self.feature_sets.iter().zip(weights).enumerate().map(explain_weight).collect()
    }

    /// Costly descriptors get a weight only if they are worth computing for the whole library. If they are not, the
    /// second result is their gain.
    fn fit_contrast_weights(&self, examples: ArrayView2<f32>, background: ArrayView2<f32>) -> (Vec<f32>, Option<f32>) {
        let fit_columns = |columns: Vec<usize>| {
            let column_weights = metric::optimise_weights(
                Objective::Contrast,
                MAX_OBJECTIVE_COUNT,
                examples.select(Axis(1), &columns).view(),
                background.select(Axis(1), &columns).view(),
            );
            let mut weights = vec![0.0; self.feature_sets.len()];
            columns.into_iter().zip(column_weights).for_each(|(column, weight)| weights[column] = weight);
            (metric::compute_ranking_loss(&weights, examples, background), weights)
        };
        let cheap: Vec<usize> =
            (0..self.feature_sets.len()).filter(|&column| !self.feature_sets[column].descriptor.is_costly()).collect();
        let all = fit_columns((0..self.feature_sets.len()).collect());
        let cheap = (!cheap.is_empty() && cheap.len() < self.feature_sets.len()).then(|| fit_columns(cheap));
        match cheap {
            Some((loss, weights)) if loss - all.0 < CONSTANTS.costly.min_block_gain => (weights, Some(loss - all.0)),
            _ => (all.1, None),
        }
    }
}
