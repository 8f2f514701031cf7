//! The path of the config that the library was last indexed with.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::platform::path_text::{path_from_text, path_to_text};

define_part! {
    /// The config's path.
    config_file -> ConfigFile
}

impl ConfigFile<'_> {
    pub fn get_path(&self) -> Result<Option<PathBuf>> {
        let path: Option<String> = self.query_optional("SELECT path FROM config_file WHERE path IS NOT NULL", [])?;
        Ok(path.as_deref().map(path_from_text))
    }

    /// A `path` of `None` means the default settings. Also clears the reload error.
    pub fn set_path(&self, path: Option<&Path>) -> Result<()> {
        let sql =
            "INSERT INTO config_file VALUES (1, ?1, NULL) ON CONFLICT DO UPDATE SET path = ?1, error_message = NULL
                   WHERE path IS NOT ?1 OR error_message IS NOT NULL";
        self.execute(sql, [path.map(path_to_text)]).map(drop)
    }

    /// The error from the daemon's last config reload.
    pub fn get_error(&self) -> Result<Option<String>> {
        self.query_optional("SELECT error_message FROM config_file WHERE error_message IS NOT NULL", [])
    }

    pub fn set_error(&self, message: &str) -> Result<()> {
        self.execute("UPDATE config_file SET error_message = ?", [message]).map(drop)
    }
}
