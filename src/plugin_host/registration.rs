//! Synchronises the database's plugins and descriptors with the loaded ones.

use anyhow::Result;

use super::health::Health;
use super::registry::PluginRegistry;
use crate::database::{PluginState, Store};
use crate::platform::path_text::path_from_text;

impl PluginRegistry {
    /// Stores the state of each plugin and what it declares. Returns the states, those of missing plugins included.
    pub fn register(&self, store: &Store) -> Result<Vec<PluginState>> {
        store.write(|| {
            let loaded_plugins = || self.plugins.iter().filter(|plugin| !plugin.descriptors.is_empty());
            loaded_plugins()
                .try_for_each(|plugin| store.descriptor_versions().register(&plugin.name, &plugin.descriptors))?;
            let (mut states, previous_states) = (self.list_states(), store.plugins().list()?);
            for name in store.plugins().list_registered_names()? {
                if self.disabled_names.contains(&name) {
                    store.descriptor_versions().deactivate(&name, |_| false)?;
                } else if loaded_plugins().all(|plugin| plugin.name != name) {
                    let source = previous_states.iter().find(|state| state.name == name).map(|state| &state.source);
                    let is_missing = source.is_none_or(|source| !path_from_text(source).exists());
                    // Removing a plugin that nothing depends on needs no confirmation.
                    store.descriptor_versions().deactivate(&name, |stored| {
                        !is_missing
                            || stored.model_count > 0
                            || stored.declaration.embeds_text
                            || stored.declaration.scope.has_findings()
                    })?;
                    if states.iter().all(|state| state.name != name) {
                        states.extend(source.map(|source| create_unloaded_state(name, source, is_missing)));
                    }
                }
            }
            store.plugins().replace(&states).map(|()| states)
        })
    }

    /// Switches to the new versions of descriptors whose features are complete. The queue must be empty.
    /// Returns whether any was switched.
    pub fn promote_descriptors(&self, store: &Store) -> Result<bool> {
        let mut is_promoted = false;
        for plugin in self.plugins.iter().filter(|plugin| plugin.get_health() == Health::Ready) {
            is_promoted |= store.descriptor_versions().promote(&plugin.name, &plugin.descriptors)?;
        }
        Ok(is_promoted)
    }
}

fn create_unloaded_state(name: String, source: &str, is_missing: bool) -> PluginState {
    let error_message = match is_missing {
        true => {
            format!("missing: {source} is gone; restore it, or add \"{name}\" to `disabled_plugins` to do without it")
        }
        false => format!("unavailable: {source} no longer loads as this plugin; its stored features stay in use"),
    };
    PluginState { name, source: source.into(), error_message: Some(error_message) }
}
