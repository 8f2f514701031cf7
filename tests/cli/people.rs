//! Grouping faces, naming people, and what follows from a name.

use std::fs;

use image::{Rgb, RgbImage, imageops};

use crate::support::scene::*;
use crate::support::{Library, assert_success, compile_shared_library};

/// A face's colour tells `toy_faces.c` who it is.
type Face = [u8; 3];
const TOM: Face = [40, 200, 0];
const ANNA: Face = [80, 200, 0];
const STRANGER: Face = [120, 200, 0];
const TOMS_BROTHER: Face = [40, 140, 0];
const DOUBTFUL_TOM: Face = [40, 76, 0];
const BLURRED_STRANGER: Face = [120, 250, 0];

/// The faces are in the second row of the grid, from the left.
fn draw_faces(seed: u64, faces: &[Face]) -> RgbImage {
    let mut image = brighten_image(&draw_scene(seed), 60);
    let (width, height) = (image.width() / 4, image.height() / 4);
    for (&face, column) in faces.iter().zip(0..) {
        imageops::replace(
            &mut image,
            &RgbImage::from_pixel(width, height, Rgb(face)),
            column * i64::from(width),
            height.into(),
        );
    }
    image
}

fn install_face_plugin(library: &Library, version: u32) {
    let source = include_str!("../support/toy_faces.c");
    library.install_plugin("faces.so", &compile_shared_library(source, &[&format!("-DVERSION={version}")]));
}

fn add_faces(library: &Library, name: &str, faces: &[Face]) {
    library
        .add_photo(name, &draw_faces(name.bytes().fold(0, |seed, byte| (seed * 131 + u64::from(byte)) % 99991), faces));
}

/// Not indexed yet.
fn create_family() -> Library {
    let library = Library::new();
    install_face_plugin(&library, 1);
    for (name, faces) in [
        ("t1.png", &[TOM][..]),
        ("t2.png", &[TOM]),
        ("t3.png", &[TOM]),
        ("a1.png", &[ANNA]),
        ("both.png", &[TOM, ANNA]),
        ("x.png", &[STRANGER]),
        ("none.png", &[]),
    ] {
        add_faces(&library, name, faces);
    }
    library
}

fn create_named_family() -> Library {
    let library = create_family();
    library.index_photos();
    library.run_command(&["people", "assign", "Tom", "t1.png"]);
    library.run_command(&["people", "assign", "Anna", "both.png", "--at", "0.4,0.4"]);
    library
}

/// Each visible person's name, and number of photos.
fn list_people(library: &Library) -> Vec<String> {
    library.query_rows("SELECT name, photo_count FROM people WHERE NOT is_hidden ORDER BY 1, 2")
}

fn get_person_id(library: &Library, photo: &str) -> String {
    library.query_rows(&format!("SELECT person_id FROM faces WHERE path LIKE '%/{photo}'")).remove(0)
}

#[test]
fn groups_form_without_labels_and_keep_their_ids() {
    let library = create_family();
    ["b1.png", "b2.png"].iter().for_each(|name| add_faces(&library, name, &[[160, 250, 0]]));
    library.index_photos();
    assert_eq!(list_people(&library), ["|2", "|4"]);
    let id = get_person_id(&library, "t1.png");

    add_faces(&library, "t4.png", &[TOM]);
    add_faces(&library, "x2.png", &[STRANGER]);
    add_faces(&library, "x3.png", &[BLURRED_STRANGER]);
    library.index_photos();
    assert_eq!(list_people(&library), ["|2", "|3", "|5"]);
    library.run_command(&["people", "rename", &id, "Tom"]);
    install_face_plugin(&library, 2);
    library.index_photos();
    assert_eq!(library.query_rows("SELECT id, photo_count FROM people WHERE name = 'Tom'"), [format!("{id}|5")]);
    assert!(library.run_command(&["people"]).contains("Tom"));
}

#[test]
fn named_people_are_annotations_and_search_terms() {
    let library = create_named_family();
    assert_eq!(library.list_annotated_photos("Tom"), ["both.png", "t1.png", "t2.png", "t3.png"]);
    library.assert_matches("Tom and Anna", &["both.png"]);
    library.assert_matches("person:Tom -person:anna", &["t1.png", "t2.png", "t3.png"]);
    assert!(library.run_command(&["show", "both.png"]).contains("Anna"));

    let error = library.run_failing_command(&["people", "assign", "Eve", "both.png"]);
    assert!(error.contains("has 2 faces; choose one with --at 0.125,0.375 or --at 0.375,0.375"), "{error}");
    assert!(library.run_failing_command(&["people", "assign", "Eve", "none.png"]).contains("no face is known"));
    assert!(library.run_failing_command(&["people", "rename", "Tom", "anna"]).contains("people merge"));

    library.run_command(&["people", "reject", "Tom", "t2.png"]);
    library.run_command(&["people", "hide", "Anna"]);
    library.run_command(&["learn"]);
    assert_eq!(library.list_annotated_photos("Tom"), ["both.png", "t1.png", "t3.png"]);
    assert_eq!(list_people(&library), ["Tom|3"]);
}

