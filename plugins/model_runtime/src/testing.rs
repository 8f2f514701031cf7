//! Stands in for the host in the tests of a later stage.

use image::{RgbImage, imageops};
use photogloss_sdk::{Crop, Features, Finding, Photo, Plugin, Rect, Result};

/// Describes `image` on demand, as a photo that the first stage has given the `annotations`.
pub fn describe_image(
    plugin: &mut impl Plugin,
    image: &RgbImage,
    annotations: &[&str],
    features: &mut Features,
) -> Result<()> {
    let cropper = |rect: Rect, max_side: u32| {
        let scale_range = |start: f32, length: f32, side: u32| {
            let [first, end] = [start, start + length].map(|fraction| (fraction * side as f32).round() as u32);
            (first.min(side - 1), (end - first).max(1))
        };
        let (x, width) = scale_range(rect.x, rect.width, image.width());
        let (y, height) = scale_range(rect.y, rect.height, image.height());
        let scale = (max_side as f32 / width.max(height) as f32).min(1.0);
        let [new_width, new_height] = [width, height].map(|side| ((side as f32 * scale).round() as u32).max(1));
        let crop = imageops::thumbnail(&*imageops::crop_imm(image, x, y, width, height), new_width, new_height);
        Ok(Crop { pixels: crop.as_chunks().0.into(), width: new_width as usize, height: new_height as usize })
    };
    let create_tag = |&name: &&str| Finding::Tag { name: name.into(), confidence: 0.9, rect: None };
    let findings: Vec<_> = annotations.iter().map(|name| ("annotations".into(), create_tag(name))).collect();
    plugin.describe(&Photo { cropper: Some(&cropper), findings: &findings, ..Photo::default() }, features)
}
