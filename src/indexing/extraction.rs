//! Takes one file from the queue to its stored features.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use ndarray::ArrayView2;
use photogloss_algorithms::codebook::Codebook;
use photogloss_sdk::{Input, Scope};

use super::finding_vectors::summarize_findings;
use super::identification::{identify_file, try_decode};
use super::stage_inputs::list_earlier_findings;
use crate::database::regions::concatenate_regions;
use crate::database::{
    DescriptorId, Feature, FileEntry, Frame, LOWEST_PRIORITY, PictureId, ProblemStage, RequiredDescriptors, Root,
    Store, StoredDescriptor,
};
use crate::platform::hashing::compute_fingerprint;
use crate::plugin_host::registry::PluginRegistry;
use crate::worker::client::{Worker, WorkerError};
use crate::worker::context::PhotoContext;
use crate::worker::protocol::{DescriptorOutput, ExtractedFeatures};

/// A snapshot of the descriptors that must be computed.
pub struct FeatureExtractor {
    plugins: Arc<PluginRegistry>,
    /// Sorted by stage, and so that those which share a plugin call are adjacent.
    descriptors: Vec<StoredDescriptor>,
    required: RequiredDescriptors,
    roots: Vec<Root>,
    codebooks: HashMap<DescriptorId, Codebook>,
}

impl FeatureExtractor {
    pub fn new(store: &Store, plugins: Arc<PluginRegistry>) -> Result<Self> {
        let mut descriptors = store.descriptors().list_for_extraction()?;
        descriptors.sort_by_key(get_call_key);
        let mut codebooks = HashMap::new();
        for descriptor in descriptors.iter().filter(|descriptor| descriptor.declaration.scope == Scope::Points) {
            codebooks.extend(
                store.descriptors().get_codebook(descriptor.id)?.map(|words| (descriptor.id, Codebook::new(words))),
            );
        }
        Ok(Self {
            required: plugins.list_required(&descriptors),
            roots: store.roots().list()?,
            plugins,
            descriptors,
            codebooks,
        })
    }

    /// Requires the chosen costly descriptors of every picture that it processes.
    pub fn require_everywhere(mut self, is_chosen: impl Fn(&StoredDescriptor) -> bool) -> Self {
        let chosen = self
            .descriptors
            .iter()
            .filter(|descriptor| is_chosen(descriptor) && self.required.sample_only.contains(&descriptor.id));
        self.required.selected.extend(chosen.map(|descriptor| descriptor.id));
        self
    }

    /// Reads the file if it has changed, and computes what its picture lacks. Costly descriptors and later
    /// stages are deferred to `LOWEST_PRIORITY`. A file's or a plugin's failure is stored in `problems`, and is not
    /// returned as an error.
    pub fn process(&self, store: &Store, file: &FileEntry) -> Result<()> {
        self.plugins.with_worker(|worker| {
            let create_plan = |picture| self.plan_extraction(store, file, picture);
            let plan = file.picture.filter(|_| !file.needs_reading()).map(create_plan).transpose()?;
            let plan = match plan.filter(|plan| !plan.iter_due().any(StoredDescriptor::needs_file)) {
                Some(plan) => Some(plan),
                None => identify_file(store, worker, file)?.map(create_plan).transpose()?,
            };
            let Some(plan) = plan else { return Ok(()) };
            let Some(mut result) = self.describe_frames(store, worker, file, &plan)? else { return Ok(()) };
            let Plan { picture, ref context, has_deferred, .. } = plan;
            store.write(|| {
                result.store_features(store, picture)?;
                result.failures.dedup();
                if !result.failures.is_empty() {
                    let reason = result.failures.join("; ");
                    log::warn!(target: &reason, "{}: {reason}", file.path.display());
                    store.problems().add(&file.path, ProblemStage::Describe, &reason, Some(file.id))?;
                    store.queue().schedule_retry(file.id)?;
                }
                store.queue().reset_failure_count(file.id)?;
                if self.has_failed_plugin() {
                    store.queue().invalidate()?;
                }
                // New text lines change the input of the text descriptors, which another pass computes again.
                let reads_text =
                    |stored: &StoredDescriptor| stored.declaration.scope == Scope::TextLines && !stored.is_contextual();
                let has_new_text =
                    plan.iter_due().any(reads_text) && self.read_context(store, picture)?.text != context.text;
                store.queue().set_priority(file, (has_deferred || has_new_text).then_some(LOWEST_PRIORITY))
            })
        })
    }

