//! The joint embedding space of photos and texts.

use std::sync::OnceLock;

use anyhow::Result;
use ndarray::{ArcArray2, Array1, Array2, Axis};
use photogloss_algorithms::matrix::{compute_mean_row, normalize, normalize_rows};

use super::primary_descriptor::{select_text_embedding, select_text_regions};
use super::vocabulary::WORDS;
use super::word_kind::{WordClassifier, list_prototype_prompts};
use crate::config::Config;
use crate::database::{DescriptorId, Store, StoredDescriptor};
use crate::plugin_host::registry::PluginRegistry;
use crate::plugin_host::text_embedding::{embed_concept_names, embed_vocabulary};

/// The mean embedding of these prompts ranks photos better than any single one.
pub(super) const PROMPT_TEMPLATES: [&str; 5] =
    ["a photo of a {}.", "a snapshot with a {}", "{}", "a picture with {} in it.", "a photo of {}."];

pub struct EmbeddingSpace {
    pub descriptor: StoredDescriptor,
    /// The plugin's reference vectors of generic photos.
    pub reference: Array2<f32>,
    /// The mean of the vocabulary's embeddings, which is subtracted from every text's.
    text_centre: Array1<f32>,
    /// The vocabulary's directions, decoys included.
    pub words: ArcArray2<f32>,
    /// The same plugin's descriptor of regions in this space, if it has one.
    pub regions: Option<RegionSpace>,
    /// The directions of `list_prototype_prompts`.
    prototypes: Array2<f32>,
    word_classifier: OnceLock<Option<WordClassifier>>,
}

pub struct RegionSpace {
    pub descriptor: StoredDescriptor,
    /// The plugin's reference vectors of generic regions.
    pub reference: Array2<f32>,
}

/// Returns the texts that every library needs embedded. An entry may have several lines.
pub fn list_built_in_prompts() -> Vec<&'static str> {
    WORDS.iter().map(|word| word.prompts.as_str()).chain(list_prototype_prompts()).collect()
}

/// The descriptors of a space's photos and of its regions.
pub type SpaceKey = (DescriptorId, Option<DescriptorId>);

/// Returns the key that the space of `embedding` would have if it were loaded now.
pub fn get_space_key(descriptors: &[StoredDescriptor], embedding: &StoredDescriptor) -> SpaceKey {
    (embedding.id, select_text_regions(descriptors, embedding).map(|stored| stored.id))
}

impl EmbeddingSpace {
    pub fn get_key(&self) -> SpaceKey {
        (self.descriptor.id, self.regions.as_ref().map(|regions| regions.descriptor.id))
    }

    /// Returns `None` if no descriptor embeds text, or if its plugin is not ready and it has no stored features.
    pub fn load_for_library(config: &Config, store: &Store, plugins: &PluginRegistry) -> Result<Option<Self>> {
        match select_text_embedding(config, &store.descriptors().list_active()?) {
            Some(descriptor)
                if plugins.is_ready(&descriptor.declaration) || store.features().has_any(descriptor.id)? =>
            {
                Self::load(config, store, plugins, descriptor).map(Some)
            }
            _ => Ok(None),
        }
    }

    pub fn load(
        config: &Config,
        store: &Store,
        plugins: &PluginRegistry,
        descriptor: &StoredDescriptor,
    ) -> Result<Self> {
        let texts = embed_vocabulary(config, plugins, &descriptor.declaration, &list_built_in_prompts())?;
        let space = Self::new(descriptor.clone(), plugins.get_reference_vectors(&descriptor.declaration)?, texts);
        let load_regions = |stored: &StoredDescriptor| {
            let reference = plugins.get_reference_vectors(&stored.declaration)?;
            anyhow::Ok(RegionSpace { descriptor: stored.clone(), reference })
        };
        let regions =
            select_text_regions(&store.descriptors().list_active()?, descriptor).map(load_regions).transpose()?;
        Ok(Self { regions, ..space })
    }

    /// `word_embeddings` has a row for each of `WORDS`, and then optionally for each of `list_prototype_prompts`.
    pub fn new(descriptor: StoredDescriptor, reference: Array2<f32>, word_embeddings: Array2<f32>) -> Self {
        let (words, prototypes) = word_embeddings.view().split_at(Axis(0), WORDS.len());
        let text_centre = compute_mean_row(words);
        let [words, prototypes] = [words, prototypes].map(|texts| normalize_rows(&texts - &text_centre));
        let (words, word_classifier) = (words.into_shared(), OnceLock::new());
        Self { descriptor, reference, text_centre, words, regions: None, prototypes, word_classifier }
    }

    /// Fitted on first use. `None` if the text model does not separate the kinds of word.
    pub fn get_word_classifier(&self) -> Option<&WordClassifier> {
        self.word_classifier.get_or_init(|| WordClassifier::fit(self.prototypes.view())).as_ref()
    }

    fn compute_directions(&self, mut texts: Array2<f32>) -> Array2<f32> {
        texts -= &self.text_centre;
        normalize_rows(texts)
    }

    /// Returns a direction for each of `names`, averaged over `PROMPT_TEMPLATES`.
    pub fn embed_names(&self, store: &Store, plugins: &PluginRegistry, names: &[&str]) -> Result<Array2<f32>> {
        Ok(self.compute_directions(embed_concept_names(store, plugins, &self.descriptor, &PROMPT_TEMPLATES, names)?))
    }

    /// Returns the vector of a search query. It is not cached, so that queries are never stored.
    pub fn embed_query(&self, plugins: &PluginRegistry, text: &str) -> Result<Array1<f32>> {
        Ok(plugins.embed_text(&self.descriptor.declaration, text.trim())?.into())
    }

    /// Subtracts `centring` times the vocabulary's mean from a text's `vector`. With 1, the result compares with `words`.
    pub fn centre_text(&self, vector: &Array1<f32>, centring: f32) -> Array1<f32> {
        normalize((vector - &self.text_centre * centring).view())
    }

    /// Returns the index in `WORDS` of the word that is nearest to a text's `vector`, and their cosine.
    pub fn find_nearest_word(&self, vector: &Array1<f32>) -> (usize, f32) {
        let cosines = self.words.dot(&self.centre_text(vector, 1.0)).into_iter().enumerate();
        cosines.max_by(|left, right| left.1.total_cmp(&right.1)).expect("the vocabulary is not empty")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bundled_model_ships_the_vector_of_every_built_in_prompt() {
        for text in list_built_in_prompts().into_iter().flat_map(str::lines) {
            let is_shipped = photogloss_siglip::text_table::find_vector(text).is_some();
            assert!(is_shipped, "`{text}` is missing; run the example `write_text_table`");
        }
    }
}
