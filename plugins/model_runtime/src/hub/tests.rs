//! Tests against a scripted server on the loopback interface.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};

use tempfile::TempDir;

use super::*;
use crate::hub_model::tests::MODEL;

const COMPLETE: &str = "200 OK\r\nContent-Length: 3\r\n\r\nabc";
const TRUNCATED: &str = "200 OK\r\nContent-Length: 3\r\n\r\na";
const REMAINDER: &str = "206 Partial Content\r\nContent-Range: bytes 1-2/3\r\nContent-Length: 2\r\n\r\nbc";

struct MockServer {
    hub: Hub,
    home: TempDir,
    /// In lower case.
    requests: Receiver<String>,
}

impl MockServer {
    /// Sends one response for each connection, in order.
    fn new(responses: &[&str], settings: &[(&str, &str)]) -> Self {
        let (listener, (sender, requests)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
        let (endpoint, home) = (format!("http://{}/", listener.local_addr().unwrap()), tempfile::tempdir().unwrap());
        let responses: Vec<String> = responses.iter().map(|&response| response.into()).collect();
        std::thread::spawn(move || {
            for response in responses {
                let (mut stream, _) = listener.accept().unwrap();
                let lines = BufReader::new(&stream).lines().map(io::Result::unwrap).take_while(|line| !line.is_empty());
                sender.send(lines.map(|line| line.to_lowercase() + "\n").collect()).unwrap();
                stream
                    .write_all(
                        format!("HTTP/1.1 {}", response.replacen("\r\n", "\r\nConnection: close\r\n", 1)).as_bytes(),
                    )
                    .unwrap();
            }
        });
        let variables = [settings, &[("HF_ENDPOINT", &endpoint), ("HF_HOME", home.path().to_str().unwrap())]].concat();
        let mut hub =
            Hub::new(|name| variables.iter().find(|(key, _)| *key == name).map(|(_, value)| value.to_string()));
        hub.client.proxy = None;
        Self { hub, home, requests }
    }

    /// Returns the file's contents, or the error message.
    fn fetch(&self) -> String {
        let path =
            self.hub.fetch(&MODEL, &MODEL.files[0], self.home.path(), &mut |_, done, total| assert!(done <= total));
        path.map_or_else(|error| error.to_string(), |path| fs::read_to_string(path).unwrap())
    }

    fn take_request(&self) -> String {
        self.requests.try_recv().unwrap()
    }
}

#[test]
fn interrupted_download_resumes_at_the_saved_length() {
    let mock = MockServer::new(&[TRUNCATED, REMAINDER], &[("HF_TOKEN", "secret")]);
    assert_eq!(mock.fetch(), "abc");
    let first = mock.take_request();
    assert!(first.starts_with("get /owner/toy/resolve/0123abcd/file "), "{first}");
    assert!(first.contains("authorization: bearer secret\n") && !first.contains("range"), "{first}");
    assert!(mock.take_request().contains("range: bytes=1-\n"));
}

#[test]
fn failed_download_resumes_on_the_next_fetch() {
    let mock = MockServer::new(&[TRUNCATED, "500 Error\r\nContent-Length: 0\r\n\r\n", REMAINDER], &[]);
    let error = mock.fetch();
    assert!(error.contains("500") && error.contains("`model_dir` under [plugins.toy]"), "{error}");
    assert_eq!(mock.fetch(), "abc");
}

#[test]
fn server_that_ignores_ranges_completes_the_file() {
    assert_eq!(MockServer::new(&[TRUNCATED, COMPLETE], &[]).fetch(), "abc");
}

#[test]
fn download_without_progress_fails() {
    assert!(MockServer::new(&[TRUNCATED, TRUNCATED, COMPLETE], &[]).fetch().starts_with("cannot download file"));
}

#[test]
fn status_429_and_503_are_retried_after_the_stated_delay() {
    let create_response =
        |status: u16, delay: &str| format!("{status} Busy\r\nRetry-After: {delay}\r\nContent-Length: 0\r\n\r\n");
    let (start, past_date) = (std::time::Instant::now(), "Sun, 06 Nov 1994 08:49:37 GMT");
    let mock =
        MockServer::new(&[TRUNCATED, &create_response(429, "2"), &create_response(503, past_date), REMAINDER], &[]);
    assert_eq!(mock.fetch(), "abc");
    assert!(start.elapsed() >= Duration::from_secs(2));

    assert!(MockServer::new(&[&create_response(429, "3600"), COMPLETE], &[]).fetch().contains("3600 seconds"));
    assert!(
        MockServer::new(&[&create_response(429, "Fri, 01 Jan 2100 00:00:00 GMT"), COMPLETE], &[])
            .fetch()
            .contains("Retry-After")
    );
    assert!(MockServer::new(&[create_response(503, "0").as_str(); 6], &[]).fetch().contains("status 503"));
}

#[test]
fn response_that_is_not_the_file_leaves_the_partial_file() {
    for (response, expected) in [
        ("200 OK\r\nContent-Type: text/html; charset=utf-8\r\n\r\n<html>", "HTML page"),
        ("200 OK\r\nContent-Length: 6\r\n\r\n<html>", "Content-Length is 6"),
        ("206 Partial Content\r\nContent-Range: bytes 2-2/3\r\nContent-Length: 1\r\n\r\nc", "wrong range"),
    ] {
        let mock = MockServer::new(&[TRUNCATED, response, REMAINDER], &[]);
        let error = mock.fetch();
        assert!(error.contains(expected), "{error}");
        assert_eq!(fs::read_to_string(mock.home.path().join("file")).unwrap(), "a");
        assert_eq!(mock.fetch(), "abc");
    }
}

#[test]
fn redirect_keeps_the_range_and_keeps_the_token_only_within_the_origin() {
    let create_redirect = |location: &str| format!("307 Redirect\r\nLocation: {location}\r\nContent-Length: 0\r\n\r\n");
    let other_port = MockServer::new(&[REMAINDER], &[]);
    let responses = [TRUNCATED, &create_redirect("/moved"), &create_redirect(&other_port.hub.endpoint)];
    let mock = MockServer::new(&responses, &[("HF_TOKEN", "secret")]);
    assert_eq!(mock.fetch(), "abc");
    let (same_origin, other_origin) = (mock.requests.try_iter().last().unwrap(), other_port.take_request());
    assert!(same_origin.starts_with("get /moved ") && same_origin.contains("bearer secret"), "{same_origin}");
    assert!(other_origin.contains("range: bytes=1-\n") && !other_origin.contains("secret"), "{other_origin}");
}

#[test]
fn download_with_wrong_checksum_is_deleted() {
    let mock = MockServer::new(&["200 OK\r\nContent-Length: 3\r\n\r\nabd", COMPLETE], &[]);
    assert!(mock.fetch().contains("checksum"));
    assert_eq!(mock.fetch(), "abc");
}

#[test]
fn offline_only_a_valid_file_in_the_shared_cache_is_used() {
    let mock = MockServer::new(&[COMPLETE], &[("HF_HUB_OFFLINE", "1")]);
    let snapshot = mock.home.path().join("hub/models--owner--toy/snapshots").join(MODEL.revision);
    fs::create_dir_all(&snapshot).unwrap();
    fs::write(snapshot.join("file"), "abd").unwrap();
    assert!(mock.fetch().contains("HF_HUB_OFFLINE"));
    fs::write(snapshot.join("file"), "abc").unwrap();
    assert_eq!(mock.fetch(), "abc");
    assert!(mock.requests.try_recv().is_err());
}

#[test]
fn legacy_variables_are_read_and_tilde_is_expanded() {
    let settings = [("HOME", "/home"), ("HUGGINGFACE_HUB_CACHE", "~/models"), ("TRANSFORMERS_OFFLINE", "1")];
    let hub = Hub::new(|name| settings.iter().find(|(key, _)| *key == name).map(|(_, value)| value.to_string()));
    assert_eq!((hub.shared_cache, hub.is_offline), ("/home/models".into(), true));
}
