//! Measures the methods on labels that neither training nor selection saw. It publishes nothing.

mod blocks;
mod fusion;
mod plot;
pub mod report;
mod scores;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use anyhow::{Result, ensure};
use photogloss_algorithms::swlf::Variant;
use photogloss_sdk::{Input, Kernel, Scope};
use serde::Serialize;

use crate::config::Config;
use crate::database::{Concept, EffectiveLabel, Example, PictureId, Store, StoredDescriptor};
use crate::indexing::codebooks::train_codebooks;
use crate::indexing::extraction::FeatureExtractor;
use crate::models::chunk::map_chunks;
use crate::models::constants::load_constants;
use crate::models::embedding_space::EmbeddingSpace;
use crate::platform::hashing::compute_fingerprint;
use crate::platform::progress::ProgressReporter;
use crate::plugin_host::registry::PluginRegistry;
use crate::training::events::merge_duplicate_events;
use crate::training::experts::text::has_diverse_metadata;
use crate::training::job::{TrainingContext, TrainingJob};
use crate::training::sample::{BACKGROUND_SIZE, TrainingSample};

/// One event in this many is kept for the test.
const EVENTS_PER_TEST_EVENT: u64 = 3;
/// A concept is measured if it has positives from this many events on each side.
const MIN_EVENTS: usize = 3;
/// The number of files between progress reports.
const PROGRESS_STEP: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum DescriptorFilter {
    /// Descriptors of pixels
    Visual,
    /// Descriptors of keywords, captions and names
    Textual,
    /// Descriptors that use no neural network
    NonNeural,
    /// Descriptors of whole photos, and so only the fusion
    Photos,
    /// Descriptors of blocks, and so only the metric
    Blocks,
}

impl DescriptorFilter {
    fn matches_descriptor(self, descriptor: &StoredDescriptor) -> bool {
        match self {
            Self::Visual => !descriptor.is_contextual(),
            Self::Textual => descriptor.declaration.input == Input::Text,
            Self::NonNeural => descriptor.declaration.kernel != Kernel::Embedding,
            Self::Photos => descriptor.declaration.scope != Scope::Blocks,
            Self::Blocks => descriptor.declaration.scope == Scope::Blocks,
        }
    }
}

#[derive(Clone, Serialize)]
pub struct EvaluationOptions {
    pub only: Vec<DescriptorFilter>,
    pub seed: u64,
    /// How many of a concept's marked blocks the metric learns from.
    pub example_blocks: usize,
}

#[derive(Serialize)]
pub struct Evaluation {
    pub options: EvaluationOptions,
    /// The settings under `[learning]` that change the results.
    pub variant: Variant,
    pub as_published: bool,
    pub concepts: usize,
    pub learning_photos: usize,
    pub test_photos: usize,
    pub fusion: Option<fusion::Results>,
    pub blocks: Vec<blocks::Results>,
}

/// A concept's labels on each side of the split.
struct ConceptSplit {
    concept: Concept,
    training_labels: HashMap<PictureId, EffectiveLabel>,
    test: TrainingSample,
}

impl ConceptSplit {
    /// The job has every descriptor, for comparison, except contextual ones if the metadata is not diverse.
    fn create_job(
        &self,
        context: &TrainingContext,
        effective_labels: &HashMap<PictureId, EffectiveLabel>,
    ) -> Result<TrainingJob> {
        let mut job = context.create_job(&self.concept, effective_labels)?;
        let allows_contextual = context.config.learning.as_published || has_diverse_metadata(&job.sample);
        let usable = context
            .descriptors
            .iter()
            .filter(|descriptor| descriptor.dimension > 0 && (allows_contextual || !descriptor.is_contextual()));
        job.descriptors = usable.map(|descriptor| descriptor.id).collect();
        Ok(job)
    }
}

