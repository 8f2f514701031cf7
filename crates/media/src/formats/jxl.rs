//! JPEG XL: the first frame, decoded at full size. The orientation is its header's; EXIF's is ignored.

use anyhow::{Context, Result, bail};
use jxl::api::{
    AlphaMode, Event, ExtraChannel, JxlAuxBoxType, JxlBasicInfo, JxlColorType, JxlDecoder, JxlDecoderOptions,
    JxlPixelFormat, ProfileLevel,
};
use jxl::image::JxlOutputBuffer;

use super::{DAMAGED, DecodeOptions, Format, Header, TRUNCATED};
use crate::colour::ColourSpace;
use crate::embedded::Blocks;
use crate::limits::count_pixels;
use crate::raster::Raster;
use crate::{Limits, Size};

pub(super) struct Jxl;

impl Format for Jxl {
    fn read_header(&self, bytes: &[u8], limits: Limits) -> Result<Header> {
        let (mut reader, info) = Reader::start(bytes, true)?;
        limits.check_dimensions(get_size(&info))?;
        reader.read_until(None, |event| matches!(event, Event::FrameComplete { .. } | Event::Complete))?;
        Ok(Header::new(get_size(&info)))
    }

    fn read_blocks(&self, bytes: &[u8]) -> Blocks {
        let Ok((mut reader, info)) = Reader::start(bytes, true) else { return Blocks::default() };
        // The boxes before any damage are still used.
        let _ = reader.read_until(None, |event| matches!(event, Event::Complete));
        let read_box = |kind| Some(reader.decoder.aux_boxes(kind).first()?.data(&[]).ok()?.into_owned());
        let exif = read_box(JxlAuxBoxType::EXIF).and_then(|exif| {
            let (offset, rest) = exif.split_first_chunk()?;
            rest.get(u32::from_be_bytes(*offset) as usize..).map(Vec::from)
        });
        Blocks {
            exif,
            xmp: read_box(JxlAuxBoxType::XMP),
            orientation: Some(info.orientation as u8),
            ..Blocks::default()
        }
    }

    fn decode(&self, bytes: &[u8], options: DecodeOptions) -> Result<(Raster, ColourSpace)> {
        let (mut reader, info) = Reader::start(bytes, false)?;
        let has_alpha = info.extra_channels.iter().any(|channel| channel.ec_type == ExtraChannel::Alpha);
        let color_type = match (reader.decoder.embedded_color_profile().context(DAMAGED)?.channels(), has_alpha) {
            (1, false) => JxlColorType::Grayscale,
            (1, true) => JxlColorType::GrayscaleAlpha,
            (4, _) if info.uses_original_profile => JxlColorType::Cmyk,
            (_, false) => JxlColorType::Rgb,
            (_, true) => JxlColorType::Rgba,
        };
        let format = JxlPixelFormat { color_type, ..JxlPixelFormat::rgb8(info.extra_channels.len()) };
        reader.decoder.set_pixel_format(format).context(DAMAGED)?;

        let ((width, height), channels) = (info.size, color_type.samples_per_pixel());
        // The decoder works group by group, and its state is usually smaller than its output.
        options.check_memory(get_size(&info), 2 * count_pixels(get_size(&info)) * channels as u64)?;
        let mut samples = vec![0; width * height * channels];
        let mut output = [JxlOutputBuffer::new(&mut samples, height, width * channels)];
        reader.read_until(Some(&mut output), |event| matches!(event, Event::FrameComplete { .. }))?;
        let raster = Raster { size: get_size(&info), channels, samples };
        let mut raster = if color_type.has_alpha() { raster.flatten_alpha() } else { raster }.shrink(options.min_side);
        if color_type == JxlColorType::Cmyk {
            raster.invert();
        }
        let icc = reader.decoder.output_color_profile().and_then(|profile| profile.try_as_icc());
        Ok((raster, icc.map(|icc| icc.into_owned()).into()))
    }
}

fn get_size(info: &JxlBasicInfo) -> Size {
    let clamp_side = |pixels: usize| pixels.try_into().unwrap_or(u32::MAX);
    (clamp_side(info.size.0), clamp_side(info.size.1))
}

struct Reader<'a> {
    decoder: JxlDecoder,
    unread: &'a [u8],
}

impl<'a> Reader<'a> {
    /// Reads the image's header.
    fn start(bytes: &'a [u8], skips_pixels: bool) -> Result<(Self, JxlBasicInfo)> {
        let mut options = JxlDecoderOptions::default();
        options.adjust_orientation = false;
        options.alpha_mode = AlphaMode::Unpremultiplied;
        options.max_profile_level = ProfileLevel::Main10;
        options.scan_frames_only = skips_pixels;
        options.request_aux_boxes = vec![JxlAuxBoxType::EXIF, JxlAuxBoxType::XMP];
        let mut reader = Self { decoder: JxlDecoder::new(options), unread: bytes };
        reader.decoder.close_input();
        reader.read_until(None, |event| matches!(event, Event::BasicInfo))?;
        let info = reader.decoder.basic_info().context(DAMAGED)?.clone();
        Ok((reader, info))
    }

    fn read_until(
        &mut self,
        mut output: Option<&mut [JxlOutputBuffer]>,
        is_expected: fn(&Event) -> bool,
    ) -> Result<()> {
        loop {
            match self.decoder.process(&mut self.unread, output.as_deref_mut(), None).context(DAMAGED)? {
                event if is_expected(&event) => return Ok(()),
                Event::NeedMoreInput { .. } | Event::Complete => bail!(TRUNCATED),
                _ => {}
            }
        }
    }
}
