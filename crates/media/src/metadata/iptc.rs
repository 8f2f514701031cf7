//! Reads IPTC's Information Interchange Model, which is a sequence of numbered datasets.

use super::captions::is_caption;
use super::descriptive::{CREATOR, DESCRIPTION, RIGHTS, TITLE};
use super::location::Location;
use super::namespaces::{IPTC_CORE, PHOTOSHOP};
use super::options::LegacyEncoding;
use super::property::{Property, Schema};
use super::source::{Source, TextField};
use super::{dates, values};

/// Writers truncate a keyword to this length.
pub const MAX_KEYWORD_BYTES: usize = 64;

const TAG_MARKER: u8 = 0x1c;
const CODED_CHARACTER_SET: [u8; 2] = [1, 90];
/// The ISO 2022 escape sequences that declare Latin-1.
const LATIN_1_ESCAPES: [&[u8]; 2] = [b"\x1b-A", b"\x1b.A"];

const APPLICATION_RECORD: u8 = 2;
const OBJECT_NAME: u8 = 5;
const KEYWORD: u8 = 25;
const DATE_CREATED: u8 = 55;
const TIME_CREATED: u8 = 60;
const DIGITAL_CREATION_DATE: u8 = 62;
const DIGITAL_CREATION_TIME: u8 = 63;
const CITY: u8 = 90;
const SUBLOCATION: u8 = 92;
const PROVINCE_OR_STATE: u8 = 95;
const COUNTRY_NAME: u8 = 101;
const HEADLINE: u8 = 105;
const CAPTION: u8 = 120;

/// The XMP property for each descriptive dataset of the application record.
const XMP_MAPPING: [(u8, Schema); 19] = [
    (OBJECT_NAME, TITLE),
    (10, define_photoshop_property("Urgency")),
    (15, define_photoshop_property("Category")),
    (20, define_photoshop_property("SupplementalCategories").with_array("Bag")),
    (40, define_photoshop_property("Instructions")),
    (80, CREATOR),
    (85, define_photoshop_property("AuthorsPosition")),
    (CITY, define_photoshop_property("City")),
    (SUBLOCATION, Schema::new(IPTC_CORE, "Iptc4xmpCore", "Location")),
    (PROVINCE_OR_STATE, define_photoshop_property("State")),
    (100, Schema::new(IPTC_CORE, "Iptc4xmpCore", "CountryCode")),
    (COUNTRY_NAME, define_photoshop_property("Country")),
    (103, define_photoshop_property("TransmissionReference")),
    (HEADLINE, define_photoshop_property("Headline")),
    (110, define_photoshop_property("Credit")),
    (115, define_photoshop_property("Source")),
    (116, RIGHTS),
    (CAPTION, DESCRIPTION),
    (122, define_photoshop_property("CaptionWriter")),
];

const fn define_photoshop_property(name: &'static str) -> Schema {
    Schema::new(PHOTOSHOP, "photoshop", name)
}

#[derive(Clone, Copy)]
pub struct IptcBlock<'b> {
    bytes: &'b [u8],
    encoding: LegacyEncoding,
}

impl<'b> IptcBlock<'b> {
    /// `default_encoding` applies unless the block declares Latin-1. A declaration of UTF-8 is often wrong.
    pub fn new(bytes: &'b [u8], default_encoding: LegacyEncoding) -> Self {
        let is_latin_1 = parse_datasets(bytes)
            .any(|(id, data)| id == CODED_CHARACTER_SET && LATIN_1_ESCAPES.iter().any(|escape| data.ends_with(escape)));
        Self { bytes, encoding: if is_latin_1 { LegacyEncoding::LATIN_1 } else { default_encoding } }
    }

    pub fn read_source(self) -> Source {
        let get_text = |dataset| self.read_texts(dataset).into_iter().next();
        let get_caption = |dataset| get_text(dataset).filter(|text| is_caption(text, None));
        let get_time =
            |date, time| dates::parse_time(&format!("{} {}", get_text(date)?, get_text(time).unwrap_or_default()));
        let fields = [(OBJECT_NAME, TextField::Title), (CAPTION, TextField::Caption), (KEYWORD, TextField::Keywords)];
        let undecodable =
            fields.into_iter().filter(|&(dataset, _)| self.decode_all(dataset).any(|text| text.is_none()));
        Source {
            original_times: Vec::from_iter(get_time(DATE_CREATED, TIME_CREATED)),
            digitized_time: get_time(DIGITAL_CREATION_DATE, DIGITAL_CREATION_TIME),
            title: get_caption(OBJECT_NAME).or_else(|| get_caption(HEADLINE)),
            caption: get_caption(CAPTION),
            location: Location {
                sublocation: get_text(SUBLOCATION),
                city: get_text(CITY),
                admin_region: get_text(PROVINCE_OR_STATE),
                country: get_text(COUNTRY_NAME),
            },
            undecodable_fields: undecodable.map(|(_, field)| field).collect(),
            ..Source::default()
        }
    }

    pub fn read_keywords(self) -> Vec<String> {
        self.read_texts(KEYWORD)
    }

    /// Returns the descriptive datasets as XMP properties.
    pub fn build_properties(self) -> Vec<Property> {
        let block = Self { encoding: self.encoding.or_latin_1(), ..self };
        XMP_MAPPING.iter().filter_map(|&(dataset, schema)| schema.build_property(&block.read_texts(dataset))).collect()
    }

    fn read_texts(self, dataset: u8) -> Vec<String> {
        self.decode_all(dataset).filter_map(|text| values::normalize_text(&text?)).collect()
    }

    fn decode_all(self, dataset: u8) -> impl Iterator<Item = Option<String>> {
        let matches = parse_datasets(self.bytes).filter(move |(id, _)| *id == [APPLICATION_RECORD, dataset]);
        matches.map(move |(_, data)| {
            // Truncation to the dataset's maximum length can split the last UTF-8 character.
            let is_truncated =
                |error: &std::str::Utf8Error| error.error_len().is_none() && data.len() >= MAX_KEYWORD_BYTES;
            let length =
                str::from_utf8(data).err().filter(is_truncated).map_or(data.len(), |error| error.valid_up_to());
            self.encoding.decode_text(&data[..length])
        })
    }
}

/// Yields `([record, dataset], data)` until the end of `block` or the first malformed dataset.
fn parse_datasets(mut block: &[u8]) -> impl Iterator<Item = ([u8; 2], &[u8])> {
    std::iter::from_fn(move || {
        let &[TAG_MARKER, record, dataset, high, low, ref rest @ ..] = block else { return None };
        let length = usize::from(u16::from_be_bytes([high & 0x7f, low]));
        let (length, rest) = if high & 0x80 == 0 {
            (length, rest)
        } else {
            // In an extended dataset, `length` is the size of the length field.
            let (digits, rest) = rest.split_at_checked(length)?;
            (digits.iter().try_fold(0_usize, |sum, &digit| Some(sum.checked_mul(256)? + usize::from(digit)))?, rest)
        };
        let data;
        (data, block) = rest.split_at_checked(length)?;
        Some(([record, dataset], data))
    })
}
