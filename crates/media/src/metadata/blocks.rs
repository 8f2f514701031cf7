//! Reads the EXIF, IPTC and XMP blocks inside a photo, and reconciles them as the Metadata Working Group specifies.

use anyhow::Result;
use encoding_rs::UTF_8;
use md5::{Digest, Md5};

use super::descriptive::{self, CaptureData};
use super::exif::ExifBlock;
use super::iptc::IptcBlock;
use super::keywords::Keywords;
use super::packet::Packet;
use super::property::Property;
use super::regions::WrittenFaces;
use super::source::{Source, TextField};
use super::values::is_padding;
use super::video::VideoTags;
use super::{Options, xmp};
use crate::EmbeddedMetadata;

pub struct Blocks<'e> {
    embedded: &'e EmbeddedMetadata,
    exif: Option<ExifBlock<'e>>,
    iptc: Option<IptcBlock<'e>>,
    /// The standard and the extended packet in one XML document.
    xmp_text: String,
    /// The reason for each XMP packet that could not be read.
    pub problems: Vec<String>,
}

/// A photo's own metadata. `xmp.keywords` holds the reconciled keywords of all three blocks.
pub(super) struct Sources {
    /// For a video, its container's tags.
    pub exif: Source,
    pub iptc: Source,
    pub xmp: Source,
}

impl<'e> Blocks<'e> {
    pub fn new(embedded: &'e EmbeddedMetadata, options: &Options) -> Self {
        let (mut xmp_text, mut problems) = (String::from("<packets>"), Vec::new());
        for block in [&embedded.xmp, &embedded.extended_xmp].into_iter().flatten() {
            match extract_root_element(block) {
                Ok(element) => xmp_text.push_str(&element),
                Err(error) => problems.push(format!("the embedded XMP was skipped: {error:#}")),
            }
        }
        let encoding = options.legacy_encoding;
        Self {
            embedded,
            exif: embedded.exif.as_ref().map(|exif| ExifBlock { exif, encoding }),
            iptc: embedded.iptc.as_deref().map(|bytes| IptcBlock::new(bytes, encoding)),
            xmp_text: xmp_text + "</packets>",
            problems,
        }
    }

    pub(super) fn read_sources(&self) -> Sources {
        let packet = Packet::parse(&self.xmp_text).ok();
        let video_tags = self.embedded.video_tags.as_ref().map(VideoTags);
        let exif = self.exif.map(ExifBlock::read_source).or(video_tags.map(VideoTags::read_source)).unwrap_or_default();
        let mut iptc = self.iptc.map(IptcBlock::read_source).unwrap_or_default();
        let mut xmp =
            packet.as_ref().map(|packet| xmp::read_source(packet, self.embedded.orientation)).unwrap_or_default();
        xmp.keywords = packet.and_then(|packet| Keywords::read_embedded(&packet).ok()).unwrap_or_default();

        let is_iptc_newer = self.is_iptc_newer();
        let iptc_keywords = self.iptc.map(IptcBlock::read_keywords).unwrap_or_default();
        let is_decodable = !iptc.undecodable_fields.contains(&TextField::Keywords);
        if !xmp.keywords.is_empty() {
            iptc.undecodable_fields.retain(|&field| field != TextField::Keywords);
        }
        if is_iptc_newer && is_decodable && !iptc_keywords.is_empty() {
            xmp.keywords.replace_with_iptc(&iptc_keywords);
        } else {
            xmp.keywords.add_fallback(&iptc_keywords);
        }
        xmp.keywords.add_fallback(&self.exif.map(ExifBlock::read_keywords).unwrap_or_default());
        xmp.keywords.add_fallback(&video_tags.map(VideoTags::read_keywords).unwrap_or_default());
        if is_iptc_newer {
            replace_if_edited(&mut xmp.title, &iptc.title);
            replace_if_edited(&mut xmp.caption, &iptc.caption);
            xmp.original_times.splice(..0, iptc.original_times.clone());
        }
        Sources { exif, iptc, xmp }
    }

    pub fn read_keywords(&self) -> Keywords {
        self.read_sources().xmp.keywords
    }

    /// Returns the properties that a sidecar would hide, in order of precedence. A name may occur more than once.
    pub fn build_properties(&self) -> Vec<Property> {
        let exif = self.exif.map(ExifBlock::read_source).unwrap_or_default();
        let capture_data =
            CaptureData { has_dates: exif.original_times.is_empty(), has_position: exif.position.is_none() };
        let xmp = Packet::parse(&self.xmp_text).map(|packet| {
            let mut properties = descriptive::read_properties(&packet, capture_data);
            WrittenFaces::read(&packet).remove_from(&mut properties, &packet);
            properties
        });
        let legacy = [self.iptc.map(IptcBlock::build_properties), self.exif.map(ExifBlock::build_properties)];
        xmp.into_iter().chain(legacy.into_iter().flatten()).flatten().collect()
    }

    /// A writer that updates both blocks stores the IPTC's digest, so a mismatch means that only the IPTC was edited.
    fn is_iptc_newer(&self) -> bool {
        let (Some(block), Some(digest)) = (&self.embedded.iptc, self.embedded.iptc_digest) else { return false };
        // TIFF pads the block to a multiple of 4 bytes, and writers disagree on whether the digest covers that.
        let unpadded_lengths = (0..4).filter_map(|padding| block.len().checked_sub(padding));
        digest != [0; 16] && !unpadded_lengths.into_iter().any(|length| Md5::digest(&block[..length])[..] == digest)
    }
}

/// Returns the validated root element of an embedded packet, or an empty string for a block of padding.
fn extract_root_element(block: &[u8]) -> Result<String> {
    // Cameras copy raw buffers into XMP, with control characters that XML forbids.
    let is_forbidden = |character: char| character.is_ascii_control() && !character.is_ascii_whitespace();
    let text = UTF_8.decode(block).0.replace(is_forbidden, "");
    if text.chars().all(is_padding) {
        return Ok(String::new());
    }
    let packet = Packet::parse(&text)?;
    Keywords::read_embedded(&packet)?;
    Ok(packet.get_xml()[packet.get_root().document().root_element().range()].into())
}

/// An IPTC value that is a prefix of the XMP value was truncated, not edited.
fn replace_if_edited(xmp_value: &mut Option<String>, iptc_value: &Option<String>) {
    if xmp_value.as_ref().zip(iptc_value.as_ref()).is_some_and(|(xmp, iptc)| !xmp.starts_with(iptc)) {
        xmp_value.clone_from(iptc_value);
    }
}
