//! The health state of one plugin, and the rules for quarantining it.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};

use photogloss_sdk::{Descriptor, Progress};
use serde::de::DeserializeOwned;

use super::discovery::DiscoveredPlugin;
use crate::platform::progress::ProgressReporter;
use crate::worker::client::{Worker, WorkerError};
use crate::worker::context::PhotoContext;
use crate::worker::protocol::{ExtractedFeatures, PluginSource, Request};

/// A plugin that times out on this many consecutive photos is quarantined, even if it passes the synthetic photo.
const MAX_CONSECUTIVE_TIMEOUTS: u32 = 3;

pub struct Plugin {
    pub name: String,
    pub source: PluginSource,
    pub descriptors: Vec<Descriptor>,
    /// It has no descriptors because opening it crashed or timed out.
    pub needs_reopening: bool,
    health: Mutex<Health>,
    timeout_count: AtomicU32,
}

#[derive(Clone, PartialEq)]
pub enum Health {
    Unprepared,
    /// `prepare` returned an error. Its stored features stay in use, and `prepare` is retried.
    Waiting(String),
    Ready,
    Quarantined(String),
}

impl Plugin {
    pub fn new(DiscoveredPlugin { name, source, descriptors, is_retryable }: DiscoveredPlugin) -> Self {
        let health =
            descriptors.as_ref().map_or_else(|reason| Health::Quarantined(reason.clone()), |_| Health::Unprepared);
        Self {
            name,
            source,
            descriptors: descriptors.unwrap_or_default(),
            needs_reopening: is_retryable,
            health: health.into(),
            timeout_count: 0.into(),
        }
    }

    pub fn has_first_stage(&self) -> bool {
        self.descriptors.iter().any(|descriptor| descriptor.stage == 0)
    }

    pub fn get_health(&self) -> Health {
        self.health.lock().expect("the mutex is not poisoned").clone()
    }

    /// Only [`Plugin::recover`] ends a quarantine, and a waiting plugin is never quarantined.
    pub fn set_health(&self, new_health: Health) {
        let mut health = self.health.lock().expect("the mutex is not poisoned");
        if !matches!(
            (&*health, &new_health),
            (Health::Quarantined(_), _) | (Health::Waiting(_), Health::Quarantined(_))
        ) {
            *health = new_health;
        }
    }

    pub fn prepare(&self, worker: &mut Worker, progress: Progress) -> Result<(), WorkerError> {
        let result = worker.call_with_progress(&Request::Prepare(self.source.clone()), progress);
        self.set_health(match &result {
            Ok(()) => Health::Ready,
            Err(failure @ (WorkerError::RequestFailed(_) | WorkerError::SpawnFailed(_))) => {
                Health::Waiting(failure.to_string())
            }
            Err(failure) => Health::Quarantined(failure.to_string()),
        });
        result
    }

    /// Ends the quarantine if `prepare` succeeds and every descriptor works on the synthetic photo.
    pub fn recover(&self, worker: &mut Worker, progress: Progress) {
        if self.descriptors.is_empty() || !matches!(self.get_health(), Health::Quarantined(_)) {
            return;
        }
        let is_prepared = worker.call_with_progress::<()>(&Request::Prepare(self.source.clone()), progress).is_ok();
        if is_prepared && (0..self.descriptors.len()).all(|index| self.describe_synthetic(worker, &[index]).is_ok()) {
            self.timeout_count.store(0, Ordering::Relaxed);
            *self.health.lock().expect("the mutex is not poisoned") = Health::Ready;
        }
    }

    fn describe_synthetic(&self, worker: &mut Worker, descriptors: &[usize]) -> Result<ExtractedFeatures, WorkerError> {
        worker.call(&Request::DescribeSynthetic {
            plugin: self.source.clone(),
            descriptors: descriptors.into(),
            photo_index: 0,
        })
    }

    /// After an error, prepares again and retries once, since the plugin's cached files may have been deleted.
    pub fn call<T: DeserializeOwned>(&self, worker: &mut Worker, request: &Request) -> Result<T, WorkerError> {
        match worker.call(request) {
            Err(WorkerError::RequestFailed(_)) if self.get_health() == Health::Ready => {
                self.prepare(worker, &mut ProgressReporter::create_callback()).and_then(|()| worker.call(request))
            }
            result => result,
        }
    }

    pub fn describe(
        &self,
        worker: &mut Worker,
        descriptors: &[usize],
        context: &PhotoContext,
    ) -> Result<ExtractedFeatures, WorkerError> {
        let request = Request::Describe {
            plugin: self.source.clone(),
            descriptors: descriptors.into(),
            context: context.clone(),
        };
        let result = self.call(worker, &request);
        match &result {
            Ok(_) => self.timeout_count.store(0, Ordering::Relaxed),
            Err(failure)
                if self.get_health() == Health::Ready && self.is_plugin_failure(worker, descriptors, failure) =>
            {
                self.set_health(Health::Quarantined(failure.to_string()));
            }
            Err(_) => {}
        }
        result
    }

    /// Whether `failure` is caused by the plugin and not by the photo, tested on the synthetic photo.
    fn is_plugin_failure(&self, worker: &mut Worker, descriptors: &[usize], failure: &WorkerError) -> bool {
        match failure {
            WorkerError::SpawnFailed(_) => false,
            WorkerError::TimedOut(_)
                if self.timeout_count.fetch_add(1, Ordering::Relaxed) + 1 >= MAX_CONSECUTIVE_TIMEOUTS =>
            {
                true
            }
            _ => !matches!(self.describe_synthetic(worker, descriptors), Ok(_) | Err(WorkerError::SpawnFailed(_))),
        }
    }
}
