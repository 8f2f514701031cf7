//! The view `model_history`, and the log of what a training changed.

use crate::selection::{SCALAR, create_marked_library, install_descriptor};
use crate::support::assert_success;

#[test]
fn history_and_log_show_that_a_plugin_helped() {
    let (library, _) = create_marked_library();
    library.index_photos();
    install_descriptor(&library, "probe", "PHOTO", ".dimension = 1", SCALAR);
    let (_, log) = assert_success(&mut library.build_command(&["index", library.photos.to_str().unwrap()]));
    let sql = "SELECT positive_count, negative_count, annotation_count > 25, fusion_weights ->> 'probe' > 0.5,
                      metric_weights ->> 'toy-blocks'
               FROM model_history WHERE positive_count = 10 ORDER BY trained_at";
    let rows = library.query_rows(sql);
    assert_eq!([&rows[0], &rows[rows.len() - 1]], ["10|0|0||1", "10|0|1|1|1"]);
    assert!(log.lines().any(|line| line.contains("Zork: ") && line.contains("added expert probe")), "{log}");
    assert_eq!(library.query_rows("SELECT DISTINCT concept FROM model_history"), ["Zork"]);
}

#[test]
fn history_is_bounded_and_survives_a_rename() {
    let (library, marked_photos) = create_marked_library();
    library.index_photos();
    library.query_rows(
        "WITH RECURSIVE counter (number) AS (SELECT 1 UNION ALL SELECT number + 1 FROM counter WHERE number < 150)
         INSERT INTO training_run (concept_id, trigger, positive_count, negative_count, annotation_count, fusion_weights,
                                   metric_weights)
         SELECT id, 'change', number, 0, 0, '{}', '{}' FROM counter, concept WHERE name = 'Zork' RETURNING 1",
    );
    library.run_command(&["concepts", "rename", "Zork", "Quux"]);
    library.label_photos("Quux", &marked_photos[39..], &["--no"]);
    library.search_photos(&["--concept", "Quux"]);
    assert_eq!(
        library.query_rows("SELECT concept, count(*), max(positive_count) FROM model_history"),
        ["Quux|100|150"]
    );
    assert_eq!(
        library.query_rows("SELECT trigger, positive_count FROM model_history WHERE negative_count = 1"),
        ["request|10"]
    );
}
