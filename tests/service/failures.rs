//! A failure never deletes: the last good features, annotations and sidecars stay until their replacements exist.

use std::fs;

use crate::helpers::compile_faulty_plugin;
use crate::support::photo::*;
use crate::support::scene::brighten_image;
use crate::support::{Library, assert_success, compile_toy, wait_until};

const SETTINGS: &str = "sidecars.write = true\nworker.timeout = '2s'";
const DESCRIBE_ANCHOR: &str = "float vector[DIMENSION] = {0}, blocks[16][3] = {{0}};";
const REFERENCE_ANCHOR: &str = "for (uint32_t photo = 0; photo < 300; photo++) {";
const VERSION_2: (&str, &str) = ("{\"toy\", \"1\"", "{\"toy\", \"2\"");
const TOY_VERSIONS_QUERY: &str = "SELECT version, count(*) FROM features WHERE descriptor = 'toy' GROUP BY 1";

fn create_annotated_library() -> Library {
    let library = Library::new();
    library.write_config(&[], SETTINGS);
    library.add_photos("red", 3, |seed| draw_plain(RED, seed));
    library.add_photo("blue.png", &draw_plain(BLUE, 1));
    library.index_photos();
    library.index_photos();
    library
}

/// Returns the annotations, vectors and sidecars of the first four photos.
fn read_results(library: &Library) -> Vec<String> {
    let annotations = library
        .query_rows("SELECT path, concept FROM annotations WHERE photo_id <= 4 AND source != 'user' ORDER BY 1, 2");
    let vectors = library
        .query_rows("SELECT hex(vector) FROM features WHERE descriptor = 'toy' AND photo_id <= 4 ORDER BY photo_id");
    assert!(annotations.len() >= 4 && vectors.len() == 4, "{annotations:?}");
    let sidecars = ["red0", "red1", "red2", "blue"]
        .map(|name| fs::read_to_string(library.resolve_path(format!("{name}.png.xmp"))).unwrap());
    [annotations, vectors, sidecars.to_vec()].concat()
}

/// Installs a toy plugin that runs `fault` before `anchor` while the file `fault` exists, and creates that file.
fn inject_fault(library: &Library, anchor: &str, fault: &str) {
    let marker = library.home.join("fault");
    fs::write(&marker, "").unwrap();
    let code = format!("const char *marker = {marker:?}; if (access(marker, F_OK) == 0) {{ {fault}; }} {anchor}");
    library.install_plugin("toy.so", &compile_toy(&[(anchor, &code)]));
}

#[test]
fn index_retries_an_embedding_that_times_out_once() {
    let library = create_annotated_library();
    let expected = read_results(&library);
    inject_fault(&library, REFERENCE_ANCHOR, "unlink(marker); for (;;) pause()");
    library.add_photo("green.png", &draw_plain(GREEN, 1));
    let (_, log) = assert_success(&mut library.build_command(&["index"]));
    assert!(log.contains("hung"), "{log}");
    assert_eq!(read_results(&library), expected);
    assert_eq!(library.list_annotated_photos("crocodile"), ["green.png"]);
}

#[test]
fn daemon_keeps_results_and_retries_a_failed_embedding() {
    let open_anchor = "instance->descriptors = DESCRIPTORS;";
    for (anchor, fault) in [
        (REFERENCE_ANCHOR, "abort()"),
        (DESCRIBE_ANCHOR, "abort()"),
        (DESCRIBE_ANCHOR, "return 1"),
        (open_anchor, "abort()"),
    ] {
        let library = create_annotated_library();
        let expected = read_results(&library);
        inject_fault(&library, anchor, fault);
        library.add_photo("green.png", &draw_plain(GREEN, 1));
        let daemon = library.start_daemon();
        wait_until("a retry is scheduled", || daemon.read_log().contains("trying again in"));
        assert!(library.run_command(&["status"]).contains("is set aside"));
        assert_eq!(read_results(&library), expected, "{anchor} {fault}");
        fs::remove_file(library.home.join("fault")).unwrap();
        wait_until("the new photo has its sidecar", || library.resolve_path("green.png.xmp").exists());
        assert_eq!(read_results(&library), expected, "{anchor} {fault}");
        assert!(!library.run_command(&["status"]).contains("plugin"));
    }
}

