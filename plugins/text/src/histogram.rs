//! Accumulates the words of a photo into bins.

use crate::dictionary::Match;
use crate::similarity::Measure;

#[derive(Clone, Copy)]
pub enum Rule {
    Sum,
    Max,
}

pub struct Histogram {
    measure: Measure,
    rule: Rule,
    /// One for each concept, and a last one for what the concepts leave unexplained.
    bins: Vec<f32>,
}

impl Histogram {
    pub fn new(concepts: usize, measure: Measure, rule: Rule) -> Self {
        Self { measure, rule, bins: vec![0.0; concepts + 1] }
    }

    /// A concept hears only the sense of the word that suits it best.
    pub fn add_word(&mut self, matches: &[Match]) {
        let mut explained = 0.0_f32;
        for senses in matches.chunk_by(|a, b| a.concept == b.concept) {
            let value = senses.iter().map(|it| it.weight * self.measure.contribution(it.relation)).fold(0.0, f32::max);
            self.raise(senses[0].concept, value);
            explained = explained.max(value);
        }
        // Without this bin, normalising would make a faint likeness look like a certain one.
        self.raise(self.bins.len() - 1, 1.0 - explained);
    }

    fn raise(&mut self, bin: usize, value: f32) {
        self.bins[bin] = match self.rule {
            Rule::Sum => self.bins[bin] + value,
            Rule::Max => self.bins[bin].max(value),
        };
    }

    /// Sums to 1, so that the amount of text is no signal.
    pub fn normalised(self) -> Vec<f32> {
        let total: f32 = self.bins.iter().sum();
        self.bins.into_iter().map(|bin| bin / total).collect()
    }
}
