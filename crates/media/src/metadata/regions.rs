//! Reads named faces and pets, in the Metadata Working Group's schema or else in Microsoft's. Those that
//! photogloss wrote are not the user's, and are skipped.

use serde::{Deserialize, Serialize};

use super::keywords::fold_name;
use super::namespaces::{
    MICROSOFT_REGION, MICROSOFT_REGION_INFO, MICROSOFT_REGIONS, MWG_AREA, MWG_REGIONS, is_same_namespace,
};
use super::notes::{FACES, FaceNote, MAX_FACE_COUNT};
use super::packet::{Packet, Value};
use super::property::{Content, Property, Schema};
use super::values::parse_number;

/// The edges are fractions of the upright photo.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Region {
    pub name: String,
    pub left: f32,
    pub top: f32,
    pub right: f32,
    pub bottom: f32,
}

/// A structure with an array of regions.
#[derive(Clone, Copy)]
pub struct RegionSchema {
    pub property: Schema,
    pub list: Schema,
    read_item: fn(Value) -> Option<Region>,
}

pub const MWG: RegionSchema = RegionSchema {
    property: Schema::new(MWG_REGIONS, "mwg-rs", "Regions"),
    list: Schema::new(MWG_REGIONS, "mwg-rs", "RegionList"),
    read_item: read_mwg,
};
pub const MICROSOFT: RegionSchema = RegionSchema {
    property: Schema::new(MICROSOFT_REGIONS, "MP", "RegionInfo"),
    list: Schema::new(MICROSOFT_REGION_INFO, "MPRI", "Regions"),
    read_item: read_microsoft,
};

impl RegionSchema {
    pub fn find_properties<'p>(self, packet: &'p Packet) -> impl Iterator<Item = Value<'p>> {
        packet.find_all(self.property.namespace, self.property.name)
    }

    pub fn find_list(self, property: Value) -> Option<Value> {
        property.find_field(self.list.namespace, self.list.name)
    }

    pub fn list_items<'p>(self, packet: &'p Packet) -> impl Iterator<Item = Value<'p>> {
        self.find_properties(packet).filter_map(move |property| self.find_list(property)).flat_map(Value::list_items)
    }

    /// Returns the regions in the schema's own coordinates, including those that photogloss wrote.
    pub fn read_regions(self, packet: &Packet) -> impl Iterator<Item = Region> {
        self.list_items(packet).filter_map(self.read_item)
    }

    pub fn is_schema_of(self, property: &Property) -> bool {
        property.name == self.property.name && is_same_namespace(&property.namespace, self.property.namespace)
    }

    pub fn find_list_mut(self, property: &mut Property) -> Option<&mut Vec<(Option<String>, Content)>> {
        let Content::Structure(fields) = &mut property.content else { return None };
        match &mut fields.iter_mut().find(|field| field.name == self.list.name)?.content {
            Content::Array { items, .. } => Some(items),
            _ => None,
        }
    }
}

/// The regions that photogloss wrote into a packet, or into the sidecar that it was exported from.
pub struct WrittenFaces(Vec<FaceNote>);

impl WrittenFaces {
    /// Each note is stored twice: digiKam drops a region's description, and ExifTool does not copy unknown namespaces.
    pub fn read(packet: &Packet) -> Self {
        let descriptions = MWG.list_items(packet).filter_map(find_face_note).filter_map(Value::get_text);
        let texts = FACES.read_items(packet).into_iter().chain(descriptions);
        Self(texts.filter_map(|text| FaceNote::parse(&text)).take(2 * MAX_FACE_COUNT).collect())
    }

    pub fn contains_item(&self, schema: RegionSchema, item: Value) -> bool {
        (schema.read_item)(item).is_some_and(|region| self.contains(&region))
    }

    pub fn contains(&self, region: &Region) -> bool {
        self.0.iter().any(|note| region.matches_note(note))
    }

    /// Removes the written regions from `properties`, which are from `packet`, and any property that this empties.
    pub fn remove_from(&self, properties: &mut Vec<Property>, packet: &Packet) {
        for schema in [MWG, MICROSOFT] {
            let mut is_written = schema.list_items(packet).map(|item| self.contains_item(schema, item));
            properties.retain_mut(|property| {
                let list = schema.is_schema_of(property).then(|| schema.find_list_mut(property)).flatten();
                list.filter(|items| !items.is_empty()).is_none_or(|items| {
                    items.retain(|_| is_written.next() != Some(true));
                    !items.is_empty()
                })
            });
        }
    }
}

