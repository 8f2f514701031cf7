//! A keyword as a path of names, and its text form in an XMP list.

use std::collections::HashSet;

use crate::metadata::values::normalize_text;

/// The root of the keywords that photogloss writes.
pub const ANNOTATION_ROOT: &str = "photogloss";
/// Early versions of digiKam wrote this above every tag.
const OLD_DIGIKAM_ROOT: &str = "_Digikam_root_tag_";
/// No list can escape a separator, so a homoglyph replaces it inside a name. darktable also splits at commas.
const HOMOGLYPHS: [(char, char); 3] = [('|', '\u{2223}'), ('/', '\u{2215}'), (',', '\u{fe50}')];
/// The most levels that an editor is expected to split one name into.
const MAX_NAME_PARTS: usize = 8;

/// The names from root to leaf.
pub type KeywordPath = Vec<String>;

/// Returns the form in which names are compared.
pub fn fold_name(name: &str) -> String {
    name.to_lowercase()
}

/// Returns the form in which paths are compared. It equates `AC/DC` with a hierarchy, as `digiKam:TagsList` does.
pub fn fold_path(path: &[String]) -> String {
    fold_name(&path.join("/"))
}

/// Returns the folded names that the leaf of `path` may be the last part of.
pub fn fold_suffixes(path: &[String]) -> impl Iterator<Item = String> {
    (0..path.len()).rev().take(MAX_NAME_PARTS).map(|start| fold_path(&path[start..]))
}

/// Returns `name` on one line, without the characters that XML forbids.
pub fn clean_name(name: &str) -> Option<String> {
    normalize_text(
        &name.replace(|character: char| character.is_control() || "\u{fffe}\u{ffff}".contains(character), " "),
    )
}

pub fn build_annotation_path(name: &str) -> KeywordPath {
    vec![ANNOTATION_ROOT.into(), name.into()]
}

/// Also true of [`ANNOTATION_ROOT`] alone.
pub fn is_annotation(path: &[String]) -> bool {
    path.first().is_some_and(|root| root.eq_ignore_ascii_case(ANNOTATION_ROOT))
}

/// Returns an empty path if `keyword` has no name in it.
pub fn split_path(keyword: &str, separator: char) -> KeywordPath {
    let unescape = |character| HOMOGLYPHS.iter().find(|pair| pair.1 == character).map_or(character, |pair| pair.0);
    let names = keyword.split(separator).filter(|&name| name != OLD_DIGIKAM_ROOT);
    names.filter_map(|name| clean_name(&name.chars().map(unescape).collect::<String>())).collect()
}

/// The inverse of [`split_path`].
pub fn join_path(path: &[String], separator: char) -> String {
    let is_reserved = |character| character == separator || (character == ',' && is_annotation(path));
    let escape = |character| {
        HOMOGLYPHS.iter().find(|pair| pair.0 == character && is_reserved(character)).map_or(character, |pair| pair.1)
    };
    let names: Vec<String> = path.iter().map(|name| name.chars().map(escape).collect()).collect();
    names.join(&separator.to_string())
}

/// Returns what editors may put in a flat list for `paths`, folded: each name, or on Windows the path with slashes.
pub fn flatten_paths<'p>(paths: impl IntoIterator<Item = &'p KeywordPath>) -> HashSet<String> {
    paths.into_iter().flat_map(|path| path.iter().map(|name| fold_name(name)).chain([fold_path(path)])).collect()
}
