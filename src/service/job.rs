//! The daemon's command line, environment and writable directories, independent of the service manager.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::path_to_string;
use crate::config::Config;
use crate::config::directories::{AppDirectories, PathOverrides};
use crate::database::Store;

/// The process that a service manager runs.
pub struct Job {
    pub command: Vec<String>,
    pub environment: Vec<(&'static str, String)>,
    /// The account of a system service.
    pub user: Option<String>,
    pub database: String,
    pub writable_directories: Vec<String>,
    pub writes_sidecars: bool,
}

impl Job {
    /// `user` is the account of a system service, and `None` for a user service.
    pub fn new(
        app_directories: &AppDirectories,
        overrides: &PathOverrides,
        config: &Config,
        user: Option<&str>,
        directories: &[PathBuf],
    ) -> Result<Self> {
        let mut command = vec![path_to_string(&std::env::current_exe()?)?];
        for (flag, path) in [("--config", &overrides.config), ("--db", &overrides.db)] {
            command.extend(
                path.as_deref().map(path_to_string).transpose()?.into_iter().flat_map(|path| [flag.into(), path]),
            );
        }
        command.push("run".into());
        // A manager does not pass on the shell's environment, and the daemon must resolve the same directories.
        let variables = [
            ("XDG_CONFIG_HOME", &app_directories.config),
            ("XDG_DATA_HOME", &app_directories.data),
            ("XDG_CACHE_HOME", &app_directories.cache),
        ];
        let environment =
            variables.map(|(name, directory)| Ok((name, path_to_string(directory.parent().unwrap_or(directory))?)));
        let mut writable_directories = get_data_directories(config).map(Path::to_owned).to_vec();
        if config.sidecars.write {
            let stored_roots =
                if config.database.exists() { Store::open(&config.database)?.roots().list()? } else { Vec::new() };
            writable_directories.extend(stored_roots.into_iter().map(|root| root.path).chain(directories.to_vec()));
        }
        Ok(Self {
            command,
            writes_sidecars: config.sidecars.write,
            environment: environment.into_iter().collect::<Result<_>>()?,
            user: user.map(|user| path_to_string(Path::new(user))).transpose()?,
            database: path_to_string(&config.database)?,
            writable_directories: writable_directories
                .iter()
                .map(|directory| path_to_string(directory))
                .collect::<Result<_>>()?,
        })
    }
}

pub fn get_data_directories(config: &Config) -> [&Path; 2] {
    [config.database.parent().unwrap_or(&config.database), &config.cache_dir]
}
