//! Label leakage: experts on text and capture metadata must not learn artefacts of the labelling.

use std::fs;

use crate::support::Library;
use crate::support::photo::*;

const CAPTIONS: [&str; 4] = ["a car on the road", "dinner with soup", "an old church", "a horse in a field"];

/// Returns a library of 300 visually similar photos.
fn create_uniform_library() -> (Library, Vec<String>) {
    let library = Library::new();
    library.write_config(&["text", "capture"], "");
    let photos = library.add_photos("p", 300, |seed| draw_plain(GREY, seed));
    (library, photos)
}

fn format_date(index: usize) -> String {
    format!("{}-{:02}-{:02}", 2015 + index % 3, 1 + index / 3 % 12, 1 + index / 36)
}

fn write_metadata(library: &Library, photo: &str, keywords: &[&str], date: &str, caption: &str) {
    fs::write(library.resolve_path(format!("{photo}.xmp")), build_xmp(keywords, Some(date), caption)).unwrap();
}

fn get_best_metadata_iap(library: &Library, concept: &str) -> f64 {
    let expert_filter = "(expert LIKE 'text-%' OR expert = 'capture')";
    library.query_value(&format!(
        "SELECT coalesce(max(iap), 0) FROM experts WHERE concept = '{concept}' AND {expert_filter}"
    ))
}

#[test]
fn captions_train_non_visual_concept() {
    let (library, photos) = create_uniform_library();
    for (index, photo) in photos.iter().enumerate() {
        let caption = if index < 60 { ["monsoon", "a rainstorm", "drizzle"][index % 3] } else { CAPTIONS[index % 4] };
        write_metadata(&library, photo, if index < 40 { &["Zork"] } else { &[] }, &format_date(index), caption);
    }
    library.index_photos();
    let mut false_positives = library.search_photos(&["--concept", "Zork", "--limit", "60"]);
    false_positives.retain(|photo| !photos[..60].contains(photo));
    assert_eq!(false_positives, [""; 0]);
}

#[test]
fn metadata_experts_ignore_target_keyword_and_keyword_presence() {
    let (library, photos) = create_uniform_library();
    for (index, photo) in photos.iter().enumerate() {
        let other_keyword = ["garden", "train", "cake"][index % 3];
        let keywords: &[&str] = match index {
            0..30 => &["Weather|rain"],
            30..60 => &["Zork", other_keyword],
            60..105 => &[other_keyword],
            _ => &[],
        };
        write_metadata(&library, photo, keywords, &format_date(index * 7 % 300), CAPTIONS[index % 4]);
    }
    library.index_photos();
    for concept in ["rain", "Weather"] {
        let iap = get_best_metadata_iap(&library, concept);
        assert!(iap > 0.0 && iap < 0.35, "{concept}: {iap}");
    }
    for concept in ["rain", "Weather", "Zork"] {
        assert_eq!(library.list_annotated_photos(concept).len(), 30, "{concept}");
    }
}

#[test]
fn keyword_from_single_event_does_not_propagate() {
    for keyword_count in [10, 40] {
        let (library, photos) = create_uniform_library();
        photos
            .iter()
            .enumerate()
            .for_each(|(index, photo)| write_metadata(&library, photo, &[], &format_date(index), CAPTIONS[index % 4]));
        let event_photos = library.add_photos("Island beach holiday/p", 90, |seed| draw_plain(GREY, seed));
        for (index, photo) in event_photos.iter().enumerate() {
            write_metadata(
                &library,
                photo,
                if index < keyword_count { &["Zork"] } else { &[] },
                &format!("2019-07-{:02}", 1 + index % 28),
                "",
            );
        }
        library.index_photos();
        assert_eq!(library.list_annotated_photos("Zork").len(), keyword_count);
        assert_eq!(get_best_metadata_iap(&library, "Zork"), 0.0);
    }
}
