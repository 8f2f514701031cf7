//! Scores the regions of photos along directions, and locates what matches.

use anyhow::Result;
use ndarray::{Array2, ArrayView1, ArrayView2, s};
use photogloss_algorithms::matrix::compute_dot_products;
use photogloss_sdk::{BLOCKS, GRID, MAX_TEXT_REGIONS, Rect};

use super::constants::CONSTANTS;
use crate::database::regions::RegionRows;
use crate::database::{PictureId, Store, StoredDescriptor};

/// The number of pictures whose regions are decoded at a time, so that they stay in the processor's cache.
pub const BATCH_SIZE: usize = 16;

/// One picture's regions.
pub struct ScoredRegions<'a> {
    pub rows: RegionRows<'a>,
    /// A row for each region, and a column for each direction.
    pub scores: ArrayView2<'a, f32>,
}

/// Calls `visit` with the index and the regions of each of `pictures` that has regions.
pub fn for_each_scored_picture(
    store: &Store,
    descriptor: &StoredDescriptor,
    pictures: &[PictureId],
    directions: ArrayView2<f32>,
    mut visit: impl FnMut(usize, ScoredRegions),
) -> Result<()> {
    let (mut values, mut indices) = (Vec::new(), Vec::new());
    let mut flush = |values: &mut Vec<f32>, indices: &mut Vec<usize>| {
        let scores = compute_dot_products(RegionRows::new(values, descriptor.dimension).get_vectors(), directions);
        for (position, (index, values)) in
            indices.drain(..).zip(values.chunks(descriptor.get_value_count())).enumerate()
        {
            let scores = scores.slice(s![position * MAX_TEXT_REGIONS..(position + 1) * MAX_TEXT_REGIONS, ..]);
            visit(index, ScoredRegions { rows: RegionRows::new(values, descriptor.dimension), scores });
        }
        values.clear();
    };
    store.features().for_each_vector(descriptor, pictures, |index, vector| {
        values.extend_from_slice(vector);
        indices.push(index);
        if indices.len() == BATCH_SIZE {
            flush(&mut values, &mut indices);
        }
    })?;
    flush(&mut values, &mut indices);
    Ok(())
}

/// Returns the score of each picture's best region, with a column for each of `directions`. NaN without regions.
pub fn compute_best_scores(
    store: &Store,
    descriptor: &StoredDescriptor,
    pictures: &[PictureId],
    directions: ArrayView2<f32>,
) -> Result<Array2<f32>> {
    let mut best_scores = Array2::from_elem((pictures.len(), directions.nrows()), f32::NAN);
    for_each_scored_picture(store, descriptor, pictures, directions, |index, regions| {
        best_scores.row_mut(index).assign(&compute_column_maxima(regions.scores));
    })?;
    Ok(best_scores)
}

pub fn compute_column_maxima(scores: ArrayView2<f32>) -> ndarray::Array1<f32> {
    scores.fold_axis(ndarray::Axis(0), f32::NEG_INFINITY, |&max, &score| max.max(score))
}

/// Returns the box around the regions that score nearly as high as the best. `scores` has one for each of `rows`.
pub fn locate_match(rows: RegionRows, scores: ArrayView1<f32>) -> Rect {
    let (max, mean) = (scores.fold(f32::NEG_INFINITY, |max, &score| max.max(score)), scores.mean().unwrap_or(0.0));
    let min_score = max - CONSTANTS.regions.box_tolerance * (max - mean).max(0.0);
    let rects = (0..scores.len()).filter(|&row| scores[row] >= min_score).map(|row| rows.get_rect(row));
    let unite = |a: Rect, b: Rect| {
        let (x, y) = (a.x.min(b.x), a.y.min(b.y));
        let (right, bottom) = ((a.x + a.width).max(b.x + b.width), (a.y + a.height).max(b.y + b.height));
        Rect { x, y, width: right - x, height: bottom - y }
    };
    rects.reduce(unite).unwrap_or(Rect::WHOLE_PHOTO)
}

/// Returns, for each block, the mean of `scores` over the regions that overlap it. A small region counts for more.
pub fn compute_block_scores(rows: RegionRows, scores: ArrayView1<f32>) -> [f32; BLOCKS] {
    let compute_overlap = |start: f32, length: f32, cell: usize| {
        ((start + length).min((cell + 1) as f32 / GRID as f32) - start.max(cell as f32 / GRID as f32)).max(0.0)
    };
    std::array::from_fn(|block| {
        let (mut sum, mut total_weight) = (0.0, 0.0);
        for (row, score) in scores.iter().enumerate() {
            let Rect { x, y, width, height } = rows.get_rect(row);
            let overlap = compute_overlap(x, width, block % GRID) * compute_overlap(y, height, block / GRID);
            let weight = overlap / (width * height).max(f32::EPSILON).powf(CONSTANTS.regions.area_exponent);
            (sum, total_weight) = (sum + weight * score, total_weight + weight);
        }
        if total_weight > 0.0 { sum / total_weight } else { scores.fold(f32::INFINITY, |min, &score| min.min(score)) }
    })
}
