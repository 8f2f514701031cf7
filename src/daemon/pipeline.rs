//! The stages, from scanning to exporting, and the order in which an iteration starts them.

use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use anyhow::{Error, Result};

use super::cataloguing::CatalogueScheduler;
use super::exporting::ExportScheduler;
use super::extraction::ExtractionScheduler;
use super::maintenance::Maintenance;
use super::plugin_supervisor::PluginSupervisor;
use super::scan_thread::ScanThread;
use super::scoring::ScoringScheduler;
use super::training::TrainingScheduler;
use super::{Event, Mode};
use crate::config::Config;
use crate::database::Store;
use crate::platform::system::trim_heap;

/// After this long without work, the workers stop and the models are unloaded.
const IDLE_TIMEOUT: Duration = Duration::from_secs(20);

/// Everything that depends on the settings. A reload replaces it.
pub struct Pipeline {
    pub config: Arc<Config>,
    pub store: Store,
    mode: Mode,
    plugin_supervisor: PluginSupervisor,
    scan_thread: Option<ScanThread>,
    extraction: ExtractionScheduler,
    training: TrainingScheduler,
    scoring: ScoringScheduler,
    catalogue: CatalogueScheduler,
    export: ExportScheduler,
    maintenance: Maintenance,
    /// `None` once the resources have been released.
    last_busy_at: Option<Instant>,
}

impl Pipeline {
    pub fn new(config: Config, mode: Mode, events: &Sender<Event>) -> Result<Self> {
        let config = Arc::new(config);
        let store = Store::open(&config.database)?;
        let plugin_supervisor = PluginSupervisor::new(config.clone(), mode, events.clone())?;
        let scan_thread =
            (mode != Mode::Learn).then(|| ScanThread::spawn(config.clone(), mode, events.clone())).transpose()?;
        if mode != Mode::Learn {
            config.record_path(&store)?;
        }
        Ok(Self {
            store,
            mode,
            plugin_supervisor,
            scan_thread,
            extraction: ExtractionScheduler::new(config.clone(), mode, events.clone()),
            training: TrainingScheduler::new(config.clone(), mode, events.clone()),
            scoring: ScoringScheduler::new(config.clone(), events.clone())?,
            catalogue: CatalogueScheduler::new(config.clone(), events.clone()),
            export: ExportScheduler::new(config.clone(), events.clone()),
            maintenance: Maintenance::new(config.clone(), events.clone()),
            last_busy_at: Some(Instant::now()),
            config,
        })
    }

    /// Starts whatever is due, and returns whether any work is in progress.
    pub fn run_due_stages(&mut self) -> Result<bool> {
        let result = self.try_run_due_stages();
        result.inspect_err(|_| self.plugin_supervisor.invalidate_registration())
    }

    fn try_run_due_stages(&mut self) -> Result<bool> {
        let is_preparing = self.plugin_supervisor.update(&self.store)?;
        let plugins = self.plugin_supervisor.plugins.clone();
        let is_scanning = self.scan_thread.as_ref().map(ScanThread::poll).transpose()?.unwrap_or(false);
        // `index` waits for its scan, so that it takes the photos in the same order every time.
        let must_wait = is_preparing || is_scanning && self.mode == Mode::Index;
        let can_annotate = !self.is_suspended();
        let is_extracting = !must_wait && self.extraction.run_if_due(&self.store, &plugins, can_annotate)?;
        // The last photos may have quarantined a plugin, and training must not count on it.
        self.plugin_supervisor.register(&self.store)?;
        let is_training = !must_wait && self.training.run_if_due(&self.store, &plugins, is_extracting)?;
        let is_scoring = !must_wait && self.scoring.run_if_due(&mut self.store, &plugins, is_extracting)?;
        let mut is_busy = is_preparing || is_scanning || is_extracting || is_training || is_scoring;
        is_busy |= !must_wait && self.catalogue.run_if_due(&self.store, &plugins, is_extracting)?;
        let is_suspended = self.is_suspended();
        is_busy |= self.export.run_if_due(&self.store, !is_busy && !is_suspended)?;
        is_busy |= self.maintenance.run_due_tasks(&mut self.store, !is_busy)?;
        if is_busy {
            self.last_busy_at = Some(Instant::now());
        } else if self.last_busy_at.take_if(|time| time.elapsed() > IDLE_TIMEOUT).is_some() {
            self.release_resources()?;
        }
        Ok(is_busy)
    }

    fn is_suspended(&self) -> bool {
        self.training.suspension.is_active() || self.scoring.suspension.is_active()
    }

    /// Why work was left undone for lack of a plugin.
    pub fn take_plugin_error(&mut self) -> Option<Error> {
        let errors = [self.training.suspension.take_error(), self.scoring.suspension.take_error()];
        self.plugin_supervisor.plugins.get_first_waiting_error().or(errors.into_iter().flatten().next())
    }

    /// Returns `false` if no plugin is quarantined.
    pub fn retry_quarantined_plugins(&mut self) -> bool {
        let has_quarantined = self.plugin_supervisor.plugins.list_quarantined().next().is_some();
        if has_quarantined {
            self.plugin_supervisor.retry_now();
        }
        has_quarantined
    }

    pub fn stop_idle_workers(&self) {
        self.plugin_supervisor.plugins.stop_idle_workers();
    }

    fn release_resources(&mut self) -> Result<()> {
        log::logger().flush();
        self.scoring.unload_models();
        self.stop_idle_workers();
        self.plugin_supervisor.invalidate_registration();
        self.store.truncate_wal()?;
        self.store.release_page_cache()?;
        trim_heap();
        Ok(())
    }
}
