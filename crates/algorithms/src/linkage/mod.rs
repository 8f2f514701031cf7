//! Incremental average-linkage clustering of unit vectors, with constraints.
//!
//! The mean cosine between two clusters is the dot product of their means, so a cluster is one row whatever its size.
//! New clusters arrive in batches, and are compared only with the clusters that exist by then.

mod candidates;
#[cfg(test)]
mod tests;

use std::collections::BinaryHeap;

use ndarray::{Array1, Array2, ArrayView2, Axis};

use self::candidates::find_candidates;

const BATCH_SIZE: usize = 4096;
/// A cluster that has grown looks for neighbours again, at most this often in a batch.
const MAX_ROUND_COUNT: usize = 12;

/// What is known of one vector besides its values.
#[derive(Clone, Debug, Default)]
pub struct Point {
    /// Points of one source, such as the faces of a photo, are rarely in one cluster. They must be consecutive.
    pub source: i64,
    /// A weak point only joins a cluster that has a label or two points.
    pub is_weak: bool,
    /// Points with different labels are never in one cluster.
    pub label: Option<usize>,
    /// The labels that its cluster must not have.
    pub rejected_labels: Vec<usize>,
}

#[derive(Clone, Copy, Debug)]
pub struct Thresholds {
    /// The cosine at which two points merge.
    pub pair_cosine: f32,
    /// The mean cosine at which two very large clusters merge. A mean of many cosines varies less than one.
    pub limit_cosine: f32,
    /// Two clusters may share this fraction of the smaller one's sources, or any if their mean cosine is `mirror_cosine`.
    pub max_shared_sources: f32,
    pub mirror_cosine: f32,
}

impl Thresholds {
    /// The mean cosine at which clusters of these sizes merge.
    pub fn compute_min_cosine(&self, size: usize, other_size: usize) -> f32 {
        let noise = ((1.0 / size as f32 + 1.0 / other_size as f32) / 2.0).sqrt();
        self.limit_cosine + (self.pair_cosine - self.limit_cosine) * noise
    }
}

/// The mean of the rows `members`.
pub fn compute_cluster_mean(vectors: ArrayView2<f32>, members: &[usize]) -> Array1<f32> {
    members.iter().fold(Array1::zeros(vectors.ncols()), |sum, &member| sum + vectors.row(member)) / members.len() as f32
}

/// Merges `clusters`, which partition the points. Those before `first_new` are taken to have been compared already.
pub fn merge_clusters(
    vectors: ArrayView2<f32>,
    points: &[Point],
    clusters: Vec<Vec<usize>>,
    first_new: usize,
    thresholds: Thresholds,
) -> Vec<Vec<usize>> {
    let mut state = Clustering::new(vectors, points, clusters, thresholds);
    for start in (first_new..state.clusters.len()).step_by(BATCH_SIZE) {
        let end = state.clusters.len().min(start + BATCH_SIZE);
        let mut queries = Vec::from_iter(start..end);
        for _ in 0..MAX_ROUND_COUNT {
            let targets = Vec::from_iter((0..end).filter(|&index| !state.clusters[index].members.is_empty()));
            let pairs = find_candidates(state.means.view(), &queries, &targets, thresholds.limit_cosine);
            queries = state.merge_best_first(&pairs);
            if queries.is_empty() {
                break;
            }
        }
    }
    state.clusters.into_iter().map(|cluster| cluster.members).filter(|members| !members.is_empty()).collect()
}

#[derive(Default)]
struct Cluster {
    /// Empty once it has been merged into another.
    members: Vec<usize>,
    label: Option<usize>,
    rejected_labels: Vec<usize>,
}

struct Clustering<'a> {
    points: &'a [Point],
    thresholds: Thresholds,
    clusters: Vec<Cluster>,
    /// A row for each of `clusters`.
    means: Array2<f32>,
    /// For each point, its index in `clusters`.
    cluster_indices: Vec<usize>,
}

