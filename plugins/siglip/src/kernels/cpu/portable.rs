//! For any CPU.

use super::tiles::Register;

/// Runs `work`, telling it whether `mul_add` is one instruction.
#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
pub fn vectorised<T>(work: impl FnOnce(bool) -> T) -> T {
    work(cfg!(target_arch = "aarch64"))
}

#[cfg(not(target_arch = "x86_64"))]
pub fn prefetch(_address: *const u8) {}

#[derive(Clone, Copy)]
pub struct Plain([i32; 16]);

impl Register<16> for Plain {
    #[inline(always)]
    unsafe fn start(offsets: &[[i16; 2]; 16]) -> Self {
        Self(offsets.map(|[first, second]| 128 * (i32::from(first) + i32::from(second))))
    }

    #[inline(always)]
    unsafe fn step(mut self, inputs: [u8; 4], weights: &[[i8; 4]; 16]) -> Self {
        for (sum, weights) in self.0.iter_mut().zip(weights) {
            *sum += (0..4).map(|index| i32::from(inputs[index]) * i32::from(weights[index])).sum::<i32>();
        }
        self
    }

    #[inline(always)]
    unsafe fn finish(self, scales: &[f32; 16], scale: f32, totals: &mut [f32; 16]) {
        (0..16).for_each(|lane| totals[lane] += self.0[lane] as f32 * scales[lane] * scale);
    }
}
