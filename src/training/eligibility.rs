//! Which descriptors a concept tries, and the reason for each that it does not.

use photogloss_sdk::Scope;

use super::experts::text::has_diverse_metadata;
use super::job::TrainingJob;
use super::sample::Target;
use crate::database::StoredDescriptor;
use crate::models::constants::{CONSTANTS, CostlyConstants};
use crate::platform::text::format_count;

pub const BANNED: &str = "it is banned by `learning.expert_weights`";
pub const NOT_COMPUTED: &str =
    "not tried: it is not yet computed for enough of the concept's sample, or its plugin has failed";
pub const NO_VECTORS: &str = "not tried: too few of the examples or of the other photos have a vector for it";

/// Sorts `descriptors` into the job's `descriptors` and `exclusions`. With `tries_all`, only a ban or a lack of positives
/// excludes one.
pub fn assign_descriptors(job: &mut TrainingJob, descriptors: &[StoredDescriptor], tries_all: bool) {
    let CostlyConstants { min_events, min_marked_blocks, .. } = CONSTANTS.costly;
    let (sample, event_count) = (&job.sample, job.sample.count_events());
    let marked_block_count: u32 =
        sample.filter_by_target(Target::Positive).map(|row| row.effective_label.yes_blocks.count_ones()).sum();
    let is_diverse = has_diverse_metadata(sample);
    let explain_exclusion = |descriptor: &StoredDescriptor| {
        let fixed_weight = job.fixed_weights.get(&descriptor.declaration.name);
        let (is_blocks, is_contextual) = (descriptor.declaration.scope == Scope::Blocks, descriptor.is_contextual());
        let is_exempt =
            !is_contextual && (!descriptor.is_costly() || is_blocks && marked_block_count >= min_marked_blocks);
        if fixed_weight == Some(&0.0) {
            Some(BANNED.into())
        } else if !is_blocks && !descriptor.has_text_regions() && sample.positive_count == 0 {
            Some("not tried: the concept has no positive label".into())
        } else if tries_all || fixed_weight.is_some() || is_exempt {
            None
        } else if event_count < min_events {
            let kind = if is_contextual { "a descriptor of metadata" } else { "a costly descriptor" };
            let alternative = if is_blocks && !is_contextual {
                format!(" or {min_marked_blocks} marked blocks")
            } else {
                String::new()
            };
            Some(format!(
                "not tried: {kind} needs examples from {min_events} events{alternative}, and the concept has {}",
                format_count(event_count, "event")
            ))
        } else if sample.held_out_folds.is_empty() {
            Some("not tried: there are too few other photos to validate it".into())
        } else if is_contextual && !is_diverse {
            let min_groups = CONSTANTS.metadata.min_groups;
            Some(format!(
                "not tried: a descriptor of metadata needs examples spread over {min_groups} months or folders"
            ))
        } else {
            None
        }
    };
    let reasons: Vec<Option<String>> = descriptors.iter().map(explain_exclusion).collect();
    for (descriptor, reason) in descriptors.iter().zip(reasons) {
        match reason {
            Some(reason) => job.exclude_descriptor(descriptor, reason),
            None => job.descriptors.push(descriptor.id),
        }
    }
}
