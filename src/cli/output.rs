//! Standard output: aligned columns for people, or JSON lines for programs.

use std::fmt::Display;
use std::io::{BufWriter, Stdout, Write, stdout};

use anyhow::Result;
use serde::Serialize;
use tabwriter::TabWriter;

use crate::platform::text::{escape_control_characters, escape_json_controls};

pub struct Output {
    pub json: bool,
    writer: TabWriter<BufWriter<Stdout>>,
}

impl Output {
    pub fn new(json: bool) -> Self {
        Self { json, writer: TabWriter::new(BufWriter::new(stdout())).minwidth(0) }
    }

    /// Cells are aligned with those of the rows around them, up to a row of one cell.
    pub fn print_cells(&mut self, cells: impl IntoIterator<Item: Display>) -> Result<()> {
        let cells: Vec<String> = cells.into_iter().map(|cell| escape_control_characters(&cell.to_string())).collect();
        Ok(writeln!(self.writer, "{}", cells.join("\t").trim_end())?)
    }

    pub fn print_row(&mut self, cells: &[&dyn Display]) -> Result<()> {
        self.print_cells(cells)
    }

    pub fn print_line(&mut self, text: impl Display) -> Result<()> {
        self.print_row(&[&text])
    }

    pub fn print_object(&mut self, object: &impl Serialize) -> Result<()> {
        Ok(writeln!(self.writer, "{}", escape_json_controls(&serde_json::to_string(object)?))?)
    }

    /// One object or one row for each item. An empty header is left out.
    pub fn print_list<T: Serialize>(
        &mut self,
        items: &[T],
        header: &[&str],
        get_cells: impl Fn(&T) -> Vec<String>,
    ) -> Result<()> {
        if self.json {
            return items.iter().try_for_each(|item| self.print_object(item));
        }
        if !header.is_empty() {
            self.print_cells(header)?;
        }
        items.iter().try_for_each(|item| self.print_cells(get_cells(item)))
    }

    pub fn finish(mut self) -> Result<()> {
        Ok(self.writer.flush()?)
    }
}

/// Formats `number` with `precision` decimals. `None` gives an empty string.
pub fn format_decimals(number: Option<f64>, precision: usize) -> String {
    number.map_or(String::new(), |number| format!("{number:.precision$}"))
}
