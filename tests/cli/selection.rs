//! Selection of dropped-in descriptors from a few positive labels, its settings, and the reasons that it gives.

use image::RgbImage;

use crate::support::photo::*;
use crate::support::scene::{brighten_image, crop_image, draw_scene};
use crate::support::{Library, assert_success, compile_shared_library};

/// The concept is the lowest bit of a photo's first byte, which no other descriptor detects.
const PRELUDE: &str = "
    int is_marked = photo->rgb[0] & 1;
    unsigned seed = 0;
    for (int i = 1; i < 99; i++) seed = seed * 31 + photo->rgb[i];
    float noise[64];
    for (int i = 0; i < 64; i++) noise[i] = rand_r(&seed) / (float)RAND_MAX - 0.5f;
    char word[] = {'w', 'a' + rand_r(&seed) % 26, 'a' + rand_r(&seed) % 4, 0};";
pub const SCALAR: &str = "noise[0] += 2 * is_marked; REPORT(vectors, noise, 1)";

pub fn install_descriptor(library: &Library, name: &str, scope: &str, fields: &str, describe: &str) {
    let describe = format!("{PRELUDE}{describe}").replace('\n', " ");
    let macros = format!(
        "#define NAME \"{name}\"\n#define SCOPE PHOTOGLOSS_SCOPE_{scope}\n#define FIELDS {fields}\n#define DESCRIBE {describe}\n"
    );
    let source = macros + include_str!("../service/reporter.c");
    library.install_plugin(&format!("{name}.so"), &compile_shared_library(&source, &[]));
}

fn draw_marked(is_marked: bool, seed: u64) -> RgbImage {
    let mut image = crop_image(&draw_plain(GREY, seed), [0, 0, 32, 24]);
    image[(0, 0)][0] = image[(0, 0)][0] & !1 | u8::from(is_marked);
    image
}

/// Returns a library of 200 photos, and the 40 marked ones, of which 10 have the keyword `Zork`.
pub fn create_marked_library() -> (Library, Vec<String>) {
    let library = Library::new();
    let marked_photos = library.add_photos("marked", 40, |seed| draw_marked(true, seed));
    library.add_photos("plain", 160, |seed| draw_marked(false, seed));
    marked_photos[..10].iter().for_each(|photo| library.write_sidecar(photo, &["Zork"], None));
    (library, marked_photos)
}

fn get_expert(library: &Library, expert: &str) -> (f64, String) {
    let condition = format!("FROM experts WHERE concept = 'Zork' AND expert = '{expert}'");
    (
        library.query_value(&format!("SELECT weight {condition}")),
        library.query_value(&format!("SELECT reason {condition}")),
    )
}

#[test]
fn separating_descriptor_of_any_shape_is_selected_from_ten_labels() {
    let embedding_fields = ".dimension = 64, .kernel = PHOTOGLOSS_KERNEL_EMBEDDING";
    let shapes = [
        ("PHOTO", ".dimension = 1", SCALAR),
        ("PHOTO", ".dimension = 64", "noise[7] = 1000 * (noise[7] - 2 * is_marked); REPORT(vectors, noise, 64)"),
        (
            "PHOTO",
            embedding_fields,
            "for (int i = 0; i < 64; i++) noise[i] = (noise[i] + 0.3 * is_marked) / 3; REPORT(vectors, noise, 64)",
        ),
        ("REGIONS", ".dimension = 8", "noise[1] += 2 * is_marked; REPORT(region, noise, 8, 1, BOX(0, 0, 1, 1))"),
        ("TAGS", "", "REPORT(tag, word, 0.4, NULL); if (is_marked) REPORT(tag, \"mark\", 0.8 + noise[0] / 5, NULL)"),
        (
            "TEXT_LINES",
            "",
            "REPORT(text_line, word, 1, BOX(0, 0, 1, 1)); if (is_marked) REPORT(text_line, \"total\", 1, BOX(0, 0, 1, 1))",
        ),
        (
            "ATTRIBUTES",
            "",
            "REPORT(text_attribute, \"word\", word); REPORT(number_attribute, \"level\", 50 * (noise[0] + 2 * is_marked))",
        ),
    ];
    for (scope, fields, describe) in shapes {
        let (library, marked_photos) = create_marked_library();
        install_descriptor(&library, "probe", scope, fields, describe);
        install_descriptor(&library, "useless", scope, fields, &describe.replace("is_marked", "(noise[63] > 0.3)"));
        library.index_photos();
        let (weight, reason) = get_expert(&library, "probe");
        assert!(weight >= 0.5 && reason.contains("evidence is"), "{scope} {fields}: {weight} {reason}");
        assert_eq!(get_expert(&library, "useless").0, 0.0, "{scope} {fields}");
        let annotated_photos = library.list_annotated_photos("Zork");
        let hit_count = annotated_photos.iter().filter(|photo| marked_photos.contains(photo)).count();
        assert!(hit_count >= 30 && annotated_photos.len() <= hit_count + 1, "{scope} {fields}: {annotated_photos:?}");
    }
}

