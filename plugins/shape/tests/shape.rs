use photogloss_imaging::testing::{assert_matches_references, assert_sound_on_awkward_pictures, describe, drawing};
use photogloss_shape::Shape;

#[test]
fn matches_independent_implementations() {
    assert_matches_references::<Shape>(include_str!("expected.txt"));
}

#[test]
fn describes_awkward_pictures() {
    assert_sound_on_awkward_pictures::<Shape>();
}

#[test]
fn a_long_edge_fills_the_bin_of_its_orientation() {
    let longest = 5 * 16;
    for (orientation, right, down) in [(0, 1, 0), (4, 1, 1), (8, 0, 1), (12, -1, 1)] {
        let picture = drawing(100, 100, |x, y| (x as i32 - 50) * right + (y as i32 - 50) * down > 0);
        let share = describe::<Shape>("shape-lines", &picture)[longest + orientation];
        assert!(share > 0.95, "orientation {orientation} has {share}");
    }
}
