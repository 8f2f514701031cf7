//! Prints the fullest bins for each argument, and the time that all ten histograms take:
//!
//!     cargo run --release -p photogloss-text --example histograms "Monsoon in Kerala"

use std::env;
use std::time::Instant;

use photogloss_sdk::{Features, Photo, Plugin, Result};
use photogloss_text::{DICTIONARIES, TextPlugin, entries};

const REPEATS: u32 = 1000;

fn main() -> Result<()> {
    let descriptors = TextPlugin.descriptors();
    for text in env::args().skip(1) {
        let mut features = Features::new(u64::MAX);
        let start = Instant::now();
        for _ in 0..REPEATS {
            TextPlugin.describe(&Photo { text: &text, ..Photo::default() }, &mut features)?;
        }
        println!("{text}: {:.1?}", start.elapsed() / REPEATS);
        for (index, values) in features.values {
            let (_, list) = DICTIONARIES[index * DICTIONARIES.len() / descriptors.len()];
            let mut bins: Vec<_> = entries(list).chain(["other"]).zip(values).filter(|bin| bin.1 > 0.0).collect();
            bins.sort_by(|a, b| b.1.total_cmp(&a.1));
            let fullest: Vec<_> = bins.iter().take(5).map(|(name, value)| format!("{name} {value:.2}")).collect();
            println!("  {:21} {}", descriptors[index].name, fullest.join(", "));
        }
    }
    Ok(())
}
