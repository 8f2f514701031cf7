//! Pins the published models, and converts them into cache files.

use std::fs::File;
use std::path::{Path, PathBuf};

use photogloss_model_runtime::convnet::convert_onnx;
use photogloss_model_runtime::{CacheFile, CacheWriter, HubFile, HubModel};
use photogloss_sdk::{Progress, Result};
use rten_onnx::onnx::ModelProto;

/// `detection` and `embedding` apply these to the inputs and outputs, or the tensors' layout makes them unnecessary.
const SKIPPED_OPERATORS: [&str; 7] = ["Sub", "Mul", "Sigmoid", "Transpose", "Reshape", "Flatten", "Dropout"];

// The hashes are those of the Git LFS pointers in the repository opencv/opencv_zoo.
// The number in a cache file's name changes with the output of `convert_onnx`.
const YUNET: HubModel = HubModel {
    plugin_name: "faces",
    repository: "opencv/face_detection_yunet",
    revision: "main",
    files: &[HubFile {
        name: "face_detection_yunet_2023mar_int8bq.onnx",
        size: 122_489,
        sha256: "49f000ec501fef24739071fc7e68267d32209045b6822c0c72dce1da25726f10",
    }],
    cache_file_name: "yunet-2023mar.v2.bin",
    min_cache_length: 1,
};
const SFACE: HubModel = HubModel {
    repository: "opencv/face_recognition_sface",
    files: &[HubFile {
        name: "face_recognition_sface_2021dec_int8bq.onnx",
        size: 10_667_852,
        sha256: "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
    }],
    cache_file_name: "sface-2021dec.v2.bin",
    ..YUNET
};

pub struct Models {
    pub yunet: CacheFile,
    pub sface: CacheFile,
}

impl Models {
    /// Returns `None` if a cache file is missing or corrupt.
    pub fn open(cache_dir: &Path) -> Option<Self> {
        Some(Self { yunet: YUNET.open(cache_dir)?, sface: SFACE.open(cache_dir)? })
    }

    /// Opens the models, after converting them from `model_dir` or from a download if necessary.
    pub fn prepare(cache_dir: &Path, model_dir: Option<&Path>, progress: Progress) -> Result<Self> {
        let mut prepare_model = |model: &HubModel| {
            model.prepare(cache_dir, model_dir, progress, convert_model).map_err(|error| {
                let [yunet, sface] =
                    [YUNET, SFACE].map(|model| format!("{} of {}", model.files[0].name, model.repository));
                format!("{error}. `model_dir` under [plugins.faces] must hold both {yunet} and {sface}")
            })
        };
        Ok(Self { yunet: prepare_model(&YUNET)?, sface: prepare_model(&SFACE)? })
    }
}

fn convert_model(source_paths: &[PathBuf], writer: &mut CacheWriter, _: Progress) -> Result<()> {
    let graph = ModelProto::parse_file(File::open(&source_paths[0])?)?.graph.ok_or("the model has no graph")?;
    Ok(writer.append(bytemuck::cast_slice(&convert_onnx(graph, &SKIPPED_OPERATORS)?))?)
}
