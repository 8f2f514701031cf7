//! Reads EXIF, with the tags that Windows adds to it.

use ::exif::{Context, Exif, In, Tag, Value};
use encoding_rs::{UTF_16BE, UTF_16LE};

use super::captions::is_exif_caption;
use super::dates::{self, CaptureTime, Zone};
use super::descriptive::{CREATOR, DESCRIPTION, RATING, RIGHTS};
use super::options::LegacyEncoding;
use super::property::Property;
use super::source::{Source, TextField};
use super::values::{self, normalize_text};

const WINDOWS_RATING: Tag = Tag(Context::Tiff, 0x4746);
const WINDOWS_TITLE: Tag = Tag(Context::Tiff, 0x9c9b);
const WINDOWS_COMMENT: Tag = Tag(Context::Tiff, 0x9c9c);
const WINDOWS_KEYWORDS: Tag = Tag(Context::Tiff, 0x9c9e);

#[derive(Clone, Copy)]
pub struct ExifBlock<'e> {
    pub exif: &'e Exif,
    pub encoding: LegacyEncoding,
}

impl ExifBlock<'_> {
    pub fn read_source(self) -> Source {
        let camera = self.read_camera();
        let is_caption = |text: &String| is_exif_caption(text, camera.as_deref());
        let get_positive = |tag| self.get_number(tag).and_then(values::validate_positive);
        let get_degrees = |tag, reference_tag| {
            values::compute_degrees(&self.get_numbers(tag), &self.get_text(reference_tag).unwrap_or_default())
        };
        let description = self.get_text(Tag::ImageDescription);
        let is_undecodable = description.is_none()
            && self.with_lossy_encoding().get_text(Tag::ImageDescription).is_some_and(|text| is_caption(&text));
        let captions = [description, self.get_windows_text(WINDOWS_COMMENT), self.get_user_comment()];
        Source {
            original_times: Vec::from_iter(self.get_time(Tag::DateTimeOriginal, Tag::OffsetTimeOriginal)),
            digitized_time: self.get_time(Tag::DateTimeDigitized, Tag::OffsetTimeDigitized),
            gps_time: self.get_gps_time(),
            // Without a camera, it is the time at which an editor saved the file.
            modified_time: self.get_time(Tag::DateTime, Tag::OffsetTime).filter(|_| camera.is_some()),
            position: values::validate_position(
                get_degrees(Tag::GPSLatitude, Tag::GPSLatitudeRef),
                get_degrees(Tag::GPSLongitude, Tag::GPSLongitudeRef),
            ),
            title: self.get_windows_text(WINDOWS_TITLE).filter(is_caption),
            caption: captions.into_iter().flatten().find(is_caption),
            rating: self.get_number(WINDOWS_RATING).and_then(values::validate_rating),
            exposure_seconds: get_positive(Tag::ExposureTime),
            f_number: get_positive(Tag::FNumber),
            iso: get_positive(Tag::PhotographicSensitivity),
            flash: self.get_number(Tag::Flash).map(|bits| bits as u32 & 1 == 1),
            focal_length_mm: get_positive(Tag::FocalLength),
            orientation: self.get_number(Tag::Orientation).map(|number| number as u8),
            is_landscape: get_positive(Tag::PixelXDimension)
                .zip(get_positive(Tag::PixelYDimension))
                .map(|(width, height)| width > height),
            undecodable_fields: Vec::from_iter(is_undecodable.then_some(TextField::Caption)),
            lens: self.with_lossy_encoding().get_text(Tag::LensModel).and_then(values::validate_lens),
            content_identifier: self.get_bytes(Tag::MakerNote).and_then(find_apple_identifier),
            camera,
            ..Source::default()
        }
    }

    /// Windows separates keywords with semicolons, and other writers with commas.
    pub fn read_keywords(self) -> Vec<String> {
        let list = self.get_windows_text(WINDOWS_KEYWORDS).unwrap_or_default();
        list.split(if list.contains(';') { ';' } else { ',' }).filter_map(normalize_text).collect()
    }

    /// Returns the descriptive tags as XMP properties.
    pub fn build_properties(self) -> Vec<Property> {
        let block = self.with_lossy_encoding();
        let texts = [
            (DESCRIPTION, block.read_source().caption.or(block.get_text(Tag::ImageDescription))),
            (CREATOR, block.get_text(Tag::Artist)),
            (RIGHTS, block.get_text(Tag::Copyright)),
            (RATING, block.get_number(WINDOWS_RATING).map(|rating| rating.to_string())),
        ];
        texts.iter().filter_map(|(schema, text)| schema.build_property(text.as_slice())).collect()
    }

    fn with_lossy_encoding(self) -> Self {
        Self { encoding: self.encoding.or_latin_1(), ..self }
    }

    fn read_camera(self) -> Option<String> {
        let block = self.with_lossy_encoding();
        values::format_camera(block.get_text(Tag::Make), block.get_text(Tag::Model))
    }

    fn get_time(self, tag: Tag, offset_tag: Tag) -> Option<CaptureTime> {
        dates::parse_time(&(self.get_text(tag)? + &self.get_text(offset_tag).unwrap_or_default()))
    }

    fn get_gps_time(self) -> Option<CaptureTime> {
        let clock: Vec<_> = self.get_numbers(Tag::GPSTimeStamp).iter().map(|part| part.floor().to_string()).collect();
        let time = dates::parse_time(&format!("{} {}", self.get_text(Tag::GPSDateStamp)?, clock.join(":")))?;
        Some(time.with_zone(Zone::AlwaysUtc))
    }

    fn get_value(&self, tag: Tag) -> Option<&Value> {
        // TIFF/EP, which raw formats follow, stores the exposure tags in the first directory.
        let tiff_ep_tag = (tag.context() == Context::Exif).then_some(Tag(Context::Tiff, tag.number()));
        [tag].into_iter().chain(tiff_ep_tag).find_map(|tag| Some(&self.exif.get_field(tag, In::PRIMARY)?.value))
    }

    fn get_bytes(&self, tag: Tag) -> Option<&[u8]> {
        match self.get_value(tag)? {
            Value::Ascii(strings) => strings.first().map(Vec::as_slice),
            Value::Byte(bytes) | Value::Undefined(bytes, _) => Some(bytes),
            _ => None,
        }
    }

    fn get_text(self, tag: Tag) -> Option<String> {
        self.decode_c_string(self.get_bytes(tag)?)
    }

    /// Cameras pad strings with 0x00 or with 0xFF, which is erased flash memory.
    fn decode_c_string(self, bytes: &[u8]) -> Option<String> {
        let bytes = bytes.split(|&byte| byte == 0).next().filter(|bytes| bytes.iter().any(|&byte| byte != 0xff))?;
        normalize_text(&self.encoding.decode_text(bytes)?)
    }

    fn get_windows_text(self, tag: Tag) -> Option<String> {
        normalize_text(UTF_16LE.decode(self.get_bytes(tag)?).0.split('\0').next()?)
    }

    /// `UserComment` starts with an 8-byte character code. Its UTF-16 has the byte order of the EXIF block.
    fn get_user_comment(self) -> Option<String> {
        let bytes = self.get_bytes(Tag::UserComment)?;
        match bytes.split_first_chunk() {
            Some((b"UNICODE\0", text)) => {
                let encoding = if self.exif.little_endian() { UTF_16LE } else { UTF_16BE };
                normalize_text(encoding.decode(text).0.split('\0').next()?)
            }
            Some((b"ASCII\0\0\0" | [0, 0, 0, 0, 0, 0, 0, 0], text)) => self.decode_c_string(text),
            _ => None,
        }
    }

    fn get_number(self, tag: Tag) -> Option<f64> {
        self.get_numbers(tag).first().copied()
    }

    fn get_numbers(self, tag: Tag) -> Vec<f64> {
        // 0/0 means unknown, as in the seconds of a position that is given in minutes.
        let replace_nan = |number: f64| if number.is_nan() { 0.0 } else { number };
        match self.get_value(tag) {
            Some(Value::Rational(parts)) => parts.iter().map(|part| replace_nan(part.to_f64())).collect(),
            Some(Value::SRational(parts)) => parts.iter().map(|part| replace_nan(part.to_f64())).collect(),
            other => other.and_then(Value::iter_uint).into_iter().flatten().map(f64::from).collect(),
        }
    }
}

/// Apple's maker note is a big-endian directory at byte 14, whose offsets count from the start of the note.
fn find_apple_identifier(note: &[u8]) -> Option<String> {
    const IDENTIFIER_TAG: [u8; 2] = [0, 0x11];
    let (count, entries) = note.strip_prefix(b"Apple iOS\0")?.get(4..)?.split_first_chunk()?;
    let mut entries = entries.as_chunks::<12>().0.iter().take(u16::from_be_bytes(*count).into());
    let entry = entries.find(|entry| entry.starts_with(&IDENTIFIER_TAG))?;
    let [_, length, offset] = entry.as_chunks().0.as_array()?.map(|bytes| u32::from_be_bytes(bytes) as usize);
    normalize_text(std::str::from_utf8(note.get(offset..)?.get(..length)?).ok()?)
}
