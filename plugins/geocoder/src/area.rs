//! Point-in-polygon tests.

use std::ops::RangeInclusive;

use serde::Deserialize;

use crate::position::{EncodedPositions, Position};

/// A multipolygon under the even-odd rule. No ring crosses the antimeridian.
#[derive(Deserialize)]
pub struct Area(Vec<Ring>);

impl Area {
    pub fn contains(&self, position: Position) -> bool {
        self.0.iter().filter(|ring| ring.contains(position)).count() % 2 == 1
    }
}

#[derive(Deserialize)]
#[serde(from = "EncodedPositions")]
struct Ring {
    latitudes: RangeInclusive<f32>,
    longitudes: RangeInclusive<f32>,
    /// The last vertex equals the first.
    vertices: Vec<Position>,
}

impl From<EncodedPositions> for Ring {
    fn from(encoded: EncodedPositions) -> Self {
        let vertices = encoded.decode();
        let compute_range = |get_coordinate: fn(&Position) -> f32| {
            let coordinates = vertices.iter().map(get_coordinate);
            coordinates.clone().fold(f32::MAX, f32::min)..=coordinates.fold(f32::MIN, f32::max)
        };
        let latitudes = compute_range(|vertex| vertex.latitude);
        let longitudes = compute_range(|vertex| vertex.longitude);
        Self { latitudes, longitudes, vertices }
    }
}

impl Ring {
    /// Counts the edges that a ray from the position to the east crosses.
    fn contains(&self, Position { latitude, longitude }: Position) -> bool {
        let crosses_ray = |[start, end]: &&[Position; 2]| {
            (start.latitude > latitude) != (end.latitude > latitude) && {
                let fraction = (latitude - start.latitude) / (end.latitude - start.latitude);
                longitude < start.longitude + fraction * (end.longitude - start.longitude)
            }
        };
        self.latitudes.contains(&latitude)
            && self.longitudes.contains(&longitude)
            && self.vertices.array_windows().filter(crosses_ray).count() % 2 == 1
    }
}
