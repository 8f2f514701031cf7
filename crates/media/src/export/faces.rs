//! Adds named faces to a sidecar's regions, in the Metadata Working Group's schema, and removes them again.

use std::collections::BTreeSet;

use roxmltree::Node;

use super::splice::Splice;
use crate::metadata::keywords::clean_name;
use crate::metadata::namespaces::{MWG_AREA, MWG_DIMENSIONS, MWG_REGIONS, RDF};
use crate::metadata::notes::{FaceNote, MAX_FACE_COUNT, Notes};
use crate::metadata::packet::{Packet, Value};
use crate::metadata::property::{Content, Property};
use crate::metadata::regions::{MICROSOFT, MWG, Region, StoredRegions, WrittenFaces, find_face_note};

const DIMENSIONS: &str = "AppliedToDimensions";
/// digiKam rounds a region's corner and size to whole pixels whenever it loads a sidecar.
const TOLERANCE_PIXELS: f32 = 3.0;
/// Covers rounding to three decimals.
const MIN_TOLERANCE: f32 = 0.002;
const MAX_TOLERANCE: f32 = 0.02;
/// A smaller fraction could round to zero in a note.
const MIN_SIZE: f32 = 0.0001;

#[derive(Default)]
pub struct UprightFaces<'f> {
    pub regions: &'f [Region],
    pub size: (u32, u32),
    /// The orientation that readers apply to the sidecar's regions.
    pub orientation: u8,
}

/// The faces for one sidecar, in the stored image.
pub struct Faces {
    /// The text of each [`FaceNote`].
    notes: BTreeSet<String>,
    size: (u32, u32),
}

impl Faces {
    pub fn new(upright: &UprightFaces, stripped: &Packet) -> Self {
        let &UprightFaces { regions, size: (width, height), orientation } = upright;
        let tolerance = (TOLERANCE_PIXELS / width.min(height) as f32).clamp(MIN_TOLERANCE, MAX_TOLERANCE);
        let mut regions: Vec<_> = regions.iter().filter_map(clean_region).take(MAX_FACE_COUNT).collect();
        remove_covered_faces(&mut regions, &StoredRegions::read(stripped, orientation).apply_orientation(orientation));
        // A note must not match one of the user's regions, which would then be removed with it.
        let user_regions: Vec<_> = MWG.read_regions(stripped).chain(MICROSOFT.read_regions(stripped)).collect();
        let notes = regions
            .iter()
            .map(|region| FaceNote { region: region.revert_orientation(orientation), tolerance })
            .filter(|note| !user_regions.iter().any(|region| region.matches_note(note)));
        let is_writable = MWG.find_properties(stripped).next().is_none_or(|regions| find_parent(regions).is_some());
        Self {
            notes: notes.filter(|_| is_writable).map(|note| note.format_text()).collect(),
            size: if orientation >= 5 { (height, width) } else { (width, height) },
        }
    }

    pub fn is_empty(&self) -> bool {
        self.notes.is_empty()
    }

    /// Adds the faces to the regions in `stripped`, or else to those in `copies`, or else to a new property.
    pub fn add_regions(&self, splice: &mut Splice, stripped: &Packet, copies: &mut [Property], notes: &mut Notes) {
        if self.is_empty() {
            return;
        }
        notes.faces.clone_from(&self.notes);
        let items: Vec<_> = self.notes.iter().filter_map(|text| build_item(text)).collect();
        // Immich ignores regions without dimensions.
        let mut fields = vec![self.build_dimensions(), build_list(&items)];
        if let Some(regions) = MWG.find_properties(stripped).next() {
            if let Some(array) = MWG.find_list(regions).and_then(Value::find_array) {
                splice.append_members(array, &items);
            }
            fields.retain(|field| regions.find_field(MWG_REGIONS, &field.name).is_none());
            find_parent(regions).into_iter().for_each(|parent| splice.append_members(parent, &fields));
        } else if let Some(copy) = copies.iter_mut().find(|copy| MWG.is_schema_of(copy)) {
            if let Some(list) = MWG.find_list_mut(copy) {
                list.extend(items.into_iter().map(|item| (None, item.content)));
            }
            let copied_fields = if let Content::Structure(fields) = &copy.content { &fields[..] } else { &[] };
            fields.retain(|field| copied_fields.iter().all(|copied| copied.name != field.name));
            copy.content = Content::Structure([copied_fields, &fields].concat());
        } else {
            fields = vec![build_field(MWG.property.name, Content::Structure(fields))];
            splice.add_property(fields[0].clone());
        }
        notes.added_region_fields = fields.into_iter().map(|field| field.name).collect();
    }

    fn build_dimensions(&self) -> Property {
        let fields = [("w", self.size.0.to_string()), ("h", self.size.1.to_string()), ("unit", "pixel".into())];
        build_field(DIMENSIONS, build_structure(MWG_DIMENSIONS, "stDim", fields))
    }
}

