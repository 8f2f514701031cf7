//! JPEG. Whatever follows the first image, such as a motion photo's video or a gain map, is ignored.

mod bits;
mod eighth;
mod extended_xmp;
mod huffman;
mod scan;
mod segments;
#[cfg(test)]
mod tests;

use anyhow::{Context, Result, ensure};
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;
use zune_jpeg::{JpegDecoder, JpegScale};

use super::{DAMAGED, DecodeOptions, Format, Header, TRUNCATED};
use crate::Limits;
use crate::colour::{ColourSpace, YCbCr};
use crate::embedded::{Blocks, EXIF_PREFIX, PHOTOSHOP_PREFIX};
use crate::limits::count_pixels;
use crate::raster::Raster;
pub(super) use segments::Frame;
use segments::{APP1, APP13, END_OF_IMAGE};

pub(super) const SIGNATURE: &[u8] = b"\xFF\xD8\xFF";

/// The sample value that zune-jpeg outputs where the file has no data.
const MISSING_SAMPLE: u8 = 128;

pub(super) struct Jpeg;

impl Format for Jpeg {
    fn read_header(&self, bytes: &[u8], _: Limits) -> Result<Header> {
        let is_truncated = find_image_length(bytes).is_none();
        let frame = Frame::find(bytes).context(if is_truncated { TRUNCATED } else { DAMAGED })?;
        ensure!(frame.is_supported(), "arithmetic-coded, lossless and 12-bit JPEGs are not supported");
        ensure!(!is_truncated || find_first_scan(bytes).is_some_and(|scan| !scan.rest.is_empty()), TRUNCATED);
        Ok(Header { is_truncated, ..Header::new(frame.size) })
    }

    fn read_blocks(&self, bytes: &[u8]) -> Blocks {
        let find_payloads = |marker: u8, prefix: &'static [u8]| {
            let marked = segments::iterate_headers(bytes).filter(move |segment| segment.marker == marker);
            marked.filter_map(move |segment| segment.payload.strip_prefix(prefix))
        };
        let xmp = find_payloads(APP1, b"http://ns.adobe.com/xap/1.0/\0").next();
        Blocks {
            exif: find_payloads(APP1, EXIF_PREFIX).next().map(Vec::from),
            xmp: xmp.map(Vec::from),
            extended_xmp: xmp.and_then(|xmp| extended_xmp::reassemble(xmp, find_payloads(APP1, extended_xmp::PREFIX))),
            iptc: Some(find_payloads(APP13, PHOTOSHOP_PREFIX).collect::<Vec<_>>().concat()),
            ..Blocks::default()
        }
    }

    fn decode(&self, bytes: &[u8], options: DecodeOptions) -> Result<(Raster, ColourSpace)> {
        let frame = Frame::find(bytes).context(DAMAGED)?;
        options.limits.check_dimensions(frame.size)?;
        let decoder_options = DecoderOptions::default().set_max_width(usize::MAX).set_max_height(usize::MAX);
        let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), decoder_options);
        decoder.decode_headers().context(DAMAGED)?;
        let stored_space = decoder.input_colorspace().context(DAMAGED)?;
        let space = decoder.icc_profile().into();

        let shorter_side = frame.size.0.min(frame.size.1);
        let scale = [JpegScale::Eighth, JpegScale::Quarter, JpegScale::Half]
            .into_iter()
            .find(|scale| shorter_side / scale.denominator() as u32 >= options.min_side);
        let size = frame.get_scaled_size(scale.map_or(1, |scale| scale.denominator() as u32));
        let channels = stored_space.num_components();
        let sample_count = count_pixels(size) * channels as u64;
        let dc_raster = if scale == Some(JpegScale::Eighth) {
            // A 16-bit coefficient, a planar sample and an interleaved one.
            options.check_memory(size, 4 * sample_count)?;
            eighth::decode(bytes, &frame)
        } else {
            None
        };
        let raster = match dc_raster {
            Some(raster) => raster,
            // zune-jpeg also has the default Huffman tables that webcams omit, and tolerates corrupt or missing data.
            None => {
                options.check_memory(size, sample_count + estimate_coefficient_memory(bytes, &frame))?;
                let mut samples = vec![0; sample_count as usize];
                decoder.set_options(decoder_options.jpeg_set_out_colorspace(stored_space));
                match scale {
                    Some(scale) => decoder.decode_scaled_into(scale, &mut samples),
                    None => decoder.decode_into(&mut samples),
                }
                .context(DAMAGED)?;
                // Otherwise all files that end before their first row would decode to the same grey pixels, and count
                // as duplicates.
                let has_data = samples.iter().any(|&sample| sample != MISSING_SAMPLE);
                ensure!(has_data || is_complete(bytes, &frame), TRUNCATED);
                Raster { size, channels, samples }
            }
        };

        let mut raster = raster.shrink(options.min_side);
        // CMYK is stored inverted, by Photoshop's convention. The YCCK transform undoes that for C, M and Y.
        match stored_space {
            ColorSpace::YCbCr => YCbCr::JPEG.to_rgb::<3>(&mut raster.samples),
            ColorSpace::CMYK => raster.invert(),
            ColorSpace::YCCK => {
                YCbCr::JPEG.to_rgb::<4>(&mut raster.samples);
                raster.samples.iter_mut().skip(3).step_by(4).for_each(|black| *black = !*black);
            }
            _ => {}
        }
        Ok((raster, space))
    }
}

fn find_first_scan(bytes: &[u8]) -> Option<segments::Segment<'_>> {
    segments::iterate_segments(bytes).find(|segment| segment.marker == segments::START_OF_SCAN)
}

/// Whether the image has its end marker, or else all its DC coefficients.
fn is_complete(bytes: &[u8], frame: &Frame) -> bool {
    find_image_length(bytes).is_some() || eighth::decode(bytes, frame).is_some()
}

/// Returns the bytes of the 16-bit coefficients that zune-jpeg stores if the image has several scans.
fn estimate_coefficient_memory(bytes: &[u8], frame: &Frame) -> u64 {
    let scan_component_count = find_first_scan(bytes).and_then(|scan| scan.payload.first().copied());
    if !frame.is_progressive() && scan_component_count.map(usize::from) == Some(frame.components.len()) {
        return 0;
    }
    let block_counts = frame.components.iter().map(|component| (component.sampling.0 * component.sampling.1) as u64);
    2 * count_pixels(frame.size) * block_counts.clone().sum::<u64>() / block_counts.max().unwrap_or(1)
}

/// The length of the image that `bytes` starts with, or `None` if it has no end marker.
pub(super) fn find_image_length(bytes: &[u8]) -> Option<usize> {
    segments::iterate_segments(bytes)
        .find(|segment| segment.marker == END_OF_IMAGE)
        .map(|end| bytes.len() - end.rest.len())
}

/// Whether segments follow each other without a gap up to a scan, which rules out a chance match of the signature.
pub(super) fn has_contiguous_headers(bytes: &[u8]) -> bool {
    let mut rest = bytes.get(2..).unwrap_or_default();
    while let &[0xFF, marker @ 0xC0..=0xFE, high, low, ..] = rest {
        if marker == segments::START_OF_SCAN {
            return true;
        }
        rest = rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..).unwrap_or_default();
    }
    false
}
