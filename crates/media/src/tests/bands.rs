//! PNG and TIFF, which are decoded in bands, against the `image` crate's decoding of the whole.

use exif::Context::Tiff;
use image::ColorType::{L8, L16, La8, La16, Rgb8, Rgb16, Rgb32F, Rgba8, Rgba16, Rgba32F};

use super::*;
use crate::raster::{Raster, compute_shrink_factor};

fn shrink_whole_image(image: DynamicImage, min_side: u32) -> RgbImage {
    let (size, channels) = ((image.width(), image.height()), image.color().channel_count().into());
    let factor = compute_shrink_factor(size, min_side);
    let raster = match image {
        DynamicImage::ImageLuma16(image) => Raster::from_box_means(&image, size, 1, factor),
        DynamicImage::ImageRgb16(image) => Raster::from_box_means(&image, size, 3, factor),
        _ if matches!(image.color(), L8 | Rgb8) => {
            Raster { size, channels, samples: image.into_bytes() }.shrink_by(factor)
        }
        _ => Raster { size, channels: 4, samples: image.into_rgba8().into_raw() }.flatten_alpha().shrink_by(factor),
    };
    colour::to_srgb(raster, ColourSpace::Unmarked)
}

#[test]
fn bands_give_the_pixels_of_the_whole_image() {
    let mut random = fastrand::Rng::with_seed(6);
    let png_cases = [L8, La8, Rgb8, Rgba8, L16, La16, Rgb16, Rgba16].map(|colour| (ImageFormat::Png, colour));
    let tiff_cases = [L8, Rgb8, Rgba8, L16, Rgba16, Rgb32F, Rgba32F].map(|colour| (ImageFormat::Tiff, colour));
    for (format, colour) in png_cases.into_iter().chain(tiff_cases) {
        let noise = image::ImageBuffer::from_fn(random.u32(520..600), random.u32(520..600), |_, _| {
            image::Rgba([(); 4].map(|()| random.u16(..)))
        });
        let mut image = DynamicImage::new(noise.width(), noise.height(), colour);
        image.copy_from_color_space(&noise.into(), Default::default()).unwrap();
        let file = open(&encode(image.clone(), format));
        for min_side in [random.u32(1..200), 300] {
            assert!(
                file.decode(min_side).unwrap().rgb == shrink_whole_image(image.clone(), min_side),
                "{format:?} {colour:?}"
            );
        }
    }
}

#[derive(Debug)]
struct TiffOptions {
    photometric: u16,
    extra_samples: Vec<u16>,
    is_planar: bool,
    is_tiled: bool,
    has_predictor: bool,
}

/// Encodes 8-bit samples without compression, in tiles of 16 × 16 or strips of 7 rows.
fn encode_tiff(size: Size, pixels: &[Vec<u8>], options: &TiffOptions, is_little_endian: bool) -> Vec<u8> {
    const DATA_OFFSET: usize = 2048;
    let sample_count = pixels[0].len();
    let (chunk_width, chunk_height) = if options.is_tiled { (16, 16) } else { (size.0, 7) };
    let samples_per_plane = if options.is_planar { 1 } else { sample_count };
    let (mut data, mut offsets, mut lengths) = (Vec::<u8>::new(), Vec::new(), Vec::new());
    for first_sample in (0..sample_count).step_by(samples_per_plane) {
        for top in (0..size.1).step_by(chunk_height as usize) {
            for left in (0..size.0).step_by(chunk_width as usize) {
                let start = data.len();
                for (x, y) in (top..top + chunk_height).flat_map(|y| (left..left + chunk_width).map(move |x| (x, y))) {
                    let get_pixel = |x: u32| &pixels[(y.min(size.1 - 1) * size.0 + x.min(size.0 - 1)) as usize];
                    let predict = |index| if options.has_predictor && x > left { get_pixel(x - 1)[index] } else { 0 };
                    let indices = first_sample..first_sample + samples_per_plane;
                    data.extend(indices.map(|index| get_pixel(x)[index].wrapping_sub(predict(index))));
                }
                offsets.push((DATA_OFFSET + start) as u32);
                lengths.push((data.len() - start) as u32);
            }
        }
    }
    let mut fields = vec![
        (Tag::ImageWidth, build_short(size.0 as u16)),
        (Tag::ImageLength, build_short(size.1 as u16)),
        (Tag::BitsPerSample, Value::Short(vec![8; sample_count])),
        (Tag::PhotometricInterpretation, build_short(options.photometric)),
        (Tag::SamplesPerPixel, build_short(sample_count as u16)),
        (Tag::PlanarConfiguration, build_short(1 + u16::from(options.is_planar))),
        (Tag(Tiff, 317), build_short(1 + u16::from(options.has_predictor))),
        (Tag(Tiff, 338), Value::Short(options.extra_samples.clone())),
        // The EXIF writer drops the tags of image data, so these get their numbers afterwards.
        (Tag(Tiff, 0xF1F1), Value::Long(offsets)),
        (Tag(Tiff, 0xF2F2), Value::Long(lengths)),
    ];
    let size_tags: &[u16] = if options.is_tiled { &[322, 323] } else { &[278] };
    fields.extend(size_tags.iter().map(|&tag| (Tag(Tiff, tag), build_short(chunk_height as u16))));
    let mut header = encode_tiff_structure(&fields, is_little_endian);
    for (placeholder, tag) in [0xF1, 0xF2].into_iter().zip(if options.is_tiled { [324_u16, 325] } else { [273, 279] }) {
        let offset = find_offset(&header, &[placeholder; 2]);
        header[offset..][..2].copy_from_slice(&if is_little_endian { tag.to_le_bytes() } else { tag.to_be_bytes() });
    }
    header.resize(DATA_OFFSET, 0);
    [header, data].concat()
}

#[test]
fn only_an_extra_sample_declared_as_alpha_is_transparency_in_any_tiff_layout() {
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let options = TiffOptions {
            photometric: random.u16(..3),
            extra_samples: [&[0][..], &[0, 0], &[2], &[2, 0]][random.usize(..4)].into(),
            is_planar: random.bool(),
            is_tiled: random.bool(),
            has_predictor: random.bool(),
        };
        let (size, colour_count) =
            ((random.u32(1..40), random.u32(1..40)), if options.photometric == 2 { 3 } else { 1 });
        let mut create_pixel = |_| (0..colour_count + options.extra_samples.len()).map(|_| random.u8(..)).collect();
        let pixels: Vec<Vec<u8>> = (0..size.0 * size.1).map(&mut create_pixel).collect();
        let expected = image::RgbaImage::from_fn(size.0, size.1, |x, y| {
            let pixel = &pixels[(y * size.0 + x) as usize];
            let [red, green, blue] =
                [0, 1, 2].map(|index| pixel[index % colour_count]).map(|level| match options.photometric {
                    0 => !level,
                    _ => level,
                });
            image::Rgba([red, green, blue, if options.extra_samples[0] == 2 { pixel[colour_count] } else { 255 }])
        });
        let (file, min_side) = (open(&encode_tiff(size, &pixels, &options, random.bool())), random.u32(1..20));
        assert!(file.decode(min_side).unwrap().rgb == shrink_whole_image(expected.into(), min_side), "{options:?}");

        match (options.photometric, &options.extra_samples[..]) {
            (1, [0]) => assert_eq!(file.get_decoding_variant(), 16),
            (_, [2]) => assert_eq!(file.get_decoding_variant(), 0),
            _ => {}
        }
    }
}
