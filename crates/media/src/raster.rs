//! Small 8-bit images in a photo's colour space, and the box filter that downscales to them.

use std::ops::Range;

use super::Size;

/// Interleaved samples. After decoding, 1 channel is grey, 3 are RGB and 4 are CMYK.
pub(super) struct Raster {
    pub size: Size,
    pub channels: usize,
    pub samples: Vec<u8>,
}

impl Raster {
    /// Interleaves `planes`, one for each channel.
    pub fn interleave(size: Size, planes: Vec<Vec<u8>>) -> Self {
        let samples = match &planes[..] {
            [first, second, third] => interleave_three(first, second, third),
            _ => (0..planes[0].len()).flat_map(|index| planes.iter().map(move |plane| plane[index])).collect(),
        };
        Self { size, channels: planes.len(), samples }
    }

    /// Averages boxes of `factor` × `factor` pixels, whose interleaved samples have 8 or 16 bits.
    pub fn from_box_means<T: Copy + Into<u32>>(samples: &[T], size: Size, channels: usize, factor: u32) -> Self {
        let mut downscaler = BoxDownscaler::new((0, 0), size, channels, factor);
        downscaler.add_tile(
            &Plane { samples, stride: size.0 as usize * channels, subsampling_shifts: (0, 0) },
            (0, 0),
            size,
        );
        downscaler.finish(8 * size_of::<T>() as u8)
    }

    pub fn shrink(self, min_side: u32) -> Self {
        let factor = compute_shrink_factor(self.size, min_side);
        self.shrink_by(factor)
    }

    pub fn shrink_by(self, factor: u32) -> Self {
        if factor == 1 { self } else { Self::from_box_means(&self.samples, self.size, self.channels, factor) }
    }

    pub fn invert(&mut self) {
        self.samples.iter_mut().for_each(|sample| *sample = !*sample);
    }

    /// Composites a raster whose last channel is alpha over white.
    pub fn flatten_alpha(mut self) -> Self {
        match self.channels {
            2 => flatten_in_place::<2>(&mut self.samples),
            _ => flatten_in_place::<4>(&mut self.samples),
        }
        self.channels -= 1;
        self
    }
}

#[multiversion::multiversion(targets("x86_64+avx2"))]
fn interleave_three(first: &[u8], second: &[u8], third: &[u8]) -> Vec<u8> {
    let mut pixels = vec![[0; 3]; first.len()];
    for (pixel, ((&first, &second), &third)) in pixels.iter_mut().zip(first.iter().zip(second).zip(third)) {
        *pixel = [first, second, third];
    }
    pixels.into_flattened()
}

/// Flattens pixels of `N` samples in place, since the picture may be very large.
fn flatten_in_place<const N: usize>(samples: &mut Vec<u8>) {
    let pixel_count = samples.len() / N;
    for index in 0..pixel_count {
        let mut pixel = samples.as_chunks::<N>().0[index];
        let alpha = pixel[N - 1];
        if alpha != u8::MAX {
            flatten_pixel(&mut pixel[..N - 1], alpha);
        }
        samples[index * (N - 1)..][..N - 1].copy_from_slice(&pixel[..N - 1]);
    }
    samples.truncate(pixel_count * (N - 1));
}

/// Composites a pixel over white.
pub(super) fn flatten_pixel(pixel: &mut [u8], alpha: u8) {
    for sample in pixel {
        *sample = 255 - ((u32::from(255 - *sample) * u32::from(alpha) + 127) / 255) as u8;
    }
}

/// The smallest factor that reduces the shorter side to at most twice `min_side`.
pub(super) fn compute_shrink_factor((width, height): Size, min_side: u32) -> u32 {
    // Up to this factor, the sum of a box of 16-bit samples fits in a u32.
    const MAX_FACTOR: u32 = 256;
    width.min(height).div_ceil(min_side.saturating_mul(2)).clamp(1, MAX_FACTOR)
}

/// Rows of samples, in a decoder's buffer.
pub(super) struct Plane<'a, T> {
    pub samples: &'a [T],
    pub stride: usize,
    /// Horizontal and vertical chroma subsampling: 1 where a sample covers two pixels, or else 0.
    pub subsampling_shifts: (u32, u32),
}

/// A box filter over a crop rectangle of an image. It accumulates tile by tile, so the full image is never in memory.
pub(super) struct BoxDownscaler {
    horizontal: Axis,
    vertical: Axis,
    channels: usize,
    sums: Vec<u32>,
}

struct Axis {
    start: u32,
    length: u32,
    factor: u32,
}

impl Axis {
    fn count_boxes(&self) -> u32 {
        self.length.div_ceil(self.factor)
    }

    /// The index of each box that overlaps a tile, with the range of the tile's pixels inside it.
    fn split_tile(&self, tile_start: u32, tile_length: u32) -> Vec<(usize, Range<u32>)> {
        let start = tile_start.max(self.start);
        let end = tile_start.saturating_add(tile_length).min(self.start + self.length);
        if start >= end {
            return Vec::new();
        }
        let get_boundary = |index: u32| self.start.saturating_add(index * self.factor).clamp(start, end) - tile_start;
        let boxes = (start - self.start) / self.factor..(end - self.start).div_ceil(self.factor);
        boxes.map(|index| (index as usize, get_boundary(index)..get_boundary(index + 1))).collect()
    }
}

