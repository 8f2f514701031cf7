//! After Ke, Tang and Jing, "The design of high-level features for photo quality assessment".

use std::array::from_fn;

use photogloss_imaging::Plane;
use photogloss_imaging::colour::unit;
use photogloss_imaging::dct::{self, SIDE};
use photogloss_imaging::statistics::{histogram, moments, normalised};

pub const DIMENSION: usize = 7;

pub fn describe(rgb: &Plane<[u8; 3]>, grey: &Plane<u8>, hsv: &Plane<[u8; 3]>) -> [f32; DIMENSION] {
    let [edge_width, edge_height] = edge_box(grey);
    let brightness = moments(&grey.map(unit))[0];
    [edge_width, edge_height, edge_width * edge_height, hue_count(hsv), sharpness(grey), contrast(rgb), brightness]
}

/// The share of the bins that the middle 98% of a histogram spans.
fn spread(weights: Vec<f32>) -> f32 {
    let shares = normalised(weights);
    let running = shares.iter().scan(0.0, |sum, share| {
        *sum += share;
        Some(*sum)
    });
    (running.filter(|sum| (0.01..0.99).contains(sum)).count() + 1) as f32 / shares.len() as f32
}

/// The sides of the box that holds most of the Laplacian: small for one subject on a plain ground.
fn edge_box(grey: &Plane<u8>) -> [f32; 2] {
    let padded = grey.padded(1).map(f32::from);
    let (mut columns, mut rows) = (vec![0.0; grey.width], vec![0.0; grey.height]);
    for (y, row) in rows.iter_mut().enumerate() {
        let vertical = padded.row(y)[1..].iter().zip(&padded.row(y + 2)[1..]);
        let pixels = padded.row(y + 1).array_windows().zip(vertical);
        for (column, ([left, centre, right], (above, below))) in columns.iter_mut().zip(pixels) {
            let edge = (left + right + above + below - 4.0 * centre).abs();
            *column += edge;
            *row += edge;
        }
    }
    [spread(columns), spread(rows)]
}

/// The share of 20 hues that reach a twentieth of the commonest, among pixels that show their hue well.
fn hue_count(hsv: &Plane<[u8; 3]>) -> f32 {
    const HUES: usize = 20;
    let mut counts = [0; HUES];
    for &[hue, saturation, value] in &hsv.values {
        counts[usize::from(hue) * HUES / 256] += u32::from(saturation > 51 && (39..=242).contains(&value));
    }
    let commonest = counts.into_iter().fold(0, u32::max);
    counts.iter().filter(|&&count| count * 20 > commonest).count() as f32 / HUES as f32
}

/// The share of the frequencies that are present, which blur lowers.
fn sharpness(grey: &Plane<u8>) -> f32 {
    const PRESENT: f32 = 5.01;
    let (across, down) = (grey.width / SIDE, grey.height / SIDE);
    let present = (0..across * down).map(|tile| {
        let (left, top) = (tile % across * SIDE, tile / across * SIDE);
        let spectrum = dct::transform(&from_fn(|y| from_fn(|x| grey.at(left + x, top + y).into())));
        spectrum.as_flattened().iter().filter(|amplitude| amplitude.abs() > PRESENT).count()
    });
    present.sum::<usize>() as f32 / (across * down * SIDE * SIDE).max(1) as f32
}

fn contrast(rgb: &Plane<[u8; 3]>) -> f32 {
    let levels = Plane { width: 3 * rgb.width, height: rgb.height, values: rgb.values.as_flattened().to_vec() };
    spread(histogram(&levels, 256))
}
