//! The experts' kernels: χ² for histograms and RBF for the rest. Both are 1 between a vector and itself.

use multiversion::multiversion;
use ndarray::linalg::general_mat_mul;
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, ArrayViewMut2, Axis, NewAxis, s};
use photogloss_sdk::Kernel as Kind;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::matrix::compute_squared_norms;

/// The batch size for [`Anchors::compare`], small enough for the result to stay in the CPU cache.
pub const KERNEL_BATCH_SIZE: usize = 256;
/// The number of vectors from which the mean χ² distance is estimated.
const DISTANCE_SAMPLE_SIZE: usize = 256;
/// The number of columns of a χ² matrix that are accumulated together in registers.
const TILE_WIDTH: usize = 64;
/// The finite substitute for the reciprocal of a zero bin.
const MAX_RECIPROCAL: f32 = 1e15;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Kernel {
    /// exp(−‖(a − b) · scales‖²)
    Rbf { centre: Array1<f32>, scales: Array1<f32> },
    /// exp(−Σ (a − b)² / (a + b) / mean_distance)
    ChiSquared { mean_distance: f32 },
}

impl Kernel {
    /// Fits the kernel's bandwidth to the variance of `vectors`, or for χ² to their mean distance.
    pub fn fit(kind: Kind, vectors: ArrayView2<f32>) -> Self {
        let Some(centre) = vectors.mean_axis(Axis(0)) else {
            return Self::fit(kind, Array2::eye(vectors.ncols()).view());
        };
        let variances = vectors.var_axis(Axis(0), 0.0);
        let compute_inverse_sqrt = |variance: f32| if variance > 1e-12 { variance.sqrt().recip() } else { 1.0 };
        match kind {
            // The paper's σ = √(n / 2), on standardised values.
            Kind::Rbf => {
                Self::Rbf { centre, scales: variances.mapv(compute_inverse_sqrt) / (vectors.ncols() as f32).sqrt() }
            }
            Kind::Embedding => Self::Rbf {
                centre,
                scales: Array1::from_elem(vectors.ncols(), compute_inverse_sqrt(1.5 * variances.sum())),
            },
            Kind::ChiSquared => {
                let sample = vectors.slice(s![..vectors.nrows().min(DISTANCE_SAMPLE_SIZE), ..]);
                let pair_count = (sample.nrows() * (sample.nrows() - 1)).max(1);
                let mean_distance = compute_chi_squared(sample, sample).sum() / pair_count as f32;
                Self::ChiSquared { mean_distance: if mean_distance > 1e-5 { mean_distance } else { 1.0 } }
            }
        }
    }

    /// Precomputes the terms of the kernel that depend only on `vectors`.
    pub fn prepare_anchors(&self, vectors: ArrayView2<f32>) -> Anchors {
        Anchors(match self {
            Self::Rbf { centre, scales } => {
                let scaled = (&vectors - centre) * scales;
                AnchorData::Rbf {
                    centre: centre.clone(),
                    scales: scales.clone(),
                    squared_norms: compute_squared_norms(scaled.view()),
                    scaled,
                }
            }
            &Self::ChiSquared { mean_distance } => {
                AnchorData::ChiSquared { mean_distance, histograms: to_sparse_histograms(vectors) }
            }
        })
    }

    /// The kernel value of every pair of `vectors`. One triangle is computed, and mirrored.
    pub fn compute_gram_matrix(&self, vectors: ArrayView2<f32>) -> Array2<f32> {
        let (anchors, count) = (self.prepare_anchors(vectors), vectors.nrows());
        let mut gram = Array2::zeros((count, count));
        // Disjoint views for each band: its columns down to the diagonal block, and its rows left of that block.
        let (mut bands, mut rest) = (Vec::new(), gram.view_mut());
        for start in (0..count).step_by(KERNEL_BATCH_SIZE).rev() {
            let (left, columns) = rest.split_at(Axis(1), start);
            let (corner, rows) = left.split_at(Axis(0), start);
            bands.push((columns, rows));
            rest = corner;
        }
        bands.into_iter().par_bridge().for_each(|(mut columns, mut rows)| {
            let (start, end) = (rows.ncols(), columns.nrows());
            let kernel_values = anchors.compare_prefix(end, vectors.slice(s![start..end, ..]));
            columns.assign(&kernel_values);
            // Each strip stays in the CPU cache while it is transposed.
            for (mut strip, source) in
                rows.axis_chunks_iter_mut(Axis(1), 32).zip(kernel_values.axis_chunks_iter(Axis(0), 32))
            {
                strip.assign(&source.t());
            }
        });
        gram
    }
}

/// The preprocessed left-hand operands of a kernel, such as support vectors.
pub struct Anchors(AnchorData);

