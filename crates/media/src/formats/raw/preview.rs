//! Finding and choosing the JPEG previews in a RAW file.

use anyhow::{Context, Result, ensure};

use crate::Size;
use crate::colour::ColourSpace;
use crate::formats::jpeg::{self, Frame, Jpeg};
use crate::formats::{DecodeOptions, Format, TRUNCATED};
use crate::limits::count_pixels;
use crate::raster::Raster;

/// A preview whose shorter side is below this is a thumbnail, and is never decoded.
const MIN_PREVIEW_SIDE: u32 = 200;

pub struct Preview<'a> {
    size: Size,
    /// `None` if the file ends before the preview does.
    jpeg: Option<&'a [u8]>,
}

impl<'a> Preview<'a> {
    /// The colour JPEG that `bytes` starts with. Sensor data in lossless JPEG and grey masks are not previews.
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let frame = bytes.starts_with(jpeg::SIGNATURE).then(|| Frame::find(bytes))??;
        let is_preview = frame.is_supported() && frame.components.len() == 3;
        is_preview
            .then(|| Self { size: frame.size, jpeg: jpeg::find_image_length(bytes).map(|length| &bytes[..length]) })
    }

    fn get_shorter_side(&self) -> u32 {
        self.size.0.min(self.size.1)
    }

    fn get_aspect_ratio(&self) -> f64 {
        f64::from(self.size.0) / f64::from(self.size.1)
    }
}

/// Finds previews by their content, since each maker points to them in its own way, often from its maker notes.
pub fn search(bytes: &[u8]) -> Vec<Preview<'_>> {
    /// Real files have a few JPEGs, and about one chance match of the signature in 16 MB.
    const MAX_CANDIDATE_COUNT: usize = 256;
    let (mut previews, mut search_offset) = (Vec::new(), 0);
    for start in memchr::memmem::find_iter(bytes, jpeg::SIGNATURE).take(MAX_CANDIDATE_COUNT) {
        if start >= search_offset
            && jpeg::has_contiguous_headers(&bytes[start..])
            && let Some(preview) = Preview::parse(&bytes[start..])
        {
            search_offset = start + preview.jpeg.map_or(0, <[u8]>::len);
            previews.push(preview);
        }
    }
    previews
}

/// The complete previews that show all of the photo, smallest first. There is at least one.
pub struct Previews<'a>(Vec<(Size, &'a [u8])>);

impl<'a> Previews<'a> {
    pub fn new(mut previews: Vec<Preview<'a>>) -> Result<Self> {
        previews.retain(|preview| preview.get_shorter_side() >= MIN_PREVIEW_SIDE);
        previews.sort_by_key(|preview| count_pixels(preview.size));
        let largest =
            previews.last().context("the RAW file has no JPEG preview larger than a thumbnail, or is truncated")?;
        // A small preview with another aspect ratio is letterboxed.
        let same_aspect_ratio = previews
            .iter()
            .filter(|preview| (preview.get_aspect_ratio() / largest.get_aspect_ratio() - 1.0).abs() < 0.03);
        let complete: Vec<_> = same_aspect_ratio.filter_map(|preview| Some((preview.size, preview.jpeg?))).collect();
        ensure!(!complete.is_empty(), TRUNCATED);
        Ok(Self(complete))
    }

    pub fn get_largest_size(&self) -> Size {
        self.0[self.0.len() - 1].0
    }

    /// Decodes the smallest preview that is large enough. If that fails or there is none, tries the larger ones in
    /// ascending order, then the smaller ones in descending order.
    pub fn decode(&self, options: DecodeOptions) -> Result<(Raster, ColourSpace)> {
        let small_count =
            self.0.iter().take_while(|((width, height), _)| *width.min(height) < options.min_side).count();
        let (small, large) = self.0.split_at(small_count);
        let mut results = large.iter().chain(small.iter().rev()).map(|(_, jpeg)| Jpeg.decode(jpeg, options));
        let first_result = results.next().expect("there is at least one preview");
        first_result.or_else(|error| results.find_map(Result::ok).ok_or(error))
    }
}
