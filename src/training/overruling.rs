//! Lets an expert's evidence overrule the default weights. Unlike iAP, evidence holds when most positives are unlabelled.

use photogloss_algorithms::swlf::{Rule, shift_weights};
use photogloss_sdk::{Input, Scope};

use super::experts::Role;
use super::job::TrainingJob;
use super::weights::find_descriptor;
use crate::database::StoredDescriptor;
use crate::models::constants::{CONSTANTS, EvidenceConstants};

/// The fractions of the total weight that an expert may take.
const SHARES: [f32; 6] = [0.2, 0.4, 0.6, 0.8, 0.9, 1.0];
const MAX_STEP_COUNT: usize = 3;

#[derive(Clone)]
pub struct Verdict {
    pub overrules: bool,
    /// The expert's evidence and what it was compared with, as a clause of its reason.
    pub figures: String,
}

/// An expert that overrules the model.
struct Step {
    index: usize,
    evidence: f32,
    share: f32,
}

/// Changes `weights`, and returns a verdict for each candidate that was judged by its evidence.
pub fn overrule_default_weights(
    descriptors: &[StoredDescriptor],
    job: &TrainingJob,
    weights: &mut Vec<f32>,
) -> Vec<Option<Verdict>> {
    let EvidenceConstants { min_strong, tie_margin, .. } = CONSTANTS.evidence;
    let (mut verdicts, mut pending) = (vec![None; weights.len()], Vec::new());
    if !job.sample.is_partly_labelled() {
        return verdicts;
    }
    for (index, candidate) in job.candidates.iter().enumerate() {
        // A text expert has no scores for the rows that stratification left out, which would reveal the labels.
        if find_descriptor(descriptors, candidate).is_some_and(|stored| stored.declaration.input == Input::Text) {
            continue;
        }
        let evidence = job.sample.compute_evidence(&candidate.scores);
        let figures = format!("its evidence is {evidence:.1}, under the {min_strong} that could overrule the defaults");
        verdicts[index] = Some(Verdict { overrules: false, figures });
        pending.extend((evidence >= min_strong).then_some((index, evidence)));
    }
    for _ in 0..MAX_STEP_COUNT {
        let mut steps = Vec::new();
        for &(index, evidence) in &pending {
            let (share, figures) = judge_expert(descriptors, job, weights, index, evidence);
            verdicts[index] = Some(Verdict { overrules: false, figures });
            steps.extend(share.map(|share| Step { index, evidence, share }));
        }
        let Some(max_evidence) = steps.iter().map(|step| step.evidence).reduce(f32::max) else { break };
        // A few examples cannot order experts with nearly equal evidence, so their steps are averaged.
        steps.retain(|step| step.evidence >= max_evidence - tie_margin);
        let shifted: Vec<Vec<f32>> = steps.iter().map(|step| shift_weights(weights, step.index, step.share)).collect();
        *weights = (0..weights.len())
            .map(|index| shifted.iter().map(|weights| weights[index]).sum::<f32>() / steps.len() as f32)
            .collect();
        for step in steps {
            verdicts[step.index].iter_mut().for_each(|verdict| verdict.overrules = true);
            pending.retain(|&(index, _)| index != step.index);
        }
    }
    verdicts
}

fn compute_fused_evidence(job: &TrainingJob, weights: &[f32]) -> f32 {
    let scores: Vec<&[f32]> = job.candidates.iter().map(|candidate| &candidate.scores[..]).collect();
    job.sample.compute_evidence(&Rule::Weighted.fuse_all(weights, &scores))
}

/// Returns the share that the candidate at `index` takes from `weights`, if any, and the figures that decide it.
fn judge_expert(
    descriptors: &[StoredDescriptor],
    job: &TrainingJob,
    weights: &[f32],
    index: usize,
    evidence: f32,
) -> (Option<f32>, String) {
    let EvidenceConstants { share_per_lead, min_gain, min_gain_per_event, tie_margin, .. } = CONSTANTS.evidence;
    let (candidate, event_count) = (&job.candidates[index], job.sample.count_events() as f32);
    let mut model_weights = weights.to_vec();
    // A second embedding's large default weight would hide its lead.
    if candidate.role == Role::OtherEmbedding {
        model_weights[index] = 0.0;
    }
    let model_evidence = compute_fused_evidence(job, &model_weights);
    let is_costly = find_descriptor(descriptors, candidate).is_some_and(StoredDescriptor::is_costly);
    let penalty = if is_costly { CONSTANTS.costly.min_evidence_per_event * event_count } else { 0.0 };
    // With all of the weight, an expert would leave the photos that lack its vector without a score.
    let has_missing_scores = job.sample.list_validation_indices().iter().any(|&row| candidate.scores[row].is_nan());
    let shares = &SHARES[..SHARES.len() - usize::from(has_missing_scores)];
    let evidences: Vec<f32> =
        shares.iter().map(|&share| compute_fused_evidence(job, &shift_weights(weights, index, share))).collect();
    let best = evidences.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    // Documents of one layout differ more surely in their words than in their pixels, so text lines win a tie.
    let is_text_lines =
        find_descriptor(descriptors, candidate).is_some_and(|stored| stored.declaration.scope == Scope::TextLines);
    let required_gain = if is_text_lines { -tie_margin } else { min_gain + min_gain_per_event * event_count };
    let gain = if is_text_lines { evidence.min(best) } else { best } - penalty - model_evidence.max(0.0);
    let max_share = if gain > required_gain {
        1.0
    } else if matches!(candidate.role, Role::Other | Role::OtherEmbedding) {
        share_per_lead * (evidence.min(best) - penalty - model_evidence.max(0.0))
    } else {
        // The default weights of the primary embedding's experts are fitted, so a small lead does not change them.
        0.0
    };
    let share = select_share(shares, &evidences, best);
    (
        shares.iter().copied().rfind(|&allowed| allowed <= share.min(max_share)),
        format!(
            "its evidence is {evidence:.1}, against {model_evidence:.1} for the model and {best:.1} for the best fusion"
        ),
    )
}

/// Returns the share nearest to the posterior mean, which is less noisy than the share with `max_evidence`.
fn select_share(shares: &[f32], evidences: &[f32], max_evidence: f32) -> f32 {
    let exponent = CONSTANTS.evidence.share_prior_exponent;
    let (sum, total) = shares.iter().zip(evidences).fold((0.0, 0.0), |(sum, total), (share, evidence)| {
        let posterior = (evidence - max_evidence).exp() * share.powf(exponent);
        (sum + posterior * share, total + posterior)
    });
    let compute_distance = |share: &f32| (share - sum / total).abs();
    shares
        .iter()
        .copied()
        .min_by(|left, right| compute_distance(left).total_cmp(&compute_distance(right)))
        .expect("there are shares")
}
