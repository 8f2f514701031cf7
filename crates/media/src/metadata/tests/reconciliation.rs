//! Disagreements between the XMP, IPTC and EXIF blocks of one photo.

use md5::{Digest, Md5};

use super::*;

const CYRILLIC_KEYWORD: &[u8] = b"\xec\xee\xf0\xe5";

fn read_keywords(embedded: &EmbeddedMetadata) -> Vec<String> {
    let (metadata, problems) = read_with_sidecars(embedded, &[]);
    assert_eq!(problems, [""; 0]);
    format_paths(&metadata.keywords)
}

#[test]
fn xmp_supersedes_iptc_unless_the_digest_shows_a_later_edit() {
    let long = format!("x{}", "é".repeat(40));
    let lists = build_bag("dc:subject", &["harbour", "sunset", "Rome", "old", &long])
        + &build_bag("lr:hierarchicalSubject", &["Places|Rome", "Other|old"]);
    let datasets: [(u8, &[u8]); 5] =
        [(25, b"harbour,sunset"), (25, b"Rome"), (25, b"new"), (25, &long.as_bytes()[..64]), (120, b"New caption")];
    let (block, packet) = (build_iptc(&datasets), build_xmp("dc:description='Old caption'", &lists));
    let embed = |iptc_digest| EmbeddedMetadata { iptc: Some(block.clone()), iptc_digest, ..embed_xmp(&packet) };
    for digest in [None, Some(Md5::digest(&block).into())] {
        assert_eq!(read_keywords(&embed(digest)), ["Other>old", "Places>Rome", "harbour", "sunset", &long]);
        assert_eq!(read_with_sidecars(&embed(digest), &[]).0.caption.unwrap(), "Old caption");
    }
    assert_eq!(read_keywords(&embed(Some([1; 16]))), ["Places>Rome", "harbour", "new", "sunset", &long]);
    assert_eq!(read_with_sidecars(&embed(Some([1; 16])), &[]).0.caption.unwrap(), "New caption");
}

#[test]
fn undecodable_iptc_beside_xmp_is_skipped_without_a_problem() {
    for iptc_digest in [None, Some([1; 16])] {
        let (iptc, packet) = (Some(build_iptc(&[(25, CYRILLIC_KEYWORD)])), build_xmp("dc:subject='море'", ""));
        assert_eq!(read_keywords(&EmbeddedMetadata { iptc, iptc_digest, ..embed_xmp(&packet) }), ["море"]);
    }
}

#[test]
fn declared_latin_1_needs_no_setting() {
    let iptc = Some([b"\x1c\x01\x5a\0\x03\x1b-A".to_vec(), build_iptc(&[(25, b"Z\xfcrich")])].concat());
    assert_eq!(read_keywords(&EmbeddedMetadata { iptc, ..EmbeddedMetadata::default() }), ["Zürich"]);
}

#[test]
fn windows_keywords_are_the_last_fallback() {
    let list = Value::Byte("Curie, Marie; zürich\0".encode_utf16().flat_map(u16::to_le_bytes).collect());
    let embed = |packet: &str| EmbeddedMetadata {
        exif: build_exif(vec![(Tag(Context::Tiff, 0x9c9e), list.clone())]),
        ..embed_xmp(packet)
    };
    assert_eq!(read_keywords(&embed("")), ["Curie, Marie", "zürich"]);
    assert_eq!(read_keywords(&embed(&build_xmp("dc:subject='Bern'", ""))), ["Bern"]);
}

#[test]
fn extended_xmp_is_part_of_the_same_packet() {
    let extended = build_xmp("dc:title='Forum'", &build_bag("lr:hierarchicalSubject", &["Places|Rome"]));
    let embedded =
        EmbeddedMetadata { extended_xmp: Some(extended.into()), ..embed_xmp(&build_xmp("dc:subject='Rome'", "")) };
    assert_eq!(read_keywords(&embedded), ["Places>Rome"]);
    assert_eq!(read_with_sidecars(&embedded, &[]).0.title.unwrap(), "Forum");
}

#[test]
fn user_comment_is_a_caption_in_either_character_code() {
    let utf16: Vec<u8> = "Grüße\0".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let cases = [
        ([b"UNICODE\0", &utf16[..]].concat(), Some("Grüße")),
        (b"ASCII\0\0\0At the lake  ".to_vec(), Some("At the lake")),
        (b"ASCII\0\0\0oplus_32".to_vec(), None),
        (vec![0; 40], None),
    ];
    for (bytes, expected) in cases {
        let exif = build_exif(vec![(Tag::UserComment, Value::Undefined(bytes, 0))]);
        assert_eq!(
            read_with_sidecars(&EmbeddedMetadata { exif, ..EmbeddedMetadata::default() }, &[]).0.caption.as_deref(),
            expected
        );
    }
}

#[test]
fn annotations_flattened_into_iptc_are_not_labels() {
    let tree = build_xmp("", &build_bag("lr:hierarchicalSubject", &["photogloss|dog"]));
    let stale_export =
        build_bag("dc:subject", &["cat", "photogloss"]) + &build_bag("digiKam:TagsList", &["photogloss/dog"]);
    let cases: [(&str, &[&str]); 5] = [
        ("", &["dog", "photogloss"]),
        ("", &["dog, photogloss"]),
        ("", &["photogloss/dog;photogloss/cat"]),
        (&tree, &["dog"]),
        (&build_xmp("", &stale_export), &[]),
    ];
    for (packet, keywords) in cases {
        let datasets: Vec<_> = keywords.iter().map(|keyword| (25, keyword.as_bytes())).collect();
        assert_eq!(
            read_keywords(&EmbeddedMetadata { iptc: Some(build_iptc(&datasets)), ..embed_xmp(packet) }),
            [""; 0]
        );
    }
    // darktable imports the IPTC keyword as a top-level tag.
    let embedded = EmbeddedMetadata { iptc: Some(build_iptc(&[(25, b"dog")])), ..embed_xmp(&tree) };
    let sidecar = build_xmp("", &build_bag("lr:hierarchicalSubject", &["dog", "mine", "photogloss|dog"]));
    assert_eq!(read_with_sidecars(&embedded, &[("a.jpg.xmp", sidecar.as_bytes())]).0.keywords, [["mine"]]);
}
