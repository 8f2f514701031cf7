//! The faces that a plugin has found, and whom each was last taken for.

use anyhow::Result;
use ndarray::{Array2, ArrayView1};
use photogloss_sdk::{Finding, Rect};
use rusqlite::Row;
use serde::{Deserialize, Serialize};

use super::encoding::{Decoder, encode};
use super::models::round_to_six_decimals;
use super::{FILES_PER_TRANSACTION, FaceId, FileId, PersonId, PictureId, StateKey, StoredDescriptor, to_json};

/// Two boxes are of one face if their intersection covers this share of the smaller, and a quarter of that of the larger.
const MIN_OVERLAP: f32 = 0.5;

#[derive(Clone, Debug)]
pub struct Face {
    pub id: FaceId,
    pub picture: PictureId,
    pub rect: Rect,
    pub quality: f32,
    pub video_offset_seconds: Option<f64>,
    /// `None` until it has been compared with the others.
    pub cluster: Option<FaceId>,
    pub assignment: Assignment,
}

/// A finding of the face descriptor.
pub struct Detection {
    pub rect: Rect,
    pub quality: f32,
    pub vector: Vec<f32>,
    pub video_offset_seconds: Option<f64>,
    /// The stored face at the same position in the same frame.
    pub stored_id: Option<FaceId>,
}

/// Reduces the detections in all frames of a video to one for each person.
pub type DetectionFilter = fn(Vec<Detection>) -> Vec<Detection>;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Assignment {
    pub person: Option<PersonId>,
    pub source: Option<FaceSource>,
    pub suggested_person: Option<PersonId>,
    /// In `suggested_person`, or else in `person`.
    pub confidence: Option<f32>,
}

/// Why a face has its person, the most authoritative first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FaceSource {
    User,
    Region,
    Keyword,
    Learned,
}

/// A face as the page and `show` present it.
#[derive(Debug, Serialize)]
pub struct FaceDetails {
    pub id: FaceId,
    pub photo: FileId,
    #[serde(flatten)]
    pub rect: Rect,
    /// The photo's width divided by its height.
    pub aspect_ratio: f32,
    pub person_id: Option<PersonId>,
    pub name: Option<String>,
    pub source: Option<String>,
    pub suggested_name: Option<String>,
    pub video_offset_seconds: Option<f64>,
}

/// Reads four columns from `start` on.
pub(super) fn read_rect(row: &Row, start: usize) -> Result<Rect> {
    Ok(Rect { x: row.get(start)?, y: row.get(start + 1)?, width: row.get(start + 2)?, height: row.get(start + 3)? })
}

pub(super) fn round_rect(Rect { x, y, width, height }: Rect) -> [f64; 4] {
    [x, y, width, height].map(round_to_six_decimals)
}

/// Returns the index of the box among `rects` that shows the same face as `target`. Programs draw looser or tighter boxes.
pub fn find_same_face(rects: impl IntoIterator<Item = Rect>, target: Rect) -> Option<usize> {
    let compute_overlap = |rect: Rect| {
        let intersect = |start: f32, length: f32, other_start: f32, other_length: f32| {
            ((start + length).min(other_start + other_length) - start.max(other_start)).max(0.0)
        };
        let area = intersect(rect.x, rect.width, target.x, target.width)
            * intersect(rect.y, rect.height, target.y, target.height);
        let [share, other_share] = [rect, target].map(|rect| area / (rect.width * rect.height));
        let is_same = share.max(other_share) >= MIN_OVERLAP && share.min(other_share) >= MIN_OVERLAP / 4.0;
        is_same.then_some(share * other_share)
    };
    let overlaps = rects.into_iter().enumerate().filter_map(|(index, rect)| Some((index, compute_overlap(rect)?)));
    overlaps.max_by(|left, right| left.1.total_cmp(&right.1)).map(|(index, _)| index)
}

const FACE_COLUMNS: &str =
    "id, picture_id, x, y, width, height, quality, cluster_id, person_id, json_quote(source), suggested_id, confidence,
     video_offset_seconds";

fn read_face(row: &Row) -> Result<Face> {
    let source = serde_json::from_str(row.get_ref(9)?.as_str()?)?;
    let assignment =
        Assignment { person: row.get(8)?, source, suggested_person: row.get(10)?, confidence: row.get(11)? };
    Ok(Face {
        id: row.get(0)?,
        picture: row.get(1)?,
        rect: read_rect(row, 2)?,
        quality: row.get(6)?,
        video_offset_seconds: row.get(12)?,
        cluster: row.get(7)?,
        assignment,
    })
}

