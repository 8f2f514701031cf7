//! The two towers of SigLIP 2, over one transformer encoder.

mod blocks;
mod encoder;
mod image;
mod merging;
mod regions;
mod text;
pub mod weights;

pub use encoder::Encoder;
pub use image::{ImageVectors, SIDE};
pub use merging::MOST_MERGED;
