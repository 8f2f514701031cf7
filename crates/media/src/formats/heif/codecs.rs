//! HEVC and AV1 tiles, downscaled one at a time onto a canvas.
//!
//! The loop filters are skipped when downscaling. In a still picture nothing is predicted from their output, and the
//! box filter removes the blocking artefacts.

use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Context, Result, bail, ensure};
use heifer_hevc_dec::decoder::{DecodeOptions, decode_picture};
use heifer_isobmff::{HeifFile, ItemId};
use re_rav1d::pixel::YUVRange;
use re_rav1d::{InloopFilterType, PixelLayout, Settings};

use crate::Size;
use crate::colour::{ColourSpace, YCbCr};
use crate::raster::{BoxDownscaler, Plane, Raster, compute_shrink_factor};

/// The sample format that a coded stream declares.
pub struct Coding {
    /// Of luma and of chroma.
    bit_depths: [u8; 2],
    is_grey: bool,
    pub ycbcr: YCbCr,
    pub space: ColourSpace,
}

pub struct Canvas {
    planes: [BoxDownscaler; 3],
    tile_size: Size,
}

impl Canvas {
    pub fn new((origin, size): ((u32, u32), Size), tile_size: Size, min_side: u32) -> Self {
        let factor = compute_shrink_factor(size, min_side);
        Self { planes: [(); 3].map(|()| BoxDownscaler::new(origin, size, 1, factor)), tile_size }
    }

    /// The maximum pixel count of a tile's stream: its stated size, padded to whole coding blocks.
    fn get_max_tile_pixels(&self) -> u64 {
        (u64::from(self.tile_size.0) + 128) * (u64::from(self.tile_size.1) + 128)
    }

    fn check_tile(&self, (width, height): Size) -> Result<()> {
        ensure!(
            width >= self.tile_size.0 && height >= self.tile_size.1,
            "a decoded tile is {width}×{height}, smaller than its declared size {:?}",
            self.tile_size
        );
        Ok(())
    }

    pub fn finish(self, coding: &Coding) -> Raster {
        let [luma, blue, red] = self.planes;
        let mut luma = luma.finish(coding.bit_depths[0]);
        if coding.is_grey {
            luma.samples.iter_mut().for_each(|level| *level = coding.ycbcr.to_grey(*level));
            return luma;
        }
        let [blue, red] = [blue, red].map(|chroma| chroma.finish(coding.bit_depths[1]).samples);
        let mut raster = Raster::interleave(luma.size, vec![luma.samples, blue, red]);
        coding.ycbcr.to_rgb::<3>(&mut raster.samples);
        raster
    }
}

pub fn decode_tile(file: &HeifFile, tile: ItemId, canvas: &mut Canvas, origin: (u32, u32)) -> Result<Coding> {
    let item_type = file.item(tile)?.item_type;
    match &item_type.0 {
        b"hvc1" => decode_hevc(&file.hevc_bitstream(tile)?, canvas, origin),
        b"av01" => decode_av1(file.item_data(tile)?.into_owned(), canvas, origin),
        _ => bail!("HEIF images of type {item_type} are not supported"),
    }
}

fn decode_hevc(stream: &[u8], canvas: &mut Canvas, origin: (u32, u32)) -> Result<Coding> {
    let skip_loop_filters = canvas.planes[0].is_shrinking();
    let frame = decode_picture(
        stream,
        DecodeOptions { skip_loop_filters, verify_hash: false, max_pixels: canvas.get_max_tile_pixels() },
    )?;
    canvas.check_tile((frame.widths[0], frame.heights[0]))?;
    let is_grey = frame.chroma_format == 0;
    for index in 0..if is_grey { 1 } else { 3 } {
        let subsampling_shifts =
            (u32::from(frame.widths[index] < frame.widths[0]), u32::from(frame.heights[index] < frame.heights[0]));
        let plane = Plane { samples: &frame.planes[index], stride: frame.widths[index] as usize, subsampling_shifts };
        canvas.planes[index].add_tile(&plane, origin, canvas.tile_size);
    }
    let ycbcr = YCbCr { matrix: frame.matrix_coeffs.into(), full_range: frame.full_range };
    Ok(Coding { bit_depths: frame.bit_depth, is_grey, ycbcr, space: ColourSpace::Unmarked })
}

fn decode_av1(stream: Vec<u8>, canvas: &mut Canvas, origin: (u32, u32)) -> Result<Coding> {
    ensure!(!stream.is_empty(), "a tile has no data");
    let mut settings = Settings::new();
    settings.set_n_threads(1);
    settings.set_max_frame_delay(1);
    settings.set_all_layers(false);
    settings.set_frame_size_limit(canvas.get_max_tile_pixels().try_into().unwrap_or(u32::MAX));
    if canvas.planes[0].is_shrinking() {
        settings.set_inloop_filters(InloopFilterType::empty());
        settings.set_apply_grain(false);
    }
    let mut decoder = re_rav1d::Decoder::with_settings(&settings)?;
    decoder.send_data(stream, None, None, None)?;
    let picture = decoder.get_picture()?;
    canvas.check_tile((picture.width(), picture.height()))?;

    let (planes, chroma_shifts) = match picture.pixel_layout() {
        PixelLayout::I400 => (1, (0, 0)),
        PixelLayout::I420 => (3, (1, 1)),
        PixelLayout::I422 => (3, (1, 0)),
        PixelLayout::I444 => (3, (0, 0)),
    };
    for (index, downscaler) in canvas.planes.iter_mut().enumerate().take(planes) {
        let (bytes, stride) = (picture.plane(index.into()), picture.stride(index.into()) as usize);
        let subsampling_shifts = if index == 0 { (0, 0) } else { chroma_shifts };
        if picture.bit_depth() == 8 {
            downscaler.add_tile(&Plane { samples: &bytes, stride, subsampling_shifts }, origin, canvas.tile_size);
        } else {
            let samples: Vec<u16> = bytes.as_chunks().0.iter().map(|&pair| u16::from_ne_bytes(pair)).collect();
            downscaler.add_tile(
                &Plane { samples: &samples, stride: stride / 2, subsampling_shifts },
                origin,
                canvas.tile_size,
            );
        }
    }
    // These accessors panic on a reserved code point, and the crate has no fallible ones.
    let code_points = catch_unwind(AssertUnwindSafe(|| {
        (picture.matrix_coefficients() as u16, picture.color_primaries() as u8, picture.transfer_characteristic() as u8)
    }));
    let (matrix, primaries, transfer) = code_points.ok().context("the colour description is invalid")?;
    Ok(Coding {
        bit_depths: [picture.bit_depth() as u8; 2],
        is_grey: planes == 1,
        ycbcr: YCbCr { matrix, full_range: picture.color_range() == YUVRange::Full },
        space: ColourSpace::Coded { primaries, transfer },
    })
}
