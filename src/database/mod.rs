//! The database and all SQL. [`Store`] is a connection, with one accessor per group of queries, such as
//! `store.labels()`. `schema.sql` defines the tables.

/// Defines a wrapper of [`Store`] for one group of queries, and the accessor that returns it.
macro_rules! define_part {
    ($(#[$doc:meta])* $accessor:ident -> $name:ident) => {
        $(#[$doc])*
        pub struct $name<'a>(&'a crate::database::Store);

        impl crate::database::Store {
            $(#[$doc])*
            pub fn $accessor(&self) -> $name<'_> {
                $name(self)
            }
        }

        impl std::ops::Deref for $name<'_> {
            type Target = crate::database::Store;

            fn deref(&self) -> &Self::Target {
                self.0
            }
        }
    };
}

mod annotations;
mod built_in_concepts;
mod concept_changes;
mod concepts;
mod config_file;
mod descriptor_versions;
mod descriptors;
mod encoding;
mod erasure;
mod exports;
mod face_labels;
mod faces;
mod features;
mod files;
mod findings;
mod frames;
mod hierarchy;
mod history;
mod ids;
mod inheritance;
mod integrity;
mod keyword_concepts;
mod keyword_senses;
mod keywords;
mod label_backup;
mod labels;
mod merged_labels;
mod merges;
mod migrations;
mod models;
mod open;
mod people;
mod people_erasure;
mod photo_records;
mod photos;
mod pictures;
mod plugins;
mod predictions;
mod problems;
mod query;
mod queue;
pub mod regions;
mod relocation;
mod roots;
mod samples;
mod saved_searches;
mod search_text;
mod sql_functions;
mod stacks;
mod state;
#[allow(unsafe_code)]
mod table_function;
mod text_cache;
mod videos;

use std::time::Duration;

use anyhow::Result;
use rusqlite::types::FromSql;
use rusqlite::{Connection, OptionalExtension, Params, Row, Transaction, TransactionBehavior};

pub use annotations::*;
pub use concept_changes::*;
pub use concepts::*;
pub use descriptors::*;
pub use erasure::*;
pub use face_labels::*;
pub use faces::*;
pub use features::*;
pub use files::*;
pub use findings::TextLine;
pub use frames::Frame;
pub use history::*;
pub use ids::*;
pub use inheritance::*;
pub use integrity::{is_corruption, is_marked_damaged};
pub use keywords::{FileKeywords, Keywords};
pub use label_backup::*;
pub use labels::*;
pub use merges::Merges;
pub use migrations::remove_expired_copies;
pub use models::*;
pub use people::*;
pub use photo_records::*;
pub use photos::*;
pub use pictures::*;
pub use plugins::*;
pub use predictions::*;
pub use problems::*;
pub use query::*;
pub use queue::*;
pub use roots::*;
pub use samples::*;
pub use saved_searches::*;
pub use search_text::*;
pub use sql_functions::{SimilarityProvider, SqlFunctions};
pub use stacks::*;
pub use state::*;
pub use table_function::RowProvider;
pub use text_cache::TextCache;
pub use videos::*;

/// The maximum wait for another connection's lock.
const BUSY_TIMEOUT: Duration = Duration::from_secs(60);

pub struct Store {
    connection: Connection,
}

impl Store {
    /// Runs `change` in a write transaction, or in the current transaction if there is one.
    pub fn write<T>(&self, change: impl FnOnce() -> Result<T>) -> Result<T> {
        self.run_transaction(TransactionBehavior::Immediate, change)
    }

    /// Like [`Store::write`], but syncs the commit to disk. For user input, which cannot be recomputed.
    pub fn write_durably<T>(&self, change: impl FnOnce() -> Result<T>) -> Result<T> {
        if !self.connection.is_autocommit() {
            return change();
        }
        self.connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")?;
        let result = self.write(change);
        self.connection.execute_batch("PRAGMA synchronous = NORMAL")?;
        result
    }

    /// Runs `read` in a read transaction, isolated from concurrent writes.
    pub fn read_snapshot<T>(&self, read: impl FnOnce() -> Result<T>) -> Result<T> {
        self.run_transaction(TransactionBehavior::Deferred, read)
    }

    fn run_transaction<T>(&self, behavior: TransactionBehavior, operation: impl FnOnce() -> Result<T>) -> Result<T> {
        if !self.connection.is_autocommit() {
            return operation();
        }
        let transaction = Transaction::new_unchecked(&self.connection, behavior)?;
        let result = operation()?;
        transaction.commit()?;
        Ok(result)
    }

    /// Changes whenever another connection commits.
    pub fn get_data_version(&self) -> Result<i64> {
        self.query_value("PRAGMA data_version", [])
    }

    pub fn release_page_cache(&self) -> Result<()> {
        Ok(self.connection.execute_batch("PRAGMA shrink_memory")?)
    }

    fn execute(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.connection.prepare_cached(sql)?.execute(params)?)
    }

    fn query_value<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<T> {
        Ok(self.connection.prepare_cached(sql)?.query_row(params, |row| row.get(0))?)
    }

    fn query_optional<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<Option<T>> {
        Ok(self.connection.prepare_cached(sql)?.query_row(params, |row| row.get(0)).optional()?)
    }

    fn query_column<T: FromSql, C: FromIterator<T>>(&self, sql: &str, params: impl Params) -> Result<C> {
        self.query_rows(sql, params, |row| Ok(row.get(0)?))
    }

    fn query_rows<T, C: FromIterator<T>>(
        &self,
        sql: &str,
        params: impl Params,
        read_row: impl FnMut(&Row) -> Result<T>,
    ) -> Result<C> {
        self.connection.prepare_cached(sql)?.query_and_then(params, read_row)?.collect()
    }
}

/// Serialises `value` for a JSON column, or a list for `json_each`.
fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("plain data can be serialised")
}
