use std::collections::BTreeMap;

use photogloss_geocoder::Geocoder;
use photogloss_sdk::{Capture, Features, Finding, Host, Photo, Plugin};

type Attributes = BTreeMap<String, String>;

fn open_geocoder() -> Geocoder {
    Geocoder::open(&mut Host { cache_dir: "".into(), settings: BTreeMap::new() }).unwrap()
}

fn describe_position(geocoder: &mut Geocoder, latitude: f64, longitude: f64) -> Attributes {
    let capture = Capture { latitude, longitude, ..Capture::default() };
    let mut features = Features::new(1);
    geocoder.describe(&Photo { capture, ..Photo::default() }, &mut features).unwrap();
    let extract_attribute = |(_, finding)| match finding {
        Finding::TextAttribute { name, text } => (name, text),
        other => panic!("{other:?} is not a text attribute"),
    };
    features.findings.into_iter().map(extract_attribute).collect()
}

/// Each case is a latitude, a longitude, and the values of `names` joined by `/`. A missing value is `-`.
#[track_caller]
fn assert_attributes(names: &[&str], cases: &[(f64, f64, &str)]) {
    let mut geocoder = open_geocoder();
    for &(latitude, longitude, expected) in cases {
        let attributes = describe_position(&mut geocoder, latitude, longitude);
        let values: Vec<_> = names.iter().map(|&name| attributes.get(name).map_or("-", String::as_str)).collect();
        assert_eq!(values.join("/"), expected, "at {latitude}, {longitude}");
    }
}

#[test]
fn suburb_gives_its_city() {
    let cases = [
        (48.165, 11.586, "Munich"),      // Schwabing
        (35.6595, 139.7005, "Tokyo"),    // Shibuya
        (48.8867, 2.3431, "Paris"),      // Montmartre
        (38.6916, -9.216, "Lisbon"),     // Belém
        (-37.868, 144.975, "Melbourne"), // St Kilda
        (31.24, 121.5, "Shanghai"),      // Pudong
    ];
    assert_attributes(&["city"], &cases);
}

#[test]
fn suburb_is_reported_as_district() {
    let cases = [
        (40.678, -73.944, "Brooklyn/New York City"),
        (51.541, -0.146, "Camden Town/London"),
        (34.1016, -118.34, "Hollywood/Los Angeles"),
        (-33.891, 151.277, "Bondi Beach/Sydney"),
    ];
    assert_attributes(&["district", "city"], &cases);
}

#[test]
fn separate_town_is_not_a_district() {
    let cases = [
        (52.4042, 13.0385, "-/Potsdam"),
        (48.26, 11.434, "-/Dachau"),
        (48.9356, 2.3598, "-/Saint-Denis"),
        (34.0696, -118.403, "-/Beverly Hills"),
        (40.931, -73.899, "-/Yonkers"),
    ];
    assert_attributes(&["district", "city"], &cases);
}

#[test]
fn city_is_on_same_side_of_country_border() {
    let cases = [
        (48.573, 7.815, "Kehl/Germany"),
        (48.573, 7.795, "Strasbourg/France"),
        (47.578, 7.592, "Basel/Switzerland"),
        (47.594, 7.62, "Weil am Rhein/Germany"),
        (47.66, 9.175, "Konstanz/Germany"),
        (47.65, 9.175, "Kreuzlingen/Switzerland"),
        (31.757, -106.488, "El Paso/United States"),
        (31.739, -106.487, "Ciudad Juárez/Mexico"),
        (42.329, -83.04, "Detroit/United States"),
        (42.317, -83.039, "Windsor/Canada"),
        (41.9022, 12.4539, "Vatican City/Vatican"),
        (41.9031, 12.4663, "Rome/Italy"),
        (43.7393, 7.428, "Monaco/Monaco"),
        (1.437, 103.786, "Singapore/Singapore"),
        (1.462, 103.764, "Johor Bahru/Malaysia"),
    ];
    assert_attributes(&["city", "country"], &cases);
}

#[test]
fn city_is_on_same_side_of_region_border() {
    let cases = [
        (40.744, -74.032, "Hoboken/New Jersey"),
        (38.88, -77.1, "Arlington/Virginia"),
        (48.392, 10.005, "Neu-Ulm/Bavaria"),
    ];
    assert_attributes(&["city", "admin_region"], &cases);
}

