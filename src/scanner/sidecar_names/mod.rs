//! Matches the sidecars in a directory to its photos.

mod takeout;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::path::Path;

use unicode_normalization::UnicodeNormalization;

use takeout::TakeoutIndex;

pub fn is_sidecar(name: &OsStr) -> bool {
    has_extension(name, "xmp") || has_extension(name, "json")
}

/// The sidecars of one directory.
#[derive(Default)]
pub struct Sidecars {
    /// By folded name without `.xmp`.
    xmp: HashMap<String, Vec<OsString>>,
    takeout: TakeoutIndex,
    other_names: HashSet<OsString>,
    other_stems: HashSet<OsString>,
}

impl Sidecars {
    pub fn from_names<'a>(file_names: impl IntoIterator<Item = &'a OsStr>) -> Self {
        let (mut names, others): (Vec<_>, Vec<_>) = file_names.into_iter().partition(|name| is_sidecar(name));
        // The order of a listing must not decide precedence.
        names.sort_unstable();
        let (xmp_names, json_names): (Vec<_>, Vec<_>) = names.into_iter().partition(|name| has_extension(name, "xmp"));
        let mut sidecars = Self { takeout: TakeoutIndex::new(&json_names, &others), ..Self::default() };
        for name in xmp_names {
            sidecars.xmp.entry(fold_name(get_stem(name))).or_default().push(name.into());
        }
        if !sidecars.xmp.is_empty() {
            sidecars.other_names = others.iter().map(OsString::from).collect();
            sidecars.other_stems = others.iter().map(|name| get_stem(name).into()).collect();
        }
        sidecars
    }

    /// Reads the Takeout files in `directory` whose names fit several photos. Without this, those match no photo.
    pub fn resolve_ambiguous_names(mut self, directory: &Path) -> Self {
        self.takeout.read_ambiguous_titles(directory);
        self
    }

    /// In order of precedence: `a.jpg.xmp`, `a.xmp`, Takeout's JSON.
    pub fn find_for_photo(&self, photo_name: &OsStr) -> Vec<&OsStr> {
        let (mut names, stem) = (self.find_xmp(photo_name), get_stem(photo_name));
        // `a.jpg.xmp` is not the short-named sidecar of `a.jpg.png` when there is an `a.jpg`.
        if stem != photo_name && !self.is_another_photo(stem) {
            names.extend(self.find_xmp(stem));
        }
        names.extend(self.takeout.find(photo_name));
        names
    }

    fn is_another_photo(&self, name: &OsStr) -> bool {
        Path::new(name).extension().is_some() && self.other_names.contains(name)
    }

    /// Ignores case, except that a sidecar whose stem equals another file's name or stem belongs to that file.
    fn find_xmp(&self, stem: &OsStr) -> Vec<&OsStr> {
        let is_taken = |name| self.other_names.contains(name) || self.other_stems.contains(name);
        let candidates = self.xmp.get(&fold_name(stem)).into_iter().flatten().map(OsString::as_os_str);
        let mut names: Vec<_> = candidates.filter(|name| get_stem(name) == stem || !is_taken(get_stem(name))).collect();
        names.sort_by_key(|name| get_stem(name) != stem);
        names
    }
}

fn has_extension(name: &OsStr, expected: &str) -> bool {
    Path::new(name).extension().is_some_and(|extension| extension.eq_ignore_ascii_case(expected))
}

fn get_stem(name: &OsStr) -> &OsStr {
    Path::new(name).file_stem().unwrap_or(name)
}

fn fold_name(name: &OsStr) -> String {
    name.to_string_lossy().to_lowercase().nfc().collect()
}
