//! Plugin installation, replacement, removal and faults.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::helpers::{compile_faulty_plugin, set_mode};
use crate::support::photo::*;
use crate::support::{Library, assert_success, compile_shared_library, wait_until};

const RUST_EXAMPLE: &str = include_str!("../../examples/rust-plugin/src/lib.rs");
const C_EXAMPLE: &str = include_str!("../../examples/c-plugin/tint.c");

/// Builds the Rust example's crate from `source`, outside the workspace.
fn build_rust_plugin(library: &Library, source: &str) -> Vec<u8> {
    let crate_directory = library.home.join("crate");
    fs::create_dir_all(crate_directory.join("src")).unwrap();
    let manifest = include_str!("../../examples/rust-plugin/Cargo.toml").replace("../..", env!("CARGO_MANIFEST_DIR"));
    fs::write(crate_directory.join("Cargo.toml"), manifest).unwrap();
    fs::write(crate_directory.join("src/lib.rs"), source).unwrap();
    assert_success(
        Command::new(env!("CARGO"))
            .args(["build", "--offline", "--target-dir", "target"])
            .current_dir(&crate_directory),
    );
    fs::read(crate_directory.join("target/debug/libbrightness.so")).unwrap()
}

fn wait_for_features(library: &Library, descriptor: &str, version_and_count: &[&str]) {
    let sql = format!("SELECT version, count(*) FROM features WHERE descriptor = '{descriptor}' GROUP BY 1");
    library.wait_for_rows(&sql, version_and_count);
}

fn get_plugin_listing(library: &Library, name: &str) -> Value {
    library.run_json_command(&["plugins"]).into_iter().find(|plugin| plugin["name"] == name).unwrap_or_default()
}

fn get_plugin_error(library: &Library, name: &str) -> String {
    library.query_value::<String>(&format!("SELECT coalesce(max(error_message), '') FROM plugin WHERE name = '{name}'"))
}

#[test]
fn documented_examples_are_installed_replaced_and_removed_at_runtime() {
    let guide = include_str!("../../docs/plugins.md");
    assert!([RUST_EXAMPLE, C_EXAMPLE].iter().all(|example| guide.contains(example) && example.lines().count() < 30));
    let library = Library::new();
    let (positives, negatives) = (
        library.add_photos("a", 10, |seed| draw_plain(PURPLE, seed)),
        library.add_photos("b", 10, |seed| draw_plain(GREY, seed)),
    );
    library.index_photos();
    library.label_photos("mine", &positives, &[]);
    library.label_photos("mine", &negatives, &["--no"]);
    let (rust_plugin, c_plugin) =
        (build_rust_plugin(&library, RUST_EXAMPLE), compile_shared_library(C_EXAMPLE, &["-Wall", "-Werror"]));
    let _daemon = library.start_daemon();
    let experts = "SELECT DISTINCT substr(expert, 1, 4) FROM experts
                   WHERE concept = 'mine' AND (expert LIKE 'brightness%' OR expert LIKE 'tint%') ORDER BY 1";
    for (name, plugin) in [("brightness", rust_plugin), ("tint", c_plugin)] {
        library.install_plugin(&format!("lib{name}.so"), &plugin);
        wait_for_features(&library, name, &["1|20"]);
        library.run_command(&["plugins", "check", &format!("../plugins/lib{name}.so")]);
    }
    library.wait_for_rows(experts, &["brig", "tint"]);

    // Overwrites in place, as `cp` does, while workers have the old library mapped.
    fs::write(
        library.home.join("plugins/libtint.so"),
        compile_shared_library(&C_EXAMPLE.replace("\"1\"", "\"2\""), &[]),
    )
    .unwrap();
    wait_for_features(&library, "tint", &["2|20"]);
    library.wait_for_rows(experts, &["brig", "tint"]);
    assert_eq!(
        library.query_rows("SELECT DISTINCT photos FROM descriptor WHERE name IN ('toy', 'brightness')"),
        ["20"]
    );

    fs::remove_file(library.home.join("plugins/libbrightness.so")).unwrap();
    wait_until("`status` reports the missing file", || {
        library.run_command(&["status"]).contains("libbrightness.so is gone")
    });
    let config = fs::read_to_string(library.home.join("config.toml")).unwrap();
    fs::write(library.home.join("config.toml"), config.replace("[\"siglip", "[\"brightness\", \"siglip")).unwrap();
    library.wait_for_rows(experts, &["tint"]);
    wait_for_features(&library, "brightness", &[]);
    assert!(!library.run_command(&["status"]).contains("brightness"));
    fs::write(library.home.join("config.toml"), config).unwrap();

    library.install_plugin(
        "libbrightness.so",
        &build_rust_plugin(&library, &RUST_EXAMPLE.replace("/ 16)]", "/ 16) + 16]")),
    );
    library.add_photo("new.png", &draw_plain(RED, 1));
    wait_until("the panic is reported", || {
        get_plugin_error(&library, "brightness").contains("panicked: index out of bounds")
    });
    wait_for_features(&library, "tint", &["2|21"]);
    assert!(library.query_rows("SELECT * FROM problems").is_empty());
}

