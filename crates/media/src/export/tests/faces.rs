//! Named faces, as regions.

use image::metadata::Orientation;
use image::{DynamicImage, GrayImage, Luma};

use super::*;
use crate::metadata::namespaces::{
    ACDSEE, MICROSOFT_REGION, MICROSOFT_REGION_INFO, MICROSOFT_REGIONS, MWG_AREA, MWG_DIMENSIONS, MWG_REGIONS,
};
use crate::metadata::regions::{MICROSOFT, MWG};

const TOM: [f32; 4] = [0.125, 0.25, 0.25, 0.4375];
const ANNA: [f32; 4] = [0.5, 0.5, 0.75, 0.875];

fn build_face(name: &str, [left, top, right, bottom]: [f32; 4]) -> Region {
    Region { name: name.into(), left, top, right, bottom }
}

fn wrap_mwg(fields: &str) -> String {
    format!("<m:Regions xmlns:m='{MWG_REGIONS}' xmlns:a='{MWG_AREA}' rdf:parseType='Resource'>{fields}</m:Regions>")
}

fn build_mwg(faces: &[(&str, [f32; 4])]) -> String {
    let format_item = |&(name, [left, top, right, bottom]): &(&str, [f32; 4])| {
        let (x, y, w, h) = (left.midpoint(right), top.midpoint(bottom), right - left, bottom - top);
        let area = format!("<m:Area a:x='{x:.3}' a:y='{y:.3}' a:w='{w:.3}' a:h='{h:.3}'/>");
        format!("<rdf:li><rdf:Description m:Name='{name}'>{area}</rdf:Description></rdf:li>")
    };
    wrap_mwg(&format!(
        "<m:RegionList><rdf:Bag>{}</rdf:Bag></m:RegionList>",
        String::from_iter(faces.iter().map(format_item))
    ))
}

fn build_microsoft(faces: &[(&str, [f32; 4])]) -> String {
    let format_item = |&(name, [left, top, right, bottom]): &(&str, [f32; 4])| {
        format!(
            "<rdf:li r:PersonDisplayName='{name}' r:Rectangle='{left}, {top}, {}, {}'/>",
            right - left,
            bottom - top
        )
    };
    format!(
        "<MP:RegionInfo xmlns:MP='{MICROSOFT_REGIONS}' xmlns:i='{MICROSOFT_REGION_INFO}' xmlns:r='{MICROSOFT_REGION}' \
         rdf:parseType='Resource'><i:Regions><rdf:Bag>{}</rdf:Bag></i:Regions></MP:RegionInfo>",
        String::from_iter(faces.iter().map(format_item))
    )
}

impl Photo {
    fn write_faces(&mut self, faces: &[(&str, [f32; 4])]) -> Outcome {
        self.faces = faces.iter().map(|&(name, edges)| build_face(name, edges)).collect();
        self.write_concepts(&[])
    }

    /// Returns the regions as another program reads them from the sidecar.
    fn read_written_regions(&self) -> Vec<Region> {
        MWG.read_regions(&Packet::parse(&self.read_text()).unwrap()).collect()
    }

    fn read_written_names(&self) -> Vec<String> {
        self.read_written_regions().into_iter().map(|region| region.name).collect()
    }

    fn read_user_names(&self) -> Vec<String> {
        self.read_metadata().regions.into_iter().map(|region| region.name).collect()
    }

    /// Replaces both schemas' regions and adds a tag for each, as digiKam does.
    fn save_in_digikam(&self, faces: &[(&str, [f32; 4])]) {
        let text = self.read_text();
        let packet = Packet::parse(&text).unwrap();
        let mut splice = splice::Splice::new(&packet);
        MWG.find_properties(&packet).chain(MICROSOFT.find_properties(&packet)).for_each(|old| splice.remove_value(old));
        let dimensions =
            format!("<m:AppliedToDimensions xmlns:d='{MWG_DIMENSIONS}' d:w='1200' d:h='800'/></m:Regions>");
        let regions = build_mwg(faces).replace("</m:Regions>", &dimensions) + &build_microsoft(faces);
        let end = format!("<rdf:Description rdf:about=''>{regions}</rdf:Description></rdf:RDF>");
        fs::write(&self.sidecar, splice.finish().replace("</rdf:RDF>", &end)).unwrap();
        for (name, _) in faces {
            self.edit_list(FLAT, &[name], &[name]);
            for list in [LIGHTROOM, DIGIKAM, SECONDARY_LISTS[0]] {
                let item = list.format_item(&["People".into(), name.to_string()]);
                self.edit_list(list, &[&item], &[&item]);
            }
        }
    }
}

