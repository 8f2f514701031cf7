//! Exports annotations to other programs, as keywords and regions in XMP sidecars. Planning only reads, so a dry run
//! is a plan that is not applied.

mod cleanup;
mod contents;
mod faces;
mod file;
mod inherited;
mod serialize;
mod splice;
#[cfg(test)]
mod tests;

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::EmbeddedMetadata;
use crate::metadata::keywords::KeywordPath;
use crate::metadata::notes::Notes;
use crate::metadata::packet::Packet;
use crate::metadata::{self, Region, sidecar};
use contents::{Edit, Request};
use faces::{UprightFaces, remove_covered_faces};
use file::SidecarFile;
use inherited::Inherited;

/// The `[sidecars]` table of the config.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Options {
    pub write: bool,
    pub naming: Naming,
    pub flat_keywords: bool,
}

/// The name of a new sidecar for `a.jpg`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Naming {
    /// `a.jpg.xmp`
    #[default]
    WithExtension,
    /// `a.xmp`
    WithoutExtension,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Unchanged,
    Created,
    Updated,
    Removed,
}

impl Outcome {
    /// As `sidecars write` prints it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Unchanged => "unchanged",
            Self::Created => "created",
            Self::Updated => "updated",
            Self::Removed => "removed",
        }
    }
}

/// What to write for one photo. The default cleans all its sidecars.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Annotations {
    /// Each is a path from a concept's topmost ancestor to its name.
    pub concepts: Vec<KeywordPath>,
    /// Their names need not be in `concepts`.
    pub faces: Vec<Region>,
    /// The width and height of the upright photo, in pixels.
    pub upright_size: (u32, u32),
}

pub struct Plan {
    file: SidecarFile,
    edit: Edit,
}

/// A sidecar that was changed, or in a dry run would be.
#[derive(Debug, Serialize, Deserialize)]
pub struct Change {
    pub sidecar: String,
    pub outcome: Outcome,
}

/// Plans the changes to the sidecars of `photo`. `annotations` are written to one sidecar, and removed from any other
/// that photogloss wrote for `photo`.
pub fn plan_photo(
    photo: &Path,
    sidecars: &[PathBuf],
    options: Options,
    metadata_options: &metadata::Options,
    embedded: impl Fn() -> Result<EmbeddedMetadata>,
    annotations: &Annotations,
) -> Result<Vec<Plan>> {
    let (mut faces, mut orientation) = (annotations.faces.clone(), 1);
    if !faces.is_empty() {
        let embedded = embedded()?;
        let (metadata, _) = metadata::read_photo_metadata(photo, &embedded, sidecars, metadata_options);
        orientation = metadata.orientation_override.unwrap_or(embedded.orientation);
        remove_covered_faces(&mut faces, &metadata.regions);
    }
    let is_cleaning = annotations.concepts.is_empty() && faces.is_empty();

    let is_xmp = |path: &&PathBuf| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("xmp"));
    let (mut own, mut excluded, mut written) = (Vec::new(), Vec::new(), Vec::new());
    for path in sidecars.iter().filter(is_xmp).map(PathBuf::as_path) {
        let (is_excluded, is_written) = classify_sidecar(path, photo).unwrap_or_default();
        if is_excluded { &mut excluded } else { &mut own }.push(path);
        written.extend((is_written || (is_cleaning && !is_excluded)).then_some(path));
    }
    let target = (!is_cleaning).then(|| select_target(photo, &own, &excluded, options.naming));
    let cleaned = written.into_iter().filter(|&path| Some(path) != target.as_deref());

    let plan_sidecar = |path: &Path| {
        let is_target = Some(path) == target.as_deref();
        let (concepts, regions) = if is_target { (&annotations.concepts[..], &faces[..]) } else { Default::default() };
        let file = SidecarFile::read(path, photo)?;
        let text = file.decode_text()?.unwrap_or_else(|| contents::BLANK.into());
        let packet = Packet::parse(&text)?;
        // A raw file and its JPEG share `a.xmp`. If both wrote to it, each write would trigger the other's.
        let is_shareable = sidecar::is_shareable(path, photo);
        if is_shareable && Notes::read(&packet).owner.is_some_and(|owner| has_sibling(photo, &owner)) {
            return Ok(Plan { file, edit: Edit::None });
        }
        let owner = photo.extension().filter(|_| is_shareable).map(|extension| extension.to_string_lossy());
        let orientation = if sidecar::has_upright_regions(&packet, photo) { 1 } else { orientation };
        let faces = UprightFaces { regions, size: annotations.upright_size, orientation };
        let request = Request { concepts, faces, owner: owner.as_deref(), is_flat: options.flat_keywords };
        let edit = contents::plan_edit(&packet, &request, || {
            let others: Vec<_> = own.iter().copied().filter(|&other| other != path).collect();
            match embedded() {
                Ok(embedded) if !excluded.contains(&path) => Ok(Inherited::read(&others, &embedded, metadata_options)),
                Err(error) if is_target => Err(error),
                _ => Inherited::from_copies(&packet),
            }
        })?;
        Ok(Plan::new(file, edit))
    };
    target.as_deref().into_iter().chain(cleaned).map(plan_sidecar).collect()
}

