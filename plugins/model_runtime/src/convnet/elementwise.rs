//! The operations that compute each value of a row from the values at the same index.

use multiversion::multiversion;
use multiversion::target::target_cfg_f;

use super::tensor::multiply_add;

/// From here on, the normal distribution function Φ is taken to be 0 or 1.
const GELU_RANGE: f32 = 4.5;
/// A minimax fit of (Φ(x) - 0.5) / x as a polynomial in x², the highest power first.
const GELU_COEFFICIENTS: [f32; 10] = [
    -8.9230874e-13,
    1.2000839e-10,
    -7.1335853e-9,
    2.4889331e-7,
    -5.722027e-6,
    9.24753e-5,
    -1.0955048e-3,
    9.756348e-3,
    -6.623152e-2,
    3.9883447e-1,
];

#[multiversion(targets("x86_64+avx2"))]
pub fn add_values(first: &[f32], second: &[f32], output: &mut [f32]) {
    for (sum, (a, b)) in output.iter_mut().zip(first.iter().zip(second)) {
        *sum = a + b;
    }
}

#[multiversion(targets("x86_64+avx2"))]
pub fn scale_channels(input: &[f32], factors: &[f32], output: &mut [f32]) {
    for (products, pixel) in output.chunks_exact_mut(factors.len()).zip(input.chunks_exact(factors.len())) {
        for (product, (value, factor)) in products.iter_mut().zip(pixel.iter().zip(factors)) {
            *product = value * factor;
        }
    }
}

/// Computes x Φ(x).
#[multiversion(targets("x86_64+avx512f+avx2+fma", "x86_64+avx2+fma"))]
pub fn apply_gelu(input: &[f32], output: &mut [f32]) {
    let has_fma = target_cfg_f!(any(target_feature = "fma", target_arch = "aarch64"));
    for (result, &value) in output.iter_mut().zip(input) {
        // Unlike `f32::clamp`, each bound is one instruction.
        let raised = if value > -GELU_RANGE { value } else { -GELU_RANGE };
        let clamped = if raised < GELU_RANGE { raised } else { GELU_RANGE };
        let mut polynomial = GELU_COEFFICIENTS[0];
        for &coefficient in &GELU_COEFFICIENTS[1..] {
            polynomial = multiply_add(has_fma, polynomial, clamped * clamped, coefficient);
        }
        *result = raised * multiply_add(has_fma, clamped, polynomial, 0.5);
    }
}

pub fn apply_sigmoid(input: &[f32], output: &mut [f32]) {
    output.iter_mut().zip(input).for_each(|(result, value)| *result = 1.0 / (1.0 + (-value).exp()));
}

pub fn apply_hard_sigmoid([slope, offset]: [f32; 2], input: &[f32], output: &mut [f32]) {
    output.iter_mut().zip(input).for_each(|(result, value)| *result = (slope * value + offset).clamp(0.0, 1.0));
}
