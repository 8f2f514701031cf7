//! What a later stage knows of the first stage's annotations.

use photogloss_sdk::{Finding, Photo};

/// Returns the names of the photo's concepts.
pub fn list_annotations<'a>(photo: &Photo<'a>) -> impl Iterator<Item = &'a str> {
    photo.findings.iter().filter_map(|(descriptor, finding)| match finding {
        Finding::Tag { name, .. } if descriptor == "annotations" => Some(name.as_str()),
        _ => None,
    })
}
