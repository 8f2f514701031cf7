//! The functions that `photogloss sql` adds to SQLite.

use std::cell::RefCell;
use std::f64::consts::PI;

use anyhow::Result;
use rusqlite::Connection;
use rusqlite::functions::{Context, FunctionFlags};
use rusqlite::types::ValueRef;

use super::FileId;
use super::table_function::{RowProvider, TableFunction};

/// Returns `None` if either photo has no vector.
pub type SimilarityProvider = Box<dyn FnMut(FileId, FileId) -> Result<Option<f64>> + Send>;

pub struct SqlFunctions {
    pub scores: RowProvider,
    pub search: RowProvider,
    pub similarity: SimilarityProvider,
}

type MathFunction = fn(&[f64]) -> f64;

/// The name, argument count and body of SQLite's mathematical functions, which the bundled build leaves out.
const MATH_FUNCTIONS: [(&str, i32, MathFunction); 30] = [
    ("acos", 1, |values| values[0].acos()),
    ("acosh", 1, |values| values[0].acosh()),
    ("asin", 1, |values| values[0].asin()),
    ("asinh", 1, |values| values[0].asinh()),
    ("atan", 1, |values| values[0].atan()),
    ("atan2", 2, |values| values[0].atan2(values[1])),
    ("atanh", 1, |values| values[0].atanh()),
    ("ceil", 1, |values| values[0].ceil()),
    ("ceiling", 1, |values| values[0].ceil()),
    ("cos", 1, |values| values[0].cos()),
    ("cosh", 1, |values| values[0].cosh()),
    ("degrees", 1, |values| values[0].to_degrees()),
    ("exp", 1, |values| values[0].exp()),
    ("floor", 1, |values| values[0].floor()),
    ("ln", 1, |values| values[0].ln()),
    ("log", 1, |values| values[0].log10()),
    ("log", 2, |values| values[1].log(values[0])),
    ("log10", 1, |values| values[0].log10()),
    ("log2", 1, |values| values[0].log2()),
    ("mod", 2, |values| values[0] % values[1]),
    ("pi", 0, |_| PI),
    ("pow", 2, |values| values[0].powf(values[1])),
    ("power", 2, |values| values[0].powf(values[1])),
    ("radians", 1, |values| values[0].to_radians()),
    ("sin", 1, |values| values[0].sin()),
    ("sinh", 1, |values| values[0].sinh()),
    ("sqrt", 1, |values| values[0].sqrt()),
    ("tan", 1, |values| values[0].tan()),
    ("tanh", 1, |values| values[0].tanh()),
    ("trunc", 1, |values| values[0].trunc()),
];

impl SqlFunctions {
    pub(super) fn register(self, connection: &Connection) -> Result<()> {
        let scores = TableFunction {
            columns: "concept TEXT, expert TEXT, weight REAL, score REAL, fused_score REAL, confidence REAL,
                      annotated INTEGER, decision TEXT",
            usage: "`scores` needs a concept, as in scores('dog')",
            provider: self.scores.into(),
        };
        scores.register(connection, c"scores")?;
        let search = TableFunction {
            columns: "rank INTEGER, score REAL, reasons TEXT, stack_size INTEGER, video_offset_seconds REAL",
            usage: "`search` needs a query, as in search('dog 2019')",
            provider: self.search.into(),
        };
        search.register(connection, c"search")?;
        let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC;
        let similarity = RefCell::new(self.similarity);
        connection.create_scalar_function("similarity", 2, flags, move |context| {
            let Some((first, second)) = context.get::<Option<_>>(0)?.zip(context.get(1)?) else { return Ok(None) };
            similarity.borrow_mut()(first, second).map_err(|error| rusqlite::Error::UserFunctionError(error.into()))
        })?;
        for (name, argument_count, function) in MATH_FUNCTIONS {
            connection.create_scalar_function(name, argument_count, flags, move |context| {
                Ok(read_numbers(context).map(|values| function(&values)).filter(|result| result.is_finite()))
            })?;
        }
        Ok(())
    }
}

/// `None` if any argument is not a number.
fn read_numbers(context: &Context) -> Option<Vec<f64>> {
    let read_number = |index| match context.get_raw(index) {
        ValueRef::Integer(number) => Some(number as f64),
        ValueRef::Real(number) => Some(number),
        other => other.as_str().ok()?.trim().parse().ok(),
    };
    (0..context.len()).map(read_number).collect()
}
