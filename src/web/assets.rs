//! The page's static files. They contain no library data, and are served without the secret.

use axum::Router;
use axum::routing::get;

use super::response::create_response;

macro_rules! embed_files {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("page/", $name)))),*] };
}

const ASSETS: &[(&str, &str)] = embed_files![
    "index.html",
    "icon.svg",
    "base.css",
    "views.css",
    "viewer.css",
    "people.css",
    "annotations.js",
    "api.js",
    "concept_forms.js",
    "concepts.js",
    "dom.js",
    "face_questions.js",
    "faces.js",
    "grid.js",
    "label_queue.js",
    "main.js",
    "matches.js",
    "metadata.js",
    "people.js",
    "photos.js",
    "player.js",
    "results.js",
    "router.js",
    "status.js",
    "status_poller.js",
    "teach.js",
    "teach_layout.js",
    "text_lines.js",
    "thumbnails.js",
    "viewer.js",
];

pub fn create_asset_router() -> Router {
    ASSETS.iter().fold(Router::new(), |router, &(name, contents)| {
        let handler = get(move || async move { create_response(get_content_type(name), contents) });
        let router = if name == "index.html" { router.route("/", handler.clone()) } else { router };
        router.route(&format!("/{name}"), handler)
    })
}

fn get_content_type(file_name: &str) -> &'static str {
    match file_name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    }
}
