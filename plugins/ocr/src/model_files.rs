//! Finds the models in `model_dir`, under the names that PaddleOCR and RapidOCR publish them with.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use photogloss_sdk::Result;

pub struct ModelFiles {
    pub detector: PathBuf,
    pub reader: PathBuf,
    /// The `.yml` file with the reader's stem.
    pub config: Option<PathBuf>,
    /// The only `.txt` file in the reader's directory.
    pub dictionary: Option<PathBuf>,
}

impl ModelFiles {
    /// Searches `model_dir` and its direct subdirectories.
    pub fn find(model_dir: &Path) -> Result<Self> {
        let mut paths =
            list_directory(model_dir).map_err(|error| format!("cannot read {}: {error}", model_dir.display()))?;
        let nested_paths: Vec<_> = paths.iter().flat_map(|path| list_directory(path).unwrap_or_default()).collect();
        paths.extend(nested_paths);
        let select_files = |extension: &'static str| {
            paths
                .iter()
                .filter(move |path| path.extension().is_some_and(|actual| actual == extension) && path.is_file())
        };
        let find_model = |word: &str| {
            let has_word = |path: &&PathBuf| {
                let name = path.strip_prefix(model_dir).unwrap_or(path).to_string_lossy().to_lowercase();
                name.split(|character: char| !character.is_alphanumeric()).any(|part| part == word)
            };
            match select_files("onnx").filter(has_word).collect::<Vec<_>>()[..] {
                [path] => Ok(path.clone()),
                ref matches => Err(format!(
                    "{} has {} .onnx files with `{word}` in their path; expected 1",
                    model_dir.display(),
                    matches.len()
                )),
            }
        };
        let (detector, reader) = (find_model("det")?, find_model("rec")?);
        let config = Some(reader.with_extension("yml")).filter(|path| path.is_file());
        let dictionaries: Vec<_> = select_files("txt").filter(|path| path.parent() == reader.parent()).collect();
        let dictionary = (dictionaries.len() == 1).then(|| dictionaries[0].clone());
        Ok(Self { detector, reader, config, dictionary })
    }

    /// Depends on the files' contents, and not on their paths.
    pub fn compute_checksum(&self) -> io::Result<u32> {
        let mut hasher = crc32fast::Hasher::new();
        for path in [&self.detector, &self.reader].into_iter().chain(&self.config).chain(&self.dictionary) {
            hasher.update(&fs::read(path)?);
        }
        Ok(hasher.finalize())
    }
}

/// Leaves out hidden entries, such as the `._` files that macOS adds to a copy.
fn list_directory(directory: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = fs::read_dir(directory)?.collect::<io::Result<Vec<_>>>()?;
    let is_visible = |entry: &&fs::DirEntry| !entry.file_name().as_encoded_bytes().starts_with(b".");
    Ok(entries.iter().filter(is_visible).map(fs::DirEntry::path).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Creates the files, and returns the relative paths that were found.
    fn find_paths(names: &[&str]) -> Result<Vec<String>> {
        let directory = tempfile::tempdir()?;
        for path in names.iter().map(|name| directory.path().join(name)) {
            fs::create_dir_all(path.parent().unwrap())?;
            fs::write(path, "")?;
        }
        let ModelFiles { detector, reader, config, dictionary } = ModelFiles::find(directory.path())?;
        let paths = [detector, reader].into_iter().chain(config).chain(dictionary);
        Ok(paths.map(|path| path.strip_prefix(&directory).unwrap().display().to_string()).collect())
    }

    #[test]
    fn published_layouts_are_found() {
        let hub_names = ["v6_small_det_onnx/inference.onnx", "v5_rec_onnx/inference.onnx", "v5_rec_onnx/inference.yml"];
        let unrelated_names = ["v6_small_det_onnx/inference.yml", "notes.txt", "._det.onnx", "cls.onnx"];
        assert_eq!(find_paths(&[&hub_names[..], &unrelated_names].concat()).unwrap(), hub_names);
        let flat_names = ["PP-OCRv6_det_small.onnx", "korean_rec.onnx", "korean_dict.txt"];
        assert_eq!(find_paths(&flat_names).unwrap(), flat_names);
    }

    #[test]
    fn missing_or_ambiguous_reader_is_an_error() {
        for (names, expected) in [(&["det.onnx"][..], "has 0"), (&["det.onnx", "a_rec.onnx", "rec/b.onnx"], "has 2")] {
            let message = find_paths(names).unwrap_err().to_string();
            assert!(message.contains(expected) && message.contains("`rec`"), "{message}");
        }
    }
}
