//! Times the optimisation of one concept's metric: 20 examples against 400 background blocks, over five descriptors.

use std::time::Instant;

use ndarray::Array2;
use photogloss_algorithms::metric::{MAX_OBJECTIVE_COUNT, Objective, optimise_weights};

fn main() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut generate_distances = |block_count, min_distance: f32| {
        Array2::from_shape_simple_fn((block_count, 5), || min_distance + 0.6 * random.f32())
    };
    let (examples, background) = (generate_distances(20, 0.2), generate_distances(400, 0.4));
    for objective in [Objective::Contrast, Objective::Published] {
        let mut durations = [0; 21].map(|_| {
            let start_time = Instant::now();
            std::hint::black_box(optimise_weights(objective, MAX_OBJECTIVE_COUNT, examples.view(), background.view()));
            start_time.elapsed()
        });
        durations.sort();
        println!("{objective:?}: {:.1?}", durations[10]);
    }
}
