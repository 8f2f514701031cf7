//! `/api/search` and `/api/searches`.

use std::collections::HashSet;
use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use axum::response::Response;
use serde::Deserialize;

use super::Api;
use crate::database::{FileId, PhotoFilter, SavedSearch};
use crate::platform::path_text::path_from_text;
use crate::search::{MatchQuery, Query, Ranking, RankingMode, Searcher, SortOrder, parse_date_prefix};
use crate::web::extract::{JsonBody, QueryString};
use crate::web::response::create_json_response;

const DEFAULT_LIMIT: usize = 100;
const MAX_LIMIT: usize = 10_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SearchParameters {
    text: Option<String>,
    /// `false` ranks the whole library by `text`.
    threshold: Option<bool>,
    sort: Option<SortOrder>,
    #[serde(default)]
    expand_stacks: bool,
    like: Option<FileId>,
    concept: Option<String>,
    show: Option<ConceptView>,
    from: Option<String>,
    to: Option<String>,
    folder: Option<String>,
    #[serde(default)]
    offset: usize,
    limit: Option<usize>,
}

/// The values of the `show` parameter.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum ConceptView {
    Annotated,
    Best,
    /// `Best` without the labelled photos.
    New,
    Questions,
    Blocks,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SavedSearchChange {
    Save(SavedSearch),
    Remove(String),
}

impl SearchParameters {
    fn parse_filter(&self) -> Result<PhotoFilter> {
        let parse_date = |text: &str| parse_date_prefix(text).with_context(|| format!("invalid date “{text}”"));
        Ok(PhotoFilter {
            from: self.from.as_deref().map(parse_date).transpose()?,
            to: self.to.as_deref().map(parse_date).transpose()?,
            directory: self.folder.as_deref().map(path_from_text),
        })
    }

    fn parse_ranks(&self) -> Result<Range<usize>> {
        match self.limit.unwrap_or(DEFAULT_LIMIT) {
            limit @ 1..=MAX_LIMIT => Ok(self.offset..self.offset.saturating_add(limit)),
            limit => bail!("`limit` is {limit}; it must be from 1 to {MAX_LIMIT}"),
        }
    }

    fn get_ranking_mode(&self) -> RankingMode {
        match self.show {
            Some(ConceptView::Best | ConceptView::New | ConceptView::Questions) => RankingMode::Quick,
            _ => RankingMode::Exact,
        }
    }
}

impl Api {
    pub fn search_photos(self, QueryString(parameters): QueryString<SearchParameters>) -> Result<Response> {
        let (filter, requested_ranks) = (parameters.parse_filter()?, parameters.parse_ranks()?);
        let excluded_photos = self.list_excluded_photos(&parameters)?;
        // Any excluded photo may rank above the requested range.
        let ranks = match excluded_photos.len() {
            0 => requested_ranks.clone(),
            excluded_count => 0..requested_ranks.end.saturating_add(excluded_count),
        };
        let skip_count = requested_ranks.start - ranks.start;
        let ranking_mode = parameters.get_ranking_mode();
        let query = self.parse_query(parameters)?;
        let search = |searcher: &Searcher| searcher.search(&query, &filter, ranks);
        let mut results = self.shared.search_engine.run(&self.shared.config, self.store, ranking_mode, search)?;
        let hits = results.hits.into_iter().filter(|hit| !excluded_photos.contains(&hit.id));
        results.hits = hits.skip(skip_count).take(requested_ranks.len()).collect();
        Ok(create_json_response(&results))
    }

    fn list_excluded_photos(&self, parameters: &SearchParameters) -> Result<HashSet<FileId>> {
        let (Some(name), Some(ConceptView::New)) = (&parameters.concept, parameters.show) else {
            return Ok(HashSet::new());
        };
        let (concept, labels) = (self.get_concept(name)?.id, self.store.labels());
        Ok(labels.list_photos(concept, true)?.into_iter().chain(labels.list_photos(concept, false)?).collect())
    }

    fn parse_query(&self, parameters: SearchParameters) -> Result<Query> {
        let SearchParameters { text, threshold, sort, expand_stacks, like, concept, show, .. } = parameters;
        let concept = concept.map(|name| self.get_concept(&name)).transpose()?;
        ensure!(text.as_ref().is_none_or(|text| !text.trim().is_empty()), "the search text is empty");
        ensure!(
            text.is_some() && threshold != Some(false) || sort.is_none() && !expand_stacks,
            "`sort` and `expand_stacks` require `text` and a threshold"
        );
        Ok(Query::Ranking(match (text, like, concept, show) {
            (None, None, None, None) => Ranking::Newest,
            (Some(text), None, None, None) if threshold == Some(false) => Ranking::Text(text),
            (Some(text), None, None, None) => {
                let sort_order = sort.unwrap_or_default();
                return Ok(Query::Matches(MatchQuery { text, sort_order, expands_stacks: expand_stacks }));
            }
            (None, Some(photo), None, None) => Ranking::SimilarToPicture(self.locate_photo(photo)?.picture),
            (None, None, Some(concept), view) => match view {
                None | Some(ConceptView::Best | ConceptView::New) => Ranking::Concept(concept.id),
                Some(ConceptView::Annotated) => Ranking::Annotated(concept.id),
                Some(ConceptView::Questions) => Ranking::Questions(concept.id),
                Some(ConceptView::Blocks) => Ranking::Blocks(concept.id),
            },
            _ => bail!("at most one of `text`, `like` and `concept` is allowed, and `show` requires `concept`"),
        }))
    }

    pub fn list_saved_searches(&self) -> Result<Response> {
        Ok(create_json_response(&self.store.saved_searches().list()?))
    }

    /// Responds with all saved searches.
    pub fn change_saved_search(self, JsonBody(change): JsonBody<SavedSearchChange>) -> Result<Response> {
        let Self { shared, store } = self;
        match change {
            SavedSearchChange::Remove(name) => store.write_durably(|| store.saved_searches().delete(&name))?,
            SavedSearchChange::Save(search) => {
                shared
                    .search_engine
                    .run(&shared.config, store, RankingMode::Exact, |searcher| searcher.save_search(&search))?;
            }
        }
        Self::open(shared)?.list_saved_searches()
    }
}
