//! The delays of the loop: between iterations, after failures, and between costly tasks.

use std::time::{Duration, Instant};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IterationOutcome {
    Busy,
    Idle,
    /// With the delay before the next attempt.
    Failed(Duration),
}

impl IterationOutcome {
    /// The delay before the next iteration, unless an event wakes the loop.
    pub fn get_delay(self) -> Duration {
        match self {
            Self::Busy => Duration::from_millis(100),
            Self::Idle => Duration::from_secs(4),
            Self::Failed(delay) => delay,
        }
    }
}

/// Exponential back-off. It starts over after twice the maximum delay without a failure.
pub struct Backoff {
    first_delay: Duration,
    max_delay: Duration,
    last_failure: Option<(Instant, Duration)>,
}

impl Backoff {
    pub fn new(first_delay: Duration, max_delay: Duration) -> Self {
        Self { first_delay, max_delay, last_failure: None }
    }

    /// Counts a failure, and returns the delay before the next attempt.
    pub fn take_delay(&mut self) -> Duration {
        let recent_failure = self.last_failure.filter(|(time, _)| time.elapsed() < 2 * self.max_delay);
        let delay = recent_failure.map_or(self.first_delay, |(_, delay)| (2 * delay).min(self.max_delay));
        self.last_failure = Some((Instant::now(), delay));
        delay
    }

    pub fn reset(&mut self) {
        self.last_failure = None;
    }
}

/// Limits a task to 1% of wall time, but runs it at least every `max_interval`.
pub struct Throttle {
    next_run_at: Option<Instant>,
    max_interval: Duration,
}

impl Default for Throttle {
    fn default() -> Self {
        Self::with_max_interval(Duration::from_secs(60))
    }
}

impl Throttle {
    pub fn with_max_interval(max_interval: Duration) -> Self {
        Self { next_run_at: None, max_interval }
    }

    pub fn run_if_due<T>(&mut self, task: impl FnOnce() -> T) -> Option<T> {
        let started_at = Instant::now();
        let result = self.next_run_at.is_none_or(|next_run_at| started_at >= next_run_at).then(task)?;
        self.next_run_at = Some(started_at + (100 * started_at.elapsed()).min(self.max_interval));
        Some(result)
    }
}
