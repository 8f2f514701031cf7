//! Constructed pictures, and the checks that every visual plugin passes.

use photogloss_sdk::{BLOCKS, Descriptor, Features, Host, Kernel, Photo, Plugin, Scope};

use crate::Plane;

pub type Picture = Plane<[u8; 3]>;

fn noise(x: usize, y: usize, channel: usize) -> usize {
    let mixed = (x * 7919 + y * 104_729 + channel * 1_299_709) % 65_521;
    mixed * mixed % 65_521
}

/// A gradient, a disc, slanted stripes and squares, all with noise. `reference/pictures.py` draws the same.
pub fn scene() -> Picture {
    Plane::from_fn(128, 96, |x, y| {
        let base = match () {
            () if x.abs_diff(40).pow(2) + y.abs_diff(44).pow(2) < 500 => [215, 60 + y, 30],
            () if y < 36 => [60 + x, 110 + y, 220 - y],
            () if x > 72 => [[20, 130, 50], [170, 200, 90]][(x + 2 * y) / 11 % 2],
            () => [[25; 3], [150; 3]][(x / 9 + y / 7) % 2],
        };
        std::array::from_fn(|channel| (base[channel] + noise(x, y, channel) % 31) as u8)
    })
}

/// White where `is_white` says so, on black.
pub fn drawing(width: usize, height: usize, is_white: impl Fn(usize, usize) -> bool) -> Picture {
    Plane::from_fn(width, height, |x, y| [255 * u8::from(is_white(x, y)); 3])
}

fn open<P: Plugin>() -> P {
    P::open(&mut Host { cache_dir: Default::default(), settings: Default::default() }).unwrap()
}

/// The vectors of the descriptor that has this name.
pub fn describe<P: Plugin>(name: &str, picture: &Picture) -> Vec<f32> {
    let mut plugin = open::<P>();
    let index = plugin.descriptors().iter().position(|it| it.name == name).expect(name);
    let (width, height) = (picture.width, picture.height);
    let photo =
        Photo { pixels: &picture.values, width, height, full_width: width, full_height: height, ..Photo::default() };
    let mut features = Features::new(1 << index);
    plugin.describe(&photo, &mut features).unwrap();
    features.values.remove(&index).expect(name)
}

#[track_caller]
pub fn assert_close(what: &str, actual: &[f32], expected: &[f32], tolerance: f32) {
    assert_eq!(actual.len(), expected.len(), "the length of {what}");
    for (index, (actual, expected)) in actual.iter().zip(expected).enumerate() {
        assert!((actual - expected).abs() <= tolerance, "{what}[{index}] is {actual}, not {expected}");
    }
}

/// The name, tolerance and values on each line of a file that `reference/generate.py` wrote.
pub fn references(file: &str) -> impl Iterator<Item = (&str, f32, Vec<f32>)> {
    assert!(!file.is_empty());
    file.lines().map(|line| {
        let (name, numbers) = line.split_once(' ').unwrap();
        let mut numbers = numbers.split(' ').map(|number| number.parse().unwrap());
        (name, numbers.next().unwrap(), numbers.collect())
    })
}

/// Compares each descriptor in such a file with what the plugin says of [`scene`].
pub fn assert_matches_references<P: Plugin>(file: &str) {
    for (name, tolerance, expected) in references(file) {
        assert_close(name, &describe::<P>(name, &scene()), &expected, tolerance);
    }
}

/// Flat, striped and noisy pictures of awkward sizes.
pub fn awkward_pictures() -> impl Iterator<Item = Picture> {
    let sizes = [(1, 1), (2, 1), (1, 2), (2, 2), (3, 5), (8, 8), (17, 16), (256, 1), (1, 256), (256, 19), (97, 128)];
    sizes.into_iter().flat_map(|(width, height)| {
        [
            drawing(width, height, |_, _| false),
            drawing(width, height, |_, _| true),
            drawing(width, height, |x, _| x % 2 == 0),
            drawing(width, height, |x, y| (x / 3 + y / 3) % 2 == 0),
            Plane::from_fn(width, height, |_, _| [0, 0, 255]),
            Plane::from_fn(width, height, |x, y| std::array::from_fn(|channel| noise(x, y, channel) as u8)),
        ]
    })
}

/// Every vector has its declared shape and lies in [-1, 1], and every histogram sums to 1.
pub fn assert_sound_on_awkward_pictures<P: Plugin>() {
    for Descriptor { name, scope, dimension, kernel, .. } in open::<P>().descriptors() {
        for picture in awkward_pictures() {
            let values = describe::<P>(&name, &picture);
            let what = format!("{name} at {} × {}", picture.width, picture.height);
            let vectors = match scope {
                Scope::Blocks => BLOCKS,
                Scope::Points => (values.len() / dimension).max(1),
                _ => 1,
            };
            assert_eq!(values.len(), vectors * dimension, "{what}");
            let least = if kernel == Kernel::ChiSquared { 0.0 } else { -1.0 };
            assert!(values.iter().all(|value| (least..=1.0).contains(value)), "{what}: {values:?}");
            if kernel == Kernel::ChiSquared && scope == Scope::Photo {
                assert_close(&what, &[values.iter().sum()], &[1.0], 1e-4);
            }
        }
    }
}
