//! What is found in a video's frames, and when.

use std::fs;

use image::{Rgb, RgbImage, imageops};

use crate::support::photo::*;
use crate::support::scene::draw_scene;
use crate::support::video::draw_subject;
use crate::support::{Library, compile_shared_library};

fn install_face_plugin(library: &Library) {
    library.install_plugin("faces.so", &compile_shared_library(include_str!("../support/toy_faces.c"), &[]));
}

/// Returns the offset of the only hit.
fn find_offset(library: &Library, arguments: &[&str]) -> f64 {
    let hits = library.run_json_command(&[&["search"], arguments].concat());
    assert_eq!(hits.len(), 1, "{arguments:?}: {hits:?}");
    hits[0]["video_offset_seconds"].as_f64().unwrap()
}

#[test]
fn annotations_and_hits_have_the_offset_of_their_scene() {
    let library = Library::new();
    library.add_video("clip.mp4", &[draw_subject(RED, 1), draw_subject(GREEN, 2), draw_subject(BLUE, 3)], 10, &[]);
    library.add_photos("grey", 5, |seed| draw_plain(GREY, seed));
    library.add_photo("yellow.png", &draw_plain(YELLOW, 1));
    library.index_photos();
    assert_eq!(
        library.query_rows(
            "SELECT concept, CAST(video_offset_seconds / 10 AS INTEGER) FROM annotations
             WHERE concept IN ('tomato', 'crocodile', 'whale', 'banana') ORDER BY 2"
        ),
        ["banana|", "tomato|0", "crocodile|1", "whale|2"]
    );
    for arguments in [
        &["whale"][..],
        &["concept:whale type:video"],
        &["--concept", "whale", "--limit", "1"],
        &["--no-threshold", "whale", "--limit", "1"],
    ] {
        assert!((20.0..30.0).contains(&find_offset(&library, arguments)), "{arguments:?}");
    }
    library.assert_matches("banana", &["yellow.png"]);
    library.assert_matches("type:video", &["clip.mp4"]);
    library.assert_matches("whale type:photo", &[]);
    assert!(library.run_command(&["search", "crocodile"]).contains("at 0:1"));
    assert!(library.run_command(&["show", "clip.mp4"]).contains("320 × 240, video of 0:30"));
    let explanation = &library.run_json_command(&["show", "clip.mp4", "--concept", "crocodile"])[0];
    assert!((10.0..20.0).contains(&explanation["video_offset_seconds"].as_f64().unwrap()), "{explanation}");

    library.run_command(&["label", "whale", "clip.mp4", "--no"]);
    library.assert_matches("whale", &[]);
}

#[test]
fn black_blurred_and_repeated_frames_are_not_described() {
    let library = Library::new();
    let (black, blurred) = (RgbImage::new(320, 240), imageops::fast_blur(&draw_scene(3), 8.0));
    library.add_video("clip.mkv", &[black.clone(), draw_scene(1), draw_scene(2), blurred, draw_scene(1)], 10, &[]);
    library.add_video("black.mkv", &[black], 10, &[]);
    library.index_photos();
    let list_scenes = |name: &str| {
        let offsets = library.run_json_command(&["show", name]).remove(0)["frame_offsets"].take();
        Vec::from_iter(offsets.as_array().unwrap().iter().map(|offset| offset.as_f64().unwrap() as u32 / 10))
    };
    assert_eq!((list_scenes("clip.mkv"), list_scenes("black.mkv")), (vec![1, 2], vec![0]));
    assert_eq!(library.count_toy_extractions(), 3);
}

#[test]
fn slideshow_with_one_frame_for_each_scene_has_the_right_offsets() {
    let library = Library::new();
    let scenes = [draw_subject(RED, 1), draw_subject(GREEN, 2), draw_subject(BLUE, 3), draw_subject(GREY, 4)];
    library.add_video("slides.mkv", &scenes, 30, &["-vf", "null"]);
    library.index_photos();
    assert_eq!(["tomato", "crocodile", "whale"].map(|word| find_offset(&library, &[word]) as u32 / 30), [0, 1, 2]);
}

