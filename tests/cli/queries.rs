//! What the words and fields of a query match.

use crate::support::photo::*;
use crate::support::{Library, assert_success};

const LISBON: &str = "exif:GPSLatitude='38.71' exif:GPSLongitude='-9.14'";
const NICE: &str = "exif:GPSLatitude='43.70' exif:GPSLongitude='7.27'";
/// In Schwabing, a district of Munich.
const MUNICH: &str = "exif:GPSLatitude='48.165' exif:GPSLongitude='11.585'";

/// Each photo has a name, a colour and XMP properties.
fn create_library(photos: &[(&str, [u8; 3], &str)]) -> Library {
    let library = Library::new();
    for (&(name, colour, attributes), seed) in photos.iter().zip(0..) {
        library.add_photo(name, &draw_plain(colour, seed));
        library.write_attribute_sidecar(name, attributes);
    }
    library.index_photos();
    library
}

#[test]
fn plain_words_are_read_as_concept_description_location_and_date() {
    let [in_2019, in_2020] = ["2019-07-14", "2020-07-14"].map(|day| format!("exif:DateTimeOriginal='{day}T12:00:00'"));
    let library = create_library(&[
        ("a.png", RED, &format!("{LISBON} {in_2019}")),
        ("b.png", RED, &format!("{LISBON} {in_2020}")),
        ("c.png", RED, &format!("{MUNICH} {in_2019}")),
        ("d.png", BLUE, &format!("{LISBON} {in_2019}")),
        ("e.png", RED, &format!("{LISBON} {in_2019}")),
    ]);
    library.run_command(&["label", "Zork", "a.png", "b.png", "c.png", "d.png"]);
    library.run_command(&["label", "Zork", "--no", "e.png"]);
    let (output, log) = assert_success(&mut library.build_command(&["search", "Zork with a tomato in Lisbon 2019"]));
    assert!(log.contains("concept Zork AND description “tomato” AND location Lisbon AND date 2019"), "{log}");
    assert_eq!(output.lines().count(), 1);
    for text in ["a.png", "label “Zork”", "shows “tomato”", "location Lisbon", "date 2019"] {
        assert!(output.contains(text), "{output}");
    }
    library.assert_matches("whale OR münchen", &["c.png", "d.png"]);
    library.assert_matches("tomatoes without Zork", &["e.png"]);
    library.assert_matches("-tomato concept:zork", &["d.png"]);
    library.assert_matches("Zork July 2020 OR location:Germany", &["b.png", "c.png"]);

    let (output, log) = assert_success(&mut library.build_command(&["search", "a banana"]));
    assert!(output.is_empty() && log.contains("no photo matches") && log.contains("--no-threshold"), "{log}");
}

#[test]
fn rejection_is_never_a_result_and_label_always_is() {
    let library =
        create_library(&[("tomato/a.png", RED, "dc:description='a tomato'"), ("b.png", RED, ""), ("c.png", BLUE, "")]);
    library.run_command(&["label", "tomato", "--no", "tomato/a.png"]);
    for name in ["tomato", "Summer 1999", "todo:print", "black or white"] {
        library.run_command(&["label", name, "c.png"]);
    }
    for command in ["status", "learn"] {
        library.run_command(&[command]);
        for query in ["tomato", "tomatoes", "\"tomato\""] {
            library.assert_matches(query, &["b.png", "c.png"]);
        }
        library.assert_matches("ripe tomato", &["b.png"]);
        ["summer 1999", "todo:print", "black or white"]
            .iter()
            .for_each(|name| library.assert_matches(name, &["c.png"]));
    }
}

#[test]
fn words_match_the_owners_text_in_any_case_and_script() {
    let library = create_library(&[
        ("Café Müller/IMG_0042.png", GREY, "tiff:Make='Apple' tiff:Model='iPhone 12' xmp:Rating='4'"),
        ("Wedding/a.png", RED, "dc:title='Zoë cuts the cakes'"),
        ("Wedding/b.png", BLUE, "dc:description='京都の桜が満開'"),
        ("c.png", RED, "dc:subject='to print'"),
    ]);
    for query in
        ["cafe muller", "folder:MÜLLER", "img_0042.png", "file:IMG_00*", "iphone", "camera:apple", "rating:>=4"]
    {
        library.assert_matches(query, &["Café Müller/IMG_0042.png"]);
    }
    for query in ["ZOE", "cake", "\"cuts the cakes\"", "caption:zoe", "(zoe),"] {
        library.assert_matches(query, &["Wedding/a.png"]);
    }
    assert_eq!(library.search_photos(&["wedding tomato"])[0], "Wedding/a.png");
    library.assert_matches("桜", &["Wedding/b.png"]);
    library.assert_matches("to print", &["c.png"]);
    for query in ["apple", "photos:", "\"cakes the cuts\"", "都京", "?!", "\"", "type:video"] {
        library.assert_matches(query, &[]);
    }

    library.run_shell_script("mv photos/Wedding photos/Party; rm photos/c.png.xmp");
    library.index_photos();
    library.assert_matches("party type:png -whale", &["Party/a.png"]);
    library.assert_matches("wedding OR print", &[]);
}

