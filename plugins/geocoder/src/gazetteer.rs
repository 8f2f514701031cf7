//! The bundled data file, in postcard format. `generator/encoding.py` writes it.

use miniz_oxide::inflate::decompress_to_vec_zlib;
use photogloss_sdk::Result;
use serde::Deserialize;

use crate::area::Area;
use crate::country::Country;
use crate::position::Position;

static DATA: &[u8] = include_bytes!("../data/gazetteer.bin");

pub struct Gazetteer(Vec<Entry>);

#[derive(Deserialize)]
struct Entry {
    /// Precise on land, and extends far into the sea.
    border: Area,
    compressed_country: &'static [u8],
    /// Decompressed on first use, so memory grows only with the countries that a library has photos of.
    #[serde(skip)]
    country: Option<Country>,
}

impl Gazetteer {
    pub fn load() -> Result<Self> {
        Ok(Self(postcard::from_bytes(DATA)?))
    }

    pub fn find_country(&mut self, position: Position) -> Result<Option<&Country>> {
        self.0.iter_mut().find(|entry| entry.border.contains(position)).map(Entry::load_country).transpose()
    }
}

impl Entry {
    fn load_country(&mut self) -> Result<&Country> {
        Ok(match &mut self.country {
            Some(country) => country,
            unloaded => {
                let bytes = decompress_to_vec_zlib(self.compressed_country)
                    .map_err(|error| format!("cannot decompress a country in the gazetteer: {error}"))?;
                unloaded.insert(postcard::from_bytes(&bytes)?)
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn town_index_agrees_with_brute_force_in_every_country() {
        let mut random = fastrand::Rng::with_seed(1);
        for entry in &mut Gazetteer::load().unwrap().0 {
            let towns = &entry.load_country().unwrap().towns;
            for _ in 0..50 {
                let Some(town) = random.choice(towns.get_all()) else { break };
                let [latitude, longitude] = [town.position.latitude, town.position.longitude]
                    .map(|degrees| f64::from(degrees) + random.f64() * 0.8 - 0.4);
                let Some(position) = Position::new(latitude, longitude) else { continue };
                let compute_distance = position.create_distance_function();
                let expected = towns.get_all().iter().filter(|town| town.is_in_range(compute_distance(town.position)));
                let actual = towns.find_candidates(position).map(|candidate| &raw const *candidate.town);
                assert!(actual.eq(expected.map(std::ptr::from_ref)), "candidates differ at {position:?}");
            }
        }
    }
}
