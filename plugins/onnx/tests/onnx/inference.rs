//! What `prepare` and `describe` return. The expected values are worked out in the comments.

use photogloss_model_runtime::{Network, Tensor};
use photogloss_sdk::{Features, Finding, Photo, Plugin};

use crate::fixture::*;

const IDENTITY_NORMALISATION: &str = "mean = [0, 0, 0]\nstd = [1, 1, 1]";
const RED: [u8; 3] = [255, 0, 0];
const GREEN: [u8; 3] = [0, 255, 0];
const BLUE: [u8; 3] = [0, 0, 255];

/// Does not call `prepare`, which the host may have done in another process.
fn describe_pixels(model: &[u8], manifest: &str, pixels: &[[u8; 3]], width: usize) -> Features {
    let (directory, mut features) = (PluginDirectory::new(model), Features::new(1));
    let photo = Photo { pixels, width, height: pixels.len() / width, ..Photo::default() };
    directory.open_plugin(manifest).unwrap().describe(&photo, &mut features).unwrap();
    features
}

#[track_caller]
fn assert_embedding(features: &Features, expected_direction: &[f32]) {
    let (actual, length) = (&features.values[&0], expected_direction.iter().fold(0.0, |sum, &x| f32::hypot(sum, x)));
    assert_eq!(actual.len(), expected_direction.len());
    assert!(actual.iter().zip(expected_direction).all(|(a, e)| (a - e / length).abs() < 1e-4), "{actual:?}");
}

/// Returns the tags, with their confidences, of a model that outputs `scores`.
fn classify_scores(scores: [f32; 3], settings: &str) -> Vec<String> {
    let model = create_linear_model([scores, [0.0; 3], [0.0; 3]]);
    let features = describe_pixels(&model, &format!("size = 1\n{IDENTITY_NORMALISATION}\n{settings}"), &[RED], 1);
    let format_tag = |(_, finding)| match finding {
        Finding::Tag { name, confidence, rect: None } => format!("{name} {confidence:.3}"),
        finding => panic!("{finding:?} is not a tag"),
    };
    features.findings.into_iter().map(format_tag).collect()
}

#[test]
fn default_normalisation_is_imagenets() {
    let model = create_reshape_model(&[1, 3, 1, 1], &[1, 3, 1, 1]);
    // (1 - 0.485) / 0.229, (0 - 0.456) / 0.224 and (0.2 - 0.406) / 0.225
    let features = describe_pixels(&model, "size = 1\nembedding = 3", &[[255, 0, 51]], 1);
    assert_embedding(&features, &[2.24891, -2.03571, -0.91556]);
}

#[test]
fn layout_orders_the_input_values() {
    let pixels = [[1, 2, 3], [4, 5, 6], [7, 8, 9], [10, 11, 12]];
    for (layout, input_shape, expected) in [
        ("nchw", [1, 3, 2, 2], [1u8, 4, 7, 10, 2, 5, 8, 11, 3, 6, 9, 12]),
        ("nhwc", [1, 2, 2, 3], [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]),
    ] {
        let manifest = format!("size = 2\nembedding = 12\nlayout = '{layout}'\n{IDENTITY_NORMALISATION}");
        let features = describe_pixels(&create_reshape_model(&input_shape, &[1, 12]), &manifest, &pixels, 2);
        assert_embedding(&features, &expected.map(f32::from));
    }
}

#[test]
fn tokens_are_pooled() {
    let model = create_reshape_model(&[1, 2, 2, 3], &[1, 4, 3]);
    for (pooling, expected) in [("", [1.0, 2.0, 1.0]), ("pooling = 'first'", [1.0, 0.0, 0.0])] {
        let manifest = format!("size = 2\nembedding = 3\nlayout = 'nhwc'\n{IDENTITY_NORMALISATION}\n{pooling}");
        assert_embedding(&describe_pixels(&model, &manifest, &[RED, GREEN, GREEN, BLUE], 2), &expected);
    }
}

#[test]
fn crop_keeps_the_central_square_and_enlarges_a_small_photo() {
    let model = create_reshape_model(&[1, 2, 2, 3], &[1, 4, 3]);
    let manifest = format!("size = 2\nembedding = 3\nlayout = 'nhwc'\nfit = 'crop'\n{IDENTITY_NORMALISATION}");
    let landscape = [RED, GREEN, BLUE, RED, RED, GREEN, GREEN, RED];
    let portrait = [RED, RED, GREEN, BLUE, GREEN, GREEN, RED, RED];
    assert_embedding(&describe_pixels(&model, &manifest, &landscape, 4), &[0.0, 3.0, 1.0]);
    assert_embedding(&describe_pixels(&model, &manifest, &portrait, 2), &[0.0, 3.0, 1.0]);
    for (width, height) in [(1, 1), (4, 1), (1, 4), (3, 4)] {
        assert_embedding(&describe_pixels(&model, &manifest, &vec![BLUE; width * height], width), &[0.0, 0.0, 1.0]);
    }
}

#[test]
fn zero_vector_gives_no_embedding() {
    let model = create_linear_model([[0.0; 2]; 3]);
    assert!(describe_pixels(&model, "size = 1\nembedding = 2", &[RED], 1).values.is_empty());
}

