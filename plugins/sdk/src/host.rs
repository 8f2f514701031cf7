//! What the host tells a plugin as it opens.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::path::PathBuf;
use std::str::FromStr;

pub struct Host {
    /// For models; shared by all of the user's databases.
    pub cache_dir: PathBuf,
    /// The config's `[plugins.NAME]` table. A key that is left after `open` is reported as unknown.
    pub settings: BTreeMap<String, String>,
}

impl Host {
    /// Takes a setting, if the config has it.
    pub fn setting<T: FromStr<Err: Display>>(&mut self, key: &str) -> Result<Option<T>, BadSetting> {
        let parse = |value: String| value.parse().map_err(|why| BadSetting(format!("`{key} = {value}`: {why}")));
        self.settings.remove(key).map(parse).transpose()
    }
}

/// A mistake in the config. Returned from `open`, it stops the program with this message.
#[derive(Debug)]
pub struct BadSetting(pub String);

impl Display for BadSetting {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for BadSetting {}
