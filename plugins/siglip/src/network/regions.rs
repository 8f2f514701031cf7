//! From the pooling head's output for each token to regions of the photo.

use photogloss_sdk::{MAX_TEXT_REGIONS, Rect};

use super::encoder::{Encoder, PerToken};
use super::weights::PATCH_GRID;
use crate::kernels::Vector;
use crate::kernels::float::normalise;

/// With the merger's own exponent of -1/4, a token's mass is the square root of its patch count.
const MASS_EXPONENT: f32 = 0.75;

impl Encoder {
    /// Clusters the tokens that [`Self::pool`] leaves, down to the number of regions that the host stores.
    pub(super) fn merge_regions(&mut self) -> Vec<(Vector, Rect)> {
        let Self { tokens, merger, keys, .. } = self;
        keys.clone_from(&tokens.vectors);
        let masses: PerToken =
            std::array::from_fn(|token| tokens.sizes.get(token).map_or(0.0, |size| size.powf(MASS_EXPONENT)));
        merger.merge(tokens, keys, &masses, MAX_TEXT_REGIONS);
        let create_region = |(token, mut vector): (usize, Vector)| {
            normalise(&mut vector);
            (vector, compute_bounding_box(&tokens.owners, token))
        };
        tokens.vectors.iter().copied().enumerate().map(create_region).collect()
    }
}

/// `owners` has the token of each patch, row by row.
fn compute_bounding_box(owners: &[usize], token: usize) -> Rect {
    let compute_range = |get_coordinate: fn(usize) -> usize| {
        let coordinates = (0..owners.len()).filter(|&patch| owners[patch] == token).map(get_coordinate);
        let (start, end) = coordinates.fold((PATCH_GRID, 0), |(start, end), next| (start.min(next), end.max(next + 1)));
        (start as f32 / PATCH_GRID as f32, (end - start) as f32 / PATCH_GRID as f32)
    };
    let (x, width) = compute_range(|patch| patch % PATCH_GRID);
    let (y, height) = compute_range(|patch| patch / PATCH_GRID);
    Rect { x, y, width, height }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::network::weights::PATCHES;

    #[test]
    fn bounding_box_covers_all_patches_of_a_token() {
        let mut owners = [0; PATCHES];
        (owners[7], owners[6 * PATCH_GRID + 13]) = (1, 1);
        assert_eq!(compute_bounding_box(&owners, 1), Rect { x: 0.5, y: 0.0, width: 0.5, height: 0.5 });
        assert_eq!(compute_bounding_box(&owners, 0), Rect::WHOLE_PHOTO);
    }
}
