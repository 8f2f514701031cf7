//! photogloss's own XMP properties. They record what it wrote into a sidecar, so that later edits can be detected.

use std::collections::{BTreeMap, BTreeSet};

use super::keywords::ANNOTATION_ROOT;
use super::namespaces::PHOTOGLOSS;
use super::packet::Packet;
use super::property::{Property, Schema, format_key};
use super::regions::Region;

const ANNOTATIONS: Schema = define_note("Annotations");
const WRITE_TIMES: Schema = define_note("WriteTimes");
const ANCESTORS: Schema = define_note("Ancestors");
pub const COPIED_LISTS: Schema = define_note("Copies");
const COPIED_PROPERTIES: Schema = define_note("CopiedProperties");
const BASELINE: Schema = define_note("Baseline");
const IGNORED_KEYWORDS: Schema = define_note("IgnoredKeywords");
pub(super) const FACES: Schema = define_note("Faces");
const FACE_KEYWORDS: Schema = define_note("FaceKeywords");
const ADDED_REGION_FIELDS: Schema = define_note("AddedRegionFields");
const OWNER: Schema = define_note("WrittenFor");
const FLAGS: Schema = define_note("Flags");

/// Bounds the time to match regions with notes, which is quadratic.
pub const MAX_FACE_COUNT: usize = 500;

const fn define_note(name: &'static str) -> Schema {
    Schema::new(PHOTOGLOSS, ANNOTATION_ROOT, name).with_array("Bag")
}

/// A region as photogloss wrote it.
#[derive(Clone)]
pub struct FaceNote {
    pub region: Region,
    /// The most that an editor's rounding moves an edge, as a fraction of the image.
    pub tolerance: f32,
}

impl FaceNote {
    pub fn parse(text: &str) -> Option<Self> {
        let mut words = text.strip_prefix(ANNOTATION_ROOT)?.strip_prefix(' ')?.splitn(6, ' ');
        let numbers: Option<Vec<f32>> = words.by_ref().take(5).map(|word| word.parse().ok()).collect();
        let [left, top, right, bottom, tolerance] = numbers?.try_into().ok()?;
        Some(Self { region: Region { name: words.next()?.into(), left, top, right, bottom }, tolerance })
    }

    pub fn format_text(&self) -> String {
        let Self { region: Region { name, left, top, right, bottom }, tolerance } = self;
        format!("{ANNOTATION_ROOT} {left:.5} {top:.5} {right:.5} {bottom:.5} {tolerance:.5} {name}")
    }
}

#[derive(Clone, Default, PartialEq)]
pub struct Notes {
    /// Each annotation that was written, with the Unix time in microseconds since which it has been in the lists.
    /// Version 0.1 recorded no time.
    pub annotations: BTreeMap<String, Option<i64>>,
    /// The `annotations` that the hierarchical lists have only as inner levels of other annotations' paths.
    pub ancestors: BTreeSet<String>,
    /// The fingerprint of each keyword list that photogloss created, without the annotations.
    pub copied_lists: BTreeSet<String>,
    /// The fingerprint of each property that was copied from the photo, by key. An entry outlives an edit or a
    /// deletion of its property, which is then not copied again.
    pub copied_properties: BTreeMap<String, String>,
    /// The items of each keyword list other than annotations, as `LIST ITEM`.
    pub baseline: BTreeSet<String>,
    /// Keywords that a list or the photo still has, but that are not labels.
    pub ignored_keywords: BTreeSet<String>,
    /// The text of a [`FaceNote`] for each region that was written.
    pub faces: BTreeSet<String>,
    /// The user's keywords that had the name of one of `faces` when it was written.
    pub face_keywords: BTreeSet<String>,
    /// The names of the elements that photogloss added to hold `faces`: `Regions`, or fields of it.
    pub added_region_fields: BTreeSet<String>,
    /// The extension of the photo that the annotations are for, in a sidecar that two photos could share.
    pub owner: Option<String>,
    /// False in the notes of version 0.1, which have neither `baseline` nor flags.
    pub has_baseline: bool,
    /// Whether photogloss created the sidecar.
    pub is_created: bool,
    /// Whether the annotations were also written to `dc:subject`.
    pub is_flat: bool,
}

