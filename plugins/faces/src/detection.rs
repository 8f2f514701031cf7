//! Detects faces in an image with YuNet.

use photogloss_model_runtime::convnet::{Tensor, run_network};
use photogloss_sdk::{Crop, Result};

use crate::shrink::shrink_image;

/// The strides of YuNet's three grids. The input is padded to a multiple of the last.
const STRIDES: [usize; 3] = [8, 16, 32];
/// YuNet's scores fall for faces wider than about 300 pixels, so those are detected in a copy shrunk by this factor.
const SHRINK_FACTOR: usize = 4;
/// Narrower faces are left to the unshrunk image, which gives more exact landmarks.
const MIN_LARGE_FACE_WIDTH: f32 = 200.0;
/// Two detections are one face if their intersection exceeds this fraction of the smaller box.
const MAX_OVERLAP: f32 = 0.5;

pub type Point = [f32; 2];

/// Coordinates are in pixels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Detection {
    pub score: f32,
    pub centre: Point,
    pub size: [f32; 2],
    /// The eyes, the tip of the nose and the corners of the mouth. Each pair starts on the image's left.
    pub landmarks: [Point; 5],
}

impl Detection {
    /// Returns the intersection's area as a fraction of the smaller box.
    pub fn compute_overlap(&self, other: &Self) -> f32 {
        let intersect = |axis: usize| {
            let (a, b) = (self.size[axis], other.size[axis]);
            ((a + b) / 2.0 - (self.centre[axis] - other.centre[axis]).abs()).min(a.min(b)).max(0.0)
        };
        intersect(0) * intersect(1) / self.get_area().min(other.get_area())
    }

    pub fn get_area(&self) -> f32 {
        self.size[0] * self.size[1]
    }

    /// Multiplies the coordinates by `scale`, and then adds `offset`.
    pub fn transform(self, scale: [f32; 2], offset: Point) -> Self {
        let map_point = |point: Point| [0, 1].map(|axis| point[axis] * scale[axis] + offset[axis]);
        let size = [0, 1].map(|axis| self.size[axis] * scale[axis]);
        Self { centre: map_point(self.centre), size, landmarks: self.landmarks.map(map_point), ..self }
    }
}

/// Returns the faces of any size that score at least `min_score`, the highest score first.
pub fn detect_faces(yunet: &[u8], image: &Crop, min_score: f32) -> Result<Vec<Detection>> {
    let mut detections = run_yunet(yunet, image, min_score)?;
    if image.width.min(image.height) as f32 > MIN_LARGE_FACE_WIDTH {
        let shrunk = run_yunet(yunet, &shrink_image(image, SHRINK_FACTOR), min_score)?.into_iter();
        let enlarged = shrunk.map(|detection| detection.transform([SHRINK_FACTOR as f32; 2], [0.0; 2]));
        detections.extend(enlarged.filter(|detection| detection.size[0] >= MIN_LARGE_FACE_WIDTH));
    }
    Ok(suppress_duplicates(detections))
}

/// Returns a detection for each grid cell that scores at least `min_score`.
fn run_yunet(yunet: &[u8], image: &Crop, min_score: f32) -> Result<Vec<Detection>> {
    let size = [image.height, image.width].map(|side| side.next_multiple_of(STRIDES[2]));
    let outputs = run_network(yunet, size, &|y, row| {
        let pixels = image.pixels.chunks(image.width).nth(y).unwrap_or_default();
        for (values, &[red, green, blue]) in row.iter_mut().zip(pixels) {
            *values = [blue.into(), green.into(), red.into()];
        }
    })?;
    let mut detections = Vec::new();
    for (level, stride) in STRIDES.into_iter().enumerate() {
        let heads = [0, 1, 2, 3].map(|head| &outputs[head * STRIDES.len() + level]);
        let cells = (0..heads[0].height).flat_map(|y| (0..heads[0].width).map(move |x| [x, y]));
        detections.extend(cells.filter_map(|cell| decode_cell(heads, cell, stride as f32, min_score)));
    }
    Ok(detections)
}

fn decode_cell(heads: [&Tensor; 4], [x, y]: [usize; 2], stride: f32, min_score: f32) -> Option<Detection> {
    let [class, bounds, objectness, landmarks] = heads;
    let compute_sigmoid = |head: &Tensor| 1.0 / (1.0 + (-head.get_pixel(x, y)[0]).exp());
    let score = (compute_sigmoid(class) * compute_sigmoid(objectness)).sqrt();
    (score >= min_score).then(|| {
        let (bounds, landmarks) = (bounds.get_pixel(x, y), landmarks.get_pixel(x, y));
        let origin = [x, y].map(|index| index as f32 * stride);
        let detection = Detection {
            score,
            centre: [bounds[0], bounds[1]],
            size: [bounds[2].exp(), bounds[3].exp()],
            landmarks: std::array::from_fn(|index| [landmarks[2 * index], landmarks[2 * index + 1]]),
        };
        detection.transform([stride; 2], origin)
    })
}

/// Greedy non-maximum suppression.
fn suppress_duplicates(mut detections: Vec<Detection>) -> Vec<Detection> {
    detections.sort_by(|a, b| b.score.total_cmp(&a.score));
    let mut kept: Vec<Detection> = Vec::new();
    for detection in detections {
        if kept.iter().all(|other| detection.compute_overlap(other) <= MAX_OVERLAP) {
            kept.push(detection);
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_detection(score: f32, centre: Point, side: f32) -> Detection {
        Detection { score, centre, size: [side; 2], landmarks: [centre; 5] }
    }

    #[test]
    fn suppression_drops_duplicate_and_nested_boxes_and_keeps_neighbours() {
        let face = create_detection(0.9, [50.0, 50.0], 40.0);
        let neighbour = create_detection(0.6, [80.0, 50.0], 40.0);
        let diagonal = create_detection(0.5, [150.0, 150.0], 40.0);
        let duplicate = create_detection(0.8, [54.0, 46.0], 44.0);
        let nested = create_detection(0.7, [40.0, 40.0], 10.0);
        assert_eq!(face.compute_overlap(&neighbour), 0.25);
        let kept = suppress_duplicates(vec![nested, diagonal, neighbour, duplicate, face]);
        assert_eq!(kept, [face, neighbour, diagonal]);
    }
}
