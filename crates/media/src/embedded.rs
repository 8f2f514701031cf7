//! The metadata blocks inside a photo's file.

use std::collections::BTreeMap;

use exif::{Exif, In, Tag};

/// The metadata blocks inside a photo's file.
pub struct EmbeddedMetadata {
    pub exif: Option<Exif>,
    pub xmp: Option<Vec<u8>>,
    /// A second packet, with the properties that did not fit in a JPEG's first XMP segment.
    pub extended_xmp: Option<Vec<u8>>,
    /// IIM datasets, without Photoshop's wrapper.
    pub iptc: Option<Vec<u8>>,
    /// The MD5 digest that `iptc` had when a writer last synchronised it with the XMP.
    pub iptc_digest: Option<[u8; 16]>,
    /// The text of PNG's `Creation Time` chunk, unparsed.
    pub png_creation_time: Option<String>,
    /// The EXIF orientation, 1 to 8, that makes the stored image upright.
    pub orientation: u8,
    /// The tags of a video, with keys in lower case.
    pub video_tags: Option<BTreeMap<String, String>>,
}

/// The blocks as a format stores them.
#[derive(Default)]
pub(super) struct Blocks {
    /// A TIFF structure, with or without [`EXIF_PREFIX`].
    pub exif: Option<Vec<u8>>,
    pub xmp: Option<Vec<u8>>,
    pub extended_xmp: Option<Vec<u8>>,
    /// IIM datasets, or Photoshop image resources that contain them.
    pub iptc: Option<Vec<u8>>,
    /// Photoshop image resources, in a format that stores them apart from `iptc`.
    pub photoshop_resources: Option<Vec<u8>>,
    pub png_creation_time: Option<String>,
    /// The container's orientation, which takes precedence over EXIF's.
    pub orientation: Option<u8>,
}

pub(super) const EXIF_PREFIX: &[u8] = b"Exif\0\0";
pub(super) const PHOTOSHOP_PREFIX: &[u8] = b"Photoshop 3.0\0";

const IPTC_RESOURCE_ID: u16 = 0x0404;
const IPTC_DIGEST_RESOURCE_ID: u16 = 0x0425;

impl Default for EmbeddedMetadata {
    fn default() -> Self {
        Blocks::default().into()
    }
}

impl From<Blocks> for EmbeddedMetadata {
    fn from(blocks: Blocks) -> Self {
        let exif = blocks.exif.as_deref().and_then(parse_exif);
        let orientation = blocks
            .orientation
            .or_else(|| exif.as_ref()?.get_field(Tag::Orientation, In::PRIMARY)?.value.get_uint(0)?.try_into().ok());
        let iptc_blocks = || blocks.iptc.iter().chain(&blocks.photoshop_resources);
        Self {
            exif,
            xmp: blocks.xmp,
            extended_xmp: blocks.extended_xmp,
            iptc: iptc_blocks().find_map(|block| find_iim_datasets(block)).map(Vec::from),
            iptc_digest: iptc_blocks().find_map(|block| find_resource(block, IPTC_DIGEST_RESOURCE_ID)?.try_into().ok()),
            png_creation_time: blocks.png_creation_time,
            orientation: orientation.filter(|number| (1..=8).contains(number)).unwrap_or(1),
            video_tags: None,
        }
    }
}

impl EmbeddedMetadata {
    /// Cameras embed no profile for Adobe RGB. They set `ColorSpace` to uncalibrated and the DCF index to `R03`.
    pub(super) fn declares_adobe_rgb(&self) -> bool {
        let get_value = |tag| Some(&self.exif.as_ref()?.get_field(tag, In::PRIMARY)?.value);
        get_value(Tag::ColorSpace).and_then(|space| space.get_uint(0)) == Some(0xFFFF)
            && matches!(get_value(Tag::InteroperabilityIndex), Some(exif::Value::Ascii(index)) if index == &[b"R03"])
    }
}

fn parse_exif(block: &[u8]) -> Option<Exif> {
    let tiff = block.strip_prefix(EXIF_PREFIX).unwrap_or(block);
    let parsed = exif::Reader::new().continue_on_error(true).read_raw(tiff.to_vec());
    parsed.or_else(|error| error.distill_partial_result(drop)).ok()
}

fn find_iim_datasets(block: &[u8]) -> Option<&[u8]> {
    const DATASET_MARKER: u8 = 0x1C;
    if block.first() == Some(&DATASET_MARKER) { Some(block) } else { find_resource(block, IPTC_RESOURCE_ID) }
}

/// Returns the data of the Photoshop image resource `id`.
fn find_resource(block: &[u8], id: u16) -> Option<&[u8]> {
    let mut resources = block.strip_prefix(PHOTOSHOP_PREFIX).unwrap_or(block);
    // Each resource is a signature, an id, a Pascal string and sized data; the last two are padded to even lengths.
    loop {
        let name_length = usize::from(*resources.get(6)?);
        let (length, rest) = resources.get(6 + (1 + name_length).next_multiple_of(2)..)?.split_first_chunk()?;
        let length = u32::from_be_bytes(*length) as usize;
        if resources[4..6] == id.to_be_bytes() {
            return rest.get(..length);
        }
        resources = rest.get(length.next_multiple_of(2)..)?;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn datasets_and_digest_are_found_among_resources_of_any_length() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let datasets = vec![0x1C; random.usize(1..20)];
            let mut block = PHOTOSHOP_PREFIX.to_vec();
            for (id, data) in [(0x03ED_u16, &vec![7; random.usize(..9)]), (0x0404, &datasets), (0x0425, &vec![9; 16])] {
                let name = vec![b'n'; random.usize(..4)];
                block.extend([b"8BIM".as_slice(), &id.to_be_bytes(), &[name.len() as u8], &name].concat());
                block.resize(block.len().next_multiple_of(2), 0);
                block.extend([(data.len() as u32).to_be_bytes().as_slice(), data].concat());
                block.resize(block.len().next_multiple_of(2), 0);
            }
            for (iptc, photoshop_resources) in [(block.clone(), None), (datasets.clone(), Some(block.clone()))] {
                let embedded =
                    EmbeddedMetadata::from(Blocks { iptc: Some(iptc), photoshop_resources, ..Blocks::default() });
                assert_eq!((embedded.iptc.as_ref(), embedded.iptc_digest), (Some(&datasets), Some([9; 16])));
            }
            assert!(find_iim_datasets(&block[..random.usize(..block.len())]).is_none_or(|found| found == datasets));
        }
    }
}
