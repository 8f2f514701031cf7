//! Keeps the clusters of faces in step with new faces and with the user's answers.

use std::collections::{BTreeMap, BTreeSet};

use photogloss_algorithms::linkage::{Point, Thresholds, compute_cluster_mean, merge_clusters};

use super::FaceSet;
use super::anchors::Evidence;
use crate::database::Identity;
use crate::models::constants::{CONSTANTS, PeopleConstants};

pub fn get_thresholds() -> Thresholds {
    let PeopleConstants { pair_cosine, limit_cosine, max_shared_photos, mirror_cosine, .. } = CONSTANTS.people;
    Thresholds { pair_cosine, limit_cosine, max_shared_sources: max_shared_photos, mirror_cosine }
}

/// Returns the stored clusters, after merging the new faces and whatever an answer has changed into them.
pub fn update_clusters(set: &FaceSet, evidence: &Evidence) -> Vec<Vec<usize>> {
    let (mut stored, mut new_faces) = (BTreeMap::<_, Vec<usize>>::new(), Vec::new());
    for (index, face) in set.faces.iter().enumerate() {
        match face.cluster {
            Some(cluster) => stored.entry(cluster).or_default().push(index),
            None => new_faces.push(index),
        }
    }
    // Clear faces go first, so that the others find their groups.
    let is_weak = |index: usize| set.faces[index].quality < CONSTANTS.people.min_quality;
    new_faces.sort_by_key(|&index| is_weak(index));
    let (mut clusters, mut changed) = (Vec::new(), Vec::new());
    for members in stored.into_values() {
        let is_newly_anchored =
            |&index: &usize| evidence.anchors[index].is_some() && set.faces[index].assignment.source.is_none();
        let has_new_anchor = members.iter().any(is_newly_anchored);
        let parts = split_cluster(set, evidence, members);
        if has_new_anchor || parts.len() > 1 { &mut changed } else { &mut clusters }.extend(parts);
    }
    let first_new = clusters.len();
    clusters.extend(changed.into_iter().chain(new_faces.into_iter().map(|index| vec![index])));

    let identities =
        Vec::from_iter(BTreeSet::from_iter(evidence.anchors.iter().flatten().map(|anchor| anchor.identity)));
    let find_label = |identity: &Identity| identities.binary_search(identity).ok();
    let create_point = |index: usize| Point {
        source: set.faces[index].picture.0,
        is_weak: is_weak(index),
        label: evidence.anchors[index].and_then(|anchor| find_label(&anchor.identity)),
        rejected_labels: evidence.list_rejections(set.faces[index].picture).iter().filter_map(find_label).collect(),
    };
    let points = Vec::from_iter((0..set.faces.len()).map(create_point));
    merge_clusters(set.vectors.view(), &points, clusters, first_new, get_thresholds())
}

pub fn split_conflicts(set: &FaceSet, evidence: &Evidence, clusters: Vec<Vec<usize>>) -> Vec<Vec<usize>> {
    clusters.into_iter().flat_map(|members| split_cluster(set, evidence, members)).collect()
}

/// Divides a cluster that has two identities, or a face that its identity is rejected for. Each other face goes to the
/// part that it is most like.
fn split_cluster(set: &FaceSet, evidence: &Evidence, members: Vec<usize>) -> Vec<Vec<usize>> {
    let identities =
        BTreeSet::from_iter(members.iter().filter_map(|&index| evidence.anchors[index]).map(|anchor| anchor.identity));
    let is_rejected =
        |index: usize, identity: &Identity| evidence.list_rejections(set.faces[index].picture).contains(identity);
    // The key `None` is for the faces that every identity is rejected for.
    let (mut parts, mut free_faces) = (BTreeMap::<Option<Identity>, Vec<usize>>::new(), Vec::new());
    for &index in members.iter().filter(|_| !identities.is_empty()) {
        match evidence.anchors[index] {
            None if !identities.iter().all(|identity| is_rejected(index, identity)) => free_faces.push(index),
            anchor => parts.entry(anchor.map(|anchor| anchor.identity)).or_default().push(index),
        }
    }
    if parts.len() < 2 {
        return vec![members];
    }
    let means =
        Vec::from_iter(parts.iter().map(|(&key, seeds)| (key, compute_cluster_mean(set.vectors.view(), seeds))));
    for index in free_faces {
        // One mistaken "not them" must not take a person's other faces along.
        let get_handicap = |key: &Option<Identity>| match key {
            Some(Identity::Named(_)) => 0.0,
            Some(Identity::Unnamed(_)) if !identities.iter().any(|identity| matches!(identity, Identity::Named(_))) => {
                0.0
            }
            _ => CONSTANTS.people.rejection_handicap,
        };
        let allowed = means.iter().filter(|(key, _)| key.is_none_or(|identity| !is_rejected(index, &identity)));
        let scores = allowed.map(|(key, mean)| (mean.dot(&set.vectors.row(index)) - get_handicap(key), *key));
        let (_, key) =
            scores.max_by(|left, right| left.0.total_cmp(&right.0)).expect("a free face has an allowed identity");
        parts.entry(key).or_default().push(index);
    }
    parts.into_values().collect()
}
