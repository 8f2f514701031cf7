//! Finds the faces in a photo with YuNet, and describes each with SFace. See `docs/faces.md`.

mod alignment;
mod detection;
mod embedding;
mod quality;
mod scan;
mod scene;
mod search;
mod shrink;
mod store;

use std::ffi::CStr;
use std::path::PathBuf;

use photogloss_sdk::{Descriptor, Features, Finding, Host, Input, Kernel, Photo, Plugin, Progress, Result, Scope};

pub use search::MAX_FACE_COUNT;
use store::Models;

photogloss_sdk::export!(Faces, photogloss_plugin_faces);

const FACES: usize = 0;
const SUMMARY: usize = 1;
/// Keeps the faces of statues and posters below the 0.5 that starts a group.
const DEPICTION_QUALITY_FACTOR: f32 = 0.4;

pub struct Faces {
    cache_dir: PathBuf,
    model_dir: Option<PathBuf>,
    models: Option<Models>,
}

impl Plugin for Faces {
    const NAME: &'static CStr = c"faces";

    fn open(host: &mut Host) -> Result<Self> {
        let model_dir = host.setting::<PathBuf>("model_dir")?.filter(|path| !path.as_os_str().is_empty());
        Ok(Self { cache_dir: host.cache_dir.clone(), model_dir, models: None })
    }

    fn descriptors(&self) -> Vec<Descriptor> {
        let faces = Descriptor::new("faces", Input::OnDemand, embedding::DIMENSION, Kernel::Embedding);
        let summary = Descriptor::with_scope("face-summary", Input::OnDemand, Scope::Attributes);
        vec![Descriptor { scope: Scope::Regions, stage: 1, ..faces }, Descriptor { stage: 1, ..summary }]
    }

    fn prepare(&mut self, progress: Progress) -> Result<()> {
        self.models = Some(Models::prepare(&self.cache_dir, self.model_dir.as_deref(), progress)?);
        Ok(())
    }

    fn describe(&mut self, photo: &Photo, features: &mut Features) -> Result<()> {
        self.models = self.models.take().or_else(|| Models::open(&self.cache_dir));
        let format_error =
            || format!("the converted face models in {} are missing or corrupt", self.cache_dir.display());
        let models = self.models.as_ref().ok_or_else(format_error)?;
        let faces = search::find_faces(models.yunet.as_bytes(), photo)?;

        let largest_area = faces.iter().map(|face| face.rect.width * face.rect.height).fold(0.0, f32::max);
        for (name, number) in [("face_count", faces.len() as f64), ("largest_face_area", largest_area.into())] {
            features.add(SUMMARY, Finding::NumberAttribute { name: name.into(), number });
        }
        if features.wants(FACES) {
            let quality_factor = if scene::shows_only_depictions(photo) { DEPICTION_QUALITY_FACTOR } else { 1.0 };
            for face in &faces {
                let (vector, norm) = embedding::embed_face(models.sface.as_bytes(), &face.aligned_pixels)?;
                let confidence = quality_factor * quality::compute_quality(face, norm);
                features.add(FACES, Finding::Region { vector, confidence, rect: face.rect });
            }
        }
        Ok(())
    }
}
