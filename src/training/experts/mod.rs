//! Experts: each scores photos for one concept from one descriptor.

mod block_centres;
pub mod blocks;
mod discriminant;
pub mod linear;
pub mod regions;
pub mod svm;
pub mod text;

use ndarray::Array1;

use super::sample::{Target, TrainingSample};
use crate::database::StoredDescriptor;
use crate::models::expert::{Expert, Method};

/// Selects the formula for an expert's default weight.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The concept's name, through the text tower.
    Text,
    /// The name's zero-shot log-odds, which include the vocabulary's words under it.
    Name,
    /// The mean of the examples' embeddings.
    Mean,
    /// The vocabulary's words that fit the examples.
    Words,
    /// The mean of the unlabelled photos that those three experts score highest.
    Alike,
    /// `Text`, `Words` and `Mean` on the photo's best region.
    RegionText,
    RegionWords,
    RegionMean,
    /// The SVM on the primary embedding.
    Embedding,
    OtherEmbedding,
    /// The metric over blocks, where that has an embedding.
    Blocks,
    Other,
}

impl Role {
    /// Returns a name such as `siglip:mean`, which the views show.
    fn format_name(self, descriptor: &StoredDescriptor) -> String {
        let suffix = match self {
            Self::Text | Self::RegionText => "text",
            Self::Name => "name",
            Self::Mean | Self::RegionMean => "mean",
            Self::Words | Self::RegionWords => "words",
            Self::Alike => "alike",
            Self::Embedding | Self::OtherEmbedding => "embedding",
            Self::Blocks => "blocks",
            Self::Other => "other",
        };
        format!("{}:{suffix}", descriptor.declaration.name)
    }
}

/// A trained expert, before selection.
pub struct Candidate {
    pub expert: Expert,
    pub role: Role,
    /// For each row of the sample, the z-score from the round that held out the row's fold, or NaN.
    pub scores: Vec<f32>,
}

impl Candidate {
    /// Standardises `scores` on the rows that are not positive.
    fn new(name: String, role: Role, method: Method, scores: Vec<f32>, sample: &TrainingSample) -> Self {
        let negatives =
            sample.rows.iter().zip(&scores).filter(|(row, score)| row.target != Target::Positive && !score.is_nan());
        let negatives: Array1<f32> = negatives.map(|(_, &score)| score).collect();
        let expert = Expert::new(name, method, &negatives);
        Self { scores: scores.into_iter().map(|score| expert.standardise(score)).collect(), expert, role }
    }
}
