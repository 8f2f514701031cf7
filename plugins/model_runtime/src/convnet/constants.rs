//! Reads the constants of an ONNX graph, and evaluates the nodes that dequantise and reshape them.

use std::collections::HashMap;

use photogloss_sdk::Result;
use rten_onnx::onnx::{AttributeProto, DataType, GraphProto, NodeProto, TensorProto};

#[derive(Clone)]
pub struct Constant {
    pub shape: Vec<usize>,
    pub values: Vec<f32>,
}

impl Constant {
    pub fn validate(self) -> Option<Self> {
        (self.shape.iter().product::<usize>() == self.values.len()).then_some(self)
    }
}

pub struct Constants(HashMap<String, Constant>);

impl Constants {
    pub fn read(graph: &GraphProto) -> Self {
        let read_entry = |tensor: &TensorProto| Some((tensor.name.clone()?, read_tensor(tensor)?));
        let mut constants = Self(graph.initializer.iter().filter_map(read_entry).collect());
        for node in &graph.node {
            if node.op_type.as_deref() == Some("Constant") {
                let value = find_attribute(node, "value").and_then(|attribute| read_tensor(attribute.t.as_ref()?));
                constants.0.extend(node.output.first().cloned().zip(value));
            }
            let Ok(input) = constants.get_input(node, 0) else { continue };
            let output = match node.op_type.as_deref() {
                Some("DequantizeLinear") => {
                    let [Ok(scales), Ok(zero_points)] = [1, 2].map(|index| constants.get_input(node, index)) else {
                        continue;
                    };
                    let block_size = find_attribute(node, "block_size").and_then(|attribute| attribute.i);
                    dequantize(input, &scales.values, &zero_points.values, block_size.unwrap_or(1) as usize)
                }
                Some("Reshape") => {
                    let Ok(sizes) = constants.get_input(node, 1) else { continue };
                    let shape = sizes.values.iter().map(|&size| size as usize).collect();
                    Constant { shape, values: input.values.clone() }
                }
                _ => continue,
            };
            constants.0.extend(node.output.first().cloned().zip(output.validate()));
        }
        constants
    }

    pub fn contains(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn get_input(&self, node: &NodeProto, index: usize) -> Result<&Constant> {
        let constant = node.input.get(index).and_then(|name| self.0.get(name));
        Ok(constant.ok_or_else(|| format!("input {index} of the node for {:?} is not a constant", node.output))?)
    }
}

pub fn find_attribute<'a>(node: &'a NodeProto, name: &str) -> Option<&'a AttributeProto> {
    node.attribute.iter().find(|attribute| attribute.name.as_deref() == Some(name))
}

/// Returns `None` for other data types and for external data.
fn read_tensor(tensor: &TensorProto) -> Option<Constant> {
    let bytes = tensor.raw_data.as_ref().map(|bytes| bytes.borrow());
    let values = match (tensor.data_type?, bytes) {
        (DataType::FLOAT, None) => tensor.float_data.clone(),
        (DataType::INT64, None) => tensor.int64_data.iter().map(|&value| value as f32).collect(),
        (DataType::FLOAT, Some(bytes)) => bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect(),
        (DataType::INT8, Some(bytes)) => bytes.iter().map(|byte| byte.cast_signed().into()).collect(),
        (DataType::INT64, Some(bytes)) => {
            bytes.as_chunks().0.iter().map(|&bytes| i64::from_le_bytes(bytes) as f32).collect()
        }
        _ => return None,
    };
    Constant { shape: tensor.dims.iter().map(|&size| size as usize).collect(), values }.validate()
}

/// The blocks lie along the last axis, and the last block of a row may be short.
fn dequantize(input: &Constant, scales: &[f32], zero_points: &[f32], block_size: usize) -> Constant {
    let row_length = input.shape.last().copied().unwrap_or(1);
    let blocks = input.values.chunks(row_length).flat_map(|row| row.chunks(block_size));
    let values = blocks
        .zip(scales.iter().zip(zero_points))
        .flat_map(|(block, (scale, zero_point))| block.iter().map(move |value| (value - zero_point) * scale));
    Constant { shape: input.shape.clone(), values: values.collect() }
}
