//! The loops of the byte product, which every instruction set shares.

use super::prefetch;
use crate::kernels::linear::{Block, STEPS, STRIP};
use crate::kernels::quantise::GROUPS;
use crate::kernels::{Linear, Quantised, Vector};

/// A register of 32-bit lanes, one for each of `N` outputs.
///
/// # Safety
/// The methods may be called only on a CPU that has the instructions that they use.
pub trait Register<const N: usize>: Copy {
    /// Sums that cancel the 128 that was added to each input.
    unsafe fn start(offsets: &[[i16; 2]; N]) -> Self;

    /// Adds to each lane the products of four inputs and its four weights.
    unsafe fn step(self, inputs: [u8; 4], weights: &[[i8; 4]; N]) -> Self;

    /// Adds each lane's sum, times its own scale and the common one, to its total.
    unsafe fn finish(self, scales: &[f32; N], scale: f32, totals: &mut [f32; N]);
}

/// Works in tiles of `ROWS` inputs by `COLUMNS` registers, whose sums stay in registers for a whole group.
#[inline(always)]
pub unsafe fn multiply<R: Register<N>, const N: usize, const ROWS: usize, const COLUMNS: usize>(
    linear: &Linear,
    inputs: &[Quantised],
    outputs: &mut [Vector],
    accumulate: bool,
) {
    let (input_tiles, last_inputs) = inputs.as_chunks::<ROWS>();
    let (output_tiles, last_outputs) = outputs.as_chunks_mut::<ROWS>();
    for (index, band) in linear.strips.as_chunks().0.iter().enumerate() {
        let ahead = band.as_ptr_range().end.cast();
        let mut pass = Pass { band, bias: &linear.bias, first: index * BAND * STRIP, accumulate, ahead };
        // SAFETY: the caller vouches for the CPU.
        unsafe {
            for (inputs, outputs) in input_tiles.iter().zip(&mut *output_tiles) {
                pass.tiles::<R, N, ROWS, COLUMNS>(inputs, outputs);
            }
            for (input, output) in last_inputs.iter().zip(&mut *last_outputs) {
                pass.tiles::<R, N, 1, COLUMNS>(std::array::from_ref(input), std::array::from_mut(output));
            }
        }
    }
}

/// How many strips of weights stay in the second-level cache while all inputs pass by.
const BAND: usize = 6;

/// One pass over all inputs, for the outputs from `first` on.
struct Pass<'a> {
    band: &'a [[Block; GROUPS]; BAND],
    bias: &'a Vector,
    first: usize,
    accumulate: bool,
    /// How far the weights of the next pass have been fetched from main memory.
    ahead: *const u8,
}

impl Pass<'_> {
    #[inline(always)]
    unsafe fn tiles<R: Register<N>, const N: usize, const ROWS: usize, const COLUMNS: usize>(
        &mut self,
        inputs: &[Quantised; ROWS],
        outputs: &mut [Vector; ROWS],
    ) {
        for (index, strips) in self.band.chunks_exact(N * COLUMNS / STRIP).enumerate() {
            // SAFETY: the caller vouches for the CPU.
            unsafe { self.tile::<R, N, ROWS, COLUMNS>(strips, self.first + index * N * COLUMNS, inputs, outputs) }
        }
    }

    #[inline(always)]
    unsafe fn tile<R: Register<N>, const N: usize, const ROWS: usize, const COLUMNS: usize>(
        &mut self,
        strips: &[[Block; GROUPS]],
        first: usize,
        inputs: &[Quantised; ROWS],
        outputs: &mut [Vector; ROWS],
    ) {
        let mut totals = [[[0.0; N]; COLUMNS]; ROWS];
        for (totals, output) in totals.iter_mut().zip(&*outputs) {
            totals.as_flattened_mut().copy_from_slice(&self.bias[first..][..N * COLUMNS]);
            output[first..][..N * COLUMNS].chunks(STRIP).for_each(|line| prefetch(line.as_ptr_range().end.cast()));
        }
        #[allow(clippy::needless_range_loop, reason = "it indexes both operands")]
        for group in 0..GROUPS {
            for _ in 0..3 * N * COLUMNS / STRIP {
                prefetch(self.ahead);
                self.ahead = self.ahead.wrapping_add(64);
            }
            let block = |column: usize| &strips[column * N / STRIP][group];
            let part = |column: usize| column % (STRIP / N);
            // SAFETY: the caller vouches for the CPU.
            unsafe {
                let mut sums = [[R::start(&block(0).offsets.as_chunks().0[0]); COLUMNS]; ROWS];
                for column in 1..COLUMNS {
                    let start = R::start(&block(column).offsets.as_chunks().0[part(column)]);
                    sums.iter_mut().for_each(|sums| sums[column] = start);
                }
                for step in 0..STEPS {
                    for row in 0..ROWS {
                        let four = inputs[row].bytes[group].as_chunks().0[step];
                        for (column, sum) in sums[row].iter_mut().enumerate() {
                            *sum = sum.step(four, &block(column).steps[step].as_chunks().0[part(column)]);
                        }
                    }
                }
                for row in 0..ROWS {
                    for column in 0..COLUMNS {
                        let scales = &block(column).scales.as_chunks::<N>().0[part(column)];
                        sums[row][column].finish(scales, inputs[row].scales[group], &mut totals[row][column]);
                    }
                }
            }
        }
        for (totals, output) in totals.iter().zip(outputs) {
            let output = &mut output[first..][..N * COLUMNS];
            if self.accumulate {
                output.iter_mut().zip(totals.as_flattened()).for_each(|(output, total)| *output += total);
            } else {
                output.copy_from_slice(totals.as_flattened());
            }
        }
    }
}
