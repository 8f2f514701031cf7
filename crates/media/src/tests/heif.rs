//! HEIF's orientation and thumbnails.

use heifer_isobmff::HeifFile;
use heifer_isobmff::boxes::ColorInfo;
use heifer_isobmff::writer::{HeifWriter, ImageSpec};

use super::*;

#[test]
fn heif_rotation_and_mirroring_override_exif() {
    for (turns, axis) in (0..4).flat_map(|turns| [(turns, 0), (turns, 1)]) {
        let mut bytes = HEIC.to_vec();
        bytes[find_offset(HEIC, b"irot") + 4] = turns;
        bytes[find_offset(HEIC, b"imir") + 4] = axis;
        let stored = DynamicImage::from(draw_card(FIXTURE_SIZE)).flipv().rotate270();
        let rotated = (0..turns).fold(stored, |image, _| image.rotate270());
        let expected = if axis == 0 { rotated.flipv() } else { rotated.fliph() }.into_rgb8();
        let picture = open(&bytes).decode(224).unwrap();
        assert_eq!((picture.width, picture.height), expected.dimensions());
        assert_colours(&picture, sample_quarters(&expected));
    }
}

/// Two by two copies of the fixture's stored picture. The thumbnail is the first `thumbnail_length` bytes of it.
fn create_heic_grid(size: Size, thumbnail_length: usize, exif: &[(Tag, Value)]) -> Vec<u8> {
    let source = HeifFile::parse(HEIC).unwrap();
    let slices = [source.item_data(source.primary_id).unwrap()[4..].to_vec()];
    let mut tile = ImageSpec::new(64, 96, source.hevc_config(source.primary_id).unwrap().unwrap().clone(), &slices);
    tile.color = Some(ColorInfo::Nclx { primaries: 1, transfer: 13, matrix: 6, full_range: true });
    let mut writer = HeifWriter::new();
    let tiles = [(); 4].map(|()| writer.add_image(&tile));
    let grid = writer.add_grid(2, 2, size.0, size.1, &tiles, None, None);
    let thumbnail_slices = [slices[0].iter().copied().take(thumbnail_length).collect()];
    let thumbnail = writer.add_image(&ImageSpec { slices: &thumbnail_slices, ..tile });
    writer.add_reference(*b"thmb", thumbnail, &[grid]);
    if !exif.is_empty() {
        writer.add_exif(grid, &encode_tiff_structure(exif, false));
    }
    writer.set_primary(grid);
    writer.finish()
}

#[test]
fn heif_thumbnail_requires_sufficient_size_and_the_same_aspect_ratio() {
    let stored = [3, 1, 2, 0].map(|quarter| COLOURS[quarter]);
    let file = open(&create_heic_grid((128, 192), usize::MAX, &[]));
    assert_colours(&file.decode(64).unwrap(), stored);
    let primary = file.decode(65).unwrap();
    assert_eq!((primary.width, primary.height, primary.rgb.width()), (128, 192, 128));
    let last_tile = image::imageops::crop_imm(&primary.rgb, 64, 96, 64, 96).to_image();
    assert_colours(&Picture { rgb: last_tile, ..primary }, stored);
    assert_eq!(open(&create_heic_grid((100, 100), usize::MAX, &[])).decode(40).unwrap().rgb.dimensions(), (50, 50));
}

#[test]
fn corrupt_thumbnail_falls_back_to_the_primary_image() {
    let picture = open(&create_heic_grid((128, 192), 3, &[])).decode(64).unwrap();
    assert_eq!(picture.rgb, open(&create_heic_grid((128, 192), usize::MAX, &[])).decode(65).unwrap().rgb);
}

#[test]
fn exif_orients_a_heif_without_transform_properties_unless_its_pixels_were_rotated() {
    let open_grid = |exif: &[(Tag, Value)]| open(&create_heic_grid((128, 192), usize::MAX, exif));
    let open_sideways = |width, height| {
        open_grid(&[
            (Tag::Orientation, build_short(7)),
            (Tag::PixelXDimension, build_short(width)),
            (Tag::PixelYDimension, build_short(height)),
        ])
    };
    let mut file = open_sideways(128, 192);
    let picture = file.decode(64).unwrap();
    assert_eq!((picture.width, picture.height, file.get_decoding_variant()), (192, 128, 7));
    assert_colours(&picture, COLOURS);
    file.override_orientation(Some(1));
    assert_eq!(file.get_decoding_variant(), 0);

    for file in [open_sideways(192, 128), open_grid(&[(Tag::Orientation, build_short(1))])] {
        assert_eq!((file.decode(64).unwrap().width, file.get_decoding_variant()), (128, 0));
    }
}