#[test]
fn faulty_plugin_is_disabled_with_reason_and_indexing_continues() {
    let faults = [
        ("abi", "ABI=99", "abi.so", "ABI version 99"),
        ("nan", "DESCRIBE=values[1] = NAN", "nan", "NaN"),
        ("long", "DESCRIBE=count = 3", "long", "wrong length"),
        ("crash", "DESCRIBE=abort()", "crash", "crashed"),
        ("hang", "DESCRIBE=for (;;) pause()", "hang", "hung"),
        ("early", "OPEN=abort()", "early.so", "crashed"),
        ("unready", "PREPARE=abort()", "unready", "crashed"),
    ];
    let library = Library::new();
    library.write_config(&[], "worker.timeout = '1s'");
    let red = library.add_photos("red", 5, |seed| draw_plain(RED, seed));
    faults.iter().for_each(|(name, fault, ..)| {
        library.install_plugin(&format!("{name}.so"), &compile_faulty_plugin(name, &[fault]))
    });
    library.index_photos();
    assert_eq!(library.list_annotated_photos("tomato"), red);
    assert!(library.query_rows("SELECT * FROM problems").is_empty());
    let plugins = library.run_json_command(&["plugins"]);
    for (file, _, name, reason) in faults {
        let error_message = plugins.iter().find(|plugin| plugin["name"] == name).unwrap()["trouble"].to_string();
        assert!(error_message.contains("set aside") && error_message.contains(reason), "{name}: {error_message}");
        assert!(
            library.run_failing_command(&["plugins", "check", &format!("../plugins/{file}.so")]).contains(reason),
            "{name}"
        );
    }
}

#[test]
fn daemon_survives_truncated_hanging_and_removed_plugins() {
    let library = Library::new();
    library.install_plugin("tuned.so", &compile_faulty_plugin("tuned", &[]));
    library.write_config(&[], "worker.timeout = '1s'\nplugins.tuned.level = 3");
    library.add_photo("a.png", &draw_plain(RED, 1));
    let daemon = library.start_daemon();
    let plugin_bytes = compile_faulty_plugin("slow", &[]);
    library.install_plugin("slow.so", &plugin_bytes[..plugin_bytes.len() / 2]);
    library.install_plugin("stuck.so", &compile_faulty_plugin("stuck", &["OPEN=for (;;) pause()"]));
    wait_until("both plugins are disabled", || {
        get_plugin_error(&library, "slow.so").contains("set aside")
            && get_plugin_error(&library, "stuck.so").contains("hung")
    });
    assert!(daemon.read_log().contains("slow.so is set aside"));
    library.run_shell_script("rm plugins/stuck.so plugins/tuned.so");
    fs::write(library.home.join("plugins/slow.so"), plugin_bytes).unwrap();
    wait_for_features(&library, "slow", &["1|1"]);
    wait_for_features(&library, "tuned", &[]);
}

