//! What `open` declares and refuses. It does not parse the model, so any bytes serve as one.

use std::collections::HashSet;
use std::fs::File;
use std::os::unix::fs::FileExt;

use photogloss_sdk::{Descriptor, Input, Kernel, Plugin, Scope};

use crate::fixture::{PluginDirectory, assert_error_contains};

const EMBEDDING: &str = "embedding = 8";

#[test]
fn descriptor_follows_the_manifest() {
    let directory = PluginDirectory::new(b"weights");
    // If this version changes, the host recomputes every user's features.
    let version = "1-2ceaf30e465bd488".into();
    let expected = Descriptor { version, ..Descriptor::new("model", Input::Square(224), 8, Kernel::Embedding) };
    assert_eq!(directory.get_descriptor(EMBEDDING), expected);

    let actual = directory.get_descriptor("tags = ['a']\nsize = 100\nfit = 'crop'\ncostly = true\nstage = 2");
    assert_eq!((actual.scope, actual.input, actual.costly, actual.stage), (Scope::Tags, Input::Fitted(200), true, 2));
}

#[test]
fn any_file_stem_gives_a_valid_descriptor_name() {
    let directory = PluginDirectory::new(b"");
    let get_name = |stem: &str| {
        directory.write_file(&format!("{stem}.onnx"), "weights");
        directory.open_named(stem, EMBEDDING).unwrap().descriptors().remove(0).name
    };
    assert_eq!(get_name("resnet18.a1_in1k"), "resnet18-a1-in1k");
    assert_eq!(get_name("My Model (2)"), "my-model-2");
    assert_eq!([get_name("Vögel"), get_name("Vo\u{308}gel")], ["vogel"; 2]);
    let names = ["鳥", "犬", "鳥 v2", "犬 v2", "_"].map(get_name);
    assert_eq!(HashSet::from(names.clone()).len(), names.len());
    let is_valid_byte = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-');
    assert!(names.iter().all(|name| !name.is_empty() && name.bytes().all(is_valid_byte)), "{names:?}");
}

#[test]
fn version_changes_with_each_effective_value_and_with_the_model() {
    let directory = PluginDirectory::new(b"weights");
    let mut versions = HashSet::new();
    let mut assert_new_version = |manifest: &str| {
        assert!(versions.insert(directory.get_descriptor(manifest).version), "{manifest}");
    };
    for line in ["", "size = 9", "fit = 'crop'", "mean = [1, 1, 1]", "std = [1, 1, 1]", "layout = 'nhwc'"] {
        assert_new_version(&format!("{EMBEDDING}\n{line}"));
    }
    for line in ["", "output = 'y'", "activation = 'none'", "min_confidence = 0.1", "max_tags = 1"] {
        assert_new_version(&format!("tags = ['a', 'b']\n{line}"));
    }
    for manifest in ["embedding = 9", "embedding = 9\npooling = 'first'", "tags = ['b', 'a']", "tags = ['ab']"] {
        assert_new_version(manifest);
    }
    for file_name in ["model.onnx", "model.onnx.data", "model.onnx_data"] {
        directory.write_file(file_name, "Weights");
        assert_new_version(EMBEDDING);
    }
    // In a file that is only sampled, the first and last bytes still count.
    let (model, length) = (File::create(directory.write_file("model.onnx", "")).unwrap(), 100_000_001);
    model.set_len(length).unwrap();
    assert_new_version(EMBEDDING);
    for offset in [0, length - 1] {
        model.write_all_at(b"x", offset).unwrap();
        assert_new_version(EMBEDDING);
    }
}

#[test]
fn version_ignores_explicit_defaults_and_scheduling() {
    let directory = PluginDirectory::new(b"weights");
    let explicit = "# Comment\nsize = 224\nmean = [0.485, 0.456, 0.4060]\nembedding = 8\ncostly = true\nstage = 1";
    assert_eq!(directory.get_descriptor(explicit).version, directory.get_descriptor(EMBEDDING).version);
}

