//! The four block descriptors of Zhang and Izquierdo, each with its own distance.

mod colour_layout;
mod cooccurrence;
mod dominant_colour;
mod edge_histogram;

use std::ffi::CStr;

use photogloss_imaging::{LARGE, Plane, colour, costly};
use photogloss_sdk::{Descriptor, Features, GRID, Host, Kernel, Photo, Plugin, Result, Scope};

pub struct Mpeg7;

photogloss_sdk::export!(Mpeg7, photogloss_plugin_mpeg7);

impl Plugin for Mpeg7 {
    const NAME: &'static CStr = c"mpeg7";

    fn open(_: &mut Host) -> Result<Self> {
        Ok(Self)
    }

    fn descriptors(&self) -> Vec<Descriptor> {
        let blocks = |name, dimension| Descriptor {
            scope: Scope::Blocks,
            own_distance: true,
            ..costly(name, LARGE, dimension, Kernel::Rbf)
        };
        vec![
            blocks("mpeg7-colour-layout", colour_layout::DIMENSION),
            blocks("mpeg7-dominant-colour", dominant_colour::DIMENSION),
            blocks("mpeg7-edge-histogram", edge_histogram::DIMENSION),
            blocks("mpeg7-cooccurrence", cooccurrence::DIMENSION),
        ]
    }

    fn describe(&mut self, photo: &Photo, features: &mut Features) -> Result<()> {
        let blocks: Vec<_> = Plane::of(photo).cells(GRID, GRID).collect();
        let greys: Vec<_> = blocks.iter().map(|block| block.map(colour::grey)).collect();
        features.set(0, || blocks.iter().flat_map(colour_layout::describe).collect());
        features.set(1, || blocks.iter().flat_map(dominant_colour::describe).collect());
        features.set(2, || greys.iter().flat_map(edge_histogram::describe).collect());
        features.set(3, || greys.iter().flat_map(cooccurrence::describe).collect());
        Ok(())
    }

    fn distance(descriptor: usize, a: &[f32], b: &[f32]) -> f32 {
        match descriptor {
            0 => between(a, b, colour_layout::distance),
            1 => between(a, b, dominant_colour::distance),
            2 => between(a, b, edge_histogram::distance),
            3 => between(a, b, cooccurrence::distance),
            _ => f32::NAN,
        }
    }
}

/// With the length known, a distance compiles to a few vector instructions.
fn between<const N: usize>(a: &[f32], b: &[f32], distance: impl Fn(&[f32; N], &[f32; N]) -> f32) -> f32 {
    a.as_array().zip(b.as_array()).map_or(f32::NAN, |(a, b)| distance(a, b))
}
