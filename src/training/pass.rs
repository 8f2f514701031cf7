//! A training pass: finds the concepts whose inputs have changed, trains them, and publishes each atomically.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;
use std::time::Instant;

use anyhow::Result;
use photogloss_algorithms::swlf::{Variant, select_expert_count};
use photogloss_sdk::Scope;

use super::job::{TrainingContext, TrainingJob};
use super::publishing::{HistoryOptions, publish_models};
use super::sample::BACKGROUND_SIZE;
use super::significance::round_test_count;
use super::trainer::Trainer;
use crate::config::Config;
use crate::database::{
    BACKLOG_TRIGGER, Concept, ConceptId, DescriptorId, PictureId, Propagation, StateKey, Store, StoredDescriptor,
};
use crate::indexing::codebooks::train_codebooks;
use crate::models::constants::load_constants;
use crate::models::embedding_space::EmbeddingSpace;
use crate::models::loading::load_models;
use crate::models::model::Model;
use crate::models::vocabulary::{VOCABULARY_SOURCE, install_vocabulary};
use crate::models::word_kind::PROTOTYPE_SOURCE;
use crate::platform::hashing::compute_fingerprint;
use crate::platform::lock::Lock;
use crate::platform::progress::ProgressReporter;
use crate::platform::text::format_count;
use crate::plugin_host::registry::PluginRegistry;

/// Increment this when a code change gives another model for the same inputs, so that stored models are retrained.
const TRAINING_VERSION: u32 = 6;
/// Between periodic passes, the background is resampled once the library's size has changed by this factor.
const RESAMPLING_FACTOR: f64 = 1.25;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TrainingTrigger {
    /// Also updates the background sample and the shared number of experts.
    Periodic,
    /// Labels, concepts or descriptors have changed.
    Change,
    /// A change while the extraction queue is not empty. Costly descriptors are not requested.
    Backlog,
    /// Only these concepts.
    Requested(Vec<ConceptId>),
}

impl TrainingTrigger {
    /// The value of `model_history.trigger`.
    fn as_str(&self) -> &'static str {
        match self {
            Self::Periodic => "periodic",
            Self::Change => "change",
            Self::Backlog => BACKLOG_TRIGGER,
            Self::Requested(_) => "request",
        }
    }
}

/// Whether anything has changed since the last pass.
pub fn is_training_due(config: &Config, store: &Store) -> Result<bool> {
    Ok(store.state().get(StateKey::TrainedInputsHash)? != compute_state_fingerprint(config, store)?
        || has_outgrown_background(store)?)
}

/// Whether the user has given a label since the last pass.
pub fn has_untrained_labels(store: &Store) -> Result<bool> {
    Ok(store.state().get(StateKey::LabelsVersion)? != store.state().get(StateKey::TrainedLabelsVersion)?)
}

fn compute_state_fingerprint(config: &Config, store: &Store) -> Result<i64> {
    let inputs_version = store.state().get(StateKey::InputsVersion)?;
    Ok(compute_fingerprint(&(inputs_version, compute_settings_fingerprint(config)?, &config.learning.expert_weights)))
}

fn compute_settings_fingerprint(config: &Config) -> Result<i64> {
    static VOCABULARY_FINGERPRINT: LazyLock<i64> =
        LazyLock::new(|| compute_fingerprint(&(VOCABULARY_SOURCE, PROTOTYPE_SOURCE)));
    let learning = &config.learning;
    Ok(compute_fingerprint(&(
        TRAINING_VERSION,
        *VOCABULARY_FINGERPRINT,
        load_constants()?,
        &learning.embedding,
        learning.vocabulary,
        learning.threshold,
        learning.variant,
        learning.rule,
        learning.block_objective,
        learning.as_published,
    )))
}

fn has_outgrown_background(store: &Store) -> Result<bool> {
    let (count, sampled_count) =
        (store.state().get(StateKey::PhotoCount)? as f64, store.state().get(StateKey::PhotoCountAtSampling)? as f64);
    Ok(count.max(sampled_count) > RESAMPLING_FACTOR * count.min(sampled_count))
}

