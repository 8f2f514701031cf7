//! The worker process: it handles one request at a time until its socket closes.

use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::parent_id;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow};
use photogloss_media::metadata::read_photo_metadata;
use photogloss_media::video::VideoFile;
use photogloss_media::{EmbeddedMetadata, PhotoFile};
use serde::Serialize;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::open_photo::OpenPhoto;
use super::open_video::OpenVideo;
use super::plugin_calls::{PluginCache, compute_distances, describe, embed_text, get_reference_vectors};
use super::protocol::{OpenedFile, Reply, Request, WorkerSetup, receive_frame, send_frame};
use super::sidecar_export::{clean_orphan, execute_plans, plan_export};
use super::synthetic_photos::SYNTHETIC_PHOTOS;
use crate::platform::hashing::hash_content;
use crate::platform::path_text::{path_from_text, path_to_text};
use crate::platform::permissions::create_private_directory;

const PARENT_POLL_INTERVAL: Duration = Duration::from_millis(200);

pub fn serve_requests() -> Result<()> {
    ignore_termination_signals()?;
    spawn_parent_watchdog();
    // A panic is returned as an error and not printed, so that the parent's logger can deduplicate it.
    std::panic::set_hook(Box::new(|_| {}));
    let socket = UnixStream::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    let mut server =
        Server { setup: receive_frame(&socket)?, plugins: PluginCache::default(), photo: None, video: None };
    while let Ok(request) = receive_frame(&socket) {
        if let Err(panic) = catch_unwind(AssertUnwindSafe(|| server.handle_request(request, &socket))) {
            let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            send_result::<()>(&socket, Err(anyhow!("the decoder panicked: {}", text.unwrap_or("no message"))));
        }
    }
    Ok(())
}

/// Ctrl-C reaches the whole process group. If the worker exited before its parent, that would count as a crash.
fn ignore_termination_signals() -> Result<()> {
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        signal_hook::flag::register(signal, Arc::new(AtomicBool::new(false)))?;
    }
    Ok(())
}

/// Exits when the parent process does, even during a plugin call that hangs.
fn spawn_parent_watchdog() {
    let original_parent_id = parent_id();
    std::thread::spawn(move || {
        while parent_id() == original_parent_id {
            std::thread::sleep(PARENT_POLL_INTERVAL);
        }
        signal_hook::low_level::exit(0)
    });
}

/// Ignores a write error: if the parent has exited, the next `receive_frame` ends the loop.
fn send_result<T: Serialize>(socket: &UnixStream, result: Result<T>) {
    send_frame(socket, &Reply::Done(result.map_err(Into::into))).ok();
}

fn decode_paths(texts: &[String]) -> Vec<PathBuf> {
    texts.iter().map(|text| path_from_text(text)).collect()
}

struct Server {
    setup: WorkerSetup,
    plugins: PluginCache,
    photo: Option<OpenPhoto>,
    video: Option<OpenVideo>,
}

