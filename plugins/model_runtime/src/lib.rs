//! What model plugins share.
//!
//! A [`HubModel`] pins files of a Hugging Face repository. [`HubModel::prepare`] downloads and verifies them, and has
//! the plugin convert them once into a [`CacheFile`]. With the feature `onnx`, `Network` runs an ONNX model.
//! The feature `convnet` adds faster kernels for convolutional networks. [`pixels`] reads a photo on demand.

mod annotations;
mod cache_file;
#[cfg(feature = "convnet")]
pub mod convnet;
mod hub;
mod hub_model;
#[cfg(feature = "onnx")]
mod network;
pub mod pixels;
#[cfg(feature = "testing")]
pub mod testing;

pub use annotations::list_annotations;
pub use cache_file::{CacheFile, CacheWriter};
pub use hub::HubFile;
pub use hub_model::HubModel;
#[cfg(feature = "onnx")]
pub use network::{Network, Tensor};
