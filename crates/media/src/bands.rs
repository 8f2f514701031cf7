//! Downscaling an image whose rows arrive in order, with only one band of rows in memory.

use super::Size;
use super::raster::Raster;

/// Bands are about this long, so that they stay in the CPU's cache.
const TARGET_BAND_LENGTH: usize = 256 << 10;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum SampleType {
    U8,
    U16,
    /// 16 bits, of which the low byte is discarded before averaging.
    TruncatedU16,
    F32,
}

/// Interleaved samples in native byte order.
#[derive(Clone, Copy)]
pub(super) struct PixelFormat {
    pub sample_type: SampleType,
    /// Includes alpha, which is last.
    pub channels: usize,
    pub has_alpha: bool,
}

impl PixelFormat {
    pub fn get_pixel_length(self) -> usize {
        let sample_length = match self.sample_type {
            SampleType::U8 => 1,
            SampleType::U16 | SampleType::TruncatedU16 => 2,
            SampleType::F32 => 4,
        };
        self.channels * sample_length
    }

    fn shrink_band(self, bytes: Vec<u8>, size: Size, factor: u32) -> Raster {
        let words = || bytes.as_chunks().0.iter().map(|&word| u16::from_ne_bytes(word));
        let samples = match self.sample_type {
            SampleType::U8 => bytes,
            SampleType::U16 if !self.has_alpha => {
                return Raster::from_box_means(&words().collect::<Vec<_>>(), size, self.channels, factor);
            }
            SampleType::U16 => words().map(|word| ((u32::from(word) + 128) / 257) as u8).collect(),
            SampleType::TruncatedU16 => words().map(|word| (word >> 8) as u8).collect(),
            SampleType::F32 => bytes
                .as_chunks()
                .0
                .iter()
                .map(|&word| (f32::from_ne_bytes(word).min(1.0) * 255.0).round() as u8)
                .collect(),
        };
        let raster = Raster { size, channels: self.channels, samples };
        if self.has_alpha { raster.flatten_alpha() } else { raster }.shrink_by(factor)
    }
}

/// Gives the same raster as shrinking the whole image, because each band holds whole rows of boxes.
pub(super) struct BandShrinker {
    format: PixelFormat,
    width: u32,
    factor: u32,
    band_length: usize,
    band: Vec<u8>,
    output: Raster,
}

impl BandShrinker {
    pub fn new(width: u32, format: PixelFormat, factor: u32) -> Self {
        let box_row_length = width as usize * format.get_pixel_length() * factor as usize;
        let channels = format.channels - usize::from(format.has_alpha);
        let output = Raster { size: (width.div_ceil(factor), 0), channels, samples: Vec::new() };
        let band_length = TARGET_BAND_LENGTH.next_multiple_of(box_row_length);
        Self { format, width, factor, band_length, band: Vec::new(), output }
    }

    /// Returns the bytes that a band, its converted copy and its column sums take.
    pub fn estimate_memory(&self) -> u64 {
        2 * self.band_length as u64 + 4 * u64::from(self.width) * self.format.channels as u64
    }

    /// Appends the next bytes of the image, which need not be whole rows.
    pub fn push(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let free_length = self.band_length - self.band.len();
            let (head, rest) = bytes.split_at(free_length.min(bytes.len()));
            self.band.reserve_exact(free_length);
            self.band.extend_from_slice(head);
            bytes = rest;
            if self.band.len() == self.band_length {
                self.flush();
            }
        }
    }

    pub fn finish(mut self) -> Raster {
        self.flush();
        self.output
    }

    fn flush(&mut self) {
        let row_count = self.band.len() / (self.width as usize * self.format.get_pixel_length());
        let band = self.format.shrink_band(std::mem::take(&mut self.band), (self.width, row_count as u32), self.factor);
        self.output.size.1 += band.size.1;
        self.output.samples.extend(band.samples);
    }
}
