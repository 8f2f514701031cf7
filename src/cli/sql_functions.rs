//! The bodies of `scores`, `search` and `similarity` in `sql`. Each loads what it needs on its first call.

use std::collections::HashMap;

use anyhow::Result;
use photogloss_algorithms::matrix::normalize;
use serde_json::{Value, json};

use crate::config::Config;
use crate::database::{FileId, PhotoFilter, PhotoSelection, RowProvider, SimilarityProvider, SqlFunctions, Store};
use crate::models::chunk::CHUNK_SIZE;
use crate::models::primary_descriptor::select_primary_descriptor;
use crate::plugin_host::registry::PluginRegistry;
use crate::scoring::explanation::Explainer;
use crate::search::{Hit, MatchQuery, Query, RankingMode, SearchCache, Searcher};

pub fn create_sql_functions(config: &Config) -> SqlFunctions {
    SqlFunctions {
        scores: create_score_provider(config.clone()),
        search: create_search_provider(config.clone()),
        similarity: create_similarity_provider(config.clone()),
    }
}

fn get_or_try_insert<T>(slot: &mut Option<T>, create: impl FnOnce() -> Result<T>) -> Result<&mut T> {
    Ok(match slot {
        Some(value) => value,
        empty => empty.insert(create()?),
    })
}

fn create_score_provider(config: Config) -> RowProvider {
    let mut slot = None;
    Box::new(move |name, selection| {
        let explainer = get_or_try_insert(&mut slot, || Explainer::new(config.clone()))?;
        let concept = explainer.store.concepts().get_by_name(name)?;
        let photos = explainer.store.photos().list_selected(selection, CHUNK_SIZE)?;
        let pictures: Vec<_> = photos.iter().map(|&(_, picture, _)| picture).collect();
        let mut rows = Vec::new();
        for ((id, _, path), explanation) in photos.iter().zip(explainer.explain(concept.id, &pictures)?) {
            let mut experts: Vec<_> =
                explanation.experts.iter().filter(|expert| expert.weight > 0.0).map(Some).collect();
            if experts.is_empty() {
                experts.push(None);
            }
            rows.extend(experts.into_iter().map(|expert| {
                vec![
                    json!(id),
                    json!(path),
                    json!(concept.name),
                    json!(expert.map(|expert| &expert.expert)),
                    json!(expert.map(|expert| expert.weight)),
                    json!(expert.map(|expert| expert.score)),
                    json!(explanation.fused_score),
                    json!(explanation.confidence),
                    json!(explanation.annotated),
                    json!(explanation.decision),
                ]
            }));
        }
        Ok(rows)
    })
}

/// A join calls it once for each photo, so the results of each query are kept.
fn create_search_provider(config: Config) -> RowProvider {
    let (mut slot, cache, mut results) = (None, SearchCache::default(), HashMap::<String, IndexedHits>::new());
    Box::new(move |text, selection| {
        if !results.contains_key(text) {
            let (store, plugins) = get_or_try_insert(&mut slot, || {
                Ok((Store::open(&config.database)?, PluginRegistry::discover(&config)?))
            })?;
            let searcher =
                Searcher { config: &config, store, plugins, cache: &cache, ranking_mode: RankingMode::Exact };
            let query = Query::Matches(MatchQuery { text: text.into(), ..MatchQuery::default() });
            results.insert(
                text.into(),
                IndexedHits::new(searcher.search(&query, &PhotoFilter::default(), 0..usize::MAX)?.hits),
            );
        }
        Ok(results[text].select_rows(selection))
    })
}

struct IndexedHits {
    hits: Vec<Hit>,
    indices_by_id: HashMap<FileId, usize>,
    indices_by_path: HashMap<String, usize>,
}

impl IndexedHits {
    fn new(hits: Vec<Hit>) -> Self {
        let indices_by_id = hits.iter().map(|hit| hit.id).zip(0..).collect();
        Self { indices_by_path: hits.iter().map(|hit| hit.path.clone()).zip(0..).collect(), indices_by_id, hits }
    }

    fn select_rows(&self, selection: &PhotoSelection) -> Vec<Vec<Value>> {
        let indices = match selection {
            PhotoSelection::Id(id) => self.indices_by_id.get(id).map_or(0..0, |&index| index..index + 1),
            PhotoSelection::Path(path) => self.indices_by_path.get(path).map_or(0..0, |&index| index..index + 1),
            PhotoSelection::After(id) => self.indices_by_id.get(id).map_or(0, |index| index + 1)..self.hits.len(),
        };
        let create_row = |index: usize| {
            let Hit { id, path, score, reasons, stack_size, video_offset_seconds, .. } = &self.hits[index];
            let score = (f64::from(*score) * 1e6).round() / 1e6;
            vec![
                json!(id),
                json!(path),
                json!(index + 1),
                json!(score),
                json!(reasons.join(", ")),
                json!(stack_size.unwrap_or(1)),
                json!(video_offset_seconds),
            ]
        };
        indices.take(CHUNK_SIZE).map(create_row).collect()
    }
}

fn create_similarity_provider(config: Config) -> SimilarityProvider {
    let mut slot = None;
    Box::new(move |first, second| {
        let (store, descriptor) = get_or_try_insert(&mut slot, || {
            let store = Store::open(&config.database)?;
            let descriptor = select_primary_descriptor(&config, &store.descriptors().list_active()?).cloned();
            Ok((store, descriptor))
        })?;
        let locations = store.photos().locate(first)?.zip(store.photos().locate(second)?);
        let Some((descriptor, (first, second))) = descriptor.as_ref().zip(locations) else { return Ok(None) };
        let vectors = store.features().read_vectors(descriptor, &[first.picture, second.picture])?;
        let rows = vectors.get_row(0).zip(vectors.get_row(1));
        Ok(rows.map(|(first, second)| (f64::from(normalize(first).dot(&normalize(second))) * 1e6).round() / 1e6))
    })
}
