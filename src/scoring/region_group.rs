//! Scores all experts on one descriptor's regions in one pass over them, and locates their concepts.

use anyhow::Result;
use ndarray::{Array1, Array2};

use super::expert_group::Member;
use super::scorer::Scores;
use crate::database::{PictureId, Store, StoredDescriptor};
use crate::models::expert::Method;
use crate::models::model::Model;
use crate::models::regions::{compute_column_maxima, for_each_scored_picture, locate_match};

pub struct RegionGroup {
    descriptor: StoredDescriptor,
    /// Each member's (model, expert) indices, in the order of the models.
    members: Vec<(usize, usize)>,
    /// A row for each member.
    directions: Array2<f32>,
}

impl RegionGroup {
    /// Returns `None` if none of `members` scores regions.
    pub fn new(descriptor: &StoredDescriptor, members: &[Member]) -> Result<Option<Self>> {
        let directions = Array2::zeros((0, descriptor.dimension));
        let mut group = Self { descriptor: descriptor.clone(), members: Vec::new(), directions };
        for (indices, method) in members {
            if let Method::Region { direction, .. } = method {
                group.directions.push_row(direction.view())?;
                group.members.push(*indices);
            }
        }
        Ok((!group.members.is_empty()).then_some(group))
    }

    /// Sets the members' raw scores in `results`, which has an entry for each of `models`. A picture that scores above
    /// the background's mean also gets a box.
    pub fn score_pictures(
        &self,
        store: &Store,
        pictures: &[PictureId],
        models: &[Model],
        results: &mut [Scores],
    ) -> Result<()> {
        for_each_scored_picture(store, &self.descriptor, pictures, self.directions.view(), |index, regions| {
            let (best_scores, mut column) = (compute_column_maxima(regions.scores), 0);
            for members in self.members.chunk_by(|a, b| a.0 == b.0) {
                let (model, result) = (&models[members[0].0], &mut results[members[0].0]);
                let mut fused = Array1::<f32>::zeros(regions.scores.nrows());
                for &(_, expert_index) in members {
                    let (expert, weight) =
                        (&model.experts[expert_index], model.weights.get(expert_index).unwrap_or(&0.0));
                    result.experts[expert_index][index] = best_scores[column];
                    fused.zip_mut_with(&regions.scores.column(column), |sum, &score| {
                        *sum += weight * expert.standardise(score)
                    });
                    column += 1;
                }
                if fused.iter().any(|&score| score > 0.0) {
                    result.rects.insert(index, locate_match(regions.rows, fused.view()));
                }
            }
        })
    }
}
