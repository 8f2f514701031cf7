use std::fs;

use crate::support::photo::*;
use crate::support::{Library, concat_sorted, wait_until};

#[test]
fn index_annotates_directory_without_labels() {
    let library = Library::new();
    let red = library.add_photos("red", 2, |seed| draw_plain(RED, seed));
    let blue = library.add_photos("deep/down/blue", 2, |seed| draw_plain(BLUE, seed));
    library.add_photo("grey.jpg", &draw_plain(GREY, 1));
    library.index_photos();
    assert_eq!(library.list_annotated_photos("tomato"), red);
    assert_eq!(library.list_annotated_photos("whale"), blue);
    assert_eq!(library.list_annotated_photos("animal"), blue, "a concept implies its parent");
    assert_eq!(library.query_rows("SELECT DISTINCT path FROM annotations ORDER BY 1"), concat_sorted(&[&red, &blue]));
    assert_eq!(library.query_rows("SELECT DISTINCT source FROM annotations"), ["zero-shot"]);
    assert_eq!(library.query_rows("SELECT width, height, online FROM photos WHERE path LIKE '%grey.jpg'"), ["64|48|1"]);
    assert_eq!(
        library.query_rows("SELECT expert, weight FROM fusion_weights WHERE concept = 'tomato'"),
        ["toy:text|1"]
    );
    assert_eq!(library.query_value::<i64>("SELECT count(*) FROM expert_scores WHERE concept = 'tomato'"), 2);
    let features_query = "SELECT DISTINCT dimension, encoding, length(vector) FROM features WHERE descriptor = 'toy'";
    assert_eq!(library.query_rows(features_query), ["48|f16|96"]);
}

#[test]
fn second_index_reuses_roots_and_features() {
    let library = Library::new();
    library.add_photos("red", 3, |seed| draw_plain(RED, seed));
    library.index_photos();
    let training_times = library.query_rows("SELECT name, learned_at FROM concepts");
    library.add_photo("new.png", &draw_plain(BLUE, 1));
    library.run_command(&["index"]);
    assert_eq!(library.count_toy_extractions(), 4);
    assert_eq!(library.list_annotated_photos("whale"), ["new.png"]);
    assert_eq!(library.query_rows("SELECT name, learned_at FROM concepts"), training_times);
}

#[test]
fn newest_photos_are_indexed_first() {
    let library = Library::new();
    library.write_config(&[], "threads = 1");
    for (name, age) in [("a.png", 20), ("b.png", 10), ("c.png", 30)] {
        let file = fs::File::options().write(true).open(library.add_photo(name, &draw_plain(RED, age))).unwrap();
        file.set_modified(std::time::SystemTime::now() - std::time::Duration::from_secs(age * 1000)).unwrap();
    }
    library.index_photos();
    assert_eq!(library.query_rows("SELECT path FROM photos ORDER BY picture_id"), ["b.png", "a.png", "c.png"]);
}

#[test]
fn undecodable_file_is_reported_until_fixed_and_other_file_types_are_skipped() {
    let library = Library::new();
    let jpeg_bytes = fs::read(library.add_photo("good.jpg", &draw_plain(RED, 1))).unwrap();
    fs::write(library.resolve_path("cut.jpg"), &jpeg_bytes[..jpeg_bytes.len() / 2]).unwrap();
    fs::write(library.resolve_path("empty.png"), "").unwrap();
    fs::write(library.resolve_path("notes.txt"), "no photo").unwrap();
    library.index_photos();
    assert_eq!(library.query_rows("SELECT path FROM problems WHERE reason != '' ORDER BY 1"), ["cut.jpg", "empty.png"]);
    assert_eq!(library.query_rows("SELECT path FROM photos"), ["good.jpg"]);
    assert_eq!(library.run_json_command(&["status"])[0]["skipped"], 1);
    assert!(library.run_command(&["status"]).contains("empty.png: the file is empty"));

    library.add_photo("cut.jpg", &draw_plain(BLUE, 2));
    fs::remove_file(library.resolve_path("empty.png")).unwrap();
    library.index_photos();
    assert!(library.query_rows("SELECT * FROM problems").is_empty());
    assert_eq!(library.list_annotated_photos("whale"), ["cut.jpg"]);
}

