//! `/api/photos/{id}/video`, and the links that let a `<video>` element load it.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::Response;
use serde_json::json;
use tower_http::services::ServeFile;

use super::{Api, SharedState};
use crate::database::FileId;
use crate::platform::stat_hash::compute_stat_hash;
use crate::web::error::HttpError;
use crate::web::extract::PhotoId;
use crate::web::guard::compute_path_token;
use crate::web::response::create_json_response;

impl Api {
    pub fn get_video_link(self, PhotoId(id): PhotoId) -> Result<Response> {
        let path = format!("/api/photos/{id}/video");
        let url = format!("{path}?token={}", compute_path_token(&self.shared.secret, &path));
        self.locate_video(id).map(|_| create_json_response(&json!({ "url": url })))
    }

    /// Refuses a file that has changed since it was read, since it may no longer be a video.
    fn locate_video(&self, id: FileId) -> Result<PathBuf> {
        let path = self.store.videos().find_playable_path(id)?;
        let file = path.map(|path| self.store.files().find_by_path(&path)).transpose()?.flatten();
        let file = file.ok_or_else(|| HttpError::not_found(format!("there is no video {id}")))?;
        let is_current = !file.unread && compute_stat_hash(&file.path, &file.sidecars) == Some(file.stat_hash);
        Ok(is_current
            .then_some(file.path)
            .ok_or_else(|| HttpError::not_found("the video is offline or has changed"))?)
    }
}

/// Streams the original file, and answers range requests.
pub async fn serve_video(
    State(state): State<Arc<SharedState>>,
    PhotoId(id): PhotoId,
    request: Request,
) -> Result<Response, HttpError> {
    let task = tokio::task::spawn_blocking(move || Api::open(state)?.locate_video(id));
    let path = task.await.map_err(|panic| HttpError::new(StatusCode::INTERNAL_SERVER_ERROR, panic))??;
    let mut response = ServeFile::new(path).try_call(request).await.map_err(HttpError::not_found)?.map(Body::new);
    // Browsers detect the container themselves, and the file's name must not make it a page.
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static("video/mp4"));
    Ok(response)
}
