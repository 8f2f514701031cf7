//! Queries on a library's database, through a separate SQLite connection.

use rusqlite::types::{FromSql, Value};

use super::{Library, wait_until};

impl Library {
    fn open_connection(&self) -> rusqlite::Connection {
        rusqlite::Connection::open_with_flags(&self.database, rusqlite::OpenFlags::SQLITE_OPEN_READ_WRITE).unwrap()
    }

    /// Returns each row as its cells joined by `|`, with paths relative to `photos/`.
    pub fn query_rows(&self, sql: &str) -> Vec<String> {
        let connection = self.open_connection();
        let mut statement = connection.prepare(sql).unwrap();
        let column_count = statement.column_count();
        let format_cell = |value| match value {
            Value::Null => String::new(),
            Value::Integer(number) => number.to_string(),
            Value::Real(number) => number.to_string(),
            Value::Text(text) => self.strip_photos_directory(&text),
            Value::Blob(bytes) => format!("{bytes:?}"),
        };
        let format_row = |row: &rusqlite::Row| {
            Ok((0..column_count).map(|index| format_cell(row.get_unwrap(index))).collect::<Vec<_>>().join("|"))
        };
        statement.query_map([], format_row).unwrap().map(Result::unwrap).collect()
    }

    pub fn query_value<T: FromSql>(&self, sql: &str) -> T {
        self.open_connection().query_row(sql, [], |row| row.get(0)).unwrap()
    }

    /// Returns the sorted names of the photos annotated with `concept`.
    pub fn list_annotated_photos(&self, concept: &str) -> Vec<String> {
        self.query_rows(&format!("SELECT path FROM annotations WHERE concept = '{concept}' ORDER BY path"))
    }

    /// Returns the total number of feature extractions by the toy plugin.
    pub fn count_toy_extractions(&self) -> i64 {
        self.query_value("SELECT photos FROM descriptor WHERE name = 'toy' AND status = 'active'")
    }

    /// Returns the total number of extractions of `texture-lbp`, which is built in and needs no plugin file.
    pub fn count_texture_extractions(&self) -> i64 {
        self.query_value("SELECT photos FROM descriptor WHERE name = 'texture-lbp'")
    }

    /// Waits until `sql` returns `expected_rows`.
    #[track_caller]
    pub fn wait_for_rows(&self, sql: &str, expected_rows: &[&str]) {
        let mut previous_rows = None;
        wait_until(&format!("{sql} returns {expected_rows:?}"), || {
            let actual_rows = self.query_rows(sql);
            if previous_rows.replace(actual_rows.clone()).is_none_or(|previous_rows| previous_rows != actual_rows) {
                println!("{sql} returned {actual_rows:?}");
            }
            actual_rows == expected_rows
        });
    }

    /// Waits until `names` are exactly the photos that are online and have features.
    pub fn wait_for_photos(&self, names: &[&str]) {
        self.wait_for_rows(
            "SELECT path FROM photos WHERE online AND id IN (SELECT photo_id FROM features) ORDER BY 1",
            names,
        );
    }

    /// Waits until `names` are exactly the photos with a positive label for the concept `mine`.
    pub fn wait_for_labelled_photos(&self, names: &[&str]) {
        self.wait_for_rows("SELECT path FROM labels WHERE concept = 'mine' AND present ORDER BY 1", names);
    }
}
