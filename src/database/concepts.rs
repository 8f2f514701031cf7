//! Concepts and their names.

use std::collections::HashMap;

use anyhow::{Context, Result, bail};
use caseless::Caseless;
use photogloss_media::metadata::MAX_KEYWORD_LENGTH;
use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ValueRef};
use unicode_normalization::UnicodeNormalization;

use super::keyword_concepts::format_qualified_name;
use super::keyword_senses::Sense;
use super::keywords::{KeywordNode, KeywordRole};
use super::{ConceptId, DescriptorId};

/// Whether a concept may annotate unlabelled photos.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Propagation {
    /// Training decides.
    #[default]
    Auto,
    On,
    Off,
}

impl Propagation {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::On => "on",
            Self::Off => "off",
        }
    }
}

impl std::str::FromStr for Propagation {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let value = [Self::Auto, Self::On, Self::Off].into_iter().find(|value| value.as_str() == text);
        value.with_context(|| format!("propagation is `{text}`; it must be on, off or auto"))
    }
}

impl FromSql for Propagation {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        value.as_str()?.parse().map_err(|_| FromSqlError::InvalidType)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Concept {
    pub id: ConceptId,
    pub name: String,
    /// Its name in the built-in vocabulary.
    pub built_in: Option<String>,
    /// The user created it with `concepts add`.
    pub added: bool,
    pub labelled: bool,
    pub propagation: Propagation,
    /// It occurs in keywords only as an inner node of a hierarchy, as `Places` in `Places|Switzerland`.
    pub is_heading: bool,
    /// The names above it in the user's keyword hierarchy, nearest first.
    pub ancestors: Vec<String>,
}

impl Concept {
    /// Whether the concept is added, labelled or not built in. Any other depends only on the vocabulary.
    pub fn is_user_defined(&self) -> bool {
        self.added || self.labelled || self.built_in.is_none()
    }
}

#[derive(Debug, serde::Serialize)]
pub struct ConceptSummary {
    pub name: String,
    pub annotated: i64,
    pub positives: i64,
    pub negatives: i64,
    pub iap: Option<f64>,
    pub state: String,
    pub reason: Option<String>,
    pub built_in: bool,
    pub parent: Option<String>,
    pub propagation: Propagation,
}

/// Returns the display form of `name`: NFC, with single spaces.
pub fn normalize_name(name: &str) -> Result<String> {
    let words = name
        .split(|character: char| character.is_whitespace() || character.is_control())
        .filter(|word| !word.is_empty());
    let name: String = words.collect::<Vec<_>>().join(" ").nfc().collect();
    let length = name.chars().count();
    match length {
        0 => bail!("a concept needs a name"),
        1..=MAX_KEYWORD_LENGTH => Ok(name),
        _ => bail!("concept name has {length} characters; the maximum is {MAX_KEYWORD_LENGTH}"),
    }
}

/// Returns the lookup key of `name`, which ignores letter case and Unicode normalisation.
pub(super) fn fold_name(name: &str) -> Result<String> {
    Ok(normalize_name(name)?.nfkd().default_case_fold().nfkc().collect())
}

define_part! {
    /// Concepts and their names.
    concepts -> Concepts
}

impl Concepts<'_> {
    /// The concept with this name, even if it was removed.
    pub fn find_id(&self, name: &str) -> Result<Option<ConceptId>> {
        self.find_id_by_key(&fold_name(name)?)
    }

    pub(super) fn find_id_by_key(&self, key: &str) -> Result<Option<ConceptId>> {
        self.query_optional("SELECT concept_id FROM concept_name WHERE key = ?", [key])
    }

    pub fn get_by_name(&self, name: &str) -> Result<Concept> {
        if let Some(concept) = self.select("id = ?", self.find_id(name)?)?.pop() {
            return Ok(concept);
        }
        match &self.list_namesakes(name)?[..] {
            [] => bail!("there is no concept `{name}`; `photogloss concepts add` makes one"),
            names => bail!("there is no concept `{name}`; use `{}`", names.join("` or `")),
        }
    }

    /// Returns the concept if it can have a model.
    pub fn find_trainable(&self, name: &str) -> Result<Option<Concept>> {
        Ok(self
            .select("id = ?1 AND NOT EXISTS (SELECT 1 FROM tag_concept t WHERE t.id = ?1)", self.find_id(name)?)?
            .pop())
    }

    /// Every concept that can have a model: it is not removed, a person, or only a plugin's tag.
    pub fn list(&self) -> Result<Vec<Concept>> {
        self.select(
            "? IS NULL AND id NOT IN tag_concept AND NOT EXISTS (SELECT 1 FROM person WHERE concept_id = concept.id)",
            None,
        )
    }

    /// Every current and former name, case-folded, of the concepts that are not removed.
    pub fn list_name_keys(&self) -> Result<Vec<(String, ConceptId)>> {
        let sql =
            "SELECT key, id FROM concept_name JOIN concept ON id = concept_id WHERE NOT removed AND key NOT LIKE '|%'";
        self.query_rows(sql, [], |row| Ok(row.try_into()?))
    }

    pub fn find_by_id(&self, concept: ConceptId) -> Result<Option<Concept>> {
        Ok(self.select("id = ?", Some(concept))?.pop())
    }

