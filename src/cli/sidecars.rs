//! `sidecars`.

use anyhow::{Result, ensure};
use photogloss_media::export::Change;

use super::output::Output;
use crate::config::Config;
use crate::database::Store;
use crate::platform::text::format_count;
use crate::sidecars::{ExportJob, ExportReport, export_library};

#[derive(clap::Subcommand)]
pub enum Sidecars {
    /// Write each photo's annotations into its sidecar, under the keyword root `photogloss`
    Write(Options),
    /// Take those keywords out again
    Remove(Options),
}

#[derive(clap::Args)]
pub struct Options {
    /// List the sidecars that would change, and change none
    #[arg(long)]
    dry_run: bool,
}

impl Sidecars {
    pub fn run(self, config: &Config, output: &mut Output) -> Result<()> {
        let (job, dry_run) = match self {
            Self::Write(Options { dry_run }) => (ExportJob::Write { dry_run }, dry_run),
            Self::Remove(Options { dry_run }) => {
                ensure!(
                    dry_run || !config.sidecars.write,
                    "they would be written again; first set `sidecars.write = false`"
                );
                (ExportJob::Remove { dry_run }, dry_run)
            }
        };
        let ExportReport { changes, failures } =
            export_library(config, &Store::open(&config.database)?, job, &false.into())?;
        output
            .print_list(&changes, &[], |Change { sidecar, outcome }| vec![outcome.as_str().into(), sidecar.clone()])?;
        let verb = if dry_run { "would change" } else { "changed" };
        log::info!("{verb} {}", format_count(changes.len(), "sidecar"));
        ensure!(failures == 0, "the sidecars of {} had to be left as they are", format_count(failures, "photo"));
        Ok(())
    }
}
