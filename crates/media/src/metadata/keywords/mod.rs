//! The keywords of a file, and which of them are labels: a person's keywords are, and a program's are not.

mod deletions;
mod face_tags;
mod legacy;
mod lists;
mod path;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

use anyhow::Result;

use super::notes::Notes;
use super::packet::Packet;
pub use face_tags::select_face_keywords;
pub use lists::{DIGIKAM, FLAT, LIGHTROOM, List, Lists, MAIN_LISTS, SECONDARY_LISTS};
use path::is_annotation;
pub use path::{ANNOTATION_ROOT, KeywordPath, build_annotation_path, clean_name, flatten_paths, fold_name, fold_path};

/// digiKam's auto-tagging and internal tags, STAG and darktable. Case-sensitive, because `Auto` is German for car.
const MACHINE_ROOTS: [&str; 5] = [ANNOTATION_ROOT, "auto", "_Digikam_Internal_Tags_", "st", "darktable"];

#[derive(Clone, Default)]
pub struct Keywords {
    /// The hierarchical keywords, annotations included. No path is empty.
    paths: Vec<KeywordPath>,
    /// The flat keywords. Editors repeat the names of `paths` here when they save.
    flat: Vec<String>,
    /// The paths that are not labels, in this source or in those of lower precedence.
    ignored: Vec<KeywordPath>,
    /// The annotations that photogloss has noted in this sidecar.
    noted_annotations: Vec<KeywordPath>,
    /// The keywords of a photo's IPTC and EXIF blocks, whether or not its XMP supersedes them.
    legacy: Vec<String>,
    /// Whether `paths` has every annotation that an editor may have flattened into `flat`.
    has_annotation_tree: bool,
}

impl Keywords {
    pub fn read_sidecar(packet: &Packet) -> Result<Self> {
        let notes = Notes::read(packet);
        let noted_annotations = notes.annotations.keys().map(|name| build_annotation_path(name)).collect();
        Ok(Self { noted_annotations, ..Self::from_lists(&Lists::read(packet, &notes)?) })
    }

    /// Reads a sidecar's unedited copies as if they were the user's own lists.
    pub fn read_with_copies(packet: &Packet) -> Result<Self> {
        let notes = Notes { copied_lists: Default::default(), ..Notes::read(packet) };
        Ok(Self::from_lists(&Lists::read(packet, &notes)?))
    }

    pub fn read_embedded(packet: &Packet) -> Result<Self> {
        let notes = Notes::read_embedded(packet);
        let lists = Lists::read(packet, &notes)?;
        let mut keywords = Self::from_lists(&lists);
        // darktable exports the flat list from its database and digiKam's list from the sidecar, so the two may differ.
        let has_tree = |list| lists.read_paths(list).iter().any(|path| path.len() > 1 && is_annotation(path));
        keywords.has_annotation_tree &= has_tree(LIGHTROOM) || !has_tree(DIGIKAM);
        Ok(keywords)
    }

    fn from_lists(lists: &Lists) -> Self {
        let (roots, annotations): (Vec<_>, Vec<_>) =
            lists.annotation_paths.iter().cloned().partition(|path| path.len() == 1);
        let mut keywords = Self {
            flat: roots.concat(),
            ignored: lists.find_ignored_paths().into_iter().chain(lists.face_tags.list_flat_paths()).collect(),
            has_annotation_tree: !annotations.is_empty(),
            ..Self::default()
        };
        // darktable imports flat keywords as top-level tags. The root among those shows that they were flattened.
        let is_promoted = lists.read_paths(LIGHTROOM).iter().any(|path| path.len() == 1 && is_annotation(path));
        let baseline: HashSet<_> = lists.read_baseline_paths(LIGHTROOM).into_iter().collect();
        for path in &lists.original_paths {
            match &path[..] {
                [name] if is_promoted && !baseline.contains(path) => keywords.flat.push(name.clone()),
                _ => keywords.paths.push(path.clone()),
            }
        }
        if !lists.is_copy(FLAT) {
            keywords.add_flat(&lists.read_user_items(FLAT));
        }
        // A copy supplies the parents of the keywords that remain in an edited flat list.
        let remaining: HashSet<_> = keywords.list_flat_only().into_iter().map(fold_name).collect();
        let is_remaining = |path: &&KeywordPath| path.last().is_some_and(|leaf| remaining.contains(&fold_name(leaf)));
        keywords.paths.extend(lists.copied_paths.iter().filter(is_remaining).cloned().chain(annotations));
        keywords
    }

