//! Parses `name:value`.

use std::ops::RangeInclusive;

use anyhow::{Context, Result, bail, ensure};

use super::dates::format_date_error;
use super::{Expression, Lexicon, Term};
use crate::database::{PersonId, StackId, TextColumn};
use crate::platform::path_text::path_from_text;
use crate::platform::paths::resolve_real_path;

const FIELD_NAMES: [&str; 14] = [
    "concept", "person", "location", "date", "text", "camera", "folder", "file", "keyword", "caption", "rating",
    "type", "stack", "saved",
];
const FILE_TYPES: &str = "photo video raw avif bmp gif heic heif jpeg jpg jxl png tif tiff webp arw cr2 cr3 dng nef orf pef raf rw2 \
     3gp avi m2ts m4v mkv mov mp4 mts webm";

pub fn is_field_name(name: &str) -> bool {
    FIELD_NAMES.contains(&name)
}

/// The caller expands `saved:`.
pub fn parse_field(lexicon: &Lexicon, name: &str, value: &str) -> Result<Expression> {
    ensure!(
        is_field_name(name),
        "`{name}:` is not a field. The fields are {}:, as in location:\"New York\"; put other text in quotes",
        FIELD_NAMES.join(":, ")
    );
    ensure!(!value.trim().is_empty(), "`{name}:` needs a value, as in date:2019 or location:\"New York\"");
    let create_text =
        |columns, value: &str| Term::Text { field: name.into(), columns, value: value.trim().into() }.into();
    // A field may be followed by a comma or stand in brackets.
    let bare_value = value.trim_end_matches([',', ';', ')', '?', '!']);
    Ok(match name {
        "person" if let Ok(id) = bare_value.trim_start_matches('#').parse() => Term::Person(PersonId(id)).into(),
        "concept" | "person" => {
            let mut concepts = lexicon.find_concepts(value)?;
            if concepts.iter().any(|concept| !concept.is_literal) && name == "person" {
                concepts.retain(|concept| !concept.is_literal);
            } else if let Some(exact) = lexicon.store.concepts().find_id(value)? {
                concepts.retain(|concept| concept.id == exact);
            }
            ensure!(!concepts.is_empty(), "there is no {name} `{value}`; `photogloss concepts` lists the names");
            Expression::Any(concepts.into_iter().map(|concept| Term::Concept(concept).into()).collect())
        }
        "location" => {
            let parts = bare_value.split(',').map(|part| create_text(&[TextColumn::Location], part));
            Expression::All(parts.collect())
        }
        "date" => {
            let filter = lexicon.calendar.parse_date(bare_value).with_context(|| format_date_error(value))?;
            Term::Date { filter, text: None }.into()
        }
        "folder" if value.starts_with(['/', '~']) => {
            Term::Directory(resolve_real_path(&path_from_text(&shellexpand::tilde(value)))?).into()
        }
        "folder" => create_text(&[TextColumn::Path], value),
        "file" => create_text(&[TextColumn::File], value),
        "text" => create_text(&[TextColumn::Text], value),
        "camera" => create_text(&[TextColumn::Camera], value),
        "keyword" => create_text(&[TextColumn::Keyword], value),
        "caption" => create_text(&[TextColumn::Title, TextColumn::Caption], value),
        "rating" => Term::Rating(parse_rating(bare_value).with_context(|| {
            format!("`{value}` is not a rating; write rating:5, rating:>=4 or rating:1..3, with 0 for unrated and -1 for rejected")
        })?).into(),
        "stack" => {
            let id = bare_value.parse().ok().with_context(|| format!("`{value}` is not a stack's id, as in stack:42"))?;
            Term::Stack(StackId(id)).into()
        }
        _ => match bare_value.trim_start_matches('.').to_lowercase().trim_end_matches('s') {
            file_type if FILE_TYPES.split(' ').any(|known| known == file_type) => Term::FileType(file_type.into()).into(),
            _ => bail!("`{value}` is not a type; the types are {}", FILE_TYPES.replace(' ', ", ")),
        },
    })
}

fn parse_rating(text: &str) -> Option<RangeInclusive<i8>> {
    let parse_stars = |text: &str| text.parse::<i8>().ok().filter(|stars| (-1..=5).contains(stars));
    let parse_bound = |text: &str, default| if text.is_empty() { Some(default) } else { parse_stars(text) };
    let (operator, operand) = text.split_at(text.len() - text.trim_start_matches(['<', '>', '=']).len());
    match (operator, operand.strip_suffix('+'), operand.split_once("..")) {
        ("", Some(lowest), _) => Some(parse_stars(lowest)?..=5),
        ("", _, Some((lowest, highest))) => {
            Some(parse_bound(lowest, -1)?..=parse_bound(highest, 5)?).filter(|range| !range.is_empty())
        }
        ("" | "=", ..) => parse_stars(operand).map(|stars| stars..=stars),
        (">=", ..) => Some(parse_stars(operand)?..=5),
        (">", ..) => Some(parse_stars(operand)? + 1..=5),
        ("<=", ..) => Some(-1..=parse_stars(operand)?),
        ("<", ..) => Some(-1..=parse_stars(operand)? - 1),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rating_has_comparisons_and_ranges() {
        for (text, expected) in
            [("4", 4..=4), ("4+", 4..=5), (">3", 4..=5), ("<=2", -1..=2), ("2..", 2..=5), ("-1", -1..=-1)]
        {
            assert_eq!(parse_rating(text), Some(expected), "{text}");
        }
        assert!(["6", "five", "=>3", "4..2", ">"].iter().all(|text| parse_rating(text).is_none()));
    }
}
