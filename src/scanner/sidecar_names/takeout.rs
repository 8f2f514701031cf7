//! Matches the JSON files of a Google Takeout directory to its photos.
//!
//! Takeout names a JSON file after its photo, truncates that name, and appends a counter such as `(1)` if the result
//! is taken. An edited copy has no JSON file, and shares its original's.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use photogloss_media::PHOTO_EXTENSIONS;

use super::{fold_name, get_stem};

/// Takeout appends this to a photo's name before it truncates it.
const SUPPLEMENT: &str = ".supplemental-metadata";
/// Takeout truncates every name to this length, counting the extension but not the counter.
const MAX_NAME_LENGTH: usize = 51;
const MAX_PREFIX_LENGTH: usize = MAX_NAME_LENGTH - ".json".len();
/// Only this much of a JSON file is read for its title.
const MAX_JSON_LENGTH: u64 = 4 << 20;

#[derive(Default)]
pub struct TakeoutIndex {
    /// By folded name, without the supplement, the counter and `.json`.
    groups: HashMap<String, Group>,
}

/// The JSON files whose names differ only in the supplement and the counter.
#[derive(Default)]
struct Group {
    files: Vec<JsonFile>,
    /// The folded stems of the photos whose names are truncated to this group's.
    truncated_stems: HashSet<String>,
}

struct JsonFile {
    name: OsString,
    /// 0 if the name has none.
    counter: usize,
    /// The photo's full folded name, if it has been read.
    title: Option<String>,
}

impl TakeoutIndex {
    pub fn new(json_names: &[&OsStr], photo_names: &[&OsStr]) -> Self {
        let mut index = Self::default();
        if json_names.is_empty() {
            return index;
        }
        for &name in json_names {
            let folded_stem = fold_name(get_stem(name));
            let (prefix, counter) = split_counter(&folded_stem);
            let group = index.groups.entry(strip_supplement(prefix).into()).or_default();
            group.files.push(JsonFile { name: name.into(), counter, title: None });
        }
        let stems: HashSet<_> = photo_names.iter().map(|name| fold_name(get_stem(name))).collect();
        for name in photo_names.iter().filter(|name| get_original_stem(name).is_none_or(|stem| !stems.contains(&stem)))
        {
            let name = fold_name(name);
            let stem = split_extension(&name).0;
            let (base, counter) = split_counter(stem);
            for prefix in list_truncations(&name) {
                if let Some(group) = index.groups.get_mut(prefix) {
                    let is_counted = group.files.iter().any(|file| file.counter == counter);
                    group.truncated_stems.insert(if is_counted { base } else { stem }.into());
                }
            }
        }
        index
    }

    /// Reads the titles of those JSON files in `directory` whose truncated names do not identify one photo.
    pub fn read_ambiguous_titles(&mut self, directory: &Path) {
        for Group { files, truncated_stems } in self.groups.values_mut() {
            if files.len() * truncated_stems.len() > 1 {
                files.iter_mut().for_each(|file| file.title = read_title(&directory.join(&file.name)));
            }
        }
    }

    pub fn find(&self, photo_name: &OsStr) -> Vec<&OsStr> {
        if self.groups.is_empty() {
            return Vec::new();
        }
        let name = fold_name(photo_name);
        let (stem, extension) = split_extension(&name);
        let find_for_original = || {
            let stem = get_original_stem(photo_name)?;
            self.find_own(&stem, extension).or_else(|| {
                // An edit of a HEIC or a RAW is a JPEG. With several possible originals, none is chosen.
                let mut matches =
                    PHOTO_EXTENSIONS.iter().filter_map(|other| self.find_own(&stem, &format!(".{other}")));
                matches.next().filter(|first| matches.all(|other| other == *first))
            })
        };
        self.find_own(stem, extension).or_else(find_for_original).unwrap_or_default()
    }

    fn find_own(&self, stem: &str, extension: &str) -> Option<Vec<&OsStr>> {
        // `a(1).jpg` is either a photo's own name, or Takeout's for a second `a.jpg`.
        [(stem, 0), split_counter(stem)].into_iter().find_map(|(stem, counter)| {
            let name = format!("{stem}{extension}");
            let prefixes = [name.as_str()].into_iter().chain(list_truncations(&name)).chain([stem]);
            let groups = prefixes.filter_map(|prefix| self.groups.get(prefix));
            groups.map(|group| group.select(stem, extension, counter)).find(|names| !names.is_empty())
        })
    }
}

