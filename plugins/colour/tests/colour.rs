use photogloss_colour::Colour;
use photogloss_imaging::testing::{assert_matches_references, assert_sound_on_awkward_pictures};

#[test]
fn matches_independent_implementations() {
    assert_matches_references::<Colour>(include_str!("expected.txt"));
}

#[test]
fn describes_awkward_pictures() {
    assert_sound_on_awkward_pictures::<Colour>();
}