/// Plans the removal of photogloss's properties from a sidecar that belongs to no photo. The sidecar is deleted only
/// if photogloss created it and nobody has edited it.
pub fn plan_orphan(sidecar: &Path) -> Result<Plan> {
    let file = SidecarFile::read(sidecar, sidecar)?;
    let Some(text) = file.decode_text()? else { return Ok(Plan { file, edit: Edit::None }) };
    let edit = contents::plan_orphan_edit(&Packet::parse(&text)?)?;
    Ok(Plan::new(file, edit))
}

/// Returns whether the sidecar is for another extension, and whether photogloss has written to it for `photo`.
fn classify_sidecar(path: &Path, photo: &Path) -> Result<(bool, bool)> {
    let text = sidecar::read_text(path, sidecar::MAX_XMP_BYTES)?;
    let packet = Packet::parse(&text)?;
    let notes = Notes::read(&packet);
    let is_written = notes != Notes::default() && notes.owner.is_none_or(|owner| sidecar::has_extension(photo, &owner));
    Ok((sidecar::is_for_other_extension(&packet, path, photo), is_written))
}

/// Returns the sidecar with the preferred name, or else the first of `own`, or else a name for a new one.
fn select_target(photo: &Path, own: &[&Path], excluded: &[&Path], naming: Naming) -> PathBuf {
    let preferred = match naming {
        Naming::WithoutExtension if excluded.is_empty() => photo.with_extension("xmp"),
        _ => photo.with_added_extension("xmp"),
    };
    let existing = own.iter().find(|path| path.as_os_str().eq_ignore_ascii_case(&preferred)).or(own.first());
    existing.map_or(preferred, PathBuf::from)
}

/// Whether another file has the stem of `photo` and this `extension`.
fn has_sibling(photo: &Path, extension: &str) -> bool {
    let get_file_id = |path: &Path| fs::metadata(path).map(|stat| (stat.dev(), stat.ino())).ok();
    !extension.contains('/')
        && get_file_id(&photo.with_extension(extension)).is_some_and(|file_id| Some(file_id) != get_file_id(photo))
}

impl Plan {
    fn new(file: SidecarFile, edit: Edit) -> Self {
        // The user made the symbolic link, so its target is emptied instead.
        let is_link_deletion = matches!(edit, Edit::Delete) && file.get_path().is_symlink();
        Self { edit: if is_link_deletion { Edit::Write(contents::BLANK.into()) } else { edit }, file }
    }

    pub fn get_sidecar_path(&self) -> &Path {
        self.file.get_path()
    }

    pub fn get_outcome(&self) -> Outcome {
        match self.edit {
            Edit::None => Outcome::Unchanged,
            Edit::Write(_) if self.file.exists() => Outcome::Updated,
            Edit::Write(_) => Outcome::Created,
            Edit::Delete => Outcome::Removed,
        }
    }

    /// Changes the sidecar atomically. It fails and changes nothing if the sidecar was edited after planning.
    pub fn apply(self) -> Result<()> {
        match &self.edit {
            Edit::None => Ok(()),
            Edit::Write(text) => self.file.write(text),
            Edit::Delete => self.file.delete(),
        }
    }
}
