//! Signs of text that cost no pass of the detector.

use photogloss_model_runtime::list_annotations;
use photogloss_sdk::{Crop, Photo};

/// Concepts of the built-in vocabulary whose text may be too small for the coarse pass. The vocabulary annotates
/// `document` and `sign` whenever it annotates a kind of them.
const TEXT_CONCEPTS: [&str; 18] = [
    "document",
    "screenshot",
    "sign",
    "whiteboard",
    "poster",
    "book",
    "menu",
    "recipe",
    "ticket",
    "business card",
    "brochure",
    "calendar",
    "label",
    "map",
    "chart",
    "diagram",
    "presentation slide",
    "handwriting",
];

/// A pixel of paper has no channel below the first value, and its channels differ by at most the second.
const MIN_PAPER_LEVEL: u8 = 128;
const MAX_PAPER_CHROMA: u8 = 24;
const MIN_PAPER_SHARE: f32 = 0.8;

/// Print that is too small to resolve blends with its paper into a light grey.
pub fn resembles_paper(image: &Crop) -> bool {
    let is_paper = |&&[red, green, blue]: &&[u8; 3]| {
        let level = red.min(green).min(blue);
        level >= MIN_PAPER_LEVEL && red.max(green).max(blue) - level <= MAX_PAPER_CHROMA
    };
    image.pixels.iter().filter(is_paper).count() as f32 >= MIN_PAPER_SHARE * image.pixels.len() as f32
}

pub fn suggests_text(photo: &Photo) -> bool {
    list_annotations(photo).any(|name| TEXT_CONCEPTS.contains(&name))
}
