use std::collections::BTreeMap;

use photogloss_sdk::{Features, Photo, Plugin};
use photogloss_text::{DICTIONARIES, TextPlugin, entries};

fn describe(text: &str, wanted: u64) -> BTreeMap<usize, Vec<f32>> {
    let mut features = Features::new(wanted);
    TextPlugin.describe(&Photo { text, ..Photo::default() }, &mut features).unwrap();
    features.values
}

/// The bin of `concept`, or the last bin for "other", in the descriptor `text-{variant}`.
fn bin(text: &str, variant: &str, concept: &str) -> f32 {
    let descriptor = TextPlugin.descriptors().iter().position(|it| it.name == format!("text-{variant}")).unwrap();
    let (_, list) = DICTIONARIES.into_iter().find(|(name, _)| variant.starts_with(name)).unwrap();
    let position = entries(list).chain(["other"]).position(|entry| entry.split('.').next() == Some(concept));
    describe(text, 1 << descriptor)[&descriptor][position.unwrap()]
}

#[test]
fn monsoon_raises_rain_and_not_dog() {
    for variant in ["visual-path-sum", "visual-wup-sum", "visual-wup-max", "visual-lch-max", "visual-kind-sum"] {
        for text in ["Monsoon", "rainy_2019", "raining", "drizzle"] {
            assert!(bin(text, variant, "rain") > 0.05, "{text} {variant}");
            assert_eq!(bin(text, variant, "dog"), 0.0, "{text} {variant}");
        }
        assert_eq!(bin("guitar", variant, "rain"), 0.0);
    }
}

#[test]
fn broader_words_raise_rain_too() {
    for text in ["water", "precipitation"] {
        assert!(bin(text, "visual-wup-sum", "rain") > 0.02, "{text}");
    }
}

#[test]
fn words_reach_their_themes() {
    for (text, theme) in [("tigers", "animal"), ("swam", "sport"), ("happy", "happiness"), ("Tokyo", "municipality")] {
        assert!(bin(text, "themes-kind-sum", theme) > 0.1, "{text}");
    }
}

#[test]
fn sum_adds_words_and_max_does_not() {
    let dogs_a_guitar = |text, variant| bin(text, variant, "dog") / bin(text, variant, "guitar");
    let gain = |variant| dogs_a_guitar("poodle\ndachshund\nguitar", variant) / dogs_a_guitar("poodle\nguitar", variant);
    assert!(gain("visual-wup-sum") > 1.5);
    assert!((gain("visual-wup-max") - 1.0).abs() < 1e-5);
}

#[test]
fn a_word_far_from_every_concept_fills_the_last_bin() {
    assert_eq!(bin("hypothesis", "visual-kind-sum", "other"), 1.0);
    assert_eq!(bin("guitar", "visual-path-sum", "other"), 0.0);
}

#[test]
fn no_known_word_gives_no_vector() {
    assert!(describe("DCIM\n100CANON\nIMG_1234.JPG", u64::MAX).is_empty());
}

#[test]
fn any_text_gives_ten_histograms_or_none_however_they_are_asked_for() {
    let pieces =
        ["dog", "Sea", "NEW", "york", "ing", "s", "_", " ", "\n", "'", "7", "é", "\u{301}", "İ", "ﷺ", "🐕", "½"];
    let descriptors = TextPlugin.descriptors();
    let (mut seed, mut described) = (1_u64, 0);
    let mut below = |limit: usize| {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (seed >> 33) as usize % limit
    };
    for _ in 0..1000 {
        let text: String = (0..below(20)).map(|_| pieces[below(pieces.len())]).collect();
        let all = describe(&text, u64::MAX);
        assert!([0, 10].contains(&all.len()));
        for (&index, bins) in &all {
            assert_eq!(bins.len(), descriptors[index].dimension);
            assert!(bins.iter().all(|&bin| bin >= 0.0) && (bins.iter().sum::<f32>() - 1.0).abs() < 1e-4, "{text}");
            assert_eq!(describe(&text, 1 << index), [(index, bins.clone())].into());
        }
        described += all.len() / 10;
    }
    assert!((200..1000).contains(&described));
}