impl Server {
    fn handle_request(&mut self, request: Request, socket: &UnixStream) {
        let setup = &self.setup;
        match request {
            Request::Open { path, sidecars } => send_result(socket, self.open_file(&path, &sidecars)),
            Request::Decode => match &mut self.video {
                Some(video) => {
                    // Each message restarts the parent's timeout.
                    let progress = Reply::<()>::Progress { task: String::new(), done: 0, total: 0 };
                    send_result(socket, video.summarize_pixels(|| drop(send_frame(socket, &progress))));
                }
                None => send_result(socket, self.get_photo().and_then(OpenPhoto::summarize_pixels)),
            },
            Request::SelectFrame(offsets) => {
                self.photo = None;
                let frame =
                    self.video.as_mut().context("no video is open").and_then(|video| video.open_frame(&offsets));
                send_result(socket, frame.map(|frame| self.photo = Some(frame)));
            }
            Request::RenderThumbnail(side) => {
                send_result(socket, self.get_photo().and_then(|photo| photo.render_thumbnail(side)))
            }
            Request::Export { path, sidecars, stat_hash, options, annotations, apply } => {
                let plans = plan_export(
                    setup,
                    &path_from_text(&path),
                    &decode_paths(&sidecars),
                    stat_hash,
                    options,
                    &annotations,
                );
                send_result(socket, plans.and_then(|plans| plans.map(|plans| execute_plans(plans, apply)).transpose()));
            }
            Request::CleanOrphan { sidecar, strip, apply } => {
                send_result(socket, clean_orphan(&path_from_text(&sidecar), strip, apply));
            }
            Request::Inspect(plugin) => send_result(socket, self.plugins.inspect(plugin, setup)),
            Request::Prepare(plugin) => {
                let mut send_progress = |task: &str, done, total| {
                    send_frame(socket, &Reply::<()>::Progress { task: task.into(), done, total }).ok();
                };
                // A plugin would create it world-readable. If this fails, a plugin that needs it reports the error.
                create_private_directory(&setup.cache_dir).ok();
                let plugin = self.plugins.get_or_open(plugin, setup);
                send_result(socket, plugin.and_then(|plugin| plugin.prepare(&mut send_progress)));
            }
            Request::Describe { plugin, descriptors, context } => {
                let plugin = self.plugins.get_or_open(plugin, setup);
                let photo = self.photo.as_mut();
                send_result(socket, plugin.and_then(|plugin| describe(plugin, &descriptors, photo, &context)));
            }
            Request::DescribeSynthetic { plugin, descriptors, photo_index } => {
                let mut photo = OpenPhoto::from_picture(SYNTHETIC_PHOTOS[photo_index].render());
                let context = SYNTHETIC_PHOTOS[photo_index].create_context();
                let plugin = self.plugins.get_or_open(plugin, setup);
                send_result(
                    socket,
                    plugin.and_then(|plugin| describe(plugin, &descriptors, Some(&mut photo), &context)),
                );
            }
            Request::EmbedText { plugin, descriptor, text } => {
                let plugin = self.plugins.get_or_open(plugin, setup);
                send_result(socket, plugin.and_then(|plugin| embed_text(plugin, descriptor, &text)));
            }
            Request::GetReferenceVectors { plugin, descriptor } => {
                let plugin = self.plugins.get_or_open(plugin, setup);
                send_result(socket, plugin.and_then(|plugin| get_reference_vectors(plugin, descriptor)));
            }
            Request::ComputeDistances { plugin, descriptor, anchor, vectors } => {
                let plugin = self.plugins.get_or_open(plugin, setup);
                send_result(socket, plugin.and_then(|plugin| compute_distances(plugin, descriptor, &anchor, &vectors)));
            }
        }
    }

    fn get_photo(&mut self) -> Result<&mut OpenPhoto> {
        self.photo.as_mut().context("no photo is open")
    }

    fn open_file(&mut self, path: &str, sidecars: &[String]) -> Result<Option<OpenedFile>> {
        (self.photo, self.video) = (None, None);
        let (path, setup) = (path_from_text(path), &self.setup);
        let read_metadata = |embedded: EmbeddedMetadata| {
            let (metadata, problems) = read_photo_metadata(&path, &embedded, &decode_paths(sidecars), &setup.metadata);
            (metadata, problems.into_iter().map(|(path, reason)| (path_to_text(&path), reason)).collect())
        };
        if let Some(mut file) = PhotoFile::open(&path, setup.limits)? {
            let (metadata, problems) = read_metadata(file.read_embedded_metadata());
            file.override_orientation(metadata.orientation_override);
            let opened = OpenedFile {
                hash: hash_content(file.as_bytes()),
                decoding_variant: file.get_decoding_variant(),
                raw: file.is_raw(),
                duration_seconds: None,
                size_bytes: file.as_bytes().len() as i64,
                metadata,
                problems,
            };
            self.photo = Some(OpenPhoto::from_file(file));
            return Ok(Some(opened));
        }
        let Some(file) = VideoFile::open(&path, setup.limits, setup.ffmpeg_timeout)? else { return Ok(None) };
        let (metadata, problems) = read_metadata(file.read_embedded_metadata());
        let opened = OpenedFile {
            hash: hash_content(file.get_excerpt()),
            decoding_variant: file.get_decoding_variant(),
            raw: false,
            duration_seconds: Some(file.get_duration_seconds()),
            size_bytes: file.get_length() as i64,
            metadata,
            problems,
        };
        self.video = Some(OpenVideo::new(file));
        Ok(Some(opened))
    }
}
