//! Writing and removing annotations.

use std::os::unix::fs::{PermissionsExt, symlink};

use super::*;

#[test]
fn new_sidecar_copies_the_photos_keywords_and_tracks_them() {
    let mut photo = Photo::new(
        &(build_bag("dc:subject", &["Paris", "dog"]) + &build_bag("digiKam:TagsList", &["Places/Paris"])),
        None,
    );
    assert_eq!(photo.write_concepts(&[]), Outcome::Unchanged);
    assert_eq!(photo.write_concepts(&["sky", "dog"]), Outcome::Created);
    assert_eq!(photo.read_items(FLAT), ["Paris", "dog"]);
    assert_eq!(photo.read_items(LIGHTROOM), ["Places|Paris", "dog", "photogloss|dog", "photogloss|sky"]);
    assert_eq!(photo.read_items(DIGIKAM), ["Places/Paris", "dog", "photogloss/dog", "photogloss/sky"]);

    photo.embedded = build_xmp("", &build_bag("dc:subject", &["cat"]));
    assert_eq!(photo.read_labels(), ["cat"]);
    assert_eq!(photo.write_concepts(&["sky", "dog"]), Outcome::Updated);
    assert_eq!(photo.read_items(FLAT), ["cat"]);
    assert_eq!(photo.write_concepts(&[]), Outcome::Removed);
    assert_eq!(fs::read_dir(photo.path.parent().unwrap()).unwrap().count(), 1);
}

#[test]
fn removal_restores_a_sidecar_byte_for_byte() {
    let lists =
        build_bag("dc:subject", &["dog"]) + "<!-- note -->" + &build_bag("lr:hierarchicalSubject", &["Pets|dog"]);
    let plain = build_xmp("xmp:Rating='3'", &lists);
    let renamed =
        plain.replace("rdf:", "r:").replace(":rdf", ":r").replace('\n', "\r\n").replace("about=\"", "about=\"u:1");
    for bytes in [build_xmp("", "").into_bytes(), format!("\u{feff} {plain}\0").into(), renamed.into()] {
        let photo = Photo::new("", None);
        fs::write(&photo.sidecar, &bytes).unwrap();
        assert_eq!(photo.write_concepts(&["dog", "sky"]), Outcome::Updated);
        assert_eq!(photo.write_concepts(&["sea"]), Outcome::Updated);
        assert_eq!(photo.read_items(LIGHTROOM).last().unwrap(), "photogloss|sea");
        assert_eq!(photo.write_concepts(&[]), Outcome::Updated);
        assert_eq!(fs::read(&photo.sidecar).unwrap(), bytes);
    }
}

#[test]
fn utf16_sidecar_becomes_utf8() {
    let declare_encoding =
        |encoding| format!("<?xml version=\"1.0\" encoding=\"{encoding}\"?>{}", build_xmp("dc:title='犬'", ""));
    let bytes =
        format!("\u{feff}{}", declare_encoding("utf-16")).encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let photo = Photo::new("", None);
    fs::write(&photo.sidecar, bytes).unwrap();
    photo.write_concepts(&["sky"]);
    photo.write_concepts(&[]);
    assert_eq!(fs::read_to_string(&photo.sidecar).unwrap(), declare_encoding("UTF-8"));
}

#[test]
fn keywords_are_added_to_unusual_rdf_syntaxes() {
    let shapes = [
        build_xmp("lr:hierarchicalSubject='Pets|dog'", ""),
        build_xmp(
            "",
            "<lr:hierarchicalSubject>Pets|dog</lr:hierarchicalSubject><digiKam:TagsList><rdf:Seq/></digiKam:TagsList>",
        ),
        "<RDF xmlns='http://www.w3.org/1999/02/22-rdf-syntax-ns#'/>".into(),
    ];
    for shape in shapes {
        let photo = Photo::new(&build_bag("lr:hierarchicalSubject", &["Pets|dog"]), Some(&shape));
        photo.write_concepts(&["sky"]);
        assert_eq!(photo.read_items(LIGHTROOM), ["Pets|dog", "photogloss|sky"]);
        assert_eq!(photo.read_items(DIGIKAM), ["Pets/dog", "photogloss/sky"]);
    }
}

