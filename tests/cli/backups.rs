//! Restoring labels and concepts into a new database.

use std::fs::{self, File};
use std::path::Path;

use crate::support::Library;
use crate::support::photo::*;
use crate::support::scene::*;

const LABELS_QUERY: &str = "SELECT path, concept, present, block FROM labels ORDER BY 1, 2, 4";

fn import_from_stdin(library: &Library, backup_path: &Path) {
    let output =
        library.build_command(&["label", "--import", "-"]).stdin(File::open(backup_path).unwrap()).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn backup_matches_photos_by_content() {
    let (library, restored) = (Library::new(), Library::new());
    let names = ["moved.png", "edited.png", "replaced.png", "late.png"].map(String::from);
    names.iter().zip(0..).for_each(|(name, seed)| drop(library.add_photo(name, &draw_scene(seed))));
    library.index_photos();
    library.label_photos("mine", &names, &[]);
    library.run_command(&["label", "sky", "--blocks", "1", "moved.png"]);
    restored.add_photo("2020/renamed.png", &draw_scene(0));
    library.add_photo("edited.png", &shrink_image(&brighten_image(&draw_scene(1), 10)));
    library.add_photo("replaced.png", &draw_scene(9));
    library.add_photo("moved.png", &draw_scene(8));
    fs::remove_file(library.resolve_path("late.png")).unwrap();
    restored.run_command(&["index", ".", library.photos.to_str().unwrap()]);

    import_from_stdin(&restored, &library.get_backup_path());
    let labels_query = "SELECT substr(path, -10), concept, block FROM labels ORDER BY 1, 2";
    assert_eq!(restored.query_rows(labels_query), ["edited.png|mine|", "enamed.png|mine|", "enamed.png|sky|1"]);
    restored.add_photo("turned up.png", &draw_scene(3));
    restored.index_photos();
    assert_eq!(restored.query_rows("SELECT concept FROM labels WHERE path LIKE '%turned up.png'"), ["mine"]);
}

#[test]
fn backup_restores_added_removed_renamed_and_merged_concepts() {
    let library = Library::new();
    let photos = library.add_photos("red", 3, |seed| draw_plain(RED, seed));
    library.add_photo("blue.png", &draw_plain(BLUE, 1));
    photos
        .iter()
        .zip(["Biscuits", "Bisquit", "todo"])
        .for_each(|(photo, keyword)| library.write_sidecar(photo, &[keyword], None));
    library.index_photos();
    for command in [
        &["rename", "Biscuits", "Our dog"][..],
        &["rename", "Bisquit", "Our dog"],
        &["rename", "whale", "Orca"],
        &["remove", "todo", "tomato"],
        &["add", "amethyst"],
    ] {
        library.run_command(&[&["concepts"], command].concat());
    }
    library.index_photos();
    let queries = [
        "SELECT name, built_in, positives FROM concepts ORDER BY 1",
        "SELECT substr(path, -8), concept FROM annotations ORDER BY 1, 2",
    ];
    for is_indexed_first in [true, false] {
        let restored = Library::new();
        restored.run_command(&["index", if is_indexed_first { library.photos.to_str().unwrap() } else { "." }]);
        for _ in 0..2 {
            import_from_stdin(&restored, &library.get_backup_path());
            restored.run_command(&["learn"]);
            restored.run_command(&["index", library.photos.to_str().unwrap()]);
            queries
                .iter()
                .for_each(|sql| assert_eq!(restored.query_rows(sql), library.query_rows(sql), "{is_indexed_first}"));
        }
    }
}

#[test]
fn import_keeps_trailing_space_in_file_name_and_trims_padding() {
    let library = Library::new();
    fs::rename(library.add_photo("a.png", &draw_plain(RED, 1)), library.resolve_path("a.png ")).unwrap();
    library.add_photo("b.png", &draw_plain(RED, 2));
    library.index_photos();
    fs::write(library.home.join("labels.csv"), "path,concept,present\na.png ,mine,1\n b.png , mine , 0\n").unwrap();
    import_from_stdin(&library, &library.home.join("labels.csv"));
    assert_eq!(library.query_rows(LABELS_QUERY), ["a.png |mine|1|", "b.png|mine|0|"]);
}

#[test]
fn label_and_concepts_add_commute() {
    let commands = [&["label", "amethyst", "blue.png"][..], &["concepts", "add", "amethyst"]];
    let [first, second] = [[0, 1], [1, 0]].map(|order| {
        let library = Library::new();
        library.add_photos("purple", 3, |seed| draw_plain(PURPLE, seed));
        library.add_photo("blue.png", &draw_plain(BLUE, 1));
        library.index_photos();
        for index in order {
            library.run_command(commands[index]);
            library.run_command(&["learn"]);
        }
        library.list_annotated_photos("amethyst")
    });
    assert_eq!((first.len(), &first), (4, &second));
}
