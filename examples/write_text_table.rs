//! Writes the bundled model's vectors of the built-in prompts. It computes only those that the table lacks.
//!
//!     cargo run --release --example write_text_table -- CACHE_DIR plugins/siglip/tables/texts.bin

use photogloss::models::embedding_space::list_built_in_prompts;
use photogloss_sdk::{Host, Plugin, Result};
use photogloss_siglip::Siglip;
use photogloss_siglip::text_table::{encode_table, find_vector};

fn main() -> Result<()> {
    let [_, cache_dir, output_path] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: write_text_table CACHE_DIR OUTPUT_FILE".into());
    };
    let mut siglip = Siglip::open(&mut Host { cache_dir: cache_dir.into(), settings: Default::default() })?;
    siglip.prepare(&mut |_, _, _| ())?;
    let mut vectors = Vec::new();
    for text in list_built_in_prompts().into_iter().flat_map(str::lines) {
        vectors.push((text, find_vector(text).map_or_else(|| siglip.run_text_tower(text), Ok)?));
    }
    Ok(std::fs::write(output_path, encode_table(&vectors))?)
}
