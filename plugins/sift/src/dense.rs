//! Lowe's descriptor at every point of a grid.
//!
//! For an upright patch, the Gaussian window and the sharing between cells both factor into a horizontal
//! and a vertical weight. So each pixel's gradient is binned once, and pooled along its row and then down.

use std::array::from_fn;

use multiversion::multiversion;
use photogloss_imaging::Plane;
use photogloss_imaging::gradient::turns;

use crate::Grid;

/// A patch is `CELLS` × `CELLS` cells.
const CELLS: usize = 4;
const ORIENTATIONS: usize = 8;
pub const DIMENSION: usize = CELLS * CELLS * ORIENTATIONS;

/// A Gaussian of σ = √(0.8² − 0.5²), from its centre outwards. Lowe's 1.6 would erase a small photo's detail.
const BLUR: [f32; 3] = [0.638_24, 0.177_1, 0.003_78];
/// No bin exceeds this share of the descriptor's length.
const CLIP: f32 = 0.2;
/// A patch whose mean gradient is below this, in grey levels across two pixels, is mostly noise and fades to 0.
const FAINT: f32 = 2.0;

type Bins = [f32; ORIENTATIONS];
type Patch = [[Bins; CELLS]; CELLS];

/// For each point, row by row, the descriptor of each channel. `CELL` is a cell's side in pixels, and even.
pub fn describe<const CELL: usize>(channels: &[Plane<u8>], grid: &Grid) -> Vec<f32> {
    let mut patches = vec![Patch::default(); grid.columns.len() * grid.rows.len() * channels.len()];
    for (index, channel) in channels.iter().enumerate() {
        describe_channel::<CELL>(channel, grid, &mut patches[index..], channels.len());
    }
    patches.into_flattened().into_flattened().into_flattened()
}

/// Fills every `stride`th patch. The loops are plain so that each operation on `Bins` is one vector instruction.
#[multiversion(targets("x86_64+avx2+fma"))]
fn describe_channel<const CELL: usize>(channel: &Plane<u8>, grid: &Grid, patches: &mut [Patch], stride: usize) {
    let (width, reach) = (channel.width, (CELLS + 1) * CELL / 2);
    let (smooth, weights) = (blurred(channel), weights(CELL));
    let (mut lengths, mut angles) = (vec![0.0; width], vec![0.0; width]);
    // With room on both sides for the patches that overhang the photo.
    let mut binned = vec![Bins::default(); width + 2 * reach];
    let mut pooled = vec![[Bins::default(); CELLS]; grid.columns.len()];

    for y in 1..channel.height - 1 {
        gradients(&smooth, y, &mut lengths, &mut angles);
        binned.fill(Bins::default());
        for x in 0..width {
            share_out(lengths[x], angles[x], &mut binned[reach + x]);
        }
        for (cells, &x) in pooled.iter_mut().zip(&grid.columns) {
            for cell in 0..CELLS {
                cells[cell] = weighted_sum(&binned[x + cell * CELL..][..2 * CELL], &weights[cell]);
            }
        }
        for (index, &row) in grid.rows.iter().enumerate() {
            for cell in 0..CELLS {
                let Some(&weight) = weights[cell].get((y + reach).wrapping_sub(row + cell * CELL)) else { continue };
                for (column, cells) in pooled.iter().enumerate() {
                    let sums = &mut patches[(index * pooled.len() + column) * stride][cell];
                    for across in 0..CELLS {
                        sums[across] = add(sums[across], cells[across], weight);
                    }
                }
            }
        }
    }
    let faint = FAINT * weights.iter().flatten().sum::<f32>().powi(2);
    for patch in patches.iter_mut().step_by(stride) {
        normalise(patch.as_flattened_mut(), faint);
    }
}

/// For each cell along one axis, the weights of the pixels from one side before its centre to one side after.
fn weights(side: usize) -> [Vec<f32>; CELLS] {
    let weight = |cell: usize, pixel: usize| {
        let from_cell = pixel as f32 / side as f32 - 1.0;
        let from_point = from_cell + cell as f32 - (CELLS - 1) as f32 / 2.0;
        (1.0 - from_cell.abs()) * (-2.0 * (from_point / CELLS as f32).powi(2)).exp()
    };
    from_fn(|cell| (0..2 * side).map(|pixel| weight(cell, pixel)).collect())
}

