//! Label backups: updates, rotation and restoration.

use std::fs;

use crate::helpers::create_indexed_library;
use crate::support::{Library, assert_success, wait_until};

fn wait_for_backup_text(library: &Library, text: &str) {
    wait_until(&format!("the backup contains {text}"), || {
        fs::read_to_string(library.get_backup_path()).is_ok_and(|backup| backup.contains(text))
    });
}

#[test]
fn restore_keeps_removed_concepts_hidden_with_their_labels() {
    let library = create_indexed_library();
    library.run_command(&["label", "mine", "red0.png"]);
    library.run_command(&["label", "unwanted", "red1.png"]);
    let (latest, earlier) = (library.get_backup_path(), library.home.join("earlier.backup.csv"));
    fs::copy(&latest, &earlier).unwrap();
    library.run_command(&["concepts", "remove", "unwanted"]);
    assert!(library.run_command(&["label", "--export", "-"]).starts_with("path,concept,present,block\n"));

    let restored = Library::new();
    restored.run_command(&["index", library.photos.to_str().unwrap()]);
    for (library, file) in [(&restored, &latest), (&library, &earlier)] {
        let list_labelled_concepts = || library.query_rows("SELECT concept FROM labels ORDER BY 1");
        assert_success(library.build_command(&["label", "--import"]).arg(file));
        assert_eq!(list_labelled_concepts(), ["mine"], "{file:?}");
        library.run_command(&["concepts", "add", "unwanted"]);
        assert_eq!(list_labelled_concepts(), ["mine", "unwanted"], "{file:?}");
    }
}

#[test]
fn backup_tracks_moves_and_bulk_imports_and_retains_30_files() {
    let library = create_indexed_library();
    let rows: String = (0..1100).map(|index| format!("photos/red0.png,concept {index},0\n")).collect();
    fs::write(library.home.join("many.csv"), format!("path,concept,present\n{rows}")).unwrap();
    library.run_command(&["label", "--import", "../many.csv"]);
    wait_for_backup_text(&library, "red0.png,concept 1099,0");

    let library = create_indexed_library();
    library.run_command(&["label", "mine", "red0.png"]);
    let latest_backup = library.get_backup_path();
    let (directory, name) = (latest_backup.parent().unwrap(), latest_backup.file_name().unwrap().to_str().unwrap());
    let name_suffix = &name["photogloss-labels-2000-01-01".len()..];
    for year in 1950..1990 {
        let old_backup =
            fs::File::create(directory.join(format!("photogloss-labels-{year}-01-01{name_suffix}"))).unwrap();
        old_backup.set_modified(std::time::UNIX_EPOCH).unwrap();
    }
    let _daemon = library.start_daemon();
    library.run_shell_script("mv photos/red0.png photos/moved.png");
    wait_for_backup_text(&library, "moved.png,mine,1");
    wait_until("old backups are deleted", || fs::read_dir(directory).unwrap().count() == 30);
}
