//! Decides whether two pictures belong in one stack.

use anyhow::Result;
use photogloss_algorithms::document::DocumentTokens;
use photogloss_algorithms::signature::{CropSearch, align_signatures};

use crate::database::{PictureId, Store, StoredDescriptor};
use crate::models::constants::CONSTANTS;

pub fn is_same_stack(store: &Store, embedding: Option<&StoredDescriptor>, pair: [PictureId; 2]) -> Result<bool> {
    let constants = &CONSTANTS.stacks;
    let exposures = store.stacks().get_exposure(pair[0])?.zip(store.stacks().get_exposure(pair[1])?);
    let seconds_apart = exposures.as_ref().map(|(first, second)| (first.time - second.time).abs());
    // A copy keeps its original's time or loses it, so these are two photos, however alike.
    if seconds_apart.is_some_and(|seconds| seconds > constants.max_retake_seconds) {
        return Ok(false);
    }
    let vectors = embedding.map(|embedding| store.features().read_vectors(embedding, &pair)).transpose()?;
    let cosine = vectors.and_then(|vectors| Some(vectors.get_row(0)?.dot(&vectors.get_row(1)?)));
    let is_burst = exposures.is_some_and(|(first, second)| first.camera == second.camera)
        && seconds_apart.is_some_and(|seconds| seconds <= constants.max_burst_seconds);
    if is_burst && cosine.is_some_and(|cosine| cosine >= constants.min_burst_cosine) {
        return Ok(true);
    } else if cosine.is_some_and(|cosine| cosine < constants.min_copy_cosine) {
        return Ok(false);
    }
    let [tokens, other_tokens] = pair.map(|picture| read_tokens(store, picture));
    if tokens?.contradicts(&other_tokens?) {
        return Ok(false);
    }
    let pixels = store.inheritance().get_pixels(pair[0])?.zip(store.inheritance().get_pixels(pair[1])?);
    let signatures = pixels.as_ref().and_then(|(first, second)| first.get_signature().zip(second.get_signature()));
    Ok(signatures.is_some_and(|(first, second)| {
        align_signatures(first, second, CropSearch::LIGHT_CROP).score >= constants.min_copy_score
    }))
}

fn read_tokens(store: &Store, picture: PictureId) -> Result<DocumentTokens> {
    let lines = store.findings().list_text_lines(picture)?;
    Ok(DocumentTokens::new(&Vec::from_iter(lines.into_iter().map(|line| line.text)).join(" ")))
}
