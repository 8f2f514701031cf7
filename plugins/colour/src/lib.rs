//! Which colours a photo has, and where.

mod histograms;
mod moments;

use std::cell::LazyCell;
use std::ffi::CStr;

use histograms::{CORRELOGRAM_BINS, HSV_BINS, RGB_BINS};
use photogloss_imaging::statistics::{cell_histograms, histogram};
use photogloss_imaging::{Plane, SMALL, colour, costly};
use photogloss_sdk::Kernel::{ChiSquared, Rbf};
use photogloss_sdk::{Descriptor, Features, Host, Photo, Plugin, Result};

/// Sky, subject and ground lie above one another, whichever way the camera turns.
const BANDS: usize = 3;

pub struct Colour;

photogloss_sdk::export!(Colour, photogloss_plugin_colour);

impl Plugin for Colour {
    const NAME: &'static CStr = c"colour";

    fn open(_: &mut Host) -> Result<Self> {
        Ok(Self)
    }

    fn descriptors(&self) -> Vec<Descriptor> {
        vec![
            Descriptor::new("colour-moments-hsv", SMALL, moments::HSV_DIMENSION, Rbf),
            Descriptor::new("colour-histogram-hsv", SMALL, HSV_BINS, ChiSquared),
            costly("colour-moments-rgb", SMALL, moments::RGB_DIMENSION, Rbf),
            costly("colour-histogram-rgb", SMALL, RGB_BINS, ChiSquared),
            costly("colour-histogram-bands", SMALL, BANDS * HSV_BINS, ChiSquared),
            costly("colour-correlogram", SMALL, CORRELOGRAM_BINS, ChiSquared),
        ]
    }

    fn describe(&mut self, photo: &Photo, features: &mut Features) -> Result<()> {
        let rgb = Plane::of(photo);
        let hsv = LazyCell::new(|| rgb.map(colour::hsv));
        let hsv_bins = LazyCell::new(|| hsv.map(histograms::hsv_bin));
        features.set(0, || moments::of_hsv(&hsv));
        features.set(1, || histogram(&hsv_bins, HSV_BINS));
        features.set(2, || moments::of_rgb(&rgb));
        features.set(3, || histogram(&rgb.map(histograms::rgb_bin), RGB_BINS));
        features.set(4, || cell_histograms(&hsv_bins, HSV_BINS, 1, BANDS));
        features.set(5, || histograms::correlogram(&hsv_bins));
        Ok(())
    }
}
