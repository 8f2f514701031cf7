//! Operations on rows of floats, as loops that the compiler vectorises.

use std::f32::consts::{FRAC_2_PI, LOG2_E};

use bytemuck::{Pod, Zeroable};

use super::cpu::vectorised;
use super::{Vector, WIDTH};

/// Sums are kept in this many parts, since the compiler may not reorder one sum into vectors.
pub const LANES: usize = 16;
/// Adding this to a small float leaves the nearest integer in the low bits.
pub(super) const ROUNDER: f32 = 12_582_912.0;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct LayerNorm {
    pub gain: Vector,
    pub bias: Vector,
}

impl LayerNorm {
    pub fn apply(&self, vector: &Vector, result: &mut Vector) {
        standardise(vector, result);
        vectorised(
            #[inline(always)]
            |_| (0..WIDTH).for_each(|index| result[index] = result[index] * self.gain[index] + self.bias[index]),
        );
    }
}

/// Shifts and scales to mean 0 and variance 1.
pub fn standardise(vector: &Vector, result: &mut Vector) {
    vectorised(
        #[inline(always)]
        |_| {
            let mean = sum(vector, |value| value) / WIDTH as f32;
            let variance = sum(vector, |value| (value - mean) * (value - mean)) / WIDTH as f32;
            let scale = (variance + 1e-6).sqrt().recip();
            result.iter_mut().zip(vector).for_each(|(result, value)| *result = (value - mean) * scale);
        },
    )
}

/// GELU in its tanh form, written as x·σ(2u).
pub fn gelu(values: &mut [f32]) {
    let slope = -2.0 * FRAC_2_PI.sqrt() * LOG2_E;
    vectorised(
        #[inline(always)]
        |fused| {
            for value in values {
                let power = *value * multiply_add(fused, *value * *value, slope * 0.044715, slope);
                *value /= 1.0 + exp2(fused, if power < 60.0 { power } else { 60.0 });
            }
        },
    );
}

/// The softmax of `scores + biases`, whose length is a multiple of [`LANES`].
pub fn softmax(scores: &mut [f32], biases: &[f32]) {
    vectorised(
        #[inline(always)]
        |fused| {
            scores.iter_mut().zip(biases).for_each(|(score, bias)| *score += bias);
            let largest = reduce(scores, f32::MIN, |score| score, larger);
            scores.iter_mut().for_each(|score| *score = exp2(fused, (*score - largest) * LOG2_E));
            let scale = sum(scores, |score| score).recip();
            scores.iter_mut().for_each(|score| *score *= scale);
        },
    );
}

pub fn add_scaled(total: &mut [f32], scale: f32, values: &[f32]) {
    vectorised(
        #[inline(always)]
        |_| total.iter_mut().zip(values).for_each(|(total, value)| *total += scale * value),
    );
}

pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a, last_a), (b, last_b)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut parts = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        (0..LANES).for_each(|lane| parts[lane] += a[lane] * b[lane]);
    }
    last_a.iter().zip(last_b).map(|(a, b)| a * b).chain(parts).sum()
}

pub fn normalise(values: &mut [f32]) {
    let length = dot(values, values).sqrt().max(f32::MIN_POSITIVE);
    values.iter_mut().for_each(|value| *value /= length);
}

/// Unlike `f32::max`, one instruction.
#[inline(always)]
pub(super) fn larger(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

/// `mul_add` is a slow library call on a CPU that cannot fuse.
#[inline(always)]
pub(super) fn multiply_add(fused: bool, a: f32, b: f32, c: f32) -> f32 {
    if fused { a.mul_add(b, c) } else { a * b + c }
}

/// Within 5·10⁻⁶ relatively. Stops at 2⁻⁶⁰, which keeps slow subnormal numbers out of later products.
#[inline(always)]
fn exp2(fused: bool, power: f32) -> f32 {
    let power = larger(power, -60.0);
    let rounded = power + ROUNDER;
    let fraction = power - (rounded - ROUNDER);
    let mut series = 0.001_333_355_8;
    for term in [0.009_618_129, 0.055_504_11, 0.240_226_5, std::f32::consts::LN_2, 1.0] {
        series = multiply_add(fused, series, fraction, term);
    }
    f32::from_bits(series.to_bits().wrapping_add(rounded.to_bits() << 23))
}

#[inline(always)]
fn sum(values: &[f32], term: impl Fn(f32) -> f32) -> f32 {
    reduce(values, 0.0, term, |a, b| a + b)
}

#[inline(always)]
fn reduce(values: &[f32], start: f32, term: impl Fn(f32) -> f32, join: impl Fn(f32, f32) -> f32) -> f32 {
    let mut parts = [start; LANES];
    for chunk in values.as_chunks::<LANES>().0 {
        for lane in 0..LANES {
            parts[lane] = join(parts[lane], term(chunk[lane]));
        }
    }
    // Seeing how the parts are joined, the compiler would vectorise the loop two lanes wide.
    let parts = std::hint::black_box(parts);
    let quarter = |lane: usize| join(join(parts[lane], parts[lane + 4]), join(parts[lane + 8], parts[lane + 12]));
    join(join(quarter(0), quarter(1)), join(quarter(2), quarter(3)))
}