#[test]
fn crashing_upgrade_missing_cache_and_missing_file_keep_results() {
    let library = create_annotated_library();
    let expected = read_results(&library);
    let crash = format!("abort(); {DESCRIBE_ANCHOR}");
    let failing_prepare = "static int32_t prepare(void *state, const PhotoglossReply *reply) { return 1; }\nconst PhotoglossPlugin *photogloss";
    let without_model = [
        ("const PhotoglossPlugin *photogloss", failing_prepare),
        (".embed_text =", ".prepare = prepare, .embed_text ="),
    ];
    let plugins = [Some(compile_toy(&[VERSION_2, (DESCRIBE_ANCHOR, &crash)])), Some(compile_toy(&without_model)), None];
    for (index, (plugin, message)) in plugins.iter().zip(["crashed", "toy is waiting", "toy.so is gone"]).enumerate() {
        library.run_shell_script("rm -rf cache plugins/toy.so");
        plugin.iter().for_each(|plugin| library.install_plugin("toy.so", plugin));
        library.add_photo(format!("green{index}.png"), &draw_plain(GREEN, index as u64));
        assert!(library.run_failing_command(&["index"]).contains("toy"), "{message}");
        library.run_command(&["concepts", "add", &format!("concept {index}")]);
        library.run_command(&["sidecars", "write"]);
        assert!(library.run_command(&["status"]).contains(message), "{message}");
        assert_eq!(read_results(&library), expected, "{message}");
        assert_eq!(library.search_photos(&["--like", "red0.png", "--limit", "3"]).len(), 3);
    }
    library.install_plugin("toy.so", &compile_toy(&[]));
    library.index_photos();
    assert_eq!((library.list_annotated_photos("crocodile").len(), library.count_toy_extractions()), (3, 7));
}

#[test]
fn old_vectors_stay_active_until_new_version_is_complete() {
    let library = create_annotated_library();
    library.write_config(&[], "sidecars.write = true");
    let expected = read_results(&library);
    let marker = library.home.join("blocked");
    fs::write(&marker, "").unwrap();
    let blocking_code = format!(
        "while (requested & 1 && photo->rgb[2] > 150 && access({marker:?}, F_OK) == 0) usleep(10000); {DESCRIBE_ANCHOR}"
    );
    library.install_plugin("toy.so", &compile_toy(&[VERSION_2, (DESCRIBE_ANCHOR, &blocking_code)]));
    let _daemon = library.start_daemon();
    library.wait_for_rows("SELECT photos > 0 FROM descriptor WHERE status = 'pending'", &["1"]);
    assert_eq!(library.query_rows(TOY_VERSIONS_QUERY), ["1|4"]);
    assert_eq!(read_results(&library), expected);
    assert_eq!(library.search_photos(&["whale", "--limit", "1"]), ["blue.png"]);

    fs::remove_file(marker).unwrap();
    library.wait_for_rows("SELECT version, status FROM descriptor WHERE name = 'toy'", &["2|active"]);
    assert_eq!(library.query_rows(TOY_VERSIONS_QUERY), ["2|4"]);
    assert_eq!(read_results(&library), expected);
}

#[test]
fn upgrade_keeps_the_annotations_of_photos_that_are_offline_or_fail() {
    let library = create_annotated_library();
    library.add_photo("../disk/green.png", &draw_plain(GREEN, 1));
    library.run_command(&["index", "../disk"]);
    library.run_shell_script("mv disk away");
    let annotations = "SELECT path, concept FROM annotations ORDER BY 1, 2";
    let expected = library.query_rows(annotations);
    let new_shape = [VERSION_2, ("DIMENSION = 48", "DIMENSION = 50")];
    let crash = format!("if (photo->rgb[2] > 150) abort(); {DESCRIBE_ANCHOR}");
    library.install_plugin("toy.so", &compile_toy(&[new_shape[0], new_shape[1], (DESCRIBE_ANCHOR, &crash)]));
    library.run_command(&["index"]);
    assert_eq!(
        (library.query_rows(TOY_VERSIONS_QUERY), library.query_rows(annotations)),
        (vec!["2|3".into()], expected.clone())
    );
    assert!(library.resolve_path("blue.png.xmp").exists());

    library.run_shell_script("mv away disk");
    library.install_plugin("toy.so", &compile_toy(&new_shape));
    library.run_command(&["index"]);
    assert_eq!(
        (library.query_rows(TOY_VERSIONS_QUERY), library.query_rows(annotations)),
        (vec!["2|5".into()], expected)
    );
    assert_eq!(library.query_rows("SELECT version FROM descriptor WHERE name = 'toy'"), ["2"]);
}

#[test]
fn edit_keeps_its_annotations_while_the_embedding_fails() {
    let library = create_annotated_library();
    inject_fault(&library, DESCRIBE_ANCHOR, "if (photo->rgb[2] > 150) abort()");
    library.add_photo("blue.png", &brighten_image(&draw_plain(BLUE, 1), 5));
    let _daemon = library.start_daemon();
    library.wait_for_rows("SELECT path FROM problems", &["blue.png"]);
    assert_eq!(library.list_annotated_photos("whale"), ["blue.png"]);
    assert!(fs::read_to_string(library.resolve_path("blue.png.xmp")).unwrap().contains("whale"));
    fs::remove_file(library.home.join("fault")).unwrap();
    library.wait_for_rows(TOY_VERSIONS_QUERY, &["1|4"]);
    library.wait_for_rows("SELECT path FROM problems", &[]);
}

