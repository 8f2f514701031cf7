//! Computes a sidecar's new text: it strips everything that photogloss wrote, and then adds what is current.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::{Result, ensure};
use jiff::Timestamp;

use super::cleanup::{is_blank, is_created, strip_packet};
use super::faces::{Faces, UprightFaces};
use super::inherited::Inherited;
use super::splice::Splice;
use crate::metadata::keywords::{
    ANNOTATION_ROOT, DIGIKAM, FLAT, KeywordPath, Keywords, LIGHTROOM, List, Lists, MAIN_LISTS, SECONDARY_LISTS,
    clean_name, flatten_paths, fold_name, fold_path, select_face_keywords,
};
use crate::metadata::notes::Notes;
use crate::metadata::packet::Packet;
use crate::metadata::property::Property;
use crate::metadata::regions::{MICROSOFT, MWG, WrittenFaces};

/// The text that a new sidecar starts from.
pub const BLANK: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/" x:xmptk="photogloss">
 <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
 </rdf:RDF>
</x:xmpmeta>
"#;

pub enum Edit {
    None,
    Write(String),
    Delete,
}

#[derive(Default)]
pub struct Request<'r> {
    /// Each is a concept's ancestors from the root down, and then its name.
    pub concepts: &'r [KeywordPath],
    pub faces: UprightFaces<'r>,
    /// The value for [`Notes::owner`].
    pub owner: Option<&'r str>,
    /// Whether to write `concepts` to `dc:subject` as well.
    pub is_flat: bool,
}

/// Returns the edit after which the annotations in `old` are those of `request`. It changes no label of the photo.
pub fn plan_edit(old: &Packet, request: &Request, read_inherited: impl FnOnce() -> Result<Inherited>) -> Result<Edit> {
    let old_notes = Notes::read(old);
    let old_lists = Lists::read(old, &old_notes)?;
    let stripped_text = strip_packet(&old_lists);
    let stripped = Packet::parse(&stripped_text)?;
    let names = select_writable_names(&stripped, &request.concepts.concat())?;
    let faces = Faces::new(&request.faces, &stripped);
    let is_cleaning = names.is_empty() && faces.is_empty();
    if is_cleaning && (stripped.get_xml() == old.get_xml() || old_lists.is_flattened_export()) {
        return Ok(Edit::None);
    }
    let inherited = read_inherited()?;
    let keywords = inherited.merge_keywords(old)?;
    let is_created = is_created(old, &old_notes);

    // A sidecar that photogloss created keeps its copies if it stays, because it would hide the photo's metadata.
    let stripped_labels = index_paths(inherited.merge_keywords(&stripped)?.list_labels());
    if is_cleaning && stripped_labels.keys().eq(index_paths(keywords.list_labels()).keys()) {
        if !is_created {
            return Ok(Edit::Write(stripped_text));
        }
        if is_blank(&stripped) && old_notes.find_unedited_copies(old).len() == old_notes.copied_properties.len() {
            return Ok(Edit::Delete);
        }
    }
    let paths = build_leaf_paths(request.concepts, &names);
    let builder =
        Builder { old_lists: &old_lists, stripped: &stripped, inherited: &inherited, keywords, names, paths, faces };
    let mut notes = Notes {
        owner: request.owner.and_then(clean_name),
        has_baseline: true,
        is_created,
        is_flat: request.is_flat && !builder.names.is_empty(),
        ..Notes::default()
    };
    // Each keyword that the write would turn into a label is noted as ignored, which can expose those of the photo.
    loop {
        let text = builder.build_text(notes.clone());
        let new = Packet::parse(&text)?;
        // Other programs' machine tags are in the copies too, but alone they are no reason to keep notes.
        let list_paths = if builder.has_notes(&notes) { Keywords::list_entries } else { Keywords::list_labels };
        let old_paths = index_paths(list_paths(&builder.keywords));
        let new_paths = index_paths(list_paths(&inherited.merge_keywords(&new)?));
        if new_paths.keys().eq(old_paths.keys()) {
            return Ok(if is_equivalent(&old_lists, &new)? { Edit::None } else { Edit::Write(text) });
        }
        let ignored_count = notes.ignored_keywords.len();
        let added = new_paths.iter().filter(|(key, _)| !old_paths.contains_key(*key));
        notes.ignored_keywords.extend(added.map(|(_, path)| LIGHTROOM.format_item(path)));
        ensure!(
            notes.ignored_keywords.len() > ignored_count,
            "cannot distinguish the sidecar's own keywords from {ANNOTATION_ROOT}'s"
        );
    }
}

