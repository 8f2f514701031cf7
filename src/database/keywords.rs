//! Stores the keywords of files, each with its path in the user's hierarchy.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use rusqlite::{Params, Row};
use serde::{Deserialize, Serialize};

use super::concepts::fold_name;
use super::keyword_senses::is_person_name;
use super::{ConceptId, FileId, KeywordNodeId, PictureId, normalize_name, to_json};

/// Deeper levels are stored as flat keywords, since storage grows with the square of the depth.
const MAX_PATH_LENGTH: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum KeywordRole {
    Leaf,
    /// An inner level of a hierarchy.
    Heading,
    /// The name of a face or pet region that no hierarchy of its file has.
    Region,
}

/// One of the library's distinct keywords.
pub(super) struct KeywordNode {
    pub id: KeywordNodeId,
    /// From the root to this level. It is never empty.
    pub path: Vec<String>,
    pub role: KeywordRole,
    pub concept: Option<ConceptId>,
}

impl KeywordNode {
    pub fn get_name(&self) -> &str {
        &self.path[self.path.len() - 1]
    }
}

/// A file's keywords, each with the mask of the blocks that its regions cover.
pub struct FileKeywords(BTreeMap<(Vec<String>, KeywordRole), u16>);

impl FileKeywords {
    /// Every level of a hierarchy is a keyword, so a child implies its parents.
    pub fn new(paths: &[Vec<String>], regions: impl IntoIterator<Item = (String, u16)>) -> Self {
        let mut roles = BTreeMap::new();
        for path in paths {
            let names: Vec<String> = path.iter().filter_map(|name| normalize_name(name).ok()).collect();
            for index in 0..names.len() {
                let start = if index < MAX_PATH_LENGTH { 0 } else { index };
                let role = roles.entry(names[start..=index].to_vec()).or_insert(KeywordRole::Leaf);
                if index + 1 < names.len() {
                    *role = KeywordRole::Heading;
                }
            }
        }
        let mut region_blocks: HashMap<String, (String, u16)> = HashMap::new();
        for (name, blocks) in regions {
            if let (Ok(word), Ok(name)) = (fold_name(&name), normalize_name(&name)) {
                region_blocks.entry(word).or_insert((name, 0)).1 |= blocks;
            }
        }
        let (mut keywords, mut unmatched_regions) = (BTreeMap::new(), region_blocks.clone());
        for (path, role) in roles {
            let word = fold_name(&path[path.len() - 1]).unwrap_or_default();
            let blocks = region_blocks.get(&word).map(|(_, blocks)| *blocks);
            // A region takes the context of a hierarchy, and replaces a flat keyword, which has none.
            if blocks.is_none() || path.len() > 1 || role == KeywordRole::Heading {
                unmatched_regions.remove(&word);
                keywords.insert((path, role), blocks.unwrap_or(0));
            }
        }
        let regions = unmatched_regions.into_values();
        keywords.extend(regions.map(|(name, blocks)| ((vec![name], KeywordRole::Region), blocks)));
        Self(keywords)
    }
}

const NODE_COLUMNS: &str = "id, path, json_quote(role), concept_id";

fn read_node(row: &Row) -> Result<KeywordNode> {
    Ok(KeywordNode {
        id: row.get(0)?,
        path: serde_json::from_str(row.get_ref(1)?.as_str()?)?,
        role: serde_json::from_str(row.get_ref(2)?.as_str()?)?,
        concept: row.get(3)?,
    })
}

define_part! {
    /// The keywords of files, and the concepts that they label.
    keywords -> Keywords
}

