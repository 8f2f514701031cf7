//! `/api/people`.

use anyhow::Result;
use axum::response::Response;
use serde::Serialize;
use serde_json::json;

use super::Api;
use crate::database::{FaceDetails, FaceSelection, PersonSummary};
use crate::people::answers::{PeopleChange, apply_people_change};
use crate::web::extract::JsonBody;
use crate::web::response::create_json_response;

const QUESTION_COUNT: i64 = 100;

#[derive(Serialize)]
struct PersonCard {
    #[serde(flatten)]
    summary: PersonSummary,
    cover: Option<FaceDetails>,
}

impl Api {
    pub fn list_people(&self) -> Result<Response> {
        let create_card = |summary: PersonSummary| {
            Ok(PersonCard { cover: self.store.faces().list_details(FaceSelection::Cover(summary.id))?.pop(), summary })
        };
        let summaries = self.store.people().list_summaries()?;
        Ok(create_json_response(&summaries.into_iter().map(create_card).collect::<Result<Vec<_>>>()?))
    }

    pub fn list_face_questions(&self) -> Result<Response> {
        Ok(create_json_response(&self.store.faces().list_details(FaceSelection::Questions { limit: QUESTION_COUNT })?))
    }

    pub fn change_people(self, JsonBody(change): JsonBody<PeopleChange>) -> Result<Response> {
        Ok(create_json_response(&json!({ "warning": apply_people_change(&self.shared.config, &self.store, &change)? })))
    }
}
