mod geometry;
mod reconciliation;

use std::fs;
use std::io::Cursor;

use ::exif::{Context, Field, In, Rational, Tag, Value};

use super::*;

/// Returns a packet with one description that has `attributes` and `elements`.
pub fn build_xmp(attributes: &str, elements: &str) -> String {
    format!(
        r#"<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
  <rdf:Description rdf:about="" xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:xmp="http://ns.adobe.com/xap/1.0/"
    xmlns:exif="http://ns.adobe.com/exif/1.0/" xmlns:lr="http://ns.adobe.com/lightroom/1.0/"
    xmlns:photoshop="http://ns.adobe.com/photoshop/1.0/" xmlns:tiff="http://ns.adobe.com/tiff/1.0/"
    xmlns:digiKam="http://www.digikam.org/ns/1.0/" {attributes}>{elements}
  </rdf:Description>
 </rdf:RDF>
</x:xmpmeta>
"#
    )
}

pub fn build_bag(property: &str, items: &[&str]) -> String {
    let items: String = items.iter().map(|item| format!("\n    <rdf:li>{item}</rdf:li>")).collect();
    format!("\n   <{property}><rdf:Bag>{items}\n   </rdf:Bag></{property}>")
}

pub fn embed_xmp(packet: &str) -> EmbeddedMetadata {
    EmbeddedMetadata { xmp: Some(packet.into()), ..EmbeddedMetadata::default() }
}

/// Returns the sorted paths, with `>` between the levels.
pub fn format_paths(keywords: &[Vec<String>]) -> Vec<String> {
    let mut keywords: Vec<_> = keywords.iter().map(|path| path.join(">")).collect();
    keywords.sort();
    keywords
}

/// Deletes, repeats or overwrites a few runs of bytes.
pub fn corrupt_bytes(bytes: &[u8], random: &mut fastrand::Rng) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for _ in 0..random.usize(1..4) {
        let start = random.usize(..=bytes.len());
        let end = bytes.len().min(start + random.usize(..12));
        let replacement = match random.u8(..4) {
            0 => Vec::new(),
            1 => bytes[start..end].repeat(2),
            2 => random.choice(["é", "-1e999", "/0", ",", "|", "\"", "<", "&#0;", "99999"]).unwrap().into(),
            _ => vec![random.u8(..)],
        };
        bytes.splice(start..end, replacement);
    }
    bytes
}

pub fn build_exif(fields: Vec<(Tag, Value)>) -> Option<::exif::Exif> {
    let fields: Vec<_> = fields.into_iter().map(|(tag, value)| Field { tag, ifd_num: In::PRIMARY, value }).collect();
    let mut writer = ::exif::experimental::Writer::new();
    fields.iter().for_each(|field| writer.push_field(field));
    let mut block = Cursor::new(Vec::new());
    writer.write(&mut block, true).unwrap();
    Some(::exif::Reader::new().read_raw(block.into_inner()).unwrap())
}

pub fn build_ascii(text: &str) -> Value {
    Value::Ascii(vec![text.into()])
}

fn build_rationals(parts: &[(u32, u32)]) -> Value {
    Value::Rational(parts.iter().copied().map(Rational::from).collect())
}

pub fn build_iptc(datasets: &[(u8, &[u8])]) -> Vec<u8> {
    datasets.iter().flat_map(|(number, data)| [&[0x1c, 2, *number, 0, data.len() as u8], *data].concat()).collect()
}

fn read_with_sidecars(embedded: &EmbeddedMetadata, sidecars: &[(&str, &[u8])]) -> (Metadata, Vec<String>) {
    let directory = tempfile::tempdir().unwrap();
    let paths: Vec<_> = sidecars.iter().map(|(name, _)| directory.path().join(name)).collect();
    paths.iter().zip(sidecars).for_each(|(path, (_, bytes))| fs::write(path, bytes).unwrap());
    let (metadata, problems) =
        read_photo_metadata(&directory.path().join("a.jpg"), embedded, &paths, &Options::default());
    (metadata, problems.into_iter().map(|(_, reason)| reason).collect())
}

