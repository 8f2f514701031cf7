//! The XMP lists that hold keywords, and the origin of each item: photogloss or another program.
//!
//! Most programs read only the first list that they find. So when photogloss creates a list, it copies the user's
//! keywords into it and notes a fingerprint. Readers skip an unedited copy, which would otherwise preserve a keyword
//! that was removed from the original.

use std::collections::HashSet;

use anyhow::{Result, ensure};

use super::face_tags::FaceTags;
use super::path::{
    KeywordPath, build_annotation_path, flatten_paths, fold_name, fold_path, is_annotation, join_path, split_path,
};
use crate::metadata::namespaces;
use crate::metadata::notes::Notes;
use crate::metadata::packet::Packet;
use crate::metadata::property::{Schema, hash_items};

/// The maximum size of all lists together.
const MAX_KEYWORD_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, PartialEq)]
pub struct List {
    pub schema: Schema,
    separator: char,
}

pub const FLAT: List = List::new(namespaces::DUBLIN_CORE, "dc", "subject", "Bag", '|');
pub const LIGHTROOM: List = List::new(namespaces::LIGHTROOM, "lr", "hierarchicalSubject", "Bag", '|');
pub const DIGIKAM: List = List::new(namespaces::DIGIKAM, "digiKam", "TagsList", "Seq", '/');
/// The lists that photogloss reads and writes.
pub const MAIN_LISTS: [List; 3] = [FLAT, LIGHTROOM, DIGIKAM];
/// digiKam repeats its tags in these. Other editors do not update them, so they are not read.
pub const SECONDARY_LISTS: [List; 2] = [
    List::new(namespaces::MICROSOFT_PHOTO, "MicrosoftPhoto", "LastKeywordXMP", "Bag", '/'),
    List::new(namespaces::MEDIA_PRO, "mediapro", "CatalogSets", "Bag", '|'),
];

impl List {
    const fn new(
        namespace: &'static str,
        prefix: &'static str,
        name: &'static str,
        array_kind: &'static str,
        separator: char,
    ) -> Self {
        Self { schema: Schema::new(namespace, prefix, name).with_array(array_kind), separator }
    }

    pub fn read_items(self, packet: &Packet) -> Vec<String> {
        self.schema.read_items(packet)
    }

    /// Returns an empty path if `item` has no name in it.
    pub fn parse_path(self, item: &str) -> KeywordPath {
        let slash_path = split_path(item, '/');
        if is_annotation(&slash_path) { slash_path } else { split_path(item, self.separator) }
    }

    /// Parses an item that may be several hierarchies joined by commas, as `Places|Rome, Pets|Biscuit` is.
    /// `flat_names` holds the file's folded flat keywords, which identify a comma inside a name.
    pub fn parse_paths(self, item: &str, flat_names: &HashSet<String>) -> Vec<KeywordPath> {
        let whole = self.parse_path(item);
        let parts: Vec<_> = item.split(',').map(|part| self.parse_path(part)).collect();
        let is_listed = |name: &String| flat_names.contains(&fold_name(name));
        let is_one_path = parts.iter().filter(|part| part.len() > 1).count() < 2
            || whole.iter().any(|name| name.contains(',') && is_listed(name))
            || (whole.last().is_some_and(is_listed) && !parts[0].last().is_some_and(is_listed));
        let paths = if is_one_path { vec![whole] } else { parts };
        paths.into_iter().filter(|path| !path.is_empty()).collect()
    }

    pub fn format_item(self, path: &[String]) -> String {
        join_path(path, self.separator)
    }

    /// The result is independent of the order of `items`, which editors change.
    pub fn compute_fingerprint(self, items: &[String]) -> String {
        format!("{} {}", self.schema.name, hash_items(items))
    }

    /// Returns the entry of [`Notes::baseline`] for `item`.
    pub fn format_baseline_entry(self, item: &str) -> String {
        format!("{} {item}", self.schema.name)
    }
}

/// The keyword lists of one packet.
pub struct Lists<'p> {
    pub packet: &'p Packet<'p>,
    pub notes: &'p Notes,
    pub face_tags: FaceTags,
    flat_names: HashSet<String>,
    /// The folded names that can be in the flat list only because an editor flattened what photogloss wrote.
    derived_names: HashSet<String>,
    /// The annotations in any list or in the notes.
    pub(super) annotation_paths: Vec<KeywordPath>,
    /// The paths in the hierarchies that another program wrote or edited.
    pub(super) original_paths: Vec<KeywordPath>,
    /// The paths in the hierarchies that are unedited copies.
    pub(super) copied_paths: Vec<KeywordPath>,
}

