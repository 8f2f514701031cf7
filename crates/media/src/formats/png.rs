//! PNG, whose metadata may be in many kinds of chunk, before or after the pixels.

use std::io::{Cursor, Read};

use anyhow::{Context, Result};
use flate2::read::ZlibDecoder;
use png::{BitDepth, ColorType, Transformations};

use super::{DAMAGED, DecodeOptions, Format, Header, TRUNCATED, check_truncated_image};
use crate::Limits;
use crate::bands::{BandShrinker, PixelFormat, SampleType};
use crate::colour::ColourSpace;
use crate::embedded::Blocks;
use crate::limits::count_pixels;
use crate::raster::{Raster, compute_shrink_factor};

pub(super) const SIGNATURE: &[u8] = b"\x89PNG\r\n\x1A\n";
const END_CHUNK: &[u8] = b"IEND\xAE\x42\x60\x82";
const MAX_TEXT_LENGTH: u64 = 64 << 20;

pub(super) struct Png;

impl Format for Png {
    fn read_header(&self, bytes: &[u8], limits: Limits) -> Result<Header> {
        let size = create_reader(bytes)?.info().size();
        limits.check_dimensions(size)?;
        if !bytes.ends_with(END_CHUNK) {
            check_truncated_image(self, bytes, limits)?;
        }
        Ok(Header::new(size))
    }

    fn read_blocks(&self, bytes: &[u8]) -> Blocks {
        let find_text = |keyword: &str| iterate_chunks(bytes).find_map(|(kind, data)| parse_text(kind, data, keyword));
        let find_profile = |name: &str| parse_raw_profile(&find_text(&format!("Raw profile type {name}"))?);
        let exif = find_chunk(bytes, b"eXIf").map(Vec::from);
        Blocks {
            exif: exif.or_else(|| find_profile("exif")).or_else(|| find_profile("APP1")),
            xmp: find_text("XML:com.adobe.xmp").or_else(|| find_profile("xmp")),
            iptc: find_profile("iptc"),
            photoshop_resources: find_profile("8bim"),
            png_creation_time: find_text("Creation Time").map(|time| String::from_utf8_lossy(&time).into_owned()),
            ..Blocks::default()
        }
    }

    fn decode(&self, bytes: &[u8], options: DecodeOptions) -> Result<(Raster, ColourSpace)> {
        let mut reader = create_reader(bytes)?;
        let (size, is_interlaced) = (reader.info().size(), reader.info().interlaced);
        let (colour_type, bit_depth) = reader.output_color_type();
        let format = PixelFormat {
            sample_type: if bit_depth == BitDepth::Sixteen { SampleType::U16 } else { SampleType::U8 },
            channels: colour_type.samples(),
            has_alpha: matches!(colour_type, ColorType::GrayscaleAlpha | ColorType::Rgba),
        };
        let mut shrinker = BandShrinker::new(size.0, format, compute_shrink_factor(size, options.min_side));
        // No row of an interlaced image is complete before the last passes.
        let buffer_height = if is_interlaced { size.1 } else { 1 };
        let buffer_length = count_pixels((size.0, buffer_height)) * format.get_pixel_length() as u64;
        options.check_memory(size, buffer_length + shrinker.estimate_memory())?;

        let mut buffer = vec![0; buffer_length as usize];
        let mut push_rows = |rows: &mut [u8]| {
            if format.sample_type == SampleType::U16 {
                rows.as_chunks_mut().0.iter_mut().for_each(|word| *word = u16::from_be_bytes(*word).to_ne_bytes());
            }
            shrinker.push(rows);
        };
        if is_interlaced {
            reader.next_frame(&mut buffer).context(DAMAGED)?;
            push_rows(&mut buffer);
        } else {
            while reader.read_row(&mut buffer).context(DAMAGED)?.is_some() {
                push_rows(&mut buffer);
            }
        }
        let space = match find_chunk(bytes, b"cICP") {
            Some(&[primaries, transfer, ..]) => ColourSpace::Coded { primaries, transfer },
            _ => reader.info().icc_profile.as_deref().map(Vec::from).into(),
        };
        Ok((shrinker.finish(), space))
    }
}

