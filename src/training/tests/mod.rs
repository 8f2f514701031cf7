//! Unit tests of training on synthetic samples and scores, without a database or plugins.

mod calibration;
mod coverage;
mod fusion;
mod propagation;
mod sample;
mod significance;
mod weights;

use std::collections::HashMap;

use ndarray::Array1;
use photogloss_algorithms::swlf::Variant;

use super::experts::{Candidate, Role};
use super::job::TrainingJob;
use super::sample::{Target, TrainingSample};
use crate::database::{DescriptorId, EffectiveLabel, Example, PictureId};
use crate::models::expert::{Expert, Method};
use crate::models::name::{ConceptName, NameFit};
use crate::scoring::tests::create_concept;

/// A library of undated photos, each its own event: positives, then rejections, then unlabelled photos.
struct Library {
    examples: Vec<Example>,
    labels: HashMap<PictureId, EffectiveLabel>,
}

impl Library {
    fn new(positive_count: usize, rejection_count: usize, unlabelled_count: usize) -> Self {
        let create_example = |index: usize| Example {
            picture: PictureId(index as i64),
            hash: index as u64,
            day: None,
            undated_event_id: index as u64,
            duplicate_hash: None,
            directory: "photos".into(),
            has_keywords: false,
            context_hash: 0,
            tokens: Default::default(),
        };
        let create_label = |index: usize| {
            (PictureId(index as i64), EffectiveLabel { present: Some(index < positive_count), ..Default::default() })
        };
        let label_count = positive_count + rejection_count;
        Self {
            examples: (0..label_count + unlabelled_count).map(create_example).collect(),
            labels: (0..label_count).map(create_label).collect(),
        }
    }

    fn draw_sample(&self, variant: Variant) -> TrainingSample {
        TrainingSample::draw(&self.examples[..self.labels.len()], &self.labels, &self.examples, variant)
    }
}

fn create_job(positive_count: usize, rejection_count: usize, unlabelled_count: usize) -> TrainingJob {
    let sample = Library::new(positive_count, rejection_count, unlabelled_count).draw_sample(Variant::Shrunk);
    TrainingJob::new(create_concept("kiln"), sample, Vec::new())
}

fn create_name_fit(fit: f32, mean_log_odds: f32) -> NameFit {
    let name = ConceptName::new(&create_concept("kiln"), None);
    NameFit { fit, mean_log_odds: Some(mean_log_odds), ..NameFit::without_examples(name) }
}

/// Returns approximately standard normal scores, with `separation` added to the positives'.
fn generate_scores(sample: &TrainingSample, separation: f32, seed: u64) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut generate_noise = || (0..12).map(|_| random.f32()).sum::<f32>() - 6.0;
    sample.rows.iter().map(|row| generate_noise() + separation * f32::from(row.target == Target::Positive)).collect()
}

/// Adds a linear expert whose descriptor id is its index among the candidates.
fn add_candidate(job: &mut TrainingJob, role: Role, separation: f32) {
    let index = job.candidates.len();
    let method = Method::Linear { descriptor: DescriptorId(index as i64), direction: Array1::ones(1) };
    let expert = Expert { name: format!("expert {index}"), method, mean: 0.0, deviation: 1.0 };
    job.candidates.push(Candidate { expert, role, scores: generate_scores(&job.sample, separation, index as u64) });
}
