//! Vectors quantized to one byte per component, and approximate cosine similarities to them.

use multiversion::multiversion;
use photogloss_algorithms::matrix::dot;
use rayon::prelude::*;

use crate::database::PictureId;

/// The number of pictures that are read or scored as one task.
pub const BATCH_SIZE: usize = 2048;
/// The error of a cosine has a standard deviation of 0.29 quantization steps, so this is five in each direction.
const ERROR_MARGIN_STEPS: f32 = 3.0;
/// The fixed-point representation of 1 in a query vector.
const FIXED_POINT_ONE: f32 = i16::MAX as f32;

#[derive(Default)]
pub struct QuantizedBatch {
    pictures: Vec<PictureId>,
    /// Row-major.
    values: Vec<i8>,
    /// The quantization step of each row, after normalization to unit length.
    steps: Vec<f32>,
}

impl QuantizedBatch {
    pub fn with_capacity(value_count: usize) -> Self {
        Self { values: Vec::with_capacity(value_count), ..Self::default() }
    }

    pub fn push(&mut self, picture: PictureId, vector: &[f32]) {
        self.pictures.push(picture);
        self.steps.push(append_quantized(vector, &mut self.values) / compute_norm(vector));
    }
}

struct RowLocation {
    picture: PictureId,
    batch_index: u32,
    row_index: u32,
}

/// Every `pictures` parameter is in ascending order.
#[derive(Default)]
pub struct QuantizedVectors {
    /// Sorted by picture.
    locations: Vec<RowLocation>,
    batches: Vec<QuantizedBatch>,
    max_step: f32,
}

impl QuantizedVectors {
    pub fn count_rows(&self) -> usize {
        self.locations.len()
    }

    pub fn append(&mut self, batches: Vec<QuantizedBatch>) {
        for mut batch in batches {
            let batch_index = self.batches.len() as u32;
            let rows = std::mem::take(&mut batch.pictures).into_iter().zip(0..);
            self.locations.extend(rows.map(|(picture, row_index)| RowLocation { picture, batch_index, row_index }));
            self.max_step = batch.steps.iter().copied().fold(self.max_step, f32::max);
            self.batches.push(batch);
        }
        self.locations.sort_by_key(|location| location.picture);
    }

    pub fn list_missing(&self, pictures: &[PictureId], limit: usize) -> Vec<PictureId> {
        let missing = pictures.iter().zip(self.locate_rows(pictures)).filter(|(_, location)| location.is_none());
        missing.map(|(&picture, _)| picture).take(limit).collect()
    }

    /// NaN for a picture that has no row. `query` has unit length.
    pub fn estimate_cosines(&self, query: &[f32], pictures: &[PictureId]) -> Vec<f32> {
        let query: Vec<i16> = query.iter().map(|value| (value * FIXED_POINT_ONE).round() as i16).collect();
        let estimate_cosine = |location: &RowLocation| {
            let (batch, row_index) = (&self.batches[location.batch_index as usize], location.row_index as usize);
            let row = &batch.values[row_index * query.len()..];
            compute_fixed_point_dot(row, &query) as f32 * batch.steps[row_index] / FIXED_POINT_ONE
        };
        let locations = pictures.par_chunks(BATCH_SIZE).flat_map_iter(|chunk| self.locate_rows(chunk));
        locations.map(|location| location.map_or(f32::NAN, estimate_cosine)).collect()
    }

    /// A picture whose estimate is below the result is not among the `top_count` highest exact cosines.
    pub fn compute_candidate_threshold(&self, estimates: &[f32], top_count: usize) -> f32 {
        let mut estimates: Vec<f32> = estimates.iter().copied().filter(|estimate| !estimate.is_nan()).collect();
        match top_count.checked_sub(1) {
            None => f32::INFINITY,
            Some(last_index) if last_index >= estimates.len() => f32::NEG_INFINITY,
            Some(last_index) => {
                let (_, lowest, _) = estimates.select_nth_unstable_by(last_index, |left, right| right.total_cmp(left));
                *lowest - ERROR_MARGIN_STEPS * self.max_step
            }
        }
    }

    /// A merge join of `pictures` with `locations`.
    fn locate_rows(&self, pictures: &[PictureId]) -> impl Iterator<Item = Option<&RowLocation>> {
        let start = self.locations.partition_point(|location| Some(&location.picture) < pictures.first());
        let mut locations = self.locations[start..].iter().peekable();
        pictures.iter().map(move |&picture| {
            while locations.next_if(|location| location.picture < picture).is_some() {}
            locations.next_if(|location| location.picture == picture)
        })
    }
}

/// The Euclidean norm, never zero.
pub fn compute_norm(vector: &[f32]) -> f32 {
    dot(vector, vector).sqrt().max(1e-20)
}

/// Returns the quantization step.
#[multiversion(targets = "simd")]
fn append_quantized(vector: &[f32], bytes: &mut Vec<i8>) -> f32 {
    // Adding this leaves the nearest integer in the low bits. Neither a cast nor a float maximum would vectorize.
    const ROUNDING_BIAS: f32 = 12_582_912.0;
    let max_magnitude = f32::from_bits(vector.iter().fold(0, |max, value| max.max(value.abs().to_bits()))).max(1e-20);
    let (start, scale) = (bytes.len(), 127.0 / max_magnitude);
    bytes.resize(start + vector.len(), 0);
    for (byte, value) in bytes[start..].iter_mut().zip(vector) {
        *byte = (value * scale + ROUNDING_BIAS).to_bits() as i8;
    }
    scale.recip()
}

/// Stops at the end of the shorter slice. The sum cannot overflow if `query` has the norm `FIXED_POINT_ONE`.
#[multiversion(targets = "simd")]
fn compute_fixed_point_dot(row: &[i8], query: &[i16]) -> i32 {
    row.iter().zip(query).fold(0, |sum, (&left, &right)| sum.wrapping_add(i32::from(left) * i32::from(right)))
}
