//! The metadata of one sidecar, or of one block inside a photo.

use super::dates::CaptureTime;
use super::keywords::Keywords;
use super::location::Location;
use super::regions::StoredRegions;

/// Placeholders such as zero dates are `None`.
#[derive(Default)]
pub struct Source {
    /// When the photo was taken, in order of precedence.
    pub original_times: Vec<CaptureTime>,
    /// When the file was created. For a scan, that is not when the photo was taken.
    pub digitized_time: Option<CaptureTime>,
    pub gps_time: Option<CaptureTime>,
    /// When a camera last wrote the file.
    pub modified_time: Option<CaptureTime>,
    pub position: Option<(f64, f64)>,
    pub location: Location,
    pub camera: Option<String>,
    pub lens: Option<String>,
    pub title: Option<String>,
    pub caption: Option<String>,
    pub rating: Option<i8>,
    pub exposure_seconds: Option<f64>,
    pub f_number: Option<f64>,
    pub iso: Option<f64>,
    pub flash: Option<bool>,
    pub focal_length_mm: Option<f64>,
    /// Apple's, which the two files of a Live Photo share.
    pub content_identifier: Option<String>,
    pub orientation: Option<u8>,
    /// Whether the stored image is wider than it is high, according to this source.
    pub is_landscape: Option<bool>,
    pub keywords: Keywords,
    pub regions: StoredRegions,
    pub rejections: Vec<String>,
    /// Takeout marks the photo as being in the bin.
    pub is_trashed: bool,
    /// The fields that were skipped because their encoding is unknown.
    pub undecodable_fields: Vec<TextField>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum TextField {
    Title,
    Caption,
    Keywords,
}
