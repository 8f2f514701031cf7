//! Databases of formats 2 and 5, which the releases at commits dc0cad1 and ccf73ef wrote.

use std::fs;
use std::os::unix::process::ExitStatusExt;

use crate::helpers::get_mode;
use crate::support::{Library, assert_success};

/// Queries for the format 2 data that a migration must preserve.
const QUERIES: [&str; 12] = [
    "SELECT * FROM label",
    "SELECT * FROM labels ORDER BY 1, 3, 5",
    "SELECT id, name, built_in, added, removed FROM concept",
    "SELECT * FROM concept_name",
    "SELECT * FROM root",
    "SELECT id, path, width, height, taken_at, latitude, longitude, camera, online, title, caption, rating FROM photos",
    "SELECT path, modified, sidecars, exported FROM file",
    "SELECT id, pixel_hash, revision, last_path FROM picture",
    "SELECT photo_id, path, concept, confidence, source FROM annotations ORDER BY 1, 3",
    "SELECT * FROM expert_scores ORDER BY 1, 2, 3",
    "SELECT photo_id, descriptor, hex(vector) FROM features ORDER BY 1, 2",
    "SELECT * FROM sqlite_sequence ORDER BY 1",
];

fn extract_fixture(library: &Library, format: u32) {
    let archive = format!("{}/tests/fixtures/format-{format}.tar.gz", env!("CARGO_MANIFEST_DIR"));
    library.run_shell_script(&format!("rm -f photogloss.db*; tar -xzf '{archive}'"));
}

fn create_format_2_library() -> Library {
    let library = Library::new();
    extract_fixture(&library, 2);
    assert_eq!(library.query_rows("PRAGMA user_version"), ["2"]);
    library
}

fn read_contents(library: &Library) -> Vec<Vec<String>> {
    QUERIES.iter().map(|sql| library.query_rows(sql)).collect()
}

/// Returns each schema object's SQL, without comments and whitespace.
fn read_schema(library: &Library) -> Vec<String> {
    let normalise_sql =
        |sql: String| sql.lines().flat_map(|line| line.split("--").next().unwrap().split_whitespace()).collect();
    let objects =
        library.query_rows("SELECT name, sql FROM sqlite_schema ORDER BY name").into_iter().map(normalise_sql);
    objects.chain(library.query_rows("SELECT * FROM sqlite_stat1 ORDER BY 1, 2")).collect()
}

#[test]
fn migrated_schema_equals_new_schema() {
    let (migrated, new) = (create_format_2_library(), Library::new());
    migrated.run_command(&["status"]);
    new.index_photos();
    let (migrated_schema, new_schema) = (read_schema(&migrated), read_schema(&new));
    migrated_schema.iter().zip(&new_schema).for_each(|(actual, expected)| assert_eq!(actual, expected));
    assert_eq!(migrated_schema.len(), new_schema.len());
    assert_eq!(migrated.query_rows("PRAGMA user_version"), new.query_rows("PRAGMA user_version"));
}

#[test]
fn migration_preserves_data_and_keeps_private_copy_for_30_days() {
    let mut library = create_format_2_library();
    let expected = read_contents(&library);
    assert!(expected.iter().all(|rows| !rows.is_empty()));
    library.run_command(&["status"]);
    assert_eq!(read_contents(&library), expected);
    assert!(library.query_rows("PRAGMA foreign_key_check").is_empty());

    let copy = library.home.join("photogloss.db.format-2");
    let database = std::mem::replace(&mut library.database, copy.clone());
    assert_eq!((read_contents(&library), library.query_rows("PRAGMA user_version")), (expected, vec!["2".into()]));
    assert_eq!(get_mode(&copy), 0o600);
    library.database = database;
    library.run_shell_script("touch -d '31 days ago' photogloss.db.format-2");
    library.run_command(&["index"]);
    assert!(!copy.exists());
}

#[test]
fn sigkill_at_any_migration_step_preserves_data() {
    let library = create_format_2_library();
    let expected = read_contents(&library);
    let mut command =
        library.build_preloaded_command(include_str!("kill.c"), "WRITES_PER_STEP=6", &["sql", "SELECT 1"]);
    let mut formats = Vec::new();
    for step in 1.. {
        extract_fixture(&library, 2);
        let status = command.env("KILL_STEP", step.to_string()).output().unwrap().status;
        if status.success() {
            break;
        }
        assert_eq!(status.signal(), Some(9), "step {step}");
        let format: i64 = library.query_value("PRAGMA user_version");
        assert!(format == 2 || library.home.join("photogloss.db.format-2").exists(), "step {step}");
        formats.push(format);
        library.run_command(&["status"]);
        assert_eq!(read_contents(&library), expected, "step {step}");
    }
    assert!(formats.len() > 30 && formats[0] == 2 && formats[formats.len() - 1] > 2, "{formats:?}");
}

