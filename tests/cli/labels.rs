use std::fs;

use crate::support::Library;
use crate::support::photo::*;
use crate::support::scene::brighten_image;

const LABELS_QUERY: &str = "SELECT path, concept, present, block, origin FROM labels ORDER BY 1, 2, 4";

#[test]
fn sidecar_and_embedded_keywords_become_labels_with_ancestors() {
    let library = Library::new();
    let jpeg = library.add_photo("a.jpg", &draw_plain(GREY, 1));
    fs::write(&jpeg, embed_xmp(&fs::read(&jpeg).unwrap(), &build_xmp(&["Inside"], None, ""))).unwrap();
    library.add_photo("b.png", &draw_plain(GREY, 2));
    library.write_sidecar("b.png", &["Pets|Biscuit"], Some("2020-05-17"));
    library.index_photos();
    assert_eq!(
        library.query_rows(LABELS_QUERY),
        ["a.jpg|Inside|1||keyword", "b.png|Biscuit|1||keyword", "b.png|Pets|1||keyword"]
    );
    assert_eq!(library.query_rows("SELECT confidence, source FROM annotations WHERE concept = 'Pets'"), ["1|keyword"]);
    assert_eq!(library.query_rows("SELECT taken_at FROM photos ORDER BY path"), ["", "2020-05-17T12:00:00"]);

    library.write_sidecar("b.png", &["Walk"], None);
    library.index_photos();
    assert_eq!(library.query_rows(LABELS_QUERY), ["a.jpg|Inside|1||keyword", "b.png|Walk|1||keyword"]);
    assert!(library.query_rows("SELECT * FROM concepts WHERE name = 'Biscuit'").is_empty());
    assert_eq!(library.count_toy_extractions(), 2);
}

#[test]
fn concept_names_ignore_case_and_unicode_normalization() {
    let library = Library::new();
    let photos = library.add_photos("a", 4, |seed| draw_plain(GREY, seed));
    library.write_sidecar(&photos[0], &["Straßencafé"], None);
    library.index_photos();
    library.label_photos("STRASSENCAFE\u{301}", &photos[1..2], &[]);
    library.label_photos(" straßencafé ", &photos[2..3], &[]);
    library.label_photos("TOMATO", &photos[3..], &[]);
    assert_eq!(
        library.query_rows("SELECT name, positives FROM concepts WHERE positives > 0 ORDER BY 2"),
        ["tomato|1", "Straßencafé|3"]
    );
}

#[test]
fn path_lookup_ignores_unicode_normalization() {
    let library = Library::new();
    library.add_photo("\u{e9}t\u{e9}/cafe\u{301}.png", &draw_plain(GREY, 1));
    library.index_photos();
    library.run_command(&["label", "typed", "\u{e9}t\u{e9}/caf\u{e9}.png"]);
    let csv = "path,concept,present\ne\u{301}te\u{301}/cafe\u{301}.png,imported,1\n";
    fs::write(library.resolve_path("../labels.csv"), csv).unwrap();
    library.run_command(&["label", "--import", "../labels.csv"]);
    for concept in ["typed", "imported"] {
        assert_eq!(library.list_annotated_photos(concept), ["\u{e9}t\u{e9}/cafe\u{301}.png"]);
    }
}

#[test]
fn user_label_overrides_keywords_and_predictions_until_cleared() {
    let library = Library::new();
    let red = library.add_photos("red", 2, |seed| draw_plain(RED, seed));
    let blue = library.add_photos("blue", 1, |seed| draw_plain(BLUE, seed));
    library.write_sidecar(&red[0], &["tomato"], None);
    library.index_photos();
    library.label_photos("tomato", &red, &["--no"]);
    library.label_photos("tomato", &blue, &[]);
    let sources_query = "SELECT path, source FROM annotations WHERE concept = 'tomato' ORDER BY 1";
    assert_eq!(library.query_rows(sources_query), ["blue0.png|user"], "before training");
    library.run_command(&["learn"]);
    library.index_photos();
    assert_eq!(library.query_rows(sources_query), ["blue0.png|user"], "after training");
    assert!(library.run_command(&["show", &red[0]]).contains("you rejected: tomato"));

    library.label_photos("tomato", &[&red[..], &blue].concat(), &["--clear"]);
    library.run_command(&["learn"]);
    assert_eq!(library.query_rows(sources_query), ["red0.png|keyword", "red1.png|learned"]);
}

#[test]
fn labels_survive_move_copy_edit_and_deletion() {
    let library = Library::new();
    let path = library.add_photo("a.jpg", &draw_plain(GREY, 1));
    library.index_photos();
    library.run_command(&["label", "mine", "a.jpg"]);
    fs::rename(&path, library.resolve_path("moved.jpg")).unwrap();
    let tagged_jpeg =
        embed_xmp(&fs::read(library.resolve_path("moved.jpg")).unwrap(), &build_xmp(&[], None, "a caption"));
    fs::write(library.resolve_path("copy.jpg"), tagged_jpeg).unwrap();
    library.index_photos();
    assert_eq!(library.list_annotated_photos("mine"), ["copy.jpg", "moved.jpg"]);

    fs::remove_file(library.resolve_path("copy.jpg")).unwrap();
    fs::rename(library.resolve_path("moved.jpg"), library.home.join("binned.jpg")).unwrap();
    library.index_photos();
    assert!(library.list_annotated_photos("mine").is_empty());
    fs::rename(library.home.join("binned.jpg"), library.resolve_path("restored.jpg")).unwrap();
    library.index_photos();
    assert_eq!(library.list_annotated_photos("mine"), ["restored.jpg"]);
    assert_eq!(library.count_toy_extractions(), 1);

    library.add_photo("restored.jpg", &brighten_image(&draw_plain(GREY, 1), 9));
    library.index_photos();
    assert_eq!(library.list_annotated_photos("mine"), ["restored.jpg"], "an edit at the same path keeps the label");
}

