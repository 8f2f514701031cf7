//! Edge Histogram: how often five kinds of edge occur in each of a block's 4 × 4 parts.

use std::f32::consts::SQRT_2;

use photogloss_imaging::Plane;

/// Vertical, horizontal, 45°, 135° and without direction.
const KINDS: usize = 5;
const SIDE: usize = 4;
/// The five kinds of each part, row by row.
pub const DIMENSION: usize = SIDE * SIDE * KINDS;
const WEAKEST_EDGE: f32 = 11.0;

pub fn describe(grey: &Plane<u8>) -> Vec<f32> {
    grey.cells(SIDE, SIDE).flat_map(|part| shares(&part)).collect()
}

fn shares(part: &Plane<u8>) -> [f32; KINDS] {
    let mut counts = [0; KINDS];
    for y in 0..part.height / 2 {
        for (&[a, b], &[c, d]) in part.row(2 * y).as_chunks().0.iter().zip(part.row(2 * y + 1).as_chunks().0) {
            let [a, b, c, d] = [a, b, c, d].map(f32::from);
            let strengths = [a - b + c - d, a + b - c - d, SQRT_2 * (a - d), SQRT_2 * (b - c), 2.0 * (a - b - c + d)];
            let strengths = strengths.map(f32::abs);
            let kind = (1..KINDS).fold(0, |best, kind| if strengths[kind] > strengths[best] { kind } else { best });
            counts[kind] += u32::from(strengths[kind] >= WEAKEST_EDGE);
        }
    }
    counts.map(|count| count as f32 / ((part.width / 2) * (part.height / 2)).max(1) as f32)
}

/// L1 over the parts, over 13 groups of four parts, and five times over the whole (Won, Park and Park).
pub fn distance(a: &[f32; DIMENSION], b: &[f32; DIMENSION]) -> f32 {
    let mut gaps = *a;
    for i in 0..DIMENSION {
        gaps[i] -= b[i];
    }
    let rows = gaps.as_chunks::<{ SIDE * KINDS }>().0;
    let (upper, lower) = (add(&rows[0], &rows[1]), add(&rows[2], &rows[3]));
    let (middle, columns) = (add(&rows[1], &rows[2]), add(&upper, &lower));
    let quarters = [pair(&upper, 0), pair(&upper, 2), pair(&lower, 0), pair(&lower, 2)];
    let across = [across(&rows[0]), across(&rows[1]), across(&rows[2]), across(&rows[3])];
    let whole = add(&add(&across[0], &across[1]), &add(&across[2], &across[3]));
    let groups = l1(&columns) + l1(across.as_flattened()) + l1(quarters.as_flattened()) + l1(&pair(&middle, 1));
    l1(&gaps) + groups / 4.0 + l1(&whole) * (5.0 / 16.0)
}

/// The sum of a row's part and the next.
#[inline(always)]
fn pair(row: &[f32; SIDE * KINDS], first: usize) -> [f32; KINDS] {
    let parts = row.as_chunks().0;
    add(&parts[first], &parts[first + 1])
}

#[inline(always)]
fn across(row: &[f32; SIDE * KINDS]) -> [f32; KINDS] {
    add(&pair(row, 0), &pair(row, 2))
}

#[inline(always)]
fn add<const N: usize>(a: &[f32; N], b: &[f32; N]) -> [f32; N] {
    let mut sums = *a;
    for i in 0..N {
        sums[i] += b[i];
    }
    sums
}

/// Four sums at once, as a vector instruction keeps them.
#[inline(always)]
fn l1(values: &[f32]) -> f32 {
    let (mut sums, (fours, rest)) = ([0.0; 4], values.as_chunks::<4>());
    for four in fours {
        for i in 0..4 {
            sums[i] += four[i].abs();
        }
    }
    rest.iter().fold((sums[0] + sums[2]) + (sums[1] + sums[3]), |sum, value| sum + value.abs())
}
