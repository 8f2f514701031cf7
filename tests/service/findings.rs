//! Plugins' tags, text lines, attributes and regions, from the plugin to the views.

use std::fs;

use crate::helpers::install_reporter;
use crate::support::photo::*;
use crate::support::{Library, compile_shared_library};

const C_TAGGER: &str = include_str!("../../examples/c-tagger/notes.c");
const TAG_RED: &str = "if (IS_RED) REPORT(tag, \"Ripe\", 0.9, BOX(0.25, 0.5, 0.5, 0.75))";
const PLUGIN_ANNOTATIONS: &str =
    "SELECT path, concept, confidence FROM annotations WHERE source = 'plugin' ORDER BY 1, 2";

fn create_library() -> Library {
    let library = Library::new();
    library.add_photo("red.png", &draw_plain(RED, 1));
    library.add_photo("blue.png", &draw_plain(BLUE, 2));
    library
}

#[test]
fn documented_tagger_reaches_sql_in_a_running_daemon() {
    assert!(include_str!("../../docs/plugins.md").contains(C_TAGGER) && C_TAGGER.lines().count() < 40);
    let library = create_library();
    fs::write(library.resolve_path("red.png.txt"), "Zürich 1984\r\n'; DROP TABLE file; \x1b[2J\n").unwrap();
    let _daemon = library.start_daemon();
    library.install_plugin("notes.so", &compile_shared_library(C_TAGGER, &["-Wall", "-Werror"]));
    library.wait_for_rows(PLUGIN_ANNOTATIONS, &["red.png|has a note|1"]);
    let lines = library.query_rows("SELECT path, text, x, width, confidence FROM text_lines ORDER BY line_id");
    assert_eq!(lines, ["red.png|Zürich 1984|0|1|1", "red.png|'; DROP TABLE file; \x1b[2J|0|1|1"]);
    let shown = library.run_command(&["show", "red.png"]);
    assert!(shown.contains("> Zürich 1984") && !shown.contains('\x1b'), "{shown}");
    library.run_command(&["plugins", "check", "../plugins/notes.so"]);
}

#[test]
fn every_scope_reaches_its_view() {
    let library = create_library();
    install_reporter(&library, "tags", "TAGS", "", &format!("{TAG_RED}; else REPORT(tag, \"Ripe\", 0.3, NULL)"));
    let attributes = "REPORT(number_attribute, \"width\", photo->width); REPORT(text_attribute, \"hue\", IS_RED ? \"007\" : \"cold\")";
    install_reporter(&library, "attributes", "ATTRIBUTES", "", attributes);
    let regions = "if (IS_RED) REPORT(region, (float[]){2, -3}, 2, 0.75, BOX(0, 0, 0.5, 0.25))";
    install_reporter(&library, "regions", "REGIONS", "", regions);
    library.index_photos();

    assert_eq!(library.query_rows(PLUGIN_ANNOTATIONS), ["red.png|Ripe|0.9"]);
    assert_eq!(library.query_rows("SELECT path, confidence FROM suggestions WHERE concept = 'Ripe'"), ["blue.png|0.3"]);
    assert_eq!(library.query_rows("SELECT state FROM concepts WHERE name = 'Ripe'"), ["plugin"]);
    assert_eq!(library.search_photos(&["--concept", "ripe"]), ["red.png"]);
    assert_eq!(
        library
            .query_rows("SELECT path, concept, x, y, width, height, confidence, hex(vector) FROM regions ORDER BY 2"),
        ["red.png||0|0|0.5|0.25|0.75|00000040000040C0", "red.png|Ripe|0.25|0.5|0.5|0.5|0.9|"]
    );
    assert_eq!(
        library.query_rows("SELECT name, value, typeof(value) FROM attributes WHERE path LIKE '%red.png' ORDER BY 1"),
        ["hue|007|text", "width|32|real"]
    );
}

#[test]
fn tags_follow_labels_and_concept_changes() {
    let library = create_library();
    install_reporter(&library, "tags", "TAGS", "", &format!("{TAG_RED}; REPORT(tag, \"ripe\", 0.6, NULL)"));
    library.index_photos();
    assert_eq!(
        library.query_rows("SELECT path, confidence FROM annotations WHERE source = 'plugin' ORDER BY 1"),
        ["blue.png|0.6", "red.png|0.9"]
    );
    library.run_command(&["label", "ripe", "blue.png", "--no"]);
    library.run_command(&["concepts", "add", "mature"]);
    library.run_command(&["concepts", "rename", "ripe", "mature"]);
    library.add_photo("green.png", &draw_plain(GREEN, 3));
    library.index_photos();
    assert_eq!(library.query_rows(PLUGIN_ANNOTATIONS), ["green.png|mature|0.6", "red.png|mature|0.9"]);
    library.run_command(&["concepts", "remove", "mature"]);
    library.add_photo("yellow.png", &draw_plain(YELLOW, 4));
    library.index_photos();
    assert!(library.query_rows(PLUGIN_ANNOTATIONS).is_empty());
}

