use image::{GrayAlphaImage, LumaA, Rgba, RgbaImage};
use moxcms::{ColorProfile, Layout};
use tiff::encoder::{TiffEncoder, colortype};
use tiff::tags::Tag as TiffTag;

use super::*;

#[test]
fn format_is_detected_from_content() {
    for bytes in create_samples() {
        for name in ["a.CR2", "a.txt", "a"] {
            let file = open_as(name, &bytes, Limits::default()).unwrap().unwrap();
            assert!(!file.is_raw() && file.as_bytes() == bytes);
            assert_shows_card(&file, FIXTURE_SIZE);
        }
    }
}

#[test]
fn only_an_override_that_changes_the_orientation_changes_the_decoding_variant() {
    for mut file in create_samples().iter().chain(&raw::create_samples()).map(|bytes| open(bytes)) {
        for (orientation, expected) in [(None, 0), (Some(file.read_embedded_metadata().orientation), 0), (Some(3), 3)] {
            file.override_orientation(orientation);
            assert_eq!(file.get_decoding_variant(), expected);
        }
    }
}

#[test]
fn all_eight_orientations_decode_upright() {
    for orientation in 1..=8 {
        // Only the two quarter turns are not their own inverses.
        let inverse = [1, 2, 3, 4, 5, 8, 7, 6][usize::from(orientation) - 1];
        let mut stored = DynamicImage::from(draw_card(FIXTURE_SIZE));
        stored.apply_orientation(Orientation::from_exif(inverse).unwrap());
        let file = open(&encode_jpeg(
            &stored.into_rgb8(),
            &[(1, &encode_exif_segment(&[(Tag::Orientation, build_short(orientation.into()))]))],
        ));
        assert_eq!(file.read_embedded_metadata().orientation, orientation);
        assert_shows_card(&file, FIXTURE_SIZE);
    }
}

#[test]
fn cmyk_is_converted_to_rgb() {
    let cmyk: Vec<u8> = draw_card(FIXTURE_SIZE)
        .pixels()
        .flat_map(|&Rgb(rgb)| {
            let [c, m, y] = rgb.map(|level| 255 - (f32::from(level) * 255.0 / 225.0).round() as u8);
            [c, m, y, 30]
        })
        .collect();
    for colour_type in [ColorType::Cmyk, ColorType::CmykAsYcck] {
        assert_shows_card(&open(&encode_jpeg_samples(&cmyk, FIXTURE_SIZE, colour_type, &[])), FIXTURE_SIZE);
    }
    let mut tiff = Cursor::new(Vec::new());
    TiffEncoder::new(&mut tiff).unwrap().write_image::<colortype::CMYK8>(96, 64, &cmyk).unwrap();
    assert_shows_card(&open(tiff.get_ref()), FIXTURE_SIZE);
}

fn draw_card_in(profile: &ColorProfile) -> RgbImage {
    let transform =
        ColorProfile::new_srgb().create_transform_8bit(Layout::Rgb, profile, Layout::Rgb, Default::default());
    let mut converted = draw_card(FIXTURE_SIZE);
    transform.unwrap().transform(&draw_card(FIXTURE_SIZE), &mut converted).unwrap();
    assert!(converted[(0, 0)][0] < COLOURS[0][0] - 20);
    converted
}

#[test]
fn wide_gamut_encodings_decode_to_the_same_srgb() {
    let pro_photo = ColorProfile::new_pro_photo_rgb();
    let (rgb, icc) = (draw_card_in(&pro_photo), pro_photo.encode().unwrap());
    assert_shows_card(
        &open(&encode_jpeg(&rgb, &[(2, &[b"ICC_PROFILE\0\x01\x01".as_slice(), &icc].concat())])),
        FIXTURE_SIZE,
    );

    let mut big_tiff = Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new_big(&mut big_tiff).unwrap();
    let mut image = encoder.new_image::<colortype::RGB16>(96, 64).unwrap();
    image.encoder().write_tag(TiffTag::IccProfile, &icc[..]).unwrap();
    image.encoder().write_tag(TiffTag::Make, "A maker with a long name").unwrap();
    image.write_data(&DynamicImage::from(rgb).into_rgb16()).unwrap();
    let file = open(big_tiff.get_ref());
    assert_shows_card(&file, FIXTURE_SIZE);
    assert_eq!(get_exif_text(&file, Tag::Make).unwrap(), "A maker with a long name");

    let exif = encode_exif_segment(&[
        (Tag::Make, build_ascii("M")),
        (Tag::ColorSpace, build_short(0xFFFF)),
        (Tag::InteroperabilityIndex, build_ascii("R03")),
    ]);
    assert_shows_card(&open(&encode_jpeg(&draw_card_in(&ColorProfile::new_adobe_rgb()), &[(1, &exif)])), FIXTURE_SIZE);
}

