//! Limits on a photo's file size, pixel count and decoding memory.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::Size;

/// The `[limits]` table of the configuration. Each limit is checked before the allocation that it bounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Limits {
    pub max_file_megabytes: u64,
    pub max_megapixels: u64,
    pub max_decode_megabytes: u64,
}

const MEGA: u64 = 1_000_000;

pub(super) fn count_pixels((width, height): Size) -> u64 {
    u64::from(width) * u64::from(height)
}

/// A test checks that `config.toml` has the same values.
impl Default for Limits {
    fn default() -> Self {
        Self { max_file_megabytes: 2000, max_megapixels: 500, max_decode_megabytes: 700 }
    }
}

impl Limits {
    pub(super) fn check_file_size(self, byte_count: u64) -> Result<()> {
        let (megabytes, limit) = (byte_count.div_ceil(MEGA), self.max_file_megabytes);
        ensure!(
            megabytes <= limit,
            "the file has {megabytes} MB, over the limit of {limit}; raise limits.max_file_megabytes to read it"
        );
        Ok(())
    }

    pub(super) fn check_dimensions(self, size @ (width, height): Size) -> Result<()> {
        let (megapixels, limit) = (count_pixels(size).div_ceil(MEGA), self.max_megapixels);
        ensure!(megapixels > 0, "the picture has no pixels ({width}×{height})");
        ensure!(
            megapixels <= limit,
            "the picture has {megapixels} megapixels ({width}×{height}), over the limit of {limit}; \
             raise limits.max_megapixels to read it"
        );
        Ok(())
    }

    pub(super) fn check_decode_memory(self, byte_count: u64) -> Result<()> {
        let (megabytes, limit) = (byte_count.div_ceil(MEGA), self.max_decode_megabytes);
        ensure!(
            megabytes <= limit,
            "decoding the picture needs about {megabytes} MB of memory, over the limit of {limit}; \
             raise limits.max_decode_megabytes to read it"
        );
        Ok(())
    }
}
