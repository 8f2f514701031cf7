//! A lazily created, shared value that is evicted after an idle timeout.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use anyhow::Result;

const IDLE_TIMEOUT: Duration = Duration::from_secs(180);

struct Entry<T> {
    value: Arc<T>,
    last_used: Instant,
}

type Slot<T> = Mutex<Option<Entry<T>>>;

pub struct IdleCache<T> {
    slot: Arc<Slot<T>>,
    idle_timeout: Duration,
}

impl<T> Default for IdleCache<T> {
    fn default() -> Self {
        Self { slot: Arc::default(), idle_timeout: IDLE_TIMEOUT }
    }
}

impl<T: Send + Sync + 'static> IdleCache<T> {
    /// Calls `create` if the value is absent or stale. `operation` runs without a lock, in parallel with other callers.
    pub fn with_value<R>(
        &self,
        is_stale: impl FnOnce(&T) -> bool,
        create: impl FnOnce() -> Result<T>,
        operation: impl FnOnce(&T) -> Result<R>,
    ) -> Result<R> {
        let value = self.get_or_create(is_stale, create)?;
        let result = operation(&value);
        if let Some(entry) = &mut *lock_slot(&self.slot) {
            entry.last_used = Instant::now();
        }
        result
    }

    fn get_or_create(&self, is_stale: impl FnOnce(&T) -> bool, create: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        let mut slot = lock_slot(&self.slot);
        if let Some(entry) = slot.as_ref().filter(|entry| !is_stale(&entry.value)) {
            return Ok(entry.value.clone());
        }
        let value = Arc::new(create()?);
        if slot.is_none() {
            let (slot, idle_timeout) = (Arc::downgrade(&self.slot), self.idle_timeout);
            std::thread::Builder::new().spawn(move || evict_when_idle(&slot, idle_timeout))?;
        }
        *slot = Some(Entry { value: value.clone(), last_used: Instant::now() });
        Ok(value)
    }
}

fn evict_when_idle<T>(slot: &Weak<Slot<T>>, idle_timeout: Duration) {
    let get_idle_time = |entry: &Entry<T>| {
        let is_in_use = Arc::strong_count(&entry.value) > 1;
        if is_in_use { Duration::ZERO } else { entry.last_used.elapsed() }
    };
    let evict_or_get_delay = || {
        let slot = slot.upgrade()?;
        let mut slot = lock_slot(&slot);
        slot.take_if(|entry| get_idle_time(entry) > idle_timeout);
        slot.as_ref().map(|entry| idle_timeout.saturating_sub(get_idle_time(entry)))
    };
    while let Some(delay) = evict_or_get_delay() {
        std::thread::sleep(delay);
    }
    crate::platform::system::trim_heap();
}

fn lock_slot<T>(slot: &Slot<T>) -> MutexGuard<'_, Option<Entry<T>>> {
    slot.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::{RecvTimeoutError, channel};

    use super::*;

    #[test]
    fn value_is_reused_until_it_is_stale() {
        let cache = IdleCache::default();
        let get_value = |(new_value, is_stale)| cache.with_value(|_| is_stale, || Ok(new_value), |value| Ok(*value));
        assert_eq!([(1, false), (2, false), (3, true), (4, false)].map(get_value).map(Result::unwrap), [1, 1, 3, 3]);
    }

    #[test]
    fn operations_can_overlap() {
        let cache = IdleCache::default();
        let add_inner_value = |outer: &i32| cache.with_value(|_| false, || Ok(0), |inner| Ok(outer + inner));
        assert_eq!(cache.with_value(|_| false, || Ok(1), add_inner_value).unwrap(), 2);
    }

    #[test]
    fn idle_value_is_evicted() {
        let cache = IdleCache { slot: Arc::default(), idle_timeout: Duration::ZERO };
        let (sender, receiver) = channel::<()>();
        cache.with_value(|_| false, || Ok(sender), |_| Ok(())).unwrap();
        assert_eq!(receiver.recv_timeout(Duration::from_secs(60)), Err(RecvTimeoutError::Disconnected));
    }
}
