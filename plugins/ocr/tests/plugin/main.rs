//! The ignored tests need PP-OCRv6 small as `det/inference.onnx` and `rec/inference.onnx`, with its characters:
//!
//!     PHOTOGLOSS_OCR_MODELS=DIR cargo test --release -p photogloss-ocr -- --ignored

mod rendering;

use std::fs;
use std::path::{Path, PathBuf};

use image::{Rgb, RgbImage};
use photogloss_model_runtime::Network;
use photogloss_model_runtime::convnet::SplitNetwork;
use photogloss_model_runtime::testing::describe_image;
use photogloss_ocr::Ocr;
use photogloss_sdk::{Features, Finding, Host, Photo, Plugin, Rect};
use rendering::{create_page, draw_text, rotate_image};

const LINES: [&str; 4] = ["Harbour Street Bakery", "Invoice 20417 for two loaves", "Grüße aus Köln", "Total 18.60"];

fn open_plugin(model_dir: &Path) -> Ocr {
    let settings = [("model_dir".into(), model_dir.to_str().unwrap().into())].into();
    Ocr::open(&mut Host { cache_dir: model_dir.join("unused"), settings }).unwrap()
}

fn get_model_dir() -> PathBuf {
    std::env::var_os("PHOTOGLOSS_OCR_MODELS").expect("PHOTOGLOSS_OCR_MODELS is not set").into()
}

fn read_lines(plugin: &mut Ocr, image: &RgbImage, annotations: &[&str]) -> (Vec<String>, Vec<Rect>) {
    let mut features = Features::new(1);
    describe_image(plugin, image, annotations, &mut features).unwrap();
    let unpack_line = |(_, finding)| match finding {
        Finding::TextLine { text, confidence: 0.5..=1.0, rect } => (text, rect),
        other => panic!("unexpected finding {other:?}"),
    };
    features.findings.into_iter().map(unpack_line).unzip()
}

fn create_sign() -> RgbImage {
    let mut sign = create_page(480, 240);
    for (row, text) in LINES.iter().enumerate() {
        draw_text(&mut sign, text, [30.0, 30.0 + 45.0 * row as f32], 28.0);
    }
    sign
}

#[test]
fn missing_or_corrupt_models_fail_with_one_line() {
    let directory = tempfile::tempdir().unwrap();
    let check_error = |expected: &str| {
        let mut plugin = open_plugin(directory.path());
        let message = plugin.prepare(&mut |_, _, _| ()).unwrap_err().to_string();
        assert!(message.contains(expected) && !message.contains('\n'), "{message}");
        assert!(plugin.describe(&Photo::default(), &mut Features::new(1)).is_err());
    };
    check_error("`model_dir` under [plugins.ocr] takes det/inference.onnx from PaddlePaddle/");
    for name in ["det.onnx", "rec.onnx"] {
        fs::write(directory.path().join(name), "<html>").unwrap();
    }
    check_error("det.onnx");
}

#[test]
fn version_depends_on_the_contents_of_the_models_and_characters() {
    let compute_version = |reader: &str, dictionary: &str| {
        let directory = tempfile::tempdir().unwrap();
        for (name, contents) in [("det.onnx", "detector"), ("rec.onnx", reader), ("characters.txt", dictionary)] {
            fs::write(directory.path().join(name), contents).unwrap();
        }
        open_plugin(directory.path()).descriptors().remove(0).version
    };
    assert_eq!(compute_version("latin", "a"), compute_version("latin", "a"));
    assert_ne!(compute_version("latin", "a"), compute_version("greek", "a"));
    assert_ne!(compute_version("latin", "a"), compute_version("latin", "α"));
}

#[test]
#[ignore = "needs the models"]
fn kernels_match_rten_on_both_models() {
    let sign = create_sign();
    let get_value =
        |channel: usize, y: usize, x: usize| f32::from(sign[(x as u32, y as u32 + 20)][channel]) / 127.5 - 1.0;
    for (name, [height, width]) in [("det/inference.onnx", [96, 352]), ("rec/inference.onnx", [48, 344])] {
        let bytes = fs::read(get_model_dir().join(name)).unwrap();
        let fill_row = |y: usize, row: &mut [[f32; 3]]| {
            row.iter_mut()
                .enumerate()
                .for_each(|(x, pixel)| *pixel = [0, 1, 2].map(|channel| get_value(channel, y, x)));
        };
        let actual = SplitNetwork::load_bytes(&bytes).unwrap().run([height, width], &fill_row).unwrap();
        let values = (0..3 * height * width).map(|n| get_value(n / width / height, n / width % height, n % width));
        let input = photogloss_model_runtime::Tensor { shape: vec![1, 3, height, width], values: values.collect() };
        let network = Network::load_bytes(bytes).unwrap();
        let expected = network.run(&input, &network.get_output_names()).unwrap().remove(0);
        assert_eq!(actual.shape, expected.shape);
        let error = actual.values.iter().zip(&expected.values).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max);
        assert!(error < 0.01, "{name} differs by {error}");
    }
}

