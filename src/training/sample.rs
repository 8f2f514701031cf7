//! The photos that one concept is learned from, and how they are split for validation.

use std::collections::{HashMap, HashSet};

use photogloss_algorithms::evidence::compute_evidence;
use photogloss_algorithms::folds::split_by_event;
use photogloss_algorithms::ranking::GroundTruth;
use photogloss_algorithms::swlf::Variant;
use serde::Serialize;

use super::events::merge_duplicate_events;
use crate::database::{EffectiveLabel, Example, PictureId};
use crate::models::constants::CONSTANTS;

/// The number of photos in the background, a uniform sample of the library.
pub const BACKGROUND_SIZE: usize = 2000;
/// Bounds on a concept's examples keep its cost the same however large the library grows.
const MAX_POSITIVES: usize = 3000;
const MAX_REJECTIONS: usize = 6000;
/// The bounds on the rows that experts are validated on. Only these rows get costly descriptors.
const MAX_VALIDATED_POSITIVES: usize = 500;
const MAX_VALIDATED_REJECTIONS: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Target {
    Positive,
    Rejected,
    /// A background photo. It trains as a negative, but may show the concept.
    Unlabelled,
}

#[derive(Clone, Debug, Serialize)]
pub struct SampleRow {
    pub example: Example,
    pub effective_label: EffectiveLabel,
    pub target: Target,
    pub fold: usize,
    pub is_validated: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct TrainingSample {
    /// In hash order.
    pub rows: Vec<SampleRow>,
    /// Each expert is trained once for each of these folds, on all the others. If there are none, it is trained on
    /// every row and not validated.
    pub held_out_folds: Vec<usize>,
    /// The numbers of labels, including those beyond the bounds on `rows`.
    pub positive_count: usize,
    pub rejection_count: usize,
}

impl SampleRow {
    pub fn get_picture(&self) -> PictureId {
        self.example.picture
    }
}

impl TrainingSample {
    /// `labelled` and `background` are in hash order.
    pub fn draw(
        labelled: &[Example],
        effective_labels: &HashMap<PictureId, EffectiveLabel>,
        background: &[Example],
        variant: Variant,
    ) -> Self {
        let get_label = |example: &Example| effective_labels.get(&example.picture).copied().unwrap_or_default();
        let filter_by_answer =
            |answer: bool| labelled.iter().filter(move |example| get_label(example).present == Some(answer));
        let (positive_count, rejection_count) = (filter_by_answer(true).count(), filter_by_answer(false).count());
        // Each rejection replaces one background row.
        let unlabelled = background
            .iter()
            .filter(|example| get_label(example).present.is_none())
            .take(BACKGROUND_SIZE.saturating_sub(rejection_count));
        let is_published_variant = variant != Variant::Shrunk;
        let create_row = |target, max_validated: usize| {
            move |(index, example): (usize, &Example)| SampleRow {
                example: example.clone(),
                effective_label: get_label(example),
                target,
                fold: 0,
                is_validated: is_published_variant || index < max_validated,
            }
        };
        let mut rows: Vec<SampleRow> = (filter_by_answer(true)
            .take(MAX_POSITIVES)
            .enumerate()
            .map(create_row(Target::Positive, MAX_VALIDATED_POSITIVES)))
        .chain(
            filter_by_answer(false)
                .take(MAX_REJECTIONS)
                .enumerate()
                .map(create_row(Target::Rejected, MAX_VALIDATED_REJECTIONS)),
        )
        .chain(unlabelled.enumerate().map(create_row(Target::Unlabelled, BACKGROUND_SIZE)))
        .collect();
        rows.sort_by_key(|row| row.example.hash);
        merge_duplicate_events(rows.iter_mut().map(|row| &mut row.example));
        let mut sample = Self { rows, held_out_folds: Vec::new(), positive_count, rejection_count };
        sample.assign_folds(is_published_variant);
        sample
    }

