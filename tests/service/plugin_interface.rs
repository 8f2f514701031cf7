//! What a plugin is given, and which changes to it recompute its features.

use std::fs;

use image::{Rgb, RgbImage};

use crate::helpers::install_reporter;
use crate::support::photo::*;
use crate::support::{Library, compile_shared_library};

const TOY: &str = include_str!("../support/toy.c");

#[test]
fn plugins_of_version_1_and_of_larger_structs_load() {
    let header = include_str!("../../plugins/sdk/include/photogloss.h");
    let later_header = header
        .replace("} PhotoglossDescriptor;", "double added[3]; } PhotoglossDescriptor;")
        .replace("} PhotoglossPlugin;", "void *added; } PhotoglossPlugin;");
    let library = Library::new();
    let red = library.add_photos("red", 3, |seed| draw_plain(RED, seed));
    for header in [include_str!("../fixtures/abi-1/photogloss.h"), header, &later_header] {
        library
            .install_plugin("toy.so", &compile_shared_library(&TOY.replace("#include \"photogloss.h\"", header), &[]));
        library.index_photos();
        assert_eq!(library.list_annotated_photos("tomato"), red);
        let counts = library.query_rows("SELECT name, photos FROM descriptor WHERE plugin = 'toy' ORDER BY 1");
        assert_eq!(counts, ["toy|3", "toy-blocks|3"]);
        library.run_command(&["plugins", "check", "../plugins/toy.so"]);
    }
}

#[test]
fn later_stage_sees_annotations_and_earlier_results() {
    let library = Library::new();
    library.add_photo("red.png", &draw_plain(RED, 1));
    library.add_photo("blue.png", &draw_plain(BLUE, 2));
    install_reporter(
        &library,
        "second",
        "TEXT_LINES",
        ".stage = 1",
        "if (IS_RED) REPORT(text_line, \"stop\", 1, BOX(0, 0, 1, 1))",
    );
    let describe = r#"for (size_t i = 0; i < photo->finding_count; i++) {
        const PhotoglossFinding *finding = photo->findings[i];
        if (finding->name || finding->text) REPORT(text_attribute, finding->descriptor, finding->name ? finding->name : finding->text);
        if (!strcmp(finding->descriptor, "toy")) REPORT(number_attribute, "toy", finding->value_count * finding->box->width);
    }"#;
    install_reporter(&library, "last", "ATTRIBUTES", ".stage = 2, .input = PHOTOGLOSS_INPUT_ON_DEMAND", describe);
    library.index_photos();
    let sql = "SELECT path, name, value FROM attributes WHERE name != 'annotations' OR value IN ('tomato', 'whale') ORDER BY 1, 2";
    assert_eq!(
        library.query_rows(sql),
        [
            "blue.png|annotations|whale",
            "blue.png|toy|48",
            "red.png|annotations|tomato",
            "red.png|second|stop",
            "red.png|toy|48"
        ]
    );
}

#[test]
fn crop_returns_the_original_resolution() {
    let library = Library::new();
    // Stripes of one pixel survive no scaling.
    let draw_pixel = |x: u32, y: u32| Rgb([if x >= 1500 && y >= 500 { (x % 2 * 250) as u8 } else { 100 }; 3]);
    library.add_photo("large.png", &RgbImage::from_fn(3000, 2000, draw_pixel));
    let describe = r#"uint32_t width, height;
        const uint8_t *rgb = photo->crop(photo->context, BOX(0.5, 0.25, 0.1, 0.05), 1000, &width, &height);
        REPORT(number_attribute, "detail", width * 1e9 + height * 1e6 + rgb[0] * 1e3 + rgb[3 * (width > 1)]);
        photo->crop(photo->context, NULL, 90, &width, &height);
        REPORT(number_attribute, "whole", width * 1e3 + height);
        REPORT(number_attribute, "refused", !photo->crop(photo->context, BOX(2, 2, 1, 1), 10, &width, &height)
                                            + !photo->crop(photo->context, NULL, 5000, &width, &height))"#;
    install_reporter(&library, "crops", "ATTRIBUTES", ".input = PHOTOGLOSS_INPUT_ON_DEMAND", describe);
    library.index_photos();
    let rows = library.query_rows("SELECT name, value FROM attributes ORDER BY 1");
    assert_eq!(rows, ["detail|300100000250", "refused|2", "whole|90060"]);
    library.run_command(&["plugins", "check", "../plugins/crops.so"]);
}