impl BoxDownscaler {
    pub fn new((left, top): (u32, u32), size: Size, channels: usize, factor: u32) -> Self {
        let (horizontal, vertical) =
            (Axis { start: left, length: size.0, factor }, Axis { start: top, length: size.1, factor });
        let sums = vec![0; horizontal.count_boxes() as usize * vertical.count_boxes() as usize * channels];
        Self { horizontal, vertical, channels, sums }
    }

    pub fn is_shrinking(&self) -> bool {
        self.horizontal.factor > 1
    }

    pub fn add_tile<T: Copy + Into<u32>>(&mut self, tile: &Plane<T>, (left, top): (u32, u32), (width, height): Size) {
        let channels = self.channels;
        let row_length = self.horizontal.count_boxes() as usize * channels;
        let boxes = self.horizontal.split_tile(left, width);
        let mut columns = vec![0; width.div_ceil(1 << tile.subsampling_shifts.0) as usize * channels];
        for (box_row, rows) in self.vertical.split_tile(top, height) {
            columns.fill(0);
            for y in rows {
                let row = &tile.samples[(y >> tile.subsampling_shifts.1) as usize * tile.stride..];
                add_row(&mut columns, row);
            }
            let sums = &mut self.sums[box_row * row_length..][..row_length];
            for channel in 0..channels {
                for (index, pixels) in &boxes {
                    let column = |x: u32| columns[(x >> tile.subsampling_shifts.0) as usize * channels + channel];
                    sums[index * channels + channel] += pixels.clone().map(column).sum::<u32>();
                }
            }
        }
    }

    /// Returns the box means, scaled from `bit_depth` bits to 8.
    pub fn finish(self, bit_depth: u8) -> Raster {
        let Self { horizontal, vertical, channels, sums } = self;
        let depth_scale = 256.0 / f32::from(bit_depth).exp2();
        let columns = horizontal.split_tile(horizontal.start, horizontal.length);
        let weights: Vec<f32> = columns
            .iter()
            .flat_map(|(_, pixels)| std::iter::repeat_n(depth_scale / pixels.len() as f32, channels))
            .collect();
        let mut samples = Vec::with_capacity(sums.len());
        for (row, (_, rows)) in
            sums.chunks_exact(weights.len()).zip(vertical.split_tile(vertical.start, vertical.length))
        {
            let row_weight = 1.0 / rows.len() as f32;
            samples
                .extend(row.iter().zip(&weights).map(|(&sum, weight)| (sum as f32 * weight * row_weight + 0.5) as u8));
        }
        Raster { size: (horizontal.count_boxes(), vertical.count_boxes()), channels, samples }
    }
}

#[multiversion::multiversion(targets("x86_64+avx2"))]
fn add_row<T: Copy + Into<u32>>(sums: &mut [u32], row: &[T]) {
    sums.iter_mut().zip(row).for_each(|(sum, &sample)| *sum += sample.into());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn box_means_are_independent_of_tile_size() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..200 {
            let (tile, shift, min_side) = (2 * random.u32(1..12), random.u32(..2), random.u32(1..12));
            let (side, stride) = (3 * tile, (3 * tile as usize) >> shift);
            let samples: Vec<u16> = (0..stride * stride).map(|_| random.u16(..1020)).collect();
            let get_index = |x: u32, y: u32| (y >> shift) as usize * stride + (x >> shift) as usize;
            let (left, top) = (random.u32(..side), random.u32(..side));
            let size = (random.u32(1..=side - left), random.u32(1..=side - top));

            let factor = compute_shrink_factor(size, min_side);
            let mut downscaler = BoxDownscaler::new((left, top), size, 1, factor);
            for (x, y) in (0..9).map(|number| (number % 3 * tile, number / 3 * tile)) {
                let plane = Plane { samples: &samples[get_index(x, y)..], stride, subsampling_shifts: (shift, shift) };
                downscaler.add_tile(&plane, (x, y), (tile, tile));
            }
            let raster = downscaler.finish(10);

            let shorter_side = raster.size.0.min(raster.size.1);
            assert!((min_side.min(size.0).min(size.1)..=2 * min_side).contains(&shorter_side));
            let mut boxes = vec![Vec::new(); raster.samples.len()];
            for (x, y) in (0..size.1).flat_map(|y| (0..size.0).map(move |x| (x, y))) {
                boxes[(y / factor * raster.size.0 + x / factor) as usize]
                    .push(f64::from(samples[get_index(left + x, top + y)]));
            }
            for (values, &mean) in boxes.iter().zip(&raster.samples) {
                assert!((values.iter().sum::<f64>() / values.len() as f64 / 4.0 - f64::from(mean)).abs() < 0.501);
            }
        }
    }
}
