//! Image formats, read through the binary.

use std::fs;
use std::io::Cursor;

use jpeg_encoder::{ColorType, Encoder};
use tiff::encoder::TiffEncoder;
use tiff::tags::Tag;

use crate::support::Library;
use crate::support::photo::*;

const HUGE_SIDE: u32 = 20_000;

/// Returns a black 1-bit PNG, which decodes to one byte per pixel. If `is_interlaced`, only its header is valid.
fn encode_huge_png(is_interlaced: bool) -> Vec<u8> {
    let (mut info, mut bytes) = (png::Info::with_size(HUGE_SIDE, HUGE_SIDE), Vec::new());
    (info.bit_depth, info.interlaced) = (png::BitDepth::One, is_interlaced);
    let mut encoder = png::Encoder::with_info(&mut bytes, info).unwrap();
    encoder.set_compression(png::Compression::Fastest);
    let mut writer = encoder.write_header().unwrap();
    match is_interlaced {
        true => writer.write_chunk(png::chunk::IDAT, &[0]).unwrap(),
        false => writer.write_image_data(&vec![0; (HUGE_SIDE * HUGE_SIDE / 8) as usize]).unwrap(),
    }
    drop(writer);
    bytes
}

/// Returns a red TIFF whose strips all point to the same ten rows.
fn encode_huge_tiff(rows_per_strip: u32) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new(&mut bytes).unwrap();
    let mut directory = encoder.image_directory().unwrap();
    let (strip, strip_count) = (RED.repeat(10 * HUGE_SIDE as usize), (HUGE_SIDE / rows_per_strip) as usize);
    let offset = directory.write_data(&strip[..]).unwrap() as u32;
    for (tag, value) in
        [(Tag::ImageWidth, HUGE_SIDE), (Tag::ImageLength, HUGE_SIDE), (Tag::RowsPerStrip, rows_per_strip)]
    {
        directory.write_tag(tag, value).unwrap();
    }
    for (tag, value) in [(Tag::BitsPerSample, 8_u16), (Tag::SamplesPerPixel, 3), (Tag::PhotometricInterpretation, 2)] {
        directory.write_tag(tag, value).unwrap();
    }
    for (tag, value) in [(Tag::StripOffsets, offset), (Tag::StripByteCounts, strip.len() as u32)] {
        directory.write_tag(tag, &vec![value; strip_count][..]).unwrap();
    }
    directory.finish().unwrap();
    bytes.into_inner()
}

#[test]
fn huge_images_are_decoded_within_memory_limit_or_rejected_by_header() {
    let library = Library::new();
    library.write_config(&[], "limits.max_decode_megabytes = 200");
    fs::write(library.resolve_path("rows.png"), encode_huge_png(false)).unwrap();
    fs::write(library.resolve_path("interlaced.png"), encode_huge_png(true)).unwrap();
    fs::write(library.resolve_path("strips.tif"), encode_huge_tiff(10)).unwrap();
    fs::write(library.resolve_path("one-strip.tif"), encode_huge_tiff(HUGE_SIDE)).unwrap();
    let mut index_command = library.wrap_command("sh", &["-c", r#"ulimit -d 300000; exec "$0" "$@""#], &["index", "."]);
    assert!(index_command.output().unwrap().status.success());

    let rejected_paths =
        library.query_rows("SELECT path FROM problems WHERE reason LIKE '%limits.max_decode_megabytes%' ORDER BY 1");
    assert_eq!(rejected_paths, ["interlaced.png", "one-strip.tif"]);
    assert_eq!(
        library.query_rows("SELECT path FROM photos WHERE width = 20000 ORDER BY 1"),
        ["rows.png", "strips.tif"]
    );
    assert_eq!(library.list_annotated_photos("tomato"), ["strips.tif"]);
}

#[test]
fn truncated_jpeg_is_decoded() {
    let library = Library::new();
    for (seed, (name, is_progressive, missing_length)) in
        (0..).zip([("a.jpg", true, 2), ("b.jpg", true, 200), ("c.jpg", false, 20)])
    {
        let (image, mut bytes) =
            (image::imageops::resize(&draw_plain(RED, seed), 640, 480, image::imageops::Nearest), Vec::new());
        let mut encoder = Encoder::new(&mut bytes, 90);
        encoder.set_progressive(is_progressive);
        encoder.encode(&image, 640, 480, ColorType::Rgb).unwrap();
        fs::write(library.resolve_path(name), &bytes[..bytes.len() - missing_length]).unwrap();
    }
    library.index_photos();
    assert_eq!(library.query_rows("SELECT path, reason FROM problems"), [""; 0]);
    assert_eq!(library.list_annotated_photos("tomato"), ["a.jpg", "b.jpg", "c.jpg"]);
}

#[test]
fn commands_reject_fifo() {
    let library = Library::new();
    library.add_photo("a.png", &draw_plain(RED, 1));
    library.run_shell_script("mkfifo photos/x.jpg");
    library.index_photos();
    for arguments in [&["show", "x.jpg"][..], &["label", "mine", "x.jpg"], &["search", "--like", "x.jpg"]] {
        let error = library.run_failing_command(arguments);
        assert!(error.contains("not a regular file"), "{arguments:?}: {error}");
    }
}

#[test]
fn takeout_captions_match_photos_with_equal_truncated_names() {
    let (library, prefix) = (Library::new(), "x".repeat(46));
    for (seed, (suffix, counter)) in (0..).zip([("a", "(1)"), ("b", "")]) {
        let title = format!("{prefix}{suffix}.png");
        library.add_photo(&title, &draw_plain(RED, seed));
        let json = serde_json::json!({"title": title, "description": format!("Harbour {suffix}"), "photoTakenTime": {"timestamp": "1600000000"}});
        fs::write(library.resolve_path(format!("{prefix}{counter}.json")), json.to_string()).unwrap();
    }
    library.index_photos();
    assert_eq!(library.query_rows("SELECT caption FROM photos ORDER BY path"), ["Harbour a", "Harbour b"]);
}
