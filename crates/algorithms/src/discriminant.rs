//! A linear discriminant of a few examples against a background, for vectors of any scale and sparsity.

use ndarray::{Array1, ArrayView2, Axis, concatenate};

use super::matrix::compute_mean_row;
use super::whitening::Whitening;

pub struct Discriminant {
    dimension: usize,
    /// The columns that vary. The other fields have a value for each of these.
    columns: Vec<usize>,
    scales: Array1<f32>,
    background_variances: Array1<f32>,
    whitening: Whitening,
}

impl Discriminant {
    /// `examples` only add to the columns' variances, so that a column which is constant in `background` is kept.
    pub fn fit(background: ArrayView2<f32>, examples: ArrayView2<f32>, shrinkage: f32, standardises: bool) -> Self {
        let deviations = concatenate![Axis(0), background, examples].std_axis(Axis(0), 0.0);
        let columns: Vec<usize> = (0..deviations.len()).filter(|&column| deviations[column] > 1e-12).collect();
        let scales: Array1<f32> =
            columns.iter().map(|&column| if standardises { deviations[column].recip() } else { 1.0 }).collect();
        let scaled = background.select(Axis(1), &columns) * &scales;
        Self {
            dimension: background.ncols(),
            background_variances: scaled.var_axis(Axis(0), 0.0),
            whitening: Whitening::fit(scaled.view(), shrinkage),
            columns,
            scales,
        }
    }

    /// Returns the direction for unscaled vectors. A column whose squared t statistic is under `min_squared_t` gets no
    /// weight, and the others are shrunk (the non-negative garrote). `examples` must not be empty.
    pub fn compute_direction(&self, examples: ArrayView2<f32>, min_squared_t: f32) -> Array1<f32> {
        let scaled = examples.select(Axis(1), &self.columns) * &self.scales;
        let (difference, variances) =
            (compute_mean_row(scaled.view()) - &self.whitening.mean, scaled.var_axis(Axis(0), 0.0));
        let factors = Array1::from_shape_fn(difference.len(), |index| {
            let squared_error = variances[index].max(self.background_variances[index]) / examples.nrows() as f32;
            (1.0 - min_squared_t * squared_error / difference[index].powi(2).max(1e-20)).max(0.0)
        });
        let weights = self.whitening.compute_discriminant((difference * &factors).view()) * &self.scales;
        let mut direction = Array1::zeros(self.dimension);
        for (index, &column) in self.columns.iter().enumerate().filter(|&(index, _)| factors[index] > 0.0) {
            direction[column] = weights[index];
        }
        direction
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{Array2, array};

    use super::*;

    #[test]
    fn direction_matches_fishers_closed_form_at_any_scale() {
        // The covariance is diag(1, 10000), and the means differ by (2, 100).
        let background = array![[1.0, 100.0], [1.0, -100.0], [-1.0, 100.0], [-1.0, -100.0]];
        let examples = array![[2.0, 100.0]];
        let direction =
            Discriminant::fit(background.view(), examples.view(), 1e-4, true).compute_direction(examples.view(), 0.0);
        assert!((direction[0] / direction[1] - 200.0).abs() < 0.5, "{direction}");
    }

    #[test]
    fn garrote_keeps_a_bin_that_the_background_lacks_and_drops_those_of_one_example() {
        let background = Array2::from_shape_fn((100, 1024), |(row, column)| f32::from(column == row % 20));
        let examples = Array2::from_shape_fn((8, 1024), |(row, column)| f32::from(column == 700 || column == 15 + row));
        let direction =
            Discriminant::fit(background.view(), examples.view(), 1.0, true).compute_direction(examples.view(), 3.0);
        assert_eq!(Vec::from_iter((0..1024).filter(|&column| direction[column] != 0.0)), [700]);
        assert!(direction[700] > 0.0);
    }

    #[test]
    fn constant_vectors_give_the_zero_direction() {
        let vectors = Array2::ones((5, 3));
        let discriminant = Discriminant::fit(vectors.view(), vectors.view(), 1.0, true);
        assert_eq!(discriminant.compute_direction(vectors.view(), 0.0), array![0.0, 0.0, 0.0]);
    }
}
