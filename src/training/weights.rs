//! The default fusion weights of the shrunk variant. `constants.toml` explains the formulas.

use ndarray::Array1;
use photogloss_algorithms::matrix::argsort_descending;

use super::experts::{Candidate, Role};
use super::job::TrainingJob;
use super::keyword_kind::determine_kind;
use super::sample::Target;
use crate::database::StoredDescriptor;
use crate::models::constants::{CONSTANTS, CostlyConstants};
use crate::models::word_kind::WordKind;

/// Returns the gain in iAP that each candidate needs to enter the model by forward selection.
pub fn list_entry_penalties(descriptors: &[StoredDescriptor], job: &TrainingJob) -> Vec<f32> {
    let CostlyConstants { min_gain, min_gain_per_root_event, .. } = CONSTANTS.costly;
    let event_count = job.sample.count_events();
    let min_costly_gain = min_gain + min_gain_per_root_event / (event_count as f32).sqrt();
    let get_min_gain = |candidate| match find_descriptor(descriptors, candidate) {
        Some(descriptor) if descriptor.is_costly() && !descriptor.is_contextual() => min_costly_gain,
        _ => 0.0,
    };
    job.candidates.iter().map(get_min_gain).collect()
}

/// Returns a weight for each candidate, with a sum of 1. If no formula gives any, the best of `iaps` gets it all.
pub fn compute_default_weights(descriptors: &[StoredDescriptor], job: &TrainingJob, iaps: &[f32]) -> Vec<f32> {
    let constants = &CONSTANTS.weights;
    let event_count = job.sample.count_events() as f32;
    // A code resembles a number plate, and a pet's name any pet, so these fit their examples for the wrong reason.
    let is_alias = event_count > 0.0 && matches!(determine_kind(job), Some(WordKind::Name | WordKind::Code));
    let name_fit = job.name_fit.as_ref().filter(|_| !is_alias).map_or(0.0, |name_fit| name_fit.fit);
    let locality = (constants.locality_gain
        * compute_region_lead(job).clamp(-constants.max_region_lead, constants.max_region_lead))
    .exp();
    let tightness = compute_tightness(job);
    let evidence = (event_count - constants.svm_event_offset).max(0.0)
        + constants.svm_rejection_weight * event_count.min(job.sample.rejection_count as f32);
    let svm_share = evidence / (evidence + constants.svm_half_evidence);
    let few_shot = (1.0 - svm_share) * (1.0 - name_fit * constants.name_decay.powf(event_count));
    let is_cheap = |candidate: &Candidate| {
        find_descriptor(descriptors, candidate).is_some_and(|descriptor| !descriptor.is_costly())
    };
    let is_useful_embedding = |candidate: &Candidate| {
        is_cheap(candidate) && job.sample.compute_evidence(&candidate.scores) >= CONSTANTS.evidence.min_significant
    };
    let is_useful_classic = |candidate: &Candidate| {
        candidate.role == Role::Other
            && is_cheap(candidate)
            && compute_mean_positive_score(job, candidate).is_some_and(|score| score > constants.classic_min_score)
    };
    let classic_count = job.candidates.iter().filter(|candidate| is_useful_classic(candidate)).count();
    let classic_count = classic_count.max(constants.classic_min_count) as f32;
    let compute_weight = |candidate: &Candidate| match candidate.role {
        Role::Text => {
            let tightness_term = constants.text_tightness * tightness * (1.0 - svm_share);
            name_fit * (constants.text_base - constants.text_svm * svm_share + tightness_term)
        }
        Role::Name => {
            let mean_log_odds = job.name_fit.as_ref().and_then(|name_fit| name_fit.mean_log_odds);
            let score = mean_log_odds.map_or(constants.name_full_score, |value| candidate.expert.standardise(value));
            name_fit
                * (constants.name_base - constants.name_svm * svm_share)
                * (score / constants.name_full_score).clamp(0.0, 1.0)
        }
        Role::RegionText => name_fit * constants.region_text_base,
        Role::RegionWords => {
            constants.region_words_base * (1.0 - constants.region_words_tightness * tightness) * few_shot * locality
                + constants.region_svm * svm_share
        }
        Role::RegionMean => constants.region_mean_base * few_shot * locality + constants.region_svm * svm_share,
        Role::Mean => {
            (constants.mean_base + constants.mean_tightness * tightness) * few_shot + constants.mean_svm * svm_share
        }
        Role::Words => {
            (1.0 - constants.words_tightness * tightness) * (1.0 - constants.words_name_fit * name_fit) * few_shot
        }
        Role::Alike => constants.alike_base * (1.0 - tightness) * (1.0 - svm_share),
        Role::Blocks => {
            constants.blocks_base
                + constants.blocks_few_shot * (1.0 - tightness) * few_shot
                + constants.blocks_svm * svm_share
        }
        Role::Embedding => constants.embedding_svm * svm_share,
        Role::OtherEmbedding if is_useful_embedding(candidate) => {
            constants.other_embedding_base * (1.0 - svm_share) + constants.embedding_svm * svm_share
        }
        Role::Other if is_useful_classic(candidate) => {
            tightness * (constants.classic_few_shot * few_shot + constants.classic_svm * svm_share) / classic_count
        }
        Role::Other | Role::OtherEmbedding => 0.0,
    };
    let mut weights: Vec<f32> = job.candidates.iter().map(compute_weight).collect();
    let min_classic_weight = constants.classic_min_share * weights.iter().sum::<f32>();
    for (weight, candidate) in weights.iter_mut().zip(&job.candidates) {
        if candidate.role == Role::Other && *weight < min_classic_weight {
            *weight = 0.0;
        }
    }
    let total: f32 = weights.iter().sum();
    if total > 0.0 {
        weights.iter_mut().for_each(|weight| *weight /= total);
    } else {
        weights[argsort_descending(iaps)[0]] = 1.0;
    }
    weights
}

/// Returns how closely the examples cluster: 1 for one pet, and 0 for "indoors".
fn compute_tightness(job: &TrainingJob) -> f32 {
    let constants = &CONSTANTS.weights;
    let Some(mean_expert) = job.candidates.iter().find(|candidate| candidate.role == Role::Mean) else { return 0.0 };
    compute_mean_positive_score(job, mean_expert).map_or(constants.default_tightness, |score| {
        ((score - constants.tightness_offset) / constants.tightness_range).clamp(0.0, 1.0)
    })
}

/// Returns how much higher the held-out examples score on their best regions than as whole photos.
fn compute_region_lead(job: &TrainingJob) -> f32 {
    let get_score =
        |role| compute_mean_positive_score(job, job.candidates.iter().find(|candidate| candidate.role == role)?);
    let pairs = [(Role::RegionMean, Role::Mean), (Role::RegionWords, Role::Words)];
    pairs.into_iter().filter_map(|(region, photo)| Some(get_score(region)? - get_score(photo)?)).sum::<f32>() / 2.0
}

/// Returns the candidate's mean z-score on held-out positives.
fn compute_mean_positive_score(job: &TrainingJob, candidate: &Candidate) -> Option<f32> {
    let rows = job.sample.rows.iter().zip(&candidate.scores);
    let positives = rows.filter(|(row, score)| row.target == Target::Positive && !score.is_nan());
    positives.map(|(_, &score)| score).collect::<Array1<f32>>().mean()
}

pub fn find_descriptor<'a>(descriptors: &'a [StoredDescriptor], candidate: &Candidate) -> Option<&'a StoredDescriptor> {
    let id = candidate.expert.get_descriptor()?;
    descriptors.iter().find(|descriptor| descriptor.id == id)
}
