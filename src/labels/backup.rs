//! Copies of the labels and of all other user input, as CSV: one for each day on which they changed.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::content_key::ContentKey;
use super::spreadsheet::{LabelRow, Sheet, read_sheet, save_csv};
use crate::config::Config;
use crate::database::{StateKey, Store, is_marked_damaged};
use crate::platform::lock::Lock;
use crate::platform::path_text::path_from_text;
use crate::platform::permissions::{chown_to_directory_owner, create_private_directory};

const BACKUP_SUFFIX: &str = ".backup.csv";
const MAX_BACKUP_COUNT: usize = 30;

pub fn is_backup(file: &Path) -> bool {
    file.to_string_lossy().ends_with(BACKUP_SUFFIX)
}

/// Writes today's backup, unless the latest says the same or the database is known to be damaged.
pub fn refresh_backup(config: &Config, store: &Store) -> Result<()> {
    if is_marked_damaged(&config.database) {
        return Ok(());
    }
    let _lock = lock_backups(config)?;
    write_backup(config, store)
        .with_context(|| format!("backing up the labels into {}", config.get_backup_directory().display()))
}

/// Deletes all but the latest backups, provided that the database has passed its integrity check within a day.
pub fn remove_expired(config: &Config, store: &Store) -> Result<()> {
    if store.is_integrity_check_due()? {
        return Ok(());
    }
    Ok(list_backups(config, &format_own_suffix(store)?).iter().skip(MAX_BACKUP_COUNT).try_for_each(fs::remove_file)?)
}

/// Takes excluded paths out of every backup, in the rows that also identify their photo by content.
pub fn erase_paths(config: &Config, mut is_excluded: impl FnMut(&Path) -> bool) -> Result<()> {
    rewrite_backups(config, |sheet| {
        let rows = sheet.labels.iter_mut().filter(|row| row.key.is_some() && !row.path.is_empty());
        rows.filter(|row| is_excluded(&path_from_text(&row.path))).for_each(|row| row.path.clear());
    })
}

/// Applies `edit` to every backup, and saves those that it changes.
pub fn rewrite_backups(config: &Config, mut edit: impl FnMut(&mut Sheet)) -> Result<()> {
    let _lock = lock_backups(config)?;
    for path in list_backups(config, BACKUP_SUFFIX) {
        let modified = path.metadata()?.modified()?;
        let Ok(mut sheet) = read_sheet(File::open(&path)?) else { continue };
        let old_csv = sheet.to_csv()?;
        edit(&mut sheet);
        if let Some(csv) = Some(sheet.to_csv()?).filter(|csv| *csv != old_csv) {
            save_backup(&csv, &path)?;
            // The modification time orders the backups.
            File::open(&path)?.set_modified(modified)?;
        }
    }
    Ok(())
}

fn lock_backups(config: &Config) -> Result<Lock> {
    Lock::acquire(&config.get_database_sibling("backup-lock"))
}

fn write_backup(config: &Config, store: &Store) -> Result<()> {
    let (sheet, suffix) = (store.read_snapshot(|| create_sheet(store))?, format_own_suffix(store)?);
    let (csv, latest) = (sheet.to_csv()?, list_backups(config, &suffix).into_iter().next());
    let is_empty = sheet.labels.is_empty() && sheet.concepts.is_empty() && sheet.searches.is_empty();
    if latest.map_or(is_empty, |latest| fs::read(latest).is_ok_and(|bytes| bytes == csv)) {
        return Ok(());
    }
    let today = jiff::tz::TimeZone::system().to_datetime(jiff::Timestamp::now()).date();
    create_private_directory(&config.get_backup_directory())?;
    save_backup(&csv, &config.get_backup_directory().join(format!("{}{today}{suffix}", format_name_prefix(config))))?;
    remove_expired(config, store)
}

fn save_backup(csv: &[u8], path: &Path) -> Result<()> {
    save_csv(csv, path).map(|()| chown_to_directory_owner(path))
}

fn create_sheet(store: &Store) -> Result<Sheet> {
    let (mut labels, mut last_key) = (Vec::new(), None);
    for label in store.backups().list_labels()? {
        // The labels of one picture are consecutive.
        if last_key.as_ref().is_none_or(|(picture, _)| *picture != label.picture) {
            last_key = Some((label.picture, ContentKey::read(store, label.picture)?));
        }
        labels.push(LabelRow { key: last_key.as_ref().map(|(_, key)| key.clone()), ..label.into() });
    }
    for (picture, path) in store.backups().list_unstacked()? {
        let (path, key) = (path.unwrap_or_default(), Some(ContentKey::read(store, picture)?));
        labels.push(LabelRow { path, key, is_unstacked: true, ..LabelRow::default() });
    }
    let (concepts, searches) = (store.backups().list_concept_changes()?, store.saved_searches().list()?);
    Ok(Sheet { labels, concepts, searches, is_backup: true })
}

/// A database that takes a damaged one's place has another identity, and so leaves that one's backups alone.
fn format_own_suffix(store: &Store) -> Result<String> {
    Ok(format!("-{:08x}{BACKUP_SUFFIX}", store.state().get(StateKey::Identity)? as u32))
}

/// The latest backup of this database, or of an earlier one of its name.
pub fn find_latest(config: &Config) -> Option<PathBuf> {
    list_backups(config, BACKUP_SUFFIX).into_iter().next()
}

/// The backups whose name ends in `suffix`, the latest first.
fn list_backups(config: &Config, suffix: &str) -> Vec<PathBuf> {
    let files = std::fs::read_dir(config.get_backup_directory()).into_iter().flatten().flatten();
    let is_match = |name: &str| name.starts_with(&format_name_prefix(config)) && name.ends_with(suffix);
    let mut files: Vec<_> = files.filter(|file| is_match(&file.file_name().to_string_lossy())).collect();
    files.sort_by_cached_key(|file| (file.metadata().and_then(|stat| stat.modified()).ok(), file.file_name()));
    files.iter().rev().map(|file| file.path()).collect()
}

fn format_name_prefix(config: &Config) -> String {
    format!("{}-labels-", config.database.file_stem().unwrap_or_default().display())
}

/// The recovery steps for a damaged database.
pub fn format_recovery_advice(config: &Config) -> String {
    let labels = find_latest(config).map_or("No backup of labels was found.".into(), |backup| {
        format!("Then restore your labels: photogloss label --import {}", backup.display())
    });
    format!(
        "The database {} is damaged. Your photos are untouched. To recover:\n\
         Stop the daemon, and move the database and its -wal and -shm files aside.\n\
         Index your folders again: photogloss index FOLDER\n{labels}",
        config.database.display()
    )
}
