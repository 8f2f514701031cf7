//! Reduces the faces in a video's frames to one for each person, so that the video counts like one photo.

use photogloss_algorithms::matrix::dot;

use crate::database::Detection;
use crate::models::constants::CONSTANTS;

/// Keeps each person's clearest face, or the one that is stored, since an answer may refer to it. A photo's all stay.
pub fn select_distinct_faces(mut detections: Vec<Detection>) -> Vec<Detection> {
    if detections.iter().all(|detection| detection.video_offset_seconds.is_none()) {
        return detections;
    }
    detections.retain(|face| face.stored_id.is_some() || face.quality >= CONSTANTS.people.min_quality);
    detections.sort_by(|left, right| {
        right.stored_id.is_some().cmp(&left.stored_id.is_some()).then(right.quality.total_cmp(&left.quality))
    });
    let mut selected: Vec<Detection> = Vec::new();
    for face in detections {
        let is_same_person = |other: &Detection| {
            other.video_offset_seconds != face.video_offset_seconds
                && dot(&other.vector, &face.vector) >= CONSTANTS.people.pair_cosine
        };
        if face.stored_id.is_some() || !selected.iter().any(is_same_person) {
            selected.push(face);
        }
    }
    selected
}
