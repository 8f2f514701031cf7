//! How a photo is composed and how it feels, whatever it shows.

mod affect;
mod datta;
mod ke;

use std::ffi::CStr;

use photogloss_imaging::{LARGE, Plane, SMALL, colour, costly};
use photogloss_sdk::Kernel::Rbf;
use photogloss_sdk::{Descriptor, Features, Host, Photo, Plugin, Result};

pub struct Aesthetics;

photogloss_sdk::export!(Aesthetics, photogloss_plugin_aesthetics);

impl Plugin for Aesthetics {
    const NAME: &'static CStr = c"aesthetics";

    fn open(_: &mut Host) -> Result<Self> {
        Ok(Self)
    }

    fn descriptors(&self) -> Vec<Descriptor> {
        vec![
            costly("aesthetics-ke", LARGE, ke::DIMENSION, Rbf),
            costly("aesthetics-datta", SMALL, datta::DIMENSION, Rbf),
            costly("aesthetics-harmony", SMALL, affect::TEMPLATES.len(), Rbf),
            costly("aesthetics-dynamism", SMALL, 3, Rbf),
        ]
    }

    fn describe(&mut self, photo: &Photo, features: &mut Features) -> Result<()> {
        let rgb = Plane::of(photo);
        let (grey, hsv) = (rgb.map(colour::grey), rgb.map(colour::hsv));
        features.set(0, || ke::describe(&rgb, &grey, &hsv).into());
        features.set(1, || datta::describe(&rgb, &hsv));
        features.set(2, || affect::disharmony(&hsv).into());
        features.set(3, || affect::dynamism(&grey));
        Ok(())
    }
}
