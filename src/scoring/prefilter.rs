//! Excludes, with a few dot products, the photos that no model can annotate.

use anyhow::Result;
use ndarray::{Array1, Array2};
use photogloss_algorithms::matrix::dot;

use crate::database::{PictureId, Store, StoredDescriptor};
use crate::models::embedding_space::EmbeddingSpace;
use crate::models::model::Model;

/// With more bounds, nearly every photo satisfies one.
const MAX_BOUNDS: usize = 100;
/// Allows for rounding, since the models sum in another order.
const ROUNDING_TOLERANCE: f32 = 1e-3;

/// Accepts a photo whose projection on any of `directions` reaches the matching minimum.
pub struct LinearPrefilter {
    descriptor: StoredDescriptor,
    directions: Array2<f32>,
    min_projections: Vec<f32>,
}

/// A direction, and the minimum projection on it.
type Bound = (Array1<f32>, f32);

impl LinearPrefilter {
    /// Accepts the photos that pass a model's gate. Returns `None` if a model can annotate without passing one, as a
    /// name does from any region.
    pub fn for_models(space: &EmbeddingSpace, models: &[Model]) -> Option<Self> {
        let mut bounds = Vec::new();
        for model in models {
            if model.confidence.name.is_some() {
                return None;
            } else if model.confidence.learned.is_some() {
                let (direction, offset) = model.get_linear_component(space.descriptor.id)?;
                bounds.push((direction, model.confidence.gate? + offset));
            }
        }
        Self::new(space, bounds)
    }

    fn new(space: &EmbeddingSpace, bounds: Vec<Bound>) -> Option<Self> {
        let mut directions = Array2::zeros((0, space.descriptor.dimension));
        bounds.iter().try_for_each(|(direction, _)| directions.push_row(direction.view())).ok()?;
        let min_projections = bounds.iter().map(|(_, minimum)| minimum - ROUNDING_TOLERANCE).collect();
        (bounds.len() <= MAX_BOUNDS).then(|| Self { descriptor: space.descriptor.clone(), directions, min_projections })
    }

    /// Returns whether each picture is accepted. A picture without a vector is.
    pub fn test_pictures(&self, store: &Store, pictures: &[PictureId]) -> Result<Vec<bool>> {
        let mut passes = vec![true; pictures.len()];
        let test_vector = |index: usize, vector: &[f32]| passes[index] = self.accepts_vector(vector);
        store.features().for_each_vector(&self.descriptor, pictures, test_vector)?;
        Ok(passes)
    }

    pub fn accepts_vector(&self, vector: &[f32]) -> bool {
        let directions = self.directions.as_slice().expect("rows are contiguous").chunks(vector.len());
        directions.zip(&self.min_projections).any(|(direction, &minimum)| dot(vector, direction) >= minimum)
    }
}
