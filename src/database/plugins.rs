//! The state of each plugin.

use anyhow::Result;

use super::StateKey;

#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct PluginState {
    pub name: String,
    /// "built in", or a file's path.
    pub source: String,
    /// The reason that the plugin is unavailable.
    #[serde(rename = "trouble")]
    pub error_message: Option<String>,
}

define_part! {
    /// The state of each plugin.
    plugins -> PluginStates
}

impl PluginStates<'_> {
    /// The names of the plugins that have ever been loaded for this database.
    pub fn list_registered_names(&self) -> Result<Vec<String>> {
        self.query_column("SELECT DISTINCT plugin FROM descriptor ORDER BY 1", [])
    }

    pub fn list(&self) -> Result<Vec<PluginState>> {
        self.query_rows("SELECT name, source, error_message FROM plugin ORDER BY name", [], |row| {
            Ok(PluginState { name: row.get(0)?, source: row.get(1)?, error_message: row.get(2)? })
        })
    }

    /// A change increments `StateKey::InputsVersion`, since a model is not retrained while a plugin that it needs fails.
    pub fn replace(&self, plugins: &[PluginState]) -> Result<()> {
        self.write(|| {
            let previous = self.list()?;
            self.execute("DELETE FROM plugin", [])?;
            for plugin in plugins {
                let row = (&plugin.name, &plugin.source, &plugin.error_message);
                self.execute("INSERT OR REPLACE INTO plugin VALUES (?, ?, ?)", row)?;
            }
            if self.list()? == previous { Ok(()) } else { self.state().increment(StateKey::InputsVersion) }
        })
    }
}
