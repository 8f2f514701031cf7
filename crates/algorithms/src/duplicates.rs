//! Groups near-duplicate pictures, such as the frames of a burst, by a hash of their signatures.

use std::sync::LazyLock;

use multiversion::multiversion;
use ndarray::{Array2, ArrayView2};

use super::signature::SIGNATURE_SIDE;

/// The hash has a bit for each pair of this many horizontal and vertical frequencies, except the constant one.
const FREQUENCY_COUNT: usize = 11;
/// Of 120 bits. The nearest of 4.5 million pairs of MIRFLICKR photos differ in 29, and a shift by 4% changes about 13.
const MAX_DISTANCE: u32 = 24;

/// Returns the signs of the low frequencies of `luma`, or `None` if that is not a signature.
pub fn compute_duplicate_hash(luma: &[u8]) -> Option<u128> {
    let coefficients = compute_low_frequencies(luma)?;
    Some(coefficients.iter().skip(1).fold(0, |hash, &coefficient| hash << 1 | u128::from(coefficient > 0.0)))
}

/// Returns the start of the cosine transform of `luma`, with a row for each vertical frequency.
pub(crate) fn compute_low_frequencies(luma: &[u8]) -> Option<Array2<f32>> {
    static BASIS: LazyLock<Array2<f32>> = LazyLock::new(|| {
        Array2::from_shape_fn((FREQUENCY_COUNT, SIGNATURE_SIDE), |(frequency, index)| {
            (std::f32::consts::PI * frequency as f32 * (index as f32 + 0.5) / SIGNATURE_SIDE as f32).cos()
        })
    });
    let pixels = ArrayView2::from_shape((SIGNATURE_SIDE, SIGNATURE_SIDE), luma).ok()?.mapv(f32::from);
    Some(BASIS.dot(&pixels).dot(&BASIS.t()))
}

/// Returns, for each hash, the lowest index in its group. Groups are transitive, but the first `fixed_count` hashes are
/// not compared with each other, and no pair of indices that `is_distinct` accepts is joined directly.
#[multiversion(targets = "simd")]
pub fn group_near_duplicates(
    hashes: &[u128],
    fixed_count: usize,
    is_distinct: &dyn Fn(usize, usize) -> bool,
) -> Vec<usize> {
    let mut groups = DisjointSets::new(hashes.len());
    for index in fixed_count..hashes.len() {
        for (other_index, other) in hashes[..index].iter().enumerate() {
            if (hashes[index] ^ other).count_ones() <= MAX_DISTANCE && !is_distinct(index, other_index) {
                groups.unite(index, other_index);
            }
        }
    }
    (0..hashes.len()).map(|index| groups.find_root(index)).collect()
}

/// Union-find over indices. The root of a set is its lowest index.
pub struct DisjointSets {
    parents: Vec<usize>,
}

impl DisjointSets {
    pub fn new(count: usize) -> Self {
        Self { parents: (0..count).collect() }
    }

    pub fn unite(&mut self, index: usize, other_index: usize) {
        let (root, other_root) = (self.find_root(index), self.find_root(other_index));
        self.parents[root.max(other_root)] = root.min(other_root);
    }

    pub fn find_root(&mut self, mut index: usize) -> usize {
        while self.parents[index] != index {
            self.parents[index] = self.parents[self.parents[index]];
            index = self.parents[index];
        }
        index
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A sum of random waves, moved right by `shift` pixels.
    fn hash_scene(seed: u64, shift: f32, gain: f32) -> u128 {
        let mut random = fastrand::Rng::with_seed(seed);
        let waves: Vec<[f32; 3]> = (0..60).map(|_| [2.0, 2.0, 7.0].map(|range| range * (random.f32() - 0.5))).collect();
        let compute_pixel = |index: usize| {
            let (x, y) = ((index % SIGNATURE_SIDE) as f32 - shift, (index / SIGNATURE_SIDE) as f32);
            (gain * (100.0 + 5.0 * waves.iter().map(|[u, v, phase]| (u * x + v * y + phase).sin()).sum::<f32>())) as u8
        };
        compute_duplicate_hash(&Vec::from_iter((0..SIGNATURE_SIDE * SIGNATURE_SIDE).map(compute_pixel))).unwrap()
    }

    #[test]
    fn shifted_and_brightened_frames_are_grouped_and_other_scenes_are_not() {
        let hashes: Vec<u128> = [(0.0, 1.0), (0.6, 1.2)]
            .iter()
            .flat_map(|&(shift, gain)| (0..50).map(move |seed| hash_scene(seed, shift, gain)))
            .collect();
        assert_eq!(group_near_duplicates(&hashes, 0, &|_, _| false), Vec::from_iter((0..100).map(|index| index % 50)));
    }

    #[test]
    fn groups_are_transitive_and_fixed_hashes_are_not_compared() {
        let hashes = [0, 0, u128::MAX, (1 << 40) - 1, (1 << 20) - 1];
        assert_eq!(group_near_duplicates(&hashes, 0, &|_, _| false), [0, 0, 2, 0, 0]);
        assert_eq!(group_near_duplicates(&hashes[..3], 2, &|_, _| false), [0, 1, 2]);
        assert_eq!(compute_duplicate_hash(&[]), None);
    }
}
