//! The names that a library gives a meaning: its concepts, its locations and the owner's own words.

use std::collections::HashMap;

use anyhow::Result;

use super::NamedConcept;
use super::dates::Calendar;
use super::word_lists::list_number_forms;
use crate::database::{ConceptId, Store, TextColumn, TextPattern};
use crate::models::loading::load_models;
use crate::search::tokens::{fold_text, fold_whole_name};

/// The concepts by each folded name. `Rose (People)` is also listed under `rose`.
pub struct ConceptNames(HashMap<String, Vec<ConceptId>>);

impl ConceptNames {
    pub fn load(store: &Store) -> Result<Self> {
        let mut concepts: HashMap<String, Vec<ConceptId>> = HashMap::new();
        for (name, concept) in store.concepts().list_name_keys()? {
            let unqualified = name.strip_suffix(')').and_then(|name| Some(name.rsplit_once(" (")?.0));
            for name in unqualified.into_iter().chain([name.as_str()]) {
                concepts.entry(fold_text(name)).or_default().push(concept);
            }
        }
        concepts.values_mut().for_each(|ids| {
            ids.sort_unstable();
            ids.dedup();
        });
        Ok(Self(concepts))
    }
}

pub struct Lexicon<'a> {
    pub store: &'a Store,
    pub calendar: Calendar,
    concept_names: &'a ConceptNames,
    /// Whether the model takes a word for something that a photo can show.
    is_visible: &'a dyn Fn(&str) -> Result<bool>,
}

impl<'a> Lexicon<'a> {
    pub fn new(
        store: &'a Store,
        concept_names: &'a ConceptNames,
        is_southern: bool,
        is_visible: &'a dyn Fn(&str) -> Result<bool>,
    ) -> Self {
        let today = jiff::tz::TimeZone::system().to_datetime(jiff::Timestamp::now()).date();
        Self { store, calendar: Calendar { today, is_southern }, concept_names, is_visible }
    }

    /// Returns the concepts that are called `name`, or else the literal ones that it is the plural or singular of.
    pub fn find_concepts(&self, name: &str) -> Result<Vec<NamedConcept>> {
        let forms = list_number_forms(&fold_text(name));
        let Some((index, ids)) =
            forms.iter().enumerate().find_map(|(index, form)| Some((index, self.concept_names.0.get(form)?)))
        else {
            return Ok(Vec::new());
        };
        let concepts = ids.iter().filter_map(|&id| self.load_concept(id).transpose()).collect::<Result<Vec<_>>>()?;
        Ok(concepts.into_iter().filter(|concept| index == 0 || concept.is_literal).collect())
    }

    fn load_concept(&self, id: ConceptId) -> Result<Option<NamedConcept>> {
        let Some(concept) = self.store.concepts().find_by_id(id)? else { return Ok(None) };
        let confidence = load_models(self.store, Some(id))?.pop().map(|(_, model)| model.confidence);
        let is_built_in = concept.built_in.is_some();
        let is_person = self.store.people().find_by_concept(id)?.is_some();
        let is_literal = match &confidence {
            _ if is_person => false,
            Some(confidence) => confidence.name.is_some(),
            None => is_built_in || concept.added || self.store.findings().is_tag_concept(id)?,
        };
        let is_learned = is_person
            || confidence.is_some_and(|confidence| confidence.learned.is_some() && !confidence.is_suggestion_only);
        Ok(Some(NamedConcept { id, name: concept.name, is_built_in, is_literal, is_learned }))
    }

    pub fn is_location(&self, name: &str) -> Result<bool> {
        let pattern = TextPattern { tokens: fold_whole_name(name), is_prefix: false };
        self.store.search_text().has_match(&[TextColumn::Location], pattern)
    }

    /// Whether `word` occurs in what the owner wrote, and means nothing visible.
    pub fn is_owner_name(&self, word: &str) -> Result<bool> {
        use TextColumn::{Camera, Caption, File, Folder, Keyword, Title};
        let pattern = TextPattern { tokens: fold_text(word), is_prefix: false };
        Ok(self.store.search_text().has_match(&[Keyword, Title, Caption, File, Folder, Camera], pattern)?
            && !(self.is_visible)(word)?)
    }
}
