//! Applies the user's changes to concepts, for the command line and the page alike.

use anyhow::Result;
use serde::Deserialize;

use crate::config::Config;
use crate::database::{ConceptId, Propagation, Store};
use crate::models::vocabulary::install_vocabulary;

/// This is also the body of `POST /api/concepts`.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub enum ConceptChange {
    Add(String),
    Remove(String),
    Rename(String, String),
    Propagation(String, Propagation),
    Undo(String),
    /// A keyword, and the name for its concept.
    Split(String, Option<String>),
}

pub struct ChangeResult {
    /// The stored name of the concept that results.
    pub name: String,
    /// The name that [`ConceptChange::Undo`] takes to undo this change, if it is a merge or a removal.
    pub undo_name: Option<String>,
    /// The concepts whose models are out of date.
    pub changed_concepts: Vec<ConceptId>,
}

/// Applies all of `changes` or none. They are on disk when it returns.
pub fn apply_concept_changes(config: &Config, store: &Store, changes: &[ConceptChange]) -> Result<Vec<ChangeResult>> {
    install_vocabulary(config, store)?;
    store.write_durably(|| {
        let results = changes.iter().map(|change| apply_change(store, change)).collect::<Result<_>>()?;
        install_vocabulary(config, store).map(|()| results)
    })
}

fn apply_change(store: &Store, change: &ConceptChange) -> Result<ChangeResult> {
    let (concepts, mut undo_name) = (store.concepts(), None);
    let changed_concepts = match change {
        ConceptChange::Add(name) => vec![concepts.add(name)?],
        ConceptChange::Remove(name) => {
            let name = concepts.get_name(concepts.remove(name)?)?;
            return Ok(ChangeResult { undo_name: Some(name.clone()), name, changed_concepts: Vec::new() });
        }
        ConceptChange::Rename(old_name, new_name) => {
            let source = concepts.get_by_name(old_name)?;
            undo_name = concepts.rename(source.id, new_name)?.then_some(source.name);
            vec![concepts.get_by_name(new_name)?.id]
        }
        ConceptChange::Propagation(name, propagation) => {
            let concept = concepts.get_by_name(name)?.id;
            concepts.set_propagation(concept, *propagation).map(|()| vec![concept])?
        }
        ConceptChange::Undo(name) => {
            let (restored, destination) = concepts.undo(name)?;
            [restored].into_iter().chain(destination).collect()
        }
        ConceptChange::Split(keyword, name) => store.keywords().split(keyword, name.as_deref())?,
    };
    Ok(ChangeResult { name: concepts.get_name(changed_concepts[0])?, undo_name, changed_concepts })
}
