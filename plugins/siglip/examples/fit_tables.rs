//! Fits the files in `tables/` to the photos whose paths are on standard input.
//!
//!     cargo run --release -p photogloss-siglip --example fit_tables -- CACHE_DIR plugins/siglip/tables < paths

use std::path::Path;

use bytemuck::{bytes_of, cast_slice};
use image::imageops::FilterType;
use photogloss_sdk::{Host, Plugin, Result};
use photogloss_siglip::gaussian::*;
use photogloss_siglip::{SIDE, Siglip};

const ITERATIONS: usize = 100;

fn main() -> Result<()> {
    let [_, cache_dir, tables] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: fit_tables CACHE_DIR TABLES_DIR < paths".into());
    };
    let mut siglip = Siglip::open(&mut Host { cache_dir: cache_dir.into(), settings: Default::default() })?;
    siglip.prepare(&mut |_, _, _| ())?;
    let (mut photos, mut blocks, mut regions) = (Vec::new(), Vec::new(), Vec::new());
    for path in std::io::stdin().lines() {
        let picture = image::open(path?)?.resize_exact(SIDE as u32, SIDE as u32, FilterType::Triangle).into_rgb8();
        let vectors = siglip.embed_image(picture.as_chunks().0)?;
        photos.push(vectors.photo);
        blocks.extend(vectors.blocks);
        regions.extend(vectors.regions.into_iter().map(|(vector, _)| vector));
    }
    std::fs::write(Path::new(tables).join("photos.bin"), fit(photos, PHOTO_AXES))?;
    std::fs::write(Path::new(tables).join("blocks.bin"), fit(blocks, BLOCK_AXES))?;
    std::fs::write(Path::new(tables).join("regions.bin"), fit(regions, REGION_AXES))?;
    Ok(())
}

fn fit(mut samples: Vec<Vector>, axis_count: usize) -> Vec<u8> {
    let share = 1.0 / samples.len() as f32;
    let (mut mean, mut covariance) = ([0.0; WIDTH], vec![[0.0; WIDTH]; WIDTH]);
    samples.iter().for_each(|sample| add_scaled(&mut mean, share, sample));
    for sample in &mut samples {
        add_scaled(sample, -1.0, &mean);
        covariance.iter_mut().zip(*sample).for_each(|(row, value)| add_scaled(row, value * share, sample));
    }
    let axes: Vec<_> = (0..axis_count).map(|_| remove_main_axis(&mut covariance)).collect();
    let residual = std::array::from_fn(|index| covariance[index][index].max(0.0).sqrt());
    [bytes_of(&Header { mean, residual }), cast_slice(&axes)].concat()
}

/// Power iteration. Deflating by the image of the axis keeps the rest a covariance even before it converges.
fn remove_main_axis(covariance: &mut [Vector]) -> Axis {
    let times = |vector: &Vector| -> Vector { std::array::from_fn(|row| dot(&covariance[row], vector)) };
    let mut direction = [1.0; WIDTH];
    for _ in 0..ITERATIONS {
        direction = times(&direction);
        normalise(&mut direction);
    }
    let mut image = times(&direction);
    let variance = dot(&image, &direction);
    covariance.iter_mut().zip(image).for_each(|(row, value)| add_scaled(row, -value / variance, &image));
    let deviation = (dot(&image, &image) / variance).sqrt();
    normalise(&mut image);
    Axis { deviation, direction: ByteVector::new(&image) }
}