/// Beyond its edges the photo is mirrored.
#[inline(always)]
fn blurred(channel: &Plane<u8>) -> Plane<f32> {
    let blur = |[a, b, c, d, e]: [f32; 5]| BLUR[2] * (a + e) + BLUR[1] * (b + d) + BLUR[0] * c;
    let mirrored = |padded: usize, length: usize| (length - 1).saturating_sub(padded.abs_diff(2).abs_diff(length - 1));
    let (width, height) = (channel.width, channel.height);
    let (mut values, mut padded) = (vec![0.0; width * height], vec![0.0; width + 4]);
    for (y, row) in values.chunks_exact_mut(width).enumerate() {
        let [a, b, c, d, e] = from_fn(|offset| channel.row(mirrored(y + offset, height)));
        for (x, value) in padded[2..][..width].iter_mut().enumerate() {
            *value = blur([a[x].into(), b[x].into(), c[x].into(), d[x].into(), e[x].into()]);
        }
        for x in [0, 1, width + 2, width + 3] {
            padded[x] = padded[2 + mirrored(x, width)];
        }
        for (value, &window) in row.iter_mut().zip(padded.array_windows()) {
            *value = blur(window);
        }
    }
    Plane { width, height, values }
}

/// Of one row, but for its two ends. Angles count bins, anticlockwise from the right.
#[inline(always)]
fn gradients(smooth: &Plane<f32>, y: usize, lengths: &mut [f32], angles: &mut [f32]) {
    let vertical = smooth.row(y - 1)[1..].iter().zip(&smooth.row(y + 1)[1..]);
    let pixels = smooth.row(y).array_windows().zip(vertical);
    for ((length, angle), ([left, _, right], (above, below))) in
        lengths[1..].iter_mut().zip(&mut angles[1..]).zip(pixels)
    {
        let (across, up) = (right - left, above - below);
        *length = (across * across + up * up).sqrt();
        *angle = turns(across, up) * ORIENTATIONS as f32;
    }
}

/// A gradient's length, shared between the two nearest orientations.
#[inline(always)]
fn share_out(length: f32, angle: f32, bins: &mut Bins) {
    let (lower, beyond) = (usize::from(angle as u8), angle.fract() * length);
    bins[lower % ORIENTATIONS] = length - beyond;
    bins[(lower + 1) % ORIENTATIONS] = beyond;
}

#[inline(always)]
fn add(mut sums: Bins, bins: Bins, weight: f32) -> Bins {
    for orientation in 0..ORIENTATIONS {
        sums[orientation] += weight * bins[orientation];
    }
    sums
}

#[inline(always)]
fn weighted_sum(pixels: &[Bins], weights: &[f32]) -> Bins {
    let (mut sums, weights) = (Bins::default(), &weights[..pixels.len()]);
    for pixel in 1..pixels.len() {
        sums = add(sums, pixels[pixel], weights[pixel]);
    }
    sums
}

/// Lowe's clipping, then Arandjelović and Zisserman's square root, which suits Euclidean clustering.
#[inline(always)]
fn normalise(cells: &mut [Bins], faint: f32) {
    let fade = (total(cells, |value| value) / faint).min(1.0);
    let clip = CLIP * total(cells, |value| value * value).sqrt();
    let clipped = |value: f32| if value < clip { value } else { clip };
    let scale = fade * fade / (total(cells, clipped) + 1e-12);
    for value in cells.as_flattened_mut() {
        *value = (clipped(*value) * scale).sqrt();
    }
}

#[inline(always)]
fn total(cells: &[Bins], term: impl Fn(f32) -> f32) -> f32 {
    let mut sums = Bins::default();
    for bins in cells {
        for orientation in 0..ORIENTATIONS {
            sums[orientation] += term(bins[orientation]);
        }
    }
    sums.iter().sum()
}
