//! Finds a concept's centre in one block descriptor, and the example blocks of photos that are labelled as a whole.

use anyhow::Result;
use ndarray::{Array1, Array2, ArrayView1, Axis};
use photogloss_algorithms::matrix::{argsort_descending, compute_mean_row, normalize, select_rows};
use photogloss_algorithms::metric;
use photogloss_algorithms::metric::Objective;
use photogloss_algorithms::whitening::Whitening;
use photogloss_sdk::{BLOCKS, Kernel as KernelKind};

use crate::database::{PictureId, Store, StoredDescriptor};
use crate::models::block_metric::compute_descriptor_distances;
use crate::models::constants::CONSTANTS;
use crate::models::regions::{compute_block_scores, for_each_scored_picture};
use crate::training::job::TrainingContext;

/// One descriptor's vectors, a row for each block.
pub struct BlockFeatures<'a> {
    pub descriptor: &'a StoredDescriptor,
    pub vectors: Array2<f32>,
    pub whitening: Whitening,
}

/// Finds one descriptor's centre for any part of the examples.
pub struct CentreFinder<'a> {
    features: &'a BlockFeatures<'a>,
    examples: &'a [usize],
    /// The pairwise distances of the examples, if the centre is their medoid.
    distances: Option<Array2<f32>>,
}

impl<'a> CentreFinder<'a> {
    /// An embedding has a better centre than any one example: the direction from the background to their mean.
    pub fn new(context: &TrainingContext, features: &'a BlockFeatures, examples: &'a [usize]) -> Result<Self> {
        let declared = &features.descriptor.declaration;
        if context.objective == Objective::Contrast
            && declared.kernel == KernelKind::Embedding
            && !declared.own_distance
        {
            return Ok(Self { features, examples, distances: None });
        }
        let vectors = select_rows(features.vectors.view(), examples);
        let rows = vectors
            .outer_iter()
            .map(|from| compute_descriptor_distances(context.plugins, features.descriptor, from, vectors.view()));
        let distances =
            Array2::from_shape_vec((examples.len(), examples.len()), rows.collect::<Result<Vec<_>>>()?.concat())?;
        Ok(Self { features, examples, distances: Some(distances) })
    }

    /// Returns the centre of the examples that satisfy `is_included`, or of all if none does.
    pub fn find_centre(&self, is_included: impl Fn(usize) -> bool) -> Array1<f32> {
        let has_included = self.examples.iter().any(|&block| is_included(block));
        let indices: Vec<usize> =
            (0..self.examples.len()).filter(|&index| !has_included || is_included(self.examples[index])).collect();
        match &self.distances {
            Some(all) => {
                let medoid = metric::find_medoid(all.select(Axis(0), &indices).select(Axis(1), &indices).view());
                self.features.vectors.row(self.examples[indices[medoid]]).to_owned()
            }
            None => normalize(
                self.features
                    .compute_direction(&indices.iter().map(|&index| self.examples[index]).collect::<Vec<_>>())
                    .view(),
            ),
        }
    }
}

impl BlockFeatures<'_> {
    fn compute_direction(&self, blocks: &[usize]) -> Array1<f32> {
        self.whitening.compute_discriminant(
            (compute_mean_row(self.vectors.select(Axis(0), blocks).view()) - &self.whitening.mean).view(),
        )
    }
}

/// Returns the blocks that lie under the regions which score highest along `direction`. Each of `photos` is an index and
/// its picture.
pub fn select_blocks_by_regions(
    store: &Store,
    descriptor: &StoredDescriptor,
    direction: ArrayView1<f32>,
    photos: &[(usize, PictureId)],
) -> Result<Vec<usize>> {
    let (pictures, mut blocks) = (Vec::from_iter(photos.iter().map(|&(_, picture)| picture)), Vec::new());
    for_each_scored_picture(store, descriptor, &pictures, direction.insert_axis(Axis(0)), |index, regions| {
        let scores = compute_block_scores(regions.rows, regions.scores.column(0));
        let order = argsort_descending(&scores);
        // A small object fills fewer blocks than the maximum.
        let (best, worst) = (scores[order[0]], scores[order[BLOCKS - 1]]);
        let is_near_best = |&&block: &&usize| {
            block == order[0] || scores[block] - worst > (best - worst) * CONSTANTS.blocks.min_relative_similarity
        };
        let selected = order.iter().take(CONSTANTS.blocks.max_blocks_per_photo).filter(is_near_best);
        blocks.extend(selected.map(|block| photos[index].0 * BLOCKS + block));
    })?;
    blocks.sort_unstable();
    Ok(blocks)
}

/// Returns the blocks of `photos` that best discriminate them from the background. It uses the embeddings, or all
/// descriptors if there is no embedding.
pub fn select_representative_blocks(feature_sets: &[BlockFeatures], photos: &[usize]) -> Vec<usize> {
    let is_embedding = |features: &&BlockFeatures| features.descriptor.declaration.kernel == KernelKind::Embedding;
    let scoring_sets: Vec<&BlockFeatures> = feature_sets
        .iter()
        .filter(|features| is_embedding(features) || !feature_sets.iter().any(|other| is_embedding(&other)))
        .collect();
    let all: Vec<usize> =
        photos.iter().flat_map(|photo_index| photo_index * BLOCKS..(photo_index + 1) * BLOCKS).collect();
    let constants = &CONSTANTS.blocks;
    (0..constants.selection_iterations).fold(all.clone(), |selected, _| {
        let mut similarities = Array1::<f32>::zeros(all.len());
        for features in &scoring_sets {
            let projections = (select_rows(features.vectors.view(), &all) - &features.whitening.mean)
                .dot(&features.compute_direction(&selected));
            similarities.scaled_add(projections.std(0.0).max(1e-9).recip(), &projections);
        }
        let select_best_blocks = |(blocks, similarities): (&[usize], ArrayView1<f32>)| {
            let order = argsort_descending(&similarities.to_vec());
            let is_near_best = |&index: &usize| {
                index == order[0] || similarities[index] > similarities[order[0]] * constants.min_relative_similarity
            };
            order
                .iter()
                .copied()
                .take(constants.max_blocks_per_photo)
                .filter(is_near_best)
                .map(|index| blocks[index])
                .collect::<Vec<_>>()
        };
        all.chunks(BLOCKS).zip(similarities.exact_chunks(BLOCKS)).flat_map(select_best_blocks).collect()
    })
}
