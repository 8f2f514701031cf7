//! The converted weights. These structures are mapped from the cache file as they are.

use bytemuck::{Pod, Zeroable};

use crate::kernels::float::LayerNorm;
use crate::kernels::{ByteVector, Linear, Vector, WIDTH};

pub const LAYERS: usize = 12;
pub const HEADS: usize = 12;
pub const HEAD_WIDTH: usize = WIDTH / HEADS;
/// The hidden layer of an MLP is cut into this many slices of `WIDTH`, so that each stays in cache.
pub const SLICES: usize = 4;
/// A picture is `PATCH_GRID` × `PATCH_GRID` patches of `PATCH` × `PATCH` pixels.
pub const PATCH: usize = 16;
pub const PATCH_GRID: usize = 14;
pub const PATCHES: usize = PATCH_GRID * PATCH_GRID;
pub const TEXT_LENGTH: usize = 64;
pub const VOCABULARY: usize = 256_000;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Weights {
    pub image_layers: [Layer; LAYERS],
    pub image: ImageEnds,
    pub text_layers: [Layer; LAYERS],
    pub text: TextEnds,
    pub words: [ByteVector; VOCABULARY],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Layer {
    pub norm: LayerNorm,
    /// Includes attention's factor of 1/√`HEAD_WIDTH`.
    pub query: Linear,
    pub key: Linear,
    pub value: Linear,
    pub output: Linear,
    pub mlp: Mlp,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Mlp {
    pub norm: LayerNorm,
    /// Into each slice of the hidden layer, and out of it.
    pub slices: [[Linear; 2]; SLICES],
}

/// What comes before and after the image tower's layers.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct ImageEnds {
    pub patch: Linear,
    /// What `patch` makes of a flat red, green or blue patch, without its bias.
    pub flat_colours: [Vector; 3],
    pub positions: [Vector; PATCHES],
    pub norm: LayerNorm,
    /// The pooling head's constant query, taken back through each head's key weights.
    pub probes: [Vector; HEADS],
    pub value: Linear,
    pub output: Linear,
    pub mlp: Mlp,
}

/// What comes before and after the text tower's layers.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct TextEnds {
    pub positions: [Vector; TEXT_LENGTH],
    pub norm: LayerNorm,
    pub head: Linear,
}
