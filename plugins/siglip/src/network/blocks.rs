//! From the image tower's tokens to the host's grid of blocks.

use photogloss_sdk::{BLOCKS, GRID};

use super::merging::Tokens;
use super::weights::PATCH_GRID;
use crate::kernels::float::{add_scaled, standardise};
use crate::kernels::{Vector, WIDTH};

/// The weight of each adjoining block, which tells a patch of water from a patch of sky.
const NEIGHBOUR: f32 = 0.15;

/// Adds to each block the mean of the tokens that stand for its patches.
pub fn add_tokens(blocks: &mut [Vector; BLOCKS], tokens: &Tokens) {
    for (token, vector) in tokens.vectors.iter().map(standardised).enumerate() {
        let mut shares = [0.0; BLOCKS];
        for (patch, _) in tokens.owners.iter().enumerate().filter(|(_, owner)| **owner == token) {
            for (block, share) in shares.iter_mut().enumerate() {
                *share += overlap(block / GRID, patch / PATCH_GRID) * overlap(block % GRID, patch % PATCH_GRID);
            }
        }
        for (block, share) in blocks.iter_mut().zip(shares).filter(|(_, share)| *share > 0.0) {
            add_scaled(block, share, &vector);
        }
    }
}

fn standardised(vector: &Vector) -> Vector {
    let mut result = [0.0; WIDTH];
    standardise(vector, &mut result);
    result
}

/// The share of a row of blocks that a row of patches covers.
fn overlap(block: usize, patch: usize) -> f32 {
    let start = (block * PATCH_GRID).max(patch * GRID);
    let end = ((block + 1) * PATCH_GRID).min((patch + 1) * GRID);
    end.saturating_sub(start) as f32 / PATCH_GRID as f32
}

/// At an edge, a block stands in for its missing neighbour.
pub fn with_neighbours(blocks: &[Vector; BLOCKS]) -> [Vector; BLOCKS] {
    let beside = |index: usize| [index.saturating_sub(1), (index + 1).min(GRID - 1)];
    std::array::from_fn(|block| {
        let (row, column, mut sum) = (block / GRID, block % GRID, blocks[block]);
        for (other_row, other_column) in beside(row).into_iter().zip(beside(column)) {
            add_scaled(&mut sum, NEIGHBOUR, &blocks[other_row * GRID + column]);
            add_scaled(&mut sum, NEIGHBOUR, &blocks[row * GRID + other_column]);
        }
        sum
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernels::tests::{assert_close, random_vectors};
    use crate::network::weights::PATCHES;

    #[test]
    fn a_block_averages_the_tokens_of_its_patches() {
        // Token 1 stands for the four leftmost columns: all of a block's three and a half, and a seventh of the next.
        let owners = (0..PATCHES).map(|patch| usize::from(patch % PATCH_GRID < 4)).collect();
        let tokens = Tokens { vectors: random_vectors(2, 1), sizes: vec![140.0, 56.0], owners };
        let mut blocks = [[0.0; WIDTH]; BLOCKS];
        add_tokens(&mut blocks, &tokens);
        let [right, left] = [0, 1].map(|token| f64::from(standardised(&tokens.vectors[token])[0]));
        for (block, expected) in blocks.iter().zip([left, (left + 6.0 * right) / 7.0, right, right].repeat(GRID)) {
            assert_close(block[0], expected, 1e-5);
        }
    }
}
