//! Arithmetic on vector instructions, which are chosen at run time. Nothing here knows the model.

mod byte_vector;
#[allow(unsafe_code)]
mod cpu;
pub mod float;
mod linear;
mod panels;
mod quantise;

pub use byte_vector::ByteVector;
pub use cpu::AVX2_ONLY;
pub use linear::Linear;
pub use panels::Panels;
pub use quantise::Quantised;

/// The length of a token, and the side of every weight matrix.
pub const WIDTH: usize = 768;
pub type Vector = [f32; WIDTH];

#[cfg(test)]
pub mod tests;
