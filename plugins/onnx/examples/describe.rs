//! Prints a model's embedding or tags, one a line, for RGB bytes on standard input.
//!
//! Usage: `describe MANIFEST WIDTH HEIGHT`. The pixels must have the size that the host would pass.

use std::io::Read;

use photogloss_onnx::Onnx;
use photogloss_sdk::{Features, Finding, Host, Photo, Plugin, Result};

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [manifest_path, width, height] = &arguments[..] else {
        return Err("usage: describe MANIFEST WIDTH HEIGHT".into());
    };
    let settings = [("manifest".into(), manifest_path.clone())].into();
    let mut plugin = Onnx::open(&mut Host { cache_dir: Default::default(), settings })?;

    let (mut bytes, mut features) = (Vec::new(), Features::new(1));
    std::io::stdin().read_to_end(&mut bytes)?;
    let photo =
        Photo { pixels: bytes.as_chunks().0, width: width.parse()?, height: height.parse()?, ..Photo::default() };
    plugin.describe(&photo, &mut features)?;
    features.values.values().flatten().for_each(|value| println!("{value}"));
    for (_, finding) in features.findings {
        if let Finding::Tag { name, confidence, .. } = finding {
            println!("{confidence:.4} {name}");
        }
    }
    Ok(())
}
