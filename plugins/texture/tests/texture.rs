use photogloss_imaging::testing::{assert_matches_references, assert_sound_on_awkward_pictures};
use photogloss_texture::Texture;

#[test]
fn matches_independent_implementations() {
    assert_matches_references::<Texture>(include_str!("expected.txt"));
}

#[test]
fn describes_awkward_pictures() {
    assert_sound_on_awkward_pictures::<Texture>();
}
