//! `show --concept`, the function `scores` and the view `suggestions`.

use serde_json::Value;

use crate::support::Library;
use crate::support::photo::*;

/// The concept `mine` has ten purple examples and one rejection.
fn create_trained_library() -> Library {
    let library = Library::new();
    let purple = library.add_photos("purple", 14, |seed| draw_plain(PURPLE, seed));
    library.add_photos("grey", 60, |seed| draw_plain(GREY, seed));
    library.add_photo("red.png", &draw_plain(RED, 1));
    library.write_sidecar("purple9.png", &["mine"], None);
    library.index_photos();
    library.label_photos("mine", &purple[..9], &[]);
    library.run_command(&["label", "mine", "grey0.png", "--no"]);
    library.run_command(&["learn"]);
    library
}

fn explain(library: &Library, photo: &str, concept: &str) -> Value {
    library.run_json_command(&["show", photo, "--concept", concept]).remove(0)
}

#[test]
fn show_names_what_decided() {
    let library = create_trained_library();
    for (photo, concept, is_annotated, expected) in [
        ("purple0.png", "mine", true, "you labelled it"),
        ("purple9.png", "mine", true, "keyword"),
        ("grey0.png", "mine", false, "you rejected it"),
        ("purple12.png", "mine", true, "the fused score gives"),
        ("red.png", "mine", false, "below the threshold of 0.57"),
        ("red.png", "tomato", true, "the concept's name gives"),
        ("red.png", "whale", false, "below the threshold"),
    ] {
        let explanation = explain(&library, photo, concept);
        assert_eq!(explanation["annotated"], is_annotated, "{explanation}");
        assert!(explanation["decision"].as_str().unwrap().contains(expected), "{explanation}");
        assert!(explanation["fused_score"].is_f64() && explanation["experts"][0]["score"].is_f64(), "{explanation}");
    }
    let text = library.run_command(&["show", "red.png", "--concept", "MINE"]);
    assert!(
        ["mine: not annotated", "fused score", "confidence", "toy:mean"].iter().all(|part| text.contains(part)),
        "{text}"
    );
    assert!(library.run_failing_command(&["show", "red.png", "--concept", "zq"]).contains("no concept `zq`"));

    library.run_command(&["label", "single", "grey1.png"]);
    library.run_command(&["learn"]);
    assert!(explain(&library, "grey2.png", "single")["decision"].as_str().unwrap().contains("withheld: it needs"));
}

#[test]
fn scores_function_agrees_with_the_stored_results() {
    let library = create_trained_library();
    let query = |sql: &str| library.run_json_command(&["sql", sql]).remove(0);
    let totals = query(
        "SELECT count(*) AS photo_count, sum(annotated) AS annotated_count, max(error) < 1e-3 AS is_weighted_mean FROM (
             SELECT annotated, abs(sum(weight * score) / sum(weight) - fused_score) AS error
             FROM scores('mine') GROUP BY photo_id)",
    );
    assert_eq!(totals, serde_json::json!({"photo_count": 75, "annotated_count": 14, "is_weighted_mean": 1}));
    let stored = query(
        "SELECT count(*) AS row_count, max(abs(e.score - s.score)) AS error
         FROM expert_scores e JOIN scores(e.concept, e.photo_id) s ON s.expert = e.expert",
    );
    assert_eq!(stored["row_count"], library.query_value::<i64>("SELECT count(*) FROM expert_scores"));
    assert!(stored["error"].as_f64().unwrap() < 0.002, "{stored}");

    let expected = explain(&library, "red.png", "mine");
    let path = expected["path"].as_str().unwrap();
    for source in [
        format!("scores('mine') WHERE path = '{path}'"),
        "scores('mine') WHERE photo_id IN (SELECT id FROM photos WHERE path LIKE '%red.png')".into(),
        "scores('mine') s JOIN (SELECT id FROM photos WHERE path LIKE '%red.png') ON id = s.photo_id".into(),
    ] {
        let row = query(&format!("SELECT fused_score, decision FROM {source}"));
        assert_eq!(
            (&row["fused_score"], &row["decision"]),
            (&expected["fused_score"], &expected["decision"]),
            "{source}"
        );
    }
    for source in ["scores('mine', 9999)", "scores(NULL)", "scores('mine', NULL)"] {
        assert!(library.run_json_command(&["sql", &format!("SELECT * FROM {source}")]).is_empty(), "{source}");
    }
    assert!(library.run_failing_command(&["sql", "SELECT * FROM scores"]).contains("needs a concept"));
    assert!(library.run_failing_command(&["sql", "SELECT * FROM scores('zq')"]).contains("no concept `zq`"));
}

#[test]
fn suggestions_are_the_best_near_misses() {
    let library = Library::new();
    library.write_config(&[], "learning.threshold = 0.99");
    // A quarter of red gives a confidence of about 0.85.
    library.add_photos("red", 120, |seed| {
        let mut image = draw_plain(GREY, seed);
        image::imageops::replace(&mut image, &draw_plain(RED, seed), 48, 0);
        image
    });
    library.add_photos("blue", 5, |seed| draw_plain(BLUE, seed));
    library.index_photos();
    let list_suggested =
        || library.query_rows("SELECT path FROM suggestions WHERE concept = 'tomato' ORDER BY confidence DESC");
    let sql = "SELECT confidence FROM scores('tomato') WHERE NOT annotated AND confidence >= 0.495 GROUP BY photo_id ORDER BY 1 DESC";
    let expected: Vec<f64> =
        library.run_json_command(&["sql", sql]).iter().map(|row| row["confidence"].as_f64().unwrap()).collect();
    assert!(expected.len() > 100, "{expected:?}");
    let lowest: f64 = library.query_value("SELECT min(confidence) FROM suggestions WHERE concept = 'tomato'");
    assert!(list_suggested().len() == 100 && (lowest - expected[99]).abs() < 1e-5);

    let answered = list_suggested()[..2].to_vec();
    library.label_photos("tomato", &answered[..1], &[]);
    library.label_photos("tomato", &answered[1..], &["--no"]);
    assert!(list_suggested().iter().all(|path| !answered.contains(path)));
}
