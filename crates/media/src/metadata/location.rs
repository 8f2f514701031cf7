//! The names of a photo's location, as a person typed them.

use serde::{Deserialize, Serialize};

use super::namespaces::{IPTC_CORE, IPTC_EXTENSION, PHOTOSHOP};
use super::packet::Packet;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Location {
    /// A district, a building or a landmark.
    pub sublocation: Option<String>,
    pub city: Option<String>,
    pub admin_region: Option<String>,
    pub country: Option<String>,
}

impl Location {
    /// Reads the legacy properties, or else the first location of IPTC Extension.
    pub(super) fn read(packet: &Packet) -> Self {
        let legacy = Self {
            sublocation: packet.get_text(IPTC_CORE, "Location"),
            city: packet.get_text(PHOTOSHOP, "City"),
            admin_region: packet.get_text(PHOTOSHOP, "State"),
            country: packet.get_text(PHOTOSHOP, "Country"),
        };
        let structures = ["LocationCreated", "LocationShown"].map(|name| packet.list_items(IPTC_EXTENSION, name));
        let extended = structures.into_iter().flatten().map(|structure| {
            let get_text = |name| structure.find_field(IPTC_EXTENSION, name)?.get_text();
            Self {
                sublocation: get_text("Sublocation"),
                city: get_text("City"),
                admin_region: get_text("ProvinceState"),
                country: get_text("CountryName"),
            }
        });
        Self::select_first([legacy].into_iter().chain(extended))
    }

    /// Returns the first that has any name. Mixing their fields could put a city into another's country.
    pub(super) fn select_first(locations: impl IntoIterator<Item = Self>) -> Self {
        locations.into_iter().find(|location| *location != Self::default()).unwrap_or_default()
    }
}
