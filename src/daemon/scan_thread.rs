//! Runs the scans in a thread of their own, so that a large or slow directory does not block the loop.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Error, Result, ensure};

use super::scanning::ScanScheduler;
use super::task::BackgroundTask;
use super::{Event, Mode};
use crate::config::Config;
use crate::database::Store;
use crate::scanner::watcher::{WatchEvent, Watcher};

/// How often pending file events are checked for the end of their debounce time.
const DEBOUNCE_POLL_INTERVAL: Duration = Duration::from_millis(100);

/// After a reload, a scan with the previous exclusions must end before one with the new exclusions starts.
static SCAN_LOCK: Mutex<()> = Mutex::new(());

enum Message {
    Watch(WatchEvent),
    /// Run the scans that are due.
    Poll,
    Stop,
}

struct SharedState {
    is_busy: AtomicBool,
    is_cancelled: AtomicBool,
    error: Mutex<Option<Error>>,
}

pub struct ScanThread {
    sender: Sender<Message>,
    state: Arc<SharedState>,
    task: BackgroundTask<()>,
}

impl ScanThread {
    /// The first scan starts with the first [`ScanThread::poll`].
    pub fn spawn(config: Arc<Config>, mode: Mode, events: Sender<Event>) -> Result<Self> {
        let (sender, receiver) = channel();
        let watch_sender = sender.clone();
        let watcher =
            (mode == Mode::Run).then(|| Watcher::new(move |event| drop(watch_sender.send(Message::Watch(event)))));
        let store = Store::open(&config.database)?;
        let scheduler = ScanScheduler::new(config, &store, watcher)?;
        let state = Arc::new(SharedState { is_busy: true.into(), is_cancelled: false.into(), error: Mutex::default() });
        let (thread_state, thread_events) = (state.clone(), events.clone());
        let task = BackgroundTask::spawn(&events, move || {
            run_scans(scheduler, store, &receiver, &thread_state, &thread_events);
            Ok(())
        });
        Ok(Self { sender, state, task })
    }

    /// Returns whether a scan is running or about to, or else the error of the last one. The loop's back-off after an
    /// error applies to the scans too, since they resume only with the next call.
    pub fn poll(&self) -> Result<bool> {
        ensure!(!self.task.is_finished(), "the scan thread panicked");
        // The error is stored before the flag is cleared, so this order cannot miss it.
        let is_busy = self.state.is_busy.load(Ordering::SeqCst);
        if let Some(error) = self.state.error.lock().unwrap_or_else(PoisonError::into_inner).take() {
            return Err(error);
        }
        self.sender.send(Message::Poll).ok();
        Ok(is_busy)
    }
}

impl Drop for ScanThread {
    fn drop(&mut self) {
        self.state.is_cancelled.store(true, Ordering::SeqCst);
        self.sender.send(Message::Stop).ok();
    }
}

fn run_scans(
    mut scheduler: ScanScheduler,
    mut store: Store,
    receiver: &Receiver<Message>,
    state: &SharedState,
    events: &Sender<Event>,
) {
    let mut has_failed = false;
    loop {
        let is_debouncing = scheduler.has_pending_events() && !has_failed;
        let first = receiver.recv_timeout(if is_debouncing { DEBOUNCE_POLL_INTERVAL } else { Duration::MAX });
        let mut is_due = matches!(first, Err(RecvTimeoutError::Timeout));
        for message in first.into_iter().chain(receiver.try_iter()) {
            match message {
                Message::Watch(event) => is_due |= scheduler.record_event(event) && !is_debouncing && !has_failed,
                Message::Poll => is_due = true,
                Message::Stop => return,
            }
        }
        if !is_due {
            continue;
        }
        let _lock = SCAN_LOCK.lock().unwrap_or_else(PoisonError::into_inner);
        let set_busy = |is_busy: bool| {
            if state.is_busy.swap(is_busy, Ordering::SeqCst) != is_busy {
                events.send(Event::Wake).ok();
            }
        };
        let result = scheduler.run_due_scans(&mut store, &|| {
            ensure!(!state.is_cancelled.load(Ordering::SeqCst), "the scan was cancelled");
            set_busy(true);
            Ok(())
        });
        has_failed = result.is_err();
        if let Err(error) = result {
            *state.error.lock().unwrap_or_else(PoisonError::into_inner) = Some(error);
            events.send(Event::Wake).ok();
        }
        set_busy(has_failed || scheduler.has_pending_events());
    }
}