#[test]
fn daemon_tracks_file_and_concept_changes() {
    let library = Library::new();
    let daemon = library.start_daemon();
    library.add_photo("2024/summer/a.png", &draw_plain(RED, 1));
    wait_until("the new photo is annotated", || library.list_annotated_photos("tomato") == ["2024/summer/a.png"]);
    fs::rename(library.resolve_path("2024"), library.resolve_path("last year")).unwrap();
    wait_until("the move is indexed", || library.list_annotated_photos("tomato") == ["last year/summer/a.png"]);
    library.add_photo("last year/summer/b.png", &draw_plain(PURPLE, 2));
    library.run_command(&["concepts", "add", "amethyst"]);
    wait_until("the new concept is trained", || {
        library.list_annotated_photos("amethyst") == ["last year/summer/b.png"]
    });
    fs::remove_file(library.resolve_path("last year/summer/a.png")).unwrap();
    wait_until("the deleted photo has no annotation", || library.list_annotated_photos("tomato").is_empty());
    assert_eq!(library.count_toy_extractions(), 2);

    library.add_photo("c.png", &draw_plain(BLUE, 3));
    library.index_photos();
    assert_eq!(library.list_annotated_photos("whale"), ["c.png"], "`index` waits for the running daemon");
    assert!(daemon.stop().success());
}

#[test]
fn index_resumes_after_sigint() {
    let library = Library::new();
    let photos = library.add_photos("red", 400, |seed| draw_plain(RED, seed));
    library.run_command(&["concepts", "add", "tomato"]);
    let mut child = library.build_command(&["index", "."]).spawn().unwrap();
    wait_until("some features are stored", || library.query_value::<i64>("SELECT count(*) FROM features") > 0);
    rustix::process::kill_process(rustix::process::Pid::from_child(&child), rustix::process::Signal::INT).unwrap();
    child.wait().unwrap();
    library.run_command(&["index"]);
    assert_eq!(library.list_annotated_photos("tomato"), concat_sorted(&[&photos]));
    assert_eq!(library.count_toy_extractions(), 400);
    assert!(library.query_rows("SELECT * FROM problems").is_empty());
}

#[test]
fn missing_model_fails_index_but_not_daemon() {
    let library = Library::new();
    library.write_config(&["siglip"], "");
    library.add_photo("a.png", &draw_plain(RED, 1));
    let message = library.run_failing_command(&["index", "."]);
    assert!(message.contains("siglip") && message.contains("model_dir"), "{message}");
    let daemon = library.start_daemon();
    library.add_photo("b.png", &draw_plain(BLUE, 2));
    let feature_count_query = "SELECT count(*) FROM features WHERE descriptor = 'texture-lbp'";
    wait_until("the other plugins have extracted features", || library.query_value::<i64>(feature_count_query) == 2);
    assert!(library.run_command(&["status"]).contains("siglip is waiting"));
    assert!(daemon.read_log().contains("trying again"));
}

#[test]
fn errors_name_missing_directory_or_invalid_setting() {
    let library = Library::new();
    assert!(library.run_failing_command(&["index", "no-such-folder"]).contains("no-such-folder"));
    assert!(library.run_failing_command(&["run", "no-such-folder"]).contains("no-such-folder"));
    assert!(library.run_failing_command(&["status"]).contains("photogloss index"));
    for (setting, expected_text) in [
        ("thraeds = 2", "thraeds"),
        ("threads = 'two'", "threads"),
        ("learning.threshold = 1.5", "threshold"),
        ("learning.variant = 'best'", "best"),
        ("learning.period = 'often'", "period"),
        ("library.exclude = ['a[']", "a["),
        ("plugins.siglip.merge = 3", "merge"),
        ("plugins.siglip.merge_tokens = 99", "merge_tokens"),
        ("plugins.sigilp.model_dir = 'x'", "sigilp"),
        ("plugins.colour.bins = 3", "bins"),
    ] {
        library.write_config(&[], setting);
        let message = library.run_failing_command(&["index", "."]);
        assert!(message.contains(expected_text), "{setting}: {message}");
    }
}

#[test]
fn removing_root_purges_only_its_photos() {
    let library = Library::new();
    let (kept, purged) = (
        library.add_photos("ab/red", 1, |seed| draw_plain(RED, seed)),
        library.add_photos("a/red", 2, |seed| draw_plain(RED, seed)),
    );
    library.run_command(&["index", "a", "ab"]);
    library.label_photos("mine", &[&kept[..], &purged].concat(), &[]);
    assert!(library.run_failing_command(&["folders", "remove", "."]).contains("not one of the remembered folders"));
    let message = library.run_failing_command(&["folders", "remove", "a"]);
    assert!(message.contains("erases 2 labels") && message.contains("--yes"), "{message}");
    assert_eq!(library.query_rows("SELECT path FROM labels").len(), 3);
    library.run_command(&["folders", "remove", "a", "--yes"]);
    assert_eq!(library.run_json_command(&["folders"]).len(), 1);
    assert_eq!(library.query_rows("SELECT path FROM labels"), kept);
    assert_eq!(library.query_value::<i64>("SELECT count(*) FROM picture"), 1);
    assert!(library.resolve_path(&purged[0]).exists());
    let backup = fs::read_to_string(library.get_backup_path()).unwrap();
    assert!(backup.contains(&kept[0]) && !backup.contains("photos/a/"), "{backup}");
}
