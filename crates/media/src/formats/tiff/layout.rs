//! The meaning of a TIFF's samples, and their conversion to interleaved pixels.

use anyhow::{Context, Result, bail, ensure};

use crate::bands::{PixelFormat, SampleType};
use crate::formats::ifd::{Directory, tag};

/// Values of the `PhotometricInterpretation` tag.
pub mod photometric {
    pub const WHITE_IS_ZERO: u32 = 0;
    pub const BLACK_IS_ZERO: u32 = 1;
    pub const RGB: u32 = 2;
    pub const PALETTE: u32 = 3;
    pub const CMYK: u32 = 5;
    pub const YCBCR: u32 = 6;
}
use photometric::{BLACK_IS_ZERO, CMYK, PALETTE, RGB, WHITE_IS_ZERO, YCBCR};

const SEPARATE_PLANES: u32 = 2;
const UNSIGNED_FORMAT: u32 = 1;
const FLOAT_FORMAT: u32 = 3;

pub struct Layout {
    pub photometric: u32,
    /// The format that [`Self::convert_row`] returns.
    pub format: PixelFormat,
    /// The planes to read: 1 if the samples are interleaved.
    pub plane_count: usize,
    bits_per_sample: usize,
    /// Per pixel, in one plane.
    samples_per_plane: usize,
    /// Whether there are samples besides colour and alpha, such as a saved selection or a scanner's infrared.
    has_ignored_samples: bool,
    /// One pixel for each sample value, for a palette and for grey of fewer than 8 bits.
    lookup_table: Option<Vec<u8>>,
}

impl Layout {
    pub fn parse(directory: &Directory) -> Result<Self> {
        let photometric = directory.get_number(tag::PHOTOMETRIC).context("PhotometricInterpretation is missing")?;
        let colour_count = match photometric {
            WHITE_IS_ZERO | BLACK_IS_ZERO | PALETTE => 1,
            RGB | YCBCR => 3,
            CMYK => 4,
            _ => bail!("PhotometricInterpretation is {photometric}"),
        };
        let [sample_count, bits_per_sample] =
            [tag::SAMPLES_PER_PIXEL, tag::BITS_PER_SAMPLE].map(|tag| directory.get_number(tag).unwrap_or(1) as usize);
        // `ExtraSamples` 1 and 2 are alpha, and 0 is unspecified. Some writers omit the tag for alpha.
        let has_alpha = sample_count > colour_count
            && directory.get_number(tag::EXTRA_SAMPLES).is_none_or(|meaning| matches!(meaning, 1 | 2));
        let is_indexed = photometric == PALETTE || bits_per_sample < 8;
        let max_sample_count = if is_indexed {
            1
        } else if photometric == YCBCR {
            3
        } else {
            usize::from(u16::MAX)
        };
        ensure!(
            (colour_count..=max_sample_count).contains(&sample_count) && !(has_alpha && photometric == CMYK),
            "SamplesPerPixel is {sample_count} for PhotometricInterpretation {photometric}"
        );

        let is_planar = directory.get_number(tag::PLANAR_CONFIGURATION) == Some(SEPARATE_PLANES);
        let used_count = colour_count + usize::from(has_alpha);
        let sample_type = match (directory.get_number(tag::SAMPLE_FORMAT).unwrap_or(UNSIGNED_FORMAT), bits_per_sample) {
            (UNSIGNED_FORMAT, 1 | 2 | 4 | 8) => SampleType::U8,
            // Pictures are identified by their pixels, so each layout keeps the rounding that it has in the database.
            (UNSIGNED_FORMAT, 16) if !is_indexed => match (colour_count, has_alpha, is_planar) {
                (1, true, _) | (3 | 4, false, false) => SampleType::TruncatedU16,
                _ => SampleType::U16,
            },
            (FLOAT_FORMAT, 32) if matches!(photometric, BLACK_IS_ZERO | RGB) => SampleType::F32,
            (sample_format, _) => bail!("SampleFormat is {sample_format} and BitsPerSample is {bits_per_sample}"),
        };
        Ok(Self {
            photometric,
            format: PixelFormat {
                sample_type,
                channels: if photometric == PALETTE { 3 } else { used_count },
                has_alpha,
            },
            plane_count: if is_planar { used_count } else { 1 },
            bits_per_sample,
            samples_per_plane: if is_planar { 1 } else { sample_count },
            has_ignored_samples: sample_count > used_count,
            lookup_table: is_indexed
                .then(|| build_lookup_table(directory, photometric, bits_per_sample))
                .transpose()?,
        })
    }

