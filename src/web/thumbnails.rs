//! Renders photos as JPEG thumbnails on demand, in worker processes.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};
use serde::Deserialize;

use super::error::HttpError;
use super::idle_cache::IdleCache;
use super::thumbnail_cache::ThumbnailCache;
use crate::config::Config;
use crate::database::{Frame, PhotoLocation, Store};
use crate::scanner::erasure::{THUMBNAIL_SIDES, format_thumbnail_name};
use crate::worker::client::Worker;

/// Equal to `MAX_CONCURRENT_REQUESTS` in page/thumbnails.js.
const MAX_WORKERS: usize = 4;

/// An index into `THUMBNAIL_SIDES`.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ThumbnailSize {
    #[default]
    Small,
    Large,
}

pub struct Thumbnails {
    cache: ThumbnailCache,
    workers: Vec<IdleCache<Mutex<Worker>>>,
    /// Selects a worker in round-robin order.
    render_count: AtomicUsize,
}

impl Thumbnails {
    pub fn new(config: &Config) -> Self {
        let capacity_bytes = config.page.thumbnail_cache_megabytes.saturating_mul(1_000_000);
        Self {
            cache: ThumbnailCache::new(config.get_thumbnail_directory(), capacity_bytes),
            workers: (0..config.threads.min(MAX_WORKERS)).map(|_| IdleCache::default()).collect(),
            render_count: AtomicUsize::new(0),
        }
    }

    /// A video gives the sampled frame that is nearest to `offset_seconds`, or else its first.
    pub fn get_or_render(
        &self,
        config: &Config,
        store: &Store,
        photo: &PhotoLocation,
        size: ThumbnailSize,
        offset_seconds: Option<f64>,
    ) -> Result<Vec<u8>> {
        let side = THUMBNAIL_SIDES[size as usize];
        let compute_distance =
            |frame: &Frame| (frame.offset_seconds.unwrap_or(0.0) - offset_seconds.unwrap_or(0.0)).abs();
        let frames = store.frames().list(&[photo.picture])?.into_iter();
        let frame = frames.min_by(|left, right| compute_distance(left).total_cmp(&compute_distance(right)));
        let frame = frame.expect("a picture has at least one frame");
        let name = format_thumbnail_name(&photo.hash, frame, side);
        if let Some(jpeg) = self.cache.get(&name) {
            return Ok(jpeg);
        }
        let file = store.files().list_for_pictures(&[photo.picture])?.pop();
        let file = file.ok_or_else(|| HttpError::not_found("the photo's folder is offline"))?;
        let render = |worker: &Mutex<Worker>| {
            let mut worker = worker.lock().unwrap_or_else(PoisonError::into_inner);
            worker.open(&file.path, &file.sidecars)?.context("the file is no longer a supported image")?;
            frame.offset_seconds.into_iter().try_for_each(|offset| worker.select_frame(vec![offset]))?;
            Ok(worker.render_thumbnail(side)?)
        };
        // While the indexing queue is not empty, the page uses only one worker.
        let worker_count = if store.queue().peek(1)?.is_empty() { self.workers.len() } else { 1 };
        let worker = &self.workers[self.render_count.fetch_add(1, Ordering::Relaxed) % worker_count];
        let create_worker = || Ok(Mutex::new(Worker::new(config)));
        let jpeg = worker.with_value(|_| false, create_worker, render).map_err(HttpError::not_found)?;
        // A file that was modified after indexing may no longer match `photo.hash`.
        if !file.unread
            && let Err(error) = self.cache.insert(&name, &jpeg)
        {
            log::warn!("cannot cache thumbnails in {}: {}", self.cache.directory.display(), error.kind());
        }
        if !store.erasure().is_in_library(&photo.hash)? {
            // The photo was deleted or excluded during rendering.
            self.cache.remove(&name);
        }
        Ok(jpeg)
    }
}
