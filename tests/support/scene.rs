//! Synthetic photos with shapes, and common edits of them.

use image::imageops::{self, FilterType};
use image::{Rgb, RgbImage};

/// Draws overlapping ellipses under a sky. Each `seed` gives a distinct image with the same horizon.
pub fn draw_scene(seed: u64) -> RgbImage {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut image = RgbImage::from_fn(320, 240, |_, y| Rgb(if y < 80 { [170, 200, 240] } else { [90, 110, 70] }));
    for _ in 0..60 {
        let (centre, radii) =
            ([random.f32() * 320.0, 40.0 + random.f32() * 200.0], [(); 2].map(|()| 6.0 + random.f32() * 28.0));
        let colour = Rgb([(); 3].map(|()| random.u8(20..220)));
        for (x, y, pixel) in image.enumerate_pixels_mut() {
            if ((x as f32 - centre[0]) / radii[0]).hypot((y as f32 - centre[1]) / radii[1]) < 1.0 {
                *pixel = colour;
            }
        }
    }
    image
}

/// Changes the pixel hash but not the content. Each `amount` gives a distinct edit.
pub fn brighten_image(image: &RgbImage, amount: i32) -> RgbImage {
    imageops::brighten(image, amount)
}

pub fn shrink_image(image: &RgbImage) -> RgbImage {
    imageops::resize(image, image.width() / 2, image.height() / 2, FilterType::Triangle)
}

pub fn crop_image(image: &RgbImage, [x, y, width, height]: [u32; 4]) -> RgbImage {
    imageops::crop_imm(image, x, y, width, height).to_image()
}
