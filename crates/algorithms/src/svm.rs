//! C-SVC with class weights: sequential minimal optimisation with LibSVM's second-order working set selection (Fan,
//! Chen and Lin, 2005).
//!
//! The kernel matrix is shared between concepts and folds. The coefficient of a held-out row is fixed at zero, but its
//! gradient is updated, so its decision value needs no further computation.

use multiversion::multiversion;
use ndarray::ArrayView2;

/// LibSVM's default stopping tolerance.
const TOLERANCE: f32 = 1e-3;
const LANE_COUNT: usize = 16;
const MASKED: f32 = f32::NEG_INFINITY;

pub struct Svm<'a> {
    /// Symmetric, with ones on the diagonal.
    kernel: ArrayView2<'a, f32>,
    /// +1, −1, or 0 for a held-out row.
    classes: Vec<f32>,
    /// αᵢyᵢ
    coefficients: Vec<f32>,
    /// yᵢ − Σⱼ αⱼyⱼKᵢⱼ
    gradient: Vec<f32>,
    /// Additive masks for an argmax: 0 where the coefficient can increase, or decrease, and `MASKED` elsewhere.
    increase_mask: Vec<f32>,
    decrease_mask: Vec<f32>,
    bias: f32,
}

impl<'a> Svm<'a> {
    /// `examples` are rows of `kernel`, each with whether it is positive.
    pub fn new(kernel: ArrayView2<'a, f32>, examples: impl IntoIterator<Item = (usize, bool)>) -> Self {
        let zeros = vec![0.0; kernel.nrows()];
        let mut classes = zeros.clone();
        examples.into_iter().for_each(|(row, positive)| classes[row] = if positive { 1.0 } else { -1.0 });
        let (gradient, increase_mask, decrease_mask) = (classes.clone(), zeros.clone(), zeros.clone());
        Self { kernel, classes, coefficients: zeros, gradient, increase_mask, decrease_mask, bias: 0.0 }
    }

    /// Trains with the given C for each class, warm-starting from the previous call. Neither cost may be lower than in
    /// that call.
    pub fn solve(&mut self, positive_cost: f32, negative_cost: f32) {
        let get_bounds = |class: f32| (class.min(0.0) * negative_cost, class.max(0.0) * positive_cost);
        (0..self.classes.len()).for_each(|row| self.update_masks(row, get_bounds(self.classes[row])));
        let kernel = self.kernel;
        let get_row =
            |index: usize| kernel.index_axis_move(ndarray::Axis(0), index).to_slice().expect("rows are contiguous");
        // The iteration limit stops a degenerate problem from cycling on rounding errors.
        for _ in 0..1000 + 100 * self.classes.len() {
            let (i, max_gradient) = find_masked_max(&self.gradient, &self.increase_mask);
            let (j, gap) = select_second_index(&self.gradient, &self.decrease_mask, get_row(i), max_gradient);
            if gap < TOLERANCE {
                break;
            }
            let (upper_bound, lower_bound) = (get_bounds(self.classes[i]).1, get_bounds(self.classes[j]).0);
            let (max_increase, max_decrease) = (upper_bound - self.coefficients[i], self.coefficients[j] - lower_bound);
            let step = ((max_gradient - self.gradient[j]) / compute_curvature(get_row(i)[j]))
                .min(max_increase)
                .min(max_decrease);
            self.coefficients[i] = if step == max_increase { upper_bound } else { self.coefficients[i] + step };
            self.coefficients[j] = if step == max_decrease { lower_bound } else { self.coefficients[j] - step };
            [i, j].into_iter().for_each(|row| self.update_masks(row, get_bounds(self.classes[row])));
            update_gradient(&mut self.gradient, get_row(i), get_row(j), step);
        }
        self.bias = self.compute_bias();
    }

    fn update_masks(&mut self, row: usize, (lower_bound, upper_bound): (f32, f32)) {
        self.increase_mask[row] = if self.coefficients[row] < upper_bound { 0.0 } else { MASKED };
        self.decrease_mask[row] = if self.coefficients[row] > lower_bound { 0.0 } else { MASKED };
    }

    fn compute_bias(&self) -> f32 {
        let free = (0..self.classes.len()).filter(|&row| self.increase_mask[row] + self.decrease_mask[row] == 0.0);
        let free: Vec<f32> = free.map(|row| self.gradient[row]).collect();
        if !free.is_empty() {
            return free.iter().sum::<f32>() / free.len() as f32;
        }
        let max_gradient = find_masked_max(&self.gradient, &self.increase_mask).1;
        let min_gradient = self
            .gradient
            .iter()
            .zip(&self.decrease_mask)
            .map(|(gradient, mask)| gradient - mask)
            .fold(f32::INFINITY, f32::min);
        Some((max_gradient + min_gradient) / 2.0).filter(|bias| bias.is_finite()).unwrap_or(0.0)
    }

    /// The decision value of `row`, which may be a training row or a held-out one.
    pub fn compute_decision(&self, row: usize) -> f32 {
        self.classes[row] - self.gradient[row] + self.bias
    }

    /// One for each row; zero except for support vectors.
    pub fn get_coefficients(&self) -> &[f32] {
        &self.coefficients
    }

    pub fn get_bias(&self) -> f32 {
        self.bias
    }
}

#[inline(always)]
fn compute_curvature(kernel: f32) -> f32 {
    let squared_distance = 2.0 - 2.0 * kernel;
    if squared_distance > 1e-6 { squared_distance } else { 1e-6 }
}