#[test]
fn regions_mark_the_stored_pixels_under_every_orientation() {
    let mut random = fastrand::Rng::with_seed(5);
    for (orientation, is_override) in (1..=8).flat_map(|orientation| [(orientation, false), (orientation, true)]) {
        let (x, y) = (random.u32(..16), random.u32(..16));
        let mut image: DynamicImage = GrayImage::from_fn(16, 16, |i, j| Luma([((i, j) == (x, y)).into()])).into();
        image.apply_orientation(Orientation::from_exif(orientation).unwrap());
        let index = image.as_bytes().iter().position(|&value| value == 1).unwrap() as u32;
        let get_edges = |x: u32, y: u32| [x, y, x + 1, y + 1].map(|edge| edge as f32 / 16.0);
        let upright = get_edges(index % 16, index / 16);

        let sidecar = build_xmp(&format!("tiff:Orientation='{orientation}'"), "");
        let mut photo = Photo::new("", is_override.then_some(&sidecar));
        photo.orientation = if is_override { random.u8(1..=8) } else { orientation };
        photo.write_faces(&[("Tom", upright)]);
        assert_eq!(photo.read_written_regions(), [build_face("Tom", get_edges(x, y))], "orientation {orientation}");
        assert!(photo.read_text().contains(if orientation < 5 { "<stDim:w>1200<" } else { "<stDim:w>800<" }));

        fs::write(&photo.sidecar, photo.read_text().replace(">Tom<", ">Tim<")).unwrap();
        assert_eq!(photo.read_metadata().regions, [build_face("Tim", upright)], "orientation {orientation}");
    }
}

#[test]
fn heic_regions_are_upright_only_if_the_sidecar_has_orientation_1() {
    for (attributes, expected) in [("", [0.25, 0.75, 0.4375, 0.875]), ("tiff:Orientation='1'", TOM)] {
        let mut photo = Photo::new("", None);
        (photo.path, photo.orientation) = (photo.path.with_extension("heic"), 6);
        photo.sidecar = photo.path.with_added_extension("xmp");
        fs::write(&photo.path, "pixels").unwrap();
        fs::write(&photo.sidecar, build_xmp(attributes, "")).unwrap();
        photo.write_faces(&[("Tom", TOM)]);
        assert_eq!(photo.read_written_regions(), [build_face("Tom", expected)]);
        fs::write(&photo.sidecar, photo.read_text().replace(">Tom<", ">Tim<")).unwrap();
        assert_eq!(photo.read_metadata().regions, [build_face("Tim", TOM)]);
    }
}

#[test]
fn faces_alone_create_update_and_remove_a_sidecar() {
    let (mut photo, name) = (Photo::new("", None), "</a> & \"B\" ]]> 1");
    assert_eq!(
        photo.write_faces(&[(" ", TOM), ("Tom", [f32::NAN; 4]), ("Tom", [2.0, 0.0, 3.0, 1.0])]),
        Outcome::Unchanged
    );
    assert_eq!(photo.write_faces(&[(name, TOM), (name, TOM)]), Outcome::Created);
    assert_eq!(photo.read_written_names(), [name]);
    assert_eq!(photo.write_faces(&[("Anna", ANNA)]), Outcome::Updated);
    assert_eq!(photo.read_written_names(), ["Anna"]);
    assert_eq!(photo.write_faces(&[]), Outcome::Removed);
}

#[test]
fn cleaning_restores_another_programs_sidecar() {
    let (empty_list, anna) = (wrap_mwg("<m:RegionList><rdf:Bag/></m:RegionList>"), [("Anna", ANNA)]);
    let empty_structure = wrap_mwg("").replace("></m:Regions>", "/>");
    for elements in
        [String::new(), build_mwg(&anna), build_microsoft(&anna), build_mwg(&[]), empty_list, empty_structure]
    {
        let original = build_xmp("", &elements).replace('\n', "\r\n");
        let mut photo = Photo::new("", Some(&original));
        photo.write_faces(&[("Tim", TOM)]);
        photo.write_faces(&[("Tom", TOM)]);
        assert_eq!(photo.read_written_names().last().unwrap(), "Tom", "{elements}");
        assert_eq!(photo.read_text().matches("<stDim:w>").count(), 1, "{elements}");
        photo.write_faces(&[]);
        assert_eq!(photo.read_text(), original);
    }
}

#[test]
fn users_regions_stay_visible_and_get_no_duplicate() {
    let faces = [("Tom", TOM), ("Ann", [0.55, 0.55, 0.7, 0.8])];
    let (mwg, microsoft) = (build_mwg(&[("Anna", ANNA)]), build_microsoft(&[("Anna", ANNA)]));
    for (elements, expected) in [(mwg, &["Anna", "Tom"][..]), (microsoft, &["Tom"])] {
        let (blank, with_regions) = (build_xmp("", ""), build_xmp("", &elements));
        let with_other_sidecar = Photo::new("", Some(&blank));
        fs::write(with_other_sidecar.path.with_extension("xmp"), &with_regions).unwrap();
        let photos =
            [Photo::new(&elements, None), Photo::new(&elements, Some(&blank)), Photo::new("", Some(&with_regions))];
        for mut photo in photos.into_iter().chain([with_other_sidecar]) {
            let original = photo.read_text();
            photo.write_faces(&faces);
            assert_eq!(photo.read_written_names(), expected);
            assert_eq!(photo.read_user_names(), ["Anna"]);
            photo.write_faces(&[]);
            assert_eq!(photo.read_text(), original);
        }
    }
}

