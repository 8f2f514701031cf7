//! Times each routine that smartcore also offers against smartcore's, and prints the timing table of `README.md`.

use std::hint::black_box;

use ndarray::{Array2, ArrayView2};
use photogloss_algorithms::codebook::Codebook;
use photogloss_algorithms::kernel::Kernel;
use photogloss_algorithms::matrix::{compute_dot_products, compute_mean_row, dot};
use photogloss_algorithms::whitening::Whitening;
use rustix::time::{ClockId, clock_gettime};
use smartcore::cluster::kmeans::{KMeans, KMeansParameters};
use smartcore::linalg::basic::arrays::{Array2 as _, ArrayView1 as _};
use smartcore::linalg::basic::matrix::DenseMatrix;
use smartcore::linalg::traits::cholesky::CholeskyDecomposable;
use smartcore::svm::{Kernel as _, Kernels};

const ROUND_COUNT: usize = 3;
const EMBEDDING_DIMENSION: usize = 768;
const SIFT_DIMENSION: usize = 128;

/// Process CPU time, so that neither rayon's threads nor other processes distort a ratio.
fn measure_milliseconds<T>(routine: impl Fn() -> T) -> f64 {
    let start_time = clock_gettime(ClockId::ProcessCPUTime);
    black_box(routine());
    let elapsed = clock_gettime(ClockId::ProcessCPUTime) - start_time;
    elapsed.tv_sec as f64 * 1e3 + elapsed.tv_nsec as f64 / 1e6
}

/// Prints the minimum time of each routine over interleaved rounds.
fn print_row<A, B>(label: &str, run_ours: impl Fn() -> A, run_smartcore: impl Fn() -> B) {
    let (mut our_time, mut smartcore_time) = (f64::INFINITY, f64::INFINITY);
    for _ in 0..ROUND_COUNT {
        our_time = our_time.min(measure_milliseconds(&run_ours));
        smartcore_time = smartcore_time.min(measure_milliseconds(&run_smartcore));
    }
    println!("| {label} | {our_time:.2} | {smartcore_time:.1} | {:.1} |", smartcore_time / our_time);
}

fn generate_matrix(row_count: usize, column_count: usize) -> Array2<f32> {
    let mut random = fastrand::Rng::with_seed(1);
    Array2::from_shape_simple_fn((row_count, column_count), || random.f32())
}

fn to_dense_matrix(matrix: ArrayView2<f32>) -> DenseMatrix<f32> {
    DenseMatrix::new(matrix.nrows(), matrix.ncols(), matrix.iter().copied().collect(), false).unwrap()
}

fn to_rows<T: From<f32>>(matrix: &Array2<f32>) -> Vec<Vec<T>> {
    matrix.outer_iter().map(|row| row.iter().map(|&value| value.into()).collect()).collect()
}

fn benchmark_k_means() {
    let points = generate_matrix(2560, SIFT_DIMENSION);
    let dense_points = to_dense_matrix(points.view());
    let parameters = KMeansParameters { k: 256, max_iter: 4, seed: Some(0) };
    print_row(
        "k-means: 256 words, 2,560 × 128, 4 iterations",
        || Codebook::train(points.view(), parameters.k),
        || KMeans::<f32, u32, _, Vec<u32>>::fit(&dense_points, parameters.clone()).unwrap(),
    );
}

/// Both sides compute the covariance with our matrix product, so only the decomposition differs.
fn benchmark_cholesky() {
    let vectors = generate_matrix(400, EMBEDDING_DIMENSION);
    print_row(
        "covariance and Cholesky: 400 × 768",
        || Whitening::fit(vectors.view(), 4.0),
        || {
            let centred = (&vectors - &compute_mean_row(vectors.view())).reversed_axes();
            let mut covariance = compute_dot_products(centred.view(), centred.view());
            let ridge = 4.0 * covariance.diag().mean().unwrap();
            covariance.diag_mut().mapv_inplace(|variance| variance + ridge);
            to_dense_matrix(covariance.view()).cholesky_mut().unwrap()
        },
    );
}

fn benchmark_pairwise_routines() {
    let vectors = generate_matrix(256, EMBEDDING_DIMENSION);
    let (left, right) = (to_dense_matrix(vectors.view()), to_dense_matrix(vectors.t()));
    print_row(
        "matrix product: 256 × 768 × 256",
        || compute_dot_products(vectors.view(), vectors.view()),
        || left.matmul(&right),
    );

    let rows = to_rows::<f64>(&vectors);
    let kernel = Kernel::fit(photogloss_sdk::Kernel::Embedding, vectors.view());
    let smartcore_kernel = Kernels::rbf().with_gamma(0.01);
    print_row(
        "RBF kernel: 256 × 256 pairs of 768",
        || kernel.prepare_anchors(vectors.view()).compute_kernel_values(vectors.view()),
        || rows.iter().flat_map(|a| rows.iter().map(|b| smartcore_kernel.apply(a, b).unwrap())).sum::<f64>(),
    );

    let rows = to_rows::<f32>(&vectors);
    print_row(
        "dot product: 256 × 256 pairs of 768",
        || rows.iter().flat_map(|a| rows.iter().map(|b| dot(a, b))).sum::<f32>(),
        || rows.iter().flat_map(|a| rows.iter().map(|b| a.dot(b))).sum::<f32>(),
    );
}

fn main() {
    println!("| routine and size | ours, ms | smartcore, ms | ratio |\n| --- | --- | --- | --- |");
    benchmark_k_means();
    benchmark_cholesky();
    benchmark_pairwise_routines();
}
