//! Hashes that are stable across runs and machines.

use serde::Serialize;

/// The first 64 bits of the BLAKE3 hash of `value` in postcard encoding. The database stores these.
pub fn compute_fingerprint(value: &impl Serialize) -> i64 {
    read_leading_bits(blake3::hash(&postcard::to_stdvec(value).expect("plain data can be serialised")).as_bytes())
        as i64
}

/// The first 8 bytes of `hash` as a big-endian integer, which sorts in the same order as `hash`.
pub fn read_leading_bits(hash: &[u8]) -> u64 {
    u64::from_be_bytes(*hash.first_chunk().expect("hashes have at least 8 bytes"))
}

/// Identifies a file's bytes or a picture's pixels.
pub type ContentHash = [u8; 16];

pub fn hash_content(bytes: &[u8]) -> ContentHash {
    *blake3::hash(bytes).as_bytes().first_chunk().expect("a BLAKE3 hash has 32 bytes")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The value is the `state` row 'queued' of tests/fixtures/format-2.tar.gz, and the input is its descriptor ids.
    #[test]
    fn fingerprint_is_stable() {
        let descriptor_ids = (vec![4_i64, 3, 9, 10, 1, 2], Vec::<i64>::new());
        assert_eq!(compute_fingerprint(&descriptor_ids), -4_700_744_513_808_757_871);
    }

    #[test]
    fn fingerprint_of_text_is_stable() {
        assert_eq!(compute_fingerprint(&("dog", 300_i64, true)), 959_777_904_808_903_260);
    }
}
