//! Dominant Colour: a block's few main colours in CIE L\*u\*v\*, and the share of each.

use std::array::from_fn;
use std::sync::LazyLock;

use photogloss_imaging::Plane;
use photogloss_imaging::colour::unit;

const COLOURS: usize = 4;
/// Every L\*, every u\*, every v\*, then every share, largest first. Unused colours have share 0.
pub const DIMENSION: usize = 4 * COLOURS;
/// Brings L\*u\*v\* into [-1, 1].
const SCALE: f32 = 1.0 / 256.0;
/// Colours further apart than this are not alike at all; nearer ones in one block are merged.
const ALIKE: f32 = 20.0 * SCALE;
/// Along each side of a block.
const SAMPLES: usize = 16;
const LLOYD_ROUNDS: usize = 4;

type Colour = [f32; 3];

pub fn describe(block: &Plane<[u8; 3]>) -> [f32; DIMENSION] {
    let place = |sample: usize, length: usize| (2 * sample + 1) * length / (2 * SAMPLES);
    let samples = Plane::from_fn(SAMPLES, SAMPLES, |x, y| luv(block.at(place(x, block.width), place(y, block.height))));
    let mut clusters = merged(clustered(&samples.values));
    clusters.sort_by(|a, b| b.count.total_cmp(&a.count));
    from_fn(|index| match (clusters.get(index % COLOURS), index / COLOURS) {
        (None, _) => 0.0,
        (Some(cluster), 3) => cluster.count / samples.values.len() as f32,
        (Some(cluster), channel) => cluster.mean()[channel],
    })
}

/// √(Σp² + Σq² − 2Σapq), where p and q are shares, and a falls from 1 to 0 as two colours part.
pub fn distance(a: &[f32; DIMENSION], b: &[f32; DIMENSION]) -> f32 {
    let (a, b) = (a.as_chunks::<COLOURS>().0, b.as_chunks::<COLOURS>().0);
    let mut terms = [0.0; COLOURS];
    for (i, share) in a[3].iter().enumerate() {
        terms[i] += share * share + b[3][i] * b[3][i];
        for (j, term) in terms.iter_mut().enumerate() {
            let gap = squared_gap([a[0][i], a[1][i], a[2][i]], [b[0][j], b[1][j], b[2][j]]).sqrt();
            *term -= 2.0 * (1.0 - gap * (1.0 / ALIKE)).max(0.0) * share * b[3][j];
        }
    }
    terms.iter().sum::<f32>().max(0.0).sqrt()
}

#[derive(Clone, Copy, Default)]
struct Cluster {
    count: f32,
    sums: Colour,
    squares: Colour,
}

impl Cluster {
    fn of(colour: Colour) -> Self {
        Self { count: 1.0, sums: colour, squares: colour.map(|value| value * value) }
    }

    fn absorb(&mut self, other: Self) {
        self.count += other.count;
        self.sums = from_fn(|i| self.sums[i] + other.sums[i]);
        self.squares = from_fn(|i| self.squares[i] + other.squares[i]);
    }

    fn mean(&self) -> Colour {
        self.sums.map(|sum| sum / self.count)
    }

    fn scatter(&self, channel: usize) -> f32 {
        self.squares[channel] - self.sums[channel].powi(2) / self.count
    }
}

/// The generalised Lloyd algorithm: split the most scattered cluster, let all settle, and repeat.
fn clustered(colours: &[Colour]) -> Vec<Cluster> {
    let mut clusters = assigned(colours, &[[0.0; 3]]);
    for _ in 1..COLOURS {
        let scatter = |&(cluster, channel): &(usize, usize)| clusters[cluster].scatter(channel);
        let splits = (0..clusters.len()).flat_map(|cluster| (0..3).map(move |channel| (cluster, channel)));
        let (widest, channel) = splits.max_by(|a, b| scatter(a).total_cmp(&scatter(b))).unwrap_or_default();
        let mut centres: Vec<_> = clusters.iter().map(Cluster::mean).collect();
        let mut twin = centres[widest];
        twin[channel] += SCALE;
        centres[widest][channel] -= SCALE;
        centres.push(twin);
        for _ in 0..LLOYD_ROUNDS {
            clusters = assigned(colours, &centres);
            centres = clusters.iter().map(Cluster::mean).collect();
        }
    }
    clusters
}

/// The colours nearest to each centre, leaving out a centre that has none.
fn assigned(colours: &[Colour], centres: &[Colour]) -> Vec<Cluster> {
    let mut clusters = vec![Cluster::default(); centres.len()];
    for &colour in colours {
        // The bits of a float that is not negative sort as the float does.
        let nearest = (0..centres.len()).min_by_key(|&it| squared_gap(colour, centres[it]).to_bits());
        clusters[nearest.unwrap_or_default()].absorb(Cluster::of(colour));
    }
    clusters.retain(|cluster| cluster.count > 0.0);
    clusters
}

/// The distance presumes that no two colours of one block are alike.
fn merged(mut clusters: Vec<Cluster>) -> Vec<Cluster> {
    loop {
        let pairs = (0..clusters.len()).flat_map(|j| (0..j).map(move |i| (i, j)));
        let gaps = pairs.map(|(i, j)| (squared_gap(clusters[i].mean(), clusters[j].mean()), i, j));
        let nearest = gaps.filter(|pair| pair.0 < ALIKE * ALIKE).min_by(|a, b| a.0.total_cmp(&b.0));
        let Some((_, i, j)) = nearest else { return clusters };
        let absorbed = clusters.swap_remove(j);
        clusters[i].absorb(absorbed);
    }
}

fn squared_gap(a: Colour, b: Colour) -> f32 {
    (a[0] - b[0]).powi(2) + (a[1] - b[1]).powi(2) + (a[2] - b[2]).powi(2)
}

/// Under D65, times [`SCALE`].
fn luv(rgb: [u8; 3]) -> Colour {
    const XYZ: [Colour; 3] = [[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]];
    const WHITE: [f32; 2] = [0.197_84, 0.468_34];
    static LINEAR: LazyLock<[f32; 256]> = LazyLock::new(|| {
        let linear = |it: f32| if it <= 0.04045 { it / 12.92 } else { ((it + 0.055) / 1.055).powf(2.4) };
        from_fn(|byte| linear(unit(byte as u8)))
    });
    let [red, green, blue] = rgb.map(|byte| LINEAR[usize::from(byte)]);
    let [x, y, z] = XYZ.map(|row| row[0] * red + row[1] * green + row[2] * blue);
    let lightness = SCALE * if y > 0.008_856 { 116.0 * y.cbrt() - 16.0 } else { 903.3 * y };
    let sum = x + 15.0 * y + 3.0 * z + 1e-12;
    [lightness, 13.0 * lightness * (4.0 * x / sum - WHITE[0]), 13.0 * lightness * (9.0 * y / sum - WHITE[1])]
}
