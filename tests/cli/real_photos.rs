//! The real model on real photos. These tests are ignored by default, because they download the model into
//! `PHOTOGLOSS_CACHE` and read the photos from `PHOTOGLOSS_SHARED`.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;

use image::{Rgb, RgbImage};

use crate::learning::get_concept_state;
use crate::support::Library;
use crate::support::photo::draw_plain;

fn get_data_path(name: &str) -> PathBuf {
    PathBuf::from(std::env::var("PHOTOGLOSS_SHARED").unwrap()).join("data").join(name).canonicalize().unwrap()
}

/// Leaves out the later stages, which take most of the time.
fn index_first_stage(directory: &std::path::Path) -> Library {
    index_with_real_models(directory, &["faces", "ocr"])
}

/// Indexes `directory` into a new library, with the default plugins except `disabled`.
fn index_with_real_models(directory: &std::path::Path, disabled: &[&str]) -> Library {
    let library = Library::new();
    fs::remove_dir_all(library.home.join("plugins")).unwrap();
    let (cache, settings) = (std::env::var("PHOTOGLOSS_CACHE").unwrap(), crate::support::format_model_settings());
    let config =
        format!("database = 'photogloss.db'\ncache_dir = '{cache}'\ndisabled_plugins = {disabled:?}\n{settings}");
    fs::write(library.home.join("config.toml"), config).unwrap();
    assert!(
        library
            .build_command(&["index", directory.to_str().unwrap()])
            .env_remove("HF_HUB_OFFLINE")
            .env("TZ", "UTC")
            .status()
            .unwrap()
            .success()
    );
    library
}

/// Returns the vectors keyed by file name.
fn read_siglip_vectors(library: &Library) -> HashMap<String, Vec<f32>> {
    let query = "SELECT path, vector FROM features JOIN photos ON id = photo_id WHERE descriptor = 'siglip'";
    let parse_row = |row: &serde_json::Value| {
        let bytes = hex::decode(row["vector"].as_str().unwrap()).unwrap();
        let name = row["path"].as_str().unwrap().rsplit('/').next().unwrap().to_string();
        (name, bytes.as_chunks().0.iter().map(|&pair| half::f16::from_le_bytes(pair).to_f32()).collect())
    };
    library.run_json_command(&["sql", query]).iter().map(parse_row).collect()
}

fn compute_cosine(left: &[f32], right: &[f32]) -> f32 {
    let compute_dot_product =
        |left: &[f32], right: &[f32]| left.iter().zip(right).map(|(left, right)| left * right).sum::<f32>();
    compute_dot_product(left, right) / (compute_dot_product(left, left) * compute_dot_product(right, right)).sqrt()
}

#[test]
#[ignore = "needs the model and the shared photos"]
fn camera_photo_vectors_match_reference() {
    let stored = read_siglip_vectors(&index_first_stage(&get_data_path("camera")));
    let reference: serde_json::Value =
        serde_json::from_slice(&fs::read(get_data_path("siglip/reference.json")).unwrap()).unwrap();
    let cosines: Vec<f32> = (reference["images"].as_array().unwrap().iter())
        .map(|image| {
            let expected: Vec<f32> = serde_json::from_value(image["vector"].clone()).unwrap();
            compute_cosine(&stored[&image["file"].as_str().unwrap().replace(".png", ".jpg")], &expected)
        })
        .collect();
    println!("cosines to the reference: {cosines:?}");
    assert!(cosines.iter().sum::<f32>() / cosines.len() as f32 >= 0.93);
}

#[test]
#[ignore = "needs the model and the shared photos"]
fn blank_images_get_no_annotations_and_small_library_is_annotated() {
    let source = Library::new();
    for (index, colour) in [[0, 0, 0], [255, 255, 255], [12, 10, 14], [214, 205, 188], [128, 128, 128], [190, 200, 210]]
        .into_iter()
        .enumerate()
    {
        source.add_photo(format!("flat{index}.jpg"), &RgbImage::from_pixel(640, 480, Rgb(colour)));
        source.add_photo(format!("grainy{index}.jpg"), &draw_plain(colour, 1));
    }
    source.add_photo(
        "wall.jpg",
        &RgbImage::from_fn(640, 480, |x, y| Rgb([220, 214, 200].map(|channel: u32| (channel - x / 20 - y / 30) as u8))),
    );
    let blank_library = index_first_stage(&source.photos);
    blank_library.run_command(&["concepts", "add", "Hund", "night", "plant life"]);
    assert_eq!(blank_library.query_rows("SELECT path, concept FROM annotations"), [""; 0]);

    let source = Library::new();
    let table = fs::read_to_string(get_data_path("msrc/labels.tsv")).unwrap();
    let cows = table.lines().filter(|line| line.contains("\tcow,grass\t")).map(|line| line.split('\t').next().unwrap());
    for name in cows.take(5) {
        fs::copy(get_data_path("msrc/images").join(name), source.resolve_path(name)).unwrap();
    }
    let cows = index_first_stage(&source.photos);
    cows.run_command(&["concepts", "add", "Kuh"]);
    assert!(
        cows.list_annotated_photos("cow").len() >= 4 && cows.list_annotated_photos("Kuh").len() >= 4,
        "{:?}",
        cows.query_rows("SELECT * FROM annotations")
    );
}

