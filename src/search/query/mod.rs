//! Turns the text of a query into an expression. docs/search.md describes the syntax.

mod dates;
mod expression;
mod fields;
mod lexer;
mod lexicon;
mod plain_words;
mod word_lists;

use anyhow::{Context, Result, ensure};

pub use self::dates::parse_date_prefix;
pub use self::expression::*;
use self::lexer::{Item, split_items};
pub use self::lexicon::{ConceptNames, Lexicon};
pub use self::word_lists::{is_common_word, list_number_forms};
use crate::database::PhotoFilter;
use crate::platform::path_text::path_to_text;

const MAX_QUERY_LENGTH: usize = 2000;
/// Each term may cost a text embedding and a pass over the library. Saved searches count with all their terms.
const MAX_TERM_COUNT: usize = 64;

pub fn parse_query(lexicon: &Lexicon, text: &str) -> Result<Expression> {
    Parser { lexicon, term_count: 0 }.parse_text(text)
}

pub fn check_query_length(text: &str) -> Result<()> {
    let length = text.chars().count();
    ensure!(length <= MAX_QUERY_LENGTH, "the search text has {length} characters; the maximum is {MAX_QUERY_LENGTH}");
    Ok(())
}

/// Returns a query that is `text` restricted by `filter`.
pub fn prepend_filter(PhotoFilter { from, to, directory }: &PhotoFilter, text: &str) -> String {
    let [from_text, to_text] = [from, to].map(|date| date.as_deref().unwrap_or_default());
    let date = (from.is_some() || to.is_some()).then(|| format!("date:{from_text}..{to_text}"));
    let directory = directory.as_deref().map(|path| format!("folder:\"{}\"", path_to_text(path).replace('"', "\"\"")));
    [date, directory, Some(text.into())].into_iter().flatten().collect::<Vec<_>>().join(" ").trim().into()
}

struct Parser<'a> {
    lexicon: &'a Lexicon<'a>,
    term_count: usize,
}

impl Parser<'_> {
    /// `OR` binds tighter than a space, and a minus tighter than `OR`.
    fn parse_text(&mut self, text: &str) -> Result<Expression> {
        check_query_length(text)?;
        let (mut clauses, mut is_negated, mut is_alternative) = (Vec::<Vec<Expression>>::new(), false, false);
        // A concept's name may look like syntax, as "to do: print" and "black or white" do.
        let is_concept = self.lexicon.store.concepts().find_id(text).is_ok_and(|concept| concept.is_some());
        let mut items = split_items(text);
        if is_concept && !matches!(items[..], [Item::Words(_)]) {
            items = vec![Item::Phrase(text.into())];
        }
        for item in items {
            is_negated |= item == Item::Not;
            is_alternative |= item == Item::Or;
            for operand in self.parse_item(item)? {
                let operand = if std::mem::take(&mut is_negated) { Expression::Not(operand.into()) } else { operand };
                let is_appended = std::mem::take(&mut is_alternative);
                match clauses.last_mut().filter(|_| is_appended) {
                    Some(clause) => clause.push(operand),
                    None => clauses.push(vec![operand]),
                }
            }
        }
        // Punctuation alone matches nothing, whereas an empty query matches everything.
        let is_punctuation = clauses.is_empty() && !text.trim().is_empty();
        Ok(match is_punctuation {
            true => Expression::Any(Vec::new()),
            false => Expression::All(clauses.into_iter().map(Expression::Any).collect()),
        })
    }

    fn parse_item(&mut self, item: Item) -> Result<Vec<Expression>> {
        self.term_count += 1;
        let operands = match item {
            Item::Or | Item::Not => Vec::new(),
            Item::Words(text) => plain_words::interpret_words(self.lexicon, &text)?,
            Item::Phrase(text) => plain_words::interpret_phrase(self.lexicon, &text)?,
            Item::Field(name, value) if name == "saved" => {
                self.check_term_count().context("a saved search may refer to itself")?;
                vec![self.parse_text(&self.lexicon.store.saved_searches().get_query(&value)?)?]
            }
            Item::Field(name, value) => vec![fields::parse_field(self.lexicon, &name, &value)?],
        };
        self.term_count = self.term_count + operands.len() - 1;
        self.check_term_count().map(|()| operands)
    }

    fn check_term_count(&self) -> Result<()> {
        ensure!(self.term_count <= MAX_TERM_COUNT, "the query has more than {MAX_TERM_COUNT} terms");
        Ok(())
    }
}
