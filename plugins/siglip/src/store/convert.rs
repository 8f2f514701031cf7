//! Reads the published f32 weights and writes [`Weights`](crate::network::weights::Weights), a part at a time.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::FileExt;
use std::path::Path;

use bytemuck::{Pod, bytes_of, cast_slice, cast_slice_mut, zeroed_box};
use photogloss_sdk::Result;
use serde::Deserialize;

use crate::kernels::float::{LayerNorm, add_scaled, dot};
use crate::kernels::{ByteVector, Linear, Vector, WIDTH};
use crate::network::weights::{HEAD_WIDTH, ImageEnds, LAYERS, Layer, Mlp, PATCH, SLICES, TextEnds, VOCABULARY};

const ATTENTION_SCALE: f32 = 1.0 / HEAD_WIDTH.isqrt() as f32;
const WORDS_AT_ONCE: usize = 1000;

/// The file must have passed its checksum: the shapes of its tensors are taken on trust.
pub fn convert(safetensors: &Path, mut write: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let tensors = Tensors::open(safetensors)?;
    for index in 0..LAYERS {
        write(bytes_of(&*tensors.layer(&format!("vision_model.encoder.layers.{index}"))?))?;
    }
    write(bytes_of(&*tensors.image_ends()?))?;
    for index in 0..LAYERS {
        write(bytes_of(&*tensors.layer(&format!("text_model.encoder.layers.{index}"))?))?;
    }
    write(bytes_of(&*tensors.text_ends()?))?;
    for first in (0..VOCABULARY).step_by(WORDS_AT_ONCE) {
        let vectors = tensors.rows("text_model.embeddings.token_embedding.weight", first, WORDS_AT_ONCE)?;
        write(cast_slice(&vectors.iter().map(ByteVector::new).collect::<Vec<_>>()))?;
    }
    Ok(())
}

/// A safetensors file: the length of a JSON header, the header, and the tensors' bytes.
struct Tensors {
    file: File,
    entries: HashMap<String, Entry>,
    data_start: u64,
}

#[derive(Deserialize)]
struct Entry {
    /// The metadata entry has none.
    #[serde(default)]
    data_offsets: [u64; 2],
}

impl Tensors {
    fn open(path: &Path) -> Result<Self> {
        let (mut file, mut length) = (File::open(path)?, [0; 8]);
        file.read_exact(&mut length)?;
        let length = u64::from_le_bytes(length);
        let entries = serde_json::from_reader(std::io::BufReader::new((&file).take(length)))?;
        Ok(Self { file, entries, data_start: 8 + length })
    }

    /// Fills `into` from a tensor seen as rows of `WIDTH`, starting at row `first`.
    fn read<T: Pod>(&self, name: &str, first: usize, into: &mut [T]) -> Result<()> {
        let entry = self.entries.get(name).ok_or_else(|| format!("the model has no tensor {name}"))?;
        let offset = self.data_start + entry.data_offsets[0] + (first * size_of::<Vector>()) as u64;
        Ok(self.file.read_exact_at(cast_slice_mut(into), offset)?)
    }

    fn rows(&self, name: &str, first: usize, count: usize) -> Result<Vec<Vector>> {
        let mut rows = vec![[0.0; WIDTH]; count];
        self.read(name, first, &mut rows).map(|()| rows)
    }

    fn norm(&self, name: &str) -> Result<LayerNorm> {
        let part = |part: &str| self.rows(&format!("{name}.{part}"), 0, 1).map(|rows| rows[0]);
        Ok(LayerNorm { gain: part("weight")?, bias: part("bias")? })
    }

    /// The weights and bias of the `index`th square of the tensors whose names begin with `prefix`.
    fn square(&self, prefix: &str, index: usize) -> Result<(Vec<Vector>, Vector)> {
        let weights = self.rows(&format!("{prefix}weight"), index * WIDTH, WIDTH)?;
        Ok((weights, self.rows(&format!("{prefix}bias"), index, 1)?[0]))
    }