#[test]
fn label_accepts_unindexed_photo_only_inside_library() {
    let library = Library::new();
    library.index_photos();
    library.add_photo("new.png", &draw_plain(GREY, 1));
    draw_plain(GREY, 2).save(library.home.join("outside.png")).unwrap();
    assert!(
        library
            .run_failing_command(&["label", "mine", "new.png", "../outside.png"])
            .contains("outside.png is not in the library")
    );
    assert!(library.run_failing_command(&["label", "mine", "missing.png"]).contains("missing.png"));
    assert!(library.query_rows(LABELS_QUERY).is_empty());
    library.run_command(&["label", "mine", "new.png"]);
    assert_eq!(library.list_annotated_photos("mine"), ["new.png"]);
}

#[test]
fn removed_concept_stays_hidden_until_added_again() {
    let library = Library::new();
    let red = library.add_photos("red", 2, |seed| draw_plain(RED, seed));
    library.write_sidecar(&red[0], &["todo"], None);
    library.index_photos();
    library.label_photos("todo", &red[1..], &[]);
    library.run_command(&["concepts", "remove", "todo", "tomato"]);
    library.write_sidecar(&red[0], &["TODO", "other"], None);
    library.index_photos();
    for view in ["annotations", "labels", "fusion_weights", "expert_scores"] {
        assert!(
            library.query_rows(&format!("SELECT * FROM {view} WHERE concept IN ('todo', 'tomato')")).is_empty(),
            "{view}"
        );
    }
    library.run_command(&["concepts", "add", "todo", "tomato"]);
    assert_eq!(library.list_annotated_photos("todo"), red);
    assert_eq!(library.list_annotated_photos("tomato"), red);
}

#[test]
fn rename_to_existing_concept_merges_and_keeps_latest_label() {
    let library = Library::new();
    let photos = library.add_photos("a", 4, |seed| draw_plain(GREY, seed));
    library.write_sidecar(&photos[0], &["Biscuits"], None);
    library.index_photos();
    library.label_photos("Biscuit", &photos[1..3], &[]);
    library.label_photos("Biscuits", &photos[2..], &["--no"]);
    library.run_command(&["concepts", "rename", "Biscuits", "biscuit"]);
    library.run_command(&["concepts", "rename", "biscuit", "Our dog"]);
    library.write_sidecar(&photos[0], &["Biscuits"], Some("2021-01-01"));
    library.index_photos();
    let expected =
        ["a0.png|Our dog|1||keyword", "a1.png|Our dog|1||user", "a2.png|Our dog|0||user", "a3.png|Our dog|0||user"];
    assert_eq!(library.query_rows(LABELS_QUERY), expected);
}

#[test]
fn export_round_trips_and_failed_import_is_atomic() {
    let (library, other_library) = (Library::new(), Library::new());
    let photos = library.add_photos("a", 2, |seed| draw_plain(GREY, seed));
    library.index_photos();
    library.label_photos("=SUM(1)", &photos[..1], &[]);
    library.label_photos("sky, \"blue\"", &photos[1..], &["--blocks", "0,15"]);
    library.label_photos("sky, \"blue\"", &photos[..1], &["--no"]);
    library.run_command(&["label", "--export", "../labels.csv"]);
    let csv_path = library.home.join("labels.csv");
    let csv = fs::read_to_string(&csv_path).unwrap();
    assert!(csv.starts_with("path,concept,present,block\n") && csv.contains(",'=SUM(1),1,"), "{csv}");

    other_library.run_command(&["index", library.photos.to_str().unwrap()]);
    fs::write(&csv_path, format!("{csv}photos/gone.png,dog,1\n")).unwrap();
    let message = other_library.run_failing_command(&["label", "--import", csv_path.to_str().unwrap()]);
    assert!(message.contains("line 6") && message.contains("gone.png"), "{message}");
    assert!(other_library.query_rows(LABELS_QUERY).is_empty());
    fs::write(&csv_path, &csv).unwrap();
    other_library.run_command(&["label", "--import", csv_path.to_str().unwrap()]);
    assert_eq!(other_library.run_command(&["label", "--export", "-"]), csv);
}

#[test]
fn export_rejects_fifo() {
    let library = Library::new();
    library.index_photos();
    library.run_shell_script("mkfifo pipe");
    assert!(library.run_failing_command(&["label", "--export", "../pipe"]).contains("not an ordinary file"));
}

#[test]
fn csv_and_config_accept_bom_and_crlf() {
    let library = Library::new();
    library.add_photos("a", 2, |seed| draw_plain(GREY, seed));
    let config =
        fs::read_to_string(library.home.join("config.toml")).unwrap().replace("'photogloss.db'", "'~/photogloss.db'");
    fs::write(library.home.join("config.toml"), format!("\u{feff}{}", config.replace('\n', "\r\n"))).unwrap();
    library.index_photos();
    let csv = "\u{feff}Path;Concept;Present\r\nphotos/a0.png;Dog;TRUE\r\n;;\r\n~/photos/a1.png;dog;no\r\n";
    fs::write(library.home.join("labels.csv"), csv).unwrap();
    library.run_command(&["label", "--import", "../labels.csv"]);
    assert_eq!(library.query_rows(LABELS_QUERY), ["a0.png|dog|1||user", "a1.png|dog|0||user"]);
}
