use super::{create_job, create_name_fit};
use crate::database::Propagation;
use crate::models::constants::CONSTANTS;
use crate::models::name::NameFit;
use crate::models::word_kind::{KindScores, WordKind};
use crate::training::job::TrainingJob;
use crate::training::keyword_kind::WordScores;
use crate::training::propagation::{Restriction, decide_propagation};

/// A lead that no bonus overcomes.
const LARGE_LEAD: f32 = 100.0;

#[derive(Clone, Copy, PartialEq)]
enum Examples {
    Described,
    Unrelated,
    UnrelatedPeople,
}

fn create_scores(leads: &[(WordKind, f32)]) -> KindScores {
    leads.iter().fold(KindScores::default(), |scores, &(kind, lead)| scores.with_bonus(kind, lead))
}

/// `leads` are the text model's scores of `name`, where they are not 0. If it is empty, there is no classifier.
fn create_named_job(name: &str, leads: &[(WordKind, f32)], examples: Examples, example_count: usize) -> TrainingJob {
    let mut job = create_job(example_count, 0, 50);
    let (fit, offset) = if examples == Examples::Described { (1.0, 1.0) } else { (0.0, -1.0) };
    let has_people_examples = examples == Examples::UnrelatedPeople;
    job.concept.name = name.into();
    job.name_fit = Some(NameFit { has_people_examples, ..create_name_fit(fit, CONSTANTS.name.min_log_odds + offset) });
    job.word_scores = (!leads.is_empty()).then(|| WordScores { name: create_scores(leads), parent: None });
    job
}

fn get_policy(job: &TrainingJob) -> (Option<Restriction>, bool) {
    let policy = decide_propagation(job);
    (policy.restriction, policy.uses_name)
}

#[test]
fn name_on_photos_of_people_is_a_person_unless_it_is_an_alias() {
    for (name, kind, is_person) in [
        ("anna", WordKind::Name, true),
        ("Hunter", WordKind::Visible, true),
        ("Xolani", WordKind::Code, true),
        ("glasses", WordKind::Visible, false),
        ("qxzt", WordKind::Code, false),
        ("Zq007", WordKind::Code, false),
    ] {
        let job = create_named_job(name, &[(kind, LARGE_LEAD)], Examples::UnrelatedPeople, 10);
        assert_eq!(get_policy(&job), (is_person.then_some(Restriction::Person), false), "{name}");
    }
}

#[test]
fn without_classifier_person_test_uses_letter_case_and_log_odds() {
    let log_odds = CONSTANTS.name.min_log_odds.midpoint(CONSTANTS.person.min_descriptive_log_odds);
    for (name, expected) in [("Rose", Some(Restriction::Person)), ("rose", None), ("R2", None)] {
        let mut job = create_named_job(name, &[], Examples::UnrelatedPeople, 10);
        job.name_fit.as_mut().unwrap().mean_log_odds = Some(log_odds);
        assert_eq!(get_policy(&job).0, expected, "{name}");
    }
}

#[test]
fn pet_name_never_annotates_by_its_text() {
    for (is_added, propagation) in [(false, Propagation::Auto), (true, Propagation::Auto), (false, Propagation::On)] {
        let mut job = create_named_job("Hilde", &[(WordKind::Name, 12.0)], Examples::Described, 2);
        (job.concept.added, job.concept.propagation) = (is_added, propagation);
        assert_eq!(get_policy(&job), (None, false));
    }
}

#[test]
fn single_example_annotates_only_by_plainly_visible_word() {
    let plain_margin = CONSTANTS.word_kind.plain_margin;
    for (lead, example_count, uses_name) in [(1.5, 1, true), (0.5, 1, false), (0.5, 3, true)] {
        let leads = [(WordKind::Visible, lead * plain_margin)];
        assert_eq!(
            get_policy(&create_named_job("kiln", &leads, Examples::Described, example_count)),
            (None, uses_name)
        );
    }
}

#[test]
fn year_makes_a_date_unless_it_is_part_of_an_identifier() {
    for (name, is_date) in
        [("Rome 2019", true), ("1987-05", true), ("2019年", true), ("zq2019", false), ("A 3000", false)]
    {
        let job = create_named_job(name, &[], Examples::Unrelated, 5);
        assert_eq!(get_policy(&job).0, is_date.then_some(Restriction::Date), "{name}");
    }
}

#[test]
fn built_in_word_in_another_sense_annotates_only_by_its_own() {
    for (second_sense, examples, expected) in [
        (WordKind::Place, Examples::Described, None),
        (WordKind::Place, Examples::Unrelated, Some(Restriction::Place)),
        (WordKind::Name, Examples::UnrelatedPeople, Some(Restriction::Person)),
        (WordKind::Name, Examples::Unrelated, None),
    ] {
        let leads = [(WordKind::Visible, LARGE_LEAD), (second_sense, LARGE_LEAD - 5.0)];
        let mut job = create_named_job("turkey", &leads, examples, 5);
        job.concept.built_in = Some("turkey".into());
        assert_eq!(get_policy(&job), (expected, true));
    }
}

#[test]
fn examples_from_one_trip_make_an_ambiguous_name_a_place() {
    let leads = [(WordKind::Name, LARGE_LEAD), (WordKind::Place, LARGE_LEAD - CONSTANTS.word_kind.trip_bonus / 2.0)];
    for (last_day, expected) in [("2020-06-09", Some(Restriction::Place)), ("2021-06-09", None)] {
        let mut job = create_named_job("Florence", &leads, Examples::Unrelated, 2);
        job.sample.rows[0].example.day = Some("2020-06-01".into());
        job.sample.rows[1].example.day = Some(last_day.into());
        assert_eq!(get_policy(&job).0, expected);
    }
}

#[test]
fn child_has_its_parents_kind_unless_it_is_a_visible_word() {
    for (kind, examples, expected) in [
        (WordKind::Code, Examples::Unrelated, Some(Restriction::Place)),
        (WordKind::Visible, Examples::Described, None),
    ] {
        let mut job = create_named_job("Child", &[(kind, LARGE_LEAD)], examples, 5);
        job.word_scores.as_mut().unwrap().parent = Some(create_scores(&[(WordKind::Place, LARGE_LEAD)]));
        assert_eq!(get_policy(&job).0, expected);
    }
}

#[test]
fn heading_is_restricted_unless_it_is_a_built_in_word_for_its_photos() {
    let mut job = create_named_job("dog", &[(WordKind::Visible, LARGE_LEAD)], Examples::Described, 5);
    job.concept.is_heading = true;
    assert_eq!(get_policy(&job), (Some(Restriction::Heading), false));
    job.concept.built_in = Some("dog".into());
    assert_eq!(get_policy(&job), (None, true));
}

#[test]
fn setting_overrides_every_restriction() {
    let mut job = create_named_job("Paris", &[(WordKind::Place, LARGE_LEAD)], Examples::UnrelatedPeople, 5);
    job.sample.rows[0].effective_label.is_person_name = true;
    assert_eq!(get_policy(&job), (Some(Restriction::Person), false));
    job.concept.propagation = Propagation::On;
    assert_eq!(get_policy(&job), (None, false));
    (job.concept.built_in, job.concept.propagation) = (Some("dog".into()), Propagation::Off);
    assert_eq!(get_policy(&job), (Some(Restriction::Disabled), false));
}
