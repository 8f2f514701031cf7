//! Goes through the library's photos and brings their sidecars up to date.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use photogloss_media::export::{Annotations, Change};
use photogloss_media::metadata::{namespaces, sidecar};

use crate::config::Config;
use crate::database::{DescriptorId, FileEntry, FileId, ProblemStage, StateKey, Store};
use crate::indexing::identification::{identify_file, queue_outdated_files};
use crate::models::primary_descriptor::select_text_embedding;
use crate::platform::hashing::compute_fingerprint;
use crate::platform::lock::Lock;
use crate::platform::progress::ProgressReporter;
use crate::scanner::exclusions::Exclusions;
use crate::scanner::foreign::is_inside_bundle;
use crate::scanner::orphans::list_orphan_sidecars;
use crate::scanner::roots::list_outermost_roots;
use crate::scanner::scan::{Depth, Scanner};
use crate::worker::client::{Worker, WorkerError};

/// Raise this when the same annotations would give another sidecar, so that existing ones are written again.
const WRITER_VERSION: u32 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExportJob {
    /// Writes where a photo's annotations or files have changed since the last time.
    Keep,
    Write {
        dry_run: bool,
    },
    Remove {
        dry_run: bool,
    },
}

#[derive(Default)]
pub struct ExportReport {
    pub changes: Vec<Change>,
    /// How many sidecars had to be left as they are.
    pub failures: usize,
}

/// Whether an annotation, a file or a setting may have changed since [`ExportJob::Keep`] last ran.
pub fn is_export_due(config: &Config, store: &Store) -> Result<bool> {
    Ok(store.state().get(StateKey::ExportedHash)? != compute_state(config, store)?)
}

fn compute_state(config: &Config, store: &Store) -> Result<i64> {
    let keys = [
        StateKey::InputsVersion,
        StateKey::ModelsVersion,
        StateKey::Watermark,
        StateKey::ReadCount,
        StateKey::PhotoCount,
        StateKey::GroupedPeopleHash,
    ];
    let values: Vec<i64> = keys.into_iter().map(|key| store.state().get(key)).collect::<Result<_>>()?;
    Ok(compute_fingerprint(&(values, fingerprint_options(config))))
}

fn fingerprint_options(config: &Config) -> i64 {
    compute_fingerprint(&(WRITER_VERSION, config.sidecars))
}

/// It returns early once `is_cancelled` is set.
pub fn export_library(
    config: &Config,
    store: &Store,
    job: ExportJob,
    is_cancelled: &AtomicBool,
) -> Result<ExportReport> {
    let _lock = Lock::acquire(&config.get_database_sibling("export-lock"))?;
    let exclusions = Exclusions::new(config, store)?;
    let mut directories = store.exports().list_orphan_directories()?;
    let ancestors = store.hierarchy().list_built_in_ancestors()?;
    if job == ExportJob::Keep {
        store.exports().set_options(compute_fingerprint(&(fingerprint_options(config), &ancestors)))?;
    } else {
        // Without a daemon, the catalogue is only as new as the last scan.
        queue_outdated_files(config, store)?;
        directories.clear();
        let mut scanner = Scanner::new(store, &exclusions)?;
        for root in list_outermost_roots(store)? {
            scanner.scan_with_callback(&root, Depth::Tree, &mut |directory| {
                directories.push(directory.to_owned());
                Ok(())
            })?;
        }
    }
    let (state, photo_count) = (compute_state(config, store)?, store.state().get(StateKey::PhotoCount)?);
    let mut exporter = Exporter::new(config, store, &exclusions, job)?;
    let (mut task, mut last_id, mut done_count) = (ProgressReporter::new("writing sidecars"), FileId::default(), 0);
    while let Some(files) =
        Some(store.exports().list_photos(last_id, job != ExportJob::Keep)?).filter(|files| !files.is_empty())
    {
        for file in files {
            if is_cancelled.load(Ordering::Relaxed) {
                return Ok(exporter.report);
            }
            (last_id, done_count) = (file.id, done_count + 1);
            task.report(done_count, photo_count as u64);
            exporter.export_photo(&file.path)?;
        }
    }
    directories.iter().try_for_each(|directory| exporter.clean_orphans(directory))?;
    if job == ExportJob::Keep {
        store.state().set(StateKey::ExportedHash, state)?;
    }
    Ok(exporter.report)
}

/// Returns those of `photos` that have a sidecar which photogloss has written to.
pub fn filter_exported(store: &Store, photos: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
    let has_notes = |path: &PathBuf| {
        sidecar::read_text(path, sidecar::MAX_XMP_BYTES).is_ok_and(|text| text.contains(namespaces::PHOTOGLOSS))
    };
    let mut exported = Vec::new();
    for photo in photos {
        // A scan may not have seen a sidecar that the last export created.
        let mut sidecars = vec![photo.with_added_extension("xmp"), photo.with_extension("xmp")];
        sidecars.extend(store.files().find_by_path(&photo)?.into_iter().flat_map(|file| file.sidecars));
        exported.extend(sidecars.iter().any(has_notes).then_some(photo));
    }
    Ok(exported)
}

