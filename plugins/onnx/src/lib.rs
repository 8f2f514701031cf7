//! Runs the model `NAME.onnx` as the manifest `NAME.toml` describes it. See `docs/onnx.md`.
//!
//! The host opens one instance for each manifest, whose path it passes as the setting `manifest`.

mod identity;
mod input;
mod manifest;
mod output;

use std::ffi::CStr;
use std::path::{Path, PathBuf};

use photogloss_model_runtime::Network;
use photogloss_sdk::{Descriptor, Features, Host, Kernel, Photo, Plugin, Progress, Result, Scope};

use manifest::{Manifest, Task};

photogloss_sdk::export!(Onnx, photogloss_plugin_onnx);

const DESCRIPTOR_INDEX: usize = 0;

pub struct Onnx {
    manifest: Manifest,
    descriptor: Descriptor,
    model_path: PathBuf,
    /// Loaded on first use.
    network: Option<Network>,
}

impl Onnx {
    fn open_manifest(manifest_path: &Path) -> Result<Self> {
        let manifest = Manifest::read(manifest_path)?;
        let model_path = manifest_path.with_extension("onnx");
        let name = identity::create_descriptor_name(&manifest_path.file_stem().unwrap_or_default().to_string_lossy());
        let input = input::get_host_input(&manifest);
        let descriptor = Descriptor {
            version: identity::compute_version(&manifest, &model_path)?,
            costly: manifest.is_costly,
            stage: manifest.stage,
            ..match manifest.task {
                Task::Embedding { dimension, .. } => Descriptor::new(&name, input, dimension, Kernel::Embedding),
                Task::Tags(_) => Descriptor::with_scope(&name, input, Scope::Tags),
            }
        };
        Ok(Self { manifest, descriptor, model_path, network: None })
    }

    fn run_model(&mut self, photo: &Photo, features: &mut Features) -> Result<()> {
        let network = match &mut self.network {
            Some(network) => network,
            empty => empty.insert(Network::load_file(&self.model_path)?),
        };
        let output_name = match (&self.manifest.output, &network.get_output_names()[..]) {
            (Some(name), _) => name.as_str(),
            (None, &[name]) => name,
            (None, names) => return Err(format!("the model has the outputs {names:?}; set `output` to one").into()),
        };
        let tensor = network.run(&input::create_tensor(&self.manifest, photo)?, &[output_name])?.remove(0);
        output::add_features(&self.manifest.task, &tensor, features)
            .map_err(|error| format!("output {output_name:?} {error}").into())
    }
}

impl Plugin for Onnx {
    const NAME: &'static CStr = c"onnx";

    fn open(host: &mut Host) -> Result<Self> {
        let path: PathBuf = host.setting("manifest")?.ok_or("the setting `manifest` is missing")?;
        Self::open_manifest(&path).map_err(|error| format!("{}: {error}", path.display()).into())
    }

    fn descriptors(&self) -> Vec<Descriptor> {
        vec![self.descriptor.clone()]
    }

    /// Runs the model on a grey photo, because some operators and shapes are checked only at run time.
    fn prepare(&mut self, _progress: Progress) -> Result<()> {
        let side = self.manifest.size as usize;
        let photo = Photo { pixels: &vec![[128; 3]; side * side], width: side, height: side, ..Photo::default() };
        self.describe(&photo, &mut Features::new(1 << DESCRIPTOR_INDEX))
    }

    fn describe(&mut self, photo: &Photo, features: &mut Features) -> Result<()> {
        self.run_model(photo, features).map_err(|error| format!("{}: {error}", self.model_path.display()).into())
    }
}
