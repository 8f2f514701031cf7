//! The vectors of the host's built-in prompts, which would take minutes to compute on first use.
//!
//! `examples/write_text_table.rs` in the root crate writes the table.

use bytemuck::{Pod, Zeroable, cast_slice, pod_read_unaligned};

use crate::kernels::float::normalise;
use crate::kernels::{ByteVector, Vector};

static TABLE: &[u8] = include_bytes!("../tables/texts.bin");

/// The table is sorted by `key`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Entry {
    key: [u8; 8],
    vector: ByteVector,
}

/// The 64-bit FNV-1a hash.
fn compute_key(text: &str) -> [u8; 8] {
    text.bytes()
        .fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
        .to_be_bytes()
}

pub fn find_vector(text: &str) -> Option<Vector> {
    let (entries, key) = (TABLE.as_chunks::<{ size_of::<Entry>() }>().0, compute_key(text));
    let index = entries.binary_search_by(|entry| entry[..key.len()].cmp(&key)).ok()?;
    let mut vector = pod_read_unaligned::<Entry>(&entries[index]).vector.vector();
    normalise(&mut vector);
    Some(vector)
}

pub fn encode_table(vectors: &[(&str, Vector)]) -> Vec<u8> {
    let create_entry =
        |(text, vector): &(&str, Vector)| Entry { key: compute_key(text), vector: ByteVector::new(vector) };
    let mut entries: Vec<Entry> = vectors.iter().map(create_entry).collect();
    entries.sort_by_key(|entry| entry.key);
    entries.dedup_by_key(|entry| entry.key);
    cast_slice(&entries).to_vec()
}
