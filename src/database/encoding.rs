//! Binary encodings of feature vectors. docs/sql.md describes each one.

use anyhow::{Result, bail};
use half::f16;
use half::slice::HalfFloatSliceExt;
use multiversion::multiversion;
use photogloss_sdk::{Descriptor, Kernel, Scope};

use super::regions::{decode_regions, encode_regions};

/// Returns the name and bytes of the smallest encoding that keeps about three significant digits. Block embeddings keep
/// two: they would be half of the database, and rank equally well.
pub fn encode(descriptor: &Descriptor, values: &[f32]) -> (&'static str, Vec<u8>) {
    let encode_f16 = |value: f32| f16::from_f32(value).to_le_bytes();
    let max_magnitude = values.iter().fold(f32::MIN_POSITIVE, |max_magnitude, value| max_magnitude.max(value.abs()));
    let nonzero_count = values.iter().filter(|&&value| value != 0.0).count();
    if descriptor.scope == Scope::Regions && descriptor.embeds_text {
        ("regions-u2", encode_regions(values, descriptor.dimension))
    } else if (descriptor.scope, descriptor.kernel) == (Scope::Blocks, Kernel::Embedding) {
        let quantized = values.iter().map(|value| ((value / max_magnitude * 127.0).round() as i8).cast_unsigned());
        ("scaled-i8", (max_magnitude / 127.0).to_le_bytes().into_iter().chain(quantized).collect())
    } else if max_magnitude > 1.0 && descriptor.scope == Scope::Attributes {
        ("sparse-f32", encode_sparse(values, f32::to_le_bytes))
    } else if max_magnitude > 1.0 {
        ("f32", values.iter().flat_map(|value| value.to_le_bytes()).collect())
    } else if (1..values.len() / 4).contains(&nonzero_count) && (1024..=1 << 16).contains(&values.len()) {
        ("sparse-f16", encode_sparse(values, encode_f16))
    } else {
        ("f16", values.iter().flat_map(|&value| encode_f16(value)).collect())
    }
}

fn encode_sparse<const SIZE: usize>(values: &[f32], encode_value: impl Fn(f32) -> [u8; SIZE]) -> Vec<u8> {
    let nonzero_entries = (0_u16..=u16::MAX).zip(values).filter(|(_, value)| **value != 0.0);
    nonzero_entries.flat_map(|(index, &value)| index.to_le_bytes().into_iter().chain(encode_value(value))).collect()
}

fn decode_sparse<const SIZE: usize>(bytes: &[u8], values: &mut [f32], decode_value: impl Fn([u8; SIZE]) -> f32) {
    values.fill(0.0);
    for entry in bytes.chunks_exact(2 + SIZE) {
        if let Some(value) = values.get_mut(usize::from(u16::from_le_bytes([entry[0], entry[1]]))) {
            *value = decode_value(std::array::from_fn(|offset| entry[2 + offset]));
        }
    }
}

pub struct Decoder {
    f16_buffer: Vec<f16>,
    values: Vec<f32>,
}

impl Decoder {
    pub fn new(value_count: usize) -> Self {
        Self { f16_buffer: Vec::new(), values: vec![0.0; value_count] }
    }

    pub fn decode(&mut self, encoding: &str, bytes: &[u8]) -> Result<&[f32]> {
        let values = &mut self.values[..];
        match (encoding, bytes.split_first_chunk()) {
            ("f16", _) if bytes.len() == 2 * values.len() => {
                self.f16_buffer.clear();
                self.f16_buffer.extend(bytes.as_chunks().0.iter().map(|&pair| f16::from_le_bytes(pair)));
                self.f16_buffer.convert_to_f32_slice(values);
            }
            ("f32", _) if bytes.len() == 4 * values.len() => {
                values
                    .iter_mut()
                    .zip(bytes.as_chunks().0)
                    .for_each(|(value, &chunk)| *value = f32::from_le_bytes(chunk));
            }
            ("scaled-i8", Some((&step, quantized))) if quantized.len() == values.len() => {
                dequantize(quantized, f32::from_le_bytes(step), values);
            }
            ("regions-u2", _) if decode_regions(bytes, values).is_some() => {}
            ("sparse-f16", _) => decode_sparse(bytes, values, |pair| f16::from_le_bytes(pair).to_f32()),
            ("sparse-f32", _) => decode_sparse(bytes, values, f32::from_le_bytes),
            _ => bail!("a stored vector is damaged: {} bytes of {encoding} for {} values", bytes.len(), values.len()),
        }
        Ok(values)
    }
}

#[multiversion(targets = "simd")]
fn dequantize(quantized: &[u8], step: f32, values: &mut [f32]) {
    values.iter_mut().zip(quantized).for_each(|(value, byte)| *value = f32::from(byte.cast_signed()) * step);
}

#[cfg(test)]
mod tests {
    use photogloss_sdk::Input;

    use super::*;

    fn encode_and_decode(scope: Scope, values: &[f32]) -> (&'static str, Vec<f32>) {
        let descriptor = Descriptor { scope, ..Descriptor::new("test", Input::Square(8), 1, Kernel::Embedding) };
        let (encoding, bytes) = encode(&descriptor, values);
        (encoding, Decoder::new(values.len()).decode(encoding, &bytes).unwrap().to_vec())
    }

    #[test]
    fn photo_vector_keeps_three_significant_digits() {
        let mut sparse = vec![0.0; 4000];
        (sparse[3], sparse[3999]) = (0.25, 0.75);
        for (expected, values) in [("f16", vec![0.1234, -1.0, 0.0]), ("f32", vec![1e9, 0.5]), ("sparse-f16", sparse)] {
            let (encoding, decoded) = encode_and_decode(Scope::Photo, &values);
            assert_eq!(encoding, expected);
            assert!(
                values
                    .iter()
                    .zip(decoded)
                    .all(|(original, actual)| (original - actual).abs() <= original.abs() / 1000.0)
            );
        }
    }

    #[test]
    fn block_embedding_error_is_at_most_half_a_quantization_step() {
        for (values, max_magnitude) in [([0.3, -7.0, 6.99, 0.0], 7.0), ([0.0; 4], 0.0)] {
            let (encoding, decoded) = encode_and_decode(Scope::Blocks, &values);
            assert_eq!(encoding, "scaled-i8");
            assert!(
                values.iter().zip(decoded).all(|(original, actual)| (original - actual).abs() <= max_magnitude / 254.0)
            );
        }
    }
}
