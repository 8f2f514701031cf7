//! `/api/status`, `/api/problems` and `/api/report`.

use anyhow::Result;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde_json::json;

use super::Api;
use crate::daemon::status::Status;
use crate::platform::path_text::path_to_text;
use crate::web::error::HttpError;
use crate::web::response::{create_json_response, create_response};

/// Allows the report's inline styles and nothing else.
const REPORT_POLICY: &str = "sandbox; default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'self'";
const MAX_PROBLEMS: usize = 1000;

#[derive(Serialize)]
struct StatusResponse {
    #[serde(flatten)]
    status: Status,
    /// When `eval` wrote its report.
    report_at: Option<jiff::Timestamp>,
}

impl Api {
    pub fn get_status(&self) -> Result<Response> {
        let modified_at = self.shared.config.get_report_path().metadata().and_then(|metadata| metadata.modified());
        Ok(create_json_response(&StatusResponse {
            status: Status::read(&self.shared.config, &self.store)?,
            report_at: modified_at.ok().and_then(|time| time.try_into().ok()),
        }))
    }

    pub fn list_problems(&self) -> Result<Response> {
        let problems = self.store.problems().list(MAX_PROBLEMS)?;
        let entries = problems.iter().map(|(path, reason)| json!({ "path": path_to_text(path), "reason": reason }));
        Ok(create_json_response(&entries.collect::<Vec<_>>()))
    }

    pub fn get_report(&self) -> Result<Response> {
        let report = std::fs::read(self.shared.config.get_report_path());
        let report =
            report.map_err(|_| HttpError::not_found("there is no report yet; `photogloss eval` creates one"))?;
        let response = create_response("text/html; charset=utf-8", report);
        Ok(([(header::CONTENT_SECURITY_POLICY, REPORT_POLICY)], response).into_response())
    }
}
