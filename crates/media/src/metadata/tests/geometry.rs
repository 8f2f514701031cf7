//! Regions and orientation.

use super::*;

fn build_region_xmp(mwg: &[&str], microsoft: &str) -> String {
    let namespaces = "xmlns:m='http://www.metadataworkinggroup.com/schemas/regions/'
        xmlns:a='http://ns.adobe.com/xmp/sType/Area#' xmlns:MP='http://ns.microsoft.com/photo/1.2/'
        xmlns:i='http://ns.microsoft.com/photo/1.2/t/RegionInfo#'
        xmlns:r='http://ns.microsoft.com/photo/1.2/t/Region#'";
    let area = "<m:Area a:x='0.25' a:y='0.125' a:w='0.25' a:h='0.25'/>";
    let mwg: Vec<_> = mwg.iter().map(|fields| format!("<rdf:Description {fields}>{area}</rdf:Description>")).collect();
    let elements = format!(
        "<m:Regions>{}</m:Regions><MP:RegionInfo>{}</MP:RegionInfo>",
        build_bag("m:RegionList", &mwg.iter().map(String::as_str).collect::<Vec<_>>()),
        build_bag("i:Regions", &[&format!("<rdf:Description {microsoft}/>")]),
    );
    build_xmp(namespaces, &elements)
}

fn read_regions(orientation: u8, mwg: &[&str], microsoft: &str) -> Vec<(String, [f32; 4])> {
    let regions =
        read_with_sidecars(&EmbeddedMetadata { orientation, ..embed_xmp(&build_region_xmp(mwg, microsoft)) }, &[])
            .0
            .regions;
    regions.into_iter().map(|region| (region.name, [region.left, region.top, region.right, region.bottom])).collect()
}

#[test]
fn regions_follow_the_orientation() {
    // The region touches the stored picture's first row, near its first column.
    let corners = [
        (0.125, 0.0),
        (0.625, 0.0),
        (0.625, 0.75),
        (0.125, 0.75),
        (0.0, 0.125),
        (0.75, 0.125),
        (0.75, 0.625),
        (0.0, 0.625),
    ];
    for (orientation, (left, top)) in (1..).zip(corners) {
        let regions = read_regions(orientation, &["m:Name='cat' m:Type='Pet'", "m:Name='x' m:Type='Focus'", ""], "");
        assert_eq!(regions, [("cat".into(), [left, top, left + 0.25, top + 0.25])], "orientation {orientation}");
    }
}

#[test]
fn microsoft_regions_are_the_fallback() {
    let microsoft = "r:PersonDisplayName='dog' r:Rectangle='0.5, 0.25, 0.75, 0.25'";
    for orientation in 1..=8 {
        assert_eq!(read_regions(orientation, &[], microsoft), [("dog".into(), [0.5, 0.25, 1.0, 0.5])]);
    }
    assert_eq!(read_regions(1, &["m:Name='cat'"], microsoft).len(), 1);
}

#[test]
fn sidecar_orientation_rotates_the_photos_regions() {
    let (photo, sidecar) = (build_region_xmp(&["m:Name='cat'"], ""), build_xmp("tiff:Orientation='6'", ""));
    let (metadata, _) = read_with_sidecars(&embed_xmp(&photo), &[("a.xmp", sidecar.as_bytes())]);
    assert_eq!((metadata.orientation_override, metadata.regions[0].left), (Some(6), 0.75));
}

#[test]
fn sidecar_orientation_overrides_only_after_a_rotation() {
    let portrait = "tiff:Orientation='8' exif:PixelXDimension='3' exif:PixelYDimension='4'";
    // The photo's name, its effective and its EXIF orientation, the sidecar's attributes, and the override.
    let cases = [
        ("a.jpg", 6, 6, "tiff:Orientation='1'", Some(1)),
        ("a.jpg", 6, 6, "tiff:Orientation='6'", None),
        ("a.jpg", 1, 1, "tiff:Orientation='9'", None),
        ("a.jpg", 1, 1, portrait, None),
        ("a.jpg", 1, 1, "tiff:Orientation='6' photoshop:SidecarForExtension='CR2'", None),
        ("a.cr2", 1, 1, "tiff:Orientation='6' photoshop:SidecarForExtension='CR2'", Some(6)),
        ("a.HEIC", 6, 6, "tiff:Orientation='1'", None),
        ("a.avif", 1, 6, "tiff:Orientation='6'", None),
        ("a.heic", 6, 6, "tiff:Orientation='3'", Some(3)),
    ];
    let directory = tempfile::tempdir().unwrap();
    let sidecars = [directory.path().join("a.xmp")];
    for (name, orientation, exif_orientation, attributes, expected) in cases {
        fs::write(&sidecars[0], build_xmp(attributes, "")).unwrap();
        let tags = [(Tag::Orientation, exif_orientation), (Tag::PixelXDimension, 4), (Tag::PixelYDimension, 3)];
        let exif = build_exif(tags.map(|(tag, number)| (tag, Value::Short(vec![number]))).into());
        let embedded = EmbeddedMetadata { exif, orientation, ..EmbeddedMetadata::default() };
        let (metadata, _) = read_photo_metadata(Path::new(name), &embedded, &sidecars, &Options::default());
        assert_eq!(metadata.orientation_override, expected, "{name} {attributes}");
    }
}
