//! Where the results of a query go: pipes, directories, saved searches and SQL.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use crate::support::Library;
use crate::support::photo::*;

/// Two red photos called `a.png`, and a blue one.
fn create_library() -> Library {
    let library = Library::new();
    for (name, colour, seed) in [("one/a.png", RED, 1), ("two/a.png", RED, 2), ("b.png", BLUE, 3)] {
        library.add_photo(name, &draw_plain(colour, seed));
    }
    library.index_photos();
    library
}

fn list_file_names(directory: &std::path::Path) -> Vec<String> {
    let mut names: Vec<_> =
        fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn paths_are_all_matches_in_their_own_bytes() {
    let library = Library::new();
    library.add_photos("red", 25, |seed| draw_plain(RED, seed));
    let odd_path = library.add_photo(OsStr::from_bytes(b"caf\xe9\n.png"), &draw_plain(BLUE, 1));
    library.index_photos();
    assert_eq!(library.run_command(&["search", "tomato", "--paths"]).lines().count(), 25);
    let output = library.build_command(&["search", "whale", "--paths", "-0"]).output().unwrap();
    assert_eq!(output.stdout, [odd_path.as_os_str().as_bytes(), b"\0"].concat());
}

#[test]
fn copies_and_links_never_overwrite_and_are_not_repeated() {
    let library = create_library();
    for (option, name) in [("--copy-to", "copies"), ("--link-to", "links")] {
        library
            .run_shell_script(&format!("mkdir {name}; echo mine > {name}/a.png; ln -s ../missing '{name}/a (2).png'"));
        for _ in 0..2 {
            library.run_command(&["search", "tomato", option, &format!("../{name}")]);
        }
        let directory = library.home.join(name);
        assert_eq!(list_file_names(&directory), ["a (2).png", "a (3).png", "a (4).png", "a.png"]);
        assert_eq!(fs::read(directory.join("a.png")).unwrap(), b"mine\n");
        let exports = ["a (3).png", "a (4).png"].map(|name| fs::read(directory.join(name)).unwrap());
        assert!(
            ["one/a.png", "two/a.png"]
                .iter()
                .all(|name| exports.contains(&fs::read(library.resolve_path(name)).unwrap()))
        );
        assert_eq!(directory.join("a (3).png").is_symlink(), name == "links");
    }
    assert!(!library.home.join("missing").exists());
}

#[test]
fn watched_directory_is_refused_as_a_destination() {
    let library = create_library();
    library.run_shell_script("ln -s photos/one alias");
    for destination in ["new", "../alias/new", "../absent/../photos/new"] {
        assert!(library.run_failing_command(&["search", "tomato", "--copy-to", destination]).contains("watched"));
    }
    assert_eq!(list_file_names(&library.photos), ["b.png", "one", "two"]);
}

#[test]
fn saved_search_keeps_its_filter_and_is_restored_from_the_backup() {
    let library = create_library();
    library.run_command(&["search", "tomato", "--folder", "two", "--save", "Ripe ones"]);
    library.run_command(&["search", "saved:\"ripe ones\" OR whale", "--save", "both"]);
    assert!(library.run_failing_command(&["search", "saved:both", "--save", "ripe ones"]).contains("itself"));
    assert!(library.run_failing_command(&["search", "date:never", "--save", "both"]).contains("not a date"));

    let backup = library.get_backup_path();
    library.run_shell_script("rm photogloss.db*");
    library.index_photos();
    library.run_command(&["label", "--import", backup.to_str().unwrap()]);
    library.assert_matches("saved:both", &["b.png", "two/a.png"]);
    library.run_command(&["searches", "remove", "BOTH"]);
    assert_eq!(library.query_rows("SELECT name FROM saved_searches"), ["Ripe ones"]);
}

#[test]
fn sql_has_search_similarity_and_mathematics() {
    let library = create_library();
    let query_csv =
        |sql: &str| library.run_command(&["sql", "--csv", sql]).lines().skip(1).collect::<Vec<_>>().join(" ");
    assert_eq!(query_csv("SELECT rank, stack_size, reasons LIKE '%tomato%' FROM search('tomato')"), "1,1,1 2,1,1");
    assert_eq!(
        query_csv("SELECT count(*) FROM photos p LEFT JOIN search('whale') s ON s.photo_id = p.id WHERE rank IS NULL"),
        "2"
    );
    assert_eq!(
        query_csv("SELECT column1, count(*) FROM (VALUES ('tomato'), ('whale')), search(column1) GROUP BY 1"),
        "tomato,2 whale,1"
    );
    let pairs =
        "SELECT similarity(a.id, b.id) > 0.9 FROM photos a, photos b WHERE a.path LIKE '%/one/%' ORDER BY b.path";
    assert_eq!(query_csv(pairs), "0 1 1");
    let values = "SELECT sqrt(16), pow(2, 10), round(degrees(acos(-1))), log(2, 8), floor(-0.5), ln(0), cos(NULL), similarity(1, 99)";
    assert_eq!(query_csv(values), "4.0,1024.0,180.0,3.0,-1.0,,,");
    assert!(library.run_failing_command(&["sql", "SELECT * FROM search('date:never')"]).contains("not a date"));
}

#[test]
fn photos_view_has_the_exposure_and_the_size() {
    let library = Library::new();
    let path = library.add_photo("a.jpg", &draw_plain(RED, 1));
    edit_file(&path, |jpeg| insert_exif(jpeg, &[(exif::Tag::LensModel, "EF50mm f/1.8")]));
    library.write_attribute_sidecar(
        "a.jpg",
        "exif:FNumber='28/10' exif:ExposureTime='1/250' exif:FocalLength='50' exif:ISOSpeedRatings='400'",
    );
    library.index_photos();
    assert_eq!(
        library.query_rows(
            "SELECT media_type, size_bytes, lens, iso, f_number, exposure_seconds, focal_length_mm FROM photos"
        ),
        [format!("photo|{}|EF50mm f/1.8|400|2.8|0.004|50", path.metadata().unwrap().len())]
    );
}
