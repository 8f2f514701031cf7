//! Replaces one version of a descriptor with another, and keeps the old features until the new ones exist.

use anyhow::Result;
use photogloss_sdk::{Descriptor, Scope};

use super::DescriptorStatus::{Active, Inactive, Pending, Retired};
use super::{DescriptorId, DescriptorStatus, StateKey, StoredDescriptor, to_json};

define_part! {
    /// The replacement of one version of a descriptor by another.
    descriptor_versions -> DescriptorVersions
}

impl DescriptorVersions<'_> {
    /// Stores what a loaded plugin declares. New descriptors are pending if they replace any that has features.
    pub fn register(&self, plugin: &str, declarations: &[Descriptor]) -> Result<()> {
        self.write(|| {
            let mut has_predecessor = false;
            for stored in self.list_superseded(plugin, declarations)? {
                match stored.status {
                    Active if self.features().has_any(stored.id)? => has_predecessor = true,
                    Active | Pending | Inactive => self.set_status(stored.id, Retired)?,
                    Retired => {}
                }
            }
            for declared in declarations {
                // There is one row per codebook, and the latest is in use.
                let stored = self
                    .descriptors()
                    .select("name = ?", [&declared.name])?
                    .into_iter()
                    .rfind(|stored| stored.has_same_key(declared));
                if let Some(stored) = stored.as_ref().filter(|stored| stored.declaration != *declared) {
                    self.update_declaration(stored.id, declared)?;
                }
                let dimension = if declared.scope == Scope::Points { 0 } else { declared.dimension };
                let id =
                    stored.as_ref().map_or_else(|| self.insert(plugin, declared, dimension), |stored| Ok(stored.id))?;
                self.execute("UPDATE descriptor SET plugin = ?2 WHERE id = ?1 AND plugin != ?2", (id, plugin))?;
                if stored.is_none_or(|stored| stored.status != Active) {
                    self.set_status(id, if has_predecessor { Pending } else { Active })?;
                }
            }
            Ok(())
        })
    }

    /// The features stay, but the models may depend on the kernel or the flags.
    fn update_declaration(&self, descriptor: DescriptorId, declared: &Descriptor) -> Result<()> {
        self.execute("UPDATE descriptor SET declaration = ? WHERE id = ?", (to_json(declared), descriptor))?;
        self.execute("UPDATE model SET inputs = 0", [])?;
        self.state().increment(StateKey::InputsVersion)
    }

    /// Makes the next [`Self::register`] treat `descriptor` as an earlier version, although its plugin declares it.
    pub fn mark_outdated(&self, descriptor: &StoredDescriptor) -> Result<()> {
        let sql = "UPDATE descriptor SET declaration = json_set(declaration, '$.version', version || ' (outdated)')
                   WHERE name = ? AND version = ?";
        self.execute(sql, (&descriptor.declaration.name, &descriptor.declaration.version)).map(drop)
    }

    /// The descriptors of `plugin` whose features have not been verified against `build_hash`.
    pub fn list_unverified(&self, plugin: &str, build_hash: i64) -> Result<Vec<StoredDescriptor>> {
        let condition = "plugin = ? AND status IN ('active', 'pending') AND build_hash IS NOT ?";
        self.descriptors().select(condition, (plugin, build_hash))
    }

    pub fn set_verified(&self, plugin: &str, build_hash: i64) -> Result<()> {
        let sql = "UPDATE descriptor SET build_hash = ? WHERE plugin = ? AND status IN ('active', 'pending')";
        self.execute(sql, (build_hash, plugin)).map(drop)
    }

    /// Activates a plugin's pending descriptors and retires those that they replace. The queue must be empty.
    /// Returns `false` if there is nothing to replace, or if the new version has failed on most photos.
    pub fn promote(&self, plugin: &str, declarations: &[Descriptor]) -> Result<bool> {
        let mut superseded = self.list_superseded(plugin, declarations)?;
        superseded.retain(|stored| stored.status == Active);
        let pending = self.descriptors().select("plugin = ? AND status = 'pending'", [plugin])?;
        if superseded.is_empty() && pending.is_empty() {
            return Ok(false);
        }
        let is_required =
            |stored: &&StoredDescriptor| stored.dimension > 0 && (!stored.is_costly() || stored.model_count > 0);
        for required in pending.iter().filter(is_required) {
            if !self.covers_most_online_photos(required.id)? {
                return Ok(false);
            }
        }
        self.write(|| {
            superseded.iter().try_for_each(|stored| self.set_status(stored.id, Retired))?;
            pending.iter().try_for_each(|stored| self.set_status(stored.id, Active))?;
            let was_selected = superseded.iter().any(|stored| stored.model_count > 0);
            for stored in pending.iter().filter(|stored| was_selected && !stored.is_costly()) {
                self.execute(
                    "INSERT OR IGNORE INTO awaited_feature SELECT p.id, ?1 FROM picture p
                     WHERE deleted_at IS NULL AND id NOT IN (SELECT picture_id FROM frame WHERE picture_id != video_id)
                       AND NOT EXISTS (SELECT 1 FROM feature WHERE id = ?1 << 32 | p.id AND encoding != 'failed')",
                    [stored.id],
                )?;
            }
            // The background sample is drawn again, from the pictures that have the new features.
            self.state().set(StateKey::PhotoCountAtSampling, 0).map(|()| true)
        })
    }

    /// Deactivates the descriptors of an unloaded `plugin`, except those for which `is_kept` holds. Their features are
    /// kept, so that loading it again needs no extraction.
    pub fn deactivate(&self, plugin: &str, is_kept: impl Fn(&StoredDescriptor) -> bool) -> Result<()> {
        let active = self.descriptors().select("plugin = ? AND status = 'active'", [plugin])?;
        let mut unused = active.iter().filter(|stored| !is_kept(stored));
        unused.try_for_each(|stored| self.set_status(stored.id, Inactive))
    }

    /// Deletes the retired features that no model uses, except those whose replacement does not exist yet.
    pub fn delete_retired_features(&self) -> Result<()> {
        let sql = "SELECT id FROM descriptor d
                   WHERE status = 'retired' AND NOT EXISTS (SELECT 1 FROM model_descriptor WHERE descriptor_id = d.id)";
        for id in self.query_column::<DescriptorId, Vec<_>>(sql, [])? {
            self.execute(
                "DELETE FROM feature WHERE id >= ?1 << 32 AND id < (?1 + 1) << 32
                   AND id & 0xffffffff NOT IN (SELECT picture_id FROM awaited_feature)",
                [id],
            )?;
            if !self.features().has_any(id)? {
                self.execute("DELETE FROM descriptor WHERE id = ?", [id])?;
            }
        }
        Ok(())
    }

    /// The rows of this plugin, or with one of these names, that differ from every declaration.
    fn list_superseded(&self, plugin: &str, declarations: &[Descriptor]) -> Result<Vec<StoredDescriptor>> {
        let names: Vec<&str> = declarations.iter().map(|declared| declared.name.as_str()).collect();
        let condition = "plugin = ? OR name IN (SELECT value FROM json_each(?))";
        let mut rows = self.descriptors().select(condition, (plugin, to_json(&names)))?;
        rows.retain(|stored| !declarations.iter().any(|declared| stored.has_same_key(declared)));
        Ok(rows)
    }

    fn covers_most_online_photos(&self, descriptor: DescriptorId) -> Result<bool> {
        let sql = "SELECT coalesce(avg(coalesce(x.encoding != 'failed', 0)) >= 0.5, ?2 = 0)
                   FROM file f LEFT JOIN feature x ON x.id = ?1 << 32 | f.picture_id
                   WHERE f.online AND f.picture_id IS NOT NULL";
        self.query_value(sql, (descriptor, self.state().get(StateKey::PhotoCount)?))
    }

    pub(super) fn insert(&self, plugin: &str, declared: &Descriptor, dimension: usize) -> Result<DescriptorId> {
        self.query_value(
            "INSERT INTO descriptor (name, version, plugin, declaration, dimension, status)
             VALUES (?, ?, ?, ?, ?, 'pending') RETURNING id",
            (&declared.name, &declared.version, plugin, to_json(declared), dimension as i64),
        )
    }

    pub(super) fn set_status(&self, descriptor: DescriptorId, status: DescriptorStatus) -> Result<()> {
        let was_active: bool =
            self.query_value("SELECT status = 'active' FROM descriptor WHERE id = ?", [descriptor])?;
        self.execute("UPDATE descriptor SET status = ? ->> '$' WHERE id = ?", (to_json(&status), descriptor))?;
        if was_active != (status == Active) {
            self.execute("DELETE FROM awaited_feature WHERE descriptor_id = ?", [descriptor])?;
            // Invalidates the training inputs and the scorer's loaded models.
            self.state().increment(StateKey::InputsVersion)?;
            self.state().increment(StateKey::ModelsVersion)?;
        }
        Ok(())
    }
}
