use crate::support::photo::*;
use crate::support::{Library, concat_sorted};

fn create_search_library() -> (Library, Vec<String>) {
    let library = Library::new();
    let red = library.add_photos("garden/red", 3, |seed| draw_plain(RED, seed));
    library.add_photos("sea/blue", 4, |seed| draw_plain(BLUE, seed));
    red.iter()
        .zip(["2018-12-31", "2019-07-14", "2020-01-01"])
        .for_each(|(photo, day)| library.write_sidecar(photo, &[], Some(day)));
    library.index_photos();
    (library, red)
}

#[test]
fn search_ranks_by_text_photo_or_concept() {
    let (library, red) = create_search_library();
    draw_plain(RED, 9).save(library.home.join("outside.png")).unwrap();
    for query in [
        &["ripe", "tomato", "--no-threshold"][..],
        &["--like", &red[1]],
        &["--like", "../outside.png"],
        &["--concept", "Tomato"],
    ] {
        let results = library.search_photos(&[query, &["--limit", "0"]].concat());
        assert_eq!((concat_sorted(&[&results[..3]]), results.len()), (red.clone(), 7), "{query:?}");
    }
    assert_eq!(
        library.search_photos(&["--concept", "banana", "--limit", "0"]).len(),
        7,
        "a concept without annotations still ranks"
    );
    assert!(library.run_failing_command(&["search", "--concept", "unheard of"]).contains("concepts add"));
}

#[test]
fn search_filters_by_date_and_directory_and_deduplicates() {
    let (library, red) = create_search_library();
    std::fs::copy(library.resolve_path(&red[0]), library.resolve_path("sea/copy.png")).unwrap();
    library.index_photos();
    for (flags, result_count) in [(&[][..], 3), (&["--no-threshold"], 7)] {
        let search = |filter: &[&str]| library.search_photos(&[&["tomato"], flags, filter].concat());
        assert_eq!(search(&[]).len(), result_count);
        assert_eq!(search(&["--from", "2019", "--to", "2019"]), red[1..2]);
        assert_eq!(search(&["--to", "2018-12-31"]), red[..1]);
        assert_eq!(search(&["--folder", "sea"])[0], "sea/copy.png");
    }
    assert!(library.run_failing_command(&["search", "tomato", "--from", "14/07/2019"]).contains("2019-07-14"));
}

#[test]
fn teach_search_returns_uncertain_unlabelled_photos() {
    let library = Library::new();
    let purple = library.add_photos("purple", 20, |seed| draw_plain(PURPLE, seed));
    library.add_photos("grey", 200, |seed| draw_plain(GREY, seed));
    library.add_photos("mostly", 3, |seed| {
        let mut image = draw_plain(PURPLE, seed);
        image::imageops::replace(&mut image, &draw_plain(GREY, seed), 52, 0);
        image
    });
    library.index_photos();
    library.label_photos("Zork", &purple[..10], &[]);
    let suggestions = library.search_photos(&["--concept", "Zork", "--teach", "--limit", "0"]);
    assert!(suggestions[0].starts_with("mostly"), "{suggestions:?}");
    assert!(suggestions.iter().all(|photo| !purple[..10].contains(photo)));
}

#[test]
fn sql_prints_tables_csv_and_json_and_cannot_write() {
    let (library, red) = create_search_library();
    library.label_photos("=1+1", &red[..1], &[]);
    let query = "SELECT concept, present, NULL AS none FROM labels";
    assert_eq!(library.run_command(&["sql", query]), "concept  present  none\n=1+1     1\n");
    assert_eq!(library.run_command(&["sql", "--csv", query]), "concept,present,none\n'=1+1,1,\n");
    assert_eq!(library.run_command(&["sql", "--json", query]), "{\"concept\":\"=1+1\",\"present\":1,\"none\":null}\n");
    for query in [
        "DELETE FROM label RETURNING 1",
        "SELECT 1; DELETE FROM label",
        "VACUUM INTO 'copy.db'",
        "ATTACH 'new.db' AS new",
        "PRAGMA journal_mode = DELETE",
    ] {
        library.run_failing_command(&["sql", query]);
    }
    assert_eq!(library.query_rows("SELECT count(*) FROM labels"), ["1"]);
    assert!(!library.resolve_path("copy.db").exists() && !library.resolve_path("new.db").exists());
}

#[test]
fn every_documented_query_returns_rows() {
    let (library, _) = create_search_library();
    let purple = library.add_photos("purple", 12, |seed| draw_plain(PURPLE, seed));
    library.add_photos("grey", 120, |seed| draw_plain(GREY, seed));
    purple[..8].iter().for_each(|photo| library.write_sidecar(photo, &["Zork"], None));
    library.write_sidecar("grey0.png", &["todo"], None);
    std::fs::copy(library.resolve_path("grey1.png"), library.resolve_path("copy.png")).unwrap();
    std::fs::write(library.resolve_path("empty.jpg"), "").unwrap();
    library.index_photos();
    let manual = include_str!("../../docs/sql.md");
    let queries: Vec<&str> = manual.split("```sql").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    assert_eq!(queries.len(), 17);
    for query in queries {
        assert!(!library.run_json_command(&["sql", query]).is_empty(), "{query}");
    }
}

#[test]
fn query_is_normalized_to_nfc() {
    let library = Library::new();
    library.install_plugin("toy.so", &crate::support::compile_toy(&[("\"whale\"", "\"\u{30d4}\u{30b6}\"")]));
    library.add_photos("red", 3, |seed| draw_plain(RED, seed));
    library.add_photo("blue.png", &draw_plain(BLUE, 1));
    library.index_photos();
    assert_eq!(library.search_photos(&["\u{30d4}\u{30b6}", "--limit", "1"]), ["blue.png"]);
    assert_eq!(
        library.run_json_command(&["search", "\u{30d2}\u{309a}\u{30b5}\u{3099}"]),
        library.run_json_command(&["search", "\u{30d4}\u{30b6}"])
    );
}

#[test]
fn third_party_embedding_is_primary_only_when_configured() {
    let library = Library::new();
    library.add_photo("red.png", &draw_plain(RED, 1));
    library.add_photo("blue.png", &draw_plain(BLUE, 1));
    library.index_photos();
    // This embedding has a larger dimension, sorts first, and swaps two words.
    let replacements = [
        ("\"toy", "\"aaa"),
        ("= 48", "= 64"),
        ("\"tomato\", \"crocodile\", \"whale\"", "\"whale\", \"crocodile\", \"tomato\""),
    ];
    library.install_plugin("aaa.so", &crate::support::compile_toy(&replacements));
    for (setting, expected) in [("", "red.png"), ("learning.embedding = 'aaa'", "blue.png")] {
        library.write_config(&[], setting);
        library.index_photos();
        assert_eq!(
            [library.list_annotated_photos("tomato"), library.search_photos(&["tomato", "--limit", "1"])],
            [[expected]; 2]
        );
    }
    library.write_config(&[], "learning.embedding = 'aaa-blocks'");
    assert!(library.run_failing_command(&["index"]).contains("no plugin has a text embedding"));
}
