//! Parses the text forms of a time in EXIF, IPTC, XMP and PNG.

use jiff::civil::DateTime;
use jiff::fmt::{rfc2822, strtime};
use jiff::tz::Offset;

use super::{CaptureTime, Zone};

/// Parses `2020:05:04 18:39:11`, `2020-05-04T18:39:11.5+02:00` or `20200504 183911`. Trailing fields are optional.
pub fn parse_time(text: &str) -> Option<CaptureTime> {
    const WIDTHS: [usize; 6] = [4, 2, 2, 2, 2, 2];
    const SEPARATORS: [&str; 6] = ["", "-:/.", "-:/.", "T ", ":.", ":."];
    let mut fields = Vec::new();
    let mut rest = text.trim();
    for (width, separators) in WIDTHS.into_iter().zip(SEPARATORS) {
        let field = rest.strip_prefix(|character| separators.contains(character)).unwrap_or(rest);
        let digit_count = field.bytes().take(width).take_while(u8::is_ascii_digit).count();
        let Ok(value) = field[..digit_count].parse() else { break };
        fields.push(value);
        rest = &field[digit_count..];
    }
    let suffix = rest.trim_start_matches(|character: char| character.is_ascii_digit() || ".,".contains(character));
    apply_meridiem(&mut fields, suffix);
    CaptureTime::from_fields(&fields, parse_offset(suffix))
}

/// Converts the hour in `fields` to the 24-hour clock, if `suffix` starts with the word AM or PM.
pub fn apply_meridiem(fields: &mut [i16], suffix: &str) {
    let word = suffix.trim_start().split(|character: char| !character.is_alphabetic()).next().unwrap_or_default();
    match (fields.get_mut(3), word.to_ascii_uppercase().as_str()) {
        (Some(hour @ 12), "AM") => *hour = 0,
        (Some(hour @ 1..12), "PM") => *hour += 12,
        _ => {}
    }
}

/// Parses `Z`, `+02:00` or `-0800`.
pub fn parse_offset(text: &str) -> Zone {
    let text = text.trim();
    if ["Z", "UTC", "GMT"].iter().any(|name| text.eq_ignore_ascii_case(name)) {
        return Zone::Offset(Offset::UTC);
    }
    let offset = ["%:z", "%z"].iter().find_map(|format| strtime::parse(format, text).ok()?.offset());
    offset.map_or(Zone::Unknown, Zone::Offset)
}

/// PNG recommends RFC 1123 for `Creation Time`, but allows any text. Screenshot tools use the locale's format.
pub fn parse_png_time(text: &str) -> Option<CaptureTime> {
    const LOCALE_FORMATS: [&str; 3] = ["%a %d %b %Y %I:%M:%S %p", "%a %d %b %Y %H:%M:%S", "%a %b %e %H:%M:%S %Y"];
    if let Ok(time) = rfc2822::parse(text.trim()) {
        return CaptureTime::from_clock(time.datetime(), Zone::Offset(time.offset()));
    }
    let parse_format = |format: &&str| -> Option<DateTime> {
        strtime::BrokenDownTime::parse_prefix(format, text.trim()).ok()?.0.to_datetime().ok()
    };
    match LOCALE_FORMATS.iter().find_map(parse_format) {
        Some(clock) => CaptureTime::from_clock(clock, Zone::Unknown),
        None => parse_time(text),
    }
}
