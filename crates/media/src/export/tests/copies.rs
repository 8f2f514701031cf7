//! The copies of a photo's metadata in a sidecar that photogloss creates.

use super::*;
use crate::metadata::descriptive::{RATING, TITLE};
use crate::metadata::property::Property;

const DESCRIBED: &str = "<xmp:Rating>4</xmp:Rating><dc:title>Lake</dc:title>";

/// Returns `original` as version 0.1 left it after writing the annotation `dog`.
fn build_legacy_sidecar(original: &str) -> String {
    let lists = [
        build_bag("lr:hierarchicalSubject", &["photogloss|dog"]),
        build_bag("digiKam:TagsList", &["photogloss/dog"]),
        build_bag("photogloss:Annotations", &["dog"]),
        build_bag("photogloss:Copies", &["hierarchicalSubject cbf29ce484222325", "TagsList cbf29ce484222325"]),
    ];
    let start_tag = "<rdf:Description rdf:about='' xmlns:lr='http://ns.adobe.com/lightroom/1.0/' \
                     xmlns:digiKam='http://www.digikam.org/ns/1.0/' xmlns:photogloss='urn:photogloss:xmp:1.0/'>";
    original.replace("\n </rdf:RDF>", &format!("\n  {start_tag}{}</rdf:Description>\n </rdf:RDF>", lists.concat()))
}

#[test]
fn copies_track_the_photo_until_they_are_edited() {
    let mut photo = Photo::new(DESCRIBED, None);
    photo.write_concepts(&["dog"]);
    assert_eq!([photo.read_property(RATING), photo.read_property(TITLE)], [["4"], ["Lake"]]);

    photo.embedded = build_xmp("xmp:Rating='2'", "");
    assert_eq!((photo.read_metadata().rating, photo.read_metadata().title), (Some(2), None));
    photo.write_concepts(&["dog"]);
    assert_eq!([photo.read_property(RATING), photo.read_property(TITLE)].concat(), ["2"]);

    photo.set_property(RATING, &["5"]);
    photo.embedded = build_xmp("", DESCRIBED);
    photo.write_concepts(&["dog"]);
    assert_eq!([photo.read_property(RATING), photo.read_property(TITLE)], [["5"], ["Lake"]]);

    photo.set_property(TITLE, &[]);
    photo.write_concepts(&["cat"]);
    assert_eq!([photo.read_property(RATING), photo.read_property(TITLE)].concat(), ["5"]);
}

#[test]
fn copied_keywords_track_the_photo_after_an_editor_flattens_them() {
    let mut photo = Photo::new(&build_bag("lr:hierarchicalSubject", &["Places|Rome"]), None);
    photo.write_concepts(&["dog"]);
    photo.edit_list(FLAT, &[], &["Places", "dog", "photogloss"]);
    assert_eq!(photo.write_concepts(&["dog"]), Outcome::Unchanged);
    photo.embedded = build_xmp("dc:subject='Bern'", "");
    assert_eq!(photo.read_labels(), ["Bern"]);
    photo.write_concepts(&["dog"]);
    assert_eq!(photo.read_items(FLAT), ["Bern"]);
}

#[test]
fn edited_sidecar_keeps_its_copies_when_annotations_are_removed() {
    let photo = Photo::new(&(build_bag("dc:subject", &["mine"]) + DESCRIBED), None);
    photo.write_concepts(&["dog"]);
    photo.set_property(RATING, &["5"]);
    assert_eq!(photo.write_concepts(&[]), Outcome::Updated);
    assert_eq!([photo.read_property(TITLE), photo.read_items(DIGIKAM)], [["Lake"], ["mine"]]);
    assert!(!photo.read_text().contains("urn:photogloss"));
}

#[test]
fn structures_are_copied_and_technical_properties_are_not() {
    let elements = "<m:Regions xmlns:m='http://www.metadataworkinggroup.com/schemas/regions/'><rdf:Description>
          <m:RegionList><rdf:Bag><rdf:li><rdf:Description m:Name='A &amp; B'>
            <m:Area xmlns:dc='http://ns.adobe.com/xmp/sType/Area#' dc:x='.5' dc:y='.5' dc:w='.5' dc:h='.5'/>
          </rdf:Description></rdf:li></rdf:Bag></m:RegionList></rdf:Description></m:Regions>
        <dc:title><rdf:Alt><rdf:li xml:lang='de'>See</rdf:li>
          <rdf:li xml:lang='x-default'>Lake</rdf:li></rdf:Alt></dc:title>
        <tiff:Orientation>6</tiff:Orientation><d:history xmlns:d='http://darktable.sf.net/'>1</d:history>";
    let photo = Photo::new(elements, None);
    photo.write_concepts(&["dog"]);
    let list_fingerprints = |text: &str| -> Vec<_> {
        let is_selected = |_: &str, name: &str| ["Regions", "title", "Orientation", "history"].contains(&name);
        Property::read_all(&Packet::parse(text).unwrap(), is_selected)
            .iter()
            .map(Property::compute_fingerprint)
            .collect()
    };
    assert_eq!(list_fingerprints(&photo.read_text()), list_fingerprints(&photo.embedded)[..2]);
    assert_eq!(photo.write_concepts(&[]), Outcome::Removed);
}

