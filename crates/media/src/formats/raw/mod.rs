//! Camera RAW, through the JPEG previews that the camera rendered. The sensor's data is never decoded.

mod preview;

use anyhow::Result;
use heifer_isobmff::{BoxIter, RawBox};

use super::ifd::{Directory, tag};
use super::jpeg::Jpeg;
use super::{DecodeOptions, Format, Header};
use crate::colour::ColourSpace;
use crate::embedded::Blocks;
use crate::raster::Raster;
use crate::{Limits, Size};
use preview::{Preview, Previews};

/// The operations that differ between RAW containers.
trait Container: Sync {
    fn read_sensor_size(&self, bytes: &[u8]) -> Option<Size>;

    fn read_metadata(&self, bytes: &[u8]) -> Option<Blocks>;

    fn find_previews<'a>(&self, bytes: &'a [u8]) -> Vec<Preview<'a>> {
        preview::search(bytes)
    }
}

impl<C: Container> Format for C {
    fn is_raw(&self) -> bool {
        true
    }

    fn read_header(&self, bytes: &[u8], _: Limits) -> Result<Header> {
        let preview_size = Previews::new(self.find_previews(bytes))?.get_largest_size();
        Ok(Header::new(self.read_sensor_size(bytes).unwrap_or(preview_size)))
    }

    fn read_blocks(&self, bytes: &[u8]) -> Blocks {
        self.read_metadata(bytes).unwrap_or_default()
    }

    fn decode(&self, bytes: &[u8], options: DecodeOptions) -> Result<(Raster, ColourSpace)> {
        Previews::new(self.find_previews(bytes))?.decode(options)
    }
}

/// CR2, NEF, ARW, DNG, ORF, RW2 and similar formats.
pub(super) struct TiffRaw;

/// Whether a file with a plain TIFF header is a RAW.
pub(super) fn is_tiff_raw(bytes: &[u8]) -> bool {
    bytes.get(8..11) == Some(b"CR\x02") || list_images(bytes).iter().any(has_sensor_data)
}

/// The first directory and those under it.
fn list_images(bytes: &[u8]) -> Vec<Directory<'_>> {
    let Some(first) = Directory::parse_first(bytes) else { return Vec::new() };
    let mut images: Vec<_> = first.get_children(tag::SUBDIRECTORIES).collect();
    images.insert(0, first);
    images
}

fn has_sensor_data(image: &Directory) -> bool {
    const COLOUR_FILTER_ARRAY: u32 = 32803;
    const LINEAR_RAW: u32 = 34892;
    const NIKON_COMPRESSION: u32 = 34713;
    const SONY_RAW_FILE_TYPE: u16 = 0x7000;
    matches!(image.get_number(tag::PHOTOMETRIC), Some(COLOUR_FILTER_ARRAY | LINEAR_RAW))
        || image.get_number(tag::COMPRESSION) == Some(NIKON_COMPRESSION)
        || image.get_number(SONY_RAW_FILE_TYPE).is_some()
}

fn is_reduced(image: &Directory) -> bool {
    image.get_number(tag::SUBFILE_TYPE).is_some_and(|kind| kind & 1 == 1)
}

impl Container for TiffRaw {
    fn read_sensor_size(&self, bytes: &[u8]) -> Option<Size> {
        let images = list_images(bytes);
        let first = images.first()?;
        if bytes.starts_with(b"IIU") {
            let [top, left, bottom, right] = [4, 5, 6, 7].map(|border| first.get_number(border));
            return right?.checked_sub(left?).zip(bottom?.checked_sub(top?));
        }
        let sensor = images.iter().find(|image| has_sensor_data(image) && !is_reduced(image));
        (sensor.and_then(|sensor| sensor.get_size(tag::WIDTH, tag::HEIGHT)))
            .or_else(|| first.get_children(tag::EXIF).next()?.get_size(tag::EXIF_WIDTH, tag::EXIF_HEIGHT))
            .or_else(|| first.get_size(tag::WIDTH, tag::HEIGHT))
    }

    fn read_metadata(&self, bytes: &[u8]) -> Option<Blocks> {
        Some(Directory::parse_first(bytes)?.read_blocks())
    }

