//! Pins the published models, and loads them from the cache or from `model_dir`.

use std::fs;
use std::path::{Path, PathBuf};

use photogloss_model_runtime::convnet::SplitNetwork;
use photogloss_model_runtime::{CacheWriter, HubFile, HubModel};
use photogloss_sdk::{Progress, Result};

use crate::characters::{parse_dictionary, parse_inference_config};
use crate::model_files::ModelFiles;
use crate::probability_map::validate_detector;
use crate::recognition::Reader;

// Each cache file is a copy of one published file.
const DETECTOR: HubModel = HubModel {
    plugin_name: "ocr",
    repository: "PaddlePaddle/PP-OCRv6_small_det_onnx",
    revision: "28fe5895c24fd108c19eb3e8479f4ab385fbfc62",
    files: &[HubFile {
        name: "inference.onnx",
        size: 9_880_512,
        sha256: "d73e0058b7a8086bbd57f3d10b8bcd4ff95363f67e06e2762b5e814fe9c9410e",
    }],
    cache_file_name: "pp-ocrv6-small-detector.v1.bin",
    min_cache_length: 1,
};
const READER: HubModel = HubModel {
    repository: "PaddlePaddle/PP-OCRv6_small_rec_onnx",
    revision: "b8f84f0b80c529de40b4fbb3544b84fa7233a513",
    files: &[HubFile {
        name: "inference.onnx",
        size: 21_159_378,
        sha256: "5435fd747c9e0efe15a96d0b378d5bd157e9492ed8fd80edf08f30d02fa24634",
    }],
    cache_file_name: "pp-ocrv6-small-reader.v1.bin",
    ..DETECTOR
};
const READER_CONFIG: HubModel = HubModel {
    files: &[HubFile {
        name: "inference.yml",
        size: 150_579,
        sha256: "ab078671bb49f06228eadccd34f1bb501e157f7a047095ffb943ba81512c77d1",
    }],
    cache_file_name: "pp-ocrv6-small-reader-config.v1.bin",
    ..READER
};
const HUB_MODELS: [HubModel; 3] = [DETECTOR, READER, READER_CONFIG];

/// Fills the cache, unless it is complete.
pub fn download_models(cache_dir: &Path, progress: Progress) -> Result<()> {
    let copy_file =
        |paths: &[PathBuf], writer: &mut CacheWriter, _: Progress| Ok(writer.append(&fs::read(&paths[0])?)?);
    for model in HUB_MODELS {
        model.prepare(cache_dir, None, progress, copy_file).map_err(append_layout)?;
    }
    Ok(())
}

fn append_layout(error: photogloss_sdk::Error) -> String {
    format!(
        "{error}. `model_dir` under [plugins.ocr] takes det/inference.onnx from {}, and rec/inference.onnx and \
         rec/inference.yml from {}",
        DETECTOR.repository, READER.repository
    )
}

pub struct Models {
    pub detector: SplitNetwork,
    pub reader: Reader,
}

impl Models {
    pub fn load_cache(cache_dir: &Path) -> Result<Self> {
        let [Some(detector), Some(reader), Some(config)] = HUB_MODELS.map(|model| model.open(cache_dir)) else {
            return Err(format!("the text models in {} are missing or corrupt", cache_dir.display()).into());
        };
        let characters = parse_inference_config(str::from_utf8(config.as_bytes())?)?;
        let reader = Reader::new(SplitNetwork::load_bytes(reader.as_bytes())?, characters)?;
        Ok(Self { detector: SplitNetwork::load_bytes(detector.as_bytes())?, reader })
    }

    pub fn load_directory(model_dir: &Path) -> Result<Self> {
        let files = ModelFiles::find(model_dir).map_err(append_layout)?;
        let detector = load_file(&files.detector, |bytes| {
            let detector = SplitNetwork::load_bytes(bytes)?;
            validate_detector(&detector).map(|()| detector)
        })?;
        let reader = load_file(&files.reader, |bytes| {
            let network = SplitNetwork::load_bytes(bytes)?;
            let characters = match (&files.config, network.metadata.get("character"), &files.dictionary) {
                (Some(path), ..) => load_file(path, |bytes| parse_inference_config(str::from_utf8(bytes)?))?,
                (_, Some(text), _) => parse_dictionary(text),
                (.., Some(path)) => load_file(path, |bytes| Ok(parse_dictionary(str::from_utf8(bytes)?)))?,
                _ => return Err("it has no `character` metadata, and no .yml or single .txt file is beside it".into()),
            };
            Reader::new(network, characters)
        })?;
        Ok(Self { detector, reader })
    }
}

fn load_file<T>(path: &Path, parse_bytes: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
    let result = fs::read(path).map_err(Into::into).and_then(|bytes| parse_bytes(&bytes));
    Ok(result.map_err(|error| format!("cannot load {}: {error}", path.display()))?)
}
