//! A parsed query, and the sentence that says how it was read.

use std::fmt;
use std::ops::RangeInclusive;
use std::path::PathBuf;

pub use super::dates::DateFilter;
use crate::database::{ConceptId, PersonId, StackId, TextColumn};

#[derive(Debug)]
pub enum Expression {
    All(Vec<Expression>),
    Any(Vec<Expression>),
    Not(Box<Expression>),
    Term(Term),
}

#[derive(Debug)]
pub enum Term {
    /// What the photo shows, or the owner's text says.
    Description(Description),
    /// A plain word that means nothing to the model. It matches its concepts, locations and the owner's text.
    Name {
        text: String,
        concepts: Vec<NamedConcept>,
        is_location: bool,
    },
    Concept(NamedConcept),
    /// `text` is the plain words for it, which also match keywords, titles and directory names.
    Date {
        filter: DateFilter,
        text: Option<String>,
    },
    /// A value that ends in `*` is a prefix.
    Text {
        field: String,
        columns: &'static [TextColumn],
        value: String,
    },
    Directory(PathBuf),
    Rating(RangeInclusive<i8>),
    /// `photo`, `video`, `raw` or a file extension.
    FileType(String),
    Stack(StackId),
    /// A group of faces by its id, since it may have no name.
    Person(PersonId),
}

#[derive(Clone, Debug)]
pub struct NamedConcept {
    pub id: ConceptId,
    pub name: String,
    pub is_built_in: bool,
    /// The name describes its photos, as "dog" does and "Biscuit" does not.
    pub is_literal: bool,
    /// It annotates photos that the user has not labelled.
    pub is_learned: bool,
}

#[derive(Debug)]
pub struct Description {
    pub text: String,
    pub words: Vec<ContentWord>,
    pub is_phrase: bool,
}

/// A word that is not a stop word, a concept's name of several words, or a whole phrase.
#[derive(Debug)]
pub struct ContentWord {
    pub text: String,
    pub concepts: Vec<NamedConcept>,
    /// It qualifies the next word, as in "a nice day", so it is not the name of a keyword or a directory.
    pub is_modifier: bool,
}

impl From<Term> for Expression {
    fn from(term: Term) -> Self {
        Self::Term(term)
    }
}

impl Expression {
    /// 0 if it is matched in memory, 1 if by the database, and 2 if by the model.
    pub fn estimate_cost(&self) -> u8 {
        match self {
            Self::All(operands) | Self::Any(operands) => operands.iter().map(Self::estimate_cost).max().unwrap_or(0),
            Self::Not(operand) => operand.estimate_cost(),
            Self::Term(Term::Date { .. } | Term::Rating(_) | Term::Stack(_)) => 0,
            Self::Term(Term::Description(_)) => 2,
            Self::Term(_) => 1,
        }
    }

    pub fn has_stack_term(&self) -> bool {
        match self {
            Self::All(operands) | Self::Any(operands) => operands.iter().any(Self::has_stack_term),
            Self::Not(_) => false,
            Self::Term(term) => matches!(term, Term::Stack(_)),
        }
    }

    fn write_text(&self, formatter: &mut fmt::Formatter, is_nested: bool) -> fmt::Result {
        let (operands, separator, empty_text) = match self {
            Self::All(operands) => (operands, " AND ", "every photo"),
            Self::Any(operands) => (operands, " OR ", "no words"),
            Self::Not(operand) => return formatter.write_str("NOT ").and(operand.write_text(formatter, true)),
            Self::Term(term) => return write!(formatter, "{term}"),
        };
        let Some((first, rest)) = operands.split_first() else { return formatter.write_str(empty_text) };
        let (opening, closing) = if is_nested && !rest.is_empty() { ("(", ")") } else { ("", "") };
        formatter.write_str(opening)?;
        first.write_text(formatter, is_nested || !rest.is_empty())?;
        rest.iter().try_for_each(|operand| formatter.write_str(separator).and(operand.write_text(formatter, true)))?;
        formatter.write_str(closing)
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.write_text(formatter, false)
    }
}

impl fmt::Display for Term {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Description(Description { text, is_phrase: true, .. }) => write!(formatter, "phrase “{text}”"),
            Self::Description(Description { text, .. }) => write!(formatter, "description “{text}”"),
            Self::Name { text, concepts, is_location } => {
                let concepts = concepts.iter().map(|concept| format!("concept {}", concept.name));
                match &Vec::from_iter(concepts.chain(is_location.then(|| format!("location {text}"))))[..] {
                    [] => write!(formatter, "name “{text}”"),
                    [reading] => formatter.write_str(reading),
                    readings => write!(formatter, "({})", readings.join(" OR ")),
                }
            }
            Self::Concept(concept) => write!(formatter, "concept {}", concept.name),
            Self::Date { filter, .. } => write!(formatter, "date {filter}"),
            Self::Text { field, value, .. } => write!(formatter, "{field} “{value}”"),
            Self::Directory(path) => write!(formatter, "folder {}", path.display()),
            Self::Rating(range) if range.start() == range.end() => write!(formatter, "rating {}", range.start()),
            Self::Rating(range) => write!(formatter, "rating {} to {}", range.start(), range.end()),
            Self::FileType(name) => write!(formatter, "type {name}"),
            Self::Person(person) => write!(formatter, "person {person}"),
            Self::Stack(stack) => write!(formatter, "stack {stack}"),
        }
    }
}
