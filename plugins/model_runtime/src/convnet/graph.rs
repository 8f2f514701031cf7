//! Rewrites an ONNX graph's nodes, before any weights are read.

use std::collections::HashMap;

use rten_onnx::onnx::{GraphProto, NodeProto};

use super::constants::Constants;

pub fn get_operator(node: &NodeProto) -> &str {
    node.op_type.as_deref().unwrap_or_default()
}

/// Old models list their weights as inputs too.
pub fn find_input_name<'a>(graph: &'a GraphProto, constants: &Constants) -> Option<&'a String> {
    graph.input.iter().flat_map(|input| &input.name).find(|name| !constants.contains(name))
}

/// Removes each node for which `is_bypassed` holds, and gives its readers its first input instead.
pub fn bypass_nodes(graph: &mut GraphProto, is_bypassed: impl Fn(&NodeProto) -> bool) {
    let mut aliases: HashMap<String, String> = HashMap::new();
    graph.node.retain_mut(|node| {
        node.input.iter_mut().for_each(|name| resolve_alias(&aliases, name));
        let alias = node.output.first().cloned().zip(node.input.first().cloned()).filter(|_| is_bypassed(node));
        alias.map(|(output, input)| aliases.insert(output, input)).is_none()
    });
    graph.output.iter_mut().flat_map(|output| &mut output.name).for_each(|name| resolve_alias(&aliases, name));
}

fn resolve_alias(aliases: &HashMap<String, String>, name: &mut String) {
    if let Some(original) = aliases.get(name) {
        name.clone_from(original);
    }
}

/// Returns how many node inputs and graph outputs name each value.
pub fn count_uses(graph: &GraphProto) -> HashMap<&str, usize> {
    let mut counts = HashMap::new();
    let output_names = graph.output.iter().flat_map(|output| &output.name);
    for name in graph.node.iter().flat_map(|node| &node.input).chain(output_names) {
        *counts.entry(name.as_str()).or_default() += 1;
    }
    counts
}

/// Returns the nodes whose outputs depend on the input, with `x * (erf(x / √2) + 1) * 0.5` as one `Gelu` node.
pub fn list_computed_nodes(graph: &GraphProto, constants: &Constants) -> Vec<NodeProto> {
    let is_computed = |node: &&NodeProto| !node.output.iter().all(|name| constants.contains(name));
    let (nodes, use_counts): (Vec<_>, _) = (graph.node.iter().filter(is_computed).collect(), count_uses(graph));
    let has_operand = |node: &NodeProto, expected: f32| {
        constants
            .get_input(node, 1)
            .is_ok_and(|operand| matches!(operand.values[..], [x] if (x - expected).abs() < 1e-6))
    };
    let is_gelu = |chain: &[&NodeProto; 5]| {
        let is_linked = |pair: &[&NodeProto]| matches!(&pair[0].output[..], [name] if pair[1].input.contains(name) && use_counts[name.as_str()] == 1);
        chain.map(get_operator) == ["Div", "Erf", "Add", "Mul", "Mul"]
            && chain.windows(2).all(is_linked)
            && [(0, std::f32::consts::SQRT_2), (2, 1.0), (4, 0.5)].iter().all(|&(at, x)| has_operand(chain[at], x))
            && chain[3].input.contains(&chain[0].input[0])
    };
    let (mut fused_nodes, mut index) = (Vec::new(), 0);
    while let Some(&node) = nodes.get(index) {
        let (fused_node, length) = match nodes[index..].first_chunk().filter(|chain| is_gelu(chain)) {
            Some([.., last]) => {
                let (input, output) = (node.input[..1].to_vec(), last.output.clone());
                (NodeProto { op_type: Some("Gelu".into()), input, output, ..NodeProto::default() }, 5)
            }
            None => (node.clone(), 1),
        };
        fused_nodes.push(fused_node);
        index += length;
    }
    fused_nodes
}
