//! Products of float matrices.

use super::cpu::vectorised;
use super::float::{LANES, multiply_add};

const TILE_ROWS: usize = 6;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Line([f32; LANES]);

/// The right-hand matrix of a product, in panels of [`LANES`] columns. The last is padded with zeros.
#[derive(Default)]
pub struct Panels {
    lines: Vec<Line>,
    depth: usize,
}

impl Panels {
    /// Takes rows whose length is a multiple of [`LANES`].
    pub fn set_rows<'a>(&mut self, count: usize, row: impl Fn(usize) -> &'a [f32]) {
        self.resize(count, row(0).len());
        for index in 0..count {
            for (panel, values) in row(index).as_chunks().0.iter().enumerate() {
                self.lines[panel * count + index] = Line(*values);
            }
        }
    }

    pub fn set_columns<'a>(&mut self, count: usize, column: impl Fn(usize) -> &'a [f32]) {
        self.resize(column(0).len(), count);
        for index in 0..count {
            let panel = &mut self.lines[index / LANES * self.depth..][..self.depth];
            panel.iter_mut().zip(column(index)).for_each(|(line, &value)| line.0[index % LANES] = value);
        }
    }

    fn resize(&mut self, depth: usize, width: usize) {
        self.depth = depth;
        self.lines.clear();
        self.lines.resize(depth * width.div_ceil(LANES), Line([0.0; LANES]));
    }

    /// Sets each row of `product`, from column `first` on, to that row of `left` times this matrix.
    pub fn multiply<'a, const N: usize>(
        &self,
        left: impl Fn(usize) -> &'a [f32],
        product: &mut [[f32; N]],
        first: usize,
    ) {
        for (index, panel) in self.lines.chunks(self.depth).enumerate() {
            for (tile, product) in product.chunks_mut(TILE_ROWS).enumerate() {
                let rows = std::array::from_fn(|row| left(tile * TILE_ROWS + row.min(product.len() - 1)));
                for (product, sums) in product.iter_mut().zip(&multiply_tile(rows, panel)) {
                    product[first + index * LANES..][..LANES].copy_from_slice(sums);
                }
            }
        }
    }
}

fn multiply_tile(rows: [&[f32]; TILE_ROWS], panel: &[Line]) -> [[f32; LANES]; TILE_ROWS] {
    vectorised(
        #[inline(always)]
        move |fused| {
            // Cut to length one by one, so that the compiler drops the bounds checks in the loop.
            let ([a, b, c, d, e, f], depth) = (rows, panel.len());
            let rows = [&a[..depth], &b[..depth], &c[..depth], &d[..depth], &e[..depth], &f[..depth]];
            let mut sums = [[0.0; LANES]; TILE_ROWS];
            for step in 0..depth {
                let line = panel[step].0;
                for row in 0..TILE_ROWS {
                    for lane in 0..LANES {
                        sums[row][lane] = multiply_add(fused, rows[row][step], line[lane], sums[row][lane]);
                    }
                }
            }
            sums
        },
    )
}
