//! Compares each new picture with the few that may be its near-duplicates.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use ndarray::Array1;
use photogloss_algorithms::fingerprint::{Fingerprint, Fingerprinter, extract_hash};
use photogloss_algorithms::matrix::compute_mean_row;
use photogloss_algorithms::neighbours::find_neighbour_pairs;

use super::comparison::is_same_stack;
use crate::config::Config;
use crate::database::{FILES_PER_TRANSACTION, PictureId, Store, StoredDescriptor};
use crate::models::chunk::{CHUNK_SIZE, map_chunks};
use crate::models::constants::{CONSTANTS, load_constants};
use crate::models::primary_descriptor::select_text_embedding;
use crate::plugin_host::registry::PluginRegistry;

/// The number of pairs that are compared as one task.
const PAIR_BATCH_SIZE: usize = 16;

/// Puts every picture that has not been compared yet into its stack. It waits while the embedding is unavailable.
pub fn group_new_pictures(config: &Config, store: &Store, plugins: &PluginRegistry) -> Result<()> {
    load_constants()?;
    let descriptors = store.descriptors().list_active()?;
    let embedding = select_text_embedding(config, &descriptors);
    if embedding.is_some_and(|embedding| !plugins.is_ready(&embedding.declaration)) {
        return Ok(());
    }
    store.stacks().set_embedding(embedding.map(|embedding| embedding.id))?;
    store.stacks().queue_stacks_with_new_text()?;
    let pictures = store.stacks().list_uncompared(embedding.map(|embedding| embedding.id))?;
    if !pictures.is_empty() {
        let mut fingerprints = store.stacks().list_fingerprints()?;
        let first_new = fingerprints.len();
        fingerprints.extend(compute_fingerprints(config, plugins, embedding, &pictures)?);
        let candidates = list_candidates(config, &fingerprints, first_new)?;
        for start in (first_new..fingerprints.len()).step_by(FILES_PER_TRANSACTION) {
            let end = fingerprints.len().min(start + FILES_PER_TRANSACTION);
            let pairs = candidates.range((start, 0)..(end, 0));
            let pairs: Vec<_> =
                pairs.map(|&(later, earlier)| [fingerprints[later].0, fingerprints[earlier].0]).collect();
            let matches = map_chunks(config, &pairs, PAIR_BATCH_SIZE, |store, pairs| {
                let compare =
                    |&pair: &[PictureId; 2]| Ok(is_same_stack(store, embedding, pair)?.then_some(pair.into()));
                pairs.iter().map(compare).filter_map(Result::transpose).collect()
            })?;
            store.stacks().store_comparisons(&fingerprints[start..end], &matches)?;
        }
    }
    store.stacks().merge_raw_twins()
}

fn compute_fingerprints(
    config: &Config,
    plugins: &PluginRegistry,
    embedding: Option<&StoredDescriptor>,
    pictures: &[PictureId],
) -> Result<Vec<(PictureId, Fingerprint)>> {
    // Unlike the library's mean, the plugin's does not change as photos arrive.
    let reference = embedding.map(|embedding| plugins.get_reference_vectors(&embedding.declaration)).transpose()?;
    let fingerprinter = Fingerprinter::new(reference.map_or(Array1::zeros(0), |rows| compute_mean_row(rows.view())));
    map_chunks(config, pictures, CHUNK_SIZE, |store, pictures| {
        let vectors = embedding.map(|embedding| store.features().read_vectors(embedding, pictures)).transpose()?;
        let compute_fingerprint = |(index, &picture): (usize, &PictureId)| {
            let vector = vectors.as_ref().and_then(|vectors| vectors.get_row(index));
            let pixels = store.inheritance().get_pixels(picture)?;
            Ok(pixels.and_then(|pixels| Some((picture, fingerprinter.compute_fingerprint(&pixels.luma, vector)?))))
        };
        pictures.iter().enumerate().map(compute_fingerprint).filter_map(Result::transpose).collect()
    })
}

/// Returns pairs of indices in `fingerprints`, the higher first, so that a pair is stored once both are compared.
fn list_candidates(
    config: &Config,
    fingerprints: &[(PictureId, Fingerprint)],
    first_new: usize,
) -> Result<BTreeSet<(usize, usize)>> {
    let indices: HashMap<PictureId, usize> = fingerprints.iter().map(|&(picture, _)| picture).zip(0..).collect();
    let mut pairs = map_chunks(config, &fingerprints[first_new..], CHUNK_SIZE, |store, fingerprints| {
        let mut pairs = Vec::new();
        for (picture, _) in fingerprints {
            let adjacent = store.stacks().list_adjacent_exposures(*picture, CONSTANTS.stacks.max_burst_seconds)?;
            pairs.extend(adjacent.iter().filter_map(|other| Some((indices[picture], *indices.get(other)?))));
        }
        Ok(pairs)
    })?;
    for is_rotated in [false, true] {
        let hashes: Vec<_> =
            fingerprints.iter().map(|(_, fingerprint)| extract_hash(fingerprint, is_rotated)).collect();
        pairs.extend(find_neighbour_pairs(&hashes, first_new, CONSTANTS.stacks.max_hash_distance));
    }
    let distinct_pairs = pairs.into_iter().filter(|(index, other)| index != other);
    Ok(distinct_pairs.map(|(index, other)| (index.max(other), index.min(other))).collect())
}
