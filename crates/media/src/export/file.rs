//! Replaces or deletes a sidecar atomically, and only if it is unchanged since it was read.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::metadata::sidecar;

const BYTE_ORDER_MARK: &str = "\u{feff}";
const CONFLICT_ERROR: &str = "another program changed the sidecar after it was read";

pub struct SidecarFile {
    path: PathBuf,
    photo: PathBuf,
    /// `None` if there was no such file.
    bytes: Option<Vec<u8>>,
}

impl SidecarFile {
    pub fn read(path: &Path, photo: &Path) -> Result<Self> {
        Ok(Self { path: path.into(), photo: photo.into(), bytes: read_if_exists(path)? })
    }

    pub fn get_path(&self) -> &Path {
        &self.path
    }

    pub fn exists(&self) -> bool {
        self.bytes.is_some()
    }

    pub fn decode_text(&self) -> Result<Option<String>> {
        self.bytes.as_deref().map(sidecar::decode_text).transpose()
    }

    pub fn write(&self, text: &str) -> Result<()> {
        // If the sidecar is a symbolic link, its target is replaced.
        let target =
            if self.exists() { fs::canonicalize(&self.path).context(CONFLICT_ERROR)? } else { self.path.clone() };
        let directory = target.parent().context("the sidecar has no directory")?;
        let temporary_file = tempfile::Builder::new()
            .prefix(".photogloss-")
            .suffix(".tmp")
            .make_in(directory, |path| File::create_new(path));
        let mut temporary_file = temporary_file.context("cannot write a sidecar in this directory")?;
        self.set_access(temporary_file.as_file())?;
        temporary_file
            .write_all(self.encode_text(text).as_bytes())
            .and_then(|()| temporary_file.as_file().sync_all())
            .context("cannot write the sidecar")?;
        self.ensure_writable()?;
        let result =
            if self.exists() { temporary_file.persist(&target) } else { temporary_file.persist_noclobber(&target) };
        result.map(drop).map_err(io::Error::from).context("cannot rename the temporary file to the sidecar")
    }

    pub fn delete(&self) -> Result<()> {
        self.ensure_writable()?;
        fs::remove_file(&self.path).context("cannot delete the sidecar")
    }

    fn ensure_writable(&self) -> Result<()> {
        ensure!(read_if_exists(&self.path)? == self.bytes, CONFLICT_ERROR);
        // A rename would bypass the file's permissions.
        let is_read_only = fs::metadata(&self.path).is_ok_and(|stat| stat.permissions().readonly());
        ensure!(!is_read_only, "the sidecar is read-only");
        Ok(())
    }

    fn set_access(&self, temporary_file: &File) -> Result<()> {
        if self.exists() {
            let old = fs::metadata(&self.path).context(CONFLICT_ERROR)?;
            return copy_access(&old, old.mode(), temporary_file)
                .context("cannot keep the sidecar's owner and permissions");
        }
        // A new sidecar gets the photo's owner and mode, if the user and the file system allow that.
        let photo = fs::metadata(&self.photo).context("cannot find the photo")?;
        let _ = copy_access(&photo, photo.mode() & 0o666 | 0o200, temporary_file);
        Ok(())
    }

    /// The result is always UTF-8, because digiKam and darktable cannot open a sidecar in UTF-16.
    fn encode_text(&self, text: &str) -> String {
        let has_byte_order_mark =
            self.bytes.as_ref().is_some_and(|bytes| bytes.starts_with(BYTE_ORDER_MARK.as_bytes()));
        let declaration = text.split_inclusive("?>").next().filter(|start| start.trim_start().starts_with("<?xml "));
        let mut text = text.to_owned();
        if let Some(declaration) = declaration.filter(|declaration| declaration.to_lowercase().contains("utf-16")) {
            text.replace_range(..declaration.len(), r#"<?xml version="1.0" encoding="UTF-8"?>"#);
        }
        if has_byte_order_mark { format!("{BYTE_ORDER_MARK}{text}") } else { text }
    }
}

fn read_if_exists(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::symlink_metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        _ => sidecar::read_bytes(path, sidecar::MAX_XMP_BYTES).map(Some),
    }
}

/// Sets only the attributes that differ, because some file systems reject every `chmod` and `chown`.
fn copy_access(owner: &fs::Metadata, mode: u32, file: &File) -> io::Result<()> {
    let current = file.metadata()?;
    if (current.mode() ^ mode) & 0o777 != 0 {
        file.set_permissions(Permissions::from_mode(mode & 0o777))?;
    }
    if (current.uid(), current.gid()) != (owner.uid(), owner.gid()) {
        fchown(file, Some(owner.uid()), Some(owner.gid()))?;
    }
    Ok(())
}
