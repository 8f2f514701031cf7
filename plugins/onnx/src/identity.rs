//! The descriptor's name and version.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use photogloss_sdk::Result;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::manifest::{Classifier, Manifest, Task};

/// Every worker process holds its own copy of the model.
const MAX_MODEL_LENGTH: u64 = 2 << 30;
const HASH_BLOCK_LENGTH: u64 = 1 << 20;
const MAX_HASH_BLOCK_COUNT: u64 = 64;
/// What PyTorch and Optimum name a model's external data.
const EXTERNAL_DATA_EXTENSIONS: [&str; 2] = ["onnx.data", "onnx_data"];

/// Reduces `stem` to lower-case ASCII letters, digits and hyphens.
pub fn create_descriptor_name(stem: &str) -> String {
    let folded = stem.nfkd().filter(|&character| !is_combining_mark(character)).collect::<String>().to_lowercase();
    let mut words: Vec<_> = folded.split(|character: char| !character.is_ascii_alphanumeric()).collect();
    words.retain(|word| !word.is_empty());
    // The hash distinguishes stems that differ only in letters without an ASCII form.
    let hash = blake3::hash(folded.as_bytes()).to_hex();
    if words.is_empty() || !folded.is_ascii() {
        words.push(&hash[..8]);
    }
    words.join("-")
}

/// Hashes what determines the descriptor's values, which `costly` and `stage` do not.
pub fn compute_version(manifest: &Manifest, model_path: &Path) -> Result<String> {
    let Manifest { size, fit, mean, std, layout, output, task, is_costly: _, stage: _ } = manifest;
    let mut lines = vec![
        format!("{size} {} {}", *fit as u8, *layout as u8),
        mean.iter().chain(std).map(|value| format!("{value} ")).collect(),
        output.clone().unwrap_or_default(),
    ];
    match task {
        Task::Embedding { dimension, pooling } => lines.push(format!("embedding {dimension} {}", *pooling as u8)),
        Task::Tags(Classifier { tags, activation, min_confidence, max_tags }) => {
            lines.extend([format!("tags {} {min_confidence} {max_tags}", *activation as u8), tags.join("\n")]);
        }
    }
    let mut hasher = blake3::Hasher::new();
    hasher.update(lines.join("\n").as_bytes());

    let data_paths = EXTERNAL_DATA_EXTENSIONS.map(|extension| model_path.with_extension(extension));
    let mut total_length = 0;
    for path in [model_path.into()].into_iter().chain(data_paths.into_iter().filter(|path| path.exists())) {
        total_length +=
            hash_file(&path, &mut hasher).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    }
    if total_length > MAX_MODEL_LENGTH {
        return Err(format!("the model has {total_length} bytes; the maximum is {MAX_MODEL_LENGTH}").into());
    }
    Ok(format!("1-{}", &hasher.finalize().to_hex()[..16]))
}

/// Hashes at most `MAX_HASH_BLOCK_COUNT` evenly spaced blocks, including the first and last, so that `open` is quick
/// for any model. Returns the file's length.
fn hash_file(path: &Path, hasher: &mut blake3::Hasher) -> io::Result<u64> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    let (mut file, length) = (File::open(path)?, metadata.len());
    hasher.update(&length.to_le_bytes());
    let block_count = length.div_ceil(HASH_BLOCK_LENGTH).min(MAX_HASH_BLOCK_COUNT);
    let last_offset = length.saturating_sub(HASH_BLOCK_LENGTH);
    for index in 0..block_count {
        file.seek(SeekFrom::Start(last_offset * index / (block_count - 1).max(1)))?;
        hasher.update_reader((&file).take(HASH_BLOCK_LENGTH))?;
    }
    Ok(length)
}
