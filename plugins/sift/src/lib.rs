//! Dense SIFT, in grey and in van de Sande, Gevers and Snoek's colour spaces.

mod dense;
mod grid;

use std::ffi::CStr;

use dense::{DIMENSION, describe};
pub use grid::Grid;
use photogloss_imaging::{LARGE, Plane, colour, costly};
use photogloss_sdk::{Descriptor, Features, Host, Kernel, Photo, Plugin, Result, Scope};

/// The sides of a patch's cells, in pixels. Two sizes make the four descriptors less alike.
const FINE: usize = 4;
const COARSE: usize = 6;

pub struct Sift;

photogloss_sdk::export!(Sift, photogloss_plugin_sift);

impl Plugin for Sift {
    const NAME: &'static CStr = c"sift";

    fn open(_: &mut Host) -> Result<Self> {
        Ok(Self)
    }

    fn descriptors(&self) -> Vec<Descriptor> {
        let points = |(name, channels)| Descriptor {
            scope: Scope::Points,
            ..costly(name, LARGE, channels * DIMENSION, Kernel::ChiSquared)
        };
        [("sift-grey", 1), ("sift-rgb", 3), ("sift-opponent", 3), ("sift-c", 3)].map(points).into()
    }

    fn describe(&mut self, photo: &Photo, features: &mut Features) -> Result<()> {
        let (rgb, grid) = (Plane::of(photo), Grid::new(photo.width, photo.height));
        let grey = || rgb.map(colour::grey);
        features.set(0, || describe::<FINE>(&[grey()], &grid));
        features.set(1, || describe::<COARSE>(&[0, 1, 2].map(|channel| rgb.map(|pixel| pixel[channel])), &grid));
        features.set(2, || describe::<FINE>(&opponent(&rgb, |_| 1.0), &grid));
        // Colour relative to intensity does not change in shadow. The 32 keeps dark noise from looking like colour.
        features.set(3, || describe::<COARSE>(&opponent(&rgb, |sum| 255.0 / (sum + 32.0)), &grid));
        Ok(())
    }
}

/// The opponent channels, scaled to fill a byte. `gain` takes R + G + B and scales the two that hold colour.
fn opponent(rgb: &Plane<[u8; 3]>, gain: impl Fn(f32) -> f32) -> [Plane<u8>; 3] {
    let channel = |mix: [f32; 3]| {
        rgb.map(|pixel| {
            let [red, green, blue] = pixel.map(f32::from);
            (128.0 + (mix[0] * red + mix[1] * green + mix[2] * blue) * gain(red + green + blue)) as u8
        })
    };
    let intensity = rgb.map(|pixel| (pixel.map(u16::from).iter().sum::<u16>() / 3) as u8);
    [channel([0.5, -0.5, 0.0]), channel([0.25, 0.25, -0.5]), intensity]
}