pub fn run_evaluation(config: &Config, store: &Store, options: &EvaluationOptions) -> Result<Evaluation> {
    load_constants()?;
    let plugins = Arc::new(PluginRegistry::discover_and_prepare(config)?);
    let concepts: Vec<Concept> = store.concepts().list()?.into_iter().filter(|concept| concept.labelled).collect();
    let test_pictures = select_test_pictures(store, &concepts, options.seed)?;
    let is_test = |example: &Example| test_pictures.contains(&example.picture);
    let (test_background, background): (Vec<_>, Vec<_>) =
        store.samples().read_examples(&store.samples().list_background()?)?.into_iter().partition(is_test);
    let mut splits = Vec::new();
    for concept in concepts {
        let mut training_labels = store.labels().list_effective(concept.id)?;
        let labelled = store.samples().read_examples(&training_labels.keys().copied().collect::<Vec<_>>())?;
        let (test_examples, training_examples): (Vec<_>, Vec<_>) = labelled.into_iter().partition(is_test);
        // Unlabelled photos are test negatives only if the whole concept has few rejections.
        let rejection_count =
            training_labels.values().filter(|effective_label| effective_label.present == Some(false)).count();
        let unlabelled = if rejection_count < BACKGROUND_SIZE { &test_background[..] } else { &[] };
        let test = TrainingSample::draw(&test_examples, &training_labels, unlabelled, Variant::Fn);
        for example in &test_examples {
            training_labels.remove(&example.picture);
        }
        if test
            .count_events()
            .min(TrainingSample::draw(&training_examples, &training_labels, &[], Variant::Fn).count_events())
            >= MIN_EVENTS
        {
            splits.push(ConceptSplit { concept, training_labels, test });
        }
    }
    ensure!(
        !splits.is_empty(),
        "no concept has enough labels to measure: it takes photos from about 15 different days"
    );

    let is_selected =
        |descriptor: &StoredDescriptor| options.only.iter().all(|only| only.matches_descriptor(descriptor));
    ensure!(
        store.descriptors().list_active()?.iter().any(is_selected),
        "no descriptor in use is all of {:?}",
        options.only
    );
    let background: Vec<PictureId> = background.iter().map(|example| example.picture).collect();
    let space =
        EmbeddingSpace::load_for_library(config, store, &plugins)?.filter(|space| is_selected(&space.descriptor));
    let mut context = TrainingContext::new(config, store, &plugins, space.as_ref(), &background)?;
    context.variant = Variant::Fn;
    let (mut learning_photos, mut test_photos) = (BTreeSet::from_iter(background.clone()), HashSet::new());
    for split in &splits {
        learning_photos.extend(context.create_job(&split.concept, &split.training_labels)?.sample.list_pictures());
        test_photos.extend(split.test.list_pictures());
    }
    let pictures: Vec<PictureId> = learning_photos.iter().chain(&test_photos).copied().collect();
    extract_missing_features(config, store, &plugins, &background, &pictures, &is_selected)?;
    context.descriptors = store.descriptors().list_active()?.into_iter().filter(is_selected).collect();

    let includes_fusion = !options.only.contains(&DescriptorFilter::Blocks);
    Ok(Evaluation {
        options: options.clone(),
        variant: config.learning.variant,
        as_published: config.learning.as_published,
        concepts: splits.len(),
        learning_photos: learning_photos.len(),
        test_photos: test_photos.len(),
        fusion: includes_fusion.then(|| fusion::evaluate_fusion(&mut context, &splits)).transpose()?.flatten(),
        blocks: blocks::evaluate_metrics(&mut context, &splits, options)?,
    })
}

/// Splits the background and all labelled pictures by event, so that every concept has the same split.
fn select_test_pictures(store: &Store, concepts: &[Concept], seed: u64) -> Result<HashSet<PictureId>> {
    let mut pictures = BTreeSet::from_iter(store.samples().list_background()?);
    for concept in concepts {
        pictures.extend(store.labels().list_effective(concept.id)?.into_keys());
    }
    let mut examples = store.samples().read_examples(&Vec::from_iter(pictures))?;
    merge_duplicate_events(examples.iter_mut());
    let is_test = |example: &&Example| {
        (compute_fingerprint(&(example.get_event_id(), seed)) as u64).is_multiple_of(EVENTS_PER_TEST_EVENT)
    };
    Ok(examples.iter().filter(is_test).map(|example| example.picture).collect())
}

/// Computes the costly descriptors that the pictures lack. They are kept, so a second evaluation is quicker.
fn extract_missing_features(
    config: &Config,
    store: &Store,
    plugins: &Arc<PluginRegistry>,
    background: &[PictureId],
    pictures: &[PictureId],
    is_selected: &dyn Fn(&StoredDescriptor) -> bool,
) -> Result<()> {
    if store
        .descriptors()
        .list_active()?
        .iter()
        .any(|descriptor| is_selected(descriptor) && descriptor.declaration.scope == Scope::Points)
    {
        train_codebooks(store, plugins, background)?;
    }
    let extractor = FeatureExtractor::new(store, plugins.clone())?.require_everywhere(is_selected);
    let (files, mut progress) =
        (store.files().list_for_pictures(pictures)?, ProgressReporter::new("computing costly descriptors"));
    for (index, files) in files.chunks(PROGRESS_STEP).enumerate() {
        progress.report((PROGRESS_STEP * index) as u64, pictures.len() as u64);
        map_chunks(config, files, 16, |store, files| {
            files.iter().filter(|file| file.priority.is_none()).map(|file| extractor.process(store, file)).collect()
        })?;
    }
    Ok(())
}

fn compute_mean(values: impl IntoIterator<Item = f32>) -> f32 {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}
