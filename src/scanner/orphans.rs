//! Finds the XMP sidecars whose photo has been moved, deleted or excluded.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::exclusions::Exclusions;
use super::sidecar_names::{Sidecars, is_sidecar};

/// A directory that is excluded or cannot be listed in full has none.
pub fn list_orphan_sidecars(directory: &Path, exclusions: &Exclusions) -> Vec<PathBuf> {
    let list_names = || directory.read_dir()?.map(|entry| Ok(entry?.file_name())).collect::<std::io::Result<_>>();
    let mut names: Vec<OsString> =
        if exclusions.admits(directory) { list_names().unwrap_or_default() } else { Vec::new() };
    names.retain(|name| !exclusions.matches_name(&directory.join(name)));
    names.sort_unstable();
    let sidecars = Sidecars::from_names(names.iter().map(OsString::as_os_str));
    let claimed: HashSet<&OsStr> =
        names.iter().filter(|name| !is_sidecar(name)).flat_map(|name| sidecars.find_for_photo(name)).collect();
    let orphans = names.iter().filter(|name| !claimed.contains(name.as_os_str())).map(|name| directory.join(name));
    orphans.filter(|path| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("xmp"))).collect()
}