#[test]
fn activations_give_probabilities() {
    let classify_with = |scores, activation: &str| {
        classify_scores(scores, &format!("tags = ['a', 'b', 'c']\nmin_confidence = 0\n{activation}"))
    };
    // Softmax gives 1, 7 and 2 tenths, and the sigmoid of ln(x) is x / (1 + x).
    let scores = [1.0, 7.0, 2.0].map(f32::ln);
    assert_eq!(classify_with(scores, ""), ["b 0.700", "c 0.200", "a 0.100"]);
    assert_eq!(classify_with(scores.map(|score| score + 500.0), ""), ["b 0.700", "c 0.200", "a 0.100"]);
    assert_eq!(classify_with(scores, "activation = 'sigmoid'"), ["b 0.875", "c 0.667", "a 0.500"]);
    assert_eq!(classify_with([0.25, 1.00001, 0.0], "activation = 'none'"), ["b 1.000", "a 0.250", "c 0.000"]);
}

#[test]
fn tags_are_filtered_limited_and_deduplicated() {
    let classify_with =
        |settings: &str| classify_scores([0.5, 0.75, 0.25], &format!("activation = 'none'\n{settings}"));
    assert_eq!(classify_with("tags = ['a', 'b', 'c']"), ["b 0.750", "a 0.500"]);
    assert_eq!(classify_with("tags = ['a', 'b', 'c']\nmax_tags = 1"), ["b 0.750"]);
    assert_eq!(classify_with("tags = ['a', 'a', 'c']\nmax_tags = 2\nmin_confidence = 0.1"), ["a 0.750", "c 0.250"]);
}

fn create_two_output_model() -> Vec<u8> {
    let nodes = [encode_node("Relu", &["x"], "positive"), encode_node("Neg", &["x"], "negated")].concat();
    encode_model(&[
        encode_input("x", FLOAT32, &[1, 3, 1, 1]),
        nodes,
        encode_output("positive"),
        encode_output("negated"),
    ])
}

#[test]
fn output_is_selected_by_name() {
    let manifest = format!("size = 1\nembedding = 3\noutput = 'negated'\n{IDENTITY_NORMALISATION}");
    assert_embedding(&describe_pixels(&create_two_output_model(), &manifest, &[GREEN], 1), &[0.0, -1.0, 0.0]);
}

#[test]
fn network_loads_from_bytes_and_returns_outputs_in_the_requested_order() {
    let create_tensor = |values: [f32; 3]| Tensor { shape: vec![1, 3, 1, 1], values: values.into() };
    let network = Network::load_bytes(create_two_output_model()).unwrap();
    let outputs = network.run(&create_tensor([1.0, -2.0, 3.0]), &["negated", "positive"]).unwrap();
    assert_eq!(outputs, [[-1.0, 2.0, -3.0], [1.0, 0.0, 3.0]].map(create_tensor));
}

#[test]
fn prepare_explains_why_a_model_cannot_run() {
    let create_model = |operator, data_type, extra_field| {
        let input = encode_input("x", data_type, &[1, 3, 1, 1]);
        encode_model(&[input, encode_node(operator, &["x"], "y"), encode_output("y"), extra_field])
    };
    let linear_model = create_linear_model([[-9.0; 2]; 3]);
    let manifest = "size = 1\nembedding = 3";
    for (model, manifest, expected) in [
        (create_model("Frobnicate", FLOAT32, vec![]), manifest, "Frobnicate"),
        (create_model("Identity", INT32, vec![]), manifest, "i32"),
        (create_model("Shape", FLOAT32, vec![]), manifest, "expected float32"),
        (create_model("Relu", FLOAT32, encode_input("mask", FLOAT32, &[1])), manifest, r#"inputs ["x", "mask"]"#),
        (create_two_output_model(), manifest, r#"outputs ["positive", "negated"]; set `output`"#),
        (create_linear_model([[f32::NAN; 3]; 3]), manifest, "contains NaN"),
        (linear_model[..linear_model.len() / 2].into(), manifest, "model.onnx: "),
        (vec![], manifest, "model.onnx: "),
        (linear_model.clone(), "size = 1\nembedding = 2\noutput = 'z'", r#"no output "z"; its outputs are ["y"]"#),
        (linear_model.clone(), "embedding = 2", r#"shape [1, 3, 224, 224]; the model expects ["batch", 3, 1, 1]"#),
        (linear_model.clone(), manifest, r#"output "y" has shape [1, 2]; expected [1, 3] or [1, tokens, 3]"#),
        (linear_model.clone(), "size = 1\ntags = ['a']", "has shape [1, 2]; expected [1, 1]"),
        (linear_model.clone(), "size = 1\ntags = ['a', 'b']\nactivation = 'none'", "expected 0 to 1"),
        (create_reshape_model(&[1, 3, 2, 2], &[1, 4, 3]), "size = 2\nembedding = 12", "has shape [1, 4, 3]"),
    ] {
        let directory = PluginDirectory::new(&model);
        assert_error_contains(directory.open_plugin(manifest).unwrap().prepare(&mut |_, _, _| ()), expected);
    }
    let directory = PluginDirectory::new(&linear_model);
    directory.open_plugin("size = 1\nembedding = 2").unwrap().prepare(&mut |_, _, _| ()).unwrap();
}
