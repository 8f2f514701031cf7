//! Decides whether a concept may annotate photos that the user has not labelled, and whether its name may.

use super::job::TrainingJob;
use super::keyword_kind::{
    determine_kind, has_people_examples, is_lowercase, is_plainly_visible, is_unrelated_to_examples,
};
use super::sample::Target;
use crate::database::Propagation;
use crate::models::constants::{CONSTANTS, NameConstants};
use crate::models::name::NameFit;
use crate::models::word_kind::WordKind;

/// Why a concept's examples do not propagate, however alike they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Restriction {
    Disabled,
    Heading,
    Person,
    Relation,
    Possessive,
    Place,
    Date,
    Event,
    Equipment,
    Workflow,
    /// A name without examples.
    NoMeaning,
}

impl Restriction {
    pub fn get_reason(self) -> &'static str {
        match self {
            Self::Disabled => "its propagation is off",
            Self::Heading => "it is a heading for other keywords",
            Self::Person => "it looks like a person's name, and no face is known for it",
            Self::Relation => "it names relatives or friends, and a photo does not show how people are related",
            Self::Possessive => "it says whose something is, which a photo does not show",
            Self::Place => "it names a place, and photos of other places can look the same",
            Self::Date => "it names a date, which a photo does not show",
            Self::Event => "it names a trip or an event, and photos of others can look the same",
            Self::Equipment => "it names a camera or other equipment, not what a photo shows",
            Self::Workflow => "it is a workflow word, which says how a photo is rated or used, not what it shows",
            Self::NoMeaning => "it is not a word for something visible, and it has no examples",
        }
    }

    /// Whether similar photos are likely enough to have the same subject for the user to review them.
    pub fn allows_suggestions(self) -> bool {
        matches!(self, Self::Person | Self::Relation | Self::Possessive)
    }
}

pub struct PropagationPolicy {
    pub restriction: Option<Restriction>,
    /// Whether the name's zero-shot log-odds annotate.
    pub uses_name: bool,
}

pub fn decide_propagation(job: &TrainingJob) -> PropagationPolicy {
    let kind = determine_kind(job);
    let restriction = match job.concept.propagation {
        Propagation::Off => Some(Restriction::Disabled),
        Propagation::On => None,
        Propagation::Auto => find_restriction(job, kind),
    };
    let uses_name = job.name_fit.as_ref().is_some_and(|name_fit| match restriction {
        Some(Restriction::Disabled) => false,
        // A built-in concept keeps its own sense when the user's keyword has another.
        Some(_) => job.concept.built_in.is_some() && !is_filed_under_people(job),
        None => is_name_usable(job, name_fit, kind),
    });
    PropagationPolicy { restriction, uses_name }
}

fn find_restriction(job: &TrainingJob, kind: Option<WordKind>) -> Option<Restriction> {
    let concept = &job.concept;
    let is_established = concept.added || concept.built_in.is_some() && !is_unrelated_to_examples(job);
    if is_filed_under_people(job) {
        return Some(Restriction::Person);
    } else if concept.is_heading && !is_established {
        return Some(Restriction::Heading);
    }
    match kind {
        Some(WordKind::Place) => Some(Restriction::Place),
        Some(WordKind::Date) => Some(Restriction::Date),
        Some(WordKind::Event) => Some(Restriction::Event),
        Some(WordKind::Relation) => Some(Restriction::Relation),
        Some(WordKind::Possessive) => Some(Restriction::Possessive),
        Some(WordKind::Equipment) => Some(Restriction::Equipment),
        Some(WordKind::Workflow) => Some(Restriction::Workflow),
        Some(WordKind::Category) => Some(Restriction::Heading),
        Some(WordKind::Name | WordKind::Code) if job.sample.positive_count == 0 => Some(Restriction::NoMeaning),
        Some(WordKind::Name | WordKind::Code | WordKind::Visible) | None => {
            is_person_name(job, kind).then_some(Restriction::Person)
        }
    }
}

fn is_filed_under_people(job: &TrainingJob) -> bool {
    job.sample.filter_by_target(Target::Positive).any(|row| row.effective_label.is_person_name)
}

/// A person's name would spread to similar people. Validation cannot detect that, since unlabelled photos of other
/// people are indistinguishable from unlabelled positives.
fn is_person_name(job: &TrainingJob, kind: Option<WordKind>) -> bool {
    let concept = &job.concept;
    if !has_people_examples(job) || concept.name.contains(char::is_numeric) {
        return false;
    }
    let is_capitalised = !is_lowercase(&concept.name);
    match kind {
        Some(WordKind::Name) => true,
        Some(WordKind::Visible) => is_capitalised && is_unrelated_to_examples(job),
        // The text model takes a name that it does not know for a code.
        Some(_) => is_capitalised,
        None => {
            let min_log_odds =
                if is_capitalised { CONSTANTS.person.min_descriptive_log_odds } else { CONSTANTS.name.min_log_odds };
            let mean_log_odds = job.name_fit.as_ref().and_then(|name_fit| name_fit.mean_log_odds);
            concept.built_in.is_none() && !concept.added && mean_log_odds.is_some_and(|value| value < min_log_odds)
        }
    }
}

/// Whether the name is a word for something visible, and describes the examples well enough to annotate photos.
fn is_name_usable(job: &TrainingJob, name_fit: &NameFit, kind: Option<WordKind>) -> bool {
    let NameConstants { min_log_odds, min_established_log_odds, min_events_to_drop, .. } = CONSTANTS.name;
    let (concept, event_count) = (&job.concept, job.sample.count_events());
    let Some(log_odds) = name_fit.mean_log_odds else { return true };
    let has_few_events = event_count < min_events_to_drop;
    if concept.built_in.is_some() {
        return has_few_events || log_odds > min_established_log_odds;
    }
    match kind {
        // "Rex" describes any dog, and "Dad" any man.
        Some(WordKind::Name | WordKind::Code | WordKind::Relation) => false,
        Some(WordKind::Visible) | None if concept.added => {
            has_few_events && is_plainly_visible(job)
                || log_odds > min_established_log_odds && !is_unrelated_to_examples(job)
        }
        _ => log_odds > min_log_odds && (event_count > 1 || is_plainly_visible(job)),
    }
}
