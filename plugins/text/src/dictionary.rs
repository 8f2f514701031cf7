//! A list of concepts, indexed so that one walk up from a sense relates it to them all.

use std::collections::HashMap;

use crate::similarity::Relation;
use crate::wordnet::{Sense, Synset, Word};

#[derive(Default)]
pub struct Dictionary {
    concepts: usize,
    /// The concepts at or below a synset, and how many steps below.
    below: HashMap<Synset, Vec<(usize, u8)>>,
}

/// A concept that is close to one sense of a word.
pub struct Match {
    pub concept: usize,
    /// Of the sense.
    pub weight: f32,
    pub relation: Relation,
}

impl Dictionary {
    pub fn new<'a>(entries: impl IntoIterator<Item = &'a str>) -> Self {
        let mut dictionary = Self::default();
        for entry in entries {
            let concept = Word::find(entry).expect("the table is generated again when a dictionary changes");
            for (ancestor, steps) in concept.senses().flat_map(|sense| sense.synset.ancestors()) {
                dictionary.below.entry(ancestor).or_default().push((dictionary.concepts, steps));
            }
            dictionary.concepts += 1;
        }
        dictionary
    }

    pub fn len(&self) -> usize {
        self.concepts
    }

    /// In the order of the concepts.
    pub fn matches(&self, word: Word) -> Vec<Match> {
        let mut matches = Vec::new();
        for Sense { synset, weight } in word.senses() {
            let close = self.relate(synset).into_iter().enumerate().filter(|(_, relation)| relation.is_close());
            matches.extend(close.map(|(concept, relation)| Match { concept, weight, relation }));
        }
        matches.sort_by_key(|it| it.concept);
        matches
    }

    /// How `synset` stands to each concept.
    fn relate(&self, synset: Synset) -> Vec<Relation> {
        let mut relations = vec![Relation::NONE; self.concepts];
        for (ancestor, up) in synset.ancestors() {
            let depth = ancestor.depth();
            for &(concept, down) in self.below.get(&ancestor).into_iter().flatten() {
                relations[concept].meet(depth, up, down);
            }
        }
        relations
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::similarity::Measure::{KindOf, LeacockChodorow, Path, WuPalmer};

    #[test]
    fn similarities_are_those_of_nltk() {
        let rows: Vec<_> = include_str!("../tests/similarities.tsv").lines().skip(1).collect();
        assert!(rows.len() > 500);
        for row in rows {
            let fields: Vec<_> = row.split('\t').collect();
            let senses: Vec<_> = Word::find(fields[0]).expect(row).senses().collect();
            assert_eq!(senses.len(), 1, "{row}");
            let relation = Dictionary::new([fields[1]]).relate(senses[0].synset)[0];
            for (column, measure) in (2..).zip([Path, WuPalmer, LeacockChodorow, KindOf]) {
                let (got, expected) = (measure.similarity(relation), fields[column].parse::<f32>().unwrap());
                assert!((got - expected).abs() < 1e-4, "{measure:?} is {got}: {row}");
                assert!(relation.is_close() || measure.contribution(relation) == 0.0, "{row}");
            }
        }
    }
}
