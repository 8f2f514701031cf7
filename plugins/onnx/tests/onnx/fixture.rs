//! A plugin directory.

use std::fs;
use std::path::PathBuf;

use photogloss_onnx::Onnx;
use photogloss_sdk::{BadSetting, Descriptor, Host, Plugin, Result};
use tempfile::TempDir;

pub use crate::encoder::*;

pub struct PluginDirectory(TempDir);

impl PluginDirectory {
    /// Writes `model` as `model.onnx`.
    pub fn new(model: &[u8]) -> Self {
        let directory = Self(tempfile::tempdir().unwrap());
        directory.write_file("model.onnx", model);
        directory
    }

    pub fn write_file(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.0.path().join(name);
        fs::write(&path, contents).unwrap();
        path
    }

    pub fn open_named(&self, stem: &str, manifest: impl AsRef<[u8]>) -> Result<Onnx> {
        let path = self.write_file(&format!("{stem}.toml"), manifest);
        let settings = [("manifest".into(), path.to_str().unwrap().into())].into();
        Onnx::open(&mut Host { cache_dir: PathBuf::new(), settings })
            .inspect_err(|error| assert!(!error.is::<BadSetting>(), "{error}"))
    }

    pub fn open_plugin(&self, manifest: impl AsRef<[u8]>) -> Result<Onnx> {
        self.open_named("model", manifest)
    }

    pub fn get_descriptor(&self, manifest: impl AsRef<[u8]>) -> Descriptor {
        self.open_plugin(manifest).unwrap().descriptors().remove(0)
    }
}

#[track_caller]
pub fn assert_error_contains<T>(result: Result<T>, expected: &str) {
    let message = result.err().unwrap_or_else(|| panic!("no error; expected {expected:?}")).to_string();
    assert!(message.contains(expected), "{message:?} lacks {expected:?}");
}