#[test]
fn reads_a_camera_file() {
    let exif = build_exif(vec![
        (Tag::Make, build_ascii("OLYMPUS IMAGING CORP.  ")),
        (Tag::Model, build_ascii("E-P3")),
        (Tag::ImageDescription, build_ascii("OLYMPUS DIGITAL CAMERA   ")),
        (Tag::DateTimeOriginal, build_ascii("0000:00:00 00:00:00")),
        (Tag::DateTimeDigitized, build_ascii("2013:08:27 19:45:23")),
        (Tag::ExposureTime, build_rationals(&[(1, 250)])),
        (Tag::FNumber, build_rationals(&[(0, 0)])),
        (Tag::PhotographicSensitivity, Value::Short(vec![200])),
        (Tag::Flash, Value::Short(vec![0x18])),
        (Tag::GPSLatitude, build_rationals(&[(33, 1), (30, 1), (0, 0)])),
        (Tag::GPSLatitudeRef, build_ascii("S")),
        (Tag::GPSLongitude, build_rationals(&[(151, 1), (0, 1), (900, 1)])),
    ]);
    let expected = Metadata {
        taken_at: Some("2013-08-27T19:45:23".into()),
        latitude: Some(-33.5),
        longitude: Some(151.25),
        camera: Some("OLYMPUS E-P3".into()),
        exposure_seconds: Some(0.004),
        iso: Some(200.0),
        flash: Some(false),
        ..Metadata::default()
    };
    assert_eq!(
        read_with_sidecars(&EmbeddedMetadata { exif, ..EmbeddedMetadata::default() }, &[]),
        (expected, Vec::new())
    );
}

#[test]
fn iptc_is_read_past_an_extended_dataset() {
    let extended = [0x1c, 2, 202, 0x80, 2, 0, 3, 0x1c, 0x1c, 0x1c];
    let block =
        [&extended[..], &build_iptc(&[(55, b"20200504"), (60, b"183911+0200"), (120, "Café".as_bytes())])].concat();
    let (metadata, _) = read_with_sidecars(&EmbeddedMetadata { iptc: Some(block), ..EmbeddedMetadata::default() }, &[]);
    assert_eq!((metadata.taken_at.unwrap(), metadata.caption.unwrap()), ("2020-05-04T18:39:11".into(), "Café".into()));
}

#[test]
fn all_rdf_syntaxes_give_the_same_metadata() {
    let languages = r#"<rdf:li xml:lang="de">See</rdf:li><rdf:li xml:lang="x-default">Lake &amp; hill</rdf:li>"#;
    let elements = format!(
        "<dc:title><rdf:Alt>{languages}</rdf:Alt></dc:title><xmp:Rating>4</xmp:Rating>
         <exif:GPSLatitude>48,30.0N</exif:GPSLatitude><exif:GPSLongitude>11,15,0W</exif:GPSLongitude>
         <exif:Flash rdf:parseType='Resource'><exif:Fired>True</exif:Fired></exif:Flash>{}",
        build_bag("dc:subject", &["<![CDATA[Cafe\u{301}]]> "])
    );
    let attributes = build_xmp(
        "dc:title='Lake &amp; hill' xmp:Rating='4.0' exif:GPSLatitude='48.5' exif:GPSLongitude='11.25'
         exif:GPSLongitudeRef='W' dc:subject='Café'",
        "<exif:Flash><rdf:Description exif:Fired='true'/></exif:Flash>",
    );
    let renamed = attributes.replace("dc:", "a:").replace(":dc", ":a").replace("rdf:", "b:").replace(":rdf", ":b");
    let utf16: Vec<u8> = format!("\u{feff}{attributes}").encode_utf16().flat_map(u16::to_be_bytes).collect();
    let padded = format!("\n<?xml version='1.0'?>{attributes}\0\0");
    let expected = Metadata {
        title: Some("Lake & hill".into()),
        rating: Some(4),
        latitude: Some(48.5),
        longitude: Some(-11.25),
        flash: Some(true),
        keywords: vec![vec!["Café".into()]],
        ..Metadata::default()
    };
    for bytes in [build_xmp("", &elements).into_bytes(), attributes.into(), renamed.into(), utf16, padded.into()] {
        assert_eq!(read_with_sidecars(&embed_xmp(""), &[("a.xmp", &bytes)]), (expected.clone(), Vec::new()));
    }
}

#[test]
fn first_source_with_a_value_takes_precedence() {
    let photo = embed_xmp(&build_xmp(
        "xmp:Rating='2' exif:DateTimeOriginal='1999-01-02'",
        &build_bag("dc:subject", &["a", "b"]),
    ));
    let machine =
        build_xmp("xmp:Rating='0' xmp:CreateDate='2020-01-01'", &build_bag("lr:hierarchicalSubject", &["darktable|x"]));
    let (metadata, _) = read_with_sidecars(&photo, &[("a.xmp", machine.as_bytes())]);
    assert_eq!(format_paths(&metadata.keywords), ["a", "b"]);
    assert_eq!((metadata.rating, metadata.taken_at.as_deref()), (Some(0), Some("1999-01-02T00:00:00")));

    let edited = build_xmp("", &build_bag("dc:subject", &["b"]));
    let (metadata, _) = read_with_sidecars(&photo, &[("a.jpg.xmp", machine.as_bytes()), ("a.xmp", edited.as_bytes())]);
    assert_eq!(format_paths(&metadata.keywords), ["b"]);
}

