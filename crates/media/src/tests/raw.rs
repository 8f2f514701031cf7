//! RAW containers built from their published layouts, around previews of the card.

use exif::Context::Tiff;

use super::*;

const SENSOR: Size = (6000, 4000);
const DATE: &str = "2020-01-02 03:04:05";

fn create_date_field() -> (Tag, Value) {
    (Tag::DateTimeOriginal, build_ascii("2020:01:02 03:04:05"))
}

fn create_sensor_fields() -> Vec<(Tag, Value)> {
    vec![(Tag::ImageWidth, build_short(6000)), (Tag::ImageLength, build_short(4000))]
}

/// A thumbnail, the expected preview, one with another aspect ratio, and sensor data with a JPEG signature.
fn create_previews() -> Vec<u8> {
    let black = |width, height| encode_jpeg(&RgbImage::new(width, height), &[]);
    let lossless = b"\xFF\xD8\xFF\xC3\0\x11\x08\x0F\xA0\x17\x70\x03\x01\x11\0\x02\x11\0\x03\x11\0\xFF\xDA\0\x02";
    [black(162, 108), encode_jpeg(&draw_card((384, 256)), &[]), black(320, 240), lossless.into()].concat()
}

fn create_tiff_raw(signature: &[u8; 4], mut fields: Vec<(Tag, Value)>) -> Vec<u8> {
    fields.push(create_date_field());
    [signature, &encode_tiff_structure(&fields, signature[0] == b'I')[4..], &create_previews()].concat()
}

fn create_dng() -> Vec<u8> {
    let entry = |tag: u16, value: u32| [&tag.to_le_bytes()[..], &[4, 0, 1, 0, 0, 0], &value.to_le_bytes()].concat();
    let directory = |entries: &[(u16, u32)]| {
        let table = entries.iter().flat_map(|&(tag, value)| entry(tag, value));
        let mut bytes: Vec<u8> = [entries.len() as u8, 0].into_iter().chain(table).collect();
        bytes.resize(100, 0);
        bytes
    };
    let exif =
        [&[1, 0, 0x03, 0x90, 2, 0, 20, 0, 0, 0, 226, 0, 0, 0, 0, 0, 0, 0][..], b"2020:01:02 03:04:05\0"].concat();
    let lossy_tile = encode_jpeg(&RgbImage::new(360, 240), &[]);
    let preview =
        directory(&[(254, 1), (273, 246 + lossy_tile.len() as u32), (330, 108), (34665, 208), (50706, 0x0401)]);
    let sensor = directory(&[(254, 0), (256, 6000), (257, 4000), (262, 34892), (273, 246)]);
    [b"II*\0\x08\0\0\0".into(), preview, sensor, exif, lossy_tile, encode_jpeg(&draw_card((384, 256)), &[])].concat()
}

fn create_cr3() -> Vec<u8> {
    let build_box = |name: &[u8], content: &[u8]| [&(content.len() as u32 + 8).to_be_bytes(), name, content].concat();
    let uuid = |uuid: &str, content: &[u8]| build_box(b"uuid", &[&hex::decode(uuid).unwrap(), content].concat());
    // Each of Canon's structures has its fields in the first directory.
    let encode_single_field =
        |(tag, value): (Tag, Value)| encode_tiff_structure(&[(Tag(Tiff, tag.number()), value)], true);
    let canon = [
        build_box(b"CMT1", &encode_tiff_structure(&create_sensor_fields(), true)),
        build_box(b"CMT2", &encode_single_field(create_date_field())),
        build_box(b"CMT4", &encode_single_field((Tag::GPSLatitudeRef, build_ascii("S")))),
    ];
    let movie = build_box(b"moov", &uuid("85c0b687820f11e08111f4ce462b6a48", &canon.concat()));
    [
        build_box(b"ftyp", b"crx \0\0\0\x01"),
        movie,
        uuid("be7acfcb97a942e89c71999491e3afac", b"<x/>"),
        build_box(b"mdat", &create_previews()),
    ]
    .concat()
}

