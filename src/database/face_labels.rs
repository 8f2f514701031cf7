//! The evidence of who a face is: the user's answers, named regions, and labels and keywords of whole photos.

use anyhow::Result;
use photogloss_sdk::Rect;

use super::faces::{find_same_face, read_rect, round_rect};
use super::{ConceptId, FaceSource, LabelValue, Original, PersonId, PictureId, StateKey, to_json};

/// Who a face is. An unnamed person has answers only if the user has hidden, merged or split that group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Identity {
    Named(ConceptId),
    Unnamed(PersonId),
}

pub struct FaceLabel {
    pub picture: PictureId,
    pub rect: Rect,
    pub identity: Identity,
    pub source: FaceSource,
}

/// A label or keyword of a whole photo, for a concept that may be a person.
pub struct PhotoLabel {
    pub concept: ConceptId,
    pub picture: PictureId,
    pub present: bool,
    pub source: FaceSource,
    /// The user, or the keyword's hierarchy, says that it is a person.
    pub is_explicit: bool,
}

define_part! {
    /// The evidence of who a face is.
    face_labels -> FaceLabels
}

impl FaceLabels<'_> {
    /// Stores that `rect` is `person`, in place of any other answer for that face or for that person in the picture.
    pub fn set(&self, picture: PictureId, rect: Rect, person: PersonId) -> Result<()> {
        let sql = "SELECT x, y, width, height, id, concept_id FROM effective_face_label WHERE picture_id = ?";
        let answers: Vec<(Rect, i64, Option<ConceptId>)> =
            self.query_rows(sql, [picture], |row| Ok((read_rect(row, 0)?, row.get(4)?, row.get(5)?)))?;
        if let Some(index) = self.find_answer(picture, answers.iter().map(|answer| answer.0), rect)? {
            let (_, id, concept) = answers[index];
            self.execute("DELETE FROM face_label WHERE id = ?", [id])?;
            concept.map_or(Ok(()), |concept| self.labels().set(concept, picture, LabelValue::Clear, 0))?;
        }
        let [x, y, width, height] = round_rect(rect);
        self.execute(
            "INSERT OR REPLACE INTO face_label VALUES (NULL, ?, ?, ?, ?, ?, ?)",
            (picture, person, x, y, width, height),
        )?;
        if let Some(concept) = self.people().get(person)?.concept {
            self.labels().set(concept, picture, LabelValue::Yes, 0)?;
        }
        self.state().increment(StateKey::PeopleVersion)
    }

    /// The person of the user's answer for the face at `rect`.
    pub fn find_person(&self, picture: PictureId, rect: Rect) -> Result<Option<PersonId>> {
        let sql = "SELECT x, y, width, height, person_id FROM effective_face_label WHERE picture_id = ?";
        let answers: Vec<(Rect, PersonId)> =
            self.query_rows(sql, [picture], |row| Ok((read_rect(row, 0)?, row.get(4)?)))?;
        Ok(self.find_answer(picture, answers.iter().map(|answer| answer.0), rect)?.map(|index| answers[index].1))
    }

    /// Returns the index among `answers` of the one for the face at `rect`.
    fn find_answer(
        &self,
        picture: PictureId,
        mut answers: impl Iterator<Item = Rect>,
        rect: Rect,
    ) -> Result<Option<usize>> {
        if self.frames().get(picture)?.offset_seconds.is_none() && self.pictures().has_file(picture)? {
            return Ok(find_same_face(answers, rect));
        }
        // In different frames, the boxes of two people may overlap. A picture without a file may be a video.
        let faces = self.faces().list_for_picture(picture)?;
        let find_face = |rect| find_same_face(faces.iter().map(|face| face.rect), rect);
        Ok(answers
            .position(|answer| answer == rect || find_face(rect).is_some() && find_face(answer) == find_face(rect)))
    }

    pub fn list_for_person(&self, person: PersonId) -> Result<Vec<(PictureId, Rect)>> {
        let sql = "SELECT picture_id, x, y, width, height FROM effective_face_label WHERE person_id = ? ORDER BY id";
        self.query_rows(sql, [person], |row| Ok((row.get(0)?, read_rect(row, 1)?)))
    }

    /// The user's answers, oldest first, and then the named regions that the user has not rejected.
    pub fn list_boxes(&self) -> Result<Vec<FaceLabel>> {
        let sql = "SELECT picture_id, x, y, width, height, concept_id, person_id FROM (
                       SELECT id, picture_id, x, y, width, height, concept_id, person_id FROM effective_face_label
                       UNION ALL
                       SELECT f.id, picture_id, value ->> 1, value ->> 2, value ->> 3, value ->> 4, n.concept_id, NULL
                       FROM file f INDEXED BY file_with_regions, json_each(f.regions)
                       CROSS JOIN file_keyword k ON k.file_id = f.id
                       CROSS JOIN keyword_node n ON n.id = node_id AND n.word = value ->> 0
                       CROSS JOIN concept c ON c.id = n.concept_id AND built_in IS NULL
                       WHERE f.regions IS NOT NULL AND picture_id IS NOT NULL AND NOT EXISTS (
                           SELECT 1 FROM label l WHERE (l.concept_id, l.picture_id) = (c.id, f.picture_id) AND NOT present)) a
                   WHERE NOT EXISTS (SELECT 1 FROM concept WHERE id = a.concept_id AND removed)
                   ORDER BY person_id IS NULL, id";
        self.query_rows(sql, [], |row| {
            let (concept, person): (Option<ConceptId>, Option<PersonId>) = (row.get(5)?, row.get(6)?);
            let identity = concept.map_or(Identity::Unnamed(person.unwrap_or_default()), Identity::Named);
            let source = if person.is_some() { FaceSource::User } else { FaceSource::Region };
            Ok(FaceLabel { picture: row.get(0)?, rect: read_rect(row, 1)?, identity, source })
        })
    }

    /// The labels of the concepts that are people, are filed under people, or are withheld for one of `reasons`.
    pub fn list_photo_labels(&self, reasons: &[&str]) -> Result<Vec<PhotoLabel>> {
        let sql = "SELECT c.id, picture_id, present, source = 'user',
                          EXISTS (SELECT 1 FROM keyword k WHERE (k.concept_id, k.picture_id) = (c.id, l.picture_id) AND personal)
                   FROM concept c CROSS JOIN effective_label l ON l.concept_id = c.id
                   WHERE built_in IS NULL AND NOT removed AND c.id IN (
                       SELECT concept_id FROM person UNION SELECT concept_id FROM keyword WHERE personal
                       UNION SELECT concept_id FROM model, json_each(?) WHERE instr(withheld, value) = 1)
                   ORDER BY 1, 2";
        self.query_rows(sql, [to_json(&reasons)], |row| {
            let (concept, picture, present, is_user, is_personal): (_, _, _, bool, bool) = row.try_into()?;
            let source = if is_user { FaceSource::User } else { FaceSource::Keyword };
            Ok(PhotoLabel { concept, picture, present, source, is_explicit: is_user || is_personal })
        })
    }

    /// Moves each answer to where its face is in `edit`, unless `edit` has answers of its own.
    pub(super) fn inherit_from_original(&self, edit: PictureId, original: &Original) -> Result<()> {
        let sql = "SELECT x, y, width, height, person_id FROM face_label
                   WHERE picture_id = ? AND NOT EXISTS (SELECT 1 FROM face_label WHERE picture_id = ?)";
        let answers: Vec<(Rect, PersonId)> =
            self.query_rows(sql, (original.picture, edit), |row| Ok((read_rect(row, 0)?, row.get(4)?)))?;
        for (rect, person) in answers {
            let Some([x, y, width, height]) = original.map_rect(rect).map(round_rect) else { continue };
            self.execute(
                "INSERT INTO face_label VALUES (NULL, ?, ?, ?, ?, ?, ?)",
                (edit, person, x, y, width, height),
            )?;
        }
        Ok(())
    }
}