impl Notes {
    pub fn read(packet: &Packet) -> Self {
        let read_pairs = |schema: Schema| -> BTreeMap<String, String> {
            let items = schema.read_items(packet);
            items
                .iter()
                .filter_map(|item| item.split_once(' '))
                .map(|(value, key)| (key.into(), value.into()))
                .collect()
        };
        let (write_times, flags) = (read_pairs(WRITE_TIMES), FLAGS.read_items(packet));
        let has_flag = |expected| flags.iter().any(|flag| flag == expected);
        let add_time = |name: String| (name.clone(), write_times.get(&name).and_then(|time| time.parse().ok()));
        Self {
            annotations: ANNOTATIONS.read_items(packet).into_iter().map(add_time).collect(),
            ancestors: ANCESTORS.read_items(packet).into_iter().collect(),
            copied_lists: COPIED_LISTS.read_items(packet).into_iter().collect(),
            copied_properties: read_pairs(COPIED_PROPERTIES),
            baseline: BASELINE.read_items(packet).into_iter().collect(),
            ignored_keywords: IGNORED_KEYWORDS.read_items(packet).into_iter().collect(),
            faces: FACES.read_items(packet).into_iter().collect(),
            face_keywords: FACE_KEYWORDS.read_items(packet).into_iter().collect(),
            added_region_fields: ADDED_REGION_FIELDS.read_items(packet).into_iter().collect(),
            owner: OWNER.read_items(packet).pop(),
            has_baseline: has_flag("baseline"),
            is_created: has_flag("created"),
            is_flat: has_flag("flat"),
        }
    }

    /// Reads the notes that an export has copied into a photo. Those on copies and edits apply only to the sidecar.
    pub fn read_embedded(packet: &Packet) -> Self {
        let Self { annotations, ignored_keywords, faces, face_keywords, .. } = Self::read(packet);
        Self { annotations, ignored_keywords, faces, face_keywords, ..Self::default() }
    }

    pub fn build_properties(&self) -> Vec<Property> {
        let flags = [("baseline", self.has_baseline), ("created", self.is_created), ("flat", self.is_flat)];
        let write_times = self.annotations.iter().filter_map(|(name, time)| Some(format!("{} {name}", (*time)?)));
        let notes: [(Schema, Vec<String>); 12] = [
            (ANNOTATIONS, self.annotations.keys().cloned().collect()),
            (WRITE_TIMES, write_times.collect()),
            (ANCESTORS, self.ancestors.iter().cloned().collect()),
            (COPIED_LISTS, self.copied_lists.iter().cloned().collect()),
            (COPIED_PROPERTIES, self.copied_properties.iter().map(|(key, hash)| format!("{hash} {key}")).collect()),
            (BASELINE, self.baseline.iter().cloned().collect()),
            (IGNORED_KEYWORDS, self.ignored_keywords.iter().cloned().collect()),
            (FACES, self.faces.iter().cloned().collect()),
            (FACE_KEYWORDS, self.face_keywords.iter().cloned().collect()),
            (ADDED_REGION_FIELDS, self.added_region_fields.iter().cloned().collect()),
            (OWNER, self.owner.iter().cloned().collect()),
            (FLAGS, flags.into_iter().filter(|&(_, is_set)| is_set).map(|(flag, _)| flag.into()).collect()),
        ];
        notes.iter().filter_map(|(schema, items)| schema.build_property(items)).collect()
    }

    pub fn has_created_list(&self, list: Schema) -> bool {
        self.copied_lists.iter().any(|fingerprint| fingerprint.starts_with(list.name))
    }

    /// Returns the properties of `packet` that photogloss copied and that nobody has edited since.
    pub fn find_unedited_copies(&self, packet: &Packet) -> Vec<Property> {
        let is_noted = |namespace: &str, name: &str| self.copied_properties.contains_key(&format_key(namespace, name));
        let mut copies = Property::read_all(packet, is_noted);
        copies.retain(|copy| self.copied_properties[&copy.get_key()] == copy.compute_fingerprint());
        copies
    }
}
