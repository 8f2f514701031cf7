use photogloss_capture::CapturePlugin;
use photogloss_sdk::{Capture, Features, Host, Photo, Plugin, Result};

fn open(southern: &str) -> Result<CapturePlugin> {
    CapturePlugin::open(&mut Host { cache_dir: "".into(), settings: [("southern".into(), southern.into())].into() })
}

fn describe_with(mut plugin: CapturePlugin, capture: Capture) -> Option<Vec<f32>> {
    let mut features = Features::new(1);
    plugin.describe(&Photo { capture, ..Photo::default() }, &mut features).unwrap();
    features.values.remove(&0).inspect(|vector| assert_eq!(vector.len(), plugin.descriptors()[0].dimension))
}

fn describe(capture: Capture) -> Option<Vec<f32>> {
    describe_with(open("false").unwrap(), capture)
}

macro_rules! vector {
    ($($field:ident: $value:expr),*) => { describe(Capture { $($field: $value,)* ..Capture::default() }).unwrap() };
}

#[track_caller]
fn assert_near(got: &[f32], expected: &[f32]) {
    assert_eq!(got.len(), expected.len());
    assert!(got.iter().zip(expected).all(|(a, b)| (a - b).abs() < 0.02), "{got:?} is not {expected:?}");
}

#[test]
fn hours_lie_on_a_circle() {
    assert_near(&vector!(hour: 12.0)[..2], &[1.0, 0.0]);
    assert_near(&vector!(hour: 18.0)[..2], &[0.0, 1.0]);
    assert_near(&vector!(hour: 23.99), &vector!(hour: 0.01));
}

#[test]
fn seasons_follow_the_hemisphere() {
    let season = |day, latitude| vector!(day_of_year: day, latitude: latitude, longitude: 20.0)[2..4].to_vec();
    assert_near(&season(172.0, 50.0), &[1.0, 0.0]);
    assert_near(&season(263.0, 50.0), &[0.0, 1.0]);
    assert_near(&season(172.0, -34.0), &[-1.0, 0.0]);
    assert_near(&season(355.0, -34.0), &[1.0, 0.0]);
    assert_near(&season(172.0, 0.1), &season(172.0, -0.1));
    assert_near(&season(366.0, 50.0), &season(1.0, 50.0));
}

#[test]
fn a_setting_gives_the_hemisphere_of_photos_without_a_position() {
    let june = Capture { day_of_year: 172.0, ..Capture::default() };
    let summer = |southern, capture| describe_with(open(southern).unwrap(), capture).unwrap()[2];
    let in_europe = Capture { latitude: 50.0, longitude: 8.0, ..june };
    assert_near(&[summer("false", june), summer("true", june), summer("true", in_europe)], &[1.0, -1.0, 1.0]);
    assert_ne!(open("true").unwrap().descriptors(), open("false").unwrap().descriptors());
    assert!(open("maybe").err().unwrap().to_string().contains("southern = maybe"));
}

#[test]
fn places_lie_on_a_sphere() {
    assert_near(&vector!(latitude: 0.0, longitude: 90.0)[4..7], &[0.0, 1.0, 0.0]);
    assert_near(&vector!(latitude: -30.0, longitude: 0.0)[4..7], &[0.866, 0.0, -0.5]);
    assert_near(&vector!(latitude: -17.0, longitude: 179.9), &vector!(latitude: -17.0, longitude: -179.9));
}

#[test]
fn settings_are_in_stops() {
    let got = vector!(exposure_seconds: 0.002, f_number: 8.0, iso: 100.0, flash: 1.0, focal_length_mm: 72.0);
    assert_near(&got[7..], &[-2.0, 2.0, -1.0, 5.0, 1.0, 2.0]);
}

#[test]
fn equivalent_exposures_have_one_brightness() {
    let slow = vector!(exposure_seconds: 0.01, f_number: 16.0, iso: 100.0);
    let fast = vector!(exposure_seconds: 0.01 / 64.0, f_number: 4.0, iso: 400.0);
    assert_near(&slow[10..11], &fast[10..11]);
}

#[test]
fn unknown_parts_are_zero() {
    assert_near(&vector!(flash: 0.0, iso: 400.0), &[0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, -1.0, 0.0]);
}

#[test]
fn nothing_known_gives_no_vector() {
    assert_eq!(describe(Capture::default()), None);
    let nonsense = Capture {
        hour: 25.0,
        day_of_year: 0.0,
        latitude: 0.0,
        longitude: 0.0,
        exposure_seconds: 0.0,
        f_number: -2.0,
        iso: f64::INFINITY,
        flash: 7.0,
        focal_length_mm: 0.0,
    };
    assert_eq!(describe(nonsense), None);
}
