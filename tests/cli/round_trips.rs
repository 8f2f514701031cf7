//! Sidecars that darktable and exiv2 read and write.

use std::fs;

use exif::Tag;

use crate::support::photo::*;
use crate::support::{Library, assert_success};

/// Returns the standard output of a program that must succeed.
fn run_program(library: &Library, program: &str, arguments: &[&str]) -> String {
    assert_success(library.build_program_command(program).args(arguments).current_dir(&library.photos)).0
}

/// Imports `photo` into a new darktable library, which saves its sidecar, and exports it as `output`.
fn export_with_darktable(library: &Library, photo: &str, output: &str) {
    let directory = tempfile::tempdir().unwrap();
    let (config, database) = (directory.path().to_str().unwrap(), directory.path().join("library.db"));
    let core = ["--core", "--configdir", config, "--cachedir", config, "--library", database.to_str().unwrap()];
    let arguments = [&[photo, output][..], &core, &["--conf", "write_sidecar_files=on import"]].concat();
    run_program(library, "darktable-cli", &arguments);
}

fn read_with_exiv2(library: &Library, file: &str, key: &str) -> String {
    run_program(library, "exiv2", &["-K", key, "-Pv", file]).replace("lang=\"x-default\"", "").trim().into()
}

fn write_sidecars(library: &Library) -> usize {
    library.index_photos();
    library.run_json_command(&["sidecars", "write"]).len()
}

#[test]
#[ignore = "needs darktable-cli and exiv2"]
fn darktable_reads_photo_metadata_from_new_sidecar() {
    let library = Library::new();
    edit_file(&library.add_photo("a.jpg", &draw_plain(RED, 1)), |jpeg| {
        let jpeg = insert_exif(jpeg, &[(Tag::Artist, "Ada"), (Tag::Copyright, "CC BY")]);
        let jpeg = insert_iptc(&jpeg, &[(120, b"At the lake"), (25, b"mine")]);
        embed_xmp(&jpeg, &build_attribute_xmp("xmp:Rating='4'"))
    });
    run_program(&library, "exiv2", &["-M", "set Xmp.dc.title Lake", "a.jpg"]);
    write_sidecars(&library);
    export_with_darktable(&library, "a.jpg", "../first.jpg");
    let expected = [
        ("Xmp.xmp.Rating", "4"),
        ("Xmp.dc.title", "Lake"),
        ("Xmp.dc.description", "At the lake"),
        ("Xmp.dc.creator", "Ada"),
        ("Xmp.dc.rights", "CC BY"),
        ("Xmp.dc.subject", "food, mine, photogloss, tomato"),
    ];
    for (key, value) in expected {
        assert_eq!(read_with_exiv2(&library, "../first.jpg", key), value);
    }
    assert_eq!(write_sidecars(&library), 0, "darktable's save needs no write");

    run_program(&library, "exiv2", &["-M", "set Xmp.xmp.Rating 2", "-M", "set Xmp.dc.title Pond", "a.jpg"]);
    assert_eq!(write_sidecars(&library), 1);
    library.run_command(&["sidecars", "remove"]);
    export_with_darktable(&library, "a.jpg", "../second.jpg");
    for (key, value) in [("Xmp.xmp.Rating", "2"), ("Xmp.dc.title", "Pond"), ("Xmp.dc.subject", "mine")] {
        assert_eq!(read_with_exiv2(&library, "../second.jpg", key), value);
    }
}

#[test]
#[ignore = "needs darktable-cli and exiv2"]
fn annotations_do_not_become_labels_after_darktable_round_trip() {
    let library = Library::new();
    library.add_photo("a.jpg", &draw_plain(RED, 1));
    write_sidecars(&library);
    export_with_darktable(&library, "a.jpg", "export.jpg");
    let datasets: [(u8, &[u8]); 2] = [(25, b"photogloss"), (25, b"whale")];
    edit_file(&library.add_photo("flattened.jpg", &draw_plain(RED, 2)), |jpeg| insert_iptc(jpeg, &datasets));
    for photo in ["export.jpg", "flattened.jpg"] {
        export_with_darktable(&library, photo, &format!("../{photo}"));
    }
    assert_eq!(read_with_exiv2(&library, "flattened.jpg.xmp", "Xmp.lr.hierarchicalSubject"), "photogloss, whale");
    for _ in 0..2 {
        write_sidecars(&library);
        assert_eq!(library.query_rows("SELECT path, concept FROM labels"), [""; 0]);
    }
}

#[test]
#[ignore = "needs darktable-cli and exiv2"]
fn flat_keywords_survive_darktable_and_exiv2() {
    let library = Library::new();
    library.write_config(&[], "sidecars.flat_keywords = true");
    library.add_photo("a.jpg", &draw_plain(RED, 1));
    write_sidecars(&library);
    assert_eq!(read_with_exiv2(&library, "a.jpg.xmp", "Xmp.dc.subject"), "food, tomato, photogloss");
    export_with_darktable(&library, "a.jpg", "../export.jpg");
    assert_eq!(write_sidecars(&library), 0);
    assert_eq!(library.query_rows("SELECT path, concept FROM labels"), [""; 0]);
    library.run_command(&["sidecars", "remove"]);
    assert!(!fs::read_to_string(library.resolve_path("a.jpg.xmp")).unwrap().contains("photogloss"));
}

#[test]
#[ignore = "needs darktable-cli and exiv2"]
fn deleted_annotation_is_a_rejection_only_if_the_editor_had_loaded_it() {
    let library = Library::new();
    for (name, seed) in [("loaded.jpg", 1), ("stale.jpg", 2), ("immich.jpg", 3)] {
        library.add_photo(name, &draw_plain(BLUE, seed));
    }
    export_with_darktable(&library, "stale.jpg", "../stale.jpg");
    write_sidecars(&library);
    export_with_darktable(&library, "loaded.jpg", "../loaded.jpg");
    // darktable-cli cannot edit tags, so exiv2 makes the change that darktable's save would.
    for sidecar in ["loaded.jpg.xmp", "stale.jpg.xmp"] {
        run_program(&library, "exiv2", &["-M", "del Xmp.lr.hierarchicalSubject", "-M", "del Xmp.dc.subject", sidecar]);
    }
    run_program(&library, "exiv2", &["-M", "del Xmp.digiKam.TagsList", "immich.jpg.xmp"]);
    write_sidecars(&library);
    assert_eq!(
        library.query_rows("SELECT path FROM labels WHERE concept = 'whale' ORDER BY 1"),
        ["immich.jpg", "loaded.jpg"]
    );
    assert!(!fs::read_to_string(library.resolve_path("loaded.jpg.xmp")).unwrap().contains("whale"));
}