#[test]
fn words_match_the_findings_of_plugins() {
    let library = Library::new();
    let source = include_str!("../../examples/c-tagger/notes.c");
    library.install_plugin("notes.so", &crate::support::compile_shared_library(source, &[]));
    library.add_photos("grey", 2, |seed| draw_plain(GREY, seed));
    std::fs::write(library.resolve_path("grey1.png.txt"), "Invoice 2291\nBäckerei Korn").unwrap();
    library.index_photos();
    for query in ["backerei", "text:\"invoice 2291\"", "has a note"] {
        library.assert_matches(query, &["grey1.png"]);
    }
    library.assert_matches("text:2292", &[]);
}

#[test]
fn location_has_aliases_and_typed_names_win() {
    let library = create_library(&[
        ("Nice/a.png", GREY, &format!("{NICE} dc:description='the first day'")),
        ("b.png", GREY, MUNICH),
        ("c.png", GREY, &format!("{MUNICH} photoshop:City='Hintertupfing'")),
        ("d.png", GREY, "exif:GPSLatitude='35' exif:GPSLongitude='-40' dc:description='What a nice day'"),
    ]);
    library.add_photo("e.jpg", &draw_plain(GREY, 9));
    edit_file(&library.resolve_path("e.jpg"), |jpeg| insert_iptc(jpeg, &[(90, b"Ys"), (101, b"Armorica")]));
    library.index_photos();
    assert_eq!(
        library.query_rows(
            "SELECT path, city, admin_region, country FROM photos WHERE path NOT LIKE '%/a.png' ORDER BY 1"
        ),
        ["b.png|Munich|Bavaria|Germany", "c.png|Hintertupfing|Bavaria|Germany", "d.png|||", "e.jpg|Ys||Armorica"]
    );
    ["Munich", "München", "location:\"munchen, Germany\""]
        .iter()
        .for_each(|query| library.assert_matches(query, &["b.png"]));
    library.assert_matches("hintertupfing Deutschland", &["c.png"]);
    library.assert_matches("a nice day", &["d.png"]);
    library.assert_matches("location:nice", &["Nice/a.png"]);
}

#[test]
fn undated_photo_is_sorted_and_filtered_by_its_local_file_date() {
    let library = Library::new();
    let names = library.add_photos("red", 3, |seed| draw_plain(RED, seed));
    library.write_sidecar(&names[0], &[], Some("2014-12-31"));
    library.write_sidecar(&names[2], &[], Some("2015-01-02"));
    library.run_shell_script("touch -d '2014-12-31 20:00 UTC' photos/red1.png");
    library.index_photos();
    assert_eq!(library.search_photos(&["tomato", "--sort", "oldest"]), names);
    assert_eq!(library.search_photos(&["--limit", "1"]), names[2..]);
    for arguments in [&["date:2015-01-01"][..], &["tomato", "--no-threshold", "--from", "2015", "--to", "2015-01-01"]] {
        let mut command = library.build_command(&[&["search", "--paths"], arguments].concat());
        assert_eq!(
            assert_success(command.env("TZ", "JST-9")).0,
            format!("{}\n", library.resolve_path("red1.png").display())
        );
    }
}

#[test]
fn invalid_query_gets_a_message_with_the_right_form() {
    let library = create_library(&[("a.png", RED, "")]);
    for (query, expected) in [
        ("place:Lisbon", "location:"),
        ("date:14/07/2019", "date:2019-07-14"),
        ("2019-02-30", "date:2019-07-14"),
        ("rating:good", "rating:>=4"),
        ("type:film", "video"),
        ("date:", "needs a value"),
        ("concept:unheard", "no concept"),
        ("saved:unheard", "no saved search"),
        (&"file:a ".repeat(65), "more than 64 terms"),
        (&"a".repeat(2001), "the maximum is 2000"),
    ] {
        let message = library.run_failing_command(&["search", query]);
        assert!(message.contains(expected), "{query}: {message}");
    }
}
