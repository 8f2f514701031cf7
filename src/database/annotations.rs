//! Reads photos and their annotations for display.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use photogloss_sdk::BLOCKS;
use serde::Serialize;

use super::query::convert_to_json;
use super::{ConceptId, FaceDetails, FaceSelection, FileId, PictureId, StackId};
use crate::platform::path_text::path_to_text;

#[derive(Debug, Serialize)]
pub struct PhotoDetails {
    pub id: FileId,
    pub path: String,
    pub width: u32,
    pub height: u32,
    /// `None` for a photo.
    pub duration_seconds: Option<f64>,
    /// The offsets of a video's sampled frames, in seconds.
    pub frame_offsets: Vec<f64>,
    pub live_video_path: Option<String>,
    pub taken_at: Option<String>,
    pub camera: Option<String>,
    pub latitude: Option<f64>,
    pub longitude: Option<f64>,
    pub title: Option<String>,
    pub caption: Option<String>,
    pub online: bool,
    pub city: Option<String>,
    pub admin_region: Option<String>,
    pub country: Option<String>,
    pub stack_id: Option<StackId>,
    /// The user has taken it out of its stack.
    pub is_unstacked: bool,
    pub annotations: Vec<Annotation>,
    /// The concepts with a negative user label.
    pub rejected: Vec<String>,
    pub faces: Vec<FaceDetails>,
    pub text_lines: Vec<String>,
    /// Each name with its text or number.
    pub attributes: Vec<(String, serde_json::Value)>,
}

#[derive(Debug, Serialize)]
pub struct Annotation {
    pub concept: String,
    pub confidence: f64,
    pub source: String,
    pub experts: Vec<ExpertScore>,
    /// The blocks that the user marked, or else those that the concept's metric matches.
    pub blocks: Vec<u8>,
    /// Whether `blocks` comes from a label or keyword region, and not from the metric.
    pub marked: bool,
    /// Those of the concept's ancestors that annotate the photo too, nearest first.
    pub ancestors: Vec<String>,
    /// Whether `source` refers to the label or keyword of a descendant.
    pub implied: bool,
    pub video_offset_seconds: Option<f64>,
}

#[derive(Debug, Serialize)]
pub struct ExpertScore {
    pub expert: String,
    pub weight: f64,
    /// In standard deviations above the library's mean.
    pub score: f64,
}

define_part! {
    /// Annotation queries for the commands and the web page.
    annotations -> Annotations
}

