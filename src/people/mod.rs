//! Groups faces into people, and gives them the names that the user's answers, regions and keywords imply.
//!
//! A cluster is a set of faces that look alike. An anchor is a face whose identity is known, and gives it to its
//! cluster. So a person can have several clusters, such as one as a child and one as an adult.

mod anchors;
pub mod answers;
mod assignment;
mod clustering;
pub mod erasure;
mod video_faces;

use std::ops::Range;

use anyhow::Result;
use ndarray::Array2;
use photogloss_sdk::Scope;

use self::anchors::Evidence;
use crate::config::Config;
use crate::database::{DescriptorStatus, Face, PictureId, StateKey, Store, StoredDescriptor};
use crate::models::constants::load_constants;
use crate::platform::hashing::compute_fingerprint;
use crate::platform::lock::Lock;

/// Every face of the library. The other modules refer to a face by its index here.
struct FaceSet {
    /// Sorted by picture.
    faces: Vec<Face>,
    /// A row for each face.
    vectors: Array2<f32>,
}

impl FaceSet {
    fn find_indices(&self, picture: PictureId) -> Range<usize> {
        self.faces.partition_point(|face| face.picture < picture)
            ..self.faces.partition_point(|face| face.picture <= picture)
    }
}

/// Returns the active version of `people.descriptor`, and whether another is replacing it.
fn find_descriptor(config: &Config, store: &Store) -> Result<Option<(StoredDescriptor, bool)>> {
    let mut versions = store.descriptors().list_for_extraction()?;
    versions.retain(|stored| {
        stored.declaration.name == config.people.descriptor && stored.declaration.scope == Scope::Regions
    });
    let is_changing = versions.len() > 1;
    Ok(versions
        .into_iter()
        .find(|stored| stored.status == DescriptorStatus::Active)
        .map(|stored| (stored, is_changing)))
}

fn compute_input_hash(store: &Store, descriptor: &StoredDescriptor) -> Result<i64> {
    let keys = [StateKey::InputsVersion, StateKey::ModelsVersion, StateKey::PeopleVersion, StateKey::ReadCount];
    let values: Vec<i64> = keys.into_iter().map(|key| store.state().get(key)).collect::<Result<_>>()?;
    Ok(compute_fingerprint(&(values, descriptor.id, &load_constants()?.people)))
}

/// Whether faces, answers, labels or keywords have changed since [`update_people`] last ran.
pub fn is_update_due(config: &Config, store: &Store) -> Result<bool> {
    let copied_id = store.state().get(StateKey::FaceDescriptor)?;
    Ok(match find_descriptor(config, store)? {
        None => copied_id != 0,
        Some((descriptor, is_changing)) => {
            !is_changing && (copied_id != descriptor.id.0 || store.faces().has_stale()?)
                || store.state().get(StateKey::GroupedPeopleHash)? != compute_input_hash(store, &descriptor)?
        }
    })
}

/// Compares the new faces with the existing clusters, and brings names, annotations and suggestions up to date.
pub fn update_people(config: &Config, store: &Store) -> Result<()> {
    let _lock = lock_people(config)?;
    if !is_update_due(config, store)? {
        return Ok(());
    }
    let Some((descriptor, is_changing)) = find_descriptor(config, store)? else { return store.people().withdraw() };
    // The vectors of two versions do not compare, so the old faces serve until the new version takes over.
    if !is_changing {
        store.faces().copy_findings(&descriptor, video_faces::select_distinct_faces)?;
    }
    let (input_hash, set, mut evidence) = store.read_snapshot(|| {
        let (faces, vectors) = store.faces().load_all(&descriptor)?;
        let set = FaceSet { faces, vectors };
        let evidence = Evidence::load(store, &set)?;
        Ok((compute_input_hash(store, &descriptor)?, set, evidence))
    })?;
    let clusters = clustering::update_clusters(&set, &evidence);
    evidence.infer_anchors(&set, &clusters);
    let clusters = clustering::split_conflicts(&set, &evidence, clusters);
    store.write(|| {
        assignment::store_assignments(store, &set, &evidence, clusters)?;
        store.people().publish()?;
        store.state().set(StateKey::GroupedPeopleHash, input_hash)
    })
}

fn lock_people(config: &Config) -> Result<Lock> {
    Lock::acquire(&config.get_database_sibling("people-lock"))
}
