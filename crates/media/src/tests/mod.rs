//! Every test decodes the same four-colour test card from a different encoding.
//!
//! The files in `fixtures` hold it too, since the crate has no encoder for their formats. They were written by libheif with
//! x265, by libavif and by libjxl. Each has the EXIF make "Maker" and an XMP packet; the HEIC and the AVIF are stored
//! in orientation 7, which their properties and their EXIF both state.

mod bands;
mod damage;
mod formats;
mod heif;
mod raw;

use std::io::Cursor;

use exif::experimental::Writer;
use exif::{Field, In, Tag, Value};
use image::{ImageFormat, Rgb};
use jpeg_encoder::{ColorType, Encoder};

use super::*;

const COLOURS: [[u8; 3]; 4] = [[200, 60, 50], [60, 160, 80], [50, 80, 190], [220, 210, 190]];
const HEIC: &[u8] = include_bytes!("fixtures/card.heic");
const AVIF: &[u8] = include_bytes!("fixtures/card.avif");
const JXL: &[u8] = include_bytes!("fixtures/card.jxl");
const FIXTURE_SIZE: Size = (96, 64);

fn draw_card((width, height): Size) -> RgbImage {
    RgbImage::from_fn(width, height, |x, y| Rgb(COLOURS[(2 * y / height * 2 + 2 * x / width) as usize]))
}

/// The colours at the centres of the four quarters.
fn sample_quarters(rgb: &RgbImage) -> [[u8; 3]; 4] {
    [(1, 1), (3, 1), (1, 3), (3, 3)].map(|(x, y)| rgb[(x * rgb.width() / 4, y * rgb.height() / 4)].0)
}

#[track_caller]
fn assert_colours(picture: &Picture, expected: [[u8; 3]; 4]) {
    let actual = sample_quarters(&picture.rgb);
    let is_near = actual.as_flattened().iter().zip(expected.as_flattened()).all(|(a, b)| a.abs_diff(*b) <= 5);
    assert!(is_near, "got {actual:?}, expected {expected:?}");
}

/// Checks the card at full size, and at a scale for each downscaling path.
#[track_caller]
fn assert_shows_card(file: &PhotoFile, size: Size) {
    for min_side in [224, 20, 12, 6] {
        let picture = file.decode(min_side).unwrap();
        assert_eq!((picture.width, picture.height), size);
        let shorter_side = picture.rgb.width().min(picture.rgb.height());
        assert!(
            (min_side.min(size.0).min(size.1)..=2 * min_side).contains(&shorter_side),
            "shorter side {shorter_side} for min_side {min_side}"
        );
        assert_colours(&picture, COLOURS);
    }
}

fn open_as(name: &str, bytes: &[u8], limits: Limits) -> Result<Option<PhotoFile>> {
    let directory = tempfile::tempdir()?;
    std::fs::write(directory.path().join(name), bytes)?;
    PhotoFile::open(&directory.path().join(name), limits)
}

fn try_open(bytes: &[u8]) -> Result<PhotoFile> {
    PhotoFile::new(bytes.to_vec(), super::formats::detect_format(bytes).context("not a photo")?, Limits::default())
}

#[track_caller]
fn open(bytes: &[u8]) -> PhotoFile {
    try_open(bytes).unwrap()
}

fn encode(image: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    image.into().write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

/// A JPEG with these application segments.
fn encode_jpeg(rgb: &RgbImage, segments: &[(u8, &[u8])]) -> Vec<u8> {
    encode_jpeg_samples(rgb, rgb.dimensions(), ColorType::Rgb, segments)
}

fn encode_jpeg_samples(samples: &[u8], size: Size, colour_type: ColorType, segments: &[(u8, &[u8])]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut encoder = Encoder::new(&mut bytes, 95);
    segments.iter().for_each(|(number, payload)| encoder.add_app_segment(*number, payload).unwrap());
    encoder.encode(samples, size.0 as u16, size.1 as u16, colour_type).unwrap();
    bytes
}

fn encode_tiff_structure(fields: &[(Tag, Value)], is_little_endian: bool) -> Vec<u8> {
    let field = |(tag, value): &(Tag, Value)| Field { tag: *tag, ifd_num: In::PRIMARY, value: value.clone() };
    let fields: Vec<_> = fields.iter().map(field).collect();
    let (mut writer, mut bytes) = (Writer::new(), Cursor::new(Vec::new()));
    fields.iter().for_each(|field| writer.push_field(field));
    writer.write(&mut bytes, is_little_endian).unwrap();
    bytes.into_inner()
}

fn encode_exif_segment(fields: &[(Tag, Value)]) -> Vec<u8> {
    [embedded::EXIF_PREFIX, &encode_tiff_structure(fields, false)].concat()
}

fn build_short(number: u16) -> Value {
    Value::Short(vec![number])
}

fn build_ascii(text: &str) -> Value {
    Value::Ascii(vec![text.into()])
}

fn get_exif_text(file: &PhotoFile, tag: Tag) -> Option<String> {
    Some(file.read_embedded_metadata().exif?.get_field(tag, In::PRIMARY)?.display_value().to_string().replace('"', ""))
}

fn find_offset(bytes: &[u8], part: &[u8]) -> usize {
    memchr::memmem::find(bytes, part).unwrap()
}

/// One file of each format that is not RAW, all of `FIXTURE_SIZE`.
fn create_samples() -> Vec<Vec<u8>> {
    use ImageFormat::{Bmp, Gif, Jpeg, Png, Tiff, WebP};
    let encoded = [Jpeg, Png, WebP, Gif, Tiff, Bmp].map(|format| encode(draw_card(FIXTURE_SIZE), format));
    encoded.into_iter().chain([HEIC, AVIF, JXL].map(Vec::from)).collect()
}
