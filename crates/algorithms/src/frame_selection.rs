//! Selects the frames of a video that are worth describing.

/// The standard deviation of luma, in grey levels, below which a frame is black or blank.
const MIN_CONTRAST: f32 = 3.0;
/// A frame is blurred below this share of the sharpness of the video's median frame.
const MIN_RELATIVE_SHARPNESS: f32 = 0.45;
/// A frame of at least this sharpness is never blurred, however detailed the others are.
const SUFFICIENT_SHARPNESS: f32 = 0.22;
/// A frame repeats another if no cell of their signatures differs by more grey levels. A mean would miss a small change.
const MAX_REPEAT_DIFFERENCE: u8 = 12;

pub struct FrameSummary<'a> {
    /// The frame's signature.
    pub luma: &'a [u8],
    pub sharpness: f32,
}

/// Returns the indices of the frames that are not black, blurred or repeated, or else of the one with most contrast.
pub fn select_frames(frames: &[FrameSummary]) -> Vec<usize> {
    let contrasts = Vec::from_iter(frames.iter().map(|frame| compute_contrast(frame.luma)));
    let visible = Vec::from_iter((0..frames.len()).filter(|&index| contrasts[index] >= MIN_CONTRAST));
    let mut sharpnesses = Vec::from_iter(visible.iter().map(|&index| frames[index].sharpness));
    sharpnesses.sort_by(f32::total_cmp);
    let Some(median) = sharpnesses.get(visible.len() / 2) else {
        return Vec::from_iter((0..frames.len()).max_by(|&left, &right| contrasts[left].total_cmp(&contrasts[right])));
    };
    let min_sharpness = SUFFICIENT_SHARPNESS.min(MIN_RELATIVE_SHARPNESS * median);
    let mut selected: Vec<usize> = Vec::new();
    for index in visible.into_iter().filter(|&index| frames[index].sharpness >= min_sharpness) {
        let is_repeat_of = |&other: &usize| {
            let mut pairs = frames[index].luma.iter().zip(frames[other].luma);
            pairs.all(|(&level, &other_level)| level.abs_diff(other_level) <= MAX_REPEAT_DIFFERENCE)
        };
        if !selected.iter().any(is_repeat_of) {
            selected.push(index);
        }
    }
    selected
}

fn compute_contrast(luma: &[u8]) -> f32 {
    ndarray::Array1::from_iter(luma.iter().map(|&level| f32::from(level))).std(0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn select(frames: &[([u8; 4], f32)]) -> Vec<usize> {
        select_frames(&Vec::from_iter(
            frames.iter().map(|(luma, sharpness)| FrameSummary { luma, sharpness: *sharpness }),
        ))
    }

    #[test]
    fn black_blurred_and_repeated_frames_are_dropped() {
        let frames = [
            ([1, 0, 2, 1], 0.5),
            ([10, 90, 200, 40], 0.4),
            ([90, 10, 40, 200], 0.1),
            ([200, 10, 40, 90], 0.4),
            ([12, 85, 205, 40], 0.4),
            ([10, 90, 200, 70], 0.3),
        ];
        assert_eq!(select(&frames), [1, 3, 5]);
    }

    #[test]
    fn video_keeps_a_frame_even_if_all_are_black_or_blurred() {
        assert_eq!(select(&[([0; 4], 0.0), ([0, 2, 0, 2], 0.0), ([0; 4], 0.0)]), [1]);
        assert_eq!(select(&[([0, 99, 0, 0], 0.05), ([99, 0, 0, 0], 0.04)]), [0, 1]);
    }
}
