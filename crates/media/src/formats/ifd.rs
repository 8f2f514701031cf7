//! The image file directories (IFDs) of TIFF and BigTIFF, which most RAW formats also use.

use crate::Size;
use crate::embedded::Blocks;

pub mod tag {
    pub const SUBFILE_TYPE: u16 = 254;
    pub const WIDTH: u16 = 256;
    pub const HEIGHT: u16 = 257;
    pub const BITS_PER_SAMPLE: u16 = 258;
    pub const COMPRESSION: u16 = 259;
    pub const PHOTOMETRIC: u16 = 262;
    pub const STRIP_OFFSETS: u16 = 273;
    pub const SAMPLES_PER_PIXEL: u16 = 277;
    pub const STRIP_LENGTHS: u16 = 279;
    pub const PLANAR_CONFIGURATION: u16 = 284;
    pub const PREDICTOR: u16 = 317;
    pub const COLOUR_MAP: u16 = 320;
    pub const TILE_WIDTH: u16 = 322;
    pub const TILE_OFFSETS: u16 = 324;
    pub const TILE_LENGTHS: u16 = 325;
    pub const SUBDIRECTORIES: u16 = 330;
    pub const EXTRA_SAMPLES: u16 = 338;
    pub const SAMPLE_FORMAT: u16 = 339;
    pub const XMP: u16 = 700;
    pub const IPTC: u16 = 33723;
    pub const PHOTOSHOP: u16 = 34377;
    pub const EXIF: u16 = 34665;
    pub const ICC_PROFILE: u16 = 34675;
    pub const GPS: u16 = 34853;
    pub const EXIF_WIDTH: u16 = 40962;
    pub const EXIF_HEIGHT: u16 = 40963;
    pub const INTEROPERABILITY: u16 = 40965;
    pub const DNG_VERSION: u16 = 50706;
}

const LONG: u16 = 4;
const LAST_CLASSIC_TYPE: u16 = 12;

#[derive(Clone, Copy)]
struct TiffBuffer<'a> {
    bytes: &'a [u8],
    is_little_endian: bool,
    /// The length of offsets and counts: 4, or 8 in BigTIFF.
    offset_length: usize,
}

impl<'a> TiffBuffer<'a> {
    fn parse_number(self, bytes: &[u8]) -> usize {
        let append = |number: usize, &byte: &u8| number << 8 | usize::from(byte);
        if self.is_little_endian { bytes.iter().rfold(0, append) } else { bytes.iter().fold(0, append) }
    }

    fn parse_directory(self, offset: usize) -> Option<Directory<'a>> {
        let mut rest = self.bytes.get(offset..)?;
        let count = self.parse_number(rest.split_off(..if self.offset_length == 8 { 8 } else { 2 })?);
        let entries = rest.chunks_exact(4 + 2 * self.offset_length).take(count.min(u16::MAX.into()));
        Some(Directory { buffer: self, entries: entries.filter_map(|entry| self.parse_entry(entry)).collect() })
    }

    fn parse_entry(self, entry: &'a [u8]) -> Option<Entry<'a>> {
        let (tag, field_type) = (self.parse_number(&entry[..2]) as u16, self.parse_number(&entry[2..4]) as u16);
        let (count, field) = entry[4..].split_at(self.offset_length);
        let element_length: usize = match field_type {
            1 | 2 | 6 | 7 => 1,
            3 | 8 => 2,
            4 | 9 | 11 | 13 => 4,
            5 | 10 | 12 | 16..=18 => 8,
            _ => return None,
        };
        let length = element_length.checked_mul(self.parse_number(count))?;
        let value = field.get(..length).or_else(|| self.bytes.get(self.parse_number(field)..)?.get(..length))?;
        Some(Entry { tag, field_type, element_length, value })
    }
}

#[derive(Clone, Copy)]
struct Entry<'a> {
    tag: u16,
    field_type: u16,
    element_length: usize,
    value: &'a [u8],
}

/// The entries whose values lie within the file.
pub struct Directory<'a> {
    buffer: TiffBuffer<'a>,
    entries: Vec<Entry<'a>>,
}

impl<'a> Directory<'a> {
    /// The first directory of a file with a TIFF header, whatever its version number.
    pub fn parse_first(bytes: &'a [u8]) -> Option<Self> {
        let offset_length = if matches!(bytes.get(2..4)?, [43, 0] | [0, 43]) { 8 } else { 4 };
        let buffer = TiffBuffer { bytes, is_little_endian: bytes.starts_with(b"II"), offset_length };
        buffer.parse_directory(buffer.parse_number(bytes.get(offset_length..2 * offset_length)?))
    }

