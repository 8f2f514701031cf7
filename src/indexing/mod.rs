//! File rows → picture identity, metadata and features.

pub mod codebooks;
mod edits;
pub mod extraction;
pub mod finder;
mod finding_vectors;
pub mod identification;
mod live_photos;
mod stage_inputs;
pub mod verification;
mod video_times;
pub mod videos;
