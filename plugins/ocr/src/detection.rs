//! Finds the boxes of text lines with a DB detector, which marks the shrunk core of each line in a probability map.

use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::U8x3;
use fast_image_resize::{FilterType, ResizeAlg, ResizeOptions, Resizer};
use photogloss_model_runtime::convnet::SplitNetwork;
use photogloss_sdk::{Crop, Result};

use crate::components::{Component, find_components};
use crate::geometry::LineBox;
use crate::probability_map::{SIDE_MULTIPLE, compute_probabilities};

// The threshold and the ratio are those that PP-OCRv6 is published with.
const MIN_PROBABILITY: f32 = 0.2;
/// Each side of a core is moved outwards by this multiple of its area divided by its perimeter.
const UNCLIP_RATIO: f32 = 1.4;
const MIN_CORE_THICKNESS: f32 = 3.0;

#[derive(Clone, Copy)]
pub struct Detection {
    /// In the pixels of the image before scaling.
    pub line_box: LineBox,
    pub score: f32,
}

/// Runs the detector on `image`, resized by about `scale`.
pub fn detect_lines(detector: &SplitNetwork, image: &Crop, scale: f32) -> Result<Vec<Detection>> {
    let scale_side =
        |side: usize| ((side as f32 * scale / SIDE_MULTIPLE as f32).round() as usize).max(1) * SIDE_MULTIPLE;
    let resized = resize_image(image, scale_side(image.width), scale_side(image.height))?;
    let factors = [image.width as f32 / resized.width as f32, image.height as f32 / resized.height as f32];
    let components = find_components(compute_probabilities(detector, &resized)?, resized.width, MIN_PROBABILITY);
    let create_detection = |Component { outline, mean_probability }| {
        let core = LineBox::enclose_points(outline).filter(|core| core.thickness >= MIN_CORE_THICKNESS)?;
        let margin = UNCLIP_RATIO * core.length * core.thickness / (core.length + core.thickness);
        let line_box = LineBox { length: core.length + margin, thickness: core.thickness + margin, ..core };
        Some(Detection { line_box: line_box.scale(factors), score: mean_probability })
    };
    Ok(components.into_iter().filter_map(create_detection).collect())
}

fn resize_image(image: &Crop, width: usize, height: usize) -> Result<Crop> {
    let mut pixels = vec![[0; 3]; width * height];
    let source =
        TypedImageRef::<U8x3>::from_buffer(image.width as u32, image.height as u32, image.pixels.as_flattened())?;
    let mut target = TypedImage::<U8x3>::from_buffer(width as u32, height as u32, pixels.as_flattened_mut())?;
    let options = ResizeOptions::new().resize_alg(ResizeAlg::Convolution(FilterType::CatmullRom));
    Resizer::new().resize_typed(&source, &mut target, &options)?;
    Ok(Crop { pixels, width, height })
}
