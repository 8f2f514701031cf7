//! Ctrl-C, and the service manager's stop and reload.

use std::sync::mpsc::Sender;
use std::time::Duration;

use anyhow::Result;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::{Event, Mode, systemd};

/// The process exits after this long even if the loop is blocked. That loses nothing: all results are in the database.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_millis(1200);

pub fn forward_signals(events: Sender<Event>, mode: Mode) -> Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM].into_iter().chain((mode == Mode::Run).then_some(SIGHUP)))?;
    std::thread::spawn(move || {
        for _ in signals.forever().take_while(|&signal| signal == SIGHUP) {
            events.send(Event::Reload).ok();
        }
        systemd::notify_stopping();
        events.send(Event::Stop).ok();
        std::thread::sleep(SHUTDOWN_TIMEOUT);
        signal_hook::low_level::exit(mode.get_signal_exit_status().into())
    });
    Ok(())
}
