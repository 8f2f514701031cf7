//! Erases all faces and names from the database and the backups.

use std::collections::HashSet;

use anyhow::Result;

use super::lock_people;
use crate::config::Config;
use crate::database::{SavedSearch, Store};
use crate::labels::backup;
use crate::labels::spreadsheet::Sheet;

/// The saved searches whose name or query has a word of one of `names`.
pub fn list_naming_searches(searches: Vec<SavedSearch>, names: &[String]) -> Vec<SavedSearch> {
    let pad_words = |text: &str| {
        format!(" {} ", text.to_lowercase().replace(|character: char| !character.is_alphanumeric(), " ").trim())
    };
    let bare_names = Vec::from_iter(names.iter().map(|name| pad_words(name.split(" (").next().unwrap_or(name))));
    let has_name = |search: &SavedSearch| {
        bare_names.iter().any(|name| pad_words(&format!("{} {}", search.name, search.query)).contains(name))
    };
    searches.into_iter().filter(has_name).collect()
}

/// The caller updates the sidecars, and then vacuums the database.
pub fn erase_people(config: &Config, store: &Store) -> Result<()> {
    let _lock = lock_people(config)?;
    let names = store.people().list_names()?;
    // Earlier backups may have people under former names, and people who are gone.
    let erase_from_sheet = |sheet: &mut Sheet| {
        let face_rows = sheet.labels.iter().filter(|row| row.face.is_some());
        let sheet_names: HashSet<String> = face_rows.map(|row| row.concept.clone()).collect();
        let is_person = |name: &str| {
            let concept = store.concepts().find_id(name).ok().flatten();
            sheet_names.contains(name)
                || concept.is_some_and(|concept| matches!(store.people().find_by_concept(concept), Ok(Some(_))))
        };
        sheet.labels.retain(|row| !is_person(&row.concept));
        sheet.concepts.retain(|changes| !is_person(&changes.name));
        let searches =
            list_naming_searches(sheet.searches.clone(), &Vec::from_iter(names.iter().chain(&sheet_names).cloned()));
        sheet.searches.retain(|search| !searches.iter().any(|other| other.name == search.name));
    };
    // This comes first, while the names can still be looked up.
    backup::rewrite_backups(config, erase_from_sheet)?;
    store.write_durably(|| {
        let searches = list_naming_searches(store.saved_searches().list()?, &names);
        searches.iter().try_for_each(|search| store.saved_searches().delete(&search.name))?;
        store.people().erase_all(&config.people.descriptor)
    })?;
    backup::refresh_backup(config, store)
}
