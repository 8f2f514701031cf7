use super::*;
use crate::matrix::normalize_rows;

const THRESHOLDS: Thresholds =
    Thresholds { pair_cosine: 0.5, limit_cosine: 0.5, max_shared_sources: 0.05, mirror_cosine: 0.95 };

/// Row `index` is a noisy copy of centre `index % centre_count`.
fn generate_vectors(count: usize, centre_count: usize, noise: f32) -> Array2<f32> {
    let mut random = fastrand::Rng::with_seed(1);
    let centres = Array2::from_shape_simple_fn((centre_count, 128), || random.f32() - 0.5);
    normalize_rows(Array2::from_shape_fn((count, 128), |(row, column)| {
        centres[[row % centre_count, column]] + noise * (random.f32() - 0.5)
    }))
}

fn create_points(count: usize) -> Vec<Point> {
    (0..count as i64).map(|source| Point { source, ..Point::default() }).collect()
}

fn sort_clusters(mut clusters: Vec<Vec<usize>>) -> Vec<Vec<usize>> {
    clusters.iter_mut().for_each(|members| members.sort_unstable());
    clusters.sort();
    clusters
}

fn cluster_from_scratch(vectors: &Array2<f32>, points: &[Point]) -> Vec<Vec<usize>> {
    sort_clusters(merge_clusters(
        vectors.view(),
        points,
        (0..points.len()).map(|index| vec![index]).collect(),
        0,
        THRESHOLDS,
    ))
}

#[test]
fn result_equals_textbook_average_linkage() {
    // The noise puts the mean cosine within a centre near the threshold.
    let vectors = generate_vectors(72, 6, 1.0);
    let (cosines, mut expected) = (vectors.dot(&vectors.t()), Vec::from_iter((0..72).map(|index| vec![index])));
    loop {
        let compute_linkage = |(first, second): (usize, usize)| {
            let block = cosines.select(Axis(0), &expected[first]).select(Axis(1), &expected[second]);
            (block.mean().unwrap(), first, second)
        };
        let pairs = (0..expected.len()).flat_map(|second| (0..second).map(move |first| (first, second)));
        let (linkage, first, second) =
            pairs.map(compute_linkage).max_by(|left, right| left.0.total_cmp(&right.0)).unwrap();
        if linkage < THRESHOLDS.pair_cosine {
            break;
        }
        let members = expected.remove(second);
        expected[first].extend(members);
    }
    assert!((10..60).contains(&expected.len()), "{}", expected.len());
    assert_eq!(cluster_from_scratch(&vectors, &create_points(72)), sort_clusters(expected));
}

#[test]
fn clusters_are_whole_across_batches() {
    let count = BATCH_SIZE + 500;
    let clusters = cluster_from_scratch(&generate_vectors(count, 40, 0.6), &create_points(count));
    assert_eq!(clusters, Vec::from_iter((0..40).map(|centre| Vec::from_iter((centre..count).step_by(40)))));
}

#[test]
fn old_clusters_are_not_compared_again() {
    let clusters = vec![vec![0], vec![2], vec![1], vec![3]];
    let merged = merge_clusters(generate_vectors(4, 2, 0.5).view(), &create_points(4), clusters, 3, THRESHOLDS);
    assert_eq!(sort_clusters(merged), [vec![0], vec![1, 3], vec![2]]);
}

#[test]
fn constraints_keep_similar_points_apart() {
    let count_clusters =
        |first: Point, second: Point| cluster_from_scratch(&generate_vectors(2, 1, 0.5), &[first, second]).len();
    let (plain, other) = (Point::default(), Point { source: 1, ..Point::default() });
    let labelled = Point { label: Some(1), ..plain.clone() };
    assert_eq!(count_clusters(plain.clone(), other.clone()), 1);
    assert_eq!(count_clusters(plain.clone(), plain.clone()), 2);
    assert_eq!(count_clusters(plain, Point { is_weak: true, ..other.clone() }), 2);
    assert_eq!(count_clusters(labelled.clone(), Point { is_weak: true, ..other.clone() }), 1);
    assert_eq!(count_clusters(labelled.clone(), Point { label: Some(2), ..other.clone() }), 2);
    assert_eq!(count_clusters(labelled, Point { rejected_labels: vec![1], ..other }), 2);
}
