//! Token merging: similar tokens are averaged into one, so that later layers have less to do.
//!
//! After Bolya et al., *Token Merging*, but pairs are chosen by Ward's clustering of the keys, with
//! the attention that a token receives as its mass. So the tokens that nothing looks at go first.

use super::encoder::PerToken;
use super::weights::{HEAD_WIDTH, LAYERS, PATCHES};
use crate::kernels::float::add_scaled;
use crate::kernels::{Panels, Vector};

/// How the merging is shared among the layers. It does least harm in the fifth.
const SHARES: [usize; LAYERS] = [10, 12, 18, 12, 30, 12, 12, 12, 12, 6, 12, 20];
/// The kernels work on this many tokens at once.
const TILE: usize = 6;
/// Keys are compared after summing their heads into three.
const SKETCH: usize = 3 * HEAD_WIDTH;

/// The most tokens that can be merged in the average layer.
pub const MOST_MERGED: usize = 15;

/// How many tokens are left after `layer`, if the average layer merges `merged`.
pub fn tokens_left(layer: usize, merged: usize) -> usize {
    let gone = merged * LAYERS * SHARES[..=layer].iter().sum::<usize>() / SHARES.iter().sum::<usize>();
    (PATCHES - gone).next_multiple_of(TILE).min(PATCHES)
}

#[derive(Default)]
pub struct Tokens {
    pub vectors: Vec<Vector>,
    /// How many patches each token stands for.
    pub sizes: Vec<f32>,
    /// The token that stands for each patch.
    pub owners: Vec<usize>,
}

impl Tokens {
    pub fn reset(&mut self, vectors: &[Vector]) {
        vectors.clone_into(&mut self.vectors);
        self.sizes.clear();
        self.sizes.resize(vectors.len(), 1.0);
        self.owners.clear();
        self.owners.extend(0..vectors.len());
    }

    /// Added to attention's scores, these make a token count as often as it has patches, and padding not at all.
    pub fn attention_biases(&self) -> PerToken {
        std::array::from_fn(|token| self.sizes.get(token).map_or(f32::NEG_INFINITY, |size| size.ln()))
    }

    /// Moves token `into` by `share` of the way to token `from`, which is left empty.
    fn join(&mut self, into: usize, from: usize, share: f32) {
        let [kept, gone] = self.vectors.get_disjoint_mut([into, from]).expect("a token is not its own neighbour");
        kept.iter_mut().zip(gone).for_each(|(kept, gone)| *kept += share * (*gone - *kept));
        self.sizes[into] += std::mem::take(&mut self.sizes[from]);
        self.hand_over(from, into);
    }

    fn drop_empty(&mut self) {
        for token in (0..self.sizes.len()).rev() {
            if self.sizes[token] == 0.0 {
                self.sizes.swap_remove(token);
                self.vectors.swap_remove(token);
                self.hand_over(self.sizes.len(), token);
            }
        }
    }

    fn hand_over(&mut self, from: usize, to: usize) {
        self.owners.iter_mut().filter(|owner| **owner == from).for_each(|owner| *owner = to);
    }
}

#[derive(Default)]
pub struct Merger {
    sketches: Vec<[f32; SKETCH]>,
    panels: Panels,
    /// Squared, and infinite from a token to itself or to one that is gone.
    distances: Vec<PerToken>,
    masses: Vec<f32>,
    /// For each token, the least cost of joining another, and that other.
    nearest: Vec<(f32, usize)>,
}

impl Merger {
    /// Joins the cheapest pair until `left` tokens remain.
    pub fn merge(&mut self, tokens: &mut Tokens, keys: &[Vector], attention_received: &PerToken, left: usize) {
        let count = keys.len();
        if count <= left {
            return;
        }
        self.measure(keys);
        self.masses.clear();
        self.masses.extend(attention_received.iter().zip(&tokens.sizes).map(|(mass, size)| mass / size.sqrt().sqrt()));
        self.nearest.resize(count, (0.0, 0));
        (0..count).for_each(|token| self.find_nearest(token));

        for _ in left..count {
            let into = cheapest(self.nearest.iter().map(|nearest| nearest.0)).1;
            let from = self.nearest[into].1;
            let share = self.masses[from] / (self.masses[into] + self.masses[from]);
            tokens.join(into, from, share);
            self.join(into, from, share);
        }
        tokens.drop_empty();
    }

