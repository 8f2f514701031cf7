//! The worker process, which isolates crashes and hangs of decoders and plugins, and its client.

pub mod bundled;
pub mod client;
pub mod context;
#[allow(unsafe_code)]
mod ffi;
mod open_photo;
mod open_video;
mod plugin_calls;
pub mod protocol;
pub mod server;
mod sidecar_export;
pub mod synthetic_photos;
mod validation;
