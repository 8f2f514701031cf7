//! The queries that the user has named.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::concepts::fold_name;
use super::{StateKey, normalize_name};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedSearch {
    pub name: String,
    pub query: String,
}

define_part! {
    /// The queries that the user has named.
    saved_searches -> SavedSearches
}

impl SavedSearches<'_> {
    pub fn list(&self) -> Result<Vec<SavedSearch>> {
        self.query_rows("SELECT name, query FROM saved_search ORDER BY key", [], |row| {
            Ok(SavedSearch { name: row.get(0)?, query: row.get(1)? })
        })
    }

    pub fn get_query(&self, name: &str) -> Result<String> {
        let query = self.query_optional("SELECT query FROM saved_search WHERE key = ?", [fold_search_name(name)?])?;
        query.with_context(|| format_unknown_name(name))
    }

    /// Replaces a search of the same name.
    pub fn set(&self, SavedSearch { name, query }: &SavedSearch) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO saved_search VALUES (?, ?, ?)";
        self.execute(sql, (fold_search_name(name)?, normalize_name(name)?, query))?;
        self.state().increment(StateKey::SavedSearchesVersion)
    }

    pub fn delete(&self, name: &str) -> Result<()> {
        let deleted_count = self.execute("DELETE FROM saved_search WHERE key = ?", [fold_search_name(name)?])?;
        ensure!(deleted_count > 0, format_unknown_name(name));
        self.state().increment(StateKey::SavedSearchesVersion)
    }
}

fn fold_search_name(name: &str) -> Result<String> {
    fold_name(name).ok().context("the name of a saved search must have 1 to 200 characters")
}

fn format_unknown_name(name: &str) -> String {
    format!("there is no saved search `{name}`; `photogloss searches` lists them")
}
