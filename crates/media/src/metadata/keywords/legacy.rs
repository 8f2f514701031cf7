//! Reconciles the flat keywords of a photo's IPTC and EXIF blocks with its XMP, by the Metadata Working Group's rule.

use std::collections::HashSet;

use super::path::{KeywordPath, fold_name, is_annotation};
use super::{ANNOTATION_ROOT, Keywords, MACHINE_ROOTS};
use crate::metadata::iptc::MAX_KEYWORD_BYTES;

impl Keywords {
    /// Whether there is no keyword other than annotations.
    pub fn is_empty(&self) -> bool {
        self.flat.is_empty() && self.paths.iter().all(|path| is_annotation(path))
    }

    /// Adds the keywords of a block that is no newer than the XMP. They apply only if the XMP has none.
    pub fn add_fallback(&mut self, items: &[String]) {
        let items = split_flattened_exports(items);
        if self.is_empty() {
            self.add_flat(&items);
        }
        self.legacy.extend(items);
    }

    /// Replaces the keywords by those of an IPTC block that was edited after the XMP. A keyword that is in both keeps
    /// its hierarchy and its XMP spelling.
    pub fn replace_with_iptc(&mut self, items: &[String]) {
        let items = split_flattened_exports(items);
        let xmp_names: Vec<_> = self.flat.iter().chain(self.paths.iter().flatten()).cloned().collect();
        let items: Vec<_> = items.iter().flat_map(|item| restore_xmp_names(item, &xmp_names)).collect();
        let names: HashSet<_> = items.iter().map(|item| fold_name(item)).collect();
        let is_listed = |path: &KeywordPath| names.contains(&fold_name(&path[path.len() - 1]));
        self.paths.retain(|path| MACHINE_ROOTS.contains(&path[0].as_str()) || is_listed(path));
        self.flat.retain(|name| name.eq_ignore_ascii_case(ANNOTATION_ROOT));
        self.add_flat(&items);
        self.legacy.extend(items);
    }
}

/// Splits each item in which an export has joined the annotation root and other keywords into one string.
fn split_flattened_exports(items: &[String]) -> Vec<String> {
    let split_item = |item: &String| {
        let parts: Vec<String> = item.split([',', ';']).map(|part| part.trim().into()).collect();
        let has_root = |part: &String| part.split(['|', '/']).next() == Some(ANNOTATION_ROOT);
        if parts.iter().any(has_root) { parts } else { vec![item.clone()] }
    };
    items.iter().flat_map(split_item).collect()
}

/// Returns the XMP keywords of which `item` is a truncated, joined or lossily encoded form, or else `item`.
fn restore_xmp_names(item: &str, xmp_names: &[String]) -> Vec<String> {
    let find_name = |text: &str| {
        let is_truncated = |name: &str| name[..name.floor_char_boundary(MAX_KEYWORD_BYTES)].trim_end() == text;
        let is_lossy = |name: &str| name.replace(|character: char| !character.is_ascii(), "?") == text;
        xmp_names.iter().find(|name| *name == text || is_truncated(name) || is_lossy(name)).cloned()
    };
    let find_parts = || item.split([',', ';']).map(|part| find_name(part.trim())).collect();
    find_name(item).map(|name| vec![name]).or_else(find_parts).unwrap_or_else(|| vec![item.into()])
}
