//! The inputs and state of training, and the training of all experts.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use photogloss_algorithms::kernel::Kernel;
use photogloss_algorithms::metric::Objective;
use photogloss_algorithms::swlf::Variant;
use photogloss_sdk::{Input, Scope};

use super::eligibility::{BANNED, NO_VECTORS, assign_descriptors};
use super::experts::{Candidate, Role, blocks, linear, svm};
use super::keyword_kind::{WordScores, score_names};
use super::sample::TrainingSample;
use super::video_examples::select_examples;
use crate::config::Config;
use crate::database::{
    Concept, DescriptorId, EffectiveLabel, Example, PictureId, Store, StoredDescriptor, WeightRecord,
};
use crate::models::block_metric::BlockMetric;
use crate::models::chunk::map_chunks;
use crate::models::embedding_space::EmbeddingSpace;
use crate::models::name::NameFit;
use crate::plugin_host::registry::PluginRegistry;

/// The side of the largest kernel matrix that is shared: 324 MB.
const MAX_BATCH_ROWS: usize = 9000;
/// Every expert of a batch is in memory until the batch is published.
const MAX_BATCH_JOBS: usize = 32;
/// How many background photos a kernel is fitted to.
const KERNEL_SAMPLE_SIZE: usize = 500;

/// The inputs that all concepts share.
pub struct TrainingContext<'a> {
    pub config: &'a Config,
    pub store: &'a Store,
    pub plugins: &'a PluginRegistry,
    pub descriptors: Vec<StoredDescriptor>,
    /// In hash order.
    pub background: Vec<Example>,
    pub space: Option<&'a EmbeddingSpace>,
    pub variant: Variant,
    pub objective: Objective,
}

/// One concept's training state.
pub struct TrainingJob {
    pub concept: Concept,
    pub sample: TrainingSample,
    /// The descriptors to train experts on.
    pub descriptors: Vec<DescriptorId>,
    /// The concept's entry in `learning.expert_weights`.
    pub fixed_weights: BTreeMap<String, f32>,
    /// The reason for each expert that is not a candidate, by name.
    pub excluded_experts: BTreeMap<String, String>,
    /// The same for each block descriptor that is not in the metric.
    pub excluded_block_descriptors: BTreeMap<String, String>,
    pub candidates: Vec<Candidate>,
    pub metric: Option<BlockMetric>,
    /// One for each component of `metric`.
    pub metric_weights: Vec<WeightRecord>,
    pub name_fit: Option<NameFit>,
    pub word_scores: Option<WordScores>,
    /// The number of concepts that the significance test is corrected for.
    pub test_count: Option<usize>,
    /// The name's best photos, which the block metric uses when there are few positives.
    pub pseudo_examples: Vec<PictureId>,
    /// Stored with the model, which is retrained when it changes. Zero for a model that is not published.
    pub input_fingerprint: i64,
}

impl TrainingJob {
    pub fn new(concept: Concept, sample: TrainingSample, descriptors: Vec<DescriptorId>) -> Self {
        Self {
            concept,
            sample,
            descriptors,
            fixed_weights: BTreeMap::new(),
            excluded_experts: BTreeMap::new(),
            excluded_block_descriptors: BTreeMap::new(),
            candidates: Vec::new(),
            metric: None,
            metric_weights: Vec::new(),
            name_fit: None,
            word_scores: None,
            test_count: None,
            pseudo_examples: Vec::new(),
            input_fingerprint: 0,
        }
    }

    pub fn exclude_descriptor(&mut self, descriptor: &StoredDescriptor, reason: String) {
        self.descriptors.retain(|&id| id != descriptor.id);
        let is_blocks = descriptor.declaration.scope == Scope::Blocks;
        let reasons = if is_blocks { &mut self.excluded_block_descriptors } else { &mut self.excluded_experts };
        reasons.insert(descriptor.declaration.name.clone(), reason);
    }

    /// Returns each candidate's scores for the rows at `indices`.
    pub fn select_scores(&self, indices: &[usize]) -> Vec<Vec<f32>> {
        self.candidates.iter().map(|candidate| indices.iter().map(|&index| candidate.scores[index]).collect()).collect()
    }
}

impl<'a> TrainingContext<'a> {
    pub fn new(
        config: &'a Config,
        store: &'a Store,
        plugins: &'a PluginRegistry,
        space: Option<&'a EmbeddingSpace>,
        background: &[PictureId],
    ) -> Result<Self> {
        let (variant, objective) = (config.learning.variant, config.learning.block_objective);
        Ok(Self {
            config,
            store,
            plugins,
            descriptors: store.descriptors().list_active()?,
            background: store.samples().read_examples(background)?,
            space,
            variant,
            objective,
        })
    }

    pub fn create_job(
        &self,
        concept: &Concept,
        effective_labels: &HashMap<PictureId, EffectiveLabel>,
    ) -> Result<TrainingJob> {
        let examples = select_examples(self, effective_labels)?;
        let labelled = self.store.samples().read_examples(&Vec::from_iter(examples.values().copied()))?;
        let mut labels = effective_labels.clone();
        labels.extend(examples.iter().map(|(picture, &example)| (example, effective_labels[picture])));
        let background = if concept.is_user_defined() { &self.background[..] } else { &[] };
        let sample = TrainingSample::draw(&labelled, &labels, background, self.variant);
        let mut job = TrainingJob::new(concept.clone(), sample, Vec::new());
        for (name, weights) in &self.config.learning.expert_weights {
            if self.store.concepts().find_id(name).is_ok_and(|id| id == Some(concept.id)) {
                job.fixed_weights.extend(weights.clone());
            }
        }
        if concept.is_user_defined() {
            assign_descriptors(&mut job, &self.descriptors, self.config.learning.as_published);
        }
        Ok(job)
    }

