use super::*;
use crate::metadata::packet::Packet;
use crate::metadata::tests::{build_bag, build_xmp, format_paths};

fn read_labels(flat: &[&str], lightroom: &[&str], digikam: &[&str]) -> Vec<String> {
    let lists = [
        build_bag("dc:subject", flat),
        build_bag("lr:hierarchicalSubject", lightroom),
        build_bag("digiKam:TagsList", digikam),
    ];
    format_paths(
        &Keywords::read_sidecar(&Packet::parse(&build_xmp("", &lists.concat())).unwrap()).unwrap().list_labels(),
    )
}

#[test]
fn keyword_is_deduplicated_across_lists() {
    let labels =
        read_labels(&["paris", "Places", "Places/Paris", " dog ", "Dog", ""], &["Places|Paris"], &["Places/Paris"]);
    assert_eq!(labels, ["Places>Paris", "dog"]);
}

#[test]
fn slash_is_literal_in_lists_with_another_separator() {
    assert_eq!(
        read_labels(&["AC/DC", "24/7", "a|b"], &["Bands|AC/DC"], &["Bands/AC/DC"]),
        ["24/7", "Bands>AC/DC", "a>b"]
    );
}

#[test]
fn machine_tags_and_their_flattened_names_are_not_labels() {
    let flat = ["st", "st|tree", "tree", "darktable", "format", "jpg", "car", "photogloss", "Beach", "mine"];
    assert_eq!(read_labels(&flat, &["darktable|format|jpg", "photogloss|beach"], &["auto", "auto/car"]), ["mine"]);
    assert_eq!(read_labels(&["photogloss/beach", "photogloss|sky", "sky", "mine"], &[], &[]), ["mine"]);
}

#[test]
fn user_keyword_may_resemble_a_machine_tag() {
    assert_eq!(read_labels(&["dog"], &["photogloss|dog", "dog", "Auto|BMW"], &["auto/dog"]), ["Auto>BMW", "dog"]);
    assert_eq!(read_labels(&["auto", "darktable"], &[], &[]), ["auto", "darktable"]);
}

#[test]
fn export_without_the_annotation_tree_has_no_flat_labels() {
    assert!(read_labels(&["beach", "photogloss", "perhaps mine"], &[], &[]).is_empty());
}

#[test]
fn any_name_survives_any_list() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..500 {
        let name: String =
            (0..random.usize(1..6)).map(|_| random.choice(['a', '|', '/', ',', 'é', '犬', '&']).unwrap()).collect();
        for root in [ANNOTATION_ROOT, "Places"] {
            let path = vec![root.to_owned(), name.clone()];
            assert!(MAIN_LISTS.iter().all(|list| list.parse_path(&list.format_item(&path)) == path), "{path:?}");
        }
    }
}

#[test]
fn digikams_old_root_is_no_keyword() {
    let tags = ["_Digikam_root_tag_/Places/Paris", "_Digikam_root_tag_/_Digikam_Internal_Tags_/Color Label None"];
    assert_eq!(read_labels(&[], &[], &tags), ["Places>Paris"]);
}

#[test]
fn list_with_qualifiers_is_read() {
    let list =
        "<lr:hierarchicalSubject rdf:parseType='Resource'><rdf:value><rdf:Bag><rdf:li>Zoo|lion</rdf:li></rdf:Bag>
                </rdf:value><dc:source>a qualifier</dc:source></lr:hierarchicalSubject>";
    assert_eq!(
        format_paths(&Keywords::read_sidecar(&Packet::parse(&build_xmp("", list)).unwrap()).unwrap().list_labels()),
        ["Zoo>lion"]
    );
}

#[test]
fn flattened_annotations_that_darktable_promoted_to_tags_are_not_labels() {
    assert!(read_labels(&["dog", "photogloss"], &["dog", "photogloss"], &[]).is_empty());
    let tags = ["dog", "photogloss", "photogloss|dog", "mine", "Pets|cat"];
    assert_eq!(read_labels(&[], &tags, &[]), ["Pets>cat", "mine"]);
}

#[test]
fn hierarchies_joined_by_commas_are_split_but_names_with_commas_are_not() {
    let joined = "Places|Rome, Pets|Biscuit";
    for flat in [&[][..], &[joined], &["Rome, Biscuit"], &["Rome", "Biscuit"]] {
        assert_eq!(read_labels(flat, &[joined], &["Places/Rome,Pets/Biscuit"]), ["Pets>Biscuit", "Places>Rome"]);
    }
    assert_eq!(read_labels(&[], &["People|Curie, Marie"], &[]), ["People>Curie, Marie"]);
    for flat in [&["Mall"][..], &["Washington, D.C.", "Mall"]] {
        assert_eq!(read_labels(flat, &["US|Washington, D.C.|Mall"], &[]), ["US>Washington, D.C.>Mall"]);
    }
}
