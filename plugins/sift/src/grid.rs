//! Where the patches lie.

const LEAST_STEP: usize = 8;
/// The host's cost grows with the number of points.
const MOST_POINTS: usize = 600;
/// Between a point and the photo's edge.
const MARGIN: usize = 8;

/// A point at each column of each row, centred on the photo. There is always at least one.
pub struct Grid {
    pub columns: Vec<usize>,
    pub rows: Vec<usize>,
}

impl Grid {
    pub fn new(width: usize, height: usize) -> Self {
        (LEAST_STEP..)
            .map(|step| Self { columns: positions(width, step), rows: positions(height, step) })
            .find(|grid| grid.columns.len() * grid.rows.len() <= MOST_POINTS)
            .expect("a long enough step leaves one point")
    }
}

fn positions(length: usize, step: usize) -> Vec<usize> {
    let steps = length.saturating_sub(2 * MARGIN) / step;
    (0..=steps).map(|index| (length - steps * step) / 2 + index * step).collect()
}
