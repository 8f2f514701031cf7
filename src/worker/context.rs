//! What a plugin is told about a photo besides its pixels.

use std::path::Path;

use photogloss_media::metadata::Metadata;
use photogloss_sdk::{Capture, Finding};
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::database::{PictureMetadata, Root, TextLine};
use crate::platform::hashing::compute_fingerprint;
use crate::platform::path_text::path_to_text;

/// The descriptor name under which a later stage gets the photo's annotations.
pub const ANNOTATIONS: &str = "annotations";

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct PhotoContext {
    /// Keywords, title, caption, directory names, file name and plugins' text lines, one per line.
    pub text: String,
    pub capture: Capture,
    pub metadata: Vec<(String, String)>,
    /// In the database's text form. A synthetic photo has none.
    pub path: Option<String>,
    /// The results of earlier stages, each with its descriptor's name.
    pub findings: Vec<(String, Finding)>,
}

impl PhotoContext {
    /// Uses only the directory names below the root, since those above it are the same for every photo.
    pub fn new(metadata: &PictureMetadata, text_lines: &[TextLine], roots: &[Root]) -> Self {
        let PictureMetadata { path, keywords, title, caption, capture, taken_at, camera, rating } = metadata;
        let relative_path = roots.iter().find_map(|root| path.strip_prefix(&root.path).ok()).unwrap_or(Path::new(""));
        let names: Vec<String> =
            relative_path.with_extension("").iter().map(|name| name.to_string_lossy().into()).collect();
        let lines = keywords.iter().flatten().chain(title).chain(caption).chain(&names);
        let lines = lines.chain(text_lines.iter().map(|line| &line.text));
        let rating = rating.map(|rating| rating.to_string());
        let fields =
            [("title", title), ("caption", caption), ("taken_at", taken_at), ("camera", camera), ("rating", &rating)];
        let fields = fields.into_iter().filter_map(|(key, value)| Some((key, value.as_ref()?)));
        let fields = fields.chain(keywords.iter().flatten().map(|keyword| ("keyword", keyword)));
        Self {
            text: lines.map(String::as_str).collect::<Vec<_>>().join("\n").nfc().collect(),
            capture: *capture,
            metadata: fields.map(|(key, value)| (key.into(), value.clone())).collect(),
            path: Some(path_to_text(path)),
            findings: Vec::new(),
        }
    }

    /// Changes when the features that depend on metadata must be computed again.
    pub fn compute_hash(&self) -> i64 {
        compute_fingerprint(&(&self.text, self.capture, &self.metadata))
    }

    pub fn extract_capture(metadata: &Metadata) -> Capture {
        let taken_at = metadata.taken_at.as_ref().and_then(|time| time.parse::<jiff::civil::DateTime>().ok());
        let or_nan = |value: Option<f64>| value.unwrap_or(f64::NAN);
        Capture {
            hour: or_nan(taken_at.map(|time| f64::from(time.hour()) + f64::from(time.minute()) / 60.0)),
            day_of_year: or_nan(taken_at.map(|time| time.day_of_year().into())),
            latitude: or_nan(metadata.latitude),
            longitude: or_nan(metadata.longitude),
            exposure_seconds: or_nan(metadata.exposure_seconds),
            f_number: or_nan(metadata.f_number),
            iso: or_nan(metadata.iso),
            flash: or_nan(metadata.flash.map(f64::from)),
            focal_length_mm: or_nan(metadata.focal_length_mm),
        }
    }
}
