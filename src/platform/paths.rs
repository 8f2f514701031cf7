//! Resolves the paths that users type.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::Result;
use unicode_normalization::UnicodeNormalization;

/// Makes `path` absolute and resolves the symlinks in its longest existing prefix, to match stored paths.
pub fn resolve_real_path(path: &Path) -> Result<PathBuf> {
    let path =
        std::path::absolute(path)?.iter().fold(PathBuf::new(), |directory, name| join_existing_form(&directory, name));
    let resolved =
        path.ancestors().find_map(|ancestor| Some((ancestor.canonicalize().ok()?, path.strip_prefix(ancestor).ok()?)));
    Ok(resolved.map_or(path.clone(), |(real_path, suffix)| real_path.iter().chain(suffix).collect()))
}

/// Joins the Unicode normalisation form of `name` that exists in `directory`: typed names are usually NFC, and names
/// from macOS may be NFD.
fn join_existing_form(directory: &Path, name: &OsStr) -> PathBuf {
    let non_ascii_name = name.to_str().filter(|name| !name.is_ascii());
    let forms =
        non_ascii_name.into_iter().flat_map(|name| [name.into(), name.nfc().collect::<String>(), name.nfd().collect()]);
    forms.map(|form| directory.join(form)).find(|path| path.exists()).unwrap_or_else(|| directory.join(name))
}
