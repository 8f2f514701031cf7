//! Each kernel against the plain formula.

use super::cpu::Kernel;
use super::float::{LayerNorm, gelu, softmax};
use super::quantise::{GROUP, GROUPS, SIGNS};
use super::*;

/// Uniform from -1 to 1.
pub fn random_vectors(count: usize, seed: u64) -> Vec<Vector> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| std::array::from_fn(|_| random.f32() * 2.0 - 1.0)).collect()
}

pub fn assert_close(actual: f32, expected: f64, tolerance: f64) {
    assert!((f64::from(actual) - expected).abs() <= tolerance, "{actual} is not within {tolerance} of {expected}");
}

fn exact_dot(a: &[f32], b: &[f32]) -> f64 {
    a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum()
}

/// Random vectors, and those that press on the limits: flat or spiky after rotation, tiny, huge and zero.
fn hard_vectors(count: usize) -> Vec<Vector> {
    let mut vectors = random_vectors(count, 1);
    vectors[0] = [0.0; WIDTH];
    vectors[1] = bytemuck::cast([SIGNS; GROUPS]);
    vectors[2] = std::array::from_fn(|index| (index % GROUP == 0).into());
    vectors[3] = vectors[2].map(|value| -value);
    vectors[4] = std::array::from_fn(|index| if index % 2 == 0 { SIGNS[index % GROUP] } else { 0.0 });
    vectors[5][100] = 1e4;
    vectors[6] = vectors[6].map(|value| value * 1e-9);
    vectors
}

fn linear(weights: &[Vector]) -> Box<Linear> {
    let mut linear = bytemuck::zeroed_box::<Linear>();
    linear.set_weights(weights);
    linear
}

#[test]
fn every_kernel_computes_the_exact_integer_products() {
    // Each input equals one row of weights, which makes its sums as large as they can be.
    let weights = hard_vectors(WIDTH);
    let (linear, rows): (_, Vec<_>) = (linear(&weights), weights.iter().map(Quantised::new).collect());
    let product = |a: &Quantised, b: &Quantised, group: usize| {
        let pairs = a.bytes[group].iter().zip(b.bytes[group]);
        let sum: i32 = pairs.map(|(&a, b)| (i32::from(a) - 128) * (i32::from(b) - 128)).sum();
        f64::from(sum) * f64::from(a.scales[group]) * f64::from(b.scales[group])
    };
    for kernel in Kernel::supported() {
        let mut outputs = vec![[f32::NAN; WIDTH]; 17];
        kernel.multiply(&linear, &rows[..17], &mut outputs, false);
        for (input, output) in rows.iter().zip(outputs) {
            for (row, actual) in rows.iter().zip(output) {
                let parts = (0..GROUPS).map(|group| product(input, row, group));
                assert_close(actual, parts.clone().sum(), 1e-6 * parts.map(f64::abs).sum::<f64>());
            }
        }
    }
}

#[test]
fn a_linear_layer_is_near_the_float_product_despite_outliers() {
    let (weights, mut inputs) = (random_vectors(WIDTH, 2), random_vectors(7, 3));
    inputs[0][5] = 300.0;
    let mut linear = linear(&weights);
    linear.bias = [20.0; WIDTH];
    let mut outputs = vec![[-50.0; WIDTH]; inputs.len()];
    linear.add_to(&inputs.iter().map(Quantised::new).collect::<Vec<_>>(), &mut outputs);
    for (input, output) in inputs.iter().zip(outputs) {
        let (mut error, mut signal) = (0.0, 0.0);
        for (row, actual) in weights.iter().zip(output) {
            error += (f64::from(actual) + 30.0 - exact_dot(input, row)).powi(2);
            signal += exact_dot(input, row).powi(2);
        }
        assert!((error / signal).sqrt() < 0.025, "relative error {}", (error / signal).sqrt());
    }
}

#[test]
fn panels_multiply_by_rows_and_by_columns() {
    let (left, right, mut panels) = (random_vectors(7, 4), random_vectors(21, 5), Panels::default());
    let mut product = [[0.0; 48]; 7];
    panels.set_columns(21, |index| &right[index]);
    panels.multiply(|index| &left[index], &mut product, 0);
    for (left, product) in left.iter().zip(product) {
        right.iter().zip(product).for_each(|(right, actual)| assert_close(actual, exact_dot(left, right), 1e-4));
    }
    panels.set_rows(21, |index| &right[index][..32]);
    panels.multiply(|index| &left[index], &mut product, 16);
    for (left, product) in left.iter().zip(product) {
        for (column, &actual) in product[16..].iter().enumerate() {
            assert_close(actual, exact_dot(left, &right.iter().map(|row| row[column]).collect::<Vec<_>>()), 1e-5);
        }
    }
}

#[test]
fn gelu_follows_its_formula() {
    let inputs: Vec<_> = (-1200..1200).map(|step| step as f32 / 100.0).chain([-1e4, 1e4]).collect();
    let mut outputs = inputs.clone();
    gelu(&mut outputs);
    for (x, actual) in inputs.into_iter().map(f64::from).zip(outputs) {
        let inner = (2.0 / std::f64::consts::PI).sqrt() * (x + 0.044715 * x.powi(3));
        assert_close(actual, 0.5 * x * (1.0 + inner.tanh()), 1e-5);
    }
}

#[test]
fn softmax_follows_its_formula_and_ignores_padding() {
    let scores = random_vectors(1, 6)[0].map(|score| 5.0 * score + 200.0);
    let biases: [f32; 32] = std::array::from_fn(|index| if index < 27 { index as f32 / 8.0 } else { -f32::INFINITY });
    let powers: Vec<_> = scores.iter().zip(biases).map(|(score, bias)| f64::from(score + bias).exp()).collect();
    let mut shares = scores[..32].to_vec();
    softmax(&mut shares, &biases);
    for (actual, power) in shares.into_iter().zip(&powers) {
        assert_close(actual, power / powers.iter().sum::<f64>(), 1e-5);
    }
}

#[test]
fn layer_norm_follows_its_formula() {
    let [gain, bias, input] = random_vectors(3, 7)[..] else { unreachable!() };
    let input = input.map(|value| 3.0 * value + 10.0);
    let mean = exact_dot(&input, &[1.0; WIDTH]) / WIDTH as f64;
    let deviation = (exact_dot(&input, &input) / WIDTH as f64 - mean * mean + 1e-6).sqrt();
    let mut result = [0.0; WIDTH];
    LayerNorm { gain, bias }.apply(&input, &mut result);
    for (index, actual) in result.into_iter().enumerate() {
        let standard = (f64::from(input[index]) - mean) / deviation;
        assert_close(actual, standard * f64::from(gain[index]) + f64::from(bias[index]), 1e-5);
    }
}
