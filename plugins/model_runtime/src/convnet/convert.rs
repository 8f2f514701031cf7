//! Turns ONNX nodes into layers. It covers what YuNet, SFace and PP-OCRv6 use, and rejects the rest.

use std::collections::HashMap;

use photogloss_sdk::Result;
use rten_onnx::onnx::{GraphProto, NodeProto};

use super::builder::{LayerBuilder, TensorInfo, read_integers};
use super::constants::{Constant, Constants, find_attribute};
use super::graph::{bypass_nodes, count_uses, find_input_name, get_operator, list_computed_nodes};
use super::layer::{INPUT_CHANNEL_COUNT, Operation};
use super::tensor::Block;

/// Returns the blocks that `run_network` takes. Nodes of `skipped_operators` pass on their first input unchanged.
///
/// A `Gemm` becomes a convolution whose kernel covers its whole, square input, so its `Flatten` must be skipped.
pub fn convert_onnx(mut graph: GraphProto, skipped_operators: &[&str]) -> Result<Vec<Block>> {
    let constants = Constants::read(&graph);
    bypass_nodes(&mut graph, |node| {
        skipped_operators.contains(&get_operator(node)) && constants.get_input(node, 0).is_err()
    });
    let mut converter = Converter::new(&graph, &constants);
    list_computed_nodes(&graph, &constants).iter().try_for_each(|node| converter.convert_node(node))?;
    Ok(converter.serialize())
}

pub struct Converter<'a> {
    constants: &'a Constants,
    use_counts: HashMap<&'a str, usize>,
    tensors: HashMap<String, TensorInfo>,
    layers: Vec<LayerBuilder>,
}

impl<'a> Converter<'a> {
    pub fn new(graph: &'a GraphProto, constants: &'a Constants) -> Self {
        let input = TensorInfo { id: 0, channel_count: INPUT_CHANNEL_COUNT, pixel_stride: INPUT_CHANNEL_COUNT };
        let input_name = find_input_name(graph, constants);
        let tensors = input_name.map(|name| (name.clone(), input)).into_iter().collect();
        Self { constants, use_counts: count_uses(graph), tensors, layers: Vec::new() }
    }

    pub fn serialize(&self) -> Vec<Block> {
        let mut blocks = Vec::new();
        self.layers.iter().for_each(|layer| layer.serialize(&mut blocks));
        blocks
    }

    pub fn convert_node(&mut self, node: &NodeProto) -> Result<()> {
        let output = self
            .create_output(node)
            .ok_or_else(|| format!("the {} node for {:?} is not supported", get_operator(node), node.output))?;
        self.tensors.insert(node.output[0].clone(), output);
        Ok(())
    }

