//! Cosine similarities to every picture. Quantized vectors in memory select candidates, and the database rescores them.

use std::sync::{Mutex, PoisonError, RwLock, RwLockReadGuard};

use anyhow::Result;
use photogloss_algorithms::matrix::dot;

use super::quantized::{BATCH_SIZE, QuantizedBatch, QuantizedVectors, compute_norm};
use crate::config::Config;
use crate::database::{PictureId, StoredDescriptor};
use crate::models::chunk::map_chunks;

/// One descriptor's vectors. A vector computed from pixels never changes, so entries need no invalidation.
#[derive(Default)]
pub struct VectorCache {
    capacity_bytes: usize,
    vectors: RwLock<QuantizedVectors>,
    /// Held while missing vectors are read, so that each is cached once and readers of `vectors` are not delayed.
    load_lock: Mutex<()>,
}

impl VectorCache {
    pub fn with_capacity(capacity_bytes: usize) -> Self {
        Self { capacity_bytes, ..Self::default() }
    }

    /// The `top_count` highest are exact, and a picture with no vector gets NaN. `pictures` is in ascending order.
    pub fn compute_cosines(
        &self,
        config: &Config,
        descriptor: &StoredDescriptor,
        query: &[f32],
        pictures: &[PictureId],
        top_count: usize,
    ) -> Result<Vec<f32>> {
        self.load_missing(config, descriptor, pictures)?;
        let query_norm = compute_norm(query);
        let query: Vec<f32> = query.iter().map(|value| value / query_norm).collect();
        let mut cosines = self.read_vectors().estimate_cosines(&query, pictures);
        let threshold = self.read_vectors().compute_candidate_threshold(&cosines, top_count);
        let candidates: Vec<usize> =
            (0..pictures.len()).filter(|&index| cosines[index].is_nan() || cosines[index] >= threshold).collect();
        let exact_cosines = map_chunks(config, &candidates, BATCH_SIZE, |store, indices| {
            let chunk: Vec<PictureId> = indices.iter().map(|&index| pictures[index]).collect();
            let mut exact_cosines = Vec::new();
            store.features().for_each_vector(descriptor, &chunk, |row_index, vector| {
                exact_cosines.push((indices[row_index], dot(vector, &query) / compute_norm(vector)));
            })?;
            Ok(exact_cosines)
        })?;
        exact_cosines.into_iter().for_each(|(index, cosine)| cosines[index] = cosine);
        Ok(cosines)
    }

    /// Caches the vectors of `pictures`, up to `capacity_bytes`.
    fn load_missing(&self, config: &Config, descriptor: &StoredDescriptor, pictures: &[PictureId]) -> Result<()> {
        let row_bytes = descriptor.get_value_count().max(1);
        let list_missing = || {
            let vectors = self.read_vectors();
            vectors.list_missing(pictures, self.capacity_bytes / row_bytes - vectors.count_rows())
        };
        if list_missing().is_empty() {
            return Ok(());
        }
        let _guard = self.load_lock.lock().unwrap_or_else(PoisonError::into_inner);
        // Listed again, since the previous holder of the lock may have loaded them.
        let batches = map_chunks(config, &list_missing(), BATCH_SIZE, |store, chunk| {
            let mut batch = None;
            store.features().for_each_vector(descriptor, chunk, |row_index, vector| {
                let create_batch = || QuantizedBatch::with_capacity(chunk.len() * row_bytes);
                batch.get_or_insert_with(create_batch).push(chunk[row_index], vector);
            })?;
            Ok(Vec::from_iter(batch))
        })?;
        if !batches.is_empty() {
            self.vectors.write().unwrap_or_else(PoisonError::into_inner).append(batches);
        }
        Ok(())
    }

    fn read_vectors(&self) -> RwLockReadGuard<'_, QuantizedVectors> {
        self.vectors.read().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use photogloss_sdk::{Descriptor, Input, Kernel};

    use super::*;
    use crate::database::{Feature, Store};

    const DIMENSION: usize = 2;

    /// NaN for a picture that has no vector.
    fn get_angle(picture: PictureId) -> f32 {
        if picture.0 % 7 == 0 { f32::NAN } else { picture.0 as f32 }
    }

    /// Stores 5,000 pictures, with unit vectors at `get_angle`.
    fn create_database(config: &Config) -> StoredDescriptor {
        let store = Store::create(&config.database).unwrap();
        let declared = Descriptor::new("angle", Input::Square(8), DIMENSION, Kernel::Embedding);
        store.descriptor_versions().register("plugin", &[declared]).unwrap();
        let insert_pictures = "WITH RECURSIVE n (i) AS (SELECT 1 UNION SELECT i + 1 FROM n LIMIT 5000)
            INSERT INTO picture (pixel_hash, width, height) SELECT randomblob(16), 1, 1 FROM n";
        rusqlite::Connection::open(&config.database).unwrap().execute(insert_pictures, []).unwrap();
        let descriptor = store.descriptors().list_active().unwrap().remove(0);
        let insert_feature = |picture| {
            let vector = vec![get_angle(picture).cos(), get_angle(picture).sin()];
            store.features().insert(picture, &[(&descriptor, Feature::Vector(vector))])
        };
        let mut pictures = (1..=5000).map(PictureId).filter(|&picture| !get_angle(picture).is_nan());
        store.write(|| pictures.try_for_each(insert_feature)).unwrap();
        descriptor
    }

    #[test]
    fn top_cosines_are_exact_at_any_capacity() {
        let directory = tempfile::tempdir().unwrap();
        let config = Config::load(None, Some(&directory.path().join("test.db"))).unwrap();
        let descriptor = create_database(&config);
        for capacity_bytes in [0, DIMENSION * 2500, 1 << 20] {
            let cache = VectorCache::with_capacity(capacity_bytes);
            for stride in [3, 2, 1, 5] {
                let pictures: Vec<PictureId> = (1..=5000).step_by(stride).map(PictureId).collect();
                let cosines = cache.compute_cosines(&config, &descriptor, &[2.0, 0.0], &pictures, 50).unwrap();
                let mut pairs: Vec<_> = pictures.iter().map(|&picture| get_angle(picture).cos()).zip(cosines).collect();
                for (expected, actual) in &pairs {
                    assert!((expected - actual).abs() < 0.01 || expected.is_nan() && actual.is_nan());
                }
                pairs.retain(|(expected, _)| !expected.is_nan());
                pairs.sort_by(|left, right| right.1.total_cmp(&left.1));
                assert!(pairs[..50].iter().all(|(expected, actual)| (expected - actual).abs() < 1e-4));
                assert!(pairs[50..].iter().all(|(expected, _)| *expected < pairs[49].1 + 1e-4));
            }
            let cached_bytes = cache.read_vectors().count_rows() * DIMENSION;
            assert!(cached_bytes <= capacity_bytes && (capacity_bytes == 0 || cached_bytes > 4000));
        }
    }
}
