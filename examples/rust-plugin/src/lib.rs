use photogloss_sdk::{Descriptor, Features, Host, Input, Kernel, Photo, Plugin, Result};

struct Brightness;

impl Plugin for Brightness {
    const NAME: &'static std::ffi::CStr = c"brightness";

    fn open(_: &mut Host) -> Result<Self> {
        Ok(Self)
    }

    fn descriptors(&self) -> Vec<Descriptor> {
        vec![Descriptor::new("brightness", Input::Fitted(64), 16, Kernel::ChiSquared)]
    }

    fn describe(&mut self, photo: &Photo, features: &mut Features) -> Result<()> {
        let mut histogram = vec![0.0; 16];
        for &[red, green, blue] in photo.pixels {
            histogram[usize::from(red.max(green).max(blue) / 16)] += 1.0 / photo.pixels.len() as f32;
        }
        features.set(0, || histogram);
        Ok(())
    }
}

photogloss_sdk::export!(Brightness);
