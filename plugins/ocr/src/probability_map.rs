//! Runs the detector, in tiles for a large image.
//!
//! The detector scales its features by their mean over its input, so it misses sparse text in a large one.

use std::ops::Range;

use photogloss_model_runtime::convnet::SplitNetwork;
use photogloss_sdk::{Crop, Result};

/// The detector's total stride.
pub const SIDE_MULTIPLE: usize = 32;
const MAX_UNTILED_AREA: usize = 1_300_000;
const MAX_TILE_SIDE: usize = 1024;
/// The context around a tile, whose results are discarded.
const TILE_MARGIN: usize = SIDE_MULTIPLE;
// ImageNet's statistics, which PaddleOCR applies to the channels in the order blue, green, red.
const CHANNEL_MEANS: [f32; 3] = [123.675, 116.28, 103.53];
const CHANNEL_DEVIATIONS: [f32; 3] = [58.395, 57.12, 57.375];

/// Returns a probability for each pixel. The image's sides must be multiples of `SIDE_MULTIPLE`.
pub fn compute_probabilities(detector: &SplitNetwork, image: &Crop) -> Result<Vec<f32>> {
    let max_side = if image.pixels.len() > MAX_UNTILED_AREA { MAX_TILE_SIDE } else { usize::MAX };
    let mut probabilities = vec![0.0; image.pixels.len()];
    for [rows, padded_rows] in split_side(image.height, max_side) {
        for [columns, padded_columns] in split_side(image.width, max_side) {
            let tile = run_detector(detector, image, padded_rows.clone(), padded_columns.clone())?;
            for y in rows.clone() {
                let start = (y - padded_rows.start) * padded_columns.len() + columns.start - padded_columns.start;
                probabilities[y * image.width..][columns.clone()].copy_from_slice(&tile[start..][..columns.len()]);
            }
        }
    }
    Ok(probabilities)
}

/// Fails unless the model's output is a map of the input's size.
pub fn validate_detector(detector: &SplitNetwork) -> Result<()> {
    let image = Crop { pixels: vec![[0; 3]; SIDE_MULTIPLE.pow(2)], width: SIDE_MULTIPLE, height: SIDE_MULTIPLE };
    compute_probabilities(detector, &image).map(drop)
}

/// Returns ranges of about equal length, each without and with its margins.
fn split_side(side: usize, max_length: usize) -> impl Iterator<Item = [Range<usize>; 2]> {
    let length = side.div_ceil(side.div_ceil(max_length)).next_multiple_of(SIDE_MULTIPLE);
    (0..side).step_by(length).map(move |start| {
        [0, TILE_MARGIN].map(|margin| start.saturating_sub(margin)..(start + length + margin).min(side))
    })
}

fn run_detector(detector: &SplitNetwork, image: &Crop, rows: Range<usize>, columns: Range<usize>) -> Result<Vec<f32>> {
    let output = detector.run([rows.len(), columns.len()], &|y, row| {
        for (values, pixel) in row.iter_mut().zip(&image.pixels[(rows.start + y) * image.width + columns.start..]) {
            for channel in 0..3 {
                values[channel] =
                    (f32::from(pixel[2 - channel]) - CHANNEL_MEANS[channel]) / CHANNEL_DEVIATIONS[channel];
            }
        }
    })?;
    let expected_shape = [1, 1, rows.len(), columns.len()];
    if output.shape != expected_shape {
        return Err(format!("the detector's output has shape {:?}; expected {expected_shape:?}", output.shape).into());
    }
    Ok(output.values)
}
