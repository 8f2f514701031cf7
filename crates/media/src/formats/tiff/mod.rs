//! TIFF and BigTIFF: the first page, decoded one strip or one row of tiles at a time.

mod layout;

use std::io::{self, Cursor, Read, Seek, SeekFrom};

use anyhow::{Context, Result, ensure};
use tiff::decoder::Decoder;

use super::ifd::{Directory, tag};
use super::{DAMAGED, DecodeOptions, Format, Header, TRUNCATED, raw};
use crate::Limits;
use crate::bands::BandShrinker;
use crate::colour::{ColourSpace, YCbCr};
use crate::embedded::Blocks;
use crate::raster::{Raster, compute_shrink_factor};
use layout::{Layout, photometric};

pub(super) struct Tiff;

impl Format for Tiff {
    fn refine(&self, bytes: &[u8]) -> Option<&'static dyn Format> {
        raw::is_tiff_raw(bytes).then_some(&raw::TiffRaw)
    }

    fn read_header(&self, bytes: &[u8], _: Limits) -> Result<Header> {
        let directory = Directory::parse_first(bytes).context(TRUNCATED)?;
        let chunks = [(tag::STRIP_OFFSETS, tag::STRIP_LENGTHS), (tag::TILE_OFFSETS, tag::TILE_LENGTHS)]
            .into_iter()
            .flat_map(|(offsets, lengths)| directory.get_numbers(offsets).zip(directory.get_numbers(lengths)));
        let data_end = chunks.map(|(offset, length)| offset.saturating_add(length)).max();
        ensure!(data_end.is_some_and(|end| end <= bytes.len()), TRUNCATED);
        let size = Decoder::new(Cursor::new(bytes)).and_then(|mut decoder| decoder.dimensions()).context(DAMAGED)?;
        let has_corrected_samples = Layout::parse(&directory).is_ok_and(|layout| layout.was_misread(&directory));
        Ok(Header { has_corrected_samples, ..Header::new(size) })
    }

    fn read_blocks(&self, bytes: &[u8]) -> Blocks {
        Directory::parse_first(bytes).map(|directory| directory.read_blocks()).unwrap_or_default()
    }

    fn decode(&self, bytes: &[u8], options: DecodeOptions) -> Result<(Raster, ColourSpace)> {
        const JPEG_COMPRESSION: u32 = 7;
        let directory = Directory::parse_first(bytes).context(DAMAGED)?;
        let layout = Layout::parse(&directory).context(DAMAGED)?;
        let decoder = Decoder::new(GreyView::new(bytes, &directory)).context(DAMAGED)?;
        let mut decoder = decoder.with_limits(tiff::decoder::Limits::unlimited());
        let (size, chunk_size) = (decoder.dimensions().context(DAMAGED)?, decoder.chunk_dimensions());
        let mut shrinker = BandShrinker::new(size.0, layout.format, compute_shrink_factor(size, options.min_side));

        let (column_count, row_count) = (size.0.div_ceil(chunk_size.0), size.1.div_ceil(chunk_size.1));
        let chunk_height = if directory.contains(tag::TILE_WIDTH) { chunk_size.1 } else { chunk_size.1.min(size.1) };
        let chunk_length = (layout.get_row_length(chunk_size.0) as u64).saturating_mul(chunk_height.into());
        // The JPEG decoder has an output buffer of its own.
        let extra_count = u64::from(directory.get_number(tag::COMPRESSION) == Some(JPEG_COMPRESSION));
        let buffer_count = u64::from(column_count) * layout.plane_count as u64 + extra_count;
        options
            .check_memory(size, chunk_length.saturating_mul(buffer_count).saturating_add(shrinker.estimate_memory()))?;

        let mut columns = vec![vec![Vec::new(); layout.plane_count]; column_count as usize];
        let mut scratch = Vec::new();
        for row in 0..row_count {
            for (column, planes) in (0..).zip(&mut columns) {
                for (plane, buffer) in (0..).zip(planes) {
                    let chunk_index = (plane * row_count + row) * column_count + column;
                    let (width, height) = decoder.chunk_data_dimensions(chunk_index);
                    buffer.resize(layout.get_row_length(width) * height as usize, 0);
                    decoder.read_chunk_bytes(chunk_index, buffer).context(DAMAGED)?;
                }
            }
            for y in 0..chunk_size.1.min(size.1 - row * chunk_size.1) {
                for (column, planes) in (0..).zip(&columns) {
                    let width = chunk_size.0.min(size.0 - column * chunk_size.0);
                    shrinker.push(layout.convert_row(planes, y, width, &mut scratch));
                }
            }
        }
        let mut raster = shrinker.finish();
        if layout.photometric == photometric::YCBCR {
            YCbCr::JPEG.to_rgb::<3>(&mut raster.samples);
        }
        Ok((raster, directory.get_bytes(tag::ICC_PROFILE).map(Vec::from).into()))
    }
}

/// The file with its photometric interpretation replaced by `BLACK_IS_ZERO`, for which the `tiff` crate returns all
/// samples as stored. Otherwise it refuses palettes, and drops extra samples before it undoes the predictor.
struct GreyView<'a> {
    cursor: Cursor<&'a [u8]>,
    /// Of the field's low byte. YCbCr is left as it is, so that the crate still checks its subsampling.
    patch_offset: Option<usize>,
}

impl<'a> GreyView<'a> {
    fn new(bytes: &'a [u8], directory: &Directory<'a>) -> Self {
        let field = directory.get_bytes(tag::PHOTOMETRIC).unwrap_or_default();
        let low_byte = if bytes.starts_with(b"II") { field.first() } else { field.last() };
        let low_byte = low_byte.filter(|&&byte| u32::from(byte) != photometric::YCBCR);
        Self { cursor: Cursor::new(bytes), patch_offset: low_byte.and_then(|byte| bytes.element_offset(byte)) }
    }
}

impl Read for GreyView<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let patch_index = self.patch_offset.and_then(|offset| offset.checked_sub(self.cursor.position() as usize));
        let length = self.cursor.read(buffer)?;
        if let Some(index) = patch_index.filter(|&index| index < length) {
            buffer[index] = photometric::BLACK_IS_ZERO as u8;
        }
        Ok(length)
    }
}

impl Seek for GreyView<'_> {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.cursor.seek(position)
    }
}
