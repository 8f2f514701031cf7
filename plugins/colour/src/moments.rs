//! Stricker and Orengo's three moments of each channel, in each part of the photo.

use std::f32::consts::TAU;

use photogloss_imaging::Plane;
use photogloss_imaging::colour::unit;
use photogloss_imaging::statistics::moments;

use crate::BANDS;

const RGB_GRID: usize = 3;
pub const RGB_DIMENSION: usize = RGB_GRID * RGB_GRID * 3 * 3;
pub const HSV_DIMENSION: usize = BANDS * 4 * 3;

pub fn of_rgb(rgb: &Plane<[u8; 3]>) -> Vec<f32> {
    rgb.cells(RGB_GRID, RGB_GRID).flat_map(|cell| of_channels(cell.map(|pixel| pixel.map(unit)))).collect()
}

/// Hue is an angle, and means nothing without saturation, so it enters as a point on the colour wheel.
pub fn of_hsv(hsv: &Plane<[u8; 3]>) -> Vec<f32> {
    let wheel: [_; 256] = std::array::from_fn(|hue| (hue as f32 * TAU / 256.0).sin_cos());
    let channels = |[hue, saturation, value]: [u8; 3]| {
        let ((sine, cosine), saturation) = (wheel[usize::from(hue)], unit(saturation));
        [saturation * cosine, saturation * sine, saturation, unit(value)]
    };
    hsv.cells(1, BANDS).flat_map(|band| of_channels(band.map(channels))).collect()
}

fn of_channels<const CHANNELS: usize>(plane: Plane<[f32; CHANNELS]>) -> impl Iterator<Item = f32> {
    (0..CHANNELS).flat_map(move |channel| moments(&plane.map(|pixel| pixel[channel])))
}
