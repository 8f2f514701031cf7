//! The protocol between the parent process and a worker: length-prefixed postcard frames on a socket.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::time::Duration;

use photogloss_media::metadata::Metadata;
use photogloss_media::video::FfmpegMissing;
use photogloss_media::{Limits, export, metadata};
use photogloss_sdk::{Descriptor, Finding};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::context::PhotoContext;
use crate::platform::hashing::ContentHash;

/// The first frame that a worker reads.
#[derive(Clone, Serialize, Deserialize)]
pub struct WorkerSetup {
    pub cache_dir: PathBuf,
    pub limits: Limits,
    /// Shorter than the parent's timeout, so that the worker outlives an ffmpeg that hangs, and stops it.
    pub ffmpeg_timeout: Duration,
    pub metadata: metadata::Options,
    /// By plugin name.
    pub settings: BTreeMap<String, BTreeMap<String, String>>,
}

/// Paths are in the database's text form, which can encode any bytes.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum PluginSource {
    Bundled(String),
    /// A shared library, or an ONNX model.
    File(String),
}

/// Each request is answered with the type in its comment.
#[derive(Serialize, Deserialize)]
pub enum Request {
    /// `Option<OpenedFile>`, which is `None` if the file is no photo or video. It becomes the current one.
    Open { path: String, sidecars: Vec<String> },
    /// [`crate::database::PixelSummary`] of the current photo or video.
    Decode,
    /// `()`: the current video's frame at the first offset becomes the current photo. The others will be needed next.
    SelectFrame(Vec<f64>),
    /// `Vec<u8>`: the current photo as a JPEG that fits in a square of this side.
    RenderThumbnail(u32),
    /// `Option<Vec<Change>>`: how the photo's sidecars must change to contain the annotations `concepts`. It is `None`
    /// if the photo or a sidecar has changed since the scan that gave `stat_hash`.
    Export {
        path: String,
        sidecars: Vec<String>,
        stat_hash: i64,
        options: export::Options,
        annotations: export::Annotations,
        apply: bool,
    },
    /// `Vec<Change>`: deletes a sidecar without a photo if only photogloss wrote it. With `strip`, any other loses
    /// photogloss's properties.
    CleanOrphan { sidecar: String, strip: bool, apply: bool },
    /// [`Inspection`].
    Inspect(PluginSource),
    /// `()`.
    Prepare(PluginSource),
    /// [`ExtractedFeatures`], of the current photo or of `context`. The descriptors share one input and stage.
    Describe { plugin: PluginSource, descriptors: Vec<usize>, context: PhotoContext },
    /// [`ExtractedFeatures`], of one of [`super::synthetic_photos::SYNTHETIC_PHOTOS`].
    DescribeSynthetic { plugin: PluginSource, descriptors: Vec<usize>, photo_index: usize },
    /// `Vec<f32>`.
    EmbedText { plugin: PluginSource, descriptor: usize, text: String },
    /// `Vec<f32>`: concatenated vectors.
    GetReferenceVectors { plugin: PluginSource, descriptor: usize },
    /// `Vec<f32>`: the distance from `anchor` to each of `vectors`.
    ComputeDistances { plugin: PluginSource, descriptor: usize, anchor: Vec<f32>, vectors: Vec<f32> },
}

#[derive(Serialize, Deserialize)]
pub enum Reply<T> {
    Progress { task: String, done: u64, total: u64 },
    Done(Result<T, RequestError>),
}

/// An error that a decoder or plugin returned.
#[derive(Debug, Serialize, Deserialize)]
pub struct RequestError {
    pub message: String,
    /// A system call failed, so the same request may succeed later.
    pub is_io_error: bool,
    pub is_ffmpeg_missing: bool,
}

impl From<anyhow::Error> for RequestError {
    fn from(error: anyhow::Error) -> Self {
        let (is_io_error, is_ffmpeg_missing) = (photogloss_media::is_os_error(&error), error.is::<FfmpegMissing>());
        Self { message: format!("{error:#}"), is_io_error, is_ffmpeg_missing }
    }
}

#[derive(Serialize, Deserialize)]
pub struct OpenedFile {
    pub hash: ContentHash,
    pub decoding_variant: u32,
    pub raw: bool,
    /// `None` for a photo.
    pub duration_seconds: Option<f64>,
    pub size_bytes: i64,
    pub metadata: Metadata,
    /// The path and error of each sidecar that could not be read.
    pub problems: Vec<(String, String)>,
}

#[derive(Serialize, Deserialize)]
pub enum Inspection {
    Usable { name: String, descriptors: Vec<Descriptor> },
    BadSetting(String),
}

#[derive(Serialize, Deserialize)]
pub struct ExtractedFeatures {
    /// For each requested descriptor, in the order of the request.
    pub outputs: Vec<DescriptorOutput>,
    pub seconds: f64,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct DescriptorOutput {
    /// The concatenated vectors, if any.
    pub values: Vec<f32>,
    pub findings: Vec<Finding>,
}

impl DescriptorOutput {
    pub fn into_vector(self) -> Option<Vec<f32>> {
        Some(self.values).filter(|values| !values.is_empty())
    }
}

pub fn send_frame(mut socket: impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut frame = postcard::to_extend(message, vec![0; 4]).map_err(io::Error::other)?;
    let length = u32::try_from(frame.len() - 4).map_err(io::Error::other)?;
    frame[..4].copy_from_slice(&length.to_le_bytes());
    socket.write_all(&frame)
}

pub fn receive_frame<T: DeserializeOwned>(mut socket: impl Read) -> io::Result<T> {
    let mut length = [0; 4];
    socket.read_exact(&mut length)?;
    let mut frame = vec![0; u32::from_le_bytes(length) as usize];
    socket.read_exact(&mut frame)?;
    postcard::from_bytes(&frame).map_err(io::Error::other)
}
