//! Finds the photos that match a query, and orders them.

mod catalogue;
mod description;
mod matches;
mod terms;
mod visual;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;

pub use self::catalogue::Catalogue;
use self::matches::Matches;
use self::terms::Evaluator;
use super::query::{ConceptNames, Expression, Lexicon, parse_query};
use super::text_hits::find_text_offset;
use super::{Hit, SearchResults, Searcher, refresh_text_index, select_first_by};
use crate::database::{SavedSearch, StateKey};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum SortOrder {
    /// The surest first, and among equals the newest
    #[default]
    Relevance,
    Newest,
    Oldest,
}

#[derive(Clone, Debug, Default)]
pub struct MatchQuery {
    pub text: String,
    pub sort_order: SortOrder,
    /// Every matching file is a result, and not only the best of each stack.
    pub expands_stacks: bool,
}

impl Searcher<'_> {
    pub(super) fn find_matches(&self, query: &MatchQuery, ranks: Range<usize>) -> Result<SearchResults> {
        let catalogue = self.load_catalogue()?;
        let expression = self.parse_query(&catalogue, &query.text)?;
        let mut indices = Vec::from_iter(0..catalogue.files.len());
        let mut matches = Evaluator { searcher: self, catalogue: &catalogue, scope: &indices }.evaluate(&expression)?;
        indices.retain(|&index| matches.contains(index));
        if !query.expands_stacks && !expression.has_stack_term() {
            collapse_stacks(&catalogue, &mut matches, &mut indices);
        }
        let (total, files, confidences) = (indices.len(), &catalogue.files, &matches.confidences);
        let compare = |&left: &usize, &right: &usize| {
            let newest_first = (files[right].time, right).cmp(&(files[left].time, left));
            match query.sort_order {
                SortOrder::Relevance => confidences[right].total_cmp(&confidences[left]).then(newest_first),
                SortOrder::Newest => newest_first,
                SortOrder::Oldest => newest_first.reverse(),
            }
        };
        let create_hit = |index: usize| {
            let video_offset_seconds = match matches.video_offsets.get(&index) {
                None if catalogue.videos.contains_key(&index) => {
                    find_text_offset(self.store, files[index].picture, &expression)?
                }
                offset => offset.copied(),
            };
            Ok(Hit {
                reasons: matches.list_reasons(index),
                stack_id: catalogue.stack_positions[index].map(|position| position.stack),
                stack_size: catalogue.stack_positions[index].map(|position| position.size),
                video_offset_seconds,
                ..Hit::new(files[index].id, confidences[index])
            })
        };
        let selected = select_first_by(indices, ranks.end, compare).into_iter().skip(ranks.start);
        let hits = selected.map(create_hit).collect::<Result<_>>()?;
        Ok(SearchResults {
            total,
            hits: self.add_summaries(hits)?,
            query: Some(query.text.clone()),
            interpretation: Some(expression.to_string()),
        })
    }

    /// Stores `search`, unless its query is invalid.
    pub fn save_search(&self, search: &SavedSearch) -> Result<()> {
        let catalogue = self.load_catalogue()?;
        // Parsing first keeps the model's work out of the transaction. The second time finds a reference to itself.
        self.parse_query(&catalogue, &search.query)?;
        self.store.write_durably(|| {
            self.store.saved_searches().set(search)?;
            let concept_names = self.load_concept_names()?;
            parse_query(&Lexicon::new(self.store, &concept_names, false, &|_| Ok(true)), &search.query).map(drop)
        })
    }

    fn load_catalogue(&self) -> Result<Arc<Catalogue>> {
        refresh_text_index(self.store)?;
        let keys = [StateKey::PhotoCount, StateKey::ReadCount, StateKey::StacksVersion];
        let key = keys.into_iter().map(|key| self.store.state().get(key)).collect::<Result<_>>()?;
        self.cache.catalogue.get_or_build(key, || Catalogue::load(self.store))
    }

    fn load_concept_names(&self) -> Result<Arc<ConceptNames>> {
        let key = self.store.state().get(StateKey::InputsVersion)?;
        self.cache.concept_names.get_or_build(key, || ConceptNames::load(self.store))
    }

    fn parse_query(&self, catalogue: &Catalogue, text: &str) -> Result<Expression> {
        let (concept_names, is_visible) = (self.load_concept_names()?, |word: &str| self.is_visible_word(word));
        parse_query(&Lexicon::new(self.store, &concept_names, catalogue.is_southern, &is_visible), text)
    }
}

/// Keeps the best matching file of each stack in `indices`, with the highest confidence of the stack.
fn collapse_stacks(catalogue: &Catalogue, matches: &mut Matches, indices: &mut Vec<usize>) {
    let mut best_by_stack = HashMap::new();
    indices.retain(|&index| {
        let Some(position) = catalogue.stack_positions[index] else { return true };
        let (best, confidence) = best_by_stack.entry(position.stack).or_insert(((position.rank, index), 0.0));
        (*best, *confidence) = ((position.rank, index).min(*best), matches.confidences[index].max(*confidence));
        false
    });
    for ((_, index), confidence) in best_by_stack.into_values() {
        matches.confidences[index] = confidence;
        indices.push(index);
    }
}
