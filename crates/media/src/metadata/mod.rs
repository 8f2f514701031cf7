//! The metadata of a photo and its sidecars. Each format has a reader that fills a [`Source`], and
//! [`read_photo_metadata`] merges the sources in the order of precedence that `docs/keywords.md` gives.

pub mod blocks;
mod captions;
mod dates;
pub mod descriptive;
mod exif;
mod iptc;
pub mod keywords;
mod location;
pub mod namespaces;
pub mod notes;
mod options;
pub mod packet;
pub mod property;
pub mod regions;
pub mod sidecar;
mod source;
mod takeout;
#[cfg(test)]
pub mod tests;
mod values;
mod video;
mod xmp;

use std::path::{Path, PathBuf};

use jiff::civil::DateTime;
use serde::{Deserialize, Serialize};

use super::EmbeddedMetadata;
use blocks::{Blocks, Sources};
use dates::CaptureTime;
use keywords::{Keywords, flatten_paths, fold_name};
pub use location::Location;
pub use options::Options;
pub use regions::Region;
use source::{Source, TextField};
pub(crate) use values::parse_number;
use video::VideoTags;
pub(crate) use video::find_avchd_time;

/// The maximum length of a concept name, in characters.
pub const MAX_KEYWORD_LENGTH: usize = 200;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Metadata {
    /// Local time, as in `2020-05-04T18:39:11`.
    pub taken_at: Option<String>,
    /// How far `taken_at` is ahead of UTC, if the file says so.
    pub utc_offset_seconds: Option<i32>,
    /// A video's time as it is stored, if that may be either UTC or local time. `taken_at` is then a guess.
    pub ambiguous_time: Option<String>,
    /// The camera's maker is known to store local time there.
    pub is_probably_local_time: bool,
    /// Apple's, which the two files of a Live Photo share.
    pub content_identifier: Option<String>,
    pub latitude: Option<f64>,
    pub longitude: Option<f64>,
    pub location: Location,
    pub camera: Option<String>,
    pub lens: Option<String>,
    pub title: Option<String>,
    pub caption: Option<String>,
    /// 1 to 5 stars, 0 for unrated and -1 for rejected.
    pub rating: Option<i8>,
    pub exposure_seconds: Option<f64>,
    pub f_number: Option<f64>,
    pub iso: Option<f64>,
    pub flash: Option<bool>,
    pub focal_length_mm: Option<f64>,
    /// A person's keywords, never a program's. Each is a path from root to leaf; a flat keyword has one name.
    pub keywords: Vec<Vec<String>>,
    pub regions: Vec<Region>,
    /// The annotations that the user has deleted from a sidecar since photogloss wrote it.
    pub rejections: Vec<String>,
    /// A sidecar's `tiff:Orientation`, from 1 to 8, where it replaces the orientation in the photo.
    pub orientation_override: Option<u8>,
    /// Takeout marks the photo as being in the bin.
    pub is_trashed: bool,
    /// A sidecar is left out because of an I/O error, which may be transient.
    pub is_incomplete: bool,
}

/// Returns the metadata of the photo at `path`, and the files that could not be read in full, each with the reason.
/// `sidecars` are in order of precedence. A file that cannot be read does not affect the other sources.
pub fn read_photo_metadata(
    path: &Path,
    embedded: &EmbeddedMetadata,
    sidecars: &[PathBuf],
    options: &Options,
) -> (Metadata, Vec<(PathBuf, String)>) {
    let mut sidecar_sources = Vec::new();
    let (mut problems, mut is_incomplete) = (Vec::new(), false);
    for sidecar in sidecars {
        match sidecar::read_source(sidecar, path, embedded.orientation) {
            Ok(source) => {
                problems.extend(check_keyword_length(&source).map(|reason| (sidecar.clone(), reason)));
                sidecar_sources.push(source);
            }
            Err(error) => {
                is_incomplete |= super::is_os_error(&error);
                problems.push((sidecar.clone(), format!("{error:#}")));
            }
        }
    }
    let blocks = Blocks::new(embedded, options);
    let own = blocks.read_sources();
    let metadata = Metadata { is_incomplete, ..merge_sources(path, embedded, &sidecar_sources, &own) };

    let mut reasons = blocks.problems;
    reasons.extend(check_keyword_length(&own.xmp).into_iter().chain(check_encoding(&own, &metadata)));
    problems.extend((!reasons.is_empty()).then(|| (path.into(), reasons.join("; "))));
    (metadata, problems)
}

