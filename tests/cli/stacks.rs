//! Copies, near-duplicates and bursts.

use image::imageops;

use crate::support::Library;
use crate::support::photo::*;
use crate::support::scene::*;

/// The file names of each stack, the best first, and its redundant bytes.
fn list_stacks(library: &Library) -> Vec<(Vec<String>, u64)> {
    let get_name = |photo: &serde_json::Value| photo["path"].as_str().unwrap().rsplit('/').next().unwrap().to_owned();
    let read_stack = |stack: &serde_json::Value| {
        (stack["photos"].as_array().unwrap().iter().map(get_name).collect(), stack["redundant_bytes"].as_u64().unwrap())
    };
    library.run_json_command(&["duplicates"]).iter().map(read_stack).collect()
}

#[test]
fn copies_join_their_original_whenever_they_arrive() {
    let (library, scene) = (Library::new(), draw_scene(1));
    library.add_photos("other", 8, draw_scene);
    library.add_photo("small.jpg", &shrink_image(&scene));
    library.add_photo("cropped.png", &crop_image(&scene, [8, 6, 304, 228]));
    library.index_photos();
    library.add_photo("a.png", &scene);
    library.add_photo("turned.jpg", &shrink_image(&imageops::rotate90(&scene)));
    library.add_photo("blurred.png", &imageops::blur(&scene, 2.0));
    library.run_shell_script("cp photos/a.png 'photos/a (copy).png'");
    library.index_photos();

    let [(names, redundant_bytes)] = &list_stacks(&library)[..] else { panic!("{:?}", list_stacks(&library)) };
    assert_eq!((&names[..3], names.len()), (&["a.png", "a (copy).png", "cropped.png"].map(String::from)[..], 6));
    assert_eq!(
        *redundant_bytes,
        names[1..].iter().map(|name| library.resolve_path(name).metadata().unwrap().len()).sum::<u64>()
    );
    assert_eq!(library.query_rows("SELECT count(stack_id), count(DISTINCT stack_id) FROM photos"), ["6|1"]);

    let hits = library.run_json_command(&["search", "--", "-file:other"]);
    assert!(
        hits.len() == 1 && hits[0]["path"].as_str().unwrap().ends_with("/a.png") && hits[0]["stack_size"] == 6,
        "{hits:?}"
    );
    library.assert_matches("file:small", &["small.jpg"]);
    assert_eq!(library.search_photos(&[&format!("stack:{}", hits[0]["stack_id"])]).len(), 6);
    assert_eq!(library.search_photos(&["--expand-stacks"]).len(), 14);
}

#[test]
fn burst_is_a_stack_and_the_same_view_on_another_day_is_not() {
    let (library, scene) = (Library::new(), draw_scene(1));
    for (name, image, time) in [
        ("burst1.png", imageops::blur(&draw_plain(RED, 1), 2.0), "2020-01-01T12:00:00"),
        ("burst2.png", draw_plain(RED, 2), "2020-01-01T12:00:01"),
        ("turned-away.png", draw_plain(BLUE, 3), "2020-01-01T12:00:02"),
        ("later.png", draw_plain(RED, 4), "2020-01-01T12:00:30"),
        ("monday.png", brighten_image(&scene, 5), "2020-01-06T12:00:00"),
        ("tuesday.png", scene, "2020-01-07T12:00:00"),
    ] {
        library.add_photo(name, &image);
        library.write_attribute_sidecar(name, &format!("tiff:Model='Box' exif:DateTimeOriginal='{time}'"));
    }
    library.index_photos();
    assert_eq!(
        Vec::from_iter(list_stacks(&library).into_iter().map(|(names, _)| names)),
        [["burst2.png", "burst1.png"]]
    );
}

#[test]
fn unstacked_photo_stays_out_after_a_move_an_edit_and_a_restore() {
    let (library, scene) = (Library::new(), draw_scene(1));
    for (name, amount) in [("a.png", 0), ("b.png", 3), ("c.png", 6)] {
        library.add_photo(name, &brighten_image(&scene, amount));
    }
    library.index_photos();
    library.run_command(&["duplicates", "unstack", "c.png"]);
    let list_stacked = || library.query_rows("SELECT path FROM photos WHERE stack_id NOT NULL ORDER BY 1");
    library.add_photo("c.png", &brighten_image(&scene, 9));
    library.index_photos();
    library.run_shell_script("mv photos/c.png photos/d.png");
    library.index_photos();
    assert_eq!(list_stacked(), ["a.png", "b.png"]);

    let backup = library.get_backup_path();
    library.run_shell_script("rm photogloss.db*");
    library.index_photos();
    library.run_command(&["label", "--import", backup.to_str().unwrap()]);
    assert_eq!(list_stacked(), ["a.png", "b.png"]);
    library.run_command(&["duplicates", "restack", "d.png"]);
    assert_eq!(list_stacked(), ["a.png", "b.png", "d.png"]);
}

#[test]
fn raw_and_jpeg_pair_is_a_stack_without_redundant_bytes() {
    let library = Library::new();
    let preview = std::fs::read(library.add_photo("DSCF0001.JPG", &draw_scene(1))).unwrap();
    // A Fujifilm container whose directory has no entry, and whose preview is at byte 104.
    let offsets = [104, preview.len() as u32, 100, 4, 0].map(u32::to_be_bytes).concat();
    let raw = [format!("{:\0<84}", "FUJIFILMCCD-RAW ").as_bytes(), &offsets, &preview].concat();
    std::fs::write(library.resolve_path("DSCF0001.RAF"), raw).unwrap();
    library.index_photos();
    assert_eq!(list_stacks(&library), [(vec!["DSCF0001.JPG".into(), "DSCF0001.RAF".into()], 0)]);
}
