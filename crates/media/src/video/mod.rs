//! Reads videos through the system's ffmpeg, by seeking. No file is read whole.

mod container;
mod ffmpeg;
mod frames;
mod probe;
mod sampling;

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

pub use container::has_video_extension;
use container::{Container, SIGNATURE_LENGTH};
use ffmpeg::Input;
pub use ffmpeg::{FfmpegMissing, is_ffmpeg_installed};
pub use frames::VideoFrame;
use probe::Properties;
pub use sampling::Sample;

use crate::limits::count_pixels;
use crate::metadata::find_avchd_time;
use crate::{EmbeddedMetadata, Limits, READ_FAILED};

const EXCERPT_CHUNK_COUNT: u64 = 16;
const EXCERPT_CHUNK_BYTES: u64 = 1 << 16;
/// A decoder's reference frames and ffmpeg's copies.
const DECODER_BYTES_PER_PIXEL: u64 = 16;

/// A video with a valid header and dimensions within the limits.
pub struct VideoFile {
    input: Input,
    properties: Properties,
    length: u64,
    excerpt: Vec<u8>,
}

impl VideoFile {
    /// Returns `None` if the regular file at `path` is no video. `timeout` applies to each run of ffmpeg or ffprobe.
    pub fn open(path: &Path, limits: Limits, timeout: Duration) -> Result<Option<Self>> {
        let (mut file, mut head) = (File::open(path).context(READ_FAILED)?, Vec::new());
        file.by_ref().take(SIGNATURE_LENGTH as u64).read_to_end(&mut head).context(READ_FAILED)?;
        let Some(container) = Container::detect(path, &head)? else { return Ok(None) };
        let length = file.metadata().context(READ_FAILED)?.len();
        container.check_length(&file, &head, length)?;
        ensure!(is_ffmpeg_installed(), FfmpegMissing);
        let excerpt = read_excerpt(&mut file, length).context(READ_FAILED)?;
        let max_pixel_count = limits.max_decode_megabytes.saturating_mul(1_000_000) / DECODER_BYTES_PER_PIXEL;
        let input = Input { path: std::path::absolute(path)?, container, max_pixel_count, timeout };
        let properties = probe::read_properties(&input)?;
        limits.check_dimensions(properties.size)?;
        limits.check_decode_memory(count_pixels(properties.size) * DECODER_BYTES_PER_PIXEL)?;
        Ok(Some(Self { input, properties, length, excerpt }))
    }

    /// Chunks from all over the file and its length, whose hash stands for that of the whole file.
    pub fn get_excerpt(&self) -> &[u8] {
        &self.excerpt
    }

    pub fn get_length(&self) -> u64 {
        self.length
    }

    pub fn get_duration_seconds(&self) -> f64 {
        self.properties.duration
    }

    /// A rotation can be edited in place, outside the excerpt.
    pub fn get_decoding_variant(&self) -> u32 {
        self.properties.rotation
    }

    pub fn read_embedded_metadata(&self) -> EmbeddedMetadata {
        let mut video_tags = self.properties.tags.clone();
        if self.input.container == Container::TransportStream {
            video_tags.extend(find_avchd_time(&self.excerpt).map(|time| ("date".into(), time)));
        }
        let xmp = video_tags.remove("xmp").map(String::into_bytes);
        EmbeddedMetadata { xmp, video_tags: Some(video_tags), ..EmbeddedMetadata::default() }
    }
}

fn read_excerpt(file: &mut File, length: u64) -> std::io::Result<Vec<u8>> {
    let mut excerpt = Vec::new();
    for index in 0..EXCERPT_CHUNK_COUNT {
        let position = length.saturating_sub(EXCERPT_CHUNK_BYTES) * index / (EXCERPT_CHUNK_COUNT - 1);
        file.seek(SeekFrom::Start(position))?;
        file.by_ref().take(EXCERPT_CHUNK_BYTES).read_to_end(&mut excerpt)?;
    }
    excerpt.extend(length.to_le_bytes());
    Ok(excerpt)
}
