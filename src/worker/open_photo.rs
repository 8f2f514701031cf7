//! The photo that a worker has open.

use std::cell::RefCell;
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use image::ExtendedColorType::Rgb8;
use image::codecs::jpeg::JpegEncoder;
use image::{RgbImage, imageops};
use ndarray::{ArrayView3, Axis};
use photogloss_algorithms::sharpness::compute_sharpness;
use photogloss_algorithms::signature::SIGNATURE_SIDE;
use photogloss_media::video::VideoFrame;
use photogloss_media::{PhotoFile, Picture, resize};
use photogloss_sdk::{Crop, Input, Photo, Rect};

use crate::database::PixelSummary;
use crate::platform::hashing::hash_content;

/// The minimum shorter side of the default decoding. It does not depend on the plugins, because the hash of those
/// pixels identifies the picture.
const DEFAULT_MIN_SIDE: u32 = 224;
const MAX_CROP_SIDE: u32 = 4096;
const THUMBNAIL_JPEG_QUALITY: u8 = 85;

/// Returns the picture with at least the given shorter side.
type Decoder = Box<dyn Fn(u32) -> Result<Picture>>;

/// Caches the decoded picture and each resized copy.
pub struct OpenPhoto {
    decoder: Option<Decoder>,
    default_picture: Option<Picture>,
    resized: Vec<RgbImage>,
    /// The decoding for the latest crop, with its minimum shorter side.
    detailed_picture: RefCell<Option<(u32, Picture)>>,
}

impl OpenPhoto {
    pub fn from_file(file: PhotoFile) -> Self {
        Self::from_decoder(Box::new(move |min_side| file.decode(min_side)))
    }

    pub fn from_frame(frame: Rc<VideoFrame>) -> Self {
        Self::from_decoder(Box::new(move |min_side| Ok(frame.decode(min_side))))
    }

    fn from_decoder(decoder: Decoder) -> Self {
        Self { decoder: Some(decoder), default_picture: None, resized: Vec::new(), detailed_picture: None.into() }
    }

    pub fn from_picture(picture: Picture) -> Self {
        Self { decoder: None, default_picture: Some(picture), resized: Vec::new(), detailed_picture: None.into() }
    }

    pub fn decode_default(&mut self) -> Result<&Picture> {
        Ok(match &mut self.default_picture {
            Some(picture) => picture,
            slot => slot.insert(self.decoder.as_ref().context("no photo is open")?(DEFAULT_MIN_SIDE)?),
        })
    }

    pub fn summarize_pixels(&mut self) -> Result<PixelSummary> {
        let picture = self.decode_default()?;
        let hash = hash_content(
            &[&picture.width.to_le_bytes(), &picture.height.to_le_bytes(), picture.rgb.as_raw().as_slice()].concat(),
        );
        let thumbnail = resize(&picture.rgb, SIGNATURE_SIDE as u32, SIGNATURE_SIDE as u32);
        let luma = imageops::grayscale(&thumbnail).into_raw();
        let sharpness = Some(measure_sharpness(&picture.rgb));
        Ok(PixelSummary {
            hash,
            width: picture.width,
            height: picture.height,
            luma,
            sharpness,
            frame_offsets: Vec::new(),
        })
    }

    /// Returns a JPEG that fits in a square of `side` pixels.
    pub fn render_thumbnail(&mut self, side: u32) -> Result<Vec<u8>> {
        let size = self.resize_for(Input::Fitted(side))?;
        let photo = self.get_resized(size);
        let mut jpeg = Vec::new();
        let (width, height) = (photo.width as u32, photo.height as u32);
        let pixels = photo.pixels.as_flattened();
        JpegEncoder::new_with_quality(&mut jpeg, THUMBNAIL_JPEG_QUALITY).encode(pixels, width, height, Rgb8)?;
        Ok(jpeg)
    }

