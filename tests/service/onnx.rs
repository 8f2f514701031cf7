//! ONNX models that are dropped into the plugin directory.

use std::fs;

use crate::onnx_encoder::*;
use crate::support::Library;
use crate::support::photo::*;

const CLASSIFIER: &str = "size = 1\nmean = [0, 0, 0]\nstd = [1, 1, 1]\ntags = 'classes.txt'";

#[test]
fn classifier_and_embedding_reach_sql_in_a_running_daemon() {
    let library = Library::new();
    library.add_photo("red.png", &draw_plain(RED, 1));
    library.add_photo("blue.png", &draw_plain(BLUE, 2));
    let _daemon = library.start_daemon();
    // The first score rises with red, and the second with blue.
    let model = create_linear_model([[9.0, 0.0], [0.0, 0.0], [0.0, 9.0]]);
    library.install_plugin("Hue v2.onnx", &model);
    library.install_plugin("Hue v2.toml", CLASSIFIER.as_bytes());
    library.install_plugin("classes.txt", b"warm\r\ncold\r\n");
    library.install_plugin("vector.onnx", &model);
    library.install_plugin("vector.toml", b"size = 1\nembedding = 2");
    let tags = "SELECT path, concept FROM annotations WHERE source = 'plugin' ORDER BY 1";
    library.wait_for_rows(tags, &["blue.png|cold", "red.png|warm"]);
    library.wait_for_rows("SELECT count(*), dimension FROM features WHERE descriptor = 'vector'", &["2|2"]);
    assert!(library.run_command(&["plugins", "check", "../plugins/Hue v2.toml"]).contains("hue-v2"));

    fs::write(library.home.join("plugins/classes.txt"), "hot\ncold\n").unwrap();
    library.wait_for_rows(tags, &["blue.png|cold", "red.png|hot"]);
}

#[test]
fn faulty_model_is_named_and_indexing_continues() {
    let library = Library::new();
    let red = library.add_photos("red", 2, |seed| draw_plain(RED, seed));
    let linear_model = create_linear_model([[1.0, 0.0]; 3]);
    let unknown_operator = encode_model(&[
        encode_input("x", FLOAT32, &[1, 3, 1, 1]),
        encode_node("Frobnicate", &["x"], "y"),
        encode_output("y"),
    ]);
    let cases = [
        ("operator", &unknown_operator, Some("size = 1\nembedding = 3"), "Frobnicate"),
        ("output", &linear_model, Some("size = 1\nembedding = 5"), "has shape [1, 2]"),
        ("input", &linear_model, Some("size = 8\nembedding = 2"), "[1, 3, 8, 8]"),
        ("alone", &linear_model, None, "alone.toml"),
    ];
    for (name, model, manifest, expected) in cases {
        library.install_plugin(&format!("{name}.onnx"), model);
        manifest.iter().for_each(|text| library.install_plugin(&format!("{name}.toml"), text.as_bytes()));
        let message = library.run_failing_command(&["plugins", "check", &format!("../plugins/{name}.onnx")]);
        assert!(message.contains(expected), "{name}: {message}");
    }
    // `index` ends with the error of a plugin that is not ready, after it has done all other work.
    assert!(library.run_failing_command(&["index", "."]).contains("is not ready"));
    assert_eq!(library.list_annotated_photos("tomato"), red);
}