fn create_raf() -> Vec<u8> {
    let mut header = b"FUJIFILMCCD-RAW ".to_vec();
    header.resize(84, 0);
    header.extend([116_u32, 0, 96, 2].into_iter().flat_map(u32::to_be_bytes));
    header.extend([0x100_u16, 4, 4032, 6160, 0x111, 4, 4000, 6000].into_iter().flat_map(u16::to_be_bytes));
    [
        header,
        encode_jpeg(
            &draw_card((384, 256)),
            &[(1, &encode_exif_segment(&[(Tag::Make, build_ascii("M")), create_date_field()]))],
        ),
    ]
    .concat()
}

pub(super) fn create_samples() -> Vec<Vec<u8>> {
    let colour_filter_array =
        [create_sensor_fields(), vec![(Tag::PhotometricInterpretation, build_short(32803))]].concat();
    let borders = [(4, 2), (5, 8), (6, 4002), (7, 6008)].map(|(tag, border)| (Tag(Tiff, tag), build_short(border)));
    let (nef, orf) = (create_tiff_raw(b"MM\0*", colour_filter_array), create_tiff_raw(b"IIRO", create_sensor_fields()));
    vec![nef, orf, create_tiff_raw(b"IIU\0", borders.into()), create_dng(), create_cr3(), create_raf()]
}

#[test]
fn every_container_gives_its_preview_with_the_sensors_size_and_the_date() {
    for file in create_samples().iter().map(|bytes| open(bytes)) {
        assert!(file.is_raw());
        assert_shows_card(&file, SENSOR);
        assert_eq!(get_exif_text(&file, Tag::DateTimeOriginal).unwrap(), DATE);
    }
}

#[test]
fn cr3_gives_its_position_and_xmp() {
    assert_eq!(get_exif_text(&open(&create_cr3()), Tag::GPSLatitudeRef).unwrap(), "S");
    assert_eq!(open(&create_cr3()).read_embedded_metadata().xmp.unwrap(), b"<x/>");
}

#[test]
fn smallest_sufficient_preview_is_decoded() {
    let file =
        open(&[create_tiff_raw(b"IIRO", create_sensor_fields()), encode_jpeg(&RgbImage::new(600, 400), &[])].concat());
    assert_colours(&file.decode(256).unwrap(), COLOURS);
    assert_eq!(file.decode(257).unwrap().rgb, RgbImage::new(600, 400));
}

#[test]
fn corrupt_preview_falls_back_to_another() {
    for damaged_size in [(336, 224), (600, 400)] {
        let mut damaged = encode_jpeg(&RgbImage::new(damaged_size.0, damaged_size.1), &[]);
        let table_offset = find_offset(&damaged, b"\xFF\xC4") + 5;
        damaged[table_offset..][..16].fill(0xFE);
        assert!(open(&damaged).decode(224).is_err());
        let file = open(&[create_tiff_raw(b"IIRO", create_sensor_fields()), damaged].concat());
        assert_colours(&file.decode(damaged_size.1).unwrap(), COLOURS);
    }
}

#[test]
fn truncated_preview_does_not_fall_back_to_a_thumbnail() {
    let bytes = [
        encode_tiff_structure(&[(Tag::Compression, build_short(34713))], true),
        encode_jpeg(&draw_card((162, 108)), &[]),
        encode_jpeg(&draw_card((384, 256)), &[]),
    ]
    .concat();
    assert_eq!(try_open(&bytes[..bytes.len() - 100]).err().unwrap().to_string(), "the file is truncated");
}

#[test]
fn rebuilt_exif_structure_has_the_fields_of_the_original() {
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..50 {
        let mut fields = create_sensor_fields();
        for (number, context) in
            (0xA500..0xA50C).zip([Tiff, exif::Context::Exif, exif::Context::Gps].into_iter().cycle())
        {
            let count = random.usize(1..6);
            let value = match random.u8(..4) {
                0 => Value::Byte((0..count).map(|_| random.u8(..)).collect()),
                1 => Value::Short((0..count).map(|_| random.u16(..)).collect()),
                2 => Value::Rational((0..count).map(|_| (random.u32(..), 7).into()).collect()),
                _ => build_ascii(&"x".repeat(count)),
            };
            fields.push((Tag(context, number), value));
        }
        let exif = open(&create_tiff_raw(if random.bool() { b"IIRO" } else { b"MMOR" }, fields.clone()))
            .read_embedded_metadata()
            .exif
            .unwrap();
        for (tag, value) in fields {
            assert_eq!(format!("{:?}", exif.get_field(tag, In::PRIMARY).unwrap().value), format!("{value:?}"));
        }
    }
}
