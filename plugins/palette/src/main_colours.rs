//! Measures the share of each basic colour in a photo.

use std::ops::RangeInclusive;

use photogloss_imaging::colour::hsv;
use photogloss_sdk::Photo;

const MAX_TAG_COUNT: usize = 2;
/// The weight of a pixel falls by this fraction from the centre to each edge, along a parabola.
const EDGE_FALLOFF: f32 = 0.75;
/// The confidence rises linearly between these, from a colour's `min_share` to a share of 1.
const MIN_CONFIDENCE: f32 = 0.85;
const MAX_CONFIDENCE: f32 = 0.99;

/// In each channel, a blank image has at least `MIN_BLANK_SHARE` of its pixels within `BLANK_LEVEL_COUNT` levels.
const BLANK_LEVEL_COUNT: usize = 48;
const MIN_BLANK_SHARE: f32 = 0.99;

/// A box in HSV space that holds only unambiguous instances of a colour. Most pixels are in no box.
struct ColourClass {
    /// The suffix keeps a tag apart from the fruit `orange` and from surnames such as Brown.
    name: &'static str,
    /// The first and last hue in degrees. The range wraps around if the first is larger.
    hue: (u16, u16),
    /// In percent.
    saturation: RangeInclusive<u16>,
    /// In percent.
    value: RangeInclusive<u16>,
    /// The weighted share of the photo that makes it a main colour. It is higher for common background colours.
    min_share: f32,
    /// Whether the unweighted share must reach `min_share` too, so that a central subject is not enough.
    must_fill_frame: bool,
}

impl ColourClass {
    const fn new(
        name: &'static str,
        hue: (u16, u16),
        saturation: RangeInclusive<u16>,
        value: RangeInclusive<u16>,
        min_share: f32,
    ) -> Self {
        Self { name, hue, saturation, value, min_share, must_fill_frame: false }
    }

    fn contains(&self, hue: u16, saturation: u16, value: u16) -> bool {
        let (first, last) = self.hue;
        let has_hue = if first <= last { first <= hue && hue <= last } else { first <= hue || hue <= last };
        has_hue && self.saturation.contains(&saturation) && self.value.contains(&value)
    }
}

const ANY_HUE: (u16, u16) = (0, 360);

/// The boxes are disjoint.
const CLASSES: [ColourClass; 11] = [
    ColourClass::new("red color", (345, 9), 62..=100, 33..=100, 0.16),
    ColourClass::new("orange color", (16, 35), 72..=100, 72..=100, 0.18),
    ColourClass::new("yellow color", (44, 62), 55..=100, 68..=100, 0.14),
    ColourClass::new("green color", (68, 165), 27..=100, 20..=100, 0.35),
    ColourClass::new("blue color", (190, 245), 33..=100, 30..=100, 0.35),
    ColourClass::new("purple color", (260, 295), 30..=100, 25..=100, 0.15),
    ColourClass::new("pink color", (305, 344), 22..=100, 62..=100, 0.14),
    // Skin lies in this box, and a portrait must not be tagged by it.
    ColourClass { must_fill_frame: true, ..ColourClass::new("brown color", (14, 38), 35..=85, 20..=62, 0.55) },
    ColourClass::new("white color", ANY_HUE, 0..=8, 85..=100, 0.55),
    ColourClass::new("black color", ANY_HUE, 0..=100, 0..=10, 0.6),
    // Lighter greys are often underexposed snow or white walls.
    ColourClass::new("gray color", ANY_HUE, 0..=9, 25..=65, 0.7),
];

/// Returns the name and confidence of at most `MAX_TAG_COUNT` colours, in descending order of share over `min_share`.
pub fn find_main_colours(photo: &Photo) -> Vec<(&'static str, f32)> {
    if is_blank(photo.pixels) {
        return Vec::new();
    }
    let (column_weights, row_weights) = (compute_axis_weights(photo.width), compute_axis_weights(photo.height));
    let mut weighted_shares = [0.0; CLASSES.len()];
    let mut pixel_counts = [0_u32; CLASSES.len()];
    for (row, row_weight) in photo.pixels.chunks_exact(photo.width).zip(row_weights) {
        for (&pixel, column_weight) in row.iter().zip(&column_weights) {
            if let Some(index) = classify_pixel(pixel) {
                weighted_shares[index] += row_weight * column_weight;
                pixel_counts[index] += 1;
            }
        }
    }
    let mut colours: Vec<(&ColourClass, f32)> = (CLASSES.iter().zip(weighted_shares).zip(pixel_counts))
        .map(|((class, share), pixel_count)| {
            let unweighted_share = pixel_count as f32 / photo.pixels.len() as f32;
            (class, if class.must_fill_frame { share.min(unweighted_share) } else { share })
        })
        .filter(|(class, share)| *share >= class.min_share)
        .collect();
    let compute_ratio = |(class, share): &(&ColourClass, f32)| share / class.min_share;
    colours.sort_by(|left, right| compute_ratio(right).total_cmp(&compute_ratio(left)));
    let create_tag = |(class, share): (&ColourClass, f32)| {
        let excess = (share - class.min_share) / (1.0 - class.min_share);
        (class.name, MIN_CONFIDENCE + (MAX_CONFIDENCE - MIN_CONFIDENCE) * excess)
    };
    colours.into_iter().take(MAX_TAG_COUNT).map(create_tag).collect()
}

fn is_blank(pixels: &[[u8; 3]]) -> bool {
    let min_count = MIN_BLANK_SHARE * pixels.len() as f32;
    (0..3).all(|channel| {
        let mut histogram = [0_u32; 256];
        pixels.iter().for_each(|pixel| histogram[usize::from(pixel[channel])] += 1);
        histogram.windows(BLANK_LEVEL_COUNT).any(|bins| bins.iter().sum::<u32>() as f32 >= min_count)
    })
}

/// Returns the pixel's index in `CLASSES`.
fn classify_pixel(pixel: [u8; 3]) -> Option<usize> {
    let [hue, saturation, value] = hsv(pixel).map(u16::from);
    let (degrees, to_percent) = ((hue * 45 + 16) / 32, |byte: u16| (byte * 100 + 127) / 255);
    CLASSES.iter().position(|class| class.contains(degrees, to_percent(saturation), to_percent(value)))
}

/// Returns `length` weights that sum to 1.
fn compute_axis_weights(length: usize) -> Vec<f32> {
    let compute_weight = |index: usize| 1.0 - EDGE_FALLOFF * ((2 * index + 1) as f32 / length as f32 - 1.0).powi(2);
    let total: f32 = (0..length).map(compute_weight).sum();
    (0..length).map(|index| compute_weight(index) / total).collect()
}
