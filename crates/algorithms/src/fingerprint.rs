//! Hashes of a picture, under which its resized, rotated and cropped copies are near it.
//!
//! Each bit is the sign of a random projection (Charikar, 2002). The layout alone confuses crops with other pictures,
//! and the embedding alone confuses copies with similar scenes, so a hash has half of each.

use ndarray::{Array1, Array2, ArrayView1};

use super::duplicates::compute_low_frequencies;
use super::neighbours::BitVector;

const PART_BYTES: usize = size_of::<BitVector>() / 2;
/// The layout has this many horizontal and vertical frequencies. Higher ones do not survive a crop.
const FREQUENCY_COUNT: usize = 6;

/// The hashes of the embedding, of the layout, and of the layout in its canonical orientation.
pub type Fingerprint = [u8; 3 * PART_BYTES];

pub struct Fingerprinter {
    embedding_centre: Array1<f32>,
    embedding_projections: Array2<f32>,
    layout_projections: Array2<f32>,
}

impl Fingerprinter {
    /// `embedding_centre` is the mean embedding of ordinary photos. It is empty if there is no embedding.
    pub fn new(embedding_centre: Array1<f32>) -> Self {
        // Stored fingerprints depend on this sequence, so it comes from no library.
        let mut state = 1_u64;
        let mut generate_projections = |dimension| {
            Array2::from_shape_simple_fn((8 * PART_BYTES, dimension), || {
                state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
                if state >> 63 == 0 { 1.0 } else { -1.0 }
            })
        };
        Self {
            layout_projections: generate_projections(FREQUENCY_COUNT.pow(2)),
            embedding_projections: generate_projections(embedding_centre.len()),
            embedding_centre,
        }
    }

    /// Returns `None` if `luma` is not a signature.
    pub fn compute_fingerprint(&self, luma: &[u8], embedding: Option<ArrayView1<f32>>) -> Option<Fingerprint> {
        let coefficients = compute_low_frequencies(luma)?;
        let hash_layout = |get_coefficient: &dyn Fn(usize, usize) -> f32| {
            let layout = Array1::from_shape_fn(FREQUENCY_COUNT.pow(2), |index| {
                let (row, column) = (index / FREQUENCY_COUNT, index % FREQUENCY_COUNT);
                get_coefficient(row, column) * (row as f32).hypot(column as f32).sqrt()
            });
            hash_vector(&self.layout_projections, layout)
        };
        // Mirroring an axis negates its odd frequencies, and swapping the axes transposes them.
        let (vertical, horizontal) = (coefficients[[1, 0]], coefficients[[0, 1]]);
        let get_canonical_coefficient = |row: usize, column: usize| {
            let (row, column) = if vertical.abs() >= horizontal.abs() { (row, column) } else { (column, row) };
            coefficients[[row, column]] * vertical.signum().powi(row as i32) * horizontal.signum().powi(column as i32)
        };
        let parts = [
            embedding.map_or([0; PART_BYTES], |embedding| {
                hash_vector(&self.embedding_projections, &embedding - &self.embedding_centre)
            }),
            hash_layout(&|row, column| coefficients[[row, column]]),
            hash_layout(&get_canonical_coefficient),
        ];
        parts.as_flattened().try_into().ok()
    }
}

/// Returns the hash for copies of the same orientation, or with `is_rotated` that for copies of any orientation.
pub fn extract_hash(fingerprint: &Fingerprint, is_rotated: bool) -> BitVector {
    let parts = fingerprint.as_chunks::<PART_BYTES>().0;
    let bytes = [parts[0], parts[1 + usize::from(is_rotated)]];
    std::array::from_fn(|index| u64::from_le_bytes(bytes.as_flattened().as_chunks().0[index]))
}

fn hash_vector(projections: &Array2<f32>, vector: Array1<f32>) -> [u8; PART_BYTES] {
    let products = projections.dot(&vector);
    std::array::from_fn(|byte| (0..8).fold(0, |bits, bit| bits << 1 | u8::from(products[8 * byte + bit] > 0.0)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::neighbours::compute_distance;
    use crate::signature::SIGNATURE_SIDE;

    #[test]
    fn distance_is_proportional_to_the_angle_between_embeddings() {
        let mut random = fastrand::Rng::with_seed(1);
        let (fingerprinter, luma) = (Fingerprinter::new(Array1::ones(512)), [0; SIGNATURE_SIDE.pow(2)]);
        let [first, second] = [(); 2].map(|()| Array1::from_shape_simple_fn(512, || random.f32() - 0.5));
        let hash_at_angle = |angle: f32| {
            let embedding = &first * angle.cos() + &second * angle.sin() + 1.0;
            extract_hash(&fingerprinter.compute_fingerprint(&luma, Some(embedding.view())).unwrap(), false)
        };
        for angle in [0.3, 1.0, 2.0] {
            let distance = compute_distance(&hash_at_angle(0.0), &hash_at_angle(angle));
            assert!((distance as f32 - 256.0 * angle / std::f32::consts::PI).abs() < 20.0, "{angle}: {distance}");
        }
    }

    #[test]
    fn only_the_rotated_hash_ignores_a_quarter_turn() {
        let (mut random, fingerprinter) = (fastrand::Rng::with_seed(2), Fingerprinter::new(Array1::zeros(0)));
        for _ in 0..20 {
            let luma = Array2::from_shape_simple_fn((SIGNATURE_SIDE, SIGNATURE_SIDE), || random.u8(..));
            let turned = luma.t().slice_move(ndarray::s![..;-1, ..]);
            let [original, turned] = [luma.view(), turned]
                .map(|luma| fingerprinter.compute_fingerprint(&Vec::from_iter(luma.iter().copied()), None).unwrap());
            let [upright_distance, rotated_distance] = [false, true].map(|is_rotated| {
                compute_distance(&extract_hash(&original, is_rotated), &extract_hash(&turned, is_rotated))
            });
            assert!(upright_distance > 50 && rotated_distance <= 2, "{upright_distance}, {rotated_distance}");
        }
    }
}
