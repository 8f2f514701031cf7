//! Extractors whose rejections are JSON errors.

use anyhow::Context;
use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Path, Request};
use axum::http::request::Parts;
use serde::de::DeserializeOwned;

use super::error::HttpError;
use crate::database::FileId;

pub struct QueryString<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for QueryString<T> {
    type Rejection = HttpError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, HttpError> {
        Ok(Self(serde_urlencoded::from_str(parts.uri.query().unwrap_or_default()).context("invalid query string")?))
    }
}

/// Unlike `axum::Json`, it accepts any Content-Type.
pub struct JsonBody<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for JsonBody<T> {
    type Rejection = HttpError;

    async fn from_request(request: Request, state: &S) -> Result<Self, HttpError> {
        let bytes = Bytes::from_request(request, state).await.context("reading the request body")?;
        Ok(Self(serde_json::from_slice(&bytes).context("invalid JSON body")?))
    }
}

/// The route's `{id}` segment.
pub struct PhotoId(pub FileId);

impl<S: Send + Sync> FromRequestParts<S> for PhotoId {
    type Rejection = HttpError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, HttpError> {
        let id = Path::from_request_parts(parts, state).await;
        id.map(|Path(id)| Self(FileId(id))).map_err(|_| HttpError::not_found("a photo id must be an integer"))
    }
}
