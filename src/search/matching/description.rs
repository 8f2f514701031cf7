//! Matches a description: the photo shows it, or the owner's text has its words, or each accounts for some words.

use std::collections::BTreeSet;

use anyhow::Result;

use super::matches::Matches;
use super::terms::Evaluator;
use crate::database::TextColumn;
use crate::search::query::{ContentWord, Description, is_common_word};
use crate::search::tokens::{fold_text, is_unspaced};

/// A longer description is a sentence, whose words are not divided between the text and the picture.
const MAX_DIVIDED_WORD_COUNT: usize = 4;
/// Each division costs a text embedding and a pass over the library.
const MAX_DIVISION_COUNT: usize = 2;

impl Evaluator<'_> {
    pub fn evaluate_description(&self, description: &Description) -> Result<Matches> {
        let words = Vec::from_iter(&description.words);
        let word_matches =
            words.iter().map(|word| self.match_word(word, description.is_phrase)).collect::<Result<Vec<_>>>()?;
        let mut matches = self.match_shown(&description.text, &words)?;
        if words.len() > 1 && words.iter().any(|word| word.is_modifier) {
            self.add_plain_text(&mut matches, &description.text, false, |_| true)?;
        }
        for mask in list_divisions(&words, &word_matches) {
            let is_in_text = |index: usize| mask >> index & 1 == 1;
            let rest = Vec::from_iter((0..words.len()).filter(|&index| !is_in_text(index)).map(|index| words[index]));
            let shown =
                self.match_shown(&Vec::from_iter(rest.iter().map(|word| word.text.as_str())).join(" "), &rest)?;
            let in_text = (0..words.len()).filter(|&index| is_in_text(index)).map(|index| word_matches[index].clone());
            matches = matches.unite(in_text.fold(shown, Matches::intersect));
        }
        matches = word_matches.into_iter().reduce(Matches::intersect).into_iter().fold(matches, Matches::unite);
        words.iter().try_for_each(|word| self.remove_rejected(&mut matches, &word.concepts))?;
        Ok(matches)
    }

    /// The files whose text, labels or plugins' tags have `word`.
    fn match_word(&self, word: &ContentWord, is_phrase: bool) -> Result<Matches> {
        let mut matches = self.create_matches(0.0);
        word.concepts.iter().try_for_each(|concept| self.add_annotations(&mut matches, concept, false))?;
        self.add_plain_text(&mut matches, &word.text, !is_phrase, |column| match column {
            TextColumn::Title | TextColumn::Caption | TextColumn::Text => true,
            // An apple is not a phone's make.
            TextColumn::Camera => !word.is_modifier && word.concepts.is_empty(),
            _ => !word.is_modifier,
        })?;
        Ok(matches)
    }

    /// The files that the model matches with `text`, and if that is one concept's name, those that it annotates.
    fn match_shown(&self, text: &str, words: &[&ContentWord]) -> Result<Matches> {
        let mut matches = self.create_matches(0.0);
        let concepts = if let [word] = words { &word.concepts[..] } else { &[] };
        concepts.iter().try_for_each(|concept| self.add_annotations(&mut matches, concept, true))?;
        // A word of a script without spaces has about two characters.
        let count_words = |word: &&ContentWord| match word.concepts.is_empty() {
            true => fold_text(&word.text).split(' ').map(|token| if is_unspaced(token) { 0.5 } else { 1.0 }).sum(),
            false => word.text.split(' ').count() as f32,
        };
        self.add_visual_matches(&mut matches, text, words.iter().map(count_words).sum(), concepts)?;
        Ok(matches)
    }
}

/// Returns the sets of words, as masks, that some file's text has, while the other words name something to look for.
fn list_divisions(words: &[&ContentWord], word_matches: &[Matches]) -> Vec<u32> {
    if !(2..=MAX_DIVIDED_WORD_COUNT).contains(&words.len()) {
        return Vec::new();
    }
    let compute_mask = |is_set: &dyn Fn(usize) -> bool| {
        (0..words.len()).fold(0, |mask, index| mask | u32::from(is_set(index)) << index)
    };
    // A common word before another may be an adjective, which the model cannot judge alone.
    let subject_mask = compute_mask(&|index| {
        index == words.len() - 1
            || words[index].concepts.iter().any(|concept| concept.is_built_in)
            || !is_common_word(&fold_text(&words[index].text))
    });
    let masks =
        (0..word_matches[0].confidences.len()).map(|file| compute_mask(&|index| word_matches[index].contains(file)));
    let mut masks =
        Vec::from_iter(masks.filter(|mask| *mask != 0 && !mask & subject_mask != 0).collect::<BTreeSet<u32>>());
    masks.sort_by_key(|mask| mask.count_zeros());
    masks.truncate(MAX_DIVISION_COUNT);
    masks
}
