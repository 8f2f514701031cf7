//! What `describe` is given, and where it answers.

use std::collections::BTreeMap;
use std::path::Path;

use crate::{Finding, Rect, Result};

/// Of `pixels`, `text` and `capture`, only the input that the requested descriptors declare is filled in.
#[derive(Clone, Copy, Default)]
pub struct Photo<'a> {
    /// Upright sRGB, row by row.
    pub pixels: &'a [[u8; 3]],
    pub width: usize,
    pub height: usize,
    /// Of the upright original.
    pub full_width: usize,
    pub full_height: usize,
    /// Keywords, title, caption, folders and file name, one a line.
    pub text: &'a str,
    pub capture: Capture,
    /// For reading only. A synthetic photo has none.
    pub path: Option<&'a Path>,
    /// The keys are `title`, `caption`, `taken_at`, `camera`, `rating`, and `keyword` once for each keyword.
    /// See [`crate::Descriptor::uses_metadata`].
    pub metadata: &'a [(String, String)],
    /// The results of lower stages, each with its descriptor's name. A photo's or block's vector is a region, and the
    /// photo's annotations are tags of the descriptor `annotations`.
    pub findings: &'a [(String, Finding)],
    /// The host's implementation of [`Photo::crop`].
    pub cropper: Option<&'a dyn Fn(Rect, u32) -> Result<Crop>>,
}

/// Upright sRGB, row by row.
pub struct Crop {
    pub pixels: Vec<[u8; 3]>,
    pub width: usize,
    pub height: usize,
}

impl Photo<'_> {
    /// Returns the pixels in `rect` from the original, shrunk until the longer side is at most `max_side` (1 to 4096).
    pub fn crop(&self, rect: Rect, max_side: u32) -> Result<Crop> {
        self.cropper.ok_or("a text or capture descriptor cannot crop")?(rect, max_side)
    }
}

/// How a photo was taken. NaN stands for unknown.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Capture {
    /// Local, 0 to 24.
    pub hour: f64,
    /// 1 to 366.
    pub day_of_year: f64,
    pub latitude: f64,
    pub longitude: f64,
    pub exposure_seconds: f64,
    pub f_number: f64,
    pub iso: f64,
    /// 1 if it fired, else 0.
    pub flash: f64,
    pub focal_length_mm: f64,
}

impl Default for Capture {
    fn default() -> Self {
        Self {
            hour: f64::NAN,
            day_of_year: f64::NAN,
            latitude: f64::NAN,
            longitude: f64::NAN,
            exposure_seconds: f64::NAN,
            f_number: f64::NAN,
            iso: f64::NAN,
            flash: f64::NAN,
            focal_length_mm: f64::NAN,
        }
    }
}

/// The answer for one photo. A descriptor that is left unset has nothing to say of it.
pub struct Features {
    wanted: u64,
    pub values: BTreeMap<usize, Vec<f32>>,
    pub findings: Vec<(usize, Finding)>,
}

impl Features {
    /// Bit `i` of `wanted` asks for descriptor `i`.
    pub fn new(wanted: u64) -> Self {
        Self { wanted, values: BTreeMap::new(), findings: Vec::new() }
    }

    pub fn wants(&self, descriptor: usize) -> bool {
        self.wanted >> descriptor & 1 == 1
    }

    /// Sets a descriptor's vectors, end to end. `compute` runs only if they are wanted.
    pub fn set(&mut self, descriptor: usize, compute: impl FnOnce() -> Vec<f32>) {
        if self.wants(descriptor) {
            self.values.insert(descriptor, compute());
        }
    }

    /// Adds a finding, which must suit the descriptor's scope.
    pub fn add(&mut self, descriptor: usize, finding: Finding) {
        if self.wants(descriptor) {
            self.findings.push((descriptor, finding));
        }
    }
}
