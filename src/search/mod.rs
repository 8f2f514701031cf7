//! Finds the photos that match a query, or ranks all photos or their blocks.

mod blocks;
mod cache;
mod concept;
pub mod export;
mod frames;
mod matching;
mod misreading;
mod quantized;
mod query;
mod questions;
mod similarity;
mod text_hits;
mod text_index;
mod tokens;
mod vectors;

use std::cmp::Ordering;
use std::collections::HashMap;
use std::ops::Range;
use std::path::PathBuf;

use anyhow::Result;
use photogloss_sdk::BLOCKS;
use serde::Serialize;

pub use self::cache::SearchCache;
pub use self::concept::RankingMode;
use self::frames::{find_best_frame, find_frames, list_frame_pictures};
pub use self::matching::{MatchQuery, SortOrder};
pub use self::query::{parse_date_prefix, prepend_filter};
pub use self::text_hits::mark_text_hits;
pub use self::text_index::refresh_text_index;
use crate::config::Config;
use crate::database::{ConceptId, FileId, PhotoFile, PhotoFilter, PhotoSummary, PictureId, StackId, StateKey, Store};
use crate::plugin_host::registry::PluginRegistry;

/// Ranks a photo last when it cannot be scored, for example because it has no features yet.
const MISSING_SCORE: f32 = -1e6;
/// Excludes a photo from the results.
const EXCLUDED_SCORE: f32 = f32::NEG_INFINITY;

/// A score for each file, and the offset at which each video has its score.
type FileScores = (Vec<f32>, HashMap<FileId, f64>);

pub enum Query {
    Matches(MatchQuery),
    Ranking(Ranking),
}

/// An order of all photos, with one file for each picture.
pub enum Ranking {
    /// Every photo, by date.
    Newest,
    Text(String),
    SimilarToPicture(PictureId),
    /// Similarity to a photo that is not in the library.
    SimilarToFile(PathBuf),
    Concept(ConceptId),
    Blocks(ConceptId),
    /// The photos whose labels would be most informative for the concept.
    Questions(ConceptId),
    /// Only the photos that are annotated with the concept, by confidence.
    Annotated(ConceptId),
}

#[derive(Debug, Default, Serialize)]
pub struct SearchResults {
    /// The number of results, including those outside the requested range.
    pub total: usize,
    pub hits: Vec<Hit>,
    /// The text of a `MatchQuery`, with the filter as fields.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub query: Option<String>,
    /// How that was read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interpretation: Option<String>,
}

#[derive(Debug, Default, Serialize)]
pub struct Hit {
    pub path: String,
    /// Higher is better.
    pub score: f32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub block: Option<usize>,
    /// As in the `photos` view.
    pub id: FileId,
    pub taken_at: Option<String>,
    /// Why it matches.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reasons: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stack_id: Option<StackId>,
    /// The number of files in its stack.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stack_size: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration_seconds: Option<f64>,
    /// When in a video it matches.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub video_offset_seconds: Option<f64>,
}

impl Hit {
    fn new(id: FileId, score: f32) -> Self {
        Self { id, score, ..Self::default() }
    }
}

pub struct Searcher<'a> {
    pub config: &'a Config,
    pub store: &'a Store,
    pub plugins: &'a PluginRegistry,
    pub cache: &'a SearchCache,
    pub ranking_mode: RankingMode,
}

