//! Determines what kind of word a concept's name is, from the text model and from how the user applies it.

use anyhow::Result;
use jiff::civil::Date;

use super::job::{TrainingContext, TrainingJob};
use super::sample::{Target, TrainingSample};
use crate::models::constants::{CONSTANTS, WordKindConstants};
use crate::models::embedding_space::EmbeddingSpace;
use crate::models::word_kind::{KindScores, WordKind};

/// What the text model makes of a concept's name, and of its parent in the user's keyword hierarchy.
pub struct WordScores {
    pub name: KindScores,
    pub parent: Option<KindScores>,
}

/// Sets `word_scores` of the user-defined concepts, if the text model separates the kinds.
pub fn score_names(context: &TrainingContext, space: &EmbeddingSpace, jobs: &mut [TrainingJob]) -> Result<()> {
    for job in jobs.iter_mut().filter(|job| job.concept.is_user_defined()) {
        let Some(classifier) = space.get_word_classifier() else { break };
        let names = [Some(&job.concept.name), job.concept.ancestors.first()];
        let names: Vec<&str> = names.into_iter().flatten().map(String::as_str).collect();
        let directions = space.embed_names(context.store, context.plugins, &names)?;
        let mut scores = directions.outer_iter().map(|direction| classifier.compute_scores(direction));
        job.word_scores = scores.next().map(|name| WordScores { name, parent: scores.next() });
    }
    Ok(())
}

/// Returns `None` if there is no evidence of the kind.
pub fn determine_kind(job: &TrainingJob) -> Option<WordKind> {
    let concept = &job.concept;
    if concept.built_in.is_some() && !is_unrelated_to_examples(job) {
        return Some(WordKind::Visible);
    } else if contains_year(&concept.name) {
        return Some(WordKind::Date);
    }
    let WordScores { name, parent } = job.word_scores.as_ref()?;
    let mut scores = add_usage_evidence(job, name.clone());
    // The bonus must not make a pet's name a visible word, whose text would then annotate.
    let is_alias = matches!(scores.get_best_kind(), WordKind::Name | WordKind::Code) && job.sample.positive_count > 0;
    if concept.added && !is_alias {
        scores = scores.with_bonus(WordKind::Visible, CONSTANTS.word_kind.added_bonus);
    }
    let kind = resolve_homonym(job, scores);
    let is_undetermined = match kind {
        WordKind::Visible => !is_plainly_visible(job) || is_unrelated_to_examples(job),
        WordKind::Name | WordKind::Code => true,
        _ => false,
    };
    Some(parent.as_ref().filter(|_| is_undetermined).and_then(get_inherited_kind).unwrap_or(kind))
}

/// Whether the name is a word for a visible thing by its text alone.
pub fn is_plainly_visible(job: &TrainingJob) -> bool {
    let is_plain = |scores: &WordScores| scores.name.is_leading(WordKind::Visible, CONSTANTS.word_kind.plain_margin);
    job.concept.built_in.is_some() || job.word_scores.as_ref().is_none_or(is_plain)
}

/// Whether the name neither describes the examples nor ranks them above other photos.
pub fn is_unrelated_to_examples(job: &TrainingJob) -> bool {
    job.name_fit.as_ref().is_some_and(|name_fit| {
        name_fit.fit < CONSTANTS.name.max_unrelated_fit
            && name_fit.mean_log_odds.is_some_and(|log_odds| log_odds <= CONSTANTS.name.min_log_odds)
    })
}

pub fn has_people_examples(job: &TrainingJob) -> bool {
    job.name_fit.as_ref().is_some_and(|name_fit| name_fit.has_people_examples)
}

/// The text model ignores letter case. A script without case counts as capitalised.
pub fn is_lowercase(name: &str) -> bool {
    name.starts_with(char::is_lowercase)
}

/// A built-in concept has the vocabulary's letter case, not the user's.
fn may_be_proper_noun(job: &TrainingJob) -> bool {
    job.concept.built_in.is_some() || !is_lowercase(&job.concept.name)
}

fn add_usage_evidence(job: &TrainingJob, scores: KindScores) -> KindScores {
    let WordKindConstants { fit_bonus, code_bonus, trip_bonus, lowercase_penalty, no_people_penalty, .. } =
        CONSTANTS.word_kind;
    let (name, has_examples) = (&job.concept.name, job.sample.positive_count > 0);
    let fit = job.name_fit.as_ref().filter(|_| has_examples).map_or(0.0, |name_fit| name_fit.fit);
    let trip_bonus = trip_bonus * f32::from(is_single_trip(&job.sample));
    scores
        .with_bonus(WordKind::Visible, fit_bonus * fit)
        .with_bonus(WordKind::Code, code_bonus * f32::from(is_identifier(name)))
        .with_bonus(WordKind::Place, trip_bonus)
        .with_bonus(WordKind::Event, trip_bonus)
        .with_bonus(WordKind::Name, -lowercase_penalty * f32::from(!may_be_proper_noun(job)))
        .with_bonus(WordKind::Relation, -no_people_penalty * f32::from(has_examples && !has_people_examples(job)))
}

/// A visible word on photos that it does not describe has another sense. That is a place or a name if the word is
/// close to one, as "Turkey" and "Rose" are, and otherwise an alias.
fn resolve_homonym(job: &TrainingJob, scores: KindScores) -> WordKind {
    let kind = scores.get_best_kind();
    if !(kind == WordKind::Visible && may_be_proper_noun(job) && is_unrelated_to_examples(job)) {
        return kind;
    }
    let is_close = |&other: &WordKind| scores.get(kind) - scores.get(other) < CONSTANTS.word_kind.homonym_margin;
    [WordKind::Place, WordKind::Name].into_iter().find(is_close).unwrap_or(kind)
}

/// Returns the kind that the children of a heading with these scores have, as those of "Places" are places.
fn get_inherited_kind(parent: &KindScores) -> Option<WordKind> {
    use WordKind::*;
    let kind = parent.get_best_kind();
    let is_inherited = matches!(kind, Place | Date | Event | Relation | Equipment | Workflow);
    (is_inherited && parent.is_leading(kind, CONSTANTS.word_kind.plain_margin)).then_some(kind)
}

/// Whether `name` has a number from 1900 to 2099 that is not part of an identifier.
fn contains_year(name: &str) -> bool {
    let mut tokens = name.split(|character: char| !character.is_ascii_alphanumeric());
    tokens.any(|token| token.len() == 4 && token.parse().is_ok_and(|year: u16| (1900..2100).contains(&year)))
}

/// Whether `name` is one word of letters that ends in a number other than a year.
fn is_identifier(name: &str) -> bool {
    let prefix = name.trim_end_matches(|character: char| character.is_ascii_digit());
    let number = &name[prefix.len()..];
    !number.is_empty()
        && !contains_year(number)
        && prefix.starts_with(char::is_alphabetic)
        && !prefix.contains(char::is_whitespace)
}

/// Whether all examples are dated, and lie on several days within `max_trip_days`.
fn is_single_trip(sample: &TrainingSample) -> bool {
    let days = sample.filter_by_target(Target::Positive).map(|row| row.example.day.as_ref()?.parse().ok());
    let days: Vec<Date> = days.collect::<Option<_>>().unwrap_or_default();
    let range = days.iter().min().zip(days.iter().max());
    range.is_some_and(|(&first, &last)| (1..=CONSTANTS.word_kind.max_trip_days).contains(&(last - first).get_days()))
}
