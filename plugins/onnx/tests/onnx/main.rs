//! Tests the plugin through the interface that the host uses, on models that the tests write.

mod encoder;
mod fixture;
mod inference;
mod manifest;