enum AnchorData {
    Rbf { centre: Array1<f32>, scales: Array1<f32>, scaled: Array2<f32>, squared_norms: Array1<f32> },
    ChiSquared { mean_distance: f32, histograms: Vec<SparseHistogram> },
}

/// The sum of the bins, and the (index, reciprocal) of each non-zero bin.
type SparseHistogram = (f32, Vec<(u32, f32)>);

impl Anchors {
    /// Kernel values, with a row for each anchor and a column for each row of `others`. It is fastest with about
    /// [`KERNEL_BATCH_SIZE`] rows.
    pub fn compute_kernel_values(&self, others: ArrayView2<f32>) -> Array2<f32> {
        let count = match &self.0 {
            AnchorData::Rbf { squared_norms, .. } => squared_norms.len(),
            AnchorData::ChiSquared { histograms, .. } => histograms.len(),
        };
        self.compare_prefix(count, others)
    }

    fn compare_prefix(&self, count: usize, others: ArrayView2<f32>) -> Array2<f32> {
        let (mut distances, rate) = match &self.0 {
            AnchorData::ChiSquared { mean_distance, histograms } => {
                (compute_sparse_chi_squared(&histograms[..count], others), mean_distance.recip())
            }
            AnchorData::Rbf { centre, scales, scaled, squared_norms } => {
                let others = (&others - centre) * scales;
                let other_squared_norms = compute_squared_norms(others.view());
                let mut distances = &squared_norms.slice(s![..count, NewAxis]) + &other_squared_norms;
                general_mat_mul(-2.0, &scaled.slice(s![..count, ..]), &others.t(), 1.0, &mut distances);
                (distances, 1.0)
            }
        };
        apply_negative_exp(distances.as_slice_memory_order_mut().expect("a new matrix is contiguous"), rate);
        distances
    }
}

/// x → exp(−rate · max(x, 0)), with an absolute error below 1e-6. Unlike `f32::exp`, it vectorises.
#[multiversion(targets = "simd")]
fn apply_negative_exp(values: &mut [f32], rate: f32) {
    // Adding 1.5 × 2²³ rounds to an integer, and leaves that in the low mantissa bits.
    const ROUNDING_OFFSET: f32 = 12_582_912.0;
    for value in values {
        let power = -(*value * rate).clamp(0.0, 80.0) * std::f32::consts::LOG2_E;
        let rounded = power + ROUNDING_OFFSET;
        let remainder = (power - (rounded - ROUNDING_OFFSET)) * std::f32::consts::LN_2;
        let series = [120.0, 24.0, 6.0, 2.0, 1.0, 1.0]
            .iter()
            .fold(1.0 / 720.0, |sum, factorial: &f32| sum * remainder + 1.0 / factorial);
        *value = series * f32::from_bits(rounded.to_bits().wrapping_add(127) << 23);
    }
}

/// Row i, column j is the χ² distance from `a[i]` to `b[j]`.
pub fn compute_chi_squared(a: ArrayView2<f32>, b: ArrayView2<f32>) -> Array2<f32> {
    compute_sparse_chi_squared(&to_sparse_histograms(a), b)
}

fn compute_reciprocal(value: f32) -> f32 {
    value.abs().recip().min(MAX_RECIPROCAL)
}

/// (a − b)² / (a + b) = a + b − 4 / (1/a + 1/b), and the last term is zero if either bin is. So only the non-zero bins
/// of one operand are visited, and a bag of words has few.
fn to_sparse_histograms(histograms: ArrayView2<f32>) -> Vec<SparseHistogram> {
    let to_sparse = |row: ArrayView1<f32>| {
        let nonzero = row.iter().enumerate().filter(|(_, value)| **value > 0.0);
        let mut bins: Vec<_> = nonzero.map(|(bin, &value)| (bin as u32, compute_reciprocal(value))).collect();
        bins.resize(bins.len().next_multiple_of(2), (0, MAX_RECIPROCAL));
        (row.sum(), bins)
    };
    histograms.outer_iter().map(to_sparse).collect()
}

fn compute_sparse_chi_squared(a: &[SparseHistogram], b: ArrayView2<f32>) -> Array2<f32> {
    let mut distances = Array2::zeros((a.len(), b.nrows()));
    let mut bins = vec![[MAX_RECIPROCAL; TILE_WIDTH]; b.ncols()];
    for (b, distances) in
        b.axis_chunks_iter(Axis(0), TILE_WIDTH).zip(distances.axis_chunks_iter_mut(Axis(1), TILE_WIDTH))
    {
        for (column, histogram) in b.outer_iter().enumerate() {
            bins.iter_mut().zip(histogram).for_each(|(bin, &value)| bin[column] = compute_reciprocal(value));
        }
        compute_chi_squared_tile(a, &bins, &b.sum_axis(Axis(1)).to_vec(), distances);
    }
    distances
}

