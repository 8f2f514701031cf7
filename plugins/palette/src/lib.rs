//! Tags a photo with its main colours, or as black and white.

mod main_colours;
mod monochrome;

use std::ffi::CStr;

use photogloss_imaging::SMALL;
use photogloss_sdk::{Descriptor, Features, Finding, Host, Photo, Plugin, Result, Scope};

const MONOCHROME_CONFIDENCE: f32 = 0.95;

pub struct Palette;

photogloss_sdk::export!(Palette, photogloss_plugin_palette);

impl Plugin for Palette {
    const NAME: &'static CStr = c"palette";

    fn open(_: &mut Host) -> Result<Self> {
        Ok(Self)
    }

    fn descriptors(&self) -> Vec<Descriptor> {
        vec![Descriptor::with_scope("main-colours", SMALL, Scope::Tags)]
    }

    fn describe(&mut self, photo: &Photo, features: &mut Features) -> Result<()> {
        let tags = if !monochrome::is_monochrome(photo.pixels) {
            main_colours::find_main_colours(photo)
        } else if monochrome::has_photographic_tones(photo.pixels) {
            vec![("black and white", MONOCHROME_CONFIDENCE)]
        } else {
            Vec::new()
        };
        for (name, confidence) in tags {
            features.add(0, Finding::Tag { name: name.into(), confidence, rect: None });
        }
        Ok(())
    }
}
