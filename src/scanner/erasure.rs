//! Erases what excluded and deleted photos leave behind.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result};

use super::exclusions::Exclusions;
use crate::config::Config;
use crate::database::{Frame, StateKey, Store};

/// Thumbnails are cached at these sizes, in pixels.
pub const THUMBNAIL_SIDES: [u32; 2] = [448, 2048];

/// `pixel_hash` is that of the photo or the whole video, in hexadecimal.
pub fn format_thumbnail_name(pixel_hash: &str, frame: Frame, side: u32) -> String {
    format!("{pixel_hash}-{side}{}.jpg", frame.offset_seconds.map_or(String::new(), |offset| format!("-{offset}")))
}

/// Erases the excluded photos if the exclusions have changed, including those that are offline or already deleted.
pub fn apply_changed_exclusions(config: &Config, store: &Store, exclusions: &Exclusions) -> Result<()> {
    let fingerprint = exclusions.compute_fingerprint();
    if store.state().get(StateKey::ExclusionsHash)? != fingerprint {
        store.erasure().delete_excluded_paths(exclusions.create_filter())?;
        erase_removed_pictures(config, store, exclusions)?;
        remove_unused_thumbnails(config, store)?;
        store.state().set(StateKey::ExclusionsHash, fingerprint)?;
    }
    Ok(())
}

/// Deletes the thumbnails of each picture that has lost its last file, and erases the picture if that file is excluded.
/// Returns whether there was any.
pub fn erase_removed_pictures(config: &Config, store: &Store, exclusions: &Exclusions) -> Result<bool> {
    let (mut is_excluded, mut has_removed_any) = (exclusions.create_filter(), false);
    loop {
        let pictures = store.erasure().list_removed_pictures()?;
        if pictures.is_empty() {
            return Ok(has_removed_any);
        }
        has_removed_any = true;
        let mut excluded = Vec::new();
        for picture in &pictures {
            for frame in store.frames().list(&[picture.id])? {
                for name in THUMBNAIL_SIDES.map(|side| format_thumbnail_name(&picture.hash, frame, side)) {
                    remove_thumbnail(&config.get_thumbnail_directory().join(name))?;
                }
            }
            excluded.extend(picture.last_path.as_deref().is_some_and(&mut is_excluded).then_some(picture.id));
        }
        store.write(|| {
            excluded.iter().try_for_each(|&picture| store.erasure().erase_picture(picture))?;
            pictures.iter().try_for_each(|picture| store.erasure().dequeue_removed_picture(picture.id))?;
            if pictures.iter().any(|picture| picture.last_path.is_some()) {
                store.erasure().schedule_routine_vacuum()
            } else {
                Ok(())
            }
        })?;
    }
}

/// Deletes every cached thumbnail whose picture is not in the library.
pub fn remove_unused_thumbnails(config: &Config, store: &Store) -> Result<()> {
    for entry in fs::read_dir(config.get_thumbnail_directory()).into_iter().flatten() {
        let entry = entry?;
        if !store.erasure().is_in_library(entry.file_name().to_string_lossy().split('-').next().unwrap_or_default())? {
            remove_thumbnail(&entry.path())?;
        }
    }
    Ok(())
}

fn remove_thumbnail(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        result => result.with_context(|| format!("removing the thumbnail {}", path.display())),
    }
}