#[test]
fn special_characters_in_names_are_escaped() {
    let photo = Photo::new("", None);
    photo.write_concepts(&["<R&D>]]>\"", "a|b/c,d", "x\0y\u{ffff}"]);
    assert_eq!(photo.read_items(LIGHTROOM), ["photogloss|<R&D>]]>\"", "photogloss|a∣b/c﹐d", "photogloss|x y"]);
    assert_eq!(photo.read_items(DIGIKAM)[1], "photogloss/a|b∕c﹐d");
}

#[test]
fn flattened_annotations_never_become_labels() {
    for drops_hierarchies in [false, true] {
        let photo = Photo::new("", Some(&build_xmp("", &build_bag("dc:subject", &["dog"]))));
        photo.write_concepts(&["dog", "sky"]);
        photo.edit_list(FLAT, &[], &["photogloss", "sky"]);
        assert_eq!(photo.write_concepts(&["dog", "sky"]), Outcome::Unchanged);
        for list in [LIGHTROOM, DIGIKAM].into_iter().filter(|_| drops_hierarchies) {
            photo.edit_list(list, &photo.read_items(list).iter().map(String::as_str).collect::<Vec<_>>(), &[]);
        }
        assert_eq!(photo.read_labels(), ["dog"]);
        photo.write_concepts(&["sea"]);
        assert_eq!(photo.read_items(FLAT), ["dog"]);
    }
}

#[test]
fn annotations_are_removed_from_digikams_secondary_lists() {
    let build_categories = |annotations: &str| {
        let tree = format!("<Categories><Category>mine</Category>{annotations}</Categories>").replace('<', "&lt;");
        build_xmp(&format!("xmlns:a='http://ns.acdsee.com/iptc/1.0/' a:categories='{}'", tree.replace('>', "&gt;")), "")
    };
    let photo = Photo::new("", Some(&build_categories("<Category>photogloss<Category>sky</Category></Category>")));
    photo.edit_list(SECONDARY_LISTS[0], &[], &["photogloss/sky"]);
    photo.write_concepts(&[]);
    assert_eq!(photo.read_text(), build_categories(""));
}

#[test]
fn copies_do_not_preserve_a_removed_keyword() {
    for (list, item) in [(FLAT, "dog"), (LIGHTROOM, "Pets|dog"), (DIGIKAM, "Pets/dog")] {
        let photo = Photo::new(&build_bag("lr:hierarchicalSubject", &["Pets|dog", "Places|Paris"]), None);
        photo.write_concepts(&["dog"]);
        photo.edit_list(list, &[item], &[]);
        assert_eq!(photo.read_labels(), ["Places>Paris"]);
        assert_eq!(photo.write_concepts(&[]), Outcome::Updated);
        assert!(!photo.read_text().contains("dog"));
    }
}

#[test]
fn flat_keyword_beside_a_hierarchy_is_not_shadowed() {
    let photo = Photo::new(
        "",
        Some(&build_xmp("", &(build_bag("dc:subject", &["Dog"]) + &build_bag("lr:hierarchicalSubject", &["a"])))),
    );
    photo.write_concepts(&["dog", "sky"]);
    assert_eq!(photo.read_items(LIGHTROOM), ["a", "photogloss|sky"]);
}

#[test]
fn shared_sidecar_belongs_to_the_photo_that_wrote_first() {
    let mut jpeg = Photo::new("", None);
    jpeg.sidecar = jpeg.path.with_extension("xmp");
    let raw = jpeg.path.with_extension("CR2");
    fs::write(&raw, "sensor").unwrap();
    let options = Options { naming: Naming::WithoutExtension, ..Options::default() };
    let raw = Photo { path: raw, sidecar: jpeg.sidecar.clone(), options, ..Photo::new("", None) };
    raw.write_concepts(&["sea"]);
    assert_eq!((jpeg.write_concepts(&["sky"]), jpeg.write_concepts(&[])), (Outcome::Unchanged, Outcome::Unchanged));
    assert_eq!(raw.write_concepts(&["sea"]), Outcome::Unchanged);
    fs::remove_file(&raw.path).unwrap();
    assert_eq!(jpeg.write_concepts(&["sky"]), Outcome::Updated);
}

