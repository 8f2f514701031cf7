//! The marker segments of a JPEG stream (ITU-T T.81, annex B).

use crate::Size;

pub const BASELINE: u8 = 0xC0;
pub const PROGRESSIVE: u8 = 0xC2;
pub const HUFFMAN_TABLES: u8 = 0xC4;
pub const START_OF_IMAGE: u8 = 0xD8;
pub const END_OF_IMAGE: u8 = 0xD9;
pub const START_OF_SCAN: u8 = 0xDA;
pub const QUANTISATION_TABLES: u8 = 0xDB;
pub const RESTART_INTERVAL: u8 = 0xDD;
pub const APP1: u8 = 0xE1;
pub const APP13: u8 = 0xED;

pub struct Segment<'a> {
    pub marker: u8,
    pub payload: &'a [u8],
    /// The bytes after the segment. After a scan header, they start with its entropy-coded data.
    pub rest: &'a [u8],
}

/// The segments up to the end of the first image. Entropy-coded data and other bytes between segments are skipped.
pub fn iterate_segments(mut bytes: &[u8]) -> impl Iterator<Item = Segment<'_>> {
    std::iter::from_fn(move || {
        let starts_segment =
            |&offset: &usize| !matches!(bytes.get(offset + 1), None | Some(0 | 1 | 0xD0..=START_OF_IMAGE | 0xFF));
        let offset = memchr::memchr_iter(0xFF, bytes).find(starts_segment)?;
        let (marker, after_marker) = (bytes[offset + 1], &bytes[offset + 2..]);
        bytes = &[];
        if marker == END_OF_IMAGE {
            return Some(Segment { marker, payload: &[], rest: after_marker });
        }
        let (length, after_length) = after_marker.split_first_chunk()?;
        let (payload, rest) =
            after_length.split_at_checked(usize::from(u16::from_be_bytes(*length)).saturating_sub(2))?;
        bytes = rest;
        Some(Segment { marker, payload, rest })
    })
}

/// The segments before the first scan.
pub fn iterate_headers(bytes: &[u8]) -> impl Iterator<Item = Segment<'_>> {
    iterate_segments(bytes).take_while(|segment| segment.marker != START_OF_SCAN)
}

/// The frame header.
pub struct Frame {
    marker: u8,
    precision: u8,
    pub size: Size,
    pub components: Vec<Component>,
}

pub struct Component {
    pub id: u8,
    /// The horizontal and vertical sampling factors, from 1 to 4.
    pub sampling: (usize, usize),
    pub quantisation_table: u8,
}

impl Frame {
    pub fn find(bytes: &[u8]) -> Option<Self> {
        let Segment { marker, payload, .. } = iterate_headers(bytes)
            .find(|segment| matches!(segment.marker, BASELINE..=0xC3 | 0xC5..=0xC7 | 0xC9..=0xCB | 0xCD..=0xCF))?;
        let (&[precision, height_high, height_low, width_high, width_low, component_count], components) =
            payload.split_first_chunk()?;
        let parse_component = |&[id, sampling, quantisation_table]: &[u8; 3]| {
            let sampling = (usize::from(sampling >> 4), usize::from(sampling & 15));
            matches!(sampling, (1..=4, 1..=4)).then_some(Component { id, sampling, quantisation_table })
        };
        Some(Self {
            marker,
            precision,
            size: (
                u16::from_be_bytes([width_high, width_low]).into(),
                u16::from_be_bytes([height_high, height_low]).into(),
            ),
            components: components
                .as_chunks()
                .0
                .get(..component_count.into())?
                .iter()
                .map(parse_component)
                .collect::<Option<_>>()?,
        })
    }

    /// Whether the frame is 8-bit, Huffman-coded DCT with 1, 3 or 4 components.
    pub fn is_supported(&self) -> bool {
        self.marker <= PROGRESSIVE && self.precision == 8 && matches!(self.components.len(), 1 | 3 | 4)
    }

    pub fn is_progressive(&self) -> bool {
        self.marker == PROGRESSIVE
    }

    /// The size when each side is divided by `divisor`.
    pub fn get_scaled_size(&self, divisor: u32) -> Size {
        (self.size.0.div_ceil(divisor), self.size.1.div_ceil(divisor))
    }
}
