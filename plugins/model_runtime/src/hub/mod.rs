//! Downloads pinned files from Hugging Face, with the settings that its own clients read.

mod http;

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use photogloss_sdk::{Progress, Result};
use ring::digest::{Context, SHA256};

use crate::HubModel;
use http::Client;

const BUFFER_LENGTH: usize = 1 << 20;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);

/// A file in a repository's root directory.
pub struct HubFile {
    pub name: &'static str,
    pub size: u64,
    /// In lower-case hexadecimal.
    pub sha256: &'static str,
}

impl HubFile {
    pub(crate) fn verify(&self, repository: &str, path: &Path, progress: Progress) -> Result<()> {
        let mut file = File::open(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        if file.metadata()?.len() == self.size {
            let mut digest = Context::new(&SHA256);
            self.stream_bytes("Checking", &mut file, 0, progress, |bytes| {
                digest.update(bytes);
                Ok(())
            })?;
            if hex::encode(digest.finish()) == self.sha256 {
                return Ok(());
            }
        }
        Err(format!("{} is not the {} of {repository}: its checksum differs", path.display(), self.name).into())
    }

    /// Passes the file's bytes from `offset` on to `sink`, and reports progress every `PROGRESS_INTERVAL`.
    fn stream_bytes(
        &self,
        action: &str,
        source: impl Read,
        mut offset: u64,
        progress: Progress,
        mut sink: impl FnMut(&[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        let (mut source, mut buffer) = (source.take(self.size - offset), vec![0; BUFFER_LENGTH]);
        let (task, mut reported_at) = (format!("{action} {}", self.name), std::time::Instant::now());
        while offset < self.size {
            let length = source.read(&mut buffer)?;
            if length == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            sink(&buffer[..length])?;
            offset += length as u64;
            if offset == self.size || reported_at.elapsed() > PROGRESS_INTERVAL {
                progress(&task, offset, self.size);
                reported_at = std::time::Instant::now();
            }
        }
        Ok(())
    }
}

pub struct Hub {
    endpoint: String,
    /// The cache of Hugging Face's own clients.
    shared_cache: PathBuf,
    is_offline: bool,
    client: Client,
}

impl Hub {
    pub fn new(environment: impl Fn(&str) -> Option<String>) -> Self {
        let get_variable = |name: &str| environment(name).filter(|value| !value.is_empty());
        let user_home = PathBuf::from(get_variable("HOME").unwrap_or_default());
        let get_directory = |name: &str| {
            let path = PathBuf::from(get_variable(name)?);
            Some(path.strip_prefix("~").map_or_else(|_| path.clone(), |rest| user_home.join(rest)))
        };
        let cache_home = get_directory("XDG_CACHE_HOME").unwrap_or_else(|| user_home.join(".cache"));
        let hub_home = get_directory("HF_HOME").unwrap_or_else(|| cache_home.join("huggingface"));
        let is_true = |value: String| ["1", "on", "yes", "true"].contains(&value.to_lowercase().as_str());
        Self {
            endpoint: get_variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into()),
            shared_cache: get_directory("HF_HUB_CACHE")
                .or_else(|| get_directory("HUGGINGFACE_HUB_CACHE"))
                .unwrap_or_else(|| hub_home.join("hub")),
            is_offline: get_variable("HF_HUB_OFFLINE")
                .or_else(|| get_variable("TRANSFORMERS_OFFLINE"))
                .is_some_and(is_true),
            client: Client { token: get_variable("HF_TOKEN"), proxy: ureq::Proxy::try_from_env() },
        }
    }

    /// Returns the path of a verified copy: in the shared cache if one is there, or else in `download_directory`.
    pub fn fetch(
        &self,
        model: &HubModel,
        file: &HubFile,
        download_directory: &Path,
        progress: Progress,
    ) -> Result<PathBuf> {
        let HubModel { plugin_name, repository, .. } = model;
        let repository_cache = self.shared_cache.join(format!("models--{}", repository.replace('/', "--")));
        for snapshot in fs::read_dir(repository_cache.join("snapshots")).into_iter().flatten().flatten() {
            let path = snapshot.path().join(file.name);
            if file.verify(repository, &path, progress).is_ok() {
                return Ok(path);
            }
        }
        let path = download_directory.join(file.name);
        self.download_file(model, file, &path, progress).map_err(|error| {
            let file_names = model.files.iter().map(|file| file.name).collect::<Vec<_>>().join(" and ");
            format!(
                "cannot download {} from {}: {error}. Try again with a network connection, or copy {file_names} \
                 from https://huggingface.co/{repository} into a folder and name it as \
                 `model_dir` under [plugins.{plugin_name}] in the config",
                file.name, self.endpoint
            )
        })?;
        if file.verify(repository, &path, progress).is_err() {
            fs::remove_file(&path)?;
            let Self { endpoint, .. } = self;
            return Err(
                format!("{} from {endpoint} failed its checksum and was discarded; try again", file.name).into()
            );
        }
        Ok(path)
    }

    /// Appends to the file at `path`, and reconnects as long as each connection adds to it.
    fn download_file(&self, model: &HubModel, file: &HubFile, path: &Path, progress: Progress) -> Result<()> {
        let mut partial_file = File::options().create(true).append(true).open(path)?;
        let HubModel { repository, revision, .. } = model;
        let url = format!("{}/{repository}/resolve/{revision}/{}", self.endpoint.trim_end_matches('/'), file.name);
        loop {
            let saved_length = partial_file.metadata()?.len();
            if saved_length >= file.size {
                return Ok(());
            }
            if self.is_offline {
                return Err("HF_HUB_OFFLINE is set".into());
            }
            let mut report_task = |task: &str| progress(&format!("{task} {}", file.name), saved_length, file.size);
            let response = self.client.request_range(&url, saved_length, &mut report_task)?;
            let start = http::get_body_offset(&response, file.size)?;
            // A server that ignores the range sends the saved bytes again.
            let mut skip_length = saved_length.checked_sub(start).ok_or("the server sent the wrong range")?;
            let result =
                file.stream_bytes("Downloading", response.into_body().into_reader(), start, progress, |bytes| {
                    let skipped_length = skip_length.min(bytes.len() as u64);
                    skip_length -= skipped_length;
                    partial_file.write_all(&bytes[skipped_length as usize..])
                });
            if partial_file.metadata()?.len() == saved_length {
                return Ok(result?);
            }
        }
    }
}

#[cfg(test)]
mod tests;