    /// Returns the width and height for [`OpenPhoto::get_resized`].
    pub fn resize_for(&mut self, input: Input) -> Result<(u32, u32)> {
        let &Picture { width: full_width, height: full_height, .. } = self.decode_default()?;
        let size = match input {
            Input::Fitted(side) => fit_size(full_width, full_height, side),
            Input::Square(side) => (side, side),
            _ => unreachable!("{input:?} has no size"),
        };
        if !self.resized.iter().any(|rgb| rgb.dimensions() == size) {
            let min_side = size.0.min(size.1);
            let default_rgb = &self.default_picture.as_ref().expect("`decode_default` has set it").rgb;
            let is_too_small =
                default_rgb.width().min(default_rgb.height()) < min_side.min(full_width).min(full_height);
            let resized = match self.decoder.as_ref().filter(|_| is_too_small) {
                Some(decode) => resize(&decode(min_side)?.rgb, size.0, size.1),
                None => resize(default_rgb, size.0, size.1),
            };
            self.resized.push(resized);
        }
        Ok(size)
    }

    pub fn get_resized(&self, size: (u32, u32)) -> Photo<'_> {
        let rgb = self.resized.iter().find(|rgb| rgb.dimensions() == size).expect("`resize_for` has made it");
        let picture = self.default_picture.as_ref().expect("`resize_for` has set it");
        Photo {
            pixels: rgb.as_chunks().0,
            width: size.0 as usize,
            height: size.1 as usize,
            full_width: picture.width as usize,
            full_height: picture.height as usize,
            ..Photo::default()
        }
    }

    /// Decodes at the smallest scale that has the requested detail, so a crop does not depend on earlier ones.
    pub fn crop(&self, rect: Rect, max_side: u32) -> Result<Crop> {
        ensure!((1..=MAX_CROP_SIDE).contains(&max_side), "max_side is {max_side}, outside 1 to {MAX_CROP_SIDE}");
        let rect = rect.clip().context("the box is outside the photo")?;
        // The crop's longer side is at least this fraction of the photo's shorter side. Powers of two share decodings.
        let min_side = ((max_side as f32 / rect.width.max(rect.height)).min(1e6) as u32).next_power_of_two();
        let mut cached = self.detailed_picture.borrow_mut();
        if let Some(decode) = &self.decoder
            && cached
                .as_ref()
                .is_none_or(|(cached_side, picture)| *cached_side != min_side.min(picture.width.min(picture.height)))
        {
            *cached = None;
            let picture = decode(min_side)?;
            *cached = Some((min_side.min(picture.width.min(picture.height)), picture));
        }
        let picture = cached.as_ref().map(|(_, picture)| picture).or(self.default_picture.as_ref());
        let Picture { rgb, width: full_width, height: full_height } = picture.context("no photo is open")?;
        let ((left, width), (top, height)) =
            (scale_range(rect.x, rect.width, rgb.width()), scale_range(rect.y, rect.height, rgb.height()));
        let (width_out, height_out) = fit_size(
            scale_range(rect.x, rect.width, *full_width).1,
            scale_range(rect.y, rect.height, *full_height).1,
            max_side,
        );
        let cropped = resize(&imageops::crop_imm(rgb, left, top, width, height).to_image(), width_out, height_out);
        Ok(Crop { pixels: cropped.as_chunks().0.into(), width: width_out as usize, height: height_out as usize })
    }
}

/// Measures at a fixed shorter side, so that the result does not depend on the scale of the decoding.
fn measure_sharpness(rgb: &RgbImage) -> f32 {
    let scale_side =
        |side: u32| (side.saturating_mul(DEFAULT_MIN_SIDE) / rgb.width().min(rgb.height())).min(MAX_CROP_SIDE);
    let (width, height) = (scale_side(rgb.width()), scale_side(rgb.height()));
    let resized = resize(rgb, width, height);
    let pixels = ArrayView3::from_shape((height as usize, width as usize, 3), resized.as_raw());
    // Green stands for the luma.
    compute_sharpness(pixels.expect("the image has this size").index_axis(Axis(2), 1))
}

/// Shrinks a size until its longer side is at most `max_side`.
fn fit_size(width: u32, height: u32, max_side: u32) -> (u32, u32) {
    let scale = (f64::from(max_side) / f64::from(width.max(height))).min(1.0);
    let scale_length = |length: u32| ((f64::from(length) * scale).round() as u32).max(1);
    (scale_length(width), scale_length(height))
}

/// Converts a range in fractions of `side` to a start and a length of at least one pixel.
fn scale_range(start: f32, length: f32, side: u32) -> (u32, u32) {
    let scale = |fraction: f32| (fraction * side as f32).round() as u32;
    let first = scale(start).min(side - 1);
    (first, scale(start + length).clamp(first + 1, side) - first)
}
