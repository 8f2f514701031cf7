//! Finds the lines of text in a photo and reads them, with PP-OCR's detector and reader. See `docs/text.md`.

mod characters;
mod components;
mod detection;
mod geometry;
mod model_files;
mod orientation;
mod plausibility;
mod probability_map;
mod reading_order;
mod recognition;
mod scan;
mod scene;
mod store;

use std::ffi::CStr;
use std::path::PathBuf;

use photogloss_sdk::{Descriptor, Features, Finding, Host, Input, Photo, Plugin, Progress, Result, Scope};

use model_files::ModelFiles;
use store::Models;

photogloss_sdk::export!(Ocr, photogloss_plugin_ocr);

/// Must change whenever the results do, for the same models.
const ALGORITHM_VERSION: u32 = 1;

pub struct Ocr {
    cache_dir: PathBuf,
    model_dir: Option<PathBuf>,
    version: String,
    models: Option<Models>,
}

impl Ocr {
    fn load_models(&self) -> Result<Models> {
        match &self.model_dir {
            Some(directory) => Models::load_directory(directory),
            None => Models::load_cache(&self.cache_dir),
        }
    }
}

impl Plugin for Ocr {
    const NAME: &'static CStr = c"ocr";

    fn open(host: &mut Host) -> Result<Self> {
        let model_dir = host.setting::<PathBuf>("model_dir")?.filter(|path| !path.as_os_str().is_empty());
        // `prepare` reports a `model_dir` that cannot be read.
        let checksum = model_dir.as_deref().and_then(|path| ModelFiles::find(path).ok()?.compute_checksum().ok());
        let version = checksum.map_or(ALGORITHM_VERSION.to_string(), |sum| format!("{ALGORITHM_VERSION}-{sum:08x}"));
        Ok(Self { cache_dir: host.cache_dir.clone(), model_dir, version, models: None })
    }

    fn descriptors(&self) -> Vec<Descriptor> {
        let descriptor = Descriptor::with_scope("ocr", Input::OnDemand, Scope::TextLines);
        vec![Descriptor { version: self.version.clone(), stage: 2, ..descriptor }]
    }

    fn prepare(&mut self, progress: Progress) -> Result<()> {
        if self.model_dir.is_none() {
            store::download_models(&self.cache_dir, progress)?;
        } else if self.models.is_none() {
            self.models = Some(self.load_models()?);
        }
        Ok(())
    }

    fn describe(&mut self, photo: &Photo, features: &mut Features) -> Result<()> {
        let models = match &self.models {
            Some(models) => models,
            None => self.models.insert(self.load_models()?),
        };
        let Some(scan) = scan::scan_photo(&models.detector, photo)? else { return Ok(()) };
        let read_line = |line_box: &_| models.reader.read_line(&scan.image, line_box);
        let lines = orientation::read_lines(scan.line_boxes.clone(), read_line)?;
        let [width, height] = [scan.image.width as f32, scan.image.height as f32];
        for line in reading_order::sort_lines(plausibility::filter_lines(lines, width.min(height))) {
            if let Some(rect) = line.line_box.compute_rect([width, height]) {
                features.add(0, Finding::TextLine { text: line.text, confidence: line.confidence, rect });
            }
        }
        Ok(())
    }
}
