//! A country's towns and their spatial index.

use serde::Deserialize;

use crate::names::Names;
use crate::position::{EncodedPositions, KM_PER_DEGREE, Position};

const KM_PER_RADIUS_UNIT: f32 = 0.1;
const MAX_RADIUS_KM: f32 = u8::MAX as f32 * KM_PER_RADIUS_UNIT;
/// A town is not reported for a position that is further than this outside its radius.
const MAX_OUTSIDE_DISTANCE_KM: f32 = 10.0;

/// A city, village or district, modelled as a disc.
pub struct Town {
    pub names: Names,
    pub position: Position,
    pub radius_km: f32,
    pub region_index: u16,
    /// For a district, the index of its city.
    parent_index: Option<u32>,
}

impl Town {
    pub fn is_in_range(&self, distance_km: f32) -> bool {
        distance_km <= self.radius_km + MAX_OUTSIDE_DISTANCE_KM
    }
}

/// A town that is in range of a position.
#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    pub town: &'a Town,
    pub distance_km: f32,
}

/// Sorted by latitude.
#[derive(Deserialize)]
#[serde(from = "TownColumns")]
pub struct Towns(Vec<Town>);

impl Towns {
    pub fn find_candidates(&self, position: Position) -> impl Iterator<Item = Candidate<'_>> {
        let max_difference = (MAX_RADIUS_KM + MAX_OUTSIDE_DISTANCE_KM) / KM_PER_DEGREE;
        let [start, end] = [position.latitude - max_difference, position.latitude + max_difference]
            .map(|latitude| self.0.partition_point(|town| town.position.latitude < latitude));
        let compute_distance = position.create_distance_function();
        self.0[start..end]
            .iter()
            .map(move |town| Candidate { town, distance_km: compute_distance(town.position) })
            .filter(|candidate| candidate.town.is_in_range(candidate.distance_km))
    }

    pub fn get_parent(&self, town: &Town) -> Option<&Town> {
        town.parent_index.map(|index| &self.0[index as usize])
    }

    #[cfg(test)]
    pub fn get_all(&self) -> &[Town] {
        &self.0
    }
}

/// Columns compress better than rows.
#[derive(Deserialize)]
struct TownColumns {
    names: Vec<Names>,
    positions: EncodedPositions,
    radii: Vec<u8>,
    region_indices: Vec<u16>,
    parent_indices: Vec<Option<u32>>,
}

impl From<TownColumns> for Towns {
    fn from(columns: TownColumns) -> Self {
        let create_town = |(index, (names, position))| Town {
            names,
            position,
            radius_km: f32::from(columns.radii[index]) * KM_PER_RADIUS_UNIT,
            region_index: columns.region_indices[index],
            parent_index: columns.parent_indices[index],
        };
        Self(columns.names.into_iter().zip(columns.positions.decode()).enumerate().map(create_town).collect())
    }
}
