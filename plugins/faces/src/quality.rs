//! Rates how far a face's vector can be trusted. From 0.5 on, the face may start a group.

use crate::alignment::ALIGNED_SIDE;
use crate::detection::Point;
use crate::search::Face;

// Each measure has the value that rates 0.5 and the value that rates 1. They were chosen on COCO photos.

const SCORE_RANGE: [f32; 2] = [0.88, 0.95];
/// In pixels.
const WIDTH_RANGE: [f32; 2] = [28.0, 64.0];
/// SFace's output is short for a face that it cannot tell from others, and such vectors resemble each other.
const NORM_RANGE: [f32; 2] = [8.5, 13.0];
const FRONTALITY_RANGE: [f32; 2] = [0.45, 0.9];
const SHARPNESS_RANGE: [f32; 2] = [0.35, 0.8];

/// Returns the lowest rating of five measures. `norm` is the length of SFace's output.
pub fn compute_quality(face: &Face, norm: f32) -> f32 {
    let measures = [
        (face.detection.score, SCORE_RANGE),
        (face.detection.size[0], WIDTH_RANGE),
        (norm, NORM_RANGE),
        (measure_frontality(&face.detection.landmarks), FRONTALITY_RANGE),
        (measure_sharpness(&face.aligned_pixels), SHARPNESS_RANGE),
    ];
    measures.into_iter().map(|(value, range)| rate_measure(value, range)).fold(1.0, f32::min)
}

/// Rises linearly from 0 to 0.5 at `half`, and from there to 1 at `full`.
fn rate_measure(value: f32, [half, full]: [f32; 2]) -> f32 {
    0.5 * if value < half { value / half } else { 1.0 + (value - half) / (full - half) }
}

/// Returns the distance between the eyes over that from the eyes to the mouth: about 1 from the front, 0 in profile.
fn measure_frontality(&[left_eye, right_eye, _, left_corner, right_corner]: &[Point; 5]) -> f32 {
    let compute_distance = |a: Point, b: Point| (a[0] - b[0]).hypot(a[1] - b[1]);
    let compute_midpoint = |a: Point, b: Point| [0, 1].map(|axis| a[axis].midpoint(b[axis]));
    let height = compute_distance(compute_midpoint(left_eye, right_eye), compute_midpoint(left_corner, right_corner));
    compute_distance(left_eye, right_eye) / height.max(f32::MIN_POSITIVE)
}

/// Returns the RMS of a Laplacian over the standard deviation, from the eyebrows to the chin, so that contrast cancels.
fn measure_sharpness(aligned_pixels: &[[f32; 3]]) -> f32 {
    // Adjacent pixels would measure noise as much as detail.
    const STEP: usize = 2;
    let get_luma = |index: usize| aligned_pixels[index].iter().sum::<f32>() / 3.0;
    let indices = (40..100).flat_map(|y| (28..84).map(move |x| y * ALIGNED_SIDE + x));
    let compute_mean = |compute_term: &dyn Fn(usize) -> f32| {
        indices.clone().map(compute_term).sum::<f32>() / indices.clone().count() as f32
    };
    let compute_laplacian = |index: usize| {
        let neighbours = [STEP, STEP * ALIGNED_SIDE].map(|offset| get_luma(index - offset) + get_luma(index + offset));
        4.0 * get_luma(index) - neighbours[0] - neighbours[1]
    };
    let mean = compute_mean(&get_luma);
    let deviation = compute_mean(&|index| (get_luma(index) - mean).powi(2)).sqrt();
    compute_mean(&|index| compute_laplacian(index).powi(2)).sqrt() / (deviation + 1.0)
}

#[cfg(test)]
mod tests {
    use std::f32::consts::{SQRT_2, TAU};

    use photogloss_sdk::Rect;

    use super::*;
    use crate::alignment::TEMPLATE;
    use crate::detection::Detection;

    /// Returns vertical stripes with an amplitude of 100.
    fn create_stripes(period: f32) -> Vec<[f32; 3]> {
        let compute_luma = |index: usize| 128.0 + 100.0 * (TAU * (index % ALIGNED_SIDE) as f32 / period).sin();
        (0..ALIGNED_SIDE * ALIGNED_SIDE).map(|index| [compute_luma(index); 3]).collect()
    }

    #[test]
    fn sharpness_of_a_sine_is_the_laplacians_frequency_response() {
        for period in [7.0, 14.0, 56.0] {
            let deviation = 100.0 / SQRT_2;
            let expected = (2.0 - 2.0 * (2.0 * TAU / period).cos()) * deviation / (deviation + 1.0);
            assert!((measure_sharpness(&create_stripes(period)) / expected - 1.0).abs() < 1e-3, "period {period}");
        }
    }

    #[test]
    fn each_defect_alone_lowers_the_quality_below_half() {
        let good = Detection { score: 0.99, centre: [56.0; 2], size: [80.0, 100.0], landmarks: TEMPLATE };
        let rate_face = |detection, period, norm| {
            compute_quality(&Face { rect: Rect::WHOLE_PHOTO, detection, aligned_pixels: create_stripes(period) }, norm)
        };
        assert!(rate_face(good, 7.0, 14.0) > 0.9);
        let qualities = [
            rate_face(Detection { score: 0.8, ..good }, 7.0, 14.0),
            rate_face(Detection { size: [20.0, 25.0], ..good }, 7.0, 14.0),
            rate_face(Detection { landmarks: TEMPLATE.map(|[x, y]| [0.3 * x, y]), ..good }, 7.0, 14.0),
            rate_face(good, 56.0, 14.0),
            rate_face(good, 7.0, 6.0),
        ];
        assert!(qualities.iter().all(|quality| (0.0..0.5).contains(quality)), "{qualities:?}");
    }
}
