//! Interprets a run of plain words. Dates, then names are taken out, and what remains is one description.

use std::ops::Range;

use anyhow::{Result, ensure};
use unicode_normalization::UnicodeNormalization;

use super::dates::{format_date_error, resembles_iso_date};
use super::word_lists::{is_common_word, is_locative_preposition, is_stop_word};
use super::{ContentWord, DateFilter, Description, Expression, Lexicon, Term};
use crate::search::tokens::{Token, is_unspaced, split_tokens};

/// The most tokens of a date or a name.
const MAX_SPAN_LENGTH: usize = 10;
/// The year of the first photograph. A plain number before it or after next year is not a date.
const FIRST_YEAR: i16 = 1826;

/// A range of token indices.
type TokenSpan = Range<usize>;

pub fn interpret_words(lexicon: &Lexicon, text: &str) -> Result<Vec<Expression>> {
    let mut run = WordRun::new(lexicon, text);
    let mut terms = run.claim_spans(WordRun::read_date)?;
    terms.extend(run.claim_spans(WordRun::read_name)?);
    terms.extend(run.read_description(terms.is_empty())?);
    terms.sort_by_key(|(start, _)| *start);
    Ok(terms.into_iter().map(|(_, term)| term).collect())
}

/// A phrase is one name or one description as a whole.
pub fn interpret_phrase(lexicon: &Lexicon, text: &str) -> Result<Vec<Expression>> {
    let run = WordRun::new(lexicon, text);
    if run.tokens.is_empty() {
        return Ok(Vec::new());
    }
    let span = 0..run.tokens.len();
    let name = run.read_name(span.clone())?;
    Ok(vec![name.map_or_else(|| run.create_description(run.source.trim().into(), &[span], true), Ok)?])
}

struct WordRun<'a> {
    lexicon: &'a Lexicon<'a>,
    source: String,
    tokens: Vec<Token>,
    /// For each token, whether a date or a name has taken it.
    is_claimed: Vec<bool>,
}

impl<'a> WordRun<'a> {
    fn new(lexicon: &'a Lexicon, text: &str) -> Self {
        let source: String =
            text.nfkc().map(|character| if character.is_control() { ' ' } else { character }).collect();
        let tokens = split_tokens(&source);
        Self { lexicon, is_claimed: vec![false; tokens.len()], source, tokens }
    }

    fn get_text(&self, span: &TokenSpan) -> &str {
        &self.source[self.tokens[span.start].range.start..self.tokens[span.end - 1].range.end]
    }

    fn get_previous_token(&self, span: &TokenSpan) -> &str {
        span.start.checked_sub(1).map_or("", |index| &self.tokens[index].text)
    }

    fn is_content(&self, index: usize) -> bool {
        let Some(token) = self.tokens.get(index).filter(|_| !self.is_claimed[index]) else { return false };
        let is_before_of = self.tokens.get(index + 1).is_some_and(|next| next.text == "of");
        !(is_stop_word(&token.text) || is_before_of && ["photo", "picture", "image"].contains(&token.text.as_str()))
    }

    /// Whether the token at `index` continues the word before it, as in `D90`, `IMG_0042` and `INV-24/0153`.
    fn is_attached(&self, index: usize) -> bool {
        let Some([previous, token]) = index.checked_sub(1).and_then(|start| self.tokens.get(start..=index)) else {
            return false;
        };
        let gap = &self.source[previous.range.end..token.range.start];
        let has_number = [previous, token].iter().any(|token| token.text.starts_with(char::is_numeric));
        ["", "_"].contains(&gap) || has_number && ["-", "/", "."].contains(&gap)
    }

    /// The unclaimed spans from `start` that split no word, longest first.
    fn list_spans(&self, start: usize) -> impl Iterator<Item = TokenSpan> {
        let is_boundary = |index: usize| {
            !self.is_attached(index)
                || is_unspaced(&self.tokens[index].text)
                || is_unspaced(&self.tokens[index - 1].text)
        };
        let length =
            self.is_claimed[start..].iter().take(MAX_SPAN_LENGTH).take_while(|&&is_claimed| !is_claimed).count();
        (start + 1..=start + length)
            .rev()
            .filter(move |&end| is_boundary(start) && is_boundary(end))
            .map(move |end| start..end)
    }

