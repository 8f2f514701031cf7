//! Names that users' programs depend on, and that renaming a Rust identifier could change.
//!
//! The expected values are the output of the release at commit dc0cad1, plus the fields and columns added since.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;

use crate::support::Library;
use crate::support::photo::*;

const ROOT_FIELDS: &str = "path photos online polled";
const SEARCH_FIELDS: &str = "path score id taken_at";
const METHOD_FIELDS: &str = "name rule experts validation test concepts";

fn create_single_photo_library() -> Library {
    let library = Library::new();
    library.add_photo("red.png", &draw_plain(RED, 1));
    library.index_photos();
    library
}

/// Asserts that `value` is an object, or a non-empty array of objects, with exactly the space-separated fields.
#[track_caller]
fn assert_fields(value: &Value, expected_fields: &str) {
    let objects = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    assert!(!objects.is_empty(), "no object to compare with `{expected_fields}`");
    for object in objects {
        let object = object.as_object().unwrap_or_else(|| panic!("{object} should have `{expected_fields}`"));
        let actual_fields: BTreeSet<&str> = object.keys().map(String::as_str).collect();
        assert_eq!(actual_fields, expected_fields.split_whitespace().collect::<BTreeSet<_>>());
    }
}

fn collect_strings<'a>(objects: &'a Value, field: &str) -> Vec<&'a str> {
    objects.as_array().unwrap().iter().map(|object| object[field].as_str().unwrap()).collect()
}

#[test]
fn status_json_has_released_fields() {
    let library = create_single_photo_library();
    fs::write(library.resolve_path("empty.png"), "").unwrap();
    library.index_photos();
    let status = library.get_status();
    assert_fields(
        &status,
        "database config config_error daemon page photos pending skipped waiting_videos problems learned_at learning_due backup \
         folders plugins first_problems",
    );
    assert_fields(&status["folders"], ROOT_FIELDS);
    assert_fields(&status["plugins"], "name source trouble");
    assert_fields(&status["first_problems"], "path reason");
}

#[test]
fn list_commands_json_has_released_fields() {
    let library = create_single_photo_library();
    for (arguments, expected_fields) in [
        (&["folders"][..], ROOT_FIELDS),
        (&["concepts"], "name annotated positives negatives iap state reason built_in parent propagation"),
        (&["search", "tomato"], "path score id taken_at reasons"),
        (&["search", "tomato", "--no-threshold"], SEARCH_FIELDS),
        (&["search", "--like", "red.png"], SEARCH_FIELDS),
        (&["plugins"], "name source trouble descriptors"),
        (&["plugins", "check", "../plugins/toy.so"], "descriptor fault milliseconds fingerprint"),
        (&["sidecars", "write"], "sidecar outcome"),
        (&["sidecars", "remove"], "sidecar outcome"),
    ] {
        assert_fields(&library.run_json_command(arguments).into(), expected_fields);
    }
    let plugins = library.run_json_command(&["plugins"]);
    let descriptors = &plugins.iter().find(|plugin| plugin["name"] == "toy").unwrap()["descriptors"];
    assert_fields(descriptors, "name version scope dimension costly milliseconds selected_by");
    assert_eq!(collect_strings(descriptors, "scope"), ["photo", "blocks"]);
}

#[test]
fn trained_concept_has_released_expert_names_and_json_fields() {
    let library = Library::new();
    // The `alike` expert exists only if a few unlabelled photos score far above the rest.
    let purple = library.add_photos("purple", 10, |seed| draw_plain(PURPLE, seed));
    library.add_photos("grey", 170, |seed| draw_plain(GREY, seed));
    library.index_photos();
    library.label_photos("Zork", &purple[..6], &[]);
    library.run_command(&["learn"]);
    let experts_query = "SELECT expert FROM experts
                         WHERE concept = 'Zork' AND (expert LIKE 'toy%' OR expert = 'blocks') ORDER BY 1";
    assert_eq!(
        library.query_rows(experts_query),
        ["blocks", "toy", "toy:alike", "toy:mean", "toy:name", "toy:text", "toy:words"]
    );

    let photo = &library.run_json_command(&["show", &purple[9]])[0];
    assert_fields(
        photo,
        "id path width height taken_at camera latitude longitude title caption online annotations rejected text_lines attributes \
         city admin_region country stack_id is_unstacked faces duration_seconds frame_offsets live_video_path",
    );
    assert_fields(
        &photo["annotations"],
        "concept confidence source experts blocks marked ancestors implied video_offset_seconds",
    );
    assert_fields(&photo["annotations"][0]["experts"], "expert weight score");
    for (flags, expected_fields) in
        [(&[][..], SEARCH_FIELDS), (&["--teach"], SEARCH_FIELDS), (&["--blocks"], "path score block id taken_at")]
    {
        let arguments = [&["search", "--concept", "Zork"], flags].concat();
        assert_fields(&library.run_json_command(&arguments).into(), expected_fields);
    }
}

