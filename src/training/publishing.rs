//! Scores the whole library with new models, and stores each model with its predictions in one transaction.

use std::collections::HashMap;

use anyhow::Result;

use super::changes::list_changes;
use super::job::TrainingContext;
use crate::database::{BACKLOG_TRIGGER, ConceptId, ModelRecord, Store};
use crate::models::chunk::{CHUNK_SIZE, map_chunks};
use crate::models::model::Model;
use crate::scoring::predictor::{Predictor, ScoringContext};

/// Bounds the (concept, photo) pairs whose predictions are in memory. A trained concept may annotate most photos.
/// Vocabulary concepts are not counted, since a photo gets only a few.
const MAX_SCORED_PAIRS: usize = 4_000_000;
/// A transaction takes no further model after this many predictions, so that other writers are not blocked.
const PREDICTIONS_PER_WRITE: usize = 10_000;

pub struct HistoryOptions {
    pub trigger: &'static str,
    /// The concepts that have a history. It would be mostly unlabelled built-in concepts if they had one.
    pub concept_names: HashMap<ConceptId, String>,
}

pub fn publish_models(
    context: &TrainingContext,
    mut pending: Vec<(Model, ModelRecord)>,
    history: &HistoryOptions,
) -> Result<()> {
    let TrainingContext { config, store, plugins, space, .. } = *context;
    while !pending.is_empty() {
        let (revision, pictures) = store
            .read_snapshot(|| Ok((store.predictions().get_latest_revision()?, store.pictures().list_described()?)))?;
        let mut pair_count = 0;
        let is_within_limit = |(model, _): &&(Model, ModelRecord)| {
            pair_count += if model.experts.len() > 1 { pictures.len() } else { 0 };
            pair_count <= MAX_SCORED_PAIRS
        };
        let model_count = pending.iter().take_while(is_within_limit).count().max(1);
        let (models, mut publications): (Vec<_>, Vec<_>) = pending
            .drain(..model_count)
            .map(|(model, publication)| ((publication.concept, model), publication))
            .unzip();
        let predictor = Predictor::new(&ScoringContext { store, plugins, space }, models, config.learning.threshold)?;
        let predict =
            |store: &Store, pictures: &[_]| predictor.predict(&ScoringContext { store, plugins, space }, pictures);
        // The prefilter discards most pictures, so it takes several chunks to fill one.
        let mut predictions = map_chunks(config, &pictures, 4 * CHUNK_SIZE, predict)?;
        predictions.sort_unstable_by_key(|prediction| (prediction.concept, prediction.picture));
        publications.sort_by_key(|publication| publication.concept);
        while !publications.is_empty() {
            let stop_index = predictions.len().saturating_sub(PREDICTIONS_PER_WRITE);
            store.write(|| {
                while let Some(publication) = publications.pop() {
                    let first_index =
                        predictions.partition_point(|prediction| prediction.concept < publication.concept);
                    store.models().publish(&publication, &predictions[first_index..], revision)?;
                    record_training(store, &publication, history)?;
                    predictions.truncate(first_index);
                    if first_index < stop_index {
                        break;
                    }
                }
                Ok(())
            })?;
        }
    }
    Ok(())
}

/// Adds a published model to the history, and logs what changed.
fn record_training(store: &Store, publication: &ModelRecord, history: &HistoryOptions) -> Result<()> {
    let Some(name) = history.concept_names.get(&publication.concept) else { return Ok(()) };
    // The concept may have been removed during training.
    if !store.models().exists(publication.concept)? {
        return Ok(());
    }
    let (last_run, run) = store.history().append(publication, history.trigger)?;
    let changes = list_changes(&last_run, &run);
    if !changes.is_empty() && history.trigger != BACKLOG_TRIGGER {
        log::info!("{name}: {}", changes.join(", "));
    }
    Ok(())
}
