//! Describes what changed between two trainings of a concept, for the log.

use std::collections::{BTreeMap, BTreeSet};

use crate::database::TrainingRun;

/// A smaller change of a weight or of iAP is not reported.
const MIN_REPORTED_CHANGE: f64 = 0.05;

/// Returns a phrase for each notable difference.
pub fn list_changes(before: &TrainingRun, after: &TrainingRun) -> Vec<String> {
    let counts = [
        ("positives", before.positive_count, after.positive_count),
        ("negatives", before.negative_count, after.negative_count),
        ("annotations", before.annotation_count, after.annotation_count),
    ];
    let changed_counts = counts.into_iter().filter(|(_, old, new)| old != new);
    let iaps = before.iap.zip(after.iap).filter(|(old, new)| (old - new).abs() >= MIN_REPORTED_CHANGE);
    (changed_counts.map(|(name, old, new)| format!("{name} {old} -> {new}")))
        .chain(iaps.map(|(old, new)| format!("iAP {old:.2} -> {new:.2}")))
        .chain(list_weight_changes("expert", &before.fusion_weights, &after.fusion_weights))
        .chain(list_weight_changes("block descriptor", &before.metric_weights, &after.metric_weights))
        .collect()
}

fn list_weight_changes(kind: &str, before: &BTreeMap<String, f64>, after: &BTreeMap<String, f64>) -> Vec<String> {
    let describe_change = |name: &String| match (before.get(name), after.get(name)) {
        (None, Some(new)) => Some(format!("added {kind} {name} ({new:.2})")),
        (Some(old), Some(new)) => {
            ((old - new).abs() >= MIN_REPORTED_CHANGE).then(|| format!("{kind} {name} {old:.2} -> {new:.2}"))
        }
        (_, None) => Some(format!("dropped {kind} {name}")),
    };
    BTreeSet::from_iter(before.keys().chain(after.keys())).into_iter().filter_map(describe_change).collect()
}
