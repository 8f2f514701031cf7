//! Trains the codebooks of bag-of-words descriptors on the library.

use anyhow::Result;
use ndarray::Array2;
use photogloss_algorithms::codebook::Codebook;
use photogloss_sdk::Scope;

use crate::database::{PictureId, Store, StoredDescriptor};
use crate::plugin_host::registry::PluginRegistry;
use crate::worker::context::PhotoContext;

const MAX_WORD_COUNT: usize = 4000;
const MIN_WORD_COUNT: usize = 16;
const WORDS_PER_PICTURE: usize = 8;
const POINTS_PER_PICTURE: usize = 80;

/// Gives a codebook to each descriptor that has none, or one that the library has outgrown. `sample` is in hash order.
pub fn train_codebooks(store: &Store, plugins: &PluginRegistry, sample: &[PictureId]) -> Result<()> {
    // Sizes double, so that the histograms are recomputed only a few times as a library grows.
    let size =
        (MIN_WORD_COUNT << (sample.len() * WORDS_PER_PICTURE / MIN_WORD_COUNT).max(1).ilog2()).min(MAX_WORD_COUNT);
    for descriptor in store.descriptors().list_active()? {
        if descriptor.declaration.scope == Scope::Points
            && descriptor.dimension < size
            && plugins.is_ready(&descriptor.declaration)
        {
            log::info!("learning {size} visual words for {}", descriptor.declaration.name);
            let points = sample_local_vectors(
                store,
                plugins,
                &descriptor,
                &sample[..sample.len().min(size / WORDS_PER_PICTURE)],
            )?;
            if points.nrows() > 0 {
                store.descriptors().replace_codebook(&descriptor, Codebook::train(points.view(), size).get_words())?;
            }
        }
    }
    Ok(())
}

fn sample_local_vectors(
    store: &Store,
    plugins: &PluginRegistry,
    descriptor: &StoredDescriptor,
    pictures: &[PictureId],
) -> Result<Array2<f32>> {
    let dimension = descriptor.declaration.dimension;
    let mut points = Vec::new();
    for file in store.files().list_for_pictures(pictures)? {
        // Videos are left out. So is a photo that fails here, which gets its row in `problems` when it is described.
        let vectors = plugins.with_worker(|worker| {
            worker.open(&file.path, &file.sidecars).ok()?.filter(|opened| opened.duration_seconds.is_none())?;
            plugins.describe(worker, &[&descriptor.declaration], &PhotoContext::default()).ok()?.outputs.pop()
        });
        let values = vectors.unwrap_or_default().values;
        let mut random = fastrand::Rng::with_seed(points.len() as u64);
        points.extend(random.choose_multiple(values.chunks(dimension), POINTS_PER_PICTURE).into_iter().flatten());
    }
    Ok(Array2::from_shape_vec((points.len() / dimension, dimension), points)?)
}
