//! The orthonormal 8 × 8 discrete cosine transform.

use std::array::from_fn;
use std::f32::consts::PI;
use std::sync::LazyLock;

pub const SIDE: usize = 8;
pub type Tile = [[f32; SIDE]; SIDE];

/// Indexed by frequency, then position.
static COSINES: LazyLock<Tile> = LazyLock::new(|| {
    from_fn(|frequency| {
        let scale = if frequency == 0 { 0.125f32.sqrt() } else { 0.5 };
        from_fn(|position| scale * (PI * frequency as f32 * (position as f32 + 0.5) / SIDE as f32).cos())
    })
});

/// Indexed by vertical, then horizontal frequency.
pub fn transform(tile: &Tile) -> Tile {
    let cosines = &*COSINES;
    product(&product(cosines, tile), &from_fn(|position| from_fn(|frequency| cosines[frequency][position])))
}

fn product(left: &Tile, right: &Tile) -> Tile {
    let mut product = Tile::default();
    for (sums, factors) in product.iter_mut().zip(left) {
        for (factor, row) in factors.iter().zip(right) {
            (0..SIDE).for_each(|x| sums[x] += factor * row[x]);
        }
    }
    product
}
