//! Errors as HTTP responses.

use std::fmt::Display;

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};

use super::response::create_json_response;

/// Its response is `{"error": message}`.
#[derive(Debug)]
pub struct HttpError {
    status: StatusCode,
    message: String,
}

impl HttpError {
    pub fn new(status: StatusCode, message: impl Display) -> Self {
        Self { status, message: format!("{message:#}") }
    }

    pub fn not_found(message: impl Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }
}

/// A database or I/O error is a server error. Any other error without a status is a client error.
impl From<anyhow::Error> for HttpError {
    fn from(error: anyhow::Error) -> Self {
        let is_internal = error.chain().any(|cause| cause.is::<rusqlite::Error>() || cause.is::<std::io::Error>());
        let status = if is_internal { StatusCode::INTERNAL_SERVER_ERROR } else { StatusCode::BAD_REQUEST };
        error.downcast().unwrap_or_else(|error| Self::new(status, error))
    }
}

impl Display for HttpError {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.message.fmt(formatter)
    }
}

impl std::error::Error for HttpError {}

impl IntoResponse for HttpError {
    fn into_response(self) -> Response {
        (self.status, create_json_response(&serde_json::json!({ "error": self.message }))).into_response()
    }
}