#[test]
fn frames_are_upright_and_tone_mapped() {
    let library = Library::new();
    install_face_plugin(&library);
    let mut image = draw_plain(GREY, 1);
    imageops::replace(&mut image, &RgbImage::from_pixel(16, 12, Rgb([40, 200, 0])), 0, 0);
    library.add_video("plain.mp4", &[image], 2, &[]);
    // The track's matrix, from the identity to a quarter turn clockwise.
    let encode_matrix = |values: [i32; 9]| values.map(i32::to_be_bytes).concat();
    let mut bytes = fs::read(library.resolve_path("plain.mp4")).unwrap();
    let identity = encode_matrix([1 << 16, 0, 0, 0, 1 << 16, 0, 0, 0, 1 << 30]);
    let start = bytes.windows(36).rposition(|window| window == identity).unwrap();
    bytes[start..start + 36].copy_from_slice(&encode_matrix([0, 1 << 16, 0, -1 << 16, 0, 0, 0, 0, 1 << 30]));
    fs::write(library.resolve_path("rotated.mp4"), bytes).unwrap();
    // ITU-R BT.2100's signals for `RED` at a reference white of 203 cd/m².
    let hdr_options = ["-color_primaries", "bt2020", "-color_trc", "smpte2084"];
    library.add_video("hdr.mp4", &[RgbImage::from_pixel(64, 48, Rgb([128, 82, 69]))], 2, &hdr_options);
    library.index_photos();

    assert_eq!(library.query_rows("SELECT width, height FROM photos WHERE path LIKE '%/rotated.mp4'"), ["48|64"]);
    assert_eq!(
        library.query_rows("SELECT path, y, height FROM regions WHERE descriptor = 'faces' AND x = 0.75 ORDER BY 1"),
        ["rotated.mp4|0|0.25"]
    );
    assert_eq!(library.list_annotated_photos("tomato"), ["hdr.mp4"]);
}

#[test]
fn concept_is_taught_by_videos_and_found_in_others() {
    let library = Library::new();
    library.add_photos("grey", 30, |seed| draw_plain(GREY, seed));
    // The subject is never in the first frame, whose colour some photos have.
    for (index, colour) in [RED, GREEN, BLUE, YELLOW].into_iter().enumerate() {
        let scenes = [draw_subject(colour, index as u64), draw_subject(PURPLE, 10 + index as u64)];
        library.add_video(&format!("{index}.mp4"), &scenes, 5, &[]);
        library.add_photos(&format!("other{index}-"), 3, |seed| draw_plain(colour, seed));
    }
    library.add_photos("purple", 2, |seed| draw_subject(PURPLE, seed));
    library.index_photos();
    library.run_command(&["label", "zork", "0.mp4", "1.mp4", "2.mp4"]);
    library.run_command(&["concepts", "propagation", "zork", "on"]);
    library.run_command(&["learn"]);
    assert_eq!(
        library.query_rows("SELECT path, video_offset_seconds >= 5 FROM annotations WHERE concept = 'zork' ORDER BY 1"),
        ["0.mp4|1", "1.mp4|1", "2.mp4|1", "3.mp4|1", "purple0.png|", "purple1.png|"]
    );
}

