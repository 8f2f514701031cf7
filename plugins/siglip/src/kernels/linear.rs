//! A square weight matrix in bytes, laid out in the order in which the kernels read it.

use bytemuck::{Pod, Zeroable};

use super::cpu::Kernel;
use super::quantise::{GROUP, GROUPS};
use super::{Quantised, Vector, WIDTH};

/// How many outputs a [`Block`] serves.
pub const STRIP: usize = 16;
/// A step of a kernel takes four inputs.
pub const STEPS: usize = GROUP / 4;

/// The weights from one group of inputs to one strip of outputs.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Block {
    /// Minus the sum of each half of an output's weights. 128 times this cancels the inputs' offset.
    pub offsets: [[i16; 2]; STRIP],
    pub steps: [[[i8; 4]; STRIP]; STEPS],
    pub scales: [f32; STRIP],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Linear {
    pub(super) strips: [[Block; GROUPS]; WIDTH / STRIP],
    pub bias: Vector,
}

impl Linear {
    /// Takes the weights of each output in turn.
    pub fn set_weights(&mut self, weights: &[Vector]) {
        for (output, weights) in weights.iter().map(Quantised::new).enumerate() {
            let column = output % STRIP;
            for (group, block) in self.strips[output / STRIP].iter_mut().enumerate() {
                block.scales[column] = weights.scales[group];
                block.offsets[column] = [0; 2];
                for (index, byte) in weights.bytes[group].iter().enumerate() {
                    let weight = (byte ^ 128).cast_signed();
                    block.steps[index / 4][column][index % 4] = weight;
                    block.offsets[column][index % 4 / 2] -= i16::from(weight);
                }
            }
        }
    }

    /// Replaces `outputs`, one for each input.
    pub fn apply(&self, inputs: &[Quantised], outputs: &mut Vec<Vector>) {
        outputs.resize(inputs.len(), [0.0; WIDTH]);
        Kernel::best().multiply(self, inputs, outputs, false);
    }

    pub fn add_to(&self, inputs: &[Quantised], outputs: &mut [Vector]) {
        Kernel::best().multiply(self, inputs, outputs, true);
    }
}