impl<'p> Lists<'p> {
    pub fn read(packet: &'p Packet<'p>, notes: &'p Notes) -> Result<Self> {
        let items = MAIN_LISTS.into_iter().chain(SECONDARY_LISTS).flat_map(|list| list.read_items(packet));
        let size: usize = items.map(|item| item.len()).sum();
        ensure!(size <= MAX_KEYWORD_BYTES, "the keywords are longer than the limit of {} KiB", MAX_KEYWORD_BYTES >> 10);

        let mut lists = Self {
            packet,
            notes,
            face_tags: FaceTags::read(packet, notes),
            flat_names: FLAT.read_items(packet).iter().map(|item| fold_name(item)).collect(),
            derived_names: HashSet::new(),
            annotation_paths: notes.annotations.keys().map(|name| build_annotation_path(name)).collect(),
            original_paths: Vec::new(),
            copied_paths: Vec::new(),
        };
        let listed_paths: Vec<_> = MAIN_LISTS.into_iter().flat_map(|list| lists.read_paths(list)).collect();
        lists.annotation_paths.extend(listed_paths.iter().filter(|path| is_annotation(path)).cloned());
        let face_tags = listed_paths.iter().filter(|path| lists.face_tags.contains(path));
        let machine_names = flatten_paths(lists.annotation_paths.iter().chain(face_tags));

        let mut has_original = false;
        let mut seen = HashSet::new();
        for list in [LIGHTROOM, DIGIKAM] {
            let is_copy = lists.is_copy(list);
            has_original |= !is_copy && !list.read_items(packet).is_empty();
            // digiKam's list cannot distinguish `AC/DC` from a hierarchy, so Lightroom's form takes precedence.
            let paths = lists.read_user_paths(list).into_iter();
            let paths = paths.filter(|path| is_copy || seen.insert(path.join("/")) || list == LIGHTROOM);
            if is_copy { lists.copied_paths.extend(paths) } else { lists.original_paths.extend(paths) }
        }
        // An editor that maintains a hierarchy lists all the user's keywords in it. The copies are the fallback.
        let user_names = flatten_paths(if has_original { &lists.original_paths } else { &lists.copied_paths });
        lists.derived_names = &machine_names - &user_names;
        // darktable adds the parents of a hierarchy to the flat list, which is not an edit of a copy.
        if !has_original && notes.has_baseline && notes.has_created_list(FLAT.schema) {
            let parents = lists.copied_paths.iter().flat_map(|path| &path[..path.len() - 1]);
            lists.derived_names.extend(parents.map(|name| fold_name(name)));
        }
        Ok(lists)
    }

    /// Whether the annotation root is present without any annotation or note, so that photogloss did not write it.
    pub fn is_flattened_export(&self) -> bool {
        let is_root = |path: &KeywordPath| path.len() == 1;
        *self.notes == Notes::default()
            && !self.annotation_paths.is_empty()
            && self.annotation_paths.iter().all(is_root)
    }

    /// Whether photogloss wrote `item`, or an editor derived it from an item or a region that photogloss wrote.
    pub fn is_annotation_item(&self, list: List, item: &str) -> bool {
        match &self.parse_items(list, [item])[..] {
            [] => false,
            [path] if list == FLAT && path.len() == 1 => {
                self.derived_names.contains(&fold_path(path))
                    && !self.notes.baseline.contains(&list.format_baseline_entry(item))
            }
            paths => paths.iter().all(|path| is_annotation(path) || self.face_tags.contains(path)),
        }
    }

    /// Returns the items that are not annotations.
    pub fn read_user_items(&self, list: List) -> Vec<String> {
        list.read_items(self.packet).into_iter().filter(|item| !self.is_annotation_item(list, item)).collect()
    }

    pub fn read_user_paths(&self, list: List) -> Vec<KeywordPath> {
        self.parse_items(list, self.read_user_items(list)).into_iter().filter(|path| !is_annotation(path)).collect()
    }

    pub fn read_paths(&self, list: List) -> Vec<KeywordPath> {
        self.parse_items(list, list.read_items(self.packet))
    }

    /// Returns what [`Self::read_user_paths`] returned when photogloss last wrote the sidecar.
    pub fn read_baseline_paths(&self, list: List) -> Vec<KeywordPath> {
        let prefix = list.format_baseline_entry("");
        self.parse_items(list, self.notes.baseline.iter().filter_map(|entry| entry.strip_prefix(&prefix)))
    }

    /// Whether photogloss created `list`, and nobody has edited its user items since.
    pub fn is_copy(&self, list: List) -> bool {
        self.notes.copied_lists.contains(&list.compute_fingerprint(&self.read_user_items(list)))
    }

    fn parse_items(&self, list: List, items: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<KeywordPath> {
        items.into_iter().flat_map(|item| list.parse_paths(item.as_ref(), &self.flat_names)).collect()
    }
}
