//! Finds the lines of one photo's text that a query matches.

use anyhow::Result;
use serde::Serialize;

use super::misreading::TolerantPhrase;
use super::query::{ConceptNames, Expression, Lexicon, Term, list_number_forms, parse_query};
use super::tokens::fold_text;
use crate::database::{PictureId, Store, TextColumn, TextLine};

#[derive(Serialize)]
pub struct MarkedLine {
    #[serde(flatten)]
    line: TextLine,
    is_hit: bool,
}

/// Returns all lines of `picture`, in reading order.
pub fn mark_text_hits(store: &Store, picture: PictureId, query: &str) -> Result<Vec<MarkedLine>> {
    let lines = store.findings().list_text_lines(picture)?;
    if lines.is_empty() || query.trim().is_empty() {
        return Ok(mark_lines(lines, &Expression::All(Vec::new())));
    }
    let expression = parse_query(&Lexicon::new(store, &ConceptNames::load(store)?, false, &|_| Ok(true)), query)?;
    Ok(mark_lines(lines, &expression))
}

/// Returns the offset of the first frame of `video` with the most lines that `expression` matches.
pub(super) fn find_text_offset(store: &Store, video: PictureId, expression: &Expression) -> Result<Option<f64>> {
    let hits =
        mark_lines(store.findings().list_text_lines(video)?, expression).into_iter().filter(|marked| marked.is_hit);
    let offsets = Vec::from_iter(hits.filter_map(|marked| marked.line.video_offset_seconds));
    Ok(offsets.chunk_by(f64::eq).rev().max_by_key(|offsets| offsets.len()).map(|offsets| offsets[0]))
}

fn mark_lines(lines: Vec<TextLine>, expression: &Expression) -> Vec<MarkedLine> {
    let mut lines = Vec::from_iter(lines.into_iter().map(|line| MarkedLine { line, is_hit: false }));
    let texts = Vec::from_iter(lines.iter().map(|marked| fold_text(&marked.line.text)));
    let (tokens, line_indices): (Vec<&str>, Vec<usize>) = texts
        .iter()
        .zip(0..)
        .flat_map(|(text, index)| text.split_whitespace().map(move |token| (token, index)))
        .unzip();
    for phrase in list_phrases(expression) {
        let folded = fold_text(phrase);
        let completions = tokens.iter().filter(|token| phrase.ends_with('*') && token.starts_with(&folded));
        for form in completions.map(|token| token.to_string()).chain(list_number_forms(&folded)) {
            TolerantPhrase::new(&form)
                .find_matches(&tokens)
                .flatten()
                .for_each(|index| lines[line_indices[index]].is_hit = true);
        }
    }
    lines
}

fn list_phrases(expression: &Expression) -> Vec<&str> {
    match expression {
        Expression::All(operands) | Expression::Any(operands) => operands.iter().flat_map(list_phrases).collect(),
        Expression::Term(Term::Description(description)) => {
            description.words.iter().map(|word| word.text.as_str()).collect()
        }
        Expression::Term(Term::Name { text, .. }) => vec![text],
        Expression::Term(Term::Text { columns, value, .. }) if columns.contains(&TextColumn::Text) => vec![value],
        Expression::Not(_) | Expression::Term(_) => Vec::new(),
    }
}