    pub fn get_descriptor(&self, id: DescriptorId) -> &StoredDescriptor {
        self.descriptors.iter().find(|descriptor| descriptor.id == id).expect("a job's descriptors are in the context")
    }

    /// Returns the pictures that need the costly ones among `descriptors`, if there are any, to validate them.
    pub fn list_costly_pictures(&self, sample: &TrainingSample, descriptors: &[DescriptorId]) -> Vec<PictureId> {
        let has_costly = descriptors.iter().any(|&id| self.get_descriptor(id).is_costly());
        sample.list_validated_pictures().chain(self.list_kernel_sample()).filter(|_| has_costly).collect()
    }

    fn list_kernel_sample(&self) -> impl Iterator<Item = PictureId> {
        self.background.iter().take(KERNEL_SAMPLE_SIZE).map(|example| example.picture)
    }

    /// Fitted to the background, so that it is the same for every concept.
    pub fn fit_kernel(&self, descriptor: &StoredDescriptor) -> Result<Kernel> {
        let vectors = self.store.features().read_vectors(descriptor, &self.list_kernel_sample().collect::<Vec<_>>())?;
        Ok(Kernel::fit(descriptor.declaration.kernel, vectors.select_present_rows().view()))
    }

    pub fn train_experts(&self, jobs: &mut [TrainingJob]) -> Result<()> {
        if let Some(space) = self.space {
            linear::train_linear_experts(self, space, jobs)?;
            score_names(self, space, jobs)?;
        }
        for (_, job_index, candidate) in self.train_svms(jobs)? {
            jobs[job_index].candidates.push(candidate);
        }
        blocks::train_block_experts(self, jobs)?;
        jobs.iter_mut().for_each(|job| self.record_exclusions(job));
        Ok(())
    }

    /// Excludes the descriptors that gave no expert, and the banned experts.
    fn record_exclusions(&self, job: &mut TrainingJob) {
        for descriptor in job.descriptors.clone().into_iter().map(|id| self.get_descriptor(id)) {
            let name = &descriptor.declaration.name;
            if !(job.candidates.iter().any(|candidate| candidate.expert.name == *name)
                || descriptor.has_text_regions()
                    && job.candidates.iter().any(|candidate| candidate.role == Role::RegionText)
                || job.metric_weights.iter().any(|record| record.name == *name))
            {
                job.exclude_descriptor(descriptor, NO_VECTORS.into());
            }
        }
        for banned in
            job.candidates.extract_if(.., |candidate| job.fixed_weights.get(&candidate.expert.name) == Some(&0.0))
        {
            job.excluded_experts.insert(banned.expert.name, BANNED.into());
        }
    }

    /// Returns `(descriptor index, job index, candidate)` in the order of the descriptors.
    fn train_svms(&self, jobs: &[TrainingJob]) -> Result<Vec<(usize, usize, Candidate)>> {
        let Self { config, plugins, space, variant, objective, ref descriptors, ref background, .. } = *self;
        let row_count = jobs.iter().flat_map(|job| job.sample.list_pictures()).collect::<HashSet<_>>().len();
        // Reading a descriptor's vectors is single-threaded, so a second task computes meanwhile if memory allows.
        let tasks = if row_count > MAX_BATCH_ROWS / 2 { &[()][..] } else { &[(), ()] };
        let next_index = AtomicUsize::new(0);
        let mut trained = map_chunks(config, tasks, 1, |store, _| {
            let (descriptors, background) = (descriptors.clone(), background.clone());
            let context =
                TrainingContext { config, store, plugins, descriptors, background, space, variant, objective };
            let mut trained = Vec::new();
            loop {
                let descriptor_index = next_index.fetch_add(1, Ordering::Relaxed);
                let Some(descriptor) = context.descriptors.get(descriptor_index) else { return Ok(trained) };
                let descriptor_jobs =
                    jobs.iter().enumerate().filter(|(_, job)| job.descriptors.contains(&descriptor.id));
                let (job_indices, descriptor_jobs): (Vec<usize>, Vec<&TrainingJob>) = descriptor_jobs.unzip();
                if descriptor.declaration.scope != Scope::Blocks
                    && !descriptor.has_text_regions()
                    && !descriptor_jobs.is_empty()
                {
                    let candidates =
                        job_indices.into_iter().zip(svm::train_svm_experts(&context, descriptor, &descriptor_jobs)?);
                    trained.extend(
                        candidates.filter_map(|(job_index, candidate)| Some((descriptor_index, job_index, candidate?))),
                    );
                }
            }
        })?;
        trained.sort_by_key(|&(descriptor_index, ..)| descriptor_index);
        Ok(trained)
    }

    /// Returns how many of the first `jobs` can be trained together, which is at least one.
    pub fn compute_batch_size(&self, jobs: &[TrainingJob]) -> usize {
        let (mut pictures, mut validated_pictures, mut masked_count) = (HashSet::new(), HashSet::new(), 0);
        let is_within_limit = |job: &&TrainingJob| {
            pictures.extend(job.sample.list_pictures());
            validated_pictures.extend(job.sample.list_validated_pictures());
            if job.descriptors.iter().any(|&id| self.get_descriptor(id).declaration.input == Input::Text) {
                masked_count +=
                    job.sample.rows.iter().filter(|row| row.is_validated && row.effective_label.keyword).count();
            }
            pictures.len().max(validated_pictures.len() + masked_count) <= MAX_BATCH_ROWS
        };
        jobs.iter().take(MAX_BATCH_JOBS).take_while(is_within_limit).count().max(1)
    }
}
