use std::collections::BTreeSet;

use super::*;

const SUPPLEMENT: &str = ".supplemental-metadata";

fn find_sidecars(photo: &str, other_names: &[&str]) -> Vec<String> {
    let sidecars = Sidecars::from_names(other_names.iter().chain([&photo]).map(OsStr::new));
    sidecars.find_for_photo(photo.as_ref()).iter().map(|name| name.to_string_lossy().into()).collect()
}

fn truncate(name: &str, length: usize) -> String {
    name.chars().take(length).collect()
}

#[test]
fn sidecars_come_in_order_of_precedence_in_any_case() {
    let names = ["a.jpg.JSON", "A.XMP", "a.JPG.xmp", "ab.xmp", "a.png.xmp", "a.png.json"];
    assert_eq!(find_sidecars("a.jpg", &names), ["a.JPG.xmp", "A.XMP", "a.jpg.JSON"]);
    assert_eq!(find_sidecars("é.jpg", &["e\u{301}.xmp"]), ["e\u{301}.xmp"]);
}

#[test]
fn a_sidecar_stays_with_the_photo_that_it_names_exactly() {
    assert!(find_sidecars("a.jpg", &["A.jpg", "A.jpg.xmp", "A.xmp"]).is_empty());
    assert!(find_sidecars("a.jpg.png", &["a.jpg", "a.jpg.xmp"]).is_empty());
    assert_eq!(find_sidecars("a.jpg", &["a.cr2", "a.xmp"]), ["a.xmp"]);
}

#[test]
fn takeout_names_match_their_photos_and_edited_copies() {
    let pairs = [
        ("a.jpg", "a.jpg.json"),
        ("a(1).jpg", "a.jpg(1).json"),
        ("a-edited.jpg", "a.jpg.json"),
        ("a-edi.jpg", "a.jpg.json"),
        ("a-muokattu.jpg", "a.jpg.json"),
        ("a-ha editado.jpg", "a.jpg.json"),
        ("a-수정됨.jpg", "a.jpg.json"),
        ("a-modifie\u{301}(1).jpg", "a.jpg(1).json"),
        ("a(1)-edited.jpg", "a.jpg(1).json"),
        ("a-beach.jpg", "a-beach.jpg.json"),
        ("a-beach-bearbeitet.jpg", "a-beach.jpg.json"),
        ("b.jpg", "b.jpg.supplemental-metadata.json"),
        ("b(2).jpg", "b.jpg.supplemental-metadata(2).json"),
        ("c (1).jpg", "c (1).jpg.suppl.json"),
        ("d.png", "d.json"),
        ("e-edited.jpg", "e.HEIC.supplemental-metadata.json"),
        ("e.mp4", "e.mp4.json"),
        ("f.heic", "f.heic.json"),
        ("f.png", "f.png.json"),
    ];
    let json_names: Vec<_> = pairs.iter().map(|pair| pair.1).collect::<BTreeSet<_>>().into_iter().collect();
    for (photo, json) in pairs {
        assert_eq!(find_sidecars(photo, &json_names), [json], "{photo}");
    }
    for photo in ["b(1).jpg", "a-2.jpg", "a-b.jpg", "a-Paris.jpg", "a-x_y.jpg", "ab.jpg", "e.jpg", "f-edited.jpg"] {
        assert_eq!(find_sidecars(photo, &json_names), [""; 0], "{photo}");
    }
}

#[test]
fn a_takeout_name_may_be_truncated_anywhere() {
    for (letter, length) in ["x", "é", "犬"].into_iter().flat_map(|letter| (15..60).map(move |length| (letter, length)))
    {
        let stem = letter.repeat(length);
        for (supplement, counter) in [("", ""), (SUPPLEMENT, ""), (SUPPLEMENT, "(1)")] {
            let json = format!("{}{counter}.json", truncate(&format!("{stem}.heic{supplement}"), 46));
            let original = format!("{}{counter}.heic", truncate(&stem, 47));
            assert_eq!(find_sidecars(&format!("{stem}{counter}.heic"), &[&json, "x.json"]), [json.as_str()]);
            let edited = format!("{}{counter}.jpg", truncate(&format!("{stem}-bearbeitet"), 47));
            assert_eq!(find_sidecars(&edited, &[&json, &original]), [json.as_str()], "{edited}");
        }
    }
}

#[test]
fn titles_tell_apart_names_that_are_equal_once_truncated() {
    let (directory, prefix) = (tempfile::tempdir().unwrap(), "x".repeat(46));
    let format_counter = |counter: usize| if counter == 0 { String::new() } else { format!("({counter})") };
    for seed in 0..100 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut titles = ["-one", "-two", "-one", "a&1", "a&2", "ba"].map(|suffix| format!("{prefix}{suffix}"));
        random.shuffle(&mut titles);
        let stem_length = if random.bool() { 47 } else { usize::MAX };
        let (mut stems, mut pairs) = (Vec::new(), Vec::new());
        for (index, title) in titles.iter().take(random.usize(2..=6)).enumerate() {
            let stem = truncate(&title.replace('&', "_"), stem_length);
            let counter = stems.iter().filter(|&other| *other == stem).count();
            let json = format!("{prefix}{}.json", format_counter(index));
            std::fs::write(directory.path().join(&json), format!(r#"{{"title": "{title}.jpg"}}"#)).unwrap();
            pairs.push((format!("{stem}{}.jpg", format_counter(counter)), json));
            stems.push(stem);
        }
        let list_sidecars =
            || Sidecars::from_names(pairs.iter().flat_map(|(photo, json)| [photo, json]).map(OsStr::new));
        let (unresolved, resolved) = (list_sidecars(), list_sidecars().resolve_ambiguous_names(directory.path()));
        assert!(resolved.find_for_photo(format!("{prefix}-other.jpg").as_ref()).is_empty(), "seed {seed}");
        for (photo, json) in &pairs {
            assert_eq!(resolved.find_for_photo(photo.as_ref()), [json.as_str()], "seed {seed}: {photo}");
            assert!(
                unresolved.find_for_photo(photo.as_ref()).iter().all(|&name| name == json.as_str()),
                "seed {seed}: {photo}"
            );
        }
    }
}
