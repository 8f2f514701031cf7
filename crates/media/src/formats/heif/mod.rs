//! HEIF, the container of HEIC and AVIF. EXIF's orientation applies only if the container states none.

mod codecs;
mod item;

use anyhow::{Context, Result};
use heifer_isobmff::{BoxIter, HeifFile};

use super::ifd::{Directory, tag};
use super::{DAMAGED, DecodeOptions, Format, Header, TRUNCATED};
use crate::colour::ColourSpace;
use crate::embedded::Blocks;
use crate::raster::{self, Raster};
use crate::{Limits, Size};
use item::Image;

pub(super) struct Heif;

/// Whether the `ftyp` box declares a still image, and not only a sequence.
pub(super) fn has_still_image_brand(head: &[u8]) -> bool {
    let (words, _) = head.as_chunks::<4>();
    let length = words.first().map_or(0, |&length| u32::from_be_bytes(length) as usize);
    words.iter().take(length / 4).any(|brand| matches!(brand, b"mif1" | b"mif2" | b"heic" | b"heix" | b"avif"))
}

impl Format for Heif {
    fn read_header(&self, bytes: &[u8], limits: Limits) -> Result<Header> {
        let file = parse_file(bytes)?;
        let primary = Image::new(&file, file.primary_id)?;
        primary.check(limits)?;
        primary.find_alpha().map(|alpha| alpha.check(limits)).transpose()?;
        Ok(Header {
            legacy_orientation: Some(primary.get_orientation().unwrap_or(1)),
            ..Header::new(primary.get_size())
        })
    }

    fn read_blocks(&self, bytes: &[u8]) -> Blocks {
        let Ok(file) = parse_file(bytes) else { return Blocks::default() };
        let iptc = file.items.iter().find(|item| item.item_type.0 == *b"iptc");
        let exif = file.exif(file.primary_id).ok().flatten();
        let orientation = Image::new(&file, file.primary_id).ok().and_then(|primary| {
            primary.get_orientation().or_else(|| is_transposed(exif.as_deref()?, primary.get_size())?.then_some(1))
        });
        Blocks {
            exif,
            xmp: file.xmp(file.primary_id).ok().flatten(),
            iptc: iptc.and_then(|item| Some(file.item_data(item.id).ok()?.into_owned())),
            orientation,
            ..Blocks::default()
        }
    }

    fn decode(&self, bytes: &[u8], options: DecodeOptions) -> Result<(Raster, ColourSpace)> {
        let file = parse_file(bytes)?;
        let primary = Image::new(&file, file.primary_id)?;
        let alpha = primary.find_alpha();
        let mut previews: Vec<_> = primary.find_thumbnails().collect();
        previews.retain(|preview| alpha.is_none() && preview.can_replace(&primary, options.min_side));
        previews.sort_by_key(Image::get_size);
        // A preview only saves time, so its errors are ignored.
        let decoded_preview = previews.iter().find_map(|preview| {
            preview.check(options.limits).ok()?;
            Some((preview.decode(options).ok()?, preview.get_colour_space()))
        });
        let ((mut raster, coded_space), preview_space) = match decoded_preview {
            Some(decoded) => decoded,
            None => (primary.decode(options)?, None),
        };
        if let Some(alpha) = alpha {
            let (opacity, _) = alpha.decode(options)?;
            if opacity.size == raster.size {
                let pixels = raster.samples.chunks_exact_mut(raster.channels);
                pixels
                    .zip(opacity.samples.iter().step_by(opacity.channels))
                    .for_each(|(pixel, &alpha)| raster::flatten_pixel(pixel, alpha));
            }
        }
        let space = preview_space.or_else(|| primary.get_colour_space());
        Ok((raster, space.unwrap_or(coded_space)))
    }
}

/// Whether `exif` has the dimensions swapped, as after a converter has rotated the pixels and copied the tags.
fn is_transposed(exif: &[u8], (width, height): Size) -> Option<bool> {
    let directory = Directory::parse_first(exif)?.get_children(tag::EXIF).next()?;
    Some(width != height && directory.get_size(tag::EXIF_WIDTH, tag::EXIF_HEIGHT)? == (height, width))
}

fn parse_file(bytes: &[u8]) -> Result<HeifFile<'_>> {
    // Motion photos end in data that is not a box.
    let ends = BoxIter::new(bytes)
        .flatten()
        .map(|raw_box| raw_box.offset + raw_box.header.header_size as usize + raw_box.content.len());
    let boxes = &bytes[..ends.last().unwrap_or(0)];
    HeifFile::parse(boxes).context(if boxes.len() < bytes.len() { TRUNCATED } else { DAMAGED })
}