    /// Takes out the longest spans that `read` accepts, from left to right, each with the index of its first token.
    fn claim_spans(
        &mut self,
        read: fn(&Self, TokenSpan) -> Result<Option<Expression>>,
    ) -> Result<Vec<(usize, Expression)>> {
        let (mut terms, mut start) = (Vec::new(), 0);
        while start < self.tokens.len() {
            let mut next_start = start + 1;
            for span in Vec::from_iter(self.list_spans(start)) {
                let term = read(self, span.clone())?;
                // No part of "hot dog" is a name.
                if term.is_some() || span.len() > 1 && !self.lexicon.find_concepts(self.get_text(&span))?.is_empty() {
                    next_start = span.end;
                    self.is_claimed[span].fill(term.is_some());
                    terms.extend(term.map(|term| (start, term)));
                    break;
                }
            }
            start = next_start;
        }
        Ok(terms)
    }

    fn read_date(&self, span: TokenSpan) -> Result<Option<Expression>> {
        // A date is made of whole words, so `IMG_2019` has none.
        let (start, end) = (self.tokens[span.start].range.start, self.tokens[span.end - 1].range.end);
        let prefix = self.source[..start].rsplit(' ').next().unwrap_or_default();
        let suffix = self.source[end..].split(' ').next().unwrap_or_default();
        let is_word_part = |text: &str| text.contains(|character: char| character.is_ascii_alphanumeric());
        if is_word_part(prefix) || is_word_part(suffix) {
            return Ok(None);
        }
        let (text, open_end) = (self.get_text(&span), if suffix == ".." { suffix } else { "" });
        let open_start = if ["..", "<", ">", "<=", ">="].contains(&prefix) { prefix } else { "" };
        let filter = self.lexicon.calendar.parse_date(&format!("{open_start}{text}{open_end}"));
        ensure!(filter.is_some() || !resembles_iso_date(text), "{}; put other text in quotes", format_date_error(text));
        let is_plausible = |filter: &DateFilter| match filter {
            DateFilter::Days(days) => {
                let years = FIRST_YEAR..=self.lexicon.calendar.today.year() + 1;
                years.contains(&days.start.year()) || years.contains(&days.end.year())
            }
            // "May" and "Jan" are also names, and "march" is a word.
            DateFilter::Month(_) => ["in", "im", "en", "during", "from"].contains(&self.get_previous_token(&span)),
        };
        let Some(filter) = filter.filter(is_plausible) else { return Ok(None) };
        let concepts = self.lexicon.find_concepts(text)?.into_iter().filter(|concept| !concept.is_literal);
        let terms = [Term::Date { filter, text: Some(text.into()) }].into_iter().chain(concepts.map(Term::Concept));
        Ok(Some(Expression::Any(terms.map(Expression::from).collect())))
    }