#[test]
fn plan_fails_after_a_concurrent_edit() {
    let edited_text = build_xmp("xmp:Rating='5'", "");
    for (before, after) in [(&[][..], &["sky"][..]), (&["sky"], &["sea"]), (&["sky"], &[])] {
        let photo = Photo::new("", None);
        photo.write_concepts(before);
        let plan = photo.plan_write(after).unwrap().remove(0);
        fs::write(&photo.sidecar, &edited_text).unwrap();
        assert!(plan.apply().unwrap_err().to_string().contains("after it was read"));
        assert_eq!(photo.read_text(), edited_text);
        assert_eq!(fs::read_dir(photo.path.parent().unwrap()).unwrap().count(), 2);
    }
}

#[test]
fn permissions_and_links_are_kept() {
    let photo = Photo::new("", None);
    let set_mode = |path: &Path, mode| fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
    let get_mode = || fs::metadata(&photo.sidecar).unwrap().mode() & 0o777;
    set_mode(&photo.path, 0o550);
    photo.write_concepts(&["sky"]);
    assert_eq!(get_mode(), 0o640);

    let target = photo.path.with_file_name("elsewhere");
    fs::rename(&photo.sidecar, &target).unwrap();
    symlink(&target, &photo.sidecar).unwrap();
    set_mode(&target, 0o664);
    photo.write_concepts(&["sea"]);
    assert_eq!((get_mode(), photo.sidecar.is_symlink()), (0o664, true));

    set_mode(&target, 0o444);
    assert!(photo.plan_write(&["sun"]).unwrap().remove(0).apply().unwrap_err().to_string().contains("read-only"));
}

#[test]
fn no_sequence_of_writes_and_edits_changes_a_label_or_loops() {
    const NAMES: [&str; 7] = ["dog", "sky", "a/b", "Pets", "x,y", "dog > pug", "Pets > cat"];
    const KEYWORDS: [&str; 7] = ["dog", "sky", "a/b", "Pets|dog", "Pets/cat", "auto|sky", "auto/dog"];
    let mut random = fastrand::Rng::with_seed(3);
    let mut sample = |items: &[&'static str]| items.iter().copied().filter(|_| random.u8(..4) == 0).collect::<Vec<_>>();
    for round in 0..200 {
        let mut build_lists = || {
            ["dc:subject", "lr:hierarchicalSubject", "digiKam:TagsList"].map(|list| build_bag(list, &sample(&KEYWORDS)))
        };
        let (embedded, sidecar) = (build_lists().concat(), build_xmp("", &build_lists().concat()));
        let mut photo = Photo::new(&embedded, (round % 2 == 0).then_some(&sidecar));
        photo.options.flat_keywords = round % 5 < 2;
        for list in [FLAT, LIGHTROOM, FLAT, DIGIKAM].into_iter().cycle().skip(round % 3).take(4) {
            photo.write_concepts(&sample(&NAMES));
            if photo.sidecar.exists() {
                photo.edit_list(list, &sample(&KEYWORDS), &sample(&KEYWORDS));
            }
        }
        photo.write_concepts(&[]);
        let text = photo.read_text().replace("xmptk=\"photogloss", "");
        assert!(!text.contains("photogloss") || text.contains("IgnoredKeywords"), "{text}");
        assert!(!text.contains(">photogloss"), "{text}");
    }
}

#[test]
fn corrupt_sidecar_is_written_correctly_or_refused() {
    let photo = Photo::new(
        "",
        Some(&build_xmp("", &(build_bag("dc:subject", &["a"]) + &build_bag("digiKam:TagsList", &["b/a"])))),
    );
    photo.write_concepts(&["sky"]);
    let valid_text = photo.read_text();
    let mut random = fastrand::Rng::with_seed(4);
    let mut written = 0;
    for _ in 0..1000 {
        fs::write(&photo.sidecar, corrupt_bytes(valid_text.as_bytes(), &mut random)).unwrap();
        if photo.plan_write(&["sea"]).is_ok() {
            assert_eq!(photo.write_concepts(&["sea"]), Outcome::Updated);
            written += 1;
        }
    }
    assert!((10..900).contains(&written), "{written}");
}