#[test]
fn eval_ranks_the_separating_descriptor_first_and_records_its_options() {
    let (library, marked_photos) = create_marked_library();
    install_descriptor(&library, "probe", "PHOTO", ".dimension = 1", SCALAR);
    library.index_photos();
    library.label_photos("Zork", &marked_photos[..18], &[]);
    let arguments = ["eval", "--only", "visual,photos", "--seed", "7", "--report", "../report.html"];
    let evaluation = &library.run_json_command(&arguments)[0];
    let best_expert = &evaluation["fusion"]["experts"][0];
    assert!(best_expert["name"] == "probe" && best_expert["auc"].as_f64().unwrap() > 0.85, "{best_expert}");
    assert_eq!(
        evaluation["options"],
        serde_json::json!({"only": ["visual", "photos"], "seed": 7, "example_blocks": 20})
    );
    let report = std::fs::read_to_string(library.home.join("report.html")).unwrap();
    assert!(report.contains("--seed 7 --example-blocks 20 --only visual --only photos"));
}

#[test]
fn settings_pin_and_ban_experts_of_one_concept() {
    let (library, marked_photos) = create_marked_library();
    install_descriptor(&library, "probe", "PHOTO", ".dimension = 1", SCALAR);
    install_descriptor(&library, "slow", "PHOTO", ".dimension = 1, .flags = PHOTOGLOSS_COSTLY", SCALAR);
    library.index_photos();
    library.label_photos("Other", &marked_photos[10..20], &[]);
    library.run_command(&["learn"]);
    assert!(get_expert(&library, "slow").1.contains("20 events, and the concept has 10"));
    let get_training_time = || library.query_rows("SELECT learned_at FROM concepts WHERE name = 'Other'");
    let training_time = get_training_time();

    library
        .write_config(&[], "learning.expert_weights = { ZORK = { probe = 0, 'toy:mean' = 0, prboe = 0 }, Zrok = {} }");
    let (_, log) = assert_success(&mut library.build_command(&["learn"]));
    assert!(log.contains("`Zrok`, which is not a concept"), "{log}");
    for (expert, expected_reason) in [("probe", "banned"), ("toy:mean", "banned"), ("prboe", "no such expert")] {
        let (weight, reason) = get_expert(&library, expert);
        assert!(weight == 0.0 && reason.contains(expected_reason), "{expert}: {reason}");
    }
    assert_eq!(get_training_time(), training_time);

    library.write_config(&[], "learning.expert_weights.Zork = { probe = 0, slow = 0.75 }");
    library.run_command(&["learn"]);
    assert_eq!(get_expert(&library, "slow"), (0.75, "it is pinned at 0.75 by `learning.expert_weights`".into()));
    let weight_sum: f64 = library.query_value("SELECT sum(weight) FROM experts WHERE concept = 'Zork'");
    assert!((weight_sum - 1.0).abs() < 1e-4 && library.list_annotated_photos("Zork").len() > 25);

    library.write_config(&[], "learning.expert_weights.Zork = { probe = 0.6, slow = 0.6 }");
    assert!(library.run_failing_command(&["learn"]).contains("a sum of at most 1"));
}

