//! Times the plugin on one core. The work does not depend on what a picture shows.
//!
//!     cargo run --release -p photogloss-siglip --example speed -- CACHE_DIR

use std::time::Instant;

use photogloss_sdk::{Features, Host, Photo, Plugin, Result};
use photogloss_siglip::{SIDE, Siglip};

const RUNS: usize = 21;

fn main() -> Result<()> {
    let cache_dir = std::env::args().nth(1).ok_or("usage: speed CACHE_DIR")?;
    let open = |merged: &str| {
        let settings = [("merge_tokens".into(), merged.into())].into();
        let mut siglip = Siglip::open(&mut Host { cache_dir: cache_dir.as_str().into(), settings })?;
        siglip.prepare(&mut |_, _, _| ()).map(|()| siglip)
    };
    time("open and prepare", || open("0"))?;
    time("open, prepare and tokenize", || open("0")?.tokenize("a photo of a red car."))?;
    time("open, prepare and embed a text", || open("0")?.embed_text(0, "a photo of a red car."))?;
    let mut siglip = open("0")?;
    time("embed a text", || siglip.embed_text(0, "a photo of a red car."))?;

    let mut pixels = vec![[0; 3]; SIDE * SIDE];
    fastrand::Rng::with_seed(0).fill(pixels.as_flattened_mut());
    let photo = Photo { pixels: &pixels, width: SIDE, height: SIDE, ..Photo::default() };
    for merged in ["0", "8", "12", "14", "15"] {
        let mut siglip = open(merged)?;
        time(&format!("a photo, merge_tokens = {merged}"), || siglip.describe(&photo, &mut Features::new(0b111)))?;
    }
    Ok(())
}

fn time<T>(name: &str, mut work: impl FnMut() -> Result<T>) -> Result<()> {
    let mut times = Vec::new();
    for _ in 0..RUNS {
        let start = Instant::now();
        work()?;
        times.push(start.elapsed());
    }
    times.sort();
    println!("{name:32} best {:>9.2?}, median {:>9.2?}", times[0], times[RUNS / 2]);
    Ok(())
}
