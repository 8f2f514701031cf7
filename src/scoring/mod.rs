//! Models + features → annotations.

pub mod annotator;
mod expert_group;
pub mod explanation;
pub mod predictor;
mod prefilter;
mod region_group;
pub mod scorer;
#[cfg(test)]
pub mod tests;
