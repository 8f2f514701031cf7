//! The experts that score a photo by its best region. They find the examples' regions from labels of whole photos.

use anyhow::Result;
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, concatenate, s};
use photogloss_algorithms::matrix::{argsort_descending, compute_dot_products, compute_mean_row, normalize};
use photogloss_algorithms::whitening::Whitening;
use photogloss_sdk::MAX_TEXT_REGIONS;

use super::{Candidate, Role};
use crate::database::{PictureId, Store};
use crate::models::constants::{CONSTANTS, RegionConstants};
use crate::models::embedding_space::{EmbeddingSpace, RegionSpace};
use crate::models::expert::{Expert, Method};
use crate::models::regions::{compute_best_scores, compute_column_maxima, for_each_scored_picture};
use crate::training::job::{TrainingContext, TrainingJob};
use crate::training::sample::{SampleRow, Target};

/// The number of photos that the words' scores and the whitening are estimated on.
const BACKGROUND_PHOTO_COUNT: usize = 128;
/// A sample with fewer photos that are not positive is padded with synthetic photos to standardise the scores.
const MIN_NEGATIVE_COUNT: usize = 200;
/// Bounds the cost, since each example's regions are scored against the whole vocabulary.
const MAX_EXAMPLES: usize = 150;

/// `names` has the direction of each job's name.
pub fn train_region_experts(
    context: &TrainingContext,
    space: &EmbeddingSpace,
    jobs: &mut [&mut TrainingJob],
    names: ArrayView2<f32>,
) -> Result<()> {
    let Some(regions) = &space.regions else { return Ok(()) };
    let mut trainer = RegionTrainer::new(context.store, space, regions);
    for (job, name) in jobs.iter_mut().zip(names.outer_iter()) {
        if job.descriptors.contains(&regions.descriptor.id) {
            if job.sample.positive_count > 0 && trainer.background.is_none() {
                trainer.background = Some(trainer.estimate_background(context)?);
            }
            trainer.train_job(job, name)?;
        }
    }
    Ok(())
}

struct RegionTrainer<'a> {
    store: &'a Store,
    words: ArrayView2<'a, f32>,
    regions: &'a RegionSpace,
    /// Only a concept with examples needs it.
    background: Option<Background>,
}

struct Background {
    /// For each word, the mean and standard deviation of a photo's best region's score.
    word_means: Array1<f32>,
    word_deviations: Array1<f32>,
    whitening: Whitening,
}

struct Example {
    fold: usize,
    vectors: Array2<f32>,
    /// For each word, the standardised score of the best region.
    word_scores: Array1<f32>,
}

impl<'a> RegionTrainer<'a> {
    fn new(store: &'a Store, space: &'a EmbeddingSpace, regions: &'a RegionSpace) -> Self {
        Self { store, words: space.words.view(), regions, background: None }
    }

    /// Returns the best scores of `count` synthetic photos, whose regions are drawn from the reference vectors.
    fn score_synthetic_photos(&self, directions: ArrayView2<f32>, count: usize) -> Array2<f32> {
        let reference = self.regions.reference.view();
        let mut best_scores = Array2::zeros((if reference.is_empty() { 0 } else { count }, directions.nrows()));
        if !best_scores.is_empty() {
            let (scores, mut random) = (compute_dot_products(reference, directions), fastrand::Rng::with_seed(0));
            for mut row in best_scores.outer_iter_mut() {
                let drawn: [usize; MAX_TEXT_REGIONS] =
                    std::array::from_fn(|_| random.u32(..scores.nrows() as u32) as usize);
                row.assign(&compute_column_maxima(scores.select(Axis(0), &drawn).view()));
            }
        }
        best_scores
    }

    fn estimate_background(&self, context: &TrainingContext) -> Result<Background> {
        let pictures: Vec<PictureId> =
            context.background.iter().take(BACKGROUND_PHOTO_COUNT).map(|example| example.picture).collect();
        let (mut vectors, mut scores) = (self.regions.reference.clone(), Array2::zeros((0, self.words.nrows())));
        for_each_scored_picture(self.store, &self.regions.descriptor, &pictures, self.words, |_, regions| {
            vectors.append(Axis(0), regions.rows.get_vectors()).expect("regions have the reference's dimension");
            scores.push_row(compute_column_maxima(regions.scores).view()).expect("there is a score for each word");
        })?;
        let padding = self.score_synthetic_photos(self.words, BACKGROUND_PHOTO_COUNT - scores.nrows());
        let scores = concatenate![Axis(0), scores, padding];
        let word_means = compute_mean_row(scores.view());
        Ok(Background {
            word_deviations: compute_mean_row((scores - &word_means).pow2().view())
                .mapv(|variance| variance.sqrt().max(1e-6)),
            word_means,
            whitening: Whitening::fit(vectors.view(), CONSTANTS.regions.shrinkage),
        })
    }