#[test]
fn eval_json_has_released_fields_and_method_names() {
    let library = Library::new();
    let purple = library.add_photos("purple", 45, |seed| draw_plain(PURPLE, seed));
    let grey = library.add_photos("grey", 135, |seed| draw_plain(GREY, seed));
    library.index_photos();
    library.label_photos("Zork", &purple, &[]);
    library.label_photos("Zork", &grey, &["--no"]);
    let evaluation = &library.run_json_command(&["eval"])[0];
    assert_fields(evaluation, "options variant as_published concepts learning_photos test_photos fusion blocks");

    let fusion = &evaluation["fusion"];
    assert_fields(fusion, "concepts curves methods experts");
    assert_fields(&fusion["curves"], "rule validation test");
    assert_fields(&fusion["methods"], METHOD_FIELDS);
    assert_fields(&fusion["experts"], &format!("{METHOD_FIELDS} auc"));
    assert_eq!(collect_strings(&fusion["curves"], "rule"), ["weighted", "mean", "min", "max"]);
    assert_eq!(collect_strings(&fusion["methods"], "name")[..4], ["shrunk", "SWLF_FN", "SWLF_VN", "SWLF_SFS"]);

    let blocks = &evaluation["blocks"][0];
    assert_fields(blocks, "concept descriptors contrast published alone");
    assert_fields(&blocks["alone"], "blocks photos");
    for objective in ["contrast", "published"] {
        assert_fields(&blocks[objective], "weights precision");
        assert_fields(&blocks[objective]["precision"], "blocks photos");
    }
}

#[test]
fn public_views_have_released_columns() {
    let library = create_single_photo_library();
    for (view, expected_columns) in [
        ("annotations", "photo_id path concept confidence source video_offset_seconds"),
        ("block_annotations", "photo_id path concept block distance"),
        ("concepts", "name positives negatives iap state reason built_in learned_at parent propagation"),
        ("expert_scores", "photo_id concept expert score"),
        ("experts", "concept expert weight iap auc reason"),
        ("features", "photo_id descriptor version dimension encoding vector"),
        ("fusion_weights", "concept expert weight iap"),
        ("labels", "photo_id path concept present block origin"),
        ("metric_weights", "concept descriptor weight reason"),
        (
            "photos",
            "id path width height taken_at latitude longitude camera online title caption rating picture_id media_type \
             duration_seconds size_bytes lens iso f_number exposure_seconds focal_length_mm city admin_region country \
             sharpness stack_id date live_video_path",
        ),
        ("problems", "path reason"),
    ] {
        let columns = library.query_rows(&format!("SELECT name FROM pragma_table_info('{view}') ORDER BY cid"));
        assert_eq!(columns.join(" "), expected_columns, "{view}");
    }
}

#[test]
fn label_export_has_released_header() {
    let library = create_single_photo_library();
    library.run_command(&["label", "mine", "red.png"]);
    assert_eq!(library.run_command(&["label", "--export", "-"]).lines().next(), Some("path,concept,present,block"));
}

#[test]
fn sidecar_commands_print_released_outcomes() {
    let library = create_single_photo_library();
    let assert_outcome = |action: &str, expected_outcome: &str| {
        let changes = library.run_json_command(&["sidecars", action, "--dry-run"]).into();
        assert_eq!(collect_strings(&changes, "outcome"), [expected_outcome]);
        let expected_output = format!("{expected_outcome}  {}\n", library.resolve_path("red.png.xmp").display());
        assert_eq!(library.run_command(&["sidecars", action]), expected_output);
    };
    assert_outcome("write", "created");
    library.run_command(&["label", "mine", "red.png"]);
    assert_outcome("write", "updated");
    assert_outcome("remove", "removed");
}