#[test]
fn doubtful_face_is_a_suggestion_until_it_is_answered() {
    let library = create_named_family();
    add_faces(&library, "maybe.png", &[DOUBTFUL_TOM]);
    library.index_photos();
    assert_eq!(library.query_rows("SELECT path, concept FROM suggestions WHERE concept = 'Tom'"), ["maybe.png|Tom"]);
    assert!(!library.list_annotated_photos("Tom").contains(&"maybe.png".into()));
    library.run_command(&["people", "assign", "Tom", "maybe.png"]);
    assert_eq!(list_people(&library), ["Anna|2", "Tom|5"]);
    assert_eq!(library.query_value::<i64>("SELECT count(*) FROM suggestions WHERE concept = 'Tom'"), 0);
}

#[test]
fn one_name_on_different_faces_warns_and_does_not_spread() {
    let library = create_family();
    library.index_photos();
    library.run_command(&["people", "assign", "Tom", "t1.png"]);
    let (_, log) = assert_success(&mut library.build_command(&["people", "assign", "Tom", "a1.png"]));
    assert!(log.contains("look like different people"), "{log}");
    assert_eq!(library.query_rows("SELECT name FROM faces WHERE path LIKE '%/both.png' ORDER BY x"), ["Tom", ""]);
    library.run_command(&["people", "assign", "Anna", "a1.png"]);
    assert_eq!(list_people(&library), ["Anna|2", "Tom|4"]);
}

#[test]
fn groups_are_merged_split_and_ignored() {
    let library = create_family();
    add_faces(&library, "x2.png", &[STRANGER]);
    add_faces(&library, "t2.png", &[TOMS_BROTHER]);
    library.index_photos();
    library.run_command(&["people", "merge", &get_person_id(&library, "x.png"), &get_person_id(&library, "t1.png")]);
    assert_eq!(list_people(&library), ["|2", "|6"]);
    library.run_command(&["people", "split", "t2.png"]);
    library.run_command(&["people", "ignore", "a1.png"]);
    add_faces(&library, "a2.png", &[ANNA]);
    library.index_photos();
    assert_eq!(list_people(&library), ["|1", "|5"]);
}

#[test]
fn label_and_shared_keyword_name_a_face_and_not_the_scene() {
    let library = create_family();
    add_faces(&library, "a2.png", &[STRANGER, ANNA]);
    ["a2.png", "both.png"].iter().for_each(|name| library.write_sidecar(name, &["People|Anna"], None));
    ["t1.png", "t2.png"].iter().for_each(|name| library.write_sidecar(name, &["holiday"], None));
    library.install_plugin("toy.so", &crate::propagation::compile_toy_with_word_kinds());
    library.add_photo("empty.png", &draw_faces(7, &[]));
    library.add_photo("t4.png", &draw_faces(7, &[TOM]));
    library.index_photos();
    library.run_command(&["label", "Dad", "t4.png"]);
    library.run_command(&["learn"]);
    assert_eq!(list_people(&library), ["|2", "Anna|3", "Dad|5"]);
    assert_eq!(library.list_annotated_photos("Dad"), ["both.png", "t1.png", "t2.png", "t3.png", "t4.png"]);
}

#[test]
fn named_region_of_another_program_names_a_group() {
    let library = create_family();
    let sidecar = r#"<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
        <rdf:Description xmlns:r="http://www.metadataworkinggroup.com/schemas/regions/" xmlns:a="http://ns.adobe.com/xmp/sType/Area#">
        <r:Regions rdf:parseType="Resource"><r:RegionList><rdf:Bag><rdf:li><rdf:Description r:Name="Rose" r:Type="Face">
        <r:Area a:x="0.38" a:y="0.36" a:w="0.2" a:h="0.3" a:unit="normalized"/></rdf:Description></rdf:li></rdf:Bag>
        </r:RegionList></r:Regions></rdf:Description></rdf:RDF></x:xmpmeta>"#;
    fs::write(library.resolve_path("both.png.xmp"), sidecar).unwrap();
    library.index_photos();
    assert_eq!(
        library.query_rows("SELECT path, x, name, source FROM faces WHERE name NOT NULL ORDER BY 1"),
        ["a1.png|0|Rose (People)|learned", "both.png|0.25|Rose (People)|region"]
    );
    library.assert_matches("person:Rose", &["a1.png", "both.png"]);
}

