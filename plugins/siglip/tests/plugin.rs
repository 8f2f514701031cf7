//! The plugin as the host sees it. The ignored tests need the real model:
//!
//!     PHOTOGLOSS_SHARED=DIR PHOTOGLOSS_CACHE=DIR cargo test --release -p photogloss-siglip -- --ignored

use std::path::{Path, PathBuf};

use photogloss_sdk::{BLOCKS, BadSetting, Features, Host, Photo, Plugin, Result};
use photogloss_siglip::gaussian::{BLOCK_AXES, dot};
use photogloss_siglip::{SIDE, Siglip};
use serde::Deserialize;

fn open(cache_dir: &Path, settings: &[(&str, &str)]) -> Result<Siglip> {
    let settings = settings.iter().map(|&(key, value)| (key.into(), value.into())).collect();
    Siglip::open(&mut Host { cache_dir: cache_dir.into(), settings })
}

#[test]
fn merging_is_bounded_and_part_of_the_version() {
    let with = |merged| open(Path::new(""), &[("merge_tokens", merged)]);
    for (off, on) in with("0").unwrap().descriptors().iter().zip(with("15").unwrap().descriptors()) {
        assert_ne!(off.version, on.version);
    }
    for bad in ["16", "-1", "many"] {
        assert!(with(bad).is_err_and(|error| error.is::<BadSetting>() && error.to_string().contains("merge_tokens")));
    }
}

#[test]
fn a_wrong_model_folder_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let mut siglip = open(&folder.path().join("cache"), &[("model_dir", folder.path().to_str().unwrap())]).unwrap();
    let file = folder.path().join("tokenizer.json");
    let mut error = || siglip.prepare(&mut |_, _, _| ()).unwrap_err().to_string();
    assert!(error().contains(&format!("cannot read {}", file.display())));
    std::fs::write(file, "{}").unwrap();
    assert!(error().contains("checksum"));
    assert!(siglip.embed_text(0, "a dog").unwrap_err().to_string().contains("missing or damaged"));
}

/// What the transformers library computes in f32.
#[derive(Deserialize)]
struct Reference {
    images: Vec<Case>,
    texts: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    #[serde(alias = "file", alias = "text")]
    input: String,
    #[serde(default)]
    ids: Vec<u32>,
    vector: Vec<f32>,
}

fn folder(variable: &str) -> PathBuf {
    std::env::var_os(variable).unwrap_or_else(|| panic!("{variable} is not set")).into()
}

fn reference_file(name: &str) -> PathBuf {
    folder("PHOTOGLOSS_SHARED").join("data/siglip").join(name)
}

fn reference() -> Reference {
    serde_json::from_slice(&std::fs::read(reference_file("reference.json")).unwrap()).unwrap()
}

fn prepared(settings: &[(&str, &str)]) -> Siglip {
    let mut siglip = open(&folder("PHOTOGLOSS_CACHE"), settings).unwrap();
    siglip.prepare(&mut |_, _, _| ()).unwrap();
    siglip
}

/// The photo's vector, after checking that it and the blocks' have length 1.
fn describe(siglip: &mut Siglip, pixels: &[[u8; 3]]) -> Vec<f32> {
    let mut features = Features::new(0b11);
    siglip.describe(&Photo { pixels, width: SIDE, height: SIDE, ..Photo::default() }, &mut features).unwrap();
    let (photo, blocks) = (&features.values[&0], &features.values[&1]);
    assert_eq!(blocks.len(), BLOCKS * BLOCK_AXES);
    assert!(blocks.chunks(BLOCK_AXES).chain([&photo[..]]).all(|vector| (dot(vector, vector) - 1.0).abs() < 1e-4));
    photo.clone()
}

fn image_cosines(mut siglip: Siglip) -> Vec<f32> {
    let cosine = |case: &Case| {
        let picture = image::open(reference_file(&case.input)).unwrap().into_rgb8();
        dot(&describe(&mut siglip, picture.as_chunks().0), &case.vector)
    };
    let cosines: Vec<_> = reference().images.iter().map(cosine).collect();
    println!("{cosines:?}");
    assert!(!cosines.is_empty());
    cosines
}

#[test]
#[ignore = "needs the model"]
fn without_merging_images_match_the_reference() {
    assert!(image_cosines(prepared(&[("merge_tokens", "0")])).iter().all(|&cosine| cosine >= 0.995));
}

#[test]
#[ignore = "needs the model"]
fn by_default_images_stay_near_the_reference() {
    let cosines = image_cosines(prepared(&[]));
    assert!(cosines.iter().sum::<f32>() / cosines.len() as f32 >= 0.94);
}

#[test]
#[ignore = "needs the model"]
fn shipped_text_vectors_match_the_text_tower() {
    let mut siglip = prepared(&[]);
    for text in ["a photo of a beagle.", "a picture with the sky in it.", "a completely black image."] {
        let shipped = photogloss_siglip::text_table::find_vector(text).unwrap();
        assert!(dot(&shipped, &siglip.run_text_tower(text).unwrap()) > 0.999, "{text}");
    }
}

#[test]
#[ignore = "needs the model"]
fn texts_match_the_reference() {
    let mut siglip = prepared(&[]);
    for case in reference().texts {
        assert_eq!(siglip.tokenize(&case.input).unwrap()[..], case.ids);
        let cosine = dot(&siglip.embed_text(0, &case.input).unwrap(), &case.vector);
        assert!(cosine >= 0.995, "{}: {cosine}", case.input);
    }
}

#[test]
#[ignore = "needs the model"]
fn flat_pictures_have_vectors_that_owe_nothing_to_earlier_calls() {
    let mut siglip = prepared(&[]);
    let black = describe(&mut siglip, &[[0; 3]; SIDE * SIDE]);
    assert_ne!(describe(&mut siglip, &[[255; 3]; SIDE * SIDE]), black);
    siglip.embed_text(0, "").unwrap();
    assert_eq!(describe(&mut siglip, &[[0; 3]; SIDE * SIDE]), black);
}