    fn get_entry(&self, tag: u16) -> Option<&Entry<'a>> {
        self.entries.iter().find(|entry| entry.tag == tag)
    }

    pub fn contains(&self, tag: u16) -> bool {
        self.get_entry(tag).is_some()
    }

    pub fn get_bytes(&self, tag: u16) -> Option<&'a [u8]> {
        self.get_entry(tag).map(|entry| entry.value)
    }

    pub fn get_numbers(&self, tag: u16) -> impl Iterator<Item = usize> {
        let values = self.get_entry(tag).into_iter().flat_map(|entry| entry.value.chunks(entry.element_length));
        values.map(|value| self.buffer.parse_number(value))
    }

    pub fn get_number(&self, tag: u16) -> Option<u32> {
        self.get_numbers(tag).next()?.try_into().ok()
    }

    pub fn get_size(&self, width_tag: u16, height_tag: u16) -> Option<Size> {
        self.get_number(width_tag).zip(self.get_number(height_tag)).filter(|&(width, height)| width > 0 && height > 0)
    }

    /// The directories that `tag` points to.
    pub fn get_children(&self, tag: u16) -> impl Iterator<Item = Self> {
        const MAX_CHILD_COUNT: usize = 16;
        self.get_numbers(tag).take(MAX_CHILD_COUNT).filter_map(|offset| self.buffer.parse_directory(offset))
    }

    pub fn read_blocks(&self) -> Blocks {
        Blocks {
            exif: Some(self.to_exif(self.get_children(tag::EXIF).next(), self.get_children(tag::GPS).next())),
            xmp: self.get_bytes(tag::XMP).map(Vec::from),
            iptc: self.get_bytes(tag::IPTC).map(Vec::from),
            photoshop_resources: self.get_bytes(tag::PHOTOSHOP).map(Vec::from),
            ..Blocks::default()
        }
    }

    /// Serialises a classic TIFF structure with this directory as IFD0, and `exif` and `gps` as its children.
    ///
    /// The EXIF parser would otherwise need a copy of the whole file, and reads neither BigTIFF nor vendors' headers.
    pub fn to_exif(&self, exif: Option<Self>, gps: Option<Self>) -> Vec<u8> {
        let is_little_endian = self.buffer.is_little_endian;
        let header = if is_little_endian { b"II*\0\0\0\0\0" } else { b"MM\0*\0\0\0\0" };
        let mut writer = Writer { bytes: header.to_vec(), is_little_endian };
        let children = [(tag::EXIF, exif), (tag::GPS, gps)].into_iter();
        let pointers: Vec<_> =
            children.filter_map(|(tag, child)| Some((tag, writer.write_directory(&child?, &[])))).collect();
        let first = writer.write_directory(self, &pointers);
        writer.bytes[4..8].copy_from_slice(&first);
        writer.bytes
    }
}

struct Writer {
    bytes: Vec<u8>,
    is_little_endian: bool,
}

impl Writer {
    /// Longer values, such as maker notes and previews, are omitted.
    const MAX_VALUE_LENGTH: usize = 16 << 10;
    const MAX_ENTRY_COUNT: usize = 512;

    fn encode_short(&self, number: u16) -> [u8; 2] {
        if self.is_little_endian { number.to_le_bytes() } else { number.to_be_bytes() }
    }

    fn encode_long(&self, number: usize) -> [u8; 4] {
        if self.is_little_endian { (number as u32).to_le_bytes() } else { (number as u32).to_be_bytes() }
    }

    /// Appends `directory` with its child pointers replaced by `pointers`, and returns its encoded offset.
    fn write_directory(&mut self, directory: &Directory, pointers: &[(u16, [u8; 4])]) -> [u8; 4] {
        let retained = directory.entries.iter().copied().filter(|entry| {
            !matches!(entry.tag, tag::EXIF | tag::GPS | tag::INTEROPERABILITY)
                && entry.field_type <= LAST_CLASSIC_TYPE
                && entry.value.len() <= Self::MAX_VALUE_LENGTH
        });
        let pointers =
            pointers.iter().map(|(tag, value)| Entry { tag: *tag, field_type: LONG, element_length: 4, value });
        let mut table = Vec::new();
        for Entry { tag, field_type, element_length, value } in retained.take(Self::MAX_ENTRY_COUNT).chain(pointers) {
            let mut field = [0; 4];
            if let Some(inline) = field.get_mut(..value.len()) {
                inline.copy_from_slice(value);
            } else {
                field = self.encode_long(self.bytes.len());
                self.bytes.extend(value);
            }
            table.push(
                [
                    &self.encode_short(tag)[..],
                    &self.encode_short(field_type),
                    &self.encode_long(value.len() / element_length),
                    &field,
                ]
                .concat(),
            );
        }
        let pointer = self.encode_long(self.bytes.len());
        self.bytes.extend([&self.encode_short(table.len() as u16)[..], &table.concat(), &[0; 4]].concat());
        pointer
    }
}
