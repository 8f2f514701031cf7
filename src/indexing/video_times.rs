//! Decides from the photos around a video whether its camera stored UTC or local time, and in which zone it was.

use std::path::Path;

use anyhow::Result;
use jiff::SignedDuration;
use jiff::civil::DateTime;

use crate::database::{RelatedPhoto, Store, Video};

/// A photo supports a reading of the video's time if it is at most this far from it, besides the video's duration.
const MAX_SUPPORT_DISTANCE: SignedDuration = SignedDuration::from_mins(10);
/// The same for a zone that nothing else suggests.
const MAX_UNKNOWN_ZONE_DISTANCE: SignedDuration = SignedDuration::from_secs(60);
const MAX_ZONE_HOURS: f64 = 14.0;
/// How far a zone can be from the solar time of a longitude in it.
const MAX_SOLAR_DIFFERENCE_HOURS: f64 = 2.5;
/// The counters in two names show that the files are consecutive if they differ by at most this.
const MAX_COUNTER_DIFFERENCE: u64 = 3;

/// Returns `None` if the video's time is not ambiguous.
pub fn resolve_local_time(store: &Store, video: &Video) -> Result<Option<DateTime>> {
    let Some((stored_time, guess)) = video.ambiguous_time.zip(video.taken_at) else { return Ok(None) };
    let offset = store.videos().find_utc_offset(stored_time)?;
    let converted = offset.map(|seconds| stored_time.saturating_add(SignedDuration::from_secs(seconds)));
    // The likeliest first.
    let candidates = [video.is_probably_local.then_some(stored_time), converted, Some(guess), Some(stored_time)];
    let candidates = Vec::from_iter(candidates.into_iter().flatten());

    let max_distance = MAX_SUPPORT_DISTANCE + SignedDuration::from_secs_f64(video.duration_seconds);
    let adjacent = store.videos().list_adjacent_photos(&video.path)?;
    let is_near_adjacent = |time: &&DateTime| {
        adjacent
            .iter()
            .filter_map(|photo| photo.taken_at)
            .any(|other| other.duration_since(**time).abs() <= max_distance)
    };
    if let Some(&time) = candidates.iter().find(is_near_adjacent) {
        return Ok(Some(time));
    }
    for &time in &candidates {
        if store.videos().has_photo_between(time.saturating_sub(max_distance), time.saturating_add(max_distance))? {
            return Ok(Some(time));
        }
    }
    let inferred = adjacent.iter().find_map(|photo| infer_zone(video, stored_time, photo));
    Ok(inferred.filter(|_| converted.is_none()).or(Some(candidates[0])))
}

/// Shifts `stored_time` by whole hours into the minute of `photo`, if the names or the position make that plausible.
fn infer_zone(video: &Video, stored_time: DateTime, photo: &RelatedPhoto) -> Option<DateTime> {
    let hours = (photo.taken_at?.duration_since(stored_time).as_secs_f64() / 3600.0).round();
    let counters = parse_counter(&video.path).zip(parse_counter(&photo.path));
    let is_plausible = counters.is_some_and(|(counter, other)| counter.abs_diff(other) <= MAX_COUNTER_DIFFERENCE)
        || video.longitude.is_some_and(|degrees| (hours - degrees / 15.0).abs() <= MAX_SOLAR_DIFFERENCE_HOURS);
    let time = stored_time.saturating_add(SignedDuration::from_hours(hours as i64));
    let is_near = photo.taken_at?.duration_since(time).abs() <= MAX_UNKNOWN_ZONE_DISTANCE;
    (is_plausible && is_near && hours.abs() <= MAX_ZONE_HOURS).then_some(time)
}

/// The number at the end of a name such as `DSC_1928.MOV`.
fn parse_counter(path: &Path) -> Option<u64> {
    path.file_stem()?.to_str()?.rsplit(|character: char| !character.is_ascii_digit()).next()?.parse().ok()
}
