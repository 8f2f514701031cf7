//! The text tower.

use super::encoder::{Encoder, quantise};
use super::weights::{LAYERS, TEXT_LENGTH, Weights};
use crate::kernels::Vector;
use crate::kernels::float::{add_scaled, normalise};

const LAST: usize = TEXT_LENGTH - 1;

impl Encoder {
    pub fn embed_text(&mut self, weights: &Weights, ids: &[u32; TEXT_LENGTH]) -> Vector {
        self.tokens.reset(&weights.text.positions);
        for (token, &id) in self.tokens.vectors.iter_mut().zip(ids) {
            add_scaled(token, 1.0, &weights.words[id as usize].vector());
        }
        for (index, layer) in weights.text_layers.iter().enumerate() {
            // Only the last token is read in the end.
            let first = if index == LAYERS - 1 { LAST } else { 0 };
            self.attend(layer, first);
            self.feed_forward(&layer.mlp, first);
        }
        quantise(&mut self.inputs, &self.tokens.vectors[LAST..], Some(&weights.text.norm));
        weights.text.head.apply(&self.inputs, &mut self.values);
        normalise(&mut self.values[0]);
        self.values[0]
    }
}