/// Returns the first index of the maximum of `count` values, and that maximum. `fill_chunk` receives a start index and
/// writes the values from there.
#[inline(always)]
fn find_argmax(count: usize, mut fill_chunk: impl FnMut(usize, &mut [f32])) -> (usize, f32) {
    const CHUNK_LENGTH: usize = 16 * LANE_COUNT;
    let (mut buffer, mut best_buffer) = ([MASKED; CHUNK_LENGTH], [MASKED; CHUNK_LENGTH]);
    let (mut best_start, mut best) = (0, MASKED);
    for start in (0..count).step_by(CHUNK_LENGTH) {
        let length = CHUNK_LENGTH.min(count - start);
        fill_chunk(start, &mut buffer[..length]);
        buffer[length..].fill(MASKED);
        let mut lanes = [MASKED; LANE_COUNT];
        for chunk in buffer.as_chunks::<LANE_COUNT>().0 {
            for (lane, &value) in lanes.iter_mut().zip(chunk) {
                *lane = if value > *lane { value } else { *lane };
            }
        }
        if lanes.iter().fold(false, |is_greater, &lane| is_greater | (lane > best)) {
            (best_start, best, best_buffer) = (start, lanes.into_iter().fold(best, f32::max), buffer);
        }
    }
    (best_start + best_buffer.iter().position(|&value| value == best).unwrap_or(0), best)
}

#[multiversion(targets = "simd")]
fn find_masked_max(gradient: &[f32], mask: &[f32]) -> (usize, f32) {
    find_argmax(
        gradient.len(),
        #[inline(always)]
        |start, values| {
            for ((value, gradient), mask) in values.iter_mut().zip(&gradient[start..]).zip(&mask[start..]) {
                *value = gradient + mask;
            }
        },
    )
}

/// Returns the index that gives the largest second-order gain when paired with the first, and the maximum gap between
/// `max_gradient` and an unmasked gradient.
#[multiversion(targets = "simd")]
fn select_second_index(gradient: &[f32], mask: &[f32], kernel: &[f32], max_gradient: f32) -> (usize, f32) {
    // Non-negative floats have the same order as their bits, and an integer maximum vectorises.
    let mut max_gap_bits = 0;
    let (second_index, _) = find_argmax(
        gradient.len(),
        #[inline(always)]
        |start, gains| {
            let rows = gradient[start..].iter().zip(&mask[start..]).zip(&kernel[start..]);
            let mut chunk_max_gap_bits = 0;
            for (gain, ((gradient, mask), &kernel)) in gains.iter_mut().zip(rows) {
                let gap = max_gradient - gradient + mask;
                let gap = if gap > 0.0 { gap } else { 0.0 };
                chunk_max_gap_bits = gap.to_bits().max(chunk_max_gap_bits);
                *gain = gap * gap / compute_curvature(kernel);
            }
            max_gap_bits = chunk_max_gap_bits.max(max_gap_bits);
        },
    );
    (second_index, f32::from_bits(max_gap_bits))
}

#[multiversion(targets = "simd")]
fn update_gradient(gradient: &mut [f32], increased_row: &[f32], decreased_row: &[f32], step: f32) {
    for ((gradient, increased_row), decreased_row) in gradient.iter_mut().zip(increased_row).zip(decreased_row) {
        *gradient -= step * (increased_row - decreased_row);
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::*;

    /// Decision values from LibSVM, written by `tests/reference/libsvm.py` for the problem that it describes.
    const LIBSVM_DECISIONS: &str = include_str!("../tests/reference/libsvm.tsv");

    #[test]
    fn decision_values_match_libsvm_with_class_weights_and_warm_starts() {
        let get_point = |i: usize| ((i as f32 * 1.7).sin(), (i as f32 * 0.9).cos());
        let kernel = Array2::from_shape_fn((120, 120), |(i, j)| {
            (-2.0 * ((get_point(i).0 - get_point(j).0).powi(2) + (get_point(i).1 - get_point(j).1).powi(2))).exp()
        });
        let is_positive = |i: usize| get_point(i).0 + get_point(i).1 + 0.8 * (i as f32 * 5.3).sin() > 0.9;
        let mut svm = Svm::new(kernel.view(), (0..120).filter(|i| i % 4 != 0).map(|i| (i, is_positive(i))));
        assert_eq!(LIBSVM_DECISIONS.lines().count(), 4);
        for line in LIBSVM_DECISIONS.lines() {
            let numbers: Vec<f32> = line.split('\t').map(|number| number.parse().unwrap()).collect();
            svm.solve(numbers[0], 1.0);
            for (row, expected) in numbers[1..].iter().enumerate() {
                let expanded = kernel.row(row).dot(&ndarray::ArrayView1::from(svm.get_coefficients())) + svm.get_bias();
                assert!((svm.compute_decision(row) - expected).abs() < 5e-3, "weight {}, row {row}", numbers[0]);
                assert!((svm.compute_decision(row) - expanded).abs() < 1e-3);
            }
        }
    }

    #[test]
    fn single_class_and_identical_rows_give_finite_decisions() {
        let kernel = Array2::ones((4, 4));
        for examples in [vec![], vec![(0, true), (1, true)], vec![(0, true), (1, false), (2, false)]] {
            let mut svm = Svm::new(kernel.view(), examples);
            svm.solve(3.0, 1.0);
            assert!((0..4).all(|row| svm.compute_decision(row).is_finite()));
        }
    }
}
