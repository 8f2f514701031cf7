//! A concept's combined metric over blocks, which localises the concept in a photo.

use anyhow::Result;
use multiversion::multiversion;
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};
use photogloss_algorithms::kernel::compute_chi_squared;
use photogloss_algorithms::metric::MinMaxScaler;
use photogloss_sdk::{BLOCKS, Kernel as KernelKind};
use serde::{Deserialize, Serialize};

use super::chunk::FeatureChunk;
use crate::database::{DescriptorId, StoredDescriptor};
use crate::plugin_host::registry::PluginRegistry;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BlockMetric {
    pub components: Vec<MetricComponent>,
    /// A block within this distance is nearer to the concept than to the background.
    pub radius: f32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MetricComponent {
    pub descriptor: DescriptorId,
    pub weight: f32,
    pub centre: Array1<f32>,
    pub range: MinMaxScaler,
}

impl BlockMetric {
    /// A row for each picture and a column for each block; NaN for a picture that has none of the descriptors.
    pub fn compute_distances(
        &self,
        plugins: &PluginRegistry,
        descriptors: &[StoredDescriptor],
        chunk: &mut FeatureChunk,
    ) -> Result<Array2<f32>> {
        let pictures = chunk.pictures;
        let mut sums = Array2::<f32>::zeros((pictures.len(), BLOCKS));
        let mut weights = Array2::<f32>::zeros((pictures.len(), 1));
        for component in self.components.iter().filter(|component| component.weight > 0.0) {
            let Some(descriptor) = descriptors.iter().find(|stored| stored.id == component.descriptor) else {
                continue;
            };
            let vectors = chunk.get_vectors(descriptor)?;
            let blocks = vectors.values.to_shape((pictures.len() * BLOCKS, descriptor.dimension))?;
            let distances = compute_descriptor_distances(plugins, descriptor, component.centre.view(), blocks.view())?;
            for (index, block_distances) in
                distances.chunks(BLOCKS).enumerate().filter(|(index, _)| vectors.present[*index])
            {
                let sums = sums.row_mut(index).into_iter().zip(block_distances);
                sums.for_each(|(sum, &distance)| *sum += component.weight * component.range.normalise(distance));
                weights[[index, 0]] += component.weight;
            }
        }
        Ok(sums / weights)
    }

    /// Returns the metric with all of the weight on the component at `index`.
    pub fn isolate_component(&self, index: usize) -> Self {
        Self {
            components: vec![MetricComponent { weight: 1.0, ..self.components[index].clone() }],
            radius: self.radius,
        }
    }
}

/// A photo's score is the negated distance of its nearest block.
pub fn compute_photo_score(distances: impl IntoIterator<Item = f32>) -> f32 {
    -distances.into_iter().fold(f32::NAN, f32::min)
}

/// The descriptor's own distance, or else the one that its kernel is built on.
pub fn compute_descriptor_distances(
    plugins: &PluginRegistry,
    descriptor: &StoredDescriptor,
    centre: ArrayView1<f32>,
    blocks: ArrayView2<f32>,
) -> Result<Vec<f32>> {
    let declared = &descriptor.declaration;
    if declared.own_distance {
        return plugins.compute_distances(
            declared,
            &centre.to_vec(),
            blocks.as_standard_layout().as_slice().expect("the layout is standard"),
        );
    }
    if declared.kernel == KernelKind::ChiSquared {
        return Ok(compute_chi_squared(centre.insert_axis(Axis(0)), blocks).into_iter().collect());
    }
    Ok(compute_euclidean_distances(
        &centre.to_vec(),
        blocks.as_standard_layout().as_slice().expect("the layout is standard"),
    ))
}

#[multiversion(targets = "simd")]
fn compute_euclidean_distances(centre: &[f32], blocks: &[f32]) -> Vec<f32> {
    let (centre_lanes, centre_remainder) = centre.as_chunks::<8>();
    let mut distances = Vec::with_capacity(blocks.len() / centre.len());
    for (lanes, remainder) in blocks.chunks_exact(centre.len()).map(<[f32]>::as_chunks::<8>) {
        let mut sums = [0.0; 8];
        for (a, b) in lanes.iter().zip(centre_lanes) {
            (0..8).for_each(|lane| sums[lane] += (a[lane] - b[lane]).powi(2));
        }
        let remainder = remainder.iter().zip(centre_remainder).map(|(a, b)| (a - b).powi(2));
        distances.push(sums.into_iter().chain(remainder).sum::<f32>().sqrt());
    }
    distances
}
