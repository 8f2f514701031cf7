//! Finds candidate faces at the lowest resolution that suffices, because decoding costs more than detecting.

use photogloss_model_runtime::pixels::{is_original_size, read_photo};
use photogloss_sdk::{Crop, Photo, Result};

use crate::detection::{Detection, detect_faces};
use crate::scene::{shows_crowd, shows_people};

const COARSE_RESOLUTION: u32 = 512;
pub const FINE_RESOLUTION: u32 = 1024;
pub const MAX_TILE_COUNT: usize = 3;
const MIN_CANDIDATE_SCORE: f32 = 0.5;
/// A face narrower than this many pixels scores low, so a weaker detection of that size is a candidate too.
const MAX_TINY_WIDTH: f32 = 12.0;
const MIN_TINY_SCORE: f32 = 0.4;
const MIN_TINY_SCORE_WITH_PEOPLE: f32 = 0.2;
/// This many tiny candidates suggest more faces that the coarse scan cannot see.
const MIN_CROWD_SIZE: usize = 2;

pub struct Scan {
    pub image: Crop,
    pub resolution: u32,
    /// In the pixels of `image`, the highest score first.
    pub candidates: Vec<Detection>,
}

pub fn scan_photo(yunet: &[u8], photo: &Photo) -> Result<Scan> {
    if !shows_crowd(photo) {
        let image = read_photo(photo, COARSE_RESOLUTION, MAX_TILE_COUNT)?;
        let min_tiny_score = if shows_people(photo) { MIN_TINY_SCORE_WITH_PEOPLE } else { MIN_TINY_SCORE };
        let is_tiny = |detection: &Detection| detection.size[0] < MAX_TINY_WIDTH;
        let mut candidates = detect_faces(yunet, &image, min_tiny_score)?;
        candidates.retain(|detection| detection.score >= MIN_CANDIDATE_SCORE || is_tiny(detection));
        let tiny_count = candidates.iter().copied().filter(is_tiny).count();
        if tiny_count < MIN_CROWD_SIZE || is_original_size(&image, COARSE_RESOLUTION, MAX_TILE_COUNT) {
            return Ok(Scan { image, resolution: COARSE_RESOLUTION, candidates });
        }
    }
    let image = read_photo(photo, FINE_RESOLUTION, MAX_TILE_COUNT)?;
    Ok(Scan { candidates: detect_faces(yunet, &image, MIN_CANDIDATE_SCORE)?, image, resolution: FINE_RESOLUTION })
}
