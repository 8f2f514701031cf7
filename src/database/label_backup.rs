//! Reads and restores all user input: labels and concept changes.

use std::collections::HashMap;

use anyhow::Result;
use hex::FromHex;
use photogloss_sdk::{BLOCKS, Rect};
use serde::{Deserialize, Serialize};

use super::concepts::fold_name;
use super::faces::read_rect;
use super::keyword_concepts::{PATH_SEPARATOR, format_path_key};
use super::merged_labels::{LABEL_STATE_COLUMNS, LabelState};
use super::merges::{Merge, MergeRecord};
use super::{ConceptId, MergeId, PictureId, Propagation, StateKey, normalize_name, to_json};
use crate::platform::hashing::ContentHash;

/// The path of the picture `p`. It is NULL if the picture is excluded, or another has taken its path.
const PATH_EXPRESSION: &str = "coalesce((SELECT path FROM file WHERE picture_id = p.id ORDER BY online DESC, path),
    nullif(p.last_path, (SELECT path FROM file WHERE path = p.last_path AND picture_id)))";

/// One of the user's labels, for the whole picture or for one block.
pub struct StoredLabel {
    pub picture: PictureId,
    /// In the database's text form. `None` if the picture is excluded, or another has taken its path.
    pub path: Option<String>,
    pub is_in_library: bool,
    pub concept: String,
    pub is_concept_removed: bool,
    pub present: bool,
    pub block: Option<usize>,
    /// The box that the user named, and whether that person is hidden.
    pub face: Option<(Rect, bool)>,
}

/// How the user has changed a concept.
#[derive(Debug, Default)]
pub struct ConceptChanges {
    pub name: String,
    /// Its name in the built-in vocabulary.
    pub built_in: Option<String>,
    pub is_added: bool,
    pub is_removed: bool,
    /// From renames and merges, case-folded.
    pub former_names: Vec<String>,
    pub propagation: Propagation,
    /// The merges into it, oldest first.
    pub merges: Vec<MergeBackup>,
}

/// What undoes a merge. The fields are stored in backups.
#[derive(Debug, Serialize, Deserialize)]
pub struct MergeBackup {
    record: MergeRecord,
    /// The rows of `merged_label`: the hexadecimal pixel hash, `is_source` and the label.
    labels: Vec<(String, bool, LabelState)>,
}

define_part! {
    /// Queries for writing and restoring label backups.
    backups -> Backups
}

