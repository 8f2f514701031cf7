//! The `[metadata]` table of the config.

use encoding_rs::{Encoding, WINDOWS_1252};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Options {
    pub legacy_encoding: LegacyEncoding,
}

/// The encoding of IPTC and EXIF text that is not UTF-8. In the config it is a WHATWG label, or empty if unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct LegacyEncoding(Option<&'static Encoding>);

impl LegacyEncoding {
    pub const LATIN_1: Self = Self(Some(WINDOWS_1252));

    /// Returns `self`, or Latin-1 if it is unknown. Other programs display legacy text that way.
    pub fn or_latin_1(self) -> Self {
        if self.0.is_some() { self } else { Self::LATIN_1 }
    }

    /// Returns `None` if `bytes` are not UTF-8 and the encoding is unknown.
    pub fn decode_text(self, bytes: &[u8]) -> Option<String> {
        match str::from_utf8(bytes) {
            Ok(text) => Some(text.into()),
            Err(_) => Some(self.0?.decode_without_bom_handling(bytes).0.trim_end_matches('\u{fffd}').into()),
        }
    }
}

impl TryFrom<String> for LegacyEncoding {
    type Error = String;

    fn try_from(label: String) -> Result<Self, String> {
        let encoding = Encoding::for_label_no_replacement(label.as_bytes());
        if encoding.is_none() && !label.is_empty() {
            return Err(format!("unknown encoding {label:?}; expected a label such as windows-1252 or shift_jis"));
        }
        Ok(Self(encoding))
    }
}

impl From<LegacyEncoding> for String {
    fn from(encoding: LegacyEncoding) -> Self {
        encoding.0.map_or("", Encoding::name).into()
    }
}
