//! One layer during conversion: its validated geometry and weights, and what is folded into them.
//!
//! `None` stands for a node that the kernels do not support.

use bytemuck::cast;
use rten_onnx::onnx::NodeProto;

use super::constants::{Constant, find_attribute};
use super::dense::quantize_weights;
use super::layer::{Header, Operation};
use super::tensor::{Block, LANE_COUNT, MARGIN};

/// What a layer knows of its input.
#[derive(Clone, Copy)]
pub struct TensorInfo {
    pub id: u32,
    pub channel_count: usize,
    pub pixel_stride: usize,
}

pub struct LayerBuilder {
    /// Until `serialize`, its `depth` is the number of weights for one output channel.
    pub header: Header,
    biases: Vec<f32>,
    slopes: Vec<f32>,
    /// For each output channel in turn, in the order in which the kernels read the input.
    weights: Vec<f32>,
}

impl LayerBuilder {
    /// Creates a layer without weights whose output has the shape of its first input.
    pub fn new(operation: Operation, inputs: [TensorInfo; 2]) -> Self {
        let header = Header {
            operation,
            input_ids: inputs.map(|input| input.id),
            kernel_size: [1; 2],
            stride: [1; 2],
            leading_padding: [0; 2],
            trailing_padding: [0; 2],
            channel_count: inputs[0].channel_count as u32,
            pixel_stride: inputs[0].pixel_stride as u32,
            depth: 0,
            coefficients: [0.0; 2],
        };
        Self { header, biases: Vec::new(), slopes: Vec::new(), weights: Vec::new() }
    }

    /// Pads each pixel to whole blocks.
    pub fn with_channel_count(mut self, count: usize) -> Self {
        (self.header.channel_count, self.header.pixel_stride) =
            (count as u32, count.next_multiple_of(LANE_COUNT) as u32);
        self
    }

    /// `weights` has ONNX's axes of output channel, input channel, kernel row and kernel column.
    pub fn new_convolution(input: TensorInfo, weights: &Constant, group_count: usize) -> Option<Self> {
        let &[count, group_size, height, width] = &weights.shape[..] else { return None };
        let is_block_aligned = input.pixel_stride.is_multiple_of(LANE_COUNT);
        let (operation, tap_stride) = match [group_count, group_size] {
            _ if weights.values.is_empty() => return None,
            shape if shape == [1, input.channel_count] => (Operation::Dense, input.pixel_stride),
            [_, 1] if is_block_aligned && [group_count, count] == [input.channel_count; 2] => (Operation::Depthwise, 1),
            _ => return None,
        };
        let mut layer = Self::new(operation, [input; 2]).with_channel_count(count);
        // The values that pad a pixel inside a patch row get the weight 0.
        let row_length = (width - 1) * tap_stride + group_size;
        let row_length = if operation == Operation::Dense { row_length.next_multiple_of(2) } else { row_length };
        layer.weights = vec![0.0; count * height * row_length];
        let sources = weights.values.chunks(group_size * height * width);
        for (targets, source) in layer.weights.chunks_mut(height * row_length).zip(sources) {
            for cell in 0..height * width {
                let targets = &mut targets[cell / width * row_length + cell % width * tap_stride..][..group_size];
                for (channel, target) in targets.iter_mut().enumerate() {
                    *target = source[channel * height * width + cell];
                }
            }
        }
        (layer.header.kernel_size, layer.header.depth) = ([height as u32, width as u32], (height * row_length) as u32);
        Some(Self { biases: vec![0.0; count], slopes: vec![1.0; count], ..layer })
    }

    /// Reads the stride and the padding of a `Conv`, `ConvTranspose` or `MaxPool` whose `kernel_size` is set.
    pub fn read_geometry(mut self, node: &NodeProto) -> Option<Self> {
        let kernel_size = self.header.kernel_size;
        let stride = read_integers(node, "strides", [1; 2])?;
        let [top, left, bottom, right] = match find_attribute(node, "auto_pad").and_then(|mode| mode.s.as_deref()) {
            None | Some("NOTSET") => read_integers(node, "pads", [0; 4])?,
            Some("SAME_UPPER") if stride == [1; 2] => {
                let [height, width] = kernel_size;
                [height.checked_sub(1)? / 2, width.checked_sub(1)? / 2, height / 2, width / 2]
            }
            Some(_) => return None,
        };
        let is_supported = read_integers(node, "dilations", [1; 2])? == [1; 2]
            && find_attribute(node, "ceil_mode").is_none_or(|mode| mode.i == Some(0))
            && !stride.contains(&0)
            && top.max(bottom) < kernel_size[0]
            && left.max(right) < kernel_size[1].min(MARGIN as u32 + 1);
        self.header = Header { stride, leading_padding: [top, left], trailing_padding: [bottom, right], ..self.header };
        is_supported.then_some(self)
    }

    /// Whether this is a convolution without an activation.
    pub fn is_linear(&self) -> bool {
        self.header.depth > 0 && self.slopes.iter().all(|&slope| slope == 1.0)
    }

    /// Folds in `output * scale + offset`. Here and in `set_slopes`, a short slice is repeated.
    pub fn fold_affine(&mut self, scales: &[f32], offsets: &[f32]) {
        let channels = self.weights.chunks_mut(self.header.depth as usize).zip(&mut self.biases);
        for ((weights, bias), (scale, offset)) in channels.zip(scales.iter().cycle().zip(offsets.iter().cycle())) {
            weights.iter_mut().for_each(|weight| *weight *= scale);
            *bias = *bias * scale + offset;
        }
    }

    pub fn set_slopes(&mut self, slopes: &[f32]) {
        self.slopes.iter_mut().zip(slopes.iter().cycle()).for_each(|(slope, &value)| *slope = value);
    }

    /// Appends the blocks that `Layer::parse_all` reads.
    pub fn serialize(&self, blocks: &mut Vec<Block>) {
        let (depth, is_dense) = (self.header.depth as usize, self.header.operation == Operation::Dense);
        blocks.push(cast(Header { depth: if is_dense { depth / 2 + 1 } else { depth } as u32, ..self.header }));
        for values in [&self.biases, &self.slopes] {
            values.chunks(LANE_COUNT).for_each(|values| interleave_channels(values, 1, blocks));
        }
        let append_weights = if is_dense { quantize_weights } else { interleave_channels };
        self.weights.chunks(LANE_COUNT * depth.max(1)).for_each(|weights| append_weights(weights, depth, blocks));
    }
}

/// Appends `depth` blocks, for up to a block of channels with `depth` values each.
fn interleave_channels(values: &[f32], depth: usize, blocks: &mut Vec<Block>) {
    // The channels that pad the last block get 0. So do tiny values, because subnormal ones are slow on some CPUs.
    let get_value = |index| values.get(index).copied().filter(|value: &f32| value.abs() >= 1e-15).unwrap_or(0.0);
    blocks.extend((0..depth).map(|index| Block::from_fn(|lane| get_value(lane * depth + index))));
}

/// Returns `None` unless the attribute is absent or has `N` natural numbers.
pub fn read_integers<const N: usize>(node: &NodeProto, name: &str, default: [u32; N]) -> Option<[u32; N]> {
    let Some(attribute) = find_attribute(node, name) else { return Some(default) };
    attribute.ints.iter().map(|&value| value.try_into().ok()).collect::<Option<Vec<u32>>>()?.try_into().ok()
}