/// Returns the edit that removes the annotations from a sidecar without a photo.
pub fn plan_orphan_edit(old: &Packet) -> Result<Edit> {
    let notes = Notes::read(old);
    let lists = Lists::read(old, &notes)?;
    Ok(match plan_edit(old, &Request::default(), || Inherited::from_copies(old))? {
        Edit::Delete if lists.has_deletions() => Edit::Write(strip_packet(&lists)),
        edit => edit,
    })
}

fn index_paths(paths: Vec<KeywordPath>) -> BTreeMap<String, KeywordPath> {
    paths.into_iter().map(|path| (fold_path(&path), path)).collect()
}

/// Editors reorder and flatten what photogloss wrote. Undoing that would only make them save the sidecar again.
fn is_equivalent(old: &Lists, new: &Packet) -> Result<bool> {
    let new_notes = Notes::read(new);
    if new_notes == Notes::default() {
        return Ok(new.get_xml() == old.packet.get_xml());
    }
    let summarize = |lists: &Lists| {
        let read_paths = |list| lists.read_paths(list).into_iter().filter(|path| !lists.face_tags.contains(path));
        let hierarchies = [LIGHTROOM, DIGIKAM].map(|list| BTreeSet::from_iter(read_paths(list)));
        let written = WrittenFaces::read(lists.packet);
        let face_count = MWG.read_regions(lists.packet).filter(|region| written.contains(region)).count();
        let missing_count = lists.find_missing_annotations().len();
        (hierarchies, BTreeSet::from_iter(lists.read_user_paths(FLAT)), missing_count, face_count)
    };
    Ok(new_notes == *old.notes && summarize(&Lists::read(new, &new_notes)?) == summarize(old))
}

/// Omits a concept that would make one of the user's flat keywords look like a flattened annotation.
fn select_writable_names(stripped: &Packet, concepts: &[String]) -> Result<Vec<String>> {
    let has_hierarchy = [LIGHTROOM, DIGIKAM].iter().any(|list| !list.read_items(stripped).is_empty());
    let keywords = Keywords::read_sidecar(stripped)?;
    let mut used: HashSet<_> = keywords.list_flat_only().into_iter().filter(|_| has_hierarchy).map(fold_name).collect();
    let names: BTreeSet<_> = concepts.iter().filter_map(|concept| clean_name(concept)).collect();
    Ok(names.into_iter().filter(|name| used.insert(fold_name(name))).collect())
}

/// Returns the paths of `concepts` under the root, with only `names` in them, except those that are part of another.
fn build_leaf_paths(concepts: &[KeywordPath], names: &[String]) -> Vec<KeywordPath> {
    let build_path = |concept: &KeywordPath| {
        let levels = concept.iter().filter_map(|name| clean_name(name)).filter(|name| names.contains(name));
        Vec::from_iter([ANNOTATION_ROOT.into()].into_iter().chain(levels))
    };
    let paths: BTreeSet<KeywordPath> = concepts.iter().map(build_path).collect();
    let is_leaf = |path: &&KeywordPath| !paths.iter().any(|other| other.len() > path.len() && other.starts_with(path));
    paths.iter().filter(|path| path.len() > 1).filter(is_leaf).cloned().collect()
}

/// Adds copies, annotations and notes to a stripped sidecar.
struct Builder<'b> {
    old_lists: &'b Lists<'b>,
    stripped: &'b Packet<'b>,
    inherited: &'b Inherited,
    /// The photo's keywords from all sources, for the lists that have to be created.
    keywords: Keywords,
    names: Vec<String>,
    /// The items for the hierarchical lists. Together they hold all of `names`.
    paths: Vec<KeywordPath>,
    faces: Faces,
}

