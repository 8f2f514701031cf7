//! What the visual plugins share. This crate is not a plugin.

pub mod colour;
pub mod cooccurrence;
pub mod dct;
pub mod gradient;
pub mod lines;
mod plane;
pub mod statistics;
#[cfg(feature = "testing")]
pub mod testing;

use photogloss_sdk::{Descriptor, Input, Kernel};
pub use plane::Plane;

/// The host resizes a photo once for each distinct input, so the visual plugins keep to two.
pub const SMALL: Input = Input::Fitted(128);
pub const LARGE: Input = Input::Fitted(256);

pub fn costly(name: &str, input: Input, dimension: usize, kernel: Kernel) -> Descriptor {
    Descriptor { costly: true, ..Descriptor::new(name, input, dimension, kernel) }
}
