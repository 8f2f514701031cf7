//! Detects the keywords and annotations that the user has deleted from a sidecar since photogloss wrote it.
//!
//! Each program updates only some lists, so a deletion from one list counts for all of them.

use std::collections::{BTreeSet, HashSet};

use jiff::civil::date;
use jiff::tz::Offset;

use super::lists::{DIGIKAM, FLAT, LIGHTROOM, List, Lists, MAIN_LISTS};
use super::path::{KeywordPath, fold_name, fold_path, fold_suffixes, is_annotation};
use crate::metadata::namespaces::{ACDSEE, DARKTABLE, EXIF, MEDIA_MANAGEMENT, TIFF};

/// Properties that digiKam or Lightroom writes whenever it saves a sidecar, and Immich never does.
const CATALOG_MARKERS: [(&str, &str); 4] =
    [(ACDSEE, "categories"), (EXIF, "ExifVersion"), (MEDIA_MANAGEMENT, "InstanceID"), (TIFF, "ImageWidth")];

impl Lists<'_> {
    /// Returns the user's keywords that are not labels, even if a list or the photo still has them.
    pub(super) fn find_ignored_paths(&self) -> Vec<KeywordPath> {
        let mut ignored: Vec<_> = self.notes.ignored_keywords.iter().map(|item| LIGHTROOM.parse_path(item)).collect();
        if !self.notes.has_baseline {
            return ignored;
        }
        // A program that keeps only the flat list has deleted nothing from the hierarchies.
        let is_flat_only = [LIGHTROOM, DIGIKAM].iter().all(|list| list.read_items(self.packet).is_empty())
            && !self.read_user_items(FLAT).is_empty();
        let hierarchy = [self.read_baseline_paths(LIGHTROOM), self.read_baseline_paths(DIGIKAM)].concat();
        let mut added = HashSet::new();
        for list in MAIN_LISTS.into_iter().filter(|&list| list == FLAT || !is_flat_only) {
            let (mut deleted, current) = (self.read_baseline_paths(list), fold_paths(&self.read_user_paths(list)));
            added.extend(&current - &fold_paths(&deleted));
            deleted.retain(|path| !current.contains(&fold_path(path)));
            if list == FLAT {
                let leaves = fold_paths(&deleted);
                let has_deleted_leaf = |path: &&KeywordPath| leaves.contains(&fold_name(&path[path.len() - 1]));
                ignored.extend(hierarchy.iter().filter(has_deleted_leaf).cloned());
            }
            ignored.extend(deleted);
        }
        ignored.retain(|path| !added.contains(&fold_path(path)));
        ignored
    }

    pub fn has_deletions(&self) -> bool {
        !self.find_missing_annotations().is_empty() || !self.find_ignored_paths().is_empty()
    }

    /// Returns the noted annotations that are absent from a list that they were written to.
    pub fn find_missing_annotations(&self) -> BTreeSet<&str> {
        self.list_annotated_lists().flat_map(|list| self.find_missing_in(list)).collect()
    }

    /// Returns the missing annotations that the user deleted. A photo manager replaces a list with the tags in its
    /// own database, so an annotation that it never loaded goes missing too.
    pub fn find_rejections(&self) -> BTreeSet<&str> {
        self.list_annotated_lists().flat_map(|list| self.find_rejections_in(list)).collect()
    }

    fn list_annotated_lists(&self) -> impl Iterator<Item = List> {
        MAIN_LISTS.into_iter().filter(|&list| list != FLAT || self.notes.is_flat)
    }

    /// An ancestor has no item of its own in a hierarchy, so it cannot be deleted from one.
    fn list_written_to(&self, list: List) -> impl Iterator<Item = &str> {
        let names =
            self.notes.annotations.keys().filter(move |name| list == FLAT || !self.notes.ancestors.contains(*name));
        names.map(String::as_str)
    }

    /// Returns the folded names at the inner levels and at the leaves of the annotations in `list`.
    fn read_annotation_levels(&self, list: List) -> (HashSet<String>, HashSet<String>) {
        let paths = self.read_paths(list);
        if list == FLAT {
            return (HashSet::new(), fold_paths(&paths));
        }
        let paths = paths.iter().filter(|path| is_annotation(path));
        let (mut inner_names, mut leaves) = (HashSet::new(), HashSet::new());
        for names in paths.map(|path| &path[1..]) {
            inner_names.extend(names.iter().rev().skip(1).map(|name| fold_name(name)));
            // An editor may have turned the homoglyph in `AC∕DC` into a separator.
            leaves.extend(fold_suffixes(names));
        }
        (inner_names, leaves)
    }

    /// The level of a name is ignored, since an editor may hold an annotation under the path that it once had.
    fn find_missing_in(&self, list: List) -> Vec<&str> {
        let (inner_names, leaves) = self.read_annotation_levels(list);
        let is_listed = |name: &str| leaves.contains(&fold_name(name)) || inner_names.contains(&fold_name(name));
        self.list_written_to(list).filter(|name| !is_listed(name)).collect()
    }

    fn find_rejections_in(&self, list: List) -> Vec<&str> {
        let (annotations, mut missing) = (&self.notes.annotations, self.find_missing_in(list));
        let is_catalog_save = self.may_be_catalog_save(list);
        if missing.is_empty() || (is_catalog_save && !self.notes.has_baseline) {
            return Vec::new();
        }
        // The editor loaded the sidecar no earlier than the newest annotation that it kept was written.
        let get_write_time = |name: &str| annotations[name].unwrap_or_default();
        let (inner_names, _) = self.read_annotation_levels(list);
        // A name that is listed as an inner level is left over from an earlier write.
        let is_kept = |name: &&str| missing.binary_search(name).is_err() && !inner_names.contains(&fold_name(name));
        let kept = self.list_written_to(list).filter(is_kept);
        let mut load_time = kept.map(get_write_time).max().max(self.get_darktable_import_time(list));
        // If nothing else explains the save, the user deleted something: at least the oldest missing annotations.
        if !is_catalog_save && self.has_only_missing_annotations(list) {
            load_time = load_time.max(missing.iter().map(|name| get_write_time(name)).min());
        }
        missing.retain(|name| Some(get_write_time(name)) <= load_time);
        missing
    }

    /// Whether darktable, digiKam or Lightroom may have rewritten `list`. They do so on any save, whereas Immich and
    /// command-line editors change a list only when the user edits it.
    fn may_be_catalog_save(&self, list: List) -> bool {
        let has_marker = self.has_catalog_marker() || self.packet.has_property(DARKTABLE, "xmp_version");
        // All three use Adobe's toolkit, and none of them rewrites digiKam's list without Lightroom's.
        let is_possible = list != DIGIKAM
            || (self.packet.get_toolkit().contains("XMP Core") && !self.find_missing_in(LIGHTROOM).is_empty());
        has_marker && is_possible
    }

    fn has_catalog_marker(&self) -> bool {
        CATALOG_MARKERS.iter().any(|(namespace, name)| self.packet.has_property(namespace, name))
    }

    /// Returns when darktable imported the photo, in Unix microseconds, if no other catalog can have written `list`.
    fn get_darktable_import_time(&self, list: List) -> Option<i64> {
        let epoch = Offset::UTC.to_timestamp(date(1, 1, 1).into()).ok()?.as_microsecond();
        let microseconds: i64 = self.packet.get_text(DARKTABLE, "import_timestamp")?.parse().ok()?;
        microseconds.checked_add(epoch).filter(|_| list != DIGIKAM && !self.has_catalog_marker())
    }

    /// Whether `list` is as photogloss wrote it, except for missing annotations.
    fn has_only_missing_annotations(&self, list: List) -> bool {
        let is_written = |name: &String| self.list_written_to(list).any(|written| written == name);
        let is_withdrawn =
            |path: &KeywordPath| is_annotation(path) && path[1..].last().is_some_and(|name| !is_written(name));
        let matches_baseline = self.notes.has_baseline
            && fold_paths(&self.read_user_paths(list)) == fold_paths(&self.read_baseline_paths(list));
        (matches_baseline || self.is_copy(list)) && !self.read_paths(list).iter().any(is_withdrawn)
    }
}

fn fold_paths(paths: &[KeywordPath]) -> HashSet<String> {
    paths.iter().map(|path| fold_path(path)).collect()
}
