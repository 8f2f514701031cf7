//! Haralick's statistics of neighbouring pixels, as their mean and half their range over four directions.

use photogloss_imaging::Plane;
use photogloss_imaging::cooccurrence::{DIRECTIONS, STATISTICS, statistics};

pub const DIMENSION: usize = 2 * STATISTICS;
/// Each value's standard deviation over the blocks of 500 Corel-5k photos, so that none outweighs the others.
const SPREADS: [f32; DIMENSION] = [0.041, 0.031, 0.18, 0.16, 0.11, 0.17, 0.011, 0.007, 0.027, 0.0094, 0.048, 0.01];

pub fn describe(grey: &Plane<u8>) -> [f32; DIMENSION] {
    let directions = DIRECTIONS.map(|(right, down)| statistics(grey, right, down));
    std::array::from_fn(|index| {
        let values = directions.iter().map(|statistics| statistics[index % STATISTICS]);
        if index < STATISTICS {
            values.sum::<f32>() / DIRECTIONS.len() as f32
        } else {
            (values.clone().fold(-1.0, f32::max) - values.fold(1.0, f32::min)) / 2.0
        }
    })
}

/// L1, in standard deviations.
pub fn distance(a: &[f32; DIMENSION], b: &[f32; DIMENSION]) -> f32 {
    (0..DIMENSION).map(|i| (a[i] - b[i]).abs() / SPREADS[i]).sum()
}
