//! Prints, for each path argument, the minimum CPU time in milliseconds from the file to 224×224 pixels.
//! `benches/decode.py` in the repository's root compares this with Pillow.

use std::hint::black_box;
use std::path::Path;

use anyhow::{Context, Result};
use photogloss_media::{Limits, PhotoFile, resize};
use rustix::time::{ClockId, clock_gettime};

const SIDE: u32 = 224;
const RUN_COUNT: usize = 5;

fn get_cpu_milliseconds() -> f64 {
    let now = clock_gettime(ClockId::ProcessCPUTime);
    now.tv_sec as f64 * 1e3 + now.tv_nsec as f64 / 1e6
}

fn measure_decoding(path: &Path) -> Result<f64> {
    let start = get_cpu_milliseconds();
    let file = PhotoFile::open(path, Limits::default())?.context("not a photo")?;
    black_box(resize(&file.decode(SIDE)?.rgb, SIDE, SIDE));
    Ok(get_cpu_milliseconds() - start)
}

fn main() -> Result<()> {
    // Cargo adds `--bench`.
    for path in std::env::args().skip(1).filter(|argument| !argument.starts_with("--")) {
        let min_time = (0..RUN_COUNT)
            .try_fold(f64::INFINITY, |min_time, _| measure_decoding(Path::new(&path)).map(|time| time.min(min_time)));
        println!("{}", min_time.context(path)?);
    }
    Ok(())
}
