//! Ties concepts to the words of the built-in vocabulary.

use std::collections::HashMap;

use anyhow::Result;

use super::concepts::fold_name;
use super::keyword_concepts::format_path_key;
use super::{ConceptId, Concepts, StateKey, normalize_name, to_json};
use crate::platform::hashing::compute_fingerprint;

impl Concepts<'_> {
    /// Makes `words`, each a name with its parent's name, the built-in concepts, and refreshes the hierarchy.
    pub fn install_vocabulary(&self, words: &[(&str, Option<&str>)]) -> Result<()> {
        if self.state().get(StateKey::VocabularyHash)? == compute_fingerprint(&words) {
            return self.hierarchy().refresh();
        }
        let parents: HashMap<&str, Option<&str>> = words.iter().copied().collect();
        self.write(|| {
            let sql = "UPDATE concept SET built_in = NULL WHERE built_in NOT IN (SELECT value ->> 0 FROM json_each(?))";
            self.execute(sql, [to_json(&words)])?;
            for &(name, parent) in words {
                let ancestors = std::iter::successors(parent, |ancestor| *parents.get(ancestor)?).take(words.len());
                self.install_word(name, &to_json(&Vec::from_iter(ancestors)))?;
            }
            self.state().set(StateKey::VocabularyHash, compute_fingerprint(&words))?;
            self.state().set(StateKey::HasStaleHierarchy, 1)?;
            self.hierarchy().refresh()
        })
    }

    /// A word that the user has merged into another built-in concept stays merged.
    fn install_word(&self, word: &str, ancestors_json: &str) -> Result<()> {
        let sql = "SELECT id, name FROM concept_name JOIN concept ON id = concept_id
                   WHERE key = ? AND built_in_ancestors IS NULL";
        let key = fold_name(word)?;
        let user_concepts: Vec<(ConceptId, String)> = self.query_rows(sql, [&key], |row| Ok(row.try_into()?))?;
        for (concept, name) in user_concepts {
            // A user who renamed the keyword `beagle` to `Snoopy` does not expect Snoopy on every beagle.
            if fold_name(&name)? != key {
                self.replace_key(concept, &key, &format_path_key(&[word])?, word)?;
            }
        }
        let sql = "UPDATE concept SET built_in = ?2, built_in_ancestors = ?3
                   WHERE id = ?1 AND (built_in IS NULL OR built_in = ?2 AND built_in_ancestors IS NOT ?3)
                     AND NOT EXISTS (SELECT 1 FROM concept WHERE built_in = ?2 AND id != ?1)";
        self.execute(sql, (self.get_or_create(word)?, word, ancestors_json)).map(drop)
    }

    /// Makes `concept` give up `key` for `qualified_name`. With `is_built_in_word`, a new concept becomes the built-in.
    pub(super) fn release_word(
        &self,
        concept: ConceptId,
        key: &str,
        qualified_name: &str,
        is_built_in_word: bool,
    ) -> Result<()> {
        let sql = "SELECT name, built_in, built_in_ancestors FROM concept WHERE id = ?";
        let (name, built_in, ancestors): (String, Option<String>, Option<String>) =
            self.query_rows::<_, Vec<_>>(sql, [concept], |row| Ok(row.try_into()?))?.remove(0);
        if fold_name(&name)? == key {
            self.execute("UPDATE concept SET name = ? WHERE id = ?", (normalize_name(qualified_name)?, concept))?;
        }
        self.replace_key(concept, key, &fold_name(qualified_name)?, qualified_name)?;
        if let Some(built_in) = built_in.filter(|_| is_built_in_word) {
            self.models().delete(concept)?;
            self.execute("UPDATE concept SET built_in = NULL, built_in_ancestors = NULL WHERE id = ?", [concept])?;
            self.execute(
                "DELETE FROM concept_name WHERE key = ? AND concept_id = ?",
                (fold_name(&built_in)?, concept),
            )?;
            self.install_word(&built_in, &ancestors.unwrap_or_else(|| "[]".into()))?;
        }
        self.findings().reassign_tags(concept)
    }

    /// `new_name` replaces the name of a merged concept that had `old_key`.
    fn replace_key(&self, concept: ConceptId, old_key: &str, new_key: &str, new_name: &str) -> Result<()> {
        self.execute("DELETE FROM concept_name WHERE key = ?", [old_key])?;
        self.execute("INSERT OR IGNORE INTO concept_name VALUES (?, ?)", (new_key, concept))?;
        self.merges().replace_key(concept, old_key, new_key, new_name)
    }
}
