//! Middleware that rejects a request before it reaches a handler.

use std::sync::Arc;

use axum::body::{Body, HttpBody, to_bytes};
use axum::extract::{Request, State};
use axum::http::{HeaderName, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;

use super::error::HttpError;
use super::server::CLIENT_TIMEOUT;

const LOOPBACK_HOSTS: [&str; 3] = ["127.0.0.1", "localhost", "[::1]"];
const MAX_BODY_BYTES: usize = 1 << 20;

/// Rejects cross-origin requests and DNS rebinding. Any port is accepted, so that an SSH tunnel works.
pub async fn check_host_and_origin(request: Request, next: Next) -> Result<Response, HttpError> {
    let Some(host) = get_single_header(&request, header::HOST).filter(|host| is_loopback_host(host)) else {
        return Err(HttpError::new(StatusCode::FORBIDDEN, "the Host header must be 127.0.0.1, localhost or [::1]"));
    };
    let expected_origin = format!("http://{host}");
    if request.headers().get_all(header::ORIGIN).iter().any(|origin| *origin != expected_origin) {
        return Err(HttpError::new(StatusCode::FORBIDDEN, format!("the Origin header must be {expected_origin}")));
    }
    Ok(next.run(request).await)
}

#[derive(Deserialize)]
struct TokenParameter {
    token: String,
}

/// A `<video>` element cannot send a header, and its address can be copied. So it gets a token for that one path.
pub fn compute_path_token(secret: &str, path: &str) -> blake3::Hash {
    blake3::keyed_hash(blake3::hash(secret.as_bytes()).as_bytes(), path.as_bytes())
}

/// Covers every path under `/api/`, routed or not. A cookie would not do: browsers send it to every port of a host.
pub async fn check_secret(State(secret): State<Arc<str>>, request: Request, next: Next) -> Response {
    // `blake3::Hash` compares in constant time.
    let is_valid = |candidate: String| blake3::hash(candidate.as_bytes()) == blake3::hash(secret.as_bytes());
    let is_valid_token = |TokenParameter { token }| {
        blake3::Hash::from_hex(token).is_ok_and(|token| token == compute_path_token(&secret, request.uri().path()))
    };
    if !request.uri().path().starts_with("/api/")
        || extract_secret(&request).is_some_and(is_valid)
        || serde_urlencoded::from_str(request.uri().query().unwrap_or_default()).is_ok_and(is_valid_token)
    {
        return next.run(request).await;
    }
    let message = "the secret is missing or invalid; `photogloss status` prints the link that contains it";
    ([(header::WWW_AUTHENTICATE, "Bearer")], HttpError::new(StatusCode::UNAUTHORIZED, message)).into_response()
}

/// Reads the whole body, within `MAX_BODY_BYTES` and `CLIENT_TIMEOUT`.
pub async fn buffer_body(request: Request, next: Next) -> Result<Response, HttpError> {
    let (parts, body) = request.into_parts();
    let Some(length) = body.size_hint().exact() else {
        return Err(HttpError::new(StatusCode::LENGTH_REQUIRED, "a request body requires a Content-Length header"));
    };
    if length > MAX_BODY_BYTES as u64 {
        let message = format!("the request body has {length} bytes; the maximum is {MAX_BODY_BYTES}");
        return Err(HttpError::new(StatusCode::PAYLOAD_TOO_LARGE, message));
    }
    let bytes = tokio::time::timeout(CLIENT_TIMEOUT, to_bytes(body, MAX_BODY_BYTES))
        .await
        .map_err(|_| HttpError::new(StatusCode::REQUEST_TIMEOUT, "reading the request body timed out"))?
        .map_err(|error| HttpError::new(StatusCode::BAD_REQUEST, error))?;
    Ok(next.run(Request::from_parts(parts, Body::from(bytes))).await)
}

fn is_loopback_host(host: &str) -> bool {
    let name = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
    LOOPBACK_HOSTS.contains(&name)
}

/// An iframe cannot send a header, so the report alone also accepts the secret as a query parameter.
fn extract_secret(request: &Request) -> Option<String> {
    #[derive(Deserialize)]
    struct SecretParameter {
        secret: String,
    }
    match get_single_header(request, header::AUTHORIZATION) {
        Some(value) => value.strip_prefix("Bearer ").map(String::from),
        None if request.uri().path() == "/api/report" => {
            serde_urlencoded::from_str(request.uri().query()?).ok().map(|SecretParameter { secret }| secret)
        }
        None => None,
    }
}

/// `None` if the header is absent, repeated or not ASCII.
fn get_single_header(request: &Request, name: HeaderName) -> Option<&str> {
    let mut values = request.headers().get_all(name).into_iter();
    values.next().filter(|_| values.next().is_none())?.to_str().ok()
}
