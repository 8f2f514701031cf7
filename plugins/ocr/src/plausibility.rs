//! Rejects what the reader makes of textures and objects: mostly one or two characters, often in a very large box.

use crate::recognition::Line;

const MIN_CONFIDENCE: f32 = 0.6;
const MIN_SHORT_LINE_CONFIDENCE: f32 = 0.75;
/// A line is convincing with at least one of these counts of letters and digits, and its confidence.
const CONVINCING_LEVELS: [(usize, f32); 3] = [(2, 0.95), (3, 0.85), (4, 0.8)];
/// A line that is thicker than this share of the photo's shorter side must be convincing itself.
const MAX_USUAL_THICKNESS_SHARE: f32 = 0.25;

/// Doubtful lines are kept only beside a convincing one. `shorter_side` is that of the photo, in the boxes' pixels.
pub fn filter_lines(mut lines: Vec<Line>, shorter_side: f32) -> Vec<Line> {
    let has_text = lines.iter().any(is_convincing);
    lines.retain(|line| {
        let min_confidence = match count_letters(line) {
            0 => return false,
            1 | 2 => MIN_SHORT_LINE_CONFIDENCE,
            _ => MIN_CONFIDENCE,
        };
        let has_usual_size = line.line_box.thickness <= MAX_USUAL_THICKNESS_SHARE * shorter_side;
        is_convincing(line) || has_text && has_usual_size && line.confidence >= min_confidence
    });
    lines
}

fn is_convincing(line: &Line) -> bool {
    CONVINCING_LEVELS.iter().any(|&(count, confidence)| count_letters(line) >= count && line.confidence >= confidence)
}

fn count_letters(line: &Line) -> usize {
    line.text.chars().filter(|character| character.is_alphanumeric()).count()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geometry::LineBox;

    /// Each line is a text, a confidence and a thickness, in a photo of 100 pixels.
    fn filter_texts(lines: &[(&str, f32, f32)]) -> Vec<String> {
        let create_line = |&(text, confidence, thickness): &(&str, f32, f32)| {
            let line_box = LineBox { centre: [50.0; 2], direction: [1.0, 0.0], length: 60.0, thickness };
            Line { text: text.into(), confidence, line_box }
        };
        filter_lines(lines.iter().map(create_line).collect(), 100.0).into_iter().map(|line| line.text).collect()
    }

    #[test]
    fn doubtful_line_needs_a_convincing_one_and_a_usual_size() {
        let doubtful_lines = [("7", 0.99, 10.0), ("水", 0.99, 80.0), ("--", 0.99, 10.0), ("blur", 0.5, 10.0)];
        assert!(filter_texts(&doubtful_lines).is_empty());
        assert_eq!(filter_texts(&[&doubtful_lines[..], &[("STOP", 0.9, 80.0)]].concat()), ["7", "STOP"]);
    }
}
