//! Haralick's statistics of the grey-level co-occurrence matrix.

use crate::Plane;

const LEVELS: usize = 32;
pub const STATISTICS: usize = 6;
/// Right and down: 0°, 45°, 90° and 135°.
pub const DIRECTIONS: [(isize, usize); 4] = [(1, 0), (1, 1), (0, 1), (-1, 1)];

/// The root of contrast, dissimilarity, homogeneity, energy, correlation and entropy of the symmetric
/// matrix for one offset, each scaled into [-1, 1].
pub fn statistics(grey: &Plane<u8>, right: isize, down: usize) -> [f32; STATISTICS] {
    let level = |grey: u8| usize::from(grey) * LEVELS / 256;
    let mut counts = [[0u32; LEVELS]; LEVELS];
    grey.for_each_pair(right, down, |a, b| counts[level(a)][level(b)] += 1);
    // A plane that is too small to hold a pair counts as flat.
    counts[0][0] += u32::from(counts.as_flattened().iter().all(|&count| count == 0));
    let pairs = f64::from(counts.as_flattened().iter().sum::<u32>());

    let [mut contrast, mut dissimilarity, mut homogeneity, mut energy, mut entropy, mut mean, mut square] = [0.0; 7];
    for (i, j) in (0..LEVELS).flat_map(|i| (0..=i).map(move |j| (i, j))) {
        // The matrix is symmetric, so an entry below the diagonal stands for two.
        let (count, entries) = if i == j { (counts[i][i], 1.0) } else { (counts[i][j] + counts[j][i], 2.0) };
        if count > 0 {
            let (share, gap) = (f64::from(count) / pairs, (i - j) as f64);
            contrast += share * gap * gap;
            dissimilarity += share * gap;
            homogeneity += share / (1.0 + gap * gap);
            energy += share * share / entries;
            entropy -= share * f64::from(((share / entries) as f32).ln());
            mean += share * (i + j) as f64 / 2.0;
            square += share * (i * i + j * j) as f64 / 2.0;
        }
    }
    let variance = square - mean * mean;
    let correlation = if variance > 1e-9 { 1.0 - contrast / (2.0 * variance) } else { 1.0 };
    let (widest_gap, most_entropy) = ((LEVELS - 1) as f64, 2.0 * (LEVELS as f64).ln());
    let (contrast, dissimilarity) = (contrast.sqrt() / widest_gap, dissimilarity / widest_gap);
    [contrast, dissimilarity, homogeneity, energy.sqrt(), correlation, entropy / most_entropy].map(|it| it as f32)
}
