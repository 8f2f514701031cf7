//! SigLIP 2: vectors for photos, for their blocks and regions, and for text in the photos' space.
//!
//! `store` gets and converts the model, `network` runs it on `kernels`, and `gaussian` holds what
//! ordinary photos' vectors look like. See `docs/model.md`.

pub mod gaussian;
mod kernels;
mod network;
mod store;
pub mod text_table;
mod tokenizer;

use std::ffi::CStr;
use std::path::PathBuf;
use std::sync::atomic::Ordering;

use photogloss_sdk::{
    BadSetting, Descriptor, Features, Finding, Host, Input, Kernel, Photo, Plugin, Progress, Result, Scope,
};

use kernels::{Vector, WIDTH};
use network::weights::TEXT_LENGTH;
use network::{Encoder, MOST_MERGED};
pub use network::{ImageVectors, SIDE};
use store::Model;

photogloss_sdk::export!(Siglip, photogloss_plugin_siglip);

const PHOTO: usize = 0;
const BLOCKS: usize = 1;
const REGIONS: usize = 2;
const DEFAULT_MERGED: usize = 14;
const REFERENCE_VECTORS: usize = 512;

pub struct Siglip {
    cache_dir: PathBuf,
    model_dir: Option<PathBuf>,
    merged: usize,
    model: Option<Model>,
    encoder: Encoder,
}

impl Siglip {
    /// Takes [`SIDE`] × [`SIDE`] pixels.
    pub fn embed_image(&mut self, pixels: &[[u8; 3]]) -> Result<ImageVectors> {
        if pixels.len() != SIDE * SIDE {
            return Err(format!("expected {SIDE} × {SIDE} pixels, got {}", pixels.len()).into());
        }
        let merged = self.merged;
        self.with_model(|model, encoder| encoder.embed_image(model.weights(), pixels, merged))
    }

    pub fn run_text_tower(&mut self, text: &str) -> Result<Vector> {
        let ids = self.tokenize(text)?;
        self.with_model(|model, encoder| encoder.embed_text(model.weights(), &ids))
    }

    pub fn tokenize(&mut self, text: &str) -> Result<[u32; TEXT_LENGTH]> {
        self.with_model(|model, _| model.tokenizer().encode(text))
    }

    fn with_model<T>(&mut self, work: impl FnOnce(&Model, &mut Encoder) -> T) -> Result<T> {
        self.model = self.model.take().or_else(|| Model::open(&self.cache_dir));
        let missing = || format!("the converted model in {} is missing or damaged", self.cache_dir.display());
        Ok(work(self.model.as_ref().ok_or_else(missing)?, &mut self.encoder))
    }
}

impl Plugin for Siglip {
    const NAME: &'static CStr = c"siglip";

    fn open(host: &mut Host) -> Result<Self> {
        let merged = host.setting("merge_tokens")?.unwrap_or(DEFAULT_MERGED);
        if merged > MOST_MERGED {
            return Err(BadSetting(format!("`merge_tokens = {merged}`: must be from 0 to {MOST_MERGED}")).into());
        }
        kernels::AVX2_ONLY.store(host.setting("avx2_only")?.unwrap_or(false), Ordering::Relaxed);
        let model_dir = host.setting::<PathBuf>("model_dir")?.filter(|folder| !folder.as_os_str().is_empty());
        Ok(Self { cache_dir: host.cache_dir.clone(), model_dir, merged, model: None, encoder: Encoder::default() })
    }

    fn descriptors(&self) -> Vec<Descriptor> {
        let descriptor = |name, dimension| Descriptor {
            version: format!("1-merge{}", self.merged),
            ..Descriptor::new(name, Input::Square(SIDE as u32), dimension, Kernel::Embedding)
        };
        vec![
            Descriptor { embeds_text: true, ..descriptor("siglip", WIDTH) },
            Descriptor { scope: Scope::Blocks, ..descriptor("siglip-blocks", gaussian::BLOCK_AXES) },
            Descriptor { scope: Scope::Regions, embeds_text: true, ..descriptor("siglip-regions", WIDTH) },
        ]
    }

    fn prepare(&mut self, progress: Progress) -> Result<()> {
        self.model = Some(Model::prepare(&self.cache_dir, self.model_dir.as_deref(), progress)?);
        Ok(())
    }

    fn describe(&mut self, photo: &Photo, features: &mut Features) -> Result<()> {
        let vectors = self.embed_image(photo.pixels)?;
        features.set(PHOTO, || vectors.photo.to_vec());
        features.set(BLOCKS, || vectors.blocks.iter().flat_map(|block| gaussian::OF_BLOCKS.project(*block)).collect());
        for (vector, rect) in vectors.regions {
            features.add(REGIONS, Finding::Region { vector: vector.to_vec(), confidence: 1.0, rect });
        }
        Ok(())
    }

    fn embed_text(&mut self, _descriptor: usize, text: &str) -> Result<Vec<f32>> {
        Ok(text_table::find_vector(text).map_or_else(|| self.run_text_tower(text), Ok)?.to_vec())
    }

    fn reference(&mut self, descriptor: usize) -> Result<Vec<f32>> {
        let distribution = if descriptor == REGIONS { &gaussian::OF_REGIONS } else { &gaussian::OF_PHOTOS };
        Ok(distribution.sample(REFERENCE_VECTORS).into_flattened())
    }
}
