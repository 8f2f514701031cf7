//! Runs the leading convolutional part of an ONNX model and its final classifier on this module's kernels, and the
//! remainder with `rten`. So any model runs, and one that `convert` covers runs faster.

use std::collections::{HashMap, HashSet};

use bytemuck::cast_slice;
use photogloss_sdk::Result;
use rten_onnx::onnx::{GraphProto, ModelProto, NodeProto, ValueInfoProto};

use super::classifier::Classifier;
use super::constants::Constants;
use super::convert::Converter;
use super::executor::{FillRow, run_network};
use super::graph::{bypass_nodes, find_input_name, get_operator, list_computed_nodes};
use super::tensor::Block;
use crate::{Network, Tensor};

/// A model whose input is one image of three channels, with the axes NCHW. Only its first output is computed.
pub struct SplitNetwork {
    prefix: Vec<Block>,
    /// `None` if the prefix leaves no nodes but the classifier's.
    remainder: Option<Network>,
    classifier: Option<Classifier>,
    pub metadata: HashMap<String, String>,
}

impl SplitNetwork {
    pub fn load_bytes(bytes: &[u8]) -> Result<Self> {
        let mut model = ModelProto::parse_buf(bytes)?;
        let metadata = model.metadata_props.drain(..).filter_map(|entry| entry.key.zip(entry.value)).collect();
        let graph = model.graph.as_mut().ok_or("the model has no graph")?;
        graph.output.truncate(1);
        bypass_nodes(graph, |node| get_operator(node) == "Identity");
        let constants = Constants::read(graph);
        let mut nodes = list_computed_nodes(graph, &constants);
        let classifier = Classifier::split_off(graph, &constants, &mut nodes);
        let prefix_nodes = &nodes[..count_prefix_nodes(graph, &constants, &nodes)];
        let mut converter = Converter::new(graph, &constants);
        prefix_nodes.iter().try_for_each(|node| converter.convert_node(node))?;
        let prefix = converter.serialize();
        let input_name = prefix_nodes.last().map(|node| &node.output[0]).or(find_input_name(graph, &constants));
        let input_name = input_name.ok_or("the model has no input")?.clone();
        remove_prefix(graph, &input_name);
        let remainder = if graph.node.is_empty() { None } else { Some(Network::load_bytes(model.write_buf()?)?) };
        Ok(Self { prefix, remainder, classifier, metadata })
    }

    /// `size` is the input's height and width.
    pub fn run(&self, size: [usize; 2], fill_row: FillRow) -> Result<Tensor> {
        let map = run_network(cast_slice(&self.prefix), size, fill_row)?.pop().ok_or("the model has no output")?;
        let mut values = Vec::with_capacity(map.channel_count * map.height * map.width);
        for channel in 0..map.channel_count {
            (0..map.height).for_each(|y| values.extend(map.get_row(y)[channel..].iter().step_by(map.pixel_stride)));
        }
        let mut tensor = Tensor { shape: vec![1, map.channel_count, map.height, map.width], values };
        if let Some(network) = &self.remainder {
            tensor = network.run(&tensor, &network.get_output_names())?.pop().ok_or("the model has no output")?;
        }
        match &self.classifier {
            Some(classifier) => classifier.classify_steps(&tensor),
            None => Ok(tensor),
        }
    }
}

/// Returns the length of the longest run of convertible nodes of which only the last output is used afterwards.
fn count_prefix_nodes(graph: &GraphProto, constants: &Constants, nodes: &[NodeProto]) -> usize {
    let mut last_uses: HashMap<&String, usize> = HashMap::new();
    for (index, node) in nodes.iter().enumerate() {
        last_uses.extend(node.input.iter().map(|name| (name, index)));
    }
    last_uses.extend(graph.output.iter().flat_map(|output| &output.name).map(|name| (name, usize::MAX)));
    // The last node that reads any value from before the current node.
    let mut last_use = find_input_name(graph, constants).and_then(|name| last_uses.get(name).copied()).unwrap_or(0);
    let (mut converter, mut count) = (Converter::new(graph, constants), 0);
    for (index, node) in nodes.iter().enumerate().take_while(|(_, node)| converter.convert_node(node).is_ok()) {
        let Some(&output_use) = last_uses.get(&node.output[0]) else { break };
        if last_use <= index {
            count = index + 1;
        }
        last_use = last_use.max(output_use);
    }
    count
}

/// Makes the value `input_name` the graph's input, and removes what the output then does not depend on.
fn remove_prefix(graph: &mut GraphProto, input_name: &str) {
    let mut required_names: HashSet<String> = graph.output.iter().filter_map(|output| output.name.clone()).collect();
    graph.node.reverse();
    graph.node.retain(|node| {
        let is_required = node.output.iter().any(|name| name != input_name && required_names.contains(name));
        if is_required {
            required_names.extend(node.input.iter().cloned());
        }
        is_required
    });
    graph.node.reverse();
    graph.initializer.retain(|tensor| tensor.name.as_ref().is_some_and(|name| required_names.contains(name)));
    graph.input = vec![ValueInfoProto { name: Some(input_name.into()), r#type: None }];
    graph.value_info.clear();
}
