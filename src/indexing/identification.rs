//! Which picture a file holds: known by the file's hash or, failing that, by the hash of its pixels.

use std::time::UNIX_EPOCH;

use anyhow::Result;
use photogloss_media::metadata::{Metadata, Region};
use photogloss_sdk::{BLOCKS, GRID};

use super::edits::find_original;
use super::live_photos::find_still;
use crate::config::Config;
use crate::database::{
    FileEntry, FileKeywords, Frame, PhotoRecord, PictureId, PictureIdentity, ProblemStage, Store, Video, normalize_name,
};
use crate::platform::hashing::compute_fingerprint;
use crate::platform::path_text::path_from_text;
use crate::worker::client::{Worker, WorkerError};
use crate::worker::context::PhotoContext;

/// Raise this when the same file would give other metadata, or would no longer be refused.
const READER_VERSION: u32 = 4;

/// Queues the files that were read by another version of photogloss, or with other settings.
pub fn queue_outdated_files(config: &Config, store: &Store) -> Result<()> {
    store
        .queue()
        .enqueue_rereads(compute_fingerprint(&(READER_VERSION, &config.metadata)), compute_fingerprint(&config.limits))
}

/// Reads a file, records what it holds, and leaves it open in the worker. `None` if that is no readable photo.
pub fn identify_file(store: &Store, worker: &mut Worker, file: &FileEntry) -> Result<Option<PictureId>> {
    let Some(opened) = record_failure(store, file, worker.open(&file.path, &file.sidecars))? else { return Ok(None) };
    let Some(mut opened) = opened.filter(|opened| !opened.metadata.is_trashed) else {
        return store.pictures().record_no_photo(file, None).map(|()| None);
    };
    let mut video = opened.duration_seconds.map(|duration| Video::new(file, duration, &opened.metadata));
    if let Some(video) = &mut video {
        video.still = find_still(store, video)?;
        if video.still.is_some() {
            return store.videos().record_live_part(file, video).map(|()| None);
        }
    }
    let identity = match store.pictures().find_by_content(&opened.hash, opened.decoding_variant)? {
        Some(picture) => PictureIdentity::Known(picture),
        None => match record_failure(store, file, worker.decode())? {
            Some(pixels) => PictureIdentity::Decoded(pixels),
            None => return Ok(None),
        },
    };
    let is_incomplete = opened.metadata.is_incomplete;
    let mut rejections = std::mem::take(&mut opened.metadata.rejections);
    rejections.retain(|name| normalize_name(name).is_ok());
    let reading = PhotoRecord {
        file_hash: opened.hash,
        decoding_variant: opened.decoding_variant,
        original: find_original(store, file, &opened.hash, &identity, opened.metadata.taken_at.as_deref())?,
        identity,
        raw: opened.raw,
        video,
        size_bytes: opened.size_bytes,
        capture: PhotoContext::extract_capture(&opened.metadata),
        keywords: collect_keywords(&opened.metadata),
        metadata: opened.metadata,
    };
    let edited_at = if rejections.is_empty() { 0.0 } else { get_sidecar_edit_time(file) };
    let record = || {
        let picture = match reading.identity {
            // The keywords from before stay until the sidecar can be read.
            PictureIdentity::Known(picture) if is_incomplete && file.picture == Some(picture) => picture,
            _ => {
                let Some(picture) = store.pictures().record_photo(file, &reading)? else { return Ok(None) };
                store.labels().apply_rejections(file.id, picture, &rejections, edited_at).map(|()| picture)?
            }
        };
        if is_incomplete {
            store.queue().schedule_retry(file.id)?;
        }
        for (sidecar, reason) in &opened.problems {
            log::warn!(target: reason, "{sidecar}: {reason}");
            store.problems().add(&path_from_text(sidecar), ProblemStage::Read, reason, Some(file.id))?;
        }
        Ok(Some(picture))
    };
    // The next export overwrites the only other record of a rejection.
    if rejections.is_empty() { store.write(record) } else { store.write_durably(record) }
}

/// When a sidecar of `file` last changed, in seconds since 1970.
fn get_sidecar_edit_time(file: &FileEntry) -> f64 {
    let times =
        file.sidecars.iter().filter_map(|path| path.metadata().ok()?.modified().ok()?.duration_since(UNIX_EPOCH).ok());
    times.max().unwrap_or_default().as_secs_f64()
}

/// Decodes the first of `frames` of the open file, so that an error in it is not attributed to a plugin.
pub fn try_decode(store: &Store, worker: &mut Worker, file: &FileEntry, frames: &[Frame]) -> Result<bool> {
    let offsets = Vec::from_iter(frames.iter().filter_map(|frame| frame.offset_seconds));
    let result = if offsets.is_empty() { worker.decode().map(drop) } else { worker.select_frame(offsets) };
    Ok(record_failure(store, file, result)?.is_some())
}

/// Returns the value, or records the failure as a problem and returns `None`.
fn record_failure<T>(store: &Store, file: &FileEntry, result: Result<T, WorkerError>) -> Result<Option<T>> {
    let failure = match result {
        Ok(value) => return Ok(Some(value)),
        Err(failure @ WorkerError::SpawnFailed(_)) => return Err(failure.into()),
        Err(WorkerError::RequestFailed(error)) if error.is_ffmpeg_missing => {
            log::warn!(target: &error.message, "{}: {}", file.path.display(), error.message);
            return store.videos().record_waiting(file).map(|()| None);
        }
        Err(failure) => failure,
    };
    if file.path.try_exists().is_ok_and(|exists| !exists) {
        // The next scan says whether it was deleted or its disk has gone.
        return store.files().set_online(file.id, false).map(|()| None);
    }
    let reason = if matches!(failure, WorkerError::RequestFailed(_)) {
        failure.to_string()
    } else {
        format!("the decoder {failure}")
    };
    log::warn!(target: &reason, "{}: {reason}", file.path.display());
    // Only new content that is refused shows that the file no longer holds its picture.
    if failure.is_transient() || !file.unread && file.picture.is_some() {
        store.pictures().record_read_failure(file, &reason, failure.is_transient())?;
    } else {
        store.pictures().record_no_photo(file, Some(&reason))?;
    }
    Ok(None)
}

fn collect_keywords(metadata: &Metadata) -> FileKeywords {
    let regions = metadata.regions.iter().map(|region| (region.name.clone(), compute_region_blocks(region)));
    FileKeywords::new(&metadata.keywords, regions)
}

/// The mask of the blocks whose overlap with `region` is at least half of the largest overlap.
fn compute_region_blocks(region: &Region) -> u16 {
    let compute_overlap = |cell: usize, start: f32, end: f32| {
        ((end * GRID as f32).min(cell as f32 + 1.0) - (start * GRID as f32).max(cell as f32)).max(0.0)
    };
    let compute_area = |block: usize| {
        compute_overlap(block % GRID, region.left, region.right)
            * compute_overlap(block / GRID, region.top, region.bottom)
    };
    let max_area = (0..BLOCKS).map(compute_area).fold(f32::MIN_POSITIVE, f32::max);
    (0..BLOCKS).filter(|&block| compute_area(block) >= max_area / 2.0).fold(0, |blocks, block| blocks | 1 << block)
}
