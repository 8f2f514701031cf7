//! Files that are not photos, or are too large, truncated or corrupt.

use std::io::Write;

use super::*;

fn get_error(name: &str, bytes: &[u8], limits: Limits) -> String {
    format!("{:#}", open_as(name, bytes, limits).err().expect("an error"))
}

#[test]
fn unknown_format_is_skipped_unless_it_has_a_photo_extension() {
    let limits = Limits::default();
    let video = [b"\0\0\0\x14ftypqt  \0\0\0\0qt  ".as_slice(), &[0; 200]].concat();
    for (name, bytes) in [("a.mov", &video[..]), ("a.HEIC", &video), ("a.txt", b"BMW service, 2024: done"), ("a", b"")]
    {
        assert!(open_as(name, bytes, limits).unwrap().is_none(), "{name}");
    }
    assert_eq!(get_error("a.JPG", b"", limits), "the file is empty");
    assert!(get_error("a.nef", b"<html>", limits).contains("no known format"));
}

#[test]
fn limit_error_names_the_setting() {
    let large = encode_jpeg(&draw_card((1001, 1000)), &[]);
    let limits =
        |max_file_megabytes, max_megapixels| Limits { max_file_megabytes, max_megapixels, ..Limits::default() };
    assert!(get_error("a", &large, limits(1, 1)).contains("limits.max_megapixels"));
    assert!(
        get_error("a", &[&large[..], &vec![0; 1_000_000]].concat(), limits(1, 2)).contains("limits.max_file_megabytes")
    );
    assert!(open_as("a", &large, limits(1, 2)).unwrap().is_some());
}

#[test]
fn header_above_the_pixel_limit_is_rejected() {
    let mut bytes = encode_jpeg(&draw_card(FIXTURE_SIZE), &[]);
    let size = find_offset(&bytes, b"\xFF\xC0") + 5;
    bytes[size..size + 4].fill(0xFA);
    assert!(get_error("a", &bytes, Limits::default()).contains("4129 megapixels"));
}

#[test]
fn every_format_checks_the_memory_limit_and_reports_no_os_error() {
    let limits = Limits { max_decode_megabytes: 0, ..Limits::default() };
    for bytes in create_samples().into_iter().chain(raw::create_samples()) {
        let error = open_as("a", &bytes, limits).unwrap().unwrap().decode(224).err().unwrap();
        assert!(error.to_string().contains("limits.max_decode_megabytes"), "{error:#}");
        assert!(!error.chain().any(|cause| cause.is::<io::Error>()), "{error:#}");
    }
}

#[test]
fn truncated_jpeg_is_rejected_while_it_is_written() {
    let (directory, bytes) = (tempfile::tempdir().unwrap(), encode_jpeg(&draw_card(FIXTURE_SIZE), &[]));
    let path = directory.path().join("a.jpg");
    let mut file = File::create(&path).unwrap();
    file.write_all(&bytes[..bytes.len() - 20]).unwrap();
    let error = std::thread::scope(|scope| {
        let reader = scope.spawn(|| PhotoFile::open(&path, Limits::default()));
        while !reader.is_finished() {
            file.write_all(&[0]).unwrap();
            std::thread::sleep(Duration::from_millis(20));
        }
        reader.join().unwrap().err().unwrap()
    });
    assert_eq!(format!("{error:#}"), "the file is truncated, and is still being written");
}

#[test]
fn truncation_is_detected_or_leaves_the_pixels_unchanged() {
    for bytes in create_samples().into_iter().chain(raw::create_samples()) {
        let expected = open(&bytes).decode(6).unwrap().rgb;
        for length in (0..bytes.len()).step_by(bytes.len() / 150 + 1) {
            if let Some(file) = try_open(&bytes[..length]).ok().filter(|file| !file.header.is_truncated) {
                assert!(file.decode(6).unwrap().rgb == expected, "{:?} truncated to {length}", &bytes[..12]);
            }
        }
    }
}

/// `PHOTO_FUZZ_ROUNDS` sets the number of mutations of each sample.
#[test]
fn mutated_file_is_rejected_or_decodes() {
    let rounds = std::env::var("PHOTO_FUZZ_ROUNDS").map_or(200, |rounds| rounds.parse().unwrap());
    let limits = Limits { max_megapixels: 25, ..Limits::default() };
    for original in create_samples().into_iter().chain(raw::create_samples()) {
        let format = super::super::formats::detect_format(&original).unwrap();
        for seed in 0..rounds {
            let (mut random, mut bytes) = (fastrand::Rng::with_seed(seed), original.clone());
            for _ in 0..random.u8(1..4) {
                // Headers and directories are near the start or the end of a file.
                let distance = random.usize(..bytes.len().min(900));
                let offset = if random.u8(..4) > 0 { distance } else { bytes.len() - 1 - distance };
                bytes[offset] = [0, 0xFF, random.u8(..), bytes[offset] ^ 1 << random.u8(..8)][random.usize(..4)];
            }
            if let Ok(picture) = PhotoFile::new(bytes, format, limits).and_then(|file| file.decode(random.u32(4..40))) {
                assert!(!picture.rgb.is_empty() && picture.width > 0, "seed {seed}");
            }
        }
    }
}
