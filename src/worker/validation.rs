//! Checks a plugin's outputs against its declarations.

use anyhow::{Context as _, Result, ensure};
use photogloss_sdk::{BLOCKS, Descriptor, Finding, Kernel, Rect, Scope};

use super::protocol::DescriptorOutput;
use crate::database::normalize_name;

/// For one descriptor and photo.
pub const MAX_FINDING_COUNT: usize = 10_000;
const MAX_TEXT_BYTES: usize = 4096;

/// Also clips boxes to the photo, since detectors commonly overshoot its edges.
pub fn validate_output(descriptor: &Descriptor, output: &mut DescriptorOutput) -> Result<()> {
    let Descriptor { name, scope, .. } = descriptor;
    if !output.values.is_empty() {
        ensure!(!scope.has_findings(), "`{name}` has the scope {scope:?}, but returned a vector");
        validate_vectors(descriptor, *scope, &output.values)?;
    }
    ensure!(output.findings.len() <= MAX_FINDING_COUNT, "`{name}` returned more than {MAX_FINDING_COUNT} findings");
    for finding in &mut output.findings {
        let actual_scope = finding.get_scope();
        ensure!(actual_scope == *scope, "`{name}` has the scope {scope:?}, but returned a finding of {actual_scope:?}");
        validate_finding(descriptor, finding).with_context(|| format!("`{name}` returned an invalid finding"))?;
    }
    Ok(())
}

fn validate_finding(descriptor: &Descriptor, finding: &mut Finding) -> Result<()> {
    match finding {
        Finding::Region { vector, confidence, rect } => {
            validate_vectors(descriptor, Scope::Regions, vector)?;
            validate_confidence(*confidence).and(clip_rect(rect))
        }
        Finding::Tag { name, confidence, rect } => {
            *name = normalize_name(name)?;
            validate_confidence(*confidence).and(rect.as_mut().map_or(Ok(()), clip_rect))
        }
        Finding::TextLine { text, confidence, rect } => {
            validate_length(text).and(validate_confidence(*confidence)).and(clip_rect(rect))
        }
        Finding::TextAttribute { name, text } => validate_attribute_name(name).and(validate_length(text)),
        Finding::NumberAttribute { name, number } => {
            ensure!(number.is_finite(), "an attribute's number is {number}");
            validate_attribute_name(name)
        }
    }
}

fn validate_confidence(confidence: f32) -> Result<()> {
    ensure!((0.0..=1.0).contains(&confidence), "the confidence {confidence} is outside 0 to 1");
    Ok(())
}

fn clip_rect(rect: &mut Rect) -> Result<()> {
    let Rect { x, y, width, height } = *rect;
    // A box in pixels would otherwise be clipped to a wrong one.
    *rect = rect.clip().filter(|_| width <= 2.0 && height <= 2.0).with_context(|| {
        format!("the box ({x}, {y}, {width}, {height}) is not a part of the photo, in fractions from 0 to 1")
    })?;
    Ok(())
}

fn validate_attribute_name(name: &str) -> Result<()> {
    ensure!(!name.is_empty(), "an attribute has no name");
    validate_length(name)
}

fn validate_length(text: &str) -> Result<()> {
    ensure!(text.len() <= MAX_TEXT_BYTES, "a text has {} bytes; the maximum is {MAX_TEXT_BYTES}", text.len());
    Ok(())
}

pub fn validate_vectors(descriptor: &Descriptor, scope: Scope, values: &[f32]) -> Result<()> {
    let (name, value_count) = (&descriptor.name, values.len());
    let vector_count = match scope {
        Scope::Blocks => BLOCKS,
        Scope::Points => value_count.div_ceil(descriptor.dimension),
        _ => 1,
    };
    let expected_count = vector_count * descriptor.dimension;
    ensure!(
        value_count == expected_count,
        "`{name}` returned the wrong length: {value_count} values instead of {expected_count}"
    );
    ensure!(values.iter().all(|value| value.is_finite()), "`{name}` returned NaN or an infinite value");
    let is_histogram = descriptor.kernel == Kernel::ChiSquared && scope != Scope::Points;
    ensure!(
        !is_histogram || values.iter().all(|&value| value >= 0.0),
        "`{name}` returned a histogram with a negative bin"
    );
    Ok(())
}