    /// Reads `span` as one of the user's concepts, a location, or a name in the owner's text.
    fn read_name(&self, span: TokenSpan) -> Result<Option<Expression>> {
        let text = self.get_text(&span);
        let is_alone = (0..self.tokens.len()).all(|index| span.contains(&index) || !self.is_content(index));
        let is_capitalised = text.starts_with(char::is_uppercase);
        let is_common = self.tokens[span.clone()].iter().all(|token| is_common_word(&token.text));
        let is_after_article = ["a", "an"].contains(&self.get_previous_token(&span));
        let is_weak_word = !span.clone().any(|index| self.is_content(index)) || text.chars().count() == 1;
        if is_common && is_after_article
            || is_weak_word && span.len() < self.tokens.len() && !(is_capitalised && span.start > 0)
        {
            return Ok(None);
        }
        let is_surely_name = is_alone || !is_common || is_capitalised && span.start > 0;
        let is_modifier = self.is_content(span.end);
        let (literal, mut concepts): (Vec<_>, Vec<_>) =
            self.lexicon.find_concepts(text)?.into_iter().partition(|concept| concept.is_literal);
        concepts.retain(|concept| {
            (is_surely_name || concept.is_learned || !is_modifier) && (is_capitalised || literal.is_empty())
        });
        let is_locative = is_locative_preposition(self.get_previous_token(&span));
        let is_bare = self.get_previous_token(&span) != "the" || !is_common || is_capitalised;
        let is_location =
            (is_surely_name && is_bare || is_locative && !is_modifier) && self.lexicon.is_location(text)?;
        let is_name = !concepts.is_empty()
            || is_location
            || span.len() == 1
                && !is_alone
                && is_capitalised
                && !is_common
                && literal.is_empty()
                && self.lexicon.is_owner_name(text)?;
        if !is_name {
            return Ok(None);
        }
        // "turkey" is a country and a bird.
        let is_also_thing = concepts.is_empty() && !literal.is_empty() && !is_locative;
        let thing = is_also_thing.then(|| self.create_description(text.into(), &[span], false)).transpose()?;
        let name = Term::Name { text: text.into(), concepts, is_location }.into();
        Ok(Some(Expression::Any([name].into_iter().chain(thing).collect())))
    }

    /// Joins the unclaimed tokens. `is_only_term` keeps a run that has only stop words.
    fn read_description(&self, is_only_term: bool) -> Result<Option<(usize, Expression)>> {
        let mut words: Vec<TokenSpan> = Vec::new();
        for start in (0..self.tokens.len()).filter(|&index| self.is_content(index)) {
            if words.last().is_some_and(|word| word.contains(&start)) {
                continue;
            }
            let length =
                1 + (start + 1..).take_while(|&index| self.is_attached(index) && !self.is_claimed[index]).count();
            let is_concept = |span: &TokenSpan| {
                self.lexicon.find_concepts(self.get_text(span)).is_ok_and(|concepts| !concepts.is_empty())
            };
            words.push(
                self.list_spans(start)
                    .filter(|span| span.len() > length)
                    .find(is_concept)
                    .unwrap_or(start..start + length),
            );
        }
        if words.is_empty() && is_only_term && !self.tokens.is_empty() {
            words.push(0..self.tokens.len());
        }
        let Some((first, last)) = words.first().zip(words.last()) else { return Ok(None) };
        // A leading article stays, as the model was trained on sentences.
        let has_article = first.start == 1 && ["a", "an", "the"].contains(&self.get_previous_token(first));
        let indices = Vec::from_iter(first.start - usize::from(has_article)..last.end);
        let pieces = indices
            .split(|&index| self.is_claimed[index])
            .filter(|piece| piece.iter().any(|&index| self.is_content(index)) || is_only_term);
        let trim_piece = |piece: &[usize]| {
            let end = piece
                .iter()
                .rev()
                .find(|&&index| self.is_content(index))
                .filter(|_| !is_only_term)
                .unwrap_or(&piece[piece.len() - 1]);
            self.get_text(&(piece[0]..end + 1))
        };
        let text = Vec::from_iter(pieces.map(trim_piece)).join(" ");
        Ok(Some((first.start, self.create_description(text, &words, false)?)))
    }

    fn create_description(&self, text: String, spans: &[TokenSpan], is_phrase: bool) -> Result<Expression> {
        let create_word = |span: &TokenSpan| {
            let text = self.get_text(span);
            let mut concepts = self.lexicon.find_concepts(text)?;
            concepts.retain(|concept| concept.is_literal);
            let is_modifier = self.is_content(span.end)
                && is_common_word(&self.tokens[span.start].text)
                && (["a", "an"].contains(&self.get_previous_token(span))
                    || text.starts_with(char::is_lowercase) && self.lexicon.is_location(text)?);
            Ok(ContentWord { text: text.into(), concepts, is_modifier })
        };
        let words = spans.iter().map(create_word).collect::<Result<_>>()?;
        Ok(Term::Description(Description { text, words, is_phrase }).into())
    }
}