#[test]
fn face_is_not_written_if_its_note_would_match_a_users_region() {
    let original = build_xmp("", &build_mwg(&[("Tom", [0.75, 0.25, 0.875, 0.4375])]));
    assert_eq!(Photo::new("", Some(&original)).write_faces(&[("Tom", TOM)]), Outcome::Unchanged);
}

#[test]
fn digikams_tags_and_regions_are_not_the_users() {
    let categories = Schema::new(ACDSEE, "acdsee", "categories");
    for concepts in [&[][..], &["Tom"]] {
        let mut photo = Photo::new(&build_bag("dc:subject", &["lake"]), None);
        photo.faces = vec![build_face("Tom", TOM), build_face("Anna", ANNA)];
        photo.write_concepts(concepts);
        photo.save_in_digikam(&[("Anna", ANNA), ("Tom", TOM)]);
        photo.set_property(
            categories,
            &["<Categories><Category>People<Category>Tom</Category></Category></Categories>"],
        );
        assert_eq!((photo.read_labels(), photo.read_user_names()), (vec!["lake".into()], vec![]));
        assert_eq!(photo.write_concepts(concepts), Outcome::Unchanged);

        let mut export = Photo::new("", None);
        export.embedded = photo.read_text();
        assert_eq!((export.read_labels(), export.read_user_names()), (vec!["lake".into()], vec![]));
        export.write_concepts(&["dog"]);
        assert!(!export.read_text().contains("Rectangle") && export.read_written_names().is_empty());

        photo.write_faces(&[]);
        assert!(!photo.read_text().contains("Tom"), "{}", photo.read_text());
    }
}

#[test]
fn region_is_recognised_in_an_export_without_notes() {
    let mut photo = Photo::new("", None);
    photo.write_faces(&[("Tom", TOM)]);
    let mut export = Photo::new("", None);
    export.embedded = photo.read_text().replace("urn:photogloss", "urn:other");
    assert_eq!(export.read_user_names(), [""; 0]);
    export.embedded = export.embedded.replace("mwg-rs:Description", "mwg-rs:Other");
    assert_eq!(export.read_user_names(), ["Tom"]);
}

#[test]
fn earlier_keyword_with_the_name_stays_a_label() {
    for (list, item) in [("dc:subject", "Tom"), ("dc:subject", "Tom, Anna"), ("digiKam:TagsList", "People/Tom")] {
        let elements = build_bag(list, &[item]);
        for mut photo in [Photo::new(&elements, None), Photo::new("", Some(&build_xmp("", &elements)))] {
            photo.write_faces(&[("Tom", TOM), ("Anna", ANNA)]);
            photo.save_in_digikam(&[("Tom", TOM), ("Anna", ANNA)]);
            assert_eq!(photo.read_labels(), [item.replace('/', ">")]);
            photo.write_faces(&[]);
        }
    }
}

#[test]
fn renamed_or_redrawn_region_becomes_the_users() {
    for (name, edges) in [("Tim", TOM), ("Tom", [0.125, 0.25, 0.26, 0.4375])] {
        let mut photo = Photo::new(&build_mwg(&[("Anna", ANNA)]), None);
        photo.write_faces(&[("Tom", TOM)]);
        photo.save_in_digikam(&[(name, edges), ("Anna", ANNA)]);
        assert_eq!(photo.read_user_names(), [name, "Anna"]);
        assert!(photo.read_labels().contains(&format!("People>{name}")));
        photo.write_faces(&[("Tom", TOM)]);
        assert_eq!(photo.read_written_names(), [name, "Anna"]);
        assert!(!photo.read_text().contains("urn:photogloss"));
    }
}

#[test]
fn deleted_face_is_written_again() {
    let mut photo = Photo::new("", None);
    photo.write_faces(&[("Tom", TOM), ("Anna", ANNA)]);
    photo.save_in_digikam(&[("Anna", ANNA)]);
    photo.write_concepts(&[]);
    assert_eq!(photo.read_written_names(), ["Tom", "Anna"]);
}

#[test]
fn keyword_that_the_user_adds_beside_a_region_is_a_label_and_stays() {
    let mut photo = Photo::new(&build_bag("dc:subject", &["lake"]), None);
    photo.write_faces(&[("Tom", TOM)]);
    photo.edit_list(FLAT, &["Tom"], &["Tom"]);
    for faces in [&[("Tom", TOM), ("Anna", ANNA)][..], &[]] {
        photo.write_faces(faces);
        assert!(photo.read_labels().contains(&"Tom".into()), "{}", photo.read_text());
    }
}
