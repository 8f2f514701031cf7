//! Stratified group k-fold splitting, with events as the groups.

use std::collections::BTreeMap;

/// Returns the fold of each (event hash, is positive) example. Events with positives are assigned greedily to balance
/// the positives per fold. Any other event gets its hash modulo `fold_count`.
pub fn split_by_event(examples: &[(u64, bool)], fold_count: usize) -> Vec<usize> {
    let mut positive_counts: BTreeMap<u64, usize> = BTreeMap::new();
    examples
        .iter()
        .filter(|(_, positive)| *positive)
        .for_each(|&(event, _)| *positive_counts.entry(event).or_default() += 1);
    let mut events: Vec<(u64, usize)> = positive_counts.into_iter().collect();
    events.sort_by_key(|&(_, count)| std::cmp::Reverse(count));

    let mut fold_sizes = vec![0; fold_count];
    let mut event_folds = BTreeMap::new();
    for (event, count) in events {
        let smallest_fold = (0..fold_count).min_by_key(|&fold| fold_sizes[fold]).expect("fold_count is at least 1");
        fold_sizes[smallest_fold] += count;
        event_folds.insert(event, smallest_fold);
    }
    examples
        .iter()
        .map(|(event, _)| event_folds.get(event).copied().unwrap_or((event % fold_count as u64) as usize))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folds_keep_events_together_and_balance_positives() {
        let mut random = fastrand::Rng::with_seed(2);
        let examples: Vec<(u64, bool)> = (0..600).map(|_| (random.u64(..150), random.f32() < 0.2)).collect();
        let assignments = split_by_event(&examples, 2);
        for (a, fold_a) in examples.iter().zip(&assignments) {
            assert!(examples.iter().zip(&assignments).all(|(b, fold_b)| a.0 != b.0 || fold_a == fold_b));
        }
        let count_positives = |fold| {
            examples.iter().zip(&assignments).filter(|(example, assigned)| example.1 && **assigned == fold).count()
        };
        assert!(count_positives(0).abs_diff(count_positives(1)) <= 1);
    }
}
