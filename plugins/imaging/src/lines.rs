//! Straight lines: Canny's thin edges, gathered by a Hough transform.

use std::f64::consts::PI;

use crate::Plane;
use crate::gradient::{orientation, sobel, squared_length};

/// In half a turn.
pub const ANGLES: usize = 64;
/// A pixel votes only for lines within this many angles of its own edge, so that clutter makes no lines.
const LEEWAY: usize = 3;
/// Of Sobel's gradient.
const WEAKEST_EDGE: i32 = 60;

/// The line with the most votes among those that a pixel voted for.
#[derive(Clone, Copy, Default)]
pub struct Line {
    /// Of its normal: 0 for a vertical line, and `ANGLES / 2` for a horizontal one.
    pub angle: u8,
    /// About its length in pixels; 0 where there is no edge.
    pub votes: u16,
}

pub fn lines(grey: &Plane<u8>) -> Plane<Line> {
    let edges = edges(&sobel(grey));
    let reach = grey.width + grey.height;
    let normals: [_; ANGLES] = std::array::from_fn(|angle| (angle as f64 * PI / ANGLES as f64).sin_cos());
    let ballot = |&Edge { x, y, normal }: &Edge| -> [_; 2 * LEEWAY + 1] {
        std::array::from_fn(|choice| {
            let angle = (normal + ANGLES + choice - LEEWAY) % ANGLES;
            let (sine, cosine) = normals[angle];
            (angle as u8, (f64::from(x) * cosine + f64::from(y) * sine + (reach as f64 + 0.5)) as u16)
        })
    };
    let ballots: Vec<_> = edges.iter().map(ballot).collect();
    let mut votes = vec![[0u16; ANGLES]; 2 * reach];
    for &(angle, offset) in ballots.as_flattened() {
        votes[usize::from(offset)][usize::from(angle)] += 1;
    }
    let mut lines = grey.map(|_| Line::default());
    for (edge, ballot) in edges.iter().zip(ballots) {
        let choices =
            ballot.map(|(angle, offset)| Line { angle, votes: votes[usize::from(offset)][usize::from(angle)] });
        // Among equals, the line nearest to the pixel's own edge.
        let best = (0..choices.len()).max_by_key(|&it| (choices[it].votes, LEEWAY - it.abs_diff(LEEWAY)));
        lines.values[usize::from(edge.y) * grey.width + usize::from(edge.x)] = choices[best.unwrap_or(LEEWAY)];
    }
    lines
}

struct Edge {
    x: u16,
    y: u16,
    normal: usize,
}

/// The pixels whose gradient is strong, and stronger than on either side of the edge.
fn edges(gradients: &Plane<[i16; 2]>) -> Vec<Edge> {
    let (width, strengths) = (gradients.width, gradients.map(squared_length).values);
    let normals = gradients.map(|gradient| orientation(gradient, 4) as u8);
    let (mut edges, mut columns) = (Vec::new(), vec![0; width]);
    for y in 1..gradients.height - 1 {
        // Edges are too irregular for a branch to predict, so each column is written down and then kept or not.
        let mut kept = 0;
        for x in 1..width - 1 {
            let (here, normal) = (y * width + x, usize::from(normals.at(x, y)));
            let step = [1, width + 1, width, width - 1][normal];
            let rivals = strengths[here - step].max(strengths[here + step] - i32::from(normal % 2 == 0));
            columns[kept] = x;
            kept += usize::from(strengths[here] > rivals.max(WEAKEST_EDGE.pow(2)));
        }
        let edge = |&x: &usize| Edge { x: x as u16, y: y as u16, normal: orientation(gradients.at(x, y), ANGLES) };
        edges.extend(columns[..kept].iter().map(edge));
    }
    edges
}
