//! Matrices whose rows are vectors.

use multiversion::multiversion;
use ndarray::linalg::general_mat_mul;
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};
use rayon::prelude::*;

/// The number of rows in one parallel task.
const BATCH_SIZE: usize = 256;

/// The dot product of each row of `a` with each row of `b`.
pub fn compute_dot_products(a: ArrayView2<f32>, b: ArrayView2<f32>) -> Array2<f32> {
    let mut products = Array2::zeros((a.nrows(), b.nrows()));
    // For one row, packing the matrices would take longer than the products.
    if let Some(vector) = b.as_slice().filter(|_| b.nrows() == 1 && a.stride_of(Axis(1)) == 1) {
        let rows = a.outer_iter().map(|row| row.to_slice().expect("the stride is 1"));
        products.iter_mut().zip(rows).for_each(|(product, row)| *product = dot(row, vector));
        return products;
    }
    let batches: Vec<_> =
        a.axis_chunks_iter(Axis(0), BATCH_SIZE).zip(products.axis_chunks_iter_mut(Axis(0), BATCH_SIZE)).collect();
    batches.into_par_iter().for_each(|(rows, mut products)| general_mat_mul(1.0, &rows, &b.t(), 0.0, &mut products));
    products
}

/// The dot product. Unlike ndarray's, it selects the SIMD width at run time.
#[multiversion(targets = "simd")]
pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    const LANE_COUNT: usize = 32;
    let ((a, a_remainder), (b, b_remainder)) = (a.as_chunks::<LANE_COUNT>(), b.as_chunks::<LANE_COUNT>());
    let mut sums = [0.0; LANE_COUNT];
    for (a, b) in a.iter().zip(b) {
        (0..LANE_COUNT).for_each(|lane| sums[lane] += a[lane] * b[lane]);
    }
    let partial_sums: [f32; 8] =
        std::array::from_fn(|index| (sums[index] + sums[index + 8]) + (sums[index + 16] + sums[index + 24]));
    a_remainder.iter().zip(b_remainder).map(|(a, b)| a * b).chain(partial_sums).sum()
}

/// Equivalent to ndarray's `select`, but copies whole rows instead of single elements.
pub fn select_rows(matrix: ArrayView2<f32>, rows: &[usize]) -> Array2<f32> {
    let matrix = matrix.as_standard_layout();
    let (values, column_count) = (matrix.as_slice().expect("matrix is in standard layout"), matrix.ncols());
    let selected = rows.iter().map(|row| &values[row * column_count..][..column_count]).collect::<Vec<_>>().concat();
    Array2::from_shape_vec((rows.len(), column_count), selected).expect("each row has column_count elements")
}

pub fn compute_squared_norms(rows: ArrayView2<f32>) -> Array1<f32> {
    rows.outer_iter().map(|row| row.dot(&row)).collect()
}

/// Returns the zero vector if `rows` is empty.
pub fn compute_mean_row(rows: ArrayView2<f32>) -> Array1<f32> {
    rows.mean_axis(Axis(0)).unwrap_or_else(|| Array1::zeros(rows.ncols()))
}

/// Scales `vector` to unit norm. The zero vector is returned unchanged.
pub fn normalize(vector: ArrayView1<f32>) -> Array1<f32> {
    &vector / vector.dot(&vector).sqrt().max(f32::MIN_POSITIVE)
}

pub fn normalize_rows(rows: Array2<f32>) -> Array2<f32> {
    let norms = compute_squared_norms(rows.view()).mapv(|squared| squared.sqrt().max(f32::MIN_POSITIVE));
    rows / norms.insert_axis(Axis(1))
}

/// The indices of `values` in descending order of value. The sort is stable.
pub fn argsort_descending(values: &[f32]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
    order
}
