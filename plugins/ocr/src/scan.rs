//! Finds a photo's lines in up to three passes of the detector, each at a higher resolution than the last.
//!
//! Most photos end after the coarse pass. Only a photo with small print gets the third.

use photogloss_model_runtime::convnet::SplitNetwork;
use photogloss_model_runtime::pixels::{is_original_size, read_photo};
use photogloss_sdk::{Crop, Photo, Result};

use crate::detection::{Detection, detect_lines};
use crate::geometry::LineBox;
use crate::scene::{resembles_paper, suggests_text};

// A resolution is the length of the shorter side of the decoded photo.
const COARSE_RESOLUTION: u32 = 512;
const FINE_RESOLUTION: u32 = 1024;
const MAX_RESOLUTION: u32 = 4096;
const MAX_DECODED_AREA: f32 = 32e6;
const MAX_TILE_COUNT: usize = 32;

// An area is the number of pixels that the detector gets.
const COARSE_AREA: f32 = 0.3e6;
const FINE_AREA: f32 = 1.2e6;
const MAX_AREA: f32 = 6e6;
/// Beyond this aspect ratio, the areas grow with the photo's length.
const MAX_USUAL_ASPECT_RATIO: f32 = 3.0;
/// For the fine pass, a small photo is enlarged up to this area and factor.
const MAX_ENLARGED_AREA: f32 = 0.6e6;
const MAX_ENLARGEMENT: f32 = 2.0;

const MIN_HINT_SCORE: f32 = 0.3;
const MIN_LINE_SCORE: f32 = 0.45;
/// The detector misses or merges some lines that are thinner than this in its input.
const MIN_DETECTED_THICKNESS: f32 = 16.0;
/// This many thin lines suggest more that the fine pass missed.
const MIN_THIN_LINE_COUNT: usize = 5;
/// The third pass must have this many times the resolution of the fine one.
const MIN_THIRD_PASS_GAIN: f32 = 1.25;
/// The side of the square, in the detector's pixels, that is probed for very small print.
const PROBE_SIDE: f32 = 448.0;
/// The photo is decoded at a resolution that makes each line this thick, if the original allows it.
const MIN_READ_THICKNESS: f32 = 36.0;

pub struct Scan {
    pub image: Crop,
    resolution: u32,
    /// In the pixels of `image`.
    pub line_boxes: Vec<LineBox>,
}

/// Returns `None` if text is unlikely.
pub fn scan_photo(detector: &SplitNetwork, photo: &Photo) -> Result<Option<Scan>> {
    let image = read_photo(photo, COARSE_RESOLUTION, MAX_TILE_COUNT)?;
    let detections = detect_lines(detector, &image, compute_scale(&image, COARSE_AREA).min(1.0))?;
    let is_text_likely = suggests_text(photo) || resembles_paper(&image);
    if !is_text_likely && !detections.iter().any(|detection| detection.score >= MIN_HINT_SCORE) {
        return Ok(None);
    }
    let mut scan = Scan { image, resolution: COARSE_RESOLUTION, line_boxes: Vec::new() };
    scan.merge_detections(&detections);

    scan.raise_resolution(photo, FINE_RESOLUTION)?;
    let max_scale = compute_scale(&scan.image, MAX_ENLARGED_AREA).clamp(1.0, MAX_ENLARGEMENT);
    let scale = compute_scale(&scan.image, FINE_AREA).min(max_scale);
    scan.merge_detections(&detect_lines(detector, &scan.image, scale)?);

    let thin_line_count = scan.line_boxes.iter().filter(|line| line.thickness * scale < MIN_DETECTED_THICKNESS).count();
    let has_small_print = thin_line_count >= MIN_THIN_LINE_COUNT;
    // Very small print yields no lines at all in the fine pass.
    let should_probe = is_text_likely && scan.line_boxes.len() < MIN_THIN_LINE_COUNT;
    let fine_width = scale * scan.image.width as f32;
    let min_thickness = scan.line_boxes.iter().map(|line| line.thickness).fold(f32::MAX, f32::min);
    let read_resolution = (scan.resolution as f32 * MIN_READ_THICKNESS / min_thickness) as u32;
    scan.raise_resolution(photo, if should_probe { MAX_RESOLUTION } else { read_resolution })?;
    let scale = compute_scale(&scan.image, MAX_AREA).min(1.0);
    if scale * scan.image.width as f32 > MIN_THIRD_PASS_GAIN * fine_width
        && (has_small_print
            || should_probe && count_central_lines(detector, &scan.image, scale)? >= MIN_THIN_LINE_COUNT)
    {
        scan.merge_detections(&detect_lines(detector, &scan.image, scale)?);
    }
    Ok(Some(scan))
}

impl Scan {
    /// Decodes the photo again if that adds detail.
    fn raise_resolution(&mut self, photo: &Photo, resolution: u32) -> Result<()> {
        let mut resolution = resolution.min(MAX_RESOLUTION).next_power_of_two();
        while (resolution as f32).powi(2) * compute_aspect_ratio(&self.image) > MAX_DECODED_AREA {
            resolution /= 2;
        }
        if resolution > self.resolution && !is_original_size(&self.image, self.resolution, MAX_TILE_COUNT) {
            let image = read_photo(photo, resolution, MAX_TILE_COUNT)?;
            let factors =
                [image.width as f32 / self.image.width as f32, image.height as f32 / self.image.height as f32];
            self.line_boxes.iter_mut().for_each(|line_box| *line_box = line_box.scale(factors));
            (self.image, self.resolution) = (image, resolution);
        }
        Ok(())
    }

    /// Keeps the earlier boxes that no new one replaces, such as those of very large letters.
    fn merge_detections(&mut self, detections: &[Detection]) {
        let new_boxes = detections.iter().filter(|detection| detection.score >= MIN_LINE_SCORE);
        let new_boxes: Vec<_> = new_boxes.map(|detection| detection.line_box).collect();
        self.line_boxes.retain(|old| {
            !new_boxes.iter().any(|new| new.contains_point(old.centre) || old.contains_point(new.centre))
        });
        self.line_boxes.extend(new_boxes);
    }
}

fn count_central_lines(detector: &SplitNetwork, image: &Crop, scale: f32) -> Result<usize> {
    let [width, height] = [image.width, image.height].map(|side| side.min((PROBE_SIDE / scale) as usize));
    let rows = image.pixels.chunks(image.width).skip((image.height - height) / 2).take(height);
    let pixels = rows.flat_map(|row| &row[(image.width - width) / 2..][..width]).copied().collect();
    let detections = detect_lines(detector, &Crop { pixels, width, height }, scale)?;
    Ok(detections.iter().filter(|detection| detection.score >= MIN_LINE_SCORE).count())
}

/// Returns the factor that gives `image` the `area`, or more if it is long.
fn compute_scale(image: &Crop, area: f32) -> f32 {
    let area = area * (compute_aspect_ratio(image) / MAX_USUAL_ASPECT_RATIO).max(1.0);
    (area.min(MAX_AREA) / image.pixels.len() as f32).sqrt()
}

fn compute_aspect_ratio(image: &Crop) -> f32 {
    image.width.max(image.height) as f32 / image.width.min(image.height) as f32
}
