//! What identifies a picture in a backup, wherever its file is.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Error, Result, bail};
use hex::FromHex;
use photogloss_algorithms::signature::{SIGNATURE_SIDE, compute_perceptual_hash};

use crate::database::{PictureId, Store};
use crate::platform::hashing::ContentHash;

/// Saving, resizing and retouching change up to about this many bits of a perceptual hash, and another photo about 32.
const MAX_HAMMING_DISTANCE: u32 = 10;

/// Its text form is `pixels:HEX`, then `file:HEX` for each file, then `look:HEX`, separated by spaces.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ContentKey {
    pub pixel_hash: ContentHash,
    /// These still match if a later decoder gives other pixels.
    pub file_hashes: Vec<ContentHash>,
    perceptual_hash: Option<u64>,
}

impl ContentKey {
    pub fn read(store: &Store, picture: PictureId) -> Result<Self> {
        let pixels =
            store.inheritance().get_pixels(picture)?.with_context(|| format!("picture {picture} has been removed"))?;
        let perceptual_hash =
            (pixels.luma.len() == SIGNATURE_SIDE.pow(2)).then(|| compute_perceptual_hash(&pixels.luma));
        Ok(Self { pixel_hash: pixels.hash, file_hashes: store.pictures().list_file_hashes(picture)?, perceptual_hash })
    }

    /// Whether the two are the same picture, or one is the other saved again.
    pub fn resembles(&self, other: &Self) -> bool {
        self.pixel_hash == other.pixel_hash
            || self.file_hashes.iter().any(|hash| other.file_hashes.contains(hash))
            || self
                .perceptual_hash
                .zip(other.perceptual_hash)
                .is_some_and(|(a, b)| (a ^ b).count_ones() <= MAX_HAMMING_DISTANCE)
    }
}

impl fmt::Display for ContentKey {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "pixels:{}", hex::encode(self.pixel_hash))?;
        self.file_hashes.iter().try_for_each(|hash| write!(formatter, " file:{}", hex::encode(hash)))?;
        self.perceptual_hash.iter().try_for_each(|hash| write!(formatter, " look:{hash:016x}"))
    }
}

impl FromStr for ContentKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (mut pixel_hash, mut file_hashes, mut perceptual_hash) = (None, Vec::new(), None);
        for part in text.split_whitespace() {
            match part.split_once(':') {
                Some(("pixels", digits)) => pixel_hash = Some(ContentHash::from_hex(digits)?),
                Some(("file", digits)) => file_hashes.push(ContentHash::from_hex(digits)?),
                Some(("look", digits)) => perceptual_hash = Some(u64::from_str_radix(digits, 16)?),
                _ => bail!("`{part}` is no hash"),
            }
        }
        Ok(Self { pixel_hash: pixel_hash.context("it has no pixel hash")?, file_hashes, perceptual_hash })
    }
}
