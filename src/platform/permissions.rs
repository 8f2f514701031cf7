//! Creates files and directories that only their owner can access.

use std::fs::{DirBuilder, File};
use std::io::{ErrorKind, Result};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, lchown};
use std::path::Path;

/// Opens `path` for reading and writing, and creates it and its parent directories if they are missing.
pub fn create_private_file(path: &Path) -> Result<File> {
    path.parent().map(create_private_directory).transpose()?;
    let mut options = File::options();
    match options.read(true).write(true).clone().create_new(true).mode(0o600).open(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => options.open(path),
        result => result.inspect(|_| chown_to_directory_owner(path)),
    }
}

pub fn create_private_directory(directory: &Path) -> Result<()> {
    if !directory.is_dir() {
        DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
        chown_to_directory_owner(directory);
    }
    Ok(())
}

/// Gives `path` its parent directory's owner, so that a service can open what `sudo photogloss` creates. Does nothing
/// unless run as root.
pub fn chown_to_directory_owner(path: &Path) {
    if let Some(metadata) = path.parent().and_then(|parent| parent.metadata().ok())
        && rustix::process::geteuid().is_root()
    {
        lchown(path, Some(metadata.uid()), Some(metadata.gid())).ok();
    }
}