    fn measure(&mut self, keys: &[Vector]) {
        let Self { sketches, panels, distances, .. } = self;
        sketches.clear();
        sketches.resize(keys.len(), [0.0; SKETCH]);
        for (sketch, key) in sketches.iter_mut().zip(keys) {
            key.chunks(SKETCH).for_each(|part| add_scaled(sketch, 1.0, part));
        }
        distances.resize(keys.len(), [0.0; _]);
        panels.set_columns(keys.len(), |token| &sketches[token]);
        panels.multiply(|token| &sketches[token], distances, 0);
        let squares: PerToken = std::array::from_fn(|token| distances.get(token).map_or(0.0, |row| row[token]));
        for (token, row) in distances.iter_mut().enumerate() {
            row.iter_mut().zip(&squares).for_each(|(cell, square)| *cell = squares[token] + square - 2.0 * *cell);
            row[token] = f32::INFINITY;
        }
    }

    fn find_nearest(&mut self, token: usize) {
        let mass = self.masses[token];
        let cost = |(distance, other): (&f32, &f32)| distance * mass * other / (mass + other);
        self.nearest[token] = cheapest(self.distances[token].iter().zip(&self.masses).map(cost));
    }

    fn join(&mut self, into: usize, from: usize, share: f32) {
        self.masses[into] += self.masses[from];
        let shortening = share * (1.0 - share) * self.distances[into][from];
        for other in 0..self.masses.len() {
            let row = &mut self.distances[other];
            let distance = (1.0 - share) * row[into] + share * row[from] - shortening;
            (row[into], row[from]) = (distance, f32::INFINITY);
            self.distances[into][other] = distance;
        }
        self.distances[from].fill(f32::INFINITY);
        (self.distances[into][into], self.distances[into][from]) = (f32::INFINITY, f32::INFINITY);
        for token in 0..self.masses.len() {
            if token == from || [into, from].contains(&self.nearest[token].1) {
                self.find_nearest(token);
            }
        }
    }
}

/// The least cost and its position, which is `usize::MAX` if none is finite.
fn cheapest(costs: impl Iterator<Item = f32>) -> (f32, usize) {
    costs.zip(0..).fold((f32::INFINITY, usize::MAX), |best, next| if next.0 < best.0 { next } else { best })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernels::tests::{assert_close, random_vectors};

    #[test]
    fn the_schedule_merges_what_was_asked_and_leaves_some_tokens() {
        assert!((0..LAYERS).all(|layer| tokens_left(layer, 0) == PATCHES));
        for merged in 1..=MOST_MERGED {
            let left: Vec<_> = (0..LAYERS).map(|layer| tokens_left(layer, merged)).collect();
            assert!(left.iter().rev().is_sorted());
            assert!((0..TILE).contains(&(left[LAYERS - 1] - (PATCHES - merged * LAYERS))));
        }
    }

    #[test]
    fn merging_is_wards_clustering() {
        let mut keys = random_vectors(40, 1);
        keys.iter_mut().for_each(|key| key[SKETCH..].fill(0.0));
        let masses: PerToken = std::array::from_fn(|token| 1.0 + (token % 7) as f32);
        let mut tokens = Tokens::default();
        tokens.reset(&keys);
        Merger::default().merge(&mut tokens, &keys, &masses, 9);

        let mass = |members: &[usize]| members.iter().map(|&token| f64::from(masses[token])).sum::<f64>();
        let centre = |members: &[usize], index: usize| {
            members.iter().map(|&token| f64::from(masses[token] * keys[token][index])).sum::<f64>() / mass(members)
        };
        let cost = |a: &[usize], b: &[usize]| {
            let distance: f64 = (0..SKETCH).map(|index| (centre(a, index) - centre(b, index)).powi(2)).sum();
            distance / (mass(a).recip() + mass(b).recip())
        };
        let mut clusters: Vec<_> = (0..keys.len()).map(|token| vec![token]).collect();
        while clusters.len() > 9 {
            let pairs = (0..clusters.len()).flat_map(|b| (0..b).map(move |a| (a, b)));
            let costs = pairs.map(|(a, b)| (cost(&clusters[a], &clusters[b]), a, b));
            let (_, a, b) = costs.min_by(|x, y| x.0.total_cmp(&y.0)).unwrap();
            let gone = clusters.remove(b);
            clusters[a].extend(gone);
        }

        assert_eq!(tokens.vectors.len(), 9);
        for members in clusters {
            let token = tokens.owners[members[0]];
            assert!(members.iter().all(|&patch| tokens.owners[patch] == token));
            assert_eq!(tokens.sizes[token], members.len() as f32);
            assert_close(tokens.vectors[token][3], centre(&members, 3), 1e-5);
        }
    }
}