#[test]
fn concept_keeps_its_model_while_a_plugin_that_it_uses_is_missing() {
    let library = Library::new();
    library.run_shell_script("rm plugins/toy.so");
    library.write_config(&[], "");
    let config = fs::read_to_string(library.home.join("config.toml")).unwrap();
    fs::write(library.home.join("config.toml"), config.replace("[\"siglip", "[\"colour\", \"texture\", \"siglip"))
        .unwrap();
    library.install_plugin("corner.so", &compile_faulty_plugin("corner", &[]));
    let red = library.add_photos("red", 14, |seed| draw_plain(RED, seed));
    let blue = library.add_photos("blue", 14, |seed| draw_plain(BLUE, seed));
    library.index_photos();
    library.label_photos("mine", &red[..10], &[]);
    library.label_photos("mine", &blue[..10], &["--no"]);
    library.run_command(&["learn"]);
    assert_eq!(library.list_annotated_photos("mine").len(), 14);
    library.run_shell_script("rm plugins/corner.so");
    library.add_photos("grey", 20, |seed| draw_plain(GREY, seed));
    library.index_photos();
    assert_eq!(library.list_annotated_photos("mine").len(), 14);
    assert!(library.run_command(&["plugins"]).contains("corner.so is gone"));
}

#[test]
fn undecodable_model_is_retrained() {
    let library = create_annotated_library();
    let expected = read_results(&library);
    library.query_rows("UPDATE model SET body = x'ff' WHERE concept_id IN (SELECT id FROM concept WHERE name IN ('tomato', 'crocodile'))");
    library.add_photo("green.png", &draw_plain(GREEN, 1));
    library.index_photos();
    assert_eq!(
        (read_results(&library), library.list_annotated_photos("crocodile")),
        (expected, vec!["green.png".into()])
    );
    assert_eq!(library.query_value::<i64>("SELECT count(*) FROM model WHERE body = x'ff'"), 0);
}

#[test]
fn read_error_keeps_annotations_and_is_retried() {
    let library = Library::new();
    library.add_photo("a.png", &draw_plain(RED, 1));
    library.write_sidecar("a.png", &["Holiday"], None);
    library.index_photos();
    library.run_shell_script("mkdir faults; touch faults/a.png faults/b.png photos/a.png");
    library.add_photo("b.png", &draw_plain(BLUE, 1));
    let definition = format!("FAULTS={:?}", library.home.join("faults"));
    let _daemon =
        library.spawn_daemon(&mut library.build_preloaded_command(include_str!("read_error.c"), &definition, &["run"]));
    let read_errors_query = "SELECT path FROM problems WHERE reason LIKE '%os error 5%' ORDER BY 1";
    library.wait_for_rows(read_errors_query, &["a.png", "b.png"]);
    assert_eq!([library.list_annotated_photos("tomato"), library.list_annotated_photos("Holiday")], [["a.png"]; 2]);

    library.run_shell_script("rm faults/*; touch faults/a.png.xmp");
    library.wait_for_rows("SELECT path FROM annotations WHERE concept = 'whale'", &["b.png"]);
    wait_until("the sidecar's error is listed", || {
        library.query_rows("SELECT 1 FROM problems WHERE reason LIKE '%sidecar%'").len() == 1
    });
    assert_eq!(library.list_annotated_photos("Holiday"), ["a.png"]);
    library.run_shell_script("rm faults/*");
    library.wait_for_rows(read_errors_query, &[]);
}

#[test]
fn oversized_file_is_retried_only_after_limits_change() {
    let library = Library::new();
    library.add_photo("kept.png", &image::RgbImage::new(1100, 1000));
    library.index_photos();
    library.write_config(&[], "limits.max_megapixels = 1\nmetadata.legacy_encoding = 'windows-1251'");
    library.add_photo("new.png", &image::RgbImage::new(1200, 1000));
    library.index_photos();
    assert_eq!(library.query_rows("SELECT path FROM problems ORDER BY 1"), ["kept.png", "new.png"]);
    assert_eq!(library.query_rows("SELECT path FROM photos"), ["kept.png"]);
    assert!(!assert_success(&mut library.build_command(&["index"])).1.contains("megapixels"));
    library.write_config(&[], "metadata.legacy_encoding = 'windows-1251'");
    library.index_photos();
    assert_eq!((library.query_rows("SELECT * FROM problems").len(), library.count_toy_extractions()), (0, 2));
}