    fn create_output(&mut self, node: &NodeProto) -> Option<TensorInfo> {
        let (input, second_input) = (self.get_tensor(node, 0)?, self.get_tensor(node, 1));
        let constants = self.constants;
        let get_float = |name, default| find_attribute(node, name).and_then(|value| value.f).unwrap_or(default);
        let get_integer = |name, default| find_attribute(node, name).and_then(|value| value.i).unwrap_or(default);
        let has_text = |name, text| find_attribute(node, name).is_some_and(|value| value.s.as_deref() == Some(text));
        let get_channel_values = |index| {
            let Constant { shape, values } = constants.get_input(node, index).ok()?;
            let is_per_channel = values.len() == input.channel_count && shape.ends_with(&[values.len(), 1, 1]);
            (is_per_channel || values.len() == 1).then_some(&values[..])
        };
        let create_layer = |operation| LayerBuilder::new(operation, [input, second_input.unwrap_or(input)]);
        let has_equal_inputs = second_input.is_some_and(|second| {
            [second.channel_count, second.pixel_stride] == [input.channel_count, input.pixel_stride]
        });
        let mut layer = match get_operator(node) {
            _ if node.output.len() != 1 => return None,
            "Conv" => {
                let weights = constants.get_input(node, 1).ok()?;
                LayerBuilder::new_convolution(input, weights, get_integer("group", 1) as usize)?.read_geometry(node)?
            }
            "Gemm" if get_integer("transB", 0) == 1 => {
                let Constant { shape, values } = constants.get_input(node, 1).ok()?;
                let side = (shape.get(1)? / input.channel_count).isqrt();
                let weights =
                    Constant { shape: vec![shape[0], input.channel_count, side, side], values: values.clone() };
                LayerBuilder::new_convolution(input, &weights.validate()?, 1)?
            }
            "ConvTranspose" if get_integer("group", 1) == 1 => return self.add_transposed_convolution(node, input),
            "BatchNormalization" => return self.fold_normalization(node, input, get_float("epsilon", 1e-5)),
            "Relu" => return self.find_linear_layer(node).map(|layer| layer.set_slopes(&[0.0])).and(Some(input)),
            "PRelu" => {
                self.find_linear_layer(node)?.set_slopes(get_channel_values(1)?);
                return Some(input);
            }
            "Add" if second_input.is_none() => {
                self.find_linear_layer(node)?.fold_affine(&[1.0], get_channel_values(1)?);
                return Some(input);
            }
            "Add" if has_equal_inputs => create_layer(Operation::Add),
            "Mul" if has_equal_inputs && self.is_global(second_input?.id) => create_layer(Operation::Scale),
            "Concat" if get_integer("axis", 0) == 1 => return self.add_concatenation(node, input),
            "Gelu" if node.attribute.is_empty() => create_layer(Operation::Gelu),
            "Sigmoid" => create_layer(Operation::Sigmoid),
            "HardSigmoid" => {
                let mut layer = create_layer(Operation::HardSigmoid);
                layer.header.coefficients = [get_float("alpha", 0.2), get_float("beta", 0.5)];
                layer
            }
            "GlobalAveragePool" => create_layer(Operation::GlobalAverage),
            "ReduceMean" if read_integers(node, "axes", [0; 2])? == [2, 3] && get_integer("keepdims", 1) == 1 => {
                create_layer(Operation::GlobalAverage)
            }
            "MaxPool" => {
                let mut layer = create_layer(Operation::MaxPool);
                layer.header.kernel_size = read_integers(node, "kernel_shape", [0; 2])?;
                layer.read_geometry(node).filter(|layer| layer.header.leading_padding == [0; 2])?
            }
            "Resize"
                if has_text("mode", "nearest")
                    && has_text("coordinate_transformation_mode", "asymmetric")
                    && has_text("nearest_mode", "floor") =>
            {
                let &[1.0, 1.0, y, x] = &constants.get_input(node, 2).ok()?.values[..] else { return None };
                let mut layer = create_layer(Operation::Upsample);
                layer.header.stride = [y, x].map(|scale| (scale as u32).max(1));
                (layer.header.stride.map(|scale| scale as f32) == [y, x]).then_some(layer)?
            }
            _ => return None,
        };
        if layer.is_linear() {
            layer.fold_affine(&[1.0], self.get_biases(node)?);
        }
        Some(self.add_layer(layer))
    }

    fn get_tensor(&self, node: &NodeProto, index: usize) -> Option<TensorInfo> {
        self.tensors.get(node.input.get(index)?).copied()
    }

