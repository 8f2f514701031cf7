//! Decides whether a file's new pixels are an edit of a picture that was at its path. Cameras reuse `IMG_0001.JPG`.

use anyhow::Result;
use jiff::civil::DateTime;
use photogloss_algorithms::signature::{CropSearch, align_signatures};

use crate::database::{FileEntry, Original, PictureIdentity, PixelSummary, Predecessor, Store};
use crate::platform::hashing::ContentHash;

const MIN_EDIT_SCORE: f32 = 0.72;
/// Frames of one scene resemble each other, so two pictures taken seconds or minutes apart need this score.
const MIN_BURST_SCORE: f32 = 0.99;
/// Capture times that are further apart come from a corrected date or time zone.
const MAX_BURST_SECONDS: i64 = 15 * 60 - 1;

/// The picture that `file` is an edit of, if it now holds another than before.
pub fn find_original(
    store: &Store,
    file: &FileEntry,
    file_hash: &ContentHash,
    identity: &PictureIdentity,
    taken_at: Option<&str>,
) -> Result<Option<Original>> {
    let pixels = match identity {
        PictureIdentity::Known(picture) if file.picture == Some(*picture) => None,
        PictureIdentity::Known(picture) => store.inheritance().get_pixels(*picture)?,
        PictureIdentity::Decoded(pixels) => Some(pixels.clone()),
    };
    let Some(pixels) = pixels else { return Ok(None) };
    let predecessors = store.inheritance().list_predecessors(file, file_hash)?.into_iter();
    // Whatever was at the path before the picture itself has been dealt with.
    let mut candidates = predecessors.take_while(|predecessor| predecessor.pixels.hash != pixels.hash);
    Ok(candidates.find_map(|predecessor| compare_with_predecessor(&predecessor, &pixels, taken_at)))
}

fn compare_with_predecessor(
    predecessor: &Predecessor,
    pixels: &PixelSummary,
    taken_at: Option<&str>,
) -> Option<Original> {
    let parse_time = |time: Option<&str>| time?.parse::<DateTime>().ok();
    let times = parse_time(predecessor.taken_at.as_deref()).zip(parse_time(taken_at));
    let seconds_apart = times.map(|(old, new)| old.duration_since(new).as_secs().abs());
    let is_burst = seconds_apart.is_some_and(|seconds| (1..=MAX_BURST_SECONDS).contains(&seconds));
    let min_score = if is_burst { MIN_BURST_SCORE } else { MIN_EDIT_SCORE };
    let signatures = predecessor.pixels.get_signature().zip(pixels.get_signature());
    let alignment = signatures
        .map(|(old, new)| align_signatures(old, new, CropSearch::ANY_EDIT))
        .filter(|found| found.score >= min_score);
    // A picture of database format 2 has no signature until its file is read again.
    let is_edit = alignment.is_some() || predecessor.has_same_bytes || signatures.is_none() && seconds_apart == Some(0);
    is_edit.then_some(Original { picture: predecessor.picture, alignment })
}
