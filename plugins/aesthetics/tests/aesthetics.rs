use photogloss_aesthetics::Aesthetics;
use photogloss_imaging::Plane;
use photogloss_imaging::testing::*;

#[test]
fn matches_independent_implementations() {
    assert_matches_references::<Aesthetics>(include_str!("expected.txt"));
}

#[test]
fn describes_awkward_pictures() {
    assert_sound_on_awkward_pictures::<Aesthetics>();
}

#[test]
fn hues_fit_the_templates_that_hold_them() {
    let disharmony = |colours: &[[u8; 3]]| {
        describe::<Aesthetics>("aesthetics-harmony", &Plane::from_fn(colours.len(), 1, |x, _| colours[x]))
    };
    let [red, cyan, green, blue] = [[255, 0, 0], [0, 255, 255], [0, 255, 0], [0, 0, 255]];
    assert_eq!(disharmony(&[red]), [0.0; 8]);
    assert_eq!(disharmony(&[[0; 3], [128; 3], [255; 3]]), [0.0; 8]);
    // Opposite hues lie half a turn apart. A template leaves half of the pixels off by what it cannot span of that.
    let spans = [0.05, 0.26, 0.385, 0.385, 0.5, 0.5, 0.5, 0.5];
    assert_close("opposites", &disharmony(&[red, cyan]), &spans.map(|span| (0.5 - span) / 2.0), 1e-3);
    assert!(disharmony(&[red, green, blue]).iter().all(|&distance| distance > 0.0));
}

#[test]
fn only_oblique_lines_are_dynamic() {
    for (right, down, expected) in [(1, 1, [1.0, 0.0, 0.0]), (0, 1, [0.0, 1.0, 0.0]), (1, 0, [0.0, 0.0, 1.0])] {
        let stripes = drawing(96, 96, |x, y| (x * right + y * down) / 12 % 2 == 0);
        assert_close("shares", &describe::<Aesthetics>("aesthetics-dynamism", &stripes), &expected, 0.01);
    }
}
