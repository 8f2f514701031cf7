//! Labels derived from sidecar edits, and cleanup of orphaned sidecars.

use std::fs;

use crate::support::photo::*;
use crate::support::{Library, wait_until};

const LABELS_QUERY: &str = "SELECT path, concept, present FROM labels ORDER BY 1, 2";

fn read_sidecar(library: &Library) -> String {
    fs::read_to_string(library.resolve_path("a.png.xmp")).unwrap_or_default()
}

/// As Immich does, this changes only `digiKam:TagsList`.
fn delete_tag(library: &Library, name: &str) {
    let (text, item) = (read_sidecar(library), format!("<rdf:li>photogloss/{name}</rdf:li>"));
    assert!(text.contains(&item), "{text}");
    fs::write(library.resolve_path("a.png.xmp"), text.replace(&item, "")).unwrap();
}

#[test]
fn deleted_tag_is_a_rejection_before_any_write() {
    for command in [&["index"][..], &["sidecars", "write"], &["sidecars", "remove"]] {
        let library = Library::new();
        library.add_photo("a.png", &draw_plain(RED, 1));
        library.index_photos();
        library.run_command(&["sidecars", "write"]);
        delete_tag(&library, "food/tomato");
        library.run_command(command);
        assert_eq!(library.query_rows(LABELS_QUERY), ["a.png|tomato|0"], "{command:?}");
        library.run_command(&["label", "tomato", "--clear", "a.png"]);
        library.run_command(&["learn"]);
        library.run_command(&["sidecars", "write"]);
        library.index_photos();
        assert!(
            library.query_rows(LABELS_QUERY).is_empty() && read_sidecar(&library).contains("photogloss/food/tomato"),
            "{command:?}"
        );
    }
}

#[test]
fn daemon_stores_rejection_and_later_label_overrides_it() {
    let library = Library::new();
    library.write_config(&[], "sidecars.write = true");
    library.add_photo("a.png", &draw_plain(RED, 1));
    let _daemon = library.start_daemon();
    wait_until("the sidecar is written", || read_sidecar(&library).contains("tomato"));
    delete_tag(&library, "food/tomato");
    wait_until("the tag is removed from every list", || !read_sidecar(&library).contains("|tomato"));
    assert_eq!(library.query_rows(LABELS_QUERY), ["a.png|tomato|0"]);
    library.run_command(&["label", "tomato", "a.png"]);
    wait_until("the tag is restored", || read_sidecar(&library).contains("photogloss/food/tomato"));
    library.index_photos();
    assert_eq!(library.query_rows(LABELS_QUERY), ["a.png|tomato|1"]);
}

#[test]
fn deleted_or_restored_sidecar_rejects_nothing() {
    let library = Library::new();
    library.write_config(&[], "sidecars.write = true");
    library.add_photo("a.png", &draw_plain(RED, 1));
    library.index_photos();
    let older_copy = read_sidecar(&library);
    library.run_command(&["label", "mine", "a.png"]);
    library.index_photos();
    let expected = read_sidecar(&library);
    for replacement in [None, Some(older_copy)] {
        fs::remove_file(library.resolve_path("a.png.xmp")).unwrap();
        replacement.iter().for_each(|text| fs::write(library.resolve_path("a.png.xmp"), text).unwrap());
        library.index_photos();
        assert_eq!(library.query_rows(LABELS_QUERY), ["a.png|mine|1"]);
        assert!(expected.contains("photogloss/mine") && read_sidecar(&library).contains("photogloss/mine"));
    }
}

#[test]
fn generated_sidecar_is_deleted_with_its_photo() {
    for is_automatic in [true, false] {
        let library = Library::new();
        library.write_config(&[], &format!("sidecars.write = {is_automatic}"));
        let names = ["deleted/a.png", "moved.png", "shared.png"];
        names.iter().zip(0..).for_each(|(name, seed)| drop(library.add_photo(name, &draw_plain(RED, seed))));
        library.write_sidecar("shared.png", &["Holiday"], None);
        library.write_sidecar("foreign.png", &["Holiday"], None);
        let original = fs::read(library.resolve_path("shared.png.xmp")).unwrap();
        library.index_photos();
        library.run_command(&["sidecars", "write"]);
        fs::rename(library.resolve_path("moved.png"), library.resolve_path("a.png")).unwrap();
        ["deleted/a.png", "shared.png"].iter().for_each(|name| fs::remove_file(library.resolve_path(name)).unwrap());
        library.index_photos();
        let check_sidecars_exist = || names.map(|name| library.resolve_path(format!("{name}.xmp")).exists());
        assert_eq!(check_sidecars_exist(), [!is_automatic, !is_automatic, true]);

        library.write_config(&[], "");
        library.run_command(&["sidecars", "remove"]);
        assert_eq!(check_sidecars_exist(), [false, false, true]);
        for name in ["shared.png.xmp", "foreign.png.xmp"] {
            assert_eq!(fs::read(library.resolve_path(name)).unwrap(), original, "{name}");
        }
    }
}