#[test]
fn tiff_palette_is_applied() {
    let indices: Vec<u8> = draw_card(FIXTURE_SIZE)
        .pixels()
        .map(|pixel| COLOURS.iter().position(|&c| c == pixel.0).unwrap() as u8)
        .collect();
    let palette: Vec<u16> = (0..3 * 256).map(|entry| u16::from(COLOURS[entry % 4][entry / 256]) * 257).collect();
    let mut tiff = Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new(&mut tiff).unwrap();
    let mut image = encoder.new_image::<colortype::Gray8>(96, 64).unwrap();
    image.encoder().write_tag(TiffTag::PhotometricInterpretation, 3_u16).unwrap();
    image.encoder().write_tag(TiffTag::ColorMap, &palette[..]).unwrap();
    image.write_data(&indices).unwrap();
    assert_shows_card(&open(tiff.get_ref()), FIXTURE_SIZE);
}

#[test]
fn transparency_is_flattened_on_white() {
    let half_red = encode(RgbaImage::from_pixel(9, 9, Rgba([200, 0, 0, 128])), ImageFormat::WebP);
    assert_colours(&open(&half_red).decode(2).unwrap(), [[227, 127, 127]; 4]);
    let hidden_black = encode(GrayAlphaImage::from_pixel(9, 9, LumaA([0, 0])), ImageFormat::Png);
    assert_colours(&open(&hidden_black).decode(224).unwrap(), [[255; 3]; 4]);
}

#[test]
fn keywords_and_a_trailing_video_leave_the_pixels_unchanged() {
    let (rgb, datasets) = (draw_card(FIXTURE_SIZE), b"\x1C\x02\x19\0\x03cat");
    let resource = [b"8BIM\x04\x04\0\0\0\0\0\x08".as_slice(), datasets].concat();
    let [first, second] = [&resource[..15], &resource[15..]].map(|part| [embedded::PHOTOSHOP_PREFIX, part].concat());
    let segments = [(1, b"http://ns.adobe.com/xap/1.0/\0<x/>".as_slice()), (13, &first), (13, &second)];
    let video = b"\0\0\0\x18ftypmp42\xFF\xD8\xFF\xC0";
    let tagged = open(&[&encode_jpeg(&rgb, &segments)[..], video].concat());
    assert_eq!(
        (tagged.read_embedded_metadata().xmp.unwrap(), tagged.read_embedded_metadata().iptc.unwrap()),
        (b"<x/>".into(), datasets.into())
    );
    assert_eq!(tagged.decode(6).unwrap().rgb, open(&encode_jpeg(&rgb, &[])).decode(6).unwrap().rgb);
    assert_shows_card(&open(&[HEIC, video].concat()), FIXTURE_SIZE);
}

#[test]
fn isobmff_containers_yield_their_metadata() {
    for file in [HEIC, AVIF, JXL].map(open) {
        assert_eq!(get_exif_text(&file, Tag::Make).unwrap(), "Maker");
        assert!(String::from_utf8(file.read_embedded_metadata().xmp.unwrap()).unwrap().contains("<x:xmpmeta"));
    }
}

#[test]
fn resize_scales_its_triangle_filter_by_the_ratio() {
    let line = RgbImage::from_fn(8, 1, |x, _| Rgb([if x == 3 { 240 } else { 0 }; 3]));
    assert_eq!(resize(&line, 4, 1).pixels().map(|pixel| pixel[0]).collect::<Vec<_>>(), [0, 90, 30, 0]);
}
