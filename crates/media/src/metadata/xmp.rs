//! Reads the XMP properties that describe a photo, other than its keywords.

use super::captions::{is_caption, is_exif_caption};
use super::dates::{self, Zone};
use super::location::Location;
use super::namespaces::{DUBLIN_CORE, EXIF, EXIF_AUXILIARY, EXIF_EX, PHOTOSHOP, TIFF, XMP_BASIC};
use super::packet::{Packet, Value};
use super::regions::StoredRegions;
use super::source::Source;
use super::values;

/// `photo_orientation` is the orientation in the photo's own file.
pub fn read_source(packet: &Packet, photo_orientation: u8) -> Source {
    let camera = values::format_camera(packet.get_text(TIFF, "Make"), packet.get_text(TIFF, "Model"));
    let get_caption =
        |namespace, name| packet.get_text(namespace, name).filter(|text| is_caption(text, camera.as_deref()));
    let get_exif_caption =
        |namespace, name| packet.get_text(namespace, name).filter(|text| is_exif_caption(text, camera.as_deref()));
    let get_time = |namespace, name| dates::parse_time(&packet.get_text(namespace, name)?);
    let get_number = |namespace, name| values::parse_number(&packet.get_text(namespace, name)?);
    let get_positive = |namespace, name| get_number(namespace, name).and_then(values::validate_positive);
    let original_times = [get_time(EXIF, "DateTimeOriginal"), get_time(PHOTOSHOP, "DateCreated")];
    Source {
        original_times: original_times.into_iter().flatten().collect(),
        digitized_time: get_time(EXIF, "DateTimeDigitized").or_else(|| get_time(XMP_BASIC, "CreateDate")),
        gps_time: get_time(EXIF, "GPSTimeStamp").map(|time| time.with_zone(Zone::AlwaysUtc)),
        position: values::validate_position(read_degrees(packet, "GPSLatitude"), read_degrees(packet, "GPSLongitude")),
        title: get_caption(DUBLIN_CORE, "title").or_else(|| get_caption(PHOTOSHOP, "Headline")),
        caption: get_caption(DUBLIN_CORE, "description")
            .or_else(|| get_exif_caption(TIFF, "ImageDescription"))
            .or_else(|| get_exif_caption(EXIF, "UserComment")),
        rating: get_number(XMP_BASIC, "Rating").and_then(values::validate_rating),
        exposure_seconds: get_positive(EXIF, "ExposureTime"),
        f_number: get_positive(EXIF, "FNumber"),
        iso: get_positive(EXIF, "ISOSpeedRatings").or_else(|| get_positive(EXIF_EX, "PhotographicSensitivity")),
        flash: packet.find_all(EXIF, "Flash").find_map(read_flash_fired),
        focal_length_mm: get_positive(EXIF, "FocalLength"),
        orientation: get_number(TIFF, "Orientation")
            .map(|number| number as u8)
            .filter(|number| (1..=8).contains(number)),
        is_landscape: get_positive(EXIF, "PixelXDimension")
            .zip(get_positive(EXIF, "PixelYDimension"))
            .map(|(width, height)| width > height),
        regions: StoredRegions::read(packet, photo_orientation),
        location: Location::read(packet),
        lens: packet
            .get_text(EXIF_EX, "LensModel")
            .or_else(|| packet.get_text(EXIF_AUXILIARY, "Lens"))
            .and_then(values::validate_lens),
        camera,
        ..Source::default()
    }
}

fn read_flash_fired(flash: Value) -> Option<bool> {
    flash.find_field(EXIF, "Fired")?.get_text()?.to_lowercase().parse().ok()
}

/// Reads the standard `48,9.00318N` or `48,9,0N`, or Apple's decimal with the hemisphere in another property.
fn read_degrees(packet: &Packet, name: &str) -> Option<f64> {
    let text = packet.get_text(EXIF, name)?;
    let (digits, hemisphere) = text.split_at(text.trim_end_matches(char::is_alphabetic).len());
    let hemisphere = values::normalize_text(hemisphere).or_else(|| packet.get_text(EXIF, &format!("{name}Ref")));
    let parts: Option<Vec<_>> = digits.split(',').map(values::parse_number).collect();
    values::compute_degrees(&parts.filter(|parts| parts.len() <= 3)?, &hemisphere.unwrap_or_default())
}
