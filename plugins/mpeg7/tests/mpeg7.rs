use photogloss_imaging::Plane;
use photogloss_imaging::testing::*;
use photogloss_mpeg7::Mpeg7;
use photogloss_sdk::{BLOCKS, Plugin};

const NAMES: [&str; 4] = ["mpeg7-colour-layout", "mpeg7-dominant-colour", "mpeg7-edge-histogram", "mpeg7-cooccurrence"];

fn blocks(descriptor: usize, picture: &Picture) -> Vec<Vec<f32>> {
    let values = describe::<Mpeg7>(NAMES[descriptor], picture);
    values.chunks(values.len() / BLOCKS).map(Vec::from).collect()
}

/// The dominant colours of a block that has an equally wide stripe of each colour.
fn dominant(colours: &[[u8; 3]]) -> Vec<f32> {
    blocks(1, &Plane::from_fn(128, 96, |x, _| colours[x % 32 * colours.len() / 32])).remove(0)
}

#[test]
fn matches_independent_implementations() {
    for (name, tolerance, expected) in references(include_str!("expected.txt")) {
        let actual = match name.strip_suffix("/distances") {
            Some(name) => {
                let descriptor = NAMES.iter().position(|&it| it == name).unwrap();
                let blocks = blocks(descriptor, &scene());
                blocks.iter().map(|block| Mpeg7::distance(descriptor, &blocks[5], block)).collect()
            }
            None if name == "mpeg7-dominant-colour/stripes" => {
                let [red, blue, black] = [[200, 30, 30], [10, 60, 220], [5, 9, 7]];
                dominant(&[red, red, blue, red, blue, black, blue, red])
            }
            None => describe::<Mpeg7>(name, &scene()),
        };
        assert_close(name, &actual, &expected, tolerance);
    }
}

#[test]
fn alike_colours_merge() {
    assert_eq!(dominant(&[[100; 3], [110; 3], [105; 3], [255, 0, 0]])[12..], [0.75, 0.25, 0.0, 0.0]);
}

#[test]
fn dominant_colours_are_compared_by_share_and_likeness() {
    let [red, green, blue] = [[255, 0, 0], [0, 255, 0], [0, 0, 255]];
    let distance = |a: &[[u8; 3]], b: &[[u8; 3]]| Mpeg7::distance(1, &dominant(a), &dominant(b));
    // The grey 27 has L* = 9.77, which is 0.488 of the way to being unlike black.
    let actual = [
        distance(&[red, green], &[green, red]),
        distance(&[red], &[blue]),
        distance(&[red, green], &[red, blue]),
        distance(&[[0; 3]], &[[27; 3]]),
    ];
    assert_close("distances", &actual, &[0.0, 2.0, 0.5, 2.0 * 0.488].map(f32::sqrt), 1e-3);
}

#[test]
fn each_kind_of_edge_fills_its_bin() {
    let squares = [[0, 200, 0, 200], [0, 0, 200, 200], [200, 100, 100, 0], [100, 200, 0, 100], [200, 0, 0, 200]];
    for (kind, square) in squares.into_iter().enumerate() {
        let picture = Plane::from_fn(128, 96, |x, y| [square[y % 2 * 2 + x % 2]; 3]);
        let expected: Vec<_> = (0..80).map(|bin| f32::from(bin % 5 == kind)).collect();
        assert_eq!(blocks(2, &picture)[0], expected);
    }
}

#[test]
fn distances_are_symmetric_and_zero_between_equals() {
    for (descriptor, name) in NAMES.into_iter().enumerate() {
        let mut blocks = blocks(descriptor, &scene());
        blocks.extend(awkward_pictures().map(|picture| self::blocks(descriptor, &picture).remove(0)));
        for a in &blocks {
            assert!(Mpeg7::distance(descriptor, a, a) < 1e-3);
            for b in &blocks {
                let (there, back) = (Mpeg7::distance(descriptor, a, b), Mpeg7::distance(descriptor, b, a));
                assert_close(name, &[there], &[back], 1e-3);
            }
        }
    }
}

#[test]
fn describes_awkward_pictures() {
    assert_sound_on_awkward_pictures::<Mpeg7>();
}
