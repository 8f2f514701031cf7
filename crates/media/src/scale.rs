//! Image resampling.

use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::U8x3;
use fast_image_resize::{FilterType, ResizeAlg, ResizeOptions, Resizer};
use image::RgbImage;

/// Resizes with an antialiased bilinear filter, as Pillow's `BILINEAR` does.
pub fn resize(rgb: &RgbImage, width: u32, height: u32) -> RgbImage {
    let mut resized = RgbImage::new(width, height);
    let source =
        TypedImageRef::<U8x3>::from_buffer(rgb.width(), rgb.height(), rgb).expect("the buffer has 3 bytes per pixel");
    let mut target =
        TypedImage::<U8x3>::from_buffer(width, height, &mut resized).expect("the buffer has 3 bytes per pixel");
    let options = ResizeOptions::new().resize_alg(ResizeAlg::Convolution(FilterType::Bilinear));
    Resizer::new().resize_typed(&source, &mut target, &options).expect("options has no crop box");
    resized
}