pub fn train_models(config: &Config, store: &Store, plugins: &PluginRegistry, trigger: TrainingTrigger) -> Result<()> {
    let _lock = Lock::acquire(&config.get_database_sibling("learn-lock"))?;
    install_vocabulary(config, store)?;
    if trigger == TrainingTrigger::Periodic {
        store.pictures().delete_expired()?;
        // This invalidates the models that cannot be deserialised.
        load_models(store, None)?;
    }
    if trigger == TrainingTrigger::Periodic || has_outgrown_background(store)? {
        store.samples().draw_background(BACKGROUND_SIZE)?;
    }
    let label_revision = store.state().get(StateKey::LabelsVersion)?;
    let mut state_fingerprint = compute_state_fingerprint(config, store)?;
    let has_deferred_work =
        store.state().get(StateKey::HasDeferredDescriptors)? != 0 && trigger != TrainingTrigger::Backlog;
    if state_fingerprint != store.state().get(StateKey::TrainedInputsHash)? || has_deferred_work {
        store.concepts().delete_unused()?;
        Pass::run(config, store, plugins, &trigger)?;
    }
    if trigger == TrainingTrigger::Periodic && update_expert_count(config, store)? {
        state_fingerprint = compute_state_fingerprint(config, store)?;
        Pass::run(config, store, plugins, &trigger)?;
    }
    store.descriptor_versions().delete_retired_features()?;
    if matches!(trigger, TrainingTrigger::Requested(_)) {
        return Ok(());
    }
    store.write(|| {
        store.state().set(StateKey::TrainedInputsHash, state_fingerprint)?;
        store.state().set(StateKey::TrainedLabelsVersion, label_revision)?;
        store.state().set(StateKey::HasDeferredDescriptors, i64::from(trigger == TrainingTrigger::Backlog))?;
        store.state().set(StateKey::TrainedAt, jiff::Timestamp::now().as_second())
    })
}

/// Trains a concept from one descriptor, and publishes nothing.
pub fn train_draft(context: &TrainingContext, concept: &Concept, descriptor: DescriptorId) -> Result<Option<Model>> {
    let mut trainer = Trainer::new(context)?;
    let (job, _) = trainer.prepare_job(concept, |id| id == descriptor)?;
    Ok(trainer.train_batch(vec![job])?.pop().flatten().map(|(model, _)| model))
}

/// Returns whether the shared number of experts has changed.
fn update_expert_count(config: &Config, store: &Store) -> Result<bool> {
    if !matches!(config.learning.variant, Variant::Fn | Variant::Sfs) {
        return Ok(false);
    }
    let count =
        select_expert_count(&store.models().list_validation_curves()?, config.learning.get_min_expert_count()) as i64;
    let changed = count != store.state().get(StateKey::ExpertCount)?;
    store.state().set(StateKey::ExpertCount, count).map(|()| changed)
}

struct Pass<'a> {
    trainer: Trainer<'a>,
    trigger: &'a TrainingTrigger,
    /// The fingerprints of the settings and of the background, which all concepts share.
    settings_fingerprint: i64,
    background_fingerprint: i64,
    test_count: Option<usize>,
    /// The input fingerprint of each published model.
    published_fingerprints: HashMap<ConceptId, i64>,
    /// The pictures that need costly descriptors for validation.
    costly_pictures: BTreeSet<PictureId>,
    needs_codebooks: bool,
}