    /// Stores what `plan` has for each frame, except the last results of `plan.picture`, which it returns. Returns `None`
    /// if a frame cannot be decoded.
    fn describe_frames<'a>(
        &self,
        store: &Store,
        worker: &mut Worker,
        file: &FileEntry,
        plan: &Plan<'a>,
    ) -> Result<Option<ExtractionResult<'a>>> {
        let (mut context, mut result) = (plan.context.clone(), ExtractionResult::default());
        for (index, (frame, due)) in plan.frames.iter().zip(&plan.due).enumerate() {
            let needs_pixels = |stored: &&StoredDescriptor| match stored.declaration.input {
                Input::Square(_) | Input::Fitted(_) => true,
                _ => stored.needs_file() && frame.offset_seconds.is_some(),
            };
            if due.iter().any(needs_pixels) && !try_decode(store, worker, file, &plan.frames[index..])? {
                return Ok(None);
            }
            for descriptors in due.chunk_by(|a, b| a.declaration.stage == b.declaration.stage) {
                if let stage @ 1.. = descriptors[0].declaration.stage {
                    store.write(|| result.store_features(store, frame.picture))?;
                    context.findings = list_earlier_findings(store, frame.picture, &self.descriptors, stage)?;
                }
                self.compute_features(worker, descriptors, &context, &mut result)?;
            }
            if frame.picture != plan.picture {
                store.write(|| result.store_features(store, frame.picture))?;
            }
        }
        Ok(Some(result))
    }

    /// Whether a plugin has failed since this was made, so that files leave the queue without its features.
    fn has_failed_plugin(&self) -> bool {
        let RequiredDescriptors { cheap, selected, sample_only } = &self.required;
        let is_required = |id| [cheap, selected, sample_only].iter().any(|ids| ids.contains(id));
        self.descriptors.iter().any(|stored| is_required(&stored.id) && !self.plugins.is_ready(&stored.declaration))
    }

    /// Whether the last pass reads the photos' annotations.
    pub fn has_later_stage(&self) -> bool {
        let is_required = |stored: &&StoredDescriptor| self.required.selected.contains(&stored.id);
        self.descriptors.iter().filter(is_required).any(|stored| stored.declaration.stage > 0)
    }

    /// Computes one feature without storing it. Returns `None` if that fails, or if its inputs have changed.
    pub fn recompute(
        &self,
        store: &Store,
        file: &FileEntry,
        picture: PictureId,
        descriptor: &StoredDescriptor,
    ) -> Result<Option<Feature>> {
        let mut context = self.read_context(store, picture)?;
        if descriptor.is_contextual() && store.pictures().get_context_hash(picture)? != Some(context.compute_hash()) {
            return Ok(None);
        }
        context.findings = list_earlier_findings(store, picture, &self.descriptors, descriptor.declaration.stage)?;
        let mut result = ExtractionResult::default();
        self.plugins.with_worker(|worker| {
            let Ok(Some(opened)) = worker.open(&file.path, &file.sidecars) else { return Ok(()) };
            match store.pictures().find_by_content(&opened.hash, opened.decoding_variant)? == Some(picture) {
                true => self.compute_features(worker, &[descriptor], &context, &mut result),
                false => Ok(()),
            }
        })?;
        Ok(result.features.pop().map(|(_, feature)| feature).filter(|feature| !matches!(feature, Feature::Failed)))
    }

    fn plan_extraction(&self, store: &Store, file: &FileEntry, picture: PictureId) -> Result<Plan<'_>> {
        let mut frames = store.frames().list(&[picture])?;
        frames.rotate_left(1);
        let context = self.refresh_context(store, picture, &frames)?;
        let is_in_sample = store.samples().is_in_training_sample(picture)?;
        let RequiredDescriptors { cheap, selected, sample_only } = &self.required;
        let required = self.descriptors.iter().filter(|descriptor| {
            let is_required = cheap.contains(&descriptor.id)
                || selected.contains(&descriptor.id)
                || is_in_sample && sample_only.contains(&descriptor.id);
            is_required && self.plugins.is_ready(&descriptor.declaration)
        });
        let is_last_pass = file.priority.is_none_or(|priority| priority == LOWEST_PRIORITY);
        let is_first_pass =
            |descriptor: &StoredDescriptor| !descriptor.is_costly() && descriptor.declaration.stage == 0;
        let mut plan = Plan { picture, context, frames, due: Vec::new(), has_deferred: false };
        for frame in &plan.frames {
            let stored_ids = store.features().list_descriptor_ids(frame.picture)?;
            let missing = required.clone().filter(|descriptor| !stored_ids.contains(&descriptor.id));
            let (due, later): (Vec<_>, Vec<_>) =
                missing.partition(|descriptor| is_last_pass || is_first_pass(descriptor));
            plan.due.push(due);
            plan.has_deferred |= !later.is_empty();
        }
        Ok(plan)
    }

    fn read_context(&self, store: &Store, picture: PictureId) -> Result<PhotoContext> {
        let metadata = store.pictures().get_metadata(picture)?;
        let lines = store.findings().list_text_lines(picture)?;
        Ok(metadata.map(|metadata| PhotoContext::new(&metadata, &lines, &self.roots)).unwrap_or_default())
    }

    /// Deletes the features that depend on the picture's metadata if that has changed.
    fn refresh_context(&self, store: &Store, picture: PictureId, frames: &[Frame]) -> Result<PhotoContext> {
        store.write(|| {
            let context = self.read_context(store, picture)?;
            if store.pictures().replace_context_hash(picture, context.compute_hash())? {
                let contextual: Vec<_> = self
                    .descriptors
                    .iter()
                    .filter(|descriptor| descriptor.is_contextual())
                    .map(|descriptor| descriptor.id)
                    .collect();
                frames.iter().try_for_each(|frame| store.features().delete(frame.picture, &contextual))?;
            }
            Ok(context)
        })
    }

    fn compute_features<'a>(
        &self,
        worker: &mut Worker,
        due: &[&'a StoredDescriptor],
        context: &PhotoContext,
        result: &mut ExtractionResult<'a>,
    ) -> Result<()> {
        for group in due.chunk_by(|a, b| get_call_key(a) == get_call_key(b)) {
            let declared: Vec<_> = group.iter().map(|descriptor| &descriptor.declaration).collect();
            match self.plugins.describe(worker, &declared, context) {
                Ok(ExtractedFeatures { outputs, seconds }) => {
                    for (&descriptor, output) in group.iter().zip(outputs) {
                        let started_at = std::time::Instant::now();
                        result.features.push((descriptor, self.create_feature(descriptor, output)?));
                        result
                            .costs
                            .push((descriptor.id, seconds / group.len() as f64 + started_at.elapsed().as_secs_f64()));
                    }
                }
                Err(error) if matches!(error.downcast_ref(), Some(WorkerError::SpawnFailed(_))) => return Err(error),
                // The plugin is quarantined. The picture is queued again if it recovers.
                Err(_) if !self.plugins.is_ready(declared[0]) => {}
                Err(error) => {
                    result.features.extend(group.iter().map(|&descriptor| (descriptor, Feature::Failed)));
                    result.failures.push(format!("{error:#}"));
                }
            }
        }
        Ok(())
    }

    /// Summarises findings, and counts local vectors into a bag of words.
    fn create_feature(&self, descriptor: &StoredDescriptor, output: DescriptorOutput) -> Result<Feature> {
        let (DescriptorOutput { values, findings }, declaration) = (output, &descriptor.declaration);
        Ok(if descriptor.has_text_regions() && !findings.is_empty() {
            Feature::Vector(concatenate_regions(&findings))
        } else if declaration.scope.has_findings() {
            summarize_findings(declaration, &findings)
                .map_or(Feature::None, |vector| Feature::Findings(findings, vector))
        } else if values.is_empty() {
            Feature::None
        } else if let Some(codebook) = self.codebooks.get(&descriptor.id) {
            let shape = (values.len() / declaration.dimension, declaration.dimension);
            Feature::Vector(codebook.compute_histogram(ArrayView2::from_shape(shape, &values)?))
        } else {
            Feature::Vector(values)
        })
    }
}

