//! Chooses the instructions that this CPU has.

#[cfg(target_arch = "aarch64")]
mod arm;
mod portable;
mod tiles;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::sync::atomic::AtomicBool;

#[cfg(target_arch = "aarch64")]
use arm::kernels;
#[cfg(not(target_arch = "x86_64"))]
pub use portable::{prefetch, vectorised};
#[cfg(target_arch = "x86_64")]
use x86::kernels;
#[cfg(target_arch = "x86_64")]
pub use x86::{prefetch, vectorised};

use super::{Linear, Quantised, Vector};

/// Holds the whole process to AVX2 on a CPU that has more.
pub static AVX2_ONLY: AtomicBool = AtomicBool::new(false);

/// A product of byte matrices that this CPU can run. All kernels compute the same integers.
#[derive(Clone, Copy)]
pub struct Kernel(unsafe fn(&Linear, &[Quantised], &mut [Vector], bool));

impl Kernel {
    /// The fastest first.
    pub fn supported() -> impl Iterator<Item = Self> {
        let all = kernels().into_iter().chain([(true, Self(tiles::multiply::<portable::Plain, 16, 2, 1>))]);
        all.filter_map(|(supported, kernel)| supported.then_some(kernel))
    }

    pub fn best() -> Self {
        Self::supported().next().expect("one is portable")
    }

    pub fn multiply(self, linear: &Linear, inputs: &[Quantised], outputs: &mut [Vector], accumulate: bool) {
        assert_eq!(inputs.len(), outputs.len());
        // SAFETY: a kernel leaves this module only through `supported`.
        unsafe { self.0(linear, inputs, outputs, accumulate) }
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
fn kernels() -> [(bool, Kernel); 0] {
    []
}
