//! Turns a photo into the model's input tensor.

use image::imageops::{self, FilterType};
use image::{ImageBuffer, Rgb};
use photogloss_model_runtime::Tensor;
use photogloss_sdk::{Input, Photo, Result};

use crate::manifest::{Fit, Layout, Manifest};

pub fn get_host_input(manifest: &Manifest) -> Input {
    match manifest.fit {
        Fit::Stretch => Input::Square(manifest.size),
        // The shorter side then has at least `size` pixels, up to an aspect ratio of 2:1.
        Fit::Crop => Input::Fitted(2 * manifest.size),
    }
}

pub fn create_tensor(manifest: &Manifest, photo: &Photo) -> Result<Tensor> {
    let pixels = match manifest.fit {
        Fit::Stretch => photo.pixels,
        Fit::Crop => &crop_centre(photo, manifest.size)?,
    };
    let normalise_value = |pixel: &[u8; 3], channel: usize| {
        (f32::from(pixel[channel]) / 255.0 - manifest.mean[channel]) / manifest.std[channel]
    };
    let side = manifest.size as usize;
    Ok(match manifest.layout {
        Layout::Nchw => Tensor {
            shape: vec![1, 3, side, side],
            values: (0..3)
                .flat_map(|channel| pixels.iter().map(move |pixel| normalise_value(pixel, channel)))
                .collect(),
        },
        Layout::Nhwc => Tensor {
            shape: vec![1, side, side, 3],
            values: pixels.iter().flat_map(|pixel| [0, 1, 2].map(|channel| normalise_value(pixel, channel))).collect(),
        },
    })
}

/// Resizes the largest central square to `size` × `size`, with an antialiased bilinear filter like the host's.
fn crop_centre(photo: &Photo, size: u32) -> Result<Vec<[u8; 3]>> {
    let (width, height) = (photo.width as u32, photo.height as u32);
    let image = ImageBuffer::<Rgb<u8>, _>::from_raw(width, height, photo.pixels.as_flattened().to_vec())
        .ok_or_else(|| format!("the photo has {} pixels; expected {width} × {height}", photo.pixels.len()))?;
    let side = width.min(height);
    let square = imageops::crop_imm(&image, (width - side) / 2, (height - side) / 2, side, side);
    Ok(imageops::resize(&*square, size, size, FilterType::Triangle).as_chunks().0.into())
}
