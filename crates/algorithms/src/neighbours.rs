//! Nearest neighbours under the Hamming distance, in O(n log n).

use multiversion::multiversion;
use rayon::prelude::*;

pub type BitVector = [u64; 8];

/// Each round sorts the vectors by a random sample of their bits, and compares those that come near each other.
const ROUND_COUNT: usize = 48;
const WINDOW_LENGTH: usize = 256;
const SORT_KEY_BITS: usize = 24;
const NEIGHBOUR_COUNT: usize = 2;

/// Distances and indices, nearest first.
#[derive(Clone, Copy)]
struct Neighbours([(u32, u32); NEIGHBOUR_COUNT]);

impl Neighbours {
    const NO_INDEX: u32 = u32::MAX;

    fn insert(&mut self, neighbour: (u32, u32)) {
        if neighbour < self.0[NEIGHBOUR_COUNT - 1] && !self.0.contains(&neighbour) {
            self.0[NEIGHBOUR_COUNT - 1] = neighbour;
            self.0.sort_unstable();
        }
    }
}

#[inline]
pub fn compute_distance(left: &BitVector, right: &BitVector) -> u32 {
    left.iter().zip(right).map(|(left, right)| (left ^ right).count_ones()).sum()
}

/// Pairs each vector from `first_query` on with its `NEIGHBOUR_COUNT` nearest others within `max_distance`. The result
/// is exact for a small number of queries. For more, a neighbour is the likelier to be found the nearer it is.
pub fn find_neighbour_pairs(vectors: &[BitVector], first_query: usize, max_distance: u32) -> Vec<(usize, usize)> {
    let mut neighbours = vec![Neighbours([(max_distance, Neighbours::NO_INDEX); NEIGHBOUR_COUNT]); vectors.len()];
    if vectors.len() - first_query <= ROUND_COUNT * WINDOW_LENGTH {
        let indices = Vec::from_iter(0..vectors.len() as u32);
        neighbours.par_iter_mut().enumerate().skip(first_query).for_each(|(index, neighbours)| {
            compare_with_all(&vectors[index], index as u32, vectors, &indices, neighbours);
        });
    } else {
        let mut random = fastrand::Rng::with_seed(0);
        (0..ROUND_COUNT).for_each(|_| compare_in_random_order(vectors, &mut random, &mut neighbours));
    }
    let pairs = neighbours.iter().enumerate().skip(first_query).flat_map(|(index, neighbours)| {
        let found = neighbours.0.iter().filter(|&&(_, other_index)| other_index != Neighbours::NO_INDEX);
        found.map(move |&(_, other_index)| (index, other_index as usize))
    });
    pairs.collect()
}

fn compare_in_random_order(vectors: &[BitVector], random: &mut fastrand::Rng, neighbours: &mut [Neighbours]) {
    let bits = random.choose_multiple(0..8 * size_of::<BitVector>(), SORT_KEY_BITS);
    let compute_key =
        |vector: &BitVector| bits.iter().fold(0, |key, bit| key << 1 | vector[bit / 64] >> (bit % 64) & 1);
    let mut keys: Vec<(u64, u32)> = vectors.iter().map(compute_key).zip(0..).collect();
    keys.par_sort_unstable();
    let (indices, sorted): (Vec<u32>, Vec<BitVector>) =
        keys.iter().map(|&(_, index)| (index, vectors[index as usize])).unzip();
    let compare_with_window = |(rank, &index): (usize, &u32)| {
        let window = rank.saturating_sub(WINDOW_LENGTH / 2)..sorted.len().min(rank + WINDOW_LENGTH / 2);
        let mut nearest = neighbours[index as usize];
        compare_with_all(&sorted[rank], index, &sorted[window.clone()], &indices[window], &mut nearest);
        nearest
    };
    let updated: Vec<Neighbours> = indices.par_iter().enumerate().map(compare_with_window).collect();
    indices.iter().zip(updated).for_each(|(&index, nearest)| neighbours[index as usize] = nearest);
}

#[multiversion(targets = "simd")]
fn compare_with_all(
    query: &BitVector,
    query_index: u32,
    vectors: &[BitVector],
    indices: &[u32],
    nearest: &mut Neighbours,
) {
    for (vector, &index) in vectors.iter().zip(indices) {
        let distance = compute_distance(query, vector);
        if distance <= nearest.0[NEIGHBOUR_COUNT - 1].0 && index != query_index {
            nearest.insert((distance, index));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Vector `count + index` is vector `index` with about a fifth of its bits flipped.
    fn generate_pairs(count: usize) -> Vec<BitVector> {
        let mut random = fastrand::Rng::with_seed(3);
        let originals: Vec<BitVector> = (0..count).map(|_| [(); 8].map(|()| random.u64(..))).collect();
        let mut generate_mask = || (0..64).fold(0, |mask, _| mask << 1 | u64::from(random.u8(..5) == 0));
        let copies: Vec<BitVector> = originals.iter().map(|vector| vector.map(|word| word ^ generate_mask())).collect();
        [originals, copies].concat()
    }

    #[test]
    fn few_queries_find_exactly_their_neighbours() {
        let expected: Vec<_> = (990..1000).map(|index| (index, index - 500)).collect();
        assert_eq!(find_neighbour_pairs(&generate_pairs(500), 990, 160), expected);
        assert_eq!(find_neighbour_pairs(&generate_pairs(500), 0, 50), []);
    }

    #[test]
    fn many_queries_find_nearly_all_neighbours() {
        const COUNT: usize = 10_000;
        let pairs = find_neighbour_pairs(&generate_pairs(COUNT), 0, 160);
        assert!(pairs.iter().all(|(index, other_index)| index.abs_diff(*other_index) == COUNT));
        assert!(pairs.len() > 2 * COUNT * 99 / 100, "{}", pairs.len());
    }
}
