//! Bag-of-words encoding: a histogram of local vectors over their nearest words in a codebook.

use ndarray::{Array1, Array2, ArrayView2, Axis, Zip};
use rayon::prelude::*;

use super::matrix::compute_squared_norms;

/// Further k-means iterations change the words little.
const ITERATION_COUNT: usize = 4;
/// The number of points in one parallel task.
const BATCH_SIZE: usize = 512;

pub struct Codebook {
    words: Array2<f32>,
    half_squared_norms: Array1<f32>,
}

impl Codebook {
    pub fn new(words: Array2<f32>) -> Self {
        Self { half_squared_norms: compute_squared_norms(words.view()) / 2.0, words }
    }

    /// Lloyd's k-means, initialised with a seeded sample of `points`, which must not be empty. With fewer than
    /// `word_count` points, some words are duplicates.
    pub fn train(points: ArrayView2<f32>, word_count: usize) -> Self {
        let mut order: Vec<usize> = (0..points.nrows()).collect();
        fastrand::Rng::with_seed(0).shuffle(&mut order);
        let mut codebook =
            Self::new(points.select(Axis(0), &order.into_iter().cycle().take(word_count).collect::<Vec<_>>()));
        for _ in 0..ITERATION_COUNT {
            let batches: Vec<_> = points.axis_chunks_iter(Axis(0), BATCH_SIZE).collect();
            let nearest: Vec<usize> =
                batches.into_par_iter().flat_map_iter(|batch| codebook.find_nearest_words(batch)).collect();
            let (mut words, mut counts) = (codebook.words, vec![0.0; word_count]);
            for (point, word) in points.outer_iter().zip(nearest) {
                counts[word] += 1.0;
                Zip::from(words.row_mut(word))
                    .and(point)
                    .for_each(|mean, value| *mean += (value - *mean) / counts[word]);
            }
            codebook = Self::new(words);
        }
        codebook
    }

    pub fn get_words(&self) -> &Array2<f32> {
        &self.words
    }

    /// The fraction of `points` that is nearest to each word.
    pub fn compute_histogram(&self, points: ArrayView2<f32>) -> Vec<f32> {
        let mut histogram = vec![0.0; self.words.nrows()];
        self.find_nearest_words(points).into_iter().for_each(|word| histogram[word] += 1.0);
        histogram.into_iter().map(|count| count / points.nrows() as f32).collect()
    }

    fn find_nearest_words(&self, points: ArrayView2<f32>) -> Vec<usize> {
        let similarities = points.dot(&self.words.t()) - &self.half_squared_norms;
        let keep_max =
            |best: (usize, f32), (word, &value): (usize, &f32)| if value > best.1 { (word, value) } else { best };
        similarities.outer_iter().map(|row| row.iter().enumerate().fold((0, f32::NEG_INFINITY), keep_max).0).collect()
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn words_converge_to_cluster_means() {
        let points = array![[0.0, 0.0], [0.0, 2.0], [50.0, 0.0], [50.0, 2.0], [53.0, 1.0]];
        let codebook = Codebook::train(points.view(), 2);
        let mut words: Vec<Vec<f32>> = codebook.get_words().outer_iter().map(|word| word.to_vec()).collect();
        words.sort_by(|a, b| a[0].total_cmp(&b[0]));
        assert_eq!(words, [[0.0, 1.0], [51.0, 1.0]]);
    }

    #[test]
    fn histogram_has_the_fraction_of_points_nearest_to_each_word() {
        let codebook = Codebook::new(array![[0.0], [10.0], [100.0]]);
        assert_eq!(codebook.compute_histogram(array![[4.0], [6.0], [54.0], [7.0]].view()), [0.25, 0.75, 0.0]);
    }
}
