//! Ranks photos by cosine similarity to a text or to another photo.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};
use ndarray::{Array1, ArrayView1, Axis};

use super::query::check_query_length;
use super::{MISSING_SCORE, Searcher, select_top_indices};
use crate::database::{PictureId, StoredDescriptor};
use crate::models::chunk::{CHUNK_SIZE, map_chunks};
use crate::models::constants::load_constants;
use crate::models::embedding_space::{EmbeddingSpace, get_space_key};
use crate::models::primary_descriptor::{select_primary_descriptor, select_text_embedding};
use crate::models::regions::compute_best_scores;
use crate::platform::progress::ProgressReporter;
use crate::platform::text::escape_control_characters;
use crate::worker::context::PhotoContext;

/// A search by words reads the regions of at least this many photos: the best by the whole photo's vector.
const MIN_SHORTLIST_LENGTH: usize = 4096;

impl Searcher<'_> {
    pub(super) fn score_by_text(&self, text: &str, pictures: &[PictureId], top_count: usize) -> Result<Vec<f32>> {
        let text = escape_control_characters(&text.split_whitespace().collect::<Vec<_>>().join(" "));
        ensure!(!text.is_empty(), "the search text is empty");
        check_query_length(&text)?;
        let descriptors = self.store.descriptors().list_active()?;
        let descriptor =
            select_text_embedding(self.config, &descriptors).context("no active descriptor embeds text")?;
        ensure!(
            self.store.features().has_any(descriptor.id)?,
            "no photo has a vector of the text embedding `{}` yet",
            descriptor.declaration.name
        );
        let space = self.load_embedding_space(descriptor)?;
        let query = space.centre_text(&space.embed_query(self.plugins, &text)?, 1.0);
        let Some(regions) = &space.regions else {
            return self.compute_cosine_similarities(descriptor, query.view(), pictures, top_count);
        };
        let shortlist_length = top_count.saturating_mul(2).max(MIN_SHORTLIST_LENGTH).min(pictures.len());
        let mut scores = self.compute_cosine_similarities(descriptor, query.view(), pictures, shortlist_length)?;
        self.add_region_scores(&regions.descriptor, query.view(), pictures, shortlist_length, &mut scores)?;
        Ok(scores)
    }

    /// Mixes the best region's score into the `shortlist_length` highest `scores`, where it is above the whole photo's.
    fn add_region_scores(
        &self,
        descriptor: &StoredDescriptor,
        query: ArrayView1<f32>,
        pictures: &[PictureId],
        shortlist_length: usize,
        scores: &mut [f32],
    ) -> Result<()> {
        let weight = load_constants()?.regions.search_weight;
        scores.iter_mut().for_each(|score| *score = score.max(MISSING_SCORE));
        let mut shortlist = select_top_indices(scores, shortlist_length);
        shortlist.sort_unstable();
        let region_scores = map_chunks(self.config, &shortlist, CHUNK_SIZE, |store, indices| {
            let pictures: Vec<PictureId> = indices.iter().map(|&index| pictures[index]).collect();
            Ok(compute_best_scores(store, descriptor, &pictures, query.insert_axis(Axis(0)))?.into_iter().collect())
        })?;
        for (index, region_score) in shortlist.into_iter().zip(region_scores) {
            scores[index] += weight * (region_score - scores[index]).max(0.0);
        }
        Ok(())
    }

    pub(super) fn score_by_picture(
        &self,
        picture: PictureId,
        pictures: &[PictureId],
        top_count: usize,
    ) -> Result<Vec<f32>> {
        let descriptor = self.select_similarity_descriptor()?;
        let vectors = self.store.features().read_vectors(&descriptor, &[picture])?;
        let query = vectors.get_row(0).context("the query photo has not been indexed yet")?;
        self.compute_cosine_similarities(&descriptor, query, pictures, top_count)
    }

    pub(super) fn score_by_file(&self, file: &Path, pictures: &[PictureId], top_count: usize) -> Result<Vec<f32>> {
        let descriptor = self.select_similarity_descriptor()?;
        self.plugins.prepare_for(&descriptor.declaration, &mut ProgressReporter::create_callback())?;
        let vector = self.plugins.with_worker(|worker| {
            worker.open(file, &[])?.context("the file is not a supported image")?;
            let offsets = worker.decode()?.frame_offsets;
            if !offsets.is_empty() {
                worker.select_frame(offsets)?;
            }
            let mut features = self.plugins.describe(worker, &[&descriptor.declaration], &PhotoContext::default())?;
            features
                .outputs
                .remove(0)
                .into_vector()
                .with_context(|| format!("descriptor `{}` returned no vector", descriptor.declaration.name))
        });
        let vector = Array1::from(vector.with_context(|| format!("reading {}", file.display()))?);
        self.compute_cosine_similarities(&descriptor, vector.view(), pictures, top_count)
    }

    /// The primary descriptor, or its fallback while it has no features.
    pub(super) fn select_similarity_descriptor(&self) -> Result<StoredDescriptor> {
        let mut descriptors = self.store.descriptors().list_active()?;
        descriptors.retain(|stored| self.store.features().has_any(stored.id).unwrap_or(false));
        select_primary_descriptor(self.config, &descriptors).cloned().context("no photo has been indexed yet")
    }

    /// Each picture's cosine similarity to `query`. Only the `top_count` highest are guaranteed to be exact.
    pub(super) fn compute_cosine_similarities(
        &self,
        descriptor: &StoredDescriptor,
        query: ArrayView1<f32>,
        pictures: &[PictureId],
        top_count: usize,
    ) -> Result<Vec<f32>> {
        let vector_cache = self.cache.get_vector_cache(descriptor)?;
        vector_cache.compute_cosines(self.config, descriptor, &query.to_vec(), pictures, top_count)
    }

    /// Prepares the plugin of a descriptor that embeds text, and returns its embedding space.
    pub(super) fn load_embedding_space(&self, descriptor: &StoredDescriptor) -> Result<Arc<EmbeddingSpace>> {
        let Self { config, store, plugins, cache, .. } = *self;
        plugins.prepare_for(&descriptor.declaration, &mut ProgressReporter::create_callback())?;
        let key = get_space_key(&store.descriptors().list_active()?, descriptor);
        cache.embedding_space.get_or_build(key, || EmbeddingSpace::load(config, store, plugins, descriptor))
    }
}
