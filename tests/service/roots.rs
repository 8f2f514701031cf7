//! Library directories that go offline, move or are removed.

use std::fs;

use crate::helpers::{run_in_namespace, set_mode};
use crate::support::photo::*;
use crate::support::{Library, assert_success};

const ONLINE_QUERY: &str = "SELECT path, online FROM photos ORDER BY 1";

#[test]
fn unmounted_share_goes_offline_and_remounts_without_extraction() {
    run_in_namespace(|| {
        let library = Library::new();
        library.run_shell_script("mkdir disk photos/nas; mount -t tmpfs disk disk; mount --bind disk photos/nas");
        library.add_photo("nas/2020/a.png", &draw_plain(RED, 1));
        library.add_photo("local.png", &draw_plain(BLUE, 2));
        fs::write(library.resolve_path("nas/notes.txt"), "no photo").unwrap();
        library.index_photos();
        library.run_command(&["label", "mine", "nas/2020/a.png"]);
        let daemon = library.start_daemon();
        library.run_shell_script("umount -l photos/nas");
        library.wait_for_rows(ONLINE_QUERY, &["local.png|1", "nas/2020/a.png|0"]);
        library.wait_for_labelled_photos(&["nas/2020/a.png"]);
        library.run_shell_script("mount --bind disk photos/nas");
        library.wait_for_rows(ONLINE_QUERY, &["local.png|1", "nas/2020/a.png|1"]);
        library.add_photo("nas/2020/b.png", &draw_plain(GREEN, 3));
        library.wait_for_photos(&["local.png", "nas/2020/a.png", "nas/2020/b.png"]);
        daemon.stop();

        library.run_shell_script("umount -l photos/nas; mkdir photos/other; mount --bind disk photos/other");
        library.index_photos();
        library.wait_for_photos(&["local.png", "other/2020/a.png", "other/2020/b.png"]);
        library.wait_for_labelled_photos(&["other/2020/a.png"]);
        assert!(library.query_rows("SELECT path FROM file WHERE NOT online").is_empty());
        assert_eq!(library.count_texture_extractions(), 3);
        library.run_shell_script("umount -l photos/other disk");
    });
}

#[test]
fn empty_or_missing_root_is_offline() {
    let library = Library::new();
    library.add_photo("2020/a.png", &draw_plain(RED, 1));
    let daemon = library.start_daemon();
    library.wait_for_photos(&["2020/a.png"]);
    library.run_shell_script("mv photos away; mkdir photos");
    library.wait_for_rows(ONLINE_QUERY, &["2020/a.png|0"]);
    crate::support::wait_until("the root is offline", || library.run_command(&["status"]).contains("1 photo, offline"));
    daemon.stop();
    library.run_shell_script("rmdir photos");
    let _daemon = library.start_daemon();
    library.run_shell_script("mv away photos");
    library.wait_for_rows(ONLINE_QUERY, &["2020/a.png|1"]);
    library.run_shell_script("rm -r photos/2020");
    library.wait_for_rows(ONLINE_QUERY, &[]);
    assert_eq!(library.count_toy_extractions(), 1);
}

#[test]
fn unreadable_directory_is_reported_and_keeps_its_photos() {
    run_in_namespace(|| {
        let library = Library::new();
        library.add_photo("locked/a.png", &draw_plain(RED, 1));
        library.add_photo("open/b.png", &draw_plain(RED, 2));
        let _daemon = library.spawn_daemon(&mut library.build_unprivileged_command(&["run", "photos"]));
        library.wait_for_photos(&["locked/a.png", "open/b.png"]);
        set_mode(library.resolve_path("locked"), 0);
        library.wait_for_rows("SELECT path FROM problems WHERE reason LIKE '%denied%'", &["locked"]);
        library.wait_for_rows(ONLINE_QUERY, &["locked/a.png|0", "open/b.png|1"]);
        set_mode(library.resolve_path("locked"), 0o755);
        library.wait_for_rows(ONLINE_QUERY, &["locked/a.png|1", "open/b.png|1"]);
        library.wait_for_rows("SELECT path FROM problems", &[]);
        assert_eq!(library.count_texture_extractions(), 2);
    });
}

