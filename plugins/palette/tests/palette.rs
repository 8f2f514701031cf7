use photogloss_imaging::Plane;
use photogloss_imaging::testing::{Picture, awkward_pictures};
use photogloss_palette::Palette;
use photogloss_sdk::{Features, Finding, Photo, Plugin};

const RED: [u8; 3] = [210, 30, 35];
const YELLOW: [u8; 3] = [245, 220, 40];
const BLUE: [u8; 3] = [50, 110, 210];
const BROWN: [u8; 3] = [120, 80, 50];
const WHITE: [u8; 3] = [245, 245, 245];
/// In no colour class.
const BEIGE: [u8; 3] = [215, 195, 165];

fn compute_tags(picture: &Picture) -> Vec<(String, f32)> {
    let photo = Photo { pixels: &picture.values, width: picture.width, height: picture.height, ..Photo::default() };
    let mut features = Features::new(1);
    Palette.describe(&photo, &mut features).unwrap();
    let read_tag = |(_, finding)| match finding {
        Finding::Tag { name, confidence, rect: None } => (name, confidence),
        other => panic!("expected a tag without a box, got {other:?}"),
    };
    features.findings.into_iter().map(read_tag).collect()
}

fn list_tag_names(draw_pixel: impl Fn(usize, usize) -> [u8; 3]) -> Vec<String> {
    compute_tags(&Plane::from_fn(100, 100, draw_pixel)).into_iter().map(|(name, _)| name).collect()
}

/// Tags a 100 × 100 image with a square of `side` pixels whose top left is at (`offset`, `offset`).
fn tag_square(colour: [u8; 3], offset: usize, side: usize, background: [u8; 3]) -> Vec<String> {
    let range = offset..offset + side;
    list_tag_names(|x, y| if range.contains(&x) && range.contains(&y) { colour } else { background })
}

#[test]
fn names_each_dominant_colour() {
    for (colour, expected) in [
        (RED, "red color"),
        ([245, 130, 20], "orange color"),
        (YELLOW, "yellow color"),
        ([70, 140, 50], "green color"),
        (BLUE, "blue color"),
        ([130, 50, 180], "purple color"),
        ([250, 130, 190], "pink color"),
        (BROWN, "brown color"),
        (WHITE, "white color"),
        ([10, 10, 12], "black color"),
        ([120, 120, 122], "gray color"),
    ] {
        assert_eq!(tag_square(colour, 5, 90, BEIGE), [expected]);
    }
}

#[test]
fn ambiguous_colours_get_no_tag() {
    for colour in [BEIGE, [30, 170, 165], [128, 122, 40], [235, 180, 150]] {
        assert!(tag_square(colour, 5, 90, [0; 3]).is_empty(), "{colour:?}");
    }
}

#[test]
fn blank_image_with_colour_noise_gets_no_tag() {
    for colour in [[0; 3], [128; 3], WHITE, BLUE] {
        let add_noise = |x: usize, y: usize| {
            std::array::from_fn(|channel| colour[channel].saturating_add(((x * 7 + y * 3 + channel * 11) % 24) as u8))
        };
        assert!(list_tag_names(add_noise).is_empty(), "{colour:?}");
    }
}

#[test]
fn centre_outweighs_corner() {
    assert_eq!(tag_square(RED, 32, 36, BEIGE), ["red color"]);
    assert!(tag_square(RED, 0, 36, BEIGE).is_empty());
}

#[test]
fn reports_at_most_two_colours() {
    let names = list_tag_names(|x, _| match x {
        0..22 => YELLOW,
        22..52 => RED,
        _ => BLUE,
    });
    assert_eq!(names, ["red color", "blue color"]);
}

#[test]
fn white_and_brown_must_dominate() {
    assert!(tag_square(WHITE, 25, 50, BEIGE).is_empty());
    // The weighted share is 0.66, and the unweighted share is 0.49.
    assert!(tag_square(BROWN, 15, 70, BEIGE).is_empty());
}

#[test]
fn confidence_rises_with_share() {
    let [small, large] =
        [40, 90].map(|width| compute_tags(&Plane::from_fn(100, 100, |x, _| if x < width { RED } else { BEIGE }))[0].1);
    assert!(small < large, "{small} is not below {large}");
}

#[test]
fn monochrome_photo_is_black_and_white_unless_it_has_a_coloured_detail() {
    let draw_gradient = |x: usize, y: usize| [(x + y + 20) as u8, (x + y + 22) as u8, (x + y + 25) as u8];
    assert_eq!(list_tag_names(draw_gradient), ["black and white"]);
    assert_eq!(list_tag_names(|x, y| if x < 10 && y < 10 { RED } else { draw_gradient(x, y) }), ["gray color"]);
}

#[test]
fn neutral_document_night_shot_and_flat_image_get_no_tag() {
    assert!(list_tag_names(|_, y| if y % 5 == 0 { [60; 3] } else { WHITE }).is_empty());
    assert!(tag_square([220; 3], 30, 45, [8; 3]).is_empty());
    assert!(list_tag_names(|x, _| [110 + (x / 4) as u8; 3]).is_empty());
}

#[test]
fn tags_are_annotations_at_any_image_size() {
    for picture in awkward_pictures() {
        let tags = compute_tags(&picture);
        assert!(tags.len() <= 2 && tags.iter().all(|(_, confidence)| (0.5..=1.0).contains(confidence)), "{tags:?}");
    }
    assert_eq!(compute_tags(&Plane::from_fn(2, 1, |x, _| [BLUE, BEIGE][x]))[0].0, "blue color");
}
