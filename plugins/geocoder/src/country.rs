//! Selects the region, city and district of a position within one country.

use std::ptr;

use serde::Deserialize;

use crate::area::Area;
use crate::names::Names;
use crate::position::Position;
use crate::towns::{Candidate, Town, Towns};

/// A district is not reported for a position that is further than this outside its radius.
const DISTRICT_MARGIN_KM: f32 = 1.0;

#[derive(Deserialize)]
pub struct Country {
    names: Names,
    regions: Vec<Region>,
    pub towns: Towns,
}

/// A first-level division.
#[derive(Deserialize)]
struct Region {
    /// `None` for the land, lakes and towns whose division is unknown.
    names: Option<Names>,
    /// Dilated by the outline's error, so it covers the shore and overlaps its neighbours.
    land: Area,
}

pub struct Location<'a> {
    pub district: Option<&'a Names>,
    pub city: Option<&'a Names>,
    pub region: Option<&'a Names>,
    pub country: &'a Names,
}

impl Country {
    /// Returns `None` at sea.
    pub fn find_location(&self, position: Position) -> Option<Location<'_>> {
        let regions: Vec<_> = self.regions.iter().filter(|region| region.land.contains(position)).collect();
        if regions.is_empty() {
            return None;
        }
        // An unknown region, on either side, excludes no town.
        let is_in_regions = |town: &Town| {
            let town_region = self.get_region(town);
            town_region.names.is_none()
                || regions.iter().any(|&region| region.names.is_none() || ptr::eq(region, town_region))
        };
        let candidates: Vec<_> =
            self.towns.find_candidates(position).filter(|candidate| is_in_regions(candidate.town)).collect();
        let city = self.select_city(&candidates);
        let region = match (city, &regions[..]) {
            (Some(city), _) => self.get_region(city).names.as_ref(),
            (None, [region]) => region.names.as_ref(),
            (None, _) => None,
        };
        let district = city.and_then(|city| self.select_district(&candidates, city));
        Some(Location { district, city: city.map(|city| &city.names), region, country: &self.names })
    }

    fn get_region(&self, town: &Town) -> &Region {
        &self.regions[usize::from(town.region_index)]
    }

    fn select_city<'a>(&'a self, candidates: &[Candidate<'a>]) -> Option<&'a Town> {
        let best = find_minimum(candidates.iter().copied(), compute_cost)?;
        Some(self.towns.get_parent(best).unwrap_or(best))
    }

    fn select_district<'a>(&self, candidates: &[Candidate<'a>], city: &Town) -> Option<&'a Names> {
        let districts = candidates.iter().copied().filter(|Candidate { town, distance_km }| {
            *distance_km <= town.radius_km + DISTRICT_MARGIN_KM
                && self.towns.get_parent(town).is_some_and(|parent| ptr::eq(parent, city))
        });
        let district = find_minimum(districts, |district| district.distance_km)?;
        (district.names.get_primary() != city.names.get_primary()).then_some(&district.names)
    }
}

/// Outside the town's disc, the distance to it. Inside, a negative value that orders by `distance_km / √radius_km`:
/// the square root lets a small town win near its centre although it lies within a large city's disc.
fn compute_cost(&Candidate { town, distance_km }: &Candidate) -> f32 {
    if distance_km <= town.radius_km { -town.radius_km.sqrt() / distance_km } else { distance_km - town.radius_km }
}

fn find_minimum<'a>(
    candidates: impl Iterator<Item = Candidate<'a>>,
    compute_key: impl Fn(&Candidate) -> f32,
) -> Option<&'a Town> {
    candidates.min_by(|a, b| compute_key(a).total_cmp(&compute_key(b))).map(|candidate| candidate.town)
}