    fn find_previews<'a>(&self, bytes: &'a [u8]) -> Vec<Preview<'a>> {
        let images = list_images(bytes);
        if images.first().is_none_or(|first| first.get_bytes(tag::DNG_VERSION).is_none()) {
            return preview::search(bytes);
        }
        // A DNG lists its previews, and a search could also find lossy tiles of sensor data.
        let listed = images.iter().filter(|image| is_reduced(image) && !has_sensor_data(image));
        let parse_preview =
            |image: &Directory| Preview::parse(bytes.get(image.get_numbers(tag::STRIP_OFFSETS).next()?..)?);
        listed.filter(|image| image.get_numbers(tag::STRIP_OFFSETS).count() == 1).filter_map(parse_preview).collect()
    }
}

/// Canon's container of boxes, with a TIFF structure of its own for each EXIF directory.
pub(super) struct Cr3;

const CANON_BOX: u128 = 0x85c0b687_820f_11e0_8111_f4ce462b6a48;
const XMP_BOX: u128 = 0xbe7acfcb_97a9_42e8_9c71_999491e3afac;

fn find_box(bytes: &[u8], predicate: impl Fn(&RawBox) -> bool) -> Option<&[u8]> {
    BoxIter::new(bytes).flatten().find(predicate).map(|raw_box| raw_box.content)
}

fn find_named_box<'a>(bytes: &'a [u8], name: &[u8; 4]) -> Option<&'a [u8]> {
    find_box(bytes, |raw_box| raw_box.header.box_type.0 == *name)
}

fn find_uuid_box(bytes: &[u8], uuid: u128) -> Option<&[u8]> {
    find_box(bytes, |raw_box| raw_box.header.user_type == Some(uuid.to_be_bytes()))
}

fn find_canon_directory<'a>(bytes: &'a [u8], name: &[u8; 4]) -> Option<Directory<'a>> {
    Directory::parse_first(find_named_box(find_uuid_box(find_named_box(bytes, b"moov")?, CANON_BOX)?, name)?)
}

impl Container for Cr3 {
    fn read_sensor_size(&self, bytes: &[u8]) -> Option<Size> {
        find_canon_directory(bytes, b"CMT1")?.get_size(tag::WIDTH, tag::HEIGHT)
    }

    fn read_metadata(&self, bytes: &[u8]) -> Option<Blocks> {
        let [first, exif, gps] = [b"CMT1", b"CMT2", b"CMT4"].map(|name| find_canon_directory(bytes, name));
        let xmp = find_uuid_box(bytes, XMP_BOX).map(Vec::from);
        Some(Blocks { exif: first.map(|first| first.to_exif(exif, gps)), xmp, ..Blocks::default() })
    }
}

/// Fujifilm's container, whose one preview carries the metadata.
pub(super) struct Raf;

const RAF_PREVIEW_POINTER: usize = 84;
const RAF_RECORDS_POINTER: usize = 92;

fn follow_pointer(bytes: &[u8], offset: usize) -> Option<&[u8]> {
    bytes.get(u32::from_be_bytes(*bytes.get(offset..)?.first_chunk()?) as usize..)
}

impl Container for Raf {
    fn read_sensor_size(&self, bytes: &[u8]) -> Option<Size> {
        const CROPPED_SIZE: u16 = 0x111;
        let take_short = |rest: &mut &[u8]| Some(u16::from_be_bytes(*rest.split_off(..2)?.first_chunk()?));
        let (count, mut records) = follow_pointer(bytes, RAF_RECORDS_POINTER)?.split_first_chunk()?;
        for _ in 0..u32::from_be_bytes(*count) {
            let (tag, length) = (take_short(&mut records)?, take_short(&mut records)?);
            let mut value = records.split_off(..length.into())?;
            if tag == CROPPED_SIZE {
                let (height, width) = (take_short(&mut value)?, take_short(&mut value)?);
                return Some((width.into(), height.into()));
            }
        }
        None
    }

    fn read_metadata(&self, bytes: &[u8]) -> Option<Blocks> {
        Some(Jpeg.read_blocks(follow_pointer(bytes, RAF_PREVIEW_POINTER)?))
    }

    fn find_previews<'a>(&self, bytes: &'a [u8]) -> Vec<Preview<'a>> {
        follow_pointer(bytes, RAF_PREVIEW_POINTER).and_then(Preview::parse).into_iter().collect()
    }
}
