//! The database file: concurrent clients, permissions, disk space and compatibility.

use std::fs;

use rusqlite::Connection;

use crate::helpers::{ChildGuard, create_indexed_library, get_mode, run_in_namespace};
use crate::support::photo::*;
use crate::support::{Library, assert_success, wait_until};

#[test]
fn daemon_ignores_long_reader_and_waits_for_long_writer() {
    let library = create_indexed_library();
    let daemon = library.start_daemon();
    let connection = Connection::open(&library.database).unwrap();
    connection.execute_batch("BEGIN; SELECT count(*) FROM photos").unwrap();
    library.add_photo("a.png", &draw_plain(BLUE, 1));
    library.run_command(&["label", "mine", "red0.png"]);
    wait_until("the photo is annotated", || library.list_annotated_photos("whale") == ["a.png"]);

    connection.execute_batch("COMMIT; BEGIN IMMEDIATE").unwrap();
    library.add_photo("b.png", &draw_plain(BLUE, 2));
    let mut label_command = ChildGuard(library.build_command(&["label", "mine", "red1.png"]).spawn().unwrap());
    wait_until("the daemon logs that it is blocked", || daemon.read_log().contains("waiting for another write"));
    assert_eq!(library.get_status()["photos"], 4);
    library.run_command(&["show", "a.png"]);
    connection.execute_batch("COMMIT").unwrap();
    assert!(label_command.0.wait().unwrap().success());
    library.wait_for_labelled_photos(&["red0.png", "red1.png"]);
    wait_until("the pending photo is annotated", || library.list_annotated_photos("whale") == ["a.png", "b.png"]);

    connection.execute_batch("BEGIN IMMEDIATE").unwrap();
    library.add_photo("c.png", &draw_plain(BLUE, 3));
    assert!(daemon.stop().success(), "the daemon stops without acquiring the write lock");
}

#[test]
fn daemon_reports_full_disk_and_resumes() {
    run_in_namespace(|| {
        let mut library = Library::new();
        library.run_shell_script(
            "mkdir disk; mount -t tmpfs -o size=32m disk disk; ln -s disk/photogloss.db .; touch disk/photogloss.db",
        );
        library.database = library.home.join("disk/photogloss.db");
        library.add_photo("a.png", &draw_plain(RED, 1));
        library.index_photos();
        library.run_command(&["label", "mine", "a.png"]);
        let daemon = library.start_daemon();
        library.run_shell_script("! cat /dev/zero > disk/filler");
        let mut names = library.add_photos("b", 200, |seed| draw_plain(BLUE, seed));
        wait_until("the daemon logs the full disk", || daemon.read_log().contains("disk is full"));
        let label_command = library.build_command(&["label", "mine", "b199.png"]).output().unwrap();
        assert!(
            label_command.status.success() || String::from_utf8_lossy(&label_command.stderr).contains("disk is full"),
            "{label_command:?}"
        );
        library.run_shell_script("rm disk/filler");
        names.push("a.png".into());
        names.sort();
        library.wait_for_photos(&names.iter().map(String::as_str).collect::<Vec<_>>());
        library.wait_for_labelled_photos(if label_command.status.success() {
            &["a.png", "b199.png"]
        } else {
            &["a.png"]
        });
        assert_eq!(library.query_rows("PRAGMA integrity_check"), ["ok"]);
        assert!(library.query_rows("SELECT * FROM problems").is_empty());
        assert!(daemon.stop().success());
        library.run_shell_script("umount -l disk");
    });
}

#[test]
fn database_on_network_share_is_rejected() {
    let library = create_indexed_library();
    library.run_shell_script("mkdir share; cp photogloss.db share/old.db");
    for (magic, protocol, database) in [
        ("0x6969", "NFS", "../share/new/new.db"),
        ("0xfe534d42", "SMB", "../share/old.db"),
        ("0x65735546", "FUSE", "../share/old.db"),
        ("0x01021997", "9P", "../share/new/new.db"),
    ] {
        let output = library.build_network_share_command(magic, &["--db", database, "index", "."]).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && message.contains(protocol) && message.contains("local disk"), "{message}");
    }
    assert_eq!(fs::read_dir(library.home.join("share")).unwrap().count(), 1);
}

#[test]
fn incompatible_database_is_rejected_unmodified() {
    for (pragma, reason) in [
        ("user_version = 99", "newer photogloss"),
        ("user_version = 1", "label --import"),
        ("application_id = 7", "another program"),
    ] {
        let library = create_indexed_library();
        let connection = Connection::open(&library.database).unwrap();
        connection.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).unwrap();
        connection.execute_batch(&format!("PRAGMA {pragma}")).unwrap();
        drop(connection);
        let read_database_files =
            || ["photogloss.db", "photogloss.db-wal"].map(|name| fs::read(library.home.join(name)).unwrap());
        let expected_contents = read_database_files();
        for command in [&["index"][..], &["run"], &["status"], &["label", "mine", "red0.png"]] {
            assert!(library.run_failing_command(command).contains(reason));
        }
        assert!(read_database_files() == expected_contents);
    }
}

