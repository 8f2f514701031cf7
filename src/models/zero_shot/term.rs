//! One text that photos are scored against: a word of the vocabulary, or a name that the user added.

use std::sync::LazyLock;

use photogloss_algorithms::matrix::argsort_descending;

use super::competition::{Competition, compute_log_share};
use crate::models::constants::{CONSTANTS, LogOddsWeights, ZeroShotConstants};
use crate::models::vocabulary::{Kind, WORDS, find_word_index};

/// A word under the first concept loses `rival_penalty` if the second has more than this multiple of the first's share.
const RIVALS: [(&str, &str, f32); 4] =
    [("animal", "person", 0.25), ("animal", "toy", 1.0), ("indoors", "outdoors", 1.0), ("outdoors", "indoors", 1.0)];

static RIVAL_INDICES: LazyLock<[(usize, usize, f32); 4]> = LazyLock::new(|| {
    let find_index = |name| find_word_index(name).expect("the vocabulary has every rival");
    RIVALS.map(|(name, rival, max_ratio)| (find_index(name), find_index(rival), max_ratio))
});

pub struct Term {
    /// The index in `WORDS` and the kind, or `None` for an added name.
    word: Option<(usize, Kind)>,
    /// The index of the parent's term.
    pub parent: Option<usize>,
    pub rarity: f32,
    pub is_hidden: bool,
}

impl Term {
    /// An added name is taken to be as rare as its nearest word. `cosines` has one for each of `WORDS`.
    pub fn from_added_name(cosines: &[f32]) -> Self {
        Self { word: None, parent: None, rarity: WORDS[argsort_descending(cosines)[0]].rarity, is_hidden: false }
    }

    /// `find_term` returns the index of a word's term.
    pub fn from_word(index: usize, find_term: impl Fn(usize) -> Option<usize>) -> Self {
        let word = &WORDS[index];
        let parent = word.parent.and_then(find_term);
        Self { word: Some((index, word.kind)), parent, rarity: word.rarity, is_hidden: word.name.is_none() }
    }

    pub fn is_local(&self) -> bool {
        self.word.is_none_or(|(_, kind)| kind.is_local())
    }

    pub fn get_weights<'a>(&self, constants: &'a ZeroShotConstants, has_regions: bool) -> &'a LogOddsWeights {
        match self.word.map(|(_, kind)| kind) {
            None if has_regions => &constants.added,
            None => &constants.added_without_regions,
            Some(_) if !has_regions => &constants.without_regions,
            Some(Kind::Object) => &constants.object,
            Some(Kind::Surface) => &constants.surface,
            Some(Kind::Scene) => &constants.scene,
            Some(Kind::Activity) => &constants.activity,
            Some(Kind::Shot) => &constants.shot,
            Some(Kind::Document | Kind::Blank) => &constants.document,
        }
    }

    /// Returns what the competition adds to the log-odds, which is at most 0. `photo` and the term's best `region` each
    /// come with the term's own score there.
    pub fn compute_competition_log_odds(&self, photo: (&Competition, f32), region: Option<(&Competition, f32)>) -> f32 {
        let weights = self.get_weights(&CONSTANTS.zero_shot, region.is_some());
        let kind = self.word.map_or(Kind::Object, |(_, kind)| kind);
        let compute_mass = |(competition, score): (&Competition, f32)| match self.word {
            Some((index, _)) => competition.compute_word_mass(index),
            None => competition.compute_text_mass(score),
        };
        let (photo_mass, region) = (compute_mass(photo), region.unwrap_or(photo));
        let region_mass = compute_mass(region);
        // An added name is in no total, and only objects and surfaces are in that of a region.
        let photo_extra = if self.word.is_none() { photo_mass } else { 0.0 };
        let region_extra = if self.word.is_none() || !kind.is_local() { region_mass } else { 0.0 };
        let photo_log_share = compute_log_share(photo_mass, photo.0.compute_total_mass() + photo_extra);
        let view = if kind.is_local() { region.0 } else { photo.0 };
        let ZeroShotConstants { rival_penalty, photo_rival_penalty, photo_rival_factor, .. } = CONSTANTS.zero_shot;
        let compute_penalty = |(index, _)| {
            weights.runner_up * f32::from(has_stronger_sibling(index, view))
                + rival_penalty * f32::from(has_stronger_rival(index, view, 1.0))
                + photo_rival_penalty * f32::from(has_stronger_rival(index, photo.0, photo_rival_factor))
        };
        weights.region_share * compute_log_share(region_mass, region.0.get_kind_mass(Kind::Object) + region_extra)
            + weights.photo_share * photo_log_share
            + weights.kind_share * compute_log_share(photo_mass, photo.0.get_kind_mass(kind) + photo_extra)
            - weights.minor_rarity * self.rarity * (1.0 - photo_log_share.exp())
            - self.word.map_or(0.0, compute_penalty)
    }
}

/// Whether a named word of the same parent and kind has a larger share of `view` than the word at `index`.
fn has_stronger_sibling(index: usize, view: &Competition) -> bool {
    let (word, mass) = (&WORDS[index], view.compute_word_mass(index));
    let is_stronger = |&other: &usize| {
        let sibling = &WORDS[other];
        (sibling.parent, sibling.kind) == (word.parent, word.kind)
            && sibling.name.is_some()
            && view.compute_word_mass(other) > mass
    };
    word.parent.is_some_and(|parent| WORDS[parent].subtree.iter().any(is_stronger))
}

fn has_stronger_rival(index: usize, view: &Competition, factor: f32) -> bool {
    RIVAL_INDICES.iter().any(|&(root, rival, max_ratio)| {
        WORDS[root].subtree.binary_search(&index).is_ok()
            && view.compute_word_mass(rival) > factor * max_ratio * view.compute_word_mass(root)
    })
}
