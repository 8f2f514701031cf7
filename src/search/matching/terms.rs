//! Evaluates an expression, and the terms that need no model.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use anyhow::Result;

use super::catalogue::Catalogue;
use super::matches::Matches;
use crate::database::{FileId, TextColumn, TextPattern};
use crate::search::Searcher;
use crate::search::misreading::{TolerantPhrase, split_indexed_text};
use crate::search::query::{Expression, NamedConcept, Term, list_number_forms};
use crate::search::tokens::{fold_text, fold_whole_name};

/// The columns that plain words match, each with how surely a word there says what the photo is of.
pub const PLAIN_COLUMNS: [(TextColumn, f32); 8] = [
    (TextColumn::Keyword, 1.0),
    (TextColumn::Title, 0.9),
    (TextColumn::Caption, 0.9),
    (TextColumn::File, 0.8),
    (TextColumn::Text, 0.8),
    (TextColumn::Folder, 0.7),
    (TextColumn::Attribute, 0.7),
    (TextColumn::Camera, 0.6),
];

/// The confidence of a match with a misread letter or a dropped space, relative to an exact one.
const MISREAD_FACTOR: f32 = 0.5;

pub struct Evaluator<'a> {
    pub searcher: &'a Searcher<'a>,
    pub catalogue: &'a Catalogue,
    /// The indices of the files that the rest of the query leaves, in ascending order. The result for others is arbitrary.
    pub scope: &'a [usize],
}

