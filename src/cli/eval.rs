//! `eval`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::output::Output;
use crate::config::Config;
use crate::database::Store;
use crate::evaluation;
use crate::evaluation::{DescriptorFilter, EvaluationOptions};

#[derive(clap::Args)]
pub struct Eval {
    /// Use only descriptors of this kind. Kinds combine, as in `--only non-neural,photos`
    #[arg(long, value_name = "KIND", value_delimiter = ',')]
    only: Vec<DescriptorFilter>,
    /// Decides which photos are kept for the test
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// How many of a concept's marked blocks its metric learns from
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u16).range(1..))]
    example_blocks: u16,
    /// Where the HTML report goes [default: beside the database]
    #[arg(long, value_name = "FILE.html", value_parser = html_file)]
    report: Option<PathBuf>,
}

impl Eval {
    pub fn run(self, config: &Config, output: &mut Output) -> Result<()> {
        let options =
            EvaluationOptions { only: self.only, seed: self.seed, example_blocks: self.example_blocks.into() };
        let evaluation = evaluation::run_evaluation(config, &Store::open(&config.database)?, &options)?;
        let report = self.report.unwrap_or_else(|| config.get_report_path());
        save(&report, &evaluation.render_html()).with_context(|| format!("writing {}", report.display()))?;
        log::info!("the report is {}", report.display());
        if output.json {
            return output.print_object(&evaluation);
        }
        output.print_line(evaluation.format_summary())?;
        for table in evaluation.create_tables() {
            output.print_line("")?;
            output.print_line(table.title)?;
            table.rows.iter().try_for_each(|row| output.print_cells(row))?;
        }
        Ok(())
    }
}

/// Checked before the work, and so that a slip cannot overwrite a photo.
fn html_file(name: &str) -> Result<PathBuf> {
    let path = std::path::absolute(name)?;
    anyhow::ensure!(
        path.extension().is_some_and(|extension| extension == "html" || extension == "htm"),
        "the name must end in .html"
    );
    anyhow::ensure!(path.parent().is_some_and(Path::is_dir), "its folder does not exist");
    Ok(path)
}

fn save(path: &Path, html: &str) -> std::io::Result<()> {
    let mut file = crate::platform::permissions::create_private_file(path)?;
    file.set_len(0)?;
    file.write_all(html.as_bytes())
}
