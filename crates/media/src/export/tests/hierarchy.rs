//! Annotations that are written below their ancestors.

use super::*;

const BEAGLE: [&str; 4] = ["animal", "animal > dog", "animal > dog > beagle", "sky"];

#[test]
fn hierarchies_get_only_the_most_specific_paths() {
    let mut photo = Photo::new("", None);
    photo.options.flat_keywords = true;
    photo.write_concepts(&BEAGLE);
    assert_eq!(photo.read_items(LIGHTROOM), ["photogloss|animal|dog|beagle", "photogloss|sky"]);
    assert_eq!(photo.read_items(DIGIKAM), ["photogloss/animal/dog/beagle", "photogloss/sky"]);
    assert_eq!(photo.read_items(FLAT), ["animal", "beagle", "dog", "sky", "photogloss"]);
    photo.edit_list(FLAT, &["dog"], &[]);
    assert_eq!(photo.read_metadata().rejections, ["dog"]);
}

#[test]
fn deleted_path_rejects_only_its_leaf_and_leaves_no_flattened_label() {
    let photo = Photo::new("", None);
    photo.write_concepts(&BEAGLE);
    photo.edit_list(FLAT, &[], &["animal", "dog", "beagle", "sky"]);
    photo.edit_list(DIGIKAM, &["photogloss/animal/dog/beagle"], &[]);
    photo.edit_list(LIGHTROOM, &["photogloss|animal|dog|beagle"], &[]);
    assert_eq!([photo.read_metadata().rejections, photo.read_labels()].concat(), ["beagle"]);
    photo.write_concepts(&["animal > dog", "sky"]);
    assert_eq!(photo.read_items(DIGIKAM), ["photogloss/animal/dog", "photogloss/sky"]);
}

#[test]
fn editor_that_saves_outdated_paths_rejects_nothing() {
    // The editor loads the first write, and saves its list after the last.
    for writes in [
        &[&["animal", "dog", "sky"][..], &["animal > dog", "sky"]][..],
        &[&["animal > dog", "sky"], &BEAGLE],
        &[&BEAGLE, &["animal > dog > beagle", "sea", "sky"], &["animal > dog", "sea", "sky"]],
    ] {
        let photo = Photo::new("", None);
        photo.write_concepts(writes[0]);
        let items = photo.read_items(DIGIKAM);
        for concepts in &writes[1..] {
            photo.write_concepts(concepts);
        }
        photo.set_property(DIGIKAM.schema, &items.iter().map(String::as_str).collect::<Vec<_>>());
        assert_eq!(photo.read_metadata().rejections, [""; 0], "{writes:?}");
    }
}
