//! Pins the published model, and defines the layout of its cache file.

mod convert;

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use photogloss_model_runtime::{CacheFile, CacheWriter, HubFile, HubModel};
use photogloss_sdk::{Progress, Result};

use crate::network::weights::Weights;
use crate::tokenizer::{self, Tokenizer};

const HUB_MODEL: HubModel = HubModel {
    plugin_name: "siglip",
    repository: "google/siglip2-base-patch16-224",
    revision: "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    files: &[
        HubFile {
            name: "tokenizer.json",
            size: 34_363_039,
            sha256: "cb9140fae3ac5122c972d37adf83e1248471a38147ad76f8215c8872c6fd8322",
        },
        HubFile {
            name: "model.safetensors",
            size: 1_500_800_904,
            sha256: "612923381c76ec5a9bed335d1c48827e3f2e506ac31b044b63b2031fadee6a0b",
        },
    ],
    // The number changes with the quantisation, or the layout of `Weights` or of the tokenizer's tables.
    cache_file_name: "siglip2-base-patch16-224.v2.bin",
    min_cache_length: size_of::<Weights>() + 1,
};

/// The weights, and after them the tokenizer's tables.
pub struct Model(CacheFile);

impl Model {
    /// Returns `None` if the cache file is missing or corrupt.
    pub fn open(cache_dir: &Path) -> Option<Self> {
        HUB_MODEL.open(cache_dir).map(Self)
    }

    /// Opens the model, after converting it from `model_dir` or from a download if necessary.
    pub fn prepare(cache_dir: &Path, model_dir: Option<&Path>, progress: Progress) -> Result<Self> {
        HUB_MODEL.prepare(cache_dir, model_dir, progress, convert_model).map(Self)
    }

    pub fn weights(&self) -> &Weights {
        bytemuck::from_bytes(&self.0.as_bytes()[..size_of::<Weights>()])
    }

    pub fn tokenizer(&self) -> Tokenizer<'_> {
        Tokenizer::new(&self.0.as_bytes()[size_of::<Weights>()..])
    }
}

fn convert_model(source_paths: &[PathBuf], writer: &mut CacheWriter, progress: Progress) -> Result<()> {
    let (tokenizer_path, safetensors_path) = (&source_paths[0], &source_paths[1]);
    let mut written_length = 0;
    convert::convert(safetensors_path, |bytes| {
        written_length += bytes.len() as u64;
        progress("Converting the model", written_length, size_of::<Weights>() as u64);
        Ok(writer.append(bytes)?)
    })?;
    Ok(writer.append(&tokenizer::compile(BufReader::new(File::open(tokenizer_path)?))?)?)
}
