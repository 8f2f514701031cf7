//! The experts that need few examples or none. Each is a direction in the space that photos and texts share.

use std::collections::HashSet;

use anyhow::Result;
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, concatenate, s};
use photogloss_algorithms::matrix::{
    argsort_descending, compute_dot_products, compute_mean_row, normalize, select_rows,
};
use photogloss_algorithms::whitening::Whitening;
use rayon::prelude::*;

use super::regions::train_region_experts;
use super::{Candidate, Role};
use crate::database::{PictureId, Store, Vectors};
use crate::models::constants::{CONSTANTS, LinearConstants, NameConstants};
use crate::models::embedding_space::EmbeddingSpace;
use crate::models::expert::{Expert, Method};
use crate::models::name::{ConceptName, NameFit};
use crate::models::zero_shot::NameScorer;
use crate::training::job::{TrainingContext, TrainingJob};
use crate::training::sample::{Target, TrainingSample};

pub fn train_linear_experts(context: &TrainingContext, space: &EmbeddingSpace, jobs: &mut [TrainingJob]) -> Result<()> {
    let (mut user_defined, built_in): (Vec<_>, Vec<_>) = jobs.iter_mut().partition(|job| job.concept.is_user_defined());
    for job in built_in {
        let name = ConceptName::new(&job.concept, None);
        job.candidates.push(Candidate {
            expert: create_name_expert(space, Role::Text, &name),
            role: Role::Name,
            scores: Vec::new(),
        });
        job.name_fit = Some(NameFit::without_examples(name));
    }
    if user_defined.is_empty() {
        return Ok(());
    }
    let trainer = LinearTrainer::new(context, space)?;
    let names = space.embed_names(
        context.store,
        context.plugins,
        &user_defined.iter().map(|job| job.concept.name.as_str()).collect::<Vec<_>>(),
    )?;
    // One at a time, so that only one sample's vectors are in memory.
    for (job, name) in user_defined.iter_mut().zip(names.outer_iter()) {
        let vectors = context.store.features().read_vectors(&space.descriptor, &job.sample.list_pictures())?;
        trainer.train_job(context.store, job, &vectors, name)?;
        add_name_expert(context.store, space, job, &vectors)?;
    }
    train_region_experts(context, space, &mut user_defined, names.view())
}

/// The log-odds are comparable between libraries, so their standardisation is fixed. `role` gives the expert's name.
fn create_name_expert(space: &EmbeddingSpace, role: Role, name: &ConceptName) -> Expert {
    let method = Method::Name { descriptor: space.descriptor.id, name: name.clone() };
    let NameConstants { typical_log_odds: mean, log_odds_deviation: deviation, .. } = CONSTANTS.name;
    Expert { name: role.format_name(&space.descriptor), method, mean, deviation }
}

/// `vectors` has a row for each of the sample's.
fn add_name_expert(store: &Store, space: &EmbeddingSpace, job: &mut TrainingJob, vectors: &Vectors) -> Result<()> {
    let Some(name_fit) = job.name_fit.as_ref().filter(|name_fit| name_fit.fit > 0.0) else { return Ok(()) };
    let (expert, pictures) = (create_name_expert(space, Role::Name, &name_fit.name), job.sample.list_pictures());
    let mut scores = Vec::new();
    if !job.sample.held_out_folds.is_empty() {
        scores =
            NameScorer::new(space, &[&name_fit.name]).score_pictures(store, &pictures, vectors)?.remove(0).log_odds;
    }
    scores.resize(pictures.len(), f32::NAN);
    scores.iter_mut().for_each(|score| *score = expert.standardise(*score));
    job.candidates.push(Candidate { expert, role: Role::Name, scores });
    Ok(())
}

fn create_expert(
    space: &EmbeddingSpace,
    role: Role,
    direction: Array1<f32>,
    background_vectors: ArrayView2<f32>,
) -> Expert {
    let name = role.format_name(&space.descriptor);
    let scores = background_vectors.dot(&direction);
    Expert::new(name, Method::Linear { descriptor: space.descriptor.id, direction }, &scores)
}

fn compute_scores(expert: &Expert, vectors: ArrayView2<f32>) -> Array1<f32> {
    let Method::Linear { direction, .. } = &expert.method else { unreachable!("these experts are all linear") };
    vectors.dot(direction).mapv(|score| expert.standardise(score))
}

