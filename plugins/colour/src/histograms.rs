//! Colours sorted into bins.

use photogloss_imaging::Plane;
use photogloss_imaging::statistics::normalised;

const RGB_LEVELS: usize = 6;
pub const RGB_BINS: usize = RGB_LEVELS.pow(3);

const GREYS: usize = 8;
const HUES: usize = 12;
pub const HSV_BINS: usize = GREYS + HUES * 3 * 3;
/// Below this saturation or value, hue is mostly noise.
const LEAST_COLOURED: usize = 32;

const CORRELOGRAM_DISTANCES: [usize; 2] = [1, 5];
pub const CORRELOGRAM_BINS: usize = CORRELOGRAM_DISTANCES.len() * HSV_BINS;

pub fn rgb_bin(rgb: [u8; 3]) -> u8 {
    rgb.iter().fold(0, |bin, &channel| bin * RGB_LEVELS + usize::from(channel) * RGB_LEVELS / 256) as u8
}

/// A grey level, or else a hue with one of three saturations and three values.
pub fn hsv_bin(hsv: [u8; 3]) -> u8 {
    let [hue, saturation, value] = hsv.map(usize::from);
    let third = |level: usize| level.saturating_sub(LEAST_COLOURED) * 3 / (256 - LEAST_COLOURED);
    let coloured = GREYS + (hue * HUES / 256 * 3 + third(saturation)) * 3 + third(value);
    (if saturation.min(value) < LEAST_COLOURED { value * GREYS / 256 } else { coloured }) as u8
}

/// Huang's autocorrelogram: how likely a pixel of each colour is to find the same colour some way off.
pub fn correlogram(bins: &Plane<u8>) -> Vec<f32> {
    /// Added to each colour's pairs, so that a few stray pixels do not pass for a solid patch.
    const DOUBT: u32 = 32;
    let at_distance = |distance: usize| {
        let (mut same, mut pairs) = ([0u32; 256], [DOUBT; 256]);
        for (right, down) in [(distance as isize, 0), (0, distance)] {
            bins.for_each_pair(right, down, |a, b| {
                same[usize::from(a)] += u32::from(a == b);
                pairs[usize::from(a)] += 1;
            });
        }
        (0..HSV_BINS).map(move |bin| same[bin] as f32 / pairs[bin] as f32)
    };
    normalised(CORRELOGRAM_DISTANCES.into_iter().flat_map(at_distance).collect())
}
