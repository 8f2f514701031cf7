//! Runs the user's read-only SQL.

use std::path::Path;

use anyhow::{Context, Result, bail};
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::types::ValueRef;
use serde_json::Value;

use super::{SqlFunctions, Store};

/// Runs one statement, and passes its column names and then each row to `on_row`.
pub fn run_read_only_query(
    database: &Path,
    sql: &str,
    functions: SqlFunctions,
    mut on_row: impl FnMut(Vec<Value>) -> Result<()>,
) -> Result<()> {
    let mut connection = Store::open(database)?.connection;
    functions.register(&connection)?;
    connection.pragma_update(None, "query_only", true)?;
    connection.authorizer(Some(|context: AuthContext| match context.action {
        AuthAction::Attach { .. } => Authorization::Deny,
        _ => Authorization::Allow,
    }))?;
    let mut statement = connection.prepare(sql).context("in the query")?;
    if !statement.readonly() || statement.column_count() == 0 {
        bail!("`sql` only reads: give it a SELECT");
    }
    let column_count = statement.column_count();
    on_row(statement.column_names().map(Value::from).collect())?;
    let mut rows = statement.query([])?;
    while let Some(row) = rows.next()? {
        on_row((0..column_count).map(|index| convert_to_json(row.get_ref_unwrap(index))).collect())?;
    }
    Ok(())
}

pub(super) fn convert_to_json(value: ValueRef) -> Value {
    match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) => number.into(),
        ValueRef::Text(text) => String::from_utf8_lossy(text).into(),
        ValueRef::Blob(bytes) => bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>().into(),
    }
}
