//! Text embeddings, cached so that each text is embedded once.

use anyhow::{Result, ensure};
use ndarray::{Array1, Array2, ArrayView1};
use photogloss_algorithms::matrix::normalize;
use photogloss_sdk::Descriptor;
use rayon::prelude::*;

use super::registry::{PluginRegistry, PluginUnavailable};
use crate::config::Config;
use crate::database::{Store, StoredDescriptor, TextCache};
use crate::platform::progress::ProgressReporter;

/// Texts embedded between two writes to the cache.
const BATCH_SIZE: usize = 128;
/// Two versions of a descriptor share a text space if their vectors for one text have this cosine.
const MIN_SAME_SPACE_COSINE: f32 = 0.999;

/// One row for each of `prompts`: the mean of the vectors of its lines. The cache is shared by all databases.
pub fn embed_vocabulary(
    config: &Config,
    plugins: &PluginRegistry,
    descriptor: &Descriptor,
    prompts: &[&str],
) -> Result<Array2<f32>> {
    let cache = TextCache::open(&config.cache_dir, descriptor)?;
    cache.retain(prompts)?;
    let embed = |prompt: &str| embed_mean(plugins, descriptor, prompt.lines().map(String::from).collect());
    if !plugins.declares(descriptor) {
        ensure_same_text_space(descriptor, cache.get(prompts[0])?, embed(prompts[0])?)?;
    }
    embed_with_cache(descriptor, prompts, |prompt| cache.get(prompt), embed, |batch| cache.put(batch))
}

/// One row for each name: the mean of its vectors in `templates`. The cache is the library's own database.
pub fn embed_concept_names(
    store: &Store,
    plugins: &PluginRegistry,
    descriptor: &StoredDescriptor,
    templates: &[&str],
    names: &[&str],
) -> Result<Array2<f32>> {
    let embed = |name: &str| {
        embed_mean(
            plugins,
            &descriptor.declaration,
            templates.iter().map(|template| template.replace("{}", name)).collect(),
        )
    };
    let put_cached = |batch: &[(&str, Vec<f32>)]| {
        store.write(|| {
            batch.iter().try_for_each(|(name, vector)| store.concepts().set_name_vector(descriptor.id, name, vector))
        })
    };
    embed_with_cache(
        &descriptor.declaration,
        names,
        |name| store.concepts().get_name_vector(descriptor.id, name),
        embed,
        put_cached,
    )
}

fn embed_mean(plugins: &PluginRegistry, descriptor: &Descriptor, texts: Vec<String>) -> Result<Vec<f32>> {
    let vectors: Vec<Vec<f32>> =
        texts.par_iter().map(|text| plugins.embed_text(descriptor, text)).collect::<Result<_>>()?;
    let add = |sum: Array1<f32>, vector: &Vec<f32>| sum + ArrayView1::from(vector);
    Ok((vectors.iter().fold(Array1::zeros(descriptor.dimension), add) / texts.len() as f32).to_vec())
}

/// The loaded version of a descriptor can embed text for an older version's photo vectors only in the same space.
fn ensure_same_text_space(
    old_descriptor: &Descriptor,
    old_vector: Option<Vec<f32>>,
    new_vector: Vec<f32>,
) -> Result<()> {
    let to_unit_vector = |vector: &[f32]| normalize(vector.into());
    ensure!(
        old_vector.is_some_and(
            |old_vector| to_unit_vector(&old_vector).dot(&to_unit_vector(&new_vector)) >= MIN_SAME_SPACE_COSINE
        ),
        PluginUnavailable(format!(
            "the new version of the descriptor `{}` reads text differently, and the photos have not all been described \
             with it yet; `photogloss index` does that",
            old_descriptor.name
        ))
    );
    Ok(())
}

fn embed_with_cache(
    descriptor: &Descriptor,
    texts: &[&str],
    get_cached: impl Fn(&str) -> Result<Option<Vec<f32>>>,
    embed: impl Fn(&str) -> Result<Vec<f32>> + Sync,
    put_cached: impl Fn(&[(&str, Vec<f32>)]) -> Result<()>,
) -> Result<Array2<f32>> {
    let mut vectors = Array2::zeros((texts.len(), descriptor.dimension));
    let mut missing_rows = Vec::new();
    for (row, text) in texts.iter().enumerate() {
        match get_cached(text)? {
            Some(vector) => vectors.row_mut(row).assign(&ArrayView1::from(&vector)),
            None => missing_rows.push(row),
        }
    }
    let mut reporter = ProgressReporter::new("reading concept names");
    for (index, batch) in missing_rows.chunks(BATCH_SIZE).enumerate() {
        reporter.report((index * BATCH_SIZE) as u64, missing_rows.len() as u64);
        let embedded: Vec<_> =
            batch.par_iter().map(|&row| Ok((texts[row], embed(texts[row])?))).collect::<Result<_>>()?;
        put_cached(&embedded)?;
        for (&row, (_, vector)) in batch.iter().zip(&embedded) {
            vectors.row_mut(row).assign(&ArrayView1::from(vector));
        }
    }
    Ok(vectors)
}