    fn get_biases(&self, node: &NodeProto) -> Option<&'a [f32]> {
        if node.input.len() > 2 { Some(&self.constants.get_input(node, 2).ok()?.values) } else { Some(&[0.0]) }
    }

    fn add_layer(&mut self, layer: LayerBuilder) -> TensorInfo {
        let [channel_count, pixel_stride] = [layer.header.channel_count, layer.header.pixel_stride].map(|n| n as usize);
        self.layers.push(layer);
        TensorInfo { id: self.layers.len() as u32, channel_count, pixel_stride }
    }

    /// Whether tensor `id` is a single pixel that is computed from a global average.
    fn is_global(&self, id: u32) -> bool {
        id.checked_sub(1).map(|index| &self.layers[index as usize].header).is_some_and(|header| {
            header.operation == Operation::GlobalAverage
                || [header.kernel_size, header.stride] == [[1; 2]; 2] && self.is_global(header.input_ids[0])
        })
    }

    /// Returns the convolution without an activation that computes the node's first input, if nothing else reads that.
    fn find_linear_layer(&mut self, node: &NodeProto) -> Option<&mut LayerBuilder> {
        let mut index = (self.get_tensor(node, 0)?.id as usize).checked_sub(1)?;
        if self.layers[index].header.operation == Operation::DepthToSpace {
            index -= 1;
        }
        Some(&mut self.layers[index]).filter(|layer| layer.is_linear() && self.use_counts[node.input[0].as_str()] == 1)
    }

    fn fold_normalization(&mut self, node: &NodeProto, input: TensorInfo, epsilon: f32) -> Option<TensorInfo> {
        let count = input.channel_count;
        let get_values = |index| self.constants.get_input(node, index).ok()?.values.get(..count);
        let [gains, offsets, means, variances] = [get_values(1)?, get_values(2)?, get_values(3)?, get_values(4)?];
        let scales: Vec<_> = (0..count).map(|index| gains[index] / (variances[index] + epsilon).sqrt()).collect();
        let offsets: Vec<_> = (0..count).map(|index| offsets[index] - means[index] * scales[index]).collect();
        if let Some(layer) = self.find_linear_layer(node) {
            layer.fold_affine(&scales, &offsets);
            return Some(input);
        }
        let mut layer =
            LayerBuilder::new_convolution(input, &Constant { shape: vec![count, 1, 1, 1], values: scales }, count)?;
        layer.fold_affine(&[1.0], &offsets);
        Some(self.add_layer(layer))
    }

    fn add_concatenation(&mut self, node: &NodeProto, first: TensorInfo) -> Option<TensorInfo> {
        let mut output = first;
        for index in 1..node.input.len() {
            let next = self.get_tensor(node, index)?;
            let layer = LayerBuilder::new(Operation::Concat, [output, next]);
            output = self.add_layer(layer.with_channel_count(output.channel_count + next.channel_count));
        }
        (output.id != first.id).then_some(output)
    }

    /// If the stride equals the kernel's size, a 1 × 1 convolution computes all cells that an input pixel covers.
    fn add_transposed_convolution(&mut self, node: &NodeProto, input: TensorInfo) -> Option<TensorInfo> {
        let Constant { shape, values } = self.constants.get_input(node, 1).ok()?;
        let &[depth, count, height, width] = &shape[..] else { return None };
        let mut spread = LayerBuilder::new(Operation::DepthToSpace, [input; 2]).with_channel_count(count);
        spread.header.kernel_size = [height as u32, width as u32];
        let mut spread = spread.read_geometry(node)?;
        let header = &mut spread.header;
        if header.stride != header.kernel_size
            || [header.leading_padding, header.trailing_padding, read_integers(node, "output_padding", [0; 2])?]
                != [[0; 2]; 3]
            || find_attribute(node, "output_shape").is_some()
        {
            return None;
        }
        let cell_count = height * width;
        let get_weight = |index: usize| {
            let (cell, channel, input_channel) = (index / depth / count, index / depth % count, index % depth);
            values[(input_channel * count + channel) * cell_count + cell]
        };
        let values = (0..values.len()).map(get_weight).collect();
        let weights = Constant { shape: vec![cell_count * count, depth, 1, 1], values };
        let mut convolution = LayerBuilder::new_convolution(input, &weights, 1)?;
        convolution.fold_affine(&[1.0], self.get_biases(node)?);
        header.input_ids = [self.add_layer(convolution).id; 2];
        if count == 1 {
            // A whole block for each pixel of a full-size map would be 16 times the work.
            header.pixel_stride = 1;
        }
        Some(self.add_layer(spread))
    }
}
