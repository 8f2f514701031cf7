//! The state that searches share.

use std::sync::{Arc, Mutex, PoisonError, RwLock};

use anyhow::Result;

use super::matching::Catalogue;
use super::query::ConceptNames;
use super::vectors::VectorCache;
use crate::database::{ConceptId, DescriptorId, PhotoFile, PhotoFilter, StoredDescriptor};
use crate::models::embedding_space::{EmbeddingSpace, SpaceKey};
use crate::models::model::Model;

/// Enough for a million photos. Vectors beyond it are read from the database on each search.
const VECTOR_CACHE_BYTES: usize = 800_000_000;

/// Each entry is refreshed on use. Concurrent searches read it in parallel, and only building an entry is exclusive.
/// The default caches no vectors, which suits a single search.
#[derive(Default)]
pub struct SearchCache {
    /// Keyed by `StateKey::PhotoCount`, `StateKey::ReadCount` and the filter.
    pub(super) files: Memo<(i64, i64, PhotoFilter), Vec<PhotoFile>>,
    /// Keyed by `StateKey::PhotoCount`, `StateKey::ReadCount` and `StateKey::StacksVersion`.
    pub(super) catalogue: Memo<Vec<i64>, Catalogue>,
    /// Keyed by `StateKey::InputsVersion`.
    pub(super) concept_names: Memo<i64, ConceptNames>,
    pub(super) embedding_space: Memo<SpaceKey, EmbeddingSpace>,
    /// Keyed by the concept and `StateKey::InputsVersion`.
    pub(super) draft_model: Memo<(ConceptId, i64), Option<Model>>,
    vectors: Memo<DescriptorId, VectorCache>,
    vector_capacity_bytes: usize,
}

impl SearchCache {
    pub fn with_vector_cache() -> Self {
        Self { vector_capacity_bytes: VECTOR_CACHE_BYTES, ..Self::default() }
    }

    pub(super) fn get_vector_cache(&self, descriptor: &StoredDescriptor) -> Result<Arc<VectorCache>> {
        // A contextual descriptor's vectors change with the metadata, so a copy would go stale.
        let capacity_bytes = if descriptor.is_contextual() { 0 } else { self.vector_capacity_bytes };
        self.vectors.get_or_build(descriptor.id, || Ok(VectorCache::with_capacity(capacity_bytes)))
    }
}

/// Caches the value of the most recently built key.
pub(super) struct Memo<K, V> {
    entry: RwLock<Option<(K, Arc<V>)>>,
    /// Separate from `entry`, so that a build does not delay cache hits.
    build_lock: Mutex<()>,
}

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self { entry: RwLock::default(), build_lock: Mutex::default() }
    }
}

impl<K: PartialEq, V> Memo<K, V> {
    pub fn get_or_build(&self, key: K, build: impl FnOnce() -> Result<V>) -> Result<Arc<V>> {
        if let Some(value) = self.get(&key) {
            return Ok(value);
        }
        let _guard = self.build_lock.lock().unwrap_or_else(PoisonError::into_inner);
        // The previous holder of the lock may have built the same key.
        if let Some(value) = self.get(&key) {
            return Ok(value);
        }
        let value = Arc::new(build()?);
        *self.entry.write().unwrap_or_else(PoisonError::into_inner) = Some((key, value.clone()));
        Ok(value)
    }

    fn get(&self, key: &K) -> Option<Arc<V>> {
        let entry = self.entry.read().unwrap_or_else(PoisonError::into_inner);
        entry.as_ref().filter(|(cached_key, _)| cached_key == key).map(|(_, value)| value.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cached_key_is_readable_while_another_key_is_built() {
        let memo = Memo::default();
        memo.get_or_build("first", || Ok(1)).unwrap();
        let build_second = || Ok(*memo.get_or_build("first", || Ok(0))? + 1);
        assert_eq!(*memo.get_or_build("second", build_second).unwrap(), 2);
    }

    #[test]
    fn concurrent_callers_share_one_build() {
        let memo = Memo::default();
        let get_value = || memo.get_or_build("key", || Ok(1)).unwrap();
        let values = std::thread::scope(|scope| [(); 8].map(|()| scope.spawn(get_value)).map(|thread| thread.join()));
        assert!(values.into_iter().all(|value| Arc::ptr_eq(&value.unwrap(), &get_value())));
    }
}
