//! The default config, data and cache directories, and the command line's overrides.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use etcetera::{AppStrategy, AppStrategyArgs};
use rustix::fs::{Access, access};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default)]
pub struct AppDirectories {
    pub config: PathBuf,
    pub data: PathBuf,
    pub cache: PathBuf,
}

/// The command line's `--config` and `--db`, made absolute.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PathOverrides {
    pub config: Option<PathBuf>,
    pub db: Option<PathBuf>,
}

/// The contents of service.toml, which `service install` writes so that commands use the service's paths.
#[derive(Serialize, Deserialize)]
pub struct InstalledService {
    pub database: PathBuf,
    pub choice: PathOverrides,
}

impl PathOverrides {
    pub fn new(config: Option<&Path>, db: Option<&Path>) -> Result<Self> {
        Ok(Self { config: config.map(std::path::absolute).transpose()?, db: db.map(std::path::absolute).transpose()? })
    }
}

impl AppDirectories {
    pub fn for_user() -> Result<Self> {
        let arguments =
            AppStrategyArgs { top_level_domain: String::new(), author: String::new(), app_name: "photogloss".into() };
        let strategy = etcetera::choose_app_strategy(arguments).context("finding your home folder")?;
        Ok(Self { config: strategy.config_dir(), data: strategy.data_dir(), cache: strategy.cache_dir() })
    }

    pub fn for_system() -> Self {
        let [config, data, cache] =
            ["/etc", "/var/lib", "/var/cache"].map(|parent| Path::new(parent).join("photogloss"));
        Self { config, data, cache }
    }

    /// The paths for a command without `--config` and `--db`: the user service's, else the system service's, else the
    /// defaults. A read-only system service does not override the user's own library.
    pub fn resolve_default() -> Result<(Self, PathOverrides)> {
        let (user, system) = (Self::for_user()?, Self::for_system());
        if let Some(service) = user.read_installed_service()? {
            return Ok((user, service.choice));
        }
        let has_user_library = user.get_config_path().exists() || user.get_database_path().exists();
        let required_access = if has_user_library { Access::WRITE_OK } else { Access::READ_OK };
        Ok(
            match system.read_installed_service()?.filter(|service| access(&service.database, required_access).is_ok())
            {
                Some(service) => (system, service.choice),
                None => (user, PathOverrides::default()),
            },
        )
    }

    pub fn get_config_path(&self) -> PathBuf {
        self.config.join("config.toml")
    }

    pub fn get_database_path(&self) -> PathBuf {
        self.data.join("photogloss.db")
    }

    pub fn get_service_path(&self) -> PathBuf {
        self.config.join("service.toml")
    }

    pub fn read_installed_service(&self) -> Result<Option<InstalledService>> {
        let file = self.get_service_path();
        let text = std::fs::read_to_string(&file).ok();
        text.map(|text| toml::from_str(&text)).transpose().with_context(|| format!("in {}", file.display()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_service_toml(overrides: PathOverrides, expected: &str) {
        let service = InstalledService { database: "/data/photos.db".into(), choice: overrides };
        assert_eq!(toml::to_string(&service).unwrap(), expected);
        let parsed: InstalledService = toml::from_str(expected).unwrap();
        assert_eq!((parsed.database, parsed.choice), (service.database, service.choice));
    }

    #[test]
    fn service_toml_with_overrides_is_stable() {
        assert_service_toml(
            PathOverrides { config: Some("/etc/photos.toml".into()), db: Some("/data/link.db".into()) },
            "database = \"/data/photos.db\"\n\n[choice]\nconfig = \"/etc/photos.toml\"\ndb = \"/data/link.db\"\n",
        );
    }

    #[test]
    fn service_toml_without_overrides_is_stable() {
        assert_service_toml(PathOverrides::default(), "database = \"/data/photos.db\"\n\n[choice]\n");
    }
}
