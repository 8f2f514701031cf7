//! `sql`.

use anyhow::Result;
use serde_json::{Map, Value};

use super::output::Output;
use super::sql_functions::create_sql_functions;
use crate::config::Config;
use crate::database::run_read_only_query;
use crate::labels::spreadsheet::escape_formula;
use crate::platform::text::escape_if_terminal;

#[derive(clap::Args)]
pub struct Sql {
    /// One SELECT statement
    query: String,
    /// Print CSV
    #[arg(long, conflicts_with = "json")]
    csv: bool,
}

impl Sql {
    pub fn run(self, config: &Config, output: &mut Output) -> Result<()> {
        let mut csv = csv::Writer::from_writer(std::io::stdout());
        let mut columns: Option<Vec<String>> = None;
        run_read_only_query(&config.database, &self.query, create_sql_functions(config), |row| match &columns {
            _ if self.csv => Ok(csv.write_record(
                row.iter().map(|value| format_cell(value, |text| escape_formula(&escape_if_terminal(text)))),
            )?),
            _ if !output.json => output.print_cells(row.iter().map(|value| format_cell(value, str::to_owned))),
            Some(columns) => output.print_object(&columns.iter().cloned().zip(row).collect::<Map<_, _>>()),
            None => {
                columns = Some(row.iter().map(|name| format_cell(name, str::to_owned)).collect());
                Ok(())
            }
        })?;
        Ok(csv.flush()?)
    }
}

fn format_cell(value: &Value, format_text: fn(&str) -> String) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(value) => format_text(value),
        number => number.to_string(),
    }
}
