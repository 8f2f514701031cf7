//! The roots: the directories that the user has added to the library.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::database::Store;
use crate::platform::paths::resolve_real_path;

/// The real paths of the directories that the user named. A stored root need not exist, since it may be unmounted.
pub fn resolve_root_arguments(directories: &[PathBuf], database: &Path) -> Result<Vec<PathBuf>> {
    let stored_roots = if database.exists() { Store::open(database)?.roots().list()? } else { Vec::new() };
    let resolve_directory = |directory: &PathBuf| {
        let path = resolve_real_path(directory)?;
        if stored_roots.iter().any(|root| root.path == path) {
            return Ok(path);
        }
        let real_path = path.canonicalize().with_context(|| format!("the folder {}", directory.display()))?;
        if !real_path.is_dir() {
            bail!("{} is not a folder", directory.display());
        }
        Ok(real_path)
    };
    directories.iter().map(resolve_directory).collect()
}

/// The roots that lie in no other, so that nothing is scanned twice.
pub fn list_outermost_roots(store: &Store) -> Result<Vec<PathBuf>> {
    let roots: Vec<PathBuf> = store.roots().list()?.into_iter().map(|root| root.path).collect();
    let is_nested = |root: &Path| roots.iter().any(|other| other != root && root.starts_with(other));
    Ok(roots.iter().filter(|root| !is_nested(root)).cloned().collect())
}