#[test]
fn plugin_crash_on_specific_photos_affects_only_those() {
    let library = Library::new();
    library.install_plugin("picky.so", &compile_faulty_plugin("picky", &["DESCRIBE=if (photo->rgb[0] > 190) abort()"]));
    let red = library.add_photos("red", 6, |seed| draw_plain(RED, seed));
    library.add_photos("blue", 2, |seed| draw_plain(BLUE, seed));
    for _ in 0..2 {
        library.index_photos();
        assert_eq!(library.query_rows("SELECT path FROM problems WHERE reason LIKE '%picky%crashed%' ORDER BY 1"), red);
        wait_for_features(&library, "picky", &["1|2"]);
    }
}

#[test]
fn plugin_is_prepared_again_after_cache_deletion() {
    let library = Library::new();
    let model = library.home.join("model");
    let macros =
        [format!("PREPARE=symlink(\"/\", {model:?})"), format!("DESCRIBE=if (access({model:?}, F_OK)) return 1")];
    library.install_plugin("net.so", &compile_faulty_plugin("net", &[&macros[0], &macros[1]]));
    let _daemon = library.start_daemon();
    fs::remove_file(model).unwrap();
    library.add_photo("a.png", &draw_plain(RED, 1));
    wait_for_features(&library, "net", &["1|1"]);
}

#[test]
fn world_writable_plugin_is_not_loaded() {
    let library = Library::new();
    let (file, loaded) = (library.home.join("plugins/open.so"), library.home.join("loaded"));
    library.install_plugin("open.so", &compile_faulty_plugin("open", &[&format!("OPEN=symlink(\"/\", {loaded:?})")]));
    for path in [&file, &library.home.join("plugins"), &library.home] {
        set_mode(path, 0o757);
        let error_message = get_plugin_listing(&library, "open.so")["trouble"].to_string();
        assert!(error_message.contains(&format!("other users can write to {};", path.display())), "{error_message}");
        set_mode(path, 0o755);
    }
    assert!(!loaded.exists());
    assert!(get_plugin_listing(&library, "open")["trouble"].is_null() && loaded.exists());
}

#[test]
fn check_detects_faults_that_indexing_misses() {
    let library = Library::new();
    for (fault, reason) in [
        ("values[0] = rand()", "second time"),
        ("values[0] /= photo->width - 1", "one pixel"),
        ("count = 0", "no vector"),
    ] {
        library.install_plugin("subtle.so", &compile_faulty_plugin("subtle", &[&format!("DESCRIBE={fault}")]));
        let message = library.run_failing_command(&["plugins", "check", "../plugins/subtle.so"]);
        assert!(message.contains(reason), "{fault}: {message}");
    }
    assert!(library.run_failing_command(&["plugins", "check", "no-such.so"]).contains("No such file"));
    library.run_command(&["plugins", "check", "../plugins/toy.so"]);
}

/// Compares the fingerprints that `plugins check` computes from each descriptor's output.
fn assert_loaded_matches_linked(library: &Library, name: &str) {
    // Cargo builds each plugin's shared library beside the test programs.
    let library_path = std::env::current_exe().unwrap().with_file_name(format!("libphotogloss_{name}.so"));
    let file = library.home.join(format!("plugins/{name}.so"));
    library.install_plugin(&format!("{name}.so"), &fs::read(library_path).unwrap());
    let [linked, loaded] = [name, file.to_str().unwrap()].map(|plugin| {
        let findings = library.run_json_command(&["plugins", "check", plugin]);
        findings
            .iter()
            .map(|finding| format!("{} {}", finding["descriptor"], finding["fingerprint"].as_str().unwrap()))
            .collect::<Vec<_>>()
    });
    assert!(!linked.is_empty());
    assert_eq!(linked, loaded);
    assert_eq!(
        get_plugin_listing(library, name)["source"],
        file.to_str().unwrap(),
        "the plugin file overrides the linked plugin"
    );
}

const MODEL_PLUGINS: [&str; 3] = ["siglip", "faces", "ocr"];