#[test]
fn descriptor_that_uses_metadata_runs_again_when_it_changes() {
    let library = Library::new();
    library.add_photo("a.png", &draw_plain(RED, 1));
    let describe = "for (size_t i = 0; i < photo->metadata_count; i++) REPORT(text_attribute, photo->metadata[i].key, photo->metadata[i].value)";
    install_reporter(&library, "flagged", "ATTRIBUTES", ".flags = PHOTOGLOSS_USES_METADATA", describe);
    install_reporter(&library, "unflagged", "ATTRIBUTES", "", describe);
    for keyword in ["Rome", "Zürich"] {
        library.write_sidecar("a.png", &[keyword], Some("2019-07-14T18:30:00"));
        library.index_photos();
        let rows = library.query_rows("SELECT descriptor, name, value FROM attributes WHERE value != '' ORDER BY 2");
        assert_eq!(rows, [format!("flagged|keyword|{keyword}"), "flagged|taken_at|2019-07-14T18:30:00".into()]);
    }
}

#[test]
fn changed_output_under_the_same_version_is_recomputed() {
    let library = Library::new();
    library.add_photos("red", 30, |seed| draw_plain(RED, seed));
    let install_and_index = |fields: &str, value: &str| {
        install_reporter(&library, "meter", "PHOTO", fields, &format!("REPORT(vectors, (float[]){{{value}, 8}}, 2)"));
        library.index_photos();
        let sql = "SELECT d.version, hex(vector), count(*), d.id FROM features JOIN descriptor d ON d.name = descriptor
                   WHERE descriptor = 'meter' AND status = 'active' GROUP BY 2";
        library.query_rows(sql).concat().rsplit_once('|').map(|(row, id)| (row.to_owned(), id.to_owned())).unwrap()
    };
    let original = install_and_index("", "2");
    assert_eq!(original.0, "1|0000004000000041|30");
    // Neither rounding nor a field outside the key invalidates features.
    assert_eq!(install_and_index(".kernel = PHOTOGLOSS_KERNEL_CHI_SQUARED", "2.0001"), original);
    assert_eq!(install_and_index("", "4").0, "1|0000804000000041|30");
    assert_eq!(install_and_index("", "2").0, original.0);

    // While the photos are away, nothing can be compared, so the check is repeated later.
    library.run_shell_script("mv photos away; mkdir photos");
    install_and_index("", "4");
    library.run_shell_script("rmdir photos; mv away photos");
    library.index_photos();
    library.index_photos();
    assert_eq!(
        library.query_rows("SELECT DISTINCT hex(vector) FROM features WHERE descriptor = 'meter'"),
        ["0000804000000041"]
    );
}

#[test]
fn changed_tags_under_the_same_version_are_recomputed_in_a_running_daemon() {
    let library = Library::new();
    library.add_photos("blue", 40, |seed| draw_plain(BLUE, seed));
    library.add_photo("red.png", &draw_plain(RED, 1));
    fs::File::open(library.resolve_path("red.png")).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    let daemon = library.start_daemon();
    for left in ["0.25", "0.5"] {
        install_reporter(
            &library,
            "tags",
            "TAGS",
            "",
            &format!("if (IS_RED) REPORT(tag, \"ripe\", 1, BOX({left}, 0, 0.5, 1))"),
        );
        library.wait_for_rows("SELECT x FROM regions", &[left]);
    }
    assert!(daemon.read_log().contains("`tags` have changed under its version 1"));
}
