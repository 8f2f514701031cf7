//! Turns vectors into bytes whose products can be summed in 16 bits.
//!
//! A group of values is first rotated by random signs and a Hadamard matrix, which spreads its outliers evenly.
//! Inputs and weights get the same rotation, so their dot product is unchanged.

use std::hint::black_box;

use super::cpu::vectorised;
use super::float::{LANES, ROUNDER, larger, multiply_add};
use super::{Vector, WIDTH};

/// How many values share a rotation and a scale.
pub const GROUP: usize = 128;
pub const GROUPS: usize = WIDTH / GROUP;

/// A 16-bit lane sums the products of half a group: the first or the second pair of every four values.
/// Rounding adds at most 4 to that half's length, and 181² < 2¹⁵, so by Cauchy-Schwarz the sum fits.
const LONGEST_HALF: f32 = 176.9;
/// The magnitudes of a pair add up to at most 128 after rounding, so that `pmaddubsw` cannot saturate.
const LARGEST_PAIR: f32 = 126.9;

#[derive(Clone, Copy, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct Quantised {
    /// Each is 128 more than the signed number that it stands for.
    pub bytes: [[u8; GROUP]; GROUPS],
    pub scales: [f32; GROUPS],
}

impl Quantised {
    pub fn new(vector: &Vector) -> Self {
        let mut quantised: Self = bytemuck::Zeroable::zeroed();
        quantised.set(vector);
        quantised
    }

    pub fn set(&mut self, vector: &Vector) {
        vectorised(
            #[inline(always)]
            |fused| {
                let mut groups = [[0.0; GROUP]; GROUPS];
                for (group, values) in groups.iter_mut().zip(vector.as_chunks::<GROUP>().0) {
                    (0..GROUP).for_each(|index| group[index] = SIGNS[index] * values[index]);
                    hadamard(fused, group);
                }
                let mut steps = [0.0; GROUPS];
                for (step, group) in steps.iter_mut().zip(&groups) {
                    *step = step_size(group);
                }
                for (index, group) in groups.iter().enumerate() {
                    let inverse = steps[index].recip();
                    for (byte, value) in self.bytes[index].iter_mut().zip(group) {
                        *byte = (value * inverse + (ROUNDER + 128.0)).to_bits() as u8;
                    }
                    self.scales[index] = steps[index] / (GROUP as f32).sqrt();
                }
            },
        );
    }
}

/// The Walsh-Hadamard transform, which lengthens a vector by √`GROUP`.
#[inline(always)]
fn hadamard(fused: bool, values: &mut [f32; GROUP]) {
    // The three stages within a register are quicker as a matrix product, if the compiler cannot see the matrix.
    let matrix = *black_box(&HADAMARD_8);
    for eight in values.as_chunks_mut::<8>().0 {
        black_box(());
        let mut sums = [0.0; 8];
        for row in 0..8 {
            for lane in 0..8 {
                sums[lane] = multiply_add(fused, eight[row], matrix[row][lane], sums[lane]);
            }
        }
        *eight = sums;
    }
    butterflies::<8>(values);
    butterflies::<16>(values);
    butterflies::<32>(values);
    butterflies::<64>(values);
}

/// Arbitrary. Without them the transform would gather a smooth or one-signed group into a few outliers.
pub const SIGNS: [f32; GROUP] = {
    let (mut signs, mut index) = ([1.0; GROUP], 0);
    while index < GROUP {
        if 0x2aa2_acd7_368c_93c2_8119_1ff5_8990_01f8_u128 >> index & 1 == 1 {
            signs[index] = -1.0;
        }
        index += 1;
    }
    signs
};

const HADAMARD_8: [[f32; 8]; 8] = {
    let (mut matrix, mut cell) = ([[0.0; 8]; 8], 0usize);
    while cell < 64 {
        let (row, column) = (cell / 8, cell % 8);
        matrix[row][column] = if (row & column).count_ones() % 2 == 0 { 1.0 } else { -1.0 };
        cell += 1;
    }
    matrix
};

#[inline(always)]
fn butterflies<const SPAN: usize>(values: &mut [f32; GROUP]) {
    for [low, high] in values.as_chunks_mut::<SPAN>().0.as_chunks_mut().0 {
        for (low, high) in low.iter_mut().zip(high) {
            (*low, *high) = (*low + *high, *low - *high);
        }
    }
}

/// The finest step that keeps within both limits.
#[inline(always)]
fn step_size(values: &[f32; GROUP]) -> f32 {
    let (mut squares, mut pairs) = ([0.0; LANES], [0.0; LANES]);
    for chunk in values.as_chunks::<LANES>().0 {
        for lane in 0..LANES {
            squares[lane] += chunk[lane] * chunk[lane];
            pairs[lane] = larger(pairs[lane], chunk[lane].abs() + chunk[lane ^ 1].abs());
        }
    }
    let (squares, pairs) = black_box((squares, pairs));
    let half = |first: usize| squares.as_chunks::<4>().0.iter().map(|four| four[first] + four[first + 1]).sum::<f32>();
    let largest_pair = pairs.into_iter().step_by(2).fold(1e-15, larger);
    larger(larger(half(0), half(2)).sqrt() / LONGEST_HALF, largest_pair / LARGEST_PAIR)
}
