//! People: groups of faces, named or not, and the annotations that follow from them.

use anyhow::{Context, Result};
use serde::Serialize;

use super::concepts::fold_name;
use super::keyword_concepts::format_qualified_name;
use super::keyword_senses::Sense;
use super::{ConceptId, FileId, LabelValue, PersonId, StateKey, to_json};

#[derive(Clone, Debug)]
pub struct Person {
    pub id: PersonId,
    pub concept: Option<ConceptId>,
    pub is_hidden: bool,
    pub has_unlike_faces: bool,
    /// Other faces may be taken for this named person: it is not hidden, and its propagation is not off.
    pub is_recognised: bool,
}

/// A row of the view `people`.
#[derive(Debug, Serialize)]
pub struct PersonSummary {
    pub id: PersonId,
    pub name: Option<String>,
    pub photo_count: i64,
    pub is_hidden: bool,
    pub has_unlike_faces: bool,
}

/// The face of each named person in each picture, as `(concept_id, picture_id, confidence, region, video_offset_seconds)`.
const NAMED_FACES: &str = "SELECT concept_id, picture_id, max(confidence) AS confidence,
                                  json_array(round(x, 3), round(y, 3), round(width, 3), round(height, 3)) AS region,
                                  video_offset_seconds
                           FROM person p CROSS JOIN face ON person_id = p.id JOIN concept c ON c.id = concept_id
                           WHERE NOT removed AND NOT is_hidden AND propagation != 'off' GROUP BY 1, 2";

define_part! {
    /// Groups of faces.
    people -> People
}

