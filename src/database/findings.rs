//! The regions, tags, text lines and attributes that plugins report.

use anyhow::Result;
use photogloss_sdk::{Descriptor, Finding, Rect, Scope};
use rusqlite::Row;
use rusqlite::types::{Value, ValueRef};

use super::encoding::{Decoder, encode};
use super::models::round_to_six_decimals;
use super::{ConceptId, Frame, PictureId, StoredDescriptor, to_json};

/// The finding is of the frame at the offset `?3`, or either has no offset.
const IS_IN_FRAME: &str = "coalesce(video_offset_seconds = ?3, 1)";

#[derive(serde::Serialize)]
pub struct TextLine {
    pub text: String,
    #[serde(flatten)]
    pub rect: Rect,
    pub video_offset_seconds: Option<f64>,
}

define_part! {
    /// The regions, tags, text lines and attributes that plugins report.
    findings -> Findings
}

impl Findings<'_> {
    /// The lines of every active descriptor, in reading order. For a video, those of all its frames.
    pub fn list_text_lines(&self, picture: PictureId) -> Result<Vec<TextLine>> {
        let sql = "SELECT value, x, y, width, height, video_offset_seconds FROM active_finding
                   WHERE picture_id = ? AND scope = 'TextLines' ORDER BY video_offset_seconds, id";
        self.query_rows(sql, [self.frames().get(picture)?.owner], |row| {
            Ok(TextLine {
                text: row.get(0)?,
                rect: super::faces::read_rect(row, 1)?,
                video_offset_seconds: row.get(5)?,
            })
        })
    }

    /// Replaces the findings of every version of `descriptor`. A tag creates its concept.
    pub(super) fn replace(&self, frame: Frame, stored: &StoredDescriptor, findings: &[Finding]) -> Result<()> {
        let (picture, descriptor) = (frame.owner, &stored.declaration);
        // What follows from metadata alone holds for a whole video.
        let offset = frame.offset_seconds.filter(|_| stored.needs_file());
        if offset.is_none() && frame.picture != picture {
            return Ok(());
        }
        let sql = format!("DELETE FROM finding WHERE picture_id = ?1 AND descriptor = ?2 AND {IS_IN_FRAME}");
        self.execute(&sql, (picture, &descriptor.name, offset))?;
        if offset.is_some() && descriptor.scope == Scope::Regions {
            // The faces of a video's other frames wait for this one, which may have none.
            self.execute("INSERT OR IGNORE INTO stale_face VALUES (?)", [picture])?;
        }
        for finding in findings {
            let (name, value, confidence, rect) = match finding {
                Finding::Region { confidence, rect, .. } => (None, Value::Null, Some(*confidence), Some(*rect)),
                Finding::Tag { name, confidence, rect } => (Some(name), Value::Null, Some(*confidence), *rect),
                Finding::TextLine { text, confidence, rect } => {
                    (None, text.clone().into(), Some(*confidence), Some(*rect))
                }
                Finding::TextAttribute { name, text } => (Some(name), text.clone().into(), None, None),
                Finding::NumberAttribute { name, number } => (Some(name), (*number).into(), None, None),
            };
            let tag_name = name.filter(|_| descriptor.scope == Scope::Tags);
            let concept = tag_name.map(|name| self.concepts().get_or_create(name)).transpose()?;
            let (encoding, vector) = match finding {
                Finding::Region { vector, .. } => Some(encode(descriptor, vector)).unzip(),
                _ => (None, None),
            };
            let rect = rect.map(|rect| [rect.x, rect.y, rect.width, rect.height].map(round_to_six_decimals));
            self.execute(
                "INSERT INTO finding VALUES (NULL, ?1, ?2, ?3 ->> '$', ?4, ?5, ?6, ?7,
                                             ?8 ->> 0, ?8 ->> 1, ?8 ->> 2, ?8 ->> 3, ?9, ?10, ?11)",
                (
                    picture,
                    &descriptor.name,
                    to_json(&descriptor.scope),
                    concept,
                    name,
                    value,
                    confidence.map(round_to_six_decimals),
                    to_json(&rect),
                    encoding,
                    vector,
                    offset,
                ),
            )?;
        }
        Ok(())
    }

    /// Moves each tag of `concept` to the concept that now has the tag's name.
    pub(super) fn reassign_tags(&self, concept: ConceptId) -> Result<()> {
        for name in
            self.query_column::<String, Vec<_>>("SELECT DISTINCT name FROM finding WHERE concept_id = ?", [concept])?
        {
            let sql = "UPDATE finding SET concept_id = ?1 WHERE concept_id = ?2 AND name = ?3 AND ?1 != ?2";
            self.execute(sql, (self.concepts().get_or_create(&name)?, concept, &name))?;
        }
        Ok(())
    }

    /// Returns the findings of one photo or frame, in the order of reporting.
    pub fn list(&self, picture: PictureId, descriptor: &Descriptor) -> Result<Vec<Finding>> {
        let sql = format!(
            "SELECT name, value, confidence, x, y, width, height, encoding, vector FROM finding
             WHERE picture_id = ?1 AND descriptor = ?2 AND {IS_IN_FRAME} AND scope = ?4 ->> '$' ORDER BY id"
        );
        let Frame { owner, offset_seconds, .. } = self.frames().get(picture)?;
        self.query_rows(&sql, (owner, &descriptor.name, offset_seconds, to_json(&descriptor.scope)), |row| {
            read_finding(row, descriptor)
        })
    }

    /// The picture's annotations, as tags. A frame has those of its video, except the predictions that another frame gave.
    pub fn list_annotations(&self, picture: PictureId) -> Result<Vec<Finding>> {
        let sql = "SELECT name, confidence FROM effective_annotation JOIN concept c ON id = concept_id
                   WHERE picture_id = ?1 AND NOT removed
                     AND NOT EXISTS (SELECT 1 FROM prediction
                                     WHERE concept_id = c.id AND picture_id = ?1 AND video_offset_seconds != ?2)
                   ORDER BY confidence DESC, name";
        let frame = self.frames().get(picture)?;
        self.query_rows(sql, (frame.owner, frame.offset_seconds), |row| {
            Ok(Finding::Tag { name: row.get(0)?, confidence: row.get(1)?, rect: None })
        })
    }

    /// The descriptor and confidence of the picture's most confident tag of `concept`.
    pub fn find_best_tag(&self, concept: ConceptId, picture: PictureId) -> Result<Option<(String, f32)>> {
        let sql = "SELECT descriptor, confidence FROM active_finding WHERE concept_id = ? AND picture_id = ?
                   ORDER BY confidence DESC LIMIT 1";
        Ok(self.query_rows::<_, Vec<_>>(sql, (concept, picture), |row| Ok(row.try_into()?))?.pop())
    }

    /// Whether only plugins' tags name `concept`, so that it has no model.
    pub fn is_tag_concept(&self, concept: ConceptId) -> Result<bool> {
        self.query_value("SELECT EXISTS (SELECT 1 FROM tag_concept WHERE id = ?)", [concept])
    }
}

fn read_finding(row: &Row, descriptor: &Descriptor) -> Result<Finding> {
    let read_rect = || anyhow::Ok(Rect { x: row.get(3)?, y: row.get(4)?, width: row.get(5)?, height: row.get(6)? });
    Ok(match (descriptor.scope, row.get_ref(1)?) {
        (Scope::Tags, _) => Finding::Tag { name: row.get(0)?, confidence: row.get(2)?, rect: read_rect().ok() },
        (Scope::TextLines, _) => Finding::TextLine { text: row.get(1)?, confidence: row.get(2)?, rect: read_rect()? },
        (Scope::Attributes, ValueRef::Real(number)) => Finding::NumberAttribute { name: row.get(0)?, number },
        (Scope::Attributes, _) => Finding::TextAttribute { name: row.get(0)?, text: row.get(1)? },
        _ => {
            let mut decoder = Decoder::new(descriptor.dimension);
            let vector = decoder.decode(row.get_ref(7)?.as_str()?, row.get_ref(8)?.as_blob()?)?.to_vec();
            Finding::Region { vector, confidence: row.get(2)?, rect: read_rect()? }
        }
    })
}
