//! Measures how sharp a picture is, independently of its contrast.

use ndarray::ArrayView2;

/// Added to the mean squared gradient, in grey levels, so that noise in a flat picture does not count as detail.
const NOISE_ENERGY: f32 = 8.0;

/// Returns half the ratio of the second derivative's norm to the first's, from 0 to 1. The lower of the two axes
/// counts, since camera shake blurs only one direction.
pub fn compute_sharpness(luma: ArrayView2<u8>) -> f32 {
    let compute_along_rows = |luma: ArrayView2<u8>| {
        let (mut curvature_energy, mut gradient_energy) = (0, 0);
        let (row_count, column_count) = (luma.nrows(), luma.ncols().saturating_sub(2));
        for row in luma.rows() {
            for column in 0..column_count {
                let [left, middle, right] = [0, 1, 2].map(|offset| i64::from(row[column + offset]));
                curvature_energy += (left - 2 * middle + right).pow(2);
                gradient_energy += (right - middle).pow(2) + (middle - left).pow(2);
            }
        }
        let noise_energy = NOISE_ENERGY * (row_count * column_count).max(1) as f32;
        (curvature_energy as f32 / (gradient_energy as f32 / 2.0 + noise_energy)).sqrt() / 2.0
    };
    compute_along_rows(luma).min(compute_along_rows(luma.t()))
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::*;

    #[test]
    fn sharpness_of_a_wave_is_the_sine_of_half_its_lower_frequency() {
        for (vertical, horizontal) in [(0.5_f32, 2.0_f32), (2.0, 1.0), (2.5, 2.5)] {
            let luma = Array2::from_shape_fn((200, 300), |(row, column)| {
                (128.0 + 120.0 * (vertical * row as f32 + horizontal * column as f32).sin()) as u8
            });
            let expected = (vertical.min(horizontal) / 2.0).sin();
            assert!((compute_sharpness(luma.view()) - expected).abs() < 0.01, "{vertical}, {horizontal}");
        }
        assert_eq!(compute_sharpness(Array2::zeros((1, 1)).view()), 0.0);
    }
}