#[test]
fn migrated_library_works_without_new_extraction() {
    let library = create_format_2_library();
    library.write_config(&[], "sidecars.write = true");
    library.run_command(&["folders", "move", "/srv/library", library.home.to_str().unwrap()]);
    let annotations_query = "SELECT path, concept, source FROM annotations ORDER BY 1, 2";
    let (expected, extraction_count) = (library.query_rows(annotations_query), library.count_toy_extractions());
    assert!(!fs::read_to_string(library.resolve_path("rated.png.xmp")).unwrap().contains("Rating"));
    library.run_command(&["index"]);
    // The vocabulary has gained levels since format 2.
    let mut annotations = library.query_rows(annotations_query);
    annotations.retain(|row| !(row.contains("|mammal|") || row.contains("|reptile|")));
    assert_eq!((annotations, library.count_toy_extractions()), (expected, extraction_count));
    assert!(library.query_rows("SELECT * FROM problems").is_empty());
    assert!(
        fs::read_to_string(library.resolve_path("rated.png.xmp")).unwrap().contains("Rating"),
        "the sidecar is repaired"
    );
    assert!(!library.resolve_path("deleted.png.xmp").exists(), "the orphan sidecar is deleted");

    library.run_shell_script("mv deleted.png photos/restored.png");
    library.run_command(&["concepts", "add", "unwanted"]);
    library.run_command(&["index"]);
    let labels = library.query_rows("SELECT path, concept FROM labels WHERE concept IN ('unwanted', 'Biscuit') OR path LIKE '%restored%' ORDER BY 1");
    assert_eq!(labels, ["green0.png|unwanted", "rated.png|Biscuit", "restored.png|mine"]);
}

#[test]
fn format_2_backup_imports() {
    let library = create_format_2_library();
    library.run_shell_script("rm photogloss.db*; sed \"s|/srv/library|$PWD|\" backups/* > old.backup.csv");
    library.run_command(&["index", ".", "../other"]);
    let (_, log) = assert_success(&mut library.build_command(&["label", "--import", "../old.backup.csv"]));
    assert!(log.contains("stored 9 labels") && log.contains("deleted.png"), "{log}");
    assert_eq!(
        library.query_rows("SELECT DISTINCT concept FROM labels WHERE origin = 'user' ORDER BY 1"),
        ["mine", "sky", "tomato"]
    );
}

#[test]
fn migration_is_rejected_while_old_daemon_runs() {
    let library = create_format_2_library();
    let lock_path = library.home.join("photogloss.db.daemon-lock");
    fs::write(&lock_path, "4321").unwrap();
    let lock = fs::File::open(lock_path).unwrap();
    lock.lock().unwrap();
    assert!(library.run_failing_command(&["status"]).contains("process 4321"));
    assert_eq!(library.query_rows("PRAGMA user_version"), ["2"]);
}

#[test]
fn format_5_keeps_its_data_and_then_separates_namesakes() {
    let library = Library::new();
    extract_fixture(&library, 5);
    assert_eq!(library.query_rows("PRAGMA user_version"), ["5"]);
    let read_all = || (read_contents(&library), library.query_rows("SELECT * FROM model_history"));
    let expected = read_all();
    library.run_command(&["status"]);
    assert_eq!(read_all(), expected);
    assert!(library.query_rows("PRAGMA foreign_key_check").is_empty());

    let labels_query =
        "SELECT replace(path, '/srv/library/photos/', ''), lower(concept), present, block, origin FROM labels
                        WHERE concept NOT IN ('People', 'Pets', 'Flowers', 'Animals', 'Places') ORDER BY 1, 2, 4";
    let expected_labels = [
        "daisy-dog.png|daisy (pets)|1|5|user",
        "daisy-flower.png|daisy|1||keyword",
        "dog.png|dog|1||keyword",
        "face.png|rose (people)|1||keyword",
        "face.png|rose (people)|1|0|keyword",
        "max-dog.png|max (pets)|1||keyword",
        "max-man.png|max (people)|0||user",
        "paris.png|lutetia|1||keyword",
        "plain.png|daisy|0||user",
        "plain.png|rose (people)|1||user",
        "rose.png|rose (people)|1||keyword",
        "whale.png|animal|0||user",
    ];
    library.run_command(&["concepts"]);
    assert_eq!(library.query_rows(labels_query), expected_labels, "while the photos are offline");
    assert_eq!(library.query_rows("SELECT built_in, positives FROM concepts WHERE name = 'rose'"), ["1|0"]);
    assert!(library.list_annotated_photos("whale").is_empty());

    library.run_command(&["folders", "move", "/srv/library", library.home.to_str().unwrap()]);
    library.run_command(&["index"]);
    assert_eq!(library.query_rows(labels_query), expected_labels, "after the photos are read again");
    assert_eq!(library.run_command(&["concepts", "undo"]), "crocodile  removed\nunwanted   removed\n");
}
