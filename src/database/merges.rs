//! Merges concepts, and undoes merges.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::concepts::fold_name;
use super::{ConceptId, MergeId, Propagation, StateKey, to_json};

/// The columns of `training_run` that a merge sets aside.
const HISTORY_COLUMNS: &str =
    "trained_at, trigger, positive_count, negative_count, iap, annotation_count, fusion_weights, metric_weights";

/// A concept before a merge. The fields are stored in the database and in backups.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct ConceptState {
    pub name: String,
    /// Its keys in `concept_name`.
    pub keys: BTreeSet<String>,
    built_in: Option<String>,
    built_in_ancestors: Option<String>,
    is_added: bool,
    is_removed: bool,
    propagation: Propagation,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MergeRecord {
    pub(super) source: ConceptState,
    destination: ConceptState,
    /// In Unix seconds.
    merged_at: f64,
}

pub(super) struct Merge {
    pub id: MergeId,
    pub record: MergeRecord,
}

impl Merge {
    /// Whether the destination of `self` was later the source of `other`.
    fn is_nested_in(&self, other: &Self) -> bool {
        self.id != other.id && self.record.source.keys.is_subset(&other.record.source.keys)
    }
}

define_part! {
    /// Merges of concepts.
    merges -> Merges
}

impl Merges<'_> {
    /// Moves the labels, keywords, tags and names of `source` to `destination`, and deletes `source`.
    pub(super) fn merge(&self, source: ConceptId, destination: ConceptId) -> Result<()> {
        let record = MergeRecord {
            source: self.read_state(source)?,
            destination: self.read_state(destination)?,
            merged_at: self.query_value("SELECT unixepoch('subsec')", [])?,
        };
        let sql = format!(
            "INSERT INTO concept_merge (destination_id, record, history)
             SELECT ?, ?, json_group_array(json_array({HISTORY_COLUMNS}) ORDER BY id) FROM training_run
             WHERE concept_id = ? RETURNING id"
        );
        let merge = self.query_value(&sql, (destination, to_json(&record), source))?;
        self.models().delete(source)?;
        self.combine_labels(merge, source, destination)?;
        for sql in [
            "INSERT INTO keyword SELECT ?2, picture_id, file_id, yes_blocks, personal FROM keyword WHERE concept_id = ?1
             ON CONFLICT DO UPDATE SET yes_blocks = yes_blocks | excluded.yes_blocks, personal = personal | excluded.personal",
            "UPDATE keyword_node SET concept_id = ?2 WHERE concept_id = ?1",
            "UPDATE finding SET concept_id = ?2 WHERE concept_id = ?1",
            "UPDATE person SET concept_id = ?2 WHERE concept_id = ?1",
            "UPDATE concept_name SET concept_id = ?2 WHERE concept_id = ?1",
            "UPDATE concept_merge SET destination_id = ?2, is_nested = 1 WHERE destination_id = ?1",
        ] {
            self.execute(sql, (source, destination))?;
        }
        self.execute("DELETE FROM keyword WHERE concept_id = ?", [source])?;
        self.execute("DELETE FROM concept WHERE id = ?", [source])?;
        self.inherit_settings(destination, &record.source)
    }

    /// The destination takes the settings of `source` where it has the defaults.
    fn inherit_settings(&self, destination: ConceptId, source: &ConceptState) -> Result<()> {
        let ConceptState { is_added, propagation, built_in, built_in_ancestors, .. } = source;
        let sql = "UPDATE concept SET added = max(added, ?2), propagation = coalesce(nullif(propagation, 'auto'), ?3)
                   WHERE id = ?1";
        self.execute(sql, (destination, is_added, propagation.as_str()))?;
        let sql = "UPDATE concept SET built_in = ?2, built_in_ancestors = ?3
                   WHERE id = ?1 AND built_in IS NULL AND ?2 IS NOT NULL
                     AND NOT EXISTS (SELECT 1 FROM concept WHERE built_in = ?2)";
        self.execute(sql, (destination, built_in, built_in_ancestors)).map(drop)
    }

    fn read_state(&self, concept: ConceptId) -> Result<ConceptState> {
        let keys =
            self.query_column::<_, BTreeSet<_>>("SELECT key FROM concept_name WHERE concept_id = ?", [concept])?;
        let sql = "SELECT name, built_in, built_in_ancestors, added, removed, propagation FROM concept WHERE id = ?";
        let mut states: Vec<_> = self.query_rows(sql, [concept], |row| {
            let (name, built_in, built_in_ancestors, is_added, is_removed, propagation) = row.try_into()?;
            Ok(ConceptState {
                name,
                keys: keys.clone(),
                built_in,
                built_in_ancestors,
                is_added,
                is_removed,
                propagation,
            })
        })?;
        Ok(states.remove(0))
    }

    /// The merges into `destination`, oldest first.
    pub(super) fn list(&self, destination: ConceptId) -> Result<Vec<Merge>> {
        self.query_rows(
            "SELECT id, record FROM concept_merge WHERE destination_id = ? ORDER BY id",
            [destination],
            |row| Ok(Merge { id: row.get(0)?, record: serde_json::from_str(row.get_ref(1)?.as_str()?)? }),
        )
    }

    /// Returns the merge into `destination` whose source had `name`.
    pub(super) fn find_by_source(&self, destination: ConceptId, name: &str) -> Result<Option<MergeId>> {
        let (merges, key) = (self.list(destination)?, fold_name(name)?);
        let matches = merges.iter().filter(|merge| merge.record.source.keys.contains(&key));
        Ok(matches.min_by_key(|merge| merge.record.source.keys.len()).map(|merge| merge.id))
    }

    pub(super) fn find_latest(&self, destination: ConceptId) -> Result<Option<MergeId>> {
        self.query_value("SELECT max(id) FROM concept_merge WHERE destination_id = ? AND NOT is_nested", [destination])
    }

    /// Returns the restored source.
    pub(super) fn undo(&self, merge: MergeId, destination: ConceptId) -> Result<ConceptId> {
        let (mut merges, others): (Vec<_>, Vec<_>) =
            self.list(destination)?.into_iter().partition(|other| other.id == merge);
        let merge = merges.remove(0);
        if let Some(outer) = others.iter().rfind(|other| merge.is_nested_in(other)) {
            let (name, outer_name) = (&merge.record.source.name, &outer.record.source.name);
            bail!("`{name}` was part of `{outer_name}` when that was merged, so undo `{outer_name}` first");
        }
        let (nested, siblings): (Vec<_>, Vec<_>) = others.into_iter().partition(|other| other.is_nested_in(&merge));
        self.revert_destination(destination, &merge.record)?;
        let source = self.create_source(destination, &merge.record.source)?;
        self.separate_labels(merge.id, source, destination)?;
        let values: Vec<_> =
            (0..HISTORY_COLUMNS.split(',').count()).map(|index| format!("value ->> {index}")).collect();
        let sql = format!(
            "INSERT INTO training_run (concept_id, {HISTORY_COLUMNS})
             SELECT ?, {} FROM concept_merge m, json_each(m.history) WHERE m.id = ? ORDER BY key",
            values.join(", ")
        );
        self.execute(&sql, (source, merge.id))?;
        self.execute("DELETE FROM concept_merge WHERE id = ?", [merge.id])?;
        for inner in nested {
            self.execute("UPDATE concept_merge SET destination_id = ? WHERE id = ?", (source, inner.id))?;
        }
        self.update_nesting(source)?;
        for later in siblings.iter().filter(|sibling| sibling.id > merge.id) {
            self.rebase_settings(destination, &merge.record, later)?;
        }
        self.findings().reassign_tags(destination)?;
        self.people().reassign_concepts(destination)?;
        self.keywords().assign_all_concepts(false)?;
        // The vocabulary may have changed since the merge. Zero would mean that none is installed.
        self.state().increment(StateKey::VocabularyHash)?;
        Ok(source)
    }

    /// Takes back the settings that the destination inherited, and its name if that was the source's.
    fn revert_destination(&self, destination: ConceptId, record: &MergeRecord) -> Result<()> {
        let mut state = self.read_state(destination)?;
        record.revert_settings(&mut state);
        if record.source.keys.contains(&fold_name(&state.name)?) {
            state.name.clone_from(&record.destination.name);
        }
        // Its annotations came from the source's name or examples too.
        self.models().delete(destination)?;
        let sql = "SELECT EXISTS (SELECT 1 FROM label WHERE concept_id = ? AND given_at > ?)";
        let has_later_labels: bool = self.query_value(sql, (destination, record.merged_at))?;
        let is_removed = state.is_removed || record.destination.is_removed && !has_later_labels;
        self.execute(
            "UPDATE concept SET name = ?, built_in = ?, built_in_ancestors = ?, added = ?, propagation = ?, removed = ?
             WHERE id = ?",
            (
                state.name,
                state.built_in,
                state.built_in_ancestors,
                state.is_added,
                state.propagation.as_str(),
                is_removed,
                destination,
            ),
        )
        .map(drop)
    }

    /// Applies the settings of a `later` merge as if `undone` had never happened.
    fn rebase_settings(&self, destination: ConceptId, undone: &MergeRecord, later: &Merge) -> Result<()> {
        let mut record = later.record.clone();
        undone.revert_settings(&mut record.destination);
        self.execute("UPDATE concept_merge SET record = ? WHERE id = ?", (to_json(&record), later.id))?;
        self.inherit_settings(destination, &record.source)
    }

    fn create_source(&self, destination: ConceptId, state: &ConceptState) -> Result<ConceptId> {
        // A built-in concept may have taken the name since.
        let is_name_taken = self.concepts().find_id(&state.name)?.is_some_and(|concept| concept != destination);
        let name = if is_name_taken { format!("{} (restored)", state.name) } else { state.name.clone() };
        let source = self.query_value("INSERT INTO concept (name) VALUES (?) RETURNING id", [&name])?;
        let sql =
            "UPDATE concept_name SET concept_id = ? WHERE concept_id = ? AND key IN (SELECT value FROM json_each(?))";
        self.execute(sql, (source, destination, to_json(&state.keys)))?;
        self.execute("INSERT OR IGNORE INTO concept_name VALUES (?, ?)", (fold_name(&name)?, source))?;
        self.inherit_settings(source, state).map(|()| source)
    }

    pub(super) fn update_nesting(&self, destination: ConceptId) -> Result<()> {
        let merges = self.list(destination)?;
        merges.iter().try_for_each(|merge| {
            let is_nested = merges.iter().any(|other| merge.is_nested_in(other));
            self.execute("UPDATE concept_merge SET is_nested = ? WHERE id = ?", (is_nested, merge.id)).map(drop)
        })
    }

    /// Applies a change of one of the destination's keys to the records of its merges.
    pub(super) fn replace_key(
        &self,
        destination: ConceptId,
        old_key: &str,
        new_key: &str,
        new_name: &str,
    ) -> Result<()> {
        for Merge { id, mut record } in self.list(destination)? {
            for state in [&mut record.source, &mut record.destination] {
                if state.keys.remove(old_key) {
                    state.keys.insert(new_key.into());
                }
                if fold_name(&state.name)? == old_key {
                    state.name = new_name.into();
                }
            }
            self.execute("UPDATE concept_merge SET record = ? WHERE id = ?", (to_json(&record), id))?;
        }
        Ok(())
    }
}

impl MergeRecord {
    /// Resets each setting of `state` that the destination inherited from the source and still has.
    fn revert_settings(&self, state: &mut ConceptState) {
        let Self { source, destination, .. } = self;
        if source.is_added {
            state.is_added = destination.is_added;
        }
        if destination.propagation == Propagation::Auto && state.propagation == source.propagation {
            state.propagation = Propagation::Auto;
        }
        if destination.built_in.is_none() && source.built_in.is_some() && state.built_in == source.built_in {
            (state.built_in, state.built_in_ancestors) = (None, None);
        }
    }
}
