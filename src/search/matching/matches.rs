//! The files that match a part of a query, with how surely and why, and the logic that combines them.

use std::collections::HashMap;

use caseless::default_caseless_match_str;

#[derive(Clone)]
pub struct Matches {
    /// For each file of the catalogue, from 0 to 1. A file matches if it is above 0.
    pub confidences: Vec<f32>,
    /// Each reason with the indices of the matching files that it holds for, in ascending order.
    reasons: Vec<(String, Vec<usize>)>,
    /// When each video matches, in seconds, if that is known.
    pub video_offsets: HashMap<usize, f64>,
}

impl Matches {
    pub fn from_constant(file_count: usize, confidence: f32) -> Self {
        Self { confidences: vec![confidence; file_count], reasons: Vec::new(), video_offsets: HashMap::new() }
    }

    /// Adds independent evidence: a confidence for each of some files.
    pub fn add_evidence(&mut self, reason: String, evidence: impl IntoIterator<Item = (usize, f32)>) {
        let mut indices = Vec::new();
        for (index, confidence) in evidence {
            self.confidences[index] = combine_evidence(self.confidences[index], confidence);
            indices.push(index);
        }
        indices.sort_unstable();
        self.reasons.extend((!indices.is_empty()).then_some((reason, indices)));
    }

    /// Sets the offsets of the matching videos that have none yet.
    pub fn add_video_offsets(&mut self, offsets: impl IntoIterator<Item = (usize, f64)>) {
        for (index, offset) in offsets.into_iter().filter(|&(index, _)| self.confidences[index] > 0.0) {
            self.video_offsets.entry(index).or_insert(offset);
        }
    }

    pub fn unite(self, other: Self) -> Self {
        self.combine(other, combine_evidence)
    }

    pub fn intersect(self, other: Self) -> Self {
        self.combine(other, |left, right| if left * right > 0.0 { (left * right).max(1e-6) } else { 0.0 })
    }

    pub fn negate(self) -> Self {
        Self {
            confidences: self.confidences.iter().map(|&confidence| f32::from(confidence == 0.0)).collect(),
            ..Self::from_constant(0, 0.0)
        }
    }

    pub fn remove(&mut self, indices: impl IntoIterator<Item = usize>) {
        indices.into_iter().for_each(|index| self.confidences[index] = 0.0);
        self.prune_reasons();
    }

    pub fn contains(&self, index: usize) -> bool {
        self.confidences[index] > 0.0
    }

    pub fn list_reasons(&self, index: usize) -> Vec<String> {
        let mut reasons: Vec<String> = Vec::new();
        for (reason, indices) in &self.reasons {
            if indices.binary_search(&index).is_ok()
                && !reasons.iter().any(|other| default_caseless_match_str(other, reason))
            {
                reasons.push(reason.clone());
            }
        }
        reasons
    }

    fn combine(mut self, other: Self, operation: fn(f32, f32) -> f32) -> Self {
        self.confidences.iter_mut().zip(other.confidences).for_each(|(left, right)| *left = operation(*left, right));
        self.reasons.extend(other.reasons);
        self.add_video_offsets(other.video_offsets);
        self.prune_reasons();
        self
    }

    /// A reason from a branch that failed for a file must not be given if another branch matches it.
    fn prune_reasons(&mut self) {
        self.video_offsets.retain(|&index, _| self.confidences[index] > 0.0);
        self.reasons.iter_mut().for_each(|(_, indices)| indices.retain(|&index| self.confidences[index] > 0.0));
    }
}

/// The probability that either of two independent events occurs.
fn combine_evidence(left: f32, right: f32) -> f32 {
    left + right * (1.0 - left)
}
