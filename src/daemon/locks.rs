//! The lock files beside the database by which other processes find a daemon and its page.

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::config::Config;
use crate::platform::lock::Lock;

const DAEMON_LOCK_SUFFIX: &str = "daemon-lock";

/// The process id of the database's daemon.
pub fn find_daemon_process(config: &Config) -> Option<u32> {
    Lock::read_contents(&config.get_database_sibling(DAEMON_LOCK_SUFFIX))?.parse().ok()
}

/// Makes this process the database's daemon for as long as the lock is kept.
pub fn acquire_daemon_lock(config: &Config) -> Result<Lock> {
    // `find_daemon_process` holds the lock briefly, which must not be mistaken for a daemon.
    let attempts = (0..5).map(|attempt| {
        std::thread::sleep(std::time::Duration::from_millis(10 * attempt));
        Lock::try_acquire(&config.get_database_sibling(DAEMON_LOCK_SUFFIX))
    });
    let mut lock = attempts.filter_map(Result::transpose).next().with_context(|| {
        let holder =
            find_daemon_process(config).map_or(String::new(), |process_id| format!(", as process {process_id}"));
        format!("a daemon is already running on {}{holder}", config.database.display())
    })??;
    lock.write_contents(&std::process::id().to_string())?;
    Ok(lock)
}

/// The link, while a daemon serves the page.
pub fn read_page_link(config: &Config) -> Option<String> {
    Lock::read_contents(&get_page_link_path(config))
}

pub fn get_page_link_path(config: &Config) -> PathBuf {
    config.get_database_sibling("page-link")
}
