//! `folders`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::output::Output;
use crate::config::Config;
use crate::daemon::status::RootStatus;
use crate::database::Store;
use crate::labels::backup;
use crate::platform::paths::resolve_real_path;
use crate::platform::text::format_count;
use crate::scanner::erasure::remove_unused_thumbnails;
use crate::scanner::exclusions::Exclusions;
use crate::scanner::roots::list_outermost_roots;
use crate::scanner::scan::{Depth, Scanner};

#[derive(clap::Args)]
pub struct Folders {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Tell photogloss that a folder, or a disk with folders on it, is now at another path. It moves no file
    Move { old: PathBuf, new: PathBuf },
    /// Forget a folder, and erase what is stored of its photos, labels included. The photos stay as they are
    ///
    /// Annotations that were written into sidecars stay too, unless you run `photogloss sidecars remove` first. So do
    /// the backups of earlier days.
    Remove {
        folder: PathBuf,
        /// Erase its labels without asking
        #[arg(long, short)]
        yes: bool,
    },
}

impl Folders {
    pub fn run(self, config: &Config, output: &mut Output) -> Result<()> {
        let mut store = Store::open(&config.database)?;
        match self.action {
            None => output.print_list(&RootStatus::list_all(&store)?, &[], |folder| {
                vec![folder.path.clone(), format_root_status(folder)]
            }),
            Some(Action::Move { old, new }) => {
                move_directory(config, &store, &resolve_stored_path(&store, &old)?, &new)
            }
            Some(Action::Remove { folder, yes }) => {
                let root = resolve_stored_path(&store, &folder)?;
                remove_root(config, &mut store, &root, yes)
            }
        }
    }
}

/// A stored path may have become a link since, so it is preferred to its target.
fn resolve_stored_path(store: &Store, path: &Path) -> Result<PathBuf> {
    let as_typed: PathBuf = std::path::absolute(path)?.components().collect();
    let is_stored = store.roots().list()?.iter().any(|root| root.path.starts_with(&as_typed));
    if is_stored { Ok(as_typed) } else { resolve_real_path(path) }
}

fn move_directory(config: &Config, store: &Store, source: &Path, destination: &Path) -> Result<()> {
    let destination = resolve_real_path(destination)?;
    let (source_text, destination_text) = (source.display(), destination.display());
    let roots = store.roots().list()?;
    ensure!(
        roots.iter().any(|root| root.path.starts_with(source) || source.starts_with(&root.path)),
        "{source_text} is not one of the remembered folders; `photogloss folders` lists them"
    );
    ensure!(destination.is_dir(), "{destination_text} is not a folder");
    ensure!(
        !source.starts_with(&destination) && !destination.starts_with(source),
        "one of {source_text} and {destination_text} contains the other; `photogloss index` finds photos that moved \
         within a folder"
    );
    let relocate = |path: &Path| Some(destination.join(path.strip_prefix(source).ok()?));
    let samples: Vec<PathBuf> =
        store.relocation().sample_photo_paths(source)?.iter().filter_map(|path| relocate(path)).collect();
    ensure!(
        samples.is_empty() || samples.iter().any(|path| path.exists()),
        "{destination_text} does not hold the photos of {source_text}: there is no {}",
        samples[0].display()
    );
    let exclusions = Exclusions::new(config, store)?;
    if let Some(pattern) = exclusions.find_pattern_lost_by_move(source, &destination) {
        anyhow::bail!(
            "`library.exclude` has `{pattern}`, which would no longer match; first add its path in {destination_text}"
        );
    }
    store.write_durably(|| {
        store.relocation().move_directory(source, &destination)?;
        let is_in_root = store.roots().list()?.iter().any(|root| destination.starts_with(&root.path));
        let was_in_root = roots.iter().any(|root| source.starts_with(&root.path));
        if was_in_root && !is_in_root { store.roots().add(&destination) } else { Ok(()) }
    })?;
    let exclusions = Exclusions::new(config, store)?;
    let mut scanner = Scanner::new(store, &exclusions)?;
    for root in list_outermost_roots(store)? {
        let top = [&root, &destination].into_iter().find(|top| top.starts_with(&root) && top.starts_with(&destination));
        top.map(|top| scanner.scan(top, Depth::Tree)).transpose()?;
    }
    backup::refresh_backup(config, store)?;
    log::info!("moved {source_text} to {destination_text}");
    Ok(())
}

fn remove_root(config: &Config, store: &mut Store, root: &Path, is_confirmed: bool) -> Result<()> {
    ensure!(
        store.roots().list()?.iter().any(|stored| stored.path == root),
        "{} is not one of the remembered folders; `photogloss folders` lists them",
        root.display()
    );
    let label_count = store.roots().count_labels(root)?;
    if label_count > 0 && !is_confirmed {
        let warning = format!(
            "removing {} erases {}, also from today's backup. If its photos have moved, `photogloss folders move OLD \
             NEW` keeps them",
            root.display(),
            format_count(label_count, "label")
        );
        super::confirmation::confirm_erasure(&warning)?;
    }
    let picture_count = store.roots().purge(root)?;
    remove_unused_thumbnails(config, store)?;
    backup::refresh_backup(config, store)?;
    store.concepts().delete_unused()?;
    log::info!(
        "removed {}, with {} and {}",
        root.display(),
        format_count(picture_count, "photo"),
        format_count(label_count, "label")
    );
    store.vacuum().context("traces of it may be left in the database's files")
}

pub fn format_root_status(folder: &RootStatus) -> String {
    let photos = format_count(folder.photos, "photo");
    match (&folder.polled, folder.online) {
        (_, false) => format!("{photos}, offline"),
        (Some(why), true) => format!("{photos}; changes are found by rescanning, as {why}"),
        (None, true) => photos,
    }
}
