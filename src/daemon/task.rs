//! Background tasks, which wake the loop when they end.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex};

use anyhow::{Result, anyhow};

use super::Event;
use crate::config::Config;

/// Unlike the global pool, it has the caller's priority and follows a reloaded thread limit.
pub fn create_thread_pool(config: &Config) -> Result<rayon::ThreadPool> {
    Ok(rayon::ThreadPoolBuilder::new().num_threads(config.threads).build()?)
}

pub struct BackgroundTask<T>(Arc<Mutex<Option<Result<T>>>>);

impl<T: Send + 'static> BackgroundTask<T> {
    pub fn spawn(events: &Sender<Event>, task: impl FnOnce() -> Result<T> + Send + 'static) -> Self {
        let shared_result = Arc::new(Mutex::new(None));
        let (slot, events) = (shared_result.clone(), events.clone());
        std::thread::spawn(move || {
            let result = catch_unwind(AssertUnwindSafe(task)).unwrap_or_else(|_| Err(anyhow!("a thread panicked")));
            *slot.lock().expect("no panic holds this lock") = Some(result);
            events.send(Event::Wake).ok();
        });
        Self(shared_result)
    }

    pub fn is_finished(&self) -> bool {
        self.0.lock().expect("no panic holds this lock").is_some()
    }

    /// The result of a finished task.
    pub fn join(self) -> Result<T> {
        self.0.lock().expect("no panic holds this lock").take().expect("the thread has finished")
    }
}
