//! x86-64. With VNNI a step is one instruction. Without, it is two: the sums stay in wrapping
//! 16-bit halves of each lane until the group ends, which the limits in `quantise` make exact.

// The unsafe operations here are the instructions, for which `Register`'s caller vouches.
#![allow(unsafe_op_in_unsafe_fn)]

use std::arch::x86_64::*;
use std::sync::atomic::Ordering;

use bytemuck::cast;

use super::Kernel;
use super::tiles::{Register, multiply};
use crate::kernels::{Linear, Quantised, Vector};

/// Runs `work`, which must be inlined, with the widest vectors, telling it whether `mul_add` is one instruction.
#[inline(always)]
pub fn vectorised<T>(work: impl FnOnce(bool) -> T) -> T {
    #[target_feature(enable = "avx512f,avx512bw,avx512vl,avx512dq")]
    fn widest<T>(work: impl FnOnce(bool) -> T) -> T {
        work(true)
    }
    #[target_feature(enable = "avx2,fma")]
    fn wide<T>(work: impl FnOnce(bool) -> T) -> T {
        work(true)
    }
    if has_avx512() {
        // SAFETY: just detected.
        unsafe { widest(work) }
    } else if has_avx2() {
        // SAFETY: just detected.
        unsafe { wide(work) }
    } else {
        work(false)
    }
}

#[inline(always)]
fn may_go_beyond_avx2() -> bool {
    !super::AVX2_ONLY.load(Ordering::Relaxed)
}

#[inline(always)]
fn has_avx512() -> bool {
    may_go_beyond_avx2()
        && is_x86_feature_detected!("avx512bw")
        && is_x86_feature_detected!("avx512vl")
        && is_x86_feature_detected!("avx512dq")
}

#[inline(always)]
fn has_avx2() -> bool {
    is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")
}

pub fn kernels() -> [(bool, Kernel); 4] {
    macro_rules! kernel {
        ($features:literal, $multiply:expr) => {{
            #[target_feature(enable = $features)]
            unsafe fn run(linear: &Linear, inputs: &[Quantised], outputs: &mut [Vector], accumulate: bool) {
                $multiply(linear, inputs, outputs, accumulate)
            }
            Kernel(run)
        }};
    }
    [
        (
            has_avx512() && is_x86_feature_detected!("avx512vnni"),
            kernel!("avx512bw,avx512vl,avx512vnni", multiply::<Avx512, 16, 6, 3>),
        ),
        (
            may_go_beyond_avx2() && has_avx2() && is_x86_feature_detected!("avxvnni"),
            kernel!("avx2,fma,avxvnni", multiply::<Avx2<true>, 8, 6, 2>),
        ),
        (has_avx2(), kernel!("avx2,fma", multiply::<Avx2<false>, 8, 6, 2>)),
        (is_x86_feature_detected!("ssse3"), kernel!("ssse3", multiply::<Ssse3, 4, 2, 4>)),
    ]
}

#[derive(Clone, Copy)]
struct Avx512(__m512i);

impl Register<16> for Avx512 {
    #[inline(always)]
    unsafe fn start(offsets: &[[i16; 2]; 16]) -> Self {
        Self(_mm512_madd_epi16(cast(*offsets), _mm512_set1_epi16(128)))
    }

    #[inline(always)]
    unsafe fn step(self, inputs: [u8; 4], weights: &[[i8; 4]; 16]) -> Self {
        Self(_mm512_dpbusd_epi32(self.0, _mm512_set1_epi32(cast(inputs)), cast(*weights)))
    }

    #[inline(always)]
    unsafe fn finish(self, scales: &[f32; 16], scale: f32, totals: &mut [f32; 16]) {
        let scaled = _mm512_mul_ps(_mm512_cvtepi32_ps(self.0), cast(*scales));
        *totals = cast(_mm512_fmadd_ps(scaled, _mm512_set1_ps(scale), cast(*totals)));
    }
}

#[derive(Clone, Copy)]
struct Avx2<const VNNI: bool>(__m256i);

impl<const VNNI: bool> Register<8> for Avx2<VNNI> {
    #[inline(always)]
    unsafe fn start(offsets: &[[i16; 2]; 8]) -> Self {
        let offsets = cast(*offsets);
        Self(if VNNI { _mm256_madd_epi16(offsets, _mm256_set1_epi16(128)) } else { _mm256_slli_epi16(offsets, 7) })
    }

    #[inline(always)]
    unsafe fn step(self, inputs: [u8; 4], weights: &[[i8; 4]; 8]) -> Self {
        let (inputs, weights) = (_mm256_set1_epi32(cast(inputs)), cast(*weights));
        Self(if VNNI {
            _mm256_dpbusd_avx_epi32(self.0, inputs, weights)
        } else {
            _mm256_add_epi16(self.0, _mm256_maddubs_epi16(inputs, weights))
        })
    }

    #[inline(always)]
    unsafe fn finish(self, scales: &[f32; 8], scale: f32, totals: &mut [f32; 8]) {
        let sums = if VNNI { self.0 } else { _mm256_madd_epi16(self.0, _mm256_set1_epi16(1)) };
        let scaled = _mm256_mul_ps(_mm256_cvtepi32_ps(sums), cast(*scales));
        *totals = cast(_mm256_fmadd_ps(scaled, _mm256_set1_ps(scale), cast(*totals)));
    }
}

#[derive(Clone, Copy)]
struct Ssse3(__m128i);

impl Register<4> for Ssse3 {
    #[inline(always)]
    unsafe fn start(offsets: &[[i16; 2]; 4]) -> Self {
        Self(_mm_slli_epi16(cast(*offsets), 7))
    }

    #[inline(always)]
    unsafe fn step(self, inputs: [u8; 4], weights: &[[i8; 4]; 4]) -> Self {
        Self(_mm_add_epi16(self.0, _mm_maddubs_epi16(_mm_set1_epi32(cast(inputs)), cast(*weights))))
    }

    #[inline(always)]
    unsafe fn finish(self, scales: &[f32; 4], scale: f32, totals: &mut [f32; 4]) {
        let scaled = _mm_mul_ps(_mm_cvtepi32_ps(_mm_madd_epi16(self.0, _mm_set1_epi16(1))), cast(*scales));
        *totals = cast(_mm_add_ps(_mm_mul_ps(scaled, _mm_set1_ps(scale)), cast(*totals)));
    }
}

/// Hints that the cache line at `address` will be needed.
#[inline(always)]
pub fn prefetch(address: *const u8) {
    // SAFETY: every x86-64 CPU has SSE, and a prefetch never faults.
    unsafe { _mm_prefetch(address.cast(), _MM_HINT_T1) }
}