/// Returns the unlabelled pictures that the text expert scores highest.
fn select_pseudo_examples(sample: &TrainingSample, vectors: &Vectors, text_expert: &Expert) -> Vec<PictureId> {
    let rows: Vec<usize> =
        (0..sample.rows.len()).filter(|&row| sample.rows[row].target == Target::Unlabelled).collect();
    let order =
        argsort_descending(&compute_scores(text_expert, select_rows(vectors.values.view(), &rows).view()).to_vec());
    let count = rows.len().div_ceil(CONSTANTS.blocks.rows_per_pseudo_example).min(CONSTANTS.blocks.max_pseudo_examples);
    order.into_iter().take(count).map(|index| sample.rows[rows[index]].get_picture()).collect()
}

/// The background's statistics, padded with the plugin's reference vectors in a small library.
struct LinearTrainer<'a> {
    space: &'a EmbeddingSpace,
    background: Vec<PictureId>,
    background_vectors: Array2<f32>,
    whitening: Whitening,
    /// The vocabulary's directions, scaled so that `background_vectors` have a standard deviation of 1 along each.
    words: Array2<f32>,
}

impl<'a> LinearTrainer<'a> {
    fn new(context: &TrainingContext, space: &'a EmbeddingSpace) -> Result<Self> {
        let mut background: Vec<PictureId> = context.background.iter().map(|example| example.picture).collect();
        let vectors = context.store.features().read_vectors(&space.descriptor, &background)?;
        let mut present = vectors.present.iter();
        background.retain(|_| present.next() == Some(&true));
        let padding_count =
            CONSTANTS.linear.min_background_rows.saturating_sub(background.len()).min(space.reference.nrows());
        let background_vectors =
            concatenate![Axis(0), vectors.select_present_rows(), space.reference.slice(s![..padding_count, ..])]
                .as_standard_layout()
                .into_owned();
        let compute_deviation =
            |scores: ArrayView1<f32>| if scores.len() > 1 { scores.std(0.0).max(1e-6) } else { 1.0 };
        let deviations =
            compute_dot_products(space.words.view(), background_vectors.view()).map_axis(Axis(1), compute_deviation);
        let words = &space.words.view() / &deviations.insert_axis(Axis(1));
        Ok(Self {
            space,
            background,
            whitening: Whitening::fit(background_vectors.view(), CONSTANTS.linear.shrinkage),
            background_vectors,
            words,
        })
    }

    fn train_job(&self, store: &Store, job: &mut TrainingJob, vectors: &Vectors, name: ArrayView1<f32>) -> Result<()> {
        let sample = &job.sample;
        let select_vectors = |target: Target, held_out_fold: Option<usize>| {
            let is_selected = |&index: &usize| {
                sample.rows[index].target == target
                    && Some(sample.rows[index].fold) != held_out_fold
                    && vectors.present[index]
            };
            select_rows(vectors.values.view(), &(0..sample.rows.len()).filter(is_selected).collect::<Vec<_>>())
        };
        let text_expert = create_expert(self.space, Role::Text, name.to_owned(), self.background_vectors.view());
        let positives = select_vectors(Target::Positive, None);
        let rows = sample.rows.iter().zip(&vectors.present);
        let examples = rows.filter(|&(row, &is_present)| is_present && row.target == Target::Positive);
        let name_fit = NameFit::new(
            store,
            self.space,
            ConceptName::new(&job.concept, Some(name)),
            &Vec::from_iter(examples.map(|(row, _)| row.get_picture())),
            self.compute_name_fit(&text_expert, positives.view()),
        )?;
        let unlabelled = self.list_unlabelled_rows(sample);
        let train_without_fold = |held_out_fold| {
            let (examples, rejected) =
                (select_vectors(Target::Positive, held_out_fold), select_vectors(Target::Rejected, held_out_fold));
            self.train_round(examples.view(), rejected.view(), &text_expert, name_fit.fit, &unlabelled)
        };
        let rounds: Vec<_> =
            sample.held_out_folds.par_iter().map(|&fold| (fold, train_without_fold(Some(fold)))).collect();
        for (role, expert) in train_without_fold(None) {
            let mut held_out = vec![f32::NAN; sample.rows.len()];
            for (fold, experts) in &rounds {
                let Some((_, expert)) = experts.iter().find(|(other_role, _)| *other_role == role) else { continue };
                let scored = compute_scores(expert, vectors.values.view()).into_iter().enumerate();
                scored
                    .filter(|&(index, _)| sample.rows[index].fold == *fold && vectors.present[index])
                    .for_each(|(index, score)| held_out[index] = score);
            }
            job.candidates.push(Candidate { expert, role, scores: held_out });
        }
        if sample.positive_count < CONSTANTS.blocks.min_positives && name_fit.fit > CONSTANTS.blocks.min_name_fit {
            job.pseudo_examples = select_pseudo_examples(sample, vectors, &text_expert);
        }
        job.name_fit = Some(name_fit);
        Ok(())
    }

