//! The linear discriminant that replaces a descriptor's SVM where it has more evidence. An SVM takes unlabelled positives
//! for negatives, so with few examples it ranks the most typical positives too low.

use ndarray::{Array1, ArrayView2, Axis};
use photogloss_algorithms::discriminant::Discriminant;
use photogloss_algorithms::matrix::select_rows;
use photogloss_sdk::{Input, Kernel as KernelKind, Scope};
use rayon::prelude::*;

use super::{Candidate, Role};
use crate::database::StoredDescriptor;
use crate::models::constants::CONSTANTS;
use crate::models::expert::{Expert, Method};
use crate::training::job::TrainingJob;
use crate::training::sample::{Target, TrainingSample};

/// These bound the cost of the covariance matrix and of its decomposition.
const MAX_BACKGROUND_ROWS: usize = 500;
const MAX_DIMENSION: usize = 2048;

/// Returns the better of `svm` and a discriminant. `vector_indices` has each sample row's index in `vectors`.
pub fn select_classifier(
    svm: Candidate,
    descriptor: &StoredDescriptor,
    job: &TrainingJob,
    vectors: ArrayView2<f32>,
    vector_indices: &[Option<usize>],
) -> Candidate {
    let (constants, declaration, sample) = (&CONSTANTS.discriminant, &descriptor.declaration, &job.sample);
    // The SVM is the better expert on a dense histogram, and there are many costly ones.
    let is_costly_histogram = descriptor.is_costly()
        && declaration.kernel == KernelKind::ChiSquared
        && matches!(declaration.scope, Scope::Photo | Scope::Points);
    // The primary embedding has linear experts already.
    let is_suitable = svm.role != Role::Embedding
        && declaration.input != Input::Text
        && !is_costly_histogram
        && descriptor.dimension <= MAX_DIMENSION;
    if !is_suitable || !sample.is_partly_labelled() {
        return svm;
    }
    let is_embedding = declaration.kernel == KernelKind::Embedding;
    let trainer = DiscriminantTrainer { descriptor, sample, vectors, vector_indices, role: svm.role };
    let mut candidates = if is_embedding {
        trainer.train_candidates(constants.embedding_shrinkage, &[0.0], false)
    } else {
        trainer.train_candidates(constants.shrinkage, &[constants.min_squared_t, 0.0], true)
    };
    if !is_embedding && (2..=constants.max_low_shrinkage_dimension).contains(&descriptor.dimension) {
        candidates.extend(trainer.train_candidates(constants.low_shrinkage, &[0.0], true));
    }
    let is_preferred = is_embedding || descriptor.dimension <= constants.max_preferred_dimension;
    let margin = if is_preferred { -constants.evidence_margin } else { constants.evidence_margin };
    let mut min_evidence = sample.compute_evidence(&svm.scores) + margin;
    if !is_embedding && !job.fixed_weights.contains_key(&declaration.name) {
        min_evidence = min_evidence.max(CONSTANTS.evidence.min_strong);
    }
    let mut best = svm;
    for candidate in candidates {
        let evidence = sample.compute_evidence(&candidate.scores);
        if evidence > min_evidence {
            (best, min_evidence) = (candidate, evidence);
        }
    }
    best
}

/// The SVM was trained on the same rows, so every round has positives and other rows.
struct DiscriminantTrainer<'a, 'v> {
    descriptor: &'a StoredDescriptor,
    sample: &'a TrainingSample,
    vectors: ArrayView2<'v, f32>,
    vector_indices: &'a [Option<usize>],
    role: Role,
}

impl DiscriminantTrainer<'_, '_> {
    fn list_vector_indices(&self, is_positive: bool, held_out_fold: Option<usize>) -> Vec<usize> {
        let rows = self.sample.rows.iter().zip(self.vector_indices);
        rows.filter(|(row, _)| (row.target == Target::Positive) == is_positive && Some(row.fold) != held_out_fold)
            .filter_map(|(_, &index)| index)
            .collect()
    }

    /// Returns a candidate for each of `min_squared_ts`. A round's covariance excludes its fold, whose other rows would
    /// otherwise vary less than its positives. The expert is the mean of all rounds.
    fn train_candidates(&self, shrinkage: f32, min_squared_ts: &[f32], standardises: bool) -> Vec<Candidate> {
        let train_round = |&fold: &usize| {
            let examples = select_rows(self.vectors, &self.list_vector_indices(true, Some(fold)));
            let mut background_indices = self.list_vector_indices(false, Some(fold));
            background_indices.truncate(MAX_BACKGROUND_ROWS);
            let background = select_rows(self.vectors, &background_indices);
            let discriminant = Discriminant::fit(background.view(), examples.view(), shrinkage, standardises);
            Vec::from_iter(
                min_squared_ts.iter().map(|&minimum| discriminant.compute_direction(examples.view(), minimum)),
            )
        };
        let rounds: Vec<Vec<Array1<f32>>> = self.sample.held_out_folds.par_iter().map(train_round).collect();
        (0..min_squared_ts.len()).map(|index| self.build_candidate(rounds.iter().map(|round| &round[index]))).collect()
    }

    /// `directions` has one for each held-out fold.
    fn build_candidate<'d>(&self, directions: impl Iterator<Item = &'d Array1<f32>>) -> Candidate {
        let (other_indices, folds) = (self.list_vector_indices(false, None), &self.sample.held_out_folds);
        let mut scores = vec![f32::NAN; self.sample.rows.len()];
        let (mut direction_sum, mut offset_sum) = (Array1::zeros(self.vectors.ncols()), 0.0);
        for (&fold, direction) in folds.iter().zip(directions) {
            let raw_scores = self.vectors.dot(direction);
            let other_scores = raw_scores.select(Axis(0), &other_indices);
            let mean = other_scores.mean().unwrap_or(0.0);
            // The other rows may all be equal, as when none has the examples' tag.
            let separation =
                raw_scores.select(Axis(0), &self.list_vector_indices(true, Some(fold))).mean().unwrap_or(mean) - mean;
            let deviation = other_scores.std(0.0).max(separation / CONSTANTS.discriminant.max_separation).max(1e-20);
            for ((score, row), index) in scores.iter_mut().zip(&self.sample.rows).zip(self.vector_indices) {
                if let Some(index) = index.filter(|_| row.fold == fold) {
                    *score = (raw_scores[index] - mean) / deviation;
                }
            }
            direction_sum.scaled_add(deviation.recip(), direction);
            offset_sum += mean / deviation;
        }
        let method = Method::Discriminant { descriptor: self.descriptor.id, direction: direction_sum };
        let name = self.descriptor.declaration.name.clone();
        Candidate {
            expert: Expert { name, method, mean: offset_sum, deviation: folds.len() as f32 },
            role: self.role,
            scores,
        }
    }
}
