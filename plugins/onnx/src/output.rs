//! Turns the model's output tensor into an embedding or tags.

use std::collections::HashSet;

use photogloss_model_runtime::Tensor;
use photogloss_sdk::{Features, Finding, Result};

use crate::DESCRIPTOR_INDEX;
use crate::manifest::{Activation, Classifier, Pooling, Task};

/// How far a probability that the model computed may lie outside 0 to 1.
const ROUNDING_TOLERANCE: f32 = 1e-4;

/// An error message continues a sentence whose subject is the output.
pub fn add_features(task: &Task, tensor: &Tensor, features: &mut Features) -> Result<()> {
    if let Some(value) = tensor.values.iter().find(|value| !value.is_finite()) {
        return Err(format!("contains {value}; expected finite values").into());
    }
    match task {
        Task::Embedding { dimension, pooling } => {
            if let Some(embedding) = normalise_length(&pool_tokens(tensor, *dimension, *pooling)?) {
                features.set(DESCRIPTOR_INDEX, || embedding);
            }
        }
        Task::Tags(classifier) => {
            for tag in select_tags(classifier, &compute_confidences(classifier, tensor)?) {
                features.add(DESCRIPTOR_INDEX, tag);
            }
        }
    }
    Ok(())
}

/// Whether one axis has size `length` and all others have size 1, as in `[1, length]` or `[1, length, 1, 1]`.
fn is_vector(tensor: &Tensor, length: usize) -> bool {
    tensor.values.len() == length && tensor.shape.iter().all(|&size| size == 1 || size == length)
}

/// The result is not scaled, because it is normalised next.
fn pool_tokens(tensor: &Tensor, dimension: usize, pooling: Pooling) -> Result<Vec<f64>> {
    let token_count = match (&tensor.shape[..], pooling) {
        _ if is_vector(tensor, dimension) => 1,
        (&[1, token_count, size], Pooling::Mean) if size == dimension => token_count,
        (&[1, _, size], Pooling::First) if size == dimension => 1,
        (shape, _) => {
            let expected = format!("[1, {dimension}] or [1, tokens, {dimension}]");
            return Err(format!("has shape {shape:?}; expected {expected} for `embedding = {dimension}`").into());
        }
    };
    let mut sums = vec![0.0; dimension];
    for token in tensor.values.chunks(dimension).take(token_count) {
        sums.iter_mut().zip(token).for_each(|(sum, &value)| *sum += f64::from(value));
    }
    Ok(sums)
}

/// Returns `None` for the zero vector.
fn normalise_length(vector: &[f64]) -> Option<Vec<f32>> {
    let length = vector.iter().map(|value| value * value).sum::<f64>().sqrt();
    (length > 0.0).then(|| vector.iter().map(|value| (value / length) as f32).collect())
}

fn compute_confidences(classifier: &Classifier, tensor: &Tensor) -> Result<Vec<f32>> {
    let (scores, tag_count) = (tensor.values.iter().copied(), classifier.tags.len());
    if !is_vector(tensor, tag_count) {
        return Err(format!("has shape {:?}; expected [1, {tag_count}] for {tag_count} tags", tensor.shape).into());
    }
    match classifier.activation {
        Activation::Softmax => {
            let max_score = scores.clone().fold(f32::MIN, f32::max);
            let exponentials = scores.map(|score| (score - max_score).exp());
            let sum: f32 = exponentials.clone().sum();
            Ok(exponentials.map(|exponential| exponential / sum).collect())
        }
        Activation::Sigmoid => Ok(scores.map(|score| 1.0 / (1.0 + (-score).exp())).collect()),
        Activation::None => {
            match scores.clone().find(|score| (score - score.clamp(0.0, 1.0)).abs() > ROUNDING_TOLERANCE) {
                Some(score) => Err(format!("contains {score}; expected 0 to 1 for `activation = \"none\"`").into()),
                None => Ok(scores.map(|score| score.clamp(0.0, 1.0)).collect()),
            }
        }
    }
}

/// Returns tags by descending confidence. Of classes with one name, such as ImageNet's two "crane", the best counts.
fn select_tags(classifier: &Classifier, confidences: &[f32]) -> Vec<Finding> {
    let mut candidates: Vec<_> = classifier.tags.iter().zip(confidences.iter().copied()).collect();
    candidates.retain(|&(_, confidence)| confidence >= classifier.min_confidence);
    candidates.sort_by(|left, right| right.1.total_cmp(&left.1));
    let mut seen_names = HashSet::new();
    candidates
        .into_iter()
        .filter(|&(name, _)| seen_names.insert(name))
        .take(classifier.max_tags)
        .map(|(name, confidence)| Finding::Tag { name: name.clone(), confidence, rect: None })
        .collect()
}
