//! Decodes a video's frames at given offsets.

use std::fmt::Write;

use anyhow::{Result, ensure};

use super::VideoFile;
use super::ffmpeg::create_command;
use crate::colour::{self, ColourSpace};
use crate::limits::count_pixels;
use crate::raster::Raster;
use crate::{Picture, Size};

/// Frames are shrunk to the area of 1080p.
const MAX_FRAME_PIXELS: f64 = 1920.0 * 1080.0;
/// One process has a decoder for each of its frames, since starting it costs more than decoding one.
const MAX_BATCH_PIXELS: u64 = 17_000_000;
const MAX_BATCH_LENGTH: u64 = 16;
/// ffmpeg seeks up to 3/23 s before the requested time, which would end on the previous key frame.
const INDEXED_SEEK_MARGIN: f64 = 0.15;
/// A seek without an index must end before the key frame's packet.
const UNINDEXED_SEEK_MARGIN: f64 = -0.5;

/// An upright frame, in the video's colour space.
pub struct VideoFrame {
    samples: Vec<u8>,
    size: Size,
    video_size: Size,
    primaries: u8,
    transfer: u8,
}

impl VideoFrame {
    /// Like [`crate::PhotoFile::decode`]. HDR is tone-mapped.
    pub fn decode(&self, min_side: u32) -> Picture {
        let raster = Raster { size: self.size, channels: 3, samples: self.samples.clone() }.shrink(min_side.max(1));
        let rgb = colour::to_srgb(raster, ColourSpace::Coded { primaries: self.primaries, transfer: self.transfer });
        Picture { rgb, width: self.video_size.0, height: self.video_size.1 }
    }
}

impl VideoFile {
    /// How many offsets [`Self::read_frames`] should get at a time.
    pub fn get_batch_length(&self) -> usize {
        (MAX_BATCH_PIXELS / count_pixels(self.properties.size)).clamp(1, MAX_BATCH_LENGTH) as usize
    }

    /// Returns the frame that is displayed at each of `offsets`.
    pub fn read_frames(&self, offsets: &[f64]) -> Result<Vec<VideoFrame>> {
        let (video_size, primaries, transfer) =
            (self.properties.size, self.properties.primaries, self.properties.transfer);
        let scale = (MAX_FRAME_PIXELS / count_pixels(video_size) as f64).sqrt().min(1.0);
        let [width, height] =
            [video_size.0, video_size.1].map(|side| ((f64::from(side) * scale).round() as u32).max(1));
        let margin = if self.input.container.has_index() { INDEXED_SEEK_MARGIN } else { UNINDEXED_SEEK_MARGIN };
        let (mut command, mut graph) = (create_command("ffmpeg"), String::new());
        for (index, offset) in offsets.iter().enumerate() {
            let time = self.properties.start_time + offset;
            command.args(["-nofind_stream_info", "-noaccurate_seek", "-seek_timestamp", "1"]);
            self.input.append_to(command.args(["-ss", &format!("{:.6}", time + margin)]));
            let trim = format!("fps=1000:start_time={time:.6},trim=end_frame=1,setpts=0");
            write!(graph, "[{index}:V:0]{trim},scale={width}:{height}:flags=area,setsar=1,format=rgb24[v{index}];")?;
        }
        (0..offsets.len()).try_for_each(|index| write!(graph, "[v{index}]"))?;
        // One frame a second, so that the output neither drops nor repeats any.
        write!(graph, "concat=n={},setpts=N/TB", offsets.len())?;
        // The packets between a seek and the next key frame do not decode.
        command.args(["-max_error_rate", "1", "-copyts", "-filter_complex_threads", "1", "-filter_complex", &graph]);
        command.args(["-r", "1", "-frames:v", &offsets.len().to_string(), "-threads", "1", "-f", "rawvideo", "pipe:1"]);

        let (output, frame_length) = (self.input.run_command(command)?, 3 * width as usize * height as usize);
        ensure!(output.len() == offsets.len() * frame_length, "the video is damaged: some frames cannot be decoded");
        let create_frame = |samples: &[u8]| VideoFrame {
            samples: samples.into(),
            size: (width, height),
            video_size,
            primaries,
            transfer,
        };
        Ok(output.chunks(frame_length).map(create_frame).collect())
    }
}
