//! The innermost loop of `dense`: a product of 16-bit integers, on the instructions that this CPU has.

use super::tensor::LANE_COUNT;

/// The sums of this many pixels stay in registers: 12 of the 16 that AVX2 has.
pub const TILE_PIXEL_COUNT: usize = 6;

/// Two successive values of a patch, or their weights for one output channel.
pub type Pair = [i16; 2];
pub type Sums = [[i32; LANE_COUNT]; TILE_PIXEL_COUNT];

/// Sets the sums to the product of each of a tile's successive patches with each output channel's weights.
pub type Kernel = fn(&[Pair], &[[Pair; LANE_COUNT]], &mut Sums);

/// Returns the kernels that this CPU can run, the fastest first.
pub fn list_kernels() -> impl Iterator<Item = Kernel> {
    #[cfg(target_arch = "x86_64")]
    let kernels = x86::list_kernels();
    #[cfg(not(target_arch = "x86_64"))]
    let kernels = std::iter::empty();
    kernels.chain([multiply_portably as Kernel])
}

fn multiply_portably(patches: &[Pair], weights: &[[Pair; LANE_COUNT]], sums: &mut Sums) {
    *sums = accumulate_tile(patches, weights, [0; LANE_COUNT], |mut sums, [a, b], weights| {
        for (sum, [first, second]) in sums.iter_mut().zip(weights) {
            *sum += i32::from(a) * i32::from(first) + i32::from(b) * i32::from(second);
        }
        sums
    });
}

#[inline(always)]
fn accumulate_tile<T: Copy>(
    patches: &[Pair],
    weights: &[[Pair; LANE_COUNT]],
    zero: T,
    add_products: impl Fn(T, Pair, [Pair; LANE_COUNT]) -> T,
) -> [T; TILE_PIXEL_COUNT] {
    // With slices of one known length, the compiler drops the bounds checks in the loop.
    let get_patch = |pixel: usize| &patches[pixel * weights.len()..][..weights.len()];
    let patches = [get_patch(0), get_patch(1), get_patch(2), get_patch(3), get_patch(4), get_patch(5)];
    let mut sums = [zero; TILE_PIXEL_COUNT];
    for step in 0..weights.len() {
        for pixel in 0..TILE_PIXEL_COUNT {
            sums[pixel] = add_products(sums[pixel], patches[pixel][step], weights[step]);
        }
    }
    sums
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::{Kernel, LANE_COUNT, Pair, Sums, accumulate_tile};

    #[allow(unsafe_code)]
    pub fn list_kernels() -> impl Iterator<Item = Kernel> {
        let has_vnni = is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512vnni");
        // SAFETY: it is returned only if the CPU has the features that `multiply_vnni` enables.
        let vnni: Kernel = |patches, weights, sums| unsafe { multiply_vnni(patches, weights, sums) };
        // SAFETY: it is returned only if the CPU has AVX2.
        let avx2: Kernel = |patches, weights, sums| unsafe { multiply_avx2(patches, weights, sums) };
        has_vnni.then_some(vnni).into_iter().chain(is_x86_feature_detected!("avx2").then_some(avx2))
    }

    #[target_feature(enable = "avx512f,avx512vnni")]
    fn multiply_vnni(patches: &[Pair], weights: &[[Pair; LANE_COUNT]], sums: &mut Sums) {
        *sums = cast(accumulate_tile(patches, weights, _mm512_setzero_si512(), |sums, pair, weights| {
            _mm512_dpwssd_epi32(sums, _mm512_set1_epi32(cast(pair)), cast(weights))
        }));
    }

    #[target_feature(enable = "avx2")]
    fn multiply_avx2(patches: &[Pair], weights: &[[Pair; LANE_COUNT]], sums: &mut Sums) {
        *sums = cast(accumulate_tile(patches, weights, [_mm256_setzero_si256(); 2], |[low, high], pair, weights| {
            let (pair, weights): (_, [__m256i; 2]) = (_mm256_set1_epi32(cast(pair)), cast(weights));
            let add_products = |sums, weights| _mm256_add_epi32(sums, _mm256_madd_epi16(pair, weights));
            [add_products(low, weights[0]), add_products(high, weights[1])]
        }));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kernel_computes_the_exact_product() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut create_pair = || [(); 2].map(|()| random.i16(-4000..4000));
        let patches = [(); TILE_PIXEL_COUNT].map(|()| [(); 37].map(|()| create_pair()));
        let weights = [(); 37].map(|()| [(); LANE_COUNT].map(|()| create_pair()));
        let compute_product = |pixel: usize, lane: usize| -> i32 {
            (0..74).map(|n| i32::from(patches[pixel][n / 2][n % 2]) * i32::from(weights[n / 2][lane][n % 2])).sum()
        };
        let expected: Sums = std::array::from_fn(|pixel| std::array::from_fn(|lane| compute_product(pixel, lane)));
        for kernel in list_kernels() {
            let mut sums = [[1; LANE_COUNT]; TILE_PIXEL_COUNT];
            kernel(patches.as_flattened(), &weights, &mut sums);
            assert_eq!(sums, expected);
        }
    }
}
