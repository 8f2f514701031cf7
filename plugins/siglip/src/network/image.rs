//! The image tower.

use photogloss_sdk::{BLOCKS, Rect};

use super::blocks;
use super::encoder::{Encoder, quantise};
use super::merging::tokens_left;
use super::weights::{HEAD_WIDTH, HEADS, ImageEnds, PATCH, PATCH_GRID, Weights};
use crate::kernels::float::{LANES, add_scaled, normalise, softmax};
use crate::kernels::{Quantised, Vector, WIDTH};

pub const SIDE: usize = PATCH * PATCH_GRID;

/// The layers, from 0, whose tokens describe blocks. The late middle knows best what lies where.
const BLOCK_LAYERS: [usize; 3] = [8, 9, 11];

pub struct ImageVectors {
    /// Of length 1.
    pub photo: Vector,
    /// Before they are reduced to the block descriptor.
    pub blocks: [Vector; BLOCKS],
    /// Each vector has length 1, and lies in the same space as `photo`.
    pub regions: Vec<(Vector, Rect)>,
}

impl Encoder {
    /// Takes `SIDE` × `SIDE` pixels, and merges `merged` tokens in the average layer.
    pub fn embed_image(&mut self, weights: &Weights, pixels: &[[u8; 3]], merged: usize) -> ImageVectors {
        self.embed_patches(&weights.image, pixels);
        let mut blocks = [[0.0; WIDTH]; BLOCKS];
        for (index, layer) in weights.image_layers.iter().enumerate() {
            let received = self.attend(layer, 0);
            self.merger.merge(&mut self.tokens, &self.keys, &received, tokens_left(index, merged));
            self.feed_forward(&layer.mlp, 0);
            if BLOCK_LAYERS.contains(&index) {
                blocks::add_tokens(&mut blocks, &self.tokens);
            }
        }
        let photo = self.pool(&weights.image);
        ImageVectors { photo, blocks: blocks::with_neighbours(&blocks), regions: self.merge_regions() }
    }

    /// A patch's mean colour goes round the quantised product, which leaves all of its precision to the detail.
    fn embed_patches(&mut self, ends: &ImageEnds, pixels: &[[u8; 3]]) {
        self.tokens.reset(&ends.positions);
        self.inputs.clear();
        for (index, token) in self.tokens.vectors.iter_mut().enumerate() {
            let corner = (index / PATCH_GRID * SIDE + index % PATCH_GRID) * PATCH;
            let mut patch = [0.0; WIDTH];
            for (channel, plane) in patch.chunks_mut(PATCH * PATCH).enumerate() {
                let mut total = 0;
                for (values, row) in plane.chunks_mut(PATCH).zip(pixels[corner..].chunks(SIDE)) {
                    for (value, pixel) in values.iter_mut().zip(row) {
                        *value = f32::from(pixel[channel]);
                        total += u32::from(pixel[channel]);
                    }
                }
                let mean = total as f32 / plane.len() as f32;
                plane.iter_mut().for_each(|value| *value = (*value - mean) / 127.5);
                add_scaled(token, mean / 127.5 - 1.0, &ends.flat_colours[channel]);
            }
            self.inputs.push(Quantised::new(&patch));
        }
        ends.patch.add_to(&self.inputs, &mut self.tokens.vectors);
    }

    /// Runs the pooling head over all tokens, and returns the result. It also replaces each token by the head's output
    /// for that token alone. Each attention head averages the tokens first, and projects only that average.
    fn pool(&mut self, ends: &ImageEnds) -> Vector {
        let Self { tokens, panels, scores, inputs, values, .. } = self;
        tokens.vectors.iter_mut().for_each(|token| ends.norm.apply(&{ *token }, token));
        let (count, biases) = (tokens.vectors.len(), tokens.attention_biases());
        scores.resize(HEADS, [0.0; _]);
        panels.set_columns(count, |token| &tokens.vectors[token]);
        panels.multiply(|head| &ends.probes[head], scores, 0);
        scores.iter_mut().for_each(|scores| softmax(&mut scores[..count.next_multiple_of(LANES)], &biases));
        let mut averages = [[0.0; WIDTH]; HEADS];
        panels.set_rows(count, |token| &tokens.vectors[token]);
        panels.multiply(|head| &scores[head], &mut averages, 0);
        quantise(inputs, &averages, None);
        ends.value.apply(inputs, values);

        let pooled = std::array::from_fn(|index| values[index / HEAD_WIDTH][index]);
        quantise(inputs, &tokens.vectors, None);
        ends.value.apply(inputs, values);
        values.push(pooled);
        quantise(inputs, values, None);
        ends.output.apply(inputs, &mut tokens.vectors);
        self.feed_forward(&ends.mlp, 0);
        self.tokens.vectors.iter_mut().for_each(|vector| normalise(vector));
        self.tokens.vectors.pop().expect("the pooled vector is last")
    }
}
