//! Ranks the blocks of photos for a concept.

use anyhow::{Context, Result};

use super::Searcher;
use crate::database::{ConceptId, PictureId};
use crate::models::block_metric::BlockMetric;
use crate::models::chunk::{CHUNK_SIZE, FeatureChunk, map_chunks};
use crate::models::embedding_space::EmbeddingSpace;
use crate::training::experts::blocks::train_metric_for_concept;
use crate::training::job::TrainingContext;

impl Searcher<'_> {
    pub(super) fn score_blocks(&self, concept: ConceptId, pictures: &[PictureId]) -> Result<Vec<f32>> {
        let stored_metric = self.load_model(concept)?.metric;
        let metric = stored_metric.map_or_else(|| self.train_temporary_metric(concept), |metric| Ok(Some(metric)))?;
        let metric = metric.context("the concept has no example blocks yet: label some photos with it")?;
        let descriptors = self.store.descriptors().list_for_scoring()?;
        let plugins = self.plugins;
        map_chunks(self.config, pictures, CHUNK_SIZE, |store, chunk| {
            let distances = metric.compute_distances(plugins, &descriptors, &mut FeatureChunk::new(store, chunk))?;
            Ok((-distances).into_iter().collect())
        })
    }

    /// Built-in concepts have no stored metric, as there are thousands of them.
    fn train_temporary_metric(&self, concept: ConceptId) -> Result<Option<BlockMetric>> {
        let Self { config, store, plugins, .. } = *self;
        let Some(concept) = store.concepts().find_by_id(concept)? else { return Ok(None) };
        let space = EmbeddingSpace::load_for_library(config, store, plugins)?;
        train_metric_for_concept(
            &TrainingContext::new(config, store, plugins, space.as_ref(), &store.samples().list_background()?)?,
            &concept,
        )
    }
}
