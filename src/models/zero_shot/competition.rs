//! A softmax over the vocabulary, which says how a word fares against all other readings of a photo or a region.

use ndarray::ArrayView1;

use crate::models::vocabulary::{Kind, WORDS};

/// A word's share counts as at least this.
const MIN_LOG_SHARE: f32 = -15.0;

pub struct Competition {
    /// For each of `WORDS`, `exp((score - max_score) / temperature)`.
    masses: Vec<f32>,
    kind_masses: [f32; Kind::COUNT],
    max_score: f32,
    temperature: f32,
}

impl Competition {
    /// `scores` has one for each of `WORDS`.
    pub fn new(scores: ArrayView1<f32>, temperature: f32) -> Self {
        let max_score = scores.fold(f32::NEG_INFINITY, |max, &score| max.max(score));
        let masses: Vec<f32> = scores.iter().map(|score| ((score - max_score) / temperature).exp()).collect();
        let mut kind_masses = [0.0; Kind::COUNT];
        WORDS.iter().zip(&masses).for_each(|(word, mass)| kind_masses[word.kind as usize] += mass);
        Self { masses, kind_masses, max_score, temperature }
    }

    /// Returns the mass of the word at `index` and its descendants.
    pub fn compute_word_mass(&self, index: usize) -> f32 {
        WORDS[index].subtree.iter().map(|&descendant| self.masses[descendant]).sum()
    }

    /// Returns the mass of a text outside the vocabulary.
    pub fn compute_text_mass(&self, score: f32) -> f32 {
        ((score - self.max_score) / self.temperature).min(-MIN_LOG_SHARE).exp()
    }

    /// Returns the total mass of the words that `kind` competes with most directly.
    pub fn get_kind_mass(&self, kind: Kind) -> f32 {
        match kind.is_local() {
            true => self.kind_masses[Kind::Object as usize] + self.kind_masses[Kind::Surface as usize],
            false => self.kind_masses[kind as usize],
        }
    }

    pub fn compute_total_mass(&self) -> f32 {
        self.kind_masses.iter().sum()
    }
}

/// Returns `ln(mass / total)`, from `MIN_LOG_SHARE` to 0.
pub fn compute_log_share(mass: f32, total: f32) -> f32 {
    (mass / total.max(f32::MIN_POSITIVE)).ln().clamp(MIN_LOG_SHARE, 0.0)
}
