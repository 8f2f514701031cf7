//! `/api/concepts`.

use std::collections::HashSet;

use anyhow::Result;
use axum::response::Response;
use serde::Serialize;
use serde_json::json;

use super::Api;
use crate::database::{ConceptSummary, FileId};
use crate::labels::concept_change::{ConceptChange, apply_concept_changes};
use crate::web::extract::JsonBody;
use crate::web::response::create_json_response;

/// How many of a concept's most confident photos are searched for one that is not another concept's cover.
const COVER_CANDIDATE_COUNT: usize = 8;

#[derive(Serialize)]
struct ConceptCard {
    #[serde(flatten)]
    summary: ConceptSummary,
    cover: Option<FileId>,
    /// When the cover shows the concept, if it is a video.
    cover_offset_seconds: Option<f64>,
}

impl Api {
    pub fn list_concepts(&self) -> Result<Response> {
        let mut used_covers = HashSet::new();
        let create_card = |summary: ConceptSummary| {
            let concept = self.store.concepts().find_id(&summary.name)?.filter(|_| summary.annotated > 0);
            let candidates = concept
                .map(|id| self.store.annotations().list_most_confident(id, COVER_CANDIDATE_COUNT))
                .transpose()?
                .unwrap_or_default();
            let cover = candidates.iter().find(|&&photo| used_covers.insert(photo)).or(candidates.first()).copied();
            let offset = cover.map(|photo| self.store.annotations().find_video_offset(photo, &summary.name));
            Ok(ConceptCard { cover_offset_seconds: offset.transpose()?.flatten(), summary, cover })
        };
        let summaries = self.store.concepts().list_summaries()?;
        Ok(create_json_response(&summaries.into_iter().map(create_card).collect::<Result<Vec<_>>>()?))
    }

    pub fn list_undoable_changes(&self) -> Result<Response> {
        Ok(create_json_response(&self.store.concepts().list_undoable_changes()?))
    }

    /// Responds with the concept's stored name, whose spelling may differ from the request's.
    pub fn change_concept(self, JsonBody(change): JsonBody<ConceptChange>) -> Result<Response> {
        if let ConceptChange::Remove(name) | ConceptChange::Propagation(name, _) = &change {
            self.get_concept(name)?;
        }
        let result = apply_concept_changes(&self.shared.config, &self.store, &[change])?.remove(0);
        Ok(create_json_response(&json!({ "name": result.name, "undo": result.undo_name })))
    }
}
