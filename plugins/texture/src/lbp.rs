//! Ojala's uniform local binary patterns, of eight neighbours on a circle.

use std::f32::consts::FRAC_1_SQRT_2;

use photogloss_imaging::Plane;

/// The 58 codes with at most two changes round the circle, and one bin for all the others.
pub const PATTERNS: usize = 59;

const PATTERN_OF_CODE: [u8; 256] = {
    let mut patterns = [PATTERNS as u8 - 1; 256];
    let (mut code, mut next) = (0, 0);
    while code < 256 {
        if (code as u8 ^ (code as u8).rotate_left(1)).count_ones() <= 2 {
            patterns[code] = next;
            next += 1;
        }
        code += 1;
    }
    patterns
};

/// Right and down, anticlockwise from the right.
const NEIGHBOURS: [(isize, isize); 8] = [(1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1)];

/// Keeps rounding errors from deciding between equal values.
const TIE: f32 = 1e-3;

/// Each pixel's pattern. A neighbour counts if it is brighter than the pixel by `margin` or more.
pub fn patterns(plane: &Plane<f32>, radius: usize, margin: f32) -> Plane<u8> {
    let (width, padded) = (plane.width, plane.padded(radius));
    let diagonal = radius as f32 * FRAC_1_SQRT_2;
    let (near, far, beyond) = (diagonal as isize, diagonal as isize + 1, diagonal.fract());
    let weights = [(1.0 - beyond) * (1.0 - beyond), beyond * (1.0 - beyond), beyond * beyond];
    let mut codes = vec![0u32; width];
    Plane::from_rows(width, plane.height, |y, patterns| {
        let shifted = |right: isize, down: isize| {
            &padded.row((y + radius).wrapping_add_signed(down))[radius.wrapping_add_signed(right)..][..width]
        };
        let (centres, codes) = (shifted(0, 0), &mut codes[..width]);
        codes.fill(0);
        for (index, (right, down)) in NEIGHBOURS.into_iter().enumerate() {
            let bit = |neighbour: f32, centre: f32| u32::from(neighbour - centre >= margin - TIE) << index;
            if right == 0 || down == 0 {
                let neighbours = shifted(right * radius as isize, down * radius as isize);
                (0..width).for_each(|x| codes[x] |= bit(neighbours[x], centres[x]));
            } else {
                let (inner, outer) = (shifted(right * near, down * near), shifted(right * far, down * far));
                let (beside, below) = (shifted(right * far, down * near), shifted(right * near, down * far));
                for x in 0..width {
                    let between = weights[0] * inner[x] + weights[1] * (beside[x] + below[x]) + weights[2] * outer[x];
                    codes[x] |= bit(between, centres[x]);
                }
            }
        }
        patterns.extend(codes.iter().map(|&code| PATTERN_OF_CODE[usize::from(code as u8)]));
    })
}
