use crate::support::photo::*;
use crate::support::{Library, concat_sorted, wait_until};

/// Returns a library of 280 photos in six colours, and the names of the 30 purple ones.
pub fn create_mixed_library() -> (Library, Vec<String>) {
    let library = Library::new();
    for (name, colour) in [("red", RED), ("green", GREEN), ("blue", BLUE), ("yellow", YELLOW), ("grey", GREY)] {
        library.add_photos(name, 50, |seed| draw_plain(colour, seed));
    }
    let purple = library.add_photos("purple", 30, |seed| draw_plain(PURPLE, seed));
    (library, purple)
}

pub fn get_concept_state(library: &Library, concept: &str) -> String {
    library.query_rows(&format!("SELECT state, reason FROM concepts WHERE name = '{concept}'")).concat()
}

#[test]
fn few_keywords_with_unknown_name_train_and_propagate() {
    let (library, purple) = create_mixed_library();
    purple[..6].iter().for_each(|photo| library.write_sidecar(photo, &["Zork"], None));
    library.index_photos();
    assert_eq!(library.list_annotated_photos("Zork"), concat_sorted(&[&purple]));
    assert_eq!(get_concept_state(&library, "Zork"), "learned|");
    let weight_sum: f64 = library.query_value("SELECT sum(weight) FROM fusion_weights WHERE concept = 'Zork'");
    assert!((weight_sum - 1.0).abs() < 1e-4);
    let experts = library.query_rows("SELECT expert FROM experts WHERE concept = 'Zork' AND iap IS NOT NULL");
    for expert in ["toy", "toy:text", "toy:mean", "colour-histogram-hsv", "texture-lbp", "blocks"] {
        assert!(experts.contains(&expert.into()), "{experts:?}");
    }
    let annotation = &library.run_json_command(&["show", &purple[29]])[0]["annotations"][0];
    assert_eq!((&annotation["concept"], &annotation["source"]), (&"Zork".into(), &"learned".into()));
    assert!(annotation["experts"][0]["score"].as_f64().unwrap() > 1.0);
}

#[test]
fn single_example_ranks_similar_photos_without_annotating() {
    let (library, purple) = create_mixed_library();
    library.index_photos();
    library.label_photos("Zork", &purple[..1], &[]);
    assert_eq!(
        concat_sorted(&[&library.search_photos(&["--concept", "Zork", "--limit", "30"])]),
        concat_sorted(&[&purple])
    );
    assert_eq!(library.list_annotated_photos("Zork"), purple[..1]);
    assert!(get_concept_state(&library, "Zork").contains("different days"), "{}", get_concept_state(&library, "Zork"));
}

#[test]
fn keyword_on_unrelated_photos_is_withheld_with_reason() {
    let (library, _) = create_mixed_library();
    let todo = concat_sorted(&[&["red", "green", "blue", "yellow", "grey", "purple"]
        .map(|name| [1, 2].map(|index| format!("{name}{index}.png")))
        .concat()]);
    todo.iter().for_each(|photo| library.write_sidecar(photo, &["todo"], None));
    library.index_photos();
    assert_eq!(library.list_annotated_photos("todo"), todo);
    assert!(library.run_command(&["concepts"]).contains("withheld: its photos are no more alike"));
}

#[test]
fn burst_counts_as_single_example() {
    let (library, purple) = create_mixed_library();
    purple[..10].iter().for_each(|photo| library.write_sidecar(photo, &["exported"], Some("2019-06-01")));
    library.index_photos();
    assert_eq!(library.list_annotated_photos("exported"), purple[..10]);
    assert!(get_concept_state(&library, "exported").starts_with("withheld"));
}

#[test]
fn person_keyword_does_not_propagate() {
    let (library, purple) = create_mixed_library();
    purple[..10].iter().for_each(|photo| library.write_sidecar(photo, &["People|Zork"], None));
    library.index_photos();
    assert_eq!(library.list_annotated_photos("Zork"), purple[..10]);
    assert!(get_concept_state(&library, "Zork").contains("no face is known"));
}

