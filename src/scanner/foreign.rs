//! The directories that other programs manage: their caches, and their library bundles.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::platform::patterns::fold_path;

/// The first bytes of a `CACHEDIR.TAG`, from the Cache Directory Tagging Specification.
const CACHE_TAG_SIGNATURE: &[u8; 43] = b"Signature: 8a477f597d28d172789f06886806bc55";

/// How the name of each bundle ends, and how many levels below it the directory of originals is.
const BUNDLES: [(&str, usize); 8] = [
    (".photoslibrary", 1),
    (".photolibrary", 1),
    (".migratedphotolibrary", 1),
    ("iphoto library", 1),
    (".aplibrary", 1),
    (".migratedaplibrary", 1),
    (".cocatalog", 1),
    (".lrlibrary", 2),
];
const ORIGINALS_DIRECTORIES: [&str; 3] = ["originals", "masters", "modified"];

/// Whether `folded_path` lies beside the originals in a library bundle, where previews and databases are.
pub fn is_bundle_internal(folded_path: &Path) -> bool {
    let is_bundle = |&(suffix, depth): &(&str, usize)| {
        folded_path.ancestors().nth(depth).is_some_and(|bundle| has_suffix(bundle, suffix))
    };
    BUNDLES.iter().any(is_bundle) && !ORIGINALS_DIRECTORIES.iter().any(|name| folded_path.ends_with(name))
}

/// Whether `path` is in a library bundle, directly or through a link.
pub fn is_inside_bundle(path: &Path) -> bool {
    let directories = [path.parent().map(Path::to_owned), path.parent().and_then(|parent| parent.canonicalize().ok())];
    directories.iter().flatten().any(|directory| {
        fold_path(directory).ancestors().any(|ancestor| BUNDLES.iter().any(|(suffix, _)| has_suffix(ancestor, suffix)))
    })
}

fn has_suffix(folded_path: &Path, suffix: &str) -> bool {
    folded_path.as_os_str().as_encoded_bytes().ends_with(suffix.as_bytes())
}

/// Whether `directory` is tagged as a cache, or holds Immich's or PhotoPrism's generated images.
pub fn is_cache_directory(directory: &Path) -> bool {
    let has_sibling = |name: &str| directory.with_file_name(name).exists();
    has_cache_tag(directory)
        || match directory.file_name().and_then(|name| name.to_str()) {
            Some("thumbs" | "encoded-video" | "profile") => {
                directory.join(".immich").exists() || has_sibling("thumbs") && has_sibling("encoded-video")
            }
            Some("cache" | "sidecar") => {
                directory.join(".ppstorage").exists() || has_sibling(".ppstorage") || has_sibling("cache/thumbnails")
            }
            _ => false,
        }
}

fn has_cache_tag(directory: &Path) -> bool {
    let (tag, mut start) = (directory.join("CACHEDIR.TAG"), [0; CACHE_TAG_SIGNATURE.len()]);
    // Opening a named pipe would block.
    tag.is_file()
        && File::open(tag).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == *CACHE_TAG_SIGNATURE
}
