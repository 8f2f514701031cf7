//! Reads the published models.

use anyhow::Result;

use super::model::Model;
use crate::database::{ConceptId, Store};

/// Loads the model of `concept`, or all models. One that fails to deserialise is skipped and marked for retraining.
pub fn load_models(store: &Store, concept: Option<ConceptId>) -> Result<Vec<(ConceptId, Model)>> {
    let mut models = Vec::new();
    for (concept, body) in store.models().list_bodies(concept)? {
        match postcard::take_from_bytes(&body) {
            Ok((model, [])) => models.push((concept, model)),
            // It is a person's, or a migration has emptied it and marked it for retraining.
            _ if body.is_empty() => {}
            _ => {
                log::warn!("the stored model of concept {concept} cannot be deserialised, and will be retrained");
                store.models().invalidate(concept)?;
            }
        }
    }
    Ok(models)
}
