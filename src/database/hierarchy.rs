//! The hierarchy of concepts: the vocabulary's for built-in concepts, and else that of the user's keywords.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;

use super::concepts::fold_name;
use super::keywords::KeywordRole;
use super::{ConceptId, PictureId, StateKey, to_json};

/// Each concept and ancestor, with their distance and whether a label implies the ancestor.
type Closure = BTreeMap<(ConceptId, ConceptId), (i64, bool)>;

/// Bounds the closure, since keywords can chain concepts to any length.
const MAX_ANCESTOR_COUNT: usize = 32;

/// Adds the edge unless `concept` has a parent already, or the edge would close a cycle.
fn add_parent(parents: &mut HashMap<ConceptId, ConceptId>, concept: ConceptId, parent: ConceptId) {
    let mut lineage = std::iter::successors(Some(parent), |ancestor| parents.get(ancestor).copied());
    if !parents.contains_key(&concept) && !lineage.any(|ancestor| ancestor == concept) {
        parents.insert(concept, parent);
    }
}

define_part! {
    /// The hierarchy of concepts.
    hierarchy -> Hierarchy
}

impl Hierarchy<'_> {
    /// Brings the keywords' concepts, the hierarchy and the annotations that follow from it up to date.
    pub fn refresh(&self) -> Result<()> {
        if self.state().get(StateKey::HasStaleHierarchy)? == 0 {
            return Ok(());
        }
        self.write(|| {
            self.keywords().assign_all_concepts(true)?;
            self.store_closure(&self.compute_closure()?)?;
            self.state().set(StateKey::HasStaleHierarchy, 0)
        })
    }

    fn compute_parents(&self) -> Result<HashMap<ConceptId, ConceptId>> {
        let concepts_by_key: HashMap<String, ConceptId> =
            self.query_rows("SELECT key, concept_id FROM concept_name", [], |row| Ok(row.try_into()?))?;
        let sql = "SELECT id, built_in_ancestors FROM concept WHERE built_in IS NOT NULL ORDER BY built_in";
        let built_in: Vec<(ConceptId, String)> = self.query_rows(sql, [], |row| Ok(row.try_into()?))?;
        let mut parents = HashMap::new();
        for (concept, ancestors) in &built_in {
            // The nearest ancestor may have been merged into the concept or into one of its descendants.
            for name in serde_json::from_str::<Vec<String>>(ancestors)? {
                if let Some(&parent) = concepts_by_key.get(&fold_name(&name)?) {
                    add_parent(&mut parents, *concept, parent);
                }
            }
        }
        let built_in = BTreeSet::from_iter(built_in.into_iter().map(|(concept, _)| concept));
        let nodes = self.keywords().list_nodes("concept_id IS NOT NULL", [])?;
        let headings = nodes.iter().filter(|node| node.role == KeywordRole::Heading);
        let headings: HashMap<_, _> = headings.filter_map(|node| Some((&node.path[..], node.concept?))).collect();
        for node in &nodes {
            let concept = node.concept.filter(|concept| !built_in.contains(concept));
            if let Some((concept, &parent)) = concept.zip(headings.get(&node.path[..node.path.len() - 1])) {
                add_parent(&mut parents, concept, parent);
            }
        }
        Ok(parents)
    }

    fn compute_closure(&self) -> Result<Closure> {
        let sql = "SELECT id, built_in IS NOT NULL, propagation != 'off' FROM concept WHERE NOT removed";
        let concepts: HashMap<ConceptId, (bool, bool)> =
            self.query_rows(sql, [], |row| Ok((row.get(0)?, (row.get(1)?, row.get(2)?))))?;
        let (parents, mut closure) = (self.compute_parents()?, Closure::new());
        for (concept, (is_built_in, _)) in &concepts {
            let ancestors = std::iter::successors(parents.get(concept), |ancestor| parents.get(ancestor));
            let ancestors = ancestors.take(MAX_ANCESTOR_COUNT).filter_map(|id| concepts.get_key_value(id));
            for ((ancestor, (_, may_propagate)), distance) in ancestors.zip(1..) {
                closure.insert((*concept, *ancestor), (distance, *is_built_in && *may_propagate));
            }
        }
        Ok(closure)
    }

    /// Writes the rows that differ, and recomputes the annotations that depend on them.
    fn store_closure(&self, closure: &Closure) -> Result<()> {
        let stored: Closure = self.query_rows("SELECT * FROM concept_ancestor", [], |row| {
            Ok(((row.get(0)?, row.get(1)?), (row.get(2)?, row.get(3)?)))
        })?;
        let pairs = closure.keys().chain(stored.keys());
        let changed_pairs = BTreeSet::from_iter(pairs.filter(|pair| closure.get(pair) != stored.get(pair)));
        if changed_pairs.is_empty() {
            return Ok(());
        }
        for &&(concept, ancestor) in &changed_pairs {
            self.execute("DELETE FROM concept_ancestor WHERE concept_id = ? AND ancestor_id = ?", (concept, ancestor))?;
            if let Some((distance, is_implied)) = closure.get(&(concept, ancestor)) {
                let sql = "INSERT INTO concept_ancestor VALUES (?, ?, ?, ?)";
                self.execute(sql, (concept, ancestor, distance, is_implied))?;
            }
        }
        let (concepts, ancestors): (BTreeSet<_>, BTreeSet<_>) = changed_pairs.into_iter().copied().unzip();
        self.execute(
            "INSERT INTO label_implication (picture_id)
             SELECT picture_id FROM label WHERE concept_id IN (SELECT value FROM json_each(?1))
             UNION SELECT picture_id FROM keyword WHERE concept_id IN (SELECT value FROM json_each(?1))",
            [to_json(&concepts)],
        )?;
        // This covers every concept of the picture, since one may have ceased to be a descendant.
        self.execute(
            "WITH rejected AS (SELECT picture_id FROM label
                               WHERE concept_id IN (SELECT value FROM json_each(?)) AND present = 0)
             INSERT INTO effective_annotation (concept_id, picture_id)
             SELECT concept_id, picture_id FROM prediction WHERE picture_id IN rejected
             UNION SELECT concept_id, picture_id FROM finding WHERE picture_id IN rejected AND concept_id IS NOT NULL",
            [to_json(&ancestors)],
        )?;
        self.state().increment(StateKey::ModelsVersion)
    }

    /// The names of each built-in concept's ancestors, from the root down, by the concept's name.
    pub fn list_built_in_ancestors(&self) -> Result<BTreeMap<String, Vec<String>>> {
        let sql = "SELECT c.name, json_group_array(a.name ORDER BY distance DESC)
                   FROM concept_ancestor JOIN concept c ON c.id = concept_id JOIN concept a ON a.id = ancestor_id
                   WHERE c.built_in IS NOT NULL GROUP BY c.id";
        self.query_rows(sql, [], |row| Ok((row.get(0)?, serde_json::from_str(row.get_ref(1)?.as_str()?)?)))
    }

    pub fn list_descendant_names(&self, concept: ConceptId) -> Result<BTreeSet<String>> {
        let sql = "SELECT name FROM concept_ancestor JOIN concept ON id = concept_id WHERE ancestor_id = ?";
        self.query_column(sql, [concept])
    }

    /// Describes the label of a descendant or an ancestor that decides whether `concept` annotates `picture`.
    pub fn describe_deciding_label(&self, concept: ConceptId, picture: PictureId) -> Result<Option<String>> {
        let sql = "SELECT printf(iif(source = 'user', 'you labelled it `%s`', 'the file has the keyword `%s`'), name)
                          || ', which implies it', 0, distance
                   FROM effective_label l CROSS JOIN concept_ancestor USING (concept_id) JOIN concept ON id = l.concept_id
                   WHERE picture_id = ?2 AND present AND +ancestor_id = ?1 AND is_implied
                   UNION ALL
                   SELECT printf('you rejected its ancestor `%s`', name), 1, id
                   FROM implied_rejection JOIN concept ON id = ancestor_id WHERE concept_id = ?1 AND picture_id = ?2
                   ORDER BY 2, 3";
        self.query_optional(sql, (concept, picture))
    }
}
