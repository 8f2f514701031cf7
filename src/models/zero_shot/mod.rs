//! The log-odds that a photo shows a concept, from the concept's name alone. `constants.toml` has the formula.
//!
//! They are relative to the vocabulary, so they do not depend on the library's size or contents. A name's evidence
//! needs only its own words' scores. The whole vocabulary is scored only on the regions where the evidence is high.

mod competition;
mod term;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use ndarray::{ArcArray2, Array1, Array2, ArrayView2, Axis, s};
use photogloss_algorithms::matrix::{compute_dot_products, compute_mean_row, select_rows};
use photogloss_sdk::{MAX_TEXT_REGIONS, Rect};

use self::competition::Competition;
use self::term::Term;
use super::constants::CONSTANTS;
use super::embedding_space::EmbeddingSpace;
use super::name::ConceptName;
use super::regions::{BATCH_SIZE, locate_match};
use super::vocabulary::{Kind, WORDS, find_word_index};
use crate::database::regions::RegionRows;
use crate::database::{PictureId, Store, StoredDescriptor, Vectors};

/// One name's results for some pictures.
#[derive(Clone)]
pub struct NameScores {
    /// NaN for a picture without a vector.
    pub log_odds: Vec<f32>,
    /// Where a likely match is, by the picture's index. A scene or an activity has no box.
    pub rects: HashMap<usize, Rect>,
}

/// Scores several names at once. A view is the whole photo or one of its regions.
pub struct NameScorer {
    words: ArcArray2<f32>,
    region_descriptor: Option<StoredDescriptor>,
    /// Subtracted from the vectors of photos and of regions, since some words score high on any photo.
    photo_offset: Array1<f32>,
    region_offset: Array1<f32>,
    /// The names' words with their descendants, parents first, and then the added names.
    terms: Vec<Term>,
    /// A row for each of `terms`.
    directions: Array2<f32>,
    /// For each name, the indices in `terms` of its word and of its own direction.
    name_terms: Vec<Vec<usize>>,
}

/// One picture's scores before the competition.
struct Evidence {
    /// The rows of its views in the batch: the whole photo, and then any regions.
    view_rows: std::ops::Range<usize>,
    /// For each view and term, the highest score in the term's subtree.
    subtree_scores: Array2<f32>,
    /// For each term. The competition can only lower them.
    log_odds: Vec<f32>,
    /// The terms that need the competition, each with the row of its best view.
    candidates: Vec<(usize, usize)>,
}

impl NameScorer {
    pub fn new(space: &EmbeddingSpace, names: &[&ConceptName]) -> Self {
        let find_word = |name: &ConceptName| name.word.as_deref().and_then(find_word_index);
        let subtrees = names.iter().filter_map(|name| find_word(name)).flat_map(|word| &WORDS[word].subtree);
        let words = Vec::from_iter(subtrees.copied().collect::<BTreeSet<usize>>());
        let find_term = |word: usize| words.binary_search(&word).ok();
        let mut terms: Vec<Term> = words.iter().map(|&word| Term::from_word(word, find_term)).collect();
        let (mut directions, mut name_terms) = (select_rows(space.words.view(), &words), Vec::new());
        for name in names {
            let added_term = name.direction.as_ref().map(|direction| {
                directions.push_row(direction.view()).expect("a name has the dimension of its space");
                terms.push(Term::from_added_name(&space.words.dot(direction).to_vec()));
                terms.len() - 1
            });
            name_terms.push(find_word(name).and_then(find_term).into_iter().chain(added_term).collect());
        }
        let compute_offset =
            |reference: &Array2<f32>| compute_mean_row(reference.view()) * CONSTANTS.zero_shot.centring;
        Self {
            words: space.words.clone(),
            region_descriptor: space.regions.as_ref().map(|regions| regions.descriptor.clone()),
            photo_offset: compute_offset(&space.reference),
            region_offset: compute_offset(
                space.regions.as_ref().map_or(&space.reference, |regions| &regions.reference),
            ),
            terms,
            directions,
            name_terms,
        }
    }

    /// Returns the results of each name. `photos` has the vectors of `pictures` in the embedding space.
    pub fn score_pictures(&self, store: &Store, pictures: &[PictureId], photos: &Vectors) -> Result<Vec<NameScores>> {
        self.score_vectors(photos, |range| {
            let read_regions = |descriptor| store.features().read_vectors(descriptor, &pictures[range]);
            self.region_descriptor.as_ref().map(read_regions).transpose()
        })
    }

    /// `read_regions` returns the regions of a range of `photos`.
    pub fn score_vectors(
        &self,
        photos: &Vectors,
        read_regions: impl Fn(std::ops::Range<usize>) -> Result<Option<Vectors>>,
    ) -> Result<Vec<NameScores>> {
        let photo_count = photos.present.len();
        let empty = NameScores { log_odds: vec![f32::NAN; photo_count], rects: HashMap::new() };
        let mut results = vec![empty; self.name_terms.len()];
        for start in (0..photo_count).step_by(BATCH_SIZE) {
            let range = start..photo_count.min(start + BATCH_SIZE);
            let regions = read_regions(range.clone())?;
            let get_regions = |index: usize| {
                let values = regions.as_ref()?.get_row(index - start)?.to_slice()?;
                Some(RegionRows::new(values, self.words.ncols()))
            };
            let batch: Vec<_> =
                range.filter(|&index| photos.present[index]).map(|index| (index, get_regions(index))).collect();
            self.score_batch(photos.values.view(), &batch, &mut results);
        }
        Ok(results)
    }

