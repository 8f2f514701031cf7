//! Recognises the tags that digiKam derives from photogloss's regions, such as `People/Tom`.

use std::collections::{BTreeSet, HashSet};

use super::lists::LIGHTROOM;
use super::path::{KeywordPath, fold_name, fold_path, fold_suffixes, is_annotation};
use crate::metadata::notes::{FaceNote, Notes};
use crate::metadata::packet::Packet;
use crate::metadata::regions::{MICROSOFT, StoredRegions};

pub struct FaceTags {
    /// The folded names that only photogloss's regions have.
    names: HashSet<String>,
    /// The folded paths of [`Notes::face_keywords`].
    user_paths: HashSet<String>,
    /// The folded names in [`Notes::face_keywords`].
    user_names: HashSet<String>,
}

impl FaceTags {
    pub(super) fn read(packet: &Packet, notes: &Notes) -> Self {
        let mut names = list_face_names(notes);
        if !names.is_empty() {
            // Only digiKam repeats a region in Microsoft's schema. A keyword from any other program is the user's.
            let repeated_names =
                HashSet::<_>::from_iter(MICROSOFT.read_regions(packet).map(|region| fold_name(&region.name)));
            names.retain(|name| repeated_names.contains(name));
            for region in StoredRegions::read(packet, 1).apply_orientation(1) {
                names.remove(&fold_name(&region.name));
            }
        }
        let paths: Vec<_> = notes.face_keywords.iter().map(|item| LIGHTROOM.parse_path(item)).collect();
        let user_paths = paths.iter().map(|path| fold_path(path)).collect();
        Self { names, user_paths, user_names: paths.iter().flat_map(|path| list_leaf_names(path)).collect() }
    }

    /// The parent of a tag is not checked, because it is localised and the user can move the tag.
    pub fn contains(&self, path: &[String]) -> bool {
        !is_annotation(path)
            && fold_suffixes(path).any(|name| self.names.contains(&name))
            && !self.user_paths.contains(&fold_path(path))
    }

    /// Returns the tags as an editor flattens them into other sources, such as the photo's IPTC.
    pub(super) fn list_flat_paths(&self) -> impl Iterator<Item = KeywordPath> {
        self.names.difference(&self.user_names).map(|name| vec![name.clone()])
    }
}

/// Returns the value for [`Notes::face_keywords`].
pub fn select_face_keywords(notes: &Notes, user_paths: impl Iterator<Item = KeywordPath>) -> BTreeSet<String> {
    let names = list_face_names(notes);
    let has_face_name = |path: &KeywordPath| list_leaf_names(path).any(|name| names.contains(&name));
    user_paths.filter(has_face_name).map(|path| LIGHTROOM.format_item(&path)).collect()
}

fn list_face_names(notes: &Notes) -> HashSet<String> {
    notes.faces.iter().filter_map(|text| FaceNote::parse(text)).map(|note| fold_name(&note.region.name)).collect()
}

/// A leaf may be several names joined by commas.
fn list_leaf_names(path: &[String]) -> impl Iterator<Item = String> {
    let parts = path.last().into_iter().flat_map(|leaf| leaf.split(','));
    fold_suffixes(path).chain(parts.map(|part| fold_name(part.trim())))
}
