//! Keeps experts on words and capture data from learning the labelling instead of the concept.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use crate::database::{Concept, StoredDescriptor};
use crate::models::constants::CONSTANTS;
use crate::platform::hashing::compute_fingerprint;
use crate::training::job::TrainingContext;
use crate::training::sample::{SampleRow, Target, TrainingSample};
use crate::worker::context::PhotoContext;

/// Whether the positives span enough months, or directories if undated, for their metadata not to match by coincidence.
pub fn has_diverse_metadata(sample: &TrainingSample) -> bool {
    let mut directory_sizes: HashMap<&str, usize> = HashMap::new();
    sample
        .rows
        .iter()
        .filter(|row| row.target != Target::Positive)
        .for_each(|row| *directory_sizes.entry(&row.example.directory).or_default() += 1);
    let negative_count: usize = directory_sizes.values().sum();
    let get_group = |row: &SampleRow| match &row.example.day {
        Some(day) => compute_fingerprint(&day.get(..7)),
        // A directory that holds most of the library is not a group.
        None if directory_sizes.get(&*row.example.directory).is_some_and(|&size| 2 * size > negative_count) => {
            row.example.hash as i64
        }
        None => compute_fingerprint(&row.example.directory),
    };
    let mut group_sizes: HashMap<i64, usize> = HashMap::new();
    sample.filter_by_target(Target::Positive).for_each(|row| *group_sizes.entry(get_group(row)).or_default() += 1);
    // `total² / sum_of_squares` is the effective number of groups, which a few outliers hardly raise.
    let (total, sum_of_squares) =
        group_sizes.values().fold((0, 0), |(total, sum_of_squares), size| (total + size, sum_of_squares + size * size));
    total > 0 && total * total >= CONSTANTS.metadata.min_groups * sum_of_squares
}

/// A photo's text features without the concept's own keyword.
pub struct MaskedText {
    pub vector: Option<Vec<f32>>,
    has_other_keywords: bool,
}

/// Returns masked texts by row index, for the validated rows that have the concept as a keyword. The keyword's parents
/// and children are masked too.
pub fn compute_masked_texts(
    context: &TrainingContext,
    concept: &Concept,
    sample: &TrainingSample,
    descriptor: &StoredDescriptor,
) -> Result<HashMap<usize, MaskedText>> {
    let (store, roots) = (context.store, context.store.roots().list()?);
    let is_concept_name = |name: &String| store.keywords().is_keyword_of(name, concept.id).unwrap_or(false);
    let mut masked = HashMap::new();
    for (index, row) in
        sample.rows.iter().enumerate().filter(|(_, row)| row.is_validated && row.effective_label.keyword)
    {
        let Some(mut metadata) = store.pictures().get_metadata(row.get_picture())? else { continue };
        let related = metadata.keywords.iter().filter(|path| path.iter().any(is_concept_name));
        let related: HashSet<String> = related.flatten().cloned().collect();
        metadata.keywords.iter_mut().for_each(|path| path.retain(|name| !related.contains(name)));
        let photo_context = PhotoContext::new(&metadata, &store.findings().list_text_lines(row.get_picture())?, &roots);
        let described = context
            .plugins
            .with_worker(|worker| context.plugins.describe(worker, &[&descriptor.declaration], &photo_context));
        let has_other_keywords = metadata.keywords.iter().any(|path| !path.is_empty());
        masked.insert(index, MaskedText { vector: described?.outputs.remove(0).into_vector(), has_other_keywords });
    }
    Ok(masked)
}

/// Selects the rows of a text expert: the positives, and negatives of which the same share has keywords. Otherwise the
/// presence of any keyword would separate the classes.
pub fn select_stratified_rows(
    sample: &TrainingSample,
    masked: &HashMap<usize, MaskedText>,
    has_text: &[bool],
) -> Vec<bool> {
    let has_keywords = |index: usize| {
        masked.get(&index).map_or(sample.rows[index].example.has_keywords, |text| text.has_other_keywords)
    };
    let list_rows = |positive: bool, with_keywords: bool| -> Vec<usize> {
        let is_in_stratum = |&index: &usize| {
            has_text[index]
                && (sample.rows[index].target == Target::Positive) == positive
                && has_keywords(index) == with_keywords
        };
        (0..sample.rows.len()).filter(is_in_stratum).collect()
    };
    let strata = [true, false].map(|with_keywords| (list_rows(true, with_keywords), list_rows(false, with_keywords)));
    let ratios = strata.iter().filter(|(positives, _)| !positives.is_empty());
    let ratio = ratios
        .map(|(positives, negatives)| negatives.len() as f32 / positives.len() as f32)
        .reduce(f32::min)
        .unwrap_or(0.0);
    let negatives: Vec<usize> = strata
        .iter()
        .flat_map(|(positives, negatives)| negatives.iter().take((positives.len() as f32 * ratio) as usize))
        .copied()
        .collect();
    let mut is_selected = vec![false; sample.rows.len()];
    if negatives.len() >= CONSTANTS.metadata.min_negative_rows {
        strata
            .iter()
            .flat_map(|(positives, _)| positives)
            .chain(&negatives)
            .for_each(|&index| is_selected[index] = true);
    }
    is_selected
}
