//! Checks that the directories under `src/` import in one direction only.

use std::fs;
use std::path::{Path, PathBuf};

/// Each directory may refer only to itself and to those before it.
const LAYERS: [&str; 20] = [
    "platform",
    "database",
    "config",
    "worker",
    "plugin_host",
    "scanner",
    "indexing",
    "models",
    "scoring",
    "training",
    "labels",
    "people",
    "stacks",
    "search",
    "sidecars",
    "evaluation",
    "daemon",
    "service",
    "web",
    "cli",
];

fn is_identifier_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Returns the rest of `line` after each occurrence of `token` that does not continue an identifier.
fn find_suffixes<'a>(line: &'a str, token: &'a str) -> impl Iterator<Item = &'a str> {
    line.match_indices(token)
        .filter(move |&(offset, _)| !line[..offset].ends_with(is_identifier_character))
        .map(move |(offset, _)| &line[offset + token.len()..])
}

fn count_leading_supers(path: &str) -> usize {
    path.trim_start_matches('{').strip_prefix("super::").map_or(0, |rest| 1 + count_leading_supers(rest))
}

/// Returns one message per violation in `source`, which must be formatted by rustfmt. `path` is relative to `src/`.
fn find_violations(path: &str, source: &str) -> Vec<String> {
    let (directory, inner_path) = path.split_once('/').unwrap();
    let Some(layer_index) = LAYERS.iter().position(|&layer| layer == directory) else {
        return vec![format!("src/{path}: directory `{directory}` is not in LAYERS")];
    };
    let file_depth = inner_path.split('/').filter(|&component| component != "mod.rs").count();
    // The indentation and name of each enclosing inline module.
    let mut inline_modules: Vec<(usize, &str)> = Vec::new();
    let mut violations = Vec::new();
    for (line, line_number) in source.lines().zip(1..) {
        let code = line.trim_start();
        let indentation = line.len() - code.len();
        if code.starts_with("//") {
            continue;
        }
        if let Some(name) = find_suffixes(code, "mod ").find_map(|suffix| suffix.strip_suffix(" {")) {
            inline_modules.push((indentation, name));
        } else if code == "}" {
            inline_modules.pop_if(|(module_indentation, _)| *module_indentation == indentation);
        }

        let mut add_violation = |reason: &str| violations.push(format!("src/{path}:{line_number}: {reason}: {code}"));
        for suffix in find_suffixes(code, "crate::") {
            let target = suffix.split(|character| !is_identifier_character(character)).next().unwrap();
            if target.is_empty() {
                add_violation("grouped or glob import from the crate root");
            } else if !LAYERS[..=layer_index].contains(&target) {
                add_violation(&format!("`{directory}` must not depend on `{target}`"));
            }
        }
        let module_depth = file_depth + inline_modules.len();
        if find_suffixes(code, "super::").any(|suffix| 1 + count_leading_supers(suffix) > module_depth) {
            add_violation(&format!("`super::` leaves `{directory}`"));
        }
        // Unit tests may create their fixtures in SQL.
        let may_use_sqlite = directory == "database" || inline_modules.iter().any(|&(_, name)| name == "tests");
        if !may_use_sqlite && find_suffixes(code, "rusqlite").any(|suffix| !suffix.starts_with("::Error")) {
            add_violation("`rusqlite` is used outside `database`");
        }
    }
    violations
}

fn list_entries(directory: &Path) -> Vec<PathBuf> {
    fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn list_rust_files(directory: &Path) -> Vec<PathBuf> {
    let (subdirectories, mut files): (Vec<_>, Vec<_>) =
        list_entries(directory).into_iter().partition(|path| path.is_dir());
    files.retain(|path| path.extension().is_some_and(|extension| extension == "rs"));
    files.extend(subdirectories.iter().flat_map(|subdirectory| list_rust_files(subdirectory)));
    files
}

#[test]
fn source_directories_match_layers() {
    let entries = list_entries(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"));
    // A module in a top-level file would escape the import check, so only the crate roots are allowed.
    let mut actual: Vec<&str> = entries
        .iter()
        .map(|path| path.file_name().unwrap().to_str().unwrap())
        .filter(|name| !name.starts_with('.') && !["lib.rs", "main.rs"].contains(name))
        .collect();
    let mut expected = LAYERS;
    actual.sort();
    expected.sort();
    assert_eq!(actual, expected, "the entries of src/ differ from LAYERS");
}

#[test]
fn imports_follow_layer_order() {
    let source_directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut violations = Vec::new();
    for layer in LAYERS {
        let files = list_rust_files(&source_directory.join(layer));
        assert!(!files.is_empty(), "src/{layer} has no Rust files");
        for file in files {
            let path = file.strip_prefix(&source_directory).unwrap().to_str().unwrap();
            violations.extend(find_violations(path, &fs::read_to_string(&file).unwrap()));
        }
    }
    assert!(violations.is_empty(), "{}", violations.join("\n"));
}

#[test]
fn each_violation_is_reported_with_file_and_import() {
    for (path, source, reason) in [
        ("config/mod.rs", "use crate::worker::Worker;", "`config` must not depend on `worker`"),
        ("web/api/mod.rs", "crate::config::load(crate::cli::parse());", "`web` must not depend on `cli`"),
        ("cli/mod.rs", "use crate::{config, web};", "grouped or glob import from the crate root"),
        ("config/mod.rs", "use super::cli;", "`super::` leaves `config`"),
        ("web/api/mod.rs", "use super::super::cli;", "`super::` leaves `web`"),
        ("web/routes.rs", "use super::{super::cli, api};", "`super::` leaves `web`"),
        ("search/cache.rs", "use rusqlite::params;", "`rusqlite` is used outside `database`"),
    ] {
        assert_eq!(find_violations(path, source), [format!("src/{path}:1: {reason}: {source}")]);
    }
    assert_eq!(find_violations("faces/mod.rs", ""), ["src/faces/mod.rs: directory `faces` is not in LAYERS"]);
}

#[test]
fn inline_module_allows_super_only_until_it_closes() {
    let source = "mod tests {\n    fn run() {\n    }\n    use super::*;\n}\nuse super::cli;";
    assert_eq!(find_violations("web/mod.rs", source), ["src/web/mod.rs:6: `super::` leaves `web`: use super::cli;"]);
}

#[test]
fn permitted_references_are_not_reported() {
    for (path, source) in [
        ("config/mod.rs", "use crate::database::Store;\nuse crate::config::loading;"),
        ("config/mod.rs", "/// Called by [`crate::cli`].\nuse other_crate::cli;"),
        ("web/api/photos.rs", "use super::super::routes;"),
        ("database/open.rs", "use rusqlite::Connection;"),
        ("labels/import.rs", "error.is::<rusqlite::Error>()"),
        ("search/cache.rs", "mod tests {\n    use rusqlite::Connection;\n}"),
    ] {
        assert_eq!(find_violations(path, source), [""; 0]);
    }
}
