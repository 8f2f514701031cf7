//! Histograms and moments.

use crate::Plane;

/// Scaled to sum to 1. Nothing at all becomes an even spread.
pub fn normalised(mut weights: Vec<f32>) -> Vec<f32> {
    let (sum, even) = (weights.iter().sum::<f32>(), 1.0 / weights.len() as f32);
    weights.iter_mut().for_each(|weight| *weight = if sum > 0.0 { *weight / sum } else { even });
    weights
}

/// The share of the pixels that hold each bin's number.
pub fn histogram<T: Copy + Into<usize>>(plane: &Plane<T>, bins: usize) -> Vec<f32> {
    let mut counts = vec![0u32; bins];
    plane.values.iter().for_each(|&bin| counts[bin.into()] += 1);
    normalised(counts.into_iter().map(|count| count as f32).collect())
}

/// The histograms of a grid's cells, end to end and summing to 1 together.
pub fn cell_histograms(plane: &Plane<u8>, bins: usize, across: usize, down: usize) -> Vec<f32> {
    normalised(plane.cells(across, down).flat_map(|cell| histogram(&cell, bins)).collect())
}

/// The mean, the standard deviation and the cube root of the third central moment.
pub fn moments(plane: &Plane<f32>) -> [f32; 3] {
    // Measured from one of the values, a flat plane's higher moments are exactly 0.
    let origin = f64::from(plane.values[0]);
    let sums = plane.values.iter().map(|&value| f64::from(value) - origin);
    let sums = sums.fold([0.0; 3], |[a, b, c], value| [a + value, b + value * value, c + value * value * value]);
    let [mean, square, cube] = sums.map(|sum| sum / plane.values.len() as f64);
    let third = cube - 3.0 * mean * square + 2.0 * mean.powi(3);
    [origin + mean, (square - mean * mean).max(0.0).sqrt(), third.cbrt()].map(|moment| moment as f32)
}