/// Returns the description of a region in [`MWG`], if it is a [`FaceNote`].
pub fn find_face_note(item: Value) -> Option<Value> {
    let description = item.find_field(MWG_REGIONS, "Description")?;
    FaceNote::parse(&description.get_text()?).map(|_| description)
}

impl Region {
    pub fn get_edges(&self) -> [f32; 4] {
        [self.left, self.top, self.right, self.bottom]
    }

    /// Any orientation matches: editors rotate regions with the pixels, and disagree on that of Microsoft's.
    pub fn matches_note(&self, note: &FaceNote) -> bool {
        let has_edges = |region: Self| {
            let mut pairs = region.get_edges().into_iter().zip(note.region.get_edges());
            pairs.all(|(edge, noted_edge)| (edge - noted_edge).abs() <= note.tolerance)
        };
        fold_name(&self.name) == fold_name(&note.region.name)
            && (1..=8).any(|orientation| has_edges(orient_region(self, orientation)))
    }

    /// Returns the region of the stored image that `orientation` maps to `self`.
    pub fn revert_orientation(&self, orientation: u8) -> Self {
        let inverse = match orientation {
            6 => 8,
            8 => 6,
            other => other,
        };
        orient_region(self, inverse)
    }
}

/// The user's regions. Their edges are fractions of the stored image, before its orientation is applied.
#[derive(Default)]
pub struct StoredRegions(Vec<Region>);

impl StoredRegions {
    /// `orientation` is the one with which the writer of `packet` displayed the photo.
    pub fn read(packet: &Packet, orientation: u8) -> Self {
        let written = WrittenFaces::read(packet);
        let read_regions =
            |schema: RegionSchema| schema.read_regions(packet).filter(|region| !written.contains(region));
        let regions: Vec<_> = read_regions(MWG).collect();
        if !regions.is_empty() {
            return Self(regions);
        }
        Self(read_regions(MICROSOFT).map(|region| region.revert_orientation(orientation)).collect())
    }

    /// Reads a packet in which both schemas describe the upright photo.
    pub fn read_upright(packet: &Packet, orientation: u8) -> Self {
        Self(Self::read(packet, 1).0.iter().map(|region| region.revert_orientation(orientation)).collect())
    }

    pub fn apply_orientation(&self, orientation: u8) -> Vec<Region> {
        self.0.iter().map(|region| orient_region(region, orientation)).collect()
    }
}

fn orient_region(region: &Region, orientation: u8) -> Region {
    let (mut x_range, mut y_range) = ((region.left, region.right), (region.top, region.bottom));
    if orientation >= 5 {
        (x_range, y_range) = (y_range, x_range);
    }
    let flip_if =
        |is_flipped, (start, end): (f32, f32)| if is_flipped { (1.0 - end, 1.0 - start) } else { (start, end) };
    let (left, right) = flip_if(matches!(orientation, 2 | 3 | 6 | 7), x_range);
    let (top, bottom) = flip_if(matches!(orientation, 3 | 4 | 7 | 8), y_range);
    Region { name: region.name.clone(), left, top, right, bottom }
}

/// An area is a centre and a size, in the stored image.
fn read_mwg(region: Value) -> Option<Region> {
    let area = region.find_field(MWG_REGIONS, "Area")?;
    let kind = region.find_field(MWG_REGIONS, "Type").and_then(Value::get_text).unwrap_or_else(|| "Face".into());
    let unit = area.find_field(MWG_AREA, "unit").and_then(Value::get_text).unwrap_or_else(|| "normalized".into());
    if !matches!(kind.to_lowercase().as_str(), "face" | "pet") || unit != "normalized" {
        return None;
    }
    let get_number = |name| parse_number(&area.find_field(MWG_AREA, name)?.get_text()?);
    let (x, y, width, height) = (get_number("x")?, get_number("y")?, get_number("w")?, get_number("h")?);
    clip_region(region.find_field(MWG_REGIONS, "Name")?, [x - width / 2.0, y - height / 2.0, width, height])
}

/// A rectangle is a corner and a size, in the upright photo.
fn read_microsoft(region: Value) -> Option<Region> {
    let rectangle = region.find_field(MICROSOFT_REGION, "Rectangle")?.get_text()?;
    let numbers: Option<Vec<_>> = rectangle.split(',').map(parse_number).collect();
    clip_region(region.find_field(MICROSOFT_REGION, "PersonDisplayName")?, numbers?.try_into().ok()?)
}

fn clip_region(name: Value, [left, top, width, height]: [f64; 4]) -> Option<Region> {
    let [left, top, right, bottom] = [left, top, left + width, top + height].map(|edge| edge.clamp(0.0, 1.0) as f32);
    (left < right && top < bottom).then_some(Region { name: name.get_text()?, left, top, right, bottom })
}