impl Pass<'_> {
    fn run(config: &Config, store: &Store, plugins: &PluginRegistry, trigger: &TrainingTrigger) -> Result<()> {
        let started = Instant::now();
        let mut concepts = store.concepts().list()?;
        let test_count = round_test_count(concepts.iter().filter(|concept| concept.labelled).count());
        if let TrainingTrigger::Requested(requested) = trigger {
            concepts.retain(|concept| requested.contains(&concept.id));
        }
        for name in config.learning.expert_weights.keys() {
            if *trigger != TrainingTrigger::Backlog && !matches!(store.concepts().find_id(name), Ok(Some(_))) {
                log::warn!("`learning.expert_weights` names `{name}`, which is not a concept");
            }
        }
        let space = EmbeddingSpace::load_for_library(config, store, plugins)?;
        let context =
            TrainingContext::new(config, store, plugins, space.as_ref(), &store.samples().list_background()?)?;
        let background: Vec<_> =
            context.background.iter().map(|example| (example.picture, example.context_hash)).collect();
        let mut pass = Pass {
            trainer: Trainer::new(&context)?,
            trigger,
            settings_fingerprint: compute_settings_fingerprint(config)?,
            background_fingerprint: compute_fingerprint(&background),
            test_count,
            published_fingerprints: store.models().list_input_hashes()?,
            costly_pictures: BTreeSet::new(),
            needs_codebooks: false,
        };
        let (user_defined, built_in): (Vec<_>, Vec<_>) = concepts.into_iter().partition(Concept::is_user_defined);
        let model_count = pass.train_concepts(&built_in, false)? + pass.train_concepts(&user_defined, true)?;
        if model_count > 0 && *trigger != TrainingTrigger::Backlog {
            log::info!("learned {} in {:.1} s", format_count(model_count, "concept"), started.elapsed().as_secs_f32());
        }
        if matches!(trigger, TrainingTrigger::Periodic | TrainingTrigger::Change) {
            pass.request_costly_descriptors()?;
        }
        Ok(())
    }

    /// Queues `costly_pictures` for extraction. The next pass uses their features.
    fn request_costly_descriptors(self) -> Result<()> {
        let TrainingContext { store, plugins, background, .. } = self.trainer.context;
        if self.needs_codebooks {
            train_codebooks(store, plugins, &background.iter().map(|example| example.picture).collect::<Vec<_>>())?;
        }
        store.samples().set_training_sample(&Vec::from_iter(self.costly_pictures))
    }

    /// Returns the number of models published. `in_batches` bounds the memory of concepts that have examples.
    fn train_concepts(&mut self, concepts: &[Concept], in_batches: bool) -> Result<usize> {
        let mut progress = ProgressReporter::new("learning");
        let (mut jobs, mut model_count) = (Vec::new(), 0);
        for (index, concept) in concepts.iter().enumerate() {
            jobs.extend(self.prepare_job_if_stale(concept)?);
            let is_last = index + 1 == concepts.len();
            while !jobs.is_empty() && (is_last || in_batches) {
                let batch_size = if in_batches { self.trainer.context.compute_batch_size(&jobs) } else { jobs.len() };
                if batch_size == jobs.len() && !is_last {
                    break;
                }
                progress.report((index + 1 - jobs.len()) as u64, concepts.len() as u64);
                model_count += self.train_and_publish(jobs.drain(..batch_size).collect())?;
            }
        }
        Ok(model_count)
    }

    /// Records the costly descriptors that `concept` needs, and returns its job unless the published model stays.
    fn prepare_job_if_stale(&mut self, concept: &Concept) -> Result<Option<TrainingJob>> {
        let context = self.trainer.context;
        let (mut job, suitable) = self.trainer.prepare_job(concept, |_| true)?;
        self.costly_pictures.extend(context.list_costly_pictures(&job.sample, &suitable));
        self.needs_codebooks |=
            suitable.iter().any(|&id| context.get_descriptor(id).declaration.scope == Scope::Points);
        job.test_count = self.test_count.filter(|_| concept.labelled && concept.propagation != Propagation::On);
        job.input_fingerprint = self.compute_input_fingerprint(&job);
        let is_current = self.published_fingerprints.get(&concept.id) == Some(&job.input_fingerprint);
        Ok((!is_current && !self.must_keep_model(&job, &suitable)?).then_some(job))
    }

    fn compute_input_fingerprint(&self, job: &TrainingJob) -> i64 {
        let (Trainer { context, fusion, coverage }, TrainingJob { concept, sample, .. }) = (&self.trainer, job);
        let count_rows = |&id: &DescriptorId| (id, coverage.count_training_rows(sample, context.get_descriptor(id)));
        let row_counts: Vec<_> = job.descriptors.iter().map(count_rows).collect();
        let shared = (self.settings_fingerprint, context.space.map(EmbeddingSpace::get_key));
        let examples =
            concept.is_user_defined().then_some((sample, row_counts, self.background_fingerprint, fusion.expert_count));
        let experts = (&job.fixed_weights, &job.excluded_experts, &job.excluded_block_descriptors);
        let propagation = (concept.propagation, concept.is_heading, &concept.ancestors, job.test_count);
        compute_fingerprint(&(shared, &concept.name, &concept.built_in, concept.added, propagation, examples, experts))
    }

    /// Whether the published model uses a descriptor that has failed or been replaced, and too few of the job's
    /// pictures have that descriptor's current version. A model trained without it would drop correct annotations.
    fn must_keep_model(&self, job: &TrainingJob, suitable: &[DescriptorId]) -> Result<bool> {
        if job.sample.positive_count == 0 {
            return Ok(false);
        }
        let Trainer { context, coverage, .. } = &self.trainer;
        let lacks_current_version = |used: &StoredDescriptor| {
            let mut current =
                suitable.iter().filter(|&&id| context.get_descriptor(id).declaration.name == used.declaration.name);
            current.any(|&id| {
                (id != used.id || !context.plugins.is_ready(&used.declaration)) && !coverage.covers_positives(job, id)
            })
        };
        Ok(context.store.descriptors().list_for_model(job.concept.id)?.iter().any(lacks_current_version))
    }

    /// Returns the number of models published. A concept that no longer has experts loses its model.
    fn train_and_publish(&self, jobs: Vec<TrainingJob>) -> Result<usize> {
        let context = self.trainer.context;
        let concepts: Vec<ConceptId> = jobs.iter().map(|job| job.concept.id).collect();
        let user_defined = jobs.iter().map(|job| &job.concept).filter(|concept| concept.is_user_defined());
        let history = HistoryOptions {
            trigger: self.trigger.as_str(),
            concept_names: user_defined.map(|concept| (concept.id, concept.name.clone())).collect(),
        };
        let mut models = Vec::new();
        for (concept, model) in concepts.into_iter().zip(self.trainer.train_batch(jobs)?) {
            if model.is_none() && self.published_fingerprints.contains_key(&concept) {
                context.store.models().delete(concept)?;
            }
            models.extend(model);
        }
        let model_count = models.len();
        publish_models(context, models, &history).map(|()| model_count)
    }
}