#[test]
fn land_is_found_at_antimeridian_and_south_pole() {
    let cases = [
        (-16.8, 180.0, "Northern/Fiji"),
        (-16.8, -179.95, "Northern/Fiji"),
        (-16.9, 179.95, "Northern/Fiji"),
        (67.0, 180.0, "Chukotka/Russia"),
        (67.0, -180.0, "Chukotka/Russia"),
        (-90.0, 0.0, "-/Antarctica"),
    ];
    assert_attributes(&["admin_region", "country"], &cases);
}

#[test]
fn sea_gives_no_location() {
    // The North Pole, the position of a camera without a fix, 11 km off Brighton, and the Strait of Dover.
    let cases = [(90.0, 0.0, "-/-"), (0.0, 0.0, "-/-"), (50.72, -0.14, "-/-"), (51.0, 1.45, "-/-")];
    assert_attributes(&["city", "country"], &cases);
}

#[test]
fn pier_or_small_island_gives_its_town() {
    let cases = [(50.815, -0.137, "Brighton"), (37.8267, -122.423, "San Francisco"), (54.18, 7.885, "Helgoland")];
    assert_attributes(&["city"], &cases);
}

#[test]
fn wilderness_gives_no_city() {
    let cases = [(64.0, -150.0, "-/Alaska/United States"), (-24.0, 131.0, "-/Northern Territory/Australia")];
    assert_attributes(&["city", "admin_region", "country"], &cases);
}

#[test]
fn aliases_have_local_short_and_foreign_names() {
    let cases: [(f64, f64, &[&str]); 7] = [
        (48.137, 11.575, &["München", "Muenchen", "Bayern", "Deutschland"]),
        (35.68, 139.76, &["東京", "日本"]),
        (35.01, 135.76, &["京都"]),
        (55.75, 37.62, &["Москва"]),
        (40.758, -73.985, &["New York", "NYC", "USA"]),
        (51.5, -0.127, &["Londres", "UK"]),
        (38.71, -9.14, &["Lisboa", "Lissabon", "Lisbonne"]),
    ];
    let mut geocoder = open_geocoder();
    for (latitude, longitude, expected_aliases) in cases {
        let mut attributes = describe_position(&mut geocoder, latitude, longitude);
        attributes.retain(|name, _| name.ends_with("_aliases"));
        let aliases: Vec<_> = attributes.values().flat_map(|text| text.split('|')).collect();
        assert!(expected_aliases.iter().all(|alias| aliases.contains(alias)), "{aliases:?} lacks {expected_aliases:?}");
        assert!(!aliases.contains(&"MUC") && !aliases.contains(&"Big Apple"), "{aliases:?}");
        assert!(attributes.values().map(String::len).sum::<usize>() <= 300, "{aliases:?} exceeds 300 bytes");
    }
}

#[test]
fn invalid_position_gives_no_attributes() {
    let mut geocoder = open_geocoder();
    for invalid in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, f64::MAX, -180.001, 371.575] {
        assert_eq!(describe_position(&mut geocoder, invalid, 11.575), Attributes::new());
        assert_eq!(describe_position(&mut geocoder, 67.0, invalid), Attributes::new());
    }
}

#[test]
fn random_position_gives_consistent_attributes() {
    let (mut geocoder, mut random) = (open_geocoder(), fastrand::Rng::with_seed(1));
    let mut city_count = 0;
    for _ in 0..50_000 {
        let [latitude, longitude] = [100.0, 200.0].map(|limit| match random.u8(..10) {
            0 => f64::from_bits(random.u64(..)),
            _ => (random.f64() * 2.0 - 1.0) * limit,
        });
        let attributes = describe_position(&mut geocoder, latitude, longitude);
        let context = format!("{attributes:?} at {latitude}, {longitude}");
        assert!(attributes.is_empty() || attributes.contains_key("country"), "{context}");
        assert!(attributes.values().all(|text| !text.is_empty()), "{context}");
        if let Some(district) = attributes.get("district") {
            assert!(attributes.get("city").is_some_and(|city| city != district), "{context}");
        }
        city_count += usize::from(attributes.contains_key("city"));
    }
    assert!(city_count > 500, "only {city_count} positions have a city");
}
