//! Compilation of C plugins and preloaded mocks.

use std::fs;
use std::process::Command;

use tempfile::TempDir;

/// Compiles the C `source` and returns the bytes of the shared library.
pub fn compile_shared_library(source: &str, flags: &[&str]) -> Vec<u8> {
    let directory = TempDir::new().unwrap();
    let (source_path, library_path) = (directory.path().join("plugin.c"), directory.path().join("plugin.so"));
    fs::write(&source_path, source).unwrap();
    let mut compiler = Command::new("cc");
    compiler.args(["-shared", "-fPIC", "-O1", "-I", concat!(env!("CARGO_MANIFEST_DIR"), "/plugins/sdk/include")]);
    assert!(compiler.args(flags).arg(&source_path).arg("-o").arg(&library_path).arg("-lm").status().unwrap().success());
    fs::read(library_path).unwrap()
}

/// Compiles `toy.c` after applying each `(old, new)` pair of `replacements` to its source.
pub fn compile_toy(replacements: &[(&str, &str)]) -> Vec<u8> {
    let apply_replacement = |source: String, (old, new): &(&str, &str)| {
        assert!(source.contains(old), "toy.c does not contain {old:?}");
        source.replace(old, new)
    };
    let source = replacements.iter().fold(include_str!("toy.c").into(), apply_replacement);
    compile_shared_library(&format!("#include <stdlib.h>\n#include <unistd.h>\n{source}"), &[])
}
