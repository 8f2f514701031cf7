//! The file formats, and their detection by signature.

mod common;
mod heif;
mod ifd;
mod jpeg;
mod jxl;
mod png;
mod raw;
mod tiff;

use anyhow::{Result, bail};
use image::ImageFormat;

use super::colour::ColourSpace;
use super::embedded::Blocks;
use super::limits::count_pixels;
use super::raster::{Raster, compute_shrink_factor};
use super::{Limits, Size};
use common::Common;

const TRUNCATED: &str = "the file is truncated";
const DAMAGED: &str = "the image is damaged, or uses a feature that is not supported";

/// What is known of an image before it is decoded.
pub(super) struct Header {
    /// Before the orientation is applied.
    pub size: Size,
    /// Whether the file lacks its end, and can be decoded without it.
    pub is_truncated: bool,
    /// Whether `decode` returns other samples than database format 2 has for these bytes.
    pub has_corrected_samples: bool,
    /// The orientation that database format 2 applied, if it may differ from `EmbeddedMetadata::orientation`.
    pub legacy_orientation: Option<u8>,
}

impl Header {
    fn new(size: Size) -> Self {
        Self { size, is_truncated: false, has_corrected_samples: false, legacy_orientation: None }
    }
}

#[derive(Clone, Copy)]
pub(super) struct DecodeOptions {
    /// The result's shorter side is from `min_side` to twice that, unless the image is smaller.
    pub min_side: u32,
    pub limits: Limits,
}

impl DecodeOptions {
    /// Checks the memory of a decoder that allocates `decoder_bytes` and shrinks an image of `size`.
    fn check_memory(self, size: Size, decoder_bytes: u64) -> Result<()> {
        /// The box filter's sums, then the raster and its converted and rotated copies.
        const BYTES_PER_OUTPUT_PIXEL: u64 = 16;
        let factor = compute_shrink_factor(size, self.min_side);
        let output_pixels = count_pixels((size.0.div_ceil(factor), size.1.div_ceil(factor)));
        self.limits.check_decode_memory(decoder_bytes.saturating_add(output_pixels * BYTES_PER_OUTPUT_PIXEL))
    }
}

pub(super) trait Format: Sync {
    /// Fails if the file lacks data that `decode` needs.
    /// Work that grows with the number of pixels comes after a check of `limits`.
    fn read_header(&self, bytes: &[u8], limits: Limits) -> Result<Header>;

    fn read_blocks(&self, bytes: &[u8]) -> Blocks;

    /// Returns the stored image, composited over white. Calls `options.check_memory` before any large allocation.
    fn decode(&self, bytes: &[u8], options: DecodeOptions) -> Result<(Raster, ColourSpace)>;

    /// Another format with the same signature, if the whole file shows it to be that.
    fn refine(&self, _bytes: &[u8]) -> Option<&'static dyn Format> {
        None
    }

    fn is_raw(&self) -> bool {
        false
    }
}

/// Checks that a file without its format's usual end still holds the whole first image.
fn check_truncated_image(format: &dyn Format, bytes: &[u8], limits: Limits) -> Result<()> {
    match format.decode(bytes, DecodeOptions { min_side: 1, limits }) {
        Err(error) if error.downcast_ref() == Some(&DAMAGED) => bail!(TRUNCATED),
        result => result.map(drop),
    }
}

/// How many of a file's first bytes `detect_format` reads.
pub(super) const SIGNATURE_LENGTH: u64 = 128;

pub(super) fn detect_format(head: &[u8]) -> Option<&'static dyn Format> {
    let has_signature =
        |offset: usize, signature: &[u8]| head.get(offset..).is_some_and(|rest| rest.starts_with(signature));
    Some(match head {
        _ if has_signature(0, jpeg::SIGNATURE) => &jpeg::Jpeg,
        _ if has_signature(0, png::SIGNATURE) => &png::Png,
        _ if has_signature(0, b"GIF87a") || has_signature(0, b"GIF89a") => &Common(ImageFormat::Gif),
        _ if has_signature(0, b"RIFF") && has_signature(8, b"WEBP") => &Common(ImageFormat::WebP),
        // Two letters could start any text, so the length of the second header must be a known one too.
        [b'B', b'M', _, _, _, _, _, _, _, _, _, _, _, _, 12 | 40 | 52 | 56 | 108 | 124, 0, 0, 0, ..] => {
            &Common(ImageFormat::Bmp)
        }
        [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => &tiff::Tiff,
        // Olympus and Panasonic put their own numbers in a TIFF header.
        _ if has_signature(0, b"IIRO")
            || has_signature(0, b"IIRS")
            || has_signature(0, b"MMOR")
            || has_signature(0, b"IIU\0") =>
        {
            &raw::TiffRaw
        }
        _ if has_signature(0, b"FUJIFILMCCD-RAW") => &raw::Raf,
        // Canon's raw movies have the same brand.
        _ if has_signature(4, b"ftypcrx ") && !has_signature(64, b"CanonCRM") => &raw::Cr3,
        _ if has_signature(0, b"\xFF\x0A") || has_signature(0, b"\0\0\0\x0CJXL ") => &jxl::Jxl,
        _ if has_signature(4, b"ftyp") && heif::has_still_image_brand(head) => &heif::Heif,
        _ => return None,
    })
}

/// Whether a file that `detect_format` does not know is MP4 or QuickTime. Exports give some of these a photo's extension.
pub(super) fn is_video(head: &[u8]) -> bool {
    head.get(4..8) == Some(b"ftyp") && head.len() as u64 == SIGNATURE_LENGTH
}

/// In lower case.
pub const PHOTO_EXTENSIONS: [&str; 25] = [
    "jpg", "jpeg", "jpe", "jfif", "png", "gif", "webp", "bmp", "tif", "tiff", "heic", "heif", "hif", "avif", "jxl",
    "cr2", "cr3", "nef", "nrw", "arw", "dng", "raf", "orf", "rw2", "pef",
];