impl Annotations<'_> {
    /// The details of the file at `path` if it contains `picture`, or else of another file that does.
    pub fn get_photo_details(&self, picture: PictureId, path: &Path) -> Result<Option<PhotoDetails>> {
        let sql = "SELECT * FROM photos WHERE picture_id = ? ORDER BY path = ? DESC, path LIMIT 1";
        let mut details: Vec<_> = self.query_rows(sql, (picture, path_to_text(path)), |row| {
            let id = row.get("id")?;
            let annotations = self.list_for_photo(id, picture)?;
            let sql = "SELECT name FROM label JOIN concept ON id = concept_id
                       WHERE picture_id = ? AND NOT whole AND NOT removed ORDER BY 1";
            let rejected = self.query_column(sql, [picture])?;
            Ok(PhotoDetails {
                id,
                path: row.get("path")?,
                width: row.get("width")?,
                height: row.get("height")?,
                duration_seconds: row.get("duration_seconds")?,
                live_video_path: row.get("live_video_path")?,
                taken_at: row.get("taken_at")?,
                camera: row.get("camera")?,
                latitude: row.get("latitude")?,
                longitude: row.get("longitude")?,
                title: row.get("title")?,
                caption: row.get("caption")?,
                online: row.get("online")?,
                city: row.get("city")?,
                admin_region: row.get("admin_region")?,
                country: row.get("country")?,
                stack_id: row.get("stack_id")?,
                frame_offsets: self.frames().list(&[picture])?.iter().filter_map(|frame| frame.offset_seconds).collect(),
                is_unstacked: self.query_value("SELECT is_unstacked FROM picture WHERE id = ?", [picture])?,
                annotations,
                rejected,
                faces: self.faces().list_details(FaceSelection::Photo(id))?,
                // A video's frames repeat their lines.
                text_lines: self.query_column(
                    "SELECT text FROM text_lines WHERE photo_id = ? GROUP BY iif(video_offset_seconds IS NULL, line_id, text)
                     ORDER BY min(video_offset_seconds), line_id",
                    [id],
                )?,
                attributes: self.query_rows(
                    "SELECT name, value FROM attributes WHERE photo_id = ? AND video_offset_seconds IS NULL
                     AND name NOT IN ('city', 'admin_region', 'country') AND name NOT GLOB '*_aliases' ORDER BY name",
                    [id],
                    |row| Ok((row.get(0)?, convert_to_json(row.get_ref(1)?))),
                )?,
            })
        })?;
        Ok(details.pop())
    }

    fn list_for_photo(&self, photo: FileId, picture: PictureId) -> Result<Vec<Annotation>> {
        let sql = "SELECT id, name, confidence, source FROM annotation CROSS JOIN concept ON id = concept_id
             WHERE file_id = ? AND NOT removed ORDER BY confidence DESC, name";
        self.query_rows(sql, [photo], |row| {
            let (id, concept, confidence, source): (_, String, _, _) = row.try_into()?;
            let experts = self.query_rows(
                "SELECT expert, weight, score FROM expert_scores JOIN fusion_weights USING (concept, expert)
                 WHERE photo_id = ? AND concept = ? ORDER BY weight DESC, expert",
                (photo, &concept),
                |row| Ok(ExpertScore { expert: row.get(0)?, weight: row.get(1)?, score: row.get(2)? }),
            )?;
            let mut blocks = self.list_marked_blocks(id, picture)?;
            let marked = !blocks.is_empty();
            if !marked {
                let sql = "SELECT block FROM block_annotations WHERE photo_id = ? AND concept = ? ORDER BY 1";
                blocks = self.query_column(sql, (photo, &concept))?;
            }
            let ancestors = self.query_column(
                "SELECT name FROM concept_ancestor c CROSS JOIN annotation a ON a.concept_id = ancestor_id
                 CROSS JOIN concept ON id = ancestor_id WHERE c.concept_id = ? AND file_id = ? ORDER BY distance",
                (id, photo),
            )?;
            let implied = self.query_value(
                "SELECT EXISTS (SELECT 1 FROM implied_label WHERE concept_id = ?1 AND picture_id = ?2)
                        AND NOT EXISTS (SELECT 1 FROM effective_label WHERE concept_id = ?1 AND picture_id = ?2)",
                (id, picture),
            )?;
            let video_offset_seconds = self.find_video_offset(photo, &concept)?;
            Ok(Annotation {
                concept,
                confidence,
                source,
                experts,
                blocks,
                marked,
                ancestors,
                implied,
                video_offset_seconds,
            })
        })
    }

    /// The blocks of the user's label, or else those of keyword regions.
    fn list_marked_blocks(&self, concept: ConceptId, picture: PictureId) -> Result<Vec<u8>> {
        let masks: Vec<u16> = match self.labels().get_user_label(concept, picture)? {
            (_, 0, 0) => self.query_column(
                "SELECT yes_blocks FROM keyword WHERE concept_id = ? AND picture_id = ?",
                (concept, picture),
            )?,
            (_, yes_blocks, _) => vec![yes_blocks],
        };
        Ok((0..BLOCKS as u8).filter(|block| masks.iter().any(|mask| mask >> block & 1 == 1)).collect())
    }

    /// The confidence and source with which `concept` annotates `picture`.
    pub fn find(&self, concept: ConceptId, picture: PictureId) -> Result<Option<(f32, String)>> {
        let sql = "SELECT confidence, source FROM file CROSS JOIN annotation ON file_id = id
                   WHERE picture_id = ? AND concept_id = ? LIMIT 1";
        Ok(self.query_rows::<_, Vec<_>>(sql, (picture, concept), |row| Ok(row.try_into()?))?.pop())
    }

    /// The name, weight and reason of every expert that was considered, by descending weight.
    pub fn list_experts(&self, concept: ConceptId) -> Result<Vec<(String, f64, Option<String>)>> {
        let sql = "SELECT expert, weight, reason FROM fusion_weight WHERE concept_id = ? ORDER BY weight DESC, auc DESC, expert";
        self.query_rows(sql, [concept], |row| Ok(row.try_into()?))
    }

    /// Why the concept's model annotates nothing.
    pub fn get_withheld_reason(&self, concept: ConceptId) -> Result<Option<String>> {
        self.query_optional("SELECT withheld FROM model WHERE concept_id = ? AND withheld IS NOT NULL", [concept])
    }

    /// The photos that a concept annotates, with their confidences.
    pub fn list_confidences(&self, concept: ConceptId) -> Result<HashMap<FileId, f32>> {
        self.query_rows("SELECT file_id, confidence FROM annotation WHERE concept_id = ?", [concept], |row| {
            Ok(row.try_into()?)
        })
    }

    /// `None` unless `concept` annotates a video at a known offset.
    pub fn find_video_offset(&self, photo: FileId, concept: &str) -> Result<Option<f64>> {
        let sql = "SELECT video_offset_seconds FROM annotations WHERE photo_id = ? AND concept = ?";
        Ok(self.query_optional(sql, (photo, concept))?.flatten())
    }

    /// The videos that a concept annotates at a known offset.
    pub fn list_video_offsets(&self, concept: ConceptId) -> Result<HashMap<FileId, f64>> {
        let sql = "SELECT photo_id, video_offset_seconds FROM annotations
                   WHERE concept = (SELECT name FROM concept WHERE id = ?) AND photo_id IN (SELECT file_id FROM video)
                     AND video_offset_seconds IS NOT NULL";
        self.query_rows(sql, [concept], |row| Ok(row.try_into()?))
    }

    /// The photos that are suggested for a concept, with their confidences.
    pub fn list_suggestions(&self, concept: ConceptId) -> Result<HashMap<FileId, f32>> {
        let sql = "SELECT id, confidence FROM suggestion CROSS JOIN file USING (picture_id) WHERE concept_id = ?";
        self.query_rows(sql, [concept], |row| Ok(row.try_into()?))
    }

    /// The photos among `ids` that a concept annotates, each with its confidence and its source: 0 for the user, 1 for a
    /// keyword, 2 for a plugin and 3 for a model.
    pub fn list_with_sources(
        &self,
        concept: ConceptId,
        includes_predictions: bool,
        ids: std::ops::RangeInclusive<FileId>,
    ) -> Result<Vec<(FileId, f32, u8)>> {
        let sql = "SELECT file_id, confidence,
                          CASE source WHEN 'user' THEN 0 WHEN 'keyword' THEN 1 WHEN 'plugin' THEN 2 ELSE 3 END AS kind
                   FROM annotation WHERE concept_id = ? AND file_id BETWEEN ? AND ? AND (? OR kind < 3)";
        self.query_rows(sql, (concept, ids.start(), ids.end(), includes_predictions), |row| Ok(row.try_into()?))
    }

    /// The photos that the built-in concept `word` annotates, provided that its model scores that word.
    pub fn list_zero_shot(&self, word: &str) -> Result<Vec<FileId>> {
        let sql = "SELECT file_id FROM concept c CROSS JOIN model m ON m.concept_id = c.id
                   CROSS JOIN annotation a ON a.concept_id = c.id WHERE built_in = ? AND m.source = 'zero-shot'";
        self.query_column(sql, [word])
    }

    /// The same for videos: the picture of each one's most confident frame.
    pub fn list_zero_shot_frames(&self, word: &str) -> Result<Vec<PictureId>> {
        let sql = "SELECT f.picture_id FROM concept c CROSS JOIN model m ON m.concept_id = c.id
                   CROSS JOIN prediction p ON p.concept_id = c.id
                   CROSS JOIN frame f ON (video_id, offset_seconds) = (p.picture_id, video_offset_seconds)
                   WHERE built_in = ? AND m.source = 'zero-shot' AND annotates AND video_offset_seconds IS NOT NULL";
        self.query_column(sql, [word])
    }

    /// The photos on which the user has rejected `concept` or an ancestor, and which it does not annotate.
    pub fn list_rejected(&self, concept: ConceptId) -> Result<Vec<FileId>> {
        let sql = "SELECT f.id FROM label l CROSS JOIN file f USING (picture_id)
                   WHERE l.concept_id IN (SELECT ?1 UNION SELECT ancestor_id FROM concept_ancestor WHERE concept_id = ?1)
                     AND l.present = 0 AND NOT EXISTS (SELECT 1 FROM annotation WHERE file_id = f.id AND concept_id = ?1)";
        self.query_column(sql, [concept])
    }

    /// The online files among the concept's top `limit` annotations, by descending confidence.
    pub fn list_most_confident(&self, concept: ConceptId, limit: usize) -> Result<Vec<FileId>> {
        let sql = "SELECT id FROM (SELECT * FROM annotation WHERE concept_id = ? ORDER BY confidence DESC LIMIT ?)
                   JOIN file ON id = file_id WHERE online ORDER BY confidence DESC, id";
        self.query_column(sql, (concept, limit as i64))
    }

    /// The concept's annotation count, and the reason if its model is withheld.
    pub fn get_coverage(&self, concept: ConceptId) -> Result<(i64, Option<String>)> {
        let count_sql = "SELECT count(*) FROM annotation WHERE concept_id = ?";
        Ok((self.query_value(count_sql, [concept])?, self.get_withheld_reason(concept)?))
    }
}
