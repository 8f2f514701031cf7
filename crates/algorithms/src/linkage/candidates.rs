//! Finds each cluster's nearest others, by exhaustive search in tiles.

use ndarray::{ArrayView2, Axis};
use rayon::prelude::*;

use crate::matrix::select_rows;

const NEIGHBOUR_COUNT: usize = 12;
/// The products of one tile stay in the processor's cache.
const QUERY_TILE_SIZE: usize = 256;
const TARGET_TILE_SIZE: usize = 512;

/// Pairs each of the rows `queries` with the `targets` that have the highest dot products, from `min_product` up.
pub fn find_candidates(
    rows: ArrayView2<f32>,
    queries: &[usize],
    targets: &[usize],
    min_product: f32,
) -> Vec<(usize, usize)> {
    let target_rows = select_rows(rows, targets);
    let search_tile = |queries: &[usize]| {
        let (query_rows, mut neighbours) =
            (select_rows(rows, queries), vec![Vec::<(f32, usize)>::new(); queries.len()]);
        for (tile, targets) in
            target_rows.axis_chunks_iter(Axis(0), TARGET_TILE_SIZE).zip(targets.chunks(TARGET_TILE_SIZE))
        {
            let products = query_rows.dot(&tile.t());
            for ((products, nearest), query) in products.outer_iter().zip(&mut neighbours).zip(queries) {
                let bound = nearest.get(NEIGHBOUR_COUNT - 1).map_or(min_product, |&(product, _)| product);
                // This test is vectorised, and most rows fail it.
                if products.fold(false, |has_candidate, &product| has_candidate | (product >= bound)) {
                    let pairs = products.iter().copied().zip(targets.iter().copied());
                    nearest.extend(pairs.filter(|(product, target)| *product >= bound && target != query));
                    nearest.sort_unstable_by(|left, right| right.0.total_cmp(&left.0).then(left.1.cmp(&right.1)));
                    nearest.truncate(NEIGHBOUR_COUNT);
                }
            }
        }
        let pair_up = |(&query, nearest): (&usize, Vec<(f32, usize)>)| {
            nearest.into_iter().map(move |(_, target)| (query, target))
        };
        Vec::from_iter(queries.iter().zip(neighbours).flat_map(pair_up))
    };
    queries.par_chunks(QUERY_TILE_SIZE).flat_map_iter(search_tile).collect()
}