#[test]
fn stored_files_have_owner_only_permissions() {
    let library = create_indexed_library();
    let mut command = library.build_command(&["--db", "../new/photogloss.db", "index", "."]);
    assert_success(&mut command);
    library.run_command(&["label", "mine", "red0.png"]);
    for directory in ["new", "cache", "backups"].map(|name| library.home.join(name)) {
        assert_eq!(get_mode(&directory), 0o700, "{directory:?}");
        assert!(
            fs::read_dir(&directory).unwrap().all(|file| get_mode(file.unwrap().path()) & 0o077 == 0),
            "{directory:?}"
        );
    }
}

/// A namespace has only one user, so the owner's permissions are reduced to simulate a group member.
#[test]
fn read_only_user_can_query_without_daemon() {
    run_in_namespace(|| {
        let library = create_indexed_library();
        let query_photo_count = || {
            library.run_shell_script("chmod 440 photogloss.db*; chmod 550 .");
            assert_success(&mut library.build_unprivileged_command(&["status"]));
            let (output, _) = assert_success(&mut library.build_unprivileged_command(&[
                "sql",
                "--csv",
                "SELECT count(*) n FROM photos",
            ]));
            library.run_shell_script("chmod 700 .; chmod 640 photogloss.db*");
            output
        };
        library.run_shell_script("test -e photogloss.db-wal; test -e photogloss.db-shm");
        assert_eq!(query_photo_count(), "n\n3\n");
        library.query_rows("SELECT * FROM photos");
        library.run_shell_script("test ! -e photogloss.db-wal");
        assert_eq!(query_photo_count(), "n\n3\n", "after another client has removed the WAL");
    });
}

#[test]
fn daemon_truncates_oversized_wal() {
    let library = Library::new();
    library.add_photo("a.png", &draw_plain(RED, 1));
    let _daemon = library.start_daemon();
    let writer = rusqlite::Connection::open(&library.database).unwrap();
    writer.execute_batch("PRAGMA wal_autocheckpoint = 0; CREATE TABLE ballast AS SELECT zeroblob(140000000)").unwrap();
    let get_wal_size = || std::fs::metadata(library.home.join("photogloss.db-wal")).unwrap().len();
    // Continuous work prevents the daemon's idle checkpoint.
    let mut seeds = 2..;
    wait_until("the WAL is truncated", || {
        library.add_photo("b.png", &draw_plain(RED, seeds.next().unwrap()));
        get_wal_size() < 50_000_000
    });
}

#[test]
#[ignore = "needs the sqlite3 program"]
fn vacuumed_and_dumped_copies_open_in_wal_mode() {
    let mut library = create_indexed_library();
    library.run_command(&["label", "mine", "red0.png"]);
    let annotations_query = "SELECT path, concept, confidence FROM annotations ORDER BY 1, 2";
    library.run_command(&["learn"]);
    let expected = library.query_rows(annotations_query);
    library.query_rows(&format!("VACUUM INTO '{}'", library.home.join("vacuumed.db").display()));
    library.run_shell_script("sqlite3 photogloss.db .dump | sqlite3 -bail dumped.db");
    for name in ["vacuumed.db", "dumped.db"] {
        library.database = library.home.join(name);
        library.run_command(&["--db", library.database.to_str().unwrap(), "index"]);
        assert_eq!(library.query_rows("PRAGMA journal_mode"), ["wal"], "{name}");
        assert_eq!(library.query_rows(annotations_query), expected, "{name}");
        assert_eq!(library.count_toy_extractions(), 3, "{name}");
    }
}

#[test]
#[ignore = "needs the sqlite3 program of version 3.37 in PHOTOGLOSS_OLD_SQLITE"]
fn every_view_opens_in_sqlite_3_37() {
    let library = create_indexed_library();
    library.run_command(&["label", "mine", "--blocks", "5", "red0.png"]);
    library.run_command(&["learn"]);
    let program = std::env::var_os("PHOTOGLOSS_OLD_SQLITE").expect("PHOTOGLOSS_OLD_SQLITE is set");
    let run_query = |sql: &str| assert_success(library.build_program_command(&program).args(["photogloss.db", sql])).0;
    assert!(run_query("SELECT sqlite_version()").starts_with("3.37."));
    for view in library.query_rows("SELECT name FROM sqlite_schema WHERE type = 'view'") {
        let sql = format!("SELECT count(*) FROM (SELECT DISTINCT * FROM {view})");
        assert_eq!([run_query(&sql).trim()], library.query_rows(&sql)[..], "{view}");
    }
}