#[test]
#[ignore = "needs the model and the shared photos"]
fn small_cow_in_the_corner_of_a_street_is_annotated_and_located() {
    let table = fs::read_to_string(get_data_path("msrc/labels.tsv")).unwrap();
    let open_photo = |concepts: &str| {
        let line = table.lines().find(|line| line.split('\t').nth(2) == Some(concepts)).unwrap();
        image::open(get_data_path("msrc/images").join(line.split('\t').next().unwrap())).unwrap()
    };
    let filter = image::imageops::FilterType::Triangle;
    let mut photo = open_photo("building,car,road").resize_exact(640, 480, filter).into_rgb8();
    image::imageops::replace(&mut photo, &open_photo("cow,grass").resize_exact(200, 150, filter).into_rgb8(), 440, 330);
    let source = Library::new();
    source.add_photo("street.png", &photo);
    let library = index_first_stage(&source.photos);
    let query = "SELECT concept, x + width / 2 > 0.6 AND y + height / 2 > 0.6 FROM regions
                 WHERE concept IN ('animal', 'car') ORDER BY 1";
    assert_eq!(library.query_rows(query), ["animal|1", "car|0"]);
}

#[test]
#[ignore = "needs the model and the shared photos"]
fn only_visible_words_and_aliases_are_learned() {
    let source = Library::new();
    let table = fs::read_to_string(get_data_path("msrc/labels.tsv")).unwrap();
    let copy_photos = |concept: &str, count: usize| -> Vec<&str> {
        let lines = table.lines().filter(|line| line.split(['\t', ',']).nth(2) == Some(concept));
        let names: Vec<&str> = lines.map(|line| line.split('\t').next().unwrap()).take(count).collect();
        for name in &names {
            fs::copy(get_data_path("msrc/images").join(name), source.resolve_path(name)).unwrap();
        }
        names
    };
    let propagated = ["Kühe", "Hilde", "zq007"];
    let withheld = [("Switzerland", "a place"), ("janvier", "a date"), ("to print", "workflow"), ("Oma", "relatives")];
    let keywords: Vec<&str> = propagated.into_iter().chain(withheld.map(|(keyword, _)| keyword)).collect();
    copy_photos("cow", 10)[..5].iter().for_each(|name| source.write_sidecar(name, &keywords, None));
    for concept in ["building", "car", "book", "bicycle"] {
        copy_photos(concept, 9);
    }
    let library = index_first_stage(&source.photos);
    assert!(library.list_annotated_photos("Kühe").len() > 5);
    for keyword in propagated {
        assert_eq!(get_concept_state(&library, keyword), "learned|", "{keyword}");
    }
    for (keyword, expected_reason) in withheld {
        let reason: String = library.query_value(&format!("SELECT reason FROM concepts WHERE name = '{keyword}'"));
        assert!(reason.contains(expected_reason), "{keyword}: {reason}");
        assert_eq!(library.list_annotated_photos(keyword).len(), 5, "{keyword}");
    }
}

