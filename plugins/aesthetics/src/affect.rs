//! Colour harmony and dynamism.

use photogloss_imaging::Plane;
use photogloss_imaging::lines::{ANGLES, lines};
use photogloss_imaging::statistics::normalised;

const HUES: usize = 64;

/// Matsuda's harmonious sets of hues i, V, L, mirrored L, I, T, Y and X. Each sector has a centre and a width, in turns.
pub const TEMPLATES: [&[(f32, f32)]; 8] = [
    &[(0.0, 0.05)],
    &[(0.0, 0.26)],
    &[(0.0, 0.05), (0.25, 0.22)],
    &[(0.0, 0.05), (0.75, 0.22)],
    &[(0.0, 0.05), (0.5, 0.05)],
    &[(0.0, 0.5)],
    &[(0.0, 0.26), (0.5, 0.05)],
    &[(0.0, 0.26), (0.5, 0.26)],
];

/// For each template, turned to fit best, the mean distance of the photo's hues from it in turns, weighted
/// by saturation (Cohen-Or et al., "Color harmonization"). A harmonious photo has a 0 among them.
pub fn disharmony(hsv: &Plane<[u8; 3]>) -> [f32; TEMPLATES.len()] {
    let mut weights = [0u32; HUES];
    for &[hue, saturation, _] in &hsv.values {
        weights[usize::from(hue) * HUES / 256] += u32::from(saturation);
    }
    let weights = weights.map(|weight| weight as f32 / (255 * hsv.values.len()) as f32);
    TEMPLATES.map(|sectors| {
        let distances: [_; HUES] = std::array::from_fn(|hue| distance(hue as f32 / HUES as f32, sectors));
        let turned = |turn: usize| (0..HUES).map(|hue| weights[hue] * distances[(hue + turn) % HUES]).sum();
        (0..HUES).map(turned).fold(1.0, f32::min)
    })
}

fn distance(hue: f32, sectors: &[(f32, f32)]) -> f32 {
    let outside = |&(centre, width): &(f32, f32)| 0.5 - ((hue - centre).abs() - 0.5).abs() - width / 2.0;
    sectors.iter().map(outside).fold(1.0, f32::min).max(0.0)
}

/// The shares of oblique lines, which suggest movement, and of horizontal and vertical ones, which suggest
/// calm. A pixel counts by the length of its line, and a line is oblique from 15° on.
pub fn dynamism(grey: &Plane<u8>) -> Vec<f32> {
    let mut lengths = vec![0.0; 3];
    for line in lines(grey).values {
        let from_horizontal = usize::from(line.angle).abs_diff(ANGLES / 2) * 180 / ANGLES;
        let kind = match from_horizontal {
            0..15 => 1,
            15..75 => 0,
            _ => 2,
        };
        lengths[kind] += f32::from(line.votes);
    }
    normalised(lengths)
}
