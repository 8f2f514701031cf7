//! The trained model's types, their serialisation, and the embedding space and features that they read.

pub mod block_metric;
pub mod chunk;
pub mod constants;
pub mod embedding_space;
pub mod expert;
pub mod loading;
pub mod model;
pub mod name;
pub mod primary_descriptor;
pub mod regions;
pub mod vocabulary;
pub mod word_kind;
pub mod zero_shot;
