//! The weights of a combined metric over blocks (Zhang and Izquierdo, 2006).

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};
use serde::{Deserialize, Serialize};

use super::paes::Paes;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Objective {
    /// One objective for each example: the fraction of the background that is nearer to the centre.
    Contrast,
    /// One objective for each example: its distance to the centre.
    Published,
}

const OPTIMISER: Paes = Paes { iteration_count: 500, archive_size: 40, seed: 2006 };
/// The default bound on the number of objectives.
pub const MAX_OBJECTIVE_COUNT: usize = 20;
/// The half-width of the ramp that smooths a comparison, in standard deviations of the background distances.
const RAMP_HALF_WIDTH: f32 = 0.5;

/// The index of the row of `distances` with the minimum sum.
pub fn find_medoid(distances: ArrayView2<f32>) -> usize {
    super::matrix::argsort_descending(&(-distances.sum_axis(Axis(1))).to_vec())[0]
}

/// Min-max normalisation of one descriptor's distances.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct MinMaxScaler {
    min: f32,
    span: f32,
}

impl MinMaxScaler {
    pub fn fit<'a>(distances: impl IntoIterator<Item = &'a f32>) -> Self {
        let extend_range = |(min, max): (f32, f32), &distance: &f32| (min.min(distance), max.max(distance));
        let (min, max) = distances.into_iter().fold((f32::INFINITY, f32::NEG_INFINITY), extend_range);
        Self { min, span: if max > min { max - min } else { 1.0 } }
    }

    pub fn normalise(self, distance: f32) -> f32 {
        (distance - self.min) / self.span
    }
}

/// Returns descriptor weights that sum to 1. `examples` and `background` hold normalised distances, with a row for each
/// block and a column for each descriptor. Consecutive examples are summed into at most `max_objective_count`
/// objectives.
pub fn optimise_weights(
    objective: Objective,
    max_objective_count: usize,
    examples: ArrayView2<f32>,
    background: ArrayView2<f32>,
) -> Vec<f32> {
    let descriptor_count = examples.ncols();
    let uniform_weights = vec![1.0 / descriptor_count as f32; descriptor_count];
    if descriptor_count == 1 {
        return uniform_weights;
    }
    let transpose = |matrix: ArrayView2<f32>| matrix.t().as_standard_layout().into_owned();
    let (examples, background) = (transpose(examples), transpose(background));
    let evaluate = |weights: &[f32]| {
        let distances = combine_columns(weights, &examples);
        let losses = match objective {
            Objective::Contrast if background.ncols() > 1 => {
                compute_soft_ranks(&distances, &combine_columns(weights, &background))
            }
            _ => distances.to_vec(),
        };
        losses.chunks(losses.len().div_ceil(max_objective_count)).map(|group| group.iter().sum()).collect()
    };
    let sum_objectives = |objectives: &[f32]| objectives.iter().sum::<f32>();
    let front = OPTIMISER.run(uniform_weights, shift_weight, evaluate);
    let best = front.into_iter().min_by(|a, b| sum_objectives(&a.objectives).total_cmp(&sum_objectives(&b.objectives)));
    best.expect("the archive is never empty").variables
}

fn combine_columns(weights: &[f32], columns: &Array2<f32>) -> Array1<f32> {
    let mut distances = Array1::zeros(columns.ncols());
    weights.iter().zip(columns.outer_iter()).for_each(|(&weight, column)| distances.scaled_add(weight, &column));
    distances
}

/// For each example, the fraction of `background` with a smaller distance. Near ties count fractionally.
fn compute_soft_ranks(examples: &Array1<f32>, background: &Array1<f32>) -> Vec<f32> {
    let slope = 1.0 / (RAMP_HALF_WIDTH * background.std(0.0)).max(1e-6);
    let count_nearer =
        |example: f32| background.mapv(|other| (0.5 + (example - other) * slope / 2.0).clamp(0.0, 1.0)).sum();
    examples.iter().map(|&example| count_nearer(example) / background.len() as f32).collect()
}

/// Moves part of one descriptor's weight to another.
fn shift_weight(weights: &mut [f32], random: &mut fastrand::Rng) {
    let from = random.usize(..weights.len());
    let to = (from + random.usize(1..weights.len())) % weights.len();
    let amount = (0.5 * random.f32().powi(2)).min(weights[from]);
    weights[from] -= amount;
    weights[to] += amount;
}

/// The combined distance of each row.
pub fn combine_distances(weights: &[f32], normalised: ArrayView2<f32>) -> Array1<f32> {
    normalised.dot(&ArrayView1::from(weights))
}

/// The mean over `examples` of the fraction of `background` with a smaller combined distance.
pub fn compute_ranking_loss(weights: &[f32], examples: ArrayView2<f32>, background: ArrayView2<f32>) -> f32 {
    compute_soft_ranks(&combine_distances(weights, examples), &combine_distances(weights, background))
        .iter()
        .sum::<f32>()
        / examples.nrows() as f32
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    /// Column 0 is small for every block. Columns 1 and 2 start at `offset`, so only they discriminate.
    fn generate_distances(block_count: usize, offset: f32, seed: u64) -> Array2<f32> {
        let mut random = fastrand::Rng::with_seed(seed);
        Array2::from_shape_fn((block_count, 3), |(_, column)| {
            if column == 0 { 0.3 * random.f32() } else { offset + 0.5 * random.f32() }
        })
    }

    #[test]
    fn published_objective_selects_the_descriptor_with_minimum_distances() {
        let weights = optimise_weights(
            Objective::Published,
            MAX_OBJECTIVE_COUNT,
            generate_distances(20, 0.3, 1).view(),
            generate_distances(300, 0.5, 2).view(),
        );
        assert!(weights[0] > 0.95, "{weights:?}");
    }

    #[test]
    fn contrast_objective_weights_the_discriminative_descriptors() {
        let weights = optimise_weights(
            Objective::Contrast,
            MAX_OBJECTIVE_COUNT,
            generate_distances(20, 0.3, 1).view(),
            generate_distances(300, 0.5, 2).view(),
        );
        assert!(weights[1] > 0.2 && weights[2] > 0.2, "{weights:?}");
        assert!((weights.iter().sum::<f32>() - 1.0).abs() < 1e-4 && weights.iter().all(|&weight| weight >= 0.0));
    }

    #[test]
    fn medoid_minimises_the_sum_of_distances() {
        assert_eq!(find_medoid(array![[0.0, 1.0, 5.0], [1.0, 0.0, 4.0], [5.0, 4.0, 0.0]].view()), 1);
    }
}
