//! Gradients and their directions.

use std::f32::consts::TAU;

use crate::Plane;

/// The angle of a vector, from 0 to 1 turn, within 3e-6. Unlike `atan2`, a loop over it vectorises.
#[inline(always)]
pub fn turns(x: f32, y: f32) -> f32 {
    /// Abramowitz and Stegun's 4.4.47, highest power first.
    const ARCTANGENT: [f32; 5] = [0.020_835_1, -0.085_133, 0.180_141, -0.330_299_5, 0.999_866];
    let is_steep = y.abs() > x.abs();
    let (short, long) = if is_steep { (x.abs(), y.abs()) } else { (y.abs(), x.abs()) };
    let slope = short / (long + 1e-20);
    let angle = slope * ARCTANGENT.iter().fold(0.0, |sum, term| sum * (slope * slope) + term / TAU);
    let angle = if is_steep { 0.25 - angle } else { angle };
    let angle = if x < 0.0 { 0.5 - angle } else { angle };
    if y < 0.0 { 1.0 - angle } else { angle }
}

/// The nearest of `count` orientations that share half a turn, counted clockwise from the right.
#[inline]
pub fn orientation([right, down]: [i16; 2], count: usize) -> usize {
    // Adding 2²³ rounds to a whole number in the lowest bits, and vectorises where a cast does not.
    (turns(right.into(), down.into()) * 2.0 * count as f32 + 8_388_608.0).to_bits() as u16 as usize % count
}

#[inline]
pub fn squared_length([right, down]: [i16; 2]) -> i32 {
    i32::from(right).pow(2) + i32::from(down).pow(2)
}

/// Sobel's gradient, to the right and down. A step of one grey level gives 4.
pub fn sobel(grey: &Plane<u8>) -> Plane<[i16; 2]> {
    let (width, padded) = (grey.width, grey.padded(1).map(i16::from));
    Plane::from_rows(width, grey.height, |y, gradients| {
        let [above, here, below] = [y, y + 1, y + 2].map(|y| padded.row(y).array_windows::<3>());
        gradients.extend(
            above.zip(here).zip(below).map(|(([a, b, c], [d, _, f]), [g, h, i])| {
                [c + 2 * f + i - a - 2 * d - g, g + 2 * h + i - a - 2 * b - c]
            }),
        );
    })
}
