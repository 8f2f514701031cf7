//! Chooses the times at which a video is sampled: one in each of some equal intervals, at a key frame if there is one.

use anyhow::{Result, ensure};

use super::VideoFile;
use super::probe::{Packet, find_last_time, read_packets};
use crate::limits::count_pixels;

const MAX_FRAME_COUNT: usize = 60;
/// Below `MAX_FRAME_COUNT`, no interval is longer.
const MAX_INTERVAL_SECONDS: f64 = 20.0;
/// A frame that is no key frame is taken only if at most this many pixels must be decoded to reach it.
const MAX_DECODED_PIXELS: f64 = 5e8;
/// The packets that are read to find the end of the stream, which may come before that of the sound.
const MAX_FINAL_PACKET_COUNT: usize = 1000;

pub struct Sample {
    /// In seconds, rounded up to milliseconds, in ascending order.
    pub offsets: Vec<f64>,
    /// Identifies the compressed frames and their rotation, whatever the metadata and the version of ffmpeg.
    pub identity: String,
}

fn count_intervals(duration: f64) -> usize {
    ((0.75 * duration.sqrt()).max(duration / MAX_INTERVAL_SECONDS).ceil() as usize).clamp(1, MAX_FRAME_COUNT)
}

impl VideoFile {
    pub fn draw_sample(&self) -> Result<Sample> {
        let properties = &self.properties;
        let (count, has_index) = (count_intervals(properties.duration), self.input.container.has_index());
        // Without an index, a seek ends on any packet, and the next key frame may be far off.
        let mut packets = self.read_sample_packets(count, if has_index { 1 } else { 30 })?;
        if !has_index && packets.iter().filter(|packet| packet.is_key_frame()).count() < count {
            packets = self.read_sample_packets(count, 150)?;
        }
        let mut key_frames = Vec::from_iter(packets.iter().filter(|packet| packet.is_key_frame()));
        key_frames.sort_by(|left, right| left.get_time().unwrap_or(0.0).total_cmp(&right.get_time().unwrap_or(0.0)));
        key_frames.dedup_by_key(|packet| packet.get_time());
        let key_offsets =
            Vec::from_iter(key_frames.iter().filter_map(|packet| Some(packet.get_time()? - properties.start_time)));
        ensure!(!key_offsets.is_empty(), "the video has no key frame");

        let pixel_rate = count_pixels(properties.size) as f64 * properties.frame_rate;
        let max_decoded_seconds = if has_index { MAX_DECODED_PIXELS / pixel_rate } else { 0.0 };
        let last_offset = find_last_time(&packets) - properties.start_time;
        let interval = properties.duration / count as f64;
        let select_offset = |index: usize| {
            select_in_interval((index as f64 + 0.5) * interval, interval, &key_offsets, max_decoded_seconds)
        };
        let mut offsets = Vec::from_iter((0..count).filter_map(select_offset).map(|offset| offset.min(last_offset)));
        offsets.extend(offsets.is_empty().then_some(key_offsets[0]));
        offsets.iter_mut().for_each(|offset| *offset = (offset.max(0.0) * 1e3 - 1e-3).ceil().abs() / 1e3);
        offsets.dedup();

        // The last packet tells apart two videos that have only their first key frame in common.
        let hashes = key_frames.into_iter().chain(packets.last()).map(|packet| packet.data_hash.as_str());
        let identity = format!("{} {:.0} {}", properties.rotation, properties.duration, String::from_iter(hashes));
        Ok(Sample { offsets, identity })
    }

    /// Reads `packet_count` packets at the start, at the middle and end of each interval, and the last ones.
    fn read_sample_packets(&self, interval_count: usize, packet_count: usize) -> Result<Vec<Packet>> {
        let (start_time, duration) = (self.properties.start_time, self.properties.duration);
        let step = if self.input.container.has_index() { 1 } else { 2 };
        let format_seek = |half_index: usize| {
            format!("{:.3}%+#{packet_count},", start_time + duration * half_index as f64 / (2 * interval_count) as f64)
        };
        let seeks = String::from_iter((1..2 * interval_count).step_by(step).map(format_seek));
        let end_time = start_time + (duration - 0.5).max(0.0);
        read_packets(&self.input, &format!("%+#{packet_count},{seeks}{end_time:.3}%+#{MAX_FINAL_PACKET_COUNT}"))
    }
}

/// Returns the key frame that is nearest to `middle` within the interval, or else `middle` if it is cheap to reach.
fn select_in_interval(middle: f64, length: f64, key_offsets: &[f64], max_decoded_seconds: f64) -> Option<f64> {
    let range = middle - length / 2.0..middle + length / 2.0;
    let inner = key_offsets.iter().copied().filter(|offset| range.contains(offset));
    let previous = key_offsets.iter().rfind(|&&offset| offset < middle);
    let fallback = previous.is_some_and(|offset| middle - offset <= max_decoded_seconds).then_some(middle);
    inner.min_by(|left, right| (left - middle).abs().total_cmp(&(right - middle).abs())).or(fallback)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frame_count_grows_with_the_duration_up_to_the_cap() {
        assert_eq!([0.0, 3.0, 15.0, 60.0, 600.0, 1200.0, 1e6].map(count_intervals), [1, 2, 3, 6, 30, 60, 60]);
    }

    #[test]
    fn interval_without_a_key_frame_is_decoded_only_within_the_budget() {
        assert_eq!(select_in_interval(15.0, 10.0, &[0.0, 11.0, 18.0, 20.0], 0.0), Some(18.0));
        assert_eq!(select_in_interval(15.0, 10.0, &[0.0, 20.0], 15.0), Some(15.0));
        assert_eq!(select_in_interval(15.0, 10.0, &[0.0, 20.0], 14.0), None);
    }
}
