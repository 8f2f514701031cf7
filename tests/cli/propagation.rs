use crate::learning::{create_mixed_library, get_concept_state};
use crate::support::{Library, compile_toy, concat_sorted};

/// The kinds of the tests' keywords, in the format of `word_kinds.tsv`.
const KEYWORD_KINDS: &str = "visible\tamethyst\nname\tHilde\tHilde the amethyst\tZermatt\ncode\tzq007\nplace\tCanada\tRegions\n\
                             date\tJanuary\nevent\tHoliday\nrelation\tFamily\tDad\npossessive\tOur house\n\
                             equipment\tNikon\nworkflow\tprivate";

/// Returns a toy text model that embeds each kind of word along its own axis.
pub fn compile_toy_with_word_kinds() -> Vec<u8> {
    let lines = include_str!("../../src/models/word_kinds.tsv").lines().chain(KEYWORD_KINDS.lines());
    let (mut kinds, mut words) = (Vec::new(), Vec::new());
    for (kind, line_words) in lines.filter_map(|line| line.split_once('\t')) {
        let index = kinds.iter().position(|&known| known == kind).unwrap_or(kinds.len());
        kinds.extend((index == kinds.len()).then_some(kind));
        words.extend(line_words.split('\t').map(|word| (word, index)));
    }
    words.sort_by_key(|(word, _)| std::cmp::Reverse(word.len()));
    let branches: String = (words.iter())
        .map(|(word, index)| format!("if (strstr(text, \"{word}\")) vector[TEXT_NOISE + {index}] = 0.3f; else "))
        .collect();
    let anchor = "vector[COLOURS + 1] = 1;";
    compile_toy(&[(anchor, &format!("{branches} {{}} {anchor}"))])
}

fn create_library_with_word_kinds() -> (Library, Vec<String>) {
    let (library, purple) = create_mixed_library();
    library.install_plugin("toy.so", &compile_toy_with_word_kinds());
    (library, purple)
}

fn list_suggested_photos(library: &Library, concept: &str) -> Vec<String> {
    library.query_rows(&format!("SELECT path FROM suggestions WHERE concept = '{concept}' ORDER BY path"))
}

fn set_propagation(library: &Library, concept: &str, value: &str) {
    library.run_command(&["concepts", "propagation", concept, value]);
    library.run_command(&["learn"]);
}

#[test]
fn non_visual_keywords_stay_on_their_photos_with_their_own_reasons() {
    let (library, purple) = create_library_with_word_kinds();
    let withheld = [
        ("Canada", "names a place", false),
        ("January", "names a date", false),
        ("Hilde 2018", "names a date", false),
        ("Holiday", "names a trip", false),
        ("Nikon", "names a camera", false),
        ("private", "workflow word", false),
        ("Family", "names relatives", true),
        ("Our house", "whose something is", true),
    ];
    let keywords: Vec<&str> = withheld.iter().map(|row| row.0).chain(["Hilde", "zq007", "amethyst"]).collect();
    purple[..6].iter().for_each(|photo| library.write_sidecar(photo, &keywords, None));
    library.index_photos();
    for (keyword, expected_reason, has_suggestions) in withheld {
        assert_eq!(library.list_annotated_photos(keyword), purple[..6], "{keyword}");
        let state = get_concept_state(&library, keyword);
        assert!(state.starts_with("withheld") && state.contains(expected_reason), "{keyword}: {state}");
        let expected_suggestions = if has_suggestions { concat_sorted(&[&purple[6..]]) } else { Vec::new() };
        assert_eq!(list_suggested_photos(&library, keyword), expected_suggestions, "{keyword}");
    }
    assert!(get_concept_state(&library, "Our house").contains("`photogloss concepts propagation 'Our house' on`"));
    for keyword in ["Hilde", "zq007", "amethyst"] {
        assert_eq!(library.list_annotated_photos(keyword), concat_sorted(&[&purple]), "{keyword}");
    }
    assert_eq!(library.search_photos(&["--concept", "Canada", "--limit", "30"]).len(), 30);
}

