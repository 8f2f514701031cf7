//! Turns a file's metadata and findings into its row of the full-text index.

use std::path::Path;

use anyhow::Result;

use super::misreading::format_indexed_text;
use super::tokens::{fold_text, fold_whole_name};
use crate::database::{FILES_PER_TRANSACTION, FileText, Root, Store, TextColumn};

/// A token that no query has, so that a phrase does not continue from one item into the next.
const ITEM_SEPARATOR: &str = " ¶ ";
/// The attributes by which a plugin gives a location. `NAME_aliases` lists other names of each, separated by `|`.
const LOCATION_ATTRIBUTES: [&str; 4] = ["district", "city", "admin_region", "country"];

/// After this many files, the index is merged, since queries would otherwise walk the replaced rows too.
const MIN_MERGED_FILE_COUNT: usize = 10_000;

/// Indexes all queued files.
pub fn refresh_text_index(store: &Store) -> Result<()> {
    let roots = store.roots().list()?;
    let mut batch_count = 0;
    while store.search_text().is_refresh_due()? {
        store.search_text().refresh_batch(|text| format_columns(&text, &roots))?;
        batch_count += 1;
    }
    if batch_count * FILES_PER_TRANSACTION < MIN_MERGED_FILE_COUNT {
        return Ok(());
    }
    store.write(|| store.search_text().erase_stale_words())
}

fn format_columns(text: &FileText, roots: &[Root]) -> [String; TextColumn::COUNT] {
    let directory = text.path.parent().unwrap_or(&text.path);
    let root = roots.iter().map(|root| root.path.as_path()).find(|root| directory.starts_with(root));
    let fold_below = |ancestor: Option<&Path>| {
        let relative_path = ancestor.and_then(|ancestor| directory.strip_prefix(ancestor).ok());
        fold_text(&relative_path.unwrap_or(Path::new("")).to_string_lossy())
    };
    let is_location = |name: &str| LOCATION_ATTRIBUTES.contains(&name.trim_end_matches("_aliases"));
    [
        fold_items(&text.keywords),
        fold_items(&text.title),
        fold_items(&text.caption),
        fold_text(&text.path.file_name().unwrap_or_default().to_string_lossy()),
        fold_below(root),
        fold_below(root.and_then(Path::parent)),
        fold_items(text.camera.iter().chain(&text.lens)),
        list_location_names(text).join(" "),
        format_indexed_text(&text.text_lines),
        fold_items(text.attributes.iter().filter(|(name, _)| !is_location(name)).map(|(_, value)| value)),
    ]
}

fn fold_items<'a>(items: impl IntoIterator<Item = &'a String>) -> String {
    Vec::from_iter(items.into_iter().map(|item| fold_text(item))).join(ITEM_SEPARATOR)
}

/// A typed name replaces the plugin's names of the same level, unless it is one of them.
fn list_location_names(text: &FileText) -> Vec<String> {
    let list_names = |attribute: &str| -> Vec<String> {
        let values = text.attributes.iter().filter(|(name, _)| name.trim_end_matches("_aliases") == attribute);
        values.flat_map(|(_, value)| value.split('|')).map(fold_whole_name).collect()
    };
    let location = &text.typed_location;
    let typed_names = [&location.sublocation, &location.city, &location.admin_region, &location.country]
        .map(|name| name.as_deref().map(fold_whole_name));
    let mut levels = LOCATION_ATTRIBUTES.map(list_names);
    if typed_names[1].as_ref().is_some_and(|city| !levels[1].contains(city)) {
        // The district is one of another city.
        levels[0].clear();
    }
    for (names, typed_name) in levels.iter_mut().zip(typed_names) {
        if let Some(typed_name) = typed_name.filter(|name| !names.contains(name)) {
            *names = vec![typed_name];
        }
    }
    levels.concat()
}
