//! Which way a photo's lines and edges run.

use std::cell::LazyCell;
use std::ffi::CStr;

use photogloss_imaging::gradient::{orientation, sobel, squared_length};
use photogloss_imaging::lines::{ANGLES, Line, lines};
use photogloss_imaging::statistics::{cell_histograms, normalised};
use photogloss_imaging::{LARGE, Plane, SMALL, colour, costly};
use photogloss_sdk::Kernel::ChiSquared;
use photogloss_sdk::{Descriptor, Features, Host, Photo, Plugin, Result};

const LINE_ORIENTATIONS: usize = 16;
/// Where one class of length ends and the next begins, in 64ths of the photo's longer side.
const LENGTHS: [usize; 5] = [2, 4, 8, 16, 32];
const LINE_BINS: usize = LINE_ORIENTATIONS * (LENGTHS.len() + 1);
const LINE_GRID: usize = 3;
/// Each orientation has a bin for short lines and one for long ones.
const LINE_CELL_BINS: usize = LINE_ORIENTATIONS * 2;

const GRADIENT_ORIENTATIONS: usize = 8;
/// Where each class of Sobel's gradient begins. Below the first, a pixel is flat.
const STRENGTHS: [i32; 4] = [8, 32, 96, 256];
const GRADIENT_GRID: usize = 4;
const GRADIENT_CELL_BINS: usize = 1 + STRENGTHS.len() * GRADIENT_ORIENTATIONS;

pub struct Shape;

photogloss_sdk::export!(Shape, photogloss_plugin_shape);

impl Plugin for Shape {
    const NAME: &'static CStr = c"shape";

    fn open(_: &mut Host) -> Result<Self> {
        Ok(Self)
    }

    fn descriptors(&self) -> Vec<Descriptor> {
        vec![
            costly("shape-lines", LARGE, LINE_BINS, ChiSquared),
            costly("shape-lines-grid", LARGE, LINE_GRID.pow(2) * LINE_CELL_BINS, ChiSquared),
            costly("shape-gradients", SMALL, GRADIENT_GRID.pow(2) * GRADIENT_CELL_BINS, ChiSquared),
        ]
    }

    fn describe(&mut self, photo: &Photo, features: &mut Features) -> Result<()> {
        let grey = Plane::of(photo).map(colour::grey);
        let (lines, side) = (LazyCell::new(|| lines(&grey)), grey.width.max(grey.height));
        features.set(0, || normalised(count_lines(&lines, &LENGTHS, side)));
        features.set(1, || {
            normalised(lines.cells(LINE_GRID, LINE_GRID).flat_map(|cell| count_lines(&cell, &[6], side)).collect())
        });
        features.set(2, || {
            cell_histograms(&sobel(&grey).map(gradient_bin), GRADIENT_CELL_BINS, GRADIENT_GRID, GRADIENT_GRID)
        });
        Ok(())
    }
}

/// Edge pixels by the length of their line, and within that by its orientation.
fn count_lines(lines: &Plane<Line>, lengths: &[usize], side: usize) -> Vec<f32> {
    let mut counts = vec![0.0; (lengths.len() + 1) * LINE_ORIENTATIONS];
    for line in lines.values.iter().filter(|line| line.votes > 0) {
        let length = lengths.iter().filter(|&&length| usize::from(line.votes) * 64 >= length * side).count();
        let nearest = (usize::from(line.angle) * LINE_ORIENTATIONS + ANGLES / 2) / ANGLES % LINE_ORIENTATIONS;
        counts[length * LINE_ORIENTATIONS + nearest] += 1.0;
    }
    counts
}

fn gradient_bin(gradient: [i16; 2]) -> u8 {
    let strength = STRENGTHS.iter().filter(|least| squared_length(gradient) >= least.pow(2)).count();
    let bin = |class: usize| 1 + class * GRADIENT_ORIENTATIONS + orientation(gradient, GRADIENT_ORIENTATIONS);
    strength.checked_sub(1).map_or(0, bin) as u8
}
