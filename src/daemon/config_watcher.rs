//! Notices that the config file has been edited.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use crate::config::Config;

/// An editor may truncate the file before it writes, and an empty file is valid: it excludes nothing.
const DEBOUNCE_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ConfigState {
    Unchanged,
    /// It has changed within `DEBOUNCE_INTERVAL`.
    Changing,
    Changed,
}

pub struct ConfigWatcher {
    path: Option<PathBuf>,
    /// `None` if it could not be read.
    text: Option<String>,
    changed_at: Option<Instant>,
}

impl ConfigWatcher {
    pub fn new(config: &Config) -> Self {
        Self { path: config.get_watched_file(), text: config.text.clone(), changed_at: None }
    }

    pub fn has_changed(&mut self) -> bool {
        let Some(path) = &self.path else { return false };
        let text = std::fs::read_to_string(path).ok();
        if text != self.text {
            (self.text, self.changed_at) = (text, Some(Instant::now()));
        }
        self.changed_at.is_some()
    }

    /// Returns [`ConfigState::Changed`] once for each edit.
    pub fn poll(&mut self) -> ConfigState {
        if !self.has_changed() {
            return ConfigState::Unchanged;
        }
        let is_stable = self.changed_at.take_if(|time| time.elapsed() >= DEBOUNCE_INTERVAL).is_some();
        if is_stable { ConfigState::Changed } else { ConfigState::Changing }
    }
}
