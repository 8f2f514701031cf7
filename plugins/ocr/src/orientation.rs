//! Reads a photo's lines, each in the direction in which the reader is most confident.

use photogloss_sdk::Result;

use crate::geometry::{LineBox, Vector, compute_dot, normalize_vector};
use crate::recognition::{Line, compute_input_width};

const MAX_LINE_COUNT: usize = 2000;
/// The sum of the reader's input widths for one photo, which keeps its time well within the worker's timeout.
const MAX_TOTAL_WIDTH: usize = 300_000;
/// The shape of such a box, which may hold one character, does not tell its direction.
const MAX_COMPACT_ASPECT_RATIO: f32 = 1.5;
/// Below this confidence, a line is read from its other end too.
const MIN_CERTAIN_CONFIDENCE: f32 = 0.9;
/// The same, once this many characters have been read in its direction.
const MIN_PREDICTED_CONFIDENCE: f32 = 0.7;
const MIN_PREDICTING_CHARACTER_COUNT: f32 = 30.0;
const MIN_REVERSAL_GAIN: f32 = 0.1;

/// Reads the longest lines first, because their direction is the most certain, and predicts that of the rest.
pub fn read_lines(mut line_boxes: Vec<LineBox>, read_line: impl Fn(&LineBox) -> Result<Line>) -> Result<Vec<Line>> {
    line_boxes.sort_by(|a, b| (b.length / b.thickness).total_cmp(&(a.length / a.thickness)));
    // The sum of the confident lines' directions, weighted by their character counts. It starts as a slight
    // preference for left to right, and for top to bottom.
    let mut direction_sum: Vector = [1.0, 0.05];
    let (mut lines, mut total_width) = (Vec::new(), 0);
    for line_box in line_boxes.into_iter().take(MAX_LINE_COUNT) {
        let page_direction = normalize_vector(direction_sum);
        let is_across = compute_dot(line_box.direction, page_direction).abs() < std::f32::consts::FRAC_1_SQRT_2;
        let is_compact = line_box.length < MAX_COMPACT_ASPECT_RATIO * line_box.thickness;
        let line_box = if is_across && is_compact { line_box.rotate_quarter() } else { line_box };
        let support = compute_dot(line_box.direction, direction_sum);
        let line_box = if support < 0.0 { line_box.reverse() } else { line_box };
        total_width += compute_input_width(&line_box);
        if total_width > MAX_TOTAL_WIDTH {
            break;
        }
        let mut line = read_line(&line_box)?;
        let is_predicted = support.abs() > MIN_PREDICTING_CHARACTER_COUNT;
        let min_confidence = if is_predicted { MIN_PREDICTED_CONFIDENCE } else { MIN_CERTAIN_CONFIDENCE };
        if line.confidence < min_confidence && !is_compact {
            total_width += compute_input_width(&line_box);
            let reversed = read_line(&line_box.reverse())?;
            if reversed.confidence > line.confidence + MIN_REVERSAL_GAIN {
                line = reversed;
            }
        }
        if line.confidence >= MIN_CERTAIN_CONFIDENCE {
            let weight = line.text.chars().count() as f32;
            direction_sum = [0, 1].map(|axis| direction_sum[axis] + weight * line.line_box.direction[axis]);
        }
        lines.push(line);
    }
    Ok(lines)
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    /// Reads `count` boxes of an upside-down page. Returns the lines, and the sum of the reader's input widths.
    fn read_page(count: usize, line_box: LineBox) -> (Vec<Line>, usize) {
        let total_width = Cell::new(0);
        let read_line = |line_box: &LineBox| {
            total_width.set(total_width.get() + compute_input_width(line_box));
            let confidence = if line_box.direction[0] < 0.0 { 0.99 } else { 0.6 };
            Ok(Line { text: "total".into(), confidence, line_box: *line_box })
        };
        (read_lines(vec![line_box; count], read_line).unwrap(), total_width.get())
    }

    const SHORT_BOX: LineBox = LineBox { centre: [0.0; 2], direction: [1.0, 0.0], length: 20.0, thickness: 10.0 };

    #[test]
    fn only_the_first_line_of_an_upside_down_page_is_read_twice() {
        let (lines, total_width) = read_page(10, SHORT_BOX);
        assert!(lines.iter().all(|line| line.confidence == 0.99));
        assert_eq!((lines.len(), total_width), (10, 11 * compute_input_width(&SHORT_BOX)));
    }

    #[test]
    fn page_with_thousands_of_lines_is_read_up_to_the_limits() {
        assert_eq!(read_page(5000, SHORT_BOX).0.len(), MAX_LINE_COUNT);
        let (_, total_width) = read_page(5000, LineBox { length: 400.0, ..SHORT_BOX });
        assert!((MAX_TOTAL_WIDTH * 99 / 100..=MAX_TOTAL_WIDTH).contains(&total_width), "{total_width}");
    }
}
