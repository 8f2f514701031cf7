//! Offline reverse geocoding: the district, city, region and country of a photo's position.

mod area;
mod country;
mod gazetteer;
mod names;
mod position;
mod towns;

use std::ffi::CStr;

use photogloss_sdk::{Descriptor, Features, Finding, Host, Input, Photo, Plugin, Result, Scope};

use gazetteer::Gazetteer;
use names::Names;
use position::Position;

pub struct Geocoder {
    /// Loaded for the first photo that has a position.
    gazetteer: Option<Gazetteer>,
}

photogloss_sdk::export!(Geocoder, photogloss_plugin_geocoder);

impl Plugin for Geocoder {
    const NAME: &'static CStr = c"geocoder";

    fn open(_: &mut Host) -> Result<Self> {
        Ok(Self { gazetteer: None })
    }

    fn descriptors(&self) -> Vec<Descriptor> {
        vec![Descriptor::with_scope("location", Input::Capture, Scope::Attributes)]
    }

    fn describe(&mut self, photo: &Photo, features: &mut Features) -> Result<()> {
        let Some(position) = Position::new(photo.capture.latitude, photo.capture.longitude) else { return Ok(()) };
        let gazetteer = match &mut self.gazetteer {
            Some(gazetteer) => gazetteer,
            unloaded => unloaded.insert(Gazetteer::load()?),
        };
        let Some(location) = gazetteer.find_country(position)?.and_then(|country| country.find_location(position))
        else {
            return Ok(());
        };
        let attributes = [
            ("district", location.district.map(Names::get_primary)),
            ("city", location.city.map(Names::get_primary)),
            ("admin_region", location.region.map(Names::get_primary)),
            ("country", Some(location.country.get_primary())),
            ("city_aliases", location.city.and_then(Names::get_aliases)),
            ("admin_region_aliases", location.region.and_then(Names::get_aliases)),
            ("country_aliases", location.country.get_aliases()),
        ];
        for (name, text) in attributes {
            if let Some(text) = text {
                features.add(0, Finding::TextAttribute { name: name.into(), text: text.into() });
            }
        }
        Ok(())
    }
}
