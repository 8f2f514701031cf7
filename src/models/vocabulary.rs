//! The built-in concepts, from `vocabulary.tsv`.

use std::collections::HashMap;
use std::sync::LazyLock;

use anyhow::Result;
use serde::Deserialize;

use crate::config::Config;
use crate::database::Store;

pub const VOCABULARY_SOURCE: &str = include_str!("vocabulary.tsv");

/// A word's embedding is the mean over these prompts.
const PROMPT_TEMPLATES: [&str; 2] = ["a photo of {}.", "a picture with {} in it."];

/// The rarity of a hidden word without a parent.
const DEFAULT_RARITY: f32 = 5.0;

/// Each kind has its own calibration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// A thing or a being, anywhere in the frame.
    Object,
    /// An expanse without a shape, such as sky.
    Surface,
    Scene,
    Activity,
    /// A property of the whole photo, such as night.
    Shot,
    Document,
    /// A decoy, which detects blank photos.
    Blank,
}

impl Kind {
    pub const COUNT: usize = Self::Blank as usize + 1;

    /// Whether it names a part of a photo. Such words compete with each other for a region.
    pub fn is_local(self) -> bool {
        matches!(self, Self::Object | Self::Surface)
    }
}

pub struct Word {
    /// `None` for a hidden word, which is only evidence for its parent and a competitor of other words.
    pub name: Option<&'static str>,
    /// The parent's index in `WORDS`, which is lower than the word's. A parent is true whenever its child is.
    pub parent: Option<usize>,
    /// The indices of the word and its descendants, in ascending order.
    pub subtree: Vec<usize>,
    /// About one photo in `10 ^ (rarity / 2)` shows it. A hidden word has its parent's.
    pub rarity: f32,
    pub kind: Kind,
    /// Separated by line breaks.
    pub prompts: String,
}

pub static WORDS: LazyLock<Vec<Word>> = LazyLock::new(|| {
    let (mut words, mut indices) = (Vec::<Word>::new(), HashMap::new());
    for line in VOCABULARY_SOURCE.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let mut columns = line.split('\t');
        let [name, parent, rarity, kind, phrase] = std::array::from_fn(|_| columns.next().unwrap_or_default());
        let (index, parent) = (words.len(), (!parent.is_empty()).then(|| indices[parent]));
        let kind = match parent.filter(|_| kind.is_empty()) {
            Some::<usize>(parent) => words[parent].kind,
            None => serde_json::from_value(kind.into()).expect("vocabulary.tsv has only known kinds"),
        };
        let mut ancestor = parent;
        while let Some(ancestor_index) = ancestor {
            words[ancestor_index].subtree.push(index);
            ancestor = words[ancestor_index].parent;
        }
        indices.insert(name, index);
        words.push(Word {
            name: (name != "-").then_some(name),
            parent,
            subtree: vec![index],
            rarity: rarity.parse().unwrap_or_else(|_| parent.map_or(DEFAULT_RARITY, |parent| words[parent].rarity)),
            kind,
            prompts: create_prompts(name, kind, phrase),
        });
    }
    words
});

fn create_prompts(name: &str, kind: Kind, phrase: &str) -> String {
    let article = if name.starts_with(['a', 'e', 'i', 'o', 'u']) { "an" } else { "a" };
    let phrase = if phrase.is_empty() { format!("{article} {name}") } else { phrase.into() };
    if kind == Kind::Blank {
        phrase
    } else {
        PROMPT_TEMPLATES.map(|template| template.replace("{}", &phrase)).join("\n")
    }
}

pub fn find_word_index(name: &str) -> Option<usize> {
    static INDICES: LazyLock<HashMap<&str, usize>> =
        LazyLock::new(|| WORDS.iter().enumerate().filter_map(|(index, word)| Some((word.name?, index))).collect());
    INDICES.get(name).copied()
}

/// Synchronises the database's built-in concepts with `WORDS`, or removes them if `learning.vocabulary` is off.
pub fn install_vocabulary(config: &Config, store: &Store) -> Result<()> {
    let words = WORDS.iter().filter_map(|word| Some((word.name?, word.parent.and_then(|index| WORDS[index].name))));
    store.concepts().install_vocabulary(&Vec::from_iter(words.filter(|_| config.learning.vocabulary)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn vocabulary_has_unique_names_and_a_hierarchy() {
        let names: Vec<&str> = WORDS.iter().filter_map(|word| word.name).collect();
        assert!(names.len() >= 2000);
        assert_eq!(names.iter().collect::<std::collections::HashSet<_>>().len(), names.len());
        let [animal, dog, beagle] = ["animal", "dog", "beagle"].map(|name| find_word_index(name).unwrap());
        assert!(WORDS[beagle].parent == Some(dog) && WORDS[animal].subtree.contains(&beagle));
    }

    #[test]
    fn named_word_is_at_least_as_rare_as_its_parent() {
        for word in WORDS.iter().filter(|word| word.name.is_some()) {
            let min_rarity = word.parent.map_or(1.0, |parent| WORDS[parent].rarity);
            assert!((min_rarity..=9.0).contains(&word.rarity), "{:?}", word.name);
        }
    }
}
