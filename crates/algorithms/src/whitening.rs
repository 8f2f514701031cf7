//! Fisher's linear discriminant against a background distribution, with a shrunk covariance.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, s};

use super::matrix::{compute_dot_products, compute_mean_row};

pub struct Whitening {
    pub mean: Array1<f32>,
    /// The Cholesky factor of the shrunk covariance, in the lower triangle.
    factor: Array2<f32>,
}

impl Whitening {
    /// Adds `shrinkage` times the mean variance to the diagonal, so that low-variance directions are not amplified.
    pub fn fit(vectors: ArrayView2<f32>, shrinkage: f32) -> Self {
        let mean = compute_mean_row(vectors);
        let centred = (&vectors - &mean).reversed_axes();
        let mut factor = compute_dot_products(centred.view(), centred.view());
        let ridge = (shrinkage * factor.diag().mean().unwrap_or(0.0)).max(1e-9);
        factor /= ridge;
        // In-place Cholesky decomposition of `factor + I`.
        for row in 0..factor.nrows() {
            for column in 0..=row {
                let residual =
                    factor[[row, column]] - factor.slice(s![row, ..column]).dot(&factor.slice(s![column, ..column]));
                factor[[row, column]] =
                    if row == column { (residual + 1.0).sqrt() } else { residual / factor[[column, column]] };
            }
        }
        Self { mean, factor }
    }

    /// Fisher's discriminant for a class whose mean is `self.mean + difference`, up to a constant factor.
    pub fn compute_discriminant(&self, difference: ArrayView1<f32>) -> Array1<f32> {
        let mut solution = difference.to_owned();
        for row in 0..solution.len() {
            let partial_sum = self.factor.slice(s![row, ..row]).dot(&solution.slice(s![..row]));
            solution[row] = (solution[row] - partial_sum) / self.factor[[row, row]];
        }
        for row in (0..solution.len()).rev() {
            solution[row] /= self.factor[[row, row]];
            let value = solution[row];
            solution.slice_mut(s![..row]).scaled_add(-value, &self.factor.slice(s![row, ..row]));
        }
        solution
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn discriminant_solves_the_shrunk_covariance_system() {
        let mut random = fastrand::Rng::with_seed(1);
        let vectors = Array2::from_shape_fn((50, 6), |(_, column)| random.f32() * (column + 1) as f32);
        let vectors = vectors.dot(&Array2::from_shape_simple_fn((6, 6), || random.f32()));
        let centred = &vectors - &compute_mean_row(vectors.view());
        let covariance = centred.t().dot(&centred);
        let shrunk = &covariance / (0.5 * covariance.diag().mean().unwrap()) + Array2::<f32>::eye(6);
        let difference = ndarray::array![1.0, -2.0, 0.0, 0.5, 3.0, 1.0];
        let product = shrunk.dot(&Whitening::fit(vectors.view(), 0.5).compute_discriminant(difference.view()));
        assert!((product - difference).iter().all(|error| error.abs() < 1e-4));
    }
}
