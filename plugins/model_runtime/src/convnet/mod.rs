//! Runs a convolutional network, with the channels of a pixel adjacent in memory.
//!
//! `convert` folds biases, normalisation and PReLU into the convolutions once. `executor` schedules the kernels of
//! `dense`, `spatial` and `elementwise` so that large feature maps never leave the cache.

mod builder;
#[cfg(feature = "onnx")]
mod classifier;
mod constants;
mod convert;
mod dense;
mod elementwise;
mod executor;
mod graph;
mod layer;
mod spatial;
#[cfg(feature = "onnx")]
mod split_network;
mod tensor;
mod tile;

pub use convert::convert_onnx;
pub use executor::{FillRow, run_network};
#[cfg(feature = "onnx")]
pub use split_network::SplitNetwork;
pub use tensor::Tensor;

#[cfg(test)]
mod tests;
