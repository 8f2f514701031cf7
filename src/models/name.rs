//! A concept's name, and how well it describes the concept's examples.

use anyhow::Result;
use ndarray::{Array1, ArrayView1};
use serde::{Deserialize, Serialize};

use super::constants::CONSTANTS;
use super::embedding_space::EmbeddingSpace;
use super::zero_shot::{NameScorer, find_blank_photos};
use crate::database::{Concept, PictureId, Store};

/// Bounds the cost of judging a name.
const MAX_EXAMPLES: usize = 100;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ConceptName {
    /// The embedding of a name that the user added.
    pub(super) direction: Option<Array1<f32>>,
    /// The concept's name in the vocabulary.
    pub(super) word: Option<String>,
}

impl ConceptName {
    /// A built-in concept uses `direction`, with its broader log-odds, only if the user added it by name.
    pub fn new(concept: &Concept, direction: Option<ArrayView1<f32>>) -> Self {
        let direction = direction.filter(|_| concept.added || concept.built_in.is_none());
        Self { direction: direction.map(|direction| direction.to_owned()), word: concept.built_in.clone() }
    }

    pub fn get_dimension(&self) -> Option<usize> {
        self.direction.as_ref().map(Array1::len)
    }
}

/// How well a concept's name describes its examples.
pub struct NameFit {
    pub name: ConceptName,
    /// From 0 to 1: how far the name ranks the examples above other photos.
    pub fit: f32,
    /// `None` without examples.
    pub mean_log_odds: Option<f32>,
    pub has_people_examples: bool,
    pub has_blank_examples: bool,
}

impl NameFit {
    pub fn without_examples(name: ConceptName) -> Self {
        Self { name, fit: 1.0, mean_log_odds: None, has_people_examples: false, has_blank_examples: false }
    }

    /// Each of `examples` must have a vector in `space`.
    pub fn new(
        store: &Store,
        space: &EmbeddingSpace,
        name: ConceptName,
        examples: &[PictureId],
        fit: f32,
    ) -> Result<Self> {
        let examples = &examples[..examples.len().min(MAX_EXAMPLES)];
        if examples.is_empty() {
            return Ok(Self::without_examples(name));
        }
        let person = ConceptName { direction: None, word: Some("person".into()) };
        let vectors = store.features().read_vectors(&space.descriptor, examples)?;
        let scores = NameScorer::new(space, &[&name, &person]).score_pictures(store, examples, &vectors)?;
        let person_count =
            scores[1].log_odds.iter().filter(|&&log_odds| log_odds > CONSTANTS.person.min_log_odds).count();
        let blank_count =
            find_blank_photos(space, vectors.values.view()).into_iter().filter(|&is_blank| is_blank).count();
        let compute_mean = |sum: f32| sum / examples.len() as f32;
        let log_odds = scores[0].log_odds.iter().map(|log_odds| log_odds.max(CONSTANTS.name.log_odds_floor));
        Ok(Self {
            name,
            fit,
            mean_log_odds: Some(compute_mean(log_odds.sum())),
            has_people_examples: compute_mean(person_count as f32) >= CONSTANTS.person.min_share,
            has_blank_examples: compute_mean(blank_count as f32) >= CONSTANTS.name.min_blank_share,
        })
    }
}
