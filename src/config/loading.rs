//! Selects the config file: `--config`, else the one that the database was last indexed with, else the default.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use toml::de::DeTable;

use super::directories::{AppDirectories, PathOverrides};
use super::{Config, resolve_path};
use crate::database::{Store, is_corruption};
use crate::platform::paths::resolve_real_path;
use crate::platform::system::count_cores;

impl Config {
    /// The settings for the command line's `--config` and `--db`, with every path filled in and absolute.
    pub fn load(file: Option<&Path>, database: Option<&Path>) -> Result<Self> {
        let (directories, overrides) = resolve_arguments(file, database)?;
        Self::load_from(directories, overrides)
    }

    /// Like [`Config::load`], for the commands that need only the database. If the config cannot be used, this
    /// returns the default settings for its database, with the reason in `load_error`.
    pub fn load_or_locate(file: Option<&Path>, database: Option<&Path>) -> Result<Self> {
        let (directories, overrides) = resolve_arguments(file, database)?;
        Self::load_from(directories.clone(), overrides.clone()).or_else(|error| {
            let file = overrides.config.clone().unwrap_or_else(|| directories.get_config_path());
            let get_service_database =
                || Some(directories.read_installed_service().ok()??.database).filter(|_| overrides.config.is_some());
            let candidates = [
                overrides.db.clone(),
                recover_database_path(&file),
                get_service_database(),
                Some(directories.get_database_path()),
            ];
            let is_match = |database: &PathBuf| {
                let is_stored = || read_stored_path(database).is_ok_and(|stored| stored == overrides.config);
                database.exists() && (overrides.db.is_some() || overrides.config.is_none() || is_stored())
            };
            let candidate_count = if overrides.db.is_some() { 1 } else { candidates.len() };
            let Some(database) = candidates.into_iter().take(candidate_count).flatten().find(is_match) else {
                return Err(error);
            };
            let file = overrides.config.clone().or(read_stored_path(&database)?);
            let config = Self { file, load_error: Some(format!("{error:#}")), ..Self::parse("")? };
            Ok(config.fill_paths(resolve_real_path(&database)?, directories, overrides))
        })
    }

    pub fn load_from(directories: AppDirectories, overrides: PathOverrides) -> Result<Self> {
        let default_file = Some(directories.get_config_path()).filter(|file| overrides.db.is_none() && file.exists());
        let mut config =
            overrides.config.clone().or(default_file).map_or_else(|| Self::parse(""), |file| Self::read_file(&file))?;
        let configured_database = Some(config.database.clone()).filter(|path| !path.as_os_str().is_empty());
        // Two paths to one database must lead to the same locks.
        let database = resolve_real_path(
            &overrides.db.clone().or(configured_database).unwrap_or_else(|| directories.get_database_path()),
        )?;
        if overrides.config.is_none()
            && let Some(file) = read_stored_path(&database)?.filter(|file| Some(file) != config.file.as_ref())
        {
            config = Self::read_file(&file).with_context(|| {
                format!(
                    "{} was last indexed with a config that cannot be used; restore it, or name another with --config \
                     (an empty file gives the default settings)",
                    database.display()
                )
            })?;
        }
        Ok(config.fill_paths(database, directories, overrides))
    }

    /// Loads the config again, with the same overrides.
    pub fn reload(&self) -> Result<Self> {
        Self::load_from(self.directories.clone(), self.overrides.clone())
    }

    /// The file to watch for config changes. `None` for a pipe, which cannot be read again.
    pub fn get_watched_file(&self) -> Option<PathBuf> {
        let default_file = || self.overrides.db.is_none().then(|| self.directories.get_config_path());
        self.file.clone().or_else(default_file).filter(|file| file.is_file() || !file.exists())
    }

    /// Stores the config's path in the database, for commands run without `--config`.
    pub fn record_path(&self, store: &Store) -> Result<()> {
        let is_pipe = self.file.is_some() && self.get_watched_file().is_none();
        if is_pipe { Ok(()) } else { store.config_file().set_path(self.file.as_deref()) }
    }

    fn read_file(file: &Path) -> Result<Self> {
        let read_and_parse = || Self::parse_file(file, &std::fs::read_to_string(file)?);
        read_and_parse().with_context(|| format!("in the config {}", file.display()))
    }

    fn fill_paths(mut self, database: PathBuf, directories: AppDirectories, overrides: PathOverrides) -> Self {
        for (path, default) in [
            (&mut self.plugin_dir, database.with_file_name("plugins")),
            (&mut self.cache_dir, directories.cache.clone()),
        ] {
            if path.as_os_str().is_empty() {
                *path = default;
            }
        }
        let core_count = count_cores();
        let threads = if self.threads == 0 { core_count } else { self.threads.min(core_count) };
        Self { database, threads, directories, overrides, ..self }
    }
}

fn resolve_arguments(file: Option<&Path>, database: Option<&Path>) -> Result<(AppDirectories, PathOverrides)> {
    let overrides = PathOverrides::new(file, database)?;
    if overrides == PathOverrides::default() {
        AppDirectories::resolve_default()
    } else {
        Ok((AppDirectories::for_user()?, overrides))
    }
}

/// Ignores corruption, which the command itself reports with recovery instructions.
fn read_stored_path(database: &Path) -> Result<Option<PathBuf>> {
    match database.exists().then(|| Store::open(database)?.config_file().get_path()) {
        Some(Err(error)) if is_corruption(&error) => Ok(None),
        result => result.unwrap_or(Ok(None)),
    }
}

/// The `database` setting of a file that has an error elsewhere.
fn recover_database_path(file: &Path) -> Option<PathBuf> {
    let text = std::fs::read_to_string(file).ok()?;
    let (table, _) = DeTable::parse_recoverable(&text);
    let path = table.get_ref().get("database")?.get_ref().as_str().filter(|path| !path.is_empty())?;
    Some(resolve_path(file, path))
}