/// Removes each face that one of `user_regions` marks, under any name: each has the other's centre inside it.
pub fn remove_covered_faces(faces: &mut Vec<Region>, user_regions: &[Region]) {
    let has_centre = |outer: &Region, inner: &Region| {
        (outer.left..=outer.right).contains(&inner.left.midpoint(inner.right))
            && (outer.top..=outer.bottom).contains(&inner.top.midpoint(inner.bottom))
    };
    // A region with the same name may be of the whole person.
    let is_covered = |face: &Region, region: &Region| {
        has_centre(region, face) && (has_centre(face, region) || region.name == face.name)
    };
    faces.retain(|face| !user_regions.iter().any(|region| is_covered(face, region)));
}

/// Removes the faces from both schemas, because digiKam repeats them in Microsoft's. `copies` are removed as a whole.
pub fn remove_faces(splice: &mut Splice, packet: &Packet, notes: &Notes, copies: &[Property]) {
    let written = WrittenFaces::read(packet);
    for schema in [MWG, MICROSOFT].into_iter().filter(|schema| !copies.iter().any(|copy| schema.is_schema_of(copy))) {
        let is_mwg = schema.property == MWG.property;
        let is_added = |name: &str| is_mwg && notes.added_region_fields.contains(name);
        for regions in schema.find_properties(packet) {
            let items = schema.find_list(regions).into_iter().flat_map(Value::list_items);
            let (faces, others): (Vec<_>, Vec<_>) = items.partition(|&item| written.contains_item(schema, item));
            let find_added = |name| regions.find_field(MWG_REGIONS, name).filter(|_| is_added(name));
            if others.is_empty() && (is_added(MWG.property.name) || (!is_mwg && !faces.is_empty())) {
                splice.remove_value(regions);
            } else if others.is_empty() && is_added(MWG.list.name) {
                splice.remove_members(&Vec::from_iter([DIMENSIONS, MWG.list.name].into_iter().filter_map(find_added)));
            } else {
                splice.remove_members(&faces);
                // A face that the user has edited is theirs, without its note.
                let stale_notes = others.into_iter().filter_map(find_face_note);
                let dimensions = find_added(DIMENSIONS).filter(|_| !is_added(MWG.list.name));
                stale_notes.chain(dimensions).for_each(|value| splice.remove_value(value));
            }
        }
    }
}

/// Returns the element that takes new fields of `regions`, or `None` if the property is malformed.
fn find_parent(regions: Value<'_>) -> Option<Node<'_, '_>> {
    let is_structure = |node: &Node| node.has_attribute((RDF, "parseType")) || node.has_tag_name((RDF, "Description"));
    let is_list_valid = MWG.find_list(regions).is_none_or(|list| list.find_array().is_some());
    regions.list_field_parents().find(is_structure).filter(|_| is_list_valid)
}

/// Clips `region` to the photo. Returns `None` if it has no name or no area.
fn clean_region(region: &Region) -> Option<Region> {
    let [left, top, right, bottom] = region.get_edges().map(|edge| edge.clamp(0.0, 1.0));
    let has_area = right - left > MIN_SIZE && bottom - top > MIN_SIZE;
    has_area.then_some(Region { name: clean_name(&region.name)?, left, top, right, bottom })
}

fn build_item(note_text: &str) -> Option<Property> {
    let Region { name, left, top, right, bottom } = FaceNote::parse(note_text)?.region;
    let numbers = [("x", left.midpoint(right)), ("y", top.midpoint(bottom)), ("w", right - left), ("h", bottom - top)];
    let area = numbers.map(|(name, number)| (name, format!("{number:.6}")));
    let area = area.into_iter().chain([("unit", "normalized".into())]);
    let content = Content::Structure(vec![
        build_field("Area", build_structure(MWG_AREA, "stArea", area)),
        build_field("Description", Content::Text(note_text.into())),
        build_field("Name", Content::Text(name)),
        build_field("Type", Content::Text("Face".into())),
    ]);
    Some(build_property(RDF, "rdf", "li", content))
}

fn build_list(items: &[Property]) -> Property {
    let items = items.iter().map(|item| (None, item.content.clone())).collect();
    build_field(MWG.list.name, Content::Array { kind: "Bag".into(), items })
}

fn build_structure(namespace: &str, prefix: &str, fields: impl IntoIterator<Item = (&'static str, String)>) -> Content {
    let fields = fields.into_iter().map(|(name, text)| build_property(namespace, prefix, name, Content::Text(text)));
    Content::Structure(fields.collect())
}

fn build_field(name: &str, content: Content) -> Property {
    build_property(MWG_REGIONS, MWG.property.prefix, name, content)
}

fn build_property(namespace: &str, prefix: &str, name: &str, content: Content) -> Property {
    Property { namespace: namespace.into(), prefix: prefix.into(), name: name.into(), content }
}
