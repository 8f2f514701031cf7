//! Reads the tags of a video's container, as ffprobe names them.

use std::collections::BTreeMap;

use super::captions::is_exif_caption;
use super::dates::{CaptureTime, parse_offset, parse_time};
use super::source::Source;
use super::values::{self, normalize_text};

const APPLE_PREFIX: &str = "com.apple.quicktime.";
/// These makers' cameras write local time where QuickTime specifies UTC. `niko` is Nikon's brand in `ftyp`.
const LOCAL_TIME_MAKERS: [&str; 2] = ["gopro", "niko"];

#[derive(Clone, Copy)]
pub struct VideoTags<'t>(pub &'t BTreeMap<String, String>);

impl VideoTags<'_> {
    pub fn read_source(self) -> Source {
        let camera = values::format_camera(
            self.get_text(&["make", "com.android.manufacturer"]),
            self.get_text(&["model", "com.android.model"]),
        );
        let get_caption = |keys| self.get_text(keys).filter(|text| is_exif_caption(text, camera.as_deref()));
        let get_time = |key| parse_time(&self.get_text(&[key])?);
        let container_time = get_time("creation_time").map(CaptureTime::with_implied_utc);
        let zone = self.get_text(&["com.samsung.android.utc_offset"]).map(|text| parse_offset(&text));
        let local_time = container_time.zip(zone).and_then(|(time, zone)| time.convert_from_utc(zone));
        // `date` is often only a year.
        let date = get_time("date").filter(|time| time.has_time_of_day() || container_time.is_none());
        Source {
            original_times: [get_time("creationdate"), local_time, date].into_iter().flatten().collect(),
            digitized_time: container_time,
            position: self.get_text(&["location.iso6709", "location"]).and_then(|text| parse_iso_6709(&text)),
            title: get_caption(&["title", "displayname"]),
            caption: get_caption(&["description"]),
            lens: self.get_text(&["camera.lens_model"]).and_then(values::validate_lens),
            content_identifier: self.get_text(&["content.identifier"]),
            camera,
            ..Source::default()
        }
    }

    pub fn read_keywords(self) -> Vec<String> {
        self.get_text(&["keywords"]).unwrap_or_default().split([',', ';']).filter_map(normalize_text).collect()
    }

    pub fn is_from_local_time_maker(self) -> bool {
        let texts = ["make", "handler_name", "encoder", "compatible_brands"].map(|key| self.get_text(&[key]));
        let text = String::from_iter(texts.into_iter().flatten()).to_lowercase();
        LOCAL_TIME_MAKERS.iter().any(|maker| text.contains(maker))
    }

    /// Returns the first of `keys` that has text, with or without Apple's prefix.
    fn get_text(self, keys: &[&str]) -> Option<String> {
        let mut names = keys.iter().flat_map(|key| [format!("{APPLE_PREFIX}{key}"), key.to_string()]);
        names.find_map(|name| normalize_text(self.0.get(&name)?))
    }
}

/// Parses `+49.1989+016.6071+222.469/`. Each angle may also be in degrees and minutes, or with seconds.
fn parse_iso_6709(text: &str) -> Option<(f64, f64)> {
    let signs = text.matches(['+', '-']);
    let mut parts = signs.zip(text.split(['+', '-', '/']).skip(1));
    let mut parse_angle = |degree_digits: usize| {
        let (sign, digits) = parts.next()?;
        let value: f64 = digits.parse().ok()?;
        let fields = match digits.split('.').next()?.len().saturating_sub(degree_digits) {
            2 => [(value / 100.0).floor(), value % 100.0, 0.0],
            4 => [(value / 1e4).floor(), (value / 100.0).floor() % 100.0, value % 100.0],
            _ => [value, 0.0, 0.0],
        };
        values::compute_degrees(&fields, if sign == "-" { "S" } else { "N" })
    };
    values::validate_position(parse_angle(2), parse_angle(3))
}

/// Returns the local time in the `MDPM` block that AVCHD camcorders put into the H.264 stream.
pub fn find_avchd_time(bytes: &[u8]) -> Option<String> {
    let block = &bytes[memchr::memmem::find(bytes, b"\x66MDPM")? + 5..];
    // H.264 inserts a 3 after two zero bytes.
    let is_escape = |index: usize| block[..=index].ends_with(&[0, 0, 3]);
    let block = Vec::from_iter((0..block.len().min(16)).filter(|&index| !is_escape(index)).map(|index| block[index]));
    // After the count, each record is a tag and four bytes. The fields are binary-coded decimals.
    let [_, 0x18, _, century, year, month, 0x19, day, hour, minute, second, ..] = block[..] else { return None };
    let digits = hex::encode([century, year, month, day, hour, minute, second]);
    digits.bytes().all(|digit| digit.is_ascii_digit()).then_some(digits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn position_is_the_same_in_every_form_of_iso_6709() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let seconds = [random.i32(-323_999..324_000), random.i32(-647_999..648_000)];
            let format_angles = |format_angle: fn(i32, usize) -> String| {
                let format_signed = |index: usize| {
                    let sign = if seconds[index] < 0 { '-' } else { '+' };
                    format!("{sign}{}", format_angle(seconds[index].abs(), 2 + index))
                };
                format!("{}{}+12.5/", format_signed(0), format_signed(1))
            };
            for text in [
                format_angles(|angle, width| format!("{:01$.6}", f64::from(angle) / 3600.0, width + 7)),
                format_angles(|angle, width| {
                    format!("{:0width$}{:08.5}", angle / 3600, f64::from(angle % 3600) / 60.0)
                }),
                format_angles(|angle, width| {
                    format!("{:0width$}{:02}{:02}", angle / 3600, angle / 60 % 60, angle % 60)
                }),
            ] {
                let (latitude, longitude) = parse_iso_6709(&text).unwrap();
                assert!((latitude * 3600.0 - f64::from(seconds[0])).abs() < 0.01, "{text}");
                assert!((longitude * 3600.0 - f64::from(seconds[1])).abs() < 0.01, "{text}");
            }
        }
        assert_eq!(["+00.0000+000.0000/", "", "+91+000/", "+1"].map(parse_iso_6709), [None; 4]);
    }

    #[test]
    fn avchd_time_is_read_around_an_escape() {
        let find_time = |records: &[u8]| find_avchd_time(&[b"\x9A\x66MDPM\x02", records].concat());
        assert_eq!(find_time(b"\x18\x02\x20\x11\x07\x19\x23\x14\x05\x59").unwrap(), "20110723140559");
        assert_eq!(find_time(b"\x18\x02\x20\x11\x07\x19\x23\x00\x00\x03\x01").unwrap(), "20110723000001");
        assert_eq!(find_time(b"\x18\xFF\xFF\xFF\xFF\x19\xFF\xFF\xFF\xFF"), None);
    }
}