#[test]
fn single_example_gives_suggestions_unless_its_name_is_a_visible_word() {
    let (library, purple) = create_library_with_word_kinds();
    library.index_photos();
    // The toy's text for the second name describes the photos as well as "amethyst" does.
    library.run_command(&["concepts", "add", "Hilde the amethyst"]);
    for concept in ["Dad", "Hilde the amethyst", "amethyst"] {
        library.label_photos(concept, &purple[..1], &[]);
    }
    library.run_command(&["learn"]);
    for concept in ["Dad", "Hilde the amethyst"] {
        assert_eq!(library.list_annotated_photos(concept), purple[..1], "{concept}");
        assert_eq!(list_suggested_photos(&library, concept), concat_sorted(&[&purple[1..]]), "{concept}");
    }
    assert_eq!(library.list_annotated_photos("amethyst"), concat_sorted(&[&purple]));
}

#[test]
fn heading_and_unknown_name_under_places_are_withheld() {
    let (library, purple) = create_library_with_word_kinds();
    purple[..6].iter().for_each(|photo| library.write_sidecar(photo, &["Regions|Zermatt", "zq007|Hilde"], None));
    library.index_photos();
    for (keyword, expected_reason) in [("Regions", "heading"), ("zq007", "heading"), ("Zermatt", "names a place")] {
        assert_eq!(library.list_annotated_photos(keyword), purple[..6], "{keyword}");
        assert!(get_concept_state(&library, keyword).contains(expected_reason), "{keyword}");
    }
    assert_eq!(library.list_annotated_photos("Hilde"), concat_sorted(&[&purple]));
}

#[test]
fn propagation_setting_overrides_the_decision() {
    let (library, purple) = create_library_with_word_kinds();
    purple[..6].iter().for_each(|photo| library.write_sidecar(photo, &["Canada", "Dad"], None));
    library.index_photos();
    set_propagation(&library, "Canada", "on");
    assert_eq!(library.list_annotated_photos("Canada"), concat_sorted(&[&purple]));
    set_propagation(&library, "Canada", "auto");
    assert_eq!(library.list_annotated_photos("Canada"), purple[..6]);
    assert_eq!(library.list_annotated_photos("tomato").len(), 50);
    for (concept, labelled) in [("Dad", &purple[..6]), ("tomato", &[])] {
        set_propagation(&library, concept, "off");
        assert_eq!(library.list_annotated_photos(concept), labelled);
        assert_eq!(list_suggested_photos(&library, concept), [""; 0]);
        assert!(get_concept_state(&library, concept).contains("propagation is off"));
    }
}

#[test]
fn many_arbitrary_keywords_are_not_learned_and_one_more_retrains_no_other() {
    let (library, purple) = create_mixed_library();
    let colours = ["red", "green", "blue", "yellow", "grey"];
    let mut keywords = vec![Vec::new(); 250];
    let mut random = fastrand::Rng::with_seed(1);
    for keyword_index in 0..70 {
        for photo_index in random.choose_multiple(0..250, 4) {
            keywords[photo_index].push(format!("kw{keyword_index}"));
        }
    }
    // Five photos of a colour that fills a sixth of the library are only moderately significant.
    for index in (0..250).filter(|index| index % 50 < 5) {
        keywords[index].push(format!("weak{}", index / 50));
    }
    for (index, keywords) in keywords.iter().enumerate() {
        let photo = format!("{}{}.png", colours[index / 50], index % 50);
        library.write_sidecar(&photo, &Vec::from_iter(keywords.iter().map(String::as_str)), None);
    }
    purple[..10].iter().for_each(|photo| library.write_sidecar(photo, &["Zork"], None));
    library.index_photos();
    assert_eq!(library.list_annotated_photos("Zork"), concat_sorted(&[&purple]));
    let count_keywords =
        |condition: &str| -> i64 { library.query_value(&format!("SELECT count(*) FROM concepts WHERE {condition}")) };
    assert!(count_keywords("name LIKE 'kw%' AND state = 'learned'") <= 1);
    assert!(count_keywords("reason LIKE '%among so many%'") > 0);
    let count_trainings = || library.query_value::<i64>("SELECT count(*) FROM model_history");
    let training_count = count_trainings();
    library.label_photos("Grue", &purple[10..14], &[]);
    library.run_command(&["learn"]);
    assert_eq!(count_trainings(), training_count + 1);
}
