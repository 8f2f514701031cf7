//! photogloss keeps a photo library annotated. `docs/architecture.md` is the map of these modules.
//!
//! They are public for the program and its benchmarks, and are no stable interface.

pub mod cli;
pub mod config;
pub mod daemon;
pub mod database;
pub mod evaluation;
pub mod indexing;
pub mod labels;
pub mod models;
pub mod people;
pub mod platform;
pub mod plugin_host;
pub mod scanner;
pub mod scoring;
pub mod search;
pub mod service;
pub mod sidecars;
pub mod stacks;
pub mod training;
pub mod web;
pub mod worker;