define_part! {
    /// The faces that a plugin has found.
    faces -> Faces
}

impl Faces<'_> {
    pub fn has_stale(&self) -> Result<bool> {
        self.query_value("SELECT EXISTS (SELECT 1 FROM stale_face)", [])
    }

    /// Copies the changed findings of `descriptor`. A face at the same position keeps its id and its person.
    pub fn copy_findings(&self, descriptor: &StoredDescriptor, filter: DetectionFilter) -> Result<()> {
        if self.state().get(StateKey::FaceDescriptor)? != descriptor.id.0 {
            self.write(|| {
                let sql = "INSERT OR IGNORE INTO stale_face SELECT id & 0xffffffff FROM feature
                           WHERE id >= ?1 << 32 AND id < (?1 + 1) << 32
                             AND id & 0xffffffff NOT IN (SELECT picture_id FROM frame WHERE picture_id != video_id)
                             AND NOT EXISTS (SELECT 1 FROM face WHERE picture_id = feature.id & 0xffffffff AND descriptor_id = ?1)";
                self.execute(sql, [descriptor.id])?;
                self.state().set(StateKey::FaceDescriptor, descriptor.id.0)
            })?;
        }
        let sql = format!(
            "DELETE FROM stale_face WHERE picture_id IN (SELECT * FROM stale_face LIMIT {FILES_PER_TRANSACTION}) RETURNING picture_id"
        );
        while self.has_stale()? {
            self.write(|| {
                let pictures: Vec<PictureId> = self.query_column(&sql, [])?;
                let described = self.features().filter_described(descriptor.id, &pictures)?;
                described.into_iter().try_for_each(|picture| self.copy_picture_findings(descriptor, picture, filter))
            })?;
        }
        Ok(())
    }

    fn list_detections(&self, descriptor: &StoredDescriptor, picture: PictureId) -> Result<Vec<Detection>> {
        let (faces, mut detections) = (self.list_for_picture(picture)?, Vec::new());
        for frame in self.frames().list(&[picture])? {
            let video_offset_seconds = frame.offset_seconds;
            let mut unmatched =
                Vec::from_iter(faces.iter().filter(|face| face.video_offset_seconds == video_offset_seconds));
            for finding in self.findings().list(frame.picture, &descriptor.declaration)? {
                let Finding::Region { vector, confidence: quality, rect } = finding else { continue };
                let index = find_same_face(unmatched.iter().map(|face| face.rect), rect);
                let stored_id = index.map(|index| unmatched.swap_remove(index).id);
                detections.push(Detection { rect, quality, vector, video_offset_seconds, stored_id });
            }
        }
        Ok(detections)
    }

    fn copy_picture_findings(
        &self,
        descriptor: &StoredDescriptor,
        picture: PictureId,
        filter: DetectionFilter,
    ) -> Result<()> {
        let detections = filter(self.list_detections(descriptor, picture)?);
        let kept_ids = Vec::from_iter(detections.iter().filter_map(|detection| detection.stored_id));
        let sql = "DELETE FROM face WHERE picture_id = ? AND id NOT IN (SELECT value FROM json_each(?))";
        self.execute(sql, (picture, to_json(&kept_ids)))?;
        for Detection { rect, quality, vector, video_offset_seconds: offset, stored_id } in detections {
            let ([x, y, width, height], quality) = (round_rect(rect), round_to_six_decimals(quality));
            let (encoding, bytes) = encode(&descriptor.declaration, &vector);
            self.execute(
                "INSERT INTO face (id, picture_id, x, y, width, height, quality, descriptor_id, encoding, vector,
                                   video_offset_seconds)
                 VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)
                 ON CONFLICT DO UPDATE SET (x, y, width, height, quality, descriptor_id, encoding, vector, cluster_id)
                                           = (?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, NULL)",
                (stored_id, picture, x, y, width, height, quality, descriptor.id, encoding, bytes, offset),
            )?;
        }
        Ok(())
    }

    /// Every face, by picture, and a row of vectors for each. A vector of another descriptor is zero.
    pub fn load_all(&self, descriptor: &StoredDescriptor) -> Result<(Vec<Face>, Array2<f32>)> {
        let (mut vectors, mut decoder) = (Array2::zeros((0, descriptor.dimension)), Decoder::new(descriptor.dimension));
        let zeros = vec![0.0; descriptor.dimension];
        let sql =
            format!("SELECT {FACE_COLUMNS}, descriptor_id = ?, encoding, vector FROM face ORDER BY picture_id, id");
        let faces = self.query_rows(&sql, [descriptor.id], |row| {
            let vector = if row.get(13)? {
                decoder.decode(row.get_ref(14)?.as_str()?, row.get_ref(15)?.as_blob()?)?
            } else {
                &zeros
            };
            vectors.push_row(ArrayView1::from(vector))?;
            read_face(row)
        })?;
        Ok((faces, vectors))
    }

    pub fn list_for_picture(&self, picture: PictureId) -> Result<Vec<Face>> {
        self.query_rows(
            &format!("SELECT {FACE_COLUMNS} FROM face WHERE picture_id = ? ORDER BY x"),
            [picture],
            read_face,
        )
    }

    /// The faces of `person` in the library, the best first.
    pub fn list_for_person(&self, person: PersonId) -> Result<Vec<Face>> {
        let sql = format!(
            "SELECT {FACE_COLUMNS} FROM face WHERE person_id = ? AND EXISTS (SELECT 1 FROM file WHERE picture_id = face.picture_id)
             ORDER BY confidence DESC, quality DESC, id"
        );
        self.query_rows(&sql, [person], read_face)
    }

    pub fn find_by_id(&self, face: FaceId) -> Result<Option<Face>> {
        Ok(self
            .query_rows::<_, Vec<_>>(&format!("SELECT {FACE_COLUMNS} FROM face WHERE id = ?"), [face], read_face)?
            .pop())
    }

    pub fn set_cluster(&self, face: FaceId, cluster: FaceId) -> Result<()> {
        self.execute("UPDATE face SET cluster_id = ? WHERE id = ?", (cluster, face)).map(drop)
    }

    /// Also queues the photo's sidecar if the face gains or loses a name.
    pub fn set_assignment(&self, face: &Face, assignment: Assignment) -> Result<()> {
        let Assignment { person, source, suggested_person, confidence } = assignment;
        let sql = "UPDATE face SET person_id = ?, source = ? ->> '$', suggested_id = ?, confidence = round(?, 2) WHERE id = ?";
        self.execute(sql, (person, to_json(&source), suggested_person, confidence, face.id))?;
        let get_named_person = |assignment: Assignment| assignment.source.and(assignment.person);
        if get_named_person(assignment) != get_named_person(face.assignment) {
            self.exports().queue_picture(face.picture)?;
        }
        Ok(())
    }

    pub fn list_details(&self, selection: FaceSelection) -> Result<Vec<FaceDetails>> {
        let (clause, id) = match selection {
            FaceSelection::Photo(photo) => ("f.id = ?1 ORDER BY video_offset_seconds, x", photo.0),
            FaceSelection::Cover(person) => {
                ("person_id = ?1 ORDER BY f.online DESC, quality * a.width * a.height DESC LIMIT 1", person.0)
            }
            FaceSelection::Questions { limit } => (
                "suggested_id IS NOT NULL AND f.id = (SELECT min(id) FROM file WHERE picture_id = a.picture_id AND online)
                 ORDER BY confidence DESC, quality DESC LIMIT ?1",
                limit,
            ),
        };
        let select_name = |person| {
            format!("(SELECT name FROM person JOIN concept c ON c.id = concept_id WHERE person.id = {person})")
        };
        let sql = format!(
            "SELECT a.id, f.id, x, y, a.width, a.height, 1.0 * p.width / p.height, person_id, {}, source, {},
                    video_offset_seconds
             FROM face a JOIN file f USING (picture_id) JOIN picture p ON p.id = a.picture_id
             WHERE (SELECT value FROM state WHERE key = 'facedescriptor') AND {clause}",
            select_name("person_id"),
            select_name("suggested_id")
        );
        self.query_rows(&sql, [id], |row| {
            let (id, photo, rect, aspect_ratio) = (row.get(0)?, row.get(1)?, read_rect(row, 2)?, row.get(6)?);
            let (person_id, name, source, suggested_name) = (row.get(7)?, row.get(8)?, row.get(9)?, row.get(10)?);
            let video_offset_seconds = row.get(11)?;
            Ok(FaceDetails {
                id,
                photo,
                rect,
                aspect_ratio,
                person_id,
                name,
                source,
                suggested_name,
                video_offset_seconds,
            })
        })
    }
}

pub enum FaceSelection {
    /// From left to right.
    Photo(FileId),
    /// The one that shows the person best.
    Cover(PersonId),
    /// The doubtful faces, the likeliest first.
    Questions { limit: i64 },
}
