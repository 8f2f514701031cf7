//! Gives each cluster its person, and each face its confidence or its suggestion.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;
use ndarray::Array1;
use photogloss_algorithms::calibration::sigmoid;
use photogloss_algorithms::linkage::compute_cluster_mean;
use rayon::prelude::*;

use super::FaceSet;
use super::anchors::Evidence;
use super::clustering::get_thresholds;
use crate::database::{Assignment, FaceSource, Identity, Person, PersonId, Store};
use crate::models::constants::CONSTANTS;

/// A smaller change of a confidence is not stored, or each new photo would rewrite all of its person's faces.
const MIN_CONFIDENCE_CHANGE: f32 = 0.05;
/// The bounds of an annotation's confidence, and the highest of a suggestion.
const CONFIDENCE_RANGE: (f32, f32) = (0.6, 0.99);
const MAX_SUGGESTION_CONFIDENCE: f32 = 0.5;

struct Group {
    members: Vec<usize>,
    mean: Array1<f32>,
    identity: Option<Identity>,
    person: Option<Person>,
    /// It has a single anchor, and is unlike its person's main group. Its other faces are only suggestions.
    is_unconfirmed: bool,
}

pub fn store_assignments(store: &Store, set: &FaceSet, evidence: &Evidence, clusters: Vec<Vec<usize>>) -> Result<()> {
    let create_group = |members: Vec<usize>| Group {
        mean: compute_cluster_mean(set.vectors.view(), &members),
        identity: evidence.find_identity(&members),
        person: None,
        is_unconfirmed: false,
        members,
    };
    let mut groups = Vec::from_iter(clusters.into_iter().map(create_group));
    groups.sort_by_key(|group| (group.identity.is_none(), Reverse(group.members.len())));
    resolve_people(store, set, evidence, &mut groups)?;
    store.people().set_unlike_faces(&mark_unconfirmed_groups(evidence, &mut groups))?;

    let is_recognised =
        |group: &&Group| !group.is_unconfirmed && group.person.as_ref().is_some_and(|person| person.is_recognised);
    let recognised = Vec::from_iter(groups.iter().filter(is_recognised));
    let assignments: Vec<_> = groups.par_iter().map(|group| assign_faces(set, evidence, group, &recognised)).collect();
    for (group, assignments) in groups.iter().zip(assignments) {
        let cluster = group.members.iter().map(|&index| set.faces[index].id).min().unwrap_or_default();
        for (face, assignment) in group.members.iter().map(|&index| &set.faces[index]).zip(assignments) {
            if face.cluster != Some(cluster) {
                store.faces().set_cluster(face.id, cluster)?;
            }
            let change = (face.assignment.confidence.unwrap_or(0.0) - assignment.confidence.unwrap_or(0.0)).abs();
            if change >= MIN_CONFIDENCE_CHANGE
                || assignment != (Assignment { confidence: assignment.confidence, ..face.assignment })
            {
                store.faces().set_assignment(face, assignment)?;
            }
        }
    }
    Ok(())
}

/// A group keeps the id that most of its faces had, unless an earlier group has taken it.
fn resolve_people(store: &Store, set: &FaceSet, evidence: &Evidence, groups: &mut [Group]) -> Result<()> {
    let get_identity = |person: &Person| person.concept.map_or(Identity::Unnamed(person.id), Identity::Named);
    let mut people: HashMap<Identity, Person> =
        store.people().list()?.into_iter().rev().map(|person| (get_identity(&person), person)).collect();
    let mut taken: HashSet<Identity> = evidence.anchors.iter().flatten().map(|anchor| anchor.identity).collect();
    for group in groups.iter_mut().filter(|group| group.identity.is_some() || group.members.len() > 1) {
        if let Some(person) = group.identity.and_then(|identity| people.get(&identity)) {
            group.person = Some(person.clone());
            continue;
        }
        let mut counts: BTreeMap<PersonId, usize> = BTreeMap::new();
        group
            .members
            .iter()
            .filter_map(|&index| set.faces[index].assignment.person)
            .for_each(|id| *counts.entry(id).or_default() += 1);
        counts.retain(|&id, _| people.contains_key(&Identity::Unnamed(id)) && !taken.contains(&Identity::Unnamed(id)));
        let previous = counts.into_iter().max_by_key(|&(id, count)| (count, Reverse(id))).map(|(id, _)| id);
        let id = previous.map_or_else(|| store.people().create(), Ok)?;
        taken.insert(Identity::Unnamed(id));
        if let Some(Identity::Named(concept)) = group.identity {
            store.people().set_concept(id, concept)?;
        }
        let person = store.people().get(id)?;
        people.insert(get_identity(&person), person.clone());
        group.person = Some(person);
    }
    Ok(())
}

