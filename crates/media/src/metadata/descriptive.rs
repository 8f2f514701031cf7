//! Selects the XMP properties that photogloss copies into a sidecar that it creates.
//!
//! darktable and digiKam ignore a photo's descriptive metadata once it has a sidecar. Technical properties are not
//! copied: a develop history would be applied a second time, and an orientation would override the photo's.

use super::namespaces::{self, DUBLIN_CORE, EXIF, PHOTOSHOP, XMP_BASIC, is_same_namespace};
use super::packet::Packet;
use super::property::{Property, Schema};

pub const CREATOR: Schema = Schema::new(DUBLIN_CORE, "dc", "creator").with_array("Seq");
pub const DESCRIPTION: Schema = Schema::new(DUBLIN_CORE, "dc", "description").with_array("Alt");
pub const RATING: Schema = Schema::new(XMP_BASIC, "xmp", "Rating");
pub const RIGHTS: Schema = Schema::new(DUBLIN_CORE, "dc", "rights").with_array("Alt");
pub const TITLE: Schema = Schema::new(DUBLIN_CORE, "dc", "title").with_array("Alt");

/// The namespaces that are copied, each with the names that are not.
const COPIED_NAMESPACES: [(&str, &str); 11] = [
    (DUBLIN_CORE, "subject format"),
    (namespaces::ACDSEE, "categories keywords dpp rpp datetime"),
    (namespaces::DIGIKAM, "TagsList ImageHistory ImageUniqueID"),
    (namespaces::IPTC_CORE, ""),
    (namespaces::IPTC_EXTENSION, ""),
    (namespaces::MICROSOFT_PHOTO, "LastKeywordXMP LastKeywordIPTC"),
    (namespaces::MICROSOFT_REGIONS, ""),
    (namespaces::MWG_REGIONS, ""),
    (namespaces::PLUS, ""),
    (namespaces::RIGHTS, ""),
    (
        PHOTOSHOP,
        "CameraProfiles ColorMode DateCreated DocumentAncestors EmbeddedXMPDigest History ICCProfile LegacyIPTCDigest \
         SidecarForExtension TextLayers",
    ),
];
/// The names that are copied from other namespaces.
const COPIED_NAMES: [(&str, &str); 4] = [
    (EXIF, "UserComment"),
    (namespaces::DARKTABLE, "colorlabels version_name"),
    (namespaces::TIFF, "Artist Copyright ImageDescription"),
    (XMP_BASIC, "Label Nickname Rating"),
];
const DATE_NAMES: [(&str, &str); 3] =
    [(EXIF, "DateTimeDigitized DateTimeOriginal"), (PHOTOSHOP, "DateCreated"), (XMP_BASIC, "CreateDate")];

/// Which capture data to copy as well. A sidecar does not hide EXIF's, and a copy would override it.
#[derive(Clone, Copy)]
pub struct CaptureData {
    pub has_dates: bool,
    pub has_position: bool,
}

impl CaptureData {
    pub const ALL: Self = Self { has_dates: true, has_position: true };
}

pub fn read_properties(packet: &Packet, capture_data: CaptureData) -> Vec<Property> {
    Property::read_all(packet, |namespace, name| {
        let is_listed = |table: &[(&str, &str)]| {
            let (_, names) = table.iter().find(|(uri, _)| is_same_namespace(uri, namespace))?;
            Some(names.split(' ').any(|listed| listed == name))
        };
        is_listed(&COPIED_NAMESPACES) == Some(false)
            || is_listed(&COPIED_NAMES) == Some(true)
            || (capture_data.has_dates && is_listed(&DATE_NAMES) == Some(true))
            || (capture_data.has_position && is_same_namespace(namespace, EXIF) && name.starts_with("GPS"))
    })
}