    /// `batch` has the index in `photos` and the regions of each picture.
    fn score_batch(&self, photos: ArrayView2<f32>, batch: &[(usize, Option<RegionRows>)], results: &mut [NameScores]) {
        let (mut views, mut view_ranges) =
            (Vec::with_capacity(batch.len() * (MAX_TEXT_REGIONS + 1) * photos.ncols()), Vec::new());
        for (index, regions) in batch {
            let first_row = views.len() / photos.ncols();
            views.extend(&photos.row(*index) - &self.photo_offset);
            for region in regions.iter().flat_map(|regions| regions.get_vectors().into_outer_iter()) {
                views.extend_from_slice((&region - &self.region_offset).as_slice().expect("it is contiguous"));
            }
            view_ranges.push(first_row..views.len() / photos.ncols());
        }
        let views =
            ArrayView2::from_shape((views.len() / photos.ncols(), photos.ncols()), &views).expect("rows are whole");
        let scores = compute_dot_products(views, self.directions.view());
        let evidences: Vec<Evidence> =
            view_ranges.into_iter().map(|rows| self.collect_evidence(scores.view(), rows)).collect();
        let competitions = self.run_competitions(views, &evidences);
        for (&(index, regions), evidence) in batch.iter().zip(evidences) {
            let Evidence { view_rows, subtree_scores, mut log_odds, candidates } = evidence;
            let mut rects = HashMap::new();
            for (term_index, best_row) in candidates {
                let term = &self.terms[term_index];
                let [photo, region] =
                    [view_rows.start, best_row].map(|row| (&competitions[&row], scores[[row, term_index]]));
                log_odds[term_index] += term.compute_competition_log_odds(photo, regions.map(|_| region));
                if let Some(regions) = regions.filter(|_| term.is_local()) {
                    rects.insert(term_index, locate_match(regions, subtree_scores.slice(s![1.., term_index])));
                }
            }
            self.propagate_maxima(&mut log_odds);
            for (terms, result) in self.name_terms.iter().zip(results.iter_mut()) {
                result.log_odds[index] = terms.iter().map(|&term| log_odds[term]).fold(f32::NEG_INFINITY, f32::max);
                if result.log_odds[index] >= CONSTANTS.zero_shot.min_evidence {
                    result.rects.extend(terms.iter().find_map(|term| Some((index, *rects.get(term)?))));
                }
            }
        }
    }

    /// Raises each term's value to the highest in its subtree.
    fn propagate_maxima(&self, values: &mut [f32]) {
        for (index, term) in self.terms.iter().enumerate().rev() {
            if let Some(parent) = term.parent {
                values[parent] = values[parent].max(values[index]);
            }
        }
    }

    /// `scores` has a row for each view of the batch, and a column for each term.
    fn collect_evidence(&self, scores: ArrayView2<f32>, view_rows: std::ops::Range<usize>) -> Evidence {
        let constants = &CONSTANTS.zero_shot;
        let scores = scores.slice(s![view_rows.clone(), ..]);
        let mut subtree_scores = scores.to_owned();
        for mut row in subtree_scores.outer_iter_mut() {
            self.propagate_maxima(row.as_slice_mut().expect("rows are contiguous"));
        }
        let has_regions = view_rows.len() > 1;
        let first_region = usize::from(has_regions);
        let [best_scores, best_own_scores] = [subtree_scores.view(), scores]
            .map(|scores| super::regions::compute_column_maxima(scores.slice(s![first_region.., ..])));
        let (mut log_odds, mut candidates) = (vec![f32::NEG_INFINITY; self.terms.len()], Vec::new());
        for (index, term) in self.terms.iter().enumerate().filter(|(_, term)| !term.is_hidden) {
            let weights = term.get_weights(constants, has_regions);
            log_odds[index] = weights.intercept - weights.rarity * term.rarity
                + weights.subtree_region * best_scores[index]
                + weights.region * best_own_scores[index]
                + weights.photo * scores[[0, index]];
            if log_odds[index] >= constants.min_evidence {
                let is_best = |&view: &usize| subtree_scores[[view, index]] == best_scores[index];
                candidates.push((index, view_rows.start + (first_region..view_rows.len()).find(is_best).unwrap_or(0)));
            } else {
                log_odds[index] -= constants.typical_competition_penalty + weights.minor_rarity * term.rarity;
            }
        }
        Evidence { view_rows, subtree_scores, log_odds, candidates }
    }

    /// Returns the competitions that the candidates need, by the row in `views`.
    fn run_competitions(&self, views: ArrayView2<f32>, evidences: &[Evidence]) -> BTreeMap<usize, Competition> {
        let mut temperatures = BTreeMap::new();
        for evidence in evidences.iter().filter(|evidence| !evidence.candidates.is_empty()) {
            temperatures
                .extend(evidence.candidates.iter().map(|&(_, row)| (row, CONSTANTS.zero_shot.region_temperature)));
            temperatures.insert(evidence.view_rows.start, CONSTANTS.zero_shot.photo_temperature);
        }
        let rows: Vec<usize> = temperatures.keys().copied().collect();
        let scores = compute_dot_products(select_rows(views, &rows).view(), self.words.view());
        let rows = temperatures.into_iter().zip(scores.outer_iter());
        rows.map(|((row, temperature), scores)| (row, Competition::new(scores, temperature))).collect()
    }
}

/// Returns whether each of `photos` is blank: its best word is a decoy.
pub fn find_blank_photos(space: &EmbeddingSpace, photos: ArrayView2<f32>) -> Vec<bool> {
    let is_blank = |scores: ndarray::ArrayView1<f32>| {
        let best = scores.iter().zip(WORDS.iter()).reduce(|best, next| if next.0 > best.0 { next } else { best });
        best.is_some_and(|(_, word)| word.kind == Kind::Blank)
    };
    compute_dot_products(photos, space.words.view()).map_axis(Axis(1), is_blank).to_vec()
}
