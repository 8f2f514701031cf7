//! Keeps each video's relation to the photos around it up to date, in whatever order the files were read.

use anyhow::Result;
use photogloss_media::video::is_ffmpeg_installed;

use super::live_photos::find_still;
use super::video_times::resolve_local_time;
use crate::database::{Store, Video};

/// Queues the videos that wait for ffmpeg, once it is installed.
pub fn queue_waiting_videos(store: &Store) -> Result<()> {
    if store.videos().count_waiting()? > 0 && is_ffmpeg_installed() { store.videos().enqueue_waiting() } else { Ok(()) }
}

/// Pairs and unpairs Live Photos, and sets the local time of the videos whose stored time is ambiguous.
pub fn relate_videos(store: &Store) -> Result<()> {
    for video in store.videos().list()? {
        match (find_still(store, &video)?, video.still) {
            (None, None) => {
                let time = resolve_local_time(store, &video)?;
                time.into_iter().try_for_each(|time| store.videos().set_local_time(video.file, time))?;
            }
            (None, Some(_)) => store.videos().unpair(video.file)?,
            (still, stored) if still == stored => {}
            (still, _) => {
                let Some(file) = store.files().find_by_path(&video.path)? else { continue };
                store.videos().record_live_part(&file, &Video { still, ..video })?;
            }
        }
    }
    Ok(())
}
