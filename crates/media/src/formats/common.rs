//! GIF, WebP and BMP, which the `image` crate decodes at full size. Of an animation, only the first frame is read.

use std::io::Cursor;

use anyhow::{Context, Result};
use image::{ImageDecoder, ImageFormat, ImageReader};

use super::{DAMAGED, DecodeOptions, Format, Header, TRUNCATED, check_truncated_image};
use crate::Limits;
use crate::colour::ColourSpace;
use crate::embedded::Blocks;
use crate::limits::count_pixels;
use crate::raster::Raster;

pub(super) struct Common(pub ImageFormat);

impl Common {
    fn create_decoder<'a>(&self, bytes: &'a [u8]) -> Result<impl ImageDecoder + 'a> {
        let message = if self.has_expected_end(bytes) { DAMAGED } else { TRUNCATED };
        ImageReader::with_format(Cursor::new(bytes), self.0).into_decoder().context(message)
    }

    fn has_expected_end(&self, bytes: &[u8]) -> bool {
        let read_length = |offset: usize| Some(u32::from_le_bytes(*bytes.get(offset..)?.first_chunk()?) as usize);
        match self.0 {
            ImageFormat::Gif => bytes.ends_with(b"\0;"),
            ImageFormat::WebP => read_length(4).is_some_and(|length| length + 8 <= bytes.len()),
            _ => read_length(2) == Some(bytes.len()),
        }
    }

    /// Returns the bytes per pixel that the decoder may allocate besides its output: an RGBA frame, and a canvas.
    fn get_scratch_length(&self, bytes: &[u8]) -> u64 {
        const WEBP_ANIMATION_FLAG: u8 = 2;
        match (self.0, bytes.get(12..21)) {
            (ImageFormat::Bmp, _) => 0,
            (ImageFormat::WebP, Some([b'V', b'P', b'8', b'X', .., flags])) if flags & WEBP_ANIMATION_FLAG != 0 => 8,
            _ => 4,
        }
    }
}

impl Format for Common {
    fn read_header(&self, bytes: &[u8], limits: Limits) -> Result<Header> {
        let size = self.create_decoder(bytes)?.dimensions();
        limits.check_dimensions(size)?;
        if !self.has_expected_end(bytes) {
            check_truncated_image(self, bytes, limits)?;
        }
        Ok(Header::new(size))
    }

    fn read_blocks(&self, bytes: &[u8]) -> Blocks {
        let Ok(mut decoder) = self.create_decoder(bytes) else { return Blocks::default() };
        let (exif, xmp) = (decoder.exif_metadata().ok().flatten(), decoder.xmp_metadata().ok().flatten());
        Blocks { exif, xmp, ..Blocks::default() }
    }

    fn decode(&self, bytes: &[u8], options: DecodeOptions) -> Result<(Raster, ColourSpace)> {
        let mut decoder = self.create_decoder(bytes)?;
        let (size, colour_type) = (decoder.dimensions(), decoder.color_type());
        options.check_memory(size, decoder.total_bytes() + count_pixels(size) * self.get_scratch_length(bytes))?;
        // The crate's default limit is too low for a panorama that `check_memory` has accepted.
        let mut crate_limits = image::Limits::default();
        crate_limits.max_alloc = crate_limits.max_alloc.map(|default| default + 2 * decoder.total_bytes());
        decoder.set_limits(crate_limits).context(DAMAGED)?;
        let space = decoder.icc_profile().ok().flatten().into();

        // All three formats have 8-bit samples.
        let mut samples = vec![0; decoder.total_bytes() as usize];
        decoder.read_image(&mut samples).context(DAMAGED)?;
        let raster = Raster { size, channels: colour_type.channel_count().into(), samples };
        let raster = if colour_type.has_alpha() { raster.flatten_alpha() } else { raster };
        Ok((raster.shrink(options.min_side), space))
    }
}
