//! Draws the tests' photos.

use ab_glyph::{Font, FontRef, ScaleFont, point};
use image::imageops::interpolate_bilinear;
use image::{Rgb, RgbImage};

const PAPER: Rgb<u8> = Rgb([235, 232, 225]);

pub fn create_page(width: u32, height: u32) -> RgbImage {
    RgbImage::from_pixel(width, height, PAPER)
}

/// `size` is the line's height in pixels.
pub fn draw_text(image: &mut RgbImage, text: &str, [mut left, top]: [f32; 2], size: f32) {
    let font = FontRef::try_from_slice(dejavu::sans::regular()).unwrap().into_scaled(size);
    for character in text.chars() {
        let glyph = font.glyph_id(character).with_scale_and_position(size, point(left, top + font.ascent()));
        left += font.h_advance(glyph.id);
        let Some(outline) = font.outline_glyph(glyph) else { continue };
        let corner = outline.px_bounds().min;
        outline.draw(|x, y, coverage| {
            let pixel = &mut image[(corner.x as u32 + x, corner.y as u32 + y)];
            pixel.0 = pixel.0.map(|value| (f32::from(value) * (1.0 - 0.9 * coverage)) as u8);
        });
    }
}

/// Returns a square that holds all of `image`.
pub fn rotate_image(image: &RgbImage, degrees: f32) -> RgbImage {
    let (width, height) = (image.width() as f32, image.height() as f32);
    let (side, (sine, cosine)) = (width.hypot(height).ceil(), degrees.to_radians().sin_cos());
    RgbImage::from_fn(side as u32, side as u32, |x, y| {
        let [x, y] = [x, y].map(|coordinate| coordinate as f32 - side / 2.0);
        let [source_x, source_y] = [cosine * x + sine * y + width / 2.0, cosine * y - sine * x + height / 2.0];
        interpolate_bilinear(image, source_x, source_y).unwrap_or(PAPER)
    })
}