/// Writes the sidecars of `photos` now, whether or not `sidecars.write` is set. A photo whose annotations are not
/// complete loses them all instead, since the caller must be sure that no old one stays.
pub fn rewrite_sidecars(config: &Config, store: &Store, photos: &[PathBuf]) -> Result<ExportReport> {
    let (_lock, exclusions) =
        (Lock::acquire(&config.get_database_sibling("export-lock"))?, Exclusions::new(config, store)?);
    let mut exporter = Exporter::new(config, store, &exclusions, ExportJob::Keep)?;
    for photo in photos {
        let Some(file) = store.files().find_by_path(photo)? else { continue };
        exporter.is_removal = store.exports().get_exportable_concepts(file.id, exporter.embedding)?.is_none();
        exporter.export_photo(photo)?;
    }
    Ok(exporter.report)
}

struct Exporter<'a> {
    config: &'a Config,
    store: &'a Store,
    exclusions: &'a Exclusions,
    /// The names above each built-in concept, from the root down.
    ancestors: BTreeMap<String, Vec<String>>,
    worker: Worker,
    embedding: Option<DescriptorId>,
    is_removal: bool,
    apply: bool,
    report: ExportReport,
}

impl<'a> Exporter<'a> {
    fn new(config: &'a Config, store: &'a Store, exclusions: &'a Exclusions, job: ExportJob) -> Result<Self> {
        Ok(Self {
            config,
            store,
            exclusions,
            ancestors: store.hierarchy().list_built_in_ancestors()?,
            worker: Worker::new(config),
            embedding: select_text_embedding(config, &store.descriptors().list_active()?)
                .map(|descriptor| descriptor.id),
            is_removal: matches!(job, ExportJob::Remove { .. }),
            apply: !matches!(job, ExportJob::Write { dry_run: true } | ExportJob::Remove { dry_run: true }),
            report: ExportReport::default(),
        })
    }

    fn export_photo(&mut self, path: &Path) -> Result<()> {
        if !self.try_export_photo(path)? {
            Scanner::new(self.store, self.exclusions)?.scan(path.parent().unwrap_or(path), Depth::Files)?;
            self.try_export_photo(path)?;
        }
        Ok(())
    }

    /// Returns `false` if the photo or a sidecar has changed since the last scan.
    fn try_export_photo(&mut self, path: &Path) -> Result<bool> {
        let Some(file) = self.read_entry(path)? else { return Ok(true) };
        let concepts = if self.is_removal {
            Some(Vec::new())
        } else {
            self.store.exports().get_exportable_concepts(file.id, self.embedding)?
        };
        let Some(concepts) = concepts else { return Ok(true) };
        // Only a removal goes into another program's library, for the sidecars that earlier releases wrote there.
        if self.is_removal || !is_inside_bundle(path) {
            let build_path = |name| self.ancestors.get(name).into_iter().flatten().chain([name]).cloned().collect();
            let (upright_size, mut faces) = self.store.exports().list_exportable_faces(file.id)?;
            faces.retain(|_| !self.is_removal);
            let annotations = Annotations { concepts: concepts.iter().map(build_path).collect(), faces, upright_size };
            match self.worker.export(&file, self.config.sidecars, annotations, self.apply) {
                Ok(None) => return Ok(false),
                Ok(Some(changes)) => {
                    self.report.changes.extend(changes);
                    if self.apply {
                        self.store.problems().clear_for_file(file.id, ProblemStage::Export)?;
                    }
                }
                Err(failure) => self.report_failure(path, Some(file.id), failure)?,
            }
        }
        // Also after a failure, or every change to any photo would have this one read again.
        if self.apply {
            self.store.exports().set_exported(file.id, &concepts)?;
        }
        Ok(true)
    }

    /// Reads a changed file first, since the user may have deleted an annotation from its sidecar.
    fn read_entry(&mut self, path: &Path) -> Result<Option<FileEntry>> {
        let Some(file) = self.store.files().find_by_path(path)?.filter(|_| path.exists()) else { return Ok(None) };
        if file.needs_reading() {
            identify_file(self.store, &mut self.worker, &file)?;
        }
        Ok(self.store.files().find_by_path(path)?.filter(|file| file.picture.is_some() && !file.needs_reading()))
    }

    fn clean_orphans(&mut self, directory: &Path) -> Result<()> {
        let orphans = list_orphan_sidecars(directory, self.exclusions);
        for sidecar in
            orphans.iter().filter(|sidecar| !is_inside_bundle(sidecar) || self.is_removal).collect::<Vec<_>>()
        {
            match self.worker.clean_orphan(sidecar, self.is_removal, self.apply) {
                Ok(changes) => self.report.changes.extend(changes),
                Err(failure) => self.report_failure(sidecar, None, failure)?,
            }
        }
        if self.apply { self.store.exports().dequeue_orphan_directory(directory) } else { Ok(()) }
    }

    fn report_failure(&mut self, path: &Path, file: Option<FileId>, failure: WorkerError) -> Result<()> {
        if matches!(failure, WorkerError::SpawnFailed(_)) {
            return Err(failure.into());
        }
        let reason = format!("its sidecar was left as it is: {failure}");
        log::warn!(target: &reason, "{}: {reason}", path.display());
        self.report.failures += 1;
        if self.apply && file.is_some() {
            self.store.problems().add(path, ProblemStage::Export, &reason, file)
        } else {
            Ok(())
        }
    }
}
