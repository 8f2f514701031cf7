//! Which config a command uses, and edits to it while the daemon runs.

use std::fs;
use std::process::Command;

use crate::support::photo::*;
use crate::support::{Library, assert_success, wait_until};

/// Returns a command with `--db` and no `--config`.
fn create_database_command(library: &Library, arguments: &[&str]) -> Command {
    let mut command = library.build_program_command(env!("CARGO_BIN_EXE_photogloss"));
    command.args(["--db", "photogloss.db"]).args(arguments);
    command
}

#[test]
fn database_uses_config_of_last_index() {
    let library = Library::new();
    library.write_config(&[], "library.exclude = ['private']");
    library.add_photo("a.png", &draw_plain(RED, 1));
    library.add_photo("private/b.png", &draw_plain(RED, 2));
    library.index_photos();
    assert_success(&mut create_database_command(&library, &["index"]));
    assert_eq!((library.list_annotated_photos("tomato"), library.count_toy_extractions()), (vec!["a.png".into()], 1));

    library.run_shell_script("mv config.toml renamed.toml");
    let output = create_database_command(&library, &["index"]).output().unwrap();
    let (message, path) = (String::from_utf8_lossy(&output.stderr), library.home.join("config.toml"));
    assert!(!output.status.success() && message.contains(path.to_str().unwrap()), "{message}");
    assert!(assert_success(&mut create_database_command(&library, &["status"])).0.contains("No such file"));
    assert_eq!(
        assert_success(&mut create_database_command(&library, &["sql", "--csv", "SELECT count(*) n FROM photos"])).0,
        "n\n1\n"
    );

    assert_success(&mut create_database_command(&library, &["--config", "renamed.toml", "index"]));
    assert!(assert_success(&mut create_database_command(&library, &["status"])).0.contains("renamed.toml"));
}

#[test]
fn daemon_reloads_edited_config_without_reverting_command() {
    let library = Library::new();
    library.add_photo("a.png", &draw_plain(RED, 1));
    let daemon = library.start_daemon();
    library.wait_for_rows("SELECT path FROM annotations WHERE concept = 'tomato'", &["a.png"]);
    library.write_config(&[], "learning.vocabulary = false");
    library.run_command(&["learn"]);
    wait_until("the settings are reloaded", || {
        assert!(library.list_annotated_photos("tomato").is_empty());
        daemon.read_log().contains("reloaded")
    });
    library.add_photo("b.png", &draw_plain(RED, 2));
    library.wait_for_photos(&["a.png", "b.png"]);
    assert!(library.list_annotated_photos("tomato").is_empty());
}

#[test]
fn invalid_edit_keeps_last_valid_config_and_appears_in_status() {
    let library = Library::new();
    library.write_config(&[], "library.exclude = ['private']");
    library.add_photo("private/a.png", &draw_plain(RED, 1));
    let daemon = library.start_daemon();
    let mut expected = Vec::new();
    for (index, (setting, expected_text)) in
        [("threads = = 2", "threads"), ("thraeds = 2", "thraeds"), ("plugins.colour.bins = 3", "bins")]
            .iter()
            .enumerate()
    {
        library.write_config(&[], setting);
        wait_until("the edit is rejected", || daemon.read_log().matches("keeping the last valid").count() > index);
        wait_until("status names the error", || {
            library.get_status()["config_error"].to_string().contains(expected_text)
        });
        assert!(library.run_command(&["status"]).contains("keeps its last valid settings"));
        expected.push(["0.png", "1.png", "2.png"][index]);
        library.add_photo(expected[index], &draw_plain(BLUE, index as u64));
        library.wait_for_photos(&expected);
    }
    library.write_config(&[], "");
    library.wait_for_photos(&["0.png", "1.png", "2.png", "private/a.png"]);
    assert!(library.get_status()["config_error"].is_null());
}

#[test]
fn status_with_an_invalid_config_does_not_report_another_database() {
    let library = Library::new();
    library.index_photos();
    fs::write(library.home.join("other.toml"), "database = 'photogloss.db'\nthraeds = 2").unwrap();
    let output = library
        .build_program_command(env!("CARGO_BIN_EXE_photogloss"))
        .args(["--config", "other.toml", "status"])
        .output()
        .unwrap();
    assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains("thraeds"));
}
