//! The hidden `backup` command, and the backup after a command has changed labels or concepts.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use anyhow::Result;

use crate::config::Config;
use crate::daemon::locks;
use crate::database::Store;
use crate::labels::backup;

/// Backing up more labels than this would slow a command noticeably.
const MAX_INLINE_LABEL_COUNT: i64 = 1000;

pub fn run(config: &Config) -> Result<()> {
    backup::refresh_backup(config, &Store::open(&config.database)?)
}

/// The change is stored already, so a failure is only a warning.
pub fn refresh_after_change(config: &Config, store: &Store) {
    start_backup(config, store).unwrap_or_else(|error| log::warn!("{error:#}"));
}

/// Many labels are left to the daemon, or failing that to a process that outlives this one.
fn start_backup(config: &Config, store: &Store) -> Result<()> {
    if store.labels().has_at_most(MAX_INLINE_LABEL_COUNT)? {
        backup::refresh_backup(config, store)?;
    } else if locks::find_daemon_process(config).is_none() {
        let mut command = Command::new(std::env::current_exe()?);
        command.arg("--db").arg(&config.database).arg("backup");
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0).spawn()?;
    }
    Ok(())
}
