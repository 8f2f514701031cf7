//! The nouns of WordNet 3.0, read in place from the two files that `examples/generate` writes.
//!
//! `words.fst` maps a word, a phrase joined by underscores or a dictionary entry to an offset in `records.bin`.
//! A record is one byte, `depth << 3 | count`, and then `count` links of three little-endian bytes,
//! `offset << 5 | weight`. A synset's record links to its hypernyms, and a word's to its senses.

use std::sync::LazyLock;

static RECORDS: &[u8] = include_bytes!("../data/records.bin");
static WORDS: LazyLock<fst::Map<&[u8]>> =
    LazyLock::new(|| fst::Map::new(&include_bytes!("../data/words.fst")[..]).expect("the generator wrote a map"));

const FULL_WEIGHT: u32 = 31;

/// Words with the same senses are equal. A phrase of noise, such as "camera roll", has no sense.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Word(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Synset(u32);

pub struct Sense {
    pub synset: Synset,
    /// 1 for the word's likeliest sense.
    pub weight: f32,
}

fn links(record: u32) -> impl Iterator<Item = Sense> {
    let (header, links) = (RECORDS[record as usize], RECORDS[record as usize + 1..].as_chunks().0);
    links[..usize::from(header & 7)].iter().map(|&[low, middle, high]| {
        let link = u32::from_le_bytes([low, middle, high, 0]);
        Sense { synset: Synset(link >> 5), weight: (link & FULL_WEIGHT) as f32 / FULL_WEIGHT as f32 }
    })
}

impl Word {
    /// Finds a lower-case word in any of its inflections.
    pub fn find(key: &str) -> Option<Self> {
        WORDS.get(key).map(|offset| Self(offset as u32))
    }

    pub fn senses(self) -> impl Iterator<Item = Sense> {
        links(self.0)
    }
}

impl Synset {
    /// The number of synsets on the longest way up to the root, both ends included.
    pub fn depth(self) -> u8 {
        RECORDS[self.0 as usize] >> 3
    }

    /// This synset and all those above it, each with the fewest steps that reach it.
    pub fn ancestors(self) -> Vec<(Synset, u8)> {
        let mut found = vec![(self, 0)];
        let mut next = 0;
        while let Some(&(synset, steps)) = found.get(next) {
            for hypernym in links(synset.0) {
                if found.iter().all(|&(known, _)| known != hypernym.synset) {
                    found.push((hypernym.synset, steps + 1));
                }
            }
            next += 1;
        }
        found
    }
}
