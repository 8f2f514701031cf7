//! Tests of zero-shot log-odds, the gate and the prefilter on random embeddings.

use ndarray::{Array1, Array2};
use photogloss_algorithms::calibration::PlattScaling;
use photogloss_algorithms::matrix::normalize_rows;
use photogloss_algorithms::swlf::Rule;
use photogloss_sdk::{Descriptor, Finding, Input, Kernel, MAX_TEXT_REGIONS, Rect};

use super::predictor::compute_gated_log_odds;
use super::prefilter::LinearPrefilter;
use super::scorer::{Scores, compute_rejection_penalty};
use crate::database::regions::concatenate_regions;
use crate::database::{Concept, ConceptId, DescriptorId, DescriptorStatus, StoredDescriptor, Vectors};
use crate::models::embedding_space::EmbeddingSpace;
use crate::models::expert::{Expert, Method};
use crate::models::model::{ConfidenceModel, Model};
use crate::models::name::ConceptName;
use crate::models::vocabulary::{Kind, WORDS, find_word_index};
use crate::models::zero_shot::{NameScorer, NameScores, find_blank_photos};

/// At this dimension, random cosines have the spread of the bundled model's.
const DIMENSION: usize = 768;
const PHOTO_COUNT: usize = 400;

pub fn create_descriptor(id: i64, kernel: Kernel, costly: bool) -> StoredDescriptor {
    StoredDescriptor {
        id: DescriptorId(id),
        plugin: "test".into(),
        declaration: Descriptor { costly, ..Descriptor::new("test", Input::Square(8), DIMENSION, kernel) },
        status: DescriptorStatus::Active,
        dimension: DIMENSION,
        model_count: 0,
        milliseconds: None,
    }
}

pub fn create_concept(name: &str) -> Concept {
    Concept { id: ConceptId(1), name: name.into(), labelled: true, ..Concept::default() }
}

fn generate_unit_vectors(count: usize, seed: u64) -> Array2<f32> {
    let mut random = fastrand::Rng::with_seed(seed);
    normalize_rows(Array2::from_shape_simple_fn((count, DIMENSION), || random.f32() - 0.5))
}

fn create_space() -> EmbeddingSpace {
    let descriptor = create_descriptor(1, Kernel::Embedding, false);
    EmbeddingSpace::new(descriptor, Array2::zeros((0, DIMENSION)), generate_unit_vectors(WORDS.len(), 1))
}

fn get_word_direction(space: &EmbeddingSpace, word: &str) -> Array1<f32> {
    space.words.row(find_word_index(word).unwrap()).to_owned()
}

/// The photos' cosines with `direction` rise from about -0.3 to 0.3.
fn generate_photos(direction: &Array1<f32>) -> Array2<f32> {
    let mut photos = generate_unit_vectors(PHOTO_COUNT, 2);
    for (index, mut photo) in photos.outer_iter_mut().enumerate() {
        photo.scaled_add(0.6 * index as f32 / PHOTO_COUNT as f32 - 0.3, direction);
    }
    normalize_rows(photos)
}

fn create_built_in_name(word: &str) -> ConceptName {
    ConceptName::new(&Concept { built_in: Some(word.into()), ..create_concept(word) }, None)
}

fn create_linear_model(direction: &Array1<f32>, confidence: ConfidenceModel) -> Model {
    let method = Method::Linear { descriptor: DescriptorId(1), direction: direction.clone() };
    let experts = vec![Expert { name: "test:mean".into(), method, mean: 0.02, deviation: 0.05 }];
    Model { experts, weights: vec![1.0], rule: Rule::Weighted, metric: None, confidence, rejection_penalty: None }
}

const CORNER: Rect = Rect { x: 0.75, y: 0.75, width: 0.25, height: 0.25 };

/// Scores `words` on a photo of nothing, whose region `CORNER` has these cosines with some words.
fn score_corner<const N: usize>(contents: &[(&str, f32)], words: [&str; N]) -> [NameScores; N] {
    let (space, mut vectors) = (create_space(), generate_unit_vectors(MAX_TEXT_REGIONS + 1, 4) * 0.5);
    for (word, cosine) in contents {
        vectors.row_mut(1).scaled_add(*cosine, &get_word_direction(&space, word));
    }
    let create_region = |row: usize| {
        let rect = if row == 1 { CORNER } else { Rect::WHOLE_PHOTO };
        Finding::Region { vector: vectors.row(row).to_vec(), confidence: 1.0, rect }
    };
    let regions = concatenate_regions(&Vec::from_iter((1..=MAX_TEXT_REGIONS).map(create_region)));
    let to_vectors = |row: Array1<f32>| Vectors { values: row.insert_axis(ndarray::Axis(0)), present: vec![true] };
    let names = words.map(create_built_in_name);
    let scorer = NameScorer::new(&space, &names.each_ref());
    let scores =
        scorer.score_vectors(&to_vectors(vectors.row(0).to_owned()), |_| Ok(Some(to_vectors(regions.clone().into()))));
    scores.unwrap().try_into().ok().unwrap()
}

