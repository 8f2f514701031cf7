//! Takes in what the user says of photos.

pub mod backup;
pub mod concept_change;
mod content_key;
pub mod import;
pub mod spreadsheet;

use std::collections::HashMap;

use anyhow::Result;

use self::spreadsheet::{LabelRow, Sheet};
use crate::config::Config;
use crate::database::{LabelValue, PictureId, Store, StoredLabel};

#[derive(Clone, Debug, PartialEq)]
pub struct Label {
    pub concept: String,
    pub picture: PictureId,
    pub answer: LabelValue,
    /// Bit n stands for block n. With none set, the answer is about the whole photo.
    pub blocks: u16,
}

/// Stores all of the labels or none, and brings back their concepts if those were removed. They are on disk when it returns.
pub fn apply_labels(config: &Config, store: &Store, labels: &[Label]) -> Result<()> {
    crate::models::vocabulary::install_vocabulary(config, store)?;
    store.write_durably(|| {
        let mut concepts = HashMap::new();
        for Label { concept: name, picture, answer, blocks } in labels {
            let concept = match (concepts.get(name), answer) {
                (Some(&concept), _) => concept,
                (None, LabelValue::Clear) => store.concepts().get_by_name(name)?.id,
                (None, _) => store.concepts().get_or_restore(name)?,
            };
            concepts.insert(name, concept);
            store.labels().set(concept, *picture, *answer, *blocks)?;
        }
        store.hierarchy().refresh()
    })
}

/// The labels of the photos in the library, as `label --export` writes them.
pub fn export_labels(store: &Store) -> Result<Sheet> {
    let labels =
        store.backups().list_labels()?.into_iter().filter(|label| label.is_in_library && !label.is_concept_removed);
    Ok(Sheet { labels: labels.map(LabelRow::from).collect(), ..Sheet::default() })
}

impl From<StoredLabel> for LabelRow {
    fn from(StoredLabel { path, concept, is_concept_removed, present, block, face, .. }: StoredLabel) -> Self {
        let (path, is_person_hidden) = (path.unwrap_or_default(), face.is_some_and(|(_, is_hidden)| is_hidden));
        let face = face.map(|(rect, _)| rect);
        Self { path, concept, present, block, face, is_person_hidden, is_concept_removed, ..Self::default() }
    }
}
