//! Setting the propagation of concepts, and undoing merges and removals.

use crate::support::photo::*;
use crate::support::scene::brighten_image;
use crate::support::{Library, assert_success};

const LABELS_QUERY: &str = "SELECT substr(path, -6), concept, present, block, origin FROM labels ORDER BY 1, 2, 4";
const CONCEPTS_QUERY: &str =
    "SELECT name, built_in, parent, propagation, positives, negatives FROM concepts ORDER BY 1";

fn create_library() -> Library {
    let library = Library::new();
    library.add_photos("a", 5, |seed| draw_plain(GREY, seed));
    library.add_photo("blue.png", &draw_plain(BLUE, 1));
    library.index_photos();
    library
}

/// Runs each command, whose arguments are separated by spaces.
fn run_commands(library: &Library, commands: &[&str]) {
    for command in commands {
        library.run_command(&command.split(' ').collect::<Vec<_>>());
    }
}

fn read_state(library: &Library) -> [Vec<String>; 2] {
    [LABELS_QUERY, CONCEPTS_QUERY].map(|sql| library.query_rows(sql))
}

/// Imports the backup twice, since a second import must change nothing.
fn restore_backup(library: &Library) -> Library {
    let restored = Library::new();
    restored.run_command(&["index", library.photos.to_str().unwrap()]);
    for _ in 0..2 {
        restored.run_command(&["label", "--import", library.get_backup_path().to_str().unwrap()]);
    }
    restored
}

#[test]
fn propagation_survives_rename_merge_and_restore() {
    let library = create_library();
    run_commands(&library, &["label Rex a0.png", "label Fido a1.png", "concepts propagation Rex whale off"]);
    run_commands(&library, &["concepts rename Rex Max", "concepts rename Max Fido", "concepts propagation dog on"]);
    let sql = "SELECT name, propagation FROM concepts WHERE propagation != 'auto' ORDER BY 1";
    let expected = ["Fido|off", "dog|on", "whale|off"];
    assert_eq!([library.query_rows(sql), restore_backup(&library).query_rows(sql)], [expected, expected]);
    assert_eq!(library.run_command(&["concepts"]).matches(", propagation o").count(), 3);

    assert!(library.run_failing_command(&["concepts", "propagation", "dog", "maybe"]).contains("on, off or auto"));
    assert!(library.run_failing_command(&["concepts", "propagation", "dog", "nothing", "off"]).contains("`nothing`"));
    run_commands(&library, &["concepts propagation Fido whale auto"]);
    assert_eq!(library.query_rows(sql), ["dog|on"]);
}

#[test]
fn undone_merge_restores_a_built_in_concept_also_after_a_restore() {
    let library = create_library();
    library.write_sidecar("a4.png", &["whale"], None);
    run_commands(&library, &["index", "label Mine a0.png a1.png", "label whale --no a0.png a2.png"]);
    run_commands(&library, &["label whale --blocks 3 a1.png", "concepts propagation whale on", "learn"]);
    let history_query = "SELECT trained_at FROM model_history WHERE concept = 'whale' ORDER BY 1";
    let (expected, history) = (read_state(&library), library.query_rows(history_query));
    let (_, log) = assert_success(&mut library.build_command(&["concepts", "rename", "whale", "Mine"]));
    assert!(log.contains("photogloss concepts undo whale"), "{log}");
    assert_eq!(library.query_rows("SELECT built_in, negatives FROM concepts WHERE name = 'Mine'"), ["1|2"]);
    assert_eq!(library.run_command(&["concepts", "undo"]), "whale  merged into Mine\n");

    for library in [&restore_backup(&library), &library] {
        library.run_command(&["concepts", "undo", "whale"]);
        assert_eq!(read_state(library), expected);
        assert!(library.run_failing_command(&["concepts", "undo", "whale"]).contains("no merge or removal"));
    }
    assert!(!history.is_empty() && library.query_rows(history_query).starts_with(&history));
    assert!(library.list_annotated_photos("whale").contains(&"blue.png".into()));
}

#[test]
fn undo_keeps_labels_given_after_the_merge_and_follows_an_edit() {
    let library = create_library();
    library.add_photo("b0.jpg", &draw_plain(GREY, 77));
    run_commands(&library, &["index", "label Old a0.png a1.png a2.png b0.jpg", "label New a4.png"]);
    run_commands(&library, &["concepts rename Old New", "label New a0.png a3.png", "label New --no a1.png"]);
    library.add_photo("b0.jpg", &brighten_image(&draw_plain(GREY, 77), 9));
    run_commands(&library, &["index"]);
    for library in [&restore_backup(&library), &library] {
        library.run_command(&["concepts", "undo", "New"]);
        let sql =
            "SELECT concept, group_concat(substr(path, -6, 2) || '=' || present ORDER BY path) FROM labels GROUP BY 1";
        assert_eq!(library.query_rows(sql), ["New|a0=1,a1=0,a3=1,a4=1", "Old|a0=1,a1=1,a2=1,b0=1"]);
    }
}

#[test]
fn several_merges_can_be_undone_in_any_permitted_order() {
    let library = create_library();
    run_commands(&library, &["label A1 a0.png a1.png", "label B1 --no a0.png a2.png", "label C1 a0.png a3.png"]);
    run_commands(&library, &["label D1 --no a1.png a3.png", "concepts propagation B1 off"]);
    let expected = read_state(&library);
    run_commands(&library, &["concepts rename A1 B1", "concepts rename B1 D1", "concepts rename C1 D1"]);
    run_commands(&library, &["concepts rename D1 B1"]);
    assert!(library.run_failing_command(&["concepts", "undo", "A1"]).contains("undo `B1` first"));
    for (library, names) in [(&restore_backup(&library), "C1 B1 A1"), (&library, "B1 A1 C1")] {
        run_commands(library, &[&format!("concepts undo {names}")]);
        assert_eq!(read_state(library), expected, "{names}");
    }
}

#[test]
fn removed_built_in_concept_returns_exactly_as_it_was() {
    let library = create_library();
    let read_whale = || {
        ["SELECT * FROM concept WHERE name = 'whale'", "SELECT * FROM annotations ORDER BY 1, 3"]
            .map(|sql| library.query_rows(sql))
    };
    let expected = read_whale();
    for action in ["add", "undo"] {
        let (_, log) = assert_success(&mut library.build_command(&["concepts", "remove", "whale"]));
        assert!(log.contains("photogloss concepts undo whale"), "{log}");
        assert!(library.list_annotated_photos("whale").is_empty());
        library.run_command(&["concepts", action, "whale"]);
        assert_eq!(read_whale(), expected, "{action}");
    }
}
