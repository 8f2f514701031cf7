//! What a later stage is told of the earlier ones.

use anyhow::Result;
use photogloss_sdk::{Finding, GRID, Rect, Scope};

use crate::database::regions::{BOX_LENGTH, RegionRows};
use crate::database::{PictureId, Store, StoredDescriptor};
use crate::worker::context::ANNOTATIONS;

/// Returns the picture's annotations, and the stored results of those `descriptors` that are below `stage`.
pub fn list_earlier_findings(
    store: &Store,
    picture: PictureId,
    descriptors: &[StoredDescriptor],
    stage: u32,
) -> Result<Vec<(String, Finding)>> {
    let annotations = store.findings().list_annotations(picture)?;
    let mut results: Vec<_> = annotations.into_iter().map(|tag| (ANNOTATIONS.to_owned(), tag)).collect();
    for descriptor in descriptors.iter().filter(|descriptor| descriptor.declaration.stage < stage) {
        let findings = match descriptor.declaration.scope.has_findings() && !descriptor.has_text_regions() {
            true => store.findings().list(picture, &descriptor.declaration)?,
            false => read_vectors_as_regions(store, picture, descriptor)?,
        };
        results.extend(findings.into_iter().map(|finding| (descriptor.declaration.name.clone(), finding)));
    }
    Ok(results)
}

fn read_vectors_as_regions(store: &Store, picture: PictureId, descriptor: &StoredDescriptor) -> Result<Vec<Finding>> {
    let grid = if descriptor.declaration.scope == Scope::Blocks { GRID } else { 1 };
    let side = 1.0 / grid as f32;
    let get_block_rect = |index: usize| Rect {
        x: (index % grid) as f32 * side,
        y: (index / grid) as f32 * side,
        width: side,
        height: side,
    };
    let mut regions = Vec::new();
    store.features().for_each_vector(descriptor, &[picture], |_, values| {
        let text_regions = descriptor.has_text_regions().then(|| RegionRows::new(values, descriptor.dimension));
        let row_length = descriptor.dimension + text_regions.map_or(0, |_| BOX_LENGTH);
        for (index, row) in values.chunks(row_length).enumerate() {
            let rect = text_regions.map_or_else(|| get_block_rect(index), |rows| rows.get_rect(index));
            regions.push(Finding::Region { vector: row[..descriptor.dimension].into(), confidence: 1.0, rect });
        }
    })?;
    Ok(regions)
}
