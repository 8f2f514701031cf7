//! The video that a worker has open.

use std::rc::Rc;

use anyhow::{Context, Result};
use photogloss_algorithms::frame_selection::{FrameSummary, select_frames};
use photogloss_media::video::{VideoFile, VideoFrame};

use super::open_photo::OpenPhoto;
use crate::database::PixelSummary;
use crate::platform::hashing::hash_content;

pub struct OpenVideo {
    file: VideoFile,
    /// The latest batch of frames, each with its offset.
    batch: Vec<(f64, Rc<VideoFrame>)>,
}

impl OpenVideo {
    pub fn new(file: VideoFile) -> Self {
        Self { file, batch: Vec::new() }
    }

    /// Samples the video, and summarises the first frame that is worth describing. Calls `on_progress` for each frame.
    pub fn summarize_pixels(&mut self, on_progress: impl Fn()) -> Result<PixelSummary> {
        let sample = self.file.draw_sample()?;
        let summarize_frame = |index: usize| {
            on_progress();
            self.open_frame(&sample.offsets[index..])?.summarize_pixels()
        };
        let summaries: Vec<PixelSummary> = (0..sample.offsets.len()).map(summarize_frame).collect::<Result<_>>()?;
        let frames =
            summaries.iter().map(|frame| FrameSummary { luma: &frame.luma, sharpness: frame.sharpness.unwrap_or(0.0) });
        let indices = select_frames(&Vec::from_iter(frames));
        Ok(PixelSummary {
            hash: hash_content(sample.identity.as_bytes()),
            frame_offsets: indices.iter().map(|&index| sample.offsets[index]).collect(),
            ..summaries[indices[0]].clone()
        })
    }

    /// Returns the frame at the first of `offsets`. The others are those that will be needed next.
    pub fn open_frame(&mut self, offsets: &[f64]) -> Result<OpenPhoto> {
        let offset = *offsets.first().context("no offset is given")?;
        let index = self.batch.iter().position(|&(other, _)| other == offset);
        if index.is_none() {
            self.batch.clear();
            let offsets = &offsets[..offsets.len().min(self.file.get_batch_length())];
            self.batch.extend(offsets.iter().copied().zip(self.file.read_frames(offsets)?.into_iter().map(Rc::new)));
        }
        Ok(OpenPhoto::from_frame(self.batch[index.unwrap_or(0)].1.clone()))
    }
}
