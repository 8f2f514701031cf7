//! Compact storage for a vector that is looked up rather than multiplied.

use bytemuck::{Pod, Zeroable};

use super::{Vector, WIDTH};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct ByteVector {
    scale: f32,
    values: [i8; WIDTH],
}

impl ByteVector {
    pub fn new(vector: &Vector) -> Self {
        let scale = vector.iter().fold(f32::MIN_POSITIVE, |largest, value| largest.max(value.abs())) / 127.0;
        Self { scale, values: vector.map(|value| (value / scale + 0.5f32.copysign(value)) as i8) }
    }

    pub fn vector(&self) -> Vector {
        self.values.map(|value| f32::from(value) * self.scale)
    }
}
