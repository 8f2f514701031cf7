//! The daemon under system failures, and faulty plugins.

#![cfg(target_os = "linux")]

#[path = "../support/mod.rs"]
mod support;
// These tests use only part of it.
#[allow(dead_code)]
#[path = "../../plugins/onnx/tests/onnx/encoder.rs"]
mod onnx_encoder;

mod backups;
mod config;
mod corruption;
mod crashes;
mod database;
mod failures;
mod files;
mod findings;
mod helpers;
mod install;
mod libraries;
mod migration;
mod onnx;
mod plugin_interface;
mod plugins;
mod privacy;
mod process;
mod roots;
mod scanning;
mod watching;
