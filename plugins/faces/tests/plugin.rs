//! The ignored tests need the models and the photos of Labeled Faces in the Wild:
//!
//!     PHOTOGLOSS_SHARED=DIR PHOTOGLOSS_FACE_MODELS=DIR cargo test --release -p photogloss-faces -- --ignored

use std::path::{Path, PathBuf};

use image::imageops::{self, FilterType};
use image::{Rgb, RgbImage};
use photogloss_faces::Faces;
use photogloss_model_runtime::testing::describe_image;
use photogloss_sdk::{Features, Finding, Host, Photo, Plugin, Rect};

/// The width of the central face in a photo of 250 × 250 pixels.
const SOURCE_FACE_WIDTH: u32 = 94;

fn open_plugin(cache_dir: &Path, model_dir: &Path) -> Faces {
    let settings = [("model_dir".into(), model_dir.to_str().unwrap().into())].into();
    Faces::open(&mut Host { cache_dir: cache_dir.into(), settings }).unwrap()
}

fn get_directory(variable: &str) -> PathBuf {
    std::env::var_os(variable).unwrap_or_else(|| panic!("{variable} is not set")).into()
}

fn prepare_plugin() -> Faces {
    // The plugin's memory maps outlive the directory.
    let cache_dir = tempfile::tempdir().unwrap();
    let mut plugin = open_plugin(cache_dir.path(), &get_directory("PHOTOGLOSS_FACE_MODELS"));
    plugin.prepare(&mut |_, _, _| ()).unwrap();
    plugin
}

fn read_portrait(index: u32, face_width: u32) -> RgbImage {
    let path = get_directory("PHOTOGLOSS_SHARED").join(format!("data/faces/images/faces{index:04}.jpg"));
    let side = 250 * face_width / SOURCE_FACE_WIDTH;
    imageops::resize(&image::open(path).unwrap().into_rgb8(), side, side, FilterType::Triangle)
}

struct Face {
    vector: Vec<f32>,
    quality: f32,
    rect: Rect,
}

/// Describes `image` as the host would, and checks the summary against the faces.
fn find_faces(plugin: &mut Faces, image: &RgbImage, annotations: &[&str]) -> Vec<Face> {
    let mut features = Features::new(0b11);
    describe_image(plugin, image, annotations, &mut features).unwrap();

    let (mut faces, mut summary) = (Vec::new(), Vec::new());
    for finding in features.findings {
        match finding {
            (0, Finding::Region { vector, confidence, rect }) => faces.push(Face { vector, quality: confidence, rect }),
            (1, Finding::NumberAttribute { name, number }) => summary.push((name, number as f32)),
            other => panic!("unexpected finding {other:?}"),
        }
    }
    let largest_area = faces.iter().map(|face| face.rect.width * face.rect.height).fold(0.0, f32::max);
    assert_eq!(summary, [("face_count".into(), faces.len() as f32), ("largest_face_area".into(), largest_area)]);
    faces
}

fn find_face_at(faces: &[Face], x: f32, y: f32) -> Option<&Face> {
    let contains = |start: f32, length: f32, value: f32| (start..start + length).contains(&value);
    faces.iter().find(|Face { rect, .. }| contains(rect.x, rect.width, x) && contains(rect.y, rect.height, y))
}

fn find_central_face(plugin: &mut Faces, image: &RgbImage, annotations: &[&str]) -> Face {
    let faces = find_faces(plugin, image, annotations);
    let face = find_face_at(&faces, 0.5, 0.5).expect("no face is at the centre");
    Face { vector: face.vector.clone(), ..*face }
}

fn compute_cosine(a: &Face, b: &Face) -> f32 {
    a.vector.iter().zip(&b.vector).map(|(a, b)| a * b).sum()
}

#[test]
fn missing_model_fails_with_one_line_that_names_both_files() {
    let directory = tempfile::tempdir().unwrap();
    let mut plugin = open_plugin(&directory.path().join("cache"), directory.path());
    let message = plugin.prepare(&mut |_, _, _| ()).unwrap_err().to_string();
    for expected in ["`model_dir`", "face_detection_yunet_2023mar_int8bq.onnx", "opencv/face_recognition_sface"] {
        assert!(message.contains(expected) && !message.contains('\n'), "{message}");
    }
    let error = plugin.describe(&Photo::default(), &mut Features::new(0b11)).unwrap_err();
    assert!(error.to_string().contains("missing or corrupt"));
}

