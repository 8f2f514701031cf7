//! Decides which faces have a known identity.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;

use super::FaceSet;
use crate::database::{ConceptId, FaceSource, Identity, PhotoLabel, PictureId, Store, find_same_face};
use crate::models::constants::CONSTANTS;
use crate::training::propagation::Restriction;

#[derive(Clone, Copy)]
pub struct Anchor {
    pub identity: Identity,
    pub source: FaceSource,
    /// Lower for an earlier answer.
    pub order: usize,
}

pub struct Evidence {
    /// For each face.
    pub anchors: Vec<Option<Anchor>>,
    /// The people that the user says are not in each picture.
    rejections: HashMap<PictureId, Vec<Identity>>,
    /// The positive labels of photos with faces, by concept.
    photo_labels: Vec<PhotoLabel>,
}

impl Evidence {
    pub fn load(store: &Store, set: &FaceSet) -> Result<Self> {
        let mut anchors = vec![None; set.faces.len()];
        for (order, label) in store.face_labels().list_boxes()?.into_iter().enumerate() {
            let indices = set.find_indices(label.picture);
            let offset = find_same_face(set.faces[indices.clone()].iter().map(|face| face.rect), label.rect);
            if let Some(offset) = offset {
                anchors[indices.start + offset].get_or_insert(Anchor {
                    identity: label.identity,
                    source: label.source,
                    order,
                });
            }
        }
        let reasons = [Restriction::Person, Restriction::Relation].map(Restriction::get_reason);
        let (mut photo_labels, mut rejections) =
            (store.face_labels().list_photo_labels(&reasons)?, HashMap::<_, Vec<_>>::new());
        for label in photo_labels.iter().filter(|label| !label.present) {
            rejections.entry(label.picture).or_default().push(Identity::Named(label.concept));
        }
        photo_labels.retain(|label| label.present && !set.find_indices(label.picture).is_empty());
        Ok(Self { anchors, rejections, photo_labels })
    }

    pub fn list_rejections(&self, picture: PictureId) -> &[Identity] {
        self.rejections.get(&picture).map_or(&[], Vec::as_slice)
    }

    /// The first anchor among the faces `members`.
    pub fn find_identity(&self, members: &[usize]) -> Option<Identity> {
        members.iter().find_map(|&index| self.anchors[index]).map(|anchor| anchor.identity)
    }

    /// Adds anchors from the labels and keywords of whole photos.
    pub fn infer_anchors(&mut self, set: &FaceSet, clusters: &[Vec<usize>]) {
        let mut cluster_indices = vec![0; set.faces.len()];
        for (cluster, members) in clusters.iter().enumerate() {
            members.iter().for_each(|&index| cluster_indices[index] = cluster);
        }
        let identities = clusters.iter().map(|members| self.find_identity(members)).collect();
        let mut inference = Inference { set, cluster_indices, identities, anchors: &mut self.anchors };
        // One of two people who are always together is found once the other is.
        for _ in 0..2 {
            let groups = self.photo_labels.chunk_by(|left, right| left.concept == right.concept);
            groups.for_each(|labels| inference.infer_person(labels[0].concept, labels));
        }
    }
}

struct Inference<'a> {
    set: &'a FaceSet,
    /// For each face.
    cluster_indices: Vec<usize>,
    /// For each cluster.
    identities: Vec<Option<Identity>>,
    anchors: &'a mut [Option<Anchor>],
}

impl Inference<'_> {
    fn infer_person(&mut self, concept: ConceptId, labels: &[PhotoLabel]) {
        let identity = Some(Identity::Named(concept));
        if !labels.iter().any(|label| self.find_known_face(label, identity).is_some()) {
            let Some(cluster) = self.find_shared_cluster(labels) else { return };
            self.identities[cluster] = identity;
        }
        for label in labels {
            // A keyword may be for someone who is seen from behind, so only the user's label names an unfamiliar face.
            let only_face = self.find_only_face(label).filter(|_| label.source == FaceSource::User);
            let Some(index) = self.find_known_face(label, identity).or(only_face) else { continue };
            self.identities[self.cluster_indices[index]] = identity;
            self.anchors[index].get_or_insert(Anchor {
                identity: Identity::Named(concept),
                source: label.source,
                order: usize::MAX,
            });
        }
    }

    fn find_known_face(&self, label: &PhotoLabel, identity: Option<Identity>) -> Option<usize> {
        self.set.find_indices(label.picture).find(|&index| self.identities[self.cluster_indices[index]] == identity)
    }

    /// The photo's only face, or else its only clear one, provided that it has no identity yet.
    fn find_only_face(&self, label: &PhotoLabel) -> Option<usize> {
        let indices = self.set.find_indices(label.picture);
        let is_counted =
            |index: &usize| indices.len() == 1 || self.set.faces[*index].quality >= CONSTANTS.people.min_quality;
        let [index] = Vec::from_iter(indices.clone().filter(is_counted))[..] else { return None };
        self.identities[self.cluster_indices[index]].is_none().then_some(index)
    }

    /// The one cluster without an identity that most of the photos have in common.
    fn find_shared_cluster(&self, labels: &[PhotoLabel]) -> Option<usize> {
        // For each cluster, the number of photos that it is in, and of explicit labels for which it is the only face.
        let mut counts: BTreeMap<usize, (usize, usize)> = BTreeMap::new();
        for label in labels {
            let only_cluster =
                self.find_only_face(label).filter(|_| label.is_explicit).map(|index| self.cluster_indices[index]);
            let clusters =
                BTreeSet::from_iter(self.set.find_indices(label.picture).map(|index| self.cluster_indices[index]));
            for cluster in clusters.into_iter().filter(|&cluster| self.identities[cluster].is_none()) {
                let (photo_count, only_count) = counts.entry(cluster).or_default();
                (*photo_count, *only_count) =
                    (*photo_count + 1, *only_count + usize::from(only_cluster == Some(cluster)));
            }
        }
        let mut ranking = Vec::from_iter(counts);
        ranking.sort_by_key(|&(_, counts)| Reverse(counts));
        let (cluster, (photo_count, only_count)) = *ranking.first()?;
        let is_unique = ranking.get(1).is_none_or(|(_, (other_count, _))| *other_count < photo_count);
        let is_common = photo_count as f32 >= CONSTANTS.people.min_keyword_share * labels.len() as f32;
        (is_common && (only_count > 0 || photo_count > 1 && is_unique)).then_some(cluster)
    }
}
