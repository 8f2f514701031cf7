//! The status report, which any process can read from the database.

use anyhow::Result;
use serde::Serialize;

use super::locks::{find_daemon_process, read_page_link};
use crate::config::Config;
use crate::database::{Counts, PluginState, Root, StateKey, Store};
use crate::labels::backup;
use crate::platform::path_text::path_to_text;
use crate::training::pass::{has_untrained_labels, is_training_due};

const MAX_LISTED_PROBLEMS: usize = 5;

#[derive(Serialize)]
pub struct Status {
    pub database: String,
    pub config: Option<String>,
    /// Why the config cannot be used. A running daemon keeps its last valid settings.
    pub config_error: Option<String>,
    /// The process id of the daemon.
    pub daemon: Option<u32>,
    /// The link to the daemon's page.
    pub page: Option<String>,
    #[serde(flatten)]
    pub counts: Counts,
    pub learned_at: Option<String>,
    pub learning_due: bool,
    /// The latest backup of the labels.
    pub backup: Option<String>,
    pub folders: Vec<RootStatus>,
    pub plugins: Vec<PluginState>,
    pub first_problems: Vec<Problem>,
}

#[derive(Serialize)]
pub struct RootStatus {
    pub path: String,
    pub photos: i64,
    pub online: bool,
    /// Why the daemon finds its changes by rescanning, and not from events.
    pub polled: Option<String>,
}

#[derive(Serialize)]
pub struct Problem {
    pub path: String,
    pub reason: String,
}

impl Status {
    pub fn read(config: &Config, store: &Store) -> Result<Self> {
        let learned_at = jiff::Timestamp::from_second(store.state().get(StateKey::TrainedAt)?)?;
        let local_time = jiff::tz::TimeZone::system().to_datetime(learned_at);
        let problems = store.problems().list(MAX_LISTED_PROBLEMS)?.into_iter();
        let daemon = find_daemon_process(config);
        Ok(Self {
            config_error: config.load_error.clone().or(store.config_file().get_error()?.filter(|_| daemon.is_some())),
            database: path_to_text(&config.database),
            config: config.file.as_deref().map(path_to_text),
            daemon,
            page: read_page_link(config),
            counts: store.files().get_counts()?,
            learned_at: (!learned_at.is_zero()).then(|| local_time.to_string()),
            learning_due: match config.load_error {
                None => is_training_due(config, store)?,
                Some(_) => has_untrained_labels(store)?,
            },
            backup: backup::find_latest(config).as_deref().map(path_to_text),
            folders: RootStatus::list_all(store)?,
            plugins: store.plugins().list()?,
            first_problems: problems.map(|(path, reason)| Problem { path: path_to_text(&path), reason }).collect(),
        })
    }
}

impl RootStatus {
    pub fn list_all(store: &Store) -> Result<Vec<Self>> {
        let to_status = |Root { path, online, polling_reason: polled, photo_count: photos }| Self {
            path: path_to_text(&path),
            photos,
            online,
            polled,
        };
        Ok(store.roots().list()?.into_iter().map(to_status).collect())
    }
}
