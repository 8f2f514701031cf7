//! Directories → file rows: what is there, what has changed, and what is excluded.

pub mod erasure;
pub mod exclusions;
pub mod foreign;
mod mounts;
pub mod orphans;
pub mod roots;
pub mod scan;
pub mod sidecar_names;
pub mod watcher;
