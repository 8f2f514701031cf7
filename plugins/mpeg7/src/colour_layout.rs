//! Colour Layout: the lowest frequencies of a block's 8 × 8 icon, six of Y and three each of Cb and Cr.

use std::array::from_fn;
use std::ops::Range;

use photogloss_imaging::Plane;
use photogloss_imaging::dct::{self, SIDE};

pub const DIMENSION: usize = 12;
const CHANNELS: [Range<usize>; 3] = [0..6, 6..9, 9..12];
const WEIGHTS: [f32; DIMENSION] = [2.0, 2.0, 2.0, 1.0, 1.0, 1.0, 2.0, 1.0, 1.0, 4.0, 2.0, 2.0];
const ZIGZAG: [(usize, usize); 6] = [(0, 0), (0, 1), (1, 0), (2, 0), (1, 1), (0, 2)];

/// The standard's quantisers, as the corners of their curves. They are finest where values are commonest.
type Curve = [(f32, f32)];
const LUMA_MEAN: &Curve = &[(0.0, 0.0), (64.0, 8.0), (96.0, 16.0), (160.0, 48.0), (192.0, 56.0), (256.0, 64.0)];
const CHROMA_MEAN: &Curve = &[(64.0, 0.0), (96.0, 8.0), (112.0, 16.0), (144.0, 48.0), (160.0, 56.0), (192.0, 64.0)];
const AMPLITUDE: &Curve = &[(0.0, 0.0), (64.0, 8.0), (128.0, 12.0), (256.0, 16.0)];
/// Brings the quantisers' levels into [-1, 1].
const LEVELS: f32 = 64.0;

pub fn describe(block: &Plane<[u8; 3]>) -> Vec<f32> {
    let icon: Vec<_> = block.cells(SIDE, SIDE).map(|cell| ycbcr(mean(&cell))).collect();
    let mut levels = Vec::with_capacity(DIMENSION);
    for (channel, (mean_curve, gain)) in
        [(LUMA_MEAN, 0.5), (CHROMA_MEAN, 1.0), (CHROMA_MEAN, 1.0)].into_iter().enumerate()
    {
        let spectrum = dct::transform(&from_fn(|y| from_fn(|x| icon[y * SIDE + x][channel])));
        levels.push(follow(mean_curve, spectrum[0][0] / SIDE as f32));
        let amplitudes = ZIGZAG[1..CHANNELS[channel].len()].iter().map(|&(y, x)| spectrum[y][x] * gain);
        levels.extend(amplitudes.map(|amplitude| follow(AMPLITUDE, amplitude.abs()).copysign(amplitude)));
    }
    levels.into_iter().map(|level| level / LEVELS).collect()
}

/// The sum over the channels of a weighted Euclidean distance.
pub fn distance(a: &[f32; DIMENSION], b: &[f32; DIMENSION]) -> f32 {
    let mut sums = [0.0; 3];
    for (sum, channel) in sums.iter_mut().zip(&CHANNELS) {
        for i in channel.clone() {
            *sum += WEIGHTS[i] * (a[i] - b[i]) * (a[i] - b[i]);
        }
    }
    sums[0].sqrt() + sums[1].sqrt() + sums[2].sqrt()
}

fn mean(cell: &Plane<[u8; 3]>) -> [f32; 3] {
    let sums = cell.values.iter().fold([0; 3], |sums, pixel| from_fn(|i| sums[i] + u32::from(pixel[i])));
    sums.map(|sum| sum as f32 / cell.values.len() as f32)
}

/// BT.601, with Y from 16 to 235.
fn ycbcr(rgb: [f32; 3]) -> [f32; 3] {
    let [red, green, blue] = rgb.map(|channel| channel / 255.0);
    let luma = 0.299 * red + 0.587 * green + 0.114 * blue;
    [16.0 + 219.0 * luma, 128.0 + 224.0 / 1.772 * (blue - luma), 128.0 + 224.0 / 1.402 * (red - luma)]
}

fn follow(curve: &Curve, value: f32) -> f32 {
    let rise = |&[(x0, y0), (x1, y1)]: &[(f32, f32); 2]| (y1 - y0) * ((value - x0) / (x1 - x0)).clamp(0.0, 1.0);
    curve.array_windows().map(rise).sum()
}
