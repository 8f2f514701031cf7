//! Matches words against text that a plugin has read, which may have a wrong letter or lack a space.
//!
//! One edit leaves one half of a word intact. The index has each long word also reversed, so either half is a prefix.

use std::ops::Range;

use super::query::is_common_word;
use super::tokens::fold_text;
use crate::database::TextPattern;

/// Starts a reversed word in the index. No query has this character.
const REVERSED_MARKER: char = '¶';
/// In characters. A shorter word must be read correctly.
const MIN_MISREAD_LENGTH: usize = 6;
/// A shorter word is not looked for at the start or the end of another.
const MIN_JOINED_LENGTH: usize = 4;
/// Shorter numbers are not joined, since 12.50 is not 1250.
const MIN_DIGIT_GROUP_LENGTH: usize = 3;
/// A longer phrase must match exactly.
const MAX_TOKEN_COUNT: usize = 8;
const DIGIT_LOOKALIKES: [(char, &str); 5] = [('o', "0"), ('l', "1"), ('i', "1"), ('s', "5"), ('b', "8")];

/// The tokens of `lines`, and then the reversed words.
pub fn format_indexed_text(lines: &[String]) -> String {
    let text = fold_text(&lines.join(" "));
    let long_words = text.split(' ').filter(|token| count_letters(token) >= MIN_MISREAD_LENGTH - 1);
    let reversed: String = long_words.map(|word| format!(" {}", reverse_word(word.chars()))).collect();
    text + &reversed
}

/// Returns the tokens of the lines from what [`format_indexed_text`] returned.
pub fn split_indexed_text(text: &str) -> Vec<&str> {
    text.split(' ').take_while(|token| !token.starts_with(REVERSED_MARKER)).collect()
}

fn reverse_word(characters: impl DoubleEndedIterator<Item = char>) -> String {
    [REVERSED_MARKER].into_iter().chain(characters.rev()).collect()
}

/// 0 for a number.
fn count_letters(token: &str) -> usize {
    if token.starts_with(char::is_numeric) { 0 } else { token.chars().count() }
}

pub struct TolerantPhrase {
    /// The phrase's tokens, and the same with a space dropped or a letter read as a digit.
    variants: Vec<Vec<String>>,
    /// Letters beside a number may be a number plate or a code.
    has_number: bool,
}

impl TolerantPhrase {
    pub fn new(text: &str) -> Self {
        let split_tokens = |text: &str| Vec::from_iter(fold_text(text).split(' ').map(String::from));
        let tokens = split_tokens(text);
        let has_number = tokens.iter().any(|token| count_letters(token) == 0);
        let mut phrase = Self { variants: vec![tokens.clone()], has_number };
        if tokens.len() > MAX_TOKEN_COUNT {
            return phrase;
        }
        let is_joinable = |pair: &[String]| {
            pair.iter().all(|token| count_letters(token) > 0 || token.len() >= MIN_DIGIT_GROUP_LENGTH)
        };
        let mut texts = Vec::from_iter(tokens.windows(2).all(is_joinable).then(|| tokens.concat()));
        for (index, token) in tokens.iter().enumerate() {
            let (before, after) = (tokens[..index].join(" "), tokens[index + 1..].join(" "));
            texts.extend(
                tokens
                    .get(index..index + 2)
                    .filter(|pair| is_joinable(pair))
                    .map(|_| format!("{before} {token}{after}")),
            );
            for (letter, digit) in
                DIGIT_LOOKALIKES.into_iter().filter(|_| phrase.is_tolerant(token, MIN_MISREAD_LENGTH - 1))
            {
                let replace =
                    |(offset, _)| format!("{before} {}{digit}{} {after}", &token[..offset], &token[offset + 1..]);
                texts.extend(token.match_indices(letter).map(replace));
            }
        }
        phrase.variants.extend(texts.iter().map(|text| split_tokens(text)));
        phrase.variants.sort();
        phrase.variants.dedup();
        phrase
    }

    fn is_tolerant(&self, word: &str, min_length: usize) -> bool {
        count_letters(word) >= min_length && (!self.has_number || is_common_word(word))
    }

