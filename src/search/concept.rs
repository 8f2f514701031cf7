//! Ranks photos by a concept's model.

use anyhow::{Context, Result};
use photogloss_algorithms::matrix::argsort_descending;

use super::{FileScores, MISSING_SCORE, Searcher, select_top_indices};
use crate::database::{ConceptId, PhotoFile, PictureId, StateKey};
use crate::models::chunk::{CHUNK_SIZE, FeatureChunk, map_chunks};
use crate::models::loading::load_models;
use crate::models::model::Model;
use crate::models::primary_descriptor::select_text_embedding;
use crate::scoring::scorer::Scorer;
use crate::training::job::TrainingContext;
use crate::training::pass::{has_untrained_labels, train_draft};

/// A quick ranking splits the pre-ranked photos into tiers of this size, and scores every nth photo of the nth tier.
const TIER_SIZE: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RankingMode {
    /// The published model scores every photo that can be among the results.
    Exact,
    /// For interactive labelling: a draft replaces a model that is older than the labels, and in a large library only
    /// a shortlist is scored.
    Quick,
}

impl Searcher<'_> {
    pub(super) fn load_model(&self, concept: ConceptId) -> Result<Model> {
        let published = load_models(self.store, Some(concept))?.pop().map(|(_, model)| model);
        let is_quick = self.ranking_mode == RankingMode::Quick;
        let needs_draft = match published {
            Some(_) => is_quick && has_untrained_labels(self.store)?,
            // A model that exists but does not load is from before an upgrade.
            None => is_quick || self.store.models().exists(concept)?,
        };
        let model = if needs_draft {
            let key = (concept, self.store.state().get(StateKey::InputsVersion)?);
            Option::clone(&*self.cache.draft_model.get_or_build(key, || self.train_draft_model(concept))?)
        } else {
            published
        };
        model.context("the concept has no model yet: label some photos with it")
    }

    /// Trains on the similarity descriptor alone, and does not publish the model.
    fn train_draft_model(&self, concept: ConceptId) -> Result<Option<Model>> {
        let Self { config, store, plugins, .. } = *self;
        let Some(concept) = store.concepts().find_by_id(concept)? else { return Ok(None) };
        let descriptor = self.select_similarity_descriptor()?;
        let space = descriptor.declaration.embeds_text.then(|| self.load_embedding_space(&descriptor)).transpose()?;
        let context =
            TrainingContext::new(config, store, plugins, space.as_deref(), &store.samples().list_background()?)?;
        train_draft(&context, &concept, descriptor.id)
    }

    /// Scoring every photo's regions takes minutes in a large library. If the stored annotations and suggestions fill the
    /// first `limit` ranks, only the most confident of them are scored.
    pub(super) fn score_by_concept(&self, concept: ConceptId, files: &[PhotoFile], limit: usize) -> Result<FileScores> {
        let mut shortlist = Vec::from_iter(0..files.len());
        if self.ranking_mode == RankingMode::Exact && files.len() > 2 * TIER_SIZE && limit < TIER_SIZE {
            let mut stored = self.store.annotations().list_suggestions(concept)?;
            stored.extend(self.store.annotations().list_confidences(concept)?);
            let confidences = Vec::from_iter(files.iter().map(|file| stored.get(&file.id).copied().unwrap_or(0.0)));
            let mut indices = select_top_indices(&confidences, TIER_SIZE);
            indices.retain(|&index| confidences[index] > 0.0);
            indices.sort_unstable();
            shortlist = if indices.len() >= 2 * limit { indices } else { shortlist };
        }
        let shortlist_files = Vec::from_iter(shortlist.iter().map(|&index| files[index].clone()));
        let mut scores = vec![f32::NAN; files.len()];
        let (shortlist_scores, offsets) =
            self.score_frames(&shortlist_files, |pictures| self.score_by_model(self.load_model(concept)?, pictures))?;
        shortlist.into_iter().zip(shortlist_scores).for_each(|(index, score)| scores[index] = score);
        Ok((scores, offsets))
    }

    /// NaN for a photo that was not scored.
    pub(super) fn score_by_model(&self, model: Model, pictures: &[PictureId]) -> Result<Vec<f32>> {
        let shortlist = self.select_shortlist(&model, pictures)?;
        let shortlist_pictures: Vec<PictureId> = shortlist.iter().map(|&index| pictures[index]).collect();
        let descriptors = self.store.descriptors().list_active()?;
        let embedding = select_text_embedding(self.config, &descriptors).filter(|_| model.get_name().is_some());
        let space = embedding.map(|descriptor| self.load_embedding_space(descriptor)).transpose()?;
        let scorer = Scorer::new(self.store, space.as_deref(), vec![model])?;
        let plugins = self.plugins;
        let shortlist_scores = map_chunks(self.config, &shortlist_pictures, CHUNK_SIZE, |store, chunk| {
            let mut chunk = FeatureChunk::new(store, chunk);
            let (scores, penalties) =
                (scorer.score_chunk(plugins, &mut chunk)?, scorer.compute_rejection_penalties(&mut chunk)?);
            Ok(scores[0].fused.iter().zip(&penalties[0]).map(|(fused, penalty)| fused - penalty).collect())
        })?;
        let mut scores = vec![f32::NAN; pictures.len()];
        shortlist.into_iter().zip(shortlist_scores).for_each(|(index, score)| scores[index] = score);
        Ok(scores)
    }

    /// The indices of the pictures to score, pre-ranked by the model's linear experts. Low tiers are subsampled rather
    /// than dropped, since the decision boundary of a common concept lies at a low rank.
    fn select_shortlist(&self, model: &Model, pictures: &[PictureId]) -> Result<Vec<usize>> {
        let list_all_indices = || Ok((0..pictures.len()).collect());
        if self.ranking_mode == RankingMode::Exact || pictures.len() <= 2 * TIER_SIZE {
            return list_all_indices();
        }
        let descriptor = self.select_similarity_descriptor()?;
        let Some((weights, _)) = model.get_linear_component(descriptor.id) else { return list_all_indices() };
        let linear_scores: Vec<f32> = self
            .compute_cosine_similarities(&descriptor, weights.view(), pictures, 0)?
            .iter()
            .map(|cosine| cosine.max(MISSING_SCORE))
            .collect();
        let order = argsort_descending(&linear_scores);
        let subsample =
            order.chunks(TIER_SIZE).enumerate().flat_map(|(tier_index, tier)| tier.iter().step_by(tier_index + 1));
        let mut shortlist: Vec<usize> = subsample.copied().collect();
        shortlist.sort_unstable();
        Ok(shortlist)
    }
}
