//! When, where and how a photo was taken, as one vector.

use std::array;
use std::f64::consts::TAU;
use std::ffi::CStr;

use photogloss_sdk::{Capture, Descriptor, Features, Host, Input, Kernel, Photo, Plugin, Result};

const DIMENSION: usize = 13;
const DAYS_A_YEAR: f64 = 365.25;
/// The 21st of June.
const NORTHERN_SOLSTICE: f64 = 172.0;
const TROPIC_LATITUDE: f64 = 23.4;
/// Keeps one absurd value from flattening everyone else's once the dimension is standardised.
const MOST_STOPS: f64 = 16.0;

/// Ordinary settings, which an unknown setting is taken to equal.
const USUAL_SECONDS: f64 = 1.0 / 125.0;
const USUAL_F_NUMBER: f64 = 4.0;
const USUAL_ISO: f64 = 200.0;
const USUAL_FOCAL_LENGTH: f64 = 18.0;

pub struct CapturePlugin {
    /// Whether a photo without a position has the southern hemisphere's seasons.
    southern: bool,
}

photogloss_sdk::export!(CapturePlugin, photogloss_plugin_capture);

impl Plugin for CapturePlugin {
    const NAME: &'static CStr = c"capture";

    fn open(host: &mut Host) -> Result<Self> {
        Ok(Self { southern: host.setting("southern")?.unwrap_or(false) })
    }

    fn descriptors(&self) -> Vec<Descriptor> {
        let version = if self.southern { "1-southern" } else { "1" }.into();
        vec![Descriptor { version, costly: true, ..Descriptor::new("capture", Input::Capture, DIMENSION, Kernel::Rbf) }]
    }

    fn describe(&mut self, photo: &Photo, features: &mut Features) -> Result<()> {
        let measures = self.measure(&photo.capture);
        if measures.iter().any(Option::is_some) {
            features.set(0, || measures.map(|measure| measure.unwrap_or(0.0) as f32).into());
        }
        Ok(())
    }
}

impl CapturePlugin {
    /// Every measure is centred, so that zero can stand for unknown.
    fn measure(&self, capture: &Capture) -> [Option<f64>; DIMENSION] {
        let position = position(capture);
        let home = if self.southern { -TROPIC_LATITUDE } else { TROPIC_LATITUDE };
        let [noon, evening] = parts(time_of_day(capture.hour));
        let [summer, autumn] = parts(season(capture.day_of_year, position.map_or(home, |[latitude, _]| latitude)));
        let [x, y, z] = parts(position.map(on_sphere));
        let shutter = stops(capture.exposure_seconds, USUAL_SECONDS);
        // Light goes with the square of the f-number.
        let aperture = stops(capture.f_number, USUAL_F_NUMBER).map(|stops| 2.0 * stops);
        let iso = stops(capture.iso, USUAL_ISO);
        let brightness = (|| Some(aperture? - shutter? - iso?))();
        let flash = (0.0..=1.0).contains(&capture.flash).then_some(2.0 * capture.flash - 1.0);
        let focal_length = stops(capture.focal_length_mm, USUAL_FOCAL_LENGTH);
        [noon, evening, summer, autumn, x, y, z, shutter, aperture, iso, brightness, flash, focal_length]
    }
}

fn parts<const N: usize>(point: Option<[f64; N]>) -> [Option<f64>; N] {
    array::from_fn(|axis| point.map(|point| point[axis]))
}

fn on_circle(turns: f64) -> [f64; 2] {
    let (sine, cosine) = (turns * TAU).sin_cos();
    [cosine, sine]
}

fn on_sphere([latitude, longitude]: [f64; 2]) -> [f64; 3] {
    let ([radius, z], [x, y]) = (on_circle(latitude / 360.0), on_circle(longitude / 360.0));
    [radius * x, radius * y, z]
}

/// Cameras without a fix often write 0°, 0°.
fn position(&Capture { latitude, longitude, .. }: &Capture) -> Option<[f64; 2]> {
    let position = [latitude, longitude];
    (latitude.abs() <= 90.0 && longitude.abs() <= 180.0 && position != [0.0, 0.0]).then_some(position)
}

fn time_of_day(hour: f64) -> Option<[f64; 2]> {
    (0.0..=24.0).contains(&hour).then(|| on_circle((hour - 12.0) / 24.0))
}

/// The seasons fade between the tropics, and come back reversed on the other side.
fn season(day: f64, latitude: f64) -> Option<[f64; 2]> {
    let strength = (latitude / TROPIC_LATITUDE).clamp(-1.0, 1.0);
    (1.0..367.0).contains(&day).then(|| on_circle((day - NORTHERN_SOLSTICE) / DAYS_A_YEAR).map(|axis| axis * strength))
}

/// How many doublings `value` is above `usual`.
fn stops(value: f64, usual: f64) -> Option<f64> {
    (value.is_finite() && value > 0.0).then(|| (value / usual).log2().clamp(-MOST_STOPS, MOST_STOPS))
}
