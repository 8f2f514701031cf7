//! The parent side of plugins: discovery, health, the worker pool, and their records in the database.

mod calls;
pub mod check;
pub mod discovery;
pub mod health;
mod registration;
pub mod registry;
pub mod text_embedding;
mod worker_pool;
