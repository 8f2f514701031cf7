//! User labels and keyword labels.

use std::collections::HashMap;

use anyhow::Result;

use super::{ConceptId, FileId, PictureId, to_json};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LabelValue {
    Yes,
    No,
    /// Deletes an earlier label.
    Clear,
}

/// The user label merged with the keywords, for one concept and picture.
#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
pub struct EffectiveLabel {
    /// `None` if only some blocks are rejected.
    pub present: Option<bool>,
    pub yes_blocks: u16,
    pub no_blocks: u16,
    /// One of the picture's files has the concept as a keyword.
    pub keyword: bool,
    /// That keyword is categorised as a person's name.
    pub is_person_name: bool,
}

define_part! {
    /// User labels and keyword labels.
    labels -> Labels
}

impl Labels<'_> {
    /// Labels the blocks in the bit mask `blocks`, or the whole picture if `blocks` is 0.
    pub fn set(&self, concept: ConceptId, picture: PictureId, answer: LabelValue, blocks: u16) -> Result<()> {
        let assignments = match (answer, blocks) {
            (LabelValue::Yes, 0) => "whole = 1",
            (LabelValue::No, 0) => "whole = 0, yes_blocks = 0",
            (LabelValue::Clear, 0) => "whole = NULL, yes_blocks = 0, no_blocks = 0",
            (LabelValue::Yes, _) => {
                "whole = nullif(whole, 0), yes_blocks = yes_blocks | ?3, no_blocks = no_blocks & ~?3"
            }
            (LabelValue::No, _) => "yes_blocks = yes_blocks & ~?3, no_blocks = no_blocks | ?3",
            (LabelValue::Clear, _) => "yes_blocks = yes_blocks & ~?3, no_blocks = no_blocks & ~?3",
        };
        let key_condition = "concept_id = ?1 AND picture_id = ?2";
        self.write(|| {
            self.merges().protect_label(concept, picture)?;
            self.execute("INSERT OR IGNORE INTO label (concept_id, picture_id) VALUES (?, ?)", (concept, picture))?;
            let update_sql = format!(
                "UPDATE label SET {assignments}, given_at = unixepoch('subsec') WHERE {key_condition} AND ?3 >= 0"
            );
            self.execute(&update_sql, (concept, picture, blocks))?;
            let delete_sql =
                format!("DELETE FROM label WHERE {key_condition} AND whole IS NULL AND yes_blocks | no_blocks = 0");
            self.execute(&delete_sql, (concept, picture)).map(drop)
        })
    }

    /// Stores a negative label for each of `names`, the annotations deleted from the file's sidecar, that is new since
    /// the last read. A label newer than the sidecar's modification time `edited_at` is kept.
    pub fn apply_rejections(&self, file: FileId, picture: PictureId, names: &[String], edited_at: f64) -> Result<()> {
        let sql = "SELECT value FROM json_each(?1)
                   WHERE value NOT IN (SELECT j.value FROM file f, json_each(f.rejections) j WHERE f.id = ?2)";
        for name in self.query_column::<String, Vec<_>>(sql, (to_json(&names), file))? {
            let concept = self.concepts().get_or_create(&name)?;
            let sql = "SELECT EXISTS (SELECT 1 FROM label WHERE concept_id = ? AND picture_id = ? AND given_at > ?)";
            if !self.query_value::<bool>(sql, (concept, picture, edited_at))? {
                self.set(concept, picture, LabelValue::No, 0)?;
            }
        }
        let sql = "UPDATE file SET rejections = ?2 WHERE id = ?1 AND rejections IS NOT ?2";
        self.execute(sql, (file, (!names.is_empty()).then(|| to_json(&names)))).map(drop)
    }

    /// The files whose effective label for `concept` equals `present`.
    pub fn list_photos(&self, concept: ConceptId, present: bool) -> Result<Vec<FileId>> {
        let sql =
            "SELECT id FROM effective_label CROSS JOIN file USING (picture_id) WHERE concept_id = ? AND present = ?";
        self.query_column(sql, (concept, present))
    }

    /// Returns the user label as `(whole, yes_blocks, no_blocks)`.
    pub fn get_user_label(&self, concept: ConceptId, picture: PictureId) -> Result<(Option<bool>, u16, u16)> {
        let sql = "SELECT whole, yes_blocks, no_blocks FROM label WHERE concept_id = ? AND picture_id = ?";
        Ok(self.query_rows::<_, Vec<_>>(sql, (concept, picture), |row| Ok(row.try_into()?))?.pop().unwrap_or_default())
    }

    pub fn has_at_most(&self, max_count: i64) -> Result<bool> {
        self.query_value("SELECT NOT EXISTS (SELECT 1 FROM label LIMIT 1 OFFSET ?)", [max_count])
    }

    pub fn list_effective(&self, concept: ConceptId) -> Result<HashMap<PictureId, EffectiveLabel>> {
        let mut effective_labels: HashMap<PictureId, EffectiveLabel> = HashMap::new();
        let sql = "SELECT picture_id, yes_blocks, personal FROM keyword WHERE concept_id = ?";
        for (picture, blocks, personal) in
            self.query_rows::<(_, u16, bool), Vec<_>>(sql, [concept], |row| Ok(row.try_into()?))?
        {
            let effective_label = effective_labels.entry(picture).or_insert(EffectiveLabel {
                present: Some(true),
                keyword: true,
                ..EffectiveLabel::default()
            });
            effective_label.yes_blocks |= blocks;
            effective_label.is_person_name |= personal;
        }
        let sql = "SELECT picture_id, present, yes_blocks, no_blocks FROM label WHERE concept_id = ?";
        for (picture, present, yes_blocks, no_blocks) in
            self.query_rows::<(_, Option<bool>, u16, u16), Vec<_>>(sql, [concept], |row| Ok(row.try_into()?))?
        {
            let effective_label = effective_labels.entry(picture).or_default();
            effective_label.present = present.or(effective_label.present);
            if present == Some(false) || yes_blocks | no_blocks != 0 {
                (effective_label.yes_blocks, effective_label.no_blocks) = (yes_blocks, no_blocks);
            }
        }
        Ok(effective_labels)
    }

    /// The effective labels of `concepts` on `pictures`: the user's, or else a keyword's.
    pub fn list_effective_values(
        &self,
        concepts: &[ConceptId],
        pictures: &[PictureId],
    ) -> Result<HashMap<ConceptId, HashMap<PictureId, bool>>> {
        let sql =
            "SELECT concept_id, picture_id, present FROM json_each(?) CROSS JOIN effective_label ON picture_id = value
                   WHERE +concept_id IN (SELECT value FROM json_each(?))";
        let rows: Vec<(ConceptId, PictureId, bool)> =
            self.query_rows(sql, (to_json(&pictures), to_json(&concepts)), |row| Ok(row.try_into()?))?;
        let mut answers: HashMap<_, HashMap<_, _>> = HashMap::new();
        for (concept, picture, present) in rows {
            answers.entry(concept).or_default().insert(picture, present);
        }
        Ok(answers)
    }
}