    /// Every text that has a match has one of these.
    pub fn list_candidate_patterns(&self) -> Vec<TextPattern> {
        let list_patterns = |tokens: &Vec<String>| {
            let tolerant_words = tokens.iter().filter(|token| self.is_tolerant(token, MIN_JOINED_LENGTH));
            let Some(word) = tolerant_words.max_by_key(|word| word.len()) else {
                return vec![TextPattern { tokens: tokens.join(" "), is_prefix: false }];
            };
            let letters = Vec::from_iter(word.chars());
            let (start, end) = match letters.len() {
                length @ MIN_MISREAD_LENGTH.. => letters.split_at(length / 2),
                _ => (&letters[..], &letters[..]),
            };
            let prefixes = [String::from_iter(start), reverse_word(end.iter().copied())];
            prefixes.map(|tokens| TextPattern { tokens, is_prefix: true }).into()
        };
        self.variants.iter().flat_map(list_patterns).collect()
    }

    /// Returns the indices of the `tokens` of each match, exact or not.
    pub fn find_matches<'a>(&'a self, tokens: &'a [&str]) -> impl Iterator<Item = Range<usize>> + 'a {
        self.variants.iter().flat_map(move |words| {
            let is_match = move |(_, window): &(usize, &[&str])| {
                let is_read_as =
                    |index: usize| self.is_read_as(&words[index], window[index], index == 0, index + 1 == words.len());
                (0..words.len()).all(is_read_as)
            };
            tokens.windows(words.len()).enumerate().filter(is_match).map(|(start, window)| start..start + window.len())
        })
    }

    /// Another word may be joined before the first word of the phrase, or after the last.
    fn is_read_as(&self, word: &str, token: &str, is_first: bool, is_last: bool) -> bool {
        let is_word = |rest: &str| {
            count_letters(rest) > 1 && is_common_word(rest)
                || count_letters(rest) > 3 && count_letters(word) >= MIN_MISREAD_LENGTH
        };
        let is_joined = || {
            is_first && token.strip_suffix(word).is_some_and(is_word)
                || is_last && token.strip_prefix(word).is_some_and(is_word)
        };
        // "Winner" is not a misread "winter", nor "carpet" two words.
        word == token
            || (is_one_edit_apart(word, token) && self.is_tolerant(word, MIN_MISREAD_LENGTH)
                || is_joined() && self.is_tolerant(word, MIN_JOINED_LENGTH))
                && !is_common_word(token)
    }
}

/// Whether replacing, inserting or deleting at most one character makes them equal.
fn is_one_edit_apart(left: &str, right: &str) -> bool {
    let prefix_length = left.chars().zip(right.chars()).take_while(|(left, right)| left == right).count();
    let suffix_length = left.chars().rev().zip(right.chars().rev()).take_while(|(left, right)| left == right).count();
    let [left_length, right_length] = [left, right].map(|text| text.chars().count());
    left_length.abs_diff(right_length) <= 1 && prefix_length + suffix_length + 1 >= left_length.max(right_length)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_single_edit_of_a_long_word_is_a_candidate_and_a_match() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let mut letters = Vec::from_iter((0..random.usize(6..12)).map(|_| random.choice(['q', 'x', 'ж']).unwrap()));
            let phrase = TolerantPhrase::new(&String::from_iter(&letters));
            let index = random.usize(..letters.len());
            match random.usize(..3) {
                0 => letters[index] = 'z',
                1 => letters.insert(index, 'z'),
                _ => drop(letters.remove(index)),
            }
            let text = format_indexed_text(&[String::from_iter(&letters)]);
            let is_in_text = |pattern: &TextPattern| text.split(' ').any(|token| token.starts_with(&pattern.tokens));
            assert!(phrase.list_candidate_patterns().iter().any(is_in_text), "{text}");
            assert!(phrase.find_matches(&split_indexed_text(&text)).next().is_some(), "{text}");
            assert_eq!(phrase.find_matches(&[&format!("zz{}z", String::from_iter(&letters))]).next(), None);
        }
    }
}
