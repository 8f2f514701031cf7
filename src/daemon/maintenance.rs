//! The work that keeps the database and its backups sound: backing up, checking, and erasing deleted rows.

use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::Event;
use super::pacing::Throttle;
use super::task::BackgroundTask;
use crate::config::Config;
use crate::database::{StateKey, Store, is_corruption, remove_expired_copies};
use crate::labels::backup;
use crate::scanner::exclusions::Exclusions;

/// The delay after a task has failed, as on a full disk.
const RETRY_DELAY: Duration = Duration::from_secs(3600);
const BACKUP_STATE_KEYS: [StateKey; 5] = [
    StateKey::InputsVersion,
    StateKey::ReadCount,
    StateKey::StacksVersion,
    StateKey::SavedSearchesVersion,
    StateKey::PeopleVersion,
];

pub struct Maintenance {
    config: Arc<Config>,
    events: Sender<Event>,
    backup_throttle: Throttle,
    /// The values of `BACKUP_STATE_KEYS` when the labels were last backed up.
    backup_state: Vec<i64>,
    wal_throttle: Throttle,
    task: Option<BackgroundTask<()>>,
    failed_at: Option<Instant>,
}

impl Maintenance {
    pub fn new(config: Arc<Config>, events: Sender<Event>) -> Self {
        let wal_throttle = Throttle::with_max_interval(Duration::from_secs(10));
        Self {
            config,
            events,
            backup_throttle: Throttle::default(),
            backup_state: Vec::new(),
            wal_throttle,
            task: None,
            failed_at: None,
        }
    }

    /// Starts what is due, the long tasks only if `is_idle`. Returns whether one of those is running.
    pub fn run_due_tasks(&mut self, store: &mut Store, is_idle: bool) -> Result<bool> {
        self.wal_throttle.run_if_due(|| store.truncate_oversized_wal(&self.config.database)).transpose()?;
        match self.task.take_if(|task| task.is_finished()).map(BackgroundTask::join) {
            Some(Err(error)) if is_corruption(&error) => return Err(error),
            Some(Err(error)) => {
                log::warn!("{error:#}");
                self.failed_at = Some(Instant::now());
            }
            Some(Ok(())) | None => {}
        }
        self.back_up_labels(store)?;
        let may_start =
            is_idle && self.task.is_none() && self.failed_at.is_none_or(|time| time.elapsed() > RETRY_DELAY);
        if may_start && (store.is_integrity_check_due()? || store.erasure().is_vacuum_due()?) {
            let config = self.config.clone();
            self.task = Some(BackgroundTask::spawn(&self.events, move || check_and_vacuum(&config)));
        }
        Ok(self.task.is_some())
    }

    /// A backup has the photos' paths, so it follows moves as well as labels.
    fn back_up_labels(&mut self, store: &Store) -> Result<()> {
        let state = BACKUP_STATE_KEYS.iter().map(|&key| store.state().get(key)).collect::<Result<Vec<_>>>()?;
        if state != self.backup_state {
            match self.backup_throttle.run_if_due(|| backup::refresh_backup(&self.config, store)) {
                Some(Ok(())) => self.backup_state = state,
                Some(Err(error)) => log::warn!("{error:#}"),
                None => {}
            }
        }
        Ok(())
    }
}

fn check_and_vacuum(config: &Config) -> Result<()> {
    let mut store = Store::open(&config.database)?;
    if store.is_integrity_check_due()? {
        store.record_integrity_check(&config.database)?;
        backup::remove_expired(config, &store)?;
        remove_expired_copies(&config.database)?;
    }
    if store.erasure().is_vacuum_due()? {
        backup::refresh_backup(config, &store)?;
        backup::erase_paths(config, Exclusions::new(config, &store)?.create_filter())?;
        store.vacuum()?;
    }
    Ok(())
}
