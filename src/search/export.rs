//! Copies or links results into a directory, without replacing anything there.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::database::Store;
use crate::platform::paths::resolve_real_path;

#[derive(Clone, Copy)]
pub enum ExportMethod {
    Copy,
    Link,
}

pub struct Exporter {
    directory: PathBuf,
    method: ExportMethod,
}

impl Exporter {
    /// Refuses a `directory` in a root, where the results would be indexed as duplicates.
    pub fn new(store: &Store, directory: &Path, method: ExportMethod) -> Result<Self> {
        let mut real_path = PathBuf::new();
        // `..` after a directory that does not exist yet is resolved here, since creating it would follow that.
        for component in resolve_real_path(directory)?.components() {
            match component {
                std::path::Component::ParentDir => drop(real_path.pop()),
                _ => real_path = resolve_real_path(&real_path.join(component))?,
            }
        }
        if let Some(root) = store.roots().list()?.into_iter().find(|root| real_path.starts_with(&root.path)) {
            bail!("{} is in the watched folder {}; choose one outside it", directory.display(), root.path.display());
        }
        Ok(Self { directory: real_path, method })
    }

    /// Returns `false` if the directory has `source` already. A name that is taken gets a number, as in `a (2).jpg`.
    pub fn export_file(&self, source: &Path) -> Result<bool> {
        source.metadata()?;
        fs::create_dir_all(&self.directory).with_context(|| format!("creating {}", self.directory.display()))?;
        for number in 1_u64.. {
            let destination = self.directory.join(format_file_name(source, number));
            if destination.symlink_metadata().is_ok() {
                if self.is_export_of(&destination, source)? {
                    return Ok(false);
                }
                continue;
            }
            match self.create_export(source, &destination) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                result => return result.map(|()| true).with_context(|| format!("writing {}", destination.display())),
            }
        }
        unreachable!("a directory has fewer entries")
    }

    fn is_export_of(&self, destination: &Path, source: &Path) -> Result<bool> {
        let metadata = destination.symlink_metadata()?;
        Ok(match self.method {
            ExportMethod::Link => fs::read_link(destination).is_ok_and(|target| target == source),
            ExportMethod::Copy => {
                let hash_file =
                    |path| Ok::<_, io::Error>(blake3::Hasher::new().update_reader(File::open(path)?)?.finalize());
                metadata.is_file()
                    && metadata.len() == source.metadata()?.len()
                    && hash_file(destination)? == hash_file(source)?
            }
        })
    }

    /// A copy appears under its name only when it is complete.
    fn create_export(&self, source: &Path, destination: &Path) -> io::Result<()> {
        if let ExportMethod::Link = self.method {
            return std::os::unix::fs::symlink(source, destination);
        }
        let (mut input, metadata) = (File::open(source)?, source.metadata()?);
        let mut copy = tempfile::Builder::new().permissions(metadata.permissions()).tempfile_in(&self.directory)?;
        io::copy(&mut input, copy.as_file_mut())?;
        copy.as_file().set_modified(metadata.modified()?)?;
        copy.persist_noclobber(destination).map(drop).map_err(|failure| failure.error)
    }
}

fn format_file_name(source: &Path, number: u64) -> OsString {
    let mut name = source.file_stem().unwrap_or_default().to_owned();
    if number > 1 {
        name.push(format!(" ({number})"));
    }
    PathBuf::from(name).with_added_extension(source.extension().unwrap_or_default()).into()
}
