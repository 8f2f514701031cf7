//! `run`, `index` and `learn`.

use std::path::PathBuf;

use anyhow::{Result, bail};

use super::page_thread::PageThread;
use crate::config::Config;
use crate::daemon;
use crate::daemon::Mode;
use crate::database::{ConceptId, Store};
use crate::labels::backup;
use crate::platform::permissions::create_private_directory;
use crate::platform::text::format_count;
use crate::plugin_host::registry::{PluginRegistry, PluginUnavailable};
use crate::scanner::exclusions::Exclusions;
use crate::scanner::roots::resolve_root_arguments;
use crate::scoring::annotator::Annotator;
use crate::training::pass;
use crate::training::pass::TrainingTrigger;

#[derive(clap::Args)]
pub struct Folders {
    /// Folders to add to the remembered ones
    #[arg(value_name = "FOLDER")]
    folders: Vec<PathBuf>,
}

pub fn run(config: Config, mode: Mode, Folders { folders }: Folders) -> Result<u8> {
    let folders = resolve_root_arguments(&folders, &config.database)?;
    let is_new = !config.database.exists();
    let store = Store::create(&config.database)?;
    store.check_integrity_if_small_or_suspect(&config.database)?;
    let _daemon_lock = (mode == Mode::Run).then(|| crate::daemon::locks::acquire_daemon_lock(&config)).transpose()?;
    folders.iter().try_for_each(|folder| store.roots().add(folder))?;
    if mode == Mode::Index && store.roots().list()?.is_empty() {
        bail!("name a folder of photos, as in `photogloss index ~/Pictures`");
    }
    let exclusions = Exclusions::new(&config, &store)?;
    for root in store.roots().list()?.iter().filter(|root| exclusions.matches_whole_path(&root.path)) {
        log::warn!("{} is not indexed, since `library.exclude` matches it", root.path.display());
    }
    if let Some(backup) = backup::find_latest(&config).filter(|_| is_new) {
        log::info!("to restore an earlier database's labels: photogloss label --import {}", backup.display());
    }
    if mode == Mode::Run {
        // So that there is somewhere to drop a plugin. Nothing else needs it.
        create_private_directory(&config.plugin_dir).ok();
    }
    // Users wait for the page, so its thread starts before the daemon lowers the priority.
    let page_thread = (mode == Mode::Run).then(PageThread::spawn);
    let status =
        daemon::run_loop(config, mode, &|config| page_thread.iter().for_each(|page| page.restart(config.clone())))?;
    if mode == Mode::Index && status == 0 {
        log_summary(&store)?;
    }
    Ok(status)
}

fn log_summary(store: &Store) -> Result<()> {
    for root in store.roots().list()?.iter().filter(|root| !root.online) {
        log::warn!("{} is offline; its photos are kept", root.path.display());
    }
    let counts = store.files().get_counts()?;
    let problems = (counts.problems > 0)
        .then(|| format!("; `photogloss status` shows {}", format_count(counts.problems, "problem")));
    log::info!("the library has {}{}", format_count(counts.photos, "photo"), problems.unwrap_or_default());
    Ok(())
}

pub fn learn(config: Config) -> Result<u8> {
    let store = Store::open(&config.database)?;
    // A backlog may take hours, and is for `index` or the daemon to work off.
    if store.queue().count()? > 0 {
        return run_training(&config, &store, TrainingTrigger::Periodic).map(|()| 0);
    }
    daemon::run_loop(config, Mode::Learn, &drop)
}

/// Brings the models of some concepts up to date, unless a plugin that they need is unavailable.
pub fn train_concepts(config: &Config, store: &Store, concepts: Vec<ConceptId>) -> Result<()> {
    match run_training(config, store, TrainingTrigger::Requested(concepts)) {
        Err(error) if error.is::<PluginUnavailable>() => log::warn!("nothing is learned for now: {error:#}"),
        result => result?,
    }
    Ok(())
}

fn run_training(config: &Config, store: &Store, trigger: TrainingTrigger) -> Result<()> {
    let (plugins, mut annotator) = (PluginRegistry::discover_and_prepare(config)?, Annotator::default());
    pass::train_models(config, store, &plugins, trigger)?;
    while store.predictions().has_unscored()? {
        annotator.score_next_batch(config, store, &plugins)?;
    }
    crate::people::update_people(config, store)
}
