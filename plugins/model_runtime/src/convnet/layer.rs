//! The layout of a converted network: for each layer a header, and for a convolution its biases, slopes and weights.

use std::ops::Range;

use bytemuck::checked::cast_ref;
use bytemuck::{CheckedBitPattern, NoUninit, cast_slice};

use super::tensor::{Block, LANE_COUNT, Tensor};

/// The number of channels of a network's input.
pub const INPUT_CHANNEL_COUNT: usize = 3;

#[derive(Clone, Copy, PartialEq, CheckedBitPattern, NoUninit)]
#[repr(u32)]
pub enum Operation {
    /// A convolution over all input channels.
    Dense,
    /// A convolution of each channel.
    Depthwise,
    MaxPool,
    GlobalAverage,
    /// Repeats each pixel `stride` times.
    Upsample,
    /// Spreads the channels of each pixel over `stride` rows and columns.
    DepthToSpace,
    Concat,
    Add,
    /// Multiplies each pixel of the first input by the single pixel of the second.
    Scale,
    Gelu,
    Sigmoid,
    HardSigmoid,
}

/// Pairs are vertical, then horizontal.
#[derive(Clone, Copy, CheckedBitPattern, NoUninit)]
#[repr(C)]
pub struct Header {
    pub operation: Operation,
    /// 0 is the network's input, and `n + 1` the output of layer `n`. A layer with one input names it twice.
    pub input_ids: [u32; 2],
    pub kernel_size: [u32; 2],
    pub stride: [u32; 2],
    pub leading_padding: [u32; 2],
    pub trailing_padding: [u32; 2],
    pub channel_count: u32,
    pub pixel_stride: u32,
    /// The number of blocks of weights for one block of output channels.
    pub depth: u32,
    /// The slope and the offset of `HardSigmoid`.
    pub coefficients: [f32; 2],
}

pub struct Layer<'a> {
    pub header: &'a Header,
    pub biases: &'a [Block],
    pub slopes: &'a [Block],
    /// For each output block in turn: one block a kernel cell for `Depthwise`, or else see `dense::quantize_weights`.
    pub weights: &'a [Block],
}

impl<'a> Layer<'a> {
    /// `network` must be aligned like a [`Block`].
    pub fn parse_all(network: &'a [u8]) -> Vec<Self> {
        let mut blocks: &[Block] = cast_slice(network);
        let mut take_blocks = |count: u32| blocks.split_off(..count as usize);
        let parse_layer = || {
            let header: &Header = cast_ref(&take_blocks(1)?[0]);
            let block_count = if header.depth == 0 { 0 } else { header.pixel_stride / LANE_COUNT as u32 };
            let (biases, slopes) = (take_blocks(block_count)?, take_blocks(block_count)?);
            Some(Self { header, biases, slopes, weights: take_blocks(block_count * header.depth)? })
        };
        std::iter::from_fn(parse_layer).collect()
    }

    pub fn get_input_ids(&self) -> [usize; 2] {
        self.header.input_ids.map(|id| id as usize)
    }

    /// Returns the kernel's size, the stride and the leading padding.
    pub fn get_geometry(&self) -> [[usize; 2]; 3] {
        let Header { kernel_size, stride, leading_padding, .. } = *self.header;
        [kernel_size, stride, leading_padding].map(|pair| pair.map(|value| value as usize))
    }

    /// Returns `None` if the sizes of the inputs do not suit the layer.
    pub fn create_output(&self, inputs: [&Tensor; 2]) -> Option<Tensor> {
        let [input_size, second_size] = inputs.map(|input| [input.height, input.width]);
        let [kernel_size, stride, padding] = self.get_geometry();
        let compute_length = |axis: usize| match self.header.operation {
            Operation::GlobalAverage => Some(1),
            Operation::Upsample | Operation::DepthToSpace => Some(input_size[axis] * stride[axis]),
            _ => {
                let padded_length = input_size[axis] + padding[axis] + self.header.trailing_padding[axis] as usize;
                Some(padded_length.checked_sub(kernel_size[axis])? / stride[axis] + 1)
            }
        };
        let expected_size = if self.header.operation == Operation::Scale { [1, 1] } else { input_size };
        let size = (second_size == expected_size).then_some([compute_length(0)?, compute_length(1)?])?;
        Some(Tensor::new(size, self.header.channel_count as usize, self.header.pixel_stride as usize))
    }

    /// Returns the rows of each input that the output's row `y` depends on. They may exceed the input's height.
    pub fn get_input_rows(&self, y: usize) -> [Range<usize>; 2] {
        let [[kernel_height, _], [stride, _], [top, _]] = self.get_geometry();
        let rows = match self.header.operation {
            Operation::Scale => return [y..y + 1, 0..1],
            Operation::GlobalAverage => 0..usize::MAX,
            Operation::Upsample | Operation::DepthToSpace => y / stride..y / stride + 1,
            _ => (y * stride).saturating_sub(top)..y * stride + kernel_height - top,
        };
        [rows.clone(), rows]
    }
}
