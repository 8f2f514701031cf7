//! The vocabulary's text vectors, in a small database of their own in the model cache.

use std::path::Path;

use anyhow::{Context, Result};
use photogloss_sdk::Descriptor;
use rusqlite::Connection;

use super::{BUSY_TIMEOUT, Store, to_json};
use crate::platform::permissions::create_private_file;

pub struct TextCache {
    store: Store,
    space: String,
}

impl TextCache {
    pub fn open(cache_directory: &Path, descriptor: &Descriptor) -> Result<Self> {
        let path = cache_directory.join("texts.db");
        let open_connection = || {
            if !path.exists() {
                create_private_file(&path)?;
            }
            let connection = Connection::open(&path)?;
            connection.busy_timeout(BUSY_TIMEOUT)?;
            connection.execute_batch(
                "CREATE TABLE IF NOT EXISTS vector (space TEXT, text TEXT, vector BLOB NOT NULL, UNIQUE (space, text))",
            )?;
            anyhow::Ok(connection)
        };
        let connection =
            open_connection().with_context(|| format!("opening {}, which is safe to delete", path.display()))?;
        let space = format!("{} {} {}", descriptor.name, descriptor.version, descriptor.dimension);
        Ok(Self { store: Store { connection }, space })
    }

    pub fn get(&self, text: &str) -> Result<Option<Vec<f32>>> {
        let sql = "SELECT vector FROM vector WHERE space = ? AND text = ?";
        let vector: Option<Vec<u8>> = self.store.query_optional(sql, (&self.space, text))?;
        Ok(vector.map(|bytes| postcard::from_bytes(&bytes)).transpose()?)
    }

    /// Erases every entry not in `texts`. All databases share the cache, so it must contain no user text.
    pub fn retain(&self, texts: &[&str]) -> Result<()> {
        let from_clause = "FROM vector WHERE text NOT IN (SELECT value FROM json_each(?))";
        if self.store.query_value(&format!("SELECT EXISTS (SELECT 1 {from_clause})"), [to_json(&texts)])? {
            self.store.execute(&format!("DELETE {from_clause}"), [to_json(&texts)])?;
            self.store.connection.execute_batch("VACUUM")?;
        }
        Ok(())
    }

    pub fn put(&self, vectors: &[(&str, Vec<f32>)]) -> Result<()> {
        self.store.write(|| {
            vectors.iter().try_for_each(|(text, vector)| {
                let row = (&self.space, text, postcard::to_stdvec(vector)?);
                self.store.execute("INSERT OR REPLACE INTO vector VALUES (?, ?, ?)", row).map(drop)
            })
        })
    }
}