#[test]
fn tags_outlast_failures_until_the_plugin_is_disabled_or_replaced() {
    let library = create_library();
    install_reporter(&library, "tags", "TAGS", "", TAG_RED);
    library.index_photos();
    install_reporter(&library, "tags", "TAGS", ".version = \"2\"", "abort()");
    library.index_photos();
    assert_eq!(library.query_rows(PLUGIN_ANNOTATIONS), ["red.png|Ripe|0.9"]);
    fs::remove_file(library.home.join("plugins/tags.so")).unwrap();
    library.index_photos();
    assert_eq!(library.query_rows(PLUGIN_ANNOTATIONS), ["red.png|Ripe|0.9"]);

    let config = fs::read_to_string(library.home.join("config.toml")).unwrap();
    fs::write(library.home.join("config.toml"), config.replace("[\"siglip", "[\"tags\", \"siglip")).unwrap();
    library.index_photos();
    assert!(library.query_rows(PLUGIN_ANNOTATIONS).is_empty());
    fs::write(library.home.join("config.toml"), config).unwrap();
    install_reporter(&library, "tags", "TAGS", ".version = \"3\"", "if (!IS_RED) REPORT(tag, \"Unripe\", 0.8, NULL)");
    library.index_photos();
    assert_eq!(library.query_rows(PLUGIN_ANNOTATIONS), ["blue.png|Unripe|0.8"]);
    assert!(library.query_rows("SELECT * FROM concepts WHERE name = 'Ripe'").is_empty());
}

#[test]
fn excluding_a_photo_erases_its_findings() {
    let library = create_library();
    install_reporter(
        &library,
        "words",
        "TEXT_LINES",
        "",
        "if (IS_RED) REPORT(text_line, \"pin 8317-zq\", 1, BOX(0, 0, 1, 1))",
    );
    install_reporter(&library, "tags", "TAGS", "", "if (IS_RED) REPORT(tag, \"tag 8317-zq\", 1, NULL)");
    library.index_photos();
    library.run_command(&["label", "mine", "red.png"]);
    assert!(!library.find_stored_text("8317-zq").is_empty());
    library.write_config(&[], "library.exclude = ['red.png']");
    library.index_photos();
    let mut files = library.find_stored_text("8317-zq");
    files.retain(|file| !file.ends_with(".so"));
    assert_eq!(files, [""; 0]);
}

#[test]
fn each_scope_is_selected_when_it_separates_a_concept() {
    // The toy and the bundled descriptors see the same grey photos in both classes.
    let is_positive = "(strstr(photo->path, \"/yes\") != NULL)";
    for (scope, describe) in [
        ("TAGS", "if (IS_POSITIVE) REPORT(tag, \"marked\", 0.9, NULL)"),
        ("TEXT_LINES", "REPORT(text_line, IS_POSITIVE ? \"ACME stores\" : \"Other stores\", 1, BOX(0, 0, 1, 1))"),
        ("ATTRIBUTES", "REPORT(number_attribute, \"level\", 900 * IS_POSITIVE + photo->rgb[0])"),
        (
            "REGIONS",
            "REPORT(region, (float[]){500 * IS_POSITIVE + photo->rgb[0], photo->rgb[1]}, 2, 1, BOX(0, 0, 1, 1))",
        ),
    ] {
        let library = Library::new();
        let positives = library.add_photos("yes", 20, |seed| draw_plain(GREY, seed));
        library.add_photos("no", 80, |seed| draw_plain(GREY, seed));
        install_reporter(&library, "extra", scope, "", &describe.replace("IS_POSITIVE", is_positive));
        library.index_photos();
        library.label_photos("mine", &positives[..10], &[]);
        library.run_command(&["learn"]);
        let best_expert = "SELECT expert FROM fusion_weights WHERE concept = 'mine' ORDER BY weight DESC";
        assert_eq!(library.query_value::<String>(best_expert), "extra", "{scope}");
        assert_eq!(library.list_annotated_photos("mine"), crate::support::concat_sorted(&[&positives]), "{scope}");
    }
}

#[test]
fn check_names_each_invalid_finding() {
    let library = Library::new();
    for (scope, describe, expected) in [
        ("TAGS", "REPORT(tag, \"a\", 87, NULL)", "confidence 87"),
        ("TAGS", "REPORT(tag, \" \", 1, NULL)", "needs a name"),
        ("TAGS", "REPORT(tag, \"a\", 1, BOX(0, 0, 30, 20))", "fractions"),
        ("TAGS", "REPORT(vectors, (float[]){1, 2}, 2)", "returned a vector"),
        ("TAGS", "for (int i = 0; i < 20000; i++) REPORT(tag, \"a\", 1, NULL)", "more than 10000"),
        ("TAGS", "REPORT(tag, \"a\", rand() / (float)RAND_MAX, NULL)", "different result"),
        ("PHOTO", "REPORT(tag, \"a\", 1, NULL)", "finding of Tags"),
        ("TEXT_LINES", "REPORT(text_line, \"a\", 1, NULL)", "the box"),
        (
            "TEXT_LINES",
            "static char text[5000]; REPORT(text_line, memset(text, 'a', 4999), 1, BOX(0, 0, 1, 1))",
            "4999 bytes",
        ),
        ("ATTRIBUTES", "REPORT(number_attribute, \"a\", NAN)", "NaN"),
        ("ATTRIBUTES", "REPORT(text_attribute, NULL, \"a\")", "no name"),
        ("REGIONS", "REPORT(region, (float[]){1}, 1, 1, BOX(0, 0, 1, 1))", "wrong length"),
    ] {
        install_reporter(&library, "faulty", scope, "", describe);
        let message = library.run_failing_command(&["plugins", "check", "../plugins/faulty.so"]);
        assert!(message.contains(expected), "{describe}: {message}");
    }
}
