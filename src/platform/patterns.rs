//! Glob patterns for paths, insensitive to letter case, Unicode normalisation and symlinks.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use caseless::Caseless;
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use unicode_normalization::UnicodeNormalization;

/// A pattern without a slash matches a file name, one with a leading slash a whole path, and any other a path suffix.
pub struct Patterns {
    names: GlobSet,
    suffixes: GlobSet,
    whole_paths: GlobSet,
    /// The source globs, with symlinks resolved.
    pub globs: Vec<String>,
}

impl Patterns {
    /// Compiles `patterns` as written in the config.
    pub fn new(patterns: &[String]) -> Result<Self> {
        let globs: Vec<_> = patterns.iter().flat_map(|pattern| expand_pattern(pattern.trim_end_matches('/'))).collect();
        Self::from_globs(globs.iter().map(String::as_str))
    }

    pub fn from_globs<'a>(globs: impl Iterator<Item = &'a str>) -> Result<Self> {
        let globs: Vec<String> = globs.map(fold_text).collect();
        let [mut names, mut suffixes, mut whole_paths] = [(); 3].map(|()| GlobSetBuilder::new());
        for glob in &globs {
            let (set, prefix) = match glob.find('/') {
                None => (&mut names, ""),
                Some(0) => (&mut whole_paths, ""),
                Some(_) => (&mut suffixes, "**/"),
            };
            set.add(
                GlobBuilder::new(&format!("{prefix}{glob}"))
                    .literal_separator(true)
                    .build()
                    .context("in `library.exclude`")?,
            );
        }
        Ok(Self { names: names.build()?, suffixes: suffixes.build()?, whole_paths: whole_paths.build()?, globs })
    }

    /// `folded_path` comes from [`fold_path`]. Its ancestors are not tested.
    pub fn matches(&self, folded_path: &Path) -> bool {
        folded_path.file_name().is_some_and(|name| self.names.is_match(name))
            || self.suffixes.is_match(folded_path)
            || self.matches_whole_path(folded_path)
    }

    pub fn matches_whole_path(&self, folded_path: &Path) -> bool {
        self.whole_paths.is_match(folded_path)
    }
}

/// Case-folds and normalises `path` for matching.
pub fn fold_path(path: &Path) -> PathBuf {
    fold_text(&path.to_string_lossy()).into()
}

fn fold_text(text: &str) -> String {
    if text.is_ascii() { text.to_ascii_lowercase() } else { text.nfd().default_case_fold().nfc().collect() }
}

/// A glob that matches only `path`.
pub fn escape_path(path: &Path) -> String {
    escape_characters(&path.to_string_lossy(), r"[]{}\*?")
}

fn escape_characters(text: &str, special_characters: &str) -> String {
    text.chars()
        .flat_map(|character| special_characters.contains(character).then_some('\\').into_iter().chain([character]))
        .collect()
}

/// Brackets and braces are common in names, so a pattern matches both as a glob and with those taken literally.
fn expand_pattern(pattern: &str) -> Vec<String> {
    let escape_brackets = |text: &str| escape_characters(text, r"[]{}\");
    // A component such as `[private]` is a literal name, not a character class.
    let is_bracketed = |name: &str| name.starts_with('[') && name.find(']') == Some(name.len() - 1);
    let names = pattern.split('/').map(|name| if is_bracketed(name) { escape_brackets(name) } else { name.into() });
    let mut globs = vec![names.collect::<Vec<_>>().join("/"), escape_brackets(pattern)];
    if let Some((directory, rest)) = resolve_existing_prefix(pattern) {
        globs.extend([rest.into(), escape_brackets(rest)].map(|rest: String| escape_path(&directory) + &rest));
    }
    globs.dedup();
    globs
}

/// Splits an absolute `pattern` into the canonical path of its longest existing prefix and the remainder.
fn resolve_existing_prefix(pattern: &str) -> Option<(PathBuf, &str)> {
    let (mut path, mut rest) = (PathBuf::from("/"), pattern);
    while let Some(name) = rest.strip_prefix('/').and_then(|names| names.split('/').next()) {
        let Some(child) = find_child(&path, name).and_then(|child| child.canonicalize().ok()) else { break };
        (path, rest) = (child, &rest[1 + name.len()..]);
    }
    path.parent().is_some().then_some((path, rest))
}

fn find_child(directory: &Path, name: &str) -> Option<PathBuf> {
    Some(directory.join(name)).filter(|child| child.exists()).or_else(|| {
        let (folded_name, mut entries) = (fold_text(name), directory.read_dir().ok()?.flatten());
        Some(entries.find(|entry| fold_text(&entry.file_name().to_string_lossy()) == folded_name)?.path())
    })
}
