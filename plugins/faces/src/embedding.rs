//! Describes an aligned face with SFace.

use photogloss_model_runtime::convnet::run_network;
use photogloss_sdk::Result;

use crate::alignment::ALIGNED_SIDE;

pub const DIMENSION: usize = 128;

/// Returns a vector of length 1, and the length that it had before normalisation.
pub fn embed_face(sface: &[u8], aligned_pixels: &[[f32; 3]]) -> Result<(Vec<f32>, f32)> {
    let outputs = run_network(sface, [ALIGNED_SIDE; 2], &|y, row| {
        for (values, pixel) in row.iter_mut().zip(&aligned_pixels[y * ALIGNED_SIDE..]) {
            // The graph's `Sub` and `Mul`.
            *values = pixel.map(|sample| (sample - 127.5) / 128.0);
        }
    })?;
    let values = outputs[0].get_pixel(0, 0);
    let norm = values.iter().map(|value| value * value).sum::<f32>().sqrt();
    Ok((values.iter().map(|value| value / norm).collect(), norm))
}
