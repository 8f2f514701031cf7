//! The worker's handlers for writing and cleaning up sidecars.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use photogloss_media::PhotoFile;
use photogloss_media::export::{self, Change, Options, Outcome, Plan};
use photogloss_media::video::VideoFile;

use super::protocol::WorkerSetup;
use crate::platform::path_text::path_to_text;
use crate::platform::stat_hash::compute_stat_hash;

/// Returns `None` if the plans depend on a file that has not been read into the database. Writing such a sidecar
/// would restore an annotation that the user has just deleted from it.
pub fn plan_export(
    setup: &WorkerSetup,
    path: &Path,
    sidecars: &[PathBuf],
    stat_hash: i64,
    options: Options,
    annotations: &export::Annotations,
) -> Result<Option<Vec<Plan>>> {
    let read_embedded = || match PhotoFile::open(path, setup.limits)? {
        Some(photo) => Ok(photo.read_embedded_metadata()),
        None => {
            let video = VideoFile::open(path, setup.limits, setup.ffmpeg_timeout)?;
            Ok(video.context("the file is no photo or video")?.read_embedded_metadata())
        }
    };
    let plans = export::plan_photo(path, sidecars, options, &setup.metadata, read_embedded, annotations);
    let is_unknown = |plan: &Plan| {
        plan.get_sidecar_path().is_file() && !sidecars.iter().any(|known| known == plan.get_sidecar_path())
    };
    if compute_stat_hash(path, sidecars) != Some(stat_hash) || plans.iter().flatten().any(is_unknown) {
        return Ok(None);
    }
    plans.map(Some)
}

/// Handles `Request::CleanOrphan`.
pub fn clean_orphan(sidecar: &Path, strip: bool, apply: bool) -> Result<Vec<Change>> {
    // A sidecar that does not parse has no photogloss properties that could be removed.
    let plan = export::plan_orphan(sidecar).into_iter();
    execute_plans(plan.filter(|plan| strip || plan.get_outcome() == Outcome::Removed).collect(), apply)
}

/// Returns the changes that `plans` make, and writes them if `apply` is set.
pub fn execute_plans(plans: Vec<Plan>, apply: bool) -> Result<Vec<Change>> {
    let mut changes = Vec::new();
    for plan in plans.into_iter().filter(|plan| plan.get_outcome() != Outcome::Unchanged) {
        changes.push(Change { sidecar: path_to_text(plan.get_sidecar_path()), outcome: plan.get_outcome() });
        if apply {
            plan.apply()?;
        }
    }
    Ok(changes)
}
