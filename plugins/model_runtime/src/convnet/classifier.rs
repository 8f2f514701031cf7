//! Runs the `MatMul`, `Add` and `Softmax` that end a sequence model as a 1 × 1 convolution.
//!
//! With thousands of classes and few steps, `rten` would spend much of its time on packing the weights.

use bytemuck::cast_slice;
use photogloss_sdk::Result;
use rten_onnx::onnx::{GraphProto, NodeProto, ValueInfoProto};

use super::builder::{LayerBuilder, TensorInfo};
use super::constants::{Constant, Constants, find_attribute};
use super::graph::get_operator;
use super::layer::Layer;
use super::tensor::{Block, Tensor as FeatureMap};
use crate::Tensor;

/// A class whose logit is this far below the largest gets the probability 0.
const MAX_LOGIT_DISTANCE: f32 = 12.0;

pub struct Classifier {
    layer: Vec<Block>,
    feature_count: usize,
}

impl Classifier {
    /// If the graph ends in a classifier, removes that from `nodes` and makes its input the graph's output.
    pub fn split_off(graph: &mut GraphProto, constants: &Constants, nodes: &mut Vec<NodeProto>) -> Option<Self> {
        let [product, sum, softmax] = nodes.last_chunk()?;
        let (weights, biases) = (constants.get_input(product, 1).ok()?, constants.get_input(sum, 1).ok()?);
        let &[feature_count, class_count] = &weights.shape[..] else { return None };
        let is_classifier = [product, sum, softmax].map(get_operator) == ["MatMul", "Add", "Softmax"]
            && [sum.input.first(), softmax.input.first(), graph.output.first()?.name.as_ref()]
                == [product, sum, softmax].map(|node| node.output.first())
            && biases.shape == [class_count]
            && matches!(find_attribute(softmax, "axis")?.i?, -1 | 2);
        if !is_classifier {
            return None;
        }
        let list_weights = |class| weights.values[class..].iter().step_by(class_count).copied();
        let values = (0..class_count).flat_map(list_weights).collect();
        let input = TensorInfo { id: 0, channel_count: feature_count, pixel_stride: feature_count };
        let weights = Constant { shape: vec![class_count, feature_count, 1, 1], values };
        let (mut builder, mut layer) = (LayerBuilder::new_convolution(input, &weights, 1)?, Vec::new());
        builder.fold_affine(&[1.0], &biases.values);
        builder.serialize(&mut layer);
        graph.output = vec![ValueInfoProto { name: Some(product.input[0].clone()), r#type: None }];
        nodes.truncate(nodes.len() - 3);
        Some(Self { layer, feature_count })
    }

    /// Returns the probabilities of the classes, for each step of `features`.
    pub fn classify_steps(&self, features: &Tensor) -> Result<Tensor> {
        let step_count = match features.shape[..] {
            [1, step_count, count] if count == self.feature_count => step_count,
            _ => return Err(format!("the classifier's input has the unsupported shape {:?}", features.shape).into()),
        };
        let layer = &Layer::parse_all(cast_slice(&self.layer))[0];
        let mut input = FeatureMap::new([1, step_count], self.feature_count, self.feature_count);
        input.append_rows(1, &mut Vec::new())[0].copy_from_slice(&features.values);
        let mut logits = layer.create_output([&input; 2]).ok_or("the classifier's input has no steps")?;
        super::dense::convolve(layer, &input, 0, logits.append_rows(1, &mut Vec::new()));
        let mut values = vec![0.0; step_count * logits.channel_count];
        for (step, probabilities) in values.chunks_mut(logits.channel_count).enumerate() {
            compute_softmax(logits.get_pixel(step, 0), probabilities);
        }
        Ok(Tensor { shape: vec![1, step_count, logits.channel_count], values })
    }
}

/// `probabilities` must be zero.
#[multiversion::multiversion(targets("x86_64+avx2"))]
fn compute_softmax(logits: &[f32], probabilities: &mut [f32]) {
    let maximum = logits.iter().copied().fold(f32::MIN, f32::max);
    let mut sum = 0.0;
    for (probability, &logit) in probabilities.iter_mut().zip(logits) {
        if logit > maximum - MAX_LOGIT_DISTANCE {
            *probability = (logit - maximum).exp();
            sum += *probability;
        }
    }
    let factor = sum.recip();
    probabilities.iter_mut().for_each(|probability| *probability *= factor);
}
