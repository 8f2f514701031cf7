//! An expert scores photos for one concept from one descriptor.

use ndarray::{Array1, Array2};
use photogloss_algorithms::kernel::Kernel;
use serde::{Deserialize, Serialize};

use super::constants::CONSTANTS;
use super::name::ConceptName;
use crate::database::{DescriptorId, PictureId};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Expert {
    pub name: String,
    pub method: Method,
    /// The mean and standard deviation of the raw scores of photos that are not labelled positive.
    pub mean: f32,
    pub deviation: f32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Method {
    /// The dot product with a direction in the primary embedding.
    Linear { descriptor: DescriptorId, direction: Array1<f32> },
    /// The support vectors are the features of `pictures`, followed by `vectors`.
    Svm {
        descriptor: DescriptorId,
        kernel: Kernel,
        pictures: Vec<PictureId>,
        vectors: Array2<f32>,
        coefficients: Vec<f32>,
        bias: f32,
    },
    /// The negated distance of the photo's nearest block under the model's metric.
    Blocks,
    /// The dot product with a direction in any other descriptor. Unlike `Linear`, it is no part of the gate.
    Discriminant { descriptor: DescriptorId, direction: Array1<f32> },
    /// The highest dot product of any of the photo's regions with a direction.
    Region { descriptor: DescriptorId, direction: Array1<f32> },
    /// The name's zero-shot log-odds in the primary embedding.
    Name { descriptor: DescriptorId, name: ConceptName },
}

impl Expert {
    pub fn new(name: String, method: Method, background_scores: &Array1<f32>) -> Self {
        let deviation = if background_scores.len() > 1 { background_scores.std(0.0) } else { 0.0 };
        let min_deviation = if matches!(method, Method::Svm { .. }) { CONSTANTS.svm.min_deviation } else { 1e-6 };
        Self { name, method, mean: background_scores.mean().unwrap_or(0.0), deviation: deviation.max(min_deviation) }
    }

    /// Converts a raw score to a z-score, which makes experts comparable.
    pub fn standardise(&self, score: f32) -> f32 {
        (score - self.mean) / self.deviation
    }

    pub fn get_descriptor(&self) -> Option<DescriptorId> {
        match self.method {
            Method::Linear { descriptor, .. }
            | Method::Svm { descriptor, .. }
            | Method::Region { descriptor, .. }
            | Method::Name { descriptor, .. }
            | Method::Discriminant { descriptor, .. } => Some(descriptor),
            Method::Blocks => None,
        }
    }
}
