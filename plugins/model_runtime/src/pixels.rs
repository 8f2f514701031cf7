//! Reads a photo's pixels at a chosen resolution.
//!
//! A *resolution* is the length of the photo's shorter side in pixels. The host decodes the photo once for a run of
//! crops whose `max_side`, divided by the larger fraction of their box, rounds up to the same power of two. So all
//! resolutions are powers of two, and all crops go through [`read_region`].

use photogloss_sdk::{Crop, Photo, Rect, Result};

const MAX_CROP_SIDE: u32 = 4096;

/// Returns the pixels in `rect`, which must lie inside the photo. The host never enlarges the original.
pub fn read_region(photo: &Photo, rect: Rect, resolution: u32) -> Result<Crop> {
    photo.crop(rect, ((resolution as f32 * rect.width.max(rect.height)) as u32).clamp(1, MAX_CROP_SIDE))
}

/// Returns the whole photo. It is read in tiles no longer than its shorter side, because a single crop would have
/// `resolution` pixels on its longer side, from the same decoding. A panorama that needs more than
/// `max_tile_count` tiles gets a lower resolution, which bounds the time and the memory.
pub fn read_photo(photo: &Photo, resolution: u32, max_tile_count: usize) -> Result<Crop> {
    // The host does not tell an on-demand descriptor the photo's size, so a corner shows the aspect ratio.
    let corner = read_region(photo, Rect { width: 0.125, height: 0.125, ..Rect::WHOLE_PHOTO }, resolution)?;
    let is_landscape = corner.width >= corner.height;
    let aspect_ratio = corner.width.max(corner.height) as f32 / corner.width.min(corner.height) as f32;
    let tile_count = ((aspect_ratio + 0.1).ceil() as usize).min(max_tile_count);
    let read_tile = |index: usize| {
        let (start, length) = (index as f32 / tile_count as f32, 1.0 / tile_count as f32);
        let rect = match is_landscape {
            true => Rect { x: start, width: length, ..Rect::WHOLE_PHOTO },
            false => Rect { y: start, height: length, ..Rect::WHOLE_PHOTO },
        };
        read_region(photo, rect, resolution)
    };
    Ok(join_tiles(&(0..tile_count).map(read_tile).collect::<Result<Vec<_>>>()?, is_landscape))
}

/// Whether `image`, which [`read_photo`] returned for the same arguments, has all of the photo's pixels.
pub fn is_original_size(image: &Crop, resolution: u32, max_tile_count: usize) -> bool {
    let resolution = resolution as usize;
    image.width.min(image.height) < resolution && image.width.max(image.height) < max_tile_count * resolution
}

/// Rounding can make tiles differ by a pixel, which is cut off.
fn join_tiles(tiles: &[Crop], is_horizontal: bool) -> Crop {
    let (widths, heights) = (tiles.iter().map(|tile| tile.width), tiles.iter().map(|tile| tile.height));
    let (width, height, rows): (_, _, Vec<_>) = if is_horizontal {
        let height = heights.min().unwrap_or(0);
        let rows = (0..height).flat_map(|y| tiles.iter().map(move |tile| &tile.pixels[y * tile.width..][..tile.width]));
        (widths.sum(), height, rows.collect())
    } else {
        let width = widths.min().unwrap_or(0);
        let rows = tiles.iter().flat_map(|tile| tile.pixels.chunks(tile.width).map(|row| &row[..width]));
        (width, heights.sum(), rows.collect())
    };
    Crop { pixels: rows.concat(), width, height }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    fn create_random_image(random: &mut fastrand::Rng) -> Crop {
        let (width, height) = (random.usize(8..60), random.usize(8..60));
        Crop { pixels: (0..width * height).map(|_| [(); 3].map(|()| random.u8(..))).collect(), width, height }
    }

    #[test]
    fn tiles_of_a_small_photo_join_exactly_and_share_one_decoding() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..200 {
            let (image, decoded_sides) = (create_random_image(&mut random), RefCell::new(Vec::new()));
            let cropper = |rect: Rect, max_side: u32| {
                let min_side = (max_side as f32 / rect.width.max(rect.height)) as u32;
                decoded_sides.borrow_mut().push(min_side.next_power_of_two());
                let [left, right] = [rect.x, rect.x + rect.width].map(|x| (x * image.width as f32).round() as usize);
                let [top, bottom] = [rect.y, rect.y + rect.height].map(|y| (y * image.height as f32).round() as usize);
                let rows = image.pixels.chunks(image.width).take(bottom).skip(top);
                let pixels = rows.flat_map(|row| row[left..right].to_vec()).collect();
                Ok(Crop { pixels, width: right - left, height: bottom - top })
            };
            let joined = read_photo(&Photo { cropper: Some(&cropper), ..Photo::default() }, 512, 3).unwrap();
            assert_eq!((joined.width, &joined.pixels), (image.width, &image.pixels));
            assert!(decoded_sides.borrow().iter().all(|&side| side == 512));
        }
    }
}
