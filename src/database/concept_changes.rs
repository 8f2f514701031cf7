//! The user's changes to concepts, and undoing them.

use anyhow::{Context, Result, bail};

use super::concepts::fold_name;
use super::{ConceptId, Concepts, Propagation, normalize_name};

/// A removal or a merge that can be undone.
#[derive(Debug, serde::Serialize)]
pub struct UndoableChange {
    pub name: String,
    /// `None` for a removal.
    pub merged_into: Option<String>,
}

impl Concepts<'_> {
    /// A removed built-in concept is only restored, since an added one annotates more readily.
    pub fn add(&self, name: &str) -> Result<ConceptId> {
        let sql = "UPDATE concept SET removed = 0, added = added OR NOT (removed AND built_in IS NOT NULL)
                   WHERE id = ? AND (removed OR NOT added)";
        let concept = self.get_or_create(name)?;
        self.execute(sql, [concept]).map(|_| concept)
    }

    /// Soft-deletes a concept. Its labels are kept, and apply again if it is restored.
    pub fn remove(&self, name: &str) -> Result<ConceptId> {
        let concept = self.find_id(name)?.with_context(|| format!("there is no concept `{name}`"))?;
        self.execute("UPDATE concept SET removed = 1 WHERE id = ?", [concept])?;
        self.models().delete(concept).map(|()| concept)
    }

    pub fn set_propagation(&self, concept: ConceptId, propagation: Propagation) -> Result<()> {
        let sql = "UPDATE concept SET propagation = ?2 WHERE id = ?1 AND propagation != ?2";
        self.execute(sql, (concept, propagation.as_str())).map(drop)
    }

    /// Returns `true` if `new_name` belonged to another concept, so that the two were merged.
    pub fn rename(&self, source: ConceptId, new_name: &str) -> Result<bool> {
        if let Some(destination) = self.find_id(new_name)?.filter(|&concept| concept != source) {
            self.merges().merge(source, destination)?;
            return self.get_or_restore(new_name).map(|_| true);
        }
        self.execute("INSERT OR IGNORE INTO concept_name VALUES (?, ?)", (fold_name(new_name)?, source))?;
        self.execute("UPDATE concept SET name = ? WHERE id = ?", (normalize_name(new_name)?, source)).map(|_| false)
    }

    /// Undoes the merge of `name` into another concept; or else its removal; or else the latest merge into it.
    /// Returns the restored concept, and the one that it was merged into.
    pub fn undo(&self, name: &str) -> Result<(ConceptId, Option<ConceptId>)> {
        let concept = self.find_id(name)?.with_context(|| format!("there is no concept `{name}`"))?;
        let is_removed: bool = self.query_value("SELECT removed FROM concept WHERE id = ?", [concept])?;
        let is_current_name = fold_name(&self.get_name(concept)?)? == fold_name(name)?;
        let own_merge = self.merges().find_by_source(concept, name)?;
        if is_removed && (is_current_name || own_merge.is_none()) {
            return Ok((self.get_or_restore(name)?, None));
        }
        let Some(merge) = own_merge.or(self.merges().find_latest(concept)?) else {
            bail!("`{name}` has no merge or removal to undo; `photogloss concepts undo` lists those that there are");
        };
        Ok((self.merges().undo(merge, concept)?, Some(concept)))
    }

    pub fn get_name(&self, concept: ConceptId) -> Result<String> {
        self.query_value("SELECT name FROM concept WHERE id = ?", [concept])
    }

    /// The merges, newest first, and then the removed concepts. A nested merge is listed once its outer one is undone.
    pub fn list_undoable_changes(&self) -> Result<Vec<UndoableChange>> {
        let sql = "SELECT record ->> '$.source.name', name, m.id
                   FROM concept_merge m JOIN concept c ON c.id = destination_id WHERE NOT is_nested
                   UNION ALL SELECT name, NULL, 0 FROM concept WHERE removed ORDER BY 3 DESC, 1";
        self.query_rows(sql, [], |row| Ok(UndoableChange { name: row.get(0)?, merged_into: row.get(1)? }))
    }
}
