//! Stores what the user says of faces and people, for the command line and the page alike.

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use super::{lock_people, update_people};
use crate::config::Config;
use crate::database::{Face, FaceId, LabelValue, PersonId, PictureId, Store};
use crate::models::vocabulary::install_vocabulary;

/// An answer about a whole group is stored on this many of its faces, from which the group can be found again.
const MAX_REPRESENTATIVE_COUNT: usize = 8;

/// A person is given by name or by id. This is also the body of `POST /api/people`.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub enum PeopleChange {
    /// The face is this person. A new name names the face's whole group.
    Assign(String, FaceId),
    /// The person is not in the face's photo.
    Reject(String, FaceId),
    /// The face and those like it are someone else, who has no name yet.
    Split(FaceId),
    /// The face is a stranger's.
    Ignore(FaceId),
    Rename(String, String),
    /// The first is the same person as the second.
    Merge(String, String),
    Hide(String, bool),
}

/// Stores `change` and applies it. Returns a warning if it gave one name to faces that look like different people.
pub fn apply_people_change(config: &Config, store: &Store, change: &PeopleChange) -> Result<Option<String>> {
    install_vocabulary(config, store)?;
    let lock = lock_people(config)?;
    let person = store.write_durably(|| store_change(store, change))?;
    drop(lock);
    update_people(config, store)?;
    // The person may be gone with its last face.
    let person = store.people().list()?.into_iter().find(|other| other.id == person && other.has_unlike_faces);
    let concept = person.filter(|_| matches!(change, PeopleChange::Assign(..))).and_then(|person| person.concept);
    let name = concept.map(|concept| store.concepts().get_name(concept)).transpose()?;
    Ok(name.map(|name| {
        format!(
            "`{name}` is now the name of faces that look like different people. If they are one person, name one more of the \
             new face's photos to confirm it; if not, give it another name"
        )
    }))
}

/// Stores that `name` is in none of `pictures`.
pub fn reject_person(config: &Config, store: &Store, name: &str, pictures: &[PictureId]) -> Result<()> {
    store.write_durably(|| store_rejections(store, name, pictures))?;
    update_people(config, store)
}

fn store_rejections(store: &Store, name: &str, pictures: &[PictureId]) -> Result<PersonId> {
    let person = store.people().get(find_person(store, name)?)?;
    let concept = person
        .concept
        .with_context(|| format!("person {name} has no name; `people split PHOTO` takes a face out of it"))?;
    pictures.iter().try_for_each(|&picture| store.labels().set(concept, picture, LabelValue::No, 0)).map(|()| person.id)
}

pub fn find_person(store: &Store, name: &str) -> Result<PersonId> {
    store.people().find(name)?.with_context(|| format!("there is no person `{name}`; `photogloss people` lists them"))
}

/// Returns the person that the change is about.
fn store_change(store: &Store, change: &PeopleChange) -> Result<PersonId> {
    let people = store.people();
    let get_face = |id: &FaceId| store.faces().find_by_id(*id)?.with_context(|| format!("there is no face {id}"));
    let answer_face = |face: &Face, person| store.face_labels().set(face.picture, face.rect, person).map(|()| person);
    match change {
        PeopleChange::Assign(name, face) => {
            let face = get_face(face)?;
            let person =
                people.find(name)?.map_or_else(|| create_named_person(store, name, face.assignment.person), Ok)?;
            anchor_unnamed_group(store, person, None)?;
            answer_face(&face, person)
        }
        PeopleChange::Reject(name, face) => store_rejections(store, name, &[get_face(face)?.picture]),
        PeopleChange::Split(face) => {
            let face = get_face(face)?;
            anchor_unnamed_group(store, face.assignment.person.context("the face is in no group")?, Some(face.id))?;
            answer_face(&face, people.create()?)
        }
        PeopleChange::Ignore(face) => {
            let (face, person) = (get_face(face)?, people.create()?);
            people.set_hidden(person, true)?;
            answer_face(&face, person)
        }
        PeopleChange::Rename(old_name, new_name) => {
            let person = people.get(find_person(store, old_name)?)?;
            let is_taken = people.find(new_name)?.is_some_and(|other| other != person.id);
            ensure!(!is_taken, "`{new_name}` is another person; `photogloss people merge` joins the two");
            match person.concept {
                Some(concept) => drop(store.concepts().rename(concept, &people.qualify_name(new_name)?)?),
                None => {
                    anchor_group(store, person.id, person.id, None)?;
                    people.set_concept(person.id, people.get_or_create_concept(new_name)?)?;
                }
            }
            Ok(person.id)
        }
        PeopleChange::Merge(first, second) => {
            let mut pair = [people.get(find_person(store, first)?)?, people.get(find_person(store, second)?)?];
            pair.sort_by_key(|person| person.concept.is_some());
            match (pair[0].concept, pair[1].concept) {
                _ if pair[0].id == pair[1].id => bail!("`{first}` and `{second}` are one person already"),
                (Some(source), Some(destination)) => {
                    // Two anchors confirm a group that looks different.
                    anchor_group(store, pair[0].id, pair[0].id, None)?;
                    anchor_group(store, pair[1].id, pair[1].id, None)?;
                    store.concepts().rename(source, &store.concepts().get_name(destination)?)?;
                }
                _ => {
                    anchor_group(store, pair[1].id, pair[1].id, None)?;
                    anchor_group(store, pair[0].id, pair[1].id, None)?;
                }
            }
            Ok(pair[1].id)
        }
        PeopleChange::Hide(name, is_hidden) => {
            let person = people.get(find_person(store, name)?)?;
            // A backup records the choice with the person's answers.
            if store.face_labels().list_for_person(person.id)?.is_empty() {
                anchor_group(store, person.id, person.id, None)?;
            }
            people.set_hidden(person.id, *is_hidden).map(|()| person.id)
        }
    }
}

/// An unnamed `group` keeps its id under the name.
fn create_named_person(store: &Store, name: &str, group: Option<PersonId>) -> Result<PersonId> {
    ensure!(
        name.trim_start_matches('#').parse::<i64>().is_err(),
        "there is no person {name}, and a number is not a name"
    );
    let unnamed = group.map(|id| store.people().get(id)).transpose()?.filter(|person| person.concept.is_none());
    let person = unnamed.map_or_else(|| store.people().create(), |person| Ok(person.id))?;
    store.people().set_concept(person, store.people().get_or_create_concept(name)?).map(|()| person)
}

/// Without answers, an unnamed group would follow the one face that is being moved.
fn anchor_unnamed_group(store: &Store, person: PersonId, excluded: Option<FaceId>) -> Result<()> {
    if store.people().get(person)?.concept.is_some() { Ok(()) } else { anchor_group(store, person, person, excluded) }
}

/// Answers that `person` is some of the surer faces of `group`, and all those that the group has answers for.
fn anchor_group(store: &Store, group: PersonId, person: PersonId, excluded: Option<FaceId>) -> Result<()> {
    let mut faces = store.faces().list_for_person(group)?;
    faces.retain(|face| Some(face.id) != excluded);
    faces.truncate((faces.len() * 3).div_ceil(4));
    let representatives = faces.iter().step_by(faces.len().div_ceil(MAX_REPRESENTATIVE_COUNT).max(1));
    let answers = if group == person { Vec::new() } else { store.face_labels().list_for_person(group)? };
    let mut boxes = representatives.map(|face| (face.picture, face.rect)).chain(answers);
    boxes.try_for_each(|(picture, rect)| store.face_labels().set(picture, rect, person))
}
