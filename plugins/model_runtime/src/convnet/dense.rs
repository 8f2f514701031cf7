//! Convolution over all input channels, as a matrix product of 16-bit integers, which is faster than one of floats.
//!
//! Each patch and each output channel's weights are scaled to the Euclidean norm `QUANTIZED_NORM`. So no sum overflows,
//! by the Cauchy-Schwarz inequality, and a result's error is about 1e-5 of the product of the two norms.

use bytemuck::{Zeroable, cast, cast_slice, cast_slice_mut};
use multiversion::multiversion;
use multiversion::target::target_cfg_f;

use super::layer::Layer;
use super::tensor::{Block, LANE_COUNT, Tensor};
use super::tile::{Pair, TILE_PIXEL_COUNT, list_kernels};

const QUANTIZED_NORM: f32 = 32_000.0;
/// The patches of this many pixels stay in the cache while all weights are applied to them.
const BATCH_PIXEL_COUNT: usize = 8 * TILE_PIXEL_COUNT;

/// Appends a block of scales and then the integers, for up to a block of output channels with `depth` weights each.
///
/// A kernel row has the values of the input's row in their order, padded to an even count.
pub fn quantize_weights(weights: &[f32], depth: usize, blocks: &mut Vec<Block>) {
    let (mut scales, mut pairs) = (Block::zeroed(), vec![[[0; 2]; LANE_COUNT]; depth / 2]);
    for (lane, weights) in weights.chunks(depth).enumerate() {
        scales.0[lane] = compute_scale(weights.iter().map(|weight| weight * weight).sum());
        for (pair, weights) in pairs.iter_mut().zip(weights.as_chunks::<2>().0) {
            pair[lane] = weights.map(|weight| round_to_i16(weight / scales.0[lane]));
        }
    }
    blocks.push(scales);
    blocks.extend(pairs.into_iter().map(cast::<[Pair; LANE_COUNT], Block>));
}

/// `rows` are those of the output from `start` on.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx2+fma", "x86_64+avx2+fma"))]
pub fn convolve(layer: &Layer, input: &Tensor, start: usize, rows: Vec<&mut [f32]>) {
    let has_fma = target_cfg_f!(any(target_feature = "fma", target_arch = "aarch64"));
    let multiply_tile = list_kernels().next().expect("one kernel is portable");
    let [[kernel_height, _], [stride_y, stride_x], padding] = layer.get_geometry();
    let input_rows = start * stride_y..(start + rows.len() - 1) * stride_y + kernel_height;
    let input_rows: Vec<_> = input_rows.map(|y| input.get_padded_row(y, padding)).collect();
    let (block_count, pair_count) = (layer.biases.len(), layer.header.depth as usize - 1);
    // Each output pixel, with its patch's first row and offset.
    let mut pixels: Vec<(&mut [Block], usize, usize)> =
        Vec::with_capacity(rows.len() * rows[0].len() / (block_count * LANE_COUNT));
    for (y, row) in rows.into_iter().enumerate() {
        for (x, pixel) in cast_slice_mut(row).chunks_exact_mut(block_count).enumerate() {
            pixels.push((pixel, y * stride_y, x * stride_x * input.pixel_stride));
        }
    }
    // Whole blocks are read and written. The excess of one patch row is overwritten by the next.
    let row_length = 2 * pair_count / kernel_height;
    let padded_length = row_length.next_multiple_of(LANE_COUNT);
    let patch_count = pixels.len().next_multiple_of(TILE_PIXEL_COUNT).min(BATCH_PIXEL_COUNT);
    let mut patches = vec![0_i16; patch_count * 2 * pair_count + LANE_COUNT];
    let (mut scales, mut sums) = ([0.0; BATCH_PIXEL_COUNT], [[0; LANE_COUNT]; TILE_PIXEL_COUNT]);
    for batch in pixels.chunks_mut(BATCH_PIXEL_COUNT) {
        for (scale, &(_, y, offset)) in scales.iter_mut().zip(&*batch) {
            let mut squares = Block::zeroed();
            for row in &input_rows[y..y + kernel_height] {
                for &values in row[offset..][..padded_length].as_chunks().0 {
                    squares.add_product(has_fma, Block(values), Block(values));
                }
            }
            *scale = compute_scale(sum_lanes(std::hint::black_box(&squares)));
        }
        for (index, &(_, y, offset)) in batch.iter().enumerate() {
            let factor = scales[index].recip();
            for kernel_y in 0..kernel_height {
                let values = &input_rows[y + kernel_y][offset..][..padded_length];
                let targets = &mut patches[(index * kernel_height + kernel_y) * row_length..][..values.len()];
                for (targets, values) in targets.as_chunks_mut().0.iter_mut().zip(values.as_chunks::<LANE_COUNT>().0) {
                    let mut integers = [0; LANE_COUNT];
                    for lane in 0..LANE_COUNT {
                        integers[lane] = round_to_i16(values[lane] * factor);
                    }
                    *targets = integers;
                    // Keeps the compiler from vectorising across blocks instead of within each.
                    std::hint::black_box(());
                }
            }
        }
        // A partial tile multiplies some earlier patches too, and discards the results.
        let pairs: &[Pair] = patches.as_chunks().0;
        for (block, weights) in layer.weights.chunks_exact(pair_count + 1).enumerate() {
            let (weight_scales, biases, slopes) = (weights[0], layer.biases[block], layer.slopes[block]);
            for (tile, first) in batch.chunks_mut(TILE_PIXEL_COUNT).zip((0..).step_by(TILE_PIXEL_COUNT)) {
                multiply_tile(&pairs[first * pair_count..], cast_slice(&weights[1..]), &mut sums);
                for ((pixel, ..), (sums, scale)) in tile.iter_mut().zip(sums.iter().zip(&scales[first..])) {
                    let mut result = biases;
                    result.add_product(has_fma, Block::from_fn(|lane| sums[lane] as f32 * scale), weight_scales);
                    pixel[block] = result.activate(slopes);
                }
            }
        }
    }
}

/// Returns the value of one integer step. It is never 0.
#[inline(always)]
fn compute_scale(squared_norm: f32) -> f32 {
    (squared_norm + 1e-20).sqrt() * (1.0 / QUANTIZED_NORM)
}

/// Adding 1.5 × 2²³ leaves the rounded value in the low bits. Unlike `as`, this is vectorised.
#[inline(always)]
fn round_to_i16(value: f32) -> i16 {
    (value + 12_582_912.0).to_bits() as i16
}

#[inline(always)]
fn sum_lanes(Block(lanes): &Block) -> f32 {
    let sum_column = |lane: usize| (lanes[lane] + lanes[lane + 8]) + (lanes[lane + 4] + lanes[lane + 12]);
    (sum_column(0) + sum_column(2)) + (sum_column(1) + sum_column(3))
}
