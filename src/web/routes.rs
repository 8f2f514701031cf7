//! The routing table and the order of the middleware.

use std::sync::Arc;

use anyhow::Result;
use axum::Router;
use axum::extract::{FromRequest, FromRequestParts, State};
use axum::http::StatusCode;
use axum::middleware::{from_fn, from_fn_with_state, map_response};
use axum::response::Response;
use axum::routing::{MethodRouter, get, post};

use super::api::videos::serve_video;
use super::api::{Api, SharedState};
use super::assets::create_asset_router;
use super::error::HttpError;
use super::guard;
use super::response::add_security_headers;
use crate::config::Config;

type AppState = Arc<SharedState>;
/// Runs on a blocking thread. `Input` is an extractor.
type BlockingHandler<Input> = fn(Api, Input) -> Result<Response>;

pub fn create_router(config: Arc<Config>, secret: &str) -> Router {
    let reject_unknown_route = || async { HttpError::not_found("no route matches this method and path") };
    Router::new()
        .route("/api/search", route_get(Api::search_photos))
        .route(
            "/api/searches",
            route_get(|api, ()| api.list_saved_searches()).merge(route_post(Api::change_saved_search)),
        )
        .route("/api/stacks", route_post(Api::set_unstacked))
        .route("/api/photos/{id}", route_get(Api::get_photo))
        .route("/api/photos/{id}/jpeg", route_get(Api::get_jpeg))
        .route("/api/photos/{id}/text", route_get(Api::get_text))
        .route("/api/photos/{id}/video", get(serve_video))
        .route("/api/photos/{id}/video-link", route_get(Api::get_video_link))
        .route("/api/folders", route_get(|api, ()| api.list_directories()))
        .route("/api/concepts", route_get(|api, ()| api.list_concepts()).merge(route_post(Api::change_concept)))
        .route("/api/concepts/undoable", route_get(|api, ()| api.list_undoable_changes()))
        .route("/api/people", route_get(|api, ()| api.list_people()).merge(route_post(Api::change_people)))
        .route("/api/people/questions", route_get(|api, ()| api.list_face_questions()))
        .route("/api/labels", route_get(Api::list_labels).merge(route_post(Api::store_labels)))
        .route("/api/reach", route_get(Api::get_coverage))
        .route("/api/status", route_get(|api, ()| api.get_status()))
        .route("/api/problems", route_get(|api, ()| api.list_problems()))
        .route("/api/report", route_get(|api, ()| api.get_report()))
        .with_state(Arc::new(SharedState::new(config, secret)))
        .merge(create_asset_router())
        .fallback(reject_unknown_route)
        .method_not_allowed_fallback(reject_unknown_route)
        // A request passes through the layers from the last to the first.
        .layer(from_fn(guard::buffer_body))
        .layer(from_fn_with_state(Arc::<str>::from(secret), guard::check_secret))
        .layer(from_fn(guard::check_host_and_origin))
        .layer(map_response(add_security_headers))
}

fn route_get<Input>(handler: BlockingHandler<Input>) -> MethodRouter<AppState>
where
    Input: FromRequestParts<AppState> + Send + 'static,
{
    get(move |State(state): State<AppState>, input: Input| run_blocking(handler, state, input))
}

fn route_post<Input>(handler: BlockingHandler<Input>) -> MethodRouter<AppState>
where
    Input: FromRequest<AppState> + Send + 'static,
{
    post(move |State(state): State<AppState>, input: Input| run_blocking(handler, state, input))
}

async fn run_blocking<Input: Send + 'static>(
    handler: BlockingHandler<Input>,
    state: AppState,
    input: Input,
) -> Result<Response, HttpError> {
    let task = tokio::task::spawn_blocking(move || handler(Api::open(state)?, input));
    Ok(task.await.map_err(|panic| HttpError::new(StatusCode::INTERNAL_SERVER_ERROR, panic))??)
}
