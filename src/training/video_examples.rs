//! Chooses the frame that stands for a labelled video, since the label does not say when it applies.

use std::collections::HashMap;

use anyhow::Result;
use ndarray::Array1;
use photogloss_algorithms::matrix::{argsort_descending, compute_mean_row};

use super::job::TrainingContext;
use crate::database::{EffectiveLabel, Frame, PictureId};
use crate::models::primary_descriptor::select_primary_descriptor;

/// The mean of the positives is estimated from at most this many.
const MAX_POSITIVE_COUNT: usize = 200;

/// Returns the picture to learn from for each labelled one. For a video, that is the frame most like the other positives:
/// the likeliest reason for a "yes", and the hardest example of a "no".
pub fn select_examples(
    context: &TrainingContext,
    labels: &HashMap<PictureId, EffectiveLabel>,
) -> Result<HashMap<PictureId, PictureId>> {
    let mut pictures = Vec::from_iter(labels.keys().copied());
    pictures.sort_unstable();
    let mut examples: HashMap<_, _> = pictures.iter().map(|&picture| (picture, picture)).collect();
    let frames = if pictures.is_empty() { Vec::new() } else { context.store.frames().list(&pictures)? };
    let descriptor = select_primary_descriptor(context.config, &context.descriptors);
    let Some(descriptor) = descriptor.filter(|_| frames.len() > pictures.len()) else { return Ok(examples) };

    let groups = frames.chunk_by(|left, right| left.owner == right.owner);
    let read_vectors = |frames: &[Frame]| {
        context.store.features().read_vectors(descriptor, &Vec::from_iter(frames.iter().map(|frame| frame.picture)))
    };
    let (mut means, mut sum) = (HashMap::new(), Array1::zeros(descriptor.get_value_count()));
    for frames in
        groups.clone().filter(|frames| labels[&frames[0].owner].present == Some(true)).take(MAX_POSITIVE_COUNT)
    {
        let mean = compute_mean_row(read_vectors(frames)?.values.view());
        sum += &mean;
        means.insert(frames[0].owner, mean);
    }
    // Marked blocks refer to the first frame.
    let has_blocks = |label: &EffectiveLabel| label.yes_blocks | label.no_blocks != 0;
    for frames in groups.filter(|frames| frames.len() > 1 && !has_blocks(&labels[&frames[0].owner])) {
        // The only positive is represented by its most typical frame.
        let own_mean = means.get(&frames[0].owner).filter(|_| means.len() > 1);
        let scores = read_vectors(frames)?.values.dot(&own_mean.map_or(sum.clone(), |mean| &sum - mean));
        examples.insert(frames[0].owner, frames[argsort_descending(&scores.to_vec())[0]].picture);
    }
    Ok(examples)
}
