//! Notices a plugin whose outputs have changed under the same version.

use std::sync::Arc;

use anyhow::Result;
use photogloss_algorithms::matrix::normalize;
use photogloss_sdk::{Finding, Rect};

use super::extraction::FeatureExtractor;
use crate::config::Config;
use crate::database::{Feature, PictureId, Store, StoredDescriptor, TextCache};
use crate::platform::path_text::path_from_text;
use crate::plugin_host::discovery::fingerprint_build;
use crate::plugin_host::health::Health;
use crate::plugin_host::registry::PluginRegistry;
use crate::worker::protocol::PluginSource;

const SAMPLE_SIZE: i64 = 12;
/// Of a vector's largest value. It covers the coarsest encoding, and another compiler's rounding.
const RELATIVE_TOLERANCE: f32 = 0.005;
/// Confidences and boxes are stored with six decimals.
const ABSOLUTE_TOLERANCE: f32 = 1e-6;
/// Text regions are stored too coarsely for a comparison of single values.
const MIN_REGION_COSINE: f32 = 0.9;

/// After a plugin's file or settings have changed, describes a few photos again. A descriptor whose outputs differ from
/// the stored ones is replaced as by a new version.
pub fn verify_features(config: &Config, store: &Store, plugins: &Arc<PluginRegistry>) -> Result<()> {
    for plugin in plugins.plugins.iter().filter(|plugin| plugin.get_health() == Health::Ready) {
        let PluginSource::File(path) = &plugin.source else { continue };
        let build_hash = fingerprint_build(config, &plugin.name, &path_from_text(path));
        let mut descriptors = store.descriptor_versions().list_unverified(&plugin.name, build_hash)?;
        descriptors.retain(|descriptor| plugins.declares(&descriptor.declaration));
        if descriptors.is_empty() {
            continue;
        }
        let extractor = FeatureExtractor::new(store, plugins.clone())?;
        let mut is_conclusive = true;
        for descriptor in &descriptors {
            let has_changed = compare_sample(store, plugins, &extractor, descriptor)?;
            is_conclusive &= has_changed.is_some() || !store.features().has_any(descriptor.id)?;
            if has_changed == Some(true) {
                let declaration = &descriptor.declaration;
                log::warn!(
                    "the outputs of `{}` have changed under its version {}; computing its features again",
                    declaration.name,
                    declaration.version
                );
                if declaration.embeds_text {
                    TextCache::open(&config.cache_dir, declaration)?.retain(&[])?;
                }
                store.write(|| {
                    store.descriptor_versions().mark_outdated(descriptor).and_then(|()| plugins.register(store))
                })?;
            }
        }
        if is_conclusive && plugin.get_health() == Health::Ready {
            store.descriptor_versions().set_verified(&plugin.name, build_hash)?;
        }
    }
    Ok(())
}

/// Returns whether any output differs, or `None` if no photo could be compared, as when the disk is offline.
fn compare_sample(
    store: &Store,
    plugins: &PluginRegistry,
    extractor: &FeatureExtractor,
    descriptor: &StoredDescriptor,
) -> Result<Option<bool>> {
    let mut has_changed = None;
    for file in store.files().list_for_pictures(&store.features().sample_described(descriptor, SAMPLE_SIZE)?)? {
        let Some(picture) = file.picture.filter(|_| plugins.is_ready(&descriptor.declaration)) else { continue };
        let Some(feature) = extractor.recompute(store, &file, picture, descriptor)? else { continue };
        if !matches_stored(store, picture, descriptor, &feature)? {
            return Ok(Some(true));
        }
        has_changed = Some(false);
    }
    Ok(has_changed)
}

fn matches_stored(store: &Store, picture: PictureId, descriptor: &StoredDescriptor, feature: &Feature) -> Result<bool> {
    let vectors = store.features().read_vectors(descriptor, &[picture])?;
    let stored_vector = vectors.get_row(0).map(|row| row.to_vec()).unwrap_or_default();
    if descriptor.has_text_regions() {
        let [stored, new] =
            [&stored_vector[..], feature.get_vector().unwrap_or_default()].map(|values| normalize(values.into()));
        return Ok(stored.len() == new.len() && (new.is_empty() || stored.dot(&new) >= MIN_REGION_COSINE));
    }
    let (stored_findings, findings) =
        (store.findings().list(picture, &descriptor.declaration)?, feature.get_findings());
    let is_same_finding = |(stored, new): (&Finding, &Finding)| {
        let ((stored_texts, stored_numbers), (texts, numbers)) = (flatten_finding(stored), flatten_finding(new));
        stored_texts == texts && is_close(&stored_numbers, &numbers)
    };
    Ok(is_close(&stored_vector, feature.get_vector().unwrap_or_default())
        && stored_findings.len() == findings.len()
        && stored_findings.iter().zip(findings).all(is_same_finding))
}

fn flatten_finding(finding: &Finding) -> (Vec<&str>, Vec<f32>) {
    let list_numbers = |confidence: f32, rect: Option<Rect>| {
        rect.into_iter().flat_map(|rect| [rect.x, rect.y, rect.width, rect.height]).chain([confidence]).collect()
    };
    match finding {
        Finding::Region { confidence, rect, .. } => (Vec::new(), list_numbers(*confidence, Some(*rect))),
        Finding::Tag { name, confidence, rect } => (vec![name], list_numbers(*confidence, *rect)),
        Finding::TextLine { text, confidence, rect } => (vec![text], list_numbers(*confidence, Some(*rect))),
        Finding::TextAttribute { name, text } => (vec![name, text], Vec::new()),
        Finding::NumberAttribute { name, number } => (vec![name], vec![(*number as f32).clamp(f32::MIN, f32::MAX)]),
    }
}

fn is_close(stored: &[f32], new: &[f32]) -> bool {
    let max_magnitude = stored.iter().fold(0.0, |max_magnitude: f32, value| max_magnitude.max(value.abs()));
    let tolerance = RELATIVE_TOLERANCE * max_magnitude + ABSOLUTE_TOLERANCE;
    stored.len() == new.len() && stored.iter().zip(new).all(|(stored, new)| (stored - new).abs() <= tolerance)
}