impl Builder<'_> {
    fn has_notes(&self, notes: &Notes) -> bool {
        !self.names.is_empty() || !self.faces.is_empty() || !notes.ignored_keywords.is_empty()
    }

    fn is_leaf(&self, name: &String) -> bool {
        self.paths.iter().any(|path| path.last() == Some(name))
    }

    fn build_text(&self, mut notes: Notes) -> String {
        let mut splice = Splice::new(self.stripped);
        let mut copies = self.select_copies(&mut notes);
        self.faces.add_regions(&mut splice, self.stripped, &mut copies, &mut notes);
        for copy in copies {
            notes.copied_properties.insert(copy.get_key(), copy.compute_fingerprint());
            splice.add_property(copy);
        }
        notes.face_keywords = select_face_keywords(&notes, self.list_user_paths());
        notes.annotations = self.assign_write_times();
        notes.ancestors = notes.annotations.keys().filter(|name| !self.is_leaf(name)).cloned().collect();
        self.add_lists(&mut splice, &mut notes);
        if self.has_notes(&notes) {
            notes.build_properties().into_iter().for_each(|note| splice.add_property(note));
        }
        splice.finish()
    }

    /// Returns the inherited properties, except those that the user has set, edited or deleted in the sidecar.
    /// Another program's sidecar gets only the regions, which the faces would otherwise hide.
    fn select_copies(&self, notes: &mut Notes) -> Vec<Property> {
        if !notes.is_created && self.faces.is_empty() {
            return Vec::new();
        }
        let Lists { packet: old, notes: old_notes, .. } = self.old_lists;
        notes.copied_properties = old_notes.copied_properties.clone();
        for copy in old_notes.find_unedited_copies(old) {
            notes.copied_properties.remove(&copy.get_key());
        }
        let has_microsoft_regions = MICROSOFT.read_regions(self.stripped).next().is_some();
        let mut copies = Vec::new();
        for property in &self.inherited.properties {
            let is_hidden = notes.is_created || (MWG.is_schema_of(property) && !has_microsoft_regions);
            if !is_hidden || notes.copied_properties.contains_key(&property.get_key()) {
                continue;
            }
            if self.stripped.has_property(&property.namespace, &property.name) {
                notes.copied_properties.insert(property.get_key(), "edited".into());
            } else {
                copies.push(property.clone());
            }
        }
        copies
    }

    /// Returns the photo's keywords, and those that a list still has although they are not labels.
    fn list_user_paths(&self) -> impl Iterator<Item = KeywordPath> {
        let read_paths =
            |list: List| list.read_items(self.stripped).into_iter().map(move |item| list.parse_path(&item));
        MAIN_LISTS.into_iter().chain(SECONDARY_LISTS).flat_map(read_paths).chain(self.keywords.list_entries())
    }

    /// An annotation keeps its write time for as long as it is in every list. A name that is also the user's keyword
    /// is not noted.
    fn assign_write_times(&self) -> BTreeMap<String, Option<i64>> {
        let (old_times, missing) = (&self.old_lists.notes.annotations, self.old_lists.find_missing_annotations());
        let latest = old_times.values().flatten().max().map_or(0, |time| time.saturating_add(1));
        let now = Timestamp::now().as_microsecond().max(latest);
        let is_new_leaf = |name: &String| self.old_lists.notes.ancestors.contains(name) && self.is_leaf(name);
        let get_old_time =
            |name: &String| *old_times.get(name).filter(|_| !missing.contains(name.as_str()) && !is_new_leaf(name))?;
        let hierarchies = [LIGHTROOM, DIGIKAM].into_iter().filter(|&list| !self.old_lists.is_copy(list));
        let listed_paths: Vec<_> = hierarchies.flat_map(|list| self.old_lists.read_user_paths(list)).collect();
        let user_names = flatten_paths(self.keywords.list_entries().iter().chain(&listed_paths));
        let names = self.names.iter().filter(|name| !user_names.contains(&fold_name(name)));
        names.map(|name| (name.clone(), get_old_time(name).or(Some(now)))).collect()
    }

    /// Appends the annotations to each list. A list that has no items gets a copy of the keywords first.
    fn add_lists(&self, splice: &mut Splice, notes: &mut Notes) {
        for mut list in MAIN_LISTS {
            let mut user_items = list.read_items(self.stripped);
            let (keywords, annotations): (_, Vec<_>) = if list == FLAT {
                // The root marks the list as flattened, for an export that drops the hierarchies and the notes.
                let names = notes.annotations.keys().map(String::as_str).chain([ANNOTATION_ROOT]);
                let names = names.filter(|name| notes.is_flat && !user_items.iter().any(|item| item == name));
                (self.keywords.list_flat_entries(), names.map(|name| vec![name.into()]).collect())
            } else {
                (self.keywords.list_entries(), self.paths.clone())
            };
            let mut new_items = Vec::new();
            if user_items.is_empty() && keywords.len() + annotations.len() > 0 {
                user_items = keywords.iter().map(|path| list.format_item(path)).collect();
                notes.copied_lists.insert(list.compute_fingerprint(&user_items));
                new_items.clone_from(&user_items);
            }
            new_items.extend(annotations.iter().map(|path| list.format_item(path)));
            notes.baseline.extend(user_items.iter().map(|item| list.format_baseline_entry(item)));
            if list == FLAT && notes.is_flat {
                // Older releases of PhotoPrism read `dc:subject` only if it is an `rdf:Seq`.
                list.schema = list.schema.with_array("Seq");
            }
            splice.append_items(list.schema, new_items);
        }
    }
}
