//! Lossless encoding of paths, including non-UTF-8 ones, as text that any SQLite client can read.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

const ESCAPE: char = char::REPLACEMENT_CHARACTER;

pub fn path_to_text(path: &Path) -> String {
    let escape = |bytes: &[u8]| bytes.iter().map(|byte| format!("{ESCAPE}{byte:02X}")).collect::<String>();
    let mut text = String::new();
    for chunk in path.as_os_str().as_bytes().utf8_chunks() {
        for (index, part) in chunk.valid().split(ESCAPE).enumerate() {
            if index > 0 {
                text += &escape(ESCAPE.to_string().as_bytes());
            }
            text += part;
        }
        text += &escape(chunk.invalid());
    }
    text
}

pub fn path_from_text(text: &str) -> PathBuf {
    let mut parts = text.split(ESCAPE);
    let mut bytes = Vec::from(parts.next().unwrap_or_default());
    for part in parts {
        match part.split_at_checked(2).and_then(|(hex, rest)| Some((u8::from_str_radix(hex, 16).ok()?, rest))) {
            Some((byte, rest)) => bytes.extend([&[byte], rest.as_bytes()].concat()),
            None => bytes.extend(format!("{ESCAPE}{part}").bytes()),
        }
    }
    OsString::from_vec(bytes).into()
}

/// Encodes `directory` with a trailing slash, as in the column `file.folder`.
pub fn format_directory_prefix(directory: &Path) -> String {
    path_to_text(&directory.join(""))
}

/// The half-open range that contains every encoded path below `directory`. In ASCII, `0` follows `/`.
pub fn get_subtree_range(directory: &Path) -> (String, String) {
    let start = format_directory_prefix(directory);
    let end = format!("{}0", &start[..start.len() - 1]);
    (start, end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arbitrary_bytes_round_trip() {
        let mut rng = fastrand::Rng::with_seed(1);
        let fragments: [&[u8]; 8] =
            [b"a", b"/", b"E9", b"\xe9", b"\xff", "é".as_bytes(), "\u{fffd}".as_bytes(), b"\xef\xbf"];
        for _ in 0..2000 {
            let bytes: Vec<u8> = (0..rng.usize(..8)).flat_map(|_| fragments[rng.usize(..8)].to_vec()).collect();
            let path = PathBuf::from(OsString::from_vec(bytes));
            assert_eq!(path_from_text(&path_to_text(&path)).as_os_str(), path.as_os_str());
        }
    }

    #[test]
    fn utf8_path_is_not_escaped() {
        assert_eq!(path_to_text(Path::new("/fotos/Výlet 1.jpg")), "/fotos/Výlet 1.jpg");
    }
}
