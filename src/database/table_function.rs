//! Table-valued functions of the form `name(text [, photo_id])`, whose rows are computed as they are read.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::ffi::{CStr, CString, c_int};
use std::sync::{Arc, Mutex, PoisonError};

use rusqlite::types::Null;
use rusqlite::vtab::IndexConstraintOp::SQLITE_INDEX_CONSTRAINT_EQ;
use rusqlite::vtab::{Context, Filters, IndexInfo, Module, VTab, VTabConnection, VTabCursor};
use rusqlite::{Connection, Error, Result, ffi};
use serde_json::Value;

use super::{FileId, PhotoSelection};

/// The hidden columns come first, so that they have these indices in every function.
const TEXT_ARGUMENT: c_int = 0;
const PHOTO_ARGUMENT: c_int = 1;
const PHOTO_ID_COLUMN: c_int = 2;
const PATH_COLUMN: c_int = 3;

/// Returns the visible columns of the rows for a text argument and some photos. If the selection is
/// `PhotoSelection::After`, it is called again with the last row's photo until it returns no rows.
pub type RowProvider = Box<dyn FnMut(&str, &PhotoSelection) -> anyhow::Result<Vec<Vec<Value>>> + Send>;

pub(super) struct TableFunction {
    /// The declarations of the columns after `photo_id` and `path`.
    pub columns: &'static str,
    /// The error message for a call without arguments.
    pub usage: &'static str,
    pub provider: Mutex<RowProvider>,
}

impl TableFunction {
    pub fn register(self, connection: &Connection, name: &CStr) -> Result<()> {
        const MODULE: Module<FunctionTable> = Module::eponymous_only_module();
        connection.create_module(name, &MODULE, Some(Arc::new(self)))
    }
}

#[repr(C)]
struct FunctionTable {
    base: ffi::sqlite3_vtab,
    function: Arc<TableFunction>,
}

// SAFETY: only SQLite uses the pointers in `base`, under its connection's rules.
unsafe impl Send for FunctionTable {}

// SAFETY: the struct is `repr(C)`, and starts with `sqlite3_vtab`.
unsafe impl VTab for FunctionTable {
    type Aux = Arc<TableFunction>;
    type Cursor<'a> = FunctionCursor<'a>;

    fn connect(
        _: &mut VTabConnection,
        function: Option<&Self::Aux>,
        _: &str,
        _: &str,
        _: &str,
        _: &[&str],
    ) -> Result<(Cow<'static, CStr>, Self)> {
        let function = function.expect("the module is registered with one").clone();
        let columns = "text_argument HIDDEN, photo_argument HIDDEN, photo_id INTEGER, path TEXT";
        let declaration = CString::new(format!("CREATE TABLE x({columns}, {})", function.columns))?;
        Ok((declaration.into(), Self { base: ffi::sqlite3_vtab::default(), function }))
    }

    /// Passes `filter` the text, and a photo's id or path if the query has one. The index number is its column.
    fn best_index(&self, info: &mut IndexInfo) -> Result<bool> {
        let find_constraint = |column| {
            let mut constraints = info.constraints();
            constraints.position(|constraint| {
                constraint.column() == column
                    && constraint.is_usable()
                    && constraint.operator() == SQLITE_INDEX_CONSTRAINT_EQ
            })
        };
        let has_constraint = |column| info.constraints().any(|constraint| constraint.column() == column);
        if !has_constraint(TEXT_ARGUMENT) {
            return Err(Error::ModuleError(self.function.usage.into()));
        }
        let photo_columns = [PHOTO_ARGUMENT, PHOTO_ID_COLUMN, PATH_COLUMN];
        let photo_columns = &photo_columns[..if has_constraint(PHOTO_ARGUMENT) { 1 } else { 3 }];
        let photo = photo_columns.iter().find_map(|&column| Some((column, find_constraint(column)?)));
        let Some(text) = find_constraint(TEXT_ARGUMENT).filter(|_| photo.is_some() || photo_columns.len() > 1) else {
            return Ok(false);
        };
        for (argument, constraint) in (1..).zip([text].into_iter().chain(photo.map(|(_, constraint)| constraint))) {
            info.constraint_usage(constraint).set_argv_index(argument);
            info.constraint_usage(constraint).set_omit(true);
        }
        info.set_idx_num(photo.map_or(TEXT_ARGUMENT, |(column, _)| column));
        info.set_estimated_cost(if photo.is_some() { 10.0 } else { 1e9 });
        Ok(true)
    }

    fn open(&self) -> Result<FunctionCursor<'_>> {
        Ok(FunctionCursor {
            base: ffi::sqlite3_vtab_cursor::default(),
            table: self,
            text: String::new(),
            rows: VecDeque::new(),
            next_selection: None,
            row_id: 0,
        })
    }
}

#[repr(C)]
struct FunctionCursor<'a> {
    base: ffi::sqlite3_vtab_cursor,
    table: &'a FunctionTable,
    text: String,
    /// The first is the current row.
    rows: VecDeque<Vec<Value>>,
    next_selection: Option<PhotoSelection>,
    row_id: i64,
}

impl FunctionCursor<'_> {
    fn fetch_rows_if_empty(&mut self) -> Result<()> {
        let Some(selection) = self.next_selection.take_if(|_| self.rows.is_empty()) else { return Ok(()) };
        let mut provider = self.table.function.provider.lock().unwrap_or_else(PoisonError::into_inner);
        self.rows = provider(&self.text, &selection).map_err(|error| Error::ModuleError(format!("{error:#}")))?.into();
        if let PhotoSelection::After(_) = selection {
            self.next_selection =
                self.rows.back().and_then(|row| row[0].as_i64()).map(FileId).map(PhotoSelection::After);
        }
        Ok(())
    }
}

// SAFETY: the struct is `repr(C)`, and starts with `sqlite3_vtab_cursor`.
unsafe impl VTabCursor for FunctionCursor<'_> {
    fn filter(&mut self, photo_column: c_int, _: Option<&CStr>, arguments: &Filters) -> Result<()> {
        let selection = match photo_column {
            TEXT_ARGUMENT => Some(PhotoSelection::After(FileId(0))),
            PATH_COLUMN => arguments.get::<Option<_>>(1)?.map(PhotoSelection::Path),
            _ => arguments.get::<Option<_>>(1)?.map(PhotoSelection::Id),
        };
        (self.text, self.next_selection) = arguments.get::<Option<_>>(0)?.zip(Some(selection)).unwrap_or_default();
        self.rows.clear();
        self.fetch_rows_if_empty()
    }

    fn next(&mut self) -> Result<()> {
        self.rows.pop_front();
        self.row_id += 1;
        self.fetch_rows_if_empty()
    }

    fn eof(&self) -> bool {
        self.rows.is_empty()
    }

    fn column(&self, context: &mut Context, column: c_int) -> Result<()> {
        match usize::try_from(column - PHOTO_ID_COLUMN).ok().and_then(|index| self.rows[0].get(index)) {
            Some(Value::String(text)) => context.set_result(text),
            Some(Value::Bool(value)) => context.set_result(value),
            Some(Value::Number(number)) if number.is_f64() => context.set_result(number.as_f64()),
            Some(Value::Number(number)) => context.set_result(number.as_i64()),
            _ => context.set_result(Null),
        }
    }

    fn rowid(&self) -> Result<i64> {
        Ok(self.row_id)
    }
}