#[test]
fn expert_selection_finds_discriminative_descriptor() {
    let library = Library::new();
    let striped_photos = library.add_photos("striped", 40, |seed| draw_striped(GREY, seed));
    let plain_photos = library.add_photos("plain", 80, |seed| draw_plain(GREY, seed));
    library.index_photos();
    library.label_photos("Stripy", &striped_photos[..15], &[]);
    library.label_photos("Stripy", &plain_photos[..30], &["--no"]);
    for variant in ["shrunk", "fn", "vn", "sfs"] {
        library.write_config(&[], &format!("learning.variant = '{variant}'"));
        library.run_command(&["learn"]);
        assert_eq!(
            concat_sorted(&[&library.search_photos(&["--concept", "Stripy", "--limit", "40"])]),
            concat_sorted(&[&striped_photos]),
            "{variant}"
        );
        let top_expert: String =
            library.query_value("SELECT expert FROM fusion_weights WHERE concept = 'Stripy' ORDER BY weight DESC");
        assert!(!top_expert.starts_with("toy"), "{variant}: {top_expert}");
    }
}

#[test]
fn negative_label_affects_only_similar_photos() {
    let library = Library::new();
    let draw_split_image = |colour, seed| {
        let mut image = draw_plain(RED, seed);
        image::imageops::replace(&mut image, &draw_plain(colour, seed), 40, 0);
        image
    };
    let negatives = library.add_photos("wrong", 6, |seed| draw_split_image(PURPLE, seed));
    let positives = library.add_photos("right", 6, |seed| draw_split_image(GREY, seed));
    library.add_photos("other", 30, |seed| draw_plain(BLUE, seed));
    library.index_photos();
    assert_eq!(library.list_annotated_photos("tomato"), concat_sorted(&[&negatives, &positives]));
    library.label_photos("tomato", &negatives[..1], &["--no"]);
    library.label_photos("tomato", &positives[..1], &[]);
    library.run_command(&["learn"]);
    assert_eq!(library.list_annotated_photos("tomato"), positives);
}

#[test]
fn majority_concept_keeps_its_annotations() {
    let library = Library::new();
    let red = library.add_photos("red", 90, |seed| draw_plain(RED, seed));
    library.add_photos("blue", 10, |seed| draw_plain(BLUE, seed));
    library.index_photos();
    assert_eq!(library.list_annotated_photos("tomato"), concat_sorted(&[&red]));
    library.label_photos("tomato", &red[..10], &[]);
    library.run_command(&["learn"]);
    assert_eq!(library.list_annotated_photos("tomato"), concat_sorted(&[&red]));
}

#[test]
fn threshold_is_configurable() {
    let (library, purple) = create_mixed_library();
    purple[..6].iter().for_each(|photo| library.write_sidecar(photo, &["Zork"], None));
    library.index_photos();
    let min_confidence: f64 = library.query_value("SELECT min(confidence) FROM annotations WHERE concept = 'Zork'");
    assert!(min_confidence < 0.999);
    library.write_config(&[], &format!("learning.threshold = {}", min_confidence + 0.001));
    library.run_command(&["learn"]);
    assert!(library.query_value::<f64>("SELECT min(confidence) FROM annotations") > min_confidence);
}

#[test]
fn training_is_deterministic_and_skips_unchanged_concepts() {
    let ((batch, purple), (incremental, _)) = (create_mixed_library(), create_mixed_library());
    let green: Vec<String> = (0..8).map(|index| format!("green{index}.png")).collect();
    batch.index_photos();
    batch.label_photos("Zork", &purple[..8], &[]);
    batch.label_photos("Grue", &green, &[]);
    batch.run_command(&["learn"]);

    let delayed_photo = incremental.resolve_path("blue7.png");
    std::fs::rename(&delayed_photo, incremental.home.join("late.png")).unwrap();
    incremental.index_photos();
    incremental.label_photos("Grue", &green, &[]);
    incremental.label_photos("Zork", &purple[4..8], &[]);
    std::fs::rename(incremental.home.join("late.png"), &delayed_photo).unwrap();
    incremental.index_photos();
    let get_grue_training_time = || incremental.query_rows("SELECT learned_at FROM concepts WHERE name = 'Grue'");
    let training_time = get_grue_training_time();
    incremental.label_photos("Zork", &purple[..4], &[]);
    incremental.run_command(&["learn"]);
    assert_eq!(get_grue_training_time(), training_time);
    for query in [
        "SELECT path, concept, confidence, source FROM annotations ORDER BY 1, 2",
        "SELECT * FROM experts ORDER BY 1, 2",
    ] {
        assert_eq!(batch.query_rows(query), incremental.query_rows(query));
    }
}