/// A person's main group has the most anchors, and among equals the earliest. Returns the people with unlike groups.
fn mark_unconfirmed_groups(evidence: &Evidence, groups: &mut [Group]) -> Vec<PersonId> {
    let list_orders =
        |group: &Group| Vec::from_iter(group.members.iter().filter_map(|&index| Some(evidence.anchors[index]?.order)));
    let mut named =
        Vec::from_iter(groups.iter_mut().filter(|group| matches!(group.identity, Some(Identity::Named(_)))));
    named.sort_by_cached_key(|group| {
        (group.identity, Reverse(list_orders(group).len()), list_orders(group).into_iter().min())
    });
    let mut people = Vec::new();
    for groups in named.chunk_by_mut(|left, right| left.identity == right.identity) {
        let Some((main, others)) = groups.split_first_mut() else { continue };
        for group in others.iter_mut().filter(|group| group.mean.dot(&main.mean) < CONSTANTS.people.min_like_cosine) {
            group.is_unconfirmed = list_orders(group).len() == 1;
            people.extend(group.person.as_ref().map(|person| person.id));
        }
    }
    people
}

fn compute_confidence(cosine: f32, group_size: usize) -> f32 {
    sigmoid(CONSTANTS.people.confidence_slope * (cosine - get_thresholds().compute_min_cosine(1, group_size)))
}

/// Returns an assignment for each member of `group`.
fn assign_faces(set: &FaceSet, evidence: &Evidence, group: &Group, recognised: &[&Group]) -> Vec<Assignment> {
    let (person, size) = (group.person.as_ref().map(|person| person.id), group.members.len());
    let create_suggestion = |person, suggested: &Group, confidence: f32| Assignment {
        person,
        source: None,
        suggested_person: suggested.person.as_ref().filter(|person| person.is_recognised).map(|person| person.id),
        confidence: Some(confidence.min(MAX_SUGGESTION_CONFIDENCE)),
    };
    let assign_face = |&index: &usize| {
        let (face, vector) = (&set.faces[index], set.vectors.row(index));
        if let Some(anchor) = evidence.anchors[index] {
            return Assignment { person, source: Some(anchor.source), suggested_person: None, confidence: Some(1.0) };
        }
        // The mean cosine with the other members.
        let cosine = (group.mean.dot(&vector) * size as f32 - vector.dot(&vector)) / (size.max(2) - 1) as f32;
        let confidence = compute_confidence(cosine, size.max(2) - 1);
        match group.identity {
            Some(Identity::Named(_)) if group.is_unconfirmed || confidence < CONSTANTS.people.min_member_confidence => {
                create_suggestion(None, group, confidence)
            }
            Some(Identity::Named(_)) => {
                let confidence = Some(confidence.clamp(CONFIDENCE_RANGE.0, CONFIDENCE_RANGE.1));
                Assignment { person, source: Some(FaceSource::Learned), suggested_person: None, confidence }
            }
            _ => {
                let is_possible = |other: &&&Group| {
                    other.identity.is_some_and(|identity| !evidence.list_rejections(face.picture).contains(&identity))
                };
                let others = recognised.iter().filter(|_| group.identity.is_none()).filter(is_possible);
                let scored =
                    others.map(|other| (compute_confidence(other.mean.dot(&vector), other.members.len()), *other));
                let best = scored.max_by(|left, right| left.0.total_cmp(&right.0));
                // A photo that has the person already needs no question.
                let is_question = |(confidence, other): &(f32, &Group)| {
                    *confidence >= CONSTANTS.people.min_suggestion_confidence
                        && !other.members.iter().any(|&member| set.faces[member].picture == face.picture)
                };
                let own = Assignment { person, confidence: person.map(|_| confidence), ..Assignment::default() };
                best.filter(is_question).map_or(own, |(confidence, other)| create_suggestion(person, other, confidence))
            }
        }
    };
    group.members.iter().map(assign_face).collect()
}