impl People<'_> {
    /// By id.
    pub fn list(&self) -> Result<Vec<Person>> {
        self.select(None)
    }

    pub fn get(&self, person: PersonId) -> Result<Person> {
        self.select(Some(person))?.pop().with_context(|| format!("there is no person {person}"))
    }

    fn select(&self, person: Option<PersonId>) -> Result<Vec<Person>> {
        let sql = format!(
            "SELECT p.id, concept_id, is_hidden, has_unlike_faces, coalesce(NOT is_hidden AND propagation != 'off', 0)
             FROM person p LEFT JOIN concept c ON c.id = concept_id WHERE {} ORDER BY p.id",
            if person.is_some() { "p.id = ?" } else { "? IS NULL" }
        );
        self.query_rows(&sql, [person], |row| {
            let (id, concept, is_hidden, has_unlike_faces, is_recognised) = row.try_into()?;
            Ok(Person { id, concept, is_hidden, has_unlike_faces, is_recognised })
        })
    }

    /// The named first, and then by descending number of photos.
    pub fn list_summaries(&self) -> Result<Vec<PersonSummary>> {
        self.query_rows("SELECT * FROM people ORDER BY name IS NULL, photo_count DESC, id", [], |row| {
            let (id, name, photo_count, is_hidden, has_unlike_faces) = row.try_into()?;
            Ok(PersonSummary { id, name, photo_count, is_hidden, has_unlike_faces })
        })
    }

    pub fn find_by_concept(&self, concept: ConceptId) -> Result<Option<PersonId>> {
        self.query_value("SELECT min(id) FROM person WHERE concept_id = ?", [concept])
    }

    /// Finds a person by name, or else by id. `Rose` also finds `Rose (People)`.
    pub fn find(&self, name: &str) -> Result<Option<PersonId>> {
        for name in [name, &format_person_name(name)] {
            let concept = self.concepts().find_id(name)?;
            if let Some(person) = concept.map(|concept| self.find_by_concept(concept)).transpose()?.flatten() {
                return Ok(Some(person));
            }
        }
        self.query_optional("SELECT id FROM person WHERE id = ?", [name.trim_start_matches('#').parse::<i64>().ok()])
    }

    /// Each with the face's offset if it is a video.
    pub fn list_photos(&self, person: PersonId) -> Result<Vec<(FileId, Option<f64>)>> {
        let sql = "SELECT photo_id, min(video_offset_seconds) FROM faces WHERE person_id = ? GROUP BY 1";
        self.query_rows(sql, [person], |row| Ok(row.try_into()?))
    }

    pub fn create(&self) -> Result<PersonId> {
        self.query_value("INSERT INTO person DEFAULT VALUES RETURNING id", [])
    }

    /// Appends ` (People)` to the name of a built-in concept such as `rose`, which a person must not take over.
    pub fn qualify_name(&self, name: &str) -> Result<String> {
        let sql = "SELECT EXISTS (SELECT 1 FROM concept WHERE id = ? AND built_in IS NOT NULL)";
        let is_built_in: bool = self.query_value(sql, [self.concepts().find_id(name)?])?;
        Ok(if is_built_in { format_person_name(name) } else { name.into() })
    }

    pub fn get_or_create_concept(&self, name: &str) -> Result<ConceptId> {
        self.concepts().get_or_restore(&self.qualify_name(name)?)
    }

    /// Names an unnamed person, whose answers become labels of `concept`.
    pub fn set_concept(&self, person: PersonId, concept: ConceptId) -> Result<()> {
        for (picture, _) in self.face_labels().list_for_person(person)? {
            self.labels().set(concept, picture, LabelValue::Yes, 0)?;
        }
        let key = fold_name(&self.concepts().get_name(concept)?)?;
        self.execute(
            "UPDATE person SET concept_id = ?, name_key = ?, is_hidden = 0 WHERE id = ?",
            (concept, key, person),
        )?;
        // Its model of the scene must not annotate any longer.
        self.execute("DELETE FROM model WHERE concept_id = ? AND body != x''", [concept])?;
        self.state().increment(StateKey::ModelsVersion)
    }

    pub fn set_hidden(&self, person: PersonId, is_hidden: bool) -> Result<()> {
        let sql = "UPDATE person SET is_hidden = ?2 WHERE id = ?1 OR concept_id = (SELECT concept_id FROM person WHERE id = ?1)";
        self.execute(sql, (person, is_hidden))?;
        self.state().increment(StateKey::PeopleVersion)
    }

    pub fn set_unlike_faces(&self, people: &[PersonId]) -> Result<()> {
        let sql = "UPDATE person SET has_unlike_faces = NOT has_unlike_faces
                   WHERE has_unlike_faces != (id IN (SELECT value FROM json_each(?)))";
        self.execute(sql, [to_json(&people)]).map(drop)
    }

    /// Returns each person of `concept` to the concept that now has its name, after a merge is undone.
    pub(super) fn reassign_concepts(&self, concept: ConceptId) -> Result<()> {
        let sql = "UPDATE person SET concept_id = n.concept_id FROM concept_name n WHERE person.concept_id = ? AND key = name_key";
        self.execute(sql, [concept]).map(drop)
    }

    /// Deletes the people without faces or answers, and makes the predictions of the named ones follow their faces.
    pub fn publish(&self) -> Result<()> {
        let sql = "DELETE FROM person WHERE NOT EXISTS (SELECT 1 FROM face WHERE person_id = person.id)
                                        AND NOT EXISTS (SELECT 1 FROM effective_face_label WHERE person_id = person.id)
                                        AND NOT EXISTS (SELECT 1 FROM concept WHERE id = concept_id AND removed)
                   RETURNING concept_id";
        for concept in self.query_column::<Option<ConceptId>, Vec<_>>(sql, [])?.into_iter().flatten() {
            // The concept is trained as any other again.
            self.models().delete(concept)?;
            self.state().increment(StateKey::InputsVersion)?;
        }
        self.execute(
            "INSERT OR IGNORE INTO model (concept_id, inputs, source, curve, body)
             SELECT c.id, 0, 'learned', '[]', x'' FROM person JOIN concept c ON c.id = concept_id WHERE NOT removed",
            [],
        )?;
        let own_rows = "concept_id IN (SELECT concept_id FROM person)";
        let statements = [
            format!(
                "DELETE FROM prediction WHERE (concept_id, picture_id) IN (SELECT concept_id, picture_id FROM (
                     SELECT concept_id, picture_id, confidence, region, video_offset_seconds FROM prediction
                     WHERE {own_rows} EXCEPT {NAMED_FACES}))"
            ),
            format!(
                "INSERT INTO prediction (concept_id, picture_id, confidence, region, video_offset_seconds, annotates, experts)
                 SELECT *, 1, '[]' FROM ({NAMED_FACES}) WHERE 1 ON CONFLICT DO NOTHING"
            ),
            format!("DELETE FROM suggestion WHERE {own_rows}"),
            "INSERT INTO suggestion SELECT concept_id, picture_id, max(confidence)
             FROM face JOIN person p ON p.id = suggested_id WHERE concept_id IN (SELECT concept_id FROM model) GROUP BY 1, 2"
                .into(),
        ];
        statements.iter().try_for_each(|sql| self.execute(sql, []).map(drop))
    }

    /// Takes faces and people out of the views, while no descriptor of faces is active. Their rows stay.
    pub fn withdraw(&self) -> Result<()> {
        self.write(|| {
            self.execute("DELETE FROM model WHERE concept_id IN (SELECT concept_id FROM person)", [])?;
            self.execute("UPDATE file SET exported = NULL WHERE picture_id IN (SELECT picture_id FROM face WHERE source NOT NULL)", [])?;
            self.state().set(StateKey::FaceDescriptor, 0)?;
            self.state().increment(StateKey::ModelsVersion)
        })
    }
}

fn format_person_name(name: &str) -> String {
    format_qualified_name(name, Sense::Person.get_qualifier().unwrap_or_default())
}