const TAKEOUT: &[u8] = br#"{"title": "a.jpg", "description": "Paris", "photoTakenTime": {"timestamp": "1697371200"},
    "geoData": {"latitude": 0.0, "longitude": 0.0}, "geoDataExif": {"latitude": 48.5, "longitude": 2.25}}"#;

#[test]
fn takeout_corrects_a_date_but_not_a_time_zone() {
    let read_clock = |clock: &str| {
        read_with_sidecars(
            &embed_xmp(&build_xmp(&format!("exif:DateTimeOriginal='{clock}'"), "")),
            &[("a.jpg.json", TAKEOUT)],
        )
        .0
    };
    let metadata = read_clock("2023-10-15T14:00:01");
    assert_eq!(metadata.taken_at.as_deref(), Some("2023-10-15T14:00:01"));
    assert_eq!((metadata.title, metadata.caption, metadata.latitude), (None, Some("Paris".into()), Some(48.5)));
    for wrong in ["", "2001-01-01T10:00:00"] {
        assert!(read_clock(wrong).taken_at.unwrap().starts_with("2023-10-1"));
    }
}

#[test]
fn invalid_sidecar_is_reported_and_other_sources_are_read() {
    let entity_bomb = format!("<!DOCTYPE x [<!ENTITY a 'aa'><!ENTITY b '&a;&a;'>]>{}", build_xmp("dc:title='&b;'", ""));
    let attributes: String = (0..11_000).map(|number| format!("a{number}='' ")).collect();
    let cases = [
        ("a.xmp", Vec::new(), "empty"),
        ("a.xmp", build_xmp("", "").as_bytes()[..200].to_vec(), "not valid XMP"),
        ("a.xmp", b"<html/>".to_vec(), "no rdf:RDF"),
        ("a.xmp", b"<a>\xe9</a>".to_vec(), "not valid UTF-8"),
        ("a.xmp", entity_bomb.into_bytes(), "DTD"),
        ("a.xmp", "<a>".repeat(100_000).into_bytes(), "not valid XMP"),
        ("a.xmp", build_xmp(&attributes, "").into_bytes(), "attributes"),
        ("a.xmp", build_xmp("", &build_bag("dc:subject", &[&"a|".repeat(200_000)])).into_bytes(), "limit of 256 KiB"),
        ("a.xmp", "<a/>".repeat(1_000_001).replacen("<a/>", "<b>", 1).into_bytes(), "over 1000000 XML nodes"),
        ("a.xmp", build_xmp("", &build_bag("dc:subject", &[&"é".repeat(201)])).into_bytes(), "the maximum is 200"),
        ("a.json", "[".repeat(100_000).into_bytes(), "not valid JSON"),
        ("a.json", vec![b' '; sidecar::MAX_JSON_BYTES as usize + 1], "limit of 4 MiB"),
    ];
    for (name, bytes, reason) in cases {
        let (metadata, problems) = read_with_sidecars(&embed_xmp(&build_xmp("xmp:Rating='3'", "")), &[(name, &bytes)]);
        assert_eq!(metadata.rating, Some(3));
        assert!(matches!(&problems[..], [problem] if problem.contains(reason)), "{reason}: {problems:?}");
    }
}

#[test]
fn corrupt_input_gives_valid_values_or_none() {
    let packet = build_xmp(
        "exif:GPSLatitude='48,30.5N' exif:GPSLongitude='11,15,3W' exif:DateTimeOriginal='2020-05-04T18:39:11+02:00'",
        &(build_bag("dc:subject", &["a", "b"]) + &build_bag("lr:hierarchicalSubject", &["a|b", "st|c"])),
    );
    let block = build_iptc(&[(25, b"dog"), (55, b"20200504"), (60, b"183911+0200"), (120, b"caption")]);
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..3000 {
        let (xmp, iptc) =
            (Some(corrupt_bytes(packet.as_bytes(), &mut random)), Some(corrupt_bytes(&block, &mut random)));
        let (metadata, _) = read_with_sidecars(&EmbeddedMetadata { xmp, iptc, ..EmbeddedMetadata::default() }, &[]);
        assert!(metadata.latitude.is_none_or(|latitude| latitude.abs() <= 90.0));
        assert!(metadata.taken_at.is_none_or(|time| time.len() == 19), "a date has a fixed width");
        assert!(metadata.keywords.iter().flatten().all(|name| !name.is_empty() && name.trim() == name));

        let json =
            takeout::read_source(&String::from_utf8_lossy(&corrupt_bytes(TAKEOUT, &mut random))).unwrap_or_default();
        assert!(json.position.is_none_or(|(latitude, _)| latitude.abs() <= 90.0));
        assert!(
            dates::select_time(&json.original_times)
                .and_then(CaptureTime::get_local_time)
                .is_none_or(|time| time.to_string().len() == 19)
        );
    }
}