#[test]
fn word_in_one_region_implies_its_ancestors_but_not_its_sibling() {
    let [beagle, dog, animal, poodle] =
        score_corner(&[("beagle", 0.6), ("poodle", 0.3)], ["beagle", "dog", "animal", "poodle"]);
    let log_odds = [&beagle, &dog, &animal, &poodle].map(|scores| scores.log_odds[0]);
    assert!(log_odds[0] > 0.0 && log_odds[..3].is_sorted() && log_odds[3] < 0.0, "{log_odds:?}");
    assert_eq!((beagle.rects[&0], animal.rects[&0], poodle.rects.len()), (CORNER, CORNER, 0));
}

#[test]
fn log_odds_do_not_depend_on_the_other_names() {
    let contents = [("beagle", 0.4), ("sofa", 0.35)];
    let ([alone], [_, together, _]) =
        (score_corner(&contents, ["dog"]), score_corner(&contents, ["sofa", "dog", "animal"]));
    assert!((alone.log_odds[0] - together.log_odds[0]).abs() < 1e-4);
}

#[test]
fn region_that_may_be_a_person_is_no_animal() {
    let [alone] = score_corner(&[("dog", 0.4)], ["animal"]);
    let [animal, person] = score_corner(&[("dog", 0.4), ("person", 0.41)], ["animal", "person"]);
    assert!(alone.log_odds[0] > 0.0 && animal.log_odds[0] < -2.0 && person.log_odds[0] > 0.0);
}

#[test]
fn prefilter_accepts_all_photos_that_a_gated_model_annotates() {
    let (space, direction) = (create_space(), generate_unit_vectors(1, 3).row(0).to_owned());
    let learned = Some(PlattScaling { slope: 2.0, intercept: -4.0 });
    let model = create_linear_model(&direction, ConfidenceModel { learned, gate: Some(1.5), ..Default::default() });
    let photos = generate_photos(&direction);
    let fused = photos.dot(&direction).mapv(|score| model.experts[0].standardise(score)).to_vec();
    let scores = Scores { experts: vec![fused.clone()], fused, ..Scores::default() };
    let prefilter = LinearPrefilter::for_models(&space, std::slice::from_ref(&model)).unwrap();
    let is_accepted = Vec::from_iter(photos.outer_iter().map(|photo| prefilter.accepts_vector(&photo.to_vec())));
    let is_annotated =
        Vec::from_iter((0..PHOTO_COUNT).map(|index| compute_gated_log_odds(&model, &scores, index, None) > -5.0));
    assert!(is_annotated.iter().zip(&is_accepted).all(|(annotated, accepted)| accepted >= annotated));
    assert!(
        is_annotated.contains(&true) && is_accepted.iter().filter(|&&accepted| !accepted).count() > PHOTO_COUNT / 3
    );
}

#[test]
fn there_is_no_prefilter_for_a_name_or_a_model_without_a_gate() {
    let (space, direction) = (create_space(), generate_unit_vectors(1, 3).row(0).to_owned());
    let ungated = ConfidenceModel { learned: Some(PlattScaling { slope: 2.0, intercept: -4.0 }), ..Default::default() };
    let named = ConfidenceModel { name: Some(create_built_in_name("dog")), ..Default::default() };
    for confidence in [ungated, named] {
        assert!(LinearPrefilter::for_models(&space, &[create_linear_model(&direction, confidence)]).is_none());
    }
}

#[test]
fn one_rejection_lowers_only_its_twins_and_several_lower_similar_photos() {
    assert_eq!(compute_rejection_penalty(vec![0.93], 0.0), 0.0);
    assert!(compute_rejection_penalty(vec![0.98], 0.0) > 2.0);
    assert!(compute_rejection_penalty(vec![0.9, 0.5, 0.93, 0.91], 0.0) > 1.0);
    assert_eq!(compute_rejection_penalty(vec![0.9, 0.93, 0.91], 0.94), 0.0);
}

#[test]
fn only_the_name_counts_below_the_gate() {
    let learned = Some(PlattScaling { slope: 2.0, intercept: 1.0 });
    let confidence = ConfidenceModel { learned, gate: Some(1.0), name_penalty: 0.5, ..Default::default() };
    let model = create_linear_model(&Array1::ones(DIMENSION), confidence);
    let scores = Scores { experts: vec![vec![0.5, 1.0]], fused: vec![3.0, 3.0], ..Scores::default() };
    assert_eq!(compute_gated_log_odds(&model, &scores, 0, None), f32::NEG_INFINITY);
    assert_eq!(compute_gated_log_odds(&model, &scores, 0, Some(2.0)), 1.5);
    assert_eq!(compute_gated_log_odds(&model, &scores, 1, Some(2.0)), 7.0);
}

#[test]
fn photo_is_blank_if_its_best_word_is_a_decoy() {
    let space = create_space();
    let expected = Vec::from_iter(WORDS.iter().map(|word| word.kind == Kind::Blank));
    assert!(expected.contains(&true) && find_blank_photos(&space, space.words.view()) == expected);
}

#[test]
fn confidence_falls_with_the_rejection_penalty_and_is_zero_on_blank_photos() {
    let model = ConfidenceModel::default();
    assert_eq!(model.compute_confidence(0.0, 0.0, false), 0.5);
    assert!(model.compute_confidence(0.0, 1.0, false) < 0.5);
    assert_eq!(model.compute_confidence(0.0, 0.0, true), 0.0);
    assert_eq!(ConfidenceModel { matches_blank_photos: true, ..model }.compute_confidence(0.0, 0.0, true), 0.5);
}
