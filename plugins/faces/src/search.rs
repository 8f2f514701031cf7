//! Turns a scan's candidates into aligned faces.
//!
//! If the original has more detail than the scan, each candidate is detected again in a closer crop, which rejects
//! false ones and corrects the landmarks.

use photogloss_model_runtime::pixels::{is_original_size, read_region};
use photogloss_sdk::{Crop, Photo, Rect, Result};

use crate::alignment::align_face;
use crate::detection::{Detection, Point, detect_faces};
use crate::scan::{FINE_RESOLUTION, MAX_TILE_COUNT, Scan, scan_photo};
use crate::shrink::shrink_image;

pub const MAX_FACE_COUNT: usize = 300;

const MIN_FACE_SCORE: f32 = 0.75;
/// From this score on, a candidate is a face even if its crop does not confirm it.
const MIN_CERTAIN_SCORE: f32 = 0.85;
const MAX_RESOLUTION: u32 = 4096;
/// The resolution is doubled until a candidate is this many pixels wide.
const MIN_CROPPED_FACE_WIDTH: f32 = 40.0;
/// A crop is shrunk by the largest whole factor that leaves the face this many pixels wide.
const MIN_SHRUNK_FACE_WIDTH: f32 = 80.0;
/// The side of a candidate's crop is this multiple of the longer side of its box, plus `CROP_MARGIN` scan pixels.
const CROP_SCALE: f32 = 1.7;
const CROP_MARGIN: f32 = 12.0;
const MIN_CONFIRMING_OVERLAP: f32 = 0.5;

pub struct Face {
    pub rect: Rect,
    /// In the pixels from which `aligned_pixels` were sampled.
    pub detection: Detection,
    pub aligned_pixels: Vec<[f32; 3]>,
}

/// Returns up to [`MAX_FACE_COUNT`] faces.
pub fn find_faces(yunet: &[u8], photo: &Photo) -> Result<Vec<Face>> {
    let Scan { image, resolution, mut candidates } = scan_photo(yunet, photo)?;
    candidates.truncate(MAX_FACE_COUNT);
    if is_original_size(&image, resolution, MAX_TILE_COUNT) {
        let detections = candidates.iter().filter(|candidate| candidate.score >= MIN_FACE_SCORE);
        return Ok(detections.filter_map(|detection| extract_face(&image, Rect::WHOLE_PHOTO, detection)).collect());
    }
    // One resolution serves all candidates, because each costs a decoding.
    let crop_resolution =
        candidates.iter().map(|candidate| choose_crop_resolution(candidate, resolution)).fold(resolution, u32::max);
    let mut faces: Vec<Face> = Vec::new();
    for candidate in &candidates {
        let face = confirm_candidate(yunet, photo, candidate, get_size(&image), crop_resolution)?;
        // Two candidates can lead to one face.
        faces.extend(face.filter(|face| !faces.iter().any(|other| contains_centre(other.rect, face.rect))));
    }
    Ok(faces)
}

/// A doubtful candidate is not worth decoding more than the fine resolution.
fn choose_crop_resolution(candidate: &Detection, scan_resolution: u32) -> u32 {
    let limit = if candidate.score >= MIN_FACE_SCORE { MAX_RESOLUTION } else { FINE_RESOLUTION };
    ((scan_resolution as f32 * MIN_CROPPED_FACE_WIDTH / candidate.size[0]) as u32).min(limit).next_power_of_two()
}

/// `candidate` is in the pixels of an image of `scan_size`.
fn confirm_candidate(
    yunet: &[u8],
    photo: &Photo,
    candidate: &Detection,
    scan_size: [f32; 2],
    resolution: u32,
) -> Result<Option<Face>> {
    let side = CROP_SCALE * candidate.size[0].max(candidate.size[1]) + CROP_MARGIN;
    let Some(mut rect) = locate_box(candidate.centre, [side; 2], scan_size, Rect::WHOLE_PHOTO) else { return Ok(None) };
    let crop = read_region(photo, rect, resolution)?;
    let scale = [crop.width as f32 / rect.width / scan_size[0], crop.height as f32 / rect.height / scan_size[1]];
    let factor =
        ((candidate.size[0] * scale[0] / MIN_SHRUNK_FACE_WIDTH) as usize).clamp(1, crop.width.min(crop.height));
    let image = shrink_image(&crop, factor);
    rect.width *= (image.width * factor) as f32 / crop.width as f32;
    rect.height *= (image.height * factor) as f32 / crop.height as f32;
    let expected = candidate
        .transform([1.0; 2], [-rect.x * scan_size[0], -rect.y * scan_size[1]])
        .transform(scale.map(|scale| scale / factor as f32), [0.0; 2]);
    let detections = detect_faces(yunet, &image, MIN_FACE_SCORE)?;
    let detection = detections.iter().find(|detection| detection.compute_overlap(&expected) > MIN_CONFIRMING_OVERLAP);
    let detection = detection.or((candidate.score >= MIN_CERTAIN_SCORE).then_some(&expected));
    Ok(detection.and_then(|detection| extract_face(&image, rect, detection)))
}

/// `image` shows the part `image_rect` of the photo.
fn extract_face(image: &Crop, image_rect: Rect, detection: &Detection) -> Option<Face> {
    let rect = locate_box(detection.centre, detection.size, get_size(image), image_rect)?;
    Some(Face { rect, detection: *detection, aligned_pixels: align_face(image, &detection.landmarks) })
}

/// Converts a box in the pixels of an image that shows `image_rect` into fractions of the photo, and clips it.
fn locate_box(centre: Point, size: [f32; 2], image_size: [f32; 2], image_rect: Rect) -> Option<Rect> {
    let scale = [image_rect.width / image_size[0], image_rect.height / image_size[1]];
    let [x, y] = [0, 1].map(|axis| (centre[axis] - size[axis] / 2.0) * scale[axis]);
    Rect { x: image_rect.x + x, y: image_rect.y + y, width: size[0] * scale[0], height: size[1] * scale[1] }.clip()
}

fn contains_centre(outer: Rect, inner: Rect) -> bool {
    (outer.x..outer.x + outer.width).contains(&(inner.x + inner.width / 2.0))
        && (outer.y..outer.y + outer.height).contains(&(inner.y + inner.height / 2.0))
}

fn get_size(image: &Crop) -> [f32; 2] {
    [image.width as f32, image.height as f32]
}
