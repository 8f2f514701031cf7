//! AArch64. Its products are signed on both sides, so each step takes the offset off the inputs.

// The unsafe operations here are the instructions, for which `Register`'s caller vouches.
#![allow(unsafe_op_in_unsafe_fn)]

use std::arch::aarch64::*;
use std::arch::{asm, is_aarch64_feature_detected};

use super::Kernel;
use super::tiles::{Register, multiply};
use crate::kernels::{Linear, Quantised, Vector};

pub fn kernels() -> [(bool, Kernel); 2] {
    #[target_feature(enable = "dotprod")]
    unsafe fn with_dot(linear: &Linear, inputs: &[Quantised], outputs: &mut [Vector], accumulate: bool) {
        multiply::<Neon<true>, 4, 6, 4>(linear, inputs, outputs, accumulate)
    }
    [(is_aarch64_feature_detected!("dotprod"), Kernel(with_dot)), (true, Kernel(multiply::<Neon<false>, 4, 4, 4>))]
}

#[derive(Clone, Copy)]
struct Neon<const DOT: bool>(int32x4_t);

impl<const DOT: bool> Register<4> for Neon<DOT> {
    #[inline(always)]
    unsafe fn start(_offsets: &[[i16; 2]; 4]) -> Self {
        Self(vdupq_n_s32(0))
    }

    #[inline(always)]
    unsafe fn step(self, inputs: [u8; 4], weights: &[[i8; 4]; 4]) -> Self {
        let inputs = veorq_s8(vreinterpretq_s8_u32(vdupq_n_u32(u32::from_ne_bytes(inputs))), vdupq_n_s8(i8::MIN));
        let weights = vld1q_s8(weights.as_ptr().cast());
        Self(if DOT {
            sdot(self.0, inputs, weights)
        } else {
            let low = vmull_s8(vget_low_s8(inputs), vget_low_s8(weights));
            vpadalq_s16(self.0, vpaddq_s16(low, vmull_high_s8(inputs, weights)))
        })
    }

    #[inline(always)]
    unsafe fn finish(self, scales: &[f32; 4], scale: f32, totals: &mut [f32; 4]) {
        let scaled = vmulq_f32(vcvtq_f32_s32(self.0), vld1q_f32(scales.as_ptr()));
        vst1q_f32(totals.as_mut_ptr(), vfmaq_n_f32(vld1q_f32(totals.as_ptr()), scaled, scale));
    }
}

/// `vdotq_s32`, which stable Rust lacks.
#[inline]
#[target_feature(enable = "dotprod")]
unsafe fn sdot(mut sums: int32x4_t, a: int8x16_t, b: int8x16_t) -> int32x4_t {
    asm!("sdot {:v}.4s, {:v}.16b, {:v}.16b", inout(vreg) sums, in(vreg) a, in(vreg) b, options(pure, nomem, nostack));
    sums
}
