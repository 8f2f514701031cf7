//! The sampled frames of videos.

use anyhow::Result;
use rusqlite::Row;

use super::{PictureId, PixelSummary, to_json};
use crate::platform::hashing::hash_content;

/// What features are computed from: a frame of a video, or a photo.
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    pub picture: PictureId,
    /// The picture of the whole video, which is also that of its first frame. For a photo, `picture`.
    pub owner: PictureId,
    /// `None` for a photo.
    pub offset_seconds: Option<f64>,
    /// The number of frames that `owner` has.
    pub frame_count: u32,
}

const FRAME_COLUMNS: &str = "offset_seconds, max(1, (SELECT count(*) FROM frame WHERE video_id = f.video_id))";

fn read_frame(row: &Row) -> Result<Frame> {
    let (picture, owner, offset_seconds, frame_count) = row.try_into()?;
    Ok(Frame { picture, owner, offset_seconds, frame_count })
}

define_part! {
    /// The sampled frames of videos.
    frames -> Frames
}

impl Frames<'_> {
    /// The frames of each of `pictures` in turn, by offset. A photo is its own only frame.
    pub fn list(&self, pictures: &[PictureId]) -> Result<Vec<Frame>> {
        let sql = format!(
            "SELECT coalesce(picture_id, value), value, {FRAME_COLUMNS}
             FROM json_each(?) LEFT JOIN frame f ON video_id = value ORDER BY key, offset_seconds"
        );
        self.query_rows(&sql, [to_json(&pictures)], read_frame)
    }

    /// The frames of all videos, by owner and offset.
    pub fn list_all(&self) -> Result<Vec<Frame>> {
        let sql = "SELECT picture_id, video_id, offset_seconds, 0 FROM frame ORDER BY video_id, offset_seconds";
        let mut frames: Vec<Frame> = self.query_rows(sql, [], read_frame)?;
        for frames in frames.chunk_by_mut(|left, right| left.owner == right.owner) {
            let frame_count = frames.len() as u32;
            frames.iter_mut().for_each(|frame| frame.frame_count = frame_count);
        }
        Ok(frames)
    }

    /// The frame whose features `picture` holds.
    pub fn get(&self, picture: PictureId) -> Result<Frame> {
        let sql = format!("SELECT picture_id, video_id, {FRAME_COLUMNS} FROM frame f WHERE picture_id = ?");
        let frame = self.query_rows::<_, Vec<_>>(&sql, [picture], read_frame)?.pop();
        Ok(frame.unwrap_or(Frame { picture, owner: picture, offset_seconds: None, frame_count: 1 }))
    }

    /// Stores the frames of `pixels`, unless `video` has frames already.
    pub(super) fn insert(&self, video: PictureId, pixels: &PixelSummary) -> Result<()> {
        if pixels.frame_offsets.is_empty() || self.get(video)?.offset_seconds.is_some() {
            return Ok(());
        }
        for (index, offset) in pixels.frame_offsets.iter().enumerate() {
            let hash = hash_content(&[&pixels.hash[..], &offset.to_le_bytes()].concat());
            let sql = "INSERT INTO picture (pixel_hash, width, height) VALUES (?, ?, ?) RETURNING id";
            let picture = if index == 0 { video } else { self.query_value(sql, (hash, pixels.width, pixels.height))? };
            self.execute("INSERT INTO frame VALUES (?, ?, ?)", (picture, video, offset))?;
        }
        Ok(())
    }
}
