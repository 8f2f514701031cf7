//! Assigns a concept to each keyword. The result depends on which keywords exist, and not on their order.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail, ensure};
use photogloss_media::metadata::MAX_KEYWORD_LENGTH;

use super::concepts::fold_name;
use super::keyword_senses::{Sense, assign_senses};
use super::keywords::KeywordNode;
use super::{ConceptId, FileId, Keywords, PictureId, StateKey, normalize_name};

/// Starts the keys of `concept_name` that are keyword paths, and separates their names.
pub(super) const PATH_SEPARATOR: char = '|';

/// The key in `concept_name` that assigns the keywords which end in `path`.
pub(super) fn format_path_key(path: &[impl AsRef<str>]) -> Result<String> {
    path.iter().map(|name| Ok(format!("{PATH_SEPARATOR}{}", fold_name(name.as_ref())?))).collect()
}

/// Returns `name (qualifier)`, within the maximum length of a name.
pub(super) fn format_qualified_name(name: &str, qualifier: &str) -> String {
    let max_length = MAX_KEYWORD_LENGTH.saturating_sub(qualifier.chars().count() + " ()".len());
    format!("{} ({qualifier})", String::from_iter(name.chars().take(max_length)))
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Target {
    Existing(ConceptId),
    /// The concept that the bare word names.
    Word,
    /// A person or pet that has no concept yet.
    New(Sense),
}

/// The concept that a bare word names.
struct WordOwner {
    id: ConceptId,
    /// The key in `concept_name` through which it does so.
    key: String,
    /// The vocabulary's name and ancestors, if the word is a built-in concept's name and not only merged into one.
    lineage: Vec<String>,
}

impl Keywords<'_> {
    pub(super) fn assign_all_concepts(&self, moves_labels: bool) -> Result<()> {
        let words: Vec<String> = self.query_column("SELECT DISTINCT word FROM keyword_node", [])?;
        words.iter().try_for_each(|word| self.assign_concepts(word, moves_labels))
    }

    /// Assigns the keywords whose last name is `word`. With `moves_labels`, a user's label follows its photo's keyword.
    pub(super) fn assign_concepts(&self, word: &str, moves_labels: bool) -> Result<()> {
        let (mut nodes, owner) = (self.list_nodes("word = ?", [word])?, self.find_word_owner(word)?);
        let keywords: Vec<_> = nodes.iter().map(|node| (&node.path[..], node.role)).collect();
        let lineage = owner.as_ref().map_or(&[][..], |owner| &owner.lineage);
        // Until the vocabulary is installed, nothing tells `Pets|Dog` from `Pets|Daisy`.
        let has_vocabulary = self.state().get(StateKey::VocabularyHash)? != 0;
        let senses = if has_vocabulary { assign_senses(&keywords, lineage) } else { vec![None; nodes.len()] };
        let targets = self.select_targets(&nodes, &senses, owner.as_ref())?;
        if let Some(owner) = &owner {
            self.qualify_owner(owner, &nodes, &senses, &targets)?;
            nodes = self.list_nodes("word = ?", [word])?;
        }
        let mut moves = Vec::new();
        for (node, target) in nodes.iter().zip(&targets) {
            let concept = match target {
                Target::Existing(concept) => *concept,
                Target::New(sense) => self.create_individual(node, *sense)?,
                Target::Word => match self.find_word_owner(word)? {
                    Some(owner) => owner.id,
                    None => self.concepts().get_or_create(node.get_name())?,
                },
            };
            moves.extend((node.concept != Some(concept)).then_some((node, concept)));
        }
        self.move_nodes(&moves, moves_labels)
    }

    fn find_word_owner(&self, word: &str) -> Result<Option<WordOwner>> {
        let sql = "SELECT id, key, name, built_in, built_in_ancestors FROM concept_name JOIN concept ON id = concept_id
                   WHERE key IN (?1, ?2) ORDER BY key = ?1 LIMIT 1";
        let mut owners: Vec<_> = self.query_rows(sql, (word, format!("{PATH_SEPARATOR}{word}")), |row| {
            let (id, key, name, built_in, ancestors): (_, _, String, Option<String>, Option<String>) =
                row.try_into()?;
            let is_word = |name: &str| fold_name(name).is_ok_and(|key| key == word);
            let mut lineage = Vec::from_iter(built_in.filter(|built_in| is_word(built_in) || is_word(&name)));
            if let Some(ancestors) = ancestors.filter(|_| !lineage.is_empty()) {
                lineage.extend(serde_json::from_str::<Vec<String>>(&ancestors)?);
            }
            Ok(WordOwner { id, key, lineage })
        })?;
        Ok(owners.pop())
    }

    fn select_targets(
        &self,
        nodes: &[KeywordNode],
        senses: &[Option<Sense>],
        owner: Option<&WordOwner>,
    ) -> Result<Vec<Target>> {
        let is_built_in = owner.is_some_and(|owner| !owner.lineage.is_empty());
        let is_shared = is_built_in || BTreeSet::from_iter(senses.iter().flatten()).len() > 1;
        let mut targets = Vec::new();
        for (node, sense) in nodes.iter().zip(senses) {
            let mut keys = Vec::new();
            for start in 0..node.path.len() - 1 {
                keys.push(format_path_key(&node.path[start..])?);
            }
            let qualifier = sense.and_then(Sense::get_qualifier);
            keys.extend(qualifier.map(|text| fold_name(&format_qualified_name(node.get_name(), text))).transpose()?);
            let concept = keys.iter().find_map(|key| self.concepts().find_id_by_key(key).transpose()).transpose()?;
            targets.push(match (concept, sense) {
                (Some(concept), _) => Some(Target::Existing(concept)),
                (None, Some(sense)) if qualifier.is_some() && is_shared => Some(Target::New(*sense)),
                (None, sense) => sense.map(|_| Target::Word),
            });
        }
        // A keyword without context joins the others if they agree, unless the user has assigned it.
        let distinct_targets = BTreeSet::from_iter(targets.iter().flatten());
        let is_assigned = owner.is_some_and(|owner| owner.key.starts_with(PATH_SEPARATOR));
        let common_target = distinct_targets.first().filter(|_| distinct_targets.len() == 1 && !is_assigned);
        let complete_target = |(node, target): (&KeywordNode, &Option<Target>)| {
            let mut others = nodes.iter().zip(&targets).filter(|(_, target)| target.is_some());
            let is_same_thing = !is_built_in || others.any(|(other, _)| other.get_name() == node.get_name());
            target.as_ref().or(common_target.copied().filter(|_| is_same_thing)).cloned().unwrap_or(Target::Word)
        };
        Ok(nodes.iter().zip(&targets).map(complete_target).collect())
    }

    /// If all of the owner's keywords name one person or pet that now needs a qualified name, the owner is that
    /// individual. It takes the name, and keeps its labels and history.
    fn qualify_owner(
        &self,
        owner: &WordOwner,
        nodes: &[KeywordNode],
        senses: &[Option<Sense>],
        targets: &[Target],
    ) -> Result<()> {
        let owned_indices = Vec::from_iter((0..nodes.len()).filter(|&index| nodes[index].concept == Some(owner.id)));
        // A keyword without context does not make the owner an individual, but can show that a built-in one is in use.
        let has_context = owned_indices.iter().any(|&index| senses[index].is_some());
        let evidence = owned_indices.into_iter().filter(|&index| senses[index].is_some() || !owner.lineage.is_empty());
        let owned: BTreeMap<_, _> = evidence.map(|index| (&targets[index], &nodes[index])).collect();
        if let (true, 1, Some((Target::New(sense), node))) = (has_context, owned.len(), owned.first_key_value()) {
            let sql = "SELECT count(DISTINCT word) FROM keyword_node WHERE concept_id = ?";
            if owner.lineage.is_empty() || self.query_value::<i64>(sql, [owner.id])? == 1 {
                let name = format_qualified_name(node.get_name(), sense.get_qualifier().unwrap_or_default());
                return self.concepts().release_word(owner.id, &owner.key, &name, !owner.lineage.is_empty());
            }
        }
        // A keyword that was read before the vocabulary may have given the built-in concept a person's spelling.
        match owner.lineage.first() {
            Some(built_in) if targets.iter().any(|target| matches!(target, Target::New(_))) => {
                let sql = "UPDATE concept SET name = ?2 WHERE id = ?1 AND name != ?2 AND lower(name) = ?2";
                self.execute(sql, (owner.id, built_in)).map(drop)
            }
            _ => Ok(()),
        }
    }

    /// A keyword of a removed concept stays removed.
    fn create_individual(&self, node: &KeywordNode, sense: Sense) -> Result<ConceptId> {
        let name = format_qualified_name(node.get_name(), sense.get_qualifier().unwrap_or_default());
        if let Some(concept) = self.concepts().find_id(&name)? {
            return Ok(concept);
        }
        let concept = self.concepts().get_or_create(&name)?;
        let sql = "UPDATE concept SET removed = 1 WHERE id = ? AND (SELECT removed FROM concept WHERE id = ?)";
        self.execute(sql, (concept, node.concept)).map(|_| concept)
    }

    fn move_nodes(&self, moves: &[(&KeywordNode, ConceptId)], moves_labels: bool) -> Result<()> {
        for (node, concept) in moves {
            self.execute("UPDATE keyword_node SET concept_id = ? WHERE id = ?", (concept, node.id))?;
        }
        for (node, concept) in moves {
            // A new node belongs to one file, which the caller updates.
            let Some(old_concept) = node.concept else { continue };
            let sql = "SELECT id, picture_id FROM file_keyword CROSS JOIN file ON id = file_id WHERE node_id = ?";
            let files: Vec<(FileId, PictureId)> = self.query_rows(sql, [node.id], |row| Ok(row.try_into()?))?;
            for (file, picture) in files {
                self.update_labels(file)?;
                if moves_labels {
                    self.move_label(old_concept, *concept, picture)?;
                }
            }
        }
        Ok(())
    }

    /// The label stays if the picture still has a keyword for `source`, or has a label for `destination`.
    fn move_label(&self, source: ConceptId, destination: ConceptId, picture: PictureId) -> Result<()> {
        let sql = "INSERT INTO label (concept_id, picture_id, whole, yes_blocks, no_blocks, given_at)
                   SELECT ?2, ?3, whole, yes_blocks, no_blocks, given_at FROM label
                   WHERE concept_id = ?1 AND picture_id = ?3
                     AND NOT EXISTS (SELECT 1 FROM keyword WHERE concept_id = ?1 AND picture_id = ?3)
                   ON CONFLICT DO NOTHING";
        if self.execute(sql, (source, destination, picture))? > 0 {
            self.execute("DELETE FROM label WHERE concept_id = ? AND picture_id = ?", (source, picture))?;
        }
        Ok(())
    }

    /// Assigns the keywords that end in `keyword`, such as `Places|Turkey`, to the concept `name`, by default
    /// `Turkey (Places)`. If `keyword` is a concept that has only labels, those move instead. Returns that concept,
    /// and then those that had the keywords or labels.
    pub fn split(&self, keyword: &str, name: Option<&str>) -> Result<Vec<ConceptId>> {
        let path: Vec<String> = keyword.split(PATH_SEPARATOR).map(normalize_name).collect::<Result<_>>()?;
        let name = match (name, &path[..]) {
            (Some(name), _) => name.into(),
            (None, [.., heading, leaf]) => format_qualified_name(leaf, heading),
            (None, _) => bail!("`{keyword}` has no heading, so give its concept a name: concepts split KEYWORD NAME"),
        };
        let (key, word) = (format_path_key(&path)?, fold_name(&path[path.len() - 1])?);
        let is_match = |node: &KeywordNode| format_path_key(&node.path).is_ok_and(|path| path.ends_with(&key));
        let destination = self.concepts().get_or_restore(&name)?;
        let nodes = self.list_nodes("word = ?", [&word])?;
        let sources: Vec<_> = nodes.into_iter().filter(is_match).filter_map(|node| node.concept).collect();
        if !sources.is_empty() {
            self.execute("INSERT OR REPLACE INTO concept_name VALUES (?, ?)", (&key, destination))?;
            return self.assign_concepts(&word, true).map(|()| [vec![destination], sources].concat());
        }
        let source = self.concepts().find_id(keyword)?;
        let pictures: Vec<_> = self.query_column("SELECT picture_id FROM label WHERE concept_id = ?", [source])?;
        ensure!(!pictures.is_empty(), "no photo has the keyword or label `{keyword}`");
        for (source, picture) in source.into_iter().cycle().zip(pictures) {
            self.move_label(source, destination, picture)?;
        }
        Ok([destination].into_iter().chain(source).collect())
    }
}