#[test]
#[ignore = "needs the models and photos"]
fn vector_matches_opencv() {
    // The start of the normalised vector from FaceDetectorYN and FaceRecognizerSF of OpenCV 4.14.
    let expected = [-0.020, -0.010, 0.128, 0.052, 0.142, 0.106, 0.053, 0.126, -0.176, -0.107];
    let face = find_central_face(&mut prepare_plugin(), &read_portrait(0, SOURCE_FACE_WIDTH), &[]);
    assert!(face.vector.iter().zip(expected).all(|(a, b)| (a - b).abs() < 0.005), "{:?}", face.vector);
}

#[test]
#[ignore = "needs the models and photos"]
fn sheet_of_24_megapixels_yields_its_small_faces() {
    let mut sheet = RgbImage::from_pixel(6000, 4000, Rgb([120; 3]));
    let get_centre = |index: u32| (300 + index % 10 * 600, 333 + index / 10 * 666);
    for index in 0..60 {
        let (portrait, (x, y)) = (read_portrait(19 * index, 80), get_centre(index));
        imageops::replace(&mut sheet, &portrait, (x - portrait.width() / 2).into(), (y - portrait.height() / 2).into());
    }
    let mut plugin = prepare_plugin();
    let faces = find_faces(&mut plugin, &sheet, &[]);
    let is_recognised = |&index: &u32| {
        let ((x, y), expected) =
            (get_centre(index), find_central_face(&mut plugin, &read_portrait(19 * index, 80), &[]));
        let face = find_face_at(&faces, x as f32 / 6000.0, y as f32 / 4000.0);
        face.is_some_and(|face| face.quality >= 0.5 && compute_cosine(face, &expected) > 0.8)
    };
    let recognised_count = (0..60).filter(is_recognised).count();
    println!("{recognised_count} of 60 faces were recognised");
    assert!(recognised_count >= 57);
}

#[test]
#[ignore = "needs the models and photos"]
fn selfie_yields_one_face_of_2000_pixels() {
    let mut plugin = prepare_plugin();
    let expected = find_central_face(&mut plugin, &read_portrait(0, SOURCE_FACE_WIDTH), &[]);
    let portrait = read_portrait(0, 2000);
    for (width, height, annotations) in [(3000, 4000, &["person"][..]), (2316, 3088, &[])] {
        let (x, y) = ((portrait.width() - width) / 2, (portrait.height() - height) / 2);
        let faces =
            find_faces(&mut plugin, &imageops::crop_imm(&portrait, x, y, width, height).to_image(), annotations);
        let [face] = &faces[..] else { panic!("found {} faces; expected 1", faces.len()) };
        assert!((face.rect.width * width as f32 / 2000.0 - 1.0).abs() < 0.2, "{:?}", face.rect);
        assert!(face.quality >= 0.5 && compute_cosine(face, &expected) > 0.8);
    }
}

#[test]
#[ignore = "needs the models and photos"]
fn tiny_blurred_and_depicted_faces_start_no_group() {
    let (mut plugin, portrait) = (prepare_plugin(), read_portrait(0, SOURCE_FACE_WIDTH));
    assert!(find_central_face(&mut plugin, &portrait, &["poster", "person"]).quality >= 0.5);
    assert!(find_central_face(&mut plugin, &portrait, &["poster"]).quality < 0.5);
    assert!(find_central_face(&mut plugin, &read_portrait(0, 20), &[]).quality < 0.5);
    assert!(find_central_face(&mut plugin, &imageops::blur(&portrait, 4.0), &[]).quality < 0.5);
}

#[test]
#[ignore = "needs the models"]
fn blank_photo_of_any_shape_has_no_faces() {
    let mut plugin = prepare_plugin();
    for (width, height) in [(1, 1), (4000, 3), (3, 4000), (512, 512), (9000, 700)] {
        assert!(find_faces(&mut plugin, &RgbImage::new(width, height), &[]).is_empty());
    }
}
