//! What the first stage's annotations say about a photo's faces.

use photogloss_model_runtime::list_annotations;
use photogloss_sdk::Photo;

/// Concepts of the built-in vocabulary that depict faces. `sculpture` includes `statue`.
const DEPICTION_CONCEPTS: [&str; 11] = [
    "sculpture",
    "painting",
    "drawing",
    "mural",
    "poster",
    "cartoon",
    "doll",
    "action figure",
    "figurine",
    "mannequin",
    "money",
];
const CROWD_CONCEPTS: [&str; 2] = ["crowd", "class photo"];

/// The vocabulary annotates `person` whenever it annotates a kind of person or of group photo.
pub fn shows_people(photo: &Photo) -> bool {
    list_annotations(photo).any(|name| name == "person")
}

pub fn shows_crowd(photo: &Photo) -> bool {
    list_annotations(photo).any(|name| CROWD_CONCEPTS.contains(&name))
}

/// Annotations have no boxes, so a photo that also shows people keeps all of its faces.
pub fn shows_only_depictions(photo: &Photo) -> bool {
    !shows_people(photo) && list_annotations(photo).any(|name| DEPICTION_CONCEPTS.contains(&name))
}

#[cfg(test)]
mod tests {
    use photogloss_sdk::Finding;

    use super::*;

    #[test]
    fn depiction_counts_only_in_annotations_and_without_people() {
        let classify_tags = |descriptor: &str, names: &[&str]| {
            let create_tag = |&name: &&str| Finding::Tag { name: name.into(), confidence: 0.9, rect: None };
            let findings: Vec<_> = names.iter().map(|name| (descriptor.to_owned(), create_tag(name))).collect();
            shows_only_depictions(&Photo { findings: &findings, ..Photo::default() })
        };
        assert!(classify_tags("annotations", &["park", "sculpture"]));
        assert!(!classify_tags("annotations", &["sculpture", "person"]));
        assert!(!classify_tags("annotations", &["park"]));
        assert!(!classify_tags("note-tags", &["sculpture"]));
    }
}
