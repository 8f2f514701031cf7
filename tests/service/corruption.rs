//! Detection of a corrupt database, and recovery from the label backup.

use std::fs;
use std::os::unix::fs::FileExt;

use rusqlite::Connection;

use crate::helpers::create_indexed_library;
use crate::support::assert_success;
use crate::support::scene::brighten_image;

const LABELS_QUERY: &str = "SELECT path, concept, present, block FROM labels ORDER BY 1, 2, 4";

#[test]
fn corrupt_database_error_gives_working_recovery_steps() {
    let library = create_indexed_library();
    library.run_command(&["label", "mine", "red0.png", "red1.png", "red2.png"]);
    library.run_command(&["label", "other", "--blocks", "5,6", "red1.png"]);
    library.run_command(&["label", "taken back", "red1.png"]);
    // The edit inherits the labels, and the replaced picture also keeps them.
    library
        .add_photo("red1.png", &brighten_image(&image::open(library.resolve_path("red1.png")).unwrap().into_rgb8(), 9));
    library.index_photos();
    library.run_command(&["label", "taken back", "--clear", "red1.png"]);
    library.run_command(&["label", "mine", "--no", "red1.png"]);
    fs::remove_file(library.resolve_path("red0.png")).unwrap();
    let (backup_path, mut labels) = (library.get_backup_path(), library.query_rows(LABELS_QUERY));
    labels.retain(|row| !row.starts_with("red0"));

    let file = fs::File::options().write(true).open(&library.database).unwrap();
    for offset in [5 << 14, 0] {
        file.write_all_at(&vec![0x55; file.metadata().unwrap().len() as usize - offset], offset as u64).unwrap();
        for command in ["status", "index", "run"] {
            let message = library.run_failing_command(&[command]);
            assert!(message.contains("is damaged"), "{message}");
            assert!(message.contains(&format!("label --import {}", backup_path.display())), "{message}");
        }
    }
    library.run_shell_script("mkdir damaged; mv photogloss.db* damaged");
    let (_, log) = assert_success(&mut library.build_command(&["index", "."]));
    assert!(log.contains(backup_path.to_str().unwrap()));
    library.run_command(&["label", "early", "red2.png"]);
    library.run_command(&["label", "early", "--clear", "red2.png"]);
    let (_, log) = assert_success(library.build_command(&["label", "--import"]).arg(&backup_path));
    assert!(log.contains("lacks 1 photo") && log.contains("red0.png"), "{log}");
    assert_eq!(library.query_rows(LABELS_QUERY), labels);

    fs::write(library.home.join("typed.csv"), "path,concept,present\nphotos/red2.png,a,1\nphotos/red3.png,a,1\n")
        .unwrap();
    assert!(
        library.run_failing_command(&["label", "--import", "../typed.csv"]).contains("red3.png"),
        "importing a CSV that is not a backup is atomic"
    );
    library.run_command(&["label", "--import", "../typed.csv", "--skip-missing"]);
}

#[test]
fn zeroed_page_is_reported_and_suspends_backup_rotation() {
    let library = create_indexed_library();
    library.run_command(&["label", "mine", "red0.png"]);
    let latest_backup = library.get_backup_path();
    let (directory, name) = (latest_backup.parent().unwrap(), latest_backup.file_name().unwrap().to_str().unwrap());
    for year in 1950..1990 {
        let path =
            directory.join(format!("photogloss-labels-{year}-01-01{}", &name["photogloss-labels-2000-01-01".len()..]));
        fs::File::create(path).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    }
    // The database exceeds the size limit of the startup check, and the corrupt page is in an unused table.
    let connection = Connection::open(&library.database).unwrap();
    let setup = "CREATE TABLE ballast AS SELECT zeroblob(9000000); DELETE FROM state WHERE key = 'checkedat'";
    connection.execute_batch(setup).unwrap();
    drop(connection);
    let page_number: u32 = library.query_value("SELECT rootpage FROM sqlite_schema WHERE name = 'ballast'");
    let file = fs::File::options().write(true).open(&library.database).unwrap();
    file.write_all_at(&[0; 8192], u64::from(page_number - 1) * 8192).unwrap();

    library.run_command(&["label", "mine", "red1.png"]);
    for command in ["run", "status", "index"] {
        let message = library.run_failing_command(&[command]);
        assert!(message.contains("is damaged") && message.contains("label --import"), "{command}: {message}");
    }
    assert_eq!(fs::read_dir(directory).unwrap().count(), 41);
}

#[test]
fn status_detects_zeroed_page_in_small_database() {
    let library = create_indexed_library();
    let page_number: u32 = library.query_value("SELECT rootpage FROM sqlite_schema WHERE name = 'feature'");
    let file = fs::File::options().write(true).open(&library.database).unwrap();
    file.write_all_at(&[0; 8192], u64::from(page_number - 1) * 8192).unwrap();
    assert!(library.run_failing_command(&["status"]).contains("is damaged"));
}