    fn linear(&self, prefix: &str, index: usize, scale: f32, linear: &mut Linear) -> Result<()> {
        let (mut weights, bias) = self.square(prefix, index)?;
        weights.as_flattened_mut().iter_mut().for_each(|weight| *weight *= scale);
        linear.set_weights(&weights);
        linear.bias = bias.map(|bias| bias * scale);
        Ok(())
    }

    fn mlp(&self, owner: &str, norm: &str, mlp: &mut Mlp) -> Result<()> {
        mlp.norm = self.norm(&format!("{owner}.{norm}"))?;
        let all_down = self.rows(&format!("{owner}.mlp.fc2.weight"), 0, SLICES * WIDTH)?;
        for (slice, [up, down]) in mlp.slices.iter_mut().enumerate() {
            self.linear(&format!("{owner}.mlp.fc1."), slice, 1.0, up)?;
            down.set_weights(&all_down[slice..].iter().step_by(SLICES).copied().collect::<Vec<_>>());
        }
        self.read(&format!("{owner}.mlp.fc2.bias"), 0, &mut mlp.slices[0][1].bias)
    }

    fn layer(&self, name: &str) -> Result<Box<Layer>> {
        let mut layer = zeroed_box::<Layer>();
        layer.norm = self.norm(&format!("{name}.layer_norm1"))?;
        self.linear(&format!("{name}.self_attn.q_proj."), 0, ATTENTION_SCALE, &mut layer.query)?;
        self.linear(&format!("{name}.self_attn.k_proj."), 0, 1.0, &mut layer.key)?;
        self.linear(&format!("{name}.self_attn.v_proj."), 0, 1.0, &mut layer.value)?;
        self.linear(&format!("{name}.self_attn.out_proj."), 0, 1.0, &mut layer.output)?;
        self.mlp(name, "layer_norm2", &mut layer.mlp)?;
        Ok(layer)
    }

    fn image_ends(&self) -> Result<Box<ImageEnds>> {
        let mut ends = zeroed_box::<ImageEnds>();
        let (patch, bias) = self.square("vision_model.embeddings.patch_embedding.", 0)?;
        ends.patch.set_weights(&patch);
        ends.patch.bias = bias;
        for (output, weights) in patch.iter().enumerate() {
            for (flat, plane) in ends.flat_colours.iter_mut().zip(weights.chunks(PATCH * PATCH)) {
                flat[output] = plane.iter().sum();
            }
        }
        self.read("vision_model.embeddings.position_embedding.weight", 0, &mut ends.positions)?;
        ends.norm = self.norm("vision_model.post_layernorm")?;

        // The keys' bias adds the same to every score, which the softmax ignores.
        let attention = "vision_model.head.attention.in_proj_";
        let probe = self.rows("vision_model.head.probe", 0, 1)?[0];
        let ((queries, bias), (keys, _)) = (self.square(attention, 0)?, self.square(attention, 1)?);
        for index in 0..WIDTH {
            let query = (dot(&queries[index], &probe) + bias[index]) * ATTENTION_SCALE;
            add_scaled(&mut ends.probes[index / HEAD_WIDTH], query, &keys[index]);
        }
        self.linear(attention, 2, 1.0, &mut ends.value)?;
        self.linear("vision_model.head.attention.out_proj.", 0, 1.0, &mut ends.output)?;
        self.mlp("vision_model.head", "layernorm", &mut ends.mlp)?;
        Ok(ends)
    }

    fn text_ends(&self) -> Result<Box<TextEnds>> {
        let mut ends = zeroed_box::<TextEnds>();
        self.read("text_model.embeddings.position_embedding.weight", 0, &mut ends.positions)?;
        ends.norm = self.norm("text_model.final_layer_norm")?;
        self.linear("text_model.head.", 0, 1.0, &mut ends.head)?;
        Ok(ends)
    }
}