#[test]
#[ignore = "needs the model and the shared photos"]
fn every_format_yields_size_date_position_and_keywords() {
    let formats = get_data_path("formats");
    let library = index_first_stage(&formats);
    assert_eq!(library.query_rows("SELECT * FROM problems"), [""; 0]);
    let table = fs::read_to_string(formats.join("expected.tsv")).unwrap();
    let rows: Vec<Vec<&str>> = table.lines().skip(1).map(|line| line.split('\t').collect()).collect();
    let mut mismatches = Vec::new();
    for row in rows.iter().filter(|row| !row[1].is_empty()) {
        let [name, width, height, date, latitude, longitude, keywords] = row[..] else { panic!("{row:?}") };
        // `expected.tsv` lists each file separately; a sidecar's values take precedence over its photo's.
        let stem = name.rsplit_once('.').unwrap().0;
        let sidecar = rows
            .iter()
            .find(|candidate| candidate[0] == format!("{name}.xmp") || candidate[0] == format!("{stem}.xmp"));
        let get_expected_field = |column: usize, embedded_value| {
            sidecar.map(|sidecar| sidecar[column]).filter(|value| !value.is_empty()).unwrap_or(embedded_value)
        };
        let path_filter = format!("path = '{}'", formats.join(name).display());
        let photo = &library.run_json_command(&["sql", &format!("SELECT * FROM photos WHERE {path_filter}")])[0];
        let is_close =
            |value: &serde_json::Value, text: &str| match text.parse::<f64>().ok().filter(|value| *value != 0.0) {
                Some(expected) => value.as_f64().is_some_and(|value| (value - expected).abs() < 1e-4),
                None => value.is_null(),
            };
        let labels = library.query_rows(&format!("SELECT lower(concept) FROM labels WHERE {path_filter}"));
        let has_label = |keyword: &str| labels.contains(&keyword.to_ascii_lowercase());
        let ignored_keywords = ["darktable", "exported", "format", "jpg"];
        let mut keywords = get_expected_field(6, keywords).split(['|', ',']).filter(|keyword| !keyword.is_empty());
        let is_correct = is_close(&photo["width"], width)
            && is_close(&photo["height"], height)
            && (get_expected_field(3, date).is_empty() || photo["taken_at"] == get_expected_field(3, date))
            && is_close(&photo["latitude"], get_expected_field(4, latitude))
            && is_close(&photo["longitude"], get_expected_field(5, longitude))
            && keywords.all(|keyword| has_label(keyword) != ignored_keywords.contains(&keyword));
        mismatches.extend((!is_correct).then(|| format!("{row:?}: {photo} {labels:?}")));
    }
    assert_eq!(mismatches, [""; 0]);

    let vectors = read_siglip_vectors(&library);
    for orientation in 2..=8 {
        // Each image shows its orientation number, so the vectors differ slightly.
        assert!(compute_cosine(&vectors["Landscape_1.jpg"], &vectors[&format!("Landscape_{orientation}.jpg")]) > 0.9);
    }
}

#[test]
#[ignore = "needs the models and the shared photos"]
fn label_and_keyword_find_people_by_their_faces() {
    let (source, table) = (Library::new(), fs::read_to_string(get_data_path("faces/labels.tsv")).unwrap());
    let [dad, anna, _] = ["p005", "p003", "p004"].map(|person| {
        let names = Vec::from_iter(table.lines().filter_map(|line| line.strip_suffix(person)).map(str::trim).take(5));
        for name in &names {
            fs::copy(get_data_path("faces/images").join(name), source.resolve_path(name)).unwrap();
        }
        names
    });
    anna[..3].iter().for_each(|name| source.write_sidecar(name, &["Anna", "Holiday"], None));
    let library = index_with_real_models(&source.photos, &[]);
    library.run_command(&["label", "Dad", source.resolve_path(dad[1]).to_str().unwrap()]);
    library.run_command(&["learn"]);
    for (concept, names) in [("Dad", &dad[..]), ("Anna", &anna), ("Holiday", &anna[..3])] {
        let paths = Vec::from_iter(names.iter().map(|name| source.resolve_path(name).display().to_string()));
        assert_eq!(library.list_annotated_photos(concept), paths, "{concept}");
    }
}

#[test]
#[ignore = "needs the models and the shared photos"]
fn receipt_is_found_by_its_words() {
    let (source, table) = (Library::new(), fs::read_to_string(get_data_path("text/labels.tsv")).unwrap());
    let cells = Vec::from_iter(table.lines().find(|line| line.contains("\treceipt\t")).unwrap().split('\t'));
    fs::copy(get_data_path("text/images").join(cells[0]), source.resolve_path("a.jpg")).unwrap();
    fs::copy(get_data_path("coco/images/coco0012.jpg"), source.resolve_path("b.jpg")).unwrap();
    let library = index_with_real_models(&source.photos, &[]);
    let words = cells[2].split(' ').filter(|word| word.len() > 5 && word.chars().all(char::is_alphabetic));
    let results = Vec::from_iter(words.take(3).map(|word| library.search_photos(&[&format!("text:{word}")])));
    assert_eq!(results, [[source.resolve_path("a.jpg").to_str().unwrap()]; 3]);
}
