//! Denormalized data must stay consistent with its sources.

use std::fs;

use crate::support::photo::*;
use crate::support::{Library, wait_until};

/// Derives the annotations from the views `labels` and `concepts`, and the `prediction` table.
const EXPECTED_QUERY: &str = "
    WITH RECURSIVE
    lineage (name, ancestor) AS (SELECT name, parent FROM concepts WHERE parent IS NOT NULL
                                 UNION SELECT l.name, parent FROM lineage l JOIN concepts c ON c.name = ancestor),
    answered AS (SELECT path, concept FROM labels WHERE present OR block IS NULL),
    implied AS (SELECT path, ancestor, min(origin = 'keyword') AS source FROM labels JOIN lineage ON name = concept
                WHERE present AND ancestor IS NOT NULL AND (path, ancestor) NOT IN answered GROUP BY 1, 2)
    SELECT path, concept, 1.0, min(origin = 'keyword') FROM labels WHERE present GROUP BY 1, 2
    UNION ALL
    SELECT path, ancestor, 1.0, source FROM implied
    UNION ALL
    SELECT path, name, confidence, 2 FROM prediction JOIN concept c ON c.id = concept_id JOIN photos USING (picture_id)
    WHERE annotates AND (path, name) NOT IN answered AND (path, name) NOT IN (SELECT path, ancestor FROM implied)
      AND (path, name) NOT IN (SELECT path, name FROM labels JOIN lineage ON ancestor = concept WHERE NOT present)
    ORDER BY 1, 2";
const STORED_QUERY: &str =
    "SELECT path, concept, confidence, CASE source WHEN 'user' THEN 0 WHEN 'keyword' THEN 1 ELSE 2 END
                      FROM annotations ORDER BY 1, 2";

#[test]
fn annotations_and_counts_stay_consistent_under_random_changes() {
    let (library, mut random) = (Library::new(), fastrand::Rng::with_seed(3));
    let (colours, concepts) = ([RED, GREEN, BLUE], ["tomato", "whale", "animal", "Mine", "Yours"]);
    let names: Vec<String> = (0..6).map(|index| format!("{}/{index}.png", ["a", "b"][index % 2])).collect();
    names
        .iter()
        .zip(0..)
        .for_each(|(name, seed)| drop(library.add_photo(name, &draw_plain(colours[seed % 3], seed as u64))));
    library.index_photos();
    library.run_command(&["index", "a"]);
    let mut sources = std::collections::HashSet::new();
    for step in 0..120 {
        let [photo, other_photo] = [(); 2].map(|()| &*names[random.usize(..names.len())]);
        let [concept, other_concept] = [(); 2].map(|()| concepts[random.usize(..concepts.len())]);
        // Some commands fail by design, such as labelling a deleted photo.
        let try_command = |arguments: &[&str]| drop(library.build_command(arguments).output().unwrap());
        match random.usize(..13) {
            0 => try_command(&["label", concept, photo]),
            1 => try_command(&["label", concept, photo, "--no"]),
            2 => try_command(&["label", concept, photo, "--clear"]),
            3 => try_command(&["concepts", "rename", concept, other_concept]),
            4 => try_command(&["concepts", ["add", "remove"][step % 2], concept]),
            5 | 6 => library.write_sidecar(photo, &[concept, other_concept][..step % 3], None),
            7 if photo != other_photo => drop(fs::copy(library.resolve_path(photo), library.resolve_path(other_photo))),
            8 => drop(fs::remove_file(library.resolve_path(photo))),
            9 => drop(library.add_photo(photo, &draw_plain(colours[step % 3], 100 + step as u64))),
            10 => try_command(&["concepts", "undo", concept]),
            _ => library.index_photos(),
        }
        assert_eq!(library.query_rows(STORED_QUERY), library.query_rows(EXPECTED_QUERY), "after step {step}");
        sources.extend(library.query_rows("SELECT source FROM annotations"));
        let status = library.run_json_command(&["status"]).remove(0);
        assert_eq!(status["pending"], library.query_value::<i64>("SELECT count(pending) FROM file WHERE online"));
        for root in status["folders"].as_array().unwrap() {
            let count_query =
                format!("SELECT count(*) FROM photos WHERE path LIKE '{}/%'", root["path"].as_str().unwrap());
            assert_eq!(root["photos"], library.query_value::<i64>(&count_query), "after step {step}");
        }
    }
    assert!(["user", "keyword", "zero-shot"].iter().all(|&source| sources.contains(source)), "{sources:?}");
}

#[test]
fn paginated_view_queries_use_indexes() {
    let library = Library::new();
    library.index_photos();
    let dated_annotations = "annotations JOIN photos ON id = photo_id";
    for query in [
        "annotations WHERE concept = 'dog' ORDER BY confidence DESC",
        "annotations WHERE concept = 'dog' AND photo_id > 7 ORDER BY photo_id",
        "annotations WHERE photo_id = 7",
        "annotations WHERE path = '/a.jpg'",
        &format!("{dated_annotations} WHERE taken_at >= '2019' ORDER BY taken_at"),
        "labels WHERE photo_id = 7",
        "expert_scores WHERE photo_id = 7",
    ] {
        let plan = library.query_rows(&format!("EXPLAIN QUERY PLAN SELECT * FROM {query} LIMIT 100"));
        let is_table_scan =
            |step: &String| step.contains("SCAN") && !step.contains("block_number") && !step.contains("CONSTANT");
        assert!(!plan.iter().any(|step| step.contains("TEMP B-TREE") || is_table_scan(step)), "{query}: {plan:#?}");
    }
}

#[test]
fn removing_root_erases_its_text_from_database_and_wal() {
    let library = Library::new();
    for name in library.add_photos("secret-place/", 40, |seed| draw_plain(RED, seed)) {
        fs::write(library.resolve_path(format!("{name}.xmp")), build_xmp(&["Secret Name"], None, "a secret caption"))
            .unwrap();
    }
    library.index_photos();
    let _daemon = library.start_daemon();
    library.run_command(&["label", "tomato", "secret-place/0.png"]);
    let count_occurrences = || {
        let files =
            [library.database.clone(), library.home.join("photogloss.db-wal")].map(|path| fs::read(path).unwrap());
        files.concat().to_ascii_lowercase().windows(6).filter(|bytes| bytes == b"secret").count()
    };
    wait_until("training has finished", || library.run_json_command(&["status"])[0]["learning_due"] == false);
    assert!(count_occurrences() > 0);
    library.run_command(&["folders", "remove", library.photos.to_str().unwrap(), "--yes"]);
    assert_eq!(count_occurrences(), 0);
}