fn merge_sources(path: &Path, embedded: &EmbeddedMetadata, sidecars: &[Source], own: &Sources) -> Metadata {
    // EXIF takes precedence for what the camera measured, and XMP for what a person entered.
    let measured: Vec<_> = sidecars.iter().chain([&own.exif, &own.xmp, &own.iptc]).collect();
    let entered: Vec<_> = sidecars.iter().chain([&own.xmp, &own.iptc, &own.exif]).collect();

    let keywords = sidecars.iter().chain([&own.xmp]).map(|source| source.keywords.clone()).reduce(Keywords::inherit);
    let keywords = keywords.unwrap_or_default().list_labels();
    // A user who replaces an annotation with the same keyword of their own has confirmed it.
    let label_names = flatten_paths(&keywords);
    let rejections = sidecars.iter().flat_map(|source| &source.rejections);
    let orientation_override = find_orientation_override(path, embedded, sidecars, own);
    let orientation = orientation_override.unwrap_or(embedded.orientation);
    let mut regions = entered.iter().map(|source| source.regions.apply_orientation(orientation));
    let position = measured.iter().find_map(|source| source.position);
    let time = select_capture_time(path, embedded, &measured);
    let ambiguous_time = time.and_then(|time| find_ambiguous_time(path, embedded, time, &own.exif));
    let is_local = embedded.video_tags.as_ref().is_some_and(|tags| VideoTags(tags).is_from_local_time_maker())
        && ambiguous_time == own.exif.digitized_time.map(CaptureTime::get_clock);
    let local_time = ambiguous_time.filter(|_| is_local).or(time.and_then(CaptureTime::get_local_time));
    let utc_time = measured.iter().find_map(|source| source.gps_time);
    Metadata {
        taken_at: local_time.map(|time| time.to_string()),
        utc_offset_seconds: time.and_then(|time| time.find_utc_offset(utc_time)),
        ambiguous_time: ambiguous_time.map(|time| time.to_string()),
        is_probably_local_time: is_local,
        content_identifier: own.exif.content_identifier.clone(),
        latitude: position.map(|(latitude, _)| latitude),
        longitude: position.map(|(_, longitude)| longitude),
        camera: measured.iter().find_map(|source| source.camera.clone()),
        lens: measured.iter().find_map(|source| source.lens.clone()),
        location: Location::select_first(entered.iter().map(|source| source.location.clone())),
        exposure_seconds: measured.iter().find_map(|source| source.exposure_seconds),
        f_number: measured.iter().find_map(|source| source.f_number),
        iso: measured.iter().find_map(|source| source.iso),
        flash: measured.iter().find_map(|source| source.flash),
        focal_length_mm: measured.iter().find_map(|source| source.focal_length_mm),
        title: entered.iter().find_map(|source| source.title.clone()),
        caption: entered.iter().find_map(|source| source.caption.clone()),
        rating: entered.iter().find_map(|source| source.rating),
        regions: regions.find(|regions| !regions.is_empty()).unwrap_or_default(),
        rejections: rejections.filter(|name| !label_names.contains(&fold_name(name))).cloned().collect(),
        keywords,
        orientation_override,
        is_trashed: sidecars.iter().any(|source| source.is_trashed),
        is_incomplete: false,
    }
}

fn select_capture_time(path: &Path, embedded: &EmbeddedMetadata, sources: &[&Source]) -> Option<CaptureTime> {
    let mut candidates: Vec<_> = sources.iter().flat_map(|source| source.original_times.clone()).collect();
    candidates.extend(sources.iter().filter_map(|source| source.digitized_time));
    candidates.extend(sources.iter().filter_map(|source| source.gps_time));
    candidates.extend(embedded.png_creation_time.as_deref().and_then(dates::parse_png_time));
    candidates.extend(parse_path_time(path));
    candidates.extend(sources.iter().filter_map(|source| source.modified_time));
    dates::select_time(&candidates)
}

fn parse_path_time(path: &Path) -> Option<CaptureTime> {
    dates::parse_file_name(&path.file_stem()?.to_string_lossy())
}

/// Programs copy a container's time into a sidecar without its zone, so that copy is as ambiguous as the original.
fn find_ambiguous_time(path: &Path, embedded: &EmbeddedMetadata, time: CaptureTime, tags: &Source) -> Option<DateTime> {
    let has_same_clock = |other: CaptureTime| other.get_clock() == time.get_clock();
    let is_copy = tags.digitized_time.is_some_and(|other| other.is_always_utc() && has_same_clock(other))
        && !tags.original_times.iter().copied().chain(parse_path_time(path)).any(has_same_clock);
    (embedded.video_tags.is_some() && (time.is_always_utc() || is_copy)).then_some(time.get_clock())
}

/// Returns the orientation of the first sidecar that has one, if it records a rotation by the user.
fn find_orientation_override(
    path: &Path,
    embedded: &EmbeddedMetadata,
    sidecars: &[Source],
    own: &Sources,
) -> Option<u8> {
    let source = sidecars.iter().find(|source| source.orientation.is_some() && embedded.video_tags.is_none())?;
    // Programs copy any of the photo's orientation fields into a sidecar, even one that its container overrides.
    let is_copy = [Some(embedded.orientation), own.exif.orientation, own.xmp.orientation].contains(&source.orientation);
    // The decoders of these formats return upright pixels, so programs write 1 for a photo that nobody rotated.
    let is_decoded_upright = sidecar::is_decoded_upright(path);
    // The sidecar was written for other pixels: a raw file's, or those before a lossless rotation.
    let is_stale = source.is_landscape.zip(own.exif.is_landscape).is_some_and(|(sidecar, photo)| sidecar != photo);
    source.orientation.filter(|&orientation| !(is_copy || is_stale || (is_decoded_upright && orientation == 1)))
}

fn check_keyword_length(source: &Source) -> Option<String> {
    let region_names = source.regions.apply_orientation(1).into_iter().map(|region| region.name);
    let mut names = source.keywords.list_labels().into_iter().flatten().chain(region_names);
    let name = names.find(|name| name.chars().count() > MAX_KEYWORD_LENGTH)?;
    let length = name.chars().count();
    Some(format!(
        "keyword \"{name:.30}…\" was skipped: it has {length} characters; the maximum is {MAX_KEYWORD_LENGTH}"
    ))
}

/// Reports text in an unknown encoding, unless another source has the same field.
fn check_encoding(own: &Sources, metadata: &Metadata) -> Option<String> {
    let is_lost = |field: &TextField| match field {
        TextField::Title => metadata.title.is_none(),
        TextField::Caption => metadata.caption.is_none(),
        TextField::Keywords => true,
    };
    own.iptc.undecodable_fields.iter().chain(&own.exif.undecodable_fields).any(is_lost).then(|| {
        "IPTC or EXIF text that is not UTF-8 was skipped; set metadata.legacy_encoding, for example to \"windows-1252\""
            .into()
    })
}