#[test]
#[ignore = "needs the models"]
fn config_beside_the_reader_supplies_its_characters() {
    let directory = tempfile::tempdir().unwrap();
    for name in ["det", "rec"] {
        let source = get_model_dir().join(name).join("inference.onnx");
        fs::copy(source, directory.path().join(name).with_extension("onnx")).unwrap();
    }
    let open_with_characters = |count: usize| {
        let config = format!("PostProcess:\n  character_dict:\n{}", "  - ж\n".repeat(count));
        fs::write(directory.path().join("rec.yml"), config).unwrap();
        open_plugin(directory.path())
    };
    assert_eq!(read_lines(&mut open_with_characters(18_708), &create_sign(), &[]).0[0], "жжжжжжж жжжжжж жжжжжж");
    let message = open_with_characters(33).prepare(&mut |_, _, _| ()).unwrap_err().to_string();
    assert!(message.contains("does not suit 33 characters"), "{message}");
}

#[test]
#[ignore = "needs the models"]
fn lines_are_read_in_order_at_any_angle() {
    let mut plugin = open_plugin(&get_model_dir());
    for degrees in [0.0, 20.0, 90.0, 135.0, 180.0, 270.0] {
        assert_eq!(
            read_lines(&mut plugin, &rotate_image(&create_sign(), degrees), &[]).0,
            LINES,
            "at {degrees} degrees"
        );
    }
}

#[test]
#[ignore = "needs the models"]
fn screenshot_receipt_and_page_are_read_whole_with_their_boxes() {
    let mut plugin = open_plugin(&get_model_dir());
    for (width, height, font_size) in [(1170, 2532, 36.0), (600, 9000, 28.0), (3024, 4032, 40.0)] {
        let (mut page, row_count) = (create_page(width, height), 12);
        let get_top = |row: usize| 20.0 + (height as f32 - 90.0) * row as f32 / (row_count - 1) as f32;
        let expected: Vec<_> = (0..row_count).map(|row| format!("Article {}", 1000 + 37 * row)).collect();
        for (row, text) in expected.iter().enumerate() {
            draw_text(&mut page, text, [width as f32 / 2.0, get_top(row)], font_size);
        }
        let (texts, rects) = read_lines(&mut plugin, &page, &[]);
        assert_eq!(texts, expected, "in {width} × {height} pixels");
        for (row, rect) in rects.iter().enumerate() {
            let offsets = [(rect.x - 0.5) * width as f32, rect.y * height as f32 - get_top(row)];
            assert!(offsets.iter().all(|offset| offset.abs() < font_size / 2.0), "{rect:?}");
        }
    }
}

#[test]
#[ignore = "needs the models"]
fn print_too_small_for_the_fine_pass_is_read() {
    let mut page = create_page(4000, 3000);
    let expected: Vec<_> = (0..10).map(|row| format!("Clause {}", 500 + row)).collect();
    for (row, text) in expected.iter().enumerate() {
        draw_text(&mut page, text, [1950.0, 1400.0 + 20.0 * row as f32], 15.0);
    }
    assert_eq!(read_lines(&mut open_plugin(&get_model_dir()), &page, &[]).0, expected);
}

#[test]
#[ignore = "needs the models"]
fn textures_and_blank_photos_yield_no_lines() {
    let mut random = fastrand::Rng::with_seed(1);
    let bricks = RgbImage::from_fn(640, 480, |x, y| match y % 20 < 3 || (x + y / 20 * 25) % 50 < 3 {
        true => Rgb([200, 195, 185]),
        false => Rgb([140 + random.u8(..40), 60 + random.u8(..20), 50]),
    });
    let mut foliage = RgbImage::new(640, 480);
    for _ in 0..9000 {
        let leaf =
            RgbImage::from_pixel(random.u32(2..14), random.u32(2..14), Rgb([random.u8(..90), random.u8(40..), 30]));
        image::imageops::replace(&mut foliage, &leaf, random.i64(-5..640), random.i64(-5..480));
    }
    let blank_photos = [(1, 1), (4000, 3), (3, 4000)].map(|(width, height)| create_page(width, height));
    let mut plugin = open_plugin(&get_model_dir());
    for image in [bricks, foliage].iter().chain(&blank_photos) {
        assert_eq!(read_lines(&mut plugin, image, &["sign"]).0, [""; 0]);
    }
}
