//! Searches score each frame of a video, and the video takes the best.

use crate::database::{Frame, PhotoFile, PictureId};

/// Returns the frames of `picture` among `frames`, which are sorted by owner. A photo has none.
pub fn find_frames(frames: &[Frame], picture: PictureId) -> &[Frame] {
    let rest = &frames[frames.partition_point(|frame| frame.owner < picture)..];
    &rest[..rest.iter().take_while(|frame| frame.owner == picture).count()]
}

/// Returns the pictures of `files` and of their frames, sorted and without duplicates.
pub fn list_frame_pictures(files: &[PhotoFile], frames: &[Frame]) -> Vec<PictureId> {
    let frame_pictures = files.iter().flat_map(|file| find_frames(frames, file.picture)).map(|frame| frame.picture);
    let mut pictures = Vec::from_iter(files.iter().map(|file| file.picture).chain(frame_pictures));
    pictures.sort_unstable();
    pictures.dedup();
    pictures
}

/// Returns the highest of the `scores` of `frames`, and its offset. `scores` has one for each of the sorted `pictures`.
pub fn find_best_frame(frames: &[Frame], pictures: &[PictureId], scores: &[f32]) -> Option<(f32, f64)> {
    let get_score = |frame: &Frame| Some((scores[pictures.binary_search(&frame.picture).ok()?], frame.offset_seconds?));
    frames
        .iter()
        .rev()
        .filter_map(get_score)
        .filter(|(score, _)| !score.is_nan())
        .max_by(|left, right| left.0.total_cmp(&right.0))
}