    /// Returns, from 0 to 1, how far the name's score on `examples` exceeds that of an arbitrary word.
    fn compute_name_fit(&self, text_expert: &Expert, examples: ArrayView2<f32>) -> f32 {
        let NameConstants { fit_offset, fit_range, .. } = CONSTANTS.name;
        let word_deviation = self.words.dot(&(compute_mean_row(examples) - &self.whitening.mean)).std(0.0).max(1e-6);
        compute_scores(text_expert, examples)
            .mean()
            .map_or(1.0, |score| ((score / word_deviation - fit_offset) / fit_range).clamp(0.0, 1.0))
    }

    /// Returns the indices in `background_vectors` of the photos that are unlabelled in `sample`.
    fn list_unlabelled_rows(&self, sample: &TrainingSample) -> Vec<usize> {
        let unlabelled: HashSet<PictureId> =
            sample.filter_by_target(Target::Unlabelled).map(|row| row.get_picture()).collect();
        (0..self.background.len()).filter(|&index| unlabelled.contains(&self.background[index])).collect()
    }

    fn train_round(
        &self,
        examples: ArrayView2<f32>,
        rejected: ArrayView2<f32>,
        text_expert: &Expert,
        fit: f32,
        unlabelled: &[usize],
    ) -> Vec<(Role, Expert)> {
        let LinearConstants { rocchio_weight, rocchio_half_rejections, alike_text_weight, alike_min_score, .. } =
            CONSTANTS.linear;
        let create_candidate =
            |role, direction| (role, create_expert(self.space, role, direction, self.background_vectors.view()));
        let mut experts = vec![(Role::Text, text_expert.clone())];
        if examples.nrows() > 0 {
            // Rocchio's feedback moves the mean away from the rejections.
            let rejection_offset =
                (compute_mean_row(rejected) - &self.whitening.mean) * rocchio_weight * rejected.nrows() as f32
                    / (rejected.nrows() as f32 + rocchio_half_rejections);
            experts.push(create_candidate(
                Role::Mean,
                self.compute_discriminant(compute_mean_row(examples) - rejection_offset),
            ));
            experts.push(create_candidate(Role::Words, self.compute_words_direction(examples)));
        }
        let mut summed_scores = Array1::zeros(self.background_vectors.nrows());
        for (role, expert) in &experts {
            summed_scores.scaled_add(
                if *role == Role::Text { alike_text_weight * fit } else { 1.0 },
                &compute_scores(expert, self.background_vectors.view()),
            );
        }
        let deviation = if summed_scores.len() > 1 { summed_scores.std(0.0) } else { 0.0 };
        let (mut weighted_sum, mut total_weight) = (Array1::zeros(self.background_vectors.ncols()), 0.0);
        for (index, weight) in unlabelled
            .iter()
            .map(|&index| (index, summed_scores[index] / deviation - alike_min_score))
            .filter(|&(_, weight)| weight > 0.0)
        {
            weighted_sum.scaled_add(weight, &self.background_vectors.row(index));
            total_weight += weight;
        }
        experts.extend(
            (total_weight > 0.0 && total_weight.is_finite())
                .then(|| create_candidate(Role::Alike, self.compute_discriminant(weighted_sum / total_weight))),
        );
        experts
    }

    fn compute_discriminant(&self, mean: Array1<f32>) -> Array1<f32> {
        self.whitening.compute_discriminant((mean - &self.whitening.mean).view())
    }

    /// Returns a weighted sum of the words that `examples` score highest on, which generalises as a name does.
    fn compute_words_direction(&self, examples: ArrayView2<f32>) -> Array1<f32> {
        let scores = self.words.dot(&(compute_mean_row(examples) - &self.whitening.mean));
        let exponent = CONSTANTS.linear.word_exponent;
        let word_weights = scores.mapv(|score| score.max(0.0).powi(exponent));
        normalize(self.words.t().dot(&word_weights).view())
    }
}