    fn load_examples(&self, background: &Background, rows: &[&SampleRow]) -> Result<Vec<Example>> {
        let (pictures, mut examples) = (Vec::from_iter(rows.iter().map(|row| row.get_picture())), Vec::new());
        for_each_scored_picture(self.store, &self.regions.descriptor, &pictures, self.words, |index, regions| {
            let word_scores =
                (compute_column_maxima(regions.scores) - &background.word_means) / &background.word_deviations;
            examples.push((
                index,
                Example { fold: rows[index].fold, vectors: regions.rows.get_vectors().to_owned(), word_scores },
            ));
        })?;
        // The order of the pictures' ids must not change the rounding.
        examples.sort_by_key(|&(index, _)| index);
        Ok(examples.into_iter().map(|(_, example)| example).collect())
    }

    fn train_job(&self, job: &mut TrainingJob, name: ArrayView1<f32>) -> Result<()> {
        let sample = &job.sample;
        // Each entry is a role, the fold that its direction has not seen, and that direction.
        let mut rounds = vec![(Role::RegionText, None, name.to_owned())];
        if let Some(background) = &self.background {
            let positives: Vec<&SampleRow> = sample.filter_by_target(Target::Positive).take(MAX_EXAMPLES).collect();
            let examples = self.load_examples(background, &positives)?;
            for fold in sample.held_out_folds.iter().copied().map(Some).chain([None]) {
                let examples: Vec<&Example> = examples.iter().filter(|example| Some(example.fold) != fold).collect();
                if !examples.is_empty() {
                    let words = self.compute_words_direction(&examples);
                    rounds.push((Role::RegionMean, fold, compute_mean_direction(background, &examples, words.view())));
                    rounds.push((Role::RegionWords, fold, words));
                }
            }
        }
        let directions = ndarray::stack(Axis(0), &Vec::from_iter(rounds.iter().map(|round| round.2.view())))?;
        let scores =
            compute_best_scores(self.store, &self.regions.descriptor, &sample.list_pictures(), directions.view())?;
        let is_negative =
            |&index: &usize| sample.rows[index].target != Target::Positive && !scores[[index, 0]].is_nan();
        let negatives = scores.select(Axis(0), &Vec::from_iter((0..sample.rows.len()).filter(is_negative)));
        let padding =
            self.score_synthetic_photos(directions.view(), MIN_NEGATIVE_COUNT.saturating_sub(negatives.nrows()));
        let negatives = concatenate![Axis(0), negatives, padding];
        let create_expert = |(column, (role, _, direction)): (usize, &(Role, Option<usize>, Array1<f32>))| {
            let method = Method::Region { descriptor: self.regions.descriptor.id, direction: direction.clone() };
            Expert::new(role.format_name(&self.regions.descriptor), method, &negatives.slice(s![.., column]).to_owned())
        };
        let experts: Vec<Expert> = rounds.iter().enumerate().map(create_expert).collect();
        for (&(role, ..), expert) in rounds.iter().zip(&experts).filter(|(round, _)| round.1.is_none()) {
            let score_row = |(index, row): (usize, &SampleRow)| {
                let fold = Some(row.fold).filter(|_| role != Role::RegionText);
                let column = rounds.iter().position(|round| (round.0, round.1) == (role, fold));
                column.map_or(f32::NAN, |column| experts[column].standardise(scores[[index, column]]))
            };
            let scores = sample.rows.iter().enumerate().map(score_row).collect();
            job.candidates.push(Candidate { expert: expert.clone(), role, scores });
        }
        Ok(())
    }

    /// Returns a weighted sum of the words that have a good region in every one of `examples`.
    fn compute_words_direction(&self, examples: &[&Example]) -> Array1<f32> {
        let RegionConstants { word_count, word_exponent, deviation_weight, .. } = CONSTANTS.regions;
        let rows: Vec<_> = examples.iter().map(|example| example.word_scores.view()).collect();
        let scores = ndarray::stack(Axis(0), &rows).expect("every example has a score for each word");
        let scores = compute_mean_row(scores.view()) - scores.std_axis(Axis(0), 0.0) * deviation_weight;
        let order = argsort_descending(&scores.to_vec());
        let baseline = scores[order[word_count.min(order.len() - 1)]].min(0.0);
        let mut direction = Array1::zeros(self.words.ncols());
        for &word in order.iter().take(word_count) {
            direction.scaled_add((scores[word] - baseline).powi(word_exponent), &self.words.row(word));
        }
        normalize(direction.view())
    }
}

/// Returns the discriminant of the regions of `examples` that score highest along `guide`.
fn compute_mean_direction(background: &Background, examples: &[&Example], guide: ArrayView1<f32>) -> Array1<f32> {
    let mut selected = Array2::zeros((0, guide.len()));
    for example in examples {
        for row in argsort_descending(&example.vectors.dot(&guide).to_vec())
            .into_iter()
            .take(CONSTANTS.regions.example_region_count)
        {
            selected.push_row(example.vectors.row(row)).expect("regions have the dimension of the words");
        }
    }
    let whitening = &background.whitening;
    whitening.compute_discriminant((compute_mean_row(selected.view()) - &whitening.mean).view())
}