impl Backups<'_> {
    /// All of the user's labels, by path and concept.
    pub fn list_labels(&self) -> Result<Vec<StoredLabel>> {
        let sql = format!(
            "SELECT p.id, {PATH_EXPRESSION}, p.deleted_at IS NULL, l.name, l.removed, l.whole, l.yes_blocks, l.no_blocks,
                    x, y, a.width, a.height, is_hidden
             FROM (SELECT picture_id, concept_id, NULL AS person_id, name, removed, whole, yes_blocks, no_blocks
                   FROM label JOIN concept ON id = concept_id
                   UNION ALL
                   SELECT picture_id, NULL, person_id, '#' || person_id, 0, 1, 0, 0 FROM effective_face_label
                   WHERE concept_id IS NULL) l
             JOIN picture p ON p.id = l.picture_id
             LEFT JOIN face_label a ON a.id = (
                 SELECT max(id) FROM effective_face_label e
                 WHERE e.picture_id = p.id AND (e.concept_id = l.concept_id OR e.person_id = l.person_id))
             LEFT JOIN person ON person.id = a.person_id ORDER BY 2, 1, 4"
        );
        let labels: Vec<Vec<StoredLabel>> = self.query_rows(&sql, [], |row| {
            let (whole, yes_blocks, no_blocks): (Option<bool>, u16, u16) = (row.get(5)?, row.get(6)?, row.get(7)?);
            let blocks = (0..BLOCKS).filter(|block| (yes_blocks | no_blocks) >> block & 1 == 1);
            let block_labels = blocks.map(|block| (yes_blocks >> block & 1 == 1, Some(block)));
            let read_label = |(present, block): (bool, Option<usize>)| {
                Ok(StoredLabel {
                    picture: row.get(0)?,
                    path: row.get(1)?,
                    is_in_library: row.get(2)?,
                    concept: row.get(3)?,
                    is_concept_removed: row.get(4)?,
                    present,
                    block,
                    face: read_rect(row, 8).ok().zip(row.get(12)?).filter(|_| block.is_none()),
                })
            };
            whole.map(|present| (present, None)).into_iter().chain(block_labels).map(read_label).collect()
        })?;
        Ok(labels.into_iter().flatten().collect())
    }

    /// The pictures that the user has taken out of their stacks, each with its path.
    pub fn list_unstacked(&self) -> Result<Vec<(PictureId, Option<String>)>> {
        let sql = format!("SELECT id, {PATH_EXPRESSION} FROM picture p WHERE is_unstacked ORDER BY 2, 1");
        self.query_rows(&sql, [], |row| Ok(row.try_into()?))
    }

    /// The concepts that the user has changed in any way, by name.
    pub fn list_concept_changes(&self) -> Result<Vec<ConceptChanges>> {
        let sql = "SELECT id, name, built_in, added, removed, propagation, json_group_array(key ORDER BY key)
                   FROM concept_name JOIN concept ON id = concept_id GROUP BY id
                   HAVING added OR removed OR propagation != 'auto' OR name != built_in OR count(*) > 1 ORDER BY name";
        self.query_rows(sql, [], |row| {
            let (id, name, built_in, is_added, is_removed, propagation, names): (_, String, _, _, _, _, String) =
                row.try_into()?;
            let (current_name, mut former_names) = (fold_name(&name)?, serde_json::from_str::<Vec<String>>(&names)?);
            former_names.retain(|former_name| *former_name != current_name);
            let merges =
                self.merges().list(id)?.into_iter().map(|merge| self.read_merge(merge)).collect::<Result<_>>()?;
            Ok(ConceptChanges { name, built_in, is_added, is_removed, former_names, propagation, merges })
        })
    }

    fn read_merge(&self, Merge { id, record }: Merge) -> Result<MergeBackup> {
        let sql = format!(
            "SELECT {LABEL_STATE_COLUMNS}, lower(hex(pixel_hash)), is_source
             FROM merged_label JOIN picture ON id = picture_id WHERE merge_id = ? ORDER BY pixel_hash, is_source"
        );
        let labels = self.query_rows(&sql, [id], |row| Ok((row.get(4)?, row.get(5)?, LabelState::read(row)?)))?;
        Ok(MergeBackup { record, labels })
    }

    /// Applies `changes`, without overriding a later rename or removal.
    pub fn restore_concept(&self, changes: &ConceptChanges) -> Result<()> {
        let ConceptChanges { name, built_in, is_added, is_removed, former_names, propagation, .. } = changes;
        let name_key = fold_name(name)?;
        let built_in: Option<ConceptId> =
            self.query_optional("SELECT id FROM concept WHERE built_in = ?", [built_in])?;
        let (concept, is_renamed_since) = match (self.concepts().find_id(name)?, built_in) {
            (Some(concept), _) => (
                concept,
                fold_name(&self.query_value::<String>("SELECT name FROM concept WHERE id = ?", [concept])?)?
                    != name_key,
            ),
            (None, Some(concept)) => (concept, false),
            (None, None) => (self.concepts().get_or_create(name)?, false),
        };
        self.execute("INSERT OR IGNORE INTO concept_name VALUES (?, ?)", (name_key, concept))?;
        if !is_renamed_since {
            self.execute(
                "UPDATE concept SET name = ?2 WHERE id = ?1 AND name != ?2",
                (concept, normalize_name(name)?),
            )?;
        }
        for former_name in former_names {
            self.restore_former_name(concept, former_name, changes.built_in.is_some())?;
        }
        if *propagation != Propagation::Auto {
            self.concepts().set_propagation(concept, *propagation)?;
        }
        self.execute("UPDATE concept SET added = 1 WHERE id = ? AND ? AND NOT added", (concept, is_added))?;
        if *is_removed && !is_renamed_since { self.concepts().remove(name).map(drop) } else { Ok(()) }
    }

    fn restore_former_name(&self, concept: ConceptId, name: &str, is_built_in: bool) -> Result<()> {
        let set_key =
            |key: &str| self.execute("INSERT OR REPLACE INTO concept_name VALUES (?, ?)", (key, concept)).map(drop);
        if name.starts_with(PATH_SEPARATOR) {
            self.state().set(StateKey::HasStaleHierarchy, 1)?;
            return set_key(name);
        }
        let Some(other) = self.concepts().find_id(name)? else {
            self.state().set(StateKey::HasStaleHierarchy, 1)?;
            return set_key(&fold_name(name)?);
        };
        let sql = "SELECT removed, built_in IS NOT NULL FROM concept WHERE id = ? AND id != ?";
        match self.query_rows::<_, Vec<_>>(sql, (other, concept), |row| Ok(row.try_into()?))?.pop() {
            None | Some((true, _)) => Ok(()),
            // The name has become a built-in concept since the backup, so only its keywords follow.
            Some((false, true)) if !is_built_in => self.restore_former_name(concept, &format_path_key(&[name])?, false),
            Some(_) => self.merges().merge(other, concept),
        }
    }

    /// Makes the merges of `changes` undoable, once the concept and its labels are restored. `pictures` maps the
    /// backup's pixel hashes to this library's pictures.
    pub fn restore_merges(&self, changes: &ConceptChanges, pictures: &HashMap<ContentHash, PictureId>) -> Result<()> {
        let Some(concept) = self.concepts().find_id(&changes.name)? else { return Ok(()) };
        let mut local_merges = self.merges().list(concept)?;
        for MergeBackup { record, labels } in &changes.merges {
            if self.concepts().find_id(&record.source.name)? != Some(concept) {
                continue;
            }
            let sql = "INSERT INTO concept_merge (destination_id, record, history) VALUES (?, ?, '[]') RETURNING id";
            let merge: MergeId = self.query_value(sql, (concept, to_json(record)))?;
            // The restore, or an earlier one, has recorded the same merge with this database's labels and history.
            for local in local_merges.extract_if(.., |local| local.record.source.keys.is_subset(&record.source.keys)) {
                for sql in [
                    "UPDATE OR REPLACE merged_label SET merge_id = ?1 WHERE merge_id = ?2",
                    "UPDATE concept_merge SET history = (SELECT history FROM concept_merge WHERE id = ?2) WHERE id = ?1",
                    "DELETE FROM concept_merge WHERE id = ?2 AND id != ?1",
                ] {
                    self.execute(sql, (merge, local.id))?;
                }
            }
            for (hash, is_source, label) in labels {
                let hash = ContentHash::from_hex(hash)?;
                let stored_picture = self.pictures().find_by_hashes(Some(&hash), &[])?.map(|(picture, _)| picture);
                if let Some(picture) = pictures.get(&hash).copied().or(stored_picture) {
                    self.merges().save_merged_label(merge, picture, *is_source, *label)?;
                }
            }
        }
        self.merges().update_nesting(concept)
    }
}