impl<'a> Clustering<'a> {
    fn new(vectors: ArrayView2<f32>, points: &'a [Point], clusters: Vec<Vec<usize>>, thresholds: Thresholds) -> Self {
        let (mut means, mut cluster_indices) =
            (Array2::zeros((clusters.len(), vectors.ncols())), vec![0; points.len()]);
        let create_cluster = |(index, members): (usize, Vec<usize>)| {
            means.row_mut(index).assign(&compute_cluster_mean(vectors, &members));
            members.iter().for_each(|&member| cluster_indices[member] = index);
            let mut rejected_labels =
                Vec::from_iter(members.iter().flat_map(|&member| &points[member].rejected_labels).copied());
            rejected_labels.sort_unstable();
            rejected_labels.dedup();
            Cluster { label: members.iter().find_map(|&member| points[member].label), rejected_labels, members }
        };
        let clusters = clusters.into_iter().enumerate().map(create_cluster).collect();
        Self { points, thresholds, clusters, means, cluster_indices }
    }

    /// Merges those `pairs` of clusters that pass, by descending margin. Returns the clusters that have grown.
    fn merge_best_first(&mut self, pairs: &[(usize, usize)]) -> Vec<usize> {
        // A pair is kept as two points, which follow their clusters. The bits of non-negative floats sort as they do.
        let create_entry = |&(first, second): &(usize, usize)| {
            let margin = Some(self.compute_margin(first, second)).filter(|&margin| margin >= 0.0)?;
            Some((margin.to_bits(), [first, second].map(|index| self.clusters[index].members[0])))
        };
        let (mut heap, mut grown) = (BinaryHeap::from_iter(pairs.iter().filter_map(create_entry)), Vec::new());
        while let Some((bits, members)) = heap.pop() {
            let mut pair = members.map(|member| self.cluster_indices[member]);
            pair.sort_by_key(|&index| self.clusters[index].members.len());
            let [smaller, larger] = pair;
            match self.compute_margin(smaller, larger) {
                margin if smaller == larger || margin < 0.0 => {}
                margin if margin.to_bits() < bits => heap.push((margin.to_bits(), members)),
                _ if self.can_merge(smaller, larger) => {
                    self.merge_into(smaller, larger);
                    grown.push(larger);
                }
                _ => {}
            }
        }
        grown.sort_unstable();
        grown.dedup();
        grown.retain(|&index| !self.clusters[index].members.is_empty());
        grown
    }

    fn compute_cosine(&self, first: usize, second: usize) -> f32 {
        self.means.row(first).dot(&self.means.row(second))
    }

    fn compute_margin(&self, first: usize, second: usize) -> f32 {
        let [size, other_size] = [first, second].map(|index| self.clusters[index].members.len());
        self.compute_cosine(first, second) - self.thresholds.compute_min_cosine(size, other_size)
    }

    fn can_merge(&self, smaller: usize, larger: usize) -> bool {
        let (first, second) = (&self.clusters[smaller], &self.clusters[larger]);
        let is_established = |cluster: &Cluster| cluster.members.len() > 1 || cluster.label.is_some();
        let has_weak_point = [first, second].iter().any(|cluster| self.points[cluster.members[0]].is_weak);
        let contradicts = |cluster: &Cluster, other: &Cluster| {
            other.label.is_some_and(|label| {
                cluster.rejected_labels.contains(&label) || cluster.label.is_some_and(|own| own != label)
            })
        };
        let shared_count = first.members.iter().filter(|&&member| self.has_source_in(member, larger)).count();
        (!has_weak_point || is_established(first) || is_established(second))
            && !contradicts(first, second)
            && !contradicts(second, first)
            && (shared_count as f32 <= self.thresholds.max_shared_sources * first.members.len() as f32
                || self.compute_cosine(smaller, larger) >= self.thresholds.mirror_cosine)
    }

    fn has_source_in(&self, point: usize, cluster: usize) -> bool {
        let is_same_source = |other: &usize| self.points[*other].source == self.points[point].source;
        let mut siblings =
            (0..point).rev().take_while(is_same_source).chain((point..self.points.len()).take_while(is_same_source));
        siblings.any(|sibling| self.cluster_indices[sibling] == cluster)
    }

    fn merge_into(&mut self, smaller: usize, larger: usize) {
        let source = std::mem::take(&mut self.clusters[smaller]);
        let destination = &mut self.clusters[larger];
        let share = source.members.len() as f32 / (source.members.len() + destination.members.len()) as f32;
        let difference = &self.means.index_axis(Axis(0), smaller) - &self.means.row(larger);
        self.means.row_mut(larger).scaled_add(share, &difference);
        source.members.iter().for_each(|&member| self.cluster_indices[member] = larger);
        destination.members.extend(source.members);
        destination.label = destination.label.or(source.label);
        destination.rejected_labels.extend(source.rejected_labels);
    }
}
