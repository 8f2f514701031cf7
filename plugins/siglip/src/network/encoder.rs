//! The two halves of a transformer layer: attention and the MLP.

use super::merging::{Merger, Tokens};
use super::weights::{HEAD_WIDTH, HEADS, Layer, Mlp, PATCHES};
use crate::kernels::float::{LANES, LayerNorm, add_scaled, gelu, softmax};
use crate::kernels::{Panels, Quantised, Vector, WIDTH};

/// A number for each token, with room for padding.
pub type PerToken = [f32; PATCHES.next_multiple_of(LANES)];

/// The tokens on their way through a tower, and working memory that is kept from one run to the next.
#[derive(Default)]
pub struct Encoder {
    pub(super) tokens: Tokens,
    pub(super) merger: Merger,
    pub(super) inputs: Vec<Quantised>,
    pub(super) hidden: Vec<Quantised>,
    pub(super) queries: Vec<Vector>,
    pub(super) keys: Vec<Vector>,
    pub(super) values: Vec<Vector>,
    pub(super) scores: Vec<PerToken>,
    pub(super) panels: Panels,
}

pub fn quantise(into: &mut Vec<Quantised>, vectors: &[Vector], norm: Option<&LayerNorm>) {
    into.resize(vectors.len(), bytemuck::Zeroable::zeroed());
    let mut normalised = [0.0; WIDTH];
    for (quantised, vector) in into.iter_mut().zip(vectors) {
        norm.inspect(|norm| norm.apply(vector, &mut normalised));
        quantised.set(if norm.is_some() { &normalised } else { vector });
    }
}

impl Encoder {
    /// Lets the tokens from `first` on attend to all tokens. Returns how much attention each received.
    pub(super) fn attend(&mut self, layer: &Layer, first: usize) -> PerToken {
        let Self { tokens, inputs, queries, keys, values, scores, panels, .. } = self;
        quantise(inputs, &tokens.vectors, Some(&layer.norm));
        layer.query.apply(&inputs[first..], queries);
        layer.key.apply(inputs, keys);
        layer.value.apply(inputs, values);

        let (count, biases) = (keys.len(), tokens.attention_biases());
        let mut received: PerToken = [0.0; _];
        scores.resize(queries.len(), [0.0; _]);
        for start in (0..HEADS).map(|head| head * HEAD_WIDTH) {
            panels.set_columns(count, |token| &keys[token][start..][..HEAD_WIDTH]);
            panels.multiply(|token| &queries[token][start..][..HEAD_WIDTH], scores, 0);
            for (scores, size) in scores.iter_mut().zip(&tokens.sizes[first..]) {
                let scores = &mut scores[..count.next_multiple_of(LANES)];
                softmax(scores, &biases);
                add_scaled(&mut received, *size, scores);
            }
            // A head's answers take the place of its queries.
            panels.set_rows(count, |token| &values[token][start..][..HEAD_WIDTH]);
            panels.multiply(|token| &scores[token], queries, start);
        }
        quantise(inputs, queries, None);
        layer.output.add_to(inputs, &mut tokens.vectors[first..]);
        received
    }

    /// Adds the MLP's output to the tokens from `first` on.
    pub(super) fn feed_forward(&mut self, mlp: &Mlp, first: usize) {
        let tokens = &mut self.tokens.vectors[first..];
        quantise(&mut self.inputs, tokens, Some(&mlp.norm));
        for [up, down] in &mlp.slices {
            up.apply(&self.inputs, &mut self.values);
            gelu(self.values.as_flattened_mut());
            quantise(&mut self.hidden, &self.values, None);
            down.add_to(&self.hidden, tokens);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::Ordering;

    use super::*;
    use crate::kernels::AVX2_ONLY;
    use crate::kernels::tests::random_vectors;

    /// It compares two ways only on a CPU with AVX-512 or VNNI.
    #[test]
    fn a_layer_gives_the_same_bits_when_held_to_avx2() {
        let mut layer = bytemuck::zeroed_box::<Layer>();
        let weights: Vec<Vector> = random_vectors(WIDTH, 1).iter().map(|row| row.map(|value| value / 20.0)).collect();
        layer.query.set_weights(&weights);
        let Layer { norm, query, key, value, output, mlp } = &mut *layer;
        [key, value, output].into_iter().chain(&mut mlp.slices[0]).for_each(|linear| *linear = *query);
        (norm.gain, mlp.norm.gain) = ([1.0; WIDTH], [1.0; WIDTH]);
        let [widest, held] = [false, true].map(|held| {
            AVX2_ONLY.store(held, Ordering::Relaxed);
            let mut encoder = Encoder::default();
            encoder.tokens.reset(&random_vectors(20, 2));
            let received = encoder.attend(&layer, 0);
            encoder.merger.merge(&mut encoder.tokens, &encoder.keys, &received, 13);
            encoder.feed_forward(&layer.mlp, 0);
            encoder.tokens.vectors
        });
        AVX2_ONLY.store(false, Ordering::Relaxed);
        assert!(widest.len() == 13 && widest.as_flattened().iter().all(|value| value.is_normal()));
        assert!(widest == held);
    }
}
