//! `status`.

use anyhow::Result;
use photogloss_media::video::FfmpegMissing;

use super::output::Output;
use crate::config::Config;
use crate::daemon::status::Status;
use crate::database::Store;
use crate::platform::text::format_count;

pub fn run(config: &Config, output: &mut Output) -> Result<()> {
    let store = Store::open(&config.database)?;
    store.check_integrity_if_small_or_suspect(&config.database)?;
    let status = Status::read(config, &store)?;
    if output.json {
        return output.print_object(&status);
    }
    output.print_row(&[&"database", &status.database])?;
    output.print_row(&[&"config", &status.config.as_deref().unwrap_or("default settings")])?;
    if let Some(error) = &status.config_error {
        let consequence = if status.daemon.is_some() { ", so the daemon keeps its last valid settings" } else { "" };
        output.print_row(&[&"", &format!("the config is invalid{consequence}:")])?;
        error.lines().try_for_each(|line| output.print_row(&[&"", &line]))?;
    }
    output.print_row(&[
        &"daemon",
        &status.daemon.map_or("not running".into(), |id| format!("running as process {id}")),
    ])?;
    status.page.iter().try_for_each(|link| output.print_row(&[&"page", link]))?;
    output.print_row(&[&"photos", &status.counts.photos])?;
    output.print_row(&[&"waiting", &format_count(status.counts.pending, "file")])?;
    if status.counts.waiting_videos > 0 {
        output.print_row(&[
            &"",
            &format!("{} for ffmpeg: {FfmpegMissing}", format_count(status.counts.waiting_videos, "video")),
        ])?;
    }
    output.print_row(&[&"skipped", &format!("{} with no photo", format_count(status.counts.skipped, "file"))])?;
    let pending = if status.learning_due { "; there is more to learn" } else { "" };
    output.print_row(&[&"learned", &format!("{}{pending}", status.learned_at.as_deref().unwrap_or("never"))])?;
    status.backup.iter().try_for_each(|backup| output.print_row(&[&"backup", backup]))?;
    for folder in &status.folders {
        output.print_row(&[&"folder", &format!("{} ({})", folder.path, super::folders::format_root_status(folder))])?;
    }
    for plugin in &status.plugins {
        plugin.error_message.iter().try_for_each(|error_message| {
            output.print_row(&[&"plugin", &format!("{} is {error_message}", plugin.name)])
        })?;
    }
    output.print_row(&[&"problems", &status.counts.problems])?;
    for problem in &status.first_problems {
        output.print_row(&[&"", &format!("{}: {}", problem.path, problem.reason)])?;
    }
    if status.counts.problems > status.first_problems.len() as i64 {
        output.print_row(&[&"", &"for the rest: photogloss sql 'SELECT * FROM problems'"])?;
    }
    Ok(())
}