#[test]
fn person_has_one_face_in_a_video_and_is_found_at_its_offset() {
    let library = Library::new();
    install_face_plugin(&library);
    let draw_face = |red: u8, column: i64, seed: u64| {
        let mut image = imageops::brighten(&draw_scene(seed), 60);
        imageops::replace(&mut image, &RgbImage::from_pixel(80, 60, Rgb([red, 200, 0])), 80 * column, 60);
        image
    };
    let nobody = imageops::brighten(&draw_scene(9), 60);
    library.add_video("clip.mp4", &[nobody, draw_face(40, 0, 1), draw_face(40, 1, 2), draw_face(80, 2, 3)], 10, &[]);
    library.add_photo("tom.png", &draw_face(40, 0, 4));
    library.index_photos();
    assert_eq!(library.query_value::<i64>("SELECT count(*) FROM faces WHERE path LIKE '%.mp4'"), 2);

    library.run_command(&["people", "assign", "Tom", "tom.png"]);
    library.run_command(&["people", "assign", "Anna", "clip.mp4", "--at", "0.6,0.4"]);
    assert!((10.0..30.0).contains(&find_offset(&library, &["Tom type:video"])));
    assert!((30.0..40.0).contains(&find_offset(&library, &["person:Anna"])));
    library.run_command(&["people", "reject", "Tom", "clip.mp4"]);
    library.assert_matches("person:Tom", &["tom.png"]);
}

#[test]
fn text_of_a_frame_is_found_at_its_offset() {
    let library = Library::new();
    let source = include_str!("../../examples/c-tagger/notes.c")
        .replace("ON_DEMAND", "SQUARE, .size = 4")
        .replace("\"%s.txt\", photo->path", "\"%s.%d.txt\", photo->path, photo->rgb[45] > 128");
    library.install_plugin("notes.so", &compile_shared_library(&source, &[]));
    library.add_video("clip.webm", &[draw_subject(BLUE, 1), draw_subject(RED, 2)], 10, &[]);
    library.run_shell_script("echo Bakery > photos/clip.webm.0.txt; echo Apotheke > photos/clip.webm.1.txt");
    library.index_photos();
    assert_eq!(
        library.query_rows("SELECT text, video_offset_seconds >= 10 FROM text_lines ORDER BY 2"),
        ["Bakery|0", "Apotheke|1"]
    );
    assert!(find_offset(&library, &["text:bakery"]) < 10.0 && find_offset(&library, &["apotheke"]) >= 10.0);
}

#[test]
fn labels_follow_a_video_through_a_move_a_metadata_edit_and_a_restore() {
    let library = Library::new();
    library.add_video("a.mp4", &[draw_scene(1), draw_scene(2)], 4, &[]);
    library.add_video("other.mp4", &[draw_scene(1), draw_scene(3)], 4, &[]);
    library.index_photos();
    library.run_command(&["label", "mine", "a.mp4"]);
    let extraction_count = library.count_toy_extractions();

    library.remux_video("a.mp4", "b.mov", &["-metadata", "title=Holiday", "-movflags", "faststart"]);
    fs::remove_file(library.resolve_path("a.mp4")).unwrap();
    library.index_photos();
    let sql = "SELECT l.path, title FROM labels l JOIN photos ON id = photo_id";
    assert_eq!(library.query_rows(sql), ["b.mov|Holiday"]);
    assert_eq!(library.count_toy_extractions(), extraction_count);

    fs::copy(library.get_backup_path(), library.home.join("backup.csv")).unwrap();
    library.run_shell_script("rm -r photogloss.db* backups; mv photos/b.mov photos/c.mov");
    library.index_photos();
    library.run_command(&["label", "--import", "../backup.csv"]);
    assert_eq!(library.query_rows(sql), ["c.mov|Holiday"]);
}

#[test]
fn excluded_video_leaves_no_frames() {
    let library = Library::new();
    library.add_video("private.mp4", &[draw_scene(1), draw_scene(2)], 4, &[]);
    library.index_photos();
    library.run_command(&["label", "mine", "private.mp4"]);
    let sql = "SELECT (SELECT count(*) FROM picture), (SELECT count(*) FROM frame), count(*) > 0 FROM feature";
    assert_eq!(library.query_rows(sql), ["2|2|1"]);
    library.write_config(&[], "library.exclude = ['private*']");
    library.index_photos();
    assert_eq!(library.query_rows(sql), ["1|0|0"]);
}
