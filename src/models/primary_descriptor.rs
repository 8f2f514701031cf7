//! The one descriptor that search, the vocabulary and concept names use.

use std::cmp::Reverse;

use photogloss_sdk::{Kernel, Scope};

use crate::config::Config;
use crate::database::StoredDescriptor;

/// Returns the descriptor that `learning.embedding` names. If its plugin is disabled, the fallback is the text embedding
/// that most models use, then any embedding, then the largest cheap descriptor of the pixels.
pub fn select_primary_descriptor<'a>(
    config: &Config,
    descriptors: &'a [StoredDescriptor],
) -> Option<&'a StoredDescriptor> {
    let is_candidate = |stored: &&StoredDescriptor| {
        stored.declaration.scope == Scope::Photo
            && (stored.declaration.embeds_text || !stored.is_costly() && !stored.is_contextual())
    };
    descriptors.iter().filter(is_candidate).min_by_key(|stored| {
        let declared = &stored.declaration;
        let text_model_count = declared.embeds_text.then_some(stored.model_count);
        Reverse((
            declared.name == config.learning.embedding,
            text_model_count,
            declared.kernel == Kernel::Embedding,
            declared.dimension,
        ))
    })
}

/// Returns the primary descriptor if it embeds text.
pub fn select_text_embedding<'a>(config: &Config, descriptors: &'a [StoredDescriptor]) -> Option<&'a StoredDescriptor> {
    select_primary_descriptor(config, descriptors).filter(|stored| stored.declaration.embeds_text)
}

/// Returns the descriptor of regions that lie in the space of `embedding`.
pub fn select_text_regions<'a>(
    descriptors: &'a [StoredDescriptor],
    embedding: &StoredDescriptor,
) -> Option<&'a StoredDescriptor> {
    let is_in_space =
        |stored: &StoredDescriptor| (&stored.plugin, stored.dimension) == (&embedding.plugin, embedding.dimension);
    descriptors.iter().find(|stored| stored.has_text_regions() && is_in_space(stored))
}
