//! Operating system and terminal utilities: paths, locks, permissions, hashing and logging.

pub mod hashing;
pub mod lock;
pub mod logging;
pub mod path_text;
pub mod paths;
pub mod patterns;
pub mod permissions;
pub mod progress;
pub mod stat_hash;
pub mod system;
pub mod text;
