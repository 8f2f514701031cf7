//! Decoding of a scan's DC coefficients, in the order of its minimum coded units (MCUs).

use multiversion::multiversion;

use super::bits::{BitReader, UnstuffedData};
use super::huffman::{BlockReader, HuffmanTable};
use crate::Size;

/// The DC coefficients of a component, padded to whole MCUs.
pub struct Plane {
    pub coefficients: Vec<i16>,
    pub stride: usize,
    /// `None` until a scan includes the component.
    pub quantiser: Option<u16>,
    /// Whether the lowest bit has been read.
    pub is_complete: bool,
}

impl Plane {
    /// Returns one 8-bit sample for each of `size` blocks. A subsampled component is upsampled by repetition.
    pub fn to_samples(&self, sampling: (usize, usize), max_sampling: (usize, usize), size: Size) -> Option<Vec<u8>> {
        let (width, height, quantiser) = (size.0 as usize, size.1 as usize, i32::from(self.quantiser?));
        let dequantise = |coefficient: i16| (((i32::from(coefficient) * quantiser + 4) >> 3) + 128).clamp(0, 255) as u8;
        let block_means: Vec<u8> = self.coefficients.iter().copied().map(dequantise).collect();
        let mut samples = Vec::with_capacity(width * (height + 1));
        for y in 0..height {
            let row = &block_means[y * sampling.1 / max_sampling.1 * self.stride..][..self.stride];
            if sampling.0 == max_sampling.0 {
                samples.extend(&row[..width]);
            } else if 2 * sampling.0 == max_sampling.0 {
                samples.extend(row.iter().flat_map(|&sample| [sample; 2]));
                samples.truncate((y + 1) * width);
            } else {
                samples.extend((0..width).map(|x| row[x * sampling.0 / max_sampling.0]));
            }
        }
        Some(samples)
    }
}

pub struct Scan {
    pub data: UnstuffedData,
    /// Horizontal and vertical.
    pub mcu_counts: (usize, usize),
    /// The blocks of one MCU.
    pub blocks: Vec<Block>,
    /// In MCUs.
    pub restart_interval: usize,
    /// The number of low bits of each coefficient that later scans supply.
    pub shift: u8,
}

pub struct Block {
    pub component: usize,
    pub table_ids: u8,
    /// The index of this block of the first MCU in the component's plane.
    pub offset: usize,
    /// The increments of that index per MCU column and per MCU row.
    pub mcu_strides: (usize, usize),
}

/// How one kind of scan codes a block's DC coefficient.
pub trait DcCoding: Copy {
    /// `previous` is the value of the component's previous block.
    fn decode_next(self, bits: &mut BitReader, previous: i16) -> i16;
}

/// A sequential scan.
impl DcCoding for &BlockReader<'_> {
    #[inline(always)]
    fn decode_next(self, bits: &mut BitReader, previous: i16) -> i16 {
        previous.wrapping_add(self.read_block(bits))
    }
}

/// The first scan of a progressive image.
impl DcCoding for &HuffmanTable {
    fn decode_next(self, bits: &mut BitReader, previous: i16) -> i16 {
        bits.refill();
        let (difference, length) = self.decode_difference(bits.window);
        bits.consume(length);
        previous.wrapping_add(difference)
    }
}

/// A progressive scan that refines the coefficients.
#[derive(Clone, Copy)]
pub struct RefinementCoding;

impl DcCoding for RefinementCoding {
    fn decode_next(self, bits: &mut BitReader, _: i16) -> i16 {
        bits.refill();
        let bit = bits.window >> 63;
        bits.consume(1);
        bit as i16
    }
}

impl Scan {
    /// Adds the scan's bits to the coefficients. `None` if a table or some of the data is missing.
    pub fn decode_into<C: DcCoding>(&self, planes: &mut [Plane], find_coding: impl Fn(u8) -> Option<C>) -> Option<()> {
        let find_block_coding = |block: &Block| Some((block.component, find_coding(block.table_ids)?));
        let codings: Vec<_> = self.blocks.iter().map(find_block_coding).collect::<Option<_>>()?;
        let mut row = vec![0; self.mcu_counts.0 * codings.len()];
        let (mut interval, mut mcus_until_restart, mut previous) = (0, self.restart_interval, [0; 4]);
        let mut bits = self.data.get_interval(interval)?;
        for y in 0..self.mcu_counts.1 {
            let mut unread = &mut row[..];
            while !unread.is_empty() {
                if mcus_until_restart == 0 {
                    (interval, mcus_until_restart, previous) = (interval + 1, self.restart_interval, [0; 4]);
                    bits = self.data.get_interval(interval)?;
                }
                let mcu_count = mcus_until_restart.min(unread.len() / codings.len());
                mcus_until_restart -= mcu_count;
                bits = read_mcus(bits, &codings, &mut previous, unread.split_off_mut(..mcu_count * codings.len())?);
                if bits.is_overrun() {
                    return None;
                }
            }
            for (index, block) in self.blocks.iter().enumerate() {
                let targets = &mut planes[block.component].coefficients[block.offset + y * block.mcu_strides.1..];
                for (target, mcu) in
                    targets.iter_mut().step_by(block.mcu_strides.0).zip(row.chunks_exact(codings.len()))
                {
                    *target |= mcu[index] << self.shift;
                }
            }
        }
        Some(())
    }
}

/// The hot loop. It takes `bits` by value so that the reader stays in registers.
#[multiversion(targets("x86_64+bmi1+bmi2+movbe"))]
fn read_mcus<'a, C: DcCoding>(
    bits: BitReader<'a>,
    codings: &[(usize, C)],
    previous: &mut [i16; 4],
    values: &mut [i16],
) -> BitReader<'a> {
    let (mut bits, mut predictions) = (bits.clone(), *previous);
    for mcu in values.chunks_exact_mut(codings.len()) {
        for (value, &(component, coding)) in mcu.iter_mut().zip(codings) {
            *value = coding.decode_next(&mut bits, predictions[component % 4]);
            predictions[component % 4] = *value;
        }
    }
    *previous = predictions;
    bits
}