    /// Whether database format 2 has other pixels for this image. It took any extra sample of grey for alpha, and
    /// scrambled interleaved colour that had extra samples and either a predictor or padded tiles.
    pub fn was_misread(&self, directory: &Directory) -> bool {
        let has_predictor = directory.get_number(tag::PREDICTOR).is_some_and(|predictor| predictor > 1);
        let widths = directory.get_size(tag::WIDTH, tag::TILE_WIDTH);
        let has_padding = widths.is_some_and(|(width, tile_width)| width % tile_width != 0);
        self.has_ignored_samples
            && (self.photometric <= BLACK_IS_ZERO || self.plane_count == 1 && (has_predictor || has_padding))
    }

    /// Returns the bytes that `width` pixels take in one plane.
    pub fn get_row_length(&self, width: u32) -> usize {
        (width as usize * self.samples_per_plane * self.bits_per_sample).div_ceil(8)
    }

    /// Returns row `y` of a strip or tile that is `width` pixels wide, in `self.format`.
    pub fn convert_row<'a>(&self, planes: &'a [Vec<u8>], y: u32, width: u32, scratch: &'a mut Vec<u8>) -> &'a [u8] {
        let (row_length, pixel_length) = (self.get_row_length(width), self.format.get_pixel_length());
        let get_row = |plane: usize| &planes[plane][y as usize * row_length..][..row_length];
        if self.lookup_table.is_none()
            && self.samples_per_plane == self.format.channels
            && self.photometric != WHITE_IS_ZERO
        {
            return get_row(0);
        }
        scratch.resize(width as usize * pixel_length, 0);
        match (&self.lookup_table, self.bits_per_sample) {
            (Some(table), _) if self.photometric == PALETTE => self.look_up_pixels::<3>(table, get_row(0), scratch),
            (Some(table), _) => self.look_up_pixels::<1>(table, get_row(0), scratch),
            (None, 8) => self.gather_samples::<1>(get_row, scratch),
            (None, 16) => self.gather_samples::<2>(get_row, scratch),
            (None, _) => self.gather_samples::<4>(get_row, scratch),
        }
        scratch
    }

    fn look_up_pixels<const CHANNELS: usize>(&self, table: &[u8], row: &[u8], output: &mut [u8]) {
        let (table, bits) = (table.as_chunks::<CHANNELS>().0, self.bits_per_sample);
        for (x, pixel) in output.as_chunks_mut().0.iter_mut().enumerate() {
            *pixel = table[usize::from(row[x * bits / 8] << (x * bits % 8) >> (8 - bits))];
        }
    }

    /// Interleaves the colour and alpha samples, of `LENGTH` bytes each.
    fn gather_samples<'a, const LENGTH: usize>(&self, get_row: impl Fn(usize) -> &'a [u8], output: &mut [u8]) {
        for channel in 0..self.format.channels {
            let (plane, offset) = if self.plane_count > 1 { (channel, 0) } else { (0, channel) };
            let inversion_mask = if self.photometric == WHITE_IS_ZERO && channel == 0 { 0xFF } else { 0 };
            let sources = get_row(plane).as_chunks::<LENGTH>().0.chunks_exact(self.samples_per_plane);
            for (pixel, source) in output.as_chunks_mut().0.chunks_exact_mut(self.format.channels).zip(sources) {
                pixel[channel] = source[offset].map(|byte| byte ^ inversion_mask);
            }
        }
    }
}

fn build_lookup_table(directory: &Directory, photometric: u32, bits_per_sample: usize) -> Result<Vec<u8>> {
    let entry_count = 1 << bits_per_sample;
    let grey_levels = (0..entry_count).map(|index| (index * 255 / (entry_count - 1)) as u8);
    Ok(match photometric {
        PALETTE => {
            let levels: Vec<u8> = directory.get_numbers(tag::COLOUR_MAP).map(|level| (level >> 8) as u8).collect();
            ensure!(levels.len() == 3 * entry_count, "ColorMap has {} values for {entry_count} colours", levels.len());
            (0..entry_count).flat_map(|index| [0, 1, 2].map(|channel| levels[channel * entry_count + index])).collect()
        }
        WHITE_IS_ZERO => grey_levels.rev().collect(),
        _ => grey_levels.collect(),
    })
}
