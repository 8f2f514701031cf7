//! After Datta, Joshi, Li and Wang, "Studying aesthetics in photographic images using a computational approach".

use photogloss_imaging::Plane;
use photogloss_imaging::colour::unit;
use photogloss_imaging::statistics::moments;

const WAVELET_LEVELS: usize = 3;
pub const DIMENSION: usize = 2 + 3 * (2 + WAVELET_LEVELS + 1);

/// Colourfulness and shape; then for each of hue, saturation and value its mean, its mean between the
/// thirds, its texture at each level, and how much of the finest texture is in the centre.
pub fn describe(rgb: &Plane<[u8; 3]>, hsv: &Plane<[u8; 3]>) -> Vec<f32> {
    let mut features = vec![colourfulness(rgb), rgb.width as f32 / (rgb.width + rgb.height) as f32];
    for channel in 0..3 {
        let plane = hsv.map(|pixel| unit(pixel[channel]));
        features.extend([mean(&plane), mean(&centre(&plane, 3))]);
        let (middle, fine) = haar(&plane);
        let (coarse, medium) = haar(&middle);
        features.extend([&fine, &medium, &haar(&coarse).1].map(mean));
        // High for a sharp subject on a blurred ground.
        features.push(sum(&centre(&fine, 4)) / (sum(&fine) + 1e-6));
    }
    features
}

fn sum(plane: &Plane<f32>) -> f32 {
    plane.values.iter().copied().map(f64::from).sum::<f64>() as f32
}

fn mean(plane: &Plane<f32>) -> f32 {
    sum(plane) / plane.values.len() as f32
}

/// Without one of so many `parts` on each side.
fn centre(plane: &Plane<f32>, parts: usize) -> Plane<f32> {
    let middle = |length: usize| length / parts..length - length / parts;
    plane.crop(middle(plane.width), middle(plane.height))
}

/// Hasler and Süsstrunk's measure, of channels that run from 0 to 1, halved.
fn colourfulness(rgb: &Plane<[u8; 3]>) -> f32 {
    let red_green = moments(&rgb.map(|[red, green, _]| unit(red) - unit(green)));
    let yellow_blue = moments(&rgb.map(|[red, green, blue]| (unit(red) + unit(green)) / 2.0 - unit(blue)));
    (red_green[1].hypot(yellow_blue[1]) + 0.3 * red_green[0].hypot(yellow_blue[0])) / 2.0
}

/// One level of Haar's wavelet transform: the mean of each 2 × 2 square, and the mean size of its three details.
fn haar(plane: &Plane<f32>) -> (Plane<f32>, Plane<f32>) {
    let squares = Plane::from_fn(plane.width.div_ceil(2), plane.height.div_ceil(2), |x, y| {
        let (right, bottom) = ((2 * x + 1).min(plane.width - 1), (2 * y + 1).min(plane.height - 1));
        [plane.at(2 * x, 2 * y), plane.at(right, 2 * y), plane.at(2 * x, bottom), plane.at(right, bottom)]
    });
    let detail = |[a, b, c, d]: [f32; 4]| ((a + b - c - d).abs() + (a - b + c - d).abs() + (a - b - c + d).abs()) / 6.0;
    (squares.map(|square| square.iter().sum::<f32>() / 4.0), squares.map(detail))
}
