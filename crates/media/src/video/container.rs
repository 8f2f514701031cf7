//! Recognises a video's container from its first bytes, and checks that the file is as long as they declare.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::{Result, bail, ensure};

/// How many of a file's first bytes [`Container::detect`] needs.
pub(super) const SIGNATURE_LENGTH: usize = 512;
/// Real files have a few boxes, or two for each fragment. The check of their length stops after this many.
const MAX_BOX_COUNT: usize = 64;

const VIDEO_EXTENSIONS: [&str; 11] = ["mp4", "m4v", "mov", "qt", "3gp", "3g2", "mkv", "webm", "avi", "mts", "m2ts"];
/// Sound files in the same containers, and the small proxies that GoPro and DJI cameras write beside a video.
const SKIPPED_EXTENSIONS: [&str; 9] = ["m4a", "m4b", "m4p", "m4r", "mka", "weba", "3ga", "lrv", "lrf"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Container {
    /// MP4 and 3GP too.
    QuickTime,
    /// WebM too.
    Matroska,
    Avi,
    TransportStream,
}

pub fn has_video_extension(path: &Path) -> bool {
    crate::has_any_extension(path, &VIDEO_EXTENSIONS)
}

impl Container {
    /// Returns `None` for a file that is no video, and is not named like one.
    pub fn detect(path: &Path, head: &[u8]) -> Result<Option<Self>> {
        let is_named_like_video = has_video_extension(path);
        // Camcorders put a 4-byte timestamp before each packet.
        let has_sync_bytes = |(start, step)| (0..3).all(|index| head.get(start + index * step) == Some(&0x47));
        Ok(Some(match (head.get(..4), head.get(4..8), head.get(8..12)) {
            _ if crate::has_any_extension(path, &SKIPPED_EXTENSIONS) => return Ok(None),
            (_, Some(b"ftyp"), _) => Self::QuickTime,
            (Some(b"\x1A\x45\xDF\xA3"), ..) => Self::Matroska,
            (Some(b"RIFF"), _, Some(b"AVI ")) => Self::Avi,
            _ if !is_named_like_video && !crate::has_any_extension(path, &["ts"]) => return Ok(None),
            _ if [(0_usize, 188_usize), (4, 192)].into_iter().any(has_sync_bytes) => Self::TransportStream,
            // `.ts` and `.mts` are also the extensions of TypeScript.
            _ if crate::has_any_extension(path, &["ts", "mts"]) && head.is_ascii() && !head.contains(&0) => {
                return Ok(None);
            }
            (_, Some(b"moov" | b"mdat" | b"wide" | b"free" | b"skip" | b"pnot"), _) => Self::QuickTime,
            _ if !is_named_like_video => return Ok(None),
            _ if head.is_empty() => bail!("the file is empty"),
            _ => bail!("the file is named like a video, but its content is in no known format"),
        }))
    }

    /// The value of ffmpeg's `-f`. None of these demuxers opens another file or an address.
    pub fn get_demuxer(self) -> &'static str {
        match self {
            Self::QuickTime => "mov",
            Self::Matroska => "matroska",
            Self::Avi => "avi",
            Self::TransportStream => "mpegts",
        }
    }

    /// Whether a seek ends on a key frame.
    pub fn has_index(self) -> bool {
        self != Self::TransportStream
    }

    pub fn check_length(self, file: &File, head: &[u8], file_length: u64) -> Result<()> {
        let declared_length = match self {
            Self::QuickTime => find_media_box_end(file),
            Self::Matroska => find_segment_end(head),
            Self::Avi => head[4..].first_chunk().map(|&bytes| u32::from_le_bytes(bytes).into()),
            Self::TransportStream => None,
        };
        let declared_length = declared_length.unwrap_or(0);
        ensure!(
            declared_length <= file_length,
            "the video is truncated, or is still being copied: it has {file_length} of at least {declared_length} bytes"
        );
        Ok(())
    }
}

/// Ignores other boxes than `mdat` and `moov`, since some cameras append data that is no box.
fn find_media_box_end(file: &File) -> Option<u64> {
    let (mut position, mut end, mut header) = (0_u64, None, [0; 16]);
    for _ in 0..MAX_BOX_COUNT {
        let Ok(()) = file.read_exact_at(&mut header, position) else { break };
        let length = match u32::from_be_bytes(*header.first_chunk()?) {
            1 => u64::from_be_bytes(*header.last_chunk()?),
            length => length.into(),
        };
        position = position.saturating_add(length);
        end = if matches!(&header[4..8], b"mdat" | b"moov") { Some(position) } else { end };
    }
    end
}

/// `None` for a segment of unknown size, as a recording has.
fn find_segment_end(head: &[u8]) -> Option<u64> {
    let start = memchr::memmem::find(head, b"\x18\x53\x80\x67")? + 4;
    // The number of leading zeros gives the length of the size, and the next bit is a marker.
    let length = head.get(start).filter(|&&byte| byte != 0)?.leading_zeros() as usize + 1;
    let mask = (1 << (7 * length)) - 1;
    let size = head.get(start..start + length)?.iter().fold(0, |size, &byte| size << 8 | u64::from(byte)) & mask;
    (size != mask).then_some((start + length) as u64 + size)
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn every_proper_prefix_of_the_media_data_is_truncated() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..50 {
            let data = vec![0; random.usize(600..2000)];
            let length = data.len() as u32;
            for header in [
                [b"\0\0\0\x0Cftypisom".as_slice(), &(length + 8).to_be_bytes(), b"mdat"].concat(),
                [b"\0\0\0\x0Cftypisom\0\0\0\x01mdat".as_slice(), &u64::from(length + 16).to_be_bytes()].concat(),
                [b"RIFF".as_slice(), &(length + 4).to_le_bytes(), b"AVI "].concat(),
                [b"\x1A\x45\xDF\xA3\x80\x18\x53\x80\x67".as_slice(), &(length | 1 << 28).to_be_bytes()].concat(),
            ] {
                let bytes = [header, data.clone()].concat();
                let container = Container::detect(Path::new("a.bin"), &bytes).unwrap().unwrap();
                for length in [bytes.len(), random.usize(100..bytes.len() - 8)] {
                    let mut file = tempfile::tempfile().unwrap();
                    file.write_all(&bytes[..length]).unwrap();
                    let result = container.check_length(&file, &bytes[..length], length as u64);
                    assert_eq!(result.is_ok(), length == bytes.len());
                }
            }
        }
    }

    #[test]
    fn playlist_is_never_a_container() {
        let playlist = b"#EXTM3U\n#EXTINF:1,\nother.ts\n";
        assert!(Container::detect(Path::new("a.mp4"), playlist).is_err());
        for name in ["a.m3u8", "a.ts"] {
            assert!(Container::detect(Path::new(name), playlist).unwrap().is_none());
        }
    }
}
