//! Summarises a descriptor's findings as one vector, so that an expert can be trained on them.

use caseless::default_case_fold_str;
use ndarray::{Array1, ArrayView1};
use photogloss_algorithms::matrix::normalize;
use photogloss_sdk::{Descriptor, Finding, Kernel, Scope};

use crate::platform::hashing::compute_fingerprint;

/// Keeps the squares of attributes finite in `f32`.
const MAX_ATTRIBUTE_MAGNITUDE: f64 = 1e12;

/// Returns `None` for a descriptor of regions that found none.
pub fn summarize_findings(descriptor: &Descriptor, findings: &[Finding]) -> Option<Vec<f32>> {
    let mut vector = Array1::<f32>::zeros(descriptor.dimension);
    // Bin 0 holds the remainder, so that finding nothing is a value too.
    let get_bin =
        |key: &str| 1 + compute_fingerprint(&default_case_fold_str(key)) as usize % (descriptor.dimension - 1);
    for finding in findings {
        match finding {
            Finding::Region { vector: values, .. } => vector += &ArrayView1::from(values),
            Finding::Tag { name, confidence, .. } => vector[get_bin(name)] = vector[get_bin(name)].max(*confidence),
            Finding::TextLine { text, .. } => {
                // Prices, dates and serial numbers differ between documents of one kind.
                let words = text.split(|character: char| !character.is_alphabetic()).filter(|word| word.len() > 2);
                words.for_each(|word| vector[get_bin(word)] = 1.0);
            }
            Finding::TextAttribute { name, text } => vector[get_bin(&format!("{name}={text}"))] = 1.0,
            Finding::NumberAttribute { name, number } => {
                vector[get_bin(name)] += number.clamp(-MAX_ATTRIBUTE_MAGNITUDE, MAX_ATTRIBUTE_MAGNITUDE) as f32;
            }
        }
    }
    match descriptor.scope {
        Scope::Regions if findings.is_empty() => return None,
        Scope::Regions if descriptor.kernel == Kernel::Embedding => vector = normalize(vector.view()),
        Scope::Regions => vector /= findings.len() as f32,
        Scope::Attributes => vector[0] = 1.0,
        _ => {
            vector[0] = (1.0 - vector.sum()).max(0.0);
            vector /= vector.sum();
        }
    }
    Some(vector.to_vec())
}
