//! Different things under one word.

use std::fs;

use crate::support::Library;
use crate::support::photo::*;

/// The concepts of keywords and labels, without the headings.
const LABELS_QUERY: &str = "
    SELECT DISTINCT substr(path, -5, 1), iif(built_in, lower(name) || '*', name) FROM labels JOIN concepts ON name = concept
    WHERE name NOT IN ('People', 'Pets', 'Places', 'Travel', 'Nature', 'Flowers', 'Animals', 'Personen') ORDER BY 1, 2";

fn add_keyworded_photo(library: &Library, letter: char, keywords: &[&str]) {
    library.add_photo(format!("{letter}.png"), &draw_plain(GREY, letter as u64));
    library.write_sidecar(&format!("{letter}.png"), keywords, None);
}

#[test]
fn keywords_get_the_same_concepts_in_any_order() {
    let cases = [
        ('a', &["People|Rose", "Rose", "People"][..], "Rose (People)"),
        ('b', &["Nature|Flowers|Rose"], "rose*"),
        ('c', &["Personen|Rose"], "Rose (People)"),
        ('d', &["Pets|Daisy"], "Daisy (Pets)"),
        ('e', &["Daisy"], "Daisy (Pets)"),
        ('f', &["daisy"], "daisy*"),
        ('g', &["People|Max"], "Max (People)"),
        ('h', &["Pets|Max"], "Max (Pets)"),
        ('i', &["Animals|Dog", "Pets|Dog"], "dog*"),
        ('j', &["Dog"], "dog*"),
        ('k', &["Places|Paris"], "Paris"),
        ('l', &["Travel|Paris"], "Paris"),
        ('m', &["People|Anna"], "Anna"),
        ('n', &["Anna"], "Anna"),
    ];
    let expected: Vec<_> = cases.iter().map(|(letter, _, concept)| format!("{letter}|{concept}")).collect();
    let reversed: Vec<_> = cases.iter().rev().copied().collect();
    for (order, batch_size) in [(&cases[..], cases.len()), (&cases, 1), (&reversed, 1)] {
        let library = Library::new();
        for batch in order.chunks(batch_size) {
            batch.iter().for_each(|(letter, keywords, _)| add_keyworded_photo(&library, *letter, keywords));
            library.index_photos();
        }
        assert_eq!(library.query_rows(LABELS_QUERY), expected, "from {} in batches of {batch_size}", order[0].0);
        let parents_query = "SELECT name, parent FROM concepts WHERE name LIKE 'daisy%' OR name = 'Max' ORDER BY 1";
        assert_eq!(library.query_rows(parents_query), ["Daisy (Pets)|Pets", "daisy|flower"]);
    }
}

#[test]
fn built_in_concept_keeps_annotating_beside_a_pet_of_its_name() {
    let library = Library::new();
    library.add_photo("red.png", &draw_plain(RED, 1));
    add_keyworded_photo(&library, 'a', &["Pets|Tomato"]);
    library.index_photos();
    assert_eq!(library.list_annotated_photos("tomato"), ["red.png"]);
    assert_eq!(library.list_annotated_photos("Tomato (Pets)"), ["a.png"]);
}

#[test]
fn labels_stay_with_the_individual_when_a_namesake_appears() {
    let library = Library::new();
    add_keyworded_photo(&library, 'a', &["People|Max"]);
    add_keyworded_photo(&library, 'b', &[]);
    library.index_photos();
    library.run_command(&["label", "Max", "b.png"]);
    add_keyworded_photo(&library, 'c', &["Pets|Max"]);
    library.index_photos();
    assert_eq!(library.query_rows(LABELS_QUERY), ["a|Max (People)", "b|Max (People)", "c|Max (Pets)"]);
    assert!(library.run_command(&["label", "--export", "-"]).contains("b.png,Max (People),1"));
    let message = library.run_failing_command(&["search", "--concept", "max"]);
    assert!(message.contains("`Max (People)` or `Max (Pets)`"), "{message}");
}

#[test]
fn flat_keyword_that_turns_out_to_be_a_name_leaves_other_labels_with_the_built_in_concept() {
    let library = Library::new();
    add_keyworded_photo(&library, 'a', &["Rose"]);
    add_keyworded_photo(&library, 'b', &[]);
    library.index_photos();
    library.run_command(&["label", "rose", "b.png"]);
    add_keyworded_photo(&library, 'c', &["People|Rose"]);
    library.index_photos();
    assert_eq!(library.query_rows(LABELS_QUERY), ["a|Rose (People)", "b|rose*", "c|Rose (People)"]);
}

#[test]
fn face_region_names_a_person() {
    let library = Library::new();
    library.add_photo("a.png", &draw_plain(GREY, 1));
    let region = r#"<MP:RegionInfo xmlns:MP="http://ns.microsoft.com/photo/1.2/" rdf:parseType="Resource"
        xmlns:MPRI="http://ns.microsoft.com/photo/1.2/t/RegionInfo#" xmlns:MPReg="http://ns.microsoft.com/photo/1.2/t/Region#">
        <MPRI:Regions><rdf:Bag><rdf:li MPReg:Rectangle="0, 0, 0.25, 0.25" MPReg:PersonDisplayName="Rose"/></rdf:Bag>
        </MPRI:Regions></MP:RegionInfo><dc:subject>"#;
    fs::write(library.resolve_path("a.png.xmp"), build_xmp(&["Rose"], None, "").replace("<dc:subject>", region))
        .unwrap();
    library.index_photos();
    assert_eq!(
        library.query_rows("SELECT concept, block FROM labels ORDER BY 2"),
        ["Rose (People)|", "Rose (People)|0"]
    );
}

#[test]
fn corrections_apply_to_later_photos_and_survive_a_restore() {
    let library = Library::new();
    for (letter, keyword) in ('a'..).zip(["Pets|Tiger", "Animals|Tiger", "People|Rose"]) {
        add_keyworded_photo(&library, letter, &[keyword]);
    }
    library.index_photos();
    library.run_command(&["label", "tiger", "--blocks", "3", "a.png"]);
    assert_eq!(library.query_rows(LABELS_QUERY), ["a|tiger*", "b|tiger*", "c|Rose (People)"]);
    assert!(library.run_failing_command(&["concepts", "split", "Pets|Nobody"]).contains("no photo has"));
    library.run_command(&["concepts", "split", "Pets|Tiger"]);
    library.run_command(&["concepts", "rename", "Rose (People)", "rose"]);
    add_keyworded_photo(&library, 'd', &["Pets|Tiger", "Personen|Rose"]);
    library.index_photos();
    let expected = ["a|Tiger (Pets)", "b|tiger*", "c|rose*", "d|Tiger (Pets)", "d|rose*"];
    assert_eq!(library.query_rows(LABELS_QUERY), expected);

    let restored = Library::new();
    restored.run_command(&["index", library.photos.to_str().unwrap()]);
    restored.run_command(&["label", "--import", library.get_backup_path().to_str().unwrap()]);
    assert_eq!(restored.query_rows(LABELS_QUERY), expected);
}

#[test]
fn split_moves_the_labels_of_a_concept_without_keywords() {
    let library = Library::new();
    add_keyworded_photo(&library, 'a', &[]);
    library.index_photos();
    library.run_command(&["label", "Daisy", "a.png"]);
    assert!(library.run_failing_command(&["concepts", "split", "Daisy"]).contains("give its concept a name"));
    library.run_command(&["concepts", "split", "Daisy", "Our dog"]);
    assert_eq!(library.query_rows("SELECT concept FROM annotations"), ["Our dog"]);
}
