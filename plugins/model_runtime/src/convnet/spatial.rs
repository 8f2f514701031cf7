//! The operations that combine or move pixels, and keep their channels separate. Each sets `output`, which is row `y`.

use bytemuck::{cast_slice, cast_slice_mut};
use multiversion::multiversion;
use multiversion::target::target_cfg_f;

use super::layer::{Layer, Operation};
use super::tensor::{Block, Tensor};

/// The sums of this many pixels stay in registers, and share each load of a weight.
const TILE_PIXEL_COUNT: usize = 4;

#[multiversion(targets("x86_64+avx512f+avx2+fma", "x86_64+avx2+fma"))]
pub fn convolve_depthwise(layer: &Layer, input: &Tensor, y: usize, output: &mut [f32]) {
    let has_fma = target_cfg_f!(any(target_feature = "fma", target_arch = "aarch64"));
    let [[kernel_height, kernel_width], [stride_y, stride_x], padding] = layer.get_geometry();
    let get_row = |kernel_y| cast_slice(input.get_padded_row(y * stride_y + kernel_y, padding));
    let rows: Vec<&[Block]> = (0..kernel_height).map(get_row).collect();
    let (block_count, output): (_, &mut [Block]) = (layer.biases.len(), cast_slice_mut(output));
    let (last_x, patch_row_length) = (output.len() / block_count - 1, (kernel_width - 1) * block_count + 1);
    for first_x in (0..=last_x).step_by(TILE_PIXEL_COUNT) {
        // A partial tile computes its last pixel again.
        let offsets = [0, 1, 2, 3].map(|pixel| (first_x + pixel).min(last_x) * block_count);
        for (block, kernel) in layer.weights.chunks_exact(kernel_height * kernel_width).enumerate() {
            let mut sums = [layer.biases[block]; TILE_PIXEL_COUNT];
            for (kernel_y, row) in rows.iter().enumerate() {
                // With slices of one known length, the compiler drops the bounds checks in the loop.
                let get_patch = |pixel: usize| &row[offsets[pixel] * stride_x + block..][..patch_row_length];
                let patches = [get_patch(0), get_patch(1), get_patch(2), get_patch(3)];
                for (x, &weights) in kernel[kernel_y * kernel_width..][..kernel_width].iter().enumerate() {
                    for pixel in 0..TILE_PIXEL_COUNT {
                        sums[pixel].add_product(has_fma, patches[pixel][x * block_count], weights);
                    }
                }
            }
            for pixel in 0..TILE_PIXEL_COUNT {
                output[offsets[pixel] + block] = sums[pixel].activate(layer.slopes[block]);
            }
        }
    }
}

/// The layer has no leading padding.
#[multiversion(targets("x86_64+avx2"))]
pub fn pool_maximum(layer: &Layer, input: &Tensor, y: usize, output: &mut [f32]) {
    let [[kernel_height, kernel_width], [stride_y, stride_x], _] = layer.get_geometry();
    output.fill(f32::MIN);
    for input_y in y * stride_y..(y * stride_y + kernel_height).min(input.height) {
        let row = input.get_row(input_y);
        for kernel_x in 0..kernel_width.min(input.width) {
            let values = &row[kernel_x * input.pixel_stride..];
            // With a stride of 1, the whole row is one run of values.
            let run_length = if stride_x == 1 { output.len() } else { input.pixel_stride };
            for (maxima, values) in output.chunks_mut(run_length).zip(values.chunks(stride_x * run_length)) {
                for (maximum, &value) in maxima.iter_mut().zip(values) {
                    *maximum = maximum.max(value);
                }
            }
        }
    }
}

#[multiversion(targets("x86_64+avx2"))]
pub fn average_pixels(input: &Tensor, output: &mut [f32]) {
    let (weight, mut row_sums) = (1.0 / (input.height * input.width) as f32, vec![0.0; output.len()]);
    output.fill(0.0);
    for y in 0..input.height {
        // Summing each row separately limits the rounding error.
        row_sums.fill(0.0);
        for pixel in input.get_row(y).chunks_exact(input.pixel_stride) {
            row_sums.iter_mut().zip(pixel).for_each(|(sum, value)| *sum += value);
        }
        output.iter_mut().zip(&row_sums).for_each(|(mean, sum)| *mean += weight * sum);
    }
}

/// Computes `Upsample` or `DepthToSpace`.
pub fn enlarge_row(layer: &Layer, input: &Tensor, y: usize, output: &mut [f32]) {
    let [_, [stride_y, stride_x], _] = layer.get_geometry();
    let (channel_count, pixel_stride) = (layer.header.channel_count as usize, layer.header.pixel_stride as usize);
    let cell_stride = if layer.header.operation == Operation::DepthToSpace { channel_count } else { 0 };
    let sources = input.get_row(y / stride_y).chunks_exact(input.pixel_stride);
    for (targets, source) in output.chunks_exact_mut(stride_x * pixel_stride).zip(sources) {
        let cells = &source[y % stride_y * stride_x * cell_stride..];
        if pixel_stride == cell_stride {
            targets.copy_from_slice(&cells[..targets.len()]);
            continue;
        }
        for x in 0..stride_x {
            targets[x * pixel_stride..][..channel_count].copy_from_slice(&cells[x * cell_stride..][..channel_count]);
        }
    }
}

pub fn concatenate_channels([first, second]: [&Tensor; 2], y: usize, output: &mut [f32]) {
    for (x, pixel) in output.chunks_exact_mut(output.len() / first.width).enumerate() {
        let (start, rest) = pixel.split_at_mut(first.channel_count);
        start.copy_from_slice(first.get_pixel(x, y));
        rest[..second.channel_count].copy_from_slice(second.get_pixel(x, y));
    }
}
