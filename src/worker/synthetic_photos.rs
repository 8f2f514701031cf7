//! Synthetic photos, on which every plugin must work.

use image::{Rgb, RgbImage};
use photogloss_media::Picture;
use photogloss_sdk::{Capture, Finding};

use super::context::{ANNOTATIONS, PhotoContext};

pub struct SyntheticPhoto {
    pub name: &'static str,
    width: u32,
    height: u32,
    /// The grey level of a uniform photo, which also has no text or capture data.
    uniform_shade: Option<u8>,
}

/// The first is the most typical, and is the one used for health checks.
pub const SYNTHETIC_PHOTOS: [SyntheticPhoto; 6] = [
    SyntheticPhoto { name: "an ordinary photo", width: 640, height: 480, uniform_shade: None },
    SyntheticPhoto { name: "an upright photo", width: 301, height: 457, uniform_shade: None },
    SyntheticPhoto { name: "a panorama of 4000 × 3 pixels", width: 4000, height: 3, uniform_shade: None },
    SyntheticPhoto { name: "a photo of one pixel", width: 1, height: 1, uniform_shade: None },
    SyntheticPhoto { name: "a black photo without metadata", width: 320, height: 240, uniform_shade: Some(0) },
    SyntheticPhoto { name: "a white photo without metadata", width: 320, height: 240, uniform_shade: Some(255) },
];

impl SyntheticPhoto {
    pub fn render(&self) -> Picture {
        let &Self { width, height, uniform_shade, .. } = self;
        let mut rng = fastrand::Rng::with_seed(width.into());
        let rgb = RgbImage::from_fn(width, height, |x, y| {
            let pattern = [200 * x / width, 200 * y / height, 40 + 150 * ((x / 37 + y / 23) % 2)];
            Rgb(pattern.map(|value| uniform_shade.unwrap_or(value as u8 + rng.u8(..40))))
        });
        Picture { rgb, width, height }
    }

    pub fn create_context(&self) -> PhotoContext {
        let capture = Capture {
            hour: 15.5,
            day_of_year: 200.0,
            latitude: 43.3,
            longitude: 5.4,
            exposure_seconds: 0.004,
            f_number: 5.6,
            iso: 100.0,
            flash: 0.0,
            focal_length_mm: 35.0,
        };
        let text = format!("beach\nA happy dog runs by the blue sea\nÉté 2019\n{}", self.name);
        let metadata = [("caption", "A happy dog runs by the blue sea"), ("keyword", "beach")];
        let metadata = metadata.map(|(key, value)| (key.into(), value.into())).into();
        let tag = Finding::Tag { name: "dog".into(), confidence: 0.9, rect: None };
        let context = PhotoContext { text, capture, metadata, path: None, findings: vec![(ANNOTATIONS.into(), tag)] };
        if self.uniform_shade.is_some() { PhotoContext::default() } else { context }
    }
}
