//! Labels survive file operations, and no features are extracted twice.

use std::fs;
use std::io::Write;

use crate::support::Library;
use crate::support::photo::*;
use crate::support::scene::brighten_image;

/// Returns a library with `trip/a.jpg` labelled `mine` and `trip/b.jpg` unlabelled.
fn create_labelled_library() -> Library {
    let library = Library::new();
    library.add_photo("trip/a.jpg", &draw_plain(RED, 1));
    library.add_photo("trip/b.jpg", &draw_plain(BLUE, 2));
    library.index_photos();
    library.run_command(&["label", "mine", "trip/a.jpg"]);
    library
}

/// Runs `steps` with a daemon and then without. Each step is a shell script and the labelled paths expected after it.
/// Returns the extraction count of each run.
fn run_with_and_without_daemon(prepare: impl Fn(&Library), steps: &[(&str, &[&str])]) -> [i64; 2] {
    [true, false].map(|has_daemon| {
        let library = create_labelled_library();
        prepare(&library);
        let _daemon = has_daemon.then(|| library.start_daemon());
        for (script, expected_paths) in steps {
            library.run_shell_script(&format!("cd photos; {script}"));
            if has_daemon {
                library.wait_for_labelled_photos(expected_paths);
            }
            // With a daemon running, `index` waits for the pending work.
            library.index_photos();
            assert_eq!(
                library.query_rows("SELECT path FROM labels WHERE origin = 'user' ORDER BY 1"),
                *expected_paths,
                "{script}"
            );
        }
        library.count_toy_extractions()
    })
}

#[test]
fn labels_survive_move_copy_and_trash() {
    let steps: &[(&str, &[&str])] = &[
        ("mv trip/a.jpg trip/c.jpg", &["trip/c.jpg"]),
        ("mkdir 2020; mv trip 2020/rome", &["2020/rome/c.jpg"]),
        ("cp -r 2020 copy", &["2020/rome/c.jpg", "copy/rome/c.jpg"]),
        ("rm -r 2020", &["copy/rome/c.jpg"]),
        ("cd copy/rome; mv c.jpg x; mv b.jpg c.jpg; mv x b.jpg", &["copy/rome/b.jpg"]),
        ("mkdir .Trash-1000; mv copy/rome/b.jpg .Trash-1000", &[]),
        ("mv .Trash-1000/b.jpg back.jpg", &["back.jpg"]),
        ("mv back.jpg ..", &[]),
        ("mv ../back.jpg copy/rome", &["copy/rome/back.jpg"]),
    ];
    assert_eq!(run_with_and_without_daemon(|_| {}, steps), [2, 2]);
}

#[test]
fn labels_survive_each_save_method() {
    let write_edited_copies = |library: &Library| {
        let original = fs::read(library.resolve_path("trip/a.jpg")).unwrap();
        fs::write(library.home.join("keyworded"), embed_xmp(&original, &build_xmp(&["Rome"], None, ""))).unwrap();
        for amount in 3..7 {
            brighten_image(&draw_plain(RED, 1), amount).save(library.home.join(format!("edit{amount}.jpg"))).unwrap();
        }
    };
    let steps: &[(&str, &[&str])] = &[
        ("cat ../keyworded > trip/a.jpg", &["trip/a.jpg"]),
        ("cp ../edit3.jpg trip/.a.swap; mv trip/.a.swap trip/a.jpg", &["trip/a.jpg"]),
        ("cat ../edit4.jpg > trip/a.jpg", &["trip/a.jpg"]),
        // The editor's temporary file exists long enough to be indexed.
        ("cp ../edit5.jpg trip/saving.jpg", &["trip/a.jpg"]),
        ("mv trip/saving.jpg trip/a.jpg", &["trip/a.jpg"]),
        ("rm trip/a.jpg", &[]),
        ("cp ../edit6.jpg trip/a.jpg", &["trip/a.jpg"]),
    ];
    assert_eq!(run_with_and_without_daemon(write_edited_copies, steps), [6, 6], "a keyword edit causes no extraction");
}

#[test]
fn in_place_keyword_edit_is_detected_despite_restored_mtime() {
    let library = create_labelled_library();
    let _daemon = library.start_daemon();
    let path = library.resolve_path("trip/a.jpg");
    let (original, modified) = (fs::read(&path).unwrap(), path.metadata().unwrap().modified().unwrap());
    for keyword in ["Rome", "Oslo"] {
        fs::write(&path, embed_xmp(&original, &build_xmp(&[keyword], None, ""))).unwrap();
        fs::File::open(&path).unwrap().set_modified(modified).unwrap();
        library.wait_for_rows("SELECT concept FROM labels ORDER BY 1", &[keyword, "mine"]);
    }
}

#[test]
fn paused_copy_gives_same_result_as_complete_file() {
    let (library, reference) = (create_labelled_library(), Library::new());
    let jpeg_bytes = fs::read(reference.add_photo("trip/a.jpg", &brighten_image(&draw_plain(RED, 1), 9))).unwrap();
    reference.index_photos();
    let _daemon = library.start_daemon();
    let (head, tail) = jpeg_bytes.split_at(jpeg_bytes.len() * 3 / 4);
    let mut files = ["new.jpg", "trip/a.jpg"].map(|name| fs::File::create(library.resolve_path(name)).unwrap());
    files.iter_mut().for_each(|file| file.write_all(head).unwrap());
    library.wait_for_rows("SELECT path FROM photos WHERE path LIKE '%new.jpg'", &["new.jpg"]);
    let partial_id: i64 = library.query_value("SELECT picture_id FROM photos WHERE path LIKE '%new.jpg'");
    files.iter_mut().for_each(|file| file.write_all(tail).unwrap());
    let extracted_query = "SELECT path FROM photos WHERE id IN (SELECT photo_id FROM features) AND path LIKE '%.jpg'";
    library.wait_for_rows(
        &format!("{extracted_query} AND picture_id != {partial_id} ORDER BY 1"),
        &["new.jpg", "trip/a.jpg", "trip/b.jpg"],
    );
    library.wait_for_labelled_photos(&["new.jpg", "trip/a.jpg"]);
    library
        .wait_for_rows("SELECT path FROM annotations WHERE concept = 'tomato' ORDER BY 1", &["new.jpg", "trip/a.jpg"]);
    assert!(library.query_rows("SELECT * FROM problems").is_empty());
    let vectors_query = "SELECT descriptor, vector FROM features JOIN photos ON id = photo_id
                   WHERE path LIKE '%a.jpg' AND descriptor LIKE 'toy%' ORDER BY 1";
    assert_eq!(library.query_rows(vectors_query), reference.query_rows(vectors_query));
}
