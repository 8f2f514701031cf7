//! Notifications to systemd. Without systemd, these do nothing.

use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

use sd_notify::NotifyState;

pub fn notify_ready() {
    sd_notify::notify(&[NotifyState::Ready]).ok();
}

pub fn notify_stopping() {
    sd_notify::notify(&[NotifyState::Stopping]).ok();
}

/// Only the loop calls this, so a loop that is stuck gets the daemon restarted.
pub fn ping_watchdog() {
    static TIMEOUT: LazyLock<Option<Duration>> = LazyLock::new(sd_notify::watchdog_enabled);
    static LAST_PING: Mutex<Option<Instant>> = Mutex::new(None);
    let Some(timeout) = *TIMEOUT else { return };
    let mut last_ping = LAST_PING.lock().expect("no panic holds this lock");
    if last_ping.is_none_or(|last_ping| last_ping.elapsed() > timeout / 10) {
        *last_ping = Some(Instant::now());
        sd_notify::notify(&[NotifyState::Watchdog]).ok();
    }
}
