//! An edit keeps its labels; another photo at the same path does not inherit them.

use std::fs;

use image::imageops::{flip_horizontal, grayscale, rotate90, rotate180};
use image::{DynamicImage, RgbImage};

use crate::support::Library;
use crate::support::photo::{build_xmp, embed_xmp};
use crate::support::scene::*;

const LABELS_QUERY: &str = "SELECT path, concept, present, block FROM labels ORDER BY 1, 2, 4";

#[test]
fn edits_keep_labels() {
    type Edit = fn(&RgbImage) -> RgbImage;
    let edits: [(&str, Edit); 9] = [
        ("brightened", |image| brighten_image(image, 30)),
        ("cropped", |image| crop_image(image, [70, 20, 220, 170])),
        ("cropped and rotated", |image| rotate90(&crop_image(image, [0, 30, 260, 200]))),
        ("grey", |image| DynamicImage::from(grayscale(image)).into_rgb8()),
        ("mirrored", flip_horizontal),
        ("resized", shrink_image),
        ("saved again", RgbImage::clone),
        ("square", |image| crop_image(image, [10, 0, 240, 240])),
        ("upside down", rotate180),
    ];
    let library = Library::new();
    let names: Vec<String> = edits.iter().map(|(name, _)| format!("{name}.jpg")).collect();
    names.iter().zip(0..).for_each(|(name, seed)| drop(library.add_photo(name, &draw_scene(seed))));
    library.index_photos();
    library.label_photos("mine", &names, &[]);
    for (name, (_, edit)) in names.iter().zip(edits) {
        library.add_photo(name, &edit(&image::open(library.resolve_path(name)).unwrap().into_rgb8()));
    }
    library.index_photos();
    assert_eq!(library.query_value::<i64>("SELECT count(*) FROM labels"), 9, "{:?}", library.query_rows(LABELS_QUERY));
}

#[test]
fn different_photo_at_same_path_inherits_no_labels() {
    let cases = [
        ("cp ../other.jpg 1.jpg", &[][..]),
        ("rm 1.jpg; cp ../other.jpg 1.jpg", &[]),
        ("mv 1.jpg kept.jpg; cp ../other.jpg 1.jpg", &["kept.jpg|mine|1|"]),
        ("mv 2.jpg 3.jpg; mv 1.jpg 2.jpg; cp ../other.jpg 1.jpg", &["2.jpg|mine|1|"]),
        ("mv 1.jpg 0.jpg; mv 2.jpg 1.jpg", &["0.jpg|mine|1|"]),
    ];
    for (script, expected) in cases {
        let library = Library::new();
        ["1.jpg", "2.jpg", "../other.jpg"]
            .iter()
            .zip(0..)
            .for_each(|(name, seed)| drop(library.add_photo(name, &draw_scene(seed))));
        library.index_photos();
        library.run_command(&["label", "mine", "1.jpg"]);
        library.run_shell_script(&format!("cd photos; {script}"));
        library.index_photos();
        assert_eq!(library.query_rows(LABELS_QUERY), expected, "{script}");
    }
}

#[test]
fn next_burst_frame_inherits_no_labels() {
    let library = Library::new();
    let save_frame = |offset, time| {
        let path = library.add_photo("a.jpg", &crop_image(&draw_scene(1), [offset, offset, 250, 180]));
        let packet = build_xmp(&[], Some("2020-05-17"), "").replace("12:00:00", time);
        fs::write(&path, embed_xmp(&fs::read(&path).unwrap(), &packet)).unwrap();
        library.index_photos();
    };
    save_frame(0, "12:00:00");
    library.run_command(&["label", "mine", "a.jpg"]);
    save_frame(15, "12:00:02");
    assert!(library.query_rows(LABELS_QUERY).is_empty());
}

#[test]
fn block_labels_are_transformed_by_rotation_and_crop() {
    let library = Library::new();
    library.add_photo("a.png", &draw_scene(1));
    library.index_photos();
    library.run_command(&["label", "corner", "--blocks", "0", "a.png"]);
    library.run_command(&["label", "corner", "--no", "--blocks", "7", "a.png"]);
    let rotated = rotate90(&draw_scene(1));
    library.add_photo("a.png", &rotated);
    library.index_photos();
    assert_eq!(library.query_rows(LABELS_QUERY), ["a.png|corner|1|3", "a.png|corner|0|14"]);
    library.add_photo("a.png", &crop_image(&rotated, [72, 0, 168, 224]));
    library.index_photos();
    assert_eq!(library.query_rows(LABELS_QUERY), ["a.png|corner|1|3"]);
}

#[test]
fn reverting_edit_keeps_later_labels() {
    let library = Library::new();
    library.add_photo("a.png", &draw_scene(1));
    library.index_photos();
    library.run_command(&["label", "before", "a.png"]);
    library.add_photo("a.png", &crop_image(&draw_scene(1), [40, 30, 240, 180]));
    library.run_command(&["label", "after", "a.png"]);
    library.add_photo("a.png", &draw_scene(1));
    library.index_photos();
    assert_eq!(library.query_rows(LABELS_QUERY), ["a.png|after|1|", "a.png|before|1|"]);
}

#[test]
fn labels_survive_decoder_change() {
    let library = Library::new();
    library.add_photo("a.png", &draw_scene(1));
    library.index_photos();
    library.run_command(&["label", "mine", "a.png"]);
    for sql in [
        "UPDATE picture SET pixel_hash = zeroblob(16)",
        "UPDATE signature SET luma = zeroblob(1024)",
        "UPDATE content SET decoding_variant = 99",
    ] {
        library.query_rows(sql);
    }
    fs::rename(library.resolve_path("a.png"), library.resolve_path("b.png")).unwrap();
    library.index_photos();
    assert_eq!((library.query_rows(LABELS_QUERY), library.count_toy_extractions()), (vec!["b.png|mine|1|".into()], 2));
}
