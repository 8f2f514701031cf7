//! `label`.

use std::fs::File;
use std::io::{Write, stdin, stdout};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use photogloss_sdk::BLOCKS;

use crate::config::Config;
use crate::database::{LabelValue, PictureId, Store};
use crate::indexing::finder::PhotoFinder;
use crate::labels;
use crate::labels::import::{ImportOptions, import_sheet};
use crate::labels::{Label as NewLabel, backup, export_labels, spreadsheet};
use crate::platform::text::{escape_if_terminal, format_count};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("what").required(true).args(["concept", "import", "export"]))]
pub struct Label {
    /// Any name. A new one makes a new concept
    #[arg(requires = "photos")]
    concept: Option<String>,
    #[arg(value_name = "PHOTO")]
    photos: Vec<PathBuf>,
    /// The photos do not show it
    #[arg(long, requires = "concept", conflicts_with_all = ["import", "export"])]
    no: bool,
    /// Take back what you said before
    #[arg(long, requires = "concept", conflicts_with_all = ["no", "import", "export"])]
    clear: bool,
    /// Only these blocks of the 4 × 4 grid: 0 to 15, row by row
    #[arg(long, conflicts_with_all = ["import", "export"], value_delimiter = ',')]
    #[arg(value_parser = clap::value_parser!(u8).range(..BLOCKS as i64))]
    blocks: Vec<u8>,
    /// Read labels from a CSV file with the columns path,concept,present[,block], or with - from standard input
    #[arg(long, value_name = "FILE")]
    import: Option<PathBuf>,
    /// With --import: leave out photos that are not found. A backup is always read this way
    #[arg(long, requires = "import", conflicts_with_all = ["concept", "export"])]
    skip_missing: bool,
    /// Write your labels to such a file, or with - to standard output
    #[arg(long, value_name = "FILE")]
    export: Option<PathBuf>,
}

impl Label {
    pub fn run(self, config: &Config) -> Result<()> {
        let store = Store::open(&config.database)?;
        if let Some(file) = &self.export {
            return export(&store, file);
        }
        let label_count = match &self.import {
            Some(file) => import(config, &store, file, self.skip_missing)
                .with_context(|| format!("nothing was imported from {}", file.display()))?,
            None => {
                let mut finder = PhotoFinder::new(&store, config);
                let labels: Vec<_> = self
                    .photos
                    .iter()
                    .map(|photo| Ok(self.label(finder.find_picture(photo)?)))
                    .collect::<Result<_>>()?;
                labels::apply_labels(config, &store, &labels).map(|()| labels.len())?
            }
        };
        if let Some(name) = &self.concept {
            for namesake in store.concepts().list_namesakes(name)? {
                log::warn!("`{name}` is not the same concept as `{namesake}`");
            }
        }
        super::backup::refresh_after_change(config, &store);
        let has_daemon = crate::daemon::locks::find_daemon_process(config).is_some();
        let next = if has_daemon { "" } else { "; `photogloss learn` updates the annotations" };
        log::info!("{} {}{next}", if self.clear { "cleared" } else { "stored" }, format_count(label_count, "label"));
        Ok(())
    }

    fn label(&self, picture: PictureId) -> NewLabel {
        NewLabel {
            concept: self.concept.clone().unwrap_or_default(),
            picture,
            answer: match (self.clear, self.no) {
                (true, _) => LabelValue::Clear,
                (_, true) => LabelValue::No,
                _ => LabelValue::Yes,
            },
            blocks: self.blocks.iter().fold(0, |blocks, block| blocks | 1 << block),
        }
    }
}

/// Returns how many labels were stored.
fn import(config: &Config, store: &Store, file: &Path, skip_missing: bool) -> Result<usize> {
    let mut sheet = if file.as_os_str() == "-" {
        spreadsheet::read_sheet(stdin())
    } else {
        spreadsheet::read_sheet(File::open(file)?)
    }?;
    // A backup from database format 2 may have only the usual columns.
    sheet.is_backup |= backup::is_backup(file);
    let options = ImportOptions { base_directory: file.parent().unwrap_or(file), skip_missing };
    let report = import_sheet(config, store, &sheet, &options)?;
    if let Some(first) = report.skipped.first() {
        log::warn!("left out {}, first because {first:#}", format_count(report.skipped.len(), "photo"));
    }
    if let Some(first) = report.absent_paths.first() {
        let photos = format_count(report.absent_paths.len(), "photo");
        log::warn!(
            "the library lacks {photos}, such as {first}; the labels are stored, and apply once a photo is indexed"
        );
    }
    Ok(report.label_count)
}

fn export(store: &Store, file: &Path) -> Result<()> {
    let mut sheet = export_labels(store)?;
    if file.as_os_str() == "-" {
        for row in &mut sheet.labels {
            row.path = escape_if_terminal(&row.path).into_owned();
        }
        return Ok(stdout().write_all(&sheet.to_csv()?)?);
    }
    spreadsheet::save_csv(&sheet.to_csv()?, file).with_context(|| format!("writing {}", file.display()))?;
    log::info!("wrote {} to {}", format_count(sheet.labels.len(), "label"), file.display());
    Ok(())
}
