//! From a file's bytes to upright sRGB pixels and its metadata blocks.
//!
//! A module of `formats` decodes as little as it can and shrinks that to a `Raster`. Only this small raster is
//! converted by `colour` and rotated upright.

mod bands;
mod colour;
mod embedded;
pub mod export;
mod formats;
mod limits;
pub mod metadata;
mod raster;
mod scale;
#[cfg(test)]
mod tests;
pub mod video;

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use image::metadata::Orientation;
use image::{DynamicImage, RgbImage};

use colour::ColourSpace;
pub use embedded::EmbeddedMetadata;
pub use formats::PHOTO_EXTENSIONS;
use formats::{DecodeOptions, Format, Header};
pub use limits::Limits;
pub use scale::resize;

/// Width and height in pixels.
type Size = (u32, u32);

/// A truncated file is decoded once it has been unmodified for this long. Until then it may be a copy in progress.
const MIN_TRUNCATED_FILE_AGE: Duration = Duration::from_secs(2);
const READ_FAILED: &str = "cannot read the file";

/// A photo's file, read into memory, with a valid header and dimensions within the limits.
pub struct PhotoFile {
    bytes: Vec<u8>,
    format: &'static dyn Format,
    header: Header,
    limits: Limits,
    display_hints: OnceLock<DisplayHints>,
    orientation_override: Option<u8>,
}

/// The metadata that affects the pixels.
#[derive(Clone, Copy)]
struct DisplayHints {
    orientation: u8,
    is_adobe_rgb: bool,
}

/// A photo at a reduced scale.
pub struct Picture {
    pub rgb: RgbImage,
    /// The upright width of the whole photo.
    pub width: u32,
    /// The upright height of the whole photo.
    pub height: u32,
}

impl PhotoFile {
    /// Reads a photo. Of any other file it reads only the first bytes, and returns `None`.
    pub fn open(path: &Path, limits: Limits) -> Result<Option<Self>> {
        // Opening a FIFO would block. `O_NONBLOCK` is no alternative: it fails on a file that Samba holds a lease on.
        let metadata = path.metadata().context(READ_FAILED)?;
        ensure!(metadata.is_file(), "it is not a regular file");
        let mut file = File::open(path).context(READ_FAILED)?;
        let mut bytes = Vec::new();
        file.by_ref().take(formats::SIGNATURE_LENGTH).read_to_end(&mut bytes).context(READ_FAILED)?;
        let Some(format) = formats::detect_format(&bytes) else {
            if !has_any_extension(path, &PHOTO_EXTENSIONS) || formats::is_video(&bytes) {
                return Ok(None);
            }
            ensure!(!bytes.is_empty(), "the file is empty");
            bail!("the file is named like a photo, but its content is in no known format");
        };
        limits.check_file_size(metadata.len())?;
        file.read_to_end(&mut bytes).context(READ_FAILED)?;
        let photo = Self::new(bytes, format, limits)?;
        if photo.header.is_truncated {
            let is_stable = wait_until_stable(path, &metadata).context(READ_FAILED)?;
            ensure!(is_stable, "the file is truncated, and is still being written");
        }
        Ok(Some(photo))
    }

    fn new(bytes: Vec<u8>, format: &'static dyn Format, limits: Limits) -> Result<Self> {
        let format = format.refine(&bytes).unwrap_or(format);
        let header = format.read_header(&bytes, limits)?;
        limits.check_dimensions(header.size)?;
        Ok(Self { bytes, format, header, limits, display_hints: OnceLock::new(), orientation_override: None })
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn is_raw(&self) -> bool {
        self.format.is_raw()
    }

    /// Makes [`Self::decode`] apply this EXIF orientation instead of the one in the file.
    pub fn override_orientation(&mut self, orientation: Option<u8>) {
        self.orientation_override = orientation;
    }

    /// Differs between two decodings of the same bytes that give different pixels: after a decoder fix, or with an
    /// orientation override. It is 0 where the pixels are those of database format 2.
    pub fn get_decoding_variant(&self) -> u32 {
        // The low four bits are the orientation, if it has changed.
        let legacy_orientation = self.header.legacy_orientation.unwrap_or(self.get_display_hints().orientation);
        let changed_orientation = Some(self.get_orientation()).filter(|&orientation| orientation != legacy_orientation);
        u32::from(self.header.has_corrected_samples) << 4 | changed_orientation.map_or(0, u32::from)
    }

    /// The metadata blocks, wherever this format keeps them. A damaged block is left out.
    pub fn read_embedded_metadata(&self) -> EmbeddedMetadata {
        self.format.read_blocks(&self.bytes).into()
    }

    /// Upright sRGB on white, whose shorter side is from `min_side` to twice that unless the photo is smaller.
    ///
    /// The same image data always gives the same pixels, whatever keywords the file carries.
    pub fn decode(&self, min_side: u32) -> Result<Picture> {
        let options = DecodeOptions { min_side: min_side.max(1), limits: self.limits };
        let (raster, mut space) = self.format.decode(&self.bytes, options)?;
        if space == ColourSpace::Unmarked && self.get_display_hints().is_adobe_rgb {
            space = ColourSpace::AdobeRgb;
        }
        let mut image = DynamicImage::from(colour::to_srgb(raster, space));
        let (orientation, stored_size) = (self.get_orientation(), self.header.size);
        image.apply_orientation(Orientation::from_exif(orientation).unwrap_or(Orientation::NoTransforms));
        let (width, height) = if orientation > 4 { (stored_size.1, stored_size.0) } else { stored_size };
        Ok(Picture { rgb: image.into_rgb8(), width, height })
    }

    fn get_orientation(&self) -> u8 {
        self.orientation_override.unwrap_or(self.get_display_hints().orientation)
    }

    fn get_display_hints(&self) -> DisplayHints {
        *self.display_hints.get_or_init(|| {
            let embedded = self.read_embedded_metadata();
            DisplayHints { orientation: embedded.orientation, is_adobe_rgb: embedded.declares_adobe_rgb() }
        })
    }
}

/// `extensions` are in lower case.
fn has_any_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|extension| extensions.iter().any(|known| extension.eq_ignore_ascii_case(known)))
}

/// Sleeps until the file is `MIN_TRUNCATED_FILE_AGE` old, and returns whether it is still as `before` describes it.
fn wait_until_stable(path: &Path, before: &Metadata) -> io::Result<bool> {
    let modified_at = before.modified()?;
    std::thread::sleep(MIN_TRUNCATED_FILE_AGE.saturating_sub(modified_at.elapsed().unwrap_or_default()));
    let after = path.metadata()?;
    Ok((after.len(), after.modified()?) == (before.len(), modified_at))
}

/// Whether a failed system call is among the causes of `error`.
pub fn is_os_error(error: &anyhow::Error) -> bool {
    error
        .chain()
        .any(|cause| cause.downcast_ref::<std::io::Error>().is_some_and(|cause| cause.raw_os_error().is_some()))
}

/// For the text and the quoted attributes of XML and HTML.
pub fn escape_xml(text: &str) -> String {
    [("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ("\"", "&quot;"), ("'", "&apos;")]
        .into_iter()
        .fold(text.into(), |text: String, (character, entity)| text.replace(character, entity))
}
