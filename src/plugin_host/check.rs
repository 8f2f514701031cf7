//! Tests whether a plugin keeps the contract in `photogloss.h`.

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use photogloss_sdk::{Descriptor, Finding, Kernel, Scope};
use serde::Serialize;

use super::discovery::{DiscoveredPlugin, inspect_plugin};
use crate::config::Config;
use crate::platform::hashing::compute_fingerprint;
use crate::platform::progress::ProgressReporter;
use crate::worker::client::Worker;
use crate::worker::protocol::{DescriptorOutput, ExtractedFeatures, PluginSource, Request};
use crate::worker::synthetic_photos::SYNTHETIC_PHOTOS;

#[derive(Serialize)]
pub struct DescriptorReport {
    pub descriptor: String,
    pub fault: Option<String>,
    /// The extraction time on the first synthetic photo.
    pub milliseconds: Option<f64>,
    /// The fingerprint of all outputs. If it changes, so must the descriptor's version.
    pub fingerprint: Option<String>,
}

/// `plugin` is a file, or the name of a built-in plugin. It is an error if it cannot be loaded and prepared.
pub fn check_plugin(config: &Config, plugin: &Path) -> Result<Vec<DescriptorReport>> {
    let mut worker = Worker::new(config);
    let DiscoveredPlugin { source, descriptors, .. } = inspect_plugin(plugin, &mut worker)?;
    let descriptors = descriptors.map_err(|reason| anyhow!(reason))?;
    worker
        .call_with_progress::<()>(&Request::Prepare(source.clone()), &mut ProgressReporter::create_callback())
        .context("`prepare`")?;
    let check_descriptor = |(index, descriptor): (usize, &Descriptor)| {
        let result =
            DescriptorCheck { worker: worker.clone_settings(), plugin: &source, descriptors: &descriptors, index }
                .run();
        DescriptorReport {
            descriptor: descriptor.name.clone(),
            milliseconds: result.as_ref().ok().map(|(seconds, _)| 1000.0 * seconds),
            fingerprint: result.as_ref().ok().map(|(_, fingerprint)| format!("{fingerprint:016x}")),
            fault: result.err().map(|error| format!("{error:#}")),
        }
    };
    Ok(descriptors.iter().enumerate().map(check_descriptor).collect())
}

/// The check of one descriptor. The worker itself rejects NaN, wrong lengths, negative bins and invalid findings.
struct DescriptorCheck<'a> {
    worker: Worker,
    plugin: &'a PluginSource,
    descriptors: &'a [Descriptor],
    index: usize,
}

impl DescriptorCheck<'_> {
    /// Returns the extraction time in seconds, and the fingerprint of all outputs.
    fn run(mut self) -> Result<(f64, i64)> {
        let (index, declared) = (self.index, &self.descriptors[self.index]);
        let photo_outputs = (0..SYNTHETIC_PHOTOS.len())
            .map(|photo_index| Ok(self.describe(photo_index, vec![index])?.0))
            .collect::<Result<Vec<_>>>()?;
        // A synthetic photo may well have no face or text, and a later stage may skip it.
        ensure!(
            declared.scope.has_findings()
                || declared.stage > 0
                || photo_outputs.iter().any(|output| !output.values.is_empty()),
            "`describe` returned no vector for any synthetic photo"
        );
        let (repeated_output, seconds) = self.describe(0, vec![index])?;
        let noun = if declared.scope.has_findings() { "result" } else { "vector" };
        ensure!(
            repeated_output == photo_outputs[0],
            "`describe` returned a different {noun} for the same photo the second time"
        );
        let same_input_indices = (0..self.descriptors.len()).filter(|&other| {
            (self.descriptors[other].input, self.descriptors[other].stage) == (declared.input, declared.stage)
        });
        // A failure here is caused by another descriptor, whose own check reports it.
        let batched_result = self.describe(0, same_input_indices.collect()).ok();
        ensure!(
            batched_result.is_none_or(|(output, _)| output == photo_outputs[0]),
            "the {noun} depends on which other descriptors are requested"
        );
        let (mut outputs, findings): (Vec<_>, Vec<_>) =
            photo_outputs.into_iter().map(|output| (output.values, output.findings)).unzip();
        let findings = findings.concat();
        for finding in &findings {
            if let Finding::Region { vector, .. } = finding {
                outputs.push(vector.clone());
            }
        }
        if declared.embeds_text {
            outputs.push(self.embed_text("a dog on a beach")?);
        }
        if declared.kernel == Kernel::Embedding && matches!(declared.scope, Scope::Photo | Scope::Regions) {
            let compute_norm = |vector: &Vec<f32>| vector.iter().map(|value| value * value).sum::<f32>().sqrt();
            let invalid_norm = outputs
                .iter()
                .filter(|vector| !vector.is_empty())
                .map(compute_norm)
                .find(|norm| (norm - 1.0).abs() > 0.01);
            invalid_norm.map_or(Ok(()), |norm| Err(anyhow!("an embedding must have length 1, and one has {norm}")))?;
        }
        if declared.own_distance && outputs.iter().any(|vector| !vector.is_empty()) {
            outputs.push(self.compute_distances(outputs.concat())?);
        }
        if declared.embeds_text {
            let request = Request::GetReferenceVectors { plugin: self.plugin.clone(), descriptor: index };
            outputs.push(self.worker.call(&request).context("`reference`")?);
        }
        Ok((seconds, if findings.is_empty() { compute_fingerprint(&outputs) } else { compute_fingerprint(&findings) }))
    }

    fn describe(&mut self, photo_index: usize, descriptors: Vec<usize>) -> Result<(DescriptorOutput, f64)> {
        let position = descriptors.iter().position(|&index| index == self.index).expect("it is requested");
        let request = Request::DescribeSynthetic { plugin: self.plugin.clone(), descriptors, photo_index };
        let mut features: ExtractedFeatures =
            self.worker.call(&request).with_context(|| format!("on {}", SYNTHETIC_PHOTOS[photo_index].name))?;
        Ok((features.outputs.swap_remove(position), features.seconds))
    }

    fn embed_text(&mut self, text: &str) -> Result<Vec<f32>> {
        let request = Request::EmbedText { plugin: self.plugin.clone(), descriptor: self.index, text: text.into() };
        self.worker.call(&request).context("`embed_text`")
    }

    fn compute_distances(&mut self, vectors: Vec<f32>) -> Result<Vec<f32>> {
        let anchor = vectors[..self.descriptors[self.index].dimension].to_vec();
        let request =
            Request::ComputeDistances { plugin: self.plugin.clone(), descriptor: self.index, anchor, vectors };
        let distances: Vec<f32> = self.worker.call(&request).context("`distance`")?;
        ensure!(distances.iter().all(|&distance| distance >= 0.0), "a distance is negative");
        ensure!(
            distances.iter().all(|&distance| distance + 1e-3 >= distances[0]),
            "a vector is nearer to another than to itself"
        );
        Ok(distances)
    }
}
