//! The hierarchy of concepts.

use std::fs;

use crate::support::Library;
use crate::support::photo::*;

/// The toy plugin sees a banana, which is a fruit and a food.
fn create_banana_library() -> Library {
    let library = Library::new();
    library.add_photo("banana.png", &draw_plain(YELLOW, 1));
    library.add_photo("grey.png", &draw_plain(GREY, 2));
    library.index_photos();
    library
}

fn list_annotations(library: &Library, name: &str) -> Vec<String> {
    library.query_rows(&format!("SELECT concept, source FROM annotations WHERE path LIKE '%/{name}' ORDER BY 1"))
}

#[test]
fn show_concepts_and_sidecars_fold_ancestors() {
    let library = create_banana_library();
    assert_eq!(list_annotations(&library, "banana.png"), ["banana|zero-shot", "food|zero-shot", "fruit|zero-shot"]);
    let shown = library.run_command(&["show", "banana.png"]);
    let rows: Vec<_> = shown.lines().filter(|line| line.contains("zero-shot")).collect();
    assert!(rows.len() == 1 && rows[0].starts_with("banana ") && rows[0].contains("(fruit, food)"), "{shown}");
    let listed = library.run_command(&["concepts", "--under", "fruit"]);
    assert!(listed.contains("\nbanana ") && !listed.contains("\nfood "), "{listed}");

    library.run_command(&["sidecars", "write"]);
    let sidecar_path = library.resolve_path("banana.png.xmp");
    let (sidecar, item) = (fs::read_to_string(&sidecar_path).unwrap(), "<rdf:li>photogloss/food/fruit/banana</rdf:li>");
    assert!(sidecar.contains(item) && sidecar.matches(">photogloss/").count() == 1, "{sidecar}");
    fs::write(&sidecar_path, sidecar.replace(item, "")).unwrap();
    library.index_photos();
    assert_eq!(library.query_rows("SELECT concept, present FROM labels"), ["banana|0"]);
}

#[test]
fn rejection_removes_predicted_descendants_until_cleared() {
    let library = create_banana_library();
    let expected = list_annotations(&library, "banana.png");
    library.run_command(&["label", "fruit", "--no", "banana.png"]);
    assert_eq!(list_annotations(&library, "banana.png"), ["food|zero-shot"]);
    library.run_command(&["learn"]);
    assert!(library.list_annotated_photos("banana").is_empty());
    let explanation = library.run_command(&["show", "banana.png", "--concept", "banana"]);
    assert!(explanation.contains("you rejected its ancestor `fruit`"), "{explanation}");

    library.run_command(&["concepts", "remove", "fruit"]);
    assert_eq!(library.list_annotated_photos("banana"), ["banana.png"]);
    assert_eq!(library.query_rows("SELECT parent FROM concepts WHERE name = 'banana'"), ["food"]);
    library.run_command(&["concepts", "undo", "fruit"]);
    assert!(library.list_annotated_photos("banana").is_empty());
    library.run_command(&["label", "fruit", "--clear", "banana.png"]);
    library.run_command(&["learn"]);
    assert_eq!(list_annotations(&library, "banana.png"), expected);
}

#[test]
fn label_or_keyword_annotates_built_in_ancestors() {
    let library = create_banana_library();
    library.run_command(&["label", "banana", "grey.png"]);
    assert_eq!(list_annotations(&library, "grey.png"), ["banana|user", "food|user", "fruit|user"]);
    assert_eq!(library.query_rows("SELECT concept FROM labels"), ["banana"]);
    library.run_command(&["label", "food", "--no", "grey.png"]);
    assert_eq!(list_annotations(&library, "grey.png"), ["banana|user", "fruit|user"]);
    library.run_command(&["label", "food", "--clear", "grey.png"]);
    library.run_command(&["label", "banana", "--clear", "grey.png"]);
    assert_eq!(list_annotations(&library, "grey.png"), [""; 0]);

    library.write_sidecar("grey.png", &["Banana"], None);
    library.index_photos();
    assert_eq!(list_annotations(&library, "grey.png"), ["banana|keyword", "food|keyword", "fruit|keyword"]);
    library.run_command(&["concepts", "propagation", "food", "off"]);
    assert_eq!(list_annotations(&library, "grey.png"), ["banana|keyword", "fruit|keyword"]);
}

#[test]
fn keyword_hierarchies_and_merges_make_no_cycle() {
    let library = create_banana_library();
    library.write_sidecar("grey.png", &["A1|B1|C1", "C1|A1", "D1|D1", "Banana|Food", "Places|Bern"], None);
    library.index_photos();
    let parents_query = "SELECT name, parent FROM concepts WHERE positives ORDER BY 1";
    let expected = ["A1|", "B1|A1", "Bern|Places", "C1|B1", "D1|", "Places|", "banana|fruit", "food|"];
    assert_eq!(library.query_rows(parents_query), expected);
    library.run_command(&["concepts", "rename", "food", "banana"]);
    let cycles_query = "SELECT a.name FROM concepts a JOIN concepts b ON b.name = a.parent WHERE b.parent = a.name";
    assert_eq!(library.query_rows(cycles_query), [""; 0]);
    library.run_command(&["concepts", "undo", "food"]);
    assert_eq!(library.query_rows(parents_query), expected);
}

#[test]
fn new_built_in_words_respect_existing_concepts() {
    let library = Library::new();
    library.write_config(&[], "learning.vocabulary = false");
    let photos = library.add_photos("grey", 5, |seed| draw_plain(GREY, seed));
    library.add_photo("blue.png", &draw_plain(BLUE, 1));
    for (photo, keyword) in photos.iter().zip(["People|Rose", "Pets|Dog", "whale", "tomato"]) {
        library.write_sidecar(photo, &[keyword], None);
    }
    library.index_photos();
    library.label_photos("Rose", &photos[4..], &[]);
    library.run_command(&["concepts", "rename", "whale", "Willy"]);
    library.run_command(&["concepts", "remove", "tomato"]);
    let old_backup = library.home.join("old.backup.csv");
    fs::copy(library.get_backup_path(), &old_backup).unwrap();

    library.write_config(&[], "");
    library.index_photos();
    let concepts_query = "SELECT name, built_in, positives FROM concepts
                          WHERE lower(name) IN ('rose', 'rose (people)', 'dog', 'whale', 'willy', 'tomato') ORDER BY 1";
    assert_eq!(
        library.query_rows(concepts_query),
        ["Dog|1|1", "Rose (People)|0|2", "Willy|0|1", "rose|1|0", "whale|1|0"]
    );
    assert_eq!(library.list_annotated_photos("whale"), ["blue.png"]);

    let restored = Library::new();
    restored.run_command(&["index", library.photos.to_str().unwrap()]);
    restored.run_command(&["label", "--import", old_backup.to_str().unwrap()]);
    let whales_query =
        "SELECT lower(name), built_in, positives FROM concepts WHERE lower(name) IN ('whale', 'willy') ORDER BY 2";
    assert_eq!(restored.query_rows(whales_query), ["willy|0|1", "whale|1|0"]);
}
