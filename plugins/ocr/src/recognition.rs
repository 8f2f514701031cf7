//! Reads one line with a CTC reader.

use photogloss_model_runtime::Tensor;
use photogloss_model_runtime::convnet::SplitNetwork;
use photogloss_sdk::{Crop, Result};

use crate::geometry::{LineBox, Vector};

const INPUT_HEIGHT: usize = 48;
/// The reader emits one class for this many columns.
const STEP_WIDTH: usize = 8;
const MIN_INPUT_WIDTH: usize = 4 * STEP_WIDTH;
/// A longer line is compressed to fit. This also keeps its text within the host's limit of 4,096 bytes.
const MAX_INPUT_WIDTH: usize = 600 * STEP_WIDTH;
/// Width beyond the first value counts only by the second, because long lines are read as well when compressed.
const MAX_UNCOMPRESSED_WIDTH: f32 = 192.0;
const COMPRESSION_FACTOR: f32 = 0.8;
/// An input pixel is the mean of at most this many samples along each axis.
const MAX_SAMPLE_COUNT: usize = 4;

pub struct Line {
    pub text: String,
    /// The mean probability of its characters, or 0 if it has none.
    pub confidence: f32,
    pub line_box: LineBox,
}

pub struct Reader {
    network: SplitNetwork,
    /// The text of each class. The first is CTC's blank.
    class_texts: Vec<String>,
}

impl Reader {
    /// The network's classes must be the blank, the `characters`, and optionally a space.
    pub fn new(network: SplitNetwork, characters: Vec<String>) -> Result<Self> {
        let shape = network.run([INPUT_HEIGHT, MIN_INPUT_WIDTH], &|_, _| ())?.shape;
        let count = characters.len();
        let mut class_texts = [vec![String::new()], characters].concat();
        match shape[..] {
            [1, _, class_count] if class_count == count + 1 => {}
            [1, _, class_count] if class_count == count + 2 => class_texts.push(" ".into()),
            _ => return Err(format!("the reader's output of shape {shape:?} does not suit {count} characters").into()),
        }
        Ok(Self { network, class_texts })
    }

    pub fn read_line(&self, image: &Crop, line_box: &LineBox) -> Result<Line> {
        let width = compute_input_width(line_box);
        let sample_count = ((line_box.thickness / INPUT_HEIGHT as f32).round() as usize).clamp(1, MAX_SAMPLE_COUNT);
        let Tensor { values, .. } = self.network.run([INPUT_HEIGHT, width], &|y, row| {
            let get_fraction =
                |index: usize, length: usize| (index as f32 + 0.5) / (length * sample_count) as f32 - 0.5;
            for sample_y in y * sample_count..(y + 1) * sample_count {
                for sample_x in 0..width * sample_count {
                    let point =
                        line_box.locate_point(get_fraction(sample_x, width), get_fraction(sample_y, INPUT_HEIGHT));
                    // The reader takes blue, green and red, from -1 to 1.
                    for (sum, value) in row[sample_x / sample_count].iter_mut().rev().zip(sample_bilinear(image, point))
                    {
                        *sum += (value / 127.5 - 1.0) / sample_count.pow(2) as f32;
                    }
                }
            }
        })?;
        let (text, confidence) = decode_greedily(&values, &self.class_texts);
        Ok(Line { text, confidence, line_box: *line_box })
    }
}

/// The reader's time is proportional to this.
pub fn compute_input_width(line_box: &LineBox) -> usize {
    let width = INPUT_HEIGHT as f32 * line_box.length / line_box.thickness;
    let width = width.min(MAX_UNCOMPRESSED_WIDTH + (width - MAX_UNCOMPRESSED_WIDTH) * COMPRESSION_FACTOR);
    (width as usize).clamp(MIN_INPUT_WIDTH, MAX_INPUT_WIDTH).next_multiple_of(STEP_WIDTH)
}

/// A point outside the image gets the colour of the nearest edge.
fn sample_bilinear(image: &Crop, point: Vector) -> [f32; 3] {
    let [(left, right, weight_x), (top, bottom, weight_y)] =
        [(point[0], image.width), (point[1], image.height)].map(|(coordinate, side)| {
            let position = (coordinate - 0.5).clamp(0.0, (side - 1) as f32);
            let index = position as usize;
            (index, (index + 1).min(side - 1), position - index as f32)
        });
    let interpolate = |a: f32, b: f32, weight: f32| a + (b - a) * weight;
    let [upper, lower] = [top, bottom].map(|y| {
        let [a, b] = [left, right].map(|x| image.pixels[y * image.width + x]);
        [0, 1, 2].map(|channel| interpolate(a[channel].into(), b[channel].into(), weight_x))
    });
    [0, 1, 2].map(|channel| interpolate(upper[channel], lower[channel], weight_y))
}

/// Takes each step's most probable class, and drops repeats and blanks. Returns the text and its confidence.
fn decode_greedily(probabilities: &[f32], class_texts: &[String]) -> (String, f32) {
    let (mut text, mut sum, mut count, mut previous_class) = (String::new(), 0.0, 0, 0);
    for step in probabilities.chunks_exact(class_texts.len()) {
        // Non-negative floats are ordered like their bits, whose maximum the compiler can vectorise.
        let maximum = step.iter().map(|probability| probability.to_bits()).max().unwrap_or(0);
        let class = step.iter().position(|probability| probability.to_bits() == maximum).unwrap_or(0);
        if class != 0 && class != previous_class {
            text.extend(class_texts[class].chars().filter(|character| !character.is_control()));
            (sum, count) = (sum + step[class], count + 1);
        }
        previous_class = class;
    }
    let confidence = sum / count as f32;
    (text.trim().into(), if confidence > 0.0 { confidence.min(1.0) } else { 0.0 })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decoding_merges_repeats_unless_a_blank_separates_them() {
        let class_texts = ["", "a", "\u{1b}", " "].map(String::from);
        let decode_classes = |classes: &[usize]| {
            let create_step = |&class: &usize| [0, 1, 2, 3].map(|index| if index == class { 0.625 } else { 0.125 });
            decode_greedily(&classes.iter().flat_map(create_step).collect::<Vec<_>>(), &class_texts)
        };
        assert_eq!(decode_classes(&[3, 1, 1, 0, 1, 2, 3, 3, 1]), ("aa a".into(), 0.625));
        assert_eq!(decode_classes(&[0, 0]), (String::new(), 0.0));
    }
}
