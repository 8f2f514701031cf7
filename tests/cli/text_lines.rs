//! Searching and learning from the text that a plugin has read.

use crate::support::photo::*;
use crate::support::scene::{brighten_image, draw_scene};
use crate::support::{Library, assert_success, compile_shared_library};

fn install_notes_plugin(library: &Library) {
    library.install_plugin("notes.so", &compile_shared_library(include_str!("../../examples/c-tagger/notes.c"), &[]));
}

/// Each photo is named by its index, and has one of `texts`.
fn create_library(texts: &[impl AsRef<str>]) -> Library {
    let library = Library::new();
    install_notes_plugin(&library);
    for (text, index) in texts.iter().zip(0..) {
        library.add_photo(format!("{index}.png"), &draw_plain(GREY, index));
        std::fs::write(library.resolve_path(format!("{index}.png.txt")), text.as_ref()).unwrap();
    }
    library
}

#[test]
fn misread_word_is_found_after_the_exact_one() {
    let library = create_library(&[
        "Apotheke\nTOTAL AMOUNT",
        "Apotheke",
        "Apothcke\nTOTALAMOUNT",
        "AP0THEKE",
        "winner carpet",
        "Apothcka",
    ]);
    library.index_photos();
    for query in ["text:apotheke", "apotheke", "Apotheke"] {
        let mut photos = library.search_photos(&[query]);
        photos.chunks_mut(2).for_each(<[String]>::sort);
        assert_eq!(photos, ["0.png", "1.png", "2.png", "3.png"], "{query}");
    }
    for query in ["text:\"total amount\"", "total amount", "text:amount", "text:total"] {
        assert_eq!(library.search_photos(&[query]), ["0.png", "2.png"], "{query}");
    }
    ["text:winter", "text:carp", "text:totel"].iter().for_each(|query| library.assert_matches(query, &[]));
}

#[test]
fn codes_are_never_confused() {
    let library = create_library(&[
        "KN19 XYZ\nINV-2024-0153\nKOELNER 77\n12.50",
        "KN19 XYB\nINV-2024-0158\nKOELNEX 77\n1250\n0153",
        "KN19XYZ\nlnvoice INV20240153",
    ]);
    library.index_photos();
    for query in ["text:\"KN19 XYZ\"", "kn19xyz", "KN19 XYZ", "text:INV-2024-0153", "INV-2024-0153"] {
        library.assert_matches(query, &["0.png", "2.png"]);
    }
    ["text:\"KOELNER 77\"", "text:12.50"].iter().for_each(|query| library.assert_matches(query, &["0.png"]));
}

#[test]
fn text_is_escaped_and_stays_out_of_logs_and_sidecars() {
    let library = create_library(&["\u{1b}]0;Zebulon\u{7}\u{9b}2J"]);
    let (_, log) = assert_success(&mut library.build_command(&["index", library.photos.to_str().unwrap()]));
    library.run_command(&["sidecars", "write"]);
    let sidecar = std::fs::read_to_string(library.resolve_path("0.png.xmp")).unwrap();
    assert!(!log.contains("Zebulon") && !sidecar.contains("Zebulon"), "{log}{sidecar}");
    for arguments in [["show", "0.png"], ["sql", "SELECT text FROM text_lines"]] {
        let output = library.run_command(&arguments);
        assert!(output.contains("Zebulon") && !output.contains(['\u{1b}', '\u{7}', '\u{9b}']), "{output:?}");
    }
}

#[test]
fn text_descriptors_get_the_lines() {
    let library = create_library(&["a dog and a horse", ""]);
    library.write_config(&["text"], "learning.expert_weights.mine.text-visual-wup-max = 1.0");
    library.index_photos();
    library.run_command(&["label", "mine", "0.png", "1.png"]);
    library.run_command(&["learn"]);
    let sql = "SELECT path FROM features JOIN photos ON id = photo_id WHERE descriptor = 'text-visual-wup-max' AND length(vector)";
    assert_eq!(library.query_rows(sql), ["0.png"]);
}

#[test]
fn ten_receipts_of_a_shop_find_its_others() {
    const SHOPS: [&str; 4] =
        ["Korn Bakery\nMill Lane", "Fixit Hardware\nHigh Street", "Lotus Pharmacy\nPark Road", "Verde Grocer\nQuay"];
    const ITEMS: [&str; 8] = ["bag", "water", "gum", "tape", "soap", "card", "tea", "pen"];
    let mut random = fastrand::Rng::with_seed(1);
    let format_receipt = |index: usize| {
        let items: String = (0..4)
            .map(|_| format!("{} {}.{}\n", ITEMS[random.usize(..8)], random.u8(..20), random.u8(10..100)))
            .collect();
        format!("{}\nreceipt {}\n{items}total cash change\nthank you", SHOPS[index % 4], random.u16(..))
    };
    let texts = Vec::from_iter((0..80).map(format_receipt).chain(vec![String::new(); 120]));
    let library = create_library(&texts);
    let mut expected = Vec::from_iter((0..80).step_by(4).map(|index| format!("{index}.png")));
    // They are undated and look alike, so only their text shows that they are separate examples.
    for index in 0..80 {
        library.add_photo(format!("{index}.png"), &brighten_image(&draw_plain(GREY, 999), index * 37 % 80 - 40));
    }
    expected[..10].iter().for_each(|name| library.write_sidecar(name, &["zork"], None));
    library.index_photos();
    expected.sort();
    assert_eq!(library.list_annotated_photos("zork"), expected);
}

#[test]
fn documents_of_one_layout_leave_their_stack_once_their_text_differs() {
    let library = Library::new();
    for (index, text) in ["Invoice 2291, 14.07", "Invoice 2291, 14.07", "Invoice 2305, 21.08"].into_iter().enumerate() {
        library.add_photo(format!("{index}.png"), &brighten_image(&draw_scene(1), index as i32));
        std::fs::write(library.resolve_path(format!("{index}.png.txt")), text).unwrap();
    }
    let list_stacked = || library.query_rows("SELECT path FROM photos WHERE stack_id NOT NULL ORDER BY 1");
    library.index_photos();
    assert_eq!(list_stacked(), ["0.png", "1.png", "2.png"]);
    install_notes_plugin(&library);
    library.index_photos();
    assert_eq!(list_stacked(), ["0.png", "1.png"]);
}
