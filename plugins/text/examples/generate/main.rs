//! Writes `data/words.fst` and `data/records.bin`, whose format `src/wordnet.rs` gives, from WordNet 3.0:
//!
//!     cargo run --release -p photogloss-text --example generate /usr/share/wordnet

mod database;
mod lexicon;

use std::collections::HashMap;
use std::path::Path;
use std::{env, fs};

use photogloss_sdk::Result;

use database::{Database, Id, Part};

fn main() -> Result<()> {
    let folder = env::args_os().nth(1).ok_or("name the folder that holds WordNet's data.noun")?;
    let database = Database::read(folder.as_ref())?;
    let mut table = Table::default();
    for &id in database.synsets.keys().filter(|id| id.0 == Part::Noun) {
        table.synset(&database, id);
    }
    let mut words = fst::MapBuilder::memory();
    let mut written = HashMap::new();
    for (key, senses) in lexicon::build(&database)? {
        let links: Vec<_> =
            senses.iter().map(|(id, weight)| (table.synsets[id].0, (weight * 31.0).round() as u32)).collect();
        let offset = *written.entry(links).or_insert_with_key(|links| table.record(0, links));
        words.insert(key, offset.into())?;
    }
    let data = Path::new(env!("CARGO_MANIFEST_DIR")).join("data");
    fs::write(data.join("words.fst"), words.into_inner()?)?;
    Ok(fs::write(data.join("records.bin"), table.bytes)?)
}

#[derive(Default)]
struct Table {
    bytes: Vec<u8>,
    /// The offset and depth of each synset that has been written.
    synsets: HashMap<Id, (u32, u8)>,
}

impl Table {
    /// Writes a synset after its hypernyms.
    fn synset(&mut self, database: &Database, id: Id) -> (u32, u8) {
        if let Some(&written) = self.synsets.get(&id) {
            return written;
        }
        let hypernyms: Vec<_> =
            database.synsets[&id].targets(&["@", "@i"]).map(|id| self.synset(database, id)).collect();
        let depth = 1 + hypernyms.iter().map(|&(_, depth)| depth).max().unwrap_or(0);
        let links: Vec<_> = hypernyms.iter().map(|&(offset, _)| (offset, 0)).collect();
        let written = (self.record(depth, &links), depth);
        self.synsets.insert(id, written);
        written
    }

    fn record(&mut self, depth: u8, links: &[(u32, u32)]) -> u32 {
        assert!(depth < 32 && links.len() < 8 && links.iter().all(|&(offset, _)| offset < 1 << 19));
        let start = self.bytes.len() as u32;
        self.bytes.push(depth << 3 | links.len() as u8);
        for (offset, weight) in links {
            self.bytes.extend(&(offset << 5 | weight).to_le_bytes()[..3]);
        }
        start
    }
}
