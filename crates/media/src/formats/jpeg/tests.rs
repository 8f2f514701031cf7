use jpeg_encoder::{ColorType, Encoder, SamplingFactor};

use super::*;

/// Colour gradients with luma noise of random amplitude, so that blocks have from 0 to 64 non-zero coefficients.
fn create_random_jpeg(random: &mut fastrand::Rng) -> Vec<u8> {
    use SamplingFactor::{F_1_1, F_1_2, F_2_1, F_2_2, F_4_1, F_4_2};
    let (width, height, noise) = (random.u16(8..90), random.u16(8..90), [1, 4, 30, 100][random.usize(..4)]);
    let colour_types = [(ColorType::Luma, 1), (ColorType::Rgb, 3), (ColorType::Rgb, 3), (ColorType::CmykAsYcck, 4)];
    let (colour_type, channels) = colour_types[random.usize(..4)];
    let mut samples = Vec::new();
    for (x, y) in (0..height as u8).flat_map(|y| (0..width as u8).map(move |x| (x, y))) {
        let luma = 50 + random.u8(..noise) + (x / 8 + y / 8) % 3 * 10;
        samples.extend(&[luma + x / 4, luma + y / 4, luma + 20, luma][..channels]);
    }
    let mut jpeg = Vec::new();
    let mut encoder = Encoder::new(&mut jpeg, [60, 90, 98, 100][random.usize(..4)]);
    encoder.set_sampling_factor(
        [F_1_1, F_1_2, F_2_1, F_2_2, F_4_1, F_4_2][random.usize(..if channels == 4 { 3 } else { 6 })],
    );
    // This encoder's optimised tables can lack the codes that a restart needs.
    let is_optimised = random.u8(..4) == 0;
    encoder.set_optimized_huffman_tables(is_optimised);
    encoder.set_restart_interval(if random.bool() && !is_optimised { random.u16(1..9) } else { 0 });
    encoder.set_progressive(random.u8(..4) == 0);
    encoder.encode(&samples, width, height, colour_type).unwrap();
    jpeg
}

fn decode_eighth(jpeg: &[u8]) -> Option<Raster> {
    eighth::decode(jpeg, &Frame::find(jpeg)?)
}

#[test]
fn dc_coefficients_match_the_block_means_of_a_full_decode() {
    for seed in 0..400 {
        let jpeg = create_random_jpeg(&mut fastrand::Rng::with_seed(seed));
        let mut reference_decoder = JpegDecoder::new(ZCursor::new(&jpeg));
        reference_decoder.decode_headers().unwrap();
        reference_decoder.set_options(
            DecoderOptions::default().jpeg_set_out_colorspace(reference_decoder.input_colorspace().unwrap()),
        );
        let (full, (width, height)) = (reference_decoder.decode().unwrap(), reference_decoder.dimensions().unwrap());
        let Raster { size, channels, samples } = decode_eighth(&jpeg).unwrap_or_else(|| panic!("seed {seed}"));
        assert_eq!(size, (width.div_ceil(8) as u32, height.div_ceil(8) as u32));

        for (x, y) in (0..height / 8).flat_map(|y| (0..width / 8).map(move |x| (x, y))) {
            for channel in 0..channels {
                let get_sample = |index: usize| {
                    f32::from(full[((y * 8 + index / 8) * width + x * 8 + index % 8) * channels + channel])
                };
                let mean = (0..64).map(get_sample).sum::<f32>() / 64.0;
                let actual = f32::from(samples[(y * size.0 as usize + x) * channels + channel]);
                // A subsampled chroma block is the mean of more than these 64 pixels.
                let tolerance = if matches!(channel, 1 | 2) { 3.0 } else { 1.0 };
                assert!(
                    (actual - mean).abs() <= tolerance,
                    "seed {seed}, {x},{y},{channel}: got {actual}, expected {mean}"
                );
            }
        }
    }
}

#[test]
fn refinement_scan_adds_the_lowest_bit() {
    let build_segment = |marker: u8, payload: &[u8]| [&[0xFF, marker, 0, payload.len() as u8 + 2], payload].concat();
    // Two grey blocks. The only Huffman code, 0, is followed by two value bits.
    let first_scan = [
        &b"\xFF\xD8"[..],
        &build_segment(segments::QUANTISATION_TABLES, &[[0].as_slice(), &[80; 64]].concat()),
        &build_segment(segments::PROGRESSIVE, &[8, 0, 8, 0, 16, 1, 1, 0x11, 0]),
        &build_segment(segments::HUFFMAN_TABLES, &[[0, 1].as_slice(), &[0; 15], &[2]].concat()),
        &build_segment(segments::START_OF_SCAN, &[1, 1, 0, 0, 0, 0x01]),
        &[0b0100_0011], // +2, then -3
    ]
    .concat();
    assert_eq!(decode_eighth(&first_scan).unwrap().samples, [128 + 40, 128 - 20]);
    let refined =
        [first_scan, build_segment(segments::START_OF_SCAN, &[1, 1, 0, 0, 0, 0x10]), vec![0b0111_1111]].concat();
    assert_eq!(decode_eighth(&refined).unwrap().samples, [128 + 40, 128 - 10]);
}

#[test]
fn truncated_file_decodes_partially_or_reports_truncation() {
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let jpeg = create_random_jpeg(&mut random);
        let options = DecodeOptions { min_side: [1, 6, 12, 224][random.usize(..4)], limits: Limits::default() };
        let decode = |length: usize| {
            assert_eq!(Jpeg.read_header(&jpeg[..length], options.limits)?.is_truncated, length < jpeg.len());
            Jpeg.decode(&jpeg[..length], options).map(|(raster, _)| raster)
        };
        let expected = decode(jpeg.len()).unwrap();
        assert!(decode(jpeg.len() - 2).unwrap().samples == expected.samples, "seed {seed}");

        let data_start = jpeg.len() - find_first_scan(&jpeg).unwrap().rest.len();
        assert_eq!(decode(random.usize(..=data_start)).err().unwrap().to_string(), TRUNCATED, "seed {seed}");
        match decode(random.usize(data_start..jpeg.len())) {
            Ok(raster) => assert_eq!((raster.size, raster.samples.len()), (expected.size, expected.samples.len())),
            Err(error) => assert_eq!(format!("{error:#}"), TRUNCATED, "seed {seed}"),
        }
    }
}

#[test]
fn corrupt_data_gives_a_complete_raster_or_none() {
    for seed in 0..2000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut jpeg = create_random_jpeg(&mut random);
        for _ in 0..3 {
            let offset = random.usize(..jpeg.len().min(800));
            jpeg[offset] = random.u8(..);
        }
        if let Some(Raster { size, channels, samples }) = decode_eighth(&jpeg) {
            assert_eq!(samples.len(), size.0 as usize * size.1 as usize * channels);
        }
    }
}
