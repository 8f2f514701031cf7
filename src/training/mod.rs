//! Labels + features → models. `pass` decides what to train, and `trainer` trains it.

mod calibration;
mod changes;
mod confidence;
mod coverage;
mod eligibility;
pub mod events;
pub mod experts;
mod fusion;
mod gate;
pub mod job;
mod keyword_kind;
mod overruling;
pub mod pass;
pub mod propagation;
mod publishing;
pub mod sample;
pub mod selection;
mod siblings;
mod significance;
#[cfg(test)]
mod tests;
mod trainer;
mod video_examples;
mod weights;