#[test]
fn answers_survive_a_move_a_rotation_a_restore_and_an_export() {
    let library = create_named_family();
    library.run_command(&["people", "reject", "Tom", "t2.png"]);
    library.run_command(&["people", "ignore", "x.png"]);
    library.run_shell_script("mv photos/t1.png photos/moved.png");
    library.add_photo(
        "both.png",
        &imageops::rotate90(&image::open(library.resolve_path("both.png")).unwrap().into_rgb8()),
    );
    library.index_photos();
    let list_faces = || {
        library.query_rows(
            "SELECT path, f.name, source, is_hidden FROM faces f JOIN people p ON p.id = person_id ORDER BY 1, 2",
        )
    };
    let expected = [
        "a1.png|Anna|learned|0",
        "both.png|Anna|user|0",
        "both.png|Tom|learned|0",
        "moved.png|Tom|user|0",
        "t3.png|Tom|learned|0",
        "x.png||user|1",
    ];
    assert_eq!(list_faces(), expected);

    let export = library.home.join("labels.csv");
    library.run_command(&["label", "--export", export.to_str().unwrap()]);
    for path in [library.get_backup_path(), export] {
        library.run_shell_script("rm photogloss.db*");
        library.index_photos();
        for _ in 0..2 {
            library.run_command(&["label", "--import", path.to_str().unwrap()]);
            library.run_command(&["learn"]);
            assert_eq!(list_faces(), expected, "{path:?}");
        }
    }
}

#[test]
fn sidecar_regions_are_not_read_back_and_deletion_leaves_no_name() {
    let library = create_family();
    library.index_photos();
    library.run_command(&["people", "assign", "Zebulon", "t1.png"]);
    library.run_command(&["search", "Zebulon 2019", "--save", "that year"]);
    library.run_command(&["search", "a tomato with zebulon", "--no-threshold"]);
    library.run_command(&["label", "mine", "t2.png"]);
    library.run_command(&["sidecars", "write"]);
    let read_sidecar = || fs::read_to_string(library.resolve_path("t2.png.xmp")).unwrap();
    assert!(read_sidecar().contains("mwg-rs:Name") && read_sidecar().contains("Zebulon"), "{}", read_sidecar());
    library.index_photos();
    assert_eq!(library.query_rows("SELECT path, source FROM faces WHERE source != 'learned'"), ["t1.png|user"]);

    let error = library.run_failing_command(&["people", "delete", "--all"]);
    assert!(error.contains("7 faces") && error.contains("Zebulon") && error.contains("4 sidecars"), "{error}");
    library.run_command(&["people", "delete", "--all", "--yes"]);
    assert_eq!([library.find_stored_text("ebulon"), library.find_stored_text("EBULON")].concat(), [""; 0]);
    assert!(!read_sidecar().contains("Zebulon") && read_sidecar().contains("mine"), "{}", read_sidecar());
    library.index_photos();
    assert_eq!(library.query_value::<i64>("SELECT count(*) FROM faces"), 0);
    library.run_command(&["people", "detect"]);
    library.index_photos();
    assert_eq!(list_people(&library), ["|2", "|4"]);
}

#[test]
fn disabled_plugin_withdraws_faces_and_keeps_the_answers() {
    let library = create_named_family();
    library.run_shell_script("sed -i 's/disabled_plugins = ./&\"toy-faces\", /' config.toml");
    library.index_photos();
    assert_eq!((list_people(&library), library.list_annotated_photos("Tom")), (vec![], vec!["t1.png".into()]));
    library.write_config(&[], "");
    library.index_photos();
    assert_eq!(list_people(&library), ["Anna|2", "Tom|4"]);
}

#[test]
fn index_succeeds_without_the_face_models() {
    let library = Library::new();
    library.write_config(&["faces"], "plugins.faces.model_dir = 'absent'");
    add_faces(&library, "a.png", &[TOM]);
    let (_, log) = assert_success(&mut library.build_command(&["index", library.photos.to_str().unwrap()]));
    assert_eq!(log.lines().filter(|line| line.contains("model_dir")).count(), 1, "{log}");
    assert_eq!(library.get_status()["pending"], 0);
}
