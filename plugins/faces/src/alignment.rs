//! Rotates, scales and shifts a face so that its landmarks lie where SFace expects them.

use photogloss_sdk::Crop;

use crate::detection::Point;

pub const ALIGNED_SIDE: usize = 112;
/// The landmarks of an aligned face, as in OpenCV's `FaceRecognizerSF`.
pub const TEMPLATE: [Point; 5] =
    [[38.2946, 51.6963], [73.5318, 51.5014], [56.0252, 71.7366], [41.5493, 92.3655], [70.7299, 92.2041]];

/// The map `z ↦ factor · z + offset` of the complex plane.
#[derive(Clone, Copy)]
struct Similarity {
    factor: Point,
    offset: Point,
}

impl Similarity {
    /// Returns the map that takes `sources` nearest to `targets`, by least squares.
    fn fit(sources: &[Point; 5], targets: &[Point; 5]) -> Self {
        let [source_mean, target_mean] = [sources, targets]
            .map(|points| [0, 1].map(|axis| points.iter().map(|point| point[axis]).sum::<f32>() / 5.0));
        let (mut dot, mut cross, mut norm) = (0.0, 0.0, f32::MIN_POSITIVE);
        for (source, target) in sources.iter().zip(targets) {
            let [x, y] = [0, 1].map(|axis| source[axis] - source_mean[axis]);
            let [u, v] = [0, 1].map(|axis| target[axis] - target_mean[axis]);
            dot += x * u + y * v;
            cross += x * v - y * u;
            norm += x * x + y * y;
        }
        let linear = Self { factor: [dot / norm, cross / norm], offset: [0.0; 2] };
        Self { offset: [0, 1].map(|axis| target_mean[axis] - linear.apply(source_mean)[axis]), ..linear }
    }

    fn apply(&self, [x, y]: Point) -> Point {
        let [real, imaginary] = self.factor;
        [real * x - imaginary * y + self.offset[0], imaginary * x + real * y + self.offset[1]]
    }

    fn invert(&self) -> Self {
        let [real, imaginary] = self.factor;
        let norm = real * real + imaginary * imaginary;
        let linear = Self { factor: [real / norm, -imaginary / norm], offset: [0.0; 2] };
        Self { offset: linear.apply(self.offset).map(|value| -value), ..linear }
    }
}

/// Returns [`ALIGNED_SIDE`] × [`ALIGNED_SIDE`] RGB pixels from 0 to 255.
pub fn align_face(image: &Crop, landmarks: &[Point; 5]) -> Vec<[f32; 3]> {
    let to_image = Similarity::fit(landmarks, &TEMPLATE).invert();
    let points = (0..ALIGNED_SIDE).flat_map(|y| (0..ALIGNED_SIDE).map(move |x| [x as f32, y as f32]));
    points.map(|point| sample_bilinear(image, to_image.apply(point))).collect()
}

/// Pixels outside the image are black.
fn sample_bilinear(image: &Crop, [x, y]: Point) -> [f32; 3] {
    let mut sums = [0.0; 3];
    let (left, top) = (x.floor(), y.floor());
    for (column, row) in [(left, top), (left + 1.0, top), (left, top + 1.0), (left + 1.0, top + 1.0)] {
        if (0.0..image.width as f32).contains(&column) && (0.0..image.height as f32).contains(&row) {
            let weight = (1.0 - (x - column).abs()) * (1.0 - (y - row).abs());
            let pixel = image.pixels[row as usize * image.width + column as usize];
            sums.iter_mut().zip(pixel).for_each(|(sum, value)| *sum += weight * f32::from(value));
        }
    }
    sums
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compute_error(map: Similarity, sources: &[Point; 5]) -> f32 {
        let mapped = sources.map(|point| map.apply(point));
        mapped.as_flattened().iter().zip(TEMPLATE.as_flattened()).map(|(a, b)| (a - b).powi(2)).sum()
    }

    #[test]
    fn fit_has_less_error_than_nearby_maps() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..100 {
            let sources = [(); 5].map(|()| [(); 2].map(|()| 100.0 * random.f32()));
            let map = Similarity::fit(&sources, &TEMPLATE);
            let factor = map.factor.map(|value| value + 0.02 * (random.f32() - 0.5));
            let offset = map.offset.map(|value| value + random.f32() - 0.5);
            assert!(compute_error(map, &sources) < compute_error(Similarity { factor, offset }, &sources));
        }
    }

    #[test]
    fn alignment_undoes_rotation_scale_and_shift() {
        // A pixel's red and green are its coordinates, which bilinear sampling reproduces exactly.
        let pixels = (0..=255).flat_map(|y| (0..=255).map(move |x| [x, y, 200])).collect();
        let image = Crop { pixels, width: 256, height: 256 };
        let map_point = |[x, y]: Point| {
            let (radius, angle) = (1.3 * x.hypot(y), y.atan2(x) + 0.4);
            [30.0 + radius * angle.cos(), 10.0 + radius * angle.sin()]
        };
        for (index, pixel) in align_face(&image, &TEMPLATE.map(map_point)).into_iter().enumerate() {
            let [x, y] = map_point([index % ALIGNED_SIDE, index / ALIGNED_SIDE].map(|value| value as f32));
            let expected = if x >= 0.0 { [x, y, 200.0] } else { [0.0; 3] };
            let is_on_border = (-1.0..0.0).contains(&x);
            assert!(is_on_border || (0..3).all(|channel| (pixel[channel] - expected[channel]).abs() < 0.05), "{index}");
        }
    }
}