impl Keywords<'_> {
    /// Replaces the file's keywords. Writes nothing if they are unchanged.
    pub(super) fn replace(&self, file: FileId, keywords: &FileKeywords) -> Result<()> {
        for word in self.link_nodes(file, keywords)? {
            self.assign_concepts(&word, true)?;
        }
        self.update_labels(file)
    }

    /// Replaces the file's rows in `file_keyword`. Returns the words of the nodes that it had to create.
    fn link_nodes(&self, file: FileId, keywords: &FileKeywords) -> Result<BTreeSet<String>> {
        let sql = "SELECT node_id, yes_blocks FROM file_keyword WHERE file_id = ?";
        let mut old_links: HashMap<KeywordNodeId, u16> = self.query_rows(sql, [file], |row| Ok(row.try_into()?))?;
        let mut new_words = BTreeSet::new();
        for ((path, role), blocks) in &keywords.0 {
            let (path_json, role) = (to_json(path), to_json(role));
            let sql = "SELECT id FROM keyword_node WHERE path = ? AND role = ? ->> '$'";
            let node = match self.query_optional(sql, (&path_json, &role))? {
                Some(node) => node,
                None => {
                    let word = fold_name(&path[path.len() - 1])?;
                    new_words.insert(word.clone());
                    let sql = "INSERT INTO keyword_node (path, role, word) VALUES (?, ? ->> '$', ?) RETURNING id";
                    self.query_value(sql, (path_json, role, word))?
                }
            };
            if old_links.remove(&node) != Some(*blocks) {
                let sql = "INSERT INTO file_keyword VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET yes_blocks = ?3";
                self.execute(sql, (node, file, blocks))?;
            }
        }
        for node in old_links.into_keys() {
            self.execute("DELETE FROM file_keyword WHERE node_id = ? AND file_id = ?", (node, file))?;
        }
        Ok(new_words)
    }

    /// Derives the file's rows in `keyword` from its nodes. Writes nothing if they are unchanged.
    pub(super) fn update_labels(&self, file: FileId) -> Result<()> {
        let sql = format!(
            "SELECT {NODE_COLUMNS}, yes_blocks, (SELECT picture_id FROM file WHERE id = ?1)
             FROM file_keyword CROSS JOIN keyword_node ON id = node_id WHERE file_id = ?1 AND concept_id IS NOT NULL"
        );
        let links: Vec<(KeywordNode, u16, PictureId)> =
            self.query_rows(&sql, [file], |row| Ok((read_node(row)?, row.get(4)?, row.get(5)?)))?;
        let mut new_rows: BTreeMap<Option<ConceptId>, (PictureId, u16, bool)> = BTreeMap::new();
        for (node, blocks, picture) in links {
            let row = new_rows.entry(node.concept).or_insert((picture, 0, false));
            row.1 |= blocks;
            row.2 |= is_person_name(&node.path, node.role);
        }
        let stored_rows: BTreeMap<_, _> = self.query_rows(
            "SELECT concept_id, picture_id, yes_blocks, personal FROM keyword WHERE file_id = ?",
            [file],
            |row| Ok((row.get(0)?, (row.get(1)?, row.get(2)?, row.get(3)?))),
        )?;
        if stored_rows != new_rows {
            self.execute("DELETE FROM keyword WHERE file_id = ?", [file])?;
            for (concept, (picture, blocks, personal)) in new_rows {
                self.execute("INSERT INTO keyword VALUES (?, ?, ?, ?, ?)", (concept, picture, file, blocks, personal))?;
            }
        }
        Ok(())
    }

    /// The nodes that match the SQL `condition`, in an order that does not depend on the order of indexing.
    pub(super) fn list_nodes(&self, condition: &str, params: impl Params) -> Result<Vec<KeywordNode>> {
        let sql = format!("SELECT {NODE_COLUMNS} FROM keyword_node WHERE {condition} ORDER BY path, role");
        self.query_rows(&sql, params, read_node)
    }

    /// Whether a keyword called `name` labels `concept` in any hierarchy.
    pub fn is_keyword_of(&self, name: &str, concept: ConceptId) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT 1 FROM keyword_node WHERE word = ? AND concept_id = ?)";
        self.query_value(sql, (fold_name(name)?, concept))
    }

    /// Completes the migration to format 6 without reading a file. Each keyword keeps the concept that it had.
    pub(super) fn create_nodes_for_stored_keywords(&self) -> Result<()> {
        for file in self.query_column::<FileId, Vec<_>>("SELECT DISTINCT file_id FROM keyword", [])? {
            let paths: String = self.query_value("SELECT coalesce(keywords, '[]') FROM file WHERE id = ?", [file])?;
            let paths: Vec<Vec<String>> = serde_json::from_str(&paths)?;
            // The names of regions were not stored, so the concept's name stands in unless a keyword has it too.
            let sql = "SELECT id, coalesce(upper(substr(built_in, 1, 1)) || substr(built_in, 2), name), yes_blocks
                       FROM keyword JOIN concept ON id = concept_id WHERE file_id = ? AND yes_blocks";
            let regions: Vec<_> = self.query_rows(sql, [file], |row| {
                let (concept, name, blocks): (ConceptId, String, u16) = row.try_into()?;
                let is_concept_name =
                    |name: &&String| self.concepts().find_id(name).is_ok_and(|id| id == Some(concept));
                Ok((paths.iter().flatten().find(is_concept_name).cloned().unwrap_or(name), blocks))
            })?;
            self.link_nodes(file, &FileKeywords::new(&paths, regions))?;
        }
        let sql = "UPDATE keyword_node SET concept_id = (SELECT concept_id FROM concept_name WHERE key = word)";
        self.execute(sql, []).map(drop)
    }
}
