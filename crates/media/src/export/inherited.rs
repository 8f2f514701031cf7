//! The metadata that a sidecar hides from other programs: that of the photo, and of its other sidecars.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;

use crate::EmbeddedMetadata;
use crate::metadata::blocks::Blocks;
use crate::metadata::descriptive::{self, CaptureData};
use crate::metadata::keywords::Keywords;
use crate::metadata::notes::Notes;
use crate::metadata::packet::Packet;
use crate::metadata::property::Property;
use crate::metadata::regions::WrittenFaces;
use crate::metadata::{Options, sidecar};

#[derive(Default)]
pub struct Inherited {
    /// The keywords of each source, in order of precedence.
    keywords: Vec<Keywords>,
    pub properties: Vec<Property>,
}

impl Inherited {
    pub fn read(other_sidecars: &[&Path], embedded: &EmbeddedMetadata, options: &Options) -> Self {
        let mut inherited = Self::default();
        for path in other_sidecars {
            // The metadata reader reports a sidecar that cannot be read.
            inherited.add_sidecar(path).ok();
        }
        let blocks = Blocks::new(embedded, options);
        inherited.keywords.push(blocks.read_keywords());
        inherited.properties.extend(blocks.build_properties());
        let mut keys = HashSet::new();
        inherited.properties.retain(|property| keys.insert(property.get_key()));
        inherited
    }

    /// Substitutes the copies in a sidecar for a photo that cannot be read.
    pub fn from_copies(packet: &Packet) -> Result<Self> {
        let mut properties = Notes::read(packet).find_unedited_copies(packet);
        WrittenFaces::read(packet).remove_from(&mut properties, packet);
        Ok(Self { keywords: vec![Keywords::read_with_copies(packet)?], properties })
    }

    /// Returns the keywords that the photo has with `packet` as its sidecar.
    pub fn merge_keywords(&self, packet: &Packet) -> Result<Keywords> {
        Ok(self.keywords.iter().cloned().fold(Keywords::read_sidecar(packet)?, Keywords::inherit))
    }

    fn add_sidecar(&mut self, path: &Path) -> Result<()> {
        let text = sidecar::read_text(path, sidecar::MAX_XMP_BYTES)?;
        let packet = Packet::parse(&text)?;
        self.keywords.push(Keywords::read_sidecar(&packet)?);
        let copies: HashSet<_> =
            Notes::read(&packet).find_unedited_copies(&packet).iter().map(Property::get_key).collect();
        let mut properties = descriptive::read_properties(&packet, CaptureData::ALL);
        WrittenFaces::read(&packet).remove_from(&mut properties, &packet);
        self.properties.extend(properties.into_iter().filter(|property| !copies.contains(&property.get_key())));
        Ok(())
    }
}