#[test]
fn bundled_plugins_give_same_vectors_loaded_and_linked() {
    let crates = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("plugins")).unwrap().map(Result::unwrap);
    let plugins =
        crates.filter(|entry| fs::read_to_string(entry.path().join("Cargo.toml")).unwrap().contains("cdylib"));
    let names: Vec<String> = plugins
        .map(|entry| entry.file_name().into_string().unwrap())
        .filter(|name| !MODEL_PLUGINS.contains(&name.as_str()))
        .collect();
    assert!(names.len() >= 8);
    let library = Library::new();
    library.write_config(&names.iter().map(String::as_str).collect::<Vec<_>>(), "");
    names.iter().for_each(|name| assert_loaded_matches_linked(&library, name));
}

#[test]
#[ignore = "needs the models"]
fn model_plugins_give_same_vectors_loaded_and_linked() {
    let library = Library::new();
    library.write_config(&MODEL_PLUGINS, &crate::support::format_model_settings());
    let cache = PathBuf::from(std::env::var_os("PHOTOGLOSS_CACHE").expect("PHOTOGLOSS_CACHE is set"));
    std::os::unix::fs::symlink(cache.canonicalize().unwrap(), library.home.join("cache")).unwrap();
    MODEL_PLUGINS.iter().for_each(|name| assert_loaded_matches_linked(&library, name));
}

#[test]
fn rust_trait_passes_every_input_and_finding() {
    let source = r#"
        use photogloss_sdk::*;
        struct Echo;
        impl Plugin for Echo {
            const NAME: &'static std::ffi::CStr = c"echo";
            fn open(_: &mut Host) -> Result<Self> { Ok(Self) }
            fn descriptors(&self) -> Vec<Descriptor> {
                let first = |name, scope| Descriptor { dimension: 1, ..Descriptor::with_scope(name, Input::Fitted(8), scope) };
                let last = Descriptor { stage: 1, uses_metadata: true, ..Descriptor::with_scope("echo", Input::OnDemand, Scope::TextLines) };
                vec![first("r", Scope::Regions), first("t", Scope::Tags), first("l", Scope::TextLines), first("a", Scope::Attributes), last]
            }
            fn describe(&mut self, photo: &Photo, features: &mut Features) -> Result<()> {
                let rect = Rect { x: 0.5, y: 0.0, width: 0.5, height: 0.25 };
                features.add(0, Finding::Region { vector: vec![3.0], confidence: 0.5, rect });
                features.add(1, Finding::Tag { name: "low".into(), confidence: 0.25, rect: None });
                features.add(2, Finding::TextLine { text: "Été".into(), confidence: 1.0, rect });
                features.add(3, Finding::TextAttribute { name: "kind".into(), text: "1".into() });
                features.add(3, Finding::NumberAttribute { name: "count".into(), number: 2.0 });
                let crop = photo.crop(rect, 16)?;
                let inputs = format!("{:?} {:?} {}x{}", photo.path.and_then(|path| path.file_name()), photo.metadata.last(), crop.width, crop.height);
                let findings = photo.findings.iter().filter(|(name, _)| name.len() == 1).map(|(_, finding)| format!("{finding:?}"));
                for text in findings.chain([inputs]) {
                    features.add(4, Finding::TextLine { text, confidence: 1.0, rect });
                }
                Ok(())
            }
        }
        export!(Echo);"#;
    let library = Library::new();
    library.add_photo("a.png", &draw_plain(RED, 1));
    library.write_sidecar("a.png", &["Rome"], None);
    library.install_plugin("echo.so", &build_rust_plugin(&library, source));
    library.index_photos();
    let rect = "Rect { x: 0.5, y: 0.0, width: 0.5, height: 0.25 }";
    let expected = [
        r#"TextAttribute { name: "kind", text: "1" }"#,
        r#"NumberAttribute { name: "count", number: 2.0 }"#,
        &format!(r#"TextLine {{ text: "Été", confidence: 1.0, rect: {rect} }}"#),
        &format!("Region {{ vector: [3.0], confidence: 0.5, rect: {rect} }}"),
        r#"Tag { name: "low", confidence: 0.25, rect: None }"#,
        r#"Some("a.png") Some(("keyword", "Rome")) 16x6"#,
    ];
    assert_eq!(library.query_rows("SELECT text FROM text_lines WHERE descriptor = 'echo' ORDER BY line_id"), expected);
}