#[test]
fn encoding_and_line_endings_do_not_change_the_descriptor() {
    let directory = PluginDirectory::new(b"weights");
    let expected = directory.get_descriptor("size = 9\ntags = ['café', 'sea lion']");
    let encoders: [fn(&str) -> Vec<u8>; 5] = [
        |text| text.into(),
        |text| text.trim_end().into(),
        |text| format!("\u{feff}{text}").into(),
        |text| format!("\n{text}\n\n").replace('\n', " \r\n").into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    for encode in encoders {
        directory.write_file("tags.txt", encode("café\nsea lion\n"));
        assert_eq!(directory.get_descriptor(encode("size = 9\ntags = 'tags.txt'\n")), expected);
    }
}

#[test]
fn errors_name_the_key_and_the_value() {
    let directory = PluginDirectory::new(b"weights");
    directory.write_file("latin1.txt", b"caf\xe9");
    directory.write_file("many.txt", "a\n".repeat(65_537));
    directory.write_file("long.txt", "a".repeat(201));
    directory.write_file("large.txt", "\n".repeat((4 << 20) + 1));
    for (other_line, line, reason) in [
        (EMBEDDING, "sise = 224", "unknown key; the keys are size, "),
        (EMBEDDING, "size = 2049", "must be from 1 to 2048"),
        (EMBEDDING, "size = [224, 224]", "invalid type"),
        (EMBEDDING, "stage = -1", "invalid value"),
        (EMBEDDING, r#"fit = "pad""#, "unknown variant `pad`, expected `stretch` or `crop`"),
        (EMBEDDING, "mean = [123.675, 116.28, 103.53]", "must be 3 numbers from 0 to 1"),
        (EMBEDDING, "std = [1, 1, 0]", "must be 3 numbers from 0.001 to 1"),
        (EMBEDDING, "std = [1, 1, 1, 1]", "must be 3 numbers"),
        (EMBEDDING, r#"tags = ["a"]"#, "cannot be combined with `embedding`"),
        ("tags = ['a']", r#"pooling = "mean""#, "cannot be combined with `tags`"),
        ("tags = ['a']", "min_confidence = nan", "must be from 0.0 to 1.0"),
        ("tags = ['a']", "max_tags = 0", "must be from 1 to 100"),
        ("", "embedding = 8193", "must be from 1 to 8192"),
        ("", "tags = [1]", "must be a file name or an array of strings"),
        ("", "tags = []", "has 0 tags"),
        ("", r#"tags = ["a", " "]"#, "tag 2 has 0 characters"),
        ("", r#"tags = ["a\tb"]"#, r#"tag 1, "a\tb", contains a control character"#),
        ("", r#"tags = "missing.txt""#, "cannot read the file"),
        ("", r#"tags = ".""#, "not a regular file"),
        ("", r#"tags = "latin1.txt""#, "the file is not valid UTF-8"),
        ("", r#"tags = "many.txt""#, "has 65537 tags; expected 1 to 65536"),
        ("", r#"tags = "long.txt""#, "tag 1 has 201 characters; expected 1 to 200"),
        ("", r#"tags = "large.txt""#, "the file has 4194305 bytes"),
    ] {
        let result = directory.open_plugin(format!("{other_line}\n{line}"));
        assert_error_contains(result, &format!("model.toml: `{line}`: {reason}"));
    }
    assert_error_contains(directory.open_plugin(""), "either `embedding` or `tags` is required");
    assert_error_contains(directory.open_plugin("size = 1\nfit = crop"), "line 2");
}

#[test]
fn missing_or_oversized_model_is_refused() {
    let directory = PluginDirectory::new(b"weights");
    assert_error_contains(directory.open_named("other", EMBEDDING), "other.onnx");
    File::create(directory.write_file("model.onnx.data", "")).unwrap().set_len(2 << 30).unwrap();
    assert_error_contains(directory.open_plugin(EMBEDDING), "the model has 2147483655 bytes");
}

#[test]
fn random_manifest_is_refused_or_gives_a_valid_descriptor_in_any_line_order() {
    let keys =
        "size fit mean std layout output costly stage embedding pooling tags activation min_confidence max_tags x";
    let values =
        "0 1 2048 4294967296 -1 0.5 nan inf true 'crop' 'first' '' [] ['é'] [1,1,1] [0,0,nan] {a=1} 2020-01-01";
    let (keys, values): (Vec<_>, Vec<_>) = (keys.split(' ').collect(), values.split(' ').collect());
    let (directory, mut rng, mut valid_count) = (PluginDirectory::new(b"weights"), fastrand::Rng::with_seed(0), 0);
    let open_descriptor = |bytes: &[u8]| Some(directory.open_plugin(bytes).ok()?.descriptors().remove(0));
    for _ in 0..300 {
        let task_line = rng.choice([EMBEDDING, "tags = ['a']"]).unwrap();
        let optional_lines = ["size = 2048", "fit = 'crop'", "std = [1, 0.5, 1]", "output = 'y'", "stage = 1"];
        let mut lines: Vec<_> = optional_lines.into_iter().filter(|_| rng.bool()).map(String::from).collect();
        lines.push(task_line.into());
        if rng.u8(..3) > 0 {
            lines.push(format!("{} = {}", rng.choice(&keys).unwrap(), rng.choice(&values).unwrap()));
        }
        let descriptor = open_descriptor(lines.join("\n").as_bytes());
        rng.shuffle(&mut lines);
        let mut bytes = lines.join("\r\n").into_bytes();
        assert_eq!(open_descriptor(&bytes), descriptor, "{lines:?}");

        let index = rng.usize(..bytes.len());
        bytes[index] = rng.u8(..);
        for descriptor in descriptor.into_iter().chain(open_descriptor(&bytes)) {
            assert!(matches!(descriptor.input, Input::Square(1..=4096) | Input::Fitted(1..=4096)), "{lines:?}");
            assert!(descriptor.scope == Scope::Tags || (1..=8192).contains(&descriptor.dimension), "{lines:?}");
            valid_count += 1;
        }
    }
    assert!(valid_count >= 50, "only {valid_count} manifests were valid");
}
