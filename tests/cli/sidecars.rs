use std::fs;

use crate::support::photo::*;
use crate::support::{Library, wait_until};

#[test]
fn annotations_are_written_and_removed_without_becoming_labels() {
    let library = Library::new();
    let photo = fs::read(library.add_photo("a.png", &draw_plain(RED, 1))).unwrap();
    library.add_photo("b.png", &draw_plain(BLUE, 2));
    library.add_photo("c.png", &draw_plain(YELLOW, 3));
    library.write_sidecar("b.png", &["Holiday"], Some("2020-02-02"));
    fs::write(library.resolve_path("c.png.xmp"), "<x:xmpmeta").unwrap();
    let read_file = |name| fs::read_to_string(library.resolve_path(name)).ok();
    let original = read_file("b.png.xmp");
    library.index_photos();
    assert_eq!(read_file("a.png.xmp"), None, "writing is opt-in");
    // The malformed sidecar makes the command fail, after it has processed the others.
    let count_changes = |flags: &[&str]| {
        let output = library.build_command(&[&["sidecars", "write"], flags].concat()).output().unwrap();
        assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains("1 photo"), "{output:?}");
        String::from_utf8_lossy(&output.stdout).lines().count()
    };
    assert_eq!(count_changes(&["--dry-run"]), 2);
    assert_eq!((read_file("a.png.xmp"), read_file("b.png.xmp")), (None, original.clone()));

    assert_eq!(count_changes(&[]), 2);
    assert!(read_file("a.png.xmp").unwrap().contains("photogloss|food|tomato"));
    assert!(read_file("b.png.xmp").is_some_and(|text| text.contains("|whale") && text.contains("Holiday")));
    assert_eq!(read_file("c.png.xmp").unwrap(), "<x:xmpmeta");
    assert_eq!(library.query_rows("SELECT path FROM problems ORDER BY 1"), ["c.png", "c.png.xmp"]);
    library.index_photos();
    assert_eq!(library.query_rows("SELECT path, concept FROM labels"), ["b.png|Holiday"]);
    assert_eq!(count_changes(&[]), 0);
    fs::remove_file(library.resolve_path("c.png.xmp")).unwrap();
    assert_eq!(library.run_json_command(&["sidecars", "write"]).len(), 1);

    library.run_command(&["sidecars", "remove"]);
    assert_eq!((read_file("a.png.xmp"), read_file("b.png.xmp")), (None, original));
    assert_eq!(fs::read(library.resolve_path("a.png")).unwrap(), photo);
    assert_eq!(library.count_toy_extractions(), 3);
}

#[test]
fn daemon_updates_sidecars_when_writing_is_enabled() {
    let library = Library::new();
    library.write_config(&[], "sidecars.write = true");
    library.add_photo("a.png", &draw_plain(RED, 1));
    let _daemon = library.start_daemon();
    let has_text =
        |keyword| fs::read_to_string(library.resolve_path("a.png.xmp")).unwrap_or_default().contains(keyword);
    wait_until("the sidecar is written", || has_text("photogloss|food|tomato"));
    library.run_command(&["label", "tomato", "a.png", "--no"]);
    library.run_command(&["label", "Mine", "a.png"]);
    wait_until("the sidecar matches the labels", || has_text("photogloss|Mine") && !has_text("tomato"));
    assert_eq!(library.query_rows("SELECT DISTINCT origin FROM labels"), ["user"]);
}

#[test]
fn changed_orientation_recomputes_features() {
    let library = Library::new();
    let path = library.add_photo("a.jpg", &draw_block(RED, 0, 1));
    library.index_photos();
    let exif = b"\xff\xe1\0\x22Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
    let jpeg = fs::read(&path).unwrap();
    fs::write(&path, [&jpeg[..2], exif, &jpeg[2..]].concat()).unwrap();
    library.index_photos();
    assert_eq!(library.query_rows("SELECT width, height FROM photos"), ["48|64"]);
    assert_eq!(library.count_toy_extractions(), 2);
}

#[test]
fn new_sidecar_has_the_photos_current_metadata() {
    let library = Library::new();
    let path = library.add_photo("a.jpg", &draw_plain(RED, 1));
    let jpeg = insert_iptc(&fs::read(&path).unwrap(), &[(80, b"Ada"), (90, b"Rome")]);
    for rating in ["4", "2"] {
        fs::write(&path, embed_xmp(&jpeg, &build_attribute_xmp(&format!("xmp:Rating='{rating}'")))).unwrap();
        library.index_photos();
        assert_eq!(library.query_rows("SELECT rating FROM photos"), [rating]);
        library.run_command(&["sidecars", "write"]);
        let text = fs::read_to_string(library.resolve_path("a.jpg.xmp")).unwrap();
        for expected in [&format!("<xmp:Rating>{rating}<"), "<rdf:li>Ada<", "<photoshop:City>Rome<"] {
            assert!(text.contains(expected), "{expected}: {text}");
        }
    }
    library.run_command(&["sidecars", "remove"]);
    assert!(!library.resolve_path("a.jpg.xmp").exists());
}

#[test]
fn flat_keywords_are_written_to_dc_subject_and_are_not_labels() {
    let library = Library::new();
    library.add_photo("a.png", &draw_plain(RED, 1));
    library.write_sidecar("a.png", &["Holiday"], None);
    let read_sidecar = || fs::read_to_string(library.resolve_path("a.png.xmp")).unwrap();
    let original = read_sidecar();
    for is_flat in [true, false, true] {
        library.write_config(&[], &format!("sidecars.flat_keywords = {is_flat}"));
        library.index_photos();
        library.run_command(&["sidecars", "write"]);
        assert_eq!(read_sidecar().contains("<rdf:li>tomato</rdf:li><rdf:li>photogloss</rdf:li>"), is_flat);
        library.index_photos();
        assert_eq!(library.query_rows("SELECT concept FROM labels"), ["Holiday"]);
    }
    library.run_command(&["sidecars", "remove"]);
    assert_eq!(read_sidecar(), original);
}
