use std::collections::HashMap;

use photogloss_algorithms::swlf::Variant;

use super::Library;
use crate::models::constants::CONSTANTS;
use crate::training::experts::text::{has_diverse_metadata, select_stratified_rows};
use crate::training::sample::{BACKGROUND_SIZE, Target, TrainingSample};

fn count_targets(sample: &TrainingSample) -> [usize; 3] {
    [Target::Positive, Target::Rejected, Target::Unlabelled].map(|target| sample.filter_by_target(target).count())
}

#[test]
fn rejections_replace_background_rows() {
    let sample = Library::new(10, 300, 3000).draw_sample(Variant::Shrunk);
    assert_eq!(count_targets(&sample), [10, 300, BACKGROUND_SIZE - 300]);
    assert!(sample.rows.is_sorted_by(|left, right| left.example.hash < right.example.hash));
}

#[test]
fn bounded_sample_is_weighted_to_represent_all_labels() {
    let sample = Library::new(4000, 8000, 100).draw_sample(Variant::Shrunk);
    assert_eq!(count_targets(&sample), [3000, 6000, 0]);
    let truth = sample.get_ground_truth(&sample.list_validation_indices());
    assert_eq!(truth.is_positive, [vec![true; 500], vec![false; 2000]].concat());
    assert_eq!(truth.weights, [vec![8.0; 500], vec![4.0; 2000]].concat());
}

#[test]
fn folds_keep_events_whole_and_balance_positives() {
    let fold_count = CONSTANTS.validation.fold_count;
    let mut library = Library::new(4 * fold_count, 0, 200);
    for example in &mut library.examples {
        example.day = Some(format!("day {}", example.hash % (2 * fold_count as u64)));
    }
    let sample = library.draw_sample(Variant::Shrunk);
    assert_eq!(sample.count_events(), 2 * fold_count);
    assert_eq!(sample.held_out_folds, Vec::from_iter(0..fold_count));
    let mut day_folds = HashMap::new();
    assert!(sample.rows.iter().all(|row| *day_folds.entry(&row.example.day).or_insert(row.fold) == row.fold));
    for fold in 0..fold_count {
        assert_eq!(sample.filter_by_target(Target::Positive).filter(|row| row.fold == fold).count(), 4);
    }
}

#[test]
fn published_variants_validate_on_one_half() {
    let sample = Library::new(20, 0, 100).draw_sample(Variant::Sfs);
    assert_eq!(sample.list_rounds(), [Some(1)]);
    assert_eq!(sample.list_validation_indices().len(), 60);
}

#[test]
fn validation_needs_two_events_and_enough_negatives() {
    for library in [Library::new(1, 0, 100), Library::new(10, 0, CONSTANTS.validation.min_negative_rows - 1)] {
        let sample = library.draw_sample(Variant::Shrunk);
        assert_eq!(sample.list_rounds(), [None]);
        assert!(sample.list_validation_indices().is_empty());
    }
}

#[test]
fn metadata_is_diverse_only_if_no_month_dominates() {
    let is_diverse = |get_month: fn(u64) -> u64| {
        let mut library = Library::new(60, 0, 100);
        for example in &mut library.examples {
            example.day = Some(format!("2020-{:02}-01", get_month(example.hash) + 1));
        }
        has_diverse_metadata(&library.draw_sample(Variant::Shrunk))
    };
    assert!(is_diverse(|index| index % 12));
    assert!(!is_diverse(|index| index.min(11)));
}

#[test]
fn stratified_negatives_have_the_positives_share_of_keywords() {
    let mut library = Library::new(20, 0, 200);
    // Half of the positives have keywords, and 40 of the unlabelled photos.
    library.examples[10..60].iter_mut().for_each(|example| example.has_keywords = true);
    let sample = library.draw_sample(Variant::Shrunk);
    let is_selected = select_stratified_rows(&sample, &HashMap::new(), &[true; 220]);
    let count_selected =
        |start: usize, end: usize| is_selected[start..end].iter().filter(|&&selected| selected).count();
    assert_eq!([count_selected(0, 20), count_selected(20, 60), count_selected(60, 220)], [20, 40, 40]);
}
