//! Annotations and keywords that the user deletes in another program.

use super::*;
use crate::metadata::namespaces::{DARKTABLE, EXIF};

/// darktable's timestamps for the years 2020 and 2999, in microseconds since the year 1.
const EARLIER_IMPORT: &str = "63713433600000000";
const LATER_IMPORT: &str = "94607000000000000";

impl Photo {
    fn add_darktable_properties(&self, import_timestamp: &str) {
        self.set_property(Schema::new(DARKTABLE, "darktable", "xmp_version"), &["5"]);
        self.set_property(Schema::new(DARKTABLE, "darktable", "import_timestamp"), &[import_timestamp]);
    }
}

#[test]
fn annotation_deleted_from_any_list_is_a_rejection() {
    for (list, item) in [(FLAT, "dog"), (LIGHTROOM, "photogloss|dog"), (DIGIKAM, "photogloss/dog")] {
        for concepts in [&["dog"][..], &["dog", "sky"]] {
            let mut photo = Photo::new(&build_bag("dc:subject", &["mine"]), None);
            photo.options.flat_keywords = list == FLAT;
            photo.write_concepts(concepts);
            photo.edit_list(list, &[item], &[]);
            assert_eq!([photo.read_metadata().rejections, photo.read_labels()], [["dog"], ["mine"]], "{item}");
            photo.write_concepts(&concepts[1..]);
            assert!(!photo.read_text().contains("dog"));
        }
    }
}

#[test]
fn restored_or_deleted_sidecar_rejects_nothing() {
    let photo = Photo::new("", None);
    photo.write_concepts(&["dog"]);
    let backup = photo.read_text();
    photo.write_concepts(&["dog", "sky"]);
    fs::write(&photo.sidecar, backup).unwrap();
    assert_eq!(photo.read_metadata().rejections, [""; 0]);
    fs::remove_file(&photo.sidecar).unwrap();
    assert_eq!(photo.read_metadata().rejections, [""; 0]);
}

#[test]
fn annotation_replaced_by_the_users_keyword_is_not_a_rejection() {
    let photo = Photo::new("", None);
    photo.write_concepts(&["dog", "sky"]);
    photo.edit_list(DIGIKAM, &["photogloss/dog"], &["Pets/dog"]);
    assert_eq!([photo.read_metadata().rejections, photo.read_labels()].concat(), ["Pets>dog"]);
}

#[test]
fn only_annotations_that_the_editor_loaded_can_be_rejected() {
    // The list that the editor saves, darktable's import time if it is the editor, and the rejections.
    let cases = [
        (DIGIKAM, &["mine"][..], None, &[][..]),
        (DIGIKAM, &["photogloss/dog", "photogloss/sky", "mine"], None, &[]),
        (DIGIKAM, &["photogloss/sky", "mine"], None, &["dog"]),
        (DIGIKAM, &["photogloss/dog", "photogloss/sky"], None, &["cat"]),
        (LIGHTROOM, &[], Some(EARLIER_IMPORT), &[]),
        (LIGHTROOM, &["photogloss|dog", "photogloss|sky"], Some(EARLIER_IMPORT), &[]),
        (LIGHTROOM, &["photogloss|cat", "photogloss|sky"], Some(EARLIER_IMPORT), &["dog"]),
        (LIGHTROOM, &["photogloss|dog", "photogloss|sky"], Some(LATER_IMPORT), &["cat"]),
    ];
    for (list, items, import_timestamp, expected) in cases {
        let photo = Photo::new("", None);
        photo.write_concepts(&["dog", "sky"]);
        photo.write_concepts(&["cat", "dog", "sky"]);
        photo.set_property(list.schema, items);
        import_timestamp.into_iter().for_each(|timestamp| photo.add_darktable_properties(timestamp));
        assert_eq!(photo.read_metadata().rejections, expected, "{items:?}");
    }
}

#[test]
fn editor_that_loaded_one_write_does_not_reject_the_next() {
    let photo = Photo::new("", None);
    photo.write_concepts(&["dog", "sky"]);
    photo.write_concepts(&["cat", "dog", "sky"]);
    photo.set_property(DIGIKAM.schema, &["photogloss/sky"]);
    assert_eq!(photo.read_metadata().rejections, ["dog"]);
}

#[test]
fn digikam_saving_a_stale_database_rejects_nothing() {
    let original = build_xmp("", "").replace("<x:xmpmeta", "<x:xmpmeta x:xmptk='XMP Core 4.4.0-Exiv2'");
    let photo = Photo::new("", Some(&original));
    photo.write_concepts(&["dog"]);
    photo.set_property(Schema::new(EXIF, "exif", "ExifVersion"), &["0220"]);
    photo.set_property(DIGIKAM.schema, &[]);
    assert_eq!(photo.read_metadata().rejections, ["dog"], "Immich changes only digiKam's list");
    photo.set_property(LIGHTROOM.schema, &[]);
    assert_eq!(photo.read_metadata().rejections, [""; 0]);
}

#[test]
fn users_keyword_deleted_from_one_list_stops_being_a_label() {
    let lists = build_bag("dc:subject", &["Rome"])
        + &build_bag("lr:hierarchicalSubject", &["Places|Rome"])
        + &build_bag("digiKam:TagsList", &["Places/Rome"]);
    for (list, item) in [(FLAT, "Rome"), (LIGHTROOM, "Places|Rome"), (DIGIKAM, "Places/Rome")] {
        for photo in [Photo::new(&lists, None), Photo::new("", Some(&build_xmp("", &lists)))] {
            photo.write_concepts(&["dog"]);
            photo.edit_list(list, &[item], &[]);
            assert_eq!(photo.read_labels(), [""; 0], "{item}");
            photo.write_concepts(&["sky"]);
            photo.write_concepts(&[]);
        }
    }
}

#[test]
fn deleted_keyword_can_be_added_again() {
    let photo = Photo::new("", Some(&build_xmp("", &build_bag("dc:subject", &["Rome"]))));
    photo.write_concepts(&["dog"]);
    photo.edit_list(DIGIKAM, &["Rome"], &[]);
    photo.write_concepts(&["dog"]);
    photo.edit_list(DIGIKAM, &[], &["Rome"]);
    assert_eq!(photo.read_labels(), ["Rome"]);
    photo.write_concepts(&["dog"]);
}

#[test]
fn annotation_flattened_into_the_photo_is_not_a_label() {
    let mut photo = Photo::new("", None);
    photo.write_concepts(&["dog"]);
    photo.embedded = build_xmp("", &build_bag("dc:subject", &["dog", "mine"]));
    assert_eq!(photo.read_labels(), ["mine"]);
    photo.write_concepts(&["sky"]);
}