#[test]
fn sidecar_that_version_0_1_created_is_repaired() {
    for toolkit in ["photogloss", "XMP Core 4.4.0-Exiv2"] {
        let text = build_legacy_sidecar(&contents::BLANK.replace("photogloss", toolkit));
        let photo = Photo::new(DESCRIBED, Some(&text));
        assert_eq!(plan_orphan(&photo.sidecar).unwrap().get_outcome(), Outcome::Removed);
        assert_eq!(photo.write_concepts(&["dog"]), Outcome::Updated);
        assert_eq!(photo.read_property(RATING), ["4"]);
        assert_eq!(photo.write_concepts(&[]), Outcome::Removed);
    }
}

#[test]
fn another_programs_sidecar_gets_no_copied_properties() {
    let original = build_xmp("xmp:Rating='1'", "");
    for text in [original.clone(), build_legacy_sidecar(&original)] {
        let photo = Photo::new(DESCRIBED, Some(&text));
        photo.write_concepts(&["dog"]);
        assert_eq!(photo.read_property(TITLE), [""; 0]);
        photo.write_concepts(&[]);
        assert_eq!(photo.read_text(), original);
    }
}

#[test]
fn orphan_is_removed_only_if_created_and_unedited() {
    let plan_after = |sidecar_text: Option<&str>, edit: &dyn Fn(&Photo)| {
        let photo = Photo::new(&(build_bag("dc:subject", &["mine"]) + DESCRIBED), sidecar_text);
        photo.write_concepts(&["dog", "sky"]);
        edit(&photo);
        fs::remove_file(&photo.path).unwrap();
        let plan = plan_orphan(&photo.sidecar).unwrap();
        let outcome = plan.get_outcome();
        plan.apply().unwrap();
        assert_eq!(plan_orphan(&photo.sidecar).unwrap().get_outcome(), Outcome::Unchanged);
        (outcome, photo.read_text())
    };
    assert_eq!(plan_after(None, &|_| ()).0, Outcome::Removed);
    assert_eq!(plan_after(None, &|photo| photo.set_property(TITLE, &[])).0, Outcome::Updated);
    assert_eq!(plan_after(None, &|photo| photo.edit_list(DIGIKAM, &["mine"], &[])).0, Outcome::Updated);
    assert_eq!(plan_after(None, &|photo| photo.edit_list(DIGIKAM, &["photogloss/dog"], &[])).0, Outcome::Updated);
    let original = build_xmp("", "");
    assert_eq!(plan_after(Some(&original), &|_| ()), (Outcome::Updated, original));
}

#[test]
fn sidecar_for_another_extension_is_neither_read_nor_written() {
    let mut photo = Photo::new("", None);
    photo.options.naming = Naming::WithoutExtension;
    let (raw_sidecar, text) =
        (photo.path.with_extension("xmp"), build_xmp("photoshop:SidecarForExtension='CR2' dc:subject='raw'", ""));
    fs::write(&raw_sidecar, &text).unwrap();
    assert_eq!((photo.write_concepts(&["dog"]), photo.read_labels()), (Outcome::Created, vec![]));
    assert_eq!(photo.read_items(DIGIKAM), ["photogloss/dog"]);
    assert_eq!(fs::read_to_string(&raw_sidecar).unwrap(), text);
}

#[test]
fn annotations_move_to_a_new_sidecar_with_the_preferred_name() {
    let mut photo = Photo::new("", None);
    photo.options.naming = Naming::WithoutExtension;
    photo.write_concepts(&["dog"]);
    photo.options.naming = Naming::WithExtension;
    fs::write(&photo.sidecar, build_xmp("", "")).unwrap();
    photo.write_concepts(&["dog"]);
    assert_eq!(photo.list_sidecars(), std::slice::from_ref(&photo.sidecar));
}
