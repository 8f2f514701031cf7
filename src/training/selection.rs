//! Selects and weights a concept's experts, and states the reason for each decision.

use photogloss_algorithms::swlf::{Rule, ValidationScores, Variant};

use super::experts::Role;
use super::job::TrainingJob;
use super::overruling::overrule_default_weights;
use super::siblings::shift_weights_against_siblings;
use super::weights::{compute_default_weights, find_descriptor, list_entry_penalties};
use crate::database::StoredDescriptor;
use crate::models::constants::CONSTANTS;
use crate::platform::text::format_count;

/// A weight and a reason for each of a job's candidates.
pub struct Selection {
    pub weights: Vec<f32>,
    pub reasons: Vec<String>,
    pub rule: Rule,
    /// The validation iAP by number of experts, in a published variant.
    pub curve: Vec<f32>,
}

impl Selection {
    /// The default weights, changed only by strong evidence and by significant steps of forward selection.
    pub fn from_shrunk_variant(
        descriptors: &[StoredDescriptor],
        job: &TrainingJob,
        validation: &ValidationScores,
    ) -> Self {
        let default_weights = compute_default_weights(descriptors, job, &validation.iaps);
        let (mut weights, event_count) = (default_weights.clone(), job.sample.count_events());
        let default_reason =
            format!("it has its default weight for examples from {}", format_count(event_count, "event"));
        if job.sample.held_out_folds.is_empty() {
            let explain = |&weight: &f32| match weight > 0.0 {
                true => format!("{default_reason}, as nothing can be validated yet"),
                false => "it has no default weight, and nothing can be validated yet".into(),
            };
            return Self::from_weighted_rule(weights.iter().map(explain).collect(), weights, job);
        }
        let verdicts = overrule_default_weights(descriptors, job, &mut weights);
        // Only evidence or forward selection brings in an expert that is costly, or a name that does not fit.
        let is_eligible = |index: usize| {
            let candidate = &job.candidates[index];
            let is_cheap = find_descriptor(descriptors, candidate)
                .is_some_and(|stored| !stored.is_costly() && !stored.is_contextual());
            default_weights[index] > 0.0 || is_cheap && candidate.role == Role::Other
        };
        let is_overruled = verdicts.iter().flatten().any(|verdict| verdict.overrules);
        let leads = shift_weights_against_siblings(job, |index| !is_overruled && is_eligible(index), &mut weights);
        let entry_penalties = list_entry_penalties(descriptors, job);
        let final_weights = validation.compute_shrunk_weights(&weights, &entry_penalties, event_count);
        let [initial_iap, final_iap] = [&weights, &final_weights].map(|weights| validation.compute_fused_iap(weights));
        // A step scales all other weights by one factor, so only its expert's weight is above that.
        let ratios = final_weights.iter().zip(&weights).map(|(after, before)| after / before);
        let min_ratio = ratios.fold(1.0, f32::min);
        let explain = |index: usize| {
            let iap = validation.iaps[index];
            let figures = verdicts[index]
                .as_ref()
                .map_or(format!("its iAP alone is {iap:.2}"), |verdict| verdict.figures.clone());
            let decision = if final_weights[index] > weights[index] * min_ratio + 1e-4 {
                format!("forward selection added weight to it, and raised iAP from {initial_iap:.2} to {final_iap:.2}")
            } else if final_weights[index] > 0.0 && verdicts[index].as_ref().is_some_and(|verdict| verdict.overrules) {
                "it overrules the default weights".into()
            } else if let Some(lead) = leads[index] {
                format!("it scores the examples {lead:.1} standard deviations above the photos that resemble them")
            } else if final_weights[index] > 0.0 {
                default_reason.clone()
            } else if default_weights[index] > 0.0 {
                "a stronger expert took its default weight".into()
            } else if entry_penalties[index] > 0.0 {
                format!(
                    "it is costly, and does not raise the iAP of {final_iap:.2} significantly and by {:.2}",
                    entry_penalties[index]
                )
            } else {
                format!("it has no default weight, and does not raise the iAP of {final_iap:.2} significantly")
            };
            format!("{decision}; {figures}")
        };
        Self::from_weighted_rule((0..weights.len()).map(explain).collect(), final_weights.clone(), job)
    }

    fn from_weighted_rule(reasons: Vec<String>, weights: Vec<f32>, job: &TrainingJob) -> Self {
        Self { weights, reasons, rule: Rule::Weighted, curve: Vec::new() }.pin_experts(job)
    }

    /// The paper's selection. `shared_count` is the N of FN and SFS, and `min_count` the lowest N of any variant.
    pub fn from_published_variant(
        job: &TrainingJob,
        validation: &ValidationScores,
        variant: Variant,
        rule: Rule,
        shared_count: usize,
        min_count: usize,
    ) -> Self {
        let path = validation.compute_selection_path(variant, rule);
        let selected = path.select_experts(variant, shared_count, min_count);
        let mut reasons = vec![String::new(); path.order.len()];
        for (rank, &index) in (1..).zip(&path.order) {
            reasons[index] = format!(
                "it is number {rank} in the order of selection, and N is {}; its iAP alone is {:.2}",
                selected.len(),
                validation.iaps[index]
            );
        }
        Self { weights: validation.compute_weights(selected), reasons, rule, curve: path.curve }.pin_experts(job)
    }

    /// Pinned experts get their weights, and the others share the remainder in their present proportions.
    fn pin_experts(mut self, job: &TrainingJob) -> Self {
        let pins: Vec<Option<f32>> =
            job.candidates.iter().map(|candidate| job.fixed_weights.get(&candidate.expert.name).copied()).collect();
        let pinned_total: f32 = pins.iter().flatten().sum();
        if pinned_total == 0.0 {
            return self;
        }
        let free_total: f32 =
            self.weights.iter().zip(&pins).filter(|(_, pin)| pin.is_none()).map(|(weight, _)| weight).sum();
        let remainder = if free_total > 0.0 && pinned_total < 0.9999 { 1.0 - pinned_total } else { 0.0 };
        for ((weight, reason), pin) in self.weights.iter_mut().zip(&mut self.reasons).zip(pins) {
            if let Some(pin) = pin {
                *weight = pin / (pinned_total + remainder);
                *reason = format!("it is pinned at {pin} by `learning.expert_weights`");
            } else if *weight > 0.0 && remainder == 0.0 {
                (*weight, *reason) = (0.0, "pinned experts have all of the weight".into());
            } else if *weight > 0.0 {
                *weight *= remainder / free_total;
            }
        }
        self
    }

    /// Whether experts with strong evidence, and not of the primary embedding, have most of the weight.
    pub fn has_dominant_descriptor(&self, job: &TrainingJob) -> bool {
        let strong = job.candidates.iter().zip(&self.weights).filter(|&(candidate, &weight)| {
            matches!(candidate.role, Role::Other | Role::OtherEmbedding)
                && weight > 0.0
                && job.sample.compute_evidence(&candidate.scores) >= CONSTANTS.evidence.min_strong
        });
        strong.map(|(_, weight)| weight).sum::<f32>() >= CONSTANTS.cluster.min_weight
    }
}
