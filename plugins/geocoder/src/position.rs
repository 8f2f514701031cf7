//! Coordinates, their encoding, and short distances.

use serde::Deserialize;

pub const KM_PER_DEGREE: f32 = 111.2;
/// In degrees. Polygons end at the poles and the antimeridian, and a point on an edge may test as outside.
const EDGE_MARGIN: f32 = 0.001;

/// In degrees.
#[derive(Clone, Copy, Debug)]
pub struct Position {
    pub latitude: f32,
    pub longitude: f32,
}

impl Position {
    /// Returns `None` if a coordinate is NaN or out of range.
    pub fn new(latitude: f64, longitude: f64) -> Option<Self> {
        let clamp_coordinate = |degrees: f64, limit: f32| {
            (degrees.abs() <= limit.into()).then(|| (degrees as f32).clamp(EDGE_MARGIN - limit, limit - EDGE_MARGIN))
        };
        Some(Self { latitude: clamp_coordinate(latitude, 90.0)?, longitude: clamp_coordinate(longitude, 180.0)? })
    }

    /// Returns a function that gives the distance from `self` in km, in an equirectangular projection centred on it.
    pub fn create_distance_function(self) -> impl Fn(Self) -> f32 {
        let longitude_scale = self.latitude.to_radians().cos();
        move |other| {
            let longitude_difference = (other.longitude - self.longitude).abs();
            let east = longitude_difference.min(360.0 - longitude_difference) * longitude_scale;
            let north = other.latitude - self.latitude;
            (east * east + north * north).sqrt() * KM_PER_DEGREE
        }
    }
}

/// Fixed-point coordinates, each as the difference from its predecessor.
#[derive(Deserialize)]
pub struct EncodedPositions {
    units_per_degree: u16,
    latitude_deltas: Vec<i32>,
    longitude_deltas: Vec<i32>,
}

impl EncodedPositions {
    pub fn decode(self) -> Vec<Position> {
        let convert_to_degrees = |units: i32| units as f32 / f32::from(self.units_per_degree);
        let (mut latitude, mut longitude) = (0, 0);
        let apply_deltas = |(latitude_delta, longitude_delta)| {
            latitude += latitude_delta;
            longitude += longitude_delta;
            Position { latitude: convert_to_degrees(latitude), longitude: convert_to_degrees(longitude) }
        };
        self.latitude_deltas.iter().zip(&self.longitude_deltas).map(apply_deltas).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn distance_wraps_at_antimeridian() {
        let [west, east] = [179.9, -179.9].map(|longitude| Position::new(60.0, longitude).unwrap());
        let distance_km = west.create_distance_function()(east);
        assert!((distance_km - 11.12).abs() < 0.01, "distance is {distance_km} km");
    }
}
