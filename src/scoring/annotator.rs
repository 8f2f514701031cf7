//! Annotates the pictures that arrive after the models were published.

use anyhow::Result;

use super::predictor::{Predictor, ScoringContext};
use crate::config::Config;
use crate::database::{StateKey, Store};
use crate::models::chunk::{CHUNK_SIZE, map_chunks};
use crate::models::constants::load_constants;
use crate::models::embedding_space::{EmbeddingSpace, get_space_key};
use crate::models::loading::load_models;
use crate::models::primary_descriptor::select_text_embedding;
use crate::plugin_host::registry::PluginRegistry;

/// Caches the published models between batches.
#[derive(Default)]
pub struct Annotator {
    /// The predictor, with the value of `StateKey::ModelsVersion` when it was loaded.
    loaded: Option<(i64, Predictor)>,
    space: Option<EmbeddingSpace>,
}

impl Annotator {
    /// Annotates the next pictures past the watermark.
    pub fn score_next_batch(&mut self, config: &Config, store: &Store, plugins: &PluginRegistry) -> Result<()> {
        let publication_count = store.state().get(StateKey::ModelsVersion)?;
        if self.loaded.as_ref().is_none_or(|(loaded_count, _)| *loaded_count != publication_count) {
            self.loaded = None;
            self.loaded = Some((publication_count, self.load_predictor(config, store, plugins)?));
        }
        let (predictor, space) = (&self.loaded.as_ref().expect("just loaded").1, self.space.as_ref());
        let (pictures, revision) = store.predictions().list_unscored(CHUNK_SIZE * rayon::current_num_threads())?;
        let predictions = map_chunks(config, &pictures, CHUNK_SIZE, |store, chunk| {
            predictor.predict(&ScoringContext { store, plugins, space }, chunk)
        })?;
        // If a model was published meanwhile, these pictures stay past the watermark and are scored again.
        store.write(|| match store.state().get(StateKey::ModelsVersion)? == publication_count {
            true => store.predictions().replace(&predictor.concepts, &pictures, &predictions, revision),
            false => Ok(()),
        })
    }

    fn load_predictor(&mut self, config: &Config, store: &Store, plugins: &PluginRegistry) -> Result<Predictor> {
        load_constants()?;
        let (mut models, descriptors) = (load_models(store, None)?, store.descriptors().list_active()?);
        // A model from another embedding space keeps its predictions until it is trained again.
        let embedding = select_text_embedding(config, &descriptors);
        models.retain(|(_, model)| model.is_compatible_with(embedding));
        let uses_names = models.iter().any(|(_, model)| model.get_name().is_some());
        let descriptor = embedding.filter(|_| uses_names);
        if self.space.as_ref().map(EmbeddingSpace::get_key)
            != descriptor.map(|stored| get_space_key(&descriptors, stored))
        {
            self.space = descriptor.map(|stored| EmbeddingSpace::load(config, store, plugins, stored)).transpose()?;
        }
        Predictor::new(
            &ScoringContext { store, plugins, space: self.space.as_ref() },
            models,
            config.learning.threshold,
        )
    }
}
