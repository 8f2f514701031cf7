//! Scores several experts on one descriptor with one matrix product.

use std::collections::BTreeMap;

use anyhow::Result;
use ndarray::{Array2, ArrayView2, Axis};
use photogloss_algorithms::kernel::{Anchors, KERNEL_BATCH_SIZE};
use photogloss_algorithms::matrix::compute_dot_products;
use rayon::prelude::*;

use crate::database::{DescriptorId, PictureId, Store, StoredDescriptor, Vectors};
use crate::models::expert::Method;

/// A group takes no further SVM once it has more support vectors than this.
const MAX_SUPPORT_VECTORS: usize = 10_000;

/// Experts on one descriptor whose raw scores come from one matrix product.
pub struct ExpertGroup {
    pub descriptor: DescriptorId,
    /// Each member's (model, expert) indices.
    pub members: Vec<(usize, usize)>,
    basis: Basis,
}

enum Basis {
    /// A row for each member.
    Directions(Array2<f32>),
    /// For each member, its bias and its (anchor, coefficient) pairs.
    Support { anchors: Anchors, members: Vec<(f32, Vec<(usize, f32)>)> },
}

/// The (model, expert) indices of an expert, and its method.
pub type Member<'a> = ((usize, usize), &'a Method);

impl ExpertGroup {
    pub fn from_linear_experts(descriptor: &StoredDescriptor, members: &[Member]) -> Result<Option<Self>> {
        let mut directions = Array2::zeros((0, descriptor.dimension));
        let mut linear_members = Vec::new();
        for (indices, method) in members {
            if let Method::Linear { direction, .. } | Method::Discriminant { direction, .. } = method {
                directions.push_row(direction.view())?;
                linear_members.push(*indices);
            }
        }
        let members = linear_members;
        Ok((!members.is_empty()).then_some(Self {
            descriptor: descriptor.id,
            members,
            basis: Basis::Directions(directions),
        }))
    }

    /// Removes from `pending` the first SVM and those with the same kernel, up to `MAX_SUPPORT_VECTORS`.
    pub fn take_svms(store: &Store, descriptor: &StoredDescriptor, pending: &mut Vec<Member>) -> Result<Self> {
        let Method::Svm { kernel: shared_kernel, .. } = pending[0].1 else { unreachable!("`pending` holds only SVMs") };
        let mut rows: BTreeMap<PictureId, usize> = BTreeMap::new();
        let mut inline_vectors = Array2::zeros((0, descriptor.dimension));
        let (mut members, mut expansions) = (Vec::new(), Vec::new());
        pending.retain(|&(indices, method)| {
            let Method::Svm { kernel, pictures, vectors, coefficients, bias, .. } = method else { return false };
            if kernel != shared_kernel || rows.len() + inline_vectors.nrows() > MAX_SUPPORT_VECTORS {
                return true;
            }
            rows.extend(pictures.iter().map(|&picture| (picture, 0)));
            expansions.push((pictures, inline_vectors.nrows(), coefficients, *bias));
            inline_vectors.append(Axis(0), vectors.view()).expect("support vectors have the descriptor's dimension");
            members.push(indices);
            false
        });
        rows.values_mut().zip(0..).for_each(|(row, index)| *row = index);
        let Vectors { values: mut vectors, present } =
            store.features().read_vectors(descriptor, &rows.keys().copied().collect::<Vec<_>>())?;
        vectors.append(Axis(0), inline_vectors.view())?;
        let expansions = expansions.into_iter().map(|(pictures, first_inline_row, coefficients, bias)| {
            let support_rows = pictures.iter().map(|picture| rows[picture]).chain(rows.len() + first_inline_row..);
            // A deleted support vector is skipped until the concept is retrained.
            (
                bias,
                support_rows
                    .zip(coefficients.iter().copied())
                    .filter(|(row, _)| present.get(*row) != Some(&false))
                    .collect(),
            )
        });
        let basis =
            Basis::Support { anchors: shared_kernel.prepare_anchors(vectors.view()), members: expansions.collect() };
        Ok(Self { descriptor: descriptor.id, members, basis })
    }

    /// A row for each member and a column for each photo.
    pub fn compute_scores(&self, photos: ArrayView2<f32>) -> Array2<f32> {
        match &self.basis {
            Basis::Directions(directions) => compute_dot_products(directions.view(), photos),
            Basis::Support { anchors, members } => {
                let mut scores = Array2::zeros((members.len(), photos.nrows()));
                let bands = photos
                    .axis_chunks_iter(Axis(0), KERNEL_BATCH_SIZE)
                    .zip(scores.axis_chunks_iter_mut(Axis(1), KERNEL_BATCH_SIZE));
                bands.collect::<Vec<_>>().into_par_iter().for_each(|(photos, mut scores)| {
                    let kernel_values = anchors.compute_kernel_values(photos);
                    // Each member sums in its own order, so its scores do not depend on the other members.
                    for (mut scores, (bias, terms)) in scores.outer_iter_mut().zip(members) {
                        scores.fill(*bias);
                        terms
                            .iter()
                            .for_each(|&(row, coefficient)| scores.scaled_add(coefficient, &kernel_values.row(row)));
                    }
                });
                scores
            }
        }
    }
}
