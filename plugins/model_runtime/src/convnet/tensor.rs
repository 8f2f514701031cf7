//! Feature maps, and the vector type that the kernels compute with.

use std::cell::OnceCell;
use std::ops::Range;

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};

pub const LANE_COUNT: usize = 16;
/// The number of zero pixels at each end of a stored row, which serve as a convolution's padding.
pub const MARGIN: usize = 3;

/// A block of channels: one cache line, and two AVX2 registers.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Block(pub [f32; LANE_COUNT]);

impl Block {
    #[inline(always)]
    pub fn from_fn(compute_lane: impl Fn(usize) -> f32) -> Self {
        let mut block = Self::zeroed();
        for lane in 0..LANE_COUNT {
            block.0[lane] = compute_lane(lane);
        }
        block
    }

    #[inline(always)]
    pub fn add_product(&mut self, has_fma: bool, left: Self, right: Self) {
        for lane in 0..LANE_COUNT {
            self.0[lane] = multiply_add(has_fma, left.0[lane], right.0[lane], self.0[lane]);
        }
    }

    /// PReLU, which is ReLU for a slope of 0 and the identity for a slope of 1.
    #[inline(always)]
    pub fn activate(self, slopes: Self) -> Self {
        Self::from_fn(|lane| {
            let value = self.0[lane];
            let positive = if value > 0.0 { value } else { 0.0 };
            positive + slopes.0[lane] * (value - positive)
        })
    }
}

/// `mul_add` is a slow library call on a CPU without FMA.
#[inline(always)]
pub fn multiply_add(has_fma: bool, left: f32, right: f32, addend: f32) -> f32 {
    if has_fma { left.mul_add(right, addend) } else { left * right + addend }
}

/// Released rows of any length, which are still in the cache when they are reused.
pub type RowPool = Vec<Vec<Block>>;

/// Rows of pixels. Each row is allocated separately, so that it can be released once it has been read.
#[derive(Default)]
pub struct Tensor {
    pub height: usize,
    pub width: usize,
    pub channel_count: usize,
    /// The number of values stored for a pixel. Those past `channel_count` have no meaning.
    pub(super) pixel_stride: usize,
    /// The rows computed so far, with their margins. The first `released_row_count` are empty.
    rows: Vec<Vec<Block>>,
    released_row_count: usize,
    zero_row: OnceCell<Vec<Block>>,
}

impl Tensor {
    pub(super) fn new([height, width]: [usize; 2], channel_count: usize, pixel_stride: usize) -> Self {
        Self { height, width, channel_count, pixel_stride, ..Self::default() }
    }

    #[inline]
    pub fn get_pixel(&self, x: usize, y: usize) -> &[f32] {
        &self.get_row(y)[x * self.pixel_stride..][..self.channel_count]
    }

    #[inline]
    pub(super) fn get_row(&self, y: usize) -> &[f32] {
        &cast_slice(&self.rows[y])[self.get_value_range()]
    }

    /// Returns row `y` as if `top` rows and `left` columns of zeros preceded the tensor, and more followed it.
    pub(super) fn get_padded_row(&self, y: usize, [top, left]: [usize; 2]) -> &[f32] {
        let row = match y.checked_sub(top) {
            Some(y) if y < self.height => &self.rows[y],
            _ => self.zero_row.get_or_init(|| vec![Block::zeroed(); self.count_row_blocks()]),
        };
        &cast_slice(row)[(MARGIN - left) * self.pixel_stride..]
    }

    pub(super) fn count_computed_rows(&self) -> usize {
        self.rows.len()
    }

    /// Returns the next `count` rows, all of whose values the caller must set.
    pub(super) fn append_rows(&mut self, count: usize, pool: &mut RowPool) -> Vec<&mut [f32]> {
        let (start, value_range) = (self.rows.len(), self.get_value_range());
        for _ in 0..count {
            let mut row = pool.pop().unwrap_or_default();
            let block_count = self.count_row_blocks();
            if row.len() < block_count {
                row = vec![Block::zeroed(); block_count];
            }
            let values: &mut [f32] = cast_slice_mut(&mut row[..block_count]);
            values[..value_range.start].fill(0.0);
            values[value_range.end..].fill(0.0);
            self.rows.push(row);
        }
        self.rows[start..].iter_mut().map(|row| &mut cast_slice_mut(row)[value_range.clone()]).collect()
    }

    pub(super) fn release_rows_before(&mut self, end: usize, pool: &mut RowPool) {
        let rows = self.rows.iter_mut().take(end).skip(self.released_row_count);
        self.released_row_count += rows.len();
        pool.extend(rows.map(std::mem::take));
    }

    /// The extra block lets a kernel read a whole block from any pixel.
    fn count_row_blocks(&self) -> usize {
        ((self.width + 2 * MARGIN) * self.pixel_stride).div_ceil(LANE_COUNT) + 1
    }

    fn get_value_range(&self) -> Range<usize> {
        MARGIN * self.pixel_stride..(MARGIN + self.width) * self.pixel_stride
    }
}