impl Evaluator<'_> {
    pub fn create_matches(&self, confidence: f32) -> Matches {
        Matches::from_constant(self.catalogue.files.len(), confidence)
    }

    pub fn evaluate(&self, expression: &Expression) -> Result<Matches> {
        match expression {
            Expression::All(operands) => self.evaluate_conjunction(operands),
            Expression::Any(operands) => operands
                .iter()
                .try_fold(self.create_matches(0.0), |matches, operand| Ok(matches.unite(self.evaluate(operand)?))),
            Expression::Not(operand) => self.evaluate(operand).map(Matches::negate),
            Expression::Term(term) => self.evaluate_term(term),
        }
    }

    /// The cheap operands go first, and narrow the scope of the others.
    fn evaluate_conjunction(&self, operands: &[Expression]) -> Result<Matches> {
        let mut ordered = Vec::from_iter(operands.iter().enumerate());
        ordered.sort_by_key(|(_, operand)| operand.estimate_cost());
        let (mut scope, mut results) = (self.scope.to_vec(), BTreeMap::new());
        for (position, operand) in ordered {
            let matches = Evaluator { scope: &scope, ..*self }.evaluate(operand)?;
            scope.retain(|&index| matches.contains(index));
            results.insert(position, matches);
        }
        Ok(results.into_values().reduce(Matches::intersect).unwrap_or_else(|| self.create_matches(1.0)))
    }

    /// A library is scanned by directory, so the files of one period tend to have adjacent ids.
    fn get_scope_ids(&self) -> RangeInclusive<FileId> {
        let get_id = |index: Option<&usize>| index.map_or(FileId(0), |&index| self.catalogue.files[index].id);
        get_id(self.scope.first())..=get_id(self.scope.last())
    }

    fn evaluate_term(&self, term: &Term) -> Result<Matches> {
        let (mut matches, photos, files) =
            (self.create_matches(0.0), self.searcher.store.photos(), &self.catalogue.files);
        let select_indices =
            |is_match: &dyn Fn(usize) -> bool| Vec::from_iter((0..files.len()).filter(|&index| is_match(index)));
        let mut add_indices =
            |indices: Vec<usize>| matches.add_evidence(term.to_string(), indices.into_iter().map(|index| (index, 1.0)));
        match term {
            Term::Description(description) => return self.evaluate_description(description),
            Term::Name { text, concepts, is_location } => {
                concepts.iter().try_for_each(|concept| self.add_annotations(&mut matches, concept, true))?;
                if *is_location {
                    let evidence = self.find_text(TextColumn::Location, text)?.into_iter().map(|index| (index, 1.0));
                    matches.add_evidence(format!("location {text}"), evidence);
                }
                self.add_plain_text(&mut matches, text, false, |_| true)?;
                self.remove_rejected(&mut matches, concepts)?;
            }
            Term::Concept(concept) => self.add_annotations(&mut matches, concept, true)?,
            Term::Date { filter, text } => {
                let contains = filter.create_predicate();
                add_indices(select_indices(&|index| contains(files[index].time)));
                let is_naming = |column| [TextColumn::Keyword, TextColumn::Title, TextColumn::Folder].contains(&column);
                text.iter().try_for_each(|text| self.add_plain_text(&mut matches, text, false, is_naming))?;
            }
            Term::Text { columns, value, .. } => {
                columns.iter().try_for_each(|&column| self.find_text(column, value).map(&mut add_indices))?;
                if columns.contains(&TextColumn::Text) && !value.ends_with('*') {
                    self.add_misread_text(&mut matches, value, &self.find_text(TextColumn::Text, value)?, 1.0)?;
                }
            }
            Term::Directory(directory) => add_indices(self.find_indices(photos.list_in_subtree(directory)?)),
            Term::Person(person) => {
                let faces = self.searcher.store.people().list_photos(*person)?;
                add_indices(self.find_indices(faces.iter().map(|&(file, _)| file).collect()));
                let offsets =
                    faces.into_iter().filter_map(|(file, offset)| self.catalogue.find_index(file).zip(offset));
                matches.add_video_offsets(offsets);
            }
            Term::Rating(range) => add_indices(select_indices(&|index| range.contains(&files[index].rating))),
            Term::FileType(name) => match name.as_str() {
                "photo" | "video" => add_indices(select_indices(&|index| {
                    self.catalogue.videos.contains_key(&index) == (name == "video")
                })),
                "raw" => add_indices(select_indices(&|index| files[index].is_raw)),
                _ => {
                    let synonyms = [["jpeg", "jpg"], ["heic", "heif"], ["tif", "tiff"]]
                        .into_iter()
                        .find(|pair| pair.contains(&name.as_str()));
                    for extension in synonyms.map_or(vec![name.as_str()], Vec::from) {
                        add_indices(self.find_indices(photos.list_with_extension(extension)?));
                    }
                }
            },
            Term::Stack(stack) => add_indices(select_indices(&|index| {
                self.catalogue.stack_positions[index].is_some_and(|position| position.stack == *stack)
            })),
        }
        Ok(matches)
    }

    fn find_indices(&self, files: Vec<FileId>) -> Vec<usize> {
        files.into_iter().filter_map(|file| self.catalogue.find_index(file)).collect()
    }

    /// The files whose `column` contains `value`, which is a prefix if it ends in `*`.
    fn find_text(&self, column: TextColumn, value: &str) -> Result<Vec<usize>> {
        let tokens = if column == TextColumn::Location { fold_whole_name(value) } else { fold_text(value) };
        let pattern = TextPattern { tokens, is_prefix: value.ends_with('*') };
        Ok(self.find_indices(self.searcher.store.search_text().list_matches(
            column,
            &[pattern],
            self.get_scope_ids(),
        )?))
    }

    /// Adds the files that have `text` in one of the `PLAIN_COLUMNS` that `is_searched` accepts.
    pub fn add_plain_text(
        &self,
        matches: &mut Matches,
        text: &str,
        ignores_number: bool,
        is_searched: impl Fn(TextColumn) -> bool,
    ) -> Result<()> {
        let forms = list_number_forms(&fold_text(text)).into_iter();
        let patterns = Vec::from_iter(forms.map(|tokens| TextPattern { tokens, is_prefix: false }));
        for (column, confidence) in PLAIN_COLUMNS.into_iter().filter(|&(column, _)| is_searched(column)) {
            // The keyword "Biscuit" is not about biscuits.
            let patterns = if ignores_number && column != TextColumn::Keyword { &patterns[..] } else { &patterns[..1] };
            // The name of the only root would match every photo.
            let has_root_name = column == TextColumn::Folder && self.catalogue.root_count > 1;
            let searched_column = if has_root_name { TextColumn::Path } else { column };
            let files =
                self.searcher.store.search_text().list_matches(searched_column, patterns, self.get_scope_ids())?;
            let indices = self.find_indices(files);
            if column == TextColumn::Text {
                self.add_misread_text(matches, text, &indices, confidence)?;
            }
            matches.add_evidence(
                format!("{} “{text}”", column.get_name()),
                indices.into_iter().map(|index| (index, confidence)),
            );
        }
        Ok(())
    }

    /// Adds the files whose text lines nearly have `text`, except `exact_indices`, which are sorted.
    fn add_misread_text(
        &self,
        matches: &mut Matches,
        text: &str,
        exact_indices: &[usize],
        confidence: f32,
    ) -> Result<()> {
        let phrase = TolerantPhrase::new(text);
        let is_match = |stored: &str| phrase.find_matches(&split_indexed_text(stored)).next().is_some();
        let files =
            self.searcher.store.search_text().filter_text_matches(&phrase.list_candidate_patterns(), is_match)?;
        let indices = self.find_indices(files).into_iter().filter(|index| exact_indices.binary_search(index).is_err());
        matches.add_evidence(format!("text like “{text}”"), indices.map(|index| (index, MISREAD_FACTOR * confidence)));
        Ok(())
    }

    /// Adds the files that `concept` annotates. Its model's annotations count only with `includes_predictions`.
    pub fn add_annotations(
        &self,
        matches: &mut Matches,
        concept: &NamedConcept,
        includes_predictions: bool,
    ) -> Result<()> {
        // In the order of `list_with_sources`.
        let mut evidence_by_kind = ["label", "keyword", "tag", "concept"].map(|kind| (kind, Vec::new()));
        for (file, confidence, source) in self.searcher.store.annotations().list_with_sources(
            concept.id,
            includes_predictions,
            self.get_scope_ids(),
        )? {
            evidence_by_kind[usize::from(source)]
                .1
                .extend(self.catalogue.find_index(file).map(|index| (index, confidence)));
        }
        for (kind, evidence) in evidence_by_kind {
            matches.add_evidence(format!("{kind} “{}”", concept.name), evidence);
        }
        if !self.catalogue.videos.is_empty() {
            let offsets = self.searcher.store.annotations().list_video_offsets(concept.id)?.into_iter();
            matches.add_video_offsets(
                offsets.filter_map(|(file, offset)| Some((self.catalogue.find_index(file)?, offset))),
            );
        }
        Ok(())
    }

    pub fn remove_rejected(&self, matches: &mut Matches, concepts: &[NamedConcept]) -> Result<()> {
        for concept in concepts {
            matches.remove(self.find_indices(self.searcher.store.annotations().list_rejected(concept.id)?));
        }
        Ok(())
    }
}
