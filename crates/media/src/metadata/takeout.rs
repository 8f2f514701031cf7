//! Reads the JSON that Google Takeout writes beside each photo.

use anyhow::{Context, Result};
use jiff::Timestamp;
use jiff::tz::Offset;
use serde_json::Value;

use super::captions::is_caption;
use super::dates::{CaptureTime, Zone};
use super::source::Source;
use super::values;

/// `title` is the file name, and `people` comes from Google's face recognition, so neither is read.
pub fn read_source(text: &str) -> Result<Source> {
    let json: Value = serde_json::from_str(text).context("not valid JSON")?;
    let get_position = |key: &str| {
        values::validate_position(read_number(&json[key]["latitude"]), read_number(&json[key]["longitude"]))
    };
    let seconds = read_number(&json["photoTakenTime"]["timestamp"]);
    let timestamp = seconds.and_then(|seconds| Timestamp::from_second(seconds as i64).ok());
    let time =
        timestamp.and_then(|timestamp| CaptureTime::from_clock(Offset::UTC.to_datetime(timestamp), Zone::AlwaysUtc));
    let caption = json["description"].as_str().and_then(values::normalize_text);
    Ok(Source {
        original_times: Vec::from_iter(time),
        position: get_position("geoData").or_else(|| get_position("geoDataExif")),
        caption: caption.filter(|caption| is_caption(caption, None)),
        is_trashed: json["trashed"] == true,
        ..Source::default()
    })
}

fn read_number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| values::parse_number(value.as_str()?))
}
