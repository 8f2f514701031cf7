//! Dates, captions and keywords, read through the binary.

use std::fs;

use exif::Tag;

use crate::support::Library;
use crate::support::photo::*;

#[test]
fn capture_time_follows_source_precedence() {
    let original = (Tag::DateTimeOriginal, "2019:07:21 23:06:38");
    let (modified, gps) = ((Tag::DateTime, "2015:01:02 03:04:05"), (Tag::GPSDateStamp, "2013:05:06"));
    // The file name, its EXIF tags, its sidecar's date, and the expected time.
    let cases = [
        ("utc.jpg", vec![original], "2019-07-22T07:06:38Z", "2019-07-21T23:06:38"),
        (
            "offset.jpg",
            vec![original, (Tag::OffsetTimeOriginal, "-08:00")],
            "2019-07-22T07:06:38Z",
            "2019-07-21T23:06:38",
        ),
        ("day.jpg", vec![original], "2019-07-21", "2019-07-21T23:06:38"),
        ("corrected.jpg", vec![original], "1985-03-02T10:00:00Z", "1985-03-02T10:00:00"),
        ("android.jpg", vec![(Tag::DateTimeDigitized, "2002:12:08 12:00:00"), gps], "", "2013-05-06T00:00:00"),
        ("camera.jpg", vec![(Tag::Make, "Canon"), modified], "", "2015-01-02T03:04:05"),
        ("editor.jpg", vec![modified], "", ""),
        ("IMG-20190714-WA0003.jpg", vec![(Tag::Make, "Canon"), modified], "", "2019-07-14T00:00:00"),
        ("IMG_20190714_101112.jpg", vec![original], "", "2019-07-21T23:06:38"),
    ];
    let library = Library::new();
    for ((name, tags, sidecar_date, _), seed) in cases.iter().zip(0..) {
        edit_file(&library.add_photo(name, &draw_plain(GREY, seed)), |jpeg| insert_exif(jpeg, tags));
        let sidecar = build_attribute_xmp(&format!("photoshop:DateCreated='{sidecar_date}'"));
        fs::write(library.resolve_path(format!("{name}.xmp")), sidecar).unwrap();
    }
    library.index_photos();
    for (name, _, _, expected) in cases {
        assert_eq!(
            library.query_rows(&format!("SELECT taken_at FROM photos WHERE path LIKE '%/{name}'")),
            [expected],
            "{name}"
        );
    }
}

#[test]
fn iptc_in_an_unknown_encoding_is_reported_until_the_encoding_is_set() {
    let index_with_settings = |settings| {
        let library = Library::new();
        library.write_config(&[], settings);
        let datasets: [(u8, &[u8]); 2] = [(25, b"\xec\xee\xf0\xe5"), (25, b"boat")];
        edit_file(&library.add_photo("a.jpg", &draw_plain(GREY, 1)), |jpeg| insert_iptc(jpeg, &datasets));
        library.index_photos();
        let problems = library.query_rows("SELECT path FROM problems WHERE reason LIKE '%metadata.legacy_encoding%'");
        [library.query_rows("SELECT concept FROM labels ORDER BY 1"), problems].concat()
    };
    assert_eq!(index_with_settings(""), ["boat", "a.jpg"]);
    assert_eq!(index_with_settings("metadata.legacy_encoding = 'windows-1251'"), ["boat", "море"]);

    let library = Library::new();
    library.write_config(&[], "metadata.legacy_encoding = 'klingon'");
    assert!(library.run_failing_command(&["index", "."]).contains("unknown encoding \"klingon\""));
}

#[test]
fn keyword_over_the_length_limit_is_reported() {
    let library = Library::new();
    library.add_photo("a.png", &draw_plain(GREY, 1));
    library.write_sidecar("a.png", &["boat", &"x".repeat(201), &"y".repeat(200)], None);
    library.index_photos();
    assert_eq!(library.query_rows("SELECT length(concept) FROM labels ORDER BY 1"), ["4", "200"]);
    assert_eq!(library.query_rows("SELECT path FROM problems WHERE reason LIKE '%201 characters%200'"), ["a.png.xmp"]);
}

#[test]
fn sidecar_applies_only_to_declared_extension() {
    let library = Library::new();
    library.add_photo("a.jpg", &draw_plain(GREY, 1));
    library.add_photo("a.png", &draw_plain(GREY, 2));
    let sidecar = build_attribute_xmp("tiff:Orientation='6' photoshop:SidecarForExtension='JPEG' dc:subject='boat'");
    fs::write(library.resolve_path("a.xmp"), sidecar).unwrap();
    library.index_photos();
    assert_eq!(library.query_rows("SELECT path, width, height FROM photos ORDER BY 1"), ["a.jpg|48|64", "a.png|64|48"]);
    assert_eq!(library.query_rows("SELECT path, concept FROM labels"), ["a.jpg|boat"]);
}
