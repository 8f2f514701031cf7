//! Reads a sidecar file, within a size limit.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use encoding_rs::UTF_8;

use super::keywords::{Keywords, Lists};
use super::namespaces::{PHOTOSHOP, TIFF};
use super::notes::Notes;
use super::packet::Packet;
use super::regions::StoredRegions;
use super::source::Source;
use super::{takeout, xmp};

const MIB: u64 = 1 << 20;
/// Raw developers store masks in XMP, which can take megabytes.
pub const MAX_XMP_BYTES: u64 = 64 * MIB;
pub const MAX_JSON_BYTES: u64 = 4 * MIB;

/// Returns an empty source for a sidecar that belongs to another file with the stem of `photo`.
pub(super) fn read_source(path: &Path, photo: &Path, photo_orientation: u8) -> Result<Source> {
    if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
        return takeout::read_source(&read_text(path, MAX_JSON_BYTES)?);
    }
    let text = read_text(path, MAX_XMP_BYTES)?;
    let mut packet = Packet::parse(&text)?;
    if is_for_other_extension(&packet, path, photo) {
        return Ok(Source::default());
    }
    let (notes, keywords) = (Notes::read(&packet), Keywords::read_sidecar(&packet)?);
    let mut rejections: Vec<_> =
        Lists::read(&packet, &notes)?.find_rejections().into_iter().map(String::from).collect();
    if is_shareable(path, photo) && notes.owner.as_ref().is_some_and(|owner| !has_extension(photo, owner)) {
        rejections.clear();
    }
    // An unedited copy would hide a later edit of the photo's own value.
    for copy in notes.find_unedited_copies(&packet) {
        packet.hide_property(&copy.namespace, &copy.name);
    }
    let mut source = Source { keywords, rejections, ..xmp::read_source(&packet, photo_orientation) };
    if has_upright_regions(&packet, photo) {
        source.regions = StoredRegions::read_upright(&packet, photo_orientation);
    }
    Ok(source)
}

/// Whether other programs' decoders apply the orientation of `photo` themselves.
pub fn is_decoded_upright(photo: &Path) -> bool {
    ["avif", "heic", "hif", "jxl"].iter().any(|extension| has_extension(photo, extension))
}

/// Whether a sidecar describes the decoder's upright pixels, so that other programs do not rotate its regions.
pub fn has_upright_regions(packet: &Packet, photo: &Path) -> bool {
    is_decoded_upright(photo) && packet.get_text(TIFF, "Orientation").is_some_and(|orientation| orientation == "1")
}

/// Whether `sidecar` lacks the extension of `photo` in its name, as `a.xmp` does.
pub fn is_shareable(sidecar: &Path, photo: &Path) -> bool {
    let inner_extension = sidecar.file_stem().and_then(|stem| Path::new(stem).extension());
    photo
        .extension()
        .is_some_and(|extension| !inner_extension.is_some_and(|inner| inner.eq_ignore_ascii_case(extension)))
}

/// Whether `photoshop:SidecarForExtension` assigns a shareable sidecar to a file other than `photo`.
pub fn is_for_other_extension(packet: &Packet, sidecar: &Path, photo: &Path) -> bool {
    let extension = packet.get_text(PHOTOSHOP, "SidecarForExtension");
    is_shareable(sidecar, photo) && extension.is_some_and(|extension| !has_extension(photo, &extension))
}

/// Ignores letter case, and equates the extensions of one format.
pub fn has_extension(photo: &Path, extension: &str) -> bool {
    let normalize = |extension: &str| match extension.trim_start_matches('.').to_lowercase().as_str() {
        "jpeg" => "jpg".to_owned(),
        "tiff" => "tif".to_owned(),
        "heif" => "heic".to_owned(),
        other => other.to_owned(),
    };
    normalize(&photo.extension().unwrap_or_default().to_string_lossy()) == normalize(extension)
}

pub fn read_text(path: &Path, max_bytes: u64) -> Result<String> {
    decode_text(&read_bytes(path, max_bytes)?)
}

pub fn read_bytes(path: &Path, max_bytes: u64) -> Result<Vec<u8>> {
    const READ_ERROR: &str = "cannot read the sidecar";
    let stat = fs::metadata(path).context(READ_ERROR)?;
    // Opening a FIFO would block.
    ensure!(stat.is_file(), "the sidecar is not a regular file");
    ensure!(stat.len() <= max_bytes, "the sidecar is larger than the limit of {} MiB", max_bytes / MIB);
    let mut bytes = Vec::with_capacity(stat.len() as usize);
    File::open(path).and_then(|file| file.take(max_bytes).read_to_end(&mut bytes)).context(READ_ERROR)?;
    Ok(bytes)
}

pub fn decode_text(bytes: &[u8]) -> Result<String> {
    let (text, encoding, is_malformed) = UTF_8.decode(bytes);
    ensure!(!is_malformed, "the sidecar is not valid {} text", encoding.name());
    Ok(text.into_owned())
}
