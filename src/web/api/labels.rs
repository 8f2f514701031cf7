//! `/api/labels` and `/api/reach`.

use anyhow::{Result, ensure};
use axum::response::Response;
use photogloss_sdk::BLOCKS;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Api;
use crate::database::{FileId, LabelValue, PictureId};
use crate::labels;
use crate::labels::Label;
use crate::web::extract::{JsonBody, QueryString};
use crate::web::response::create_json_response;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ConceptParameters {
    concept: String,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct LabelChange {
    concept: String,
    photo: FileId,
    /// Required. `null` clears the label.
    #[serde(deserialize_with = "Option::deserialize")]
    present: Option<bool>,
    #[serde(default)]
    blocks: Vec<usize>,
}

impl Api {
    pub fn list_labels(self, QueryString(parameters): QueryString<ConceptParameters>) -> Result<Response> {
        let concept = self.get_concept(&parameters.concept)?;
        let (positives, negatives) =
            (self.store.labels().list_photos(concept.id, true)?, self.store.labels().list_photos(concept.id, false)?);
        Ok(create_json_response(&json!({ "concept": concept.name, "yes": positives, "no": negatives })))
    }

    pub fn get_coverage(self, QueryString(parameters): QueryString<ConceptParameters>) -> Result<Response> {
        let concept = self.get_concept(&parameters.concept)?;
        let (annotated, reason) = self.store.annotations().get_coverage(concept.id)?;
        Ok(create_json_response(
            &json!({ "annotated": annotated, "reason": reason, "propagation": concept.propagation }),
        ))
    }

    /// Responds with the changes that undo `changes`.
    pub fn store_labels(self, JsonBody(changes): JsonBody<Vec<LabelChange>>) -> Result<Response> {
        let (mut labels, mut undo) = (Vec::new(), Vec::new());
        for change in changes {
            for &block in &change.blocks {
                ensure!(block < BLOCKS, "block index {block} is outside the range 0 to {}", BLOCKS - 1);
            }
            let picture = self.locate_photo(change.photo)?.picture;
            undo.extend(self.create_undo_changes(&change, picture)?);
            let answer = change
                .present
                .map_or(LabelValue::Clear, |present| if present { LabelValue::Yes } else { LabelValue::No });
            let blocks = change.blocks.iter().fold(0, |mask, block| mask | 1 << block);
            labels.push(Label { concept: change.concept, picture, answer, blocks });
        }
        labels::apply_labels(&self.shared.config, &self.store, &labels)?;
        Ok(create_json_response(&json!({ "undo": undo })))
    }

    /// The changes that restore the user's current labels for this concept and picture after `change` is stored.
    fn create_undo_changes(&self, change: &LabelChange, picture: PictureId) -> Result<Vec<LabelChange>> {
        let concept = self.store.concepts().find_id(&change.concept)?;
        let (photo_label, positive_mask, negative_mask) =
            concept.map(|id| self.store.labels().get_user_label(id, picture)).transpose()?.unwrap_or_default();
        let create_change = |present, mask: u16| {
            let blocks = (0..BLOCKS).filter(|block| mask >> block & 1 == 1).collect();
            LabelChange { concept: change.concept.clone(), photo: change.photo, present, blocks }
        };
        let steps = [
            change.present.map(|_| create_change(None, 0)),
            photo_label.map(|_| create_change(photo_label, 0)),
            (positive_mask != 0).then(|| create_change(Some(true), positive_mask)),
            (negative_mask != 0).then(|| create_change(Some(false), negative_mask)),
        ];
        Ok(steps.into_iter().flatten().collect())
    }
}
