//! The names of a town, region or country.

use serde::Deserialize;

/// The primary name and then the aliases, joined by `|`.
#[derive(Deserialize)]
pub struct Names(Box<str>);

impl Names {
    pub fn get_primary(&self) -> &str {
        self.0.split_once('|').map_or(&self.0, |(primary, _)| primary)
    }

    pub fn get_aliases(&self) -> Option<&str> {
        self.0.split_once('|').map(|(_, aliases)| aliases)
    }
}