    /// The other concepts that are called `name` with a qualifier, as `Rose (People)`.
    pub fn list_namesakes(&self, name: &str) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for qualifier in Sense::INDIVIDUALS.into_iter().filter_map(Sense::get_qualifier) {
            let sql = "SELECT name FROM concept WHERE id = ? AND id IS NOT ? AND NOT removed";
            let ids = (self.find_id(&format_qualified_name(name, qualifier))?, self.find_id(name)?);
            names.extend(self.query_optional::<String>(sql, ids)?);
        }
        Ok(names)
    }

    fn select(&self, condition: &str, id: Option<ConceptId>) -> Result<Vec<Concept>> {
        let mut nodes_by_concept: HashMap<Option<ConceptId>, Vec<KeywordNode>> = HashMap::new();
        let node_condition = if id.is_some() { "concept_id = ?" } else { "? IS NULL" };
        for node in self.keywords().list_nodes(node_condition, [id])? {
            nodes_by_concept.entry(node.concept).or_default().push(node);
        }
        let sql = format!(
            "SELECT id, name, built_in, added,
                    EXISTS (SELECT 1 FROM label WHERE concept_id = id) OR EXISTS (SELECT 1 FROM keyword WHERE concept_id = id),
                    propagation
             FROM concept WHERE NOT removed AND {condition} ORDER BY name");
        self.query_rows(&sql, [id], |row| {
            let (id, name, built_in, added, labelled, propagation) = row.try_into()?;
            let nodes = nodes_by_concept.remove(&Some(id)).unwrap_or_default();
            let is_heading = !nodes.is_empty() && nodes.iter().all(|node| node.role == KeywordRole::Heading);
            let path = nodes.into_iter().map(|node| node.path).find(|path| path.len() > 1).unwrap_or_default();
            let ancestors = path.into_iter().rev().skip(1).collect();
            Ok(Concept { id, name, built_in, added, labelled, propagation, is_heading, ancestors })
        })
    }

    /// Does not restore a removed concept.
    pub fn get_or_create(&self, name: &str) -> Result<ConceptId> {
        if let Some(concept) = self.find_id(name)? {
            return Ok(concept);
        }
        let concept =
            self.query_value("INSERT INTO concept (name) VALUES (?) RETURNING id", [normalize_name(name)?])?;
        self.execute("INSERT INTO concept_name VALUES (?, ?)", (fold_name(name)?, concept))?;
        Ok(concept)
    }

    /// Like [`Self::get_or_create`], but also restores a removed concept.
    pub fn get_or_restore(&self, name: &str) -> Result<ConceptId> {
        let concept = self.get_or_create(name)?;
        self.execute("UPDATE concept SET removed = 0 WHERE id = ? AND removed", [concept])?;
        Ok(concept)
    }

    /// Deletes concepts that were created implicitly and no longer have a label, keyword or tag, unless the user
    /// has changed them.
    pub fn delete_unused(&self) -> Result<()> {
        let unused_sql = "SELECT id FROM concept c WHERE built_in IS NULL AND NOT added AND NOT removed
                        AND propagation = 'auto'
                        AND NOT EXISTS (SELECT 1 FROM keyword_node WHERE concept_id = c.id)
                        AND NOT EXISTS (SELECT 1 FROM label WHERE concept_id = c.id)
                        AND NOT EXISTS (SELECT 1 FROM keyword WHERE concept_id = c.id)
                        AND NOT EXISTS (SELECT 1 FROM finding WHERE concept_id = c.id)
                        AND NOT EXISTS (SELECT 1 FROM person WHERE concept_id = c.id)
                        AND id NOT IN (SELECT concept_id FROM concept_name GROUP BY 1 HAVING count(*) > 1)
                        AND NOT EXISTS (SELECT 1 FROM file WHERE pending > 0 AND online)";
        self.write(|| {
            for concept in self.query_column::<ConceptId, Vec<_>>(unused_sql, [])? {
                self.models().delete(concept)?;
                self.execute("DELETE FROM concept WHERE id = ?", [concept])?;
            }
            let sql = "SELECT concept_id FROM model WHERE concept_id IN tag_concept";
            self.query_column::<_, Vec<_>>(sql, [])?
                .into_iter()
                .try_for_each(|concept| self.models().delete(concept))?;
            self.execute("DELETE FROM name_vector WHERE name NOT IN (SELECT name FROM concept)", []).map(drop)
        })
    }

    pub fn get_name_vector(&self, descriptor: DescriptorId, name: &str) -> Result<Option<Vec<f32>>> {
        let sql = "SELECT vector FROM name_vector WHERE descriptor_id = ? AND name = ?";
        let bytes: Option<Vec<u8>> = self.query_optional(sql, (descriptor, name))?;
        Ok(bytes.map(|bytes| postcard::from_bytes(&bytes)).transpose()?)
    }

    pub fn set_name_vector(&self, descriptor: DescriptorId, name: &str, vector: &[f32]) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO name_vector SELECT id, ?, ? FROM descriptor WHERE id = ?";
        self.execute(sql, (name, postcard::to_stdvec(vector)?, descriptor)).map(drop)
    }

    /// User-defined concepts first, then by descending annotation count.
    pub fn list_summaries(&self) -> Result<Vec<ConceptSummary>> {
        self.query_rows(
            "SELECT name, (SELECT count(*) FROM annotation WHERE concept_id = c.id), positives, negatives, iap, state,
                    reason, v.built_in, parent, v.propagation
             FROM concepts v JOIN concept c USING (name)
             ORDER BY v.built_in AND positives + negatives = 0, 2 DESC, name",
            [],
            |row| {
                let (name, annotated, positives, negatives, iap, state, reason, built_in, parent, propagation) =
                    row.try_into()?;
                Ok(ConceptSummary {
                    name,
                    annotated,
                    positives,
                    negatives,
                    iap,
                    state,
                    reason,
                    built_in,
                    parent,
                    propagation,
                })
            },
        )
    }
}