#[test]
fn symlink_to_offline_disk_is_not_a_deletion() {
    let library = Library::new();
    library.add_photo("../disk/a.png", &draw_plain(RED, 1));
    library.run_shell_script("ln -s ../disk/a.png photos/a.png");
    library.index_photos();
    for (script, expected) in [("mv disk away", "a.png|0"), ("mv away disk", "a.png|1")] {
        library.run_shell_script(script);
        library.index_photos();
        assert_eq!(library.query_rows(ONLINE_QUERY), [expected]);
    }
}

#[test]
fn moving_root_keeps_ids_and_labels_without_duplicates() {
    for (script, is_indexed_first) in
        [("mv old new", false), ("cp -r old new; rm -r old", false), ("cp -r old new", true)]
    {
        let library = Library::new();
        library.add_photos("old/2020/red", 2, |seed| draw_plain(RED, seed));
        library.run_command(&["index", "old", "old/2020"]);
        library.run_command(&["label", "mine", "old/2020/red0.png"]);
        library.run_shell_script(&format!("cd photos; mkdir empty; {script}"));
        assert!(library.run_failing_command(&["folders", "move", "old", "empty"]).contains("does not hold the photos"));
        assert!(
            library.run_failing_command(&["folders", "move", "empty", "new"]).contains("not one of the remembered")
        );
        if is_indexed_first {
            library.run_command(&["index", "new"]);
        }
        library.run_command(&["folders", "move", "old", "new"]);
        for _ in 0..2 {
            assert_eq!(library.query_rows(ONLINE_QUERY), ["new/2020/red0.png|1", "new/2020/red1.png|1"], "{script}");
            assert_eq!(
                library.query_rows("SELECT path, online, photos FROM root ORDER BY 1"),
                ["new|1|2", "new/2020|1|2"]
            );
            assert_eq!(library.list_annotated_photos("mine"), ["new/2020/red0.png"]);
            library.run_command(&["index"]);
        }
        assert!(is_indexed_first || library.query_rows("SELECT id FROM photos ORDER BY path") == ["1", "2"]);
        assert_eq!(library.count_toy_extractions(), 2);
    }
}

#[test]
fn moving_root_is_rejected_if_exclusion_would_stop_matching() {
    let library = Library::new();
    library.write_config(&[], "library.exclude = ['~/photos/old/private']");
    library.add_photo("old/a.png", &draw_plain(RED, 1));
    library.add_photo("old/private/b.png", &draw_plain(RED, 2));
    library.run_command(&["index", "old"]);
    library.run_shell_script("mv photos/old photos/new");
    assert!(library.run_failing_command(&["folders", "move", "old", "new"]).contains("old/private"));
    library.write_config(&[], "library.exclude = ['~/photos/old/private', '~/photos/new/private']");
    library.run_command(&["folders", "move", "old", "new"]);
    assert_eq!(library.query_rows("SELECT path FROM file"), ["new/a.png"]);
}

#[test]
fn removing_root_prompts_on_terminal() {
    let library = Library::new();
    library.add_photo("a.png", &draw_plain(RED, 1));
    library.index_photos();
    library.run_command(&["label", "mine", "--blocks", "1,2", "a.png"]);
    for (answer, root_count) in [("", 1), ("y", 0)] {
        let command = format!("{} --config config.toml folders remove photos", env!("CARGO_BIN_EXE_photogloss"));
        let script = format!("echo {answer} | script --quiet --command '{command}' /dev/null");
        let (output, _) = assert_success(library.build_program_command("sh").args(["-c", &script]));
        assert!(output.contains("erases 2 labels"), "{output}");
        assert_eq!(library.run_json_command(&["folders"]).len(), root_count);
    }
}

#[test]
fn photos_indexed_after_a_root_is_removed_are_annotated() {
    let library = Library::new();
    library.add_photos("kept/red", 20, |seed| draw_plain(RED, seed));
    library.run_command(&["index", "kept"]);
    library.add_photos("removed/red", 4, |seed| draw_plain(RED, seed));
    library.run_command(&["index", "removed"]);
    let watermark: i64 = library.query_value("SELECT value FROM state WHERE key = 'watermark'");
    library.run_command(&["folders", "remove", "removed"]);
    // A batch that was being scored during the removal ends with this write.
    library.query_rows(&format!("UPDATE state SET value = {watermark} WHERE key = 'watermark'"));
    library.add_photo("kept/blue.png", &draw_plain(BLUE, 1));
    library.run_command(&["index"]);
    assert_eq!(library.list_annotated_photos("whale"), ["kept/blue.png"]);
}