    /// The published variants train on one half and validate on the other. The shrunk variant cross-validates.
    fn assign_folds(&mut self, is_published_variant: bool) {
        let fold_count =
            self.count_events().min(if is_published_variant { 2 } else { CONSTANTS.validation.fold_count });
        if fold_count < 2 {
            return;
        }
        let events: Vec<_> =
            self.rows.iter().map(|row| (row.example.get_event_id(), row.target == Target::Positive)).collect();
        self.rows.iter_mut().zip(split_by_event(&events, fold_count)).for_each(|(row, fold)| row.fold = fold);
        let negative_folds: Vec<usize> =
            self.rows.iter().filter(|row| row.target != Target::Positive).map(|row| row.fold).collect();
        if negative_folds.len() >= CONSTANTS.validation.min_negative_rows
            && negative_folds.iter().any(|&fold| fold != negative_folds[0])
        {
            self.held_out_folds = (usize::from(is_published_variant)..fold_count).collect();
        }
    }

    pub fn filter_by_target(&self, target: Target) -> impl Iterator<Item = &SampleRow> {
        self.rows.iter().filter(move |row| row.target == target)
    }

    /// Returns the number of events with a positive row.
    pub fn count_events(&self) -> usize {
        self.filter_by_target(Target::Positive).map(|row| row.example.get_event_id()).collect::<HashSet<_>>().len()
    }

    /// Whether experts are validated against unlabelled photos, among which there may be positives.
    pub fn is_partly_labelled(&self) -> bool {
        !self.held_out_folds.is_empty()
            && self.filter_by_target(Target::Unlabelled).count() >= CONSTANTS.validation.min_background_rows
    }

    /// Returns the evidence of `scores`, which has one for each row, on the validation rows. An event counts once.
    pub fn compute_evidence(&self, scores: &[f32]) -> f32 {
        let indices = self.list_validation_indices();
        let get_event = |&index: &usize| {
            (self.rows[index].target == Target::Positive).then(|| self.rows[index].example.get_event_id())
        };
        let events: Vec<Option<u64>> = indices.iter().map(get_event).collect();
        let mut event_sizes: HashMap<u64, f32> = HashMap::new();
        events.iter().flatten().for_each(|&event| *event_sizes.entry(event).or_default() += 1.0);
        let weights: Vec<f32> =
            events.iter().map(|event| event.map_or(0.0, |event| event_sizes[&event].recip())).collect();
        compute_evidence(&Vec::from_iter(indices.iter().map(|&index| scores[index])), &weights)
    }

    pub fn list_pictures(&self) -> Vec<PictureId> {
        self.rows.iter().map(SampleRow::get_picture).collect()
    }

    pub fn list_validated_pictures(&self) -> impl Iterator<Item = PictureId> {
        self.rows.iter().filter(|row| row.is_validated).map(SampleRow::get_picture)
    }

    /// Returns the held-out fold of each training round.
    pub fn list_rounds(&self) -> Vec<Option<usize>> {
        if self.held_out_folds.is_empty() {
            vec![None]
        } else {
            self.held_out_folds.iter().copied().map(Some).collect()
        }
    }

    /// Returns the indices of the rows that experts are validated on.
    pub fn list_validation_indices(&self) -> Vec<usize> {
        (0..self.rows.len())
            .filter(|&index| self.rows[index].is_validated && self.held_out_folds.contains(&self.rows[index].fold))
            .collect()
    }

    /// Returns the labels of the rows at `indices`, weighted to represent the labels beyond the bounds.
    pub fn get_ground_truth(&self, indices: &[usize]) -> GroundTruth {
        let count_validated =
            |target| self.filter_by_target(target).filter(|row| row.is_validated).count().max(1) as f32;
        let (positive_weight, rejection_weight) = (
            self.positive_count as f32 / count_validated(Target::Positive),
            self.rejection_count as f32 / count_validated(Target::Rejected),
        );
        let get_truth = |&index: &usize| match self.rows[index].target {
            Target::Positive => (true, positive_weight),
            Target::Rejected => (false, rejection_weight),
            Target::Unlabelled => (false, 1.0),
        };
        let (positive, weights) = indices.iter().map(get_truth).unzip();
        GroundTruth { is_positive: positive, weights }
    }
}
