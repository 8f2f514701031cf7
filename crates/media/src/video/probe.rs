//! What `ffprobe` reports of a video and of its packets.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::container::Container;
use super::ffmpeg::Input;
use crate::Size;
use crate::metadata::parse_number;

/// Longer than any video, in seconds.
const MAX_DURATION: f64 = 1e7;

pub(super) struct Properties {
    /// Upright, in square pixels.
    pub size: Size,
    /// Clockwise, in quarter turns.
    pub rotation: u32,
    /// The timestamp of offset 0, in seconds.
    pub start_time: f64,
    pub duration: f64,
    pub frame_rate: f64,
    /// Code points of ITU-T H.273.
    pub primaries: u8,
    pub transfer: u8,
    /// Those of the stream and the container, with keys in lower case.
    pub tags: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Report {
    format: Section,
    streams: Vec<Section>,
    packets: Vec<Packet>,
}

/// ffprobe prints fractions and times as strings.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Section {
    width: u32,
    height: u32,
    sample_aspect_ratio: String,
    avg_frame_rate: String,
    start_time: String,
    duration: String,
    color_primaries: String,
    color_transfer: String,
    side_data_list: Vec<SideData>,
    tags: BTreeMap<String, String>,
}

#[derive(Deserialize)]
struct SideData {
    /// Anticlockwise, in degrees.
    rotation: Option<f64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Packet {
    pts_time: String,
    dts_time: String,
    flags: String,
    pub data_hash: String,
}

impl Packet {
    /// AVI has only decoding times.
    pub fn get_time(&self) -> Option<f64> {
        parse_number(&self.pts_time).or(parse_number(&self.dts_time))
    }

    pub fn is_key_frame(&self) -> bool {
        self.flags.contains('K')
    }
}

pub(super) fn read_properties(input: &Input) -> Result<Properties> {
    // Where the header has the rest, decoding one frame is enough to learn the colour space.
    let options: &[&str] = match input.container {
        Container::QuickTime => &["-probesize", "200000", "-export_xmp", "1"],
        Container::TransportStream => &[],
        _ => &["-probesize", "200000"],
    };
    let Report { format, streams, .. } = input.probe(&[options, &["-show_format", "-show_streams"]].concat())?;
    let stream = streams.into_iter().next().context("the file has no video stream")?;
    let degrees = stream.side_data_list.iter().find_map(|data| data.rotation).unwrap_or(0.0);
    let rotation = (-degrees / 90.0).round().rem_euclid(4.0) as u32;
    let aspect_ratio = parse_number(&stream.sample_aspect_ratio.replace(':', "/")).filter(|&ratio| ratio > 0.0);
    let width = (f64::from(stream.width) * aspect_ratio.unwrap_or(1.0)).round() as u32;
    let start_time = parse_number(&format.start_time).unwrap_or(0.0);
    let duration = match parse_number(&format.duration).filter(|duration| (1e-6..MAX_DURATION).contains(duration)) {
        Some(duration) => duration,
        // An interrupted recording has none in its header.
        None => find_last_time(&read_packets(input, &format!("{MAX_DURATION}%"))?) - start_time,
    };
    Ok(Properties {
        size: if rotation % 2 == 1 { (stream.height, width) } else { (width, stream.height) },
        rotation,
        start_time,
        duration: duration.clamp(0.0, MAX_DURATION),
        frame_rate: parse_number(&stream.avg_frame_rate).unwrap_or(30.0),
        primaries: find_code_point(&stream.color_primaries, &[("bt2020", 9), ("smpte432", 12)]),
        transfer: find_code_point(&stream.color_transfer, &[("smpte2084", 16), ("arib-std-b67", 18)]),
        tags: stream.tags.into_iter().chain(format.tags).map(|(key, value)| (key.to_lowercase(), value)).collect(),
    })
}

/// Any other name counts as BT.709.
fn find_code_point(name: &str, code_points: &[(&str, u8)]) -> u8 {
    code_points.iter().find(|(known, _)| *known == name).map_or(1, |&(_, code_point)| code_point)
}

/// `intervals` is the value of `-read_intervals`.
pub(super) fn read_packets(input: &Input, intervals: &str) -> Result<Vec<Packet>> {
    let entries = ["-show_data_hash", "murmur3", "-show_entries", "packet=pts_time,dts_time,flags,data_hash"];
    let report: Report =
        input.probe(&[&entries[..], &["-nofind_stream_info", "-read_intervals", intervals]].concat())?;
    Ok(report.packets)
}

pub(super) fn find_last_time(packets: &[Packet]) -> f64 {
    packets.iter().filter_map(Packet::get_time).fold(0.0, f64::max)
}
