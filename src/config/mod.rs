//! The settings: `config.toml`'s defaults, overridden by the user's file.

pub mod directories;
mod loading;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use photogloss_algorithms::metric::Objective;
use photogloss_algorithms::swlf::{Rule, Variant};
use photogloss_media::{Limits, export, metadata};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use toml::de::{DeTable, DeValue};

use self::directories::{AppDirectories, PathOverrides};
use crate::platform::patterns::Patterns;

const DEFAULTS: &str = include_str!("../../config.toml");

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    pub database: PathBuf,
    pub plugin_dir: PathBuf,
    pub cache_dir: PathBuf,
    pub disabled_plugins: Vec<String>,
    pub threads: usize,
    pub library: Library,
    pub learning: Learning,
    pub people: People,
    pub limits: Limits,
    pub worker: Worker,
    pub metadata: metadata::Options,
    pub sidecars: export::Options,
    pub page: Page,
    pub plugins: BTreeMap<String, toml::Table>,
    /// The file that the settings came from.
    #[serde(skip)]
    pub file: Option<PathBuf>,
    /// The text of `file` when it was read.
    #[serde(skip)]
    pub text: Option<String>,
    /// The error from loading `file`. If set, the settings are the defaults; only [`Config::load_or_locate`] sets it.
    #[serde(skip)]
    pub load_error: Option<String>,
    #[serde(skip)]
    directories: AppDirectories,
    #[serde(skip)]
    overrides: PathOverrides,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Library {
    pub exclude: Vec<String>,
    #[serde(deserialize_with = "deserialize_duration")]
    pub rescan_period: Duration,
    #[serde(deserialize_with = "deserialize_duration")]
    pub poll_period: Duration,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct People {
    pub descriptor: String,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Learning {
    #[serde(deserialize_with = "deserialize_probability")]
    pub threshold: f32,
    #[serde(deserialize_with = "deserialize_duration")]
    pub period: Duration,
    pub embedding: String,
    pub vocabulary: bool,
    pub variant: Variant,
    pub rule: Rule,
    pub block_objective: Objective,
    pub as_published: bool,
    /// By concept name and expert name.
    #[serde(deserialize_with = "deserialize_expert_weights")]
    pub expert_weights: BTreeMap<String, BTreeMap<String, f32>>,
}

impl Learning {
    /// The lowest N of a published variant. The paper's algorithm always accepts the second expert.
    pub fn get_min_expert_count(&self) -> usize {
        if self.as_published { 2 } else { 1 }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Worker {
    #[serde(deserialize_with = "deserialize_duration")]
    pub timeout: Duration,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Page {
    pub enabled: bool,
    pub port: u16,
    pub thumbnail_cache_megabytes: u64,
}

impl Config {
    /// Parses the text of `file`, and resolves the paths in it.
    fn parse_file(file: &Path, text: &str) -> Result<Self> {
        let mut config = Self::parse(text)?;
        for path in [&mut config.database, &mut config.plugin_dir, &mut config.cache_dir] {
            if !path.as_os_str().is_empty() {
                *path = resolve_path(file, &path.to_string_lossy());
            }
        }
        for (key, value) in config.plugins.values_mut().flatten() {
            if let toml::Value::String(path) = value
                && !path.is_empty()
                && (key.ends_with("_dir") || key.ends_with("_file"))
            {
                *path = resolve_path(file, path).to_string_lossy().into_owned();
            }
        }
        for pattern in &mut config.library.exclude {
            *pattern = shellexpand::tilde(pattern).into_owned();
        }
        if !config.library.exclude.is_empty() {
            Patterns::new(&config.library.exclude)?;
        }
        Ok(Self { file: Some(file.into()), text: Some(text.into()), ..config })
    }

    fn parse(text: &str) -> Result<Self> {
        let mut table = DeTable::parse(text)?;
        let defaults = DeTable::parse(DEFAULTS)?.into_inner();
        check_bundled_plugin_keys(table.get_ref(), &defaults)?;
        merge_defaults(table.get_mut(), defaults);
        Self::deserialize(toml::Deserializer::from(table)).map_err(|mut error| {
            error.set_input(Some(text));
            anyhow!(error)
        })
    }

    /// The database's path with `suffix` appended, as for its lock files.
    pub fn get_database_sibling(&self, suffix: &str) -> PathBuf {
        self.database.with_added_extension(suffix)
    }

    /// Where `eval` writes its report unless told otherwise, and the page finds it.
    pub fn get_report_path(&self) -> PathBuf {
        self.get_database_sibling("report.html")
    }

    pub fn get_thumbnail_directory(&self) -> PathBuf {
        self.get_database_sibling("thumbnails")
    }

    pub fn get_backup_directory(&self) -> PathBuf {
        self.database.with_file_name("backups")
    }
}

/// A relative `path` starts at the directory of the config `file`.
fn resolve_path(file: &Path, path: &str) -> PathBuf {
    file.with_file_name(shellexpand::tilde(path).as_ref())
}

/// Merging before deserialising keeps the user's line numbers for error messages.
fn merge_defaults<'a>(table: &mut DeTable<'a>, defaults: DeTable<'a>) {
    for (key, default) in defaults {
        match (table.get_mut(&key).map(|value| value.get_mut()), default.get_ref()) {
            (None, _) => drop(table.insert(key, default)),
            (Some(DeValue::Table(inner)), DeValue::Table(defaults)) => merge_defaults(inner, defaults.clone()),
            _ => {}
        }
    }
}

/// A plugin checks its own settings, but only in commands that load it.
fn check_bundled_plugin_keys(table: &DeTable, defaults: &DeTable) -> Result<()> {
    fn list_plugin_tables<'a>(table: &'a DeTable<'a>) -> impl Iterator<Item = (&'a str, &'a DeTable<'a>)> {
        let plugins = table.get("plugins").and_then(|plugins| plugins.get_ref().as_table());
        plugins
            .into_iter()
            .flatten()
            .filter_map(|(name, value)| Some((name.get_ref().as_ref(), value.get_ref().as_table()?)))
    }
    for (name, settings) in list_plugin_tables(table) {
        let Some((_, default_settings)) = list_plugin_tables(defaults).find(|(bundled, _)| *bundled == name) else {
            continue;
        };
        if let Some(key) = settings.keys().find(|key| !default_settings.contains_key(*key)) {
            bail!("[plugins.{name}] has an unknown key `{key}`");
        }
    }
    Ok(())
}

fn deserialize_duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    let text = String::deserialize(deserializer)?;
    let relative_to = jiff::SpanRelativeTo::days_are_24_hours();
    let duration =
        text.parse::<jiff::Span>().and_then(|span| span.to_duration(relative_to)).and_then(Duration::try_from);
    duration
        .ok()
        .filter(|duration| !duration.is_zero())
        .ok_or(D::Error::custom(r#"expected a time such as "30s" or "2h""#))
}

fn deserialize_probability<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f32, D::Error> {
    let value = f32::deserialize(deserializer)?;
    (value > 0.0 && value <= 1.0).then_some(value).ok_or(D::Error::custom("expected a number above 0 and at most 1"))
}

fn deserialize_expert_weights<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<BTreeMap<String, BTreeMap<String, f32>>, D::Error> {
    let weights_by_concept = BTreeMap::<String, BTreeMap<String, f32>>::deserialize(deserializer)?;
    for (concept, weights) in &weights_by_concept {
        if !(weights.values().all(|&weight| weight >= 0.0) && weights.values().sum::<f32>() <= 1.0001) {
            return Err(D::Error::custom(format!(
                "the weights of `{concept}` must be at least 0, with a sum of at most 1"
            )));
        }
    }
    Ok(weights_by_concept)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn default_limits_equal_those_of_the_media_crate() {
        assert_eq!(Config::parse("").unwrap().limits, Limits::default());
    }
}
