//! Finds the photos of a label CSV, and stores its rows: all of them or none.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, anyhow};
use photogloss_sdk::Rect;

use super::content_key::ContentKey;
use super::spreadsheet::{LabelRow, Sheet};
use crate::config::Config;
use crate::database::{LabelValue, PersonId, PictureId, Store};
use crate::indexing::finder::PhotoFinder;
use crate::platform::path_text::path_from_text;
use crate::platform::paths::resolve_real_path;

pub struct ImportOptions<'a> {
    /// A relative path starts here or, if no photo is there, at the current directory.
    pub base_directory: &'a Path,
    pub skip_missing: bool,
}

#[derive(Default)]
pub struct ImportReport {
    pub label_count: usize,
    /// Why each photo that was left out could not be found.
    pub skipped: Vec<Error>,
    /// The paths of the photos that are not in the library. Their labels are stored by content.
    pub absent_paths: Vec<String>,
}

enum Target {
    Picture(PictureId),
    Absent,
    Skipped,
}

/// A backup leaves removed concepts removed. A label from any other sheet brings its concept back.
pub fn import_sheet(config: &Config, store: &Store, sheet: &Sheet, options: &ImportOptions) -> Result<ImportReport> {
    let (mut finder, mut report, mut targets) =
        (PhotoFinder::new(store, config), ImportReport::default(), HashMap::new());
    for row in &sheet.labels {
        if targets.contains_key(&(&row.path, &row.key)) {
            continue;
        }
        let mut find_by_path = || finder.find_picture(&resolve_path(&row.path, options.base_directory));
        let found = match &row.key {
            Some(key) => find_by_key(store, key, || (!row.path.is_empty()).then(find_by_path)),
            None => find_by_path().map(Target::Picture),
        };
        let target = match found.with_context(|| format!("line {}", row.line)) {
            Err(error) if (options.skip_missing || sheet.is_backup) && !error.is::<rusqlite::Error>() => {
                report.skipped.push(error);
                Target::Skipped
            }
            target => target?,
        };
        report
            .absent_paths
            .extend((matches!(target, Target::Absent) && !row.path.is_empty()).then(|| row.path.clone()));
        targets.insert((&row.path, &row.key), target);
    }
    if !report.skipped.is_empty() && report.skipped.len() == targets.len() {
        return Err(anyhow!("none of its photos was found: {:#}", report.skipped[0]));
    }
    crate::models::vocabulary::install_vocabulary(config, store)?;
    store.write_durably(|| {
        sheet.concepts.iter().try_for_each(|changes| store.backups().restore_concept(changes))?;
        sheet.searches.iter().try_for_each(|search| store.saved_searches().set(search))?;
        // Keywords move first, since they would take the restored labels along.
        store.hierarchy().refresh()?;
        let (mut pictures, mut unnamed_people) = (HashMap::new(), HashMap::new());
        for row in &sheet.labels {
            let picture = match (&targets[&(&row.path, &row.key)], &row.key) {
                (Target::Picture(picture), _) => *picture,
                (Target::Absent, Some(key)) => {
                    let last_path = Some(row.path.as_str()).filter(|path| !path.is_empty());
                    store.pictures().create_absent(&key.pixel_hash, &key.file_hashes, last_path)?
                }
                _ => continue,
            };
            if row.is_unstacked {
                store.stacks().set_unstacked(&[picture], true)?;
                continue;
            }
            match row.face.filter(|_| row.present) {
                Some(rect) => store_face_label(store, row, (picture, rect), &mut unnamed_people)?,
                None => store_label(store, sheet, row, picture)?,
            }
            pictures.extend(row.key.as_ref().map(|key| (key.pixel_hash, picture)));
            report.label_count += 1;
        }
        sheet.concepts.iter().try_for_each(|changes| store.backups().restore_merges(changes, &pictures))?;
        store.hierarchy().refresh()?;
        Ok(report)
    })
}

/// `unnamed_people` maps each `#ID` of the sheet to a person of this database.
fn store_face_label<'a>(
    store: &Store,
    row: &'a LabelRow,
    (picture, rect): (PictureId, Rect),
    unnamed_people: &mut HashMap<&'a str, PersonId>,
) -> Result<()> {
    let people = store.people();
    let person = if row.concept.strip_prefix('#').is_some_and(|id| id.parse::<i64>().is_ok()) {
        // Importing a sheet again must not take a name away, or create the person twice.
        let answered = store.face_labels().find_person(picture, rect)?;
        if answered.map(|person| people.get(person)).transpose()?.is_some_and(|person| person.concept.is_some()) {
            return Ok(());
        }
        let person =
            unnamed_people.get(row.concept.as_str()).copied().or(answered).map_or_else(|| people.create(), Ok)?;
        *unnamed_people.entry(&row.concept).or_insert(person)
    } else {
        let concept = store.concepts().get_or_create(&people.qualify_name(&row.concept)?)?;
        let create_person = || people.create().and_then(|person| people.set_concept(person, concept).map(|()| person));
        people.find_by_concept(concept)?.map_or_else(create_person, Ok)?
    };
    store.face_labels().set(picture, rect, person)?;
    if row.is_person_hidden { people.set_hidden(person, true) } else { Ok(()) }
}

fn store_label(store: &Store, sheet: &Sheet, row: &LabelRow, picture: PictureId) -> Result<()> {
    let concept = if sheet.is_backup {
        store.concepts().get_or_create(&row.concept)?
    } else {
        store.concepts().get_or_restore(&row.concept)?
    };
    store.labels().set(
        concept,
        picture,
        if row.present { LabelValue::Yes } else { LabelValue::No },
        row.block.map_or(0, |block| 1 << block),
    )?;
    // A backup from database format 2 has no rows for concepts.
    if row.is_concept_removed && sheet.concepts.is_empty() {
        store.concepts().remove(&row.concept).map(drop)
    } else {
        Ok(())
    }
}

/// The photo at the row's path counts only if it resembles `key`: another may have taken that path.
fn find_by_key(
    store: &Store,
    key: &ContentKey,
    find_by_path: impl FnOnce() -> Option<Result<PictureId>>,
) -> Result<Target> {
    if let Some((picture, true)) = store.pictures().find_by_hashes(Some(&key.pixel_hash), &key.file_hashes)? {
        return Ok(Target::Picture(picture));
    }
    Ok(match find_by_path() {
        Some(Ok(picture))
            if store.pictures().has_file(picture)? && ContentKey::read(store, picture)?.resembles(key) =>
        {
            Target::Picture(picture)
        }
        Some(Err(error)) if error.is::<rusqlite::Error>() => return Err(error),
        _ => Target::Absent,
    })
}

/// Spaces around a path are padding, unless a file is really named so.
fn resolve_path(text: &str, base_directory: &Path) -> PathBuf {
    let [exact, trimmed] = [text, text.trim()].map(|text| path_from_text(&shellexpand::tilde(text)));
    let fallback = base_directory.join(&trimmed);
    let candidates = [base_directory.join(&exact), exact, fallback.clone(), trimmed];
    candidates.into_iter().find(|path| resolve_real_path(path).is_ok_and(|path| path.exists())).unwrap_or(fallback)
}
