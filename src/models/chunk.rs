//! The library's features, a chunk of pictures at a time.

use std::collections::HashMap;

use anyhow::Result;
use ndarray::{Array2, ArrayView1, ArrayViewMut1};
use rayon::prelude::*;

use crate::config::Config;
use crate::database::{DescriptorId, PictureId, Store, StoredDescriptor, Vectors};

/// The number of pictures that are scored at a time, which bounds memory.
pub const CHUNK_SIZE: usize = 1024;
/// Several tasks for each thread balance the load.
const TASKS_PER_THREAD: usize = 8;

/// Runs `process_chunk` on chunks of `items` in parallel, with a connection for each task, and concatenates the results
/// in order.
pub fn map_chunks<I: Sync, T: Send>(
    config: &Config,
    items: &[I],
    chunk_size: usize,
    process_chunk: impl Fn(&Store, &[I]) -> Result<Vec<T>> + Sync,
) -> Result<Vec<T>> {
    let task_size =
        items.len().div_ceil(chunk_size * TASKS_PER_THREAD * rayon::current_num_threads()).max(1) * chunk_size;
    let results = items.par_chunks(task_size).map(|items| {
        let store = Store::open(&config.database)?;
        items.chunks(chunk_size).map(|chunk| process_chunk(&store, chunk)).collect::<Result<Vec<_>>>()
    });
    Ok(results.collect::<Result<Vec<_>>>()?.into_iter().flatten().flatten().collect())
}

/// A cache of the features of `pictures`.
pub struct FeatureChunk<'a> {
    pub store: &'a Store,
    pub pictures: &'a [PictureId],
    vectors: HashMap<DescriptorId, Vectors>,
}

impl<'a> FeatureChunk<'a> {
    pub fn new(store: &'a Store, pictures: &'a [PictureId]) -> Self {
        Self { store, pictures, vectors: HashMap::new() }
    }

    /// Uses `vectors`, one for each picture, instead of the stored ones.
    pub fn override_vectors<'v>(
        &mut self,
        descriptor: &StoredDescriptor,
        vectors: impl Iterator<Item = Option<&'v [f32]>>,
    ) {
        let mut values = Array2::zeros((self.pictures.len(), descriptor.get_value_count()));
        let fill_row = |(mut row, vector): (ArrayViewMut1<f32>, Option<&[f32]>)| {
            vector.map(|vector| row.assign(&ArrayView1::from(vector))).is_some()
        };
        let present = values.outer_iter_mut().zip(vectors).map(fill_row).collect();
        self.vectors.insert(descriptor.id, Vectors { values, present });
    }

    pub fn get_vectors(&mut self, descriptor: &StoredDescriptor) -> Result<&Vectors> {
        if !self.vectors.contains_key(&descriptor.id) {
            self.vectors.insert(descriptor.id, self.store.features().read_vectors(descriptor, self.pictures)?);
        }
        Ok(&self.vectors[&descriptor.id])
    }
}
