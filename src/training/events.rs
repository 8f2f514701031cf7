//! Groups photos into events. The photos of an event are correlated, so they share a fold and count as one example.

use photogloss_algorithms::duplicates::group_near_duplicates;

use crate::database::Example;
use crate::platform::hashing::compute_fingerprint;

impl Example {
    pub fn get_event_id(&self) -> u64 {
        self.day.as_ref().map_or(self.undated_event_id, |day| compute_fingerprint(day) as u64)
    }
}

/// Gives each undated example the event of its first near-duplicate, preferring a dated one. `examples` are in hash order.
pub fn merge_duplicate_events<'a>(examples: impl Iterator<Item = &'a mut Example>) {
    let mut examples: Vec<&mut Example> = examples.filter(|example| example.duplicate_hash.is_some()).collect();
    examples.sort_by_key(|example| example.day.is_none());
    let dated_count = examples.partition_point(|example| example.day.is_some());
    let hashes: Vec<u128> = examples.iter().filter_map(|example| example.duplicate_hash).collect();
    let is_distinct = |index: usize, other: usize| examples[index].tokens.contradicts(&examples[other].tokens);
    for (index, first_index) in group_near_duplicates(&hashes, dated_count, &is_distinct).into_iter().enumerate() {
        examples[index].undated_event_id = examples[first_index].get_event_id();
    }
}
