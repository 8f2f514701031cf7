//! Finds the photo whose motion a video holds: that of a Live Photo, or of a motion photo that was saved as two files.

use anyhow::Result;

use crate::database::{FileId, RelatedPhoto, Store, Video};
use crate::platform::path_text::{path_from_text, path_to_text};

const MAX_DURATION_SECONDS: f64 = 6.0;
const MAX_SECONDS_APART: i64 = 10;
/// Time zones differ by multiples of this.
const ZONE_STEP_SECONDS: i64 = 15 * 60;
const MAX_ZONE_SECONDS: i64 = 14 * 3600;
/// iCloud's downloads add this to the video's name.
const ICLOUD_SUFFIX: &str = "_HEVC";

pub fn find_still(store: &Store, video: &Video) -> Result<Option<FileId>> {
    let is_short = video.duration_seconds <= MAX_DURATION_SECONDS;
    if !is_short && video.content_identifier.is_none() {
        return Ok(None);
    }
    let stem = path_to_text(&video.path.with_extension(""));
    let stem = path_from_text(stem.strip_suffix(ICLOUD_SUFFIX).unwrap_or(&stem));
    let is_still = |photo: &RelatedPhoto| match (&photo.content_identifier, &video.content_identifier) {
        (Some(identifier), Some(other)) => identifier == other,
        _ => is_short && has_same_time(photo, video),
    };
    let candidates = store.videos().list_still_candidates(&stem, video.content_identifier.as_deref())?;
    Ok(candidates.into_iter().find(is_still).map(|photo| photo.file))
}

/// An ambiguous time may be in any zone.
fn has_same_time(photo: &RelatedPhoto, video: &Video) -> bool {
    let Some((photo_time, time)) = photo.taken_at.zip(video.ambiguous_time.or(video.taken_at)) else { return false };
    let seconds = photo_time.duration_since(time).as_secs().abs();
    let max_zone_seconds = if video.ambiguous_time.is_some() { MAX_ZONE_SECONDS } else { 0 };
    seconds <= max_zone_seconds + MAX_SECONDS_APART
        && (seconds + MAX_SECONDS_APART) % ZONE_STEP_SECONDS <= 2 * MAX_SECONDS_APART
}