impl Group {
    fn select(&self, stem: &str, extension: &str, counter: usize) -> Vec<&OsStr> {
        let (matching, others): (Vec<_>, Vec<_>) = self.files.iter().partition(|file| match &file.title {
            Some(title) => matches_title(title, stem, extension),
            None => self.truncated_stems.iter().all(|other| other == stem),
        });
        // A JSON file's counter also counts those of other photos with the same truncated name.
        let count_others_before = |file: &JsonFile| others.iter().filter(|other| other.counter < file.counter).count();
        let is_only_match = |file: &JsonFile| file.title.is_some() && matching.len() == 1 && counter == 0;
        let selected =
            matching.iter().filter(|file| file.counter == counter + count_others_before(file) || is_only_match(file));
        selected.map(|file| file.name.as_os_str()).collect()
    }
}

/// Takeout replaces some punctuation in a photo's name with `_`, and truncates a long stem.
fn matches_title(title: &str, stem: &str, extension: &str) -> bool {
    let (title_stem, title_extension) = split_extension(title);
    let (stem_length, title_length) = (stem.chars().count(), title_stem.chars().count());
    let may_be_truncated = stem_length == MAX_PREFIX_LENGTH + 1 || stem_length + extension.len() == MAX_NAME_LENGTH;
    let is_match =
        |(actual, original): (char, char)| actual == original || actual == '_' && !original.is_alphanumeric();
    (stem_length == title_length || may_be_truncated && stem_length < title_length)
        && stem.chars().zip(title_stem.chars()).all(is_match)
        && ["", extension].contains(&title_extension)
}

fn read_title(path: &Path) -> Option<String> {
    #[derive(serde::Deserialize)]
    struct Document {
        title: String,
    }
    let document: Document =
        serde_json::from_reader(BufReader::new(File::open(path).ok()?.take(MAX_JSON_LENGTH))).ok()?;
    Some(fold_name(document.title.as_ref()))
}

/// Returns the folded stem of the original, if `photo_name` has the form of an edited copy: it ends in a hyphen and
/// lower-case words, such as `-edited` or `-ha editado`, of which truncation may have left few letters or none.
fn get_original_stem(photo_name: &OsStr) -> Option<String> {
    const MIN_SUFFIX_LENGTH: usize = 3;
    let stem = get_stem(photo_name).to_string_lossy();
    let (base, _) = split_counter(&stem);
    let (original, suffix) = base.rsplit_once('-')?;
    let is_words = !suffix.contains(|character: char| {
        character.is_numeric() || character.is_uppercase() || character.is_ascii_punctuation()
    });
    let has_valid_length = suffix.chars().count() >= MIN_SUFFIX_LENGTH || base.len() >= MAX_PREFIX_LENGTH;
    (is_words && has_valid_length && !suffix.starts_with(' '))
        .then(|| fold_name(format!("{original}{}", &stem[base.len()..]).as_ref()))
}

/// Lists every length from `MAX_PREFIX_LENGTH` bytes up, longest first, since a character may take several bytes.
fn list_truncations(name: &str) -> impl Iterator<Item = &str> {
    (MAX_PREFIX_LENGTH..name.len()).rev().filter_map(|length| name.get(..length)).map(strip_supplement)
}

/// `a.jpg` gives `a` and `.jpg`.
fn split_extension(name: &str) -> (&str, &str) {
    name.split_at(name.rfind('.').unwrap_or(name.len()))
}

/// `a(1)` gives `a` and 1.
fn split_counter(name: &str) -> (&str, usize) {
    let parts = name.strip_suffix(')').and_then(|name| name.rsplit_once('('));
    parts.and_then(|(base, counter)| Some((base, counter.parse::<u32>().ok()? as usize))).unwrap_or((name, 0))
}

fn strip_supplement(name: &str) -> &str {
    let (base, extension) = split_extension(name);
    if SUPPLEMENT.starts_with(extension) { base } else { name }
}
