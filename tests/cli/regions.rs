//! Regions in the text space: small things are tagged, located, found by words and learned.

use crate::support::photo::{GREEN, GREY, RED, draw_block, draw_plain};
use crate::support::{Library, compile_toy};

/// Reports each block as a region, whose vector has the share of its pixels in each colour.
const REPORT_REGIONS: &str = r"
    for (int block = 0; block < 16 && requested & 4; block++) {
        float region[DIMENSION] = {0}, length = 1;
        for (int colour = 0; colour < COLOURS; colour++) {
            float distance = 0;
            for (int i = 0; i < 3; i++) distance += fabsf(blocks[block][i] * 255 - RGB[colour][i]);
            length += region[colour] = distance < 90;
        }
        region[COLOURS] = 1;
        for (int i = 0; i < DIMENSION; i++) region[i] /= sqrtf(length);
        PhotoglossBox box = {block % 4 / 4.0f, block / 4 / 4.0f, 0.25f, 0.25f};
        rotate(region);
        reply->region(reply->context, 2, region, DIMENSION, 1, &box);
    }";
/// Regions are stored at two bits a value, which suits dense vectors. A discrete cosine transform makes the toy's dense.
const ROTATE: &str = r"
    static void rotate(float *vector) {
        float result[DIMENSION] = {0};
        for (int k = 0; k < DIMENSION; k++)
            for (int i = 0; i < DIMENSION; i++)
                result[k] += vector[i] * cosf(3.14159265f / DIMENSION * (i + 0.5f) * (k + 0.5f)) * sqrtf(2.0f / DIMENSION);
        memcpy(vector, result, sizeof result);
    }
    static uint32_t hash_bytes(";
const REGION_DESCRIPTOR: &str = r#"{"toy-regions", "1", PHOTOGLOSS_INPUT_SQUARE, SIDE, PHOTOGLOSS_SCOPE_REGIONS, DIMENSION,
                                    PHOTOGLOSS_KERNEL_EMBEDDING, PHOTOGLOSS_EMBEDS_TEXT},"#;

/// The third descriptor is that of the regions.
fn install_toy(library: &Library, descriptor_count: usize) {
    let (last_descriptor, last_reply) =
        ("PHOTOGLOSS_KERNEL_RBF, 0},", "reply->vectors(reply->context, 1, blocks[0], 16 * 3);");
    let replacements = [
        (last_descriptor, &format!("{last_descriptor}{REGION_DESCRIPTOR}")[..]),
        ("static uint32_t hash_bytes(", ROTATE),
        ("reply->vectors(reply->context, 0,", "rotate(vector); reply->vectors(reply->context, 0,"),
        ("descriptor_count = 2", &format!("descriptor_count = {descriptor_count}")),
        (last_reply, &format!("{last_reply}{REPORT_REGIONS}")),
    ];
    library.install_plugin("toy.so", &compile_toy(&replacements));
}

fn list_boxes(library: &Library, concept: &str, photo: &str) -> Vec<String> {
    library.query_rows(&format!(
        "SELECT printf('%.2f %.2f %.2f %.2f', x, y, width, height) FROM regions
         WHERE concept = '{concept}' AND path LIKE '%/{photo}'"
    ))
}

#[test]
fn small_object_is_annotated_located_and_found_once_its_plugin_reports_regions() {
    let library = Library::new();
    library.add_photo("corner.png", &draw_block(RED, 12, 1));
    library.add_photos("grey", 5, |seed| draw_plain(GREY, seed));
    install_toy(&library, 2);
    library.index_photos();
    assert_eq!(library.list_annotated_photos("tomato"), [""; 0]);

    install_toy(&library, 3);
    library.index_photos();
    for concept in ["tomato", "food"] {
        assert_eq!(library.list_annotated_photos(concept), ["corner.png"], "{concept}");
        assert_eq!(list_boxes(&library, concept, "corner.png"), ["0.00 0.75 0.25 0.25"], "{concept}");
    }
    library.assert_matches("a tomato", &["corner.png"]);
    let hit = &library.run_json_command(&["search", "a tomato", "--no-threshold", "--limit", "1"])[0];
    assert!(hit["path"].as_str().unwrap().ends_with("corner.png") && hit["score"].as_f64().unwrap() > 0.2, "{hit}");

    library.label_photos("tomato", &["corner.png".into()], &["--no"]);
    assert_eq!(list_boxes(&library, "tomato", "corner.png"), [""; 0]);
}

#[test]
fn small_object_is_learned_and_located_from_labels_of_whole_photos() {
    let library = Library::new();
    install_toy(&library, 3);
    // These descriptors see a block of colour too.
    let bans = "colour-histogram-hsv = 0, colour-moments-hsv = 0, texture-cooccurrence = 0, texture-lbp = 0";
    library.write_config(&[], &format!("learning.expert_weights.Zork = {{ {bans} }}"));
    let mut green = Vec::new();
    for block in 0..12 {
        green.push(format!("green{block:02}.png"));
        library.add_photo(&green[block as usize], &draw_block(GREEN, block, block.into()));
        library.add_photo(format!("red{block}.png"), &draw_block(RED, block, block.into()));
    }
    library.add_photos("grey", 80, |seed| draw_plain(GREY, seed));
    library.index_photos();
    library.label_photos("Zork", &Vec::from_iter(green.iter().step_by(2).cloned()), &[]);
    library.run_command(&["learn"]);
    assert_eq!(library.list_annotated_photos("Zork"), green);
    assert_eq!(list_boxes(&library, "Zork", "green11.png"), ["0.75 0.50 0.25 0.25"]);
    let query = "SELECT expert FROM fusion_weights WHERE concept = 'Zork' AND expert LIKE 'toy-regions%' ORDER BY 1";
    assert!(library.query_rows(query).contains(&"toy-regions:words".into()));
    assert_eq!(library.query_rows("SELECT block FROM block_annotations WHERE path LIKE '%/green11.png'"), ["11"]);
}