/// Returns a reader that expands palettes, `tRNS` and low bit depths.
fn create_reader(bytes: &[u8]) -> Result<png::Reader<Cursor<&[u8]>>> {
    let mut decoder = png::Decoder::new(Cursor::new(bytes));
    decoder.set_ignore_text_chunk(true);
    decoder.set_transformations(Transformations::EXPAND);
    decoder.read_info().context(if bytes.ends_with(END_CHUNK) { DAMAGED } else { TRUNCATED })
}

fn iterate_chunks(bytes: &[u8]) -> impl Iterator<Item = (&[u8; 4], &[u8])> {
    let mut rest = bytes.strip_prefix(SIGNATURE).unwrap_or_default();
    std::iter::from_fn(move || {
        let length = u32::from_be_bytes(*rest.split_off(..4)?.first_chunk()?) as usize;
        let (kind, data) = rest.split_off(..4 + length)?.split_first_chunk()?;
        let _checksum = rest.split_off(..4)?;
        Some((kind, data))
    })
}

fn find_chunk<'a>(bytes: &'a [u8], kind: &[u8; 4]) -> Option<&'a [u8]> {
    iterate_chunks(bytes).find(|chunk| chunk.0 == kind).map(|chunk| chunk.1)
}

/// Returns the chunk's text, if it is a text chunk with `keyword`.
fn parse_text(kind: &[u8; 4], data: &[u8], keyword: &str) -> Option<Vec<u8>> {
    let (is_compressed, text) = match (kind, data.strip_prefix(keyword.as_bytes())?) {
        (b"tEXt", [0, text @ ..]) => (false, text),
        (b"zTXt", [0, _method, text @ ..]) => (true, text),
        // A language and a translated keyword come first.
        (b"iTXt", [0, flag, _method, rest @ ..]) => (*flag == 1, rest.splitn(3, |&byte| byte == 0).nth(2)?),
        _ => return None,
    };
    if !is_compressed {
        return Some(text.to_vec());
    }
    let mut inflated = Vec::new();
    ZlibDecoder::new(text).take(MAX_TEXT_LENGTH).read_to_end(&mut inflated).ok()?;
    Some(inflated)
}

/// ImageMagick's wrapping of a block: its name, its length, then lines of hexadecimal digits.
fn parse_raw_profile(text: &[u8]) -> Option<Vec<u8>> {
    let digits = text.splitn(4, |&byte| byte == b'\n').nth(3)?;
    hex::decode(digits.iter().copied().filter(u8::is_ascii_hexdigit).collect::<Vec<_>>()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn deflate(text: &[u8]) -> Vec<u8> {
        let mut deflated = Vec::new();
        flate2::read::ZlibEncoder::new(text, flate2::Compression::fast()).read_to_end(&mut deflated).unwrap();
        deflated
    }

    #[test]
    fn blocks_are_found_in_every_kind_of_text_chunk() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..100 {
            let block: Vec<u8> = (0..random.usize(1..200)).map(|_| random.u8(..)).collect();
            let lines: Vec<_> = block.chunks(36).map(hex::encode).collect();
            let profile = format!("\nname\n{:8}\n{}\n", block.len(), lines.join("\n")).into_bytes();
            let mut png = SIGNATURE.to_vec();
            for (keyword, text) in [
                ("Comment", &profile),
                ("Raw profile type APP1", &profile),
                ("Raw profile type iptc", &profile),
                if random.bool() { ("XML:com.adobe.xmp", &block) } else { ("Raw profile type xmp", &profile) },
            ] {
                let (kind, header, body) = match random.u8(..4) {
                    0 => ("tEXt", "\0", text.clone()),
                    1 => ("zTXt", "\0\0", deflate(text)),
                    2 => ("iTXt", "\0\0\0en\0title\0", text.clone()),
                    _ => ("iTXt", "\0\x01\0\0\0", deflate(text)),
                };
                let data = [keyword.as_bytes(), header.as_bytes(), &body].concat();
                png.extend([&(data.len() as u32).to_be_bytes(), kind.as_bytes(), &data, &[0; 4]].concat());
            }
            let Blocks { exif, xmp, iptc, .. } = Png.read_blocks(&png);
            assert_eq!([exif, xmp, iptc], [(); 3].map(|()| Some(block.clone())));
        }
    }
}