#[multiversion(targets = "simd")]
fn compute_chi_squared_tile(
    a: &[SparseHistogram],
    b: &[[f32; TILE_WIDTH]],
    b_sums: &[f32],
    mut distances: ArrayViewMut2<f32>,
) {
    for ((a_sum, bins), mut row) in a.iter().zip(distances.outer_iter_mut()) {
        let mut harmonic_sums = [0.0; TILE_WIDTH];
        // Two bins share one division, which is the slow step.
        for &[(first_bin, first), (second_bin, second)] in bins.as_chunks().0 {
            let (firsts, seconds) = (&b[first_bin as usize], &b[second_bin as usize]);
            for column in 0..TILE_WIDTH {
                let (x, y) = (first + firsts[column], second + seconds[column]);
                harmonic_sums[column] += (x + y) / (x * y);
            }
        }
        let row = row.as_slice_mut().expect("a tile's rows are contiguous");
        for ((distance, b_sum), harmonic_sum) in row.iter_mut().zip(b_sums).zip(&harmonic_sums) {
            *distance = (a_sum + b_sum - 4.0 * harmonic_sum).max(0.0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn generate_histograms(row_count: usize, seed: u64) -> Array2<f32> {
        let mut random = fastrand::Rng::with_seed(seed);
        Array2::from_shape_simple_fn((row_count, 37), || if random.bool() { random.f32() / 9.0 } else { 0.0 })
    }

    #[test]
    fn chi_squared_kernel_matches_its_definition() {
        let (a, b) = (generate_histograms(9, 1), generate_histograms(70, 2));
        let compute_distance = |a: ndarray::ArrayView1<f32>, b: ndarray::ArrayView1<f32>| -> f32 {
            a.iter().zip(b).filter(|(a, b)| *a + *b > 0.0).map(|(a, b)| (a - b).powi(2) / (a + b)).sum()
        };
        let mean = b.outer_iter().flat_map(|x| b.outer_iter().map(move |y| compute_distance(x, y))).sum::<f32>()
            / (70.0 * 69.0);
        for ((i, j), value) in Kernel::fit(Kind::ChiSquared, b.view())
            .prepare_anchors(a.view())
            .compute_kernel_values(b.view())
            .indexed_iter()
        {
            assert!((value - (-compute_distance(a.row(i), b.row(j)) / mean).exp()).abs() < 1e-5);
        }
    }

    #[test]
    fn rbf_kernel_matches_its_definition_on_standardised_values() {
        let (a, b) = (generate_histograms(5, 3) * 100.0, generate_histograms(40, 4) * 100.0);
        let two_sigma_squared = 2.0 * (37.0 / 2.0);
        for ((i, j), value) in
            Kernel::fit(Kind::Rbf, b.view()).prepare_anchors(a.view()).compute_kernel_values(b.view()).indexed_iter()
        {
            let difference = (&a.row(i) - &b.row(j)) / b.std_axis(Axis(0), 0.0);
            assert!((value - (-difference.dot(&difference) / two_sigma_squared).exp()).abs() < 1e-5);
        }
    }

    #[test]
    fn gram_matrix_matches_pairwise_kernel_values() {
        let vectors = generate_histograms(2 * KERNEL_BATCH_SIZE + 70, 5);
        for kernel in [Kind::Rbf, Kind::ChiSquared].map(|kind| Kernel::fit(kind, vectors.view())) {
            let errors = kernel.compute_gram_matrix(vectors.view())
                - kernel.prepare_anchors(vectors.view()).compute_kernel_values(vectors.view());
            assert!(errors.iter().all(|error| error.abs() < 1e-5));
        }
    }

    #[test]
    fn negative_exp_matches_std_exp() {
        let inputs: Vec<f32> = (0..3000).map(|step| step as f32 * 0.037).collect();
        let mut outputs = inputs.clone();
        apply_negative_exp(&mut outputs, 1.0);
        assert!(inputs.iter().zip(outputs).all(|(input, output)| ((-input).exp() - output).abs() < 1e-6));
    }

    #[test]
    fn identical_vectors_give_a_finite_kernel() {
        let identical = Array2::from_elem((4, 3), 0.25);
        for kind in [Kind::Rbf, Kind::ChiSquared, Kind::Embedding] {
            assert!(
                Kernel::fit(kind, identical.view())
                    .compute_gram_matrix(identical.view())
                    .iter()
                    .all(|value| (value - 1.0).abs() < 1e-4)
            );
        }
    }
}
