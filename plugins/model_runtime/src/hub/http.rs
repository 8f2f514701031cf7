//! Range requests, with redirects and retries.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use photogloss_sdk::Result;
use ureq::http::{StatusCode, Uri, header};
use ureq::tls::{RootCerts, TlsConfig};

pub type Response = ureq::http::Response<ureq::Body>;

/// The timeouts of one request add up to about a minute, within which the host expects a progress report.
const TIMEOUT: Duration = Duration::from_secs(12);
const MAX_REDIRECTS: usize = 10;
const MAX_RETRIES: u32 = 5;
const MAX_RETRY_DELAY: Duration = Duration::from_secs(300);

pub struct Client {
    pub token: Option<String>,
    pub proxy: Option<ureq::Proxy>,
}

impl Client {
    /// Requests `url` from byte `start` on, and retries after status 429 or 503.
    /// Calls `report_task` before each request, and once a second while it waits.
    pub fn request_range(&self, url: &str, start: u64, report_task: &mut dyn FnMut(&str)) -> Result<Response> {
        let mut retry_count = 0;
        loop {
            let response = self.follow_redirects(url.parse()?, start, report_task)?;
            let status = response.status();
            if status.is_success() {
                return Ok(response);
            }
            let is_temporary = matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE);
            if !is_temporary || retry_count == MAX_RETRIES {
                return Err(format!("HTTP status {status}").into());
            }
            let delay = parse_retry_after(&response).unwrap_or(Duration::from_secs(1 << retry_count));
            if delay > MAX_RETRY_DELAY {
                return Err(format!("HTTP status {status}, with a Retry-After of {} seconds", delay.as_secs()).into());
            }
            let deadline = Instant::now() + delay;
            while let Some(remaining) = deadline.checked_duration_since(Instant::now()) {
                report_task("Waiting to retry");
                std::thread::sleep(remaining.min(Duration::from_secs(1)));
            }
            retry_count += 1;
        }
    }

    /// Sends the token until a redirect leaves the origin. ureq's `SameHost` would also send it to another port.
    fn follow_redirects(&self, mut uri: Uri, start: u64, report_task: &mut dyn FnMut(&str)) -> Result<Response> {
        let (agent, mut token) = (self.create_agent(), self.token.as_ref());
        for _ in 0..=MAX_REDIRECTS {
            report_task("Downloading");
            let mut request = agent.get(&uri);
            if start > 0 {
                request = request.header(header::RANGE, format!("bytes={start}-"));
            }
            if let Some(token) = token {
                request = request.header(header::AUTHORIZATION, format!("Bearer {token}"));
            }
            let response = request.call()?;
            match get_header(&response, header::LOCATION).filter(|_| response.status().is_redirection()) {
                Some(location) => {
                    let target = resolve_location(&uri, location)?;
                    token = token.filter(|_| get_origin(&target) == get_origin(&uri));
                    uri = target;
                }
                None => return Ok(response),
            }
        }
        Err(format!("more than {MAX_REDIRECTS} redirects").into())
    }

    fn create_agent(&self) -> ureq::Agent {
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds with a C compiler alone")]
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
        ureq::Agent::config_builder()
            .tls_config(tls.build())
            .proxy(self.proxy.clone())
            .user_agent(concat!("photogloss/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_resolve(Some(TIMEOUT))
            .timeout_connect(Some(TIMEOUT))
            .timeout_per_write(Some(TIMEOUT))
            .timeout_per_read(Some(2 * TIMEOUT))
            .build()
            .new_agent()
    }
}

/// Returns the offset at which the body starts in a file of `file_size` bytes.
/// Fails if the body is something else, such as a captive portal's login page.
pub fn get_body_offset(response: &Response, file_size: u64) -> Result<u64> {
    let body = response.body();
    if body.mime_type().is_some_and(|mime_type| mime_type.eq_ignore_ascii_case("text/html")) {
        return Err("the server sent an HTML page instead of the file".into());
    }
    if response.status() == StatusCode::PARTIAL_CONTENT {
        let range = get_header(response, header::CONTENT_RANGE).and_then(|range| range.strip_prefix("bytes "));
        return Ok(range.and_then(|range| range.split('-').next()?.parse().ok()).ok_or("Content-Range is invalid")?);
    }
    match body.content_length() {
        Some(length) if length != file_size => Err(format!("Content-Length is {length}; expected {file_size}").into()),
        _ => Ok(0),
    }
}

fn get_header(response: &Response, name: header::HeaderName) -> Option<&str> {
    response.headers().get(name)?.to_str().ok()
}

/// The header is a number of seconds or a date.
fn parse_retry_after(response: &Response) -> Option<Duration> {
    let value = get_header(response, header::RETRY_AFTER)?;
    let parse_date =
        || Some(httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).unwrap_or_default());
    value.parse().ok().map(Duration::from_secs).or_else(parse_date)
}

/// Returns the scheme, host and port.
fn get_origin(uri: &Uri) -> (Option<&str>, Option<String>, u16) {
    let default_port = if uri.scheme_str() == Some("https") { 443 } else { 80 };
    (uri.scheme_str(), uri.host().map(str::to_ascii_lowercase), uri.port_u16().unwrap_or(default_port))
}

/// Resolves a relative `location` against `base`. Dot segments are left to the server.
fn resolve_location(base: &Uri, location: &str) -> Result<Uri> {
    let (scheme, authority) = base.scheme().zip(base.authority()).ok_or("the URL is not absolute")?;
    let url = match location.find([':', '/', '?']).map(|index| location.split_at(index)) {
        Some((_, rest)) if rest.starts_with(':') => location.into(),
        Some(("", rest)) if rest.starts_with("//") => format!("{scheme}:{location}"),
        Some(("", rest)) if rest.starts_with('/') => format!("{scheme}://{authority}{location}"),
        Some(("", _)) => format!("{scheme}://{authority}{}{location}", base.path()),
        _ => format!("{scheme}://{authority}{}/{location}", base.path().rsplit_once('/').unwrap_or_default().0),
    };
    Ok(url.parse()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn locations_resolve_against_the_request_and_compare_by_origin() {
        let base = Uri::from_static("https://hub.test/a/b?c");
        for (location, expected, is_same_origin) in [
            ("/d?u=http://e", "https://hub.test/d?u=http://e", true),
            ("d/e", "https://hub.test/a/d/e", true),
            ("?d", "https://hub.test/a/b?d", true),
            ("https://HUB.test:443/d", "https://HUB.test:443/d", true),
            ("//cdn.hub.test/d", "https://cdn.hub.test/d", false),
            ("https://hub.test:8443/d", "https://hub.test:8443/d", false),
            ("http://hub.test:443/d", "http://hub.test:443/d", false),
        ] {
            let target = resolve_location(&base, location).unwrap();
            assert_eq!(target.to_string(), expected);
            assert_eq!(get_origin(&target) == get_origin(&base), is_same_origin, "{location}");
        }
    }
}
