//! Erases all faces and people.

use std::path::PathBuf;

use anyhow::Result;

use super::{People, StateKey};
use crate::platform::path_text::path_from_text;

/// The descriptors of the plugin that has the descriptor `?1`, in all their versions.
const PLUGIN_DESCRIPTORS: &str = "FROM descriptor WHERE plugin IN (SELECT plugin FROM descriptor WHERE name = ?1)";

impl People<'_> {
    pub fn count_faces(&self) -> Result<i64> {
        self.query_value("SELECT count(*) FROM face", [])
    }

    pub fn list_names(&self) -> Result<Vec<String>> {
        self.query_column("SELECT name FROM concept WHERE id IN (SELECT concept_id FROM person) ORDER BY 1", [])
    }

    /// The photos whose sidecars may have a person's name or region.
    pub fn list_named_paths(&self) -> Result<Vec<PathBuf>> {
        let sql = "SELECT path FROM file WHERE picture_id IN (SELECT picture_id FROM face
                       UNION SELECT picture_id FROM label WHERE concept_id IN (SELECT concept_id FROM person))";
        self.query_rows(sql, [], |row| Ok(path_from_text(row.get_ref(0)?.as_str()?)))
    }

    /// Erases all that the plugin of `descriptor_name` has stored, and the names, except those that files have as keywords.
    /// The pictures count as described, so that their faces are not detected again.
    pub fn erase_all(&self, descriptor_name: &str) -> Result<()> {
        self.write_durably(|| {
            for sql in [
                format!("DELETE FROM model WHERE concept_id IN (SELECT concept_id FROM model_descriptor WHERE descriptor_id IN (SELECT id {PLUGIN_DESCRIPTORS}))"),
                format!("DELETE FROM finding WHERE descriptor IN (SELECT name {PLUGIN_DESCRIPTORS})"),
                format!(
                    "INSERT OR REPLACE INTO feature SELECT d.id << 32 | p.id, 'none', x''
                     FROM (SELECT id {PLUGIN_DESCRIPTORS}) d, picture p WHERE NOT is_erased"
                ),
            ] {
                self.execute(&sql, [descriptor_name])?;
            }
            self.connection.execute_batch(
                "UPDATE file SET exported = NULL WHERE picture_id IN (SELECT picture_id FROM face);
                 DELETE FROM face;
                 DELETE FROM stale_face;
                 DELETE FROM model WHERE concept_id IN (SELECT concept_id FROM person);
                 DELETE FROM label WHERE concept_id IN (SELECT concept_id FROM person);
                 DELETE FROM training_run WHERE concept_id IN (SELECT concept_id FROM person);
                 DELETE FROM concept_merge WHERE destination_id IN (SELECT concept_id FROM person);
                 DELETE FROM concept WHERE id IN (SELECT concept_id FROM person)
                   AND NOT EXISTS (SELECT 1 FROM keyword_node WHERE concept_id = concept.id)
                   AND NOT EXISTS (SELECT 1 FROM finding WHERE concept_id = concept.id);
                 DELETE FROM person;
                 DELETE FROM name_vector WHERE name NOT IN (SELECT name FROM concept)",
            )?;
            [StateKey::InputsVersion, StateKey::ModelsVersion].into_iter().try_for_each(|key| self.state().increment(key))
        })
    }

    /// Queues every photo in which the plugin of `descriptor_name` has nothing stored.
    pub fn queue_detection(&self, descriptor_name: &str) -> Result<()> {
        let sql =
            format!("DELETE FROM feature WHERE encoding = 'none' AND id >> 32 IN (SELECT id {PLUGIN_DESCRIPTORS})");
        self.write(|| {
            self.execute(&sql, [descriptor_name])?;
            self.execute("UPDATE file SET pending = coalesce(pending, 0) WHERE picture_id IS NOT NULL", [])?;
            self.queue().invalidate()
        })
    }
}