/// Descriptors with the same key are computed in one call.
fn get_call_key(descriptor: &StoredDescriptor) -> (u32, String, i64) {
    (descriptor.declaration.stage, descriptor.plugin.clone(), compute_fingerprint(&descriptor.declaration.input))
}

struct Plan<'a> {
    picture: PictureId,
    context: PhotoContext,
    /// The frame of `picture` is last, so that a video has a feature only once all of its frames do.
    frames: Vec<Frame>,
    /// For each frame, the missing descriptors to compute now.
    due: Vec<Vec<&'a StoredDescriptor>>,
    has_deferred: bool,
}

impl Plan<'_> {
    fn iter_due(&self) -> impl Iterator<Item = &StoredDescriptor> {
        self.due.iter().flatten().copied()
    }
}

#[derive(Default)]
struct ExtractionResult<'a> {
    features: Vec<(&'a StoredDescriptor, Feature)>,
    costs: Vec<(DescriptorId, f64)>,
    failures: Vec<String>,
}

impl ExtractionResult<'_> {
    fn store_features(&mut self, store: &Store, picture: PictureId) -> Result<()> {
        store.features().insert(picture, &std::mem::take(&mut self.features))?;
        self.costs.drain(..).try_for_each(|(descriptor, seconds)| store.descriptors().add_cost(descriptor, seconds))
    }
}