    /// Merges the source of next lower precedence, whose keywords apply only if `self` has no labels.
    pub fn inherit(mut self, mut lower: Self) -> Self {
        self.ignored.extend(lower.find_importable_annotations());
        if self.list_labels().is_empty() {
            lower.ignored.extend(self.ignored.iter().cloned());
            lower.paths.extend(self.noted_annotations.iter().cloned());
            self.paths.extend(lower.list_entries());
            self.flat.extend(lower.list_flat_entries().concat());
            self.ignored = lower.ignored;
            self.noted_annotations.extend(lower.noted_annotations);
        }
        self
    }

    /// Returns the keywords that a person assigned.
    pub fn list_labels(&self) -> Vec<KeywordPath> {
        let is_machine_branch = |path: &&KeywordPath| path.len() > 1 && MACHINE_ROOTS.contains(&path[0].as_str());
        let machine_roots: HashSet<_> = self.paths.iter().filter(is_machine_branch).map(|path| &path[0]).collect();
        self.list_entries().into_iter().filter(|path| !machine_roots.contains(&path[0])).collect()
    }

    /// Returns the labels and other programs' machine tags, without duplicates.
    pub fn list_entries(&self) -> Vec<KeywordPath> {
        let ignored: HashSet<_> = self.ignored.iter().map(|path| fold_path(path)).collect();
        let paths = self.paths.iter().filter(|path| !is_annotation(path) && !ignored.contains(&fold_path(path)));
        let flat = self.list_flat_only().into_iter().map(|name| vec![name.to_owned()]);
        let mut seen = HashSet::new();
        paths.cloned().chain(flat).filter(|path| seen.insert(fold_name(&path.join("\0")))).collect()
    }

    /// Returns [`Self::list_entries`] for a flat list: the leaves, and the parents that the flat list already had.
    pub fn list_flat_entries(&self) -> Vec<KeywordPath> {
        let entries = self.list_entries();
        let mut unlisted = flatten_paths(&entries);
        let names = self.flat.iter().chain(entries.iter().filter_map(|path| path.last()));
        names.filter(|name| unlisted.remove(&fold_name(name))).map(|name| vec![name.clone()]).collect()
    }

    /// Returns the flat keywords that are not derived from a hierarchy.
    pub fn list_flat_only(&self) -> Vec<&str> {
        if self.is_flattened_export() {
            return Vec::new();
        }
        let derived = flatten_paths(self.paths.iter().chain(&self.ignored));
        let is_derived = |name: &str| derived.contains(&fold_name(name.trim()));
        let names = self.flat.iter().map(String::as_str);
        names.filter(|name| !is_derived(name) && !name.split(',').all(is_derived)).collect()
    }

    /// Whether the flat list has the annotation root without its tree, so that any flat keyword may be an annotation.
    fn is_flattened_export(&self) -> bool {
        let is_root = |name: &String| name.eq_ignore_ascii_case(ANNOTATION_ROOT);
        let is_user_keyword = self.paths.iter().any(|path| path[1..].iter().any(is_root));
        !self.has_annotation_tree && self.flat.iter().any(is_root) && !is_user_keyword
    }

    /// Returns the flattened annotations that darktable imports from a photo, and then saves as top-level tags.
    fn find_importable_annotations(&self) -> Vec<KeywordPath> {
        let annotations = flatten_paths(self.paths.iter().filter(|path| is_annotation(path)));
        let (is_flattened, labels) = (self.is_flattened_export(), flatten_paths(&self.list_labels()));
        let names = self.legacy.iter().chain(self.flat.iter().filter(|_| is_flattened));
        let names = names.filter(|name| is_flattened || annotations.contains(&fold_name(name)));
        names.filter(|name| !labels.contains(&fold_name(name))).map(|name| vec![name.clone()]).collect()
    }

    fn add_flat(&mut self, items: &[String]) {
        let flat_names = items.iter().map(|item| fold_name(item)).collect();
        for mut path in items.iter().flat_map(|item| FLAT.parse_paths(item, &flat_names)) {
            if path.len() > 1 {
                self.has_annotation_tree |= is_annotation(&path);
                self.paths.push(path);
            } else {
                self.flat.append(&mut path);
            }
        }
    }
}
