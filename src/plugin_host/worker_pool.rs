//! Reuses worker processes across calls and threads.

use std::sync::{Mutex, MutexGuard};

use crate::worker::client::Worker;

pub struct WorkerPool {
    /// Holds the settings for new workers, and never spawns a process.
    template: Worker,
    idle_workers: Mutex<Vec<Worker>>,
}

impl WorkerPool {
    pub fn new(first_worker: Worker) -> Self {
        Self { template: first_worker.clone_settings(), idle_workers: vec![first_worker].into() }
    }

    pub fn with_worker<T>(&self, work: impl FnOnce(&mut Worker) -> T) -> T {
        let mut worker = self.lock_idle_workers().pop().unwrap_or_else(|| self.template.clone_settings());
        let result = work(&mut worker);
        self.lock_idle_workers().push(worker);
        result
    }

    pub fn stop_idle_workers(&self) {
        self.lock_idle_workers().clear();
    }

    fn lock_idle_workers(&self) -> MutexGuard<'_, Vec<Worker>> {
        self.idle_workers.lock().expect("the mutex is not poisoned")
    }
}