#[test]
fn daemon_retrains_after_label_change_and_scores_new_photos() {
    let (library, purple) = create_mixed_library();
    library.index_photos();
    let _daemon = library.start_daemon();
    library.label_photos("Zork", &purple[..6], &[]);
    wait_until("the concept has propagated", || library.list_annotated_photos("Zork").len() == 30);
    library.add_photo("new.png", &draw_plain(PURPLE, 1));
    wait_until("the new photo is annotated", || library.list_annotated_photos("Zork").contains(&"new.png".into()));
}

#[test]
fn costly_descriptors_are_deferred_until_concept_has_enough_labels() {
    let (library, purple) = create_mixed_library();
    library.write_config(&["shape", "sift"], "");
    let summarize_sift_features =
        || library.query_rows("SELECT count(*), max(dimension) FROM features WHERE descriptor = 'sift-grey'").concat();
    library.index_photos();
    library.label_photos("Zork", &purple[..6], &[]);
    library.run_command(&["learn"]);
    assert_eq!(summarize_sift_features(), "0|");
    library.label_photos("Zork", &purple, &[]);
    library.run_command(&["learn"]);
    assert_eq!(summarize_sift_features(), "280|2048");
    assert_eq!(library.query_rows("SELECT weight FROM experts WHERE concept = 'Zork' AND expert = 'sift-grey'"), ["0"]);
    let plugins = library.run_json_command(&["plugins"]);
    let sift = &plugins.iter().find(|plugin| plugin["name"] == "sift").unwrap()["descriptors"][0];
    assert!(sift["milliseconds"].as_f64().unwrap() > 0.0 && sift["selected_by"] == 0);
}

#[test]
fn costly_descriptor_is_not_evaluated_while_example_lacks_it() {
    let (library, purple) = create_mixed_library();
    library.write_config(&["shape"], "");
    library.index_photos();
    library.label_photos("Zork", &purple[1..], &[]);
    library.run_command(&["learn"]);
    let is_evaluated =
        || library.query_value::<bool>("SELECT count(*) FROM experts WHERE expert = 'shape-lines' AND iap");
    assert!(is_evaluated());
    library.query_rows(
        "DELETE FROM feature WHERE id IN (SELECT d.id << 32 | picture_id FROM descriptor d, photos
                                          WHERE name = 'shape-lines' AND path LIKE '%/purple0.png') RETURNING id",
    );
    library.label_photos("Zork", &purple[..1], &[]);
    library.search_photos(&["--concept", "Zork"]);
    assert!(!is_evaluated(), "a missing feature would leak the label");
}

#[test]
fn annotations_in_large_library_equal_top_of_full_ranking() {
    let library = Library::new();
    library.add_photos("grey", 1000, |seed| draw_plain(GREY, seed));
    // The purple fraction varies, so that the threshold falls within this series.
    let draw_partly_purple = |seed: u64| {
        let (mut image, purple) = (draw_plain(GREY, seed), draw_plain(PURPLE, seed));
        let patch = image::imageops::crop_imm(&purple, 0, 0, 64, 1 + (seed & 0xffff) as u32 % 48).to_image();
        image::imageops::replace(&mut image, &patch, 0, 0);
        image
    };
    let partly_purple = library.add_photos("shade", 48, draw_partly_purple);
    library.index_photos();
    let labelled: Vec<String> = partly_purple[20..].iter().step_by(2).cloned().collect();
    library.label_photos("Zork", &labelled, &[]);
    library.run_command(&["learn"]);
    // A labelled photo is annotated at any rank.
    let (mut annotated, mut ranking) =
        (library.list_annotated_photos("Zork"), library.search_photos(&["--concept", "Zork", "--limit", "60"]));
    for photos in [&mut annotated, &mut ranking] {
        photos.retain(|photo| !labelled.contains(photo));
    }
    assert!((1..34).contains(&annotated.len()), "{annotated:?}");
    assert_eq!(concat_sorted(&[&ranking[..annotated.len()]]), annotated);
}
