//! How a photo's surfaces vary from pixel to pixel.

mod lbp;

use std::ffi::CStr;

use lbp::PATTERNS;
use photogloss_imaging::cooccurrence::{self, DIRECTIONS, STATISTICS};
use photogloss_imaging::statistics::{cell_histograms, histogram, normalised};
use photogloss_imaging::{Plane, SMALL, colour, costly};
use photogloss_sdk::Kernel::{ChiSquared, Rbf};
use photogloss_sdk::{Descriptor, Features, Host, Photo, Plugin, Result};

const COOCCURRENCE_DISTANCES: [usize; 2] = [1, 4];
const GRID: usize = 3;

pub struct Texture;

photogloss_sdk::export!(Texture, photogloss_plugin_texture);

impl Plugin for Texture {
    const NAME: &'static CStr = c"texture";

    fn open(_: &mut Host) -> Result<Self> {
        Ok(Self)
    }

    fn descriptors(&self) -> Vec<Descriptor> {
        let offsets = COOCCURRENCE_DISTANCES.len() * DIRECTIONS.len();
        vec![
            Descriptor::new("texture-cooccurrence", SMALL, offsets * STATISTICS, Rbf),
            Descriptor::new("texture-lbp", SMALL, 2 * PATTERNS, ChiSquared),
            costly("texture-lbp-grid", SMALL, GRID * GRID * PATTERNS, ChiSquared),
            costly("texture-lbp-contrast", SMALL, 3 * 3 * PATTERNS, ChiSquared),
            costly("texture-lbp-rgb", SMALL, 3 * 3 * PATTERNS, ChiSquared),
            costly("texture-lbp-hsv", SMALL, 3 * 3 * PATTERNS, ChiSquared),
            costly("texture-lbp-opponent", SMALL, 3 * 3 * PATTERNS, ChiSquared),
        ]
    }

    fn describe(&mut self, photo: &Photo, features: &mut Features) -> Result<()> {
        let rgb = Plane::of(photo);
        let grey = rgb.map(colour::grey);
        let levels = grey.map(f32::from);
        features.set(0, || cooccurrences(&grey));
        features.set(1, || normalised(patterns(&levels, &[1, 2], 0.0)));
        features.set(2, || cell_histograms(&lbp::patterns(&levels, 1, 0.0), PATTERNS, GRID, GRID));
        features.set(3, || normalised([3.5, 12.5, 32.5].map(|margin| patterns(&levels, &[1, 2, 4], margin)).concat()));
        features.set(4, || colour_patterns(&rgb.map(|pixel| pixel.map(f32::from)), &[1, 3, 6]));
        features.set(5, || colour_patterns(&rgb.map(|pixel| colour::hsv(pixel).map(f32::from)), &[1, 2, 4]));
        features.set(6, || colour_patterns(&rgb.map(colour::opponent), &[1, 2, 4]));
        Ok(())
    }
}

fn cooccurrences(grey: &Plane<u8>) -> Vec<f32> {
    let offsets = COOCCURRENCE_DISTANCES.map(|far| DIRECTIONS.map(|(right, down)| (right * far as isize, down * far)));
    offsets.as_flattened().iter().flat_map(|&(right, down)| cooccurrence::statistics(grey, right, down)).collect()
}

/// One histogram for each radius.
fn patterns(plane: &Plane<f32>, radii: &[usize], margin: f32) -> Vec<f32> {
    radii.iter().flat_map(|&radius| histogram(&lbp::patterns(plane, radius, margin), PATTERNS)).collect()
}

/// Zhu, Bichot and Chen's multi-scale colour patterns.
fn colour_patterns(plane: &Plane<[f32; 3]>, radii: &[usize]) -> Vec<f32> {
    normalised((0..3).flat_map(|channel| patterns(&plane.map(|pixel| pixel[channel]), radii, 0.0)).collect())
}