impl Searcher<'_> {
    /// Returns the results in the range `ranks`, where rank 0 is the first.
    pub fn search(&self, query: &Query, filter: &PhotoFilter, ranks: Range<usize>) -> Result<SearchResults> {
        match query {
            Query::Matches(query) => {
                self.find_matches(&MatchQuery { text: prepend_filter(filter, &query.text), ..*query }, ranks)
            }
            Query::Ranking(ranking) => self.rank_photos(ranking, filter, ranks),
        }
    }

    fn rank_photos(&self, ranking: &Ranking, filter: &PhotoFilter, ranks: Range<usize>) -> Result<SearchResults> {
        let files_key = (
            self.store.state().get(StateKey::PhotoCount)?,
            self.store.state().get(StateKey::ReadCount)?,
            filter.clone(),
        );
        let files = self.cache.files.get_or_build(files_key, || self.store.photos().list_representatives(filter))?;
        if files.is_empty() {
            return Ok(SearchResults::default());
        }
        let (mut scores, offsets) = self.compute_scores(ranking, &files, ranks.end)?;
        scores.iter_mut().filter(|score| score.is_nan()).for_each(|score| *score = MISSING_SCORE);
        let scores_per_photo = if matches!(ranking, Ranking::Blocks(_)) { BLOCKS } else { 1 };
        let total = scores.iter().filter(|&&score| score > EXCLUDED_SCORE).count();
        let top_indices =
            select_top_indices(&scores, ranks.end.min(total)).split_off(ranks.start.min(ranks.end).min(total));
        let create_hit = |index: usize| {
            let id = files[index / scores_per_photo].id;
            Hit {
                block: (scores_per_photo > 1).then_some(index % scores_per_photo),
                video_offset_seconds: offsets.get(&id).copied(),
                ..Hit::new(id, scores[index])
            }
        };
        let hits = self.add_summaries(top_indices.into_iter().map(create_hit).collect())?;
        Ok(SearchResults { total, hits, ..SearchResults::default() })
    }

    /// Drops the hits whose file has been deleted meanwhile.
    fn add_summaries(&self, hits: Vec<Hit>) -> Result<Vec<Hit>> {
        let summaries = self.store.photos().list_summaries(&Vec::from_iter(hits.iter().map(|hit| hit.id)))?;
        let complete_hit = |hit: Hit| {
            let PhotoSummary { path, taken_at, duration_seconds } = summaries.get(&hit.id)?.clone();
            Some(Hit { path, taken_at, duration_seconds, ..hit })
        };
        Ok(hits.into_iter().filter_map(complete_hit).collect())
    }

    fn compute_scores(&self, ranking: &Ranking, files: &[PhotoFile], limit: usize) -> Result<FileScores> {
        let list_pictures = || Vec::from_iter(files.iter().map(|file| file.picture));
        let score_listed_files = |confidences: HashMap<FileId, f32>| {
            files.iter().map(|file| confidences.get(&file.id).copied().unwrap_or(EXCLUDED_SCORE)).collect()
        };
        let annotations = self.store.annotations();
        Ok(match ranking {
            Ranking::Newest => (score_by_date(files), HashMap::new()),
            Ranking::Text(text) => self.score_frames(files, |pictures| self.score_by_text(text, pictures, limit))?,
            Ranking::SimilarToPicture(picture) => {
                self.score_frames(files, |pictures| self.score_by_picture(*picture, pictures, limit))?
            }
            Ranking::SimilarToFile(file) => {
                self.score_frames(files, |pictures| self.score_by_file(file, pictures, limit))?
            }
            Ranking::Questions(concept) if self.store.people().find_by_concept(*concept)?.is_some() => {
                (score_listed_files(annotations.list_suggestions(*concept)?), HashMap::new())
            }
            Ranking::Concept(concept)
                if self.store.findings().is_tag_concept(*concept)?
                    || self.store.people().find_by_concept(*concept)?.is_some() =>
            {
                self.compute_scores(&Ranking::Annotated(*concept), files, limit)?
            }
            Ranking::Concept(concept) => self.score_by_concept(*concept, files, limit)?,
            Ranking::Blocks(concept) => (self.score_blocks(*concept, &list_pictures())?, HashMap::new()),
            Ranking::Questions(concept) => (self.score_questions(*concept, &list_pictures(), limit)?, HashMap::new()),
            Ranking::Annotated(concept) => {
                (score_listed_files(annotations.list_confidences(*concept)?), annotations.list_video_offsets(*concept)?)
            }
        })
    }

    /// Gives `score_pictures` the pictures of `files` and of their frames. `files` has one for each picture, in their order.
    fn score_frames(
        &self,
        files: &[PhotoFile],
        score_pictures: impl FnOnce(&[PictureId]) -> Result<Vec<f32>>,
    ) -> Result<FileScores> {
        let frames = self.store.frames().list_all()?;
        let pictures = list_frame_pictures(files, &frames);
        let (picture_scores, mut offsets, mut index) = (score_pictures(&pictures)?, HashMap::new(), 0);
        let get_score = |file: &PhotoFile| {
            index += pictures[index..].iter().take_while(|&&picture| picture < file.picture).count();
            let best = find_best_frame(find_frames(&frames, file.picture), &pictures, &picture_scores);
            offsets.extend(best.map(|(_, offset)| (file.id, offset)));
            best.map_or(picture_scores[index], |(score, _)| score)
        };
        Ok((files.iter().map(get_score).collect(), offsets))
    }
}

/// Scores each photo by the number of older photos, since an `f32` cannot hold a timestamp exactly.
fn score_by_date(files: &[PhotoFile]) -> Vec<f32> {
    let mut order: Vec<(i64, usize)> = files.iter().map(|file| file.time).zip(0..).collect();
    order.sort_unstable();
    let mut scores = vec![0.0; files.len()];
    order.into_iter().enumerate().for_each(|(older_count, (_, index))| scores[index] = older_count as f32);
    scores
}

/// The indices of the `count` highest scores, in descending order of score. Ties are in index order.
fn select_top_indices(scores: &[f32], count: usize) -> Vec<usize> {
    let compare = |left: &usize, right: &usize| scores[*right].total_cmp(&scores[*left]).then(left.cmp(right));
    select_first_by((0..scores.len()).collect(), count, compare)
}

/// The first `count` of `indices` in the order of `compare`.
fn select_first_by(mut indices: Vec<usize>, count: usize, compare: impl Fn(&usize, &usize) -> Ordering) -> Vec<usize> {
    if count < indices.len() {
        indices.select_nth_unstable_by(count, &compare);
        indices.truncate(count);
    }
    indices.sort_unstable_by(compare);
    indices
}

#[cfg(test)]
mod tests {
    use super::*;
    use photogloss_algorithms::matrix::argsort_descending;

    #[test]
    fn top_indices_are_a_prefix_of_the_full_sort() {
        let mut random = fastrand::Rng::with_seed(1);
        let scores: Vec<f32> = (0..200).map(|_| f32::from(random.u8(..20))).collect();
        for count in [0, 1, 17, 199, 200] {
            assert_eq!(select_top_indices(&scores, count), argsort_descending(&scores)[..count]);
        }
    }
}