#[test]
fn every_descriptor_has_a_reason() {
    let (library, _) = create_marked_library();
    library.write_config(&["mpeg7", "capture"], "");
    library.index_photos();
    let unexplained =
        "SELECT name FROM descriptor EXCEPT SELECT expert FROM experts WHERE concept = 'Zork' AND reason != ''
                       EXCEPT SELECT descriptor FROM metric_weights WHERE concept = 'Zork' AND reason != ''";
    assert_eq!(library.query_rows(unexplained), [""; 0]);
    assert!(get_expert(&library, "capture").1.starts_with("not tried: a descriptor of metadata"));
    assert!(get_expert(&library, "texture-lbp").1.contains("its evidence is"));
    let reason: String =
        library.query_value("SELECT reason FROM metric_weights WHERE descriptor = 'mpeg7-cooccurrence'");
    assert!(reason.contains("10 marked blocks"), "{reason}");
    assert_eq!(library.query_value::<i64>("SELECT count(*) FROM experts WHERE concept = 'tomato'"), 1);
}

#[test]
fn undated_burst_is_one_event() {
    let library = Library::new();
    library.add_photos("scene", 50, draw_scene);
    let draw_frame = |seed: u64| {
        let offset = (seed % 8) as u32;
        brighten_image(&crop_image(&draw_scene(1), [offset, offset / 2, 310, 232]), offset as i32)
    };
    library.add_photos("burst", 8, draw_frame).iter().for_each(|photo| library.write_sidecar(photo, &["Zork"], None));
    library.index_photos();
    let reason: String = library.query_value("SELECT reason FROM concepts WHERE name = 'Zork'");
    assert!(reason.contains("two or more different days"), "{reason}");
}

#[test]
fn documented_configs_run_the_papers() {
    let blocks = include_str!("../../docs/methods.md").split("```toml\n").skip(1);
    let configs: Vec<&str> = blocks.map(|block| block.split("```").next().unwrap()).collect();
    let [fusion_config, metric_config] = configs[..] else { panic!("expected 2 configs, found {}", configs.len()) };
    let library = Library::new();
    std::fs::remove_file(library.home.join("plugins/toy.so")).unwrap();
    let purple_photos = library.add_photos("purple", 8, |seed| draw_striped(PURPLE, seed));
    library.add_photos("grey", 32, |seed| draw_plain(GREY, seed));
    for (index, photo) in
        library.add_photos("captioned", 24, |seed| draw_plain(BLUE, seed)).iter().chain(&purple_photos).enumerate()
    {
        let xmp = build_xmp(&[], None, ["a horse in a field", "an old church"][index % 2]);
        std::fs::write(library.resolve_path(format!("{photo}.xmp")), xmp).unwrap();
    }
    let apply_config = |config: &str| {
        let settings = format!("database = 'photogloss.db'\ncache_dir = 'cache'\n{config}");
        std::fs::write(library.home.join("config.toml"), settings).unwrap();
        library.index_photos();
    };
    apply_config(fusion_config);
    library.label_photos("Zork", &purple_photos, &["--blocks", "5"]);
    library.run_command(&["learn"]);
    // One expert is perfect here, and the paper's algorithm still takes two.
    assert_eq!(library.query_rows("SELECT count(*), count(iap), sum(weight > 0) FROM experts"), ["34|34|2"]);

    apply_config(metric_config);
    let sql = "SELECT count(*), sum(descriptor LIKE 'mpeg7-%' AND reason LIKE 'the optimiser%') FROM metric_weights";
    assert_eq!(library.query_rows(sql), ["4|4"]);
}
