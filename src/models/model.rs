//! A concept's model: all that is needed to score a photo for it.

use ndarray::Array1;
use photogloss_algorithms::calibration::{PlattScaling, sigmoid};
use photogloss_algorithms::swlf::Rule;
use serde::{Deserialize, Serialize};

use super::block_metric::BlockMetric;
use super::constants::CONSTANTS;
use super::expert::{Expert, Method};
use super::name::ConceptName;
use crate::database::{DescriptorId, PictureId, StoredDescriptor};

/// The highest confidence of a suggestion-only model, as a share of the threshold.
const MAX_THRESHOLD_SHARE: f32 = 0.99;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Model {
    pub experts: Vec<Expert>,
    pub weights: Vec<f32>,
    pub rule: Rule,
    pub metric: Option<BlockMetric>,
    pub confidence: ConfidenceModel,
    pub rejection_penalty: Option<RejectionPenalty>,
}

/// With neither `name` nor `learned`, the concept is withheld: it ranks photos but annotates none.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ConfidenceModel {
    pub name: Option<ConceptName>,
    /// Subtracted from the name's log-odds.
    pub name_penalty: f32,
    /// Maps the fused score to log-odds.
    pub learned: Option<PlattScaling>,
    /// The fused score applies only if the linear score is at least this, so the other experts can skip most photos.
    pub gate: Option<f32>,
    /// The examples are blank photos, as for "pocket shots". Only such a concept annotates a blank photo.
    pub matches_blank_photos: bool,
    /// The concept is withheld, and `learned` only selects its suggestions.
    pub is_suggestion_only: bool,
}

/// Penalises photos that are more similar to a rejected photo than to any accepted one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RejectionPenalty {
    pub descriptor: DescriptorId,
    pub accepted: Vec<PictureId>,
    pub rejected: Vec<PictureId>,
}

impl ConfidenceModel {
    /// Returns the higher of the name's and the fused score's log-odds. The name covers a subject that fills the
    /// library, which a score relative to the library cannot.
    pub fn compute_log_odds(&self, name_log_odds: Option<f32>, fused_score: Option<f32>) -> f32 {
        let learned = self.learned.zip(fused_score).map(|(scaling, score)| scaling.compute_logit(score));
        name_log_odds
            .map(|log_odds| log_odds - self.name_penalty)
            .into_iter()
            .chain(learned)
            .fold(f32::NEG_INFINITY, f32::max)
    }

    /// Scales a suggestion-only model's `confidence` to below `threshold`, and keeps its order.
    pub fn cap_confidence(&self, confidence: f32, threshold: f32) -> f32 {
        if self.is_suggestion_only { confidence * threshold * MAX_THRESHOLD_SHARE } else { confidence }
    }

    pub fn compute_confidence(&self, log_odds: f32, penalty: f32, is_blank: bool) -> f32 {
        if is_blank && !self.matches_blank_photos {
            0.0
        } else {
            sigmoid(log_odds) * (-CONSTANTS.rejection.confidence_decay * penalty).exp()
        }
    }
}

impl Model {
    /// Returns the name, if the confidence or an expert needs its log-odds.
    pub fn get_name(&self) -> Option<&ConceptName> {
        let expert_name = self.experts.iter().find_map(|expert| match &expert.method {
            Method::Name { name, .. } => Some(name),
            _ => None,
        });
        self.confidence.name.as_ref().or(expert_name)
    }

    /// Returns the weighted sum of the linear experts' `scores[expert][photo_index]`.
    pub fn compute_linear_score(&self, scores: &[Vec<f32>], photo_index: usize) -> f32 {
        let experts = self.experts.iter().zip(&self.weights).zip(scores);
        let linear = experts.filter(|((expert, _), _)| matches!(expert.method, Method::Linear { .. }));
        linear.map(|((_, weight), scores)| weight * scores[photo_index]).sum()
    }

    /// Returns the linear score as `(direction, offset)`: it equals `dot(vector, direction) - offset`.
    pub fn get_linear_component(&self, descriptor_id: DescriptorId) -> Option<(Array1<f32>, f32)> {
        let components = self.experts.iter().zip(&self.weights).filter_map(|(expert, weight)| match &expert.method {
            Method::Linear { descriptor, direction } if *descriptor == descriptor_id => {
                Some((direction * (weight / expert.deviation), expert.mean * weight / expert.deviation))
            }
            _ => None,
        });
        components.reduce(|sum, component| (sum.0 + component.0, sum.1 + component.1))
    }

    /// Whether the model's directions lie in the space of `embedding`.
    pub fn is_compatible_with(&self, embedding: Option<&StoredDescriptor>) -> bool {
        let is_compatible = |expert: &Expert| match expert.method {
            Method::Linear { descriptor, .. } | Method::Name { descriptor, .. } => {
                embedding.is_some_and(|stored| stored.id == descriptor)
            }
            Method::Svm { .. } | Method::Blocks | Method::Discriminant { .. } | Method::Region { .. } => true,
        };
        let name_dimension = self.confidence.name.as_ref().and_then(ConceptName::get_dimension);
        self.experts.iter().all(is_compatible)
            && name_dimension.zip(embedding).is_none_or(|(dimension, stored)| dimension == stored.dimension)
    }

    /// Returns the descriptors that scoring needs for every photo.
    pub fn list_descriptors(&self) -> Vec<DescriptorId> {
        let components =
            self.metric.iter().flat_map(|metric| &metric.components).filter(|component| component.weight > 0.0);
        self.experts
            .iter()
            .filter_map(Expert::get_descriptor)
            .chain(components.map(|component| component.descriptor))
            .collect()
    }
}
