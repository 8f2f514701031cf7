//! Routes each descriptor call to the plugin that declares the descriptor.

use anyhow::{Context as _, Result, anyhow, bail};
use ndarray::Array2;
use photogloss_sdk::{Descriptor, Scope};
use unicode_normalization::UnicodeNormalization;

use super::health::{Health, Plugin};
use super::registry::{PluginRegistry, PluginUnavailable};
use crate::worker::client::{Worker, WorkerError};
use crate::worker::context::PhotoContext;
use crate::worker::protocol::{ExtractedFeatures, PluginSource, Request};

impl PluginRegistry {
    /// Finds the loaded version of `descriptor`, which may be a newer one of the same shape.
    pub(super) fn locate_descriptor(&self, descriptor: &Descriptor) -> Result<(&Plugin, usize)> {
        let get_shape = |declared: &'_ Descriptor| (declared.name.clone(), declared.scope, declared.dimension);
        let find_index = |plugin: &Plugin| {
            plugin.descriptors.iter().position(|declared| get_shape(declared) == get_shape(descriptor))
        };
        let found = self.plugins.iter().find_map(|plugin| Some((plugin, find_index(plugin)?)));
        let Descriptor { name, version, .. } = descriptor;
        let message =
            || format!("no loaded plugin has version {version} of the descriptor `{name}`; see `photogloss status`");
        Ok(found.ok_or_else(|| PluginUnavailable(message()))?)
    }

    /// The descriptors must share a plugin, an input and a stage.
    pub fn describe(
        &self,
        worker: &mut Worker,
        descriptors: &[&Descriptor],
        context: &PhotoContext,
    ) -> Result<ExtractedFeatures> {
        let plugin = self.locate_descriptor(descriptors[0])?.0;
        let indices: Vec<usize> =
            descriptors.iter().map(|descriptor| Ok(self.locate_descriptor(descriptor)?.1)).collect::<Result<_>>()?;
        plugin.describe(worker, &indices, context).with_context(|| format!("plugin `{}`", plugin.name))
    }

    pub fn embed_text(&self, descriptor: &Descriptor, text: &str) -> Result<Vec<f32>> {
        // Tokenizers are trained on composed text.
        self.call_or_quarantine(descriptor, |plugin, descriptor| Request::EmbedText {
            plugin,
            descriptor,
            text: text.nfc().collect(),
        })
    }

    /// The descriptor's reference vectors of typical photos, one per row.
    pub fn get_reference_vectors(&self, descriptor: &Descriptor) -> Result<Array2<f32>> {
        let values = self
            .call_or_quarantine(descriptor, |plugin, descriptor| Request::GetReferenceVectors { plugin, descriptor })?;
        Ok(Array2::from_shape_vec((values.len() / descriptor.dimension, descriptor.dimension), values)?)
    }

    /// The descriptor's own distance from `anchor` to each of the concatenated `vectors`.
    pub fn compute_distances(&self, descriptor: &Descriptor, anchor: &[f32], vectors: &[f32]) -> Result<Vec<f32>> {
        debug_assert_ne!(descriptor.scope, Scope::Points);
        let (anchor, vectors) = (anchor.to_vec(), vectors.to_vec());
        self.call_or_quarantine(descriptor, |plugin, descriptor| Request::ComputeDistances {
            plugin,
            descriptor,
            anchor,
            vectors,
        })
    }

    /// Training blocks on these calls, so one failure quarantines the plugin.
    fn call_or_quarantine(
        &self,
        descriptor: &Descriptor,
        request: impl FnOnce(PluginSource, usize) -> Request,
    ) -> Result<Vec<f32>> {
        let (plugin, index) = self.locate_descriptor(descriptor)?;
        if let Health::Waiting(reason) | Health::Quarantined(reason) = plugin.get_health() {
            bail!(PluginUnavailable(format!("the plugin `{}` is not ready: {reason}", plugin.name)));
        }
        self.with_worker(|worker| plugin.call(worker, &request(plugin.source.clone(), index))).map_err(|failure| {
            if matches!(failure, WorkerError::SpawnFailed(_)) {
                return failure.into();
            }
            plugin.set_health(Health::Quarantined(failure.to_string()));
            anyhow!(PluginUnavailable(format!("plugin `{}`: {failure}", plugin.name)))
        })
    }
}
