//! Which files a scan includes: exclusions, symlinks, unusual names and unreadable files.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use crate::support::photo::*;
use crate::support::{Library, assert_success, wait_until};

#[test]
fn thumbnails_trash_and_excluded_names_are_not_indexed_or_watched() {
    let library = Library::new();
    library.write_config(&[], "library.exclude = ['*.gif', 'Exports', '~/photos/kept/private']");
    let add_photo_and_ignored_files = |directory: &str| {
        let ignored_directories =
            ["@eaDir/a.jpg", ".thumbnails", "#recycle", "$RECYCLE.BIN", ".Trash-1000/files", "exports"];
        for ignored_directory in ignored_directories.into_iter().chain(["My Previews.lrdata/0"]) {
            library.add_photo(format!("{directory}/{ignored_directory}/x.png"), &draw_plain(BLUE, 1));
        }
        ["._a.png", "b.gif"]
            .iter()
            .for_each(|name| drop(library.add_photo(format!("{directory}/{name}"), &draw_plain(BLUE, 2))));
        library.add_photo(format!("{directory}/a.png"), &draw_plain(RED, 3));
    };
    add_photo_and_ignored_files("kept");
    library.add_photo("kept/private/x.png", &draw_plain(BLUE, 4));
    let daemon = library.start_daemon();
    add_photo_and_ignored_files(".");
    library.wait_for_photos(&["a.png", "kept/a.png"]);
    assert_eq!(library.query_rows("SELECT path FROM file ORDER BY 1"), ["a.png", "kept/a.png"]);
    let descriptors = fs::read_dir(format!("/proc/{}/fdinfo", daemon.child.id())).unwrap();
    let fdinfo: String = descriptors.filter_map(|entry| fs::read_to_string(entry.ok()?.path()).ok()).collect();
    assert_eq!(fdinfo.matches("inotify wd:").count(), 2);
}

#[test]
fn database_files_inside_root_are_not_indexed() {
    let library = Library::new();
    library.add_photo("a.png", &draw_plain(RED, 1));
    library.run_command(&["index", library.home.to_str().unwrap()]);
    library.run_command(&["label", "mine", "a.png"]);
    library.run_command(&["index"]);
    let names = library.query_rows("SELECT replace(path, folder, '') FROM file ORDER BY 1");
    assert_eq!(names, ["a.png", "config.toml", "toy.so"]);
}

#[test]
fn scan_handles_symlink_cycles_nested_roots_and_non_utf8_names() {
    let library = Library::new();
    library.add_photo("inner/a.png", &draw_plain(RED, 1));
    library.add_photo(".hidden/named/b.png", &draw_plain(RED, 2));
    library.add_photo(OsStr::from_bytes(b"caf\xe9/\xff\n.png"), &draw_plain(RED, 3));
    library.add_photo("../outside/c.png", &draw_plain(RED, 4));
    library.run_shell_script(
        "cd photos; ln -s . loop; ln -s .. inner/up; ln -s self self; ln -s nowhere broken; mkfifo pipe.png",
    );
    library.run_command(&["index", ".", "inner", ".hidden/named"]);
    let escaped_name = "caf\u{fffd}E9/\u{fffd}FF\n.png";
    library.wait_for_photos(&[".hidden/named/b.png", escaped_name, "inner/a.png"]);
    assert_success(&mut library.build_command(&[
        OsStr::new("label"),
        "mine".as_ref(),
        OsStr::from_bytes(b"caf\xe9/\xff\n.png"),
    ]));
    library.wait_for_labelled_photos(&[escaped_name]);

    let _daemon = library.start_daemon();
    library.run_shell_script(
        "cd photos; ln -s . again; ln -s inner twin; ln -s ../photos ../outside/back; ln -s ../outside out",
    );
    library.wait_for_photos(&[".hidden/named/b.png", escaped_name, "inner/a.png", "out/c.png"]);
    library.run_shell_script("cd photos; rm -r inner; rm out; mv ../outside/c.png .hidden/named");
    library.wait_for_photos(&[".hidden/named/b.png", ".hidden/named/c.png", escaped_name]);
    library.run_command(&["folders", "remove", "inner"]);
    library.index_photos();
    assert!(library.query_rows("SELECT path FROM photos WHERE path LIKE '%/inner/%'").is_empty());
    assert_eq!(library.count_toy_extractions(), 4);
}

#[test]
fn repeated_errors_are_logged_as_one_summary() {
    let library = Library::new();
    (0..10_000).for_each(|index| fs::write(library.resolve_path(format!("{index}.jpg")), "").unwrap());
    let (_, log) = assert_success(&mut library.build_command(&["index", "."]));
    let warnings: Vec<&str> = log.lines().filter(|line| line.contains("the file is empty")).collect();
    assert_eq!(warnings[1..], ["warning: 9999 more times: the file is empty"]);
    assert_eq!(library.query_value::<i64>("SELECT count(*) FROM problems"), 10_000);
}

#[test]
fn label_is_learned_while_a_scan_is_blocked() {
    let library = Library::new();
    let purple = library.add_photos("purple", 8, |seed| draw_plain(PURPLE, seed));
    library.add_photos("grey", 50, |seed| draw_plain(GREY, seed));
    library.index_photos();
    library.add_photo("stalled/red.png", &draw_plain(RED, 1));
    let marker = library.home.join("marker");
    fs::write(&marker, "").unwrap();
    let source = include_str!("blocked_directory.c");
    let _daemon =
        library.spawn_daemon(&mut library.build_preloaded_command(source, &format!("MARKER={marker:?}"), &["run"]));
    wait_until("the scan is blocked", || library.home.join("marker.reached").exists());
    library.label_photos("mine", &purple[..6], &[]);
    library.wait_for_rows("SELECT state FROM concepts WHERE name = 'mine'", &["learned"]);
    fs::remove_file(marker).unwrap();
    library.wait_for_rows("SELECT path FROM annotations WHERE concept = 'tomato'", &["stalled/red.png"]);
}
